//! Anthropic's Messages API, which Bedrock and Vertex carry too.

use std::borrow::Cow;
use std::collections::BTreeMap;

use super::prompt::{parts, text_of};
use super::usage::{has_garbage, known};
use super::{Channel, Item, Link, MediaRule, Prompt, Reply, Role, caching, count, version};
use crate::json::{Kind, Value};
use crate::record::{Caching, Cause, MissReason, Pass, Purpose, Tokens, Usage};

/// Claude Code 2.1 opens `system` with this line and changes it on every request. The provider
/// strips it, so it is neither billed nor part of the cached prefix.
const BILLING_LINE: &[u8] = b"x-anthropic-billing-header:";
const CACHE_SETTINGS: &[&str] =
    &["speed", "tool_choice", "thinking", "output_config.effort", "output_config.format"];
const LIMITS: &[&str] = &["max_tokens", "model_context_window_exceeded", "server_timeout"];
/// A refusal before any output is free, but for these.
const BILLED_REFUSALS: [&str; 3] = ["bio", "frontier_llm", "reasoning_extraction"];

struct Reader<'a> {
    prompt: Prompt<'a>,
    images: MediaRule,
    /// A deferred tool joins the prompt where a `tool_reference` first names it.
    deferred: BTreeMap<Cow<'a, str>, Value<'a>>,
}

pub(super) fn prompt<'a>(body: Value<'a>, model: &str) -> Option<Prompt<'a>> {
    let messages = Some(body.get("messages")).filter(|messages| messages.kind() == Kind::Array)?;
    let caching = Caching { breakpoints: Some(Vec::new()), ..caching::of(model) };
    let prompt = Prompt { caching, ..Prompt::default() };
    let mut reader = Reader { prompt, images: images(model), deferred: BTreeMap::new() };
    reader.tools(body.get("tools"), model);
    parts(body.get("system"))
        .filter(|part| !is_billing_line(*part))
        .for_each(|part| reader.part(Role::System, part));
    reader.prompt.top = reader.prompt.items.len();
    for message in messages.items() {
        parts(message.get("content")).for_each(|part| reader.part(role(message), part));
    }
    reader.note_breakpoint(body);
    let Reader { mut prompt, deferred, .. } = reader;
    prompt.aside.extend(deferred.into_iter().map(|(name, definition)| Item::Tool { name, definition }));
    prompt.note_settings(body, CACHE_SETTINGS);
    prompt.after = body.get("thread").get("previous_message_id").text();
    prompt.keeps_top = prompt.top == 0;
    prompt.purpose = (body.get("max_tokens").count() == Some(0)).then_some(Purpose::Prewarm);
    Some(prompt)
}

fn is_billing_line(part: Value<'_>) -> bool {
    let text = text_of(part).filter(|text| text.escaped().is_some_and(|text| text.starts_with(BILLING_LINE)));
    text.is_some_and(|text| !text.str().trim_end().contains('\n'))
}

pub(super) fn role(message: Value<'_>) -> Role {
    match &*message.get("role").str() {
        "assistant" => Role::Model,
        "system" => Role::Client,
        _ => Role::User,
    }
}

pub(super) fn images(model: &str) -> MediaRule {
    let (max_edge, max_tokens) = if version(model) >= (4, 7) { (2576, 4784) } else { (1568, 1568) };
    MediaRule::Patches { side: 28, max_edge, max_tokens }
}

/// From Anthropic's page on pricing, which has no figure after Opus 5.
pub(super) fn preamble(model: &str) -> Item<'static> {
    Item::Preamble(match version(model) {
        (4, 7) => 675,
        version if version > (4, 7) => 290,
        _ => 496,
    })
}

impl<'a> Reader<'a> {
    fn tools(&mut self, tools: Value<'a>, model: &str) {
        if tools.items().next().is_some() {
            self.prompt.items.push(preamble(model));
        }
        for definition in tools.items() {
            let name =
                definition.get("name").or(definition.get("mcp_server_name")).or(definition.get("type")).str();
            if definition.get("defer_loading").bool() == Some(true) {
                self.deferred.insert(name, definition);
            } else {
                self.prompt.items.push(Item::Tool { name, definition });
                self.note_breakpoint(definition);
            }
        }
    }

