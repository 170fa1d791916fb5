//! What one settings file comes to, for people and as JSON.

use std::path::Path;

use serde::Serialize;

use crate::detect::{CustomEntry, Entities, Entity};
use crate::environment::Environment;
use crate::settings::Settings;
use crate::settings::allowlist::Conditions;
use crate::settings::file::SettingsFile;
use crate::terminal::{shown, word, wrapped};

const LABEL_WIDTH: usize = 14;

#[derive(Serialize)]
pub struct Overview {
    #[serde(flatten)]
    settings: Settings,
    disabled_entities: Entities,
    custom: Vec<CustomEntry>,
    /// Expired entries too, which the settings leave out.
    allowlist: Vec<Conditions>,
    changed: bool,
}

impl Overview {
    pub fn of(file: SettingsFile, changed: bool) -> Self {
        let allowlist = file.allowlist.iter().map(|entry| entry.conditions.clone()).collect();
        let settings = Settings::from_file(file, Default::default());
        let custom = settings.custom.iter().map(|custom| custom.entry().clone()).collect();
        let disabled_entities = settings.enabled_entities.iter().fold(Entities::ALL, Entities::without);
        Self { settings, disabled_entities, custom, allowlist, changed }
    }

    pub fn render(&self, path: &Path, environment: &Environment) -> String {
        let settings = &self.settings;
        let names = |entities: Entities| listed(entities.iter().map(Entity::name));
        let mut rows = vec![
            ("detected", names(settings.enabled_entities)),
            ("not detected", names(self.disabled_entities)),
        ];
        rows.extend(
            settings.entities.iter().map(|(tool, own)| ("for one tool", format!("{tool}: {}", names(*own)))),
        );
        rows.extend([
            ("custom", listed(self.custom.iter().map(|custom| &custom.name))),
            ("reveal", listed(settings.reveal.iter().map(|(entity, digits)| format!("{entity} {digits}")))),
            ("ledger", if settings.ledger { "on" } else { "off" }.to_owned()),
            ("diet", listed(settings.diet.iter().map(word))),
            ("markers", word(settings.markers)),
        ]);
        rows.extend(settings.mode.0.iter().map(|(name, mode)| ("mode", format!("{name}: {}", word(mode)))));
        rows.extend([
            ("action guard", word(settings.action_guard.profile)),
            ("scans fail on", word(settings.fail_on)),
        ]);
        // A query may hold a credential.
        let receiver = settings.export.otlp.iter().filter_map(|url| url.split('?').next());
        rows.extend(receiver.map(|url| ("exports to", url.to_owned())));
        rows.extend(self.allowlist.iter().zip(1..).map(|(entry, number)| {
            ("allowlist", format!("{number}. {entry}{}", if entry.has_expired() { " (expired)" } else { "" }))
        }));
        let absent = if path.exists() { "" } else { " (not there yet; the defaults apply)" };
        let heading = format!("{}{absent}\n", shown(path, environment));
        let row = |(label, text): &(&str, String)| {
            format!("  {label:LABEL_WIDTH$} {}\n", wrapped(text, LABEL_WIDTH + 3))
        };
        heading + &rows.iter().map(row).collect::<String>()
    }
}

fn listed(items: impl IntoIterator<Item = impl ToString>) -> String {
    let items: Vec<_> = items.into_iter().map(|item| item.to_string()).collect();
    if items.is_empty() { "none".to_owned() } else { items.join(", ") }
}
