//! `shim advise` on stored runs: what it advises, for whom, and what applying and undoing do to the files.

use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};

use crate::support::runs::StoredRun;
use crate::support::sandbox::{Ran, Sandbox};

const USERS: &str = "~/.claude/settings.json";
const SHOPS: &str = "~/shop/.claude/settings.local.json";
const CODEX: &str = "~/.codex/config.toml";
const UNUSED: &[&str] = &["Artifact", "Agent", "ListAgents", "Bash"];

/// Stores `count` such runs, an hour apart, the first `hours` from now.
fn store(sandbox: &Sandbox, hours: i64, count: i64, run: StoredRun) {
    std::fs::create_dir_all(sandbox.path(run.project)).unwrap();
    for hour in hours..hours + count {
        let start = (Timestamp::now() + SignedDuration::from_hours(hour)).to_string();
        StoredRun { start: &start, ..run }.write(&sandbox.home());
    }
}

fn wasteful(project: &str) -> StoredRun<'_> {
    StoredRun { project, tools: UNUSED, requests: 4, ..StoredRun::default() }
}

fn two_projects() -> Sandbox {
    let sandbox = Sandbox::new();
    store(&sandbox, -20, 3, wasteful("~/shop"));
    store(&sandbox, -10, 2, wasteful("~/blog"));
    sandbox
}

fn advise(sandbox: &Sandbox, arguments: &[&str]) -> Ran {
    sandbox.shim(&[&["advise"], arguments].concat())
}

#[track_caller]
fn document(sandbox: &Sandbox, arguments: &[&str]) -> Value {
    let ran = advise(sandbox, &[arguments, &["--json"]].concat());
    assert_eq!(ran.code, 0, "{ran:?}");
    ran.json()
}

fn rows(document: &Value) -> &Vec<Value> {
    document["advice"].as_array().unwrap()
}

fn id_of(sandbox: &Sandbox, title: &str) -> String {
    let document = document(sandbox, &[]);
    rows(&document).iter().find(|row| row["title"].as_str().unwrap().contains(title)).unwrap()["id"]
        .to_string()
}

fn assert_close(one: &Value, other: f64) {
    assert!((one.as_f64().unwrap() - other).abs() < 1e-9, "{one} is not {other}");
}

#[test]
fn five_runs_are_enough_and_a_tool_that_the_agent_needs_is_never_named() {
    let sandbox = Sandbox::new();
    assert_eq!(advise(&sandbox, &[]).code, 1);
    store(&sandbox, -20, 4, wasteful("~/shop"));
    assert!(advise(&sandbox, &[]).stdout.contains("Advice takes 5 runs"));
    store(&sandbox, -10, 1, wasteful("~/shop"));
    let advice = document(&sandbox, &[]);
    let values = Vec::from_iter(rows(&advice).iter().map(|row| row["change"][0]["value"].to_string()));
    assert_eq!(values.len(), 3, "{advice:#}");
    assert!(!values.concat().contains("Bash"));
    assert!(rows(&advice).iter().all(|row| row["change"][0]["file"] == json!(sandbox.path(SHOPS))));
    assert_close(
        &advice["saving_usd"],
        rows(&advice).iter().map(|row| row["saving_usd"].as_f64().unwrap()).sum(),
    );
    let total =
        sandbox.shim(&["report", "--since", "30d", "--json"]).json()["total"]["spend_usd"].as_f64().unwrap();
    assert_close(&advice["spend_usd"], total);
}

#[test]
fn a_change_is_for_the_user_unless_some_project_uses_the_tool() {
    let sandbox = two_projects();
    let files = |arguments: &[&str]| {
        let advice = document(&sandbox, arguments);
        let artifact = rows(&advice).iter().filter(|row| row["change"][0]["key"] == "disableArtifact");
        Vec::from_iter(artifact.map(|row| row["change"][0]["file"].clone()))
    };
    assert_eq!(files(&[]), [json!(sandbox.path(USERS))]);
    store(&sandbox, -8, 2, wasteful("~/shop"));
    assert_eq!(files(&["--project", sandbox.path("~/shop").to_str().unwrap()]), [json!(sandbox.path(SHOPS))]);
    store(&sandbox, -5, 1, StoredRun { called: "Artifact", ..wasteful("~/blog") });
    assert_eq!(files(&[]), [json!(sandbox.path(SHOPS))]);
}

