//! The HTML report, on a run in which every name is hostile.

use serde_json::json;

use crate::meter::commands::MESSAGES;
use crate::support::fakes;
use crate::support::mock::{Mock, Turn};
use crate::support::sandbox::Sandbox;
use crate::support::watch::Watch;

pub const HOSTILE: &str = "\"'></title></svg><img src=x onerror=alert(1)><script>alert(1)</script>&amp;";

/// Writes `run.html` in the sandbox's project.
pub fn write_hostile_page(sandbox: &Sandbox) {
    let mock = Mock::start(|_| Turn::text("hello"));
    let watch = Watch::start(sandbox, &mock);
    let tool = |name: &str| json!({"name": format!("mcp__{HOSTILE}__{name}{HOSTILE}"), "description": "word ".repeat(2_000)});
    let call = json!({"type": "tool_use", "id": "t", "name": "Read", "input": {"file_path": HOSTILE}});
    let result = json!({"type": "tool_result", "tool_use_id": "t", "content": fakes::github_token(1)});
    let messages = [
        json!({"role": "user", "content": "hi"}),
        json!({"role": "assistant", "content": [call]}),
        json!({"role": "user", "content": [result]}),
    ];
    for (model, tools, turns) in [
        ("claude-opus-5-5", vec![tool("a"), tool("b")], 1),
        ("claude-opus-5-5", vec![tool("a")], 3),
        (HOSTILE, vec![], 1),
    ] {
        let body = json!({"model": model, "tools": tools, "messages": messages[..turns], "cache_control": {"type": "ephemeral"}});
        watch.client.open(MESSAGES).post_bytes(
            &[("x-claude-code-agent-id", "1"), ("x-claude-code-agent-type", HOSTILE)],
            body.to_string().as_bytes(),
        );
    }
    assert_eq!(watch.report()["cache_misses"][0]["cause"], "tools_changed");
    assert_eq!(sandbox.shim(&["report", "--html", "run.html"]).code, 0);
}

#[test]
fn the_page_holds_no_markup_from_the_wire_no_value_and_no_outside_address() {
    let sandbox = Sandbox::new();
    write_hostile_page(&sandbox);
    let page = sandbox.read("run.html");
    assert!(page.matches("&lt;script&gt;").count() >= 8);
    for forbidden in ["<script", "<img", "://", "url(", &fakes::github_token(1)] {
        assert!(!page.contains(forbidden), "{forbidden}");
    }
}
