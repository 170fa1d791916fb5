//! The size and price of each part, against a provider whose tokenizer shim does not have.

use serde_json::{Value, json};

use crate::support::fakes;
use crate::support::mock::{Call, Mock, Part};
use crate::traffic::conversation::{Conversation, call, obedient_mock};
use crate::traffic::measured::{Measured, list, measure, measure_reply, number};
use crate::traffic::samples::{CLAUDE, MESSAGES, ask, message, prose};

const TOLERANCE: f64 = 0.03;

/// Files whose bytes per token differ widely.
fn files() -> Vec<(&'static str, String)> {
    let mut random = fastrand::Rng::with_seed(1);
    let rows: String =
        (0..400).map(|row| format!("{row},{},{:.3}\n", random.u16(..), random.f64() * 900.0)).collect();
    let records: Vec<_> =
        (0..150).map(|id| json!({ "id": id, "tags": ["new", "paid"], "note": prose(id, 20) })).collect();
    vec![
        ("letter.txt", prose(11, 18_000)),
        (
            "server.rs",
            include_str!("../support/mock/server.rs").to_owned() + include_str!("../support/mock/cache.rs"),
        ),
        ("readings.csv", rows),
        ("orders.json", serde_json::to_string_pretty(&records).unwrap()),
        ("notes-ja.txt", "港の倉庫に荷物が届いたので、係が二度数えました。\n".repeat(120)),
        ("LICENSE", include_str!("../../LICENSE").to_owned()),
    ]
}

fn part<'a>(run: &'a Measured, name: &str) -> &'a Value {
    let found = list(&run.report["parts"])
        .iter()
        .find(|part| part["name"].as_str().is_some_and(|each| each.ends_with(name)));
    found.unwrap_or_else(|| panic!("no {name} in {:#}", run.report["parts"]))
}

fn error(estimate: f64, truth: u64) -> f64 {
    estimate / truth as f64 - 1.0
}

/// What a file would be sized at if input were split by each block's share of the request's bytes.
fn byte_share(call: &Call, content: &str) -> f64 {
    let share = json!(content).to_string().len() as f64 / call.prompt.request.raw_body.len() as f64;
    share * call.usage.input() as f64
}

#[track_caller]
fn assert_sized(run: &Measured, mock: &Mock, files: &[(&str, String)]) {
    let last = mock.calls().pop().unwrap();
    println!("{:14} {:>7} {:>8} {:>11}", "file", "tokens", "shim", "byte share");
    let mut worst = 0.0_f64;
    for (name, content) in files {
        let truth = last.prompt.blocks.iter().find(|block| block.text == *content).unwrap().tokens;
        let ours = error(number(&part(run, name)["size_tokens"]) as f64, truth);
        let by_bytes = error(byte_share(&last, content), truth);
        println!("{name:14} {truth:7} {:+7.1}% {:+10.1}%", ours * 100.0, by_bytes * 100.0);
        worst = worst.max(ours.abs());
    }
    assert!(worst <= TOLERANCE, "a file is off by {:.1}%", worst * 100.0);
}

#[test]
fn each_file_read_is_sized_within_three_percent() {
    let (mock, files) = (obedient_mock(), files());
    let run = measure(&mock, |client| {
        let mut agent = Conversation::new("Read everything");
        files.iter().for_each(|(name, content)| agent.read(client, name, content));
        agent.finish(client);
    });
    assert_sized(&run, &mock, &files);
    assert_eq!(part(&run, "letter.txt")["requests"], files.len());
}

#[test]
fn files_read_in_one_turn_after_long_thinking_are_sized_too() {
    let mock = obedient_mock();
    let files = [("one.txt", prose(21, 15_000)), ("two.txt", prose(22, 40_000))];
    let run = measure(&mock, |client| {
        let mut agent = Conversation::new("Read both");
        let calls = files.each_ref().map(|(name, _)| Conversation::read_call(name));
        let thinking = Part::Thinking("1 + 22 = 333; ".repeat(300));
        agent.send(client, &[&[thinking][..], &calls].concat());
        agent.results(
            &calls.into_iter().zip(files.iter().map(|(_, content)| content.as_str())).collect::<Vec<_>>(),
        );
        agent.finish(client);
    });
    assert_sized(&run, &mock, &files);
}

