//! The user's settings file and a project's policy, read into one typed value.

pub mod allowlist;
pub mod edit;
pub mod file;
pub mod keys;
mod modes;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

pub use allowlist::Allowlist;
use allowlist::HashKey;
use file::SettingsFile;
pub use keys::{ActionGuard, Export, FailOn, Markers, Mode, Profile, Transform};
use modes::ModeKey;
pub use modes::{Direction, Modes};

use crate::detect::{Custom, Detector, Entities, Entity, Finding, Reveal, canonical};
use crate::environment::Environment;
use crate::failure::Result;

#[derive(Clone, serde::Serialize)]
pub struct Settings {
    pub enabled_entities: Entities,
    /// Keep hook records after their conversation ends.
    pub ledger: bool,
    pub diet: Vec<Transform>,
    pub markers: Markers,
    pub reveal: Reveal,
    /// `[entities]`: what to look for in one tool or event, in place of `enabled_entities`.
    pub entities: BTreeMap<String, Entities>,
    #[serde(skip)]
    pub custom: Arc<[Custom]>,
    /// The user's `[mode]`. Look a mode up with [`Settings::mode_for`], which also heeds the project.
    pub mode: Modes,
    #[serde(skip)]
    pub allowlist: Allowlist,
    pub action_guard: ActionGuard,
    pub fail_on: FailOn,
    pub export: Export,
    #[serde(skip)]
    policy_mode: Vec<Modes>,
}

impl Default for Settings {
    fn default() -> Self {
        Self::from_file(SettingsFile::default(), Allowlist::default())
    }
}

impl Settings {
    /// The user's file: `$SHIM_CONFIG`, or `config.toml` in the settings folder.
    pub fn path(environment: &Environment) -> PathBuf {
        let named = environment.var("SHIM_CONFIG").map(|path| environment.cwd().join(path));
        named.unwrap_or_else(|| environment.config_dir().join("config.toml"))
    }

    /// The user's settings. No file means the defaults.
    pub fn load(environment: &Environment) -> Result<Self> {
        let mut file = SettingsFile::read(&Self::path(environment))?;
        let allowlist = Allowlist::of_user(std::mem::take(&mut file.allowlist), environment)?;
        Ok(Self::from_file(file, allowlist))
    }

    /// For path scans, which the policy at `path` governs: it may also loosen them.
    pub fn governed_by(mut self, path: &Path) -> Result<Self> {
        let policy = SettingsFile::read(path)?;
        self.enabled_entities = policy.enabled_entities.unwrap_or(self.enabled_entities);
        self.fail_on = policy.scan.fail_on.unwrap_or(self.fail_on);
        self.add_custom(policy.custom.0);
        let key = policy.scan.hash_seed.map(|seed| HashKey::new(seed.as_bytes()));
        self.allowlist.add(policy.allowlist, path.parent().unwrap_or(path), key);
        Ok(self)
    }

    pub fn from_file(file: SettingsFile, allowlist: Allowlist) -> Self {
        Self {
            enabled_entities: file.enabled_entities.unwrap_or_default(),
            ledger: file.ledger,
            diet: file.diet.0,
            markers: file.markers,
            reveal: file.reveal,
            entities: file.entities,
            custom: file.custom.0.into(),
            mode: file.mode,
            allowlist,
            action_guard: file.action_guard.resolved(),
            fail_on: file.scan.fail_on.unwrap_or_default(),
            export: file.export,
            policy_mode: Vec::new(),
        }
    }

    /// Takes from the policy at `path` only what finds more or refuses more.
    pub fn tighten(&mut self, path: &Path) -> Result<()> {
        let policy = SettingsFile::read(path)?;
        for (tool, wanted) in policy.entities {
            let own = self.entities.entry(tool).or_insert(self.enabled_entities);
            *own = own.union(wanted);
        }
        let mut everywhere = policy.enabled_entities.unwrap_or(Entities::NONE);
        if !policy.custom.0.is_empty() {
            everywhere = everywhere.with(Entity::Custom);
        }
        for entities in self.entities.values_mut().chain([&mut self.enabled_entities]) {
            *entities = entities.union(everywhere);
        }
        self.add_custom(policy.custom.0);
        self.policy_mode.push(policy.mode);
        self.action_guard.tighten(policy.action_guard);
        Ok(())
    }

    fn add_custom(&mut self, more: Vec<Custom>) {
        self.custom = self.custom.iter().cloned().chain(more).collect();
    }

    pub fn detector(&self) -> Detector {
        self.detector_for(&[])
    }

    /// The detector for the first of `names` (a tool, then an event) that `[entities]` lists.
    pub fn detector_for(&self, names: &[&str]) -> Detector {
        let listed = names.iter().find_map(|name| self.entities.get(*name));
        Detector::new(*listed.unwrap_or(&self.enabled_entities)).with_custom(self.custom.clone())
    }

    /// The mode for a text that a tool or an event of these `names` sends in `direction`. A project's
    /// policy can only raise it.
    pub fn mode_for(&self, names: &[&str], direction: Direction, built_in: Mode) -> Mode {
        let own = self.mode.get(names, direction).unwrap_or(built_in);
        self.policy_mode.iter().filter_map(|modes| modes.get(names, direction)).fold(own, Ord::max)
    }

    /// Each key under `[mode]` that is probably misspelt, with the right spelling.
    pub fn misspelt_modes(&self) -> impl Iterator<Item = (&str, &'static str)> {
        self.policy_mode.iter().chain([&self.mode]).flat_map(Modes::misspellings)
    }

    /// The tools and events that the user's `[mode]` names.
    pub fn names_with_a_mode(&self) -> impl Iterator<Item = &str> {
        self.mode
            .0
            .keys()
            .filter_map(|key| if let ModeKey::Name(name) = key { Some(name.as_str()) } else { None })
    }

    /// Whether the allowlist excuses a finding of `detector` in `text`, which came from the file `path`.
    pub fn allows(&self, detector: &Detector, finding: &Finding, text: &[u8], path: Option<&Path>) -> bool {
        !self.allowlist.is_empty()
            && self.allowlist.allows(finding.entity, detector.rule(finding), path, &canonical(finding, text))
    }
}