#[test]
fn what_is_no_longer_sent_is_not_advised_against() {
    let sandbox = Sandbox::new();
    store(&sandbox, -20, 5, StoredRun { tools: &["Artifact"], ..StoredRun::default() });
    store(&sandbox, -5, 1, StoredRun::default());
    assert!(advise(&sandbox, &[]).stdout.contains("Nothing is worth changing"));
}

#[test]
fn a_replay_with_no_change_gives_the_recorded_spend_and_others_state_their_assumptions() {
    let sandbox = two_projects();
    let what_if = |question| document(&sandbox, &["--what-if", question])["what_if"].clone();
    for question in ["ttl=5m", "model=claude-opus-5-5", "compact-at=900k", "subagent-model=claude-haiku-4-5"]
    {
        assert_close(&what_if(question)["change_usd"], 0.0);
    }
    for question in ["without=Artifact", "without=src/0.rs", "model=claude-haiku-4-5"] {
        let answer = what_if(question);
        assert!(
            answer["change_usd"].as_f64() < Some(0.0) && answer["assumptions"][0].is_string(),
            "{answer}"
        );
    }
    for (question, said) in
        [("without=Nothing", "no part named"), ("model=nobody", "has no price"), ("ttl=2h", "5m or 1h")]
    {
        let ran = advise(&sandbox, &["--what-if", question]);
        assert!(ran.code == 2 && ran.stderr.replace("had a part", "no part").contains(said), "{ran:?}");
    }
}

#[test]
fn compacting_sooner_saves_on_a_long_conversation_and_is_never_part_of_all() {
    let sandbox = Sandbox::new();
    store(&sandbox, -40, 5, StoredRun { requests: 900, ..StoredRun::default() });
    let advice = document(&sandbox, &[]);
    assert_eq!(
        (&rows(&advice)[0]["rule_id"], &rows(&advice)[0]["may_alter_answers"]),
        (&json!("late_compaction"), &json!(true))
    );
    assert_eq!(document(&sandbox, &["--apply", "all", "--yes"])["action"], "unchanged");
    assert!(advise(&sandbox, &["--apply", "1", "--yes"]).stdout.contains("can alter the agent's answers"));
    assert!(sandbox.read(SHOPS).contains("autoCompactWindow"));
}

#[test]
fn undoing_in_any_order_gives_back_the_same_bytes() {
    let texts = [
        "{}",
        "\u{feff}{\r\n\t\"permissions\": { \"deny\": [ ], \"allow\": [\"Bash\"] }\r\n}",
        "{\"disableArtifact\":false}\n",
    ];
    for (text, order) in texts.map(Some).into_iter().chain([None]).zip(["123", "213", "321", "132"]) {
        let sandbox = two_projects();
        text.map(|text| sandbox.write(USERS, text));
        assert_eq!(document(&sandbox, &["--apply", "all", "--dry-run"])["action"], "preview");
        assert_eq!(advise(&sandbox, &["--apply", "all"]).code, 2, "it must ask");
        assert_eq!(std::fs::read_to_string(sandbox.path(USERS)).ok().as_deref(), text);
        assert_eq!(document(&sandbox, &["--apply", "all", "--yes"])["applied"].as_array().unwrap().len(), 3);
        assert!(rows(&document(&sandbox, &[])).is_empty());
        for id in order.chars() {
            document(&sandbox, &["--undo", &id.to_string(), "--yes"]);
        }
        assert_eq!(std::fs::read_to_string(sandbox.path(USERS)).ok().as_deref(), text);
        assert_eq!(sandbox.path("~/.claude").exists(), text.is_some());
    }
}