    fn part(&mut self, role: Role, part: Value<'a>) {
        let item = match (&*part.get("type").str(), text_of(part)) {
            (_, Some(text)) => Item::Text { role, text },
            ("thinking" | "redacted_thinking", _) => Item::Thinking {
                text: part.get("thinking"),
                seal: part.get("signature").or(part.get("data")),
            },
            ("tool_use" | "server_tool_use" | "mcp_tool_use", _) => Item::Call {
                link: Link::by_id(part.get("id")),
                name: part.get("name").str(),
                arguments: part.get("input"),
            },
            (kind, _) if kind.ends_with("tool_result") => return self.result(part),
            ("compaction", _) => {
                Item::Summary { text: part.get("content"), seal: part.get("encrypted_content") }
            }
            ("document", _) if part.get("source").get("type").is("text") => {
                Item::Text { role, text: part.get("source").get("data") }
            }
            _ => self.media(part, None).unwrap_or(Item::Other(part)),
        };
        if matches!(item, Item::Summary { text, seal } if text.or(seal).is_present()) {
            self.set_history_aside();
        }
        self.prompt.items.push(item);
        self.note_breakpoint(part);
    }

    /// The provider reads no message that stands before a compaction block.
    fn set_history_aside(&mut self) {
        let Prompt { items, top, aside, caching, .. } = &mut self.prompt;
        aside.extend(items.drain(*top..));
        caching.breakpoints.iter_mut().for_each(|breakpoints| breakpoints.retain(|&at| at as usize <= *top));
    }

    fn media(&self, part: Value<'a>, link: Option<Link<'a>>) -> Option<Item<'a>> {
        let source = part.get("source");
        let rule = match &*part.get("type").str() {
            "image" => self.images,
            "document" if !source.get("type").is("content") && !source.get("type").is("text") => {
                MediaRule::Document
            }
            _ => return None,
        };
        Some(Item::Media {
            link,
            rule,
            data: source.get("data").or(source.get("url")).or(source.get("file_id")),
        })
    }

    fn result(&mut self, result: Value<'a>) {
        let link = Link::by_id(result.get("tool_use_id"));
        for part in parts(result.get("content")) {
            let item = self.media(part, Some(link.clone())).unwrap_or_else(|| Item::Result {
                link: link.clone(),
                content: text_of(part).unwrap_or(part),
            });
            self.prompt.items.push(item);
            for reference in std::iter::once(part).chain(part.get("tool_references").items()) {
                if let Some((name, definition)) =
                    self.deferred.remove_entry(&reference.get("tool_name").str())
                {
                    self.prompt.items.push(Item::Tool { name, definition });
                }
            }
            self.note_breakpoint(part);
        }
        self.note_breakpoint(result);
    }

    fn note_breakpoint(&mut self, holder: Value<'a>) {
        self.prompt.note_breakpoint(holder.get("cache_control"));
    }
}

pub(super) fn read(event: Value<'_>, reply: &mut Reply) {
    let place = (count(event.get("index")), 0);
    let delta = event.get("delta");
    let holder = event.get("message").or(event);
    let edits = [holder.get("context_management").get("applied_edits"), holder.get("input_transformations")];
    reply.history_edited |= edits.iter().any(|list| list.items().next().is_some());
    match &*event.get("type").str() {
        "message_start" => message(event.get("message"), reply),
        "content_block_start" => output(place, event.get("content_block"), reply),
        "content_block_delta" => {
            for (key, channel) in [
                ("text", Channel::Text),
                ("content", Channel::Text),
                ("thinking", Channel::Thinking),
                ("partial_json", Channel::ToolCall),
            ] {
                if let Some(text) = delta.get(key).text() {
                    reply.write(place, channel, &text);
                }
            }
        }
        "message_delta" => {
            merge_usage(event.get("usage"), reply);
            conclude(delta, event.get("usage"), reply);
        }
        "message_stop" => reply.finished = true,
        "message" | "" => {
            message(event, reply);
            conclude(event, event.get("usage"), reply);
            reply.finished = true;
        }
        _ => {}
    }
}

fn message(message: Value<'_>, reply: &mut Reply) {
    reply.note_identity(message.get("id"), message.get("model"));
    merge_usage(message.get("usage"), reply);
    for (index, block) in (0..).zip(message.get("content").items()) {
        output((index, 0), block, reply);
    }
    let reason = message.get("diagnostics").get("cache_miss_reason");
    let cause = match &*reason.get("type").str() {
        "model_changed" => Cause::ModelChanged,
        "system_changed" => Cause::SystemChanged,
        "tools_changed" => Cause::ToolsChanged,
        "messages_changed" => Cause::MessagesChanged,
        _ => return,
    };
    reply.miss = Some(MissReason { cause, tokens: reason.get("cache_missed_input_tokens").count() });
}

