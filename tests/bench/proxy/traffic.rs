//! What each proxy adds to traffic: delay, CPU and memory.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::json;

use crate::contestant::{Contestant, MESSAGES, Used};
use crate::figures::{Target, median, milliseconds, print_ratio};
use crate::support::mock::{Connection, Mock, Reply};
use crate::support::pictures;
use crate::work::{Source, TURNS, answer, conversation};

const ALL: [Contestant; 4] =
    [Contestant::Shim, Contestant::Nginx, Contestant::Mitmproxy, Contestant::PythonShim];
const MEMORY_TARGET_MEGABYTES: f64 = 40.0;

pub fn provider() -> Mock {
    Mock::builder().forgetful().raw(|request| Some(Reply::events(&answer(request.raw_body.len())))).start()
}

/// Sends one request and reads its answer. Gives the milliseconds from its first byte to the answer's head.
pub fn exchange(connection: &mut Connection, body: &[u8]) -> f64 {
    let mut head = None;
    let time = milliseconds(|| {
        connection.begin(&[("x-api-key", "made-up")], body);
        head = Some(connection.head());
    });
    let response = connection.rest(head.unwrap());
    assert!(
        response.status() == 200 && response.body == Reply::events(&answer(body.len())).body(),
        "{}",
        response.text()
    );
    time
}

pub fn latency() {
    let (mock, bodies) = (provider(), conversation(&mut Source::read()));
    let body = &bodies[TURNS - 1];
    println!(
        "\nTime to first byte on a {:.2} MB request, in ms (medians; connections are warm)",
        body.len() as f64 / 1e6
    );
    let [shim, nginx, mitmproxy, _] = ALL.map(|contestant| {
        let mut running = contestant.start(&mock);
        let mut direct = mock.client().open(MESSAGES);
        // The Python tool needs seconds of rest after each request.
        let samples = if contestant == Contestant::PythonShim { 9 } else { 101 };
        let pair = |_| {
            let without = exchange(&mut direct, body);
            running.rest();
            let with = exchange(running.connection(), body);
            running.rest();
            (without, with)
        };
        let (direct, proxied): (Vec<_>, Vec<_>) = (0..samples).map(pair).unzip();
        let (direct, proxied) = (median(direct), median(proxied));
        println!(
            "  {:12} direct {direct:6.2}   through it {proxied:6.2}   added {:6.2}",
            contestant.name(),
            proxied - direct
        );
        proxied - direct
    });
    print_ratio("added, shim / mitmproxy", shim / mitmproxy, Target::AtMost(1.0 / 3.0));
    print_ratio("added, shim / nginx", shim / nginx, Target::AtMost(2.0));
}

/// Plays conversations of distinct text one after another.
fn play(contestant: Contestant, conversations: usize) -> Used {
    let (mock, mut source) = (provider(), Source::read());
    let mut running = contestant.start(&mock);
    let mut sent = 0.0;
    for body in (0..conversations).flat_map(|_| conversation(&mut source)) {
        exchange(running.connection(), &body);
        running.rest();
        sent += body.len() as f64 / 1e6;
    }
    let used = running.stop();
    let turns = conversations * TURNS;
    let inspected = used.inspected.map_or("none".to_owned(), |count| count.to_string());
    println!(
        "  {:12} {sent:4.0} MB sent   CPU {:6.2} s   peak {:4.0} MB   inspected {inspected} of {turns}",
        contestant.name(),
        used.cpu_seconds,
        used.peak_megabytes,
    );
    assert!(contestant != Contestant::Shim || used.inspected == Some(turns as u64), "shim skipped turns");
    used
}

pub fn idle() {
    println!("\nWith no model call yet");
    let running = Contestant::Shim.start(&provider());
    print_ratio("shim's peak memory, MB", running.peak_megabytes(), Target::AtMost(10.0));
}

pub fn turns() {
    println!(
        "\n{TURNS} turns that grow to 1 MB (shim's CPU includes its start and its report; the peers' leaves out their start)"
    );
    let [shim, _, mitmproxy] =
        [Contestant::Shim, Contestant::Nginx, Contestant::Mitmproxy].map(|contestant| play(contestant, 1));
    print_ratio("CPU, shim / mitmproxy", shim.cpu_seconds / mitmproxy.cpu_seconds, Target::AtMost(0.4));
    print_ratio("shim's peak memory, MB", shim.peak_megabytes, Target::AtMost(MEMORY_TARGET_MEGABYTES));
}

/// Apart from [`turns`], since it takes minutes.
pub fn python_turns() {
    println!("\nThe same {TURNS} turns through the Python tool");
    play(Contestant::PythonShim, 1);
}

pub fn tenfold() {
    println!("\nTen such conversations in one run");
    let [shim, nginx] = [Contestant::Shim, Contestant::Nginx].map(|contestant| play(contestant, 10));
    print_ratio("CPU, shim / nginx", shim.cpu_seconds / nginx.cpu_seconds, Target::AtMost(1.0));
    print_ratio("shim's peak memory, MB", shim.peak_megabytes, Target::AtMost(MEMORY_TARGET_MEGABYTES));
}

pub fn screenshots() {
    const SCREENSHOTS: u64 = 60;
    println!("\nA conversation that gains a screenshot of 388 KB on each of {SCREENSHOTS} turns");
    let mock = provider();
    let mut running = Contestant::Shim.start(&mock);
    let (mut content, mut largest) = (Vec::new(), 0);
    for seed in 0..SCREENSHOTS {
        let data = BASE64_STANDARD.encode(pictures::png(seed, 400, 323));
        content.push(json!({ "type": "image", "source": { "type": "base64", "data": data } }));
        let body =
            json!({ "model": "claude-opus-5-5", "messages": [{ "role": "user", "content": content }] })
                .to_string();
        exchange(running.connection(), body.as_bytes());
        largest = body.len();
    }
    let used = running.stop();
    println!("  last request {:.0} MB   CPU {:.2} s", largest as f64 / 1e6, used.cpu_seconds);
    assert_eq!(used.inspected, Some(SCREENSHOTS), "shim skipped turns");
    print_ratio("shim's peak memory, MB", used.peak_megabytes, Target::AtMost(MEMORY_TARGET_MEGABYTES));
}
