//! `cargo bench --bench team`: the time and memory that a month of 20 people takes to export and to read.
//! It needs 3 GB in the temporary folder. Linux only.

#[path = "../support/mod.rs"]
mod support;

use jiff::{SignedDuration, Timestamp};
use support::busy::BusyRun;
use support::resources::measured;
use support::sandbox::Sandbox;

const PEOPLE: u64 = 20;
const RUNS_EACH: u64 = 1_000;

fn main() {
    let (reader, now) = (Sandbox::new(), Timestamp::now());
    let team = reader.path("team");
    let team = team.to_str().unwrap();
    for person in 0..PEOPLE {
        let sandbox = Sandbox::new();
        for run in 0..RUNS_EACH {
            let start = now - SignedDuration::from_mins((40 * run + person + 120) as i64);
            BusyRun { seed: person * RUNS_EACH + run, start, requests: 100, ..BusyRun::default() }
                .write(&sandbox.home());
        }
        let (export, cost) =
            measured(&sandbox, &["export", "--out", team, "--as", &format!("person{person}")]);
        assert_eq!(export["runs"], RUNS_EACH);
        if person == 0 {
            println!("shim export of {RUNS_EACH} runs of 100 requests: {cost}");
        }
    }
    for by in ["user", "turn", "part"] {
        let (history, cost) = measured(&reader, &["report", "--from", team, "--by", by]);
        assert_eq!(history["total"]["requests"], PEOPLE * RUNS_EACH * 100);
        println!("shim report --from --by {by}: {cost}");
    }
    let (advice, cost) = measured(&reader, &["advise", "--from", team]);
    assert_eq!(advice["runs"], PEOPLE * RUNS_EACH);
    println!("shim advise --from: {cost}");
}