fn output(place: (u64, u64), block: Value<'_>, reply: &mut Reply) {
    match &*block.get("type").str() {
        "text" => reply.write(place, Channel::Text, &block.get("text").str()),
        "thinking" | "redacted_thinking" => {
            reply.write(place, Channel::Thinking, &block.get("thinking").str())
        }
        "tool_use" | "server_tool_use" | "mcp_tool_use" => {
            reply.name_call(place, &block.get("id").str(), &block.get("name").str());
            reply.write_arguments(place, block.get("input"));
        }
        // The provider fed a result of its own to the model, and billed both passes as one.
        kind if kind.ends_with("_tool_result") => {
            if let Some(usage) = &mut reply.usage {
                usage.summed = usage.passes.len() == 1;
            }
        }
        _ => {}
    }
}

fn conclude(ending: Value<'_>, last_counts: Value<'_>, reply: &mut Reply) {
    reply.note_stop(ending.get("stop_reason"), LIMITS);
    let category = ending.get("stop_details").get("category");
    let said_nothing = reply.outputs().all(|output| output.text.is_empty() && output.tool.is_empty());
    if let Some(usage) = &mut reply.usage {
        usage.partial &= known(last_counts.get("output_tokens")).is_none() || is_garbled(last_counts);
        usage.free = ending.get("stop_reason").is("refusal")
            && said_nothing
            && usage.passes.len() == 1
            && !BILLED_REFUSALS.iter().any(|name| category.is(name));
    }
}

fn is_garbled(block: Value<'_>) -> bool {
    let keys = ["input_tokens", "cache_read_input_tokens", "cache_creation_input_tokens", "output_tokens"];
    has_garbage(&keys.map(|key| block.get(key)))
}

/// Counts are cumulative: each one that is present replaces the one before, and is never added.
fn merge_usage(block: Value<'_>, reply: &mut Reply) {
    let has_input = known(block.get("input_tokens")).is_some();
    if is_garbled(block) || !block.is_present() || !has_input && reply.usage.is_none() {
        return;
    }
    let usage = reply.usage.get_or_insert_with(|| Usage { partial: true, ..Usage::default() });
    let iterations = block.get("iterations");
    if let Some(served_by) = iterations.items().filter(|pass| pass.get("type").is("fallback_message")).last()
    {
        // After a fallback in mid-stream, `message_start` named the model that declined.
        let declined = reply.model.clone();
        reply.model = served_by.get("model").text().map(Cow::into_owned).or(declined.clone());
        usage.passes = passes(iterations, declined.as_deref());
    } else if iterations.items().next().is_some() {
        usage.passes = passes(iterations, None);
    } else if usage.passes.len() <= 1 {
        usage.passes = vec![Pass { model: None, tokens: merged(usage.first(), block) }];
    }
    usage.web_searches =
        usage.web_searches.max(count(block.get("server_tool_use").get("web_search_requests")));
    usage.summed = (usage.summed || usage.web_searches > 0) && usage.passes.len() == 1;
    usage.us_only |= block.get("inference_geo").is("us");
    let mut tiers = ["speed", "service_tier"].into_iter().filter_map(|key| block.get(key).text());
    usage.tier = tiers.find(|tier| tier != "standard").map(Into::into).or(usage.tier.take());
}

fn passes(iterations: Value<'_>, default_model: Option<&str>) -> Vec<Pass<String>> {
    let pass = |block: Value<'_>| Pass {
        model: block.get("model").text().as_deref().or(default_model).map(Into::into),
        tokens: merged(Tokens::default(), block),
    };
    iterations.items().map(pass).collect()
}

fn merged(earlier: Tokens, block: Value<'_>) -> Tokens {
    // Some gateways write a zero for each count that a later event does not repeat.
    let newest = |counter: Value<'_>, earlier| known(counter).filter(|&count| count > 0).unwrap_or(earlier);
    let written = newest(block.get("cache_creation_input_tokens"), earlier.written);
    Tokens {
        fresh: newest(block.get("input_tokens"), earlier.fresh),
        read: newest(block.get("cache_read_input_tokens"), earlier.read),
        written,
        written_long: newest(
            block.get("cache_creation").get("ephemeral_1h_input_tokens"),
            earlier.written_long,
        )
        .min(written),
        output: known(block.get("output_tokens")).unwrap_or(earlier.output),
    }
}
