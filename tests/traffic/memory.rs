//! Input far past every limit costs shim no more memory than its budgets.

use crate::support::mock::{Client, Mock, Reply};
use crate::support::resources::{peak_megabytes, settle};
use crate::support::sandbox::Sandbox;
use crate::support::watch::Watch;
use crate::traffic::bad_input::bomb;
use crate::traffic::samples::*;

/// The program and both budgets. Each test sends well over twice this.
const CEILING_MEGABYTES: f64 = 200.0;
const MEBIBYTE: usize = 1 << 20;

#[track_caller]
fn assert_bounded(mock: &Mock, clients: usize, traffic: impl Fn(&Client) + Sync) {
    let sandbox = Sandbox::new();
    let watch = Watch::start(&sandbox, mock);
    std::thread::scope(|scope| (0..clients).for_each(|_| drop(scope.spawn(|| traffic(&watch.client)))));
    settle(watch.id());
    let peak = peak_megabytes(watch.id()).unwrap();
    println!("peak {peak:.0} MB");
    assert!(peak < CEILING_MEGABYTES, "{peak:.0} MB");
    let report = watch.report();
    assert_eq!([&report["requests"], &report["inspection_incomplete"]], [clients; 2]);
}

#[test]
fn many_huge_requests_at_once() {
    let body = vec![b' '; 16 * MEBIBYTE];
    assert_bounded(&Mock::builder().forgetful().raw(|_| Some(plain_stream())).start(), 32, |client| {
        assert_eq!(client.open(MESSAGES).post_bytes(&[], &body).status(), 200);
    });
}

#[test]
fn many_bombs_at_once_both_ways() {
    let (body, reply) =
        (bomb(), Reply::new(200, "text/event-stream", bomb()).header("Content-Encoding", "gzip"));
    assert_bounded(&Mock::raw(move |_| reply.clone()), 4, |client| {
        assert!(client.open(MESSAGES).post_bytes(&[("Content-Encoding", "gzip")], &body).is_whole);
    });
}

#[test]
fn many_events_that_never_end_their_line() {
    let reply = Reply::stream("text/event-stream", vec![vec![b'x'; MEBIBYTE]; 16]);
    assert_bounded(&Mock::raw(move |_| reply.clone()), 32, |client| {
        let mut connection = client.open(MESSAGES);
        connection.begin(&[], ask("hi").to_string().as_bytes());
        connection.head();
        let chunks = std::iter::from_fn(|| connection.chunk().unwrap());
        assert_eq!(chunks.map(|chunk| chunk.len()).sum::<usize>(), 16 * MEBIBYTE);
    });
}
