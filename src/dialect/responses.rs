//! OpenAI's Responses API, over HTTP or WebSocket, and what Chat Completions shares with it.

use std::borrow::Cow;

use super::prompt::{parts, text_of};
use super::{Channel, Item, Link, MediaRule, Prompt, Reply, Role, count, quota, usage};
use crate::json::{Kind, Value};
use crate::record::{Caching, Cause, MissReason, Purpose};

const CACHE_SETTINGS: &[&str] =
    &["prompt_cache_key", "text.format", "text.verbosity", "reasoning.effort", "service_tier"];
const LIMITS: &[&str] = &["max_output_tokens", "max_messages", "reasoning_deadline_exceeded"];
const IMAGES: MediaRule = MediaRule::Patches { side: 32, max_edge: 6000, max_tokens: 10_000 };
/// Calls that the client runs. Any other runs on the server, which bills its loop as one pass.
const CLIENT_CALLS: [&str; 7] = [
    "function_call",
    "custom_tool_call",
    "local_shell_call",
    "shell_call",
    "apply_patch_call",
    "computer_call",
    "tool_search_call",
];

pub(super) fn prompt<'a>(body: Value<'a>, model: &str) -> Option<Prompt<'a>> {
    ["input", "prompt", "previous_response_id", "conversation"]
        .into_iter()
        .find(|key| body.get(key).is_present())?;
    let mut prompt = Prompt { caching: caching(body, model), ..Prompt::default() };
    tools(body.get("tools"), "", Loading::AsMarked, &mut prompt);
    parts(body.get("instructions")).for_each(|part| prompt.items.push(content(Role::System, part)));
    prompt.top = prompt.items.len();
    parts(body.get("input")).for_each(|item| input(item, &mut prompt));
    prompt.note_settings(body, CACHE_SETTINGS);
    let conversation = body.get("conversation");
    // A stored conversation is never a reply that we saw, so its history counts as unmeasured.
    prompt.after = body.get("previous_response_id").or(conversation.get("id")).or(conversation).text();
    prompt.keeps_top = body.get("type").is("response.steer");
    prompt.purpose = if body.get("generate").bool() == Some(false) {
        Some(Purpose::Prewarm)
    } else {
        body.get("input")
            .items()
            .any(|item| item.get("type").is("compaction_trigger"))
            .then_some(Purpose::Compaction)
    };
    Some(prompt)
}

pub(super) fn caching(body: Value<'_>, model: &str) -> Caching {
    let asked = body.get("prompt_cache_options").get("ttl").or(body.get("prompt_cache_retention"));
    let usual = super::caching::automatic(model);
    let seconds = match &*asked.str() {
        "24h" => 24 * 3600,
        "12h" => 12 * 3600,
        "in_memory" | "in-memory" => 300,
        _ => usual.seconds,
    };
    Caching { seconds, ..usual }
}

#[derive(Clone, Copy, PartialEq)]
enum Loading {
    AsMarked,
    /// A tool search has brought these in, though they are still marked as deferred.
    Loaded,
}

fn tools<'a>(list: Value<'a>, namespace: &str, loading: Loading, prompt: &mut Prompt<'a>) {
    for definition in list.items() {
        let name = definition.get("name").or(definition.get("type")).str();
        if definition.get("type").is("namespace") {
            tools(definition.get("tools"), &name, loading, prompt);
            continue;
        }
        let is_deferred =
            loading == Loading::AsMarked && definition.get("defer_loading").bool() == Some(true);
        let list = if is_deferred { &mut prompt.aside } else { &mut prompt.items };
        list.push(Item::Tool { name: qualified(namespace, name), definition });
    }
}

/// Codex puts each MCP server's tools in a namespace `mcp__<server>`.
fn qualified<'a>(namespace: &str, name: Cow<'a, str>) -> Cow<'a, str> {
    if namespace.starts_with("mcp__") {
        format!("{}__{name}", namespace.trim_end_matches('_')).into()
    } else {
        name
    }
}

