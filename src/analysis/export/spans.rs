//! A run as OpenTelemetry traces: one for each turn, with a span for each request. The names under `gen_ai.`
//! are those of the GenAI semantic conventions, as they stood on 2026-12-31.

use std::collections::BTreeMap;

use foldhash::HashMap;
use jiff::{SignedDuration, Timestamp};
use serde::Serialize;
use serde_json::{Value, json};
use xxhash_rust::xxh3::{xxh3_64, xxh3_128};

use super::Exported;
use super::table::Row;
use crate::analysis::measure::Profile;
use crate::analysis::pricing::Prices;
use crate::record::{Exchange, Purpose, Run};
use crate::terminal::word;

/// How many of a request's parts are named. SDKs and receivers keep at most 128 attributes of a span.
const NAMED_PARTS: usize = 10;

/// The conventions' name for a provider, by how its host begins and ends. Any other is known by its host.
const PROVIDERS: [(&str, &str, &str); 14] = [
    ("api.anthropic.com", "", "anthropic"),
    ("aws-external-anthropic.", ".api.aws", "anthropic"),
    ("", "api.openai.com", "openai"),
    ("", "chatgpt.com", "openai"),
    ("bedrock-", "", "aws.bedrock"),
    ("", ".azure.com", "azure.ai.openai"),
    ("generativelanguage.", ".googleapis.com", "gcp.gemini"),
    ("aiplatform.", ".googleapis.com", "gcp.vertex_ai"),
    ("", "-aiplatform.googleapis.com", "gcp.vertex_ai"),
    ("", ".googleapis.com", "gcp.gen_ai"),
    ("", ".deepseek.com", "deepseek"),
    ("", ".groq.com", "groq"),
    ("", ".mistral.ai", "mistral_ai"),
    ("", ".x.ai", "x_ai"),
];

pub type Attributes = serde_json::Map<String, Value>;

#[derive(Serialize)]
pub struct Span {
    #[serde(serialize_with = "in_hex")]
    pub(super) trace_id: [u8; 16],
    #[serde(serialize_with = "in_hex")]
    pub(super) span_id: [u8; 8],
    /// Empty for a turn.
    #[serde(serialize_with = "in_hex")]
    pub(super) parent_span_id: Vec<u8>,
    pub(super) name: String,
    pub(super) start: Timestamp,
    pub(super) end: Timestamp,
    pub(super) is_error: bool,
    pub(super) attributes: Attributes,
}

fn in_hex<S: serde::Serializer>(id: &impl AsRef<[u8]>, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_str(&String::from_iter(id.as_ref().iter().map(|byte| format!("{byte:02x}"))))
}

/// The service is always shim. An agent may export the same tokens under the name that the variables give.
pub fn resource(users_own: Vec<(String, String)>) -> Attributes {
    let mut all: Attributes = users_own.into_iter().map(|(name, value)| (name, value.into())).collect();
    all.extend(known(json!({"service.name": "shim", "service.version": env!("CARGO_PKG_VERSION")})));
    all
}

impl Exported {
    /// The same spans in the same order each time, with ids that follow from the run's.
    pub fn spans(&self, prices: &Prices) -> Vec<Span> {
        let profile = Profile::of(&self.run, None);
        let mut turns = BTreeMap::<_, Vec<_>>::new();
        for (position, row) in self.rows.iter().enumerate() {
            turns.entry(row.turn.unwrap_or(0)).or_default().push((position, row));
        }
        let mut spans = Vec::new();
        for (number, rows) in turns {
            let turn = turn(&self.run, number, &Vec::from_iter(rows.iter().map(|(_, row)| *row)));
            let (trace_id, parent) = (turn.trace_id, turn.span_id);
            spans.push(turn);
            for (position, row) in rows {
                let (name, mut attributes) = match row.request.and(row.exchange) {
                    Some(index) => request(row, &self.run.exchanges[index], parts(&profile, index, prices)),
                    None => search(),
                };
                attributes.extend(place(row).into_iter().chain(bill(row)));
                spans.push(Span {
                    trace_id,
                    span_id: xxh3_64(&seed(&self.run, "request", position)).to_be_bytes(),
                    parent_span_id: parent.into(),
                    name,
                    start: row.started_at,
                    end: end(row),
                    is_error: row.error.is_some(),
                    attributes,
                });
            }
        }
        spans
    }
}

