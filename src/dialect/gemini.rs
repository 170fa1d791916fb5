//! Google's `generateContent`, bare or inside Code Assist's wrapper.

use std::borrow::Cow;
use std::collections::HashMap;

use super::prompt::{parts, text_of};
use super::usage::known;
use super::{Channel, Item, Link, MediaRule, Prompt, Reply, Role, caching, count, version};
use crate::json::Value;
use crate::record::{Tokens, Usage};

/// The API takes each name in camel case or in snake case.
fn field<'a>(object: Value<'a>, camel: &str, snake: &str) -> Value<'a> {
    object.get(camel).or(object.get(snake))
}

pub(super) fn prompt<'a>(body: Value<'a>, model: &str) -> Option<Prompt<'a>> {
    let body = body.get("request").or(body.get("generateContentRequest")).or(body);
    let contents = Some(body.get("contents")).filter(|contents| contents.is_present())?;
    let mut prompt = Prompt { caching: caching::automatic(model), ..Prompt::default() };
    for (key, tool) in parts(body.get("tools")).flat_map(Value::entries) {
        if key.is("functionDeclarations") || key.is("function_declarations") {
            prompt.items.extend(
                tool.items().map(|definition| Item::Tool { name: definition.get("name").str(), definition }),
            );
        } else {
            prompt.items.push(Item::Tool { name: key.str(), definition: tool });
        }
    }
    let system = field(body, "systemInstruction", "system_instruction");
    prompt.items.extend(
        parts(system.get("parts").or(system))
            .filter_map(text_of)
            .map(|text| Item::Text { role: Role::System, text }),
    );
    prompt.top = prompt.items.len();
    let mut reader = Reader { images: images(model), calls: HashMap::new(), results: HashMap::new() };
    for content in parts(contents) {
        let role = if content.get("role").is("model") { Role::Model } else { Role::User };
        parts(content.get("parts").or(content)).for_each(|part| reader.part(role, part, &mut prompt.items));
    }
    prompt.note_settings(body, &["toolConfig", "generationConfig.thinkingConfig"]);
    // An explicit cache is context that we never saw.
    prompt.after = field(body, "cachedContent", "cached_content").text();
    Some(prompt)
}

pub(super) fn images(model: &str) -> MediaRule {
    MediaRule::Flat(if version(model).0 >= 3 { 1120 } else { 258 })
}

struct Reader<'a> {
    images: MediaRule,
    calls: HashMap<Cow<'a, str>, u32>,
    results: HashMap<Cow<'a, str>, u32>,
}

impl<'a> Reader<'a> {
    fn part(&mut self, role: Role, part: Value<'a>, items: &mut Vec<Item<'a>>) {
        let (call, result) = (
            field(part, "functionCall", "function_call"),
            field(part, "functionResponse", "function_response"),
        );
        let blob = field(part, "inlineData", "inline_data").or(field(part, "fileData", "file_data"));
        items.push(if let Some(text) = text_of(part) {
            if part.get("thought").bool() == Some(true) {
                Item::Thinking { text, seal: Value::default() }
            } else {
                Item::Text { role, text }
            }
        } else if call.is_present() {
            Item::Call {
                link: link(call, &mut self.calls),
                name: call.get("name").str(),
                arguments: call.get("args"),
            }
        } else if result.is_present() {
            let response = result.get("response");
            let only_output = response.entries().count() == 1;
            Item::Result {
                link: link(result, &mut self.results),
                content: if only_output { response.get("output").or(response) } else { response },
            }
        } else if blob.is_present() {
            let is_image = field(blob, "mimeType", "mime_type").str().starts_with("image/");
            Item::Media {
                link: None,
                rule: if is_image { self.images } else { MediaRule::Document },
                data: blob.get("data").or(field(blob, "fileUri", "file_uri")),
            }
        } else {
            Item::Other(part)
        });
        result.get("parts").items().for_each(|part| self.part(role, part, items));
    }
}

fn link<'a>(holder: Value<'a>, seen: &mut HashMap<Cow<'a, str>, u32>) -> Link<'a> {
    Link::by_id_or_turn(holder.get("id"), holder.get("name"), seen)
}

pub(super) fn read(event: Value<'_>, reply: &mut Reply) {
    let event = event.get("response").or(event);
    reply.note_identity(event.get("responseId"), event.get("modelVersion"));
    reply.note_stop(event.get("promptFeedback").get("blockReason"), &[]);
    let mut searches = reply.usage.as_ref().map_or(0, |usage| usage.web_searches);
    for candidate in event.get("candidates").items() {
        candidate
            .get("content")
            .get("parts")
            .items()
            .for_each(|part| output(count(candidate.get("index")), part, reply));
        reply.note_stop(candidate.get("finishReason"), &["MAX_TOKENS", "CONTINUATION"]);
        searches =
            searches.max(candidate.get("groundingMetadata").get("webSearchQueries").items().count() as u64);
    }
    reply.finished = reply.stop_reason.is_some();
    // The last counts are taken whole, since they move both ways in mid-stream.
    let block = event.get("usageMetadata");
    let has_counts = ["promptTokenCount", "candidatesTokenCount", "totalTokenCount"]
        .iter()
        .any(|key| known(block.get(key)).is_some());
    // A blocked prompt's block has no counts, and there that means none were billed.
    if has_counts || block.is_present() && event.get("promptFeedback").get("blockReason").is_present() {
        reply.usage = Some(Usage { free: !has_counts, ..usage(block) });
    }
    if let Some(usage) = &mut reply.usage {
        (usage.partial, usage.web_searches) = (!reply.finished, searches);
    }
}

fn output(candidate: u64, part: Value<'_>, reply: &mut Reply) {
    let call = part.get("functionCall").or(part.get("executableCode"));
    if let Some(text) = part.get("text").text() {
        let (slot, channel) = if part.get("thought").bool() == Some(true) {
            (0, Channel::Thinking)
        } else {
            (1, Channel::Text)
        };
        reply.write((candidate, slot), channel, &text);
    } else if call.is_present() {
        let place = (candidate, 2 + reply.output_count());
        reply.name_call(place, &call.get("id").str(), &call.get("name").str());
        reply.write(place, Channel::ToolCall, &String::from_utf8_lossy(call.get("args").or(call).raw()));
    }
}

fn usage(block: Value<'_>) -> Usage<String> {
    let (read, from_tools) =
        (count(block.get("cachedContentTokenCount")), count(block.get("toolUsePromptTokenCount")));
    let fresh = count(block.get("promptTokenCount")).saturating_sub(read) + from_tools;
    let output = count(block.get("candidatesTokenCount")) + count(block.get("thoughtsTokenCount"));
    let output = output.max(count(block.get("totalTokenCount")).saturating_sub(fresh + read));
    let tier = block.get("serviceTier").or(block.get("trafficType")).str().to_ascii_lowercase();
    let tier = ["priority", "flex"].into_iter().find(|name| tier.contains(name));
    Usage {
        summed: from_tools > 0,
        tier: tier.map(Into::into),
        ..Usage::of(Tokens { fresh, read, output, ..Tokens::default() })
    }
}
