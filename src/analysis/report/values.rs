//! The distinct sensitive values of a run: what each is, never what it says.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

use super::tally;
use crate::analysis::measure::{Channel, Journey, Profile, Verdict};
use crate::detect::Entity;
use crate::record::{Label, Run, Section, Value};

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

/// One value, and an `Extent` that says how far it went: in one run, or over many conversations.
#[derive(Serialize)]
pub struct ValueRow<Extent = InRun> {
    /// Such as `IBAN#2`, counted in the order that values first appeared.
    pub id: String,
    pub entity: Entity,
    pub rule: Label,
    pub vendor: Option<Label>,
    /// The variable that holds it, or the custom pattern that found it.
    pub name: Option<Label>,
    /// The file that a credential is kept in.
    pub file: Option<Label>,
    pub source: String,
    pub sources: Vec<String>,
    pub verdict: Verdict,
    #[serde(flatten)]
    pub extent: Extent,
    #[serde(skip)]
    may_be_echo: bool,
    #[serde(skip)]
    value: Value,
}

#[derive(Serialize)]
pub struct InRun {
    pub sections: BTreeSet<Section>,
    pub first_request: Option<u32>,
    pub times_sent: u64,
    pub returned_in: BTreeSet<Channel>,
}

impl<Extent> ValueRow<Extent> {
    /// `ordinals` counts the rows of each entity so far.
    pub fn new(
        value: &Value,
        journey: &Journey,
        ordinals: &mut BTreeMap<Entity, u64>,
        extent: Extent,
    ) -> Self {
        let Value { entity, rule, vendor, file, .. } = value.clone();
        let name = value.best_name().cloned();
        let ordinal = ordinals.entry(entity).or_default();
        *ordinal += 1;
        let model = (journey.verdict == Verdict::ModelOnly).then(|| "model".to_owned());
        let sources: Vec<_> =
            model.into_iter().chain(journey.sources.iter().map(|source| source.name.clone())).collect();
        let source = sources.first().cloned().unwrap_or_default();
        let id = format!("{entity}#{ordinal}");
        let Journey { verdict, may_be_echo, .. } = *journey;
        Self {
            id,
            entity,
            rule,
            vendor,
            name,
            file,
            source,
            sources,
            verdict,
            extent,
            may_be_echo,
            value: value.clone(),
        }
    }

    /// A credential that the model wrote first is made up, unless it is one of the project's
    /// own or the model read something that we did not.
    pub fn should_be_rotated(&self) -> bool {
        self.entity.is_credential()
            && (self.verdict != Verdict::ModelOnly || self.value.name.is_some() || self.may_be_echo)
    }

    /// The value's name, or else its kind.
    pub fn what(&self) -> String {
        self.value.briefly()
    }

    /// A credential's variable, vendor and file, to stand before its source.
    pub fn what_and_where(&self) -> String {
        self.value.what_and_where(&self.source)
    }
}

impl Values {
    pub(super) fn of(run: &Run, profile: &Profile<'_>) -> Self {
        let mut ordinals = BTreeMap::new();
        let mut rows = Vec::new();
        for journey in profile.journeys() {
            let Some(value) = run.values.get(&journey.value) else { continue };
            let Journey { sections, first_request, times_sent, returned_in, .. } = journey.clone();
            let extent = InRun { sections, first_request, times_sent, returned_in };
            rows.push(ValueRow::new(value, &journey, &mut ordinals, extent));
        }
        let sent = || rows.iter().filter(|row| row.verdict != Verdict::ModelOnly);
        let in_section = |section| {
            (
                section,
                tally(sent().filter(|row| row.extent.sections.contains(&section)).map(|row| row.entity)),
            )
        };
        Self {
            entities: tally(sent().map(|row| row.entity)),
            entities_by_section: Section::ALL
                .into_iter()
                .map(in_section)
                .filter(|(_, counts)| !counts.is_empty())
                .collect(),
            response_entities: tally(
                rows.iter().filter(|row| !row.extent.returned_in.is_empty()).map(|row| row.entity),
            ),
            round_trips: rows.iter().filter(|row| row.verdict == Verdict::RoundTrip).count() as u64,
            rotate: rows.iter().filter(|row| row.should_be_rotated()).map(|row| row.id.clone()).collect(),
            rows,
        }
    }
}
