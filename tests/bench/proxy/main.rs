//! shim beside mitmproxy, nginx and the Python shim: `cargo bench --bench proxy [-- NAME...]`.
//! Linux only. `tests/bench/proxy/install-peers` installs the peers.

#[path = "../../support/mod.rs"]
mod support;

mod block;
mod commands;
mod contestant;
mod figures;
mod launcher;
mod traffic;
mod work;

const BENCHMARKS: [(&str, fn()); 11] = [
    ("latency", traffic::latency),
    ("idle", traffic::idle),
    ("turns", traffic::turns),
    ("python-turns", traffic::python_turns),
    ("tenfold", traffic::tenfold),
    ("screenshots", traffic::screenshots),
    ("block", block::block),
    ("start", commands::start),
    ("launcher", launcher::launcher),
    ("hook", commands::hook),
    ("scan", commands::scan),
];

fn main() {
    // `cargo test --all-targets` runs this too, unoptimised and without the flag.
    if !std::env::args().any(|argument| argument == "--bench") {
        return;
    }
    let wanted: Vec<_> = std::env::args().skip(1).filter(|argument| !argument.starts_with('-')).collect();
    let names = BENCHMARKS.map(|(name, _)| name);
    assert!(wanted.iter().all(|name| names.contains(&name.as_str())), "the benchmarks are {names:?}");
    figures::print_machine();
    for (name, benchmark) in BENCHMARKS {
        if wanted.is_empty() || wanted.iter().any(|each| each == name) {
            benchmark();
        }
    }
}
