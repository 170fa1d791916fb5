//! The distinct sensitive values of a run: what each is, never what it says.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

use super::tally;
use crate::analysis::measure::{Channel, Profile, Verdict};
use crate::detect::Entity;
use crate::record::{Label, Run, Section};

#[derive(Serialize)]
pub struct Values {
    /// Distinct values that were sent, apart from those that the model wrote first.
    pub entities: BTreeMap<Entity, u64>,
    pub entities_by_section: BTreeMap<Section, BTreeMap<Entity, u64>>,
    /// Distinct values in the model's replies.
    pub response_entities: BTreeMap<Entity, u64>,
    pub round_trips: u64,
    /// The ids of the credentials that reached the provider.
    pub rotate: Vec<String>,
    /// Listed by `shim compare`.
    #[serde(skip)]
    pub rows: Vec<ValueRow>,
}

#[derive(Serialize)]
pub struct ValueRow {
    /// Such as `IBAN#2`, counted in the order that values first appeared.
    pub id: String,
    pub entity: Entity,
    pub rule: Label,
    pub vendor: Option<Label>,
    /// The variable that holds it, or the custom pattern that found it.
    pub name: Option<Label>,
    pub source: String,
    pub sources: Vec<String>,
    pub sections: BTreeSet<Section>,
    pub first_request: Option<u32>,
    pub times_sent: u64,
    pub returned_in: BTreeSet<Channel>,
    pub verdict: Verdict,
    #[serde(skip)]
    may_be_echo: bool,
}

impl ValueRow {
    /// A credential that the model wrote first is made up, unless it is one of the project's
    /// own or the model read something that we did not.
    pub fn should_be_rotated(&self) -> bool {
        self.entity.is_credential()
            && (self.verdict != Verdict::ModelOnly || self.name.is_some() || self.may_be_echo)
    }

    pub fn what(&self) -> String {
        describe(self.entity, &self.rule, self.vendor.as_deref(), self.name.as_deref())
    }
}

/// What a value is, as exactly as is known. `name` is its variable's or its custom pattern's.
pub fn describe(entity: Entity, rule: &str, vendor: Option<&str>, name: Option<&str>) -> String {
    let words = rule.replace(['-', '_'], " ");
    if let (None, Some(vendor)) = (name, vendor) {
        let kind = words.strip_prefix(&vendor.to_lowercase()).map(str::trim).filter(|kind| !kind.is_empty());
        return format!("{vendor} {}", kind.unwrap_or("credential"));
    }
    let kind = match entity {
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
    name.unwrap_or(kind).to_owned()
}

impl Values {
    pub(super) fn of(run: &Run, profile: &Profile<'_>) -> Self {
        let mut ordinals: BTreeMap<Entity, u32> = BTreeMap::new();
        let mut rows = Vec::new();
        for journey in profile.journeys() {
            let Some(value) = run.values.get(&journey.value) else { continue };
            let ordinal = ordinals.entry(value.entity).or_default();
            *ordinal += 1;
            rows.push(ValueRow {
                id: format!("{}#{ordinal}", value.entity),
                entity: value.entity,
                rule: value.rule.clone(),
                vendor: value.vendor.clone(),
                name: value.name.clone(),
                source: journey.sources.first().cloned().unwrap_or_default(),
                sources: journey.sources,
                sections: journey.sections,
                first_request: journey.first_request,
                times_sent: journey.times_sent,
                returned_in: journey.returned_in,
                verdict: journey.verdict,
                may_be_echo: journey.may_be_echo,
            });
        }
        let sent = || rows.iter().filter(|row| row.verdict != Verdict::ModelOnly);
        let in_section = |section| {
            (section, tally(sent().filter(|row| row.sections.contains(&section)).map(|row| row.entity)))
        };
        Self {
            entities: tally(sent().map(|row| row.entity)),
            entities_by_section: Section::ALL
                .into_iter()
                .map(in_section)
                .filter(|(_, counts)| !counts.is_empty())
                .collect(),
            response_entities: tally(
                rows.iter().filter(|row| !row.returned_in.is_empty()).map(|row| row.entity),
            ),
            round_trips: rows.iter().filter(|row| row.verdict == Verdict::RoundTrip).count() as u64,
            rotate: rows.iter().filter(|row| row.should_be_rotated()).map(|row| row.id.clone()).collect(),
            rows,
        }
    }
}
