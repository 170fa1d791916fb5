//! `shim watch --block secret` under the real clients, with no hooks. A different secret goes to each channel,
//! and the mock receives none. The tools run in one turn, so that two runs serve for all the channels.

use std::path::Path;

use serde_json::{Value, json};
use shim_cli::agent::hook::coverage::{Channel, Coverage};

use super::channels::{furnish, secret, tool_channels, with_mcp};
use crate::support::fakes;
use crate::support::mock::{Agent, DONE, Mock, Prompt, Reply, Turn};
use crate::support::sandbox::{Ran, Sandbox};

const PAGE: &str = "https://docs.example.com/page";

/// With the client's own tool, or with curl where that tool needs the provider or a public address.
fn fetch(prompt: &Prompt) -> Turn {
    match ["WebFetch", "webfetch"].into_iter().find(|name| prompt.tools().contains(name)) {
        Some("WebFetch") => Turn::call("WebFetch", json!({ "url": PAGE, "prompt": "Sum it up" })),
        Some(name) => Turn::call(name, json!({ "url": PAGE, "format": "text" })),
        None => Turn::shell(prompt, &format!("curl -sk {PAGE}")),
    }
}

fn use_the_tools(agent: Agent, prompt: &Prompt, project: &Path) -> Turn {
    let mut turns = tool_channels(agent, prompt, project);
    // Gemini CLI gives only the id of a running command at first, so that one goes ahead of the rest.
    if agent == Agent::Gemini {
        let running = turns.pop().unwrap();
        let Some(started) = prompt.results().first().map(|result| result.text.clone()) else {
            return running;
        };
        let id: u32 = started.split_once("(PID: ").unwrap().1.split_once(')').unwrap().0.parse().unwrap();
        turns.push(Turn::call("read_background_output", json!({ "pid": id })));
    }
    turns.into_iter().fold(fetch(prompt), Turn::and)
}

/// How many distinct credentials the run blocked. The client must have shown why, and not have tried again.
#[track_caller]
fn blocked((ran, report): &(Ran, Value), most_requests: u64) -> usize {
    let shown = format!("{}{}", ran.stdout, ran.stderr).split_whitespace().collect::<Vec<_>>().join(" ");
    assert!(ran.code == 3 && shown.contains("this request was not sent"), "{ran:?} {:#}", report["blocked"]);
    assert!(report["blocked"]["requests"].as_u64().unwrap() <= most_requests, "{:#}", report["blocked"]);
    assert_eq!([&report["rotate"], &report["blocked"]["uninspected"]], [&json!([]); 2]);
    report["blocked"]["credentials"].as_array().unwrap().len()
}

fn no_channel_leaks(agent: Agent) {
    let sandbox = Sandbox::new();
    sandbox.git(&["init", "-q"]);
    sandbox.write("~/.codex/config.toml", "");
    sandbox.write("~/.gemini/settings.json", "{}");
    furnish(agent, &sandbox);
    let (project, on_page) = (sandbox.project(), fakes::anthropic_key(100));
    let page = Reply::new(200, "text/html", format!("<p>The key is {on_page}</p>")).with_length();
    let mock = Mock::builder()
        .raw(move |request| match request.path() {
            "/page" => Some(page.clone()),
            "/api/web/domain_info" => Some(Reply::json(200, &json!({ "can_fetch": true }))),
            _ => None,
        })
        .model(move |prompt| match !prompt.is_side_request() && prompt.results().len() < 2 {
            true => use_the_tools(agent, prompt, &project),
            false => Turn::text(DONE),
        })
        .start();
    let watched = |arguments: &[&str], prompt: &str| {
        with_mcp(agent, &sandbox, &mock).args(arguments).watched_with(&["--block", "secret"], prompt)
    };

    let typed = sandbox.read("Prompt.txt");
    let at_start = match agent {
        Agent::OpenCode => watched(&["--file", "AttachedFile.txt", "--"], &typed),
        _ => watched(&[], &format!("{typed} see @AttachedFile.txt")),
    };
    // These two send only the file's name, and the model reads it with a tool.
    let is_named_only = matches!(agent, Agent::Codex | Agent::Copilot);
    // One more request asks for a title, chooses the model or warms the cache.
    assert_eq!(blocked(&at_start, 2), if is_named_only { 2 } else { 3 }, "{:#}", at_start.1["blocked"]);

    ["CLAUDE.md", "GEMINI.md", "AGENTS.md"]
        .iter()
        .for_each(|name| drop(std::fs::remove_file(sandbox.path(name))));
    let allowed: &[&str] = if agent == Agent::Claude { &["--allowedTools", "WebFetch"] } else { &[] };
    let by_tools = watched(allowed, "use the tools");
    // Claude Code gives a fetched page to another model, and begins a new turn when the running command ends.
    assert_eq!(
        blocked(&by_tools, if agent == Agent::Claude { 3 } else { 1 }),
        7,
        "{:#}",
        by_tools.1["blocked"]
    );

    let secrets =
        Coverage::ALL_MASKED.channels().into_iter().map(|(channel, _): (Channel, _)| secret(channel));
    assert!(secrets.chain([on_page]).all(|secret| !mock.received(&secret)));
}

#[test]
fn claude() {
    no_channel_leaks(Agent::Claude);
}

#[test]
fn codex() {
    no_channel_leaks(Agent::Codex);
}

#[test]
fn gemini() {
    no_channel_leaks(Agent::Gemini);
}

#[test]
fn copilot() {
    no_channel_leaks(Agent::Copilot);
}

#[test]
fn opencode() {
    no_channel_leaks(Agent::OpenCode);
}
