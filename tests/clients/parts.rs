//! The names that real clients' skills, commands and subagents get in a report.

use serde_json::{Value, json};

use crate::support::agents::{Run, run_to_end};
use crate::support::mock::{Agent, DONE, Mock, Turn};
use crate::support::sandbox::Sandbox;
use crate::support::watch::{files_under, read_report, watch_command};

/// Well under the tokens in [`long_text`], and well over those of any short prompt.
const LONG: u64 = 1_500;

fn long_text(topic: &str) -> String {
    (0..250).map(|step| format!("Step {step} of the {topic} is checked twice.\n")).collect()
}

fn with_front_matter(name: &str) -> String {
    format!("---\nname: {name}\ndescription: For the {name}\n---\n{}", long_text(name))
}

fn part<'a>(report: &'a Value, kind: &str, name: &str) -> &'a Value {
    let mut parts = report["parts"].as_array().unwrap().iter();
    parts.find(|part| part["kind"] == kind && part["name"] == name).unwrap_or(&Value::Null)
}

fn size(report: &Value, kind: &str, name: &str) -> u64 {
    part(report, kind, name)["size_tokens"].as_u64().unwrap_or(0)
}

#[track_caller]
fn assert_long(report: &Value, kind: &str, names: &[&str]) {
    for name in names {
        assert!(size(report, kind, name) > LONG, "no {name} in {}", report["parts"]);
    }
    assert!(size(report, "prompt", "prompts") < LONG, "{}", report["parts"]);
}

/// Gives one process of Claude Code each prompt in turn.
fn converse(sandbox: &Sandbox, mock: &Mock, prompts: &[&str], model: &str, has_gateway: bool) -> Value {
    let line =
        |text| format!("{}\n", json!({ "type": "user", "message": { "role": "user", "content": text } }));
    sandbox.write("turns.jsonl", String::from_iter(prompts.iter().map(line)));
    let script = r#""$0" --allowedTools Skill --model "$1" -p --verbose \
        --input-format stream-json --output-format stream-json <turns.jsonl"#;
    let (mut command, report_file) = watch_command(sandbox);
    Run::new(Agent::Claude, sandbox, mock).aim(&mut command);
    command.envs(has_gateway.then(|| ("ANTHROPIC_BASE_URL", mock.gateway_url("http"))));
    run_to_end(command.args(["--", "sh", "-c", script]).arg(Agent::Claude.program()).arg(model));
    read_report(&report_file)
}

#[test]
fn claudes_skills_and_slash_commands_are_parts_also_after_compaction() {
    for (model, has_gateway) in [("claude-opus-5-6", false), ("claude-sonnet-4-5", true)] {
        let sandbox = Sandbox::new();
        sandbox.write(".claude/skills/ledger/SKILL.md", with_front_matter("ledger"));
        sandbox.write(".claude/commands/ship.md", with_front_matter("ship"));
        let mock = Mock::start(|prompt| {
            if prompt.contains("of the ledger is") {
                Turn::text(format!("<summary>{DONE}</summary>"))
            } else {
                Turn::call("Skill", json!({ "skill": "ledger" }))
            }
        });
        // The client sends used skills again only after a compaction in the same process.
        sandbox.write(".claude/commands/next.md", "Go on.");
        let report = converse(&sandbox, &mock, &["/ship now", "/compact", "/next"], model, has_gateway);
        let turns =
            report["exchanges"].as_array().unwrap().iter().map(|row| json!([row["turn"], row["purpose"]]));
        assert_eq!(
            Value::from_iter(turns),
            json!([[1, "main"], [1, "main"], [1, "compaction"], [2, "main"]])
        );
        let rows = sandbox.shim(&["report", "--by", "skill", "--json"]).json()["rows"].clone();
        assert!(
            rows.as_array().unwrap().iter().any(|row| row["key"] == "next" && row["requests"] == 1),
            "{rows}"
        );
        assert!(size(&report, "summary", "compaction summary") > 0, "{}", report["parts"]);
        assert_long(&report, "skill", &["ledger", "ship"]);
        let requests = ["ship", "ledger", "next"].map(|name| &part(&report, "skill", name)["requests"]);
        assert_eq!((&report["requests"], json!(requests)), (&json!(4), json!([4, 3, 1])));
        let [ledger, ship] = ["ledger", "ship"].map(|name| size(&report, "skill", name));
        assert!(ledger.abs_diff(ship) * 10 < ship, "{ledger} and {ship}");
    }
}

#[test]
fn the_skills_of_other_agents_are_parts() {
    for (agent, folder, tool) in [
        (Agent::Codex, ".agents", None),
        (Agent::Gemini, "~/.gemini", Some(("activate_skill", "name"))),
        (Agent::Copilot, ".github", Some(("skill", "skill"))),
    ] {
        let sandbox = Sandbox::new();
        sandbox.write(&format!("{folder}/skills/ledger/SKILL.md"), with_front_matter("ledger"));
        let mock = Mock::steps(move |_| {
            Vec::from_iter(tool.map(|(tool, key)| Turn::call(tool, json!({ key: "ledger" }))))
        });
        let report = Run::new(agent, &sandbox, &mock).watched("Use $ledger").1;
        assert!(size(&report, "skill", "ledger") > LONG, "{agent:?}: {}", report["parts"]);
    }
}

