//! `shim doctor CLIENT`: whether its hooks are there and work, and what they cover.

use std::path::Path;

use super::openings::Opening;
use super::{Check, trial};
use crate::agent::HookedAgent;
use crate::agent::hook::coverage::{Channel, Cover};
use crate::agent::hook::layout::Review;
use crate::environment::Environment;
use crate::failure::Result;
use crate::settings::Settings;
use crate::setup::target::Program;
use crate::setup::{self, Hooks, Installed, Scope, State};
use crate::terminal::{Level, shown};

/// What a person should know about hooks that are otherwise in order.
pub fn cautions(hooks: &Hooks) -> Vec<String> {
    let agent = hooks.folder.agent;
    let (title, layout) = (agent.title(), &agent.hooks.layout);
    let mut cautions = Vec::new();
    if hooks.scope == Scope::Project && layout.needs_trusted_folder {
        cautions.push(format!("{title} loads a project's hooks in full only once you have trusted the folder. Trust it before you rely on them."));
    }
    if !agent.hooks.is_tested {
        cautions.push(format!("shim's hooks follow {title}'s published format, and have not been run against {title}. Try them with a made-up key."));
    }
    cautions
}

/// Why the client would skip the file that holds the hooks, if it would.
pub fn skipped_file(hooks: &Hooks, environment: &Environment) -> Option<String> {
    let agent = hooks.folder.agent;
    agent.hooks.layout.hook_file.as_ref().filter(|file| !file.allows_comments)?;
    let text = crate::files::read_text(&hooks.target()).ok().filter(|text| !text.trim().is_empty())?;
    serde_json::from_str::<serde::de::IgnoredAny>(&text).err()?;
    let (file, title) = (shown(&hooks.target(), environment), agent.title());
    Some(format!(
        "{file} holds comments or trailing commas, for which {title} may skip the whole file. Make it plain JSON."
    ))
}

/// A warning, if shim's hooks also reach the agent from somewhere other than `hooks`.
pub fn second_install(hooks: &Hooks, environment: &Environment) -> Option<String> {
    let in_force = Hooks::in_force(hooks.folder.agent, environment);
    let is_installed = |other: &&Hooks| other.inspect().is_ok_and(|found| found.state != State::Absent);
    let other = in_force.iter().filter(|other| other.target() != hooks.target()).find(is_installed);
    let place = match in_force.iter().find_map(Hooks::marketplace_plugin) {
        Some(name) => format!("the plugin {name}"),
        None => shown(&other?.target(), environment),
    };
    Some(format!(
        "shim's hooks also come from {place}, so each event is inspected twice. Remove one of the two."
    ))
}

pub struct Doctor<'a> {
    pub checks: Vec<Check>,
    pub(super) agent: HookedAgent,
    pub(super) environment: &'a Environment,
    has_plugin: bool,
    pub(super) openings: Vec<Opening>,
}

impl<'a> Doctor<'a> {
    pub fn examine(agent: HookedAgent, settings: Result<Settings>, environment: &'a Environment) -> Self {
        let mut doctor =
            Self { checks: Vec::new(), agent, environment, has_plugin: false, openings: Vec::new() };
        doctor.hooks();
        doctor.settings(settings);
        doctor.watch();
        doctor
    }

    pub fn has_failed(&self) -> bool {
        self.checks.iter().any(|check| check.level == Level::Fail)
    }

    /// What the hooks cover now or, if a check has failed, once that is mended.
    pub fn channels(&self) -> Vec<(Channel, Cover)> {
        let hooks = self.agent.hooks;
        let possible = if self.has_plugin || self.has_failed() {
            &hooks.coverage
        } else {
            hooks.coverage_without_plugin()
        };
        let mut channels = possible.channels();
        for (channel, cover) in &mut channels {
            let opened = self.openings.iter().filter(|opening| opening.channels.contains(channel));
            *cover = opened.map(|opening| opening.cover).fold(*cover, Cover::max);
        }
        channels
    }

    /// Whether the settings open a channel that the hooks could close.
    pub fn settings_open_a_channel(&self) -> bool {
        self.openings.iter().any(|opening| !opening.channels.is_empty())
    }

    pub(super) fn note(&mut self, name: &'static str, level: Level, detail: impl Into<String>) {
        self.checks.push(Check::new(name, level, detail));
    }

