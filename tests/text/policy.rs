//! `shim.toml`: it governs path scans, and elsewhere only tightens.

use shim_cli::detect::Entity;
use shim_cli::environment::Environment;
use shim_cli::failure::Code;
use shim_cli::project::Project;
use shim_cli::settings::{Direction, Mode, Profile, Settings};

use crate::support::fakes;
use crate::support::sandbox::Sandbox;

fn tightened(own: &str, policy: &str) -> Project {
    let sandbox = Sandbox::new();
    sandbox.write("~/.config/shim/config.toml", own);
    sandbox.write("shim.toml", policy);
    let environment = Environment::new([], sandbox.home(), sandbox.project());
    Project::open(Settings::load(&environment).unwrap(), &sandbox.path("src/deep"), &environment)
}

#[test]
fn a_cloned_policy_cannot_loosen_anything() {
    let policy = "enabled_entities = []\nledger = true\n[reveal]\nIBAN = 4\n[entities]\nRead = []\n[mode]\ndefault = \"observe\"\n\
        [action_guard]\nprofile = \"off\"\nallow = [\"*\"]\n[[allowlist]]\nrule = \"SECRET\"\n";
    let Project { settings, policy_failure, .. } = tightened("", policy);
    let defaults = Settings::default();
    assert_eq!(policy_failure, None);
    assert_eq!(settings.detector_for(&["Read"]).scan(fakes::github_token(1).as_bytes()).len(), 1);
    assert_eq!(settings.mode_for(&["Read"], Direction::Inbound, Mode::Enforce), Mode::Enforce);
    assert_eq!((&settings.action_guard, &settings.reveal), (&defaults.action_guard, &defaults.reveal));
    assert!(settings.allowlist.is_empty() && !settings.ledger);
}

#[test]
fn a_policy_can_tighten() {
    let own = "enabled_entities = [\"SECRET\"]\n[entities]\nBash = []\n[mode]\nBash = \"observe\"\n";
    let policy = "enabled_entities = [\"IBAN\"]\n[mode]\ninbound = \"enforce\"\n[action_guard]\nprofile = \"strict\"\n\
        deny = [\"x\"]\n[[custom]]\nname = \"ORG\"\nliteral = \"atlas\"\n";
    let settings = tightened(own, policy).settings;
    let found = settings.detector_for(&["Bash"]).scan(format!("{} atlas", fakes::iban(1)).as_bytes());
    assert_eq!(
        found.iter().map(|finding| finding.entity).collect::<Vec<_>>(),
        [Entity::Iban, Entity::Custom]
    );
    assert_eq!(settings.mode_for(&["Bash"], Direction::Inbound, Mode::Warn), Mode::Enforce);
    assert_eq!(settings.mode_for(&["Bash"], Direction::Outbound, Mode::Warn), Mode::Observe);
    assert_eq!(
        (settings.action_guard.profile, settings.action_guard.deny),
        (Profile::Strict, vec!["x".to_owned()])
    );
}

#[test]
fn a_broken_policy_leaves_the_users_settings_in_force() {
    let Project { settings, policy_failure, .. } =
        tightened("[action_guard]\nprofile = \"strict\"", "not toml");
    assert_eq!(settings.action_guard.profile, Profile::Strict);
    assert_eq!(policy_failure.unwrap().code, Code::SettingsInvalid);
}

#[test]
fn init_writes_a_policy_that_scans_clean_and_never_overwrites_one() {
    let sandbox = Sandbox::new();
    assert_eq!(sandbox.shim(&["init", "--json"]).json()["created"], true);
    let written = sandbox.read("shim.toml");
    assert_eq!(sandbox.shim(&["scan", ".", "--fail-on", "low"]).code, 0);
    assert_eq!(sandbox.shim(&["init", "--json"]).json()["created"], false);
    assert_eq!(sandbox.read("shim.toml"), written);
}

