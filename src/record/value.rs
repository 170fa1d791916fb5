//! What is kept of a sensitive value: enough for a person to tell which one it is, and none of its text.

use serde::{Deserialize, Serialize};

use super::Label;
use crate::detect::Entity;

pub type ValueId = u32;

/// A distinct sensitive value, known only by its id, which is an ordinal. Its entry is written again when
/// a later text tells more of it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Value {
    pub id: ValueId,
    pub entity: Entity,
    pub rule: Label,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub vendor: Option<Label>,
    /// Its variable in a .env file or the environment, or the custom pattern that found it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub name: Option<Label>,
    /// The variable that a text assigned it to.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub variable: Option<Label>,
    /// The file that a credential is kept in.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub file: Option<Label>,
}

impl Value {
    /// Takes what `other`, the same value in another place, tells and this does not. True if there was any.
    pub fn complete_from(&mut self, other: &Self) -> bool {
        let mut has_changed = false;
        for (own, theirs) in [
            (&mut self.name, &other.name),
            (&mut self.variable, &other.variable),
            (&mut self.file, &other.file),
        ] {
            if own.is_none() && theirs.is_some() {
                own.clone_from(theirs);
                has_changed = true;
            }
        }
        has_changed
    }

    /// The variable that holds it, or the custom pattern that found it.
    pub fn best_name(&self) -> Option<&Label> {
        self.name.as_ref().or(self.variable.as_ref())
    }

    /// What the value is, as exactly as is known: `DEPLOY_TOKEN (GitHub token)`.
    fn what(&self) -> String {
        let rule_says_nothing = matches!(&*self.rule, "assignment" | "known-value" | "custom");
        match self.best_name() {
            None => self.kind(),
            Some(name) if rule_says_nothing => name.to_string(),
            Some(name) => format!("{name} ({})", self.kind()),
        }
    }

    /// For a narrow column: its name, or else its kind.
    pub fn briefly(&self) -> String {
        self.best_name().map_or_else(|| self.kind(), Label::to_string)
    }

    /// As [`Self::what`], and in which file, unless the `source` that will stand beside it says so.
    pub fn what_and_where(&self, source: &str) -> String {
        match self.file.as_deref().filter(|file| !source.ends_with(file)) {
            Some(file) => format!("{} in {file}", self.what()),
            None => self.what(),
        }
    }

    fn kind(&self) -> String {
        let words = self.rule.replace(['-', '_'], " ");
        if let Some(vendor) = &self.vendor {
            let kind =
                words.strip_prefix(&vendor.to_lowercase()).map(str::trim).filter(|kind| !kind.is_empty());
            return format!("{vendor} {}", kind.unwrap_or("credential"));
        }
        let kind = match self.entity {
            Entity::Secret if &*self.rule == "known-value" => "credential from .env or the environment",
            Entity::Secret | Entity::Custom => &words,
            Entity::DbUri => "database login",
            Entity::Email => "e-mail address",
            Entity::Phone => "phone number",
            Entity::CreditCard => "card number",
            Entity::Iban => "bank account",
            Entity::IpAddress => "IP address",
            Entity::MacAddress => "MAC address",
            Entity::UsSsn | Entity::TrNationalId => "national id",
            Entity::TrVkn => "tax number",
            Entity::TrLicensePlate => "licence plate",
        };
        kind.to_owned()
    }
}
