//! Amazon Bedrock's Converse API, plain and streamed. Each block is an object with one key, its kind.

use super::usage::{self, has_garbage, known};
use super::{Channel, Item, Link, MediaRule, Prompt, Reply, Role, anthropic, caching, count};
use crate::json::{Kind, Value};
use crate::record::{Tokens, Usage};

const CACHE_SETTINGS: &[&str] = &[
    "toolConfig.toolChoice",
    "additionalModelRequestFields.thinking",
    "additionalModelRequestFields.output_config",
];

struct Reader<'a> {
    prompt: Prompt<'a>,
    images: MediaRule,
}

pub(super) fn prompt<'a>(body: Value<'a>, model: &str) -> Option<Prompt<'a>> {
    let messages = Some(body.get("messages")).filter(|messages| messages.kind() == Kind::Array)?;
    let prompt = Prompt { caching: caching::of(model), ..Prompt::default() };
    let mut reader = Reader { prompt, images: anthropic::images(model) };
    let tools = body.get("toolConfig").get("tools");
    if model.contains("claude") && tools.items().next().is_some() {
        reader.prompt.items.push(anthropic::preamble(model));
    }
    tools.items().chain(body.get("system").items()).for_each(|block| reader.block(Role::System, block));
    reader.prompt.top = reader.prompt.items.len();
    for message in messages.items() {
        message.get("content").items().for_each(|block| reader.block(anthropic::role(message), block));
    }
    reader.prompt.note_settings(body, CACHE_SETTINGS);
    Some(reader.prompt)
}

impl<'a> Reader<'a> {
    fn block(&mut self, role: Role, block: Value<'a>) {
        for (kind, content) in block.entries().filter(|(_, content)| content.is_present()) {
            let item = match &*kind.str() {
                "cachePoint" => {
                    self.prompt.note_breakpoint(content);
                    continue;
                }
                "toolResult" => {
                    self.result(content);
                    continue;
                }
                "text" => Item::Text { role, text: content },
                "toolSpec" | "systemTool" => {
                    Item::Tool { name: content.get("name").str(), definition: content }
                }
                "toolUse" => Item::Call {
                    link: Link::by_id(content.get("toolUseId")),
                    name: content.get("name").str(),
                    arguments: content.get("input"),
                },
                "reasoningContent" => Item::Thinking {
                    text: content.get("reasoningText").get("text"),
                    seal: content.get("reasoningText").get("signature").or(content.get("redactedContent")),
                },
                _ => self.media(block, None).unwrap_or(Item::Other(block)),
            };
            self.prompt.items.push(item);
        }
    }

    fn result(&mut self, result: Value<'a>) {
        let link = Link::by_id(result.get("toolUseId"));
        for block in result.get("content").items() {
            let content = block.get("text").or(block.get("json")).or(block);
            let item = self.media(block, Some(link.clone()));
            self.prompt.items.push(item.unwrap_or_else(|| Item::Result { link: link.clone(), content }));
        }
    }

    /// `None` for a document that is given as text, too.
    fn media(&self, block: Value<'a>, link: Option<Link<'a>>) -> Option<Item<'a>> {
        let (kind, content) = block.entries().next()?;
        let source = content.get("source");
        let data = Some(source.get("bytes").or(source.get("s3Location").get("uri")));
        let rule = if kind.is("image") { self.images } else { MediaRule::Document };
        Some(Item::Media { link, rule, data: data.filter(|data| data.is_present())? })
    }
}

/// A stream names each event in its framing, but the keys tell them apart as well.
pub(super) fn read(event: Value<'_>, reply: &mut Reply) {
    let blocks = event.get("output").get("message").get("content");
    (0..).zip(blocks.items()).for_each(|(index, block)| output((index, 0), block, reply));
    output((count(event.get("contentBlockIndex")), 0), event.get("start").or(event.get("delta")), reply);
    reply.note_stop(event.get("stopReason"), &["max_tokens", "model_context_window_exceeded"]);
    reply.note_identity(Value::default(), event.get("trace").get("promptRouter").get("invokedModelId"));
    // In a stream the usage follows the stop.
    reply.finished |= blocks.is_present() || event.get("usage").is_present();
    if let Some(tokens) = tokens(event.get("usage")) {
        let counts = Usage { tier: usage::tier(event.get("serviceTier").get("type")), ..Usage::of(tokens) };
        let names_cache = ["cacheReadInputTokens", "cacheWriteInputTokens"]
            .iter()
            .any(|key| event.get("usage").get(key).is_present());
        reply.usage = Some(if names_cache { counts } else { usage::without_cache_count(counts) });
    }
}

fn output(place: (u64, u64), block: Value<'_>, reply: &mut Reply) {
    let (call, reasoning) = (block.get("toolUse"), block.get("reasoningContent"));
    if let Some(text) = block.get("text").text() {
        reply.write(place, Channel::Text, &text);
    } else if reasoning.is_present() {
        reply.write(
            place,
            Channel::Thinking,
            &reasoning.get("reasoningText").or(reasoning).get("text").str(),
        );
    } else if call.is_present() {
        reply.name_call(place, &call.get("toolUseId").str(), &call.get("name").str());
        reply.write_arguments(place, call.get("input"));
    }
}

fn tokens(block: Value<'_>) -> Option<Tokens> {
    let counters = ["inputTokens", "outputTokens", "cacheReadInputTokens", "cacheWriteInputTokens"]
        .map(|key| block.get(key));
    known(counters[0]).filter(|_| !has_garbage(&counters))?;
    let [fresh, output, read, written] = counters.map(count);
    let long = block.get("cacheDetails").items().filter(|detail| detail.get("ttl").is("1h"));
    Some(Tokens {
        fresh,
        read,
        written,
        written_long: long.map(|detail| count(detail.get("inputTokens"))).sum::<u64>().min(written),
        output: output.max(count(block.get("totalTokens")).saturating_sub(fresh + read + written)),
    })
}