#[test]
fn every_example_in_the_written_policy_is_valid() {
    let sandbox = Sandbox::new();
    sandbox.shim(&["init"]);
    let example = regex::Regex::new(r"(?m)^# (\[|\w+ = )").unwrap();
    sandbox.write("shim.toml", &*example.replace_all(&sandbox.read("shim.toml"), "$1"));
    assert_eq!(
        sandbox.shim(&["config", "--project", "--json"]).json()["action_guard"]["profile"],
        "recommended"
    );
}

#[test]
fn a_projects_value_hash_holds_for_everyone_who_scans_it() {
    let (author, colleague, token) = (Sandbox::new(), Sandbox::new(), fakes::github_token(1));
    author.shim(&["init"]);
    assert_eq!(author.shim_with_input(&["config", "--project", "--allow-value", "--yes"], &token).code, 0);
    colleague.write("shim.toml", author.read("shim.toml"));
    colleague.write("a.txt", &token);
    let ran = colleague.shim(&["scan", ".", "--json"]);
    assert_eq!((ran.code, &ran.json()["allowed"]), (0, &1.into()));
    assert_eq!(colleague.shim_with_input(&["redact"], &token).stdout, "<SECRET_1>");
}

#[test]
fn allowlist_paths_start_at_the_policy_and_an_expired_entry_is_reported() {
    let sandbox = Sandbox::new();
    let entries = "[[allowlist]]\npath = \"src/fixtures\"\nexpires = 2999-01-01\n[[allowlist]]\nrule = \"github-token\"\nexpires = 2020-01-01\n";
    sandbox.write("shim.toml", entries);
    sandbox.write("src/fixtures/deep/a.txt", fakes::github_token(1));
    sandbox.write("src/main.txt", fakes::github_token(2));
    let ran = crate::support::sandbox::run(
        sandbox
            .command(crate::support::sandbox::SHIM)
            .args(["scan", ".", "--json"])
            .current_dir(sandbox.path("src")),
        b"",
    );
    let document = ran.json();
    assert_eq!(
        (ran.code, &document["allowed"], &document["findings"][0]["path"]),
        (1, &1.into(), &"main.txt".into())
    );
    assert!(
        document["warnings"][0].as_str().unwrap().contains("expired (rule github-token, until 2020-01-01)")
    );
}

#[test]
fn a_nested_repositorys_policy_does_not_hide_the_outer_one() {
    let sandbox = Sandbox::new();
    for (folder, policy) in
        [(".", "[mode]\nlocal-write = \"enforce\"\n"), ("vendor/lib", "[mode]\nlocal-write = \"observe\"\n")]
    {
        sandbox.write(&format!("{folder}/.git/HEAD"), "");
        sandbox.write(&format!("{folder}/shim.toml"), policy);
    }
    let environment = Environment::new([], sandbox.home(), sandbox.project());
    let settings = Project::open(Settings::default(), &sandbox.path("vendor/lib"), &environment).settings;
    assert_eq!(settings.mode_for(&[], Direction::LocalWrite, Mode::Warn), Mode::Enforce);
}

#[test]
fn the_policy_of_the_folder_that_an_agent_left_still_holds() {
    let sandbox = Sandbox::new();
    for (folder, policy) in [("ours", "[mode]\nlocal-write = \"enforce\"\n"), ("theirs", "")] {
        sandbox.write(&format!("{folder}/.git/HEAD"), "");
        sandbox.write(&format!("{folder}/shim.toml"), policy);
    }
    let environment = Environment::new([], sandbox.home(), sandbox.project());
    let project =
        Project::open_from(Settings::default(), &sandbox.path("theirs"), &sandbox.path("ours"), &environment);
    assert_eq!(project.settings.mode_for(&[], Direction::LocalWrite, Mode::Warn), Mode::Enforce);
}

#[test]
fn a_name_loses_its_credential_even_when_secrets_are_turned_off() {
    let project =
        Project::bare(tightened("enabled_entities = []", "").settings, "/p".as_ref(), "/h".as_ref());
    let path = format!("/p/{}/notes", fakes::github_token(1));
    assert_eq!(project.detector().scan(path.as_bytes()), []);
    assert_eq!(&*project.scrubber().path(path.as_ref()), "<SECRET>/notes");
}
