//! The docs that are made from the program stay true. `UPDATE_DOCS=1 cargo test --test meter docs` rewrites them.

use std::path::Path;

use clap::CommandFactory;
use regex::Regex;

use crate::support::sandbox::Sandbox;

const ROOT: &str = env!("CARGO_MANIFEST_DIR");

/// Holds what stands between `start` and `end` in a doc against `made`.
fn check(doc: &str, start: &str, end: &str, made: &str) {
    let path = Path::new(ROOT).join(doc);
    let text = std::fs::read_to_string(&path).unwrap();
    let (before, rest) = text.split_once(start).unwrap();
    let (written, after) = rest.split_at(if end.is_empty() { rest.len() } else { rest.find(end).unwrap() });
    if std::env::var_os("UPDATE_DOCS").is_some() {
        std::fs::write(path, [before, start, made, after].concat()).unwrap();
    } else {
        assert_eq!(written, made, "{doc} is out of date");
    }
}

fn commands(command: &clap::Command, path: &[String]) -> Vec<Vec<String>> {
    let visible = command.get_subcommands().filter(|command| !command.is_hide_set());
    let below = |command: &clap::Command| {
        let path = [path, &[command.get_name().to_owned()]].concat();
        [vec![path.clone()], commands(command, &path)].concat()
    };
    visible.flat_map(below).collect()
}

#[test]
fn the_readme_shows_what_the_demo_prints() {
    check("README.md", "$ shim demo\n", "```", &Sandbox::new().shim(&["demo"]).stdout);
}

#[test]
fn the_command_reference_is_the_help_and_each_command_has_an_example() {
    let sandbox = Sandbox::new();
    let section = |path: Vec<String>| {
        let words: Vec<_> = path.iter().map(String::as_str).chain(["-h"]).collect();
        let (name, help) = (path.join(" "), sandbox.shim(&words).stdout);
        assert!(
            help.split_once("\nExample")
                .is_some_and(|(_, examples)| examples.contains(&format!("shim {name}"))),
            "shim {name} has no example"
        );
        format!(
            "\n### shim {name}\n\n```text\n{}\n```\n",
            help.lines().map(str::trim_end).collect::<Vec<_>>().join("\n")
        )
    };
    let reference: String =
        commands(&shim_cli::cli::Arguments::command(), &[]).into_iter().map(section).collect();
    check("docs/commands.md", "## Reference\n", "", &reference);
}

#[test]
fn every_link_and_every_doc_that_a_message_names_is_there() {
    let (links, mentions) =
        (Regex::new(r"\]\(([\w./-]+)(#[\w-]*)?\)").unwrap(), Regex::new(r"\bdocs/[\w-]+\.md").unwrap());
    let root = Path::new(ROOT);
    let mut checked = 0;
    for file in
        ["README.md", "docs", "src"].iter().flat_map(|name| ignore::Walk::new(root.join(name))).flatten()
    {
        let Ok(text) = std::fs::read_to_string(file.path()) else { continue };
        let is_doc = file.path().extension().is_some_and(|end| end == "md");
        let linked =
            links.captures_iter(&text).filter(|_| is_doc).map(|link| file.path().with_file_name(&link[1]));
        for target in linked.chain(mentions.find_iter(&text).map(|doc| root.join(doc.as_str()))) {
            assert!(target.exists(), "{} names {}", file.path().display(), target.display());
            checked += 1;
        }
    }
    assert!(checked > 10);
}
