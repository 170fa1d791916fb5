//! Runs a property over generated inputs, and shrinks the first that breaks it.

use std::cell::Cell;
use std::panic::{self, AssertUnwindSafe};
use std::sync::Once;
use std::time::{Duration, Instant};

use fastrand::Rng;

const SHRINKING_TIME: Duration = Duration::from_secs(20);

thread_local!(static IS_QUIET: Cell<bool> = const { Cell::new(false) });

fn setting(name: &str) -> Option<u64> {
    std::env::var(name).ok().map(|text| text.parse().unwrap_or_else(|_| panic!("{name} is a whole number")))
}

/// `check` panics on a breach, and depends on nothing but its input.
pub fn fuzz(quick_rounds: u64, generate: impl Fn(&mut Rng) -> Vec<u8>, check: impl Fn(&[u8])) {
    let (first, seconds) = (setting("SHIM_FUZZ_SEED").unwrap_or(0), setting("SHIM_FUZZ_SECONDS"));
    let started = Instant::now();
    let goes_on =
        |round: &u64| seconds.map_or(*round < quick_rounds, |limit| started.elapsed().as_secs() < limit);
    let mut rounds = 0;
    for seed in (0..).take_while(goes_on).map(|round| first + round) {
        let input = generate(&mut Rng::with_seed(seed));
        if breaks(&check, &input) {
            let small = shrunk(&check, input.clone());
            println!("SHIM_FUZZ_SEED={seed} fails on b\"{}\"", small.escape_ascii());
            check(&small);
            panic!("and then passed on it, so the check is not deterministic");
        }
        rounds += 1;
    }
    println!("{rounds} inputs passed");
}

/// The choices that a check makes, such as where to split. They follow from its input.
pub fn choices(input: &[u8]) -> Rng {
    Rng::with_seed(xxhash_rust::xxh3::xxh3_64(input))
}

fn breaks(check: &impl Fn(&[u8]), input: &[u8]) -> bool {
    static HOOK: Once = Once::new();
    HOOK.call_once(|| {
        let usual = panic::take_hook();
        panic::set_hook(Box::new(move |news| {
            if !IS_QUIET.get() {
                usual(news);
            }
        }));
    });
    IS_QUIET.set(true);
    let outcome = panic::catch_unwind(AssertUnwindSafe(|| check(input)));
    IS_QUIET.set(false);
    outcome.is_err()
}

/// Drops whole lines, and then ever shorter stretches, while the input still fails.
fn shrunk(check: &impl Fn(&[u8]), input: Vec<u8>) -> Vec<u8> {
    let started = Instant::now();
    let thinned = |mut pieces: Vec<&[u8]>| {
        let mut length = pieces.len().div_ceil(2);
        while length > 0 {
            let mut start = 0;
            while start + length <= pieces.len() && started.elapsed() < SHRINKING_TIME {
                let rest = [&pieces[..start], &pieces[start + length..]].concat();
                if breaks(check, &rest.concat()) { pieces = rest } else { start += length }
            }
            length /= 2;
        }
        pieces.concat()
    };
    let lines = thinned(input.split_inclusive(|&byte| byte == b'\n').collect());
    thinned(lines.chunks(1).collect())
}

#[test]
fn a_breach_is_found_and_shrunk() {
    let check = |input: &[u8]| assert!(!input.contains(&b'x'));
    assert_eq!(shrunk(&check, b"one\ntwo x three\n".to_vec()), b"x");
    assert!(panic::catch_unwind(|| fuzz(1_000, |random| vec![random.lowercase() as u8], check)).is_err());
}
