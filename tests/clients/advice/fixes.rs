//! Each row of each agent's fixes is advised, applied by shim alone, and seen on the wire.

use std::collections::BTreeSet;
use std::path::Path;

use serde_json::{Value, json};
use shim_cli::agent::Client;

use super::{Desk, MINUTE};
use crate::support::mock::{Agent, Call, DONE, Prompt, Turn, mcp_server};
use crate::traffic::samples::prose;

/// The rows that each test below must meet. Together they are all.
const CLAUDE: [&[&str]; 8] = [
    &["workflow", "agent", "schedule-wakeup", "report-findings", "list-agents", "skill", "mcp-server"],
    &["tool-search"],
    &["artifact", "titles", "suggestions"],
    &["cache-1h", "subagent-cache-1h"],
    &["cache-5m", "subagent-cache-5m"],
    &["shell-limit", "mcp-limit"],
    &["read-limit"],
    &["compaction"],
];
const CODEX: [&[&str]; 4] =
    [&["subagents", "web-search", "sleep", "skill"], &["mcp-server"], &["output-limit"], &["compaction"]];
const OPENCODE: &[&str] = &["todowrite", "task", "webfetch"];

#[test]
fn every_row_has_a_test() {
    for (client, tested) in [
        (Client::Claude, CLAUDE.concat()),
        (Client::Codex, CODEX.concat()),
        (Client::OpenCode, OPENCODE.to_vec()),
    ] {
        let rows = client.agent().fixes.unwrap().rows.iter().map(|row| row.id);
        assert_eq!(BTreeSet::from_iter(rows), BTreeSet::from_iter(tested));
    }
    assert_eq!(Client::ALL.iter().filter(|client| client.agent().fixes.is_some()).count(), 3);
}

/// Stores the one run so far four more times, `minutes` apart. A copy keeps the original's cold start.
fn repeat_run(desk: &Desk, minutes: i64) {
    let store = desk.sandbox.store();
    let text = std::fs::read_to_string(store.path(&store.ids().unwrap()[0])).unwrap();
    for copy in 1..5 {
        let earlier = |line: &str| {
            let mut line: Value = serde_json::from_str(line).unwrap();
            let entry = line["entry"].as_object_mut().unwrap().values_mut().next().unwrap();
            if let Some(at) = entry["at"].as_str().map(|at| at.parse::<jiff::Timestamp>().unwrap()) {
                entry["at"] = json!(at - jiff::SignedDuration::from_mins(minutes * copy));
            }
            format!("{line}\n")
        };
        std::fs::write(
            store.path(&format!("20200101-00000{}-00000", 5 - copy)),
            String::from_iter(text.lines().map(earlier)),
        )
        .unwrap();
    }
}

/// Runs `day` and then, for each of `rows`, applies it, runs `day` again and undoes it. `has_worked` is given
/// the row and the calls of both days.
fn try_rows(
    mut desk: Desk,
    rows: &[&str],
    minutes: i64,
    day: impl Fn(&mut Desk),
    has_worked: impl Fn(&str, &[&Call], &[&Call]) -> bool,
) {
    let fixes = Client::from_id(desk.agent.name()).unwrap().agent().fixes.unwrap();
    day(&mut desk);
    repeat_run(&desk, minutes);
    let (before, store) = (desk.mock.calls(), desk.sandbox.store());
    for row in rows {
        let edit = fixes.rows.iter().find(|fix| fix.id == *row).unwrap().edits[0].for_name("NAME");
        let key = edit.key.join(".");
        let is_that_row = |advice: &&Value| {
            let (change, has_name) = (&advice["change"][0], edit.value.to_string().contains("NAME"));
            change["key"].as_str().is_some_and(|given| given.starts_with(key.split("NAME").next().unwrap()))
                && (has_name || change["value"] == edit.value)
        };
        let advice = desk.advise(&[]);
        let found = advice["advice"].as_array().unwrap().iter().find(is_that_row);
        let id =
            found.unwrap_or_else(|| panic!("no {row} in {}", desk.sandbox.shim(&["advise"]).stdout))["id"]
                .to_string();
        desk.advise(&["--apply", &id, "--yes"]);
        let calls = desk.mock.calls().len();
        desk.mock.advance(120 * MINUTE);
        day(&mut desk);
        let after = desk.mock.calls().split_off(calls);
        let [before, after] = [&before, &after].map(|calls| Vec::from_iter(calls.iter().map(|call| &**call)));
        let inputs = |calls: &[&Call]| Vec::from_iter(calls.iter().map(|call| call.usage.input()));
        println!("{row}: {:?} became {:?}", inputs(&before), inputs(&after));
        assert!(has_worked(row, &before, &after), "{row}");
        assert_eq!(desk.advise(&[])["applied"][0]["works"], true, "{row}");
        desk.advise(&["--undo", "all", "--yes"]);
        store.remove(&store.ids().unwrap().pop().unwrap()).unwrap();
    }
}