/// The start, in nanoseconds, keeps two people's runs apart even if their ids are the same.
fn seed(run: &Run, kind: &str, number: usize) -> Vec<u8> {
    format!("{} {} {kind} {number}", run.id, run.start.at).into_bytes()
}

fn end(row: &Row) -> Timestamp {
    let length = SignedDuration::from_millis(row.duration_ms.unwrap_or(0).into());
    row.started_at.checked_add(length).unwrap_or(row.started_at)
}

/// Its totals have names of their own, so that a sum over all spans counts nothing twice.
fn turn(run: &Run, number: u32, rows: &[&Row]) -> Span {
    let (first, seed) = (rows[0], seed(run, "turn", number as usize));
    let mut attributes = known(json!({
        "gen_ai.operation.name": "invoke_agent",
        "gen_ai.provider.name": provider(&first.host),
        "gen_ai.agent.name": first.client,
        "shim.turn.requests": rows.iter().filter(|row| row.request.is_some()).count(),
        "shim.turn.spend_usd": rows.iter().filter_map(|row| row.spend_usd).reduce(|sum, more| sum + more),
    }));
    attributes.extend(place(first));
    // A warm-up may be long before the prompt, or after the answer.
    let work = Vec::from_iter(rows.iter().copied().filter(|row| row.purpose != Some(Purpose::Prewarm)));
    let rows = if work.is_empty() { rows } else { &work };
    Span {
        trace_id: xxh3_128(&seed).to_be_bytes(),
        span_id: xxh3_64(&seed).to_be_bytes(),
        parent_span_id: Vec::new(),
        name: format!("invoke_agent {}", first.client),
        start: rows.iter().map(|row| row.started_at).fold(rows[0].started_at, Timestamp::min),
        end: rows.iter().map(|row| end(row)).fold(rows[0].started_at, Timestamp::max),
        is_error: rows.iter().rfind(|row| row.request.is_some()).is_some_and(|last| last.error.is_some()),
        attributes,
    }
}

fn request(row: &Row, exchange: &Exchange, parts: Attributes) -> (String, Attributes) {
    let is_googles = row.host.ends_with(".googleapis.com")
        && row.model.as_ref().is_some_and(|model| model.contains("gemini-"));
    let operation = if is_googles { "generate_content" } else { "chat" };
    let model = exchange.requested_model().or(row.model.as_ref());
    let mut attributes = known(json!({
        "gen_ai.operation.name": operation,
        "gen_ai.provider.name": provider(&row.host),
        "gen_ai.request.model": model,
        "gen_ai.response.model": exchange.reply.as_ref().and_then(|reply| reply.model.as_ref()),
        "gen_ai.response.finish_reasons": row.stop_reason.as_ref().map(|reason| [reason]),
        "gen_ai.response.time_to_first_chunk": row.first_token_ms.map(|milliseconds| f64::from(milliseconds) / 1e3),
        "gen_ai.agent.name": row.agent,
        "gen_ai.usage.input_tokens": row.input_tokens,
        "gen_ai.usage.output_tokens": row.output_tokens,
        "gen_ai.usage.cache_read.input_tokens": row.cache_read_input_tokens,
        "gen_ai.usage.cache_write.input_tokens": row.cache_creation_input_tokens,
        // The name until August 2026, and the only one that Phoenix 20.26 reads.
        "gen_ai.usage.cache_creation.input_tokens": row.cache_creation_input_tokens,
        "error.type": row.error,
        "shim.request": row.request,
        "shim.purpose": row.purpose,
        "shim.spend_basis": row.spend_basis,
        "shim.new_credentials": row.new_credentials,
    }));
    if row.miss_cause.is_some() {
        attributes.extend(known(json!({
            "shim.cache_miss.cause": row.miss_cause,
            "shim.cache_miss.culprit": row.miss_culprit,
            "shim.cache_miss.tokens": row.miss_tokens,
            "shim.cache_miss.spend_usd": row.miss_spend_usd,
        })));
    }
    attributes.extend(parts);
    (model.map_or_else(|| operation.to_owned(), |model| format!("{operation} {model}")), attributes)
}