#[test]
fn codexs_toml_comes_back_as_it_was_saved() {
    let texts = [
        "model = \"a\" # mine",
        "\u{feff}# top\r\n[agents]\r\nenabled   =   true # yes\r\n\r\n[features]\r\n# last\r\n",
        "agents.max = 2\n[agents.reviewer]\nx = 1\n",
        "agents = { max = 2 }\n",
    ];
    for text in texts.map(Some).into_iter().chain([None]) {
        let sandbox = Sandbox::new();
        store(
            &sandbox,
            -20,
            5,
            StoredRun { client: "codex", tools: &["spawn_agent", "sleep"], ..StoredRun::default() },
        );
        text.map(|text| sandbox.write(CODEX, text));
        document(&sandbox, &["--apply", "all", "--yes"]);
        let settings: Value = toml::from_str(sandbox.read(CODEX).trim_start_matches('\u{feff}')).unwrap();
        assert!(
            settings["agents"]["enabled"] == false && settings["features"]["sleep_tool"] == false,
            "{settings}"
        );
        ["1", "2"].iter().for_each(|id| drop(document(&sandbox, &["--undo", id, "--yes"])));
        assert_eq!(std::fs::read_to_string(sandbox.path(CODEX)).ok().as_deref(), text);
    }
}

#[test]
fn undo_keeps_the_users_later_edits() {
    let sandbox = two_projects();
    document(&sandbox, &["--apply", "all", "--yes"]);
    let mut settings: Value = serde_json::from_str(&sandbox.read(USERS)).unwrap();
    settings["permissions"]["deny"].as_array_mut().unwrap().insert(1, "WebFetch".into());
    (settings["model"], settings["disableArtifact"]) = ("sonnet".into(), false.into());
    sandbox.write(USERS, settings.to_string());
    document(&sandbox, &["--undo", "all", "--yes"]);
    assert_eq!(
        serde_json::from_str::<Value>(&sandbox.read(USERS)).unwrap(),
        json!({ "permissions": { "deny": ["WebFetch"] }, "model": "sonnet", "disableArtifact": false })
    );
}

#[test]
fn a_file_that_is_malformed_tracked_or_changed_meanwhile_is_left_untouched() {
    let sandbox = two_projects();
    for text in ["{\"model\": ", "{} // mine", "{\"a\": 1,}", "{\"permissions\": {\"deny\": \"Bash\"}}"] {
        sandbox.write(USERS, text);
        let ran = advise(&sandbox, &["--apply", "all", "--yes"]);
        assert!(
            ran.code == 2 && ran.stderr.contains("settings.json") && sandbox.read(USERS) == text,
            "{ran:?}"
        );
    }
    sandbox.write(USERS, "{}");
    let script = r#"mkfifo answer; "$0" advise --apply all <answer >preview & exec 3>answer
        until [ -s preview ]; do sleep 0.05; done; echo '{"a":1}' >"$1"; echo y >&3; wait $!"#;
    let mut shell = sandbox.command("sh");
    let changed =
        shell.args(["-c", script, crate::support::sandbox::SHIM]).arg(sandbox.path(USERS)).output().unwrap();
    assert!(changed.status.code() == Some(2) && sandbox.read(USERS) == "{\"a\":1}\n", "{changed:?}");
    assert_eq!(document(&sandbox, &[])["applied"], json!([]));

    for arguments in [&["init", "-q"][..], &["add", "settings.json"]] {
        assert!(
            sandbox
                .command("git")
                .current_dir(sandbox.path("~/.claude"))
                .args(arguments)
                .status()
                .unwrap()
                .success()
        );
    }
    assert!(rows(&document(&sandbox, &[])).iter().all(|row| row["change"].is_null()));
    let ran = advise(&sandbox, &["--apply", "1", "--yes"]);
    assert!(
        ran.code == 2 && ran.stderr.contains("tracks") && sandbox.read(USERS) == "{\"a\":1}\n",
        "{ran:?}"
    );
}

