//! `cargo bench --bench statusline`: the status line of a live run of 2,000 requests, with 5,000 runs stored.

#[path = "../support/mod.rs"]
mod support;

use std::time::Instant;

use jiff::{SignedDuration, Timestamp};
use shim_cli::analysis::glance::{Follower, Sources};
use shim_cli::environment::Environment;
use shim_cli::record::Entry;
use shim_cli::record::store::Journal;
use support::runs::StoredRun;
use support::sandbox::Sandbox;

const TRIES: usize = 101;
const STORED: i32 = 5_000;
/// Of those, how many ended in the last hour.
const RECENT: i32 = 100;
const CONVERSATION: &str = "3f2a9c1b-51aa-4e0c-9d11-aaaaaaaaaaaa";

fn milliseconds(work: impl FnOnce()) -> f64 {
    let began = Instant::now();
    work();
    began.elapsed().as_secs_f64() * 1e3
}

fn show(name: &str, mut times: Vec<f64>) {
    times.sort_by(f64::total_cmp);
    let (median, p95) = (times[times.len() / 2], times[times.len() * 95 / 100]);
    println!("  {name:<44}{median:>8.2} ms, p95 {p95:.2} ms");
}

/// Writes a finished run whose file is as old as it is.
fn store_run(sandbox: &Sandbox, sources: &Sources, start: Timestamp) {
    let id =
        StoredRun { start: &start.to_string(), requests: 20, ..StoredRun::default() }.write(&sandbox.home());
    let file = std::fs::File::options().write(true).open(sources.store.path(&id)).unwrap();
    file.set_modified(std::time::UNIX_EPOCH + start.as_duration().unsigned_abs()).unwrap();
}

fn main() {
    let (sandbox, now) = (Sandbox::new(), Timestamp::now());
    let sources = Sources::of(&Environment::new([], sandbox.home(), sandbox.project()));
    for number in 1..=STORED {
        let step =
            if number <= RECENT { SignedDuration::from_secs(30) } else { SignedDuration::from_hours(1) };
        store_run(&sandbox, &sources, now - step * number);
    }
    let start = (now - SignedDuration::from_hours(6)).to_string();
    let long = StoredRun {
        start: &start,
        requests: 2_000,
        conversation: Some(CONVERSATION),
        ..StoredRun::default()
    };
    let id = long.write(&sandbox.home());
    let (entries, _) = sources.store.entries_from(&id, 0).unwrap();
    sources.store.remove(&id).unwrap();

    // The same run again, live, and followed as `shim watch` follows its own.
    let (journal, mut follower) =
        (Journal::create(&sources.store, id.clone()), Follower::new(&id, sources.clone()));
    let mut updates = Vec::new();
    for entry in entries.iter().filter(|entry| !matches!(entry, Entry::End(_))) {
        journal.append(entry);
        if let Entry::Request(_) | Entry::Reply(_) = entry {
            updates.push(milliseconds(|| follower.catch_up().unwrap()));
        }
    }
    let input = format!(r#"{{"session_id":"{CONVERSATION}"}}"#);
    let line = || {
        milliseconds(|| assert!(sandbox.shim_with_input(&["statusline"], &input).stdout.contains("today ~$")))
    };
    println!("a live run of 2,000 requests, and {STORED} stored runs of 20");
    show("the first line ever", vec![line()]);
    show("a line", (0..TRIES).map(|_| line()).collect());
    let after_another_run = |number| {
        store_run(&sandbox, &sources, now + SignedDuration::from_millis(number as i64));
        line()
    };
    show("a line, when another run has just ended", (0..TRIES).map(after_another_run).collect());
    show("the run's own update, twice a request", updates);
}
