//! The module rules, read from the table in docs/architecture.md and held against the source.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use regex::Regex;

const ROOT: &str = env!("CARGO_MANIFEST_DIR");
/// Any module may use these.
const PLUMBING: [&str; 6] = ["environment", "failure", "files", "json", "log", "terminal"];

/// Each file under src/, and its text before any tests.
fn sources() -> Vec<(PathBuf, String)> {
    let src = Path::new(ROOT).join("src");
    let paths = ignore::Walk::new(&src).flatten().map(ignore::DirEntry::into_path);
    let code =
        paths.filter(|path| path.extension().is_some_and(|end| end == "rs") && !path.ends_with("tests.rs"));
    let read = |path: PathBuf| {
        let text = std::fs::read_to_string(&path).unwrap();
        (
            path.strip_prefix(&src).unwrap().to_owned(),
            text.split("#[cfg(test)]\nmod tests").next().unwrap().to_owned(),
        )
    };
    code.map(read).collect()
}

fn module(path: &Path) -> &str {
    let mut names = path.iter().map(|name| name.to_str().unwrap().trim_end_matches(".rs"));
    names.find(|name| !["meter", "guard", "analysis"].contains(name)).unwrap()
}

fn modules_matching(pattern: &str) -> BTreeSet<String> {
    let pattern = Regex::new(pattern).unwrap();
    sources()
        .iter()
        .filter(|(_, text)| pattern.is_match(text))
        .map(|(path, _)| module(path).to_owned())
        .collect()
}

#[test]
fn each_module_uses_only_what_the_table_allows() {
    let table = std::fs::read_to_string(Path::new(ROOT).join("docs/architecture.md")).unwrap();
    let uses = Regex::new(r"crate::(?:(?:meter|guard|analysis)::)?(\w+|\{)").unwrap();
    let lists = Regex::new(r"crate::\{([^}]*)").unwrap();
    let mut breaches = BTreeSet::new();
    for (path, text) in
        sources().iter().filter(|(path, _)| !["lib", "main", "mod", "cli"].contains(&module(path)))
    {
        let name = module(path);
        let row = table.lines().find(|line| line.starts_with(&format!("| `{name}` |")));
        assert!(row.is_some() || PLUMBING.contains(&name), "{name} is not in the table");
        let allowed: Vec<_> = row
            .and_then(|row| row.split('|').nth(3))
            .unwrap_or_default()
            .split(',')
            .map(str::trim)
            .chain(PLUMBING)
            .chain([name])
            .collect();
        let listed = lists
            .captures_iter(text)
            .flat_map(|list| list.get(1).unwrap().as_str().split(',').map(str::trim));
        let used = uses
            .captures_iter(text)
            .map(|found| found.get(1).unwrap().as_str())
            .filter(|used| *used != "{")
            .chain(listed);
        breaches
            .extend(used.filter(|used| !allowed.contains(used)).map(|used| format!("{name} uses {used}")));
    }
    assert_eq!(breaches, BTreeSet::new());
}

#[test]
fn only_the_moving_parts_use_tokio() {
    assert_eq!(
        modules_matching(r"\btokio(_rustls)?::"),
        ["launch", "proxy", "relay", "watch"].map(String::from).into()
    );
}

#[test]
fn posix_calls_stay_in_launch_and_files() {
    assert_eq!(modules_matching(r"os::unix|os::fd|rustix::"), ["files", "launch"].map(String::from).into());
}

#[test]
fn only_the_command_line_reads_settings_and_the_environment() {
    assert_eq!(
        modules_matching(r"env::(var|args|temp_dir|current_dir|home_dir)"),
        ["cli", "environment"].map(String::from).into()
    );
    assert_eq!(modules_matching(r"Settings::load|Environment::current"), ["cli".to_owned()].into());
}

#[test]
fn decoders_and_the_detector_do_no_io_and_the_proxy_knows_no_json() {
    let with_io = modules_matching(r"std::(fs|net::Tcp|process)|files::");
    assert!(
        with_io.contains("record")
            && ["wire", "dialect", "detect", "json", "measure"].iter().all(|name| !with_io.contains(*name)),
        "{with_io:?}"
    );
    assert!(!modules_matching(r"serde_json|crate::meter::json").contains("proxy"));
}
