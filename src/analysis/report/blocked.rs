//! What `--block secret` refused. None of it was sent, so none of it is among a run's values.

use serde::Serialize;

use crate::detect::Entity;
use crate::record::{BlockReason, BlockedValue, Gap, Label, Run, ValueId};
use crate::terminal::counted;

#[derive(Default, Serialize)]
pub struct Blocked {
    pub requests: u64,
    pub credentials: Vec<BlockedCredential>,
    pub uninspected: Vec<BlockedUninspected>,
}

#[derive(Serialize)]
pub struct BlockedCredential {
    entity: Entity,
    rule: Label,
    vendor: Option<Label>,
    name: Option<Label>,
    file: Option<Label>,
    source: Label,
    requests: u64,
    #[serde(skip)]
    id: ValueId,
    #[serde(skip)]
    description: String,
}

#[derive(Serialize)]
pub struct BlockedUninspected {
    gap: Gap,
    /// Of the first such request.
    place: Label,
    requests: u64,
}

impl Blocked {
    pub(super) fn of(run: &Run) -> Self {
        let mut all = Self { requests: run.blocked.len() as u64, ..Self::default() };
        for blocked in &run.blocked {
            match &blocked.reason {
                BlockReason::Credentials(values) => values.iter().for_each(|value| all.count(value)),
                &BlockReason::Uninspected(gap) => match all.uninspected.iter_mut().find(|row| row.gap == gap)
                {
                    Some(row) => row.requests += 1,
                    None => all.uninspected.push(BlockedUninspected {
                        gap,
                        place: blocked.place.clone(),
                        requests: 1,
                    }),
                },
            }
        }
        all
    }

    fn count(&mut self, blocked: &BlockedValue) {
        let BlockedValue { value, source } = blocked;
        if let Some(row) = self.credentials.iter_mut().find(|row| row.id == value.id) {
            row.requests += 1;
            return;
        }
        self.credentials.push(BlockedCredential {
            entity: value.entity,
            rule: value.rule.clone(),
            vendor: value.vendor.clone(),
            name: value.best_name().cloned(),
            file: value.file.clone(),
            source: source.clone(),
            requests: 1,
            id: value.id,
            description: blocked.description(),
        });
    }

    /// One for each credential, and for each reason why a request could not be inspected.
    pub fn sentences(&self) -> Vec<String> {
        let credentials = self
            .credentials
            .iter()
            .map(|row| format!("{}, in {}.", row.description, counted(row.requests, "request")));
        let uninspected = self.uninspected.iter().map(|BlockedUninspected { gap, place, requests }| {
            format!(
                "{} to {place} could not be inspected: {}.",
                counted(*requests, "request"),
                gap.reason_to_block()
            )
        });
        credentials.chain(uninspected).collect()
    }
}
