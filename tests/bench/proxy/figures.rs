//! How figures are taken and printed.

use std::time::Instant;

pub fn print_machine() {
    let processors = std::fs::read_to_string("/proc/cpuinfo").unwrap();
    let model = processors.lines().find_map(|line| line.strip_prefix("model name")).unwrap_or_default();
    let cores = std::thread::available_parallelism().unwrap();
    let load = std::fs::read_to_string("/proc/loadavg").unwrap();
    println!(
        "{}, {cores} cores, load {}",
        model.trim_start_matches(['\t', ':', ' ']),
        load.split(' ').next().unwrap()
    );
}

pub fn milliseconds(work: impl FnOnce()) -> f64 {
    let start = Instant::now();
    work();
    start.elapsed().as_secs_f64() * 1e3
}

pub fn median(mut samples: Vec<f64>) -> f64 {
    samples.sort_by(f64::total_cmp);
    samples[samples.len() / 2]
}

pub enum Target {
    AtMost(f64),
    AtLeast(f64),
}

pub fn print_ratio(what: &str, ratio: f64, target: Target) {
    let (bound, limit, is_met) = match target {
        Target::AtMost(limit) => ("at most", limit, ratio <= limit),
        Target::AtLeast(limit) => ("at least", limit, ratio >= limit),
    };
    println!("  {what:38} {ratio:8.2}   {bound} {limit:.2}: {}", if is_met { "met" } else { "MISSED" });
}