#[test]
fn codexs_results_are_named_by_file_or_else_by_program() {
    let sandbox = Sandbox::new();
    for name in ["a.txt", "b.txt", "c.txt"] {
        sandbox.write(name, long_text(name));
    }
    let mock = Mock::steps(|prompt| {
        let read = |name| format!("text((await tools.exec_command({{cmd: 'cat {name}'}})).output);");
        vec![
            Turn::shell(prompt, "nl -ba a.txt | sed -n '1,240p'"),
            Turn::call("exec", json!(read("b.txt") + &read("c.txt"))),
            Turn::shell(prompt, "sed -n 1,120p a.txt; sed -n 1,120p b.txt"),
            Turn::shell(prompt, "cd . && LC_ALL=C timeout 20 grep -v marzipan a.txt"),
        ]
    });
    let report = Run::new(Agent::Codex, &sandbox, &mock).watched("Read them").1;
    assert_long(&report, "file", &["a.txt", "b.txt", "c.txt"]);
    assert_long(&report, "tool_result", &["sed", "grep"]);
    for file in files_under(&sandbox.path("~/.local/state/shim")) {
        assert!(!std::fs::read_to_string(file).unwrap().contains("marzipan"));
    }
}

#[test]
fn a_custom_subagent_is_shown_by_its_name() {
    let sandbox = Sandbox::new();
    sandbox.write(".claude/agents/reviewer.md", with_front_matter("reviewer"));
    let mock = Mock::steps(|prompt| {
        let task = json!({ "description": "Look", "prompt": "subtask", "subagent_type": "reviewer", "run_in_background": false });
        if prompt.user_said("subtask") { Vec::new() } else { vec![Turn::call("Agent", task)] }
    });
    let report = Run::new(Agent::Claude, &sandbox, &mock).watched("Review it").1;
    assert!(report["by_agent"].to_string().contains("subagent 1 (reviewer)"), "{}", report["by_agent"]);
    assert_eq!(report["exchanges"][1]["agent"], "reviewer");
}

#[test]
fn an_unchanged_instruction_file_is_in_no_diff() {
    let (sandbox, mock) = (Sandbox::new(), Mock::builder().start());
    let is_in_diff_after = |prompt: &str| {
        Run::new(Agent::Claude, &sandbox, &mock).watched(prompt);
        sandbox.shim(&["diff", "--json"]).json()["parts"].to_string().contains("CLAUDE.md")
    };
    sandbox.write("CLAUDE.md", long_text("build"));
    is_in_diff_after("hi");
    assert!(!is_in_diff_after(&"港の倉庫に荷物が届いた。1 + 22 = 333; ".repeat(400)));
    sandbox.write("CLAUDE.md", long_text("build") + "And one more rule.");
    assert!(is_in_diff_after("hi"));
}

#[test]
fn a_repository_is_one_project_from_its_root_a_subfolder_and_a_worktree() {
    let (sandbox, mock) = (Sandbox::new(), Mock::builder().start());
    sandbox.write("deep/a.txt", "a");
    let script = "git init -q && git add . && git -c user.name=a -c user.email=a@example.com commit -qm a \
                  && git worktree add -q ../linked";
    assert!(sandbox.command("sh").args(["-c", script]).status().unwrap().success());
    for folder in [".", "deep", "../linked"] {
        let (mut command, _) = watch_command(&sandbox);
        Run::new(Agent::Claude, &sandbox, &mock).aim(&mut command);
        command.current_dir(sandbox.path(folder)).arg("--").arg(Agent::Claude.program()).args(["-p", "hi"]);
        assert_eq!(run_to_end(&mut command).code, 0);
    }
    let rows = sandbox.shim(&["report", "--by", "project", "--json"]).json()["rows"].take();
    assert_eq!((rows.as_array().unwrap().len(), &rows[0]["requests"]), (1, &json!(3)), "{rows}");
    let audit = sandbox.shim(&["audit", "--project", ".", "--json"]).json();
    assert_eq!([&audit["projects"], &audit["sessions"]], [1, 3]);
    assert!(audit["by_project"][rows[0]["key"].as_str().unwrap()].is_object());
}

#[test]
fn a_skill_that_is_only_on_offer_is_billed_nothing() {
    for agent in [Agent::Claude, Agent::Codex] {
        let (sandbox, mock) = (Sandbox::new(), Mock::builder().start());
        let (_, report) = Run::new(agent, &sandbox, &mock).watched("hello");
        let rows = sandbox.shim(&["report", "--by", "skill", "--json"]).json()["rows"].clone();
        assert!(size(&report, "skills", "skills list") > 0);
        assert_eq!(json!([rows[0]["key"], rows[0]["requests"]]), json!(["no skill", report["requests"]]));
    }
}

#[test]
fn a_skill_that_a_compaction_restores_is_not_billed_the_next_turn() {
    let (sandbox, mock) = (Sandbox::new(), Mock::start(|_| Turn::text(format!("<summary>{DONE}</summary>"))));
    sandbox.write(".claude/commands/ship.md", with_front_matter("ship"));
    let report =
        converse(&sandbox, &mock, &["/ship now", "Go on", "/compact", "And on"], "claude-opus-5-6", false);
    let rows = sandbox.shim(&["report", "--by", "skill", "--json"]).json()["rows"].clone();
    let ship = rows.as_array().unwrap().iter().find(|row| row["key"] == "ship").unwrap();
    assert_eq!([&part(&report, "skill", "ship")["requests"], &ship["requests"]], [4, 1]);
}
