//! `cargo bench --bench advise`: the time and memory that advice takes, on 1,000 runs and on ten times that.
//! Linux only.

#[path = "../support/mod.rs"]
mod support;

use jiff::{SignedDuration, Timestamp};
use support::resources::measured;
use support::runs::StoredRun;
use support::sandbox::Sandbox;

const UNUSED: &[&str] = &["Artifact", "Workflow", "Agent", "ScheduleWakeup", "ReportFindings", "ListAgents"];

fn main() {
    let (sandbox, now) = (Sandbox::new(), Timestamp::now());
    let mut stored = 0;
    for runs in [1_000, 10_000] {
        for run in stored..runs {
            let start = (now - SignedDuration::from_mins(4 * run + 20)).to_string();
            let project = ["~/shop", "~/blog", "~/api"][run as usize % 3];
            StoredRun {
                start: &start,
                project,
                requests: 100,
                tools: UNUSED,
                extra_weight: 1_000,
                ..StoredRun::default()
            }
            .write(&sandbox.home());
        }
        stored = runs;
        let (advice, cost) = measured(&sandbox, &["advise"]);
        assert_eq!(advice["runs"], runs);
        let rows = advice["advice"].as_array().unwrap().len();
        println!("{runs} runs of 100 requests: {rows} changes in {cost}");
    }
}
