//! The module rules, read from the table in docs/architecture.md and held against the source.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use regex::Regex;
use shim_cli::agent::Client;

const ROOT: &str = env!("CARGO_MANIFEST_DIR");
/// These folders only group modules.
const GROUPS: [&str; 3] = ["meter", "guard", "analysis"];
/// These know models by name, and some models share their name with an agent.
const NAMING_MODELS: [&str; 2] = ["dialect", "pricing"];
/// Any module may use these.
const PLUMBING: [&str; 6] = ["environment", "failure", "files", "json", "log", "terminal"];

/// A source file's module path, such as `meter::proxy::dial`, and its code without comments or tests.
struct Source {
    path: Vec<String>,
    code: String,
}

/// For each module, those that it uses.
type Graph = BTreeMap<String, BTreeSet<String>>;

impl Source {
    fn new(file: &str, text: &str) -> Self {
        let names = file.trim_end_matches(".rs").split(['/', '\\']);
        let before_tests = text.split("#[cfg(test)]\nmod tests").next().unwrap();
        let lines: Vec<_> =
            before_tests.lines().filter(|line| !line.trim_start().starts_with("//")).collect();
        Self { path: names.filter(|name| *name != "mod").map(String::from).collect(), code: lines.join("\n") }
    }

    /// Every path that the code names through `crate` or `super`, from the crate's root.
    fn used_paths(&self) -> Vec<Vec<String>> {
        let starts = Regex::new(r"\bcrate::|\b(super::)+").unwrap();
        let mut paths = Vec::new();
        for start in starts.find_iter(&self.code) {
            let kept = match start.as_str().matches("super").count() {
                0 => 0,
                levels => self.path.len().saturating_sub(levels),
            };
            expand(self.path[..kept].to_vec(), &self.code[start.end()..], &mut paths);
        }
        paths
    }
}

/// Adds each path of the `use` tree that `text` begins with, and gives the text after it.
fn expand<'a>(mut path: Vec<String>, text: &'a str, paths: &mut Vec<Vec<String>>) -> &'a str {
    if let Some(mut rest) = text.strip_prefix('{') {
        while !rest.trim_start().starts_with('}') {
            rest = expand(path.clone(), rest.trim_start(), paths);
            rest = rest[rest.find([',', '}']).unwrap()..].trim_start_matches(',');
        }
        return &rest.trim_start()[1..];
    }
    let rest = text.trim_start_matches(|letter: char| letter.is_alphanumeric() || letter == '_');
    path.push(text[..text.len() - rest.len()].to_owned());
    match rest.strip_prefix("::") {
        Some(rest) => expand(path, rest, paths),
        None => {
            paths.push(path);
            rest
        }
    }
}

fn sources() -> Vec<Source> {
    let src = Path::new(ROOT).join("src");
    let read = |path: &Path| {
        let file = path.strip_prefix(&src).unwrap().to_str().unwrap();
        let is_code =
            file.ends_with(".rs") && !file.ends_with("tests.rs") && !["lib.rs", "main.rs"].contains(&file);
        is_code.then(|| Source::new(file, &std::fs::read_to_string(path).unwrap()))
    };
    ignore::Walk::new(&src).flatten().filter_map(|entry| read(entry.path())).collect()
}

/// The name that has a row in the table. A group's own `mod.rs` has none.
fn module(path: &[String]) -> Option<&String> {
    path.get(usize::from(GROUPS.contains(&path[0].as_str())))
}

fn graph(sources: &[Source], name: fn(&[String]) -> Option<&String>) -> Graph {
    let mut graph = Graph::new();
    for source in sources {
        let Some(user) = name(&source.path) else { continue };
        let paths = source.used_paths();
        let used = paths.iter().filter_map(|path| name(path)).filter(|used| *used != user);
        graph.entry(user.clone()).or_default().extend(used.cloned());
    }
    graph
}

/// The modules, and the folders at the top of src/, that use themselves by way of others.
fn in_cycles(sources: &[Source]) -> BTreeSet<String> {
    let mut found = BTreeSet::new();
    for graph in [graph(sources, module), graph(sources, <[String]>::first)] {
        for (start, used) in &graph {
            let (mut reached, mut pending) = (BTreeSet::new(), Vec::from_iter(used));
            while let Some(next) = pending.pop() {
                if reached.insert(next) {
                    pending.extend(graph.get(next).into_iter().flatten());
                }
            }
            found.extend(reached.take(start).cloned());
        }
    }
    found
}

