//! Which thing each block is a piece of, in the terms that a person can act on.

use std::collections::VecDeque;

use foldhash::HashMap;

use super::context::Context;
use crate::record::{Block, BlockId, Label, PartKind, Run};

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Part {
    pub kind: PartKind,
    pub name: Label,
}

impl Part {
    /// The one part of a kind whose blocks have no names.
    pub(super) fn whole(kind: PartKind) -> Self {
        let name = match kind {
            PartKind::Tool | PartKind::McpServer => "tools",
            PartKind::System => "system prompt",
            PartKind::Instructions => "instructions",
            PartKind::Skills => "skills list",
            PartKind::Skill => "unknown",
            PartKind::Reminder => "client reminders",
            PartKind::File => "attached file",
            PartKind::ToolResult => "unknown tool",
            PartKind::Prompt => "prompts",
            PartKind::Summary => "compaction summary",
            PartKind::ModelText => "model's earlier text",
            PartKind::Thinking => "model's earlier thinking",
            PartKind::ToolCall => "model's earlier tool calls",
            PartKind::Image => "images and documents",
            PartKind::Overhead => "provider's overhead",
            PartKind::Other => "unknown blocks",
            PartKind::Unmeasured => "unmeasured",
        };
        Self { kind, name: name.into() }
    }
}

/// The way by which a block came into a conversation.
#[derive(Clone, PartialEq, Eq)]
pub struct Source {
    /// Such as `Read`, `prompt` or `instructions`.
    pub kind: String,
    /// Such as `Read customers.csv`, `prompt` or `CLAUDE.md`.
    pub name: String,
}

pub(super) struct Parts {
    pub all: Vec<Part>,
    /// For each block, its index in `all`. Blocks that no request carried have none.
    of_block: Vec<u32>,
    /// For each result, the call that it answers.
    calls: HashMap<BlockId, BlockId>,
}

/// The indices of the two parts that no block need stand for.
pub(super) const OVERHEAD: usize = 0;
pub(super) const UNMEASURED: usize = 1;
const NONE: u32 = u32::MAX;
/// More blocks than one round of results has. It keeps the search from each block short.
const MAX_LOOK_AROUND: usize = 128;

impl Parts {
    pub fn of(run: &Run, contexts: &[Context<'_>]) -> Self {
        let all = vec![Part::whole(PartKind::Overhead), Part::whole(PartKind::Unmeasured)];
        let mut indices: HashMap<Part, u32> = all.iter().cloned().zip(0..).collect();
        let mut parts = Self { all, of_block: vec![NONE; run.blocks.len()], calls: HashMap::default() };
        // For a result whose context lacks its call, as in a run that was made from a transcript.
        let all_calls = run.blocks.iter().filter(|block| block.kind == PartKind::ToolCall);
        let all_calls: HashMap<_, _> = all_calls.map(|call| (call.link, call.id)).collect();
        for context in contexts {
            for (at, &id) in context.blocks.iter().enumerate() {
                if parts.of_block[id as usize] != NONE {
                    continue;
                }
                let block = run.block(id);
                if block.link.is_some()
                    && matches!(block.kind, PartKind::ToolResult | PartKind::File | PartKind::Image)
                {
                    // The nearest, since some clients use an id again.
                    let is_its_call = |call: &Block| {
                        call.link == block.link
                            && matches!(call.kind, PartKind::ToolCall | PartKind::Reminder)
                    };
                    let in_context =
                        context.blocks[..at].iter().rev().find(|&&call| is_its_call(run.block(call)));
                    let call = in_context.or_else(|| all_calls.get(&block.link));
                    parts.calls.extend(call.map(|&call| (id, call)));
                }
                let call = parts.call(run, id);
                let part = announced_skill(run, &context.blocks[..=at])
                    .or_else(|| file_in_turn(run, call?, &context.blocks, at))
                    .unwrap_or_else(|| part_of(block, call));
                parts.of_block[id as usize] = *indices.entry(part).or_insert_with_key(|part| {
                    parts.all.push(part.clone());
                    parts.all.len() as u32 - 1
                });
            }
        }
        parts
    }

    pub fn index(&self, block: BlockId) -> usize {
        self.of_block[block as usize] as usize
    }

    pub fn call<'a>(&self, run: &'a Run, result: BlockId) -> Option<&'a Block> {
        self.calls.get(&result).map(|&call| run.block(call))
    }

    pub fn source(&self, run: &Run, id: BlockId) -> Source {
        let block = run.block(id);
        // A file that the client attached may name itself, where a result is named by its call.
        let call = self.call(run, id).or((block.kind == PartKind::File).then_some(block));
        let failed = if block.failed { "failed " } else { "" };
        let tool = call.and_then(|call| Some(format!("{failed}{}", call.name.as_ref()?)));
        let named = |kind: &str, name: String| Source { kind: kind.to_owned(), name };
        let plain = |kind: &str| named(kind, kind.to_owned());
        let own_name = || part_of(block, None).name;
        match (block.kind, tool, call.and_then(|call| call.file.as_ref())) {
            (PartKind::File, Some(how), Some(file)) if block.name.is_some() => {
                named(&format!("{how} file"), format!("{how} {file}"))
            }
            (_, Some(tool), Some(file)) => named(&tool, format!("{tool} {file}")),
            (_, Some(tool), None) => plain(&tool),
            (_, None, Some(file)) => named("@file", format!("@{file}")),
            (PartKind::File, ..) => named("@file", own_name().to_string()),
            (PartKind::Tool, ..) => {
                named("tool definition", format!("{} definition", block.name.as_deref().unwrap_or("tool")))
            }
            (PartKind::McpServer, ..) => named("client reminder", format!("{} MCP server", own_name())),
            (PartKind::Instructions, ..) => named("instructions", own_name().to_string()),
            (PartKind::ToolResult, ..) => plain("tool result"),
            (PartKind::Prompt, ..) => plain("prompt"),
            (PartKind::Reminder, ..) => plain(block.name.as_deref().unwrap_or("client reminder")),
            (kind, ..) if kind.is_written_by_model() => plain("earlier history"),
            _ => plain(&own_name()),
        }
    }
}

