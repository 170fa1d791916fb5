//! Google's Interactions API, in which a conversation is a list of steps.

use super::prompt::{parts, text_of};
use super::usage::{self, known};
use super::{Channel, Item, Link, MediaRule, Prompt, Reply, Role, caching, count, gemini};
use crate::json::Value;
use crate::record::{Tokens, Usage};

pub(super) fn prompt<'a>(body: Value<'a>, model: &str) -> Option<Prompt<'a>> {
    let input = Some(body.get("input")).filter(|input| input.is_present())?;
    let mut prompt = Prompt { caching: caching::automatic(model), ..Prompt::default() };
    for definition in body.get("tools").items() {
        let is_deferred = definition.get("defer_loading").bool() == Some(true);
        let list = if is_deferred { &mut prompt.aside } else { &mut prompt.items };
        list.push(tool(definition));
    }
    let images = gemini::images(model);
    prompt
        .items
        .extend(parts(body.get("system_instruction")).map(|part| content(Role::System, part, images)));
    prompt.top = prompt.items.len();
    parts(input).for_each(|part| step(part, images, &mut prompt.items));
    prompt.note_settings(body, &["generation_config.tool_choice", "generation_config.thinking_level"]);
    prompt.after = body.get("previous_interaction_id").or(body.get("cached_content")).text();
    Some(prompt)
}

fn tool(definition: Value<'_>) -> Item<'_> {
    Item::Tool { name: definition.get("name").or(definition.get("type")).str(), definition }
}

fn step<'a>(step: Value<'a>, images: MediaRule, items: &mut Vec<Item<'a>>) {
    let said = |role| parts(step.get("content")).map(move |part| content(role, part, images));
    match &*step.get("type").str() {
        "user_input" => items.extend(said(Role::User)),
        "model_output" => items.extend(said(Role::Model)),
        "system_input" => items.extend(step.get("added_tools").items().map(tool).chain(said(Role::Client))),
        "thought" => {
            let mut texts = step.get("summary").items().filter_map(text_of);
            items
                .push(Item::Thinking { text: texts.next().unwrap_or_default(), seal: step.get("signature") });
            items.extend(texts.map(|text| Item::Thinking { text, seal: Value::default() }));
        }
        "function_call" => items.push(Item::Call {
            link: Link::by_id(step.get("id")),
            name: step.get("name").str(),
            arguments: step.get("arguments"),
        }),
        "function_result" => {
            let link = || Link::by_id(step.get("call_id"));
            items.extend(parts(step.get("result")).map(|part| {
                let content = if part.get("type").is("text") { part.get("text") } else { part };
                media(part, Some(link()), images).unwrap_or_else(|| Item::Result { link: link(), content })
            }));
        }
        // The input may be bare content, with no step around it.
        _ => items.push(content(Role::User, step, images)),
    }
}

fn content(role: Role, part: Value<'_>, images: MediaRule) -> Item<'_> {
    let text = text_of(part).map(|text| Item::Text { role, text });
    text.or_else(|| media(part, None, images)).unwrap_or(Item::Other(part))
}

fn media<'a>(part: Value<'a>, link: Option<Link<'a>>, images: MediaRule) -> Option<Item<'a>> {
    let rule = match &*part.get("type").str() {
        "image" => images,
        "document" | "audio" | "video" => MediaRule::Document,
        _ => return None,
    };
    Some(Item::Media { link, rule, data: part.get("data").or(part.get("uri")) })
}

pub(super) fn read(event: Value<'_>, reply: &mut Reply) {
    let (place, delta) = ((count(event.get("index")), 0), event.get("delta"));
    match &*event.get("event_type").str() {
        "" => interaction(event, reply),
        "step.start" => output(place, event.get("step"), reply),
        "step.delta" => match &*delta.get("type").str() {
            "text" => reply.write(place, Channel::Text, &delta.get("text").str()),
            "thought_summary" => {
                reply.write(place, Channel::Thinking, &delta.get("content").get("text").str())
            }
            "arguments_delta" => reply.write_arguments(place, delta.get("arguments")),
            _ => {}
        },
        _ => interaction(event.get("interaction").or(event), reply),
    }
}

fn interaction(interaction: Value<'_>, reply: &mut Reply) {
    reply.note_identity(interaction.get("id"), interaction.get("model"));
    let status = interaction.get("status");
    if !status.is_present() || status.is("in_progress") || status.is("queued") {
        return;
    }
    reply.note_stop(status, &["incomplete", "budget_exceeded"]);
    if status.is("failed") {
        reply.note_error(interaction.get("errors").items().next().unwrap_or(status));
    }
    reply.finished = true;
    if reply.output_count() == 0 {
        (0..).zip(interaction.get("steps").items()).for_each(|(index, step)| output((index, 0), step, reply));
    }
    reply.usage = counts(interaction).or(reply.usage.take());
}

fn output(place: (u64, u64), step: Value<'_>, reply: &mut Reply) {
    let (channel, texts) = match &*step.get("type").str() {
        "model_output" => (Channel::Text, step.get("content")),
        "thought" => (Channel::Thinking, step.get("summary")),
        "function_call" => {
            reply.name_call(place, &step.get("id").str(), &step.get("name").str());
            return reply.write_arguments(place, step.get("arguments"));
        }
        _ => return,
    };
    texts.items().filter_map(text_of).for_each(|text| reply.write(place, channel, &text.str()));
}

fn counts(interaction: Value<'_>) -> Option<Usage<String>> {
    let block = interaction.get("usage");
    let [read, from_tools, said, thought, total] = [
        "total_cached_tokens",
        "total_tool_use_tokens",
        "total_output_tokens",
        "total_thought_tokens",
        "total_tokens",
    ]
    .map(|key| count(block.get(key)));
    let fresh = known(block.get("total_input_tokens"))?.saturating_sub(read) + from_tools;
    let output = (said + thought).max(total.saturating_sub(fresh + read));
    let searches =
        block.get("grounding_tool_count").items().filter(|tool| tool.get("type").is("google_search"));
    let web_searches = searches.map(|tool| count(tool.get("count"))).max().unwrap_or(0);
    Some(Usage {
        summed: from_tools > 0 || web_searches > 0,
        web_searches,
        tier: usage::tier(interaction.get("service_tier")),
        ..Usage::of(Tokens { fresh, read, output, ..Tokens::default() })
    })
}
