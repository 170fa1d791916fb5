//! What `shim doctor CLIENT` checks besides the hooks: shim's settings, instruction files and routing.

use super::client::Doctor;
use super::holds_a_credential;
use crate::detect::Entities;
use crate::failure::Result;
use crate::project::Project;
use crate::settings::{Direction, Mode, Settings};
use crate::terminal::{Level, shown};

impl Doctor<'_> {
    /// Where no hook sees instruction files, they can at least be looked at now.
    pub(super) fn instructions(&mut self) {
        let names = self.agent.hooks.unseen_instructions;
        let cwd = self.environment.cwd();
        let top = crate::project::root(cwd);
        let folders = cwd.ancestors().take_while(|folder| folder.starts_with(top));
        for file in folders
            .flat_map(|folder| names.iter().map(|name| folder.join(name)))
            .filter(|file| file.is_file())
        {
            if holds_a_credential(&file) {
                let detail = format!(
                    "{} holds a credential, and no hook can keep it from the model. Take it out.",
                    shown(&file, self.environment)
                );
                self.note("instructions", Level::Warn, detail);
            }
        }
    }

    pub(super) fn watch(&mut self) {
        let warnings = self.agent.client.watch_warnings(self.environment);
        if warnings.is_empty() && self.agent.client.agent().package.is_some() {
            self.note("watch", Level::Pass, "Nothing here would take traffic past `shim watch`.");
        }
        warnings.into_iter().for_each(|warning| self.note("watch", Level::Warn, warning));
    }

    pub(super) fn settings(&mut self, loaded: Result<Settings>) {
        let loaded = loaded.map(|own| Project::open(own, self.environment.cwd(), self.environment));
        let settings =
            match loaded.and_then(|project| project.policy_failure.map_or(Ok(project.settings), Err)) {
                Ok(settings) => settings,
                Err(failure) => {
                    return self.note(
                        "entity_settings",
                        Level::Fail,
                        format!("Prompts are stopped, since the settings are broken. {failure}"),
                    );
                }
            };
        for (key, meant) in settings.misspelt_modes() {
            let detail = format!(
                "`{key}` under [mode] is taken for a tool's name. If you meant `{meant}`, correct it."
            );
            self.note("entity_settings", Level::Warn, detail);
        }
        let modes = [Direction::UserPrompt, Direction::Inbound, Direction::Outbound]
            .into_iter()
            .filter(|direction| settings.mode_for(&[], *direction, Mode::Enforce) < Mode::Enforce)
            .map(|direction| format!("{direction} is not enforced"));
        let off = Entities::CREDENTIALS.iter().filter(|entity| !settings.enabled_entities.contains(*entity));
        let gaps: Vec<_> = modes.chain(off.map(|entity| format!("{entity} is off"))).collect();
        if gaps.is_empty() {
            self.note("entity_settings", Level::Pass, "The settings are valid.");
        } else {
            let file = shown(&Settings::path(self.environment), self.environment);
            self.note(
                "entity_settings",
                Level::Warn,
                format!("Credentials can pass: {}. Change that in {file}.", gaps.join(", ")),
            );
        }
        let folder = self.environment.state_dir();
        let nearest = folder.ancestors().find(|above| above.exists()).unwrap_or(&folder);
        if let Err(cause) = tempfile::tempfile_in(nearest) {
            let detail = format!(
                "Whatever holds a finding is withheld, since {} cannot be written ({cause}). Make it writable.",
                folder.display()
            );
            self.note("session_record", Level::Fail, detail);
        }
    }
}
