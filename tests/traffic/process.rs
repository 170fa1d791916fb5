//! The child keeps its streams, signals and exit code, and the report survives whatever ends it.

use std::os::unix::process::{CommandExt, ExitStatusExt};

use rustix::process::{Pid, Signal, WaitId, WaitIdOptions, kill_process, kill_process_group, waitid};

use crate::support::fakes;
use crate::support::mock::{Client, Ending, Gate, Mock, Part};
use crate::support::sandbox::{SHIM, Sandbox, run};
use crate::support::watch::{Watch, assert_exact, eventually, watch_command};
use crate::traffic::conversation::{Conversation, obedient_mock};
use crate::traffic::samples::*;

/// A watch in a process group of its own, as a shell starts a job. Its child runs `first` first.
fn job(sandbox: &Sandbox, mock: &Mock, first: &str) -> (Watch, Pid) {
    let (shim, report_file) = watch_command(sandbox);
    // The tests may be running under `nohup` or in the background, and shim keeps an ignored signal ignored.
    let mut command = sandbox.command("env");
    command.args(cfg!(target_os = "linux").then_some("--default-signal")).arg(SHIM).args(shim.get_args());
    command.envs(mock.environment()).process_group(0).args(["--", "sh", "-c", &Watch::script(first)]);
    let watch = Watch::spawn(&mut command, report_file);
    let pid = Pid::from_raw(watch.id() as i32).unwrap();
    (watch, pid)
}

