//! What was found once stays known, and each credential is named by its variable, file and vendor.

use serde_json::{Value, json};

use crate::support::fakes;
use crate::support::mock::Mock;
use crate::support::sandbox::Sandbox;
use crate::support::watch::Watch;
use crate::traffic::measured::Measured;
use crate::traffic::samples::*;

/// A tool, its input and its result.
type Step = (&'static str, Value, String);

pub fn after_tools(steps: &[Step]) -> Value {
    let mut request = ask("Look around");
    for (index, (tool, input, result)) in steps.iter().enumerate() {
        let id = format!("toolu_{index}");
        request["messages"].as_array_mut().unwrap().extend([
            json!({ "role": "assistant", "content": [{ "type": "tool_use", "id": id, "name": tool, "input": input }] }),
            json!({ "role": "user", "content": [{ "type": "tool_result", "tool_use_id": id, "content": result }] }),
        ]);
    }
    request
}

fn bash(command: &str, output: impl Into<String>) -> Step {
    ("Bash", json!({ "command": command }), output.into())
}

/// One request after each step.
fn conversation(sandbox: Sandbox, variables: &[(&str, &str)], steps: &[Step]) -> Measured {
    let mock = Mock::raw(|_| plain_stream());
    let watch =
        Watch::start_with(&sandbox, |shim| shim.envs(mock.environment()).envs(variables.iter().copied()));
    (1..=steps.len()).for_each(|count| drop(watch.client.post(MESSAGES, &after_tools(&steps[..count]))));
    Measured { report: watch.report(), sandbox }
}

fn each(run: &Measured, keys: &[&str]) -> Value {
    run.values().iter().map(|value| Value::from_iter(keys.iter().map(|key| value[key].clone()))).collect()
}

#[test]
fn a_value_that_was_named_is_found_bare_and_in_a_piece_before_and_after() {
    let secret = fakes::opaque(1, 64);
    let steps = [
        bash("./first", &secret),
        bash("cat c.json", json!({ "client_secret": secret }).to_string()),
        ("mcp__vault__tail", json!({}), secret[15..].to_owned()),
    ];
    let run = conversation(Sandbox::new(), &[], &steps);
    let sources = ["Bash", "Bash c.json", "mcp__vault__tail"];
    assert_eq!(
        each(&run, &["name", "file", "sources", "first_request"]),
        json!([["client_secret", "c.json", sources, 1]])
    );
}

#[test]
fn a_value_that_hooks_masked_is_known_from_its_file_when_it_leaks_bare() {
    let masked = r#"{"password":"<SECRET_1>"}"#;
    for (command, shown) in [
        ("cat c.json", masked.to_owned()),
        ("jq -c . c.json", masked.to_owned()),
        ("grep -r pass", format!("c.json:{masked}")),
    ] {
        let (sandbox, secret) = (Sandbox::new(), fakes::password(1));
        sandbox.write("c.json", json!({ "password": secret, "api_key": fakes::opaque(2, 32) }).to_string());
        let run = conversation(sandbox, &[], &[bash(command, shown), bash("./show", secret)]);
        assert_eq!(
            each(&run, &["name", "file", "first_request"]),
            json!([["password", "c.json", 2]]),
            "{command}"
        );
        run.assert_says("password in c.json, from Bash");
    }
}

#[test]
fn each_credential_is_named_by_variable_file_and_vendor_and_an_agents_own_token_is_none() {
    let (sandbox, [in_file, in_environment]) = (Sandbox::new(), [1, 2].map(fakes::password));
    sandbox.write(".env", format!("SHOP_PASSWORD={in_file}\n"));
    sandbox.write("ci/deploy.yml", "");
    let steps = [
        bash("env", format!("CLAUDE_CODE_MESSAGING_TOKEN={}\n", fakes::opaque(3, 32))),
        bash("./show", format!("{in_file} {in_environment}")),
        bash("grep -rn TOKEN", format!("ci/deploy.yml:4:  DEPLOY_TOKEN: {}", fakes::github_token(4))),
        bash("./show", fakes::stripe_key(5)),
        bash("cat pay.py", format!("PAY_KEY = '{}'", fakes::stripe_key(5))),
    ];
    let run = conversation(sandbox, &[("MAIL_PASSWORD", &in_environment)], &steps);
    assert_eq!(
        each(&run, &["name", "file", "vendor"]),
        json!([
            ["SHOP_PASSWORD", ".env", null],
            ["MAIL_PASSWORD", null, null],
            ["DEPLOY_TOKEN", "ci/deploy.yml", "GitHub"],
            ["PAY_KEY", "pay.py", "Stripe"],
        ])
    );
    run.assert_says("DEPLOY_TOKEN (GitHub token) in ci/deploy.yml, from Bash");
}
