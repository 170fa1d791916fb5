//! What one settings file comes to, for people and as JSON.

use std::collections::BTreeMap;
use std::path::Path;

use serde::Serialize;

use crate::cli::output::document;
use crate::detect::{CustomEntry, Entities, Entity, Reveal};
use crate::settings::allowlist::Conditions;
use crate::settings::file::SettingsFile;
use crate::settings::{ActionGuard, FailOn, Markers, Modes, Transform};
use crate::terminal::{printable, wrapped};

const LABEL_WIDTH: usize = 14;

#[derive(Serialize)]
pub struct Overview {
    enabled_entities: Entities,
    disabled_entities: Entities,
    entities: BTreeMap<String, Entities>,
    custom: Vec<CustomEntry>,
    reveal: Reveal,
    ledger: bool,
    diet: Vec<Transform>,
    markers: Markers,
    mode: Modes,
    action_guard: ActionGuard,
    fail_on: FailOn,
    allowlist: Vec<Conditions>,
    changed: bool,
}

impl Overview {
    pub fn of(file: SettingsFile, changed: bool) -> Self {
        let enabled_entities = file.enabled_entities.unwrap_or_default();
        Self {
            enabled_entities,
            disabled_entities: enabled_entities.iter().fold(Entities::ALL, Entities::without),
            entities: file.entities,
            custom: file.custom.0.iter().map(|custom| custom.entry().clone()).collect(),
            reveal: file.reveal,
            ledger: file.ledger,
            diet: file.diet.0,
            markers: file.markers,
            mode: file.mode,
            action_guard: file.action_guard.resolved(),
            fail_on: file.scan.fail_on.unwrap_or_default(),
            allowlist: file.allowlist.into_iter().map(|entry| entry.conditions).collect(),
            changed,
        }
    }

    pub fn document(&self) -> String {
        document("config", "ok", self)
    }

    pub fn render(&self, path: &Path) -> String {
        let names = |entities: Entities| listed(entities.iter().map(Entity::name));
        let mut rows =
            vec![("detected", names(self.enabled_entities)), ("not detected", names(self.disabled_entities))];
        rows.extend(
            self.entities.iter().map(|(tool, own)| ("for one tool", format!("{tool}: {}", names(*own)))),
        );
        rows.extend([
            ("custom", listed(self.custom.iter().map(|custom| &custom.name))),
            ("reveal", listed(self.reveal.iter().map(|(entity, digits)| format!("{entity} {digits}")))),
            ("ledger", if self.ledger { "on" } else { "off" }.to_owned()),
            ("diet", listed(self.diet.iter().map(word))),
            ("markers", word(&self.markers)),
        ]);
        rows.extend(self.mode.0.iter().map(|(name, mode)| ("mode", format!("{name}: {}", word(mode)))));
        rows.extend([
            ("action guard", word(&self.action_guard.profile)),
            ("scans fail on", word(&self.fail_on)),
        ]);
        rows.extend(self.allowlist.iter().zip(1..).map(|(entry, number)| {
            ("allowlist", format!("{number}. {entry}{}", if entry.has_expired() { " (expired)" } else { "" }))
        }));
        let absent = if path.exists() { "" } else { " (not there yet; the defaults apply)" };
        let heading = format!("{}{absent}\n", printable(&path.display().to_string()));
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

/// A choice as the settings file spells it.
fn word(choice: &impl Serialize) -> String {
    serde_json::to_string(choice).unwrap_or_default().replace('"', "")
}
