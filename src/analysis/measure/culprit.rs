//! What changed between a request and the one that it continues. It names things and quotes no text.

use foldhash::HashSet;

use super::Profile;
use crate::record::{BlockId, PartKind, Request, Section};
use crate::terminal::some_of;

/// What exactly made a request miss the cache. In JSON it is its sentence.
#[derive(Debug, Clone, PartialEq, strum::Display)]
pub enum Culprit {
    /// Names the model, tool, block or setting that changed, and says how.
    #[strum(transparent)]
    Change(String),
    #[strum(to_string = "idle for {0}")]
    Idle(String),
    #[strum(to_string = "the cache never hits")]
    NeverHits,
    #[strum(to_string = "the cache never hits: {0}")]
    NeverHitsBecause(&'static str),
    #[strum(to_string = "no breakpoint follows the history")]
    UncachedHistory,
    #[strum(to_string = "cache_control was removed")]
    BreakpointsRemoved,
    #[strum(to_string = "more than 20 blocks since the last breakpoint")]
    PastLookBack,
    #[strum(to_string = "the request to compact did not reuse all of the cache")]
    RequestToCompact,
    #[strum(to_string = "the history was compacted")]
    Compacted,
    #[strum(to_string = "the provider dropped earlier thinking")]
    ThinkingDropped,
    #[strum(to_string = "the provider cleared part of the history")]
    HistoryCleared,
    #[strum(to_string = "the provider's own diagnosis")]
    StatedByProvider,
    #[strum(to_string = "identical prefix inside its lifetime")]
    Unexplained,
    /// The lifetime is not known, or the earlier request is known only from its run's record.
    #[strum(to_string = "no change that shim can see")]
    NoChangeSeen,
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
    let told = changes.into_iter().filter(|(tools, _)| !tools.is_empty()).map(|(tools, verb)| {
        format!("{} {verb}", some_of(tools.iter().map(|(_, name)| name.unwrap_or("a tool")), 1))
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
    let part = &profile.parts.all[profile.parts.index(id)];
    if part.kind == PartKind::Skill {
        return format!("the {} skill", part.name);
    }
    let source = profile.parts.source(profile.run, id).name;
    match profile.run.block(id).kind {
        PartKind::ToolResult if source != "tool result" => format!("the result of {source}"),
        PartKind::Instructions | PartKind::File | PartKind::Skill => source,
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
