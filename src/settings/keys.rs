//! The types of single keys and tables in a settings file.

use serde::{Deserialize, Deserializer, Serialize};

use crate::detect::{Custom, MAX_CUSTOM_PATTERNS, Severity};

/// What a hook does about a finding, from the mildest to the strictest.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Mode {
    Observe,
    Warn,
    Enforce,
}

/// A way to shrink a tool result.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Transform {
    Json,
    Html,
    Whitespace,
}

/// Who hears of text that gives the model orders.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Markers {
    /// The person, in the summary.
    #[default]
    Report,
    /// The model too.
    Note,
}

/// How hard the action guard is, from the mildest to the strictest.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Profile {
    Off,
    #[default]
    Audit,
    Recommended,
    Strict,
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize)]
pub struct ActionGuard {
    pub profile: Profile,
    pub allow: Vec<String>,
    pub deny: Vec<String>,
}

/// `[action_guard]` as written: a policy that names no profile must not raise the user's `off`.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ActionGuardTable {
    profile: Option<Profile>,
    allow: Vec<String>,
    deny: Vec<String>,
}

impl ActionGuardTable {
    pub fn resolved(self) -> ActionGuard {
        ActionGuard { profile: self.profile.unwrap_or_default(), allow: self.allow, deny: self.deny }
    }
}

impl ActionGuard {
    pub(super) fn tighten(&mut self, policy: ActionGuardTable) {
        self.profile = self.profile.max(policy.profile.unwrap_or(Profile::Off));
        self.deny.extend(policy.deny);
    }
}

/// `[scan]`: what only path scans read.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ScanTable {
    pub fail_on: Option<FailOn>,
    /// The key of a project's value hashes. Everyone who scans the project needs it, so it is public.
    pub hash_seed: Option<String>,
}

/// `[export]`: where each run goes as it ends. Only the user's own file is asked.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Export {
    pub otlp: Option<String>,
    #[serde(rename = "as")]
    pub name: Option<String>,
    pub paths: bool,
}

/// The lowest severity that fails a path scan.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum FailOn {
    Low,
    Medium,
    #[default]
    High,
    Critical,
    Never,
}

impl FailOn {
    pub fn is_met_by(self, severity: Severity) -> bool {
        match self {
            Self::Low => true,
            Self::Medium => severity >= Severity::Medium,
            Self::High => severity >= Severity::High,
            Self::Critical => severity == Severity::Critical,
            Self::Never => false,
        }
    }
}

/// `diet`: `true`, `false` or a list of transforms.
pub struct Diet(pub Vec<Transform>);

impl Default for Diet {
    /// Only what is lossless.
    fn default() -> Self {
        Self(vec![Transform::Json])
    }
}

impl<'de> Deserialize<'de> for Diet {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        #[derive(Deserialize)]
        #[serde(untagged, expecting = r#"expected true, false or a list of "json", "html" and "whitespace""#)]
        enum Written {
            Switch(bool),
            List(Vec<Transform>),
        }
        Ok(match Written::deserialize(deserializer)? {
            Written::Switch(true) => Self::default(),
            Written::Switch(false) => Self(Vec::new()),
            Written::List(transforms) => Self(transforms),
        })
    }
}

/// The `[[custom]]` tables: not too many, and each with a name of its own.
#[derive(Default, Deserialize)]
#[serde(try_from = "Vec<Custom>")]
pub struct CustomList(pub Vec<Custom>);

impl TryFrom<Vec<Custom>> for CustomList {
    type Error = String;

    fn try_from(list: Vec<Custom>) -> Result<Self, String> {
        if list.len() > MAX_CUSTOM_PATTERNS {
            return Err(format!("there can be at most {MAX_CUSTOM_PATTERNS} custom patterns"));
        }
        for (index, custom) in list.iter().enumerate() {
            if list[..index].iter().any(|earlier| earlier.name() == custom.name()) {
                return Err(format!("two custom patterns are named {}", custom.name()));
            }
        }
        Ok(Self(list))
    }
}