#[test]
fn later_runs_show_what_a_change_saved_and_flag_one_that_did_not_work() {
    let sandbox = two_projects();
    let [artifact, agent] = ["Artifact", "The Agent"].map(|title| id_of(&sandbox, title));
    document(&sandbox, &["--apply", &format!("{artifact},{agent}"), "--yes"]);
    let outcome = |id: &str| {
        let applied = document(&sandbox, &[])["applied"].clone();
        applied
            .as_array()
            .unwrap()
            .iter()
            .find(|row| row["id"] == id.parse::<u32>().unwrap())
            .unwrap()
            .clone()
    };
    assert!(outcome(&artifact)["works"].is_null() && outcome(&artifact)["saved_usd"].is_null());
    store(
        &sandbox,
        1,
        5,
        StoredRun { tools: &["tool0", "Agent", "ListAgents", "Bash"], ..wasteful("~/shop") },
    );
    let (works, fails) = (outcome(&artifact), outcome(&agent));
    assert_close(&works["saved_usd"], works["predicted_usd"].as_f64().unwrap());
    assert_eq!(
        (&works["works"], &fails["works"], &fails["saved_usd"]),
        (&json!(true), &json!(false), &json!(0.0))
    );
    assert!(advise(&sandbox, &[]).stdout.contains("did not take effect"));
}

#[test]
fn one_runs_findings_name_the_unused_tool_with_its_setting() {
    let report = two_projects().shim(&["report", "--json"]).json();
    let finding = &report["findings"][0];
    assert_eq!(finding["rule_id"], "unused_tool");
    assert!(
        finding["saving_usd"].as_f64() > Some(0.0)
            && finding["change"][0]["file"] == ".claude/settings.local.json"
    );
}

#[test]
fn on_a_subscription_a_saving_is_also_a_share_of_the_quota() {
    let sandbox = two_projects();
    assert_eq!(document(&sandbox, &[])["quota"], json!([]));
    let mut percent = 0;
    crate::support::runs::edit_entries(&sandbox.home(), |entry| {
        if let Some(call) = entry.get_mut("call") {
            call["basis"] = "subscription".into();
        } else if let Some(reply) = entry.get_mut("reply") {
            percent += 2;
            reply["quota"] = json!([{ "window_minutes": 10_080, "used_percent": percent, "resets_at": 1 }]);
        }
    });
    let advice = document(&sandbox, &[]);
    let share = advice["saving_usd"].as_f64().unwrap() / advice["spend_usd"].as_f64().unwrap();
    assert_close(&advice["quota"][0]["saving_points"], 38.0 * share);
    assert!(advise(&sandbox, &[]).stdout.contains("of the 38 points"));
}

fn keys(sandbox: &Sandbox) -> Vec<String> {
    rows(&document(sandbox, &[]))
        .iter()
        .map(|row| row["change"][0]["key"].as_str().unwrap().to_owned())
        .collect()
}