fn input<'a>(item: Value<'a>, prompt: &mut Prompt<'a>) {
    let link = || Link::by_id(item.get("call_id").or(item.get("id")));
    match &*item.get("type").str() {
        _ if item.kind() == Kind::String => prompt.items.push(Item::Text { role: Role::User, text: item }),
        "additional_tools" => tools(item.get("tools"), "", Loading::AsMarked, prompt),
        "tool_search_output" => tools(item.get("tools"), "", Loading::Loaded, prompt),
        "message" | "" => {
            let role = role(item, prompt);
            prompt.items.extend(parts(item.get("content")).map(|part| content(role, part)));
        }
        "reasoning" => {
            let mut texts = thoughts(item);
            let seal = item.get("encrypted_content").or(item.get("id"));
            prompt.items.push(Item::Thinking { text: texts.next().unwrap_or_default(), seal });
            prompt.items.extend(texts.map(|text| Item::Thinking { text, seal: Value::default() }));
        }
        "compaction" | "compaction_summary" => {
            prompt.items.push(Item::Summary { text: Value::default(), seal: item.get("encrypted_content") })
        }
        kind if kind.ends_with("_call_output") => {
            prompt.items.extend(parts(item.get("output")).map(|part| result(link(), part)))
        }
        kind if kind.ends_with("_call") => {
            prompt.items.push(Item::Call { link: link(), name: tool_name(item), arguments: arguments(item) })
        }
        _ => prompt.items.push(Item::Other(item)),
    }
}

pub(super) fn role(message: Value<'_>, prompt: &Prompt<'_>) -> Role {
    match &*message.get("role").str() {
        "system" | "developer" if prompt.is_at_start() => Role::System,
        "system" | "developer" => Role::Client,
        "assistant" => Role::Model,
        _ => Role::User,
    }
}

