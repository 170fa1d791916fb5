//! What a running process uses, as Linux tells it.

use std::time::{Duration, Instant};

use super::sandbox::{SHIM, Sandbox};

fn megabytes(pid: u32, field: &str) -> Option<f64> {
    let status = std::fs::read_to_string(format!("/proc/{pid}/status")).unwrap();
    let value = status.lines().find_map(|line| line.strip_prefix(field))?;
    Some(value.trim_end_matches("kB").trim().parse::<f64>().unwrap() * 1024.0 / 1e6)
}

pub fn resident_megabytes(pid: u32) -> f64 {
    megabytes(pid, "VmRSS:").unwrap()
}

/// `None` once the process has ended.
pub fn peak_megabytes(pid: u32) -> Option<f64> {
    megabytes(pid, "VmHWM:")
}

pub fn descriptors(pid: u32) -> usize {
    std::fs::read_dir(format!("/proc/{pid}/fd")).unwrap().count()
}

/// User and system time of all threads, also those that have ended.
pub fn cpu_time(pid: u32) -> Duration {
    /// Linux reports in hundredths of a second on every architecture that Rust supports.
    const TICK: Duration = Duration::from_millis(10);
    let stat = std::fs::read_to_string(format!("/proc/{pid}/stat")).unwrap();
    let after_name = stat.rsplit_once(") ").unwrap().1;
    TICK * after_name.split(' ').skip(11).take(2).map(|ticks| ticks.parse::<u32>().unwrap()).sum::<u32>()
}

/// Waits until the process has used no CPU for a while, which means that its queues are empty.
pub fn settle(pid: u32) {
    loop {
        let before = cpu_time(pid);
        std::thread::sleep(Duration::from_millis(300));
        if cpu_time(pid) == before {
            return;
        }
    }
}

/// Runs shim with `--json`. Gives its document, and its time and peak memory in words.
pub fn measured(sandbox: &Sandbox, arguments: &[&str]) -> (serde_json::Value, String) {
    let output = sandbox.root().join("measured.json");
    let (began, mut peak, file) = (Instant::now(), 0.0, std::fs::File::create(&output).unwrap());
    let mut shim = sandbox.command(SHIM).args(arguments).arg("--json").stdout(file).spawn().unwrap();
    while let Some(megabytes) = peak_megabytes(shim.id()) {
        peak = megabytes;
        std::thread::sleep(Duration::from_millis(10));
    }
    assert!(shim.wait().unwrap().success());
    let cost = format!("{:.2} s and {peak:.0} MB", began.elapsed().as_secs_f64());
    (serde_json::from_slice(&std::fs::read(output).unwrap()).unwrap(), cost)
}
