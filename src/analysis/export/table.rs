//! The flat table: a row for each request, and one for each web search that was billed outside a request.
//! Its columns are a contract with queries: add to them, and rename none.

use foldhash::HashMap;
use jiff::Timestamp;
use serde::Serialize;

use crate::analysis::pricing::Prices;
use crate::analysis::report::Summary;
use crate::record::{Basis, Cause, Exchange, Label, Outcome, Purpose, Run, Section, Usage};

#[derive(Default, Serialize)]
pub(super) struct Row {
    /// The index of its exchange, or for a search that of the exchange before it.
    #[serde(skip)]
    pub exchange: Option<usize>,
    pub run: String,
    pub request: Option<u32>,
    pub turn: Option<u32>,
    #[serde(serialize_with = "in_milliseconds")]
    pub started_at: Timestamp,
    pub user_name: Option<Label>,
    pub project: Label,
    pub branch: Option<Label>,
    pub tag: Option<Label>,
    pub client: Label,
    pub conversation: Option<Label>,
    pub purpose: Option<Purpose>,
    pub agent: Option<Label>,
    pub host: Label,
    pub model: Option<Label>,
    pub spend_basis: Basis,
    pub status: Option<u16>,
    pub error: Option<String>,
    pub stop_reason: Option<Label>,
    pub first_token_ms: Option<u32>,
    pub duration_ms: Option<u32>,
    /// With what was read from the cache and written to it.
    pub input_tokens: Option<u64>,
    pub uncached_input_tokens: Option<u64>,
    pub cache_read_input_tokens: Option<u64>,
    pub cache_creation_input_tokens: Option<u64>,
    pub output_tokens: Option<u64>,
    pub web_searches: u64,
    pub spend_usd: Option<f64>,
    pub spend_complete: bool,
    pub tools_tokens: Option<u64>,
    pub system_tokens: Option<u64>,
    pub messages_tokens: Option<u64>,
    pub images_tokens: Option<u64>,
    pub other_tokens: Option<u64>,
    pub unmeasured_tokens: Option<u64>,
    pub miss_cause: Option<Cause>,
    /// It may name a file, so it goes only with paths.
    pub miss_culprit: Option<String>,
    pub miss_tokens: u64,
    pub miss_spend_usd: Option<f64>,
    /// The credentials that this request was the first in its run to send.
    pub new_credentials: u64,
}

/// Some warehouses refuse a time in nanoseconds.
fn in_milliseconds<S: serde::Serializer>(at: &Timestamp, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_str(&format_args!("{at:.3}"))
}

/// `run` is redacted, and `summary` is of the same run before that. So the summary gives figures, and of its
/// names only a subagent's.
pub(super) fn rows(run: &Run, summary: &Summary, prices: &Prices, has_paths: bool) -> Vec<Row> {
    let owners = run.owners();
    let misses: HashMap<_, _> = summary.cache_misses.iter().map(|miss| (miss.request, miss)).collect();
    let mut credentials = HashMap::<_, u64>::default();
    for value in summary.values.rows.iter().filter(|value| value.should_be_rotated()) {
        *credentials.entry(value.extent.first_request).or_default() += 1;
    }
    let placed = |index: Option<usize>| Row {
        exchange: index,
        run: run.id.clone(),
        turn: index.map(|index| summary.exchanges[index].turn),
        user_name: run.start.user.clone(),
        project: run.start.project.clone(),
        branch: run
            .place_of(index.map_or(0, |index| run.exchanges[index].call.number))
            .and_then(|place| place.branch.clone()),
        tag: run.start.tag.clone(),
        client: run.start.client_name(),
        conversation: index.and_then(|index| owners[index].cloned()),
        miss_spend_usd: Some(0.0),
        ..Row::default()
    };
    let request = |(index, exchange): (usize, &Exchange)| {
        let (figures, usage) = (&summary.exchanges[index], exchange.usage());
        let (tokens, cost) = (usage.map(Usage::total), prices.cost(exchange));
        let section = |section| usage.and(figures.tokens_by_section.get(&section).copied());
        let miss = misses.get(&exchange.call.number);
        Row {
            request: Some(exchange.call.number),
            started_at: exchange.call.at,
            purpose: Some(exchange.purpose()),
            agent: figures.agent.clone(),
            host: exchange.call.host.clone(),
            model: exchange.model().cloned(),
            spend_basis: exchange.call.basis,
            status: figures.status,
            error: error(exchange),
            stop_reason: exchange.reply.as_ref().and_then(|reply| reply.stop_reason.clone()),
            first_token_ms: figures.first_token_ms,
            duration_ms: figures.duration_ms,
            input_tokens: tokens.map(|tokens| tokens.input()),
            uncached_input_tokens: tokens.map(|tokens| tokens.fresh),
            cache_read_input_tokens: tokens.filter(|_| !figures.cache_unknown).map(|tokens| tokens.read),
            cache_creation_input_tokens: tokens.map(|tokens| tokens.written),
            output_tokens: tokens.map(|tokens| tokens.output),
            web_searches: figures.web_searches,
            spend_usd: figures.spend_usd,
            spend_complete: !exchange.lacks_usage()
                && !usage.is_some_and(|usage| usage.partial)
                && cost.is_none_or(|cost| cost.unpriced.is_empty()),
            tools_tokens: section(Section::Tools),
            system_tokens: section(Section::System),
            messages_tokens: section(Section::Messages),
            images_tokens: section(Section::Images),
            other_tokens: section(Section::Other),
            unmeasured_tokens: section(Section::Unmeasured),
            miss_cause: miss.map(|miss| miss.cause),
            miss_culprit: miss.filter(|_| has_paths).map(|miss| miss.culprit.to_string()),
            miss_tokens: miss.map_or(0, |miss| miss.tokens),
            miss_spend_usd: miss.map_or(Some(0.0), |miss| miss.spend_usd),
            new_credentials: credentials.get(&Some(exchange.call.number)).copied().unwrap_or(0),
            ..placed(Some(index))
        }
    };
    // A call that an inner run saved too is exported with that run.
    let requests = run.exchanges.iter().enumerate().filter(|(_, exchange)| !exchange.call.saved_by_inner_run);
    let searches = run.side_requests.iter().filter(|side| side.web_searches > 0 && !side.saved_by_inner_run);
    let searches = searches.map(|side| {
        let spend_usd = prices.searches(side);
        Row {
            started_at: side.at,
            host: side.place.clone(),
            model: side.model.clone(),
            web_searches: side.web_searches,
            spend_usd,
            spend_complete: spend_usd.is_some(),
            ..placed(run.call_before(side.at))
        }
    });
    requests.map(request).chain(searches).collect()
}

/// One word, of which there are few, as OpenTelemetry asks of `error.type`.
fn error(exchange: &Exchange) -> Option<String> {
    let reply = exchange.reply.as_ref()?;
    let word = match (&reply.outcome, reply.status) {
        (Outcome::Complete | Outcome::CutOff | Outcome::Cancelled, _) => return None,
        (Outcome::Error(_), Some(status @ 300..)) => &status.to_string(),
        (Outcome::Error(kind), _) => kind.as_deref().unwrap_or("_OTHER"),
        (Outcome::Broken, _) => "broken",
        (Outcome::Unreachable, _) => "unreachable",
        (Outcome::Untrusted, _) => "untrusted",
        (Outcome::ProxyRefused, _) => "proxy_refused",
    };
    Some(word.to_owned())
}