pub(super) fn content(role: Role, part: Value<'_>) -> Item<'_> {
    let text = text_of(part).or_else(|| text_of(part.get("refusal")));
    text.map(|text| Item::Text { role, text }).or_else(|| media(part, None)).unwrap_or(Item::Other(part))
}

pub(super) fn result<'a>(link: Link<'a>, part: Value<'a>) -> Item<'a> {
    media(part, Some(link.clone()))
        .unwrap_or_else(|| Item::Result { link, content: text_of(part).unwrap_or(part) })
}

fn media<'a>(part: Value<'a>, link: Option<Link<'a>>) -> Option<Item<'a>> {
    let (image, file) = (part.get("image_url"), part.get("file").or(part));
    let (rule, data) = match &*part.get("type").str() {
        "input_image" | "image_url" | "computer_screenshot" => (IMAGES, image.get("url").or(image)),
        "input_file" | "file" => (MediaRule::Document, file.get("file_data").or(file.get("file_url"))),
        "input_audio" => (MediaRule::Document, part.get("input_audio").get("data")),
        _ => return None,
    };
    Some(Item::Media { link, rule, data: data.or(file.get("file_id")) })
}

fn thoughts(reasoning: Value<'_>) -> impl Iterator<Item = Value<'_>> {
    reasoning.get("summary").items().chain(reasoning.get("content").items()).filter_map(text_of)
}

fn tool_name(call: Value<'_>) -> Cow<'_, str> {
    let kind = || Cow::Owned(call.get("type").str().trim_end_matches("_call").to_owned());
    qualified(&call.get("namespace").str(), call.get("name").text().unwrap_or_else(kind))
}

fn arguments(call: Value<'_>) -> Value<'_> {
    ["arguments", "input", "action", "operation", "code", "queries"]
        .into_iter()
        .fold(Value::default(), |found, key| found.or(call.get(key)))
}

pub(super) fn read(event: Value<'_>, reply: &mut Reply) {
    let place = (count(event.get("output_index")), 0);
    match &*event.get("type").str() {
        "" => response(event, reply),
        "error" if reply.error.is_none() => reply.note_error(event),
        "codex.rate_limits" => reply.quota = quota::from_event(event.get("rate_limits")),
        "response.output_item.added" | "response.output_item.done" => {
            // Some servers number no item. Each then takes the next place once it is done.
            let is_numbered = event.get("output_index").is_present();
            if is_numbered || event.get("type").is("response.output_item.done") {
                output(if is_numbered { place } else { (reply.output_count(), 1) }, event.get("item"), reply);
            }
        }
        // Deltas matter only if the stream stops before the item's final form replaces them.
        "response.output_text.delta" | "response.refusal.delta" => {
            reply.write(place, Channel::Text, &event.get("delta").str())
        }
        "response.reasoning_text.delta" | "response.reasoning_summary_text.delta" => {
            reply.write(place, Channel::Thinking, &event.get("delta").str())
        }
        "response.function_call_arguments.delta" | "response.custom_tool_call_input.delta" => {
            reply.write(place, Channel::ToolCall, &event.get("delta").str())
        }
        kind if event.get("response").is_present() => {
            response(event.get("response"), reply);
            reply.finished = matches!(
                kind,
                "response.completed"
                    | "response.done"
                    | "response.incomplete"
                    | "response.failed"
                    | "response.cancelled"
            );
        }
        _ => {}
    }
}

fn response(response: Value<'_>, reply: &mut Reply) {
    reply.note_identity(response.get("id"), response.get("model"));
    reply.note_error(response.get("error"));
    reply.finished = true;
    // What `/responses/compact` gives back is the caller's own history, not the model's words.
    if !response.get("object").is("response.compaction") {
        (0..).zip(response.get("output").items()).for_each(|(index, item)| output((index, 0), item, reply));
    }
    if !response.get("status").is("in_progress") {
        reply.note_stop(response.get("incomplete_details").get("reason").or(response.get("status")), LIMITS);
    }
    let is_running = response.get("status").is("in_progress") || response.get("status").is("queued");
    let counts = usage::openai(response, ["input_tokens", "input_tokens_details", "output_tokens"]);
    if let Some(mut usage) = counts.filter(|_| !is_running) {
        let searches = response.get("output").items().filter(|item| {
            item.get("type").is("web_search_call") && item.get("action").get("type").is("search")
        });
        let billed = response.get("tool_usage").get("web_search").get("num_requests");
        usage.web_searches = if billed.is_present() { count(billed) } else { searches.count() as u64 };
        let ran_on_server = |item: Value<'_>| {
            item.get("type").str().ends_with("_call")
                && !CLIENT_CALLS.iter().any(|kind| item.get("type").is(kind))
        };
        usage.summed = usage.web_searches > 0 || response.get("output").items().any(ran_on_server);
        reply.usage = Some(usage);
    }
    let diagnosis = response.get("prompt_cache_diagnostics");
    let cause = match &*diagnosis.get("reason").str() {
        "model_changed" => Cause::ModelChanged,
        "tools_changed" => Cause::ToolsChanged,
        "input_changed" => Cause::MessagesChanged,
        "context_compacted" => Cause::Compacted,
        reason if reason.ends_with("_changed") => Cause::SettingsChanged,
        _ => return,
    };
    reply.miss = Some(MissReason { cause, tokens: diagnosis.get("cache_missed_tokens").count() });
}

fn output(place: (u64, u64), item: Value<'_>, reply: &mut Reply) {
    let (channel, texts): (_, Vec<_>) = match &*item.get("type").str() {
        "message" if !item.get("role").is("user") => (
            Channel::Text,
            item.get("content").items().map(|part| part.get("text").or(part.get("refusal"))).collect(),
        ),
        "reasoning" => (Channel::Thinking, thoughts(item).collect()),
        kind if kind.ends_with("_call") => (Channel::ToolCall, vec![arguments(item)]),
        _ => return,
    };
    let texts: Vec<_> = texts
        .into_iter()
        .map(|text| text.text().unwrap_or_else(|| String::from_utf8_lossy(text.raw())))
        .collect();
    let text = texts.join("\n");
    if !text.is_empty() {
        reply.erase(place);
    }
    reply.write(place, channel, &text);
    if channel == Channel::ToolCall {
        reply.name_call(place, &item.get("call_id").or(item.get("id")).str(), &tool_name(item));
    }
}