fn is_smaller(_: &str, before: &[&Call], after: &[&Call]) -> bool {
    let largest = |calls: &[&Call]| calls.iter().map(|call| call.usage.input()).max();
    largest(after) < largest(before) && after.len() >= before.len()
}

fn greet(desk: &mut Desk) {
    desk.headless(&[], "hello");
}

fn claude_with_server(desk: Desk, padding: usize) -> Desk {
    let mut server = mcp_server(padding);
    server["alwaysLoad"] = true.into();
    let mut settings: Value = serde_json::from_str(&desk.sandbox.read("~/.claude.json")).unwrap();
    settings["mcpServers"] = json!({ "jira": server });
    desk.sandbox.write("~/.claude.json", settings.to_string());
    desk
}

#[test]
fn claude_codes_unused_tools_server_and_skills() {
    try_rows(claude_with_server(Desk::new(Agent::Claude), 10), CLAUDE[0], 600, greet, is_smaller);
}

#[test]
fn claude_codes_tool_search() {
    let day = |desk: &mut Desk| drop(desk.run().env("ENABLE_TOOL_SEARCH", "false").watched("hello"));
    try_rows(Desk::new(Agent::Claude), CLAUDE[1], 600, day, is_smaller);
}

#[test]
fn claude_codes_interactive_tool_and_side_calls() {
    let count = |calls: &[&Call], has_tools: bool| {
        let is_side = |call: &&&Call| {
            call.prompt.request.head.header("x-claude-code-request-class") == Some("auxiliary")
        };
        calls.iter().filter(is_side).filter(|call| call.prompt.tools().is_empty() != has_tools).count()
    };
    let has_worked = |row: &str, before: &[&Call], after: &[&Call]| match row {
        "artifact" => is_smaller(row, before, after),
        _ => count(before, row == "suggestions") > 0 && count(after, row == "suggestions") == 0,
    };
    // On the usual small model a title costs too little to be advised against.
    let desk = Desk::new(Agent::Claude);
    desk.sandbox.write(
        "~/.claude/settings.json",
        json!({ "env": { "ANTHROPIC_DEFAULT_HAIKU_MODEL": "claude-opus-5-6" } }).to_string(),
    );
    // An account gets suggestions by this flag, which the mock does not serve.
    let mut state: Value = serde_json::from_str(&desk.sandbox.read("~/.claude.json")).unwrap();
    state["cachedGrowthBookFeatures"] = json!({ "tengu_chomp_inflection": true });
    desk.sandbox.write("~/.claude.json", state.to_string());
    try_rows(desk, CLAUDE[2], 600, |desk| desk.interactive("refunds", &[]), has_worked);
}

fn has_lifetime(row: &str, _: &[&Call], after: &[&Call]) -> bool {
    let is_subagents = |call: &&&Call| call.prompt.user_said("Look at one file");
    let mut calls = after
        .iter()
        .filter(|call| is_subagents(call) == row.starts_with("subagent") && call.usage.cache_write > 0)
        .peekable();
    calls.peek().is_some() && calls.all(|call| (call.usage.cache_write_1h > 0) == row.ends_with("1h"))
}

#[test]
fn claude_codes_longer_cache_lifetime() {
    let day = |desk: &mut Desk| desk.headless(&[], "Task 1: mend refunds, with help");
    try_rows(Desk::new(Agent::Claude), CLAUDE[3], 20, day, has_lifetime);
}

#[test]
fn claude_codes_shorter_cache_lifetime() {
    let day = |desk: &mut Desk| {
        drop(desk.run().env("ENABLE_PROMPT_CACHING_1H", "1").watched("Task 1: mend refunds, with help"))
    };
    try_rows(Desk::new(Agent::Claude), CLAUDE[4], 600, day, has_lifetime);
}

/// Reads a long file once in each way that the prompt names.
fn read_long_file(prompt: &Prompt, project: &Path) -> Turn {
    let ways = [
        ("shell", Turn::shell(prompt, "head -c 29500 long.txt")),
        ("server", Turn::call("mcp__jira__read", json!({ "path": project.join("shorter.txt") }))),
        ("reader", Turn::read(prompt, &project.join("long.txt"))),
    ];
    Turn::step(prompt, || {
        ways.into_iter()
            .filter(|(way, _)| prompt.user_said(&format!("by {way}")))
            .map(|(_, turn)| turn)
            .collect()
    })
}

fn with_long_file(agent: Agent) -> Desk {
    let desk = Desk::with_model(agent, read_long_file);
    desk.sandbox.write("long.txt", String::from_iter((0..800).map(|line| prose(line, 100) + "\n")));
    // Claude Code cuts an MCP result of over 50,000 characters by itself.
    desk.sandbox.write("shorter.txt", &desk.sandbox.read("long.txt")[..48_000]);
    desk
}