    fn hooks(&mut self) {
        let environment = self.environment;
        let in_force = Hooks::in_force(self.agent, environment);
        let mut places = Vec::new();
        for hooks in &in_force {
            match hooks.inspect() {
                Ok(Installed { state: State::Absent, .. }) => continue,
                Ok(installed) => self.installed(hooks, &installed),
                Err(failure) => self.note("hook_configuration", Level::Fail, failure.to_string()),
            }
            places.push(shown(&hooks.target(), environment));
        }
        for file in in_force.iter().flat_map(|hooks| hooks.folder.switch_files()) {
            if let Some(name) = setup::plugin_enabled_in(&file) {
                self.marketplace_plugin(&name, &in_force[0]);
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
                format!("No hooks are installed. Run `shim install {}`.", self.agent.id()),
            ),
            1 => self.note("duplicate_hooks", Level::Pass, "No second install."),
            _ => self.note(
                "duplicate_hooks",
                Level::Fail,
                format!("Hooks come from {}, so events are inspected twice. Keep one.", places.join(" and ")),
            ),
        }
        if self.has_plugin
            && let Some(plugin) = self.agent.hooks.optional_plugin()
        {
            self.plugin_version(&in_force[0], plugin.first_version);
        }
    }

    fn installed(&mut self, hooks: &Hooks, installed: &Installed) {
        let project = if hooks.scope == Scope::Project { " --project" } else { "" };
        let mend = format!("Run `shim install {}{project}`.", self.agent.id());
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
        self.has_plugin |= hooks.has_plugin_files();
        if let Some(cause) = skipped_file(hooks, self.environment) {
            self.note("client", Level::Fail, cause);
        }
        for fault in self.faults_in(hooks).unwrap_or_default() {
            let detail = format!(
                "{} skips {place} and the hooks in it, because of {fault}. Correct that.",
                self.agent.title()
            );
            self.note("client", Level::Fail, detail);
        }
        for caution in cautions(hooks) {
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
        if !installed.legacy
            && let Some(review) = &self.agent.hooks.layout.review
        {
            self.review(hooks, review);
        }
    }

    fn faults_in(&self, hooks: &Hooks) -> Option<Vec<String>> {
        let ask = self.agent.hooks.layout.hook_file.as_ref()?.faults?;
        let settings = serde_json::from_str(&crate::files::read_text(&hooks.target()).ok()?).ok()?;
        Some(ask(&hooks.locate(self.agent.id())?, settings))
    }

    fn marketplace_plugin(&mut self, name: &str, hooks: &Hooks) {
        if !name.starts_with("shim@") {
            return self.note(
                "legacy_names",
                Level::Fail,
                format!("The Python tool's plugin {name} is enabled. Uninstall it."),
            );
        }
        self.has_plugin = true;
        self.note("hook_configuration", Level::Pass, format!("The plugin {name} is enabled."));
        match hooks.locate("shim") {
            Some(path) => self.trial(&path, "Put this shim first on PATH."),
            None => self.note("runner", Level::Fail, "The plugin needs shim on PATH. Put it there."),
        }
        if let Some(Review { command, .. }) = self.agent.hooks.layout.review {
            let detail = format!(
                "{} skips a plugin's hooks until you trust them. Check under {command}.",
                self.agent.title()
            );
            self.note("hook_activation", Level::Warn, detail);
        }
    }

    fn trial(&mut self, program: &Path, mend: &str) {
        match trial::run(program, self.agent) {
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

    fn review(&mut self, hooks: &Hooks, review: &Review) {
        let title = self.agent.title();
        let events = hooks.unreviewed_events(review).join(", ");
        if events.is_empty() {
            self.note("hook_activation", Level::Pass, format!("{title} trusts the hooks."));
        } else {
            let detail = format!(
                "{title} skips these hooks, which you have not trusted: {events}. Start {title} and trust them under {}.",
                review.command
            );
            self.note("hook_activation", Level::Fail, detail);
        }
    }

    fn plugin_version(&mut self, hooks: &Hooks, first_version: [u32; 3]) {
        let program = hooks.locate(self.agent.id());
        let ran =
            program.and_then(|program| std::process::Command::new(program).arg("--version").output().ok());
        let said = ran.map(|ran| String::from_utf8_lossy(&ran.stdout).into_owned()).unwrap_or_default();
        let version: Vec<u32> = said.split([' ', '.']).map_while(|part| part.parse().ok()).collect();
        if !version.is_empty() && version[..] < first_version[..] {
            self.has_plugin = false;
            let known = first_version.map(|part| part.to_string()).join(".");
            let detail = format!(
                "This {} may ignore shim's plugin module. Update it to {known} or later.",
                self.agent.title()
            );
            self.note("client", Level::Warn, detail);
        }
    }
}
