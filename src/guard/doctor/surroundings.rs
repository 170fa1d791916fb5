//! What `shim doctor CLIENT` checks besides the hooks: shim's settings, instruction files and routing.

use super::client::Doctor;
use super::openings;
use crate::failure::Result;
use crate::guard::hook::places_of_credentials;
use crate::project::Project;
use crate::settings::Settings;
use crate::terminal::{Level, shown};

impl Doctor<'_> {
    fn instructions(&mut self, project: &Project) {
        for place in places_of_credentials(self.agent, project, &[], self.environment) {
            let detail = format!(
                "Prompts are stopped, since a credential that no hook can mask is in {place}. Take it out."
            );
            self.note("instructions", Level::Warn, detail);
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
        let project =
            match loaded.and_then(|mut project| project.policy_failure.take().map_or(Ok(project), Err)) {
                Ok(project) => project,
                Err(failure) => {
                    let detail = format!("Prompts are stopped, since the settings are broken. {failure}");
                    return self.note("entity_settings", Level::Fail, detail);
                }
            };
        self.instructions(&project);
        let settings = project.settings;
        for (key, meant) in settings.misspelt_modes() {
            let detail = format!(
                "`{key}` under [mode] is taken for a tool's name. If you meant `{meant}`, correct it."
            );
            self.note("entity_settings", Level::Warn, detail);
        }
        self.openings = openings::of(&settings, self.agent);
        let gaps: Vec<_> = self.openings.iter().map(|opening| opening.cause.clone()).collect();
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
