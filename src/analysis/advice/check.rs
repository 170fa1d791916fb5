//! Whether an applied change took effect in the runs after it, and what it has saved. That is the replay
//! turned around: the later requests are priced with the waste put back.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::period::Period;
use super::ranking::Advice;
use super::replay::Scenario;
use super::target::{Rule, Target};
use super::trace::Trace;
use crate::agent::Client;
use crate::agent::fixes::Waste;
use crate::failure::Result;
use crate::record::Label;

/// What was expected of a change when it was applied. It is stored.
#[derive(Clone, Serialize, Deserialize)]
pub struct Prediction {
    pub id: u32,
    pub applied_at: Timestamp,
    pub title: String,
    client: Option<Client>,
    project: Option<Label>,
    targets: Vec<Target>,
    saving_usd: f64,
    /// Of what the runs that had the waste cost.
    share: f64,
    /// The tools by which a run of that kind is known.
    sign: Vec<Label>,
    /// Its tokens in one request: among the tools and the system prompt, and among the messages.
    size: [u64; 2],
}

#[derive(Serialize)]
pub struct Outcome {
    pub id: u32,
    pub rule_id: Rule,
    pub title: String,
    pub applied_at: Timestamp,
    /// Over the period that was read when it was applied.
    pub predicted_usd: f64,
    pub predicted_share: f64,
    /// The later runs that could show it. With none, the next three are null.
    pub runs: u64,
    pub saved_usd: Option<f64>,
    /// Of what those runs would have cost with none of the applied changes.
    pub saved_share: Option<f64>,
    /// Whether the last of them was free of the waste.
    pub works: Option<bool>,
}

impl Period<'_> {
    /// What these alone would have saved, each after those before it.
    pub fn predict(&self, chosen: &[&Advice], now: Timestamp) -> Result<Vec<Prediction>> {
        let proposals: Vec<_> = chosen.iter().map(|advice| advice.proposal.clone()).collect();
        let predict = |(index, advice): (usize, &&Advice)| {
            let (proposal, saving_usd) =
                (&proposals[index], self.savings(&proposals[..index], &proposals[index..=index])?[0]);
            Ok(Prediction {
                id: advice.id,
                applied_at: now,
                title: advice.title.clone(),
                client: advice.client,
                project: advice.project.clone(),
                targets: proposal
                    .targets
                    .iter()
                    .map(|(target, _)| self.names.targets.get(*target).clone())
                    .collect(),
                saving_usd,
                share: (saving_usd / proposal.evidence.spend).clamp(0.0, 1.0),
                sign: self.sign(&proposal.evidence),
                size: proposal.evidence.size(),
            })
        };
        chosen.iter().enumerate().map(predict).collect()
    }

    /// Changes come in the order in which they were undone.
    pub fn note_undone(&mut self, at: Timestamp, change: &Prediction) {
        self.undone_ms.extend(change.targets.iter().map(|target| (target.clone(), at.as_millisecond())));
    }

    pub fn check(&self, predictions: &[Prediction]) -> Result<Vec<Outcome>> {
        let mut outcomes: Vec<_> = predictions.iter().map(Outcome::before_any_run).collect();
        let mut would_have_cost = vec![0.0; predictions.len()];
        self.each_trace(|trace| {
            let results: Vec<_> =
                predictions.iter().map(|prediction| self.in_run(prediction, trace)).collect();
            let saved_by_all: f64 = results.iter().flatten().flatten().sum();
            for ((outcome, result), cost) in outcomes.iter_mut().zip(results).zip(&mut would_have_cost) {
                let Some(saved) = result else { continue };
                outcome.runs += 1;
                outcome.works = Some(saved.is_some());
                *outcome.saved_usd.get_or_insert(0.0) += saved.unwrap_or(0.0);
                *cost += trace.spend() + saved_by_all;
                outcome.saved_share = outcome.saved_usd.filter(|_| *cost > 0.0).map(|saved| saved / *cost);
            }
        })?;
        Ok(outcomes)
    }

    /// `None` if the run cannot show it. Otherwise what it saved there, unless the waste is still there.
    fn in_run(&self, prediction: &Prediction, trace: &Trace) -> Option<Option<f64>> {
        let has_sign =
            |toolset| prediction.sign.iter().all(|tool| self.names.toolsets.get(toolset).contains(tool));
        let is_in_scope = trace.client == prediction.client
            && trace.started_ms >= prediction.applied_at.as_millisecond()
            && prediction
                .project
                .as_ref()
                .is_none_or(|project| project == self.names.places.get(trace.place));
        let mut requests =
            trace.requests.iter().filter(|request| has_sign(trace.layout(request).toolset)).peekable();
        requests.peek().filter(|_| is_in_scope)?;
        let mut ids = prediction.targets.iter().filter_map(|target| self.names.targets.find(target));
        let target = prediction.targets.first()?;
        if let Some(id) = ids.find(|id| trace.sent.contains(id)) {
            // A client goes by bytes, so a result that it has cut can still have twice the tokens of its limit.
            let Some(&Waste::LongResults { over, .. }) = target.waste() else { return Some(None) };
            let mut stretches = trace.layouts.iter().flat_map(|layout| &layout.stretches);
            return stretches
                .any(|stretch| stretch.target == id && stretch.size > 2 * i64::from(over))
                .then_some(None);
        }
        let saved = match target.waste() {
            Some(&Waste::Lifetime { is_for_subagents, is_long }) => {
                let setting = usize::from(is_for_subagents);
                requests.find(|request| {
                    request.lifetime_setting() == setting && request.is_long_lived().is_some()
                })?;
                let mut before = Scenario::default();
                before.is_long_lived[setting] = Some(!is_long);
                before.spend(trace) - trace.spend()
            }
            _ if target.rule().is_in_setup() => requests
                .map(|request| {
                    let (rates, layout) = (trace.rates(request), trace.layout(request));
                    let rate_at =
                        |at: u64| rates.up_to(request.tokens, at + 1) - rates.up_to(request.tokens, at);
                    let among_messages = layout.tools_end.midpoint(layout.setup_end);
                    prediction.size[0] as f64 * rate_at(0)
                        + prediction.size[1] as f64 * rate_at(among_messages)
                })
                .sum(),
            // What was never sent or asked cannot be priced, so the predicted share stands in.
            _ => trace.spend() * prediction.share / (1.0 - prediction.share).max(f64::EPSILON),
        };
        Some(Some(saved))
    }
}

impl Outcome {
    pub fn before_any_run(prediction: &Prediction) -> Self {
        Self {
            id: prediction.id,
            rule_id: prediction.targets.first().map_or(Rule::UnusedTool, Target::rule),
            title: prediction.title.clone(),
            applied_at: prediction.applied_at,
            predicted_usd: prediction.saving_usd,
            predicted_share: prediction.share,
            runs: 0,
            saved_usd: None,
            saved_share: None,
            works: None,
        }
    }
}
