//! What is on disk: nothing sensitive, and nothing lost when the process or the disk fails.

use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;

use serde_json::{Value, json};

use crate::support::fakes;
use crate::support::mock::{Mock, Part, Reply};
use crate::support::sandbox::Sandbox;
use crate::support::watch::{Watch, assert_exact, eventually, files_under};
use crate::traffic::conversation::{Conversation, call, obedient_mock, tool};
use crate::traffic::measured::{measure, run_file};
use crate::traffic::samples::*;

fn stored_report(sandbox: &Sandbox) -> Value {
    serde_json::from_str(&sandbox.shim(&["report", "--json"]).stdout).unwrap_or_default()
}

fn post(watch: &Watch, requests: usize) {
    for index in 0..requests {
        assert!(
            watch.client.post(MESSAGES, &ask(&format!("Question {index}"))).text().contains("message_stop")
        );
    }
}

#[test]
fn no_value_key_prompt_or_command_reaches_a_file() {
    let (sandbox, mock) = (Sandbox::new(), obedient_mock());
    let watch = Watch::start(&sandbox, &mock);
    let (secret, in_label, api_key) =
        (fakes::github_token(1), fakes::github_token(2), fakes::anthropic_key(1));
    let mut agent = Conversation::new("Reconcile the zanzibar accounts");
    agent.headers.push(("Authorization", format!("Bearer {api_key}")));
    agent.tools.push(tool(&format!("mcp__{in_label}__run")));
    agent.read(&watch.client, &format!("{}/{in_label}.txt", fakes::email(1)), &secret);
    let calls = [
        (call("Bash", json!({ "command": "grep marzipan ledger.txt" })), "quince"),
        (call("WebFetch", json!({ "url": format!("https://files.example/?token={in_label}") })), "page"),
    ];
    agent.run_tools(&watch.client, &calls);
    agent.send(&watch.client, &[Part::Text(format!("The tamarind key is {secret}"))]);
    watch
        .client
        .open(&format!("https://generativelanguage.googleapis.com/v1beta/{in_label}?key={api_key}"))
        .get();

    let token = watch.client.credentials.as_ref().unwrap().replace("shim:", "");
    let private = [
        &secret,
        &in_label,
        &api_key,
        &fakes::email(1),
        &token,
        "zanzibar",
        "marzipan",
        "quince",
        "tamarind",
        "PRIVATE KEY",
    ];
    let assert_clean = || {
        for file in files_under(sandbox.root()) {
            let content = String::from_utf8_lossy(&std::fs::read(&file).unwrap()).into_owned();
            private
                .iter()
                .for_each(|text| assert!(!content.contains(text), "{text} is in {}", file.display()));
        }
    };
    assert_clean();
    assert_eq!(watch.report()["requests"], 3);
    assert_clean();
}

#[test]
fn an_error_body_is_not_stored() {
    let error = json!({ "type": "error", "error": { "type": "invalid_request_error", "message": "Cannot use zanzibar" } });
    let run = measure(&Mock::raw(move |_| Reply::json(400, &error)), |client| {
        drop(client.post(MESSAGES, &ask("hi")))
    });
    run.assert_counts(1, 1, 0);
    assert!(!std::fs::read_to_string(run_file(&run.sandbox)).unwrap().contains("zanzibar"));
}

#[test]
fn the_store_is_private_and_gives_the_same_report_later() {
    let run = measure(&obedient_mock(), |client| Conversation::new("Tidy the ledger").work(client, 3));
    let file = run_file(&run.sandbox);
    let modes =
        [&file, file.parent().unwrap()].map(|path| path.metadata().unwrap().permissions().mode() & 0o777);
    assert_eq!(modes, [0o600, 0o700]);
    let later = stored_report(&run.sandbox);
    for key in ["session", "exact", "approximate", "exchanges", "parts", "cache_misses"] {
        assert_eq!(later[key], run.report[key], "{key}");
    }
}

#[test]
fn no_save_reports_and_leaves_nothing() {
    let (sandbox, mock) = (Sandbox::new(), Mock::builder().start());
    let watch = Watch::start_with(&sandbox, |shim| shim.envs(mock.environment()).arg("--no-save"));
    post(&watch, 2);
    assert_exact(&watch.report(), mock.billed());
    assert_eq!([files_under(&sandbox.home()), files_under(&sandbox.temp())].concat(), [] as [PathBuf; 0]);
}

