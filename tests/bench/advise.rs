//! `cargo bench --bench advise`: the time and memory that advice takes, on 1,000 runs and on ten times that.
//! Linux only.

#[path = "../support/mod.rs"]
mod support;

use std::process::Stdio;
use std::time::{Duration, Instant};

use jiff::{SignedDuration, Timestamp};
use support::runs::StoredRun;
use support::sandbox::{SHIM, Sandbox};

const UNUSED: &[&str] = &["Artifact", "Workflow", "Agent", "ScheduleWakeup", "ReportFindings", "ListAgents"];

fn main() {
    let (sandbox, now) = (Sandbox::new(), Timestamp::now());
    let mut stored = 0;
    for runs in [1_000, 10_000] {
        for run in stored..runs {
            let start = (now - SignedDuration::from_mins(4 * run + 20)).to_string();
            let project = ["~/shop", "~/blog", "~/api"][run as usize % 3];
            StoredRun { start: &start, project, requests: 100, tools: UNUSED, ..StoredRun::default() }
                .write(&sandbox.home());
        }
        stored = runs;
        let (began, mut peak) = (Instant::now(), 0.0);
        let mut shim =
            sandbox.command(SHIM).args(["advise", "--json"]).stdout(Stdio::piped()).spawn().unwrap();
        while let Some(megabytes) = support::resources::peak_megabytes(shim.id()) {
            peak = megabytes;
            std::thread::sleep(Duration::from_millis(10));
        }
        let advice: serde_json::Value = serde_json::from_reader(shim.stdout.take().unwrap()).unwrap();
        assert!(shim.wait().unwrap().success() && advice["runs"] == runs);
        let (seconds, rows) = (began.elapsed().as_secs_f64(), advice["advice"].as_array().unwrap().len());
        println!("{runs} runs of 100 requests: {rows} changes in {seconds:.2} s and {peak:.0} MB");
    }
}
