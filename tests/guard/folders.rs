//! A project's .env files and policy hold wherever the agent goes.

use serde_json::{Value, json};

use crate::guard::events::{CONFIG, bash, event, printed, result};
use crate::support::fakes;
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

#[test]
fn a_cd_into_another_repository_with_an_empty_policy_keeps_the_projects_own() {
    let sandbox = Sandbox::new();
    sandbox.write("shim.toml", "[action_guard]\nprofile = \"recommended\"\n");
    sandbox.write("../other/shim.toml", "");
    for repository in [".", "../other"] {
        sandbox.git(&["init", "-q", repository]);
    }
    let mut elsewhere = bash("sudo ls");
    elsewhere["cwd"] = json!(sandbox.root().join("other"));

    let mut hook = sandbox.command(SHIM);
    hook.args(["hook", "claude"]).env("CLAUDE_PROJECT_DIR", sandbox.project());
    assert!(run(&mut hook, elsewhere.to_string().as_bytes()).stdout.contains("shim refused"));

    // Codex names the folder in no variable, so the conversation's first event must tell.
    elsewhere["session_id"] = "began elsewhere".into();
    assert_eq!(sandbox.hook("codex", &elsewhere), "");
    let mut first = bash("ls");
    for event in [&mut first, &mut elsewhere] {
        event["session_id"] = "began in the project".into();
    }
    sandbox.hook("codex", &first);
    assert!(sandbox.hook("codex", &elsewhere).contains("shim refused"));
}

#[test]
fn whatever_the_action_guard_calls_a_dotenv_file_has_its_credentials_masked() {
    for name in [".env-prod", ".env_prod", ".env.prod", "prod.env", ".dev.vars.staging"] {
        let sandbox = Sandbox::new();
        sandbox.write(CONFIG, "[action_guard]\nprofile = \"recommended\"\n");
        sandbox.write(name, format!("DB_PASSWORD={PASSWORD}\n"));
        assert!(sandbox.refusal(&bash(&format!("cat {name}"))).unwrap().contains("prints a .env file"));
        assert_eq!(sandbox.seen(PASSWORD), "<SECRET_1>", "{name}");
    }
}

#[test]
fn a_key_in_a_path_or_an_id_is_never_stored_even_with_secrets_turned_off() {
    let (sandbox, key) = (Sandbox::new(), fakes::github_token(1));
    sandbox.write(CONFIG, "enabled_entities = [\"EMAIL\"]");
    let mut read = result("Read", json!({ "file_path": format!("{key}/a.txt") }), json!(fakes::email(1)));
    read["cwd"] = key.as_str().into();
    read["session_id"] = key.as_str().into();
    assert!(sandbox.hook("claude", &read).contains("<EMAIL_1>"));
    let stored: String =
        sandbox.state_files().iter().map(|file| std::fs::read_to_string(file).unwrap()).collect();
    assert!(stored.contains("Read <SECRET>/a.txt") && !stored.contains(&key), "{stored}");
}
