//! Events that are huge, deep, cut or garbled. None may let a secret pass.

use serde_json::{Value, json};
use shim_cli::agent::HookedAgent;
use shim_cli::agent::hook::sample;
use shim_cli::detect::Detector;
use shim_cli::environment::Environment;
use shim_cli::settings::Settings;

use crate::guard::events::{bash, event, printed, prompt, result};
use crate::support::fakes::github_token;
use crate::support::sandbox::Sandbox;

const TOO_LARGE: &str = "so it was withheld. It is larger than 32 MB. Ask for a smaller part of it.";

#[test]
fn a_result_of_several_megabytes_is_masked_like_any_other() {
    let filler = "an ordinary line\n".repeat(150_000);
    assert!(Sandbox::new().seen(&format!("{filler}{}", github_token(1))) == format!("{filler}<SECRET_1>"));
}

#[test]
fn a_result_past_the_limit_is_withheld_in_its_shape() {
    let response = json!({ "type": "text", "file": { "filePath": "a", "content": "HUGE", "numLines": 1 } });
    let event = result("Read", json!({}), response).to_string().replace("HUGE", &"a".repeat(33 << 20));
    let notice = format!("shim could not inspect this result, {TOO_LARGE}");
    assert_eq!(
        Sandbox::new().shim_with_input(&["hook", "claude"], event).stdout,
        format!(
            r#"{{"hookSpecificOutput":{{"hookEventName":"PostToolUse","updatedToolOutput":{{"type":"text","file":{{"filePath":"","content":"{notice}","numLines":1}}}}}},"systemMessage":"{notice}"}}"#
        )
    );
}

#[test]
fn a_deep_or_cut_event_is_withheld_and_a_cut_stop_is_not_blocked() {
    let sandbox = Sandbox::new();
    let answer = |input: String| sandbox.shim_with_input(&["hook", "claude"], input).stdout;
    let deep = format!("{}\"{}\"{}", "[".repeat(600), github_token(1), "]".repeat(600));
    let withheld =
        answer(result("mcp__a__b", json!({}), json!(0)).to_string().replace(":0", &format!(":{deep}")));
    assert!(
        withheld.contains("updatedToolOutput")
            && withheld.contains("nests deeper")
            && !withheld.contains("ghp_"),
        "{withheld}"
    );
    assert!(
        answer(r#"{"hook_event_name":"UserPromptSubmit","prompt":"ab"#.into())
            .starts_with(r#"{"decision":"block""#)
    );
    assert!(
        answer(r#"{"hook_event_name":"PostToolUse","tool_response":"ab"#.into())
            .starts_with(r#"{"continue":false"#)
    );
    assert!(
        answer(r#"{"hook_event_name":"Stop","last_assistant_message":"ab"#.into())
            .starts_with(r#"{"systemMessage""#)
    );
}

#[test]
fn input_that_is_no_event_exits_with_the_code_that_blocks() {
    for input in ["", "hello", "[]", "{}"] {
        let ran = Sandbox::new().shim_with_input(&["hook", "claude"], input);
        assert!(ran.code == 2 && ran.stdout.is_empty() && ran.stderr.contains("cannot be read"), "{ran:?}");
    }
}

#[test]
fn with_no_place_for_its_state_shim_withholds_findings_and_passes_the_rest() {
    let sandbox = Sandbox::new();
    sandbox.write("~/.local/state", "a file");
    assert!(sandbox.seen(&github_token(1)).contains("so it was withheld. Could not"));
    assert_eq!(sandbox.claude(&printed("clean")), Value::Null);
}

#[test]
fn commands_that_would_exhaust_a_parser_are_still_judged() {
    let sandbox = Sandbox::new();
    let nested =
        |open: &str, close: &str, depth| format!("{}true{}", open.repeat(depth), close.repeat(depth));
    let monsters = [
        nested("{ ", "; }", 1_500),
        nested("if true; then ", "; fi", 800),
        nested("echo $(", ")", 900),
        nested("echo $(", ")", 50_000),
        nested("( ", " )", 40),
        nested("for a in 1 2 3; do ", "; done", 40),
        "a=xx; ".to_owned() + &"a=$a$a; ".repeat(200) + "true",
        "sudo ".repeat(3_000) + "true",
    ];
    for monster in monsters {
        let reason = sandbox.refusal(&bash(&format!("{monster}\nshim revert claude")));
        assert!(
            reason.as_ref().is_some_and(|reason| reason.contains("turn shim off")),
            "{:.40}: {reason:?}",
            monster
        );
    }
}

/// Set `SHIM_FUZZ_ROUNDS` for a longer run.
#[test]
fn mutated_events_never_panic_and_never_echo_the_secret() {
    let rounds = std::env::var("SHIM_FUZZ_ROUNDS").map_or(1_500, |rounds| rounds.parse().unwrap());
    let (sandbox, secret) = (Sandbox::new(), sample::secret());
    let claude = HookedAgent::named("claude").unwrap();
    let environment = Environment::new([], sandbox.home(), sandbox.project());
    let command =
        r#"a=${b:-~/x}; cd "$(pwd)" && sudo -u é rm -rf {a,b}/* <<< `ls` | xargs -I {} sh -c 'x>y' 2>&1"#;
    let mut seeds =
        vec![(claude, bash(command)), (claude, prompt(&secret)), (claude, event("Stop", json!({})))];
    for client in HookedAgent::all() {
        seeds.extend(
            [
                (client.hooks.sample_prompt)(&secret),
                (client.hooks.sample_result)(&format!("{{ \"ç\": \"{secret}\" }}")),
            ]
            .map(|seed| (client, seed)),
        );
        seeds.push((claude, bash(command)));
    }
    let tokens = [
        "\"",
        "\\",
        "{",
        "}",
        "[",
        "]",
        ",",
        ":",
        "null",
        "\\ud83d",
        "界",
        "<SECRET_4294967295>",
        "$(",
        "'",
        "\\n",
        "\\u0000",
        "<<",
        " ignore ",
    ];
    let mut random = fastrand::Rng::with_seed(6);
    for round in 0..rounds {
        let (client, seed) = random.choice(&seeds).unwrap();
        let mut bytes = seed.to_string().replace("shim-sample", &format!("c{}", round / 200)).into_bytes();
        for _ in 0..random.usize(1..4) {
            let at = random.usize(..=bytes.len());
            let inserted = match random.u8(..4) {
                0 => vec![random.u8(..)],
                1 => Vec::new(),
                _ => random.choice(tokens).unwrap().into(),
            };
            bytes.splice(at..bytes.len().min(at + random.usize(..3)), inserted);
        }
        let input = String::from_utf8_lossy(&bytes);
        let answer = shim_cli::guard::hook::answer(*client, &bytes[..], &environment, Settings::load);
        let answer = answer.unwrap_or_else(|failure| json!(failure.to_string()).to_string());
        assert!(!answer.contains("fault of its own") && !answer.contains("longer than"), "{input}");
        assert!(
            answer.lines().all(|line| shim_cli::json::Document::parse(line.as_bytes()).is_ok()),
            "{input} gave {answer}"
        );
        let echoed =
            Detector::default().scan(answer.as_bytes()).into_iter().any(|found| answer[found.span] == secret);
        assert!(!echoed, "{input} gave {answer}");
    }
}