/// Where the table and the source disagree, in either direction.
fn disagreements(page: &str, sources: &[Source]) -> Vec<String> {
    let row = Regex::new(r"(?m)^\| `(?:\w+/)?(\w+)` \|[^|]*\|([^|]*)\|$").unwrap();
    let names =
        |cell: &str| cell.split([',', ' ']).filter(|name| !name.is_empty()).map(String::from).collect();
    let table: Graph = row.captures_iter(page).map(|row| (row[1].to_owned(), names(&row[2]))).collect();
    let mut uses = graph(sources, module);
    uses.remove("cli");
    let mut found = Vec::new();
    for (name, used) in &mut uses {
        used.retain(|used| !PLUMBING.contains(&used.as_str()));
        if !table.contains_key(name) && !PLUMBING.contains(&name.as_str()) {
            found.push(format!("{name} is not in the table"));
        }
        let allowed = table.get(name).cloned().unwrap_or_default();
        found.extend(used.difference(&allowed).map(|other| format!("{name} may not use {other}")));
        found.extend(allowed.difference(used).map(|other| format!("{name} does not use {other}")));
    }
    found.extend(
        table.keys().filter(|name| !uses.contains_key(*name)).map(|name| format!("{name} is no module")),
    );
    found
}

/// Each place outside `agent` that names one agent: by its variant, its id or its title.
fn particular_agents(sources: &[Source]) -> Vec<String> {
    let mut found = Vec::new();
    for source in sources.iter().filter(|source| source.path[0] != "agent") {
        let names_models = module(&source.path).is_some_and(|name| NAMING_MODELS.contains(&name.as_str()));
        let mut names = vec!["Client::*".to_owned(), "Client::{".to_owned()];
        for client in Client::ALL {
            names.extend([format!("Client::{client:?}"), format!("{:?}", client.title())]);
            names.extend((!names_models).then(|| format!("{:?}", client.id())));
        }
        names.retain(|name| source.code.contains(name));
        names.dedup();
        found.extend(names.iter().map(|name| format!("{} has {name}", source.path.join("::"))));
    }
    found
}

fn modules_matching(pattern: &str) -> BTreeSet<String> {
    let pattern = Regex::new(pattern).unwrap();
    let matching = sources().into_iter().filter(|source| pattern.is_match(&source.code));
    matching.filter_map(|source| module(&source.path).cloned()).collect()
}

fn planted<const N: usize>(files: [(&str, &str); N]) -> [Source; N] {
    files.map(|(file, text)| Source::new(file, text))
}

#[test]
fn the_table_lists_exactly_what_each_module_uses() {
    let page = std::fs::read_to_string(Path::new(ROOT).join("docs/architecture.md")).unwrap();
    let section = page.split("\n## ").find(|section| section.starts_with("Modules")).unwrap();
    assert_eq!(disagreements(section, &sources()), [""; 0]);

    let page = "| `meter/tap` | A seam | wire, record |\n| `gone` | Nothing | |";
    let files = planted([
        (
            "meter/tap.rs",
            "use super::wire::Frame;\nuse crate::{files, detect::{self as d, Rule}};\n// crate::record",
        ),
        ("meter/wire/mod.rs", ""),
    ]);
    assert_eq!(
        disagreements(page, &files),
        [
            "tap may not use detect",
            "tap does not use record",
            "wire is not in the table",
            "gone is no module"
        ]
    );
}

#[test]
fn there_is_no_cycle() {
    assert_eq!(in_cycles(&sources()), BTreeSet::new());

    let modules = planted([
        ("meter/a.rs", "use crate::meter::{b, d};"),
        ("meter/b/inner.rs", "fn f() { super::super::c::g() }"),
        ("meter/c/mod.rs", "use super::a;"),
        ("meter/d.rs", ""),
    ]);
    assert_eq!(Vec::from_iter(in_cycles(&modules)), ["a", "b", "c"]);
    let folders = planted([("meter/a.rs", "use crate::agent;"), ("agent/mod.rs", "use crate::meter::b;")]);
    assert_eq!(Vec::from_iter(in_cycles(&folders)), ["agent", "meter"]);
}

#[test]
fn nothing_outside_agent_tests_which_agent_it_has() {
    assert_eq!(particular_agents(&sources()), [""; 0]);

    let files = planted([
        ("agent/route.rs", "client == Client::Codex"),
        ("setup/hooks.rs", "matches!(client, Client::Gemini)"),
        ("cli/mod.rs", r#"client.id() == "claude""#),
    ]);
    assert_eq!(particular_agents(&files), ["setup::hooks has Client::Gemini", r#"cli has "claude""#]);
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
    assert_eq!(
        modules_matching(r"os::unix|os::fd|rustix::|\bnix::"),
        ["files", "launch"].map(String::from).into()
    );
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
