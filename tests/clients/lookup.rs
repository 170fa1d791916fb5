//! Real conversations, found by their own ids, and the status line in Claude Code's own interface.

use serde_json::json;

use crate::clients::tmux::Terminal;
use crate::support::agents::{Run, answer_first_run};
use crate::support::fakes;
use crate::support::mock::{Agent, DONE, Mock, Turn};
use crate::support::sandbox::{SHIM, Sandbox};
use crate::support::watch::{assert_exact, files_under};

#[test]
fn claude_code_shows_the_status_line_and_clear_parts_its_conversations() {
    let sandbox = Sandbox::new();
    let file = sandbox.write(".env", format!("DB_PASSWORD={}\n", fakes::password(1)));
    let mock = Mock::start(move |prompt| {
        Turn::step(prompt, || Vec::from_iter(prompt.user_said("settings").then(|| Turn::read(prompt, &file))))
    });
    answer_first_run(&sandbox);
    // On a busy machine a debug build can inspect for longer than a line waits.
    let line = json!({ "type": "command", "command": format!("'{SHIM}' statusline --after 'echo my own line'"), "refreshInterval": 10 });
    let settings = json!({ "statusLine": line, "permissions": { "allow": ["Read"] } });
    let run = Run::new(Agent::Claude, &sandbox, &mock).file("~/.claude/settings.json", &settings.to_string());
    let terminal = Terminal::open(&sandbox, |shell| {
        run.aim(shell);
        shell.env("SHIM", SHIM).env("AGENT", Agent::Claude.program());
    });
    terminal.run(r#""$SHIM" watch -- "$AGENT"; echo "ended with $?""#);
    terminal.wait_for("my own line");
    terminal.wait_for("shim: today $0.00");
    terminal.submit("read the settings");
    terminal.wait_for("shim: rotate DB_PASSWORD");
    terminal.wait_for("today ~$");
    terminal.submit("/clear");
    terminal.wait_for("shim: today ~$");
    terminal.submit("hello there");
    terminal.wait_for(DONE);
    terminal.submit("/exit");
    terminal.wait_for("ended with 0");

    let listed = sandbox.shim(&["report", "--json"]).json()["conversations"].clone();
    let to_rotate = |row: &serde_json::Value| {
        sandbox.shim(&["compare", row["id"].as_str().unwrap(), "--json"]).json()["rotate"].clone()
    };
    assert_eq!(
        json!(Vec::from_iter(listed.as_array().unwrap().iter().map(to_rotate))),
        json!([["SECRET#1"], []])
    );
}

#[test]
fn gemini_cli_is_found_by_the_id_in_its_own_files_across_a_resume() {
    let (sandbox, mock) = (Sandbox::new(), Mock::start(|_| Turn::text(DONE)));
    Run::new(Agent::Gemini, &sandbox, &mock).watched("Hello");
    Run::new(Agent::Gemini, &sandbox, &mock).args(&["--resume", "latest"]).watched("Go on");
    let chat = files_under(&sandbox.path("~/.gemini/tmp/project/chats")).remove(0);
    let start_of_id = chat.file_stem().unwrap().to_str().unwrap().rsplit('-').next().unwrap();
    let whole = sandbox.shim(&["report", start_of_id, "--json"]).json();
    assert_eq!(whole["runs"].as_array().map(Vec::len), Some(2), "{whole:#}");
    assert_exact(&whole, mock.billed());
}

#[test]
fn status_counts_each_clients_conversations_from_its_own_files() {
    let (sandbox, mock) = (Sandbox::new(), Mock::start(|_| Turn::text(DONE)));
    for agent in Agent::ALL {
        let run = Run::new(agent, &sandbox, &mock);
        assert_eq!([run.watched("Hello").0.code, run.prompt("Hello again").code], [0, 0], "{agent:?}");
    }
    let coverage = sandbox.shim(&["status", "--json"]).json()["coverage"].clone();
    let rows = coverage["clients"]
        .as_array()
        .unwrap()
        .iter()
        .map(|row| json!([row["client"], row["measured"], row["seen"]]));
    assert_eq!(Vec::from_iter(rows), Agent::ALL.map(|agent| json!([agent.name(), 1, 2])));
}
