//! The detector's speed: on source code, on hostile shapes, in a cold process, and over a whole tree.
//!
//! `cargo bench --bench detector [-- FOLDER]`. The folder defaults to the sources in Cargo's registry.

use std::fs::{self, File};
use std::hint::black_box;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use shim_cli::detect::{Detector, Entities};

const SHIM: &str = env!("CARGO_BIN_EXE_shim");
const MB: usize = 1_000_000;
const SOURCE_BYTES: usize = 40 * MB;
const SHAPE_BYTES: usize = 10 * MB;
const TREE_BYTES: u64 = 200 * MB as u64;
const SOURCE_TYPES: [&str; 7] = ["rs", "py", "js", "ts", "c", "h", "go"];

fn main() {
    let folder =
        std::env::args().skip(1).find(|word| !word.starts_with('-')).map_or_else(registry, PathBuf::from);
    let scratch = tempfile::tempdir().unwrap();
    let sources = sources(&folder);
    let detector = Detector::new(Entities::ALL);

    println!("One core, all entities, the best of three:");
    let bytes = sources.iter().map(Vec::len).sum();
    let time = fastest(3, || sources.iter().for_each(|source| drop(black_box(detector.scan(source)))));
    println!("  {:28} {}", format!("source code, {} files", sources.len()), rate(bytes, time));
    for (name, text) in shapes(&sources) {
        let [tenth, whole] = [text.len() / 10, text.len()]
            .map(|end| fastest(3, || drop(black_box(detector.scan(&text[..end])))));
        println!(
            "  {name:28} {}, {:4.1} times a tenth of it",
            rate(text.len(), whole),
            whole.div_duration_f64(tenth)
        );
    }
    cold(&sources, scratch.path());
    tree(&folder, scratch.path());
}

fn registry() -> PathBuf {
    let home = std::env::var_os("CARGO_HOME").map(PathBuf::from);
    home.unwrap_or_else(|| std::env::home_dir().unwrap().join(".cargo")).join("registry/src")
}

fn files(folder: &Path) -> impl Iterator<Item = PathBuf> {
    let walk = ignore::WalkBuilder::new(folder).standard_filters(false).sort_by_file_name(Ord::cmp).build();
    walk.flatten()
        .filter(|entry| entry.file_type().is_some_and(|kind| kind.is_file()))
        .map(ignore::DirEntry::into_path)
}

/// A seeded sample, so that no one project decides the figure.
fn sources(folder: &Path) -> Vec<Vec<u8>> {
    let is_source =
        |path: &PathBuf| path.extension().is_some_and(|end| SOURCE_TYPES.iter().any(|known| end == *known));
    let mut paths: Vec<_> = files(folder).filter(is_source).collect();
    assert!(!paths.is_empty(), "there is no source code in {}", folder.display());
    fastrand::Rng::with_seed(1).shuffle(&mut paths);
    let mut total = 0;
    let sample = paths.iter().map(|path| fs::read(path).unwrap()).take_while(|source| {
        total += source.len();
        total <= SOURCE_BYTES
    });
    sample.collect()
}

fn shapes(sources: &[Vec<u8>]) -> Vec<(String, Vec<u8>)> {
    let mut random = fastrand::Rng::with_seed(1);
    let mut drawn = |alphabet: &[u8]| (0..SHAPE_BYTES).map(|_| *random.choice(alphabet).unwrap()).collect();
    let base64: Vec<u8> = (b'A'..=b'Z').chain(b'a'..=b'z').chain(b'0'..=b'9').chain(*b"+/").collect();
    let one_line =
        sources.iter().flatten().take(SHAPE_BYTES).map(|&byte| if byte == b'\n' { b' ' } else { byte });
    let mut shapes = vec![
        ("digits".to_owned(), drawn(b"0123456789")),
        ("digits and spaces".to_owned(), drawn(b"0123456789  ")),
        ("base64".to_owned(), drawn(&base64)),
        ("source code on one line".to_owned(), one_line.collect()),
    ];
    for unit in ["@", "a@", "\\", "\\n", "%41", "password=", "key,", "eyJ-", "a://b:", "curl -u "] {
        shapes.push((format!("`{unit}` repeated"), unit.repeat(SHAPE_BYTES / unit.len()).into_bytes()));
    }
    shapes
}

