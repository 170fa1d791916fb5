//! The demo's story. An agent mends a refund bug; it never calls one large tool, or an MCP server that
//! drops a tool part way; it reads a key and some account numbers, and writes two of them back.

use serde_json::{Value, json};

use super::PROJECT;

/// The request before which the jira server loses a tool.
const RECONNECT: usize = 7;
const BUILT_IN: [&str; 6] = ["Bash", "Edit", "Glob", "Grep", "Read", "Write"];
const JIRA: [&str; 10] =
    ["assign", "boards", "comment", "create", "history", "link", "search", "sprints", "update", "watchers"];
/// The examples that the IBAN registry gives.
const IBANS: [&str; 3] =
    ["DE89 3704 0044 0532 0130 00", "NL91 ABNA 0417 1643 00", "FR14 2004 1010 0505 0001 3M02 606"];

/// `lines` of prose that differ for each `topic`.
fn filler(topic: &str, lines: usize) -> String {
    (1..=lines)
        .map(|line| format!("Line {line} about {topic} is made up, and only takes up room in the prompt.\n"))
        .collect()
}

/// Built here, so that the source holds nothing that looks like a live key.
fn made_up_key() -> String {
    let alphabet = b"ABCDEFGHJKLMNPQRSTUVWXYZabcdefghijkmnopqrstuvwxyz23456789";
    let body: String = (1..=32_usize)
        .map(|step| char::from(alphabet[step * step * step * 7 % 101 % alphabet.len()]))
        .collect();
    format!("sk_{}_{body}", "live")
}

/// What the model says, and what the tool then gives back.
fn turns() -> Vec<(Value, String)> {
    let read = |file: &str| ("Read", json!({"file_path": format!("{PROJECT}/{file}")}));
    let bash = |command: &str| ("Bash", json!({"command": command}));
    let write = |file: &str, content: String| {
        ("Write", json!({"file_path": format!("{PROJECT}/{file}"), "content": content}))
    };
    let customers: String = IBANS.iter().zip(1..).map(|(iban, id)| format!("{id},{iban}\n")).collect();
    let calls = [
        (("Grep", json!({"pattern": "refund"})), filler("a match", 30)),
        (read("src/refunds.rs"), filler("refunds", 330)),
        (bash("cargo test"), filler("a failing test", 90)),
        (read(".env"), format!("PORT=3000\nSTRIPE_KEY={}\n", made_up_key())),
        (read("customers.csv"), format!("id,iban\n{customers}")),
        (read("src/ledger.rs"), filler("the ledger", 210)),
        (write("src/rounding.rs", filler("the fix", 70)), "Written.".to_owned()),
        (
            write("tests/refund.rs", format!("let key = \"{}\";\n{}", made_up_key(), filler("the test", 40))),
            "Written.".to_owned(),
        ),
        (bash("cargo test"), filler("a passing test", 25)),
    ];
    let turn = |(((name, input), result), number)| {
        (json!({"type": "tool_use", "id": format!("call_{number}"), "name": name, "input": input}), result)
    };
    calls.into_iter().zip(1_u8..).map(turn).collect()
}

pub(super) fn answers() -> Vec<Value> {
    let last = json!({"type": "text", "text": format!("Fixed: the refund to {} was rounded twice.", IBANS[0].replace(' ', ""))});
    turns().into_iter().map(|(call, _)| call).chain([last]).collect()
}

pub(super) fn requests() -> Vec<Value> {
    let instructions = format!(
        "<system-reminder>\nContents of {PROJECT}/CLAUDE.md (project):\n{}</system-reminder>",
        filler("house rules", 60)
    );
    let opening = json!({"role": "user", "content": [{"type": "text", "text": instructions}, {"type": "text", "text": "One refund is a cent short. Find out why."}]});
    let mut messages = vec![opening];
    let mut requests = vec![request(1, &messages)];
    for (call, result) in turns() {
        let result = json!({"type": "tool_result", "tool_use_id": call["id"], "content": result});
        messages.extend([
            json!({"role": "assistant", "content": [call]}),
            json!({"role": "user", "content": [result]}),
        ]);
        requests.push(request(requests.len() + 1, &messages));
    }
    requests
}

fn request(number: usize, messages: &[Value]) -> Value {
    let tool = |name: String, lines| json!({"description": filler("this tool", lines), "name": name, "input_schema": {"type": "object"}});
    let jira = JIRA
        .iter()
        .filter(|name| number < RECONNECT || **name != "search")
        .map(|name| tool(format!("mcp__jira__{name}"), 22));
    let unused = [tool("Artifact".to_owned(), 380), tool("ToolSearch".to_owned(), 10)];
    json!({
        "model": "claude-opus-5-6",
        "stream": true,
        "cache_control": {"type": "ephemeral"},
        "tools": BUILT_IN.iter().map(|name| tool((*name).to_owned(), 45)).chain(unused).chain(jira).collect::<Vec<_>>(),
        "system": [{"type": "text", "text": filler("how to behave", 170)}],
        "messages": messages,
    })
}
