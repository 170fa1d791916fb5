//! Files from others that are damaged, newer, saved again or hostile.

use serde_json::Value;

use super::{json, person, share, total};
use crate::meter::page::HOSTILE;
use crate::support::sandbox::Sandbox;
use crate::support::watch::files_under;

const MALLORYS: &str = "team/mallory/runs/one.jsonl";

/// A reader who has Alice's run, and the text of another person's.
fn team() -> (Sandbox, String) {
    let (reader, other) = (person(1, 1), person(2, 1));
    share(&reader, "alice", &reader);
    share(&other, "mallory", &other);
    let text = std::fs::read_to_string(&files_under(&other.path("team/mallory/runs"))[0]).unwrap();
    (reader, text)
}

#[test]
fn a_file_that_is_damaged_newer_or_too_large_is_named_and_skipped() {
    let (reader, text) = team();
    for (bytes, code) in [
        (text[..text.len() / 2].into(), "RECORDS_UNREADABLE"),
        (text.trim_end().rsplit_once('\n').unwrap().0.into(), "RECORDS_UNREADABLE"),
        (Vec::new(), "RECORDS_UNREADABLE"),
        (vec![0xff; 4_000], "RECORDS_UNREADABLE"),
        (text.replace(r#"{"v":2,"#, r#"{"v":99,"#).into(), "RECORDS_TOO_NEW"),
        (text.replacen(r#""new":[0,1]"#, r#""new":[0,4000000000]"#, 1).into(), "RECORDS_UNREADABLE"),
        (text.replacen(r#""passes":"#, r#""stated_cost":-1e9,"passes":"#, 1).into(), "RECORDS_UNREADABLE"),
    ] {
        reader.write(MALLORYS, bytes);
        let history = json(&reader, &["report", "--from", "team"]);
        assert!(
            history["skipped"][0]["code"] == code && history["skipped"][0].to_string().contains(MALLORYS),
            "{}",
            history["skipped"]
        );
        assert_eq!(history["total"]["spend_usd"], total(&reader)["spend_usd"]);
        assert_eq!(history["total"]["spend_complete"], false);
    }
    assert!(reader.shim(&["advise", "--from", "team"]).stderr.contains("one.jsonl"));
}

#[test]
fn a_file_that_git_or_an_editor_saved_again_reads_the_same() {
    let (reader, text) = team();
    let read = |bytes: Vec<u8>| {
        reader.write(MALLORYS, bytes);
        json(&reader, &["report", "--from", "team"])
    };
    let clean = read(text.clone().into());
    assert_eq!(clean["rows"].as_array().unwrap().len(), 2);
    let wide = format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    for saved in
        [text.replace('\n', "\r\n").into(), format!("\u{feff}{text}\n").into(), text.trim_end().into(), wide]
    {
        assert!(read(saved) == clean);
    }
}

#[test]
fn their_text_stays_text() {
    let (reader, text) = team();
    let name = Value::from(format!("=cmd|\u{1b}]0;x\u{7}\n# {HOSTILE}")).to_string();
    let names = [
        "\"claude-haiku-4-5\"",
        "\"jira\"",
        "\"GitHub\"",
        "\"Explore\"",
        "\"review\"",
        "\"shop\"",
        "\"billing\"",
    ];
    let hostile = names.iter().fold(text, |text, old| text.replace(old, &name));
    reader.write("team/=<b>\u{1b}[2J/runs/one.jsonl", hostile);
    let shown = |arguments: &[&str]| {
        let mut command = reader.command(crate::support::sandbox::SHIM);
        let ran = crate::support::sandbox::run(
            command.args(arguments).args(["--from", "team"]).env("CLICOLOR_FORCE", "1"),
            b"",
        );
        assert!(
            ran.code == 0
                && !["\u{1b}]", "\u{1b}[2J", "\u{7}", "\n# "].iter().any(|raw| ran.stdout.contains(raw)),
            "{ran:?}"
        );
        ran.stdout
    };
    for by in ["user", "project", "part"] {
        shown(&["report", "--by", by]);
        assert!(
            !shown(&["report", "--by", by, "--csv"])
                .lines()
                .any(|line| line.trim_start_matches('"').starts_with('='))
        );
        assert!(
            !shown(&["report", "--by", by, "--markdown"])
                .replace("<code>", "")
                .replace("</code>", "")
                .contains('<')
        );
    }
    assert!(shown(&["compare"]).contains("=cmd"));
    shown(&["report", "last"]);
    shown(&["report", "--html", "team.html"]);
    let page = reader.read("team.html");
    assert!(page.contains("&lt;script&gt;") && !page.contains("<script") && !page.contains("=<b>"));
}

#[test]
fn no_number_in_a_file_can_end_the_reader() {
    let (reader, text) = team();
    let numbers = Vec::from_iter(
        regex::Regex::new(r"[:,\[](\d+)\b")
            .unwrap()
            .captures_iter(&text)
            .map(|found| found.get(1).unwrap().range()),
    );
    let (id, mut random) = (text.split('"').nth(7).unwrap(), fastrand::Rng::with_seed(17));
    for file in 0..300 {
        let mut changed = text.clone();
        let mut places = random.choose_multiple(&numbers, 1 + file % 4);
        places.sort_by_key(|range| std::cmp::Reverse(range.start));
        for range in places {
            let extreme = ["0", "1", "7", "4294967295", "9223372036854775807", "18446744073709551615"];
            changed.replace_range(range.clone(), random.choice(extreme).unwrap());
        }
        reader.write(
            &format!("team/mallory/runs/{file}.jsonl"),
            changed.replacen(id, &format!("run-{file}"), 1),
        );
    }
    for command in [&["report", "--by", "turn"][..], &["report", "--html", "team.html"]] {
        let history = json(&reader, &[command, &["--from", "team"]].concat());
        assert!(
            history["total"]["sessions"].as_u64() > Some(50)
                && history["total"]["spend_usd"].as_f64() < Some(1e8),
            "{}",
            history["total"]
        );
    }
}

#[test]
fn a_copy_that_was_cut_short_does_not_hide_the_whole_one() {
    let (reader, text) = team();
    reader.write(MALLORYS, &text);
    let whole = json(&reader, &["report", "--from", "team"]);
    reader.write("team/mallory/runs/a conflicted copy.jsonl", &text[..3_000]);
    assert_eq!(json(&reader, &["report", "--from", "team"]), whole);
}
