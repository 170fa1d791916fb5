//! What changed between a request and the one that it continues. It names things and quotes no text.

use std::fmt;

use foldhash::HashSet;

use super::Profile;
use crate::record::{BlockId, Label, PartKind, Request, Section};
use crate::terminal::duration;

/// What exactly made a request miss the cache. In JSON it is its sentence.
#[derive(Debug, Clone, PartialEq)]
pub enum Culprit {
    /// Names the tool, block or setting that changed, and says how.
    Change(String),
    Model {
        from: Label,
        to: Label,
    },
    Idle {
        seconds: f64,
    },
    /// With the reason, if it is known.
    NeverHits(Option<&'static str>),
    UncachedHistory,
    BreakpointsRemoved,
    PastLookBack,
    RequestToCompact,
    Compacted,
    ThinkingDropped,
    HistoryCleared,
    StatedByProvider,
    Unexplained,
}

impl fmt::Display for Culprit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Change(what) => what,
            Self::Model { from, to } => return write!(f, "{from} to {to}"),
            Self::Idle { seconds } => return write!(f, "idle for {}", duration(*seconds)),
            Self::NeverHits(Some(why)) => return write!(f, "the cache never hits: {why}"),
            Self::NeverHits(None) => "the cache never hits",
            Self::UncachedHistory => "no breakpoint follows the history",
            Self::BreakpointsRemoved => "cache_control was removed",
            Self::PastLookBack => "more than 20 blocks since the last breakpoint",
            Self::RequestToCompact => "the request to compact did not reuse the cache",
            Self::Compacted => "the history was compacted",
            Self::ThinkingDropped => "the provider dropped earlier thinking",
            Self::HistoryCleared => "the provider cleared part of the history",
            Self::StatedByProvider => "the provider's own diagnosis",
            Self::Unexplained => "identical prefix inside its lifetime",
        })
    }
}

impl serde::Serialize for Culprit {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

/// The first change in each section of the earlier request's cached prefix.
pub(super) struct Difference {
    pub tools: Option<String>,
    pub system: Option<String>,
    pub messages: Option<String>,
}

pub(super) fn difference(profile: &Profile<'_>, before: usize, now: usize) -> Difference {
    let run = profile.run;
    let (old, new) = (sections(profile, before), sections(profile, now));
    let last_breakpoint = run.exchanges[before]
        .request
        .as_ref()
        .and_then(|request| request.caching.breakpoints.as_ref()?.iter().max());
    let cached = last_breakpoint.map_or(usize::MAX, |&at| at as usize + profile.contexts[before].shift);
    let cached_messages = &old[2][..cached.saturating_sub(old[0].len() + old[1].len()).min(old[2].len())];
    let has_images = |blocks: &[BlockId]| blocks.iter().any(|&id| run.block(id).kind == PartKind::Image);
    let messages = match first_change(profile, cached_messages, new[2]) {
        // Anthropic drops its cache of the messages when a prompt gains its first image.
        None if last_breakpoint.is_some() && has_images(new[2]) && !has_images(old[2]) => {
            Some("an image was added".to_owned())
        }
        change => change,
    };
    let system_grew = || new[1].get(old[1].len()).map(|&id| format!("{} was added", name(profile, id)));
    Difference {
        tools: (old[0] != new[0]).then(|| changed_tools(profile, old[0], new[0])),
        system: if cached > old[0].len() {
            first_change(profile, old[1], new[1]).or_else(system_grew)
        } else {
            None
        },
        messages,
    }
}

/// A context's leading tools, the system prompt after them, and the rest.
fn sections<'a>(profile: &'a Profile<'_>, index: usize) -> [&'a [BlockId]; 3] {
    let mut rest = &*profile.contexts[index].blocks;
    let mut take = |section| {
        let length = rest.iter().take_while(|&&id| profile.run.block(id).section == section).count();
        rest.split_off(..length).unwrap_or_default()
    };
    [take(Section::Tools), take(Section::System), rest]
}