#[test]
fn claude_codes_limits_on_shell_and_mcp_results() {
    let day =
        |desk: &mut Desk| desk.headless(&["--allowedTools", "mcp__jira"], "Read it by shell and by server");
    try_rows(claude_with_server(with_long_file(Agent::Claude), 0), CLAUDE[5], 600, day, is_smaller);
}

#[test]
fn claude_codes_limit_on_reads() {
    try_rows(
        with_long_file(Agent::Claude),
        CLAUDE[6],
        600,
        |desk| desk.headless(&[], "Read it by reader"),
        is_smaller,
    );
}

/// Grows the context to about 250,000 tokens and keeps it there, unless it is compacted first.
fn read_on_and_on(prompt: &Prompt, project: &Path) -> Turn {
    let (step, has_grown) = (prompt.step(), project.join("grown"));
    let asks_for_summary =
        prompt.blocks.last().is_some_and(|last| !last.is_result() && last.text.contains("summary"));
    match prompt.input_tokens() {
        100_000.. if asks_for_summary => Turn::text("<summary>Compacted</summary>"),
        ..100_000 if prompt.is_side_request() || has_grown.exists() => Turn::text(DONE),
        tokens @ ..250_000 => {
            let command =
                if tokens < 100_000 { "true".to_owned() } else { format!("touch {}", has_grown.display()) };
            Turn::text(prose(step as u64, 150_000)).and(Turn::shell(prompt, &command))
        }
        _ if step >= 22 => Turn::text(DONE),
        _ => Turn::shell(prompt, "true"),
    }
}

fn long_day(desk: &mut Desk) {
    greet(desk);
    std::fs::remove_file(desk.sandbox.path("grown")).unwrap();
}

fn is_compacted(_: &str, before: &[&Call], after: &[&Call]) -> bool {
    let has_shrunk =
        |calls: &[&Call]| calls.windows(2).any(|pair| pair[1].usage.input() + 50_000 < pair[0].usage.input());
    !has_shrunk(before) && has_shrunk(after) && after.iter().all(|call| call.usage.input() < 210_000)
}

#[test]
fn claude_codes_compaction() {
    try_rows(Desk::with_model(Agent::Claude, read_on_and_on), CLAUDE[7], 600, long_day, is_compacted);
}

#[test]
fn codexs_unused_tools_and_skills() {
    try_rows(Desk::new(Agent::Codex), CODEX[0], 600, greet, is_smaller);
}

#[test]
fn codexs_unused_server() {
    let desk = Desk::new(Agent::Codex);
    let table = format!(
        "model = \"gpt-4.1\"\n[mcp_servers.jira]\ncommand = \"node\"\nrequired = true\nargs = {}\n",
        mcp_server(10)["args"]
    );
    desk.sandbox.write("~/.codex/config.toml", table);
    try_rows(desk, CODEX[1], 600, greet, is_smaller);
}

#[test]
fn codexs_limit_on_results() {
    try_rows(
        with_long_file(Agent::Codex),
        CODEX[2],
        600,
        |desk| desk.headless(&[], "Read it by shell"),
        is_smaller,
    );
}

#[test]
fn codexs_compaction() {
    let desk = Desk::with_model(Agent::Codex, read_on_and_on);
    desk.sandbox.write("~/.codex/config.toml", "model_context_window = 800000\n");
    try_rows(desk, CODEX[3], 600, long_day, is_compacted);
}

#[test]
fn opencodes_unused_tools() {
    try_rows(Desk::new(Agent::OpenCode), OPENCODE, 600, greet, is_smaller);
}

#[test]
fn opencodes_rules_keep_their_order() {
    let mut desk = Desk::new(Agent::OpenCode);
    greet(&mut desk);
    repeat_run(&desk, 600);
    desk.advise(&["--apply", "all", "--yes"]);
    desk.sandbox.write("opencode.json", r#"{"permission": {"*": "allow", "task": "ask"}}"#);
    let mut command = desk.sandbox.command(Agent::OpenCode.program());
    desk.run().aim(&mut command);
    let rules =
        crate::support::agents::run_to_end(command.args(["debug", "agent", "build"])).json()["permission"]
            .clone();
    let for_task = |rule: &&Value| ["*", "task", "task *"].iter().any(|name| rule["permission"] == *name);
    assert_eq!(rules.as_array().unwrap().iter().rfind(for_task).unwrap()["action"], "ask");
}

#[test]
fn claude_codes_server_whose_name_is_respelt_on_the_wire() {
    let desk = claude_with_server(Desk::new(Agent::Claude), 10);
    desk.sandbox.write("~/.claude.json", desk.sandbox.read("~/.claude.json").replace("jira", "my.docs"));
    try_rows(desk, &["mcp-server"], 600, greet, is_smaller);
}