fn cold(sources: &[Vec<u8>], scratch: &Path) {
    const SIZE: usize = 4096;
    let input = scratch.join("input");
    let mut times: [Vec<Duration>; 2] = Default::default();
    for source in sources.iter().filter(|source| source.len() >= SIZE).take(100) {
        fs::write(&input, &source[..SIZE]).unwrap();
        for (word, times) in ["scan", "--version"].iter().zip(&mut times) {
            let run = || {
                drop(
                    shim(scratch).arg(word).stdin(File::open(&input).unwrap()).stdout(Stdio::null()).status(),
                )
            };
            times.push(fastest(3, run));
        }
    }
    let [scan, empty] = times.map(|mut times| {
        times.sort();
        times[times.len() / 2].as_secs_f64() * 1e3
    });
    println!(
        "A cold `shim scan` of 4 KB, the median of 100 files: {scan:.2} ms (`shim --version`: {empty:.2} ms)"
    );
}

/// Scans `folder`, with as many copies beside it as it takes to make a large tree.
fn tree(folder: &Path, scratch: &Path) {
    let mut roots = vec![folder.to_owned()];
    let mut scanned = scan(&roots, scratch);
    while scanned.bytes < TREE_BYTES {
        let copy = scratch.join(format!("copy-{}", roots.len()));
        for path in files(folder) {
            let target = copy.join(path.strip_prefix(folder).unwrap());
            fs::create_dir_all(target.parent().unwrap()).unwrap();
            fs::copy(path, target).unwrap();
        }
        roots.push(copy);
        scanned = scan(&roots, scratch);
    }
    let time = fastest(3, || scanned = scan(&roots, scratch));
    let memory = scanned.peak_kb.map_or("unknown".to_owned(), |peak| format!("{} MB", peak / 1000));
    let cores = std::thread::available_parallelism().unwrap();
    println!(
        "`shim scan` of {} files on {cores} cores: {}, peak memory {memory}",
        scanned.files,
        rate(scanned.bytes as usize, time)
    );
}

struct Scanned {
    files: u64,
    bytes: u64,
    peak_kb: Option<u64>,
}

fn scan(roots: &[PathBuf], scratch: &Path) -> Scanned {
    let report = scratch.join("report");
    let mut child = shim(scratch)
        .args(["scan", "--json"])
        .args(roots)
        .stdout(File::create(&report).unwrap())
        .spawn()
        .unwrap();
    let mut peak_kb = None;
    while child.try_wait().unwrap().is_none() {
        peak_kb = peak_kb.max(high_water_mark(child.id()));
        std::thread::sleep(Duration::from_millis(5));
    }
    let document: serde_json::Value = serde_json::from_slice(&fs::read(report).unwrap()).unwrap();
    Scanned {
        files: document["files"].as_u64().unwrap(),
        bytes: document["bytes"].as_u64().unwrap(),
        peak_kb,
    }
}

/// Only Linux says.
fn high_water_mark(process: u32) -> Option<u64> {
    let status = fs::read_to_string(format!("/proc/{process}/status")).ok()?;
    status.split_once("VmHWM:")?.1.split_whitespace().next()?.parse().ok()
}

fn shim(home: &Path) -> Command {
    let mut command = Command::new(SHIM);
    command.env_clear().env("HOME", home);
    command
}

fn fastest(runs: usize, mut work: impl FnMut()) -> Duration {
    let timed = |_| {
        let start = Instant::now();
        work();
        start.elapsed()
    };
    (0..runs).map(timed).min().unwrap()
}

fn rate(bytes: usize, time: Duration) -> String {
    let megabytes = bytes as f64 / MB as f64;
    format!("{megabytes:3.0} MB at {:4.0} MB/s", megabytes / time.as_secs_f64())
}