fn changed_tools(profile: &Profile<'_>, old: &[BlockId], new: &[BlockId]) -> String {
    let tools = |ids: &[BlockId]| -> Vec<(BlockId, Option<&str>)> {
        let tools = ids.iter().filter(|&&id| profile.run.block(id).kind == PartKind::Tool);
        tools.map(|&id| (id, profile.run.block(id).name.as_deref())).collect()
    };
    let (old, new) = (tools(old), tools(new));
    let (old_ids, old_names): (HashSet<_>, HashSet<_>) = old.iter().copied().unzip();
    let new_names: HashSet<_> = new.iter().map(|(_, name)| *name).collect();
    let left = old.iter().filter(|(_, name)| !new_names.contains(name));
    let joined = new.iter().filter(|(_, name)| !old_names.contains(name));
    let edited = new.iter().filter(|(id, name)| old_names.contains(name) && !old_ids.contains(id));
    let changes: [(Vec<_>, _); 3] = [
        (left.collect(), "left the tools"),
        (joined.collect(), "joined the tools"),
        (edited.collect(), "changed"),
    ];
    let told = changes.iter().filter_map(|(tools, verb)| {
        let first = tools.first()?.1.unwrap_or("a tool");
        Some(if tools.len() == 1 {
            format!("{first} {verb}")
        } else {
            format!("{first} and {} more {verb}", tools.len() - 1)
        })
    });
    told.reduce(|all, next| format!("{all}; {next}")).unwrap_or_else(|| "tool order".to_owned())
}

/// `None` if `new` begins with all of `old`.
fn first_change(profile: &Profile<'_>, old: &[BlockId], new: &[BlockId]) -> Option<String> {
    let at = (0..old.len()).find(|&at| new.get(at) != Some(&old[at]))?;
    let came = new.get(at).copied().filter(|id| !old.contains(id));
    let went = Some(old[at]).filter(|id| !new.contains(id));
    Some(
        match (went, came) {
            (Some(went), Some(came)) if profile.parts.index(went) == profile.parts.index(came) => {
                format!("{} changed", name(profile, went))
            }
            (Some(went), _) => format!("{} was removed", name(profile, went)),
            (None, Some(came)) => format!("{} was added", name(profile, came)),
            (None, None) => format!("{} moved", name(profile, old[at])),
        } + &place(profile, old, at),
    )
}

/// Which block it was, where its name does not tell it from its neighbours.
fn place(profile: &Profile<'_>, blocks: &[BlockId], at: usize) -> String {
    let part = profile.parts.index(blocks[at]);
    let is_one_of_several = blocks.iter().filter(|&&id| profile.parts.index(id) == part).count() > 1;
    if is_one_of_several { format!(" (block {})", at + 1) } else { String::new() }
}

fn name(profile: &Profile<'_>, id: BlockId) -> String {
    let source = profile.parts.source(profile.run, id).name;
    match profile.run.block(id).kind {
        PartKind::ToolResult if source != "tool result" => format!("the result of {source}"),
        PartKind::Instructions | PartKind::File => source,
        PartKind::System | PartKind::Skills | PartKind::Summary | PartKind::McpServer | PartKind::Tool => {
            format!("the {source}")
        }
        PartKind::Prompt | PartKind::Reminder | PartKind::ToolResult => format!("a {source}"),
        PartKind::ModelText => "an earlier reply".to_owned(),
        PartKind::Thinking => "earlier thinking".to_owned(),
        PartKind::ToolCall => "an earlier tool call".to_owned(),
        PartKind::Image => "an image".to_owned(),
        PartKind::Overhead | PartKind::Other | PartKind::Unmeasured => "a block".to_owned(),
    }
}

pub(super) fn changed_setting(before: &Request, now: &Request) -> Option<String> {
    let lacks = |these: &Request, those: &Request| {
        these
            .settings
            .iter()
            .find(|setting| !those.settings.contains(setting))
            .map(|(name, _)| format!("{name} changed"))
    };
    lacks(now, before).or_else(|| lacks(before, now))
}