#[test]
fn stdin_and_stdout_are_the_childs_alone() {
    let (sandbox, mock) = (Sandbox::new(), Mock::builder().start());
    let script = format!("curl -sS -o /dev/null -d '{}' {MESSAGES}; cat", ask("hi"));
    for options in [&[][..], &["--json"]] {
        let mut command = sandbox.command(SHIM);
        command.envs(mock.environment()).arg("watch").args(options).args(["--", "sh", "-c", &script]);
        let ran = run(&mut command, br#"{"result":1}"#);
        assert_eq!(ran.stdout, r#"{"result":1}"#);
        assert!(ran.stderr.contains("request"), "{ran:?}");
    }
}

#[test]
fn shim_ends_as_its_child_did() {
    for script in ["true", "exit 7", "exit 130", "kill -TERM $$", "kill -KILL $$", "kill -USR1 $$"] {
        let sandbox = Sandbox::new();
        let watched = sandbox.command(SHIM).args(["watch", "--", "sh", "-c", script]).output().unwrap();
        assert_eq!(watched.status, sandbox.command("sh").args(["-c", script]).status().unwrap(), "{script}");
    }
}

#[test]
fn a_missing_program_and_a_run_without_traffic_are_explained() {
    let sandbox = Sandbox::new();
    let missing = sandbox.shim(&["watch", "--", "no-such-agent"]);
    assert!(missing.code == 2 && missing.stderr.contains("no-such-agent"), "{missing:?}");
    let idle = sandbox.shim(&["watch", "--", "true"]);
    assert!(idle.stdout.is_empty() && idle.stderr.contains("--host"), "{idle:?}");
}

#[test]
fn ctrl_c_in_mid_stream_still_gives_the_report() {
    let stalled = plain_stream().ended_after(1, Ending::Stall(Gate::default()));
    let mock = Mock::builder()
        .raw(move |request| request.text().contains("endless").then(|| stalled.clone()))
        .start();
    let sandbox = Sandbox::new();
    let (watch, group) = job(&sandbox, &mock, "");
    watch.client.post(MESSAGES, &ask("hi"));
    let mut open = watch.client.open(MESSAGES);
    open.begin(&[], ask("endless").to_string().as_bytes());
    open.head();
    open.chunk().unwrap();

    kill_process_group(group, Signal::INT).unwrap();
    let watched = watch.finish();
    assert_eq!(watched.status.signal(), Some(Signal::INT.as_raw()), "{watched:?}");
    for report in [watched.report, sandbox.shim(&["report", "--json"]).json()] {
        assert_eq!(report["exact"]["input_tokens"], mock.billed().input() + 700, "{report:#}");
        assert_eq!(report["exchanges"][1]["usage_status"], "partial");
    }
}

#[test]
fn a_child_that_handles_ctrl_c_gets_it_once_and_goes_on() {
    let (sandbox, mock) = (Sandbox::new(), Mock::builder().start());
    // The signal ends one `read`, so the handler does the waiting from then on.
    let (watch, group) = job(&sandbox, &mock, "trap 'echo caught >>signals; read -r _; exit 0' INT");
    kill_process_group(group, Signal::INT).unwrap();
    eventually("the child catches the signal", || sandbox.path("signals").exists());
    assert_eq!(watch.client.post(MESSAGES, &ask("hi")).status(), 200);
    assert_exact(&watch.report(), mock.billed());
    assert_eq!(sandbox.read("signals"), "caught\n");
}

#[test]
fn a_signal_for_shim_alone_is_passed_on() {
    for signal in [Signal::TERM, Signal::HUP, Signal::INT] {
        let (sandbox, mock) = (Sandbox::new(), Mock::builder().start());
        let (watch, shim) = job(&sandbox, &mock, "");
        watch.client.post(MESSAGES, &ask("hi"));
        kill_process(shim, signal).unwrap();
        let watched = watch.wait();
        assert_eq!(watched.status.signal(), Some(signal.as_raw()));
        assert_exact(&watched.report, mock.billed());
    }
}

#[test]
fn a_signal_for_the_whole_group_reaches_the_child_once() {
    let (sandbox, mock) = (Sandbox::new(), Mock::builder().start());
    let traps = "trap 'echo term >>signals' TERM; trap 'echo last >>signals; exit' USR1";
    let script = format!("{traps}; env; echo the child is ready; while :; do sleep 0.01; done 2>/dev/null");
    let (watch, group) = job(&sandbox, &mock, &script);
    kill_process_group(group, Signal::TERM).unwrap();
    eventually("the child catches the signal", || sandbox.path("signals").exists());
    // Once shim passes this one on, it has dealt with the first.
    eventually("the child catches one for shim alone", || {
        kill_process(group, Signal::USR1).unwrap();
        sandbox.read("signals").contains("last")
    });
    watch.wait();
    assert!(sandbox.read("signals").starts_with("term\nlast\n"), "{}", sandbox.read("signals"));
}

#[test]
fn shim_stops_with_a_child_that_stops_itself_and_both_go_on() {
    let sandbox = Sandbox::new();
    let mut command = sandbox.command(SHIM);
    let mut shim = command
        .process_group(0)
        .args(["watch", "--out", "report", "--", "sh", "-c", "kill -TSTP $$; exit 7"])
        .spawn()
        .unwrap();
    let id = Pid::from_child(&shim);
    let mut stopped_by = None;
    eventually("shim stops", || {
        let status = waitid(WaitId::Pid(id), WaitIdOptions::STOPPED | WaitIdOptions::NOHANG).unwrap();
        stopped_by = status.and_then(|status| status.stopping_signal());
        stopped_by.is_some()
    });
    kill_process(id, Signal::CONT).unwrap();
    assert_eq!((stopped_by, shim.wait().unwrap().code()), (Some(Signal::TSTP.as_raw()), Some(7)));
}

#[cfg(target_os = "linux")]
#[test]
fn the_token_is_in_no_command_line() {
    let (sandbox, mock) = (Sandbox::new(), Mock::builder().start());
    let (watch, _) = job(&sandbox, &mock, "export CHILD=$$");
    let (_, token) = watch.client.credentials.as_ref().unwrap().split_once(':').unwrap();
    for pid in [&watch.id().to_string(), &watch.variables["CHILD"]] {
        assert!(!std::fs::read_to_string(format!("/proc/{pid}/cmdline")).unwrap().contains(token));
    }
    watch.report();
}

#[test]
fn each_gate_trips_on_its_own_cause_only() {
    let secret: fn(&Client) = |client| Conversation::new(&fakes::github_token(1)).finish(client);
    let round_trip: fn(&Client) =
        |client| Conversation::new(&fakes::iban(1)).send(client, &[Part::Text(fakes::iban(1))]);
    let cache_miss: fn(&Client) = |client| {
        let mut agent = Conversation::new("Tidy the ledger");
        agent.work(client, 2);
        agent.tools.reverse();
        agent.finish(client);
    };
    let incomplete: fn(&Client) = |client| drop(client.open(MESSAGES).post_bytes(&[], b"{"));
    let healthy: fn(&Client) = |client| Conversation::new("Tidy the ledger").work(client, 2);
    for (gate, cause) in [
        ("secret", secret),
        ("round-trip", round_trip),
        ("cache-miss", cache_miss),
        ("incomplete", incomplete),
    ] {
        for (traffic, code) in [(cause, 3), (healthy, 0)] {
            let (sandbox, mock) = (Sandbox::new(), obedient_mock());
            let watch =
                Watch::start_with(&sandbox, |shim| shim.envs(mock.environment()).args(["--fail-on", gate]));
            traffic(&watch.client);
            let watched = watch.finish();
            assert_eq!(watched.code, Some(code), "{gate}: {}", watched.stderr);
            assert_eq!(watched.stderr.contains(gate), code == 3, "{gate}: {}", watched.stderr);
        }
    }
}

#[test]
fn a_spending_limit_ends_the_child_once_it_is_passed_or_cannot_be_kept() {
    for (model, reason) in [(CLAUDE, "0.50"), ("claude-quartet-9", "claude-quartet-9")] {
        let reply = message(model, serde_json::json!({ "input_tokens": 150_000, "output_tokens": 1 }));
        let (sandbox, mock) = (Sandbox::new(), Mock::raw(move |_| reply.clone()));
        let watch =
            Watch::start_with(&sandbox, |shim| shim.envs(mock.environment()).args(["--max-spend", "0.50"]));
        watch.client.post(MESSAGES, &ask("hi"));
        let watched = watch.wait();
        assert!(watched.code == Some(3) && watched.stderr.contains(reason), "{watched:?}");
    }
}
