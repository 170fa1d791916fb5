//! A row for each model call.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::Serialize;

use super::{rounded, spenders, sum_known, troubles};
use crate::analysis::measure::{Part, Profile, Repeat};
use crate::analysis::pricing::Cost;
use crate::record::{Basis, Exchange, Gap, Label, Outcome, PartKind, Purpose, Section, Tokens};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum UsageStatus {
    Known,
    Partial,
    Unavailable,
}

#[derive(Serialize)]
pub struct ExchangeRow {
    pub request: u32,
    pub turn: u32,
    pub started_at: Timestamp,
    pub host: Label,
    pub model: Option<Label>,
    pub purpose: Purpose,
    pub agent: Option<Label>,
    /// Its name in `by_agent`.
    #[serde(skip)]
    pub spender: String,
    pub auth_route: Basis,
    pub status: Option<u16>,
    pub error: Option<String>,
    pub usage_status: UsageStatus,
    pub stop_reason: Option<Label>,
    pub cut_off: bool,
    /// For the whole call, other models included.
    pub spend_usd: Option<f64>,
    pub usage: Option<UsageRow>,
    /// The reply did not say what it read from a cache, so `usage` has all of the input as uncached.
    pub cache_unknown: bool,
    pub other_models: Vec<OtherModel>,
    pub tier: Option<Label>,
    pub web_searches: u64,
    pub tokens_by_section: BTreeMap<Section, u64>,
    /// The request that it continues, if that is in the same run.
    pub after_request: Option<u32>,
    /// What it holds that that one did not, the most first.
    pub added: Vec<AddedPart>,
    /// How much of the `other` section the provider read in passes after the first.
    #[serde(skip)]
    pub later_pass_tokens: u64,
    pub request_bytes: Option<u64>,
    pub first_token_ms: Option<u32>,
    pub duration_ms: Option<u32>,
    pub repeat: Option<Repeat>,
    pub gaps: Vec<Gap>,
}

#[derive(Serialize)]
pub struct AddedPart {
    pub kind: PartKind,
    pub name: Label,
    pub tokens: u64,
}

#[derive(Clone, Copy, Serialize)]
pub struct UsageRow {
    /// Uncached.
    pub input_tokens: u64,
    pub cache_read_input_tokens: u64,
    pub cache_creation_input_tokens: u64,
    pub cache_creation_1h_input_tokens: u64,
    pub output_tokens: u64,
}

impl From<Tokens> for UsageRow {
    fn from(tokens: Tokens) -> Self {
        Self {
            input_tokens: tokens.fresh,
            cache_read_input_tokens: tokens.read,
            cache_creation_input_tokens: tokens.written,
            cache_creation_1h_input_tokens: tokens.written_long,
            output_tokens: tokens.output,
        }
    }
}

#[derive(Serialize)]
pub struct OtherModel {
    pub model: Label,
    pub usage: UsageRow,
    pub spend_usd: Option<f64>,
}

pub(super) fn rows(
    profile: &Profile<'_>,
    costs: &[Option<Cost>],
    sections: &[[u64; Section::ALL.len()]],
    turns: &[u32],
) -> Vec<ExchangeRow> {
    let (run, repeats) = (profile.run(), profile.repeats());
    let (names, spenders) = (spenders::subagent_names(run), spenders::agent_names(run));
    let added = |(part, tokens): (&Part, u64)| AddedPart { kind: part.kind, name: part.name.clone(), tokens };
    let row = |(index, exchange): (usize, &Exchange)| {
        let (call, reply, usage) = (&exchange.call, exchange.reply.as_ref(), exchange.usage());
        let name = call.agent_id.as_ref().and_then(|id| names.get(id).copied());
        ExchangeRow {
            request: call.number,
            turn: turns[index],
            started_at: call.at,
            host: call.host.clone(),
            model: exchange.model().cloned(),
            purpose: exchange.purpose(),
            agent: name.or(call.agent_type.as_ref()).or(call.agent_id.as_ref()).cloned(),
            spender: spenders[index].clone(),
            auth_route: call.basis,
            status: reply.and_then(|reply| reply.status),
            error: troubles::name(exchange).map(|(name, _)| name),
            usage_status: usage.map_or(UsageStatus::Unavailable, |usage| {
                if usage.partial { UsageStatus::Partial } else { UsageStatus::Known }
            }),
            stop_reason: reply.and_then(|reply| reply.stop_reason.clone()),
            // A request for no output ends at its limit by design.
            cut_off: exchange.outcome() == Some(&Outcome::CutOff) && exchange.purpose() != Purpose::Prewarm,
            spend_usd: costs[index].as_ref().and_then(Cost::known).map(rounded),
            usage: usage.map(|usage| {
                usage
                    .passes
                    .iter()
                    .filter(|pass| pass.model.is_none())
                    .map(|pass| pass.tokens)
                    .sum::<Tokens>()
                    .into()
            }),
            cache_unknown: usage.is_some_and(|usage| usage.cache_unknown),
            other_models: other_models(exchange, costs[index].as_ref()),
            tier: usage.and_then(|usage| usage.tier.clone()),
            web_searches: usage.map_or(0, |usage| usage.web_searches),
            tokens_by_section: Section::ALL.into_iter().zip(sections[index]).collect(),
            after_request: profile.previous(index).map(|earlier| run.exchanges[earlier].call.number),
            added: profile.added(index).into_iter().map(added).collect(),
            later_pass_tokens: usage.map_or(0, |usage| usage.total().input() - usage.first().input()),
            request_bytes: exchange.request.as_ref().map(|request| request.bytes),
            first_token_ms: reply.and_then(|reply| reply.first_token_ms),
            duration_ms: reply.map(|reply| reply.milliseconds),
            repeat: repeats[index],
            gaps: exchange.gaps(),
        }
    };
    run.exchanges.iter().enumerate().map(row).collect()
}

fn other_models(exchange: &Exchange, cost: Option<&Cost>) -> Vec<OtherModel> {
    let mut models: BTreeMap<Label, (Tokens, Option<f64>)> = BTreeMap::new();
    for (usage, cost) in exchange.usage().zip(cost).iter().flat_map(|(usage, cost)| {
        usage.passes.iter().enumerate().map(|(index, pass)| (pass, cost.of_pass(index)))
    }) {
        if let Some(model) = &usage.model {
            let (tokens, dollars) = models.entry(model.clone()).or_default();
            (*tokens, *dollars) = (*tokens + usage.tokens, sum_known([*dollars, cost].into_iter()));
        }
    }
    models
        .into_iter()
        .map(|(model, (tokens, spend_usd))| OtherModel { model, usage: tokens.into(), spend_usd })
        .collect()
}
