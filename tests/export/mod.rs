//! `shim export`, and what reads its files and spans.

mod automatic;
mod files;
mod privacy;
#[cfg(feature = "real-clients")]
mod readers;
mod receiver;
mod sending;
mod spans;
mod team;
mod untrusted;

use jiff::{SignedDuration, Timestamp};
use serde_json::Value;

use crate::support::busy::BusyRun;
use crate::support::sandbox::Sandbox;

/// Someone with a run on each of the last days. Each seed makes another person.
fn person(seed: u64, runs: u64) -> Sandbox {
    let sandbox = Sandbox::new();
    for day in 0..runs {
        let start = Timestamp::now() - SignedDuration::from_hours(24 * (runs - day) as i64);
        let credentials = u32::from(day == 0);
        BusyRun { seed: 100 * seed + day, start, credentials, is_odd: true, ..BusyRun::default() }
            .write(&sandbox.home());
    }
    sandbox
}

/// The document of a command that must succeed.
#[track_caller]
fn json(sandbox: &Sandbox, arguments: &[&str]) -> Value {
    let ran = sandbox.shim(&[arguments, &["--json"]].concat());
    assert_eq!(ran.code, 0, "{ran:?}");
    ran.json()
}

/// Exports to the folder `team` in the reader's project.
#[track_caller]
fn share(sandbox: &Sandbox, name: &str, reader: &Sandbox) -> Value {
    json(sandbox, &["export", "--out", reader.path("team").to_str().unwrap(), "--as", name])
}

fn total(sandbox: &Sandbox) -> Value {
    json(sandbox, &["report", "--by", "day"])["total"].clone()
}

fn sum<'a>(rows: impl IntoIterator<Item = &'a Value>, key: &str) -> f64 {
    rows.into_iter().filter_map(|row| row[key].as_f64()).sum()
}

#[track_caller]
fn assert_near(got: f64, wanted: &Value) {
    assert!(got > 0.0 && (got - wanted.as_f64().unwrap()).abs() < 1e-6, "{got} is not {wanted}");
}
