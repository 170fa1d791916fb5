//! Who spent it: by model, and by agent or side request.

use std::collections::BTreeMap;

use foldhash::HashMap;
use serde::Serialize;

use super::{dearest_first, sum_known};
use crate::analysis::pricing::Cost;
use crate::record::{Exchange, Label, PartKind, Purpose, Run, Tokens};

#[derive(Default, Serialize)]
pub struct Spender {
    pub name: String,
    /// Null for a model.
    pub purpose: Option<Purpose>,
    pub requests: u64,
    /// These two are null if no request has usage.
    pub input_tokens: Option<u64>,
    pub output_tokens: Option<u64>,
    pub spend_usd: Option<f64>,
    /// The median.
    pub first_token_ms: Option<u32>,
    #[serde(skip)]
    waits: Vec<u32>,
}

impl Spender {
    fn count(&mut self, exchange: &Exchange) {
        self.requests += 1;
        self.waits.extend(exchange.reply.as_ref().and_then(|reply| reply.first_token_ms));
    }

    fn charge(&mut self, tokens: Tokens, dollars: Option<f64>) {
        *self.input_tokens.get_or_insert(0) += tokens.input();
        *self.output_tokens.get_or_insert(0) += tokens.output;
        self.spend_usd = sum_known([self.spend_usd, dollars].into_iter());
    }
}

pub(super) fn by_model(run: &Run, costs: &[Option<Cost>]) -> Vec<Spender> {
    let mut spenders: BTreeMap<Label, Spender> = BTreeMap::new();
    for (exchange, cost) in run.exchanges.iter().zip(costs) {
        let own = exchange.model().cloned().unwrap_or_else(|| "unknown model".into());
        spenders.entry(own.clone()).or_default().count(exchange);
        let Some((usage, cost)) = exchange.usage().zip(cost.as_ref()) else { continue };
        for (index, pass) in usage.passes.iter().enumerate() {
            let spender = spenders.entry(pass.model.clone().unwrap_or_else(|| own.clone())).or_default();
            spender.requests += u64::from(pass.model.is_some());
            spender.charge(
                pass.tokens,
                cost.of_pass(index).map(|dollars| dollars + if index == 0 { cost.web_searches } else { 0.0 }),
            );
        }
    }
    ranked(
        spenders.into_iter().map(|(name, spender)| Spender { name: name.to_string(), ..spender }).collect(),
    )
}

/// Each subagent's name, by its id. A client's headers may say only that it is a custom one, so the name
/// comes from the call that handed over its task, unless several subagents were given the same task.
pub(super) fn subagent_names(run: &Run) -> HashMap<&Label, &Label> {
    let mut by_task = HashMap::default();
    for call in run.blocks.iter().filter(|block| block.kind == PartKind::ToolCall) {
        let Some(task) = call.task else { continue };
        let name = by_task.entry(task).or_insert(call.subagent.as_ref());
        name.take_if(|name| Some(*name) != call.subagent.as_ref());
    }
    let mut names = HashMap::default();
    for exchange in &run.exchanges {
        let Some(id) = &exchange.call.agent_id else { continue };
        names.entry(id).or_insert_with(|| {
            let blocks = exchange.blocks.iter().map(|&id| run.block(id));
            let task = blocks.rev().find(|block| block.kind == PartKind::Prompt)?.task?;
            *by_task.get(&task)?
        });
    }
    names.into_iter().filter_map(|(id, name)| Some((id, name?))).collect()
}

/// For each exchange, who sent it. `number` tells one subagent from another, given its id.
fn agents<'a>(run: &'a Run, mut number: impl FnMut(Option<&'a Label>) -> String) -> Vec<String> {
    let names = subagent_names(run);
    let name = |exchange: &'a Exchange| {
        let id = exchange.call.agent_id.as_ref();
        let kind = id.and_then(|id| names.get(id).copied()).or(exchange.call.agent_type.as_ref());
        let name = match exchange.purpose() {
            Purpose::Main => "main agent",
            Purpose::Subagent => &format!(
                "subagent{}{}",
                number(id),
                kind.map(|kind| format!(" ({kind})")).unwrap_or_default()
            ),
            Purpose::Title => "titles",
            Purpose::Compaction => "compaction",
            Purpose::Classifier => "classifiers",
            Purpose::Prewarm => "cache warm-ups",
            Purpose::Auxiliary => "other side requests",
        };
        name.to_owned()
    };
    run.exchanges.iter().map(name).collect()
}

/// Names that hold from run to run, such as `subagent (reviewer)`.
pub(super) fn agent_kinds(run: &Run) -> Vec<String> {
    agents(run, |_| String::new())
}

/// Names that tell one run's subagents apart, such as `subagent 2 (reviewer)`.
pub(super) fn agent_names(run: &Run) -> Vec<String> {
    let mut numbers = HashMap::default();
    agents(run, |id| {
        let next = numbers.len() + 1;
        format!(" {}", numbers.entry(id).or_insert(next))
    })
}

pub(super) fn by_agent(run: &Run, costs: &[Option<Cost>]) -> Vec<Spender> {
    let mut spenders: Vec<Spender> = Vec::new();
    let mut indices = HashMap::default();
    for ((exchange, cost), name) in run.exchanges.iter().zip(costs).zip(agent_names(run)) {
        let index = *indices.entry(name).or_insert_with_key(|name| {
            spenders.push(Spender {
                name: name.clone(),
                purpose: Some(exchange.purpose()),
                ..Spender::default()
            });
            spenders.len() - 1
        });
        spenders[index].count(exchange);
        if let Some(usage) = exchange.usage() {
            spenders[index].charge(usage.total(), cost.as_ref().and_then(Cost::known));
        }
    }
    ranked(spenders)
}

fn ranked(mut spenders: Vec<Spender>) -> Vec<Spender> {
    for spender in &mut spenders {
        spender.waits.sort_unstable();
        spender.first_token_ms = spender.waits.get(spender.waits.len().saturating_sub(1) / 2).copied();
    }
    spenders
        .sort_by(|a, b| dearest_first(a.spend_usd, b.spend_usd).then(b.input_tokens.cmp(&a.input_tokens)));
    spenders
}
