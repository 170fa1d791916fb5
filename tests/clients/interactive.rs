//! The agents' own terminal interfaces under watch: typing, Ctrl-C and resizing work as they do without it.

use serde_json::{Value, json};

use crate::clients::tmux::Terminal;
use crate::support::agents::{Run, answer_first_run};
use crate::support::fakes;
use crate::support::mock::{Agent, Call, DONE, Ending, Gate, Mock, Turn};
use crate::support::sandbox::{SHIM, Sandbox};
use crate::support::watch::{assert_exact, eventually};

const ENDED: &str = "ended with";
const WATCH: &str = r#""$SHIM" watch --"#;

fn start<'a>(agent: Agent, sandbox: &'a Sandbox, run: &Run, wrapper: &str) -> Terminal<'a> {
    let terminal = Terminal::open(sandbox, |shell| {
        run.aim(shell);
        shell.env("SHIM", SHIM).env("AGENT", agent.program()).env("ENDED", ENDED);
    });
    terminal.run(&format!(r#"{wrapper} "$AGENT"; echo "$ENDED $?""#));
    terminal
}

#[track_caller]
fn quit(terminal: &Terminal) {
    terminal.submit("/exit");
    terminal.wait_for(&format!("{ENDED} 0"));
}

fn stored_report(sandbox: &Sandbox) -> Value {
    sandbox.shim(&["report", "--json"]).json()
}

/// The same steps with and without shim, so that the run without it shows what to expect.
fn drive_claude(is_watched: bool) {
    let (sandbox, hung_up) = (Sandbox::new(), Gate::default());
    let stall = Ending::Stall(hung_up.clone());
    let mock = Mock::start(move |prompt| {
        if prompt.is_side_request() || !prompt.user_said("endless") || prompt.user_said("again") {
            return Turn::text(if prompt.user_said("again") { "Back again." } else { DONE });
        }
        let stall = stall.clone();
        Turn::text("Once upon a time\n".repeat(20)).delivered(|reply| reply.ended_after(12, stall))
    });
    answer_first_run(&sandbox);
    let run = Run::new(Agent::Claude, &sandbox, &mock);
    let terminal = start(Agent::Claude, &sandbox, &run, if is_watched { WATCH } else { "" });

    // The rule above the prompt is as wide as the client believes the terminal to be.
    terminal.wait_for(&"─".repeat(100));
    terminal.submit("hello there");
    terminal.wait_for(DONE);
    terminal.resize(130);
    terminal.wait_for(&"─".repeat(130));

    terminal.press("C-z");
    terminal.wait_for("Stopped");
    terminal.run(r#"clear; fg; echo "$ENDED $?""#);
    terminal.wait_for(&"─".repeat(130));

    terminal.submit("tell an endless tale");
    terminal.wait_for("Once upon a time");
    terminal.press("C-c");
    hung_up.wait();
    terminal.wait_for("Interrupted");
    terminal.submit("start again");
    terminal.wait_for("Back again.");
    quit(&terminal);

    if is_watched {
        terminal.wait_for("Saved as");
        let report = stored_report(&sandbox);
        assert_eq!(report["requests"], mock.calls().len());
        assert_eq!(report["exact"]["input_tokens"], mock.billed().input());
        assert_eq!([&report["usage_status"], &report["cache_misses"]], [&json!("partial"), &json!([])]);
    }
}

#[test]
fn claude_code_without_shim() {
    drive_claude(false);
}

#[test]
fn claude_code_under_watch() {
    drive_claude(true);
}

#[test]
fn codex_is_measured_on_each_launch_and_leaves_no_daemon() {
    let sandbox = Sandbox::new();
    let trusted = format!("[projects.{:?}]\ntrust_level = \"trusted\"\n", sandbox.project());
    for _launch in 0..2 {
        let mock = Mock::builder().start();
        let run = Run::new(Agent::Codex, &sandbox, &mock).signed_in().file("~/.codex/config.toml", &trusted);
        let terminal = start(Agent::Codex, &sandbox, &run, WATCH);
        terminal.wait_for(" default · ");
        terminal.submit("hello there");
        terminal.wait_for(DONE);
        quit(&terminal);
        assert_exact(&stored_report(&sandbox), mock.billed());
        drop(terminal);
        eventually("no process of the run is left", || !has_process_in(&sandbox));
    }
}

#[test]
fn codex_on_another_model_and_then_compacted_has_one_miss_of_each_kind() {
    let sandbox = Sandbox::new();
    let settings = format!(
        "service_tier = \"priority\"\n[projects.{:?}]\ntrust_level = \"trusted\"\n",
        sandbox.project()
    );
    let mock = Mock::start(|prompt| {
        let last = ["third", "second", "first"]
            .into_iter()
            .find(|word| prompt.user_said(&format!("my {word} prompt")));
        Turn::text(format!(
            "{}\n\nThe {} is answered.",
            "A long answer. ".repeat(900),
            last.unwrap_or("rest")
        ))
    });
    let run = Run::new(Agent::Codex, &sandbox, &mock).signed_in().file("~/.codex/config.toml", &settings);
    let terminal = start(Agent::Codex, &sandbox, &run, WATCH);
    let ask = |word: &str| {
        terminal.submit(&format!("my {word} prompt"));
        terminal.wait_for(&format!("The {word} is answered."));
    };
    terminal.wait_for(" default ");
    ask("first");
    terminal.submit("/model");
    terminal.wait_for("Select Model");
    terminal.press("Down");
    terminal.press("Enter");
    terminal.wait_for("Select Reasoning");
    terminal.press("Enter");
    terminal.wait_for("Model changed");
    ask("second");
    terminal.submit("/compact");
    terminal.wait_for("ontext compacted");
    ask("third");
    quit(&terminal);

    let report = stored_report(&sandbox);
    let causes = Vec::from_iter(report["cache_misses"].as_array().unwrap().iter().map(|miss| &miss["cause"]));
    assert_eq!(causes, ["model_changed", "compacted"], "{:#}", report["cache_misses"]);
    // On gpt-6.2-sol a write costs $2.40 a million more than a read, and the priority that Codex asked for doubles that.
    let miss = &report["cache_misses"][0];
    let doubled = miss["tokens"].as_f64().unwrap() * 2.0 * 2.4 / 1e6;
    assert!((miss["spend_usd"].as_f64().unwrap() - doubled).abs() < 1e-6, "{miss}");
}

/// Whether any process works in the sandbox.
fn has_process_in(sandbox: &Sandbox) -> bool {
    let processes = std::fs::read_dir("/proc").unwrap().flatten();
    processes
        .filter_map(|process| process.path().join("cwd").read_link().ok())
        .any(|cwd| cwd.starts_with(sandbox.root()))
}

/// Starts `agent` under `--block secret`, and has its second turn read a credential. The model answers any
/// other prompt with that prompt in capitals.
fn blocked_in_second_turn(agent: Agent, is_ready: &str, recover: impl FnOnce(&Terminal)) {
    let (sandbox, token) = (Sandbox::new(), fakes::github_token(1));
    let file = sandbox.write("ci.yml", format!("DEPLOY_TOKEN: {token}\n"));
    let mock = Mock::start(move |prompt| {
        let last =
            ["carry on", "read the file", "hello there"].into_iter().find(|text| prompt.user_said(text));
        match last.filter(|_| !prompt.is_side_request()) {
            Some("read the file") => Turn::read(prompt, &file),
            other => Turn::text(other.unwrap_or(DONE).to_uppercase()),
        }
    });
    answer_first_run(&sandbox);
    let trusted = format!(
        "sandbox_mode = \"danger-full-access\"\n[projects.{:?}]\ntrust_level = \"trusted\"\n",
        sandbox.project()
    );
    let run = Run::new(agent, &sandbox, &mock).signed_in().file("~/.codex/config.toml", &trusted);
    let terminal = start(agent, &sandbox, &run, r#""$SHIM" watch --block secret --"#);
    terminal.wait_for(is_ready);
    terminal.submit("hello there");
    terminal.wait_for("HELLO THERE");
    terminal.submit("read the file");
    terminal.wait_for("DEPLOY_TOKEN (GitHub");
    recover(&terminal);
    // The prompt that was taken back is there to be edited.
    terminal.press("C-u");
    terminal.submit("carry on");
    terminal.wait_for("CARRY ON");
    terminal.submit("/exit");
    terminal.wait_for(&format!("{ENDED} 3"));
    let kept_its_history =
        |call: &Call| call.prompt.user_said("carry on") && call.prompt.user_said("hello there");
    assert!(!mock.received(&token) && mock.calls().iter().any(|call| kept_its_history(call)));
}

#[test]
fn claude_code_goes_on_after_a_block_once_it_is_rewound() {
    blocked_in_second_turn(Agent::Claude, &"─".repeat(100), |terminal| {
        terminal.submit("/rewind");
        terminal.wait_for("Restore the code");
        terminal.press("Up");
        terminal.wait_for("  ❯ read the file");
        terminal.press("Enter");
        terminal.wait_for("Restore conversation");
        terminal.press("Enter");
        eventually("the error is gone", || !terminal.screen().contains("API Error"));
    });
}

#[test]
fn codex_goes_on_after_a_block_once_it_is_rewound() {
    blocked_in_second_turn(Agent::Codex, " default · ", |terminal| {
        for (key, shown) in
            [("Escape", "esc again"), ("Escape", "↵ rewind"), ("Enter", "Conversation reverted")]
        {
            terminal.press(key);
            terminal.wait_for(shown);
        }
    });
}
