//! `cargo bench --bench report`: how long reports take on a long run and on a long history.

#[path = "../support/mod.rs"]
mod support;

use std::time::Instant;

use jiff::{SignedDuration, Timestamp};
use support::runs::StoredRun;
use support::sandbox::Sandbox;

const TRIES: usize = 7;

fn median_seconds(sandbox: &Sandbox, arguments: &[&str]) -> f64 {
    let once = |_| {
        let began = Instant::now();
        assert_eq!(sandbox.shim(arguments).code, 0);
        began.elapsed().as_secs_f64()
    };
    let mut times: Vec<_> = (0..TRIES).map(once).collect();
    times.sort_by(f64::total_cmp);
    times[TRIES / 2]
}

fn main() {
    for requests in [200, 2_000] {
        let sandbox = Sandbox::new();
        let id = StoredRun { requests, ..StoredRun::default() }.write(&sandbox.home());
        let bytes = sandbox.read(&format!("~/.local/state/shim/runs/{id}.jsonl")).len();
        println!("one conversation of {requests} requests, never compacted: a file of {} KB", bytes / 1_000);
        for arguments in [&["report"][..], &["report", "--json"], &["report", "--html", "run.html"]] {
            println!("  shim {:<26}{:.3} s", arguments.join(" "), median_seconds(&sandbox, arguments));
        }
    }
    let sandbox = Sandbox::new();
    let first: Timestamp = "2026-11-01T00:00:00Z".parse().unwrap();
    for hour in 0..1_000 {
        let start = (first + SignedDuration::from_hours(hour)).to_string();
        StoredRun { start: &start, requests: 100, ..StoredRun::default() }.write(&sandbox.home());
    }
    println!("1,000 runs of 100 requests");
    println!("  shim {:<26}{:.3} s", "report --by day", median_seconds(&sandbox, &["report", "--by", "day"]));
}