fn search() -> (String, Attributes) {
    let attributes = json!({"gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": "web_search"});
    ("execute_tool web_search".to_owned(), known(attributes))
}

fn bill(row: &Row) -> Attributes {
    known(json!({
        "server.address": Some(&row.host).filter(|host| !host.is_empty()),
        "shim.spend_usd": row.spend_usd,
        "shim.spend_complete": row.spend_complete,
        "shim.web_searches": Some(row.web_searches).filter(|&searches| searches > 0),
    }))
}

fn place(row: &Row) -> Attributes {
    known(json!({
        "gen_ai.conversation.id": row.conversation,
        "session.id": row.conversation,
        "user.id": row.user_name,
        "shim.run": row.run,
        "shim.turn.number": row.turn,
        "shim.client": row.client,
        "shim.project": row.project,
        "shim.branch": row.branch,
        "shim.tag": row.tag,
    }))
}

/// A request's prompt by kind of part, and its largest parts by name.
fn parts(profile: &Profile<'_>, index: usize, prices: &Prices) -> Attributes {
    let exchange = &profile.run().exchanges[index];
    let Some(tokens) = exchange.usage().map(|usage| usage.first()) else { return Attributes::new() };
    let rates = prices.cost(exchange).and_then(|cost| *cost.passes.first()?).map(|(_, rates)| rates);
    let (mut kinds, mut names) = (BTreeMap::<_, (u64, f64)>::new(), HashMap::<_, u64>::default());
    for (block, place) in profile.places(index, tokens.input()).filter(|(_, place)| !place.is_empty()) {
        let Some(part) = profile.part(block) else { continue };
        let (size, dollars) = kinds.entry(part.kind).or_default();
        *size += place.end - place.start;
        *dollars +=
            rates.map_or(0.0, |rates| rates.up_to(tokens, place.end) - rates.up_to(tokens, place.start));
        *names.entry((part.kind, &part.name)).or_default() += place.end - place.start;
    }
    let mut attributes = Attributes::new();
    for (kind, (size, dollars)) in kinds {
        attributes.insert(format!("shim.parts.{}.tokens", word(kind)), size.into());
        attributes.extend(rates.map(|_| (format!("shim.parts.{}.spend_usd", word(kind)), dollars.into())));
    }
    let mut largest = Vec::from_iter(names);
    largest.sort_by_key(|&(part, size)| (std::cmp::Reverse(size), part));
    let named = largest
        .iter()
        .take(NAMED_PARTS)
        .map(|((kind, name), size)| (format!("{}: {name}", word(kind)), *size));
    let (names, sizes): (Vec<_>, Vec<_>) = named.unzip();
    if !names.is_empty() {
        attributes
            .extend(known(json!({"shim.largest_parts.names": names, "shim.largest_parts.tokens": sizes})));
    }
    attributes
}

fn provider(host: &str) -> &str {
    let row = PROVIDERS.iter().find(|(start, end, _)| host.starts_with(start) && host.ends_with(end));
    row.map_or(host, |(.., name)| name)
}

/// What is unknown has no attribute.
fn known(object: Value) -> Attributes {
    let Value::Object(mut attributes) = object else { return Attributes::new() };
    attributes.retain(|_, value| !value.is_null());
    attributes
}
