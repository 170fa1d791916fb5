//! `shim doctor CLIENT`: whether its hooks are there and work, and which doors stay open.

use std::path::Path;

use serde_json::json;

use super::super::target::{Program, shown};
use super::{Check, trial};
use crate::agent::Client;
use crate::cli::output::{Exit, Level, document, print};

use crate::environment::Environment;
use crate::failure::Result;
use crate::guard::hook::coverage::{self, Door};
use crate::setup::{self, Hooks, Installed, Scope, State};

/// The Claude Code that the plugin module is known to run on.
const MODULE_VERSION: [u32; 3] = [2, 1, 358];

pub fn run(client: Client, json: bool, environment: &Environment) -> Result<Exit> {
    let mut doctor = Doctor { client, environment, checks: Vec::new(), has_module: false };
    doctor.hooks();
    doctor.settings();
    doctor.instructions();
    doctor.watch();
    let Doctor { checks, has_module, .. } = doctor;
    let failed = checks.iter().any(|check| check.level == Level::Fail);
    let covers: Vec<_> =
        Door::of(client).map(|door| (door, door.cover(client, has_module || failed))).collect();
    print(&if json {
        let coverage = covers.iter().map(
            |(door, cover)| json!({ "door": door, "cover": cover, "closed": cover.is_closed() && !failed }),
        );
        let body = json!({ "client": client, "checks": checks, "coverage": coverage.collect::<Vec<_>>(), "run_against_client": coverage::was_run(client) });
        document("doctor", if failed { "fail" } else { "ok" }, &body)
    } else {
        let when = if failed { "Once that is mended, a" } else { "A" };
        let rows: String =
            covers.iter().map(|(door, cover)| format!("  {:23}{}\n", door.title(), cover.title())).collect();
        let open = covers.iter().any(|(_, cover)| !cover.is_closed());
        let advice = match (open, coverage::was_run(client)) {
            (false, _) => String::new(),
            (true, true) => format!(
                "No hook can close an open door. `shim watch -- {}` shows what passes it.\n",
                client.id()
            ),
            (true, false) => {
                "No hook can close an open door. Keep credentials out of what passes it.\n".into()
            }
        };
        let lines: String = checks.iter().map(Check::line).collect();
        format!("{lines}\n{when} credential on its way to the model, by default:\n{rows}{advice}")
    })?;
    Ok(if failed { Exit::Failed } else { Exit::Fine })
}

/// What a person should know about hooks that are otherwise in order.
pub fn cautions(client: Client, hooks: &Hooks, environment: &Environment) -> Vec<String> {
    let not_run = format!(
        "shim's hooks follow {0}'s published format, and have not been run against {0}. Try them with a made-up key.",
        client.title()
    );
    let text = std::fs::read_to_string(hooks.target()).unwrap_or_default();
    let is_strict = matches!(client, Client::Claude | Client::Codex | Client::Copilot);
    let is_loose = !text.trim().is_empty()
        && serde_json::from_str::<serde::de::IgnoredAny>(text.trim_start_matches('\u{feff}')).is_err();
    let loose = format!(
        "{} holds comments or trailing commas, for which {} may skip the whole file. Make it plain JSON.",
        shown(&hooks.target(), environment),
        client.title()
    );
    let needs_trust = hooks.scope == Scope::Project && client != Client::OpenCode;
    let untrusted = format!(
        "{} loads a project's hooks in full only once you have trusted the folder. Trust it before you rely on them.",
        client.title()
    );
    let cautions =
        [(needs_trust, untrusted), (!coverage::was_run(client), not_run), (is_strict && is_loose, loose)];
    cautions.into_iter().filter_map(|(applies, caution)| applies.then_some(caution)).collect()
}

pub(super) struct Doctor<'a> {
    pub client: Client,
    pub environment: &'a Environment,
    checks: Vec<Check>,
    has_module: bool,
}