/// The skill whose text is the last of `blocks`. The skills that were announced since the model last spoke
/// arrive as prompts, in the same order.
fn announced_skill(run: &Run, blocks: &[BlockId]) -> Option<Part> {
    let is_bare_prompt = |block: &Block| block.kind == PartKind::Prompt && block.next_skill.is_none();
    let (&last, earlier) = blocks.split_last()?;
    if !is_bare_prompt(run.block(last)) {
        return None;
    }
    let earlier = earlier.iter().rev().take(MAX_LOOK_AROUND).map(|&id| run.block(id));
    let turn: Vec<_> = earlier.take_while(|block| !block.kind.is_written_by_model()).collect();
    let mut awaited = VecDeque::new();
    for block in turn.into_iter().rev() {
        awaited.extend(&block.next_skill);
        if is_bare_prompt(block) {
            awaited.pop_front();
        }
    }
    awaited.front().map(|&name| Part { kind: PartKind::Skill, name: name.clone() })
}

/// The file that the result at `at` shows, if `call` read several and has a result for each after its status.
fn file_in_turn(run: &Run, call: &Block, blocks: &[BlockId], at: usize) -> Option<Part> {
    if call.files.is_empty() {
        return None;
    }
    let is_its_result = |&&id: &&BlockId| {
        let block = run.block(id);
        block.kind == PartKind::ToolResult && block.link == call.link
    };
    let before = blocks[..at].iter().rev().take(MAX_LOOK_AROUND).take_while(is_its_result).count();
    let from_here = blocks[at..].iter().take(MAX_LOOK_AROUND).take_while(is_its_result).count();
    let file =
        call.files.get(before.checked_sub(1)?).filter(|_| before + from_here == call.files.len() + 1)?;
    Some(Part { kind: PartKind::File, name: file.clone() })
}

fn part_of(block: &Block, call: Option<&Block>) -> Part {
    let named = |kind, name: &Option<Label>| name.clone().map(|name| Part { kind, name });
    let part = match block.kind {
        PartKind::Tool | PartKind::McpServer => {
            named(PartKind::McpServer, &block.server).or_else(|| named(PartKind::Tool, &block.name))
        }
        PartKind::Instructions => named(block.kind, &block.name),
        PartKind::Image => call.and_then(|call| named(block.kind, &call.file)),
        PartKind::File | PartKind::ToolResult => call.and_then(|call| {
            named(PartKind::File, &call.file)
                .or_else(|| named(PartKind::Skill, &call.skill))
                .or_else(|| named(PartKind::ToolResult, &call.program))
                .or_else(|| named(PartKind::ToolResult, &call.name))
        }),
        PartKind::Reminder => named(PartKind::Skill, &block.skill),
        _ => None,
    };
    part.unwrap_or_else(|| Part::whole(block.kind))
}
