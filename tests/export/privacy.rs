//! What no export may hold.

use serde_json::{Value, json};

use super::receiver::Receiver;
use super::{json, person};
use crate::support::fakes;
use crate::support::sandbox::Sandbox;
use crate::support::watch::{Watch, files_under};
use crate::traffic::conversation::{Conversation, call, obedient_mock, text};
use crate::traffic::samples::prose;

const PATHS: [&str; 4] = ["plantedfolder", "plantedfile", "plantedrules", "plantedparent"];
const WORDS: [&str; 5] =
    ["plantedprompt", "plantedprogram", "plantedargument", "plantedoutput", "PLANTED_VARIABLE"];

/// A run in a repository, with a miss whose culprit is a file.
fn planted() -> Sandbox {
    let (sandbox, mock) = (Sandbox::new(), obedient_mock());
    sandbox.write("plantedparent/shop/.git/HEAD", "ref: refs/heads/fix/refunds\n");
    let watch = Watch::start_with(&sandbox, |shim| {
        shim.envs(mock.environment()).current_dir(sandbox.path("plantedparent/shop"))
    });
    let rules = |seed| {
        let heading = "Contents of /srv/plantedfolder/plantedrules.md (project instructions, checked into the codebase)";
        text(&format!("<system-reminder>\n{heading}:\n\n{}\n</system-reminder>", prose(seed, 9_000)))
    };
    let mut conversation = Conversation::new("Fix plantedprompt");
    conversation.messages[0]["content"][0] = rules(1);
    conversation.read(
        &watch.client,
        "plantedfolder/plantedfile.env",
        &format!("PLANTED_VARIABLE={}", fakes::github_token(1)),
    );
    let command = call("Bash", json!({"command": "./plantedprogram --all plantedargument"}));
    conversation.run_tools(&watch.client, &[(command, "plantedoutput")]);
    conversation.read(&watch.client, "plantedfolder/SKILL.md", "No skill");
    conversation.messages[0]["content"][0] = rules(2);
    conversation.finish(&watch.client);
    for model in
        ["models/plantedfolder/weights", "arn:aws:bedrock:us-east-1:plantedfolder:inference-profile/one"]
    {
        Conversation { model, ..Conversation::new("hi") }.finish(&watch.client);
    }
    let report = watch.report().to_string();
    assert!(PATHS.iter().chain(&["plantedprogram", "lost"]).all(|word| report.contains(word)), "{report}");
    sandbox
}

/// The bytes of the files with their names, and of the spans.
fn exported(sandbox: &Sandbox, options: &[&str]) -> [String; 2] {
    let receiver = Receiver::start();
    json(sandbox, &[&["export", "--otlp", &receiver.url], options].concat());
    json(sandbox, &[&["export", "--out", "team", "--as", "alice"], options].concat());
    let file =
        |path: &std::path::PathBuf| format!("{}{}", path.display(), std::fs::read_to_string(path).unwrap());
    let posts = receiver.posts().into_iter().map(|post| post.head + &String::from_utf8_lossy(&post.body));
    [files_under(&sandbox.path("team")).iter().map(file).collect(), posts.collect()]
}

#[test]
fn a_credential_a_prompt_and_a_command_never_leave_and_a_path_only_if_asked() {
    let (sandbox, token) = (planted(), fakes::github_token(1));
    for (options, has_paths) in [(&["--paths"][..], true), (&[], false)] {
        for bytes in exported(&sandbox, options) {
            assert!(
                ["claude-opus", "jira", "shop", "fix/refunds"].iter().all(|name| bytes.contains(name)),
                "{bytes}"
            );
            for word in WORDS.iter().chain([&&token[4..]]).chain(if has_paths { &PATHS[3..] } else { &PATHS })
            {
                assert!(!bytes.contains(word), "{word} in {bytes}");
            }
            assert_eq!(bytes.contains("plantedrules.md"), has_paths);
        }
    }
    assert_eq!(json(&sandbox, &["compare", "--from", "team"])["values"][0]["vendor"], "GitHub");
}

fn lines(text: &str) -> Vec<Value> {
    text.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

#[test]
fn a_dry_run_shows_every_line_and_span_and_changes_nothing() {
    let (sandbox, receiver) = (person(1, 2), Receiver::start());
    let (files, spans) = (["export", "--out", "team", "--as", "alice"], ["export", "--otlp", &receiver.url]);
    let before = files_under(sandbox.root());
    let [shown_files, shown_spans] =
        [&files[..], &spans].map(|command| lines(&sandbox.shim(&[command, &["--dry-run"]].concat()).stdout));
    assert_eq!((files_under(sandbox.root()), receiver.posts().len()), (before, 0));

    json(&sandbox, &files);
    let names = Vec::from_iter(shown_files.iter().filter_map(|line| line["file"].as_str()));
    let written =
        names.iter().flat_map(|name| [vec![json!({"file": name})], lines(&sandbox.read(name))].concat());
    assert!(
        Vec::from_iter(written) == shown_files && names.len() == files_under(&sandbox.path("team")).len()
    );

    json(&sandbox, &spans);
    assert_eq!(receiver.spans().len(), shown_spans.len() - 1);
    for (sent, shown) in receiver.spans().iter().zip(&shown_spans[1..]) {
        let attributes =
            sent.as_object().unwrap().keys().filter(|key| key.contains('.') && !key.starts_with("service."));
        assert!(
            attributes.eq(shown["attributes"].as_object().unwrap().keys()) && sent["id"] == shown["span_id"],
            "{shown}"
        );
    }
}