#[test]
fn parts_and_sections_sum_to_the_exact_input_and_its_price() {
    let mock = obedient_mock();
    let run = measure(&mock, |client| {
        let mut agent = Conversation::new("Tidy the ledger");
        agent.work(client, 3);
        agent.tools.swap(0, 1);
        agent.work(client, 3);
    });
    let (billed, parts) = (mock.billed(), list(&run.report["parts"]));
    assert_eq!(parts.iter().map(|part| number(&part["tokens"])).sum::<u64>(), billed.input());
    let sections = run.report["approximate"]["tokens_by_section"].as_object().unwrap();
    assert_eq!(sections.values().map(number).sum::<u64>(), billed.input());

    let input_spend =
        (billed.uncached as f64 * 4.0 + billed.cache_read as f64 * 0.2 + billed.cache_write as f64 * 5.0)
            / 1e6;
    let spend: f64 = parts.iter().map(|part| part["spend_usd"].as_f64().unwrap()).sum();
    assert!((spend - input_spend).abs() < 1e-5, "{spend} is not {input_spend}");
    for name in ["jira", "CLAUDE.md", "Bash"] {
        assert_eq!(part(&run, name)["requests"], 6, "{name}");
    }
}

#[test]
fn a_part_pays_the_rate_of_its_position() {
    let run = measure(&obedient_mock(), |client| {
        let mut agent = Conversation::new("Read it");
        agent.read(client, "letter.txt", &prose(11, 18_000));
        agent.work(client, 4);
    });
    let letter = part(&run, "letter.txt");
    let written_once_and_read_thrice = number(&letter["size_tokens"]) as f64 * (5.0 + 3.0 * 0.2) / 1e6;
    let ratio = letter["spend_usd"].as_f64().unwrap() / written_once_and_read_thrice;
    assert!((ratio - 1.0).abs() < 0.01, "{letter}");
}

#[test]
fn shell_results_are_named_by_program_and_the_name_is_scrubbed() {
    let run = measure(&obedient_mock(), |client| {
        let mut agent = Conversation::new("Check it");
        for command in ["git log", "cd a && git diff", "make && pytest -x", "$TOOL", &fakes::github_token(1)]
        {
            agent.run_tools(client, &[(call("Bash", json!({ "command": command })), "some output")]);
        }
        agent.finish(client);
    });
    let results = list(&run.report["parts"]).iter().filter(|part| part["kind"] == "tool_result");
    let mut names: Vec<_> = results.map(|part| part["name"].as_str().unwrap()).collect();
    names.sort_unstable();
    assert_eq!(names, ["<SECRET>", "Bash", "git", "make + pytest"]);
}

#[test]
fn the_chart_draws_a_context_once_however_many_passes_read_it() {
    let iterations = [
        json!({ "type": "message", "input_tokens": 51_905, "output_tokens": 50 }),
        json!({ "type": "advisor_message", "model": "claude-fable-5-2", "input_tokens": 50_500, "output_tokens": 400 }),
        json!({ "type": "message", "input_tokens": 52_505, "output_tokens": 70 }),
    ];
    let usage = json!({ "input_tokens": 104_410, "output_tokens": 120, "iterations": iterations });
    let run = measure_reply(MESSAGES, &ask("hi"), message(CLAUDE, usage));
    assert_eq!(run.report["exact"]["input_tokens"], 154_910);
    run.sandbox.shim(&["report", "--html", "run.html"]);
    assert!(run.sandbox.read("run.html").contains("Request 1: 51,905 tokens"));
}
