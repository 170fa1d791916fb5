//! What `shim advise` says of a period.

use serde::Serialize;

use crate::analysis::advice::{
    Advice, LEAST_RUNS, Outcome, Period, Prediction, QuotaSaving, Reach, Settings, WhatIf,
};
use crate::failure::Result;

#[derive(Serialize)]
pub struct AdviceReport {
    pub runs: u64,
    pub spend_usd: f64,
    /// False if a model is unpriced or some usage is unknown: the spend is then a floor.
    pub spend_complete: bool,
    /// The sum of the advice's savings.
    pub saving_usd: f64,
    pub advice: Vec<Advice>,
    pub applied: Vec<Outcome>,
    pub quota: Vec<QuotaSaving>,
    pub what_if: Option<WhatIf>,
    /// The agents with too few runs for advice, and how many each has.
    #[serde(skip)]
    pub too_few: Vec<(&'static str, u64)>,
}

impl AdviceReport {
    pub fn of(
        period: &Period,
        settings: &dyn Settings,
        reach: Reach,
        applied: &[Prediction],
    ) -> Result<Self> {
        let taken: Vec<_> = applied.iter().map(|prediction| prediction.id).collect();
        let advice = period.advise(settings, reach, &taken)?;
        Ok(Self {
            runs: period.runs,
            spend_usd: super::rounded(period.spend_usd),
            spend_complete: period.is_complete,
            saving_usd: super::rounded(advice.iter().map(|row| row.saving_usd).sum()),
            quota: period.quota_savings(&advice),
            applied: period.check(applied)?,
            what_if: period.what_if()?,
            too_few: period
                .runs_by_client
                .clone()
                .into_iter()
                .filter(|(_, runs)| *runs < LEAST_RUNS.into())
                .collect(),
            advice,
        })
    }
}
