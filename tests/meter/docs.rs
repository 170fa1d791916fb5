//! The docs that are made from the program stay true. `UPDATE_DOCS=1 cargo test docs::` rewrites them.

use std::path::Path;

use clap::CommandFactory;
use regex::{Captures, Regex};

use crate::support::mock::{Mock, Turn};
use crate::support::sandbox::{SHIM, Sandbox, run};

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

/// A transcript without what differs each time: the ids of runs, durations, and the warning that prices get with age.
fn stable(transcript: &str) -> String {
    let varying = Regex::new(r"\d{8}-\d{6}-\w{7}| +[\d.]+ m?s\b|WARN Prices.*\n( +.*\n)*").unwrap();
    varying.replace_all(transcript, "").split_whitespace().collect::<Vec<_>>().join(" ")
}

/// Makes the guide's project, then runs each `$` line of its `console` blocks in order, as a reader would.
#[test]
fn the_guide_shows_what_its_commands_print() {
    let path = Path::new(ROOT).join("docs/guide.md");
    let guide = std::fs::read_to_string(&path).unwrap();
    let (sandbox, mock) = (Sandbox::new(), Mock::start(|prompt| Turn::step(prompt, Vec::new)));
    let shell = |script: &str| {
        let mut shell = sandbox.command("sh");
        shell.args(["-c", &format!(r#"exec 2>&1; PATH="${{0%/*}}:$PATH"; {script}"#), SHIM]);
        run(shell.envs(mock.environment()), b"").stdout
    };
    let project = Regex::new(r"```sh\n(mkdir [^`]+)```").unwrap();
    assert_eq!(shell(&project.captures(&guide).unwrap()[1]), "");

    let updating = std::env::var_os("UPDATE_DOCS").is_some();
    let blocks = Regex::new(r"(?s)```console\n(.*?)```").unwrap();
    let updated = blocks.replace_all(&guide, |block: &Captures| {
        let commands = block[1].lines().filter_map(|line| line.strip_prefix("$ "));
        let made: String =
            commands.map(|line| format!("$ {line}\n{}", shell(&format!("cd ~/shop; {line}")))).collect();
        if stable(&made) == stable(&block[1]) {
            return block[0].to_owned();
        }
        assert!(updating, "docs/guide.md is out of date. It should show:\n{made}");
        format!("```console\n{made}```")
    });
    if updating {
        std::fs::write(path, &*updated).unwrap();
    }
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
