//! Every sentence of advice.

use serde::Serialize;
use serde_json::Value;

use super::evidence::Evidence;
use super::target::Target;
use super::tracer::LONG_INSTRUCTIONS;
use crate::agent::fixes::{Setting, Waste};
use crate::record::Cause;
use crate::terminal::{counted, dollars, grouped, some_of};

/// A step names no more settings than this. `--json` and the preview have them all.
const NAMED_SETTINGS: usize = 1;
const NAMED_SKILLS: usize = 4;

pub struct Words {
    pub title: String,
    pub evidence: String,
    /// What to do where no setting does it.
    pub step: String,
}

/// One edit to one file.
#[derive(Clone, Serialize)]
pub struct Change {
    pub file: String,
    /// Its parts are joined by dots.
    pub key: String,
    pub value: Value,
    /// The value is added to the list at the key.
    pub is_item: bool,
}

impl Change {
    pub fn all(file: &str, settings: &[Setting]) -> Vec<Self> {
        let change = |Setting { key, value, is_item, .. }: &Setting| Self {
            file: file.to_owned(),
            key: key.join("."),
            value: value.clone(),
            is_item: *is_item,
        };
        settings.iter().map(change).collect()
    }
}

/// As they are written in the file.
pub fn written(settings: &[Setting], is_toml: bool) -> String {
    let one = |Setting { key, value, is_item, .. }: &Setting| {
        let (last, above) = key.split_last().map_or(("", &[][..]), |(last, above)| (last.as_str(), above));
        match (is_item, is_toml) {
            (true, false) => format!("Add {value} to \"{}\"", key.join(".")),
            (true, true) => {
                let fields =
                    value.as_object().into_iter().flatten().map(|(name, value)| format!("{name} = {value}"));
                format!("[[{}]] {}", key.join("."), Vec::from_iter(fields).join(", "))
            }
            (false, true) => format!("{} = {value}", key.join(".")),
            (false, false) => above
                .iter()
                .rfold(format!("\"{last}\": {value}"), |inner, name| format!("\"{name}\": {{{inner}}}")),
        }
    };
    some_of(settings.iter().map(one), NAMED_SETTINGS)
}

pub fn of(targets: &[&Target], evidence: &Evidence) -> Words {
    let (target, runs) = (targets[0], counted(evidence.runs.into(), "run"));
    let (name, requests) = (target.name(), counted(evidence.requests, "request"));
    let size = grouped(evidence.size().iter().sum());
    let went_out = |whose: &str| format!("{whose} ~{size} tokens went out with {requests}.");
    let unused = |what: String| (format!("The {what} was sent in {runs} and never called."), went_out("Its"));
    let (title, evidence) = match (target, target.waste()) {
        (Target::Instructions(_), _) => (
            format!("{name} is long."),
            format!(
                "~{size} tokens past its first {} went out with {requests} in {runs}.",
                grouped(LONG_INSTRUCTIONS.into())
            ),
        ),
        (Target::Miss(cause), _) => (
            format!(
                "The cache missed {} because {}.",
                counted(evidence.requests, "time"),
                cause_and_step(*cause).0
            ),
            format!("It happened in {runs}. Each one's report names the culprit."),
        ),
        (Target::Server(_), _) | (_, Some(Waste::McpServer)) => unused(format!("{name} MCP server")),
        (_, Some(Waste::Tools { title, names: [_, _, ..], .. })) => {
            (format!("The {title} tools were sent in {runs} and never called."), went_out("Their"))
        }
        (_, Some(Waste::Tools { title, .. } | Waste::InnerTool { title, .. })) => {
            unused(format!("{title} tool"))
        }
        (_, Some(Waste::Skill)) => (
            format!("{} listed in {runs} or more, and never used.", were(targets.len() as u64, "skill")),
            format!(
                "~{size} tokens in each request: {}.",
                some_of(targets.iter().map(|skill| skill.name()), NAMED_SKILLS)
            ),
        ),
        (_, Some(&Waste::Lifetime { is_for_subagents, is_long })) => {
            lifetime(if is_for_subagents { "The subagents' cache" } else { "The cache" }, is_long, evidence)
        }
        (_, Some(Waste::NoToolSearch { .. })) => (
            format!("Tool search was off in {runs}."),
            format!("~{size} tokens of tools that were not called went out with {requests}."),
        ),
        (_, Some(Waste::Titles)) => {
            (format!("{requests} only gave a conversation its title."), format!("They were in {runs}."))
        }
        (_, Some(Waste::Suggestions)) => (
            format!("{requests} only suggested your next prompt."),
            format!("Each sent the whole conversation again, in {runs}."),
        ),
        (_, Some(Waste::LongResults { noun, over, .. })) => (
            format!(
                "{} over ~{} tokens.",
                were(evidence.results, &format!("{noun} result")),
                grouped((*over).into())
            ),
            format!("They went out with {requests} in {runs}. With less, the agent may have to look again."),
        ),
        (_, Some(Waste::LateCompaction { at })) => (
            format!("{requests} in {runs} carried over {} tokens.", grouped((*at).into())),
            "The saving is for compacting there. A summary loses detail.".to_owned(),
        ),
        (_, None) => Default::default(),
    };
    let step = match target {
        Target::Instructions(_) => "Move what is seldom needed to files that are read on demand.",
        Target::Miss(cause) => cause_and_step(*cause).1,
        _ => "Turn it off in the agent's settings.",
    };
    Words { title, evidence, step: step.to_owned() }
}

fn were(number: u64, noun: &str) -> String {
    format!("{} {}", counted(number, noun), if number == 1 { "was" } else { "were" })
}

fn lifetime(cache: &str, is_long: bool, evidence: &Evidence) -> (String, String) {
    let (times, runs) = (counted(evidence.turned, "time"), counted(evidence.runs.into(), "run"));
    if is_long {
        let title = format!("{cache} expired {times} in pauses under an hour.");
        (title, format!("That was in {runs}."))
    } else {
        let title = format!("{cache} is kept for an hour, and that does not pay.");
        (title, format!("In {runs} it spared a miss {times}."))
    }
}

/// The two sides of a lifetime's saving, to follow its evidence.
pub fn net_of(change_in_writes: f64, saving: f64) -> String {
    let side =
        |change: f64| format!("~{} {}", dollars(change.abs()), if change < 0.0 { "less" } else { "more" });
    format!(" Writes would cost {}, and misses {}.", side(change_in_writes), side(-saving - change_in_writes))
}

/// What completes "The cache missed because …", and what to do about it.
pub fn cause_and_step(cause: Cause) -> (&'static str, &'static str) {
    match cause {
        Cause::ModelChanged => ("the model changed", "Choose the model before a conversation grows."),
        Cause::ToolsChanged => {
            ("the tools changed", "Keep MCP servers connected, and their tools in one order.")
        }
        Cause::SystemChanged => {
            ("the system prompt changed", "Move what varies, such as a clock, to the last message.")
        }
        Cause::MessagesChanged | Cause::Compacted => {
            ("the history changed", "Add to the history; edit instruction files between conversations.")
        }
        Cause::SettingsChanged => ("a setting changed", "Keep it the same through a conversation."),
        Cause::Expired => ("it had expired", "Compact before a break, or ask for the longer cache lifetime."),
        Cause::NeverCached => {
            ("nothing was cached", "Turn on prompt caching, and check that your gateway passes it on.")
        }
        Cause::ProviderMiss => (
            "the provider did not find it",
            "If a gateway spreads calls over accounts or regions, pin them to one.",
        ),
    }
}
