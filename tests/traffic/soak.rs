//! 64 parallel streams with cancels, resets, slow readers and more text than the inspector can keep up with.

use std::time::Duration;

use serde_json::json;
use xxhash_rust::xxh3::xxh3_64;

use crate::support::mock::{Client, Connection, Ending, Gate, Mock, Reply, Request};
use crate::support::resources::{descriptors, resident_megabytes, settle};
use crate::support::sandbox::Sandbox;
use crate::support::watch::Watch;
use crate::traffic::measured::{list, number};
use crate::traffic::samples::*;

const STREAMS: u64 = 64;
const ROUNDS: u64 = 4;
/// 10,240 exchanges in CI, and a tenth of that in a quick run.
const EXCHANGES_A_ROUND: u64 = if cfg!(feature = "real-clients") { 40 } else { 4 };
/// The report needs a record of each exchange; the rest is what the allocator holds back.
const MEMORY_SLACK_MEGABYTES: f64 = 24.0;
/// In CI the streams together send more at once than the 64 MB that may wait to be inspected.
const BURST_BYTES: usize = if cfg!(feature = "real-clients") { 2_000_000 } else { 100_000 };
/// The budgets for requests and replies.
const BURST_MEGABYTES: f64 = 120.0;

#[derive(Clone, Copy, PartialEq)]
enum Fault {
    None,
    Cancel,
    Reset,
    SlowReader,
}

/// Both ends derive the whole exchange from its seed.
fn fault(seed: u64) -> Fault {
    match fastrand::Rng::with_seed(seed).u8(..10) {
        0 => Fault::Cancel,
        1 => Fault::Reset,
        2 => Fault::SlowReader,
        _ => Fault::None,
    }
}

fn whole_reply(seed: u64) -> Reply {
    let mut events = message_events(json!({ "input_tokens": 700 }), json!({ "output_tokens": 40 }));
    events[2]["delta"]["text"] =
        json!(prose(seed, 200).repeat(if fault(seed) == Fault::SlowReader { 200 } else { 1 }));
    Reply::events(&events)
}

fn answer(request: &Request) -> Reply {
    let [seed, hash] = ["x-seed", "x-hash"].map(|name| request.head.header(name).unwrap().parse().unwrap());
    if xxh3_64(&request.raw_body) != hash {
        return Reply::new(400, "text/plain", "the request changed");
    }
    match fault(seed) {
        Fault::Cancel => whole_reply(seed).ended_after(1, Ending::Stall(Gate::default())),
        Fault::Reset => whole_reply(seed).ended_after(2, Ending::Reset),
        Fault::None | Fault::SlowReader => whole_reply(seed),
    }
}

/// Gives the connection back if it can carry another request.
fn exchange(mut connection: Connection, seed: u64, text: &str) -> Option<Connection> {
    let body = ask("TEXT").to_string().replace("TEXT", &format!("{seed} {text}"));
    let headers = [("x-seed", &*seed.to_string()), ("x-hash", &*xxh3_64(body.as_bytes()).to_string())];
    connection.begin(&headers, body.as_bytes());
    let head = connection.try_head();
    // A reset may overtake the head that went before it.
    if fault(seed) == Fault::Reset && head.as_ref().map_or(true, |head| head.status() == 502) {
        return None;
    }
    let head = head.unwrap();
    assert_eq!(head.status(), 200, "exchange {seed}");
    match fault(seed) {
        Fault::Cancel => return None,
        Fault::SlowReader => std::thread::sleep(Duration::from_millis(30)),
        Fault::None | Fault::Reset => {}
    }
    let (response, sent) = (connection.rest(head), whole_reply(seed).body());
    assert_eq!(response.is_whole, fault(seed) != Fault::Reset, "exchange {seed}");
    assert!(
        if response.is_whole { sent == response.body } else { sent.starts_with(&response.body) },
        "exchange {seed}"
    );
    response.is_whole.then_some(connection)
}

/// Each stream's first request holds `opening`, made into a text of its own.
fn round(client: &Client, number: u64, opening: &str) {
    std::thread::scope(|scope| {
        for stream in number * STREAMS..(number + 1) * STREAMS {
            scope.spawn(move || {
                let mut kept = None;
                for index in 0..EXCHANGES_A_ROUND {
                    let connection = kept.take().unwrap_or_else(|| client.open(MESSAGES));
                    kept = exchange(
                        connection,
                        stream * EXCHANGES_A_ROUND + index,
                        if index == 0 { opening } else { "Go on" },
                    );
                }
            });
        }
    });
}

#[test]
fn no_byte_changes_every_exchange_is_counted_and_resources_stay_flat() {
    let (sandbox, mock) =
        (Sandbox::new(), Mock::builder().forgetful().raw(|request| Some(answer(request))).start());
    let watch = Watch::start(&sandbox, &mock);
    let used_after = |number, opening: &str| {
        round(&watch.client, number, opening);
        settle(watch.id());
        (descriptors(watch.id()), resident_megabytes(watch.id()))
    };
    let mut used: Vec<_> = (0..ROUNDS - 1).map(|number| used_after(number, "Begin")).collect();
    // The burst comes last: memory that it frees would hide a leak in the rounds after it.
    used.push(used_after(ROUNDS - 1, &prose(3, BURST_BYTES)));
    let report = watch.report();
    println!(
        "descriptors and MB after each round: {used:.0?}; {} incomplete",
        report["inspection_incomplete"]
    );

    let total = ROUNDS * STREAMS * EXCHANGES_A_ROUND;
    assert_eq!(number(&report["requests"]), total);
    let known = list(&report["exchanges"]).iter().filter(|exchange| exchange["usage_status"] == "known");
    let completed = (0..total).filter(|seed| matches!(fault(*seed), Fault::None | Fault::SlowReader));
    assert_eq!(known.count(), completed.count());
    let [first, .., steady, burst] = used[..] else { unreachable!() };
    // Idle upstream connections may stay, but never more than were in use at once.
    assert!(steady.0.max(burst.0) <= first.0 + STREAMS as usize, "{used:?}");
    assert!(steady.1 <= first.1 + MEMORY_SLACK_MEGABYTES, "{used:?}");
    assert!(burst.1 <= steady.1 + BURST_MEGABYTES, "{used:?}");
}