#[test]
fn a_value_that_is_stricter_in_any_of_the_agents_files_stays() {
    let sandbox = Sandbox::new();
    store(&sandbox, -40, 5, StoredRun { requests: 900, ..StoredRun::default() });
    for file in [USERS, "~/shop/.claude/settings.json", SHOPS] {
        sandbox.write(file, r#"{"autoCompactWindow": 120000}"#);
        assert_eq!(keys(&sandbox), [""; 0], "{file}");
        sandbox.write(file, r#"{"autoCompactWindow": 900000}"#);
        assert_eq!(keys(&sandbox), ["autoCompactWindow"], "{file}");
    }
}

#[test]
fn a_saving_that_was_taken_in_one_project_is_no_evidence_for_another() {
    let sandbox = Sandbox::new();
    store(&sandbox, -20, 5, wasteful("~/shop"));
    let predicted = document(&sandbox, &[])["saving_usd"].as_f64().unwrap();
    document(&sandbox, &["--apply", "all", "--yes"]);
    store(&sandbox, -10, 1, wasteful("~/blog"));
    assert_eq!(keys(&sandbox), [""; 0]);
    store(&sandbox, -9, 4, wasteful("~/api"));
    assert_close(&document(&sandbox, &[])["saving_usd"], predicted);
}

#[test]
fn the_command_to_apply_repeats_what_chose_the_runs() {
    let sandbox = Sandbox::new();
    store(&sandbox, -20, 5, wasteful("~/my shop"));
    let listed = advise(&sandbox, &["--since", "7d", "--project", "../home/my shop"]).stdout;
    assert!(listed.contains("shim advise --since 7d --project '../home/my shop' --apply 1,2,3"), "{listed}");
    let ran = advise(&sandbox, &["--what-if", "without=Artifact", "--what-if", "without=nope"]);
    assert!(ran.code == 2 && ran.stderr.contains("nope"), "{ran:?}");
}

#[test]
fn a_new_file_for_one_project_is_kept_out_of_git() {
    let sandbox = Sandbox::new();
    store(&sandbox, -20, 5, wasteful("~/shop"));
    let git = |arguments: &[&str]| {
        sandbox.command("git").current_dir(sandbox.path("~/shop")).args(arguments).output().unwrap().stdout
    };
    git(&["init", "-q"]);
    let list = sandbox.write("~/shop/.git/info/exclude", "*.log");
    document(&sandbox, &["--apply", "all", "--yes"]);
    document(&sandbox, &["--undo", "1", "--yes"]);
    assert!(sandbox.path(SHOPS).exists() && git(&["status", "--short"]).is_empty());
    document(&sandbox, &["--undo", "all", "--yes"]);
    assert_eq!(std::fs::read_to_string(list).unwrap(), "*.log");
}

#[test]
fn a_file_stays_if_git_cannot_answer_for_it_or_a_bare_repository_has_it() {
    let sandbox = two_projects();
    let settings = sandbox.write(USERS, "{}");
    let is_by_hand = || rows(&document(&sandbox, &[])).iter().all(|row| row["change"].is_null());
    let broken = sandbox.write("~/.claude/.git", "gitdir: /nowhere");
    assert!(is_by_hand());
    std::fs::remove_file(broken).unwrap();
    let git = |arguments: &[&str]| {
        assert!(
            sandbox.command("git").current_dir(sandbox.home()).args(arguments).status().unwrap().success()
        )
    };
    git(&["init", "-q", "--bare", ".dotfiles"]);
    assert!(!is_by_hand());
    git(&["--git-dir=.dotfiles", "--work-tree=.", "add", settings.to_str().unwrap()]);
    assert!(is_by_hand() && advise(&sandbox, &["--apply", "all"]).stdout.contains("leaves out 3 changes"));
}

#[test]
fn neither_a_run_behind_a_gateway_nor_one_under_an_undone_change_ends_the_advice() {
    let sandbox = Sandbox::new();
    store(&sandbox, -20, 5, wasteful("~/shop"));
    let (advised, lean) =
        (keys(&sandbox), || StoredRun { tools: &["tool0", "tool1", "tool2", "Bash"], ..wasteful("~/shop") });
    store(&sandbox, -5, 1, lean());
    let newest = sandbox.store().path(&sandbox.store().ids().unwrap()[5]);
    let direct = std::fs::read_to_string(&newest).unwrap();
    std::fs::write(&newest, direct.replace(r#""host":"""#, r#""host":"localhost""#)).unwrap();
    assert_eq!(keys(&sandbox), advised);
    document(&sandbox, &["--apply", "all", "--yes"]);
    store(&sandbox, 0, 1, lean());
    document(&sandbox, &["--undo", "all", "--yes"]);
    assert_eq!(keys(&sandbox), advised);
    store(&sandbox, 1, 1, StoredRun { client: "codex", ..lean() });
    assert!(advise(&sandbox, &[]).stdout.contains("Codex has 1 of the 5 runs"));
}