#[test]
fn finished_exchanges_survive_kill_9_and_the_next_run_sweeps_up() {
    let (sandbox, mock) = (Sandbox::new(), Mock::builder().start());
    let killed = Watch::start(&sandbox, &mock);
    let alive = Watch::start_with(&sandbox, |shim| shim.envs(mock.environment()).arg("--no-save"));
    let [left_behind, in_use] =
        [&killed, &alive].map(|watch| PathBuf::from(&watch.variables["NODE_EXTRA_CA_CERTS"]));
    post(&killed, 3);
    eventually("the exchanges are stored", || stored_report(&sandbox)["requests"] == 3);
    assert_eq!(killed.kill().code, None);
    assert_exact(&stored_report(&sandbox), mock.billed());

    assert!(left_behind.exists());
    Watch::start(&sandbox, &mock).report();
    assert!(!left_behind.exists() && in_use.exists());
    alive.report();
    assert!(!in_use.exists());
}

#[test]
fn a_torn_record_is_skipped_and_counted() {
    let run = measure(&Mock::raw(|_| plain_stream()), |client| {
        (0..3).for_each(|_| drop(client.post(MESSAGES, &ask("hi"))));
    });
    let file = run_file(&run.sandbox);
    let whole = std::fs::read_to_string(&file).unwrap();
    let last_reply = whole.rfind(r#""usage""#).unwrap();
    std::fs::write(&file, &whole[..last_reply]).unwrap();
    assert_eq!(stored_report(&run.sandbox)["exact"]["input_tokens"], 2 * PLAIN_TOKENS[0]);
    run.assert_says("1 line of this run's record could not be read");
}

#[test]
fn two_runs_at_once_keep_their_own_records() {
    let sandbox = Sandbox::new();
    let mocks = [(); 2].map(|()| Mock::builder().start());
    let watches = mocks.each_ref().map(|mock| Watch::start(&sandbox, mock));
    std::thread::scope(|scope| {
        scope.spawn(|| post(&watches[0], 20));
        scope.spawn(|| post(&watches[1], 30));
    });
    for (watch, mock) in watches.into_iter().zip(&mocks) {
        let report = watch.report();
        assert_exact(
            &sandbox.shim(&["report", report["session"].as_str().unwrap(), "--json"]).json(),
            mock.billed(),
        );
    }
}

#[test]
fn a_home_that_cannot_be_written_is_reported_and_the_run_goes_on() {
    let (sandbox, mock) = (Sandbox::new(), Mock::builder().start());
    // Modes do not stop root, but nobody can make a folder inside a file.
    sandbox.write("~/.local", "");
    let watch = Watch::start(&sandbox, &mock);
    post(&watch, 2);
    let watched = watch.finish();
    assert_eq!(watched.code, Some(0));
    assert_exact(&watched.report, mock.billed());
    assert!((watched.report.to_string() + &watched.stderr).contains(".local/state"), "{watched:?}");
}

#[cfg(target_os = "linux")]
#[test]
fn a_disk_that_fills_up_loses_no_traffic_and_nothing_already_stored() {
    use rustix::process::{Pid, Resource, Rlimit, getrlimit, prlimit};

    let (sandbox, mock) = (Sandbox::new(), Mock::builder().start());
    // With its signal ignored, a limit on file size makes writes fail part-way, as a full disk does.
    let mut command = sandbox.command("sh");
    command.envs(mock.environment()).args([
        "-c",
        "trap '' XFSZ; exec \"$@\"",
        "sh",
        crate::support::sandbox::SHIM,
    ]);
    command.args(["watch", "--json", "--", "sh", "-c", &Watch::script("")]);
    let watch = Watch::spawn(&mut command, PathBuf::new());
    post(&watch, 3);
    eventually("the exchanges are stored", || stored_report(&sandbox)["requests"] == 3);
    let stored = mock.billed();

    let room = Some(run_file(&sandbox).metadata().unwrap().len() + 100);
    prlimit(
        Pid::from_raw(watch.id() as i32),
        Resource::Fsize,
        Rlimit { current: room, ..getrlimit(Resource::Fsize) },
    )
    .unwrap();
    post(&watch, 3);
    let watched = watch.finish();
    assert_eq!(watched.code, Some(0));
    let report = watched.stderr.lines().find_map(|line| serde_json::from_str(line).ok());
    assert_exact(&report.unwrap_or_else(|| panic!("{watched:?}")), mock.billed());
    assert!(watched.stderr.contains("File too large"), "{watched:?}");
    assert_exact(&stored_report(&sandbox), stored);
}
