//! Files that are read whole, and what is typed into settings.

use crate::limits::capped::assert_refused;
use crate::support::sandbox::Sandbox;

const CONFIG: &str = "~/.config/shim/config.toml";

/// Once as a huge file, and once as a link to a device that never ends.
#[track_caller]
fn assert_never_read(name: &str, arguments: &[&str], cause: &str) {
    let sandbox = Sandbox::new();
    let path = sandbox.huge(name);
    assert_refused(&sandbox.run_capped(arguments, ""), cause);
    std::fs::remove_file(&path).unwrap();
    std::os::unix::fs::symlink("/dev/zero", &path).unwrap();
    assert_refused(&sandbox.run_capped(arguments, ""), cause);
}

#[test]
fn settings_and_policy_over_256_kb() {
    assert_never_read(CONFIG, &["config"], "256 KB");
    assert_never_read("shim.toml", &["scan", "."], "256 KB");
}

#[test]
fn variables_over_4_mb() {
    assert_never_read(".env", &["keys", ".env"], "4 MB");
}

#[test]
fn a_clients_settings_over_8_mb() {
    assert_never_read("~/.claude/settings.json", &["install", "claude", "--yes"], "8 MB");
}

#[test]
fn endless_prices() {
    assert_never_read("~/.config/shim/prices.toml", &["audit"], "at most");
}

#[test]
fn a_projects_huge_files_do_not_stop_watch() {
    let sandbox = Sandbox::new();
    for name in [".env", "shim.toml"] {
        sandbox.huge(name);
    }
    let ran = sandbox.run_capped(&["watch", "--", "sh", "-c", "exit 7"], "");
    assert!(ran.code == 7 && ran.stderr.contains("shim.toml"), "{ran:?}");
}

#[test]
fn settings_that_nest_without_end() {
    let sandbox = Sandbox::new();
    sandbox.write(CONFIG, format!("ledger = {}", "[".repeat(200_000)));
    assert_refused(&sandbox.run_capped(&["config"], ""), "config.toml");
    sandbox.write(CONFIG, "");
    sandbox.write("~/.claude/settings.json", format!("{{\"hooks\":{}", "[".repeat(200_000)));
    assert_refused(&sandbox.run_capped(&["install", "claude", "--yes"], ""), "settings.json");
}

#[test]
fn custom_patterns_that_are_too_long_too_costly_or_too_many() {
    let sandbox = Sandbox::new();
    let add = |pattern: &str| sandbox.run_capped(&["config", "--yes", "--custom", pattern], "");
    assert_refused(&add(&format!("A={}", "a".repeat(257))), "256 characters");
    assert_refused(&add(r"A=((\w{100}){100}){100}"), "repeats too much");
    assert_refused(&add(&format!("{}=abc", "A".repeat(33))), "32");
    let entries = (0..32).map(|number| format!("[[custom]]\nname = 'A{number}'\npattern = 'abc{number}'\n"));
    sandbox.write(CONFIG, entries.collect::<String>());
    assert_eq!(sandbox.run_capped(&["config"], "").code, 0);
    assert_refused(&add("B=abc"), "32");
}

#[test]
fn a_value_to_allow_over_64_kb() {
    let ran = Sandbox::new().run_capped(&["config", "--yes", "--allow-value"], "a".repeat(65 << 10));
    assert_refused(&ran, "64 KB");
}
