use ruzstd::encoding::{CompressionLevel, compress_to_vec};
use serde_json::{Value, json};

use crate::audit::transcripts::*;
use crate::support::sandbox::Sandbox;

#[test]
fn a_repeated_message_counts_once_from_its_last_line_and_nested_subagents_count() {
    let sandbox = Sandbox::new();
    let handed_back = json!({ "toolUseResult": { "usage": { "output_tokens": 7 } } });
    let lines =
        [reply("a", says("x"), 1), reply("a", says("y"), 500), with(result("a", "", false), handed_back)];
    claude(&sandbox, "one", &lines);
    claude(&sandbox, "one/subagents/workflows/run/agent-1", &[reply("b", says("z"), 7)]);
    let (code, audit) = audit(&sandbox, &[]);
    assert_eq!((code, &audit["sessions"], &audit["requests"]), (0, &json!(1), &json!(2)));
    assert_eq!(audit["exact"]["output_tokens"], 507);
    assert_eq!(audit["exact"]["input_tokens"], 2200);
    let dollars = (200.0 * 3.0 + 2000.0 * 0.3 + 507.0 * 15.0) / 1e6;
    assert!((audit["approximate"]["spend_usd"].as_f64().unwrap() - dollars).abs() < 1e-9, "{audit}");
}

#[test]
fn a_fork_does_not_pay_again_for_what_it_copied() {
    let sandbox = Sandbox::new();
    claude(&sandbox, "one", &[reply("a", says("x"), 10)]);
    claude(&sandbox, "two", &[reply("a", says("x"), 10), reply("b", says("y"), 5)]);
    assert_eq!(audit(&sandbox, &[]).1["exact"]["output_tokens"], 15);
}

#[test]
fn a_model_without_a_price_is_named_and_not_free() {
    let sandbox = Sandbox::new();
    let mut line = reply("a", says("x"), 10);
    line["message"]["model"] = json!("house-model");
    claude(&sandbox, "one", &[line]);
    let approximate = &audit(&sandbox, &[]).1["approximate"];
    assert_eq!(
        (&approximate["spend_usd"], &approximate["unpriced_models"]),
        (&Value::Null, &json!(["house-model"]))
    );
}

fn token_count(total: u64, last: u64) -> Value {
    let counts = |output| json!({ "input_tokens": 10 * output, "cached_input_tokens": output, "output_tokens": output });
    let info = json!({ "total_token_usage": counts(total), "last_token_usage": counts(last) });
    json!({ "type": "event_msg", "payload": { "type": "token_count", "info": info } })
}

#[test]
fn running_totals_of_an_older_codex_count_each_call_once_also_when_archived_and_compressed() {
    let sandbox = Sandbox::new();
    let first = codex(&sandbox, "one", &[token_count(5, 5), token_count(5, 5), token_count(12, 7)]);
    let fork = codex(&sandbox, "two", &[]) + &first + &codex(&sandbox, "one", &[token_count(15, 3)]);
    sandbox.write("~/.codex/sessions/2026/03/01/rollout-two.jsonl", fork);
    let other = codex(&sandbox, "three", &[token_count(5, 5)]);
    let frame = |line: &str| compress_to_vec(line.as_bytes(), CompressionLevel::Fastest);
    let packed: Vec<_> = other.split_inclusive('\n').flat_map(frame).collect();
    sandbox.write("~/.codex/archived_sessions/rollout-three.jsonl.zst", packed);
    sandbox.write("~/.codex/sessions/2026/03/01/rollout-one.jsonl", first);
    let exact = &audit(&sandbox, &[]).1["exact"];
    assert_eq!(
        [&exact["output_tokens"], &exact["input_tokens"], &exact["cache_read_input_tokens"]],
        [20, 200, 20]
    );
}

#[test]
fn codex_at_the_standard_tier_is_priced_as_with_no_tier() {
    let spend = |tier: Value| {
        let sandbox = Sandbox::new();
        let usage = json!({ "input_tokens": 1000, "output_tokens": 10 });
        let payload =
            json!({ "response_id": "a", "model": "gpt-5.4-mini", "service_tier": tier, "usage": usage });
        let text = codex(&sandbox, "one", &[json!({ "type": "token_usage_record", "payload": payload })]);
        sandbox.write("~/.codex/sessions/rollout-one.jsonl", text);
        audit(&sandbox, &[]).1["approximate"]["spend_usd"].as_f64().unwrap()
    };
    assert_eq!(["standard", "scale", "auto"].map(|tier| spend(json!(tier))), [spend(Value::Null); 3]);
}

#[test]
fn what_a_codex_fork_copies_with_new_times_is_not_paid_again_even_if_its_parent_is_old_or_gone() {
    let now = jiff::Timestamp::now() - jiff::SignedDuration::from_mins(1);
    let at =
        |seconds, line| with(line, json!({ "timestamp": now + jiff::SignedDuration::from_secs(seconds) }));
    let meta = |payload| json!({ "type": "session_meta", "payload": payload });
    for (parent, pause) in [("touched", 0), ("old", 0), ("gone", 5)] {
        let sandbox = Sandbox::new();
        let fork = [
            at(0, meta(json!({ "id": "two", "forked_from_id": "one" }))),
            at(0, meta(json!({ "id": "one" }))),
            at(0, token_count(5, 5)),
            at(0, token_count(12, 7)),
            at(pause, token_count(15, 3)),
        ];
        sandbox.write(
            "~/.codex/archived_sessions/rollout-two.jsonl",
            fork.map(|line| format!("{line}\n")).concat(),
        );
        if parent != "gone" {
            let text = codex(&sandbox, "one", &[token_count(5, 5), token_count(12, 7)]);
            let path = sandbox.write("~/.codex/sessions/2026/03/01/rollout-one.jsonl", text);
            let written = if parent == "old" { std::time::UNIX_EPOCH } else { std::time::SystemTime::now() };
            std::fs::File::options().write(true).open(path).unwrap().set_modified(written).unwrap();
        }
        let audit = audit(&sandbox, &["--since", "7d"]).1;
        assert_eq!(
            [&audit["requests"], &audit["exact"]["output_tokens"], &audit["sessions"]],
            [1, 3, 1],
            "{parent}"
        );
    }
}

#[test]
fn replies_to_which_a_relay_gave_one_id_each_count() {
    let sandbox = Sandbox::new();
    let relayed = |uuid: &str, output| with(reply("same", says("x"), output), json!({ "uuid": uuid }));
    for session in ["one", "two", "three"] {
        claude(&sandbox, session, &[user("hi"), relayed(session, 10)]);
    }
    assert_eq!(audit(&sandbox, &[]).1["requests"], 3);
    let (result, copied) = (|| result("t", "", false), relayed("one", 10));
    let lines =
        [copied, user("more"), relayed("a", 10), result(), relayed("b", 10), result(), relayed("c", 20)];
    claude(&sandbox, "fork", &lines);
    assert_eq!(audit(&sandbox, &[]).1["requests"], 5);
}
