//! A project's .env files and policy hold wherever the agent goes.

use serde_json::{Value, json};

use crate::guard::events::{bash, event, printed};
use crate::support::sandbox::{SHIM, Sandbox, run};

/// Only its .env file says that this is a credential.
const PASSWORD: &str = "x7Kq9mPz2vLwQ";

fn workspace() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("apps/api/.env", format!("DB_PASSWORD={PASSWORD}\n"));
    sandbox.write("apps/web/index.html", "");
    sandbox
}

fn in_web(mut event: Value) -> Value {
    event["cwd"] = "apps/web".into();
    event
}

#[test]
fn the_repository_around_a_folder_counts_even_from_a_nested_one() {
    let sandbox = workspace();
    sandbox.write("shim.toml", "[action_guard]\nprofile = \"recommended\"\n");
    for repository in [".", "apps/web"] {
        sandbox.git(&["init", "-q", repository]);
        assert!(sandbox.hook("claude", &in_web(printed(PASSWORD))).contains("<SECRET_1>"));
        for command in ["sudo ls", "rm ../../shim.toml"] {
            assert!(sandbox.refusal(&in_web(bash(command))).is_some(), "{command}");
        }
    }
}

#[test]
fn without_a_repository_the_folder_where_the_conversation_began_counts() {
    let (sandbox, output) = (workspace(), in_web(printed(PASSWORD)));
    let mut hook = sandbox.command(SHIM);
    hook.args(["hook", "claude"]).env("CLAUDE_PROJECT_DIR", sandbox.project());
    assert!(run(&mut hook, output.to_string().as_bytes()).stdout.contains("<SECRET_1>"));

    sandbox.claude(&event("shim.prompt", json!({ "texts": ["hello"] })));
    let failed = in_web(event("shim.result", json!({ "tool_name": "Bash", "texts": [PASSWORD] })));
    assert_eq!(sandbox.claude(&failed)["changed"], json!(["<SECRET_1>"]));
}
