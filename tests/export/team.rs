//! `--from`: reports, credentials and advice over several people's exports.

use clap::ValueEnum;
use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};
use shim_cli::analysis::report::history::By;

use super::{assert_near, json, person, share, sum, total};
use crate::support::runs::StoredRun;
use crate::support::sandbox::Sandbox;

fn from(reader: &Sandbox, arguments: &[&str]) -> Value {
    json(reader, &[arguments, &["--from", "team"]].concat())
}

#[test]
fn each_person_has_their_own_total_and_every_cut_their_sum() {
    let (people, reader) = ([("alice", person(1, 3)), ("Bo Ødegård", person(2, 2))], person(3, 1));
    people.iter().for_each(|(name, sandbox)| drop(share(sandbox, name, &reader)));
    let history = from(&reader, &["report"]);
    let rows = history["rows"].as_array().unwrap();
    assert_eq!(rows.len(), 2);
    for (name, sandbox) in &people {
        let mut own = total(sandbox);
        own["key"] = json!(name);
        assert!(rows.contains(&own), "{own} in {rows:?}");
    }
    for by in By::value_variants() {
        let cut = from(&reader, &["report", "--by", by.as_ref()]);
        assert_near(sum(cut["rows"].as_array().unwrap(), "spend_usd"), &history["total"]["spend_usd"]);
    }
    assert_eq!(from(&reader, &["report", "--since", "30h"])["total"]["sessions"], 2);

    let own = json(&people[0].1, &["report"]);
    let theirs = from(&reader, &["report", own["session"].as_str().unwrap()]);
    ["exact", "approximate", "time", "by_agent"].iter().for_each(|key| assert_eq!(theirs[key], own[key]));
    let sent = from(&reader, &["compare"]);
    assert_eq!(sent["values"].as_array().unwrap().iter().filter(|row| row["user"] == "alice").count(), 1);
    assert!(reader.shim(&["compare", "--from", "team"]).stdout.contains("Ødegård"));
    from(&reader, &["report", "--html", "team.html"]);
    assert!(reader.read("team.html").contains("By user"));
}

#[test]
fn advice_is_for_the_people_whose_runs_call_for_it() {
    let reader = Sandbox::new();
    reader.write("~/.claude/settings.json", r#"{"disableArtifact": true}"#);
    let mut savings = 0.0;
    // Cy calls the tool, and Di has turned it off since.
    for (name, called, last_tool) in [
        ("al", "Read", "Artifact"),
        ("bo", "Read", "Artifact"),
        ("cy", "Artifact", "Artifact"),
        ("di", "Read", "tool0"),
    ] {
        let sandbox = Sandbox::new();
        for (hours, tool) in [9, 8, 7, 6, 5].into_iter().zip(["Artifact"; 4].into_iter().chain([last_tool])) {
            let start = (Timestamp::now() - SignedDuration::from_hours(hours)).to_string();
            let tools = &[[tool, "Bash"], ["Bash", "Bash"]][usize::from(tool != "Artifact")];
            StoredRun { start: &start, tools, called, requests: 4, ..StoredRun::default() }
                .write(&sandbox.home());
        }
        share(&sandbox, name, &reader);
        savings += json(&sandbox, &["advise"])["saving_usd"].as_f64().unwrap();
    }
    let advice = from(&reader, &["advise"]);
    let row = &advice["advice"][0];
    assert_eq!(json!([advice["runs"], row["users"], row["change"]]), json!([20, ["al", "bo"], null]));
    assert!(
        row["step"].as_str().unwrap().starts_with(r#""disableArtifact": true in ~/.claude/settings.json"#)
    );
    assert_near(savings, &advice["saving_usd"]);

    reader.write("code/shop/.git/HEAD", "ref: refs/heads/main\n");
    assert_eq!(from(&reader, &["advise", "--project", "code/shop"])["runs"], 20);
    assert!(
        from(&reader, &["advise", "--what-if", "without=Artifact"])["what_if"]["change_usd"].as_f64()
            < Some(0.0)
    );
    assert_eq!(reader.shim(&["advise", "--from", "team", "--apply", "all", "--yes"]).code, 2);
}

#[test]
fn a_folder_that_is_missing_or_empty_is_said() {
    let reader = person(1, 1);
    let missing = reader.shim(&["report", "--from", "team"]);
    assert!(missing.code == 2 && missing.stderr.contains("--out"), "{missing:?}");
    reader.write("team/README.md", "Ours");
    for command in ["report", "advise", "compare"] {
        let empty = reader.shim(&[command, "--from", "team"]);
        assert!(empty.code == 1 && empty.stderr.contains("no exported run"), "{empty:?}");
    }
}