impl Doctor<'_> {
    pub fn note(&mut self, name: &'static str, level: Level, detail: impl Into<String>) {
        self.checks.push(Check::new(name, level, detail));
    }

    fn hooks(&mut self) {
        let (client, environment) = (self.client, self.environment);
        let in_force = Hooks::in_force(client, environment);
        let mut places = Vec::new();
        for hooks in &in_force {
            match hooks.inspect() {
                Ok(Installed { state: State::Absent, .. }) => continue,
                Ok(installed) => self.installed(hooks, &installed),
                Err(failure) => self.note("hook_configuration", Level::Fail, failure.to_string()),
            }
            places.push(shown(&hooks.target(), environment));
        }
        for file in in_force.iter().flat_map(Hooks::switch_files) {
            if let Some(name) = setup::plugin_enabled_in(&file) {
                self.plugin(&name, &in_force[0]);
                places.push(format!("the plugin {name}"));
            }
            if setup::is_broken(&file) && !places.contains(&shown(&file, environment)) {
                let detail = format!(
                    "{} does not parse, so shim cannot tell what it switches. Correct it.",
                    shown(&file, environment)
                );
                self.note("hook_activation", Level::Warn, detail);
            }
            if let Some(key) = setup::switched_off_in(&file) {
                let detail =
                    format!("`{key}` in {} turns shim's hooks off. Remove it.", shown(&file, environment));
                self.note("hook_activation", Level::Fail, detail);
            }
        }
        match places.len() {
            0 => self.note(
                "hook_configuration",
                Level::Fail,
                format!("No hooks are installed. Run `shim install {}`.", client.id()),
            ),
            1 => self.note("duplicate_hooks", Level::Pass, "No second install."),
            _ => self.note(
                "duplicate_hooks",
                Level::Fail,
                format!("Hooks come from {}, so events are inspected twice. Keep one.", places.join(" and ")),
            ),
        }
        if client == Client::Claude && self.has_module {
            self.claude_version(&in_force[0]);
        }
    }

    fn installed(&mut self, hooks: &Hooks, installed: &Installed) {
        let project = if hooks.scope == Scope::Project { " --project" } else { "" };
        let mend = format!("Run `shim install {}{project}`.", self.client.id());
        let (place, program) =
            (shown(&hooks.target(), self.environment), installed.program.as_deref().unwrap_or_default());
        let (level, detail) = match installed.state {
            State::Broken => {
                (Level::Fail, format!("The hooks in {place} call {program}, which is gone. {mend}"))
            }
            State::Outdated if installed.legacy => {
                (Level::Fail, format!("{place} holds the Python tool's hooks. {mend}"))
            }
            State::Outdated => (Level::Fail, format!("The hooks in {place} are old or incomplete. {mend}")),
            State::Installed | State::Absent => (Level::Pass, format!("The hooks are in {place}.")),
        };
        self.note("hook_configuration", level, detail);
        self.has_module |= hooks.has_own_files();
        for caution in cautions(self.client, hooks, self.environment) {
            self.note("client", Level::Warn, caution);
        }
        if let Some(path) = hooks.locate(program) {
            // A repository that was just cloned must not get a program of its choice run by a check.
            let is_own = Program::current(self.environment).is_ok_and(|own| own.path == path);
            if hooks.scope == Scope::User || program == "shim" || is_own {
                self.trial(&path, &mend);
            } else {
                self.note("runner", Level::Warn, format!("The project's hooks call {program}, which is not this shim, so it was not run. {mend}"));
            }
        }
        if self.client == Client::Codex && !installed.legacy {
            self.trust(&hooks.target());
        }
    }

    fn plugin(&mut self, name: &str, hooks: &Hooks) {
        if !name.starts_with("shim@") {
            return self.note(
                "legacy_names",
                Level::Fail,
                format!("The Python tool's plugin {name} is enabled. Uninstall it."),
            );
        }
        self.has_module = true;
        self.note("hook_configuration", Level::Pass, format!("The plugin {name} is enabled."));
        match hooks.locate("shim") {
            Some(path) => self.trial(&path, "Put this shim first on PATH."),
            None => self.note("runner", Level::Fail, "The plugin needs shim on PATH. Put it there."),
        }
        if self.client == Client::Codex {
            self.note(
                "hook_activation",
                Level::Warn,
                "Codex skips a plugin's hooks until you trust them. Check under /hooks.",
            );
        }
    }

    fn trial(&mut self, program: &Path, mend: &str) {
        match trial::run(program, self.client) {
            Ok(()) => {
                self.note("runner", Level::Pass, "The installed hook kept a made-up secret from the model.")
            }
            Err(fault) => self.note(
                "runner",
                Level::Fail,
                format!("{} {fault}. {mend}", shown(program, self.environment)),
            ),
        }
    }

    fn trust(&mut self, hook_file: &Path) {
        match setup::trust::untrusted_events(hook_file, self.environment).join(", ") {
            events if events.is_empty() => {
                self.note("hook_activation", Level::Pass, "Codex trusts the hooks.")
            }
            events => {
                let detail = format!(
                    "Codex skips these hooks, which you have not trusted: {events}. Start Codex and trust them under /hooks."
                );
                self.note("hook_activation", Level::Fail, detail);
            }
        }
    }

    fn claude_version(&mut self, hooks: &Hooks) {
        let ran = hooks
            .locate("claude")
            .and_then(|claude| std::process::Command::new(claude).arg("--version").output().ok());
        let said = ran.map(|ran| String::from_utf8_lossy(&ran.stdout).into_owned()).unwrap_or_default();
        let version: Vec<u32> = said.split([' ', '.']).map_while(|part| part.parse().ok()).collect();
        if !version.is_empty() && version[..] < MODULE_VERSION[..] {
            self.has_module = false;
            let known = MODULE_VERSION.map(|part| part.to_string()).join(".");
            self.note(
                "client",
                Level::Warn,
                format!("This Claude Code may ignore shim's plugin module. Update it to {known} or later."),
            );
        }
    }
}
