//! Which request continues which, where no header says.

use serde_json::{Value, json};

use crate::meter::commands::MESSAGES;
use crate::support::mock::{Mock, Turn};
use crate::support::sandbox::Sandbox;
use crate::support::watch::Watch;

fn culprits(conversations: &[Vec<Value>]) -> Vec<String> {
    let (sandbox, mock) = (Sandbox::new(), Mock::start(|_| Turn::text("hello")));
    let watch = Watch::start(&sandbox, &mock);
    for blocks in conversations {
        let messages: Vec<_> = blocks
            .iter()
            .zip(["user", "assistant"].iter().cycle())
            .map(|(block, role)| json!({"role": role, "content": [block]}))
            .collect();
        let system =
            json!([{"type": "text", "text": "rule ".repeat(2_000), "cache_control": {"type": "ephemeral"}}]);
        watch.client.post(MESSAGES, &json!({"model": "claude-opus-5-5", "system": system, "messages": messages, "cache_control": {"type": "ephemeral"}}));
    }
    let misses = watch.report()["cache_misses"].clone();
    misses
        .as_array()
        .unwrap()
        .iter()
        .map(|miss| format!("{}: {}", miss["request"], miss["culprit"].as_str().unwrap()))
        .collect()
}

fn text(word: &str) -> Value {
    json!({"type": "text", "text": format!("{word} ").repeat(300)})
}

#[test]
fn two_resumed_conversations_under_one_system_prompt_are_not_one() {
    assert_eq!(
        culprits(&[vec![text("a"), text("b"), text("c")], vec![text("d"), text("e"), text("f")]]),
        [""; 0]
    );
}

#[test]
fn a_first_prompt_that_was_edited_is_found_through_the_reply() {
    let reply = json!({"type": "text", "text": "hello"});
    assert_eq!(culprits(&[vec![text("a")], vec![text("edited"), reply, text("c")]]), ["2: a prompt changed"]);
}

#[test]
fn the_newest_result_being_edited_is_a_miss_and_not_a_fork() {
    let call = json!({"type": "tool_use", "id": "t", "name": "Read", "input": {"file_path": "a.rs"}});
    let result = |word| json!({"type": "tool_result", "tool_use_id": "t", "content": [text(word)]});
    let turns = [
        vec![text("a")],
        vec![text("a"), call.clone(), result("old")],
        vec![text("a"), call, result("new"), text("b"), text("c")],
    ];
    assert_eq!(culprits(&turns), ["3: the result of Read a.rs changed"]);
}

#[test]
fn many_agents_that_all_say_continue_keep_to_their_own_conversations() {
    let turn = |agent, turns| {
        [text("the same task")]
            .into_iter()
            .chain((0..turns).flat_map(|turn| [text(&format!("a{agent}t{turn}")), text("continue")]))
            .collect()
    };
    let conversations: Vec<_> =
        (0..4).flat_map(|turns| (0..7).map(move |agent| turn(agent, turns))).collect();
    assert_eq!(culprits(&conversations), [""; 0]);
}

#[test]
fn calls_from_one_few_shot_template_are_not_one_conversation() {
    let call = |document| vec![text("example"), text("its answer"), text(document)];
    assert_eq!(culprits(&["one", "two", "three"].map(call)), [""; 0]);
}

#[test]
fn a_summary_continues_the_conversation_that_it_replaces() {
    let long = ["a", "b", "c", "d", "e", "f", "g", "h", "i", "j", "k", "l", "m"].map(text).to_vec();
    let with_summary = vec![
        json!({"type": "text", "text": "This session is being continued from a previous conversation. ".repeat(30)}),
    ];
    assert_eq!(culprits(&[long, with_summary]), ["2: the history was compacted"]);
}
