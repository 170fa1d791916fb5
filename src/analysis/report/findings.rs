//! What to do: the few things that cost the most and could be otherwise.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

use super::{ExchangeRow, MissRow, Summary, dearest_first, rounded, sum_known};
use crate::analysis::advice::{Change, Rule, RunAdvice, cause_and_step};
use crate::analysis::measure::{Attribution, BlockShare, Culprit, PartShare, Repeat};
use crate::record::{Cause, PartKind, Run};
use crate::terminal::{counted, grouped};

const MAX_FINDINGS: usize = 5;
/// Under this share of the run, a thing is not worth a person's time.
const LEAST_SHARE: f64 = 0.01;

const LEAST_READS: usize = 3;
const HUGE_RESULT_TOKENS: u64 = 10_000;
const LONG_INSTRUCTIONS_TOKENS: u64 = 5_000;

#[derive(Serialize)]
pub struct Finding {
    pub rule_id: Rule,
    pub title: String,
    pub evidence: String,
    pub step: String,
    pub tokens: u64,
    /// What it cost.
    pub spend_usd: Option<f64>,
    /// What the step would have saved, net. Null if that cannot be figured.
    pub saving_usd: Option<f64>,
    /// The edits that the step is. Null if it is none.
    pub change: Option<Vec<Change>>,
}

impl Finding {
    /// One whose step saves all that it cost.
    fn new(
        rule_id: Rule,
        title: String,
        evidence: String,
        step: &str,
        tokens: u64,
        spend_usd: Option<f64>,
    ) -> Self {
        Self {
            rule_id,
            title,
            evidence,
            step: step.to_owned(),
            tokens,
            spend_usd,
            saving_usd: spend_usd,
            change: None,
        }
    }

    /// With the saving that a replay gave, and the setting that has it. With none, the saving is unknown.
    fn advised(mut self, advice: Option<&RunAdvice>) -> Self {
        let advice = advice.filter(|advice| advice.saving_usd > 0.0);
        self.saving_usd = advice.map(|advice| rounded(advice.saving_usd));
        if let Some((step, change)) = advice.and_then(|advice| advice.step.clone()) {
            (self.step, self.change) = (step, Some(change));
        }
        self
    }
}

fn find<'a>(advice: &'a [RunAdvice], rule: Rule, name: &str) -> Option<&'a RunAdvice> {
    advice.iter().find(|advice| advice.rule == rule && advice.name == name)
}

/// `uncached` is what was resent with no breakpoint after it.
pub(super) fn of(
    summary: &Summary,
    run: &Run,
    attribution: &Attribution,
    uncached: &[MissRow],
    advice: &[RunAdvice],
) -> Vec<Finding> {
    let share = |finding: &Finding| match (finding.spend_usd, summary.approximate.spend_usd) {
        (Some(dollars), Some(all)) if all > 0.0 => dollars / all,
        _ => finding.tokens as f64 / summary.exact.input_tokens.unwrap_or(0).max(1) as f64,
    };
    let costly = unused_servers(run, attribution, advice)
        .chain(unused_tools(advice))
        .chain(misses(summary, advice))
        .chain(results(attribution, advice))
        .chain(long_instructions(attribution, advice))
        .chain(duplicates(summary))
        .chain(uncached_history(uncached));
    let mut findings: Vec<_> =
        costly.filter(|finding| share(finding) >= LEAST_SHARE).chain(cut_off(summary)).collect();
    findings.sort_by(|a, b| dearest_first(a.spend_usd, b.spend_usd).then(b.tokens.cmp(&a.tokens)));
    findings.truncate(MAX_FINDINGS);
    findings
}

fn went_out(tokens: u64, requests: u64) -> String {
    format!("Its ~{} tokens went out with {}.", grouped(tokens), counted(requests, "request"))
}

fn about_part(rule_id: Rule, share: &PartShare, title: String, step: &str) -> Finding {
    let evidence = went_out(share.size, share.requests);
    Finding::new(rule_id, title, evidence, step, share.tokens, share.dollars.map(rounded))
}

fn unused_servers<'a>(
    run: &'a Run,
    attribution: &'a Attribution,
    advice: &'a [RunAdvice],
) -> impl Iterator<Item = Finding> {
    let calls = run.blocks.iter().filter(|block| block.kind == PartKind::ToolCall);
    let called: BTreeSet<_> = calls.filter_map(|block| block.server.as_ref()).collect();
    let unused = attribution.parts.iter().filter(move |share| {
        share.part.kind == PartKind::McpServer && share.tokens > 0 && !called.contains(&share.part.name)
    });
    unused.filter_map(|share| {
        let advice = find(advice, Rule::UnusedMcpServer, &share.part.name);
        let title = format!("The {} MCP server was never called.", share.part.name);
        // A replay needs prices. With them, it also knows of the calls that a script made.
        (advice.is_some() || share.dollars.is_none()).then(|| {
            about_part(Rule::UnusedMcpServer, share, title, "Turn it off for this project.").advised(advice)
        })
    })
}

/// The dearest built-in tool that was never called, and tool search. One run is too little to list them all.
fn unused_tools(advice: &[RunAdvice]) -> impl Iterator<Item = Finding> {
    [Rule::UnusedTool, Rule::ToolSearchOff].into_iter().filter_map(|rule| {
        let advice = advice.iter().find(|advice| advice.rule == rule)?;
        let title = match rule {
            Rule::UnusedTool => format!("The {} tool was never called.", advice.name),
            _ => "Tool search is off, so every tool is sent whole.".to_owned(),
        };
        let (evidence, spend) = (went_out(advice.size, advice.requests), Some(rounded(advice.saving_usd)));
        Some(
            Finding::new(rule, title, evidence, "", advice.size * advice.requests, spend)
                .advised(Some(advice)),
        )
    })
}

fn long_instructions(attribution: &Attribution, advice: &[RunAdvice]) -> impl Iterator<Item = Finding> {
    let long = attribution
        .parts
        .iter()
        .filter(|share| share.part.kind == PartKind::Instructions && share.size >= LONG_INSTRUCTIONS_TOKENS);
    let step = "Move what is seldom needed to files that are read on demand.";
    long.map(|share| {
        let finding =
            about_part(Rule::LongInstructions, share, format!("{} is long.", share.part.name), step);
        finding.advised(find(advice, Rule::LongInstructions, &share.part.name))
    })
}

fn misses(summary: &Summary, advice: &[RunAdvice]) -> impl Iterator<Item = Finding> {
    let mut by_cause: BTreeMap<u8, Vec<&MissRow>> = BTreeMap::new();
    // Compaction has to rewrite the cache, and pays for itself.
    for miss in summary.cache_misses.iter().filter(|miss| miss.cause != Cause::Compacted) {
        by_cause.entry(miss.cause as u8).or_default().push(miss);
    }
    let never_hits = summary.exact.cache_read_input_tokens == Some(0) && summary.cache_misses.len() > 1;
    by_cause.into_values().filter_map(move |misses| {
        let worst = misses.iter().max_by_key(|miss| miss.tokens)?;
        let (because, step) = match worst.cause {
            Cause::ProviderMiss if worst.culprit == Culprit::NoChangeSeen => (
                "of something that shim could not see",
                "Look for a changed date, setting or account between runs, or a pause longer than the cache lives.",
            ),
            cause => cause_and_step(cause),
        };
        let step = match worst.culprit {
            Culprit::PastLookBack => "Add a breakpoint nearer to the end of the last request.",
            Culprit::ThinkingDropped => "Use a model that keeps its thinking, or less thinking.",
            Culprit::HistoryCleared => "Have context editing clear more at once, and less often.",
            _ => step,
        };
        let culprit = match &worst.culprit {
            // The title already says that it never hits.
            Culprit::NeverHitsBecause(why) => why.to_string(),
            other => other.to_string(),
        };
        let times = if misses.len() == 1 { "once".to_owned() } else { counted(misses.len() as u64, "time") };
        let title = if never_hits {
            format!("The cache never hits: {because}.")
        } else {
            format!("The cache missed {times} because {because}.")
        };
        let evidence = format!("Request {} lost {} tokens: {culprit}.", worst.request, grouped(worst.tokens));
        let tokens = misses.iter().map(|miss| miss.tokens).sum();
        let spend = sum_known(misses.iter().map(|miss| miss.spend_usd));
        let finding = Finding::new(Rule::CacheMiss, title, evidence, step, tokens, spend);
        Some(match (worst.cause, advice.iter().find(|advice| advice.prevents_a_miss)) {
            (Cause::Expired, _) => {
                let lifetime = find(advice, Rule::CacheLifetime, "");
                // This step stays only if the replay shows no saving.
                let step = lifetime.map_or(step, |_| "Compact before a break. The other cache lifetime would have cost more.");
                Finding { step: step.to_owned(), ..finding }.advised(lifetime)
            }
            // The finding about that server counts this saving.
            (Cause::ToolsChanged, Some(unused)) => {
                let step = format!("Turning {} off, which was never called, prevents it.", unused.name);
                Finding { step, ..finding.advised(None) }
            }
            _ => finding,
        })
    })
}

fn uncached_history(requests: &[MissRow]) -> Option<Finding> {
    let last = requests.last()?;
    Some(Finding::new(
        Rule::UncachedHistory,
        "The history is never cached.".to_owned(),
        format!(
            "Request {} paid in full for {} tokens that had been sent before.",
            last.request,
            grouped(last.tokens)
        ),
        "Put cache_control on the last message too.",
        requests.iter().map(|request| request.tokens).sum(),
        sum_known(requests.iter().map(|request| request.spend_usd)),
    ))
}

/// A file that is read again and again, or else one huge result.
fn results(attribution: &Attribution, advice: &[RunAdvice]) -> impl Iterator<Item = Finding> {
    let mut by_part: BTreeMap<usize, Vec<&BlockShare>> = BTreeMap::new();
    for block in attribution.blocks.iter().filter(|block| block.tokens > 0) {
        by_part.entry(block.part).or_default().push(block);
    }
    by_part.into_iter().filter_map(|(part, blocks)| {
        let PartShare { part, dollars, size: most_at_once, .. } = &attribution.parts[part];
        let largest = *blocks.iter().max_by_key(|block| block.size)?;
        let (name, size) = (&part.name, grouped(largest.size));
        // A result's parts share a call, and a client may answer a second read with a short note.
        let is_same_read =
            |block: &&BlockShare| block.range == largest.range && block.size >= largest.size / 2;
        let whole_reads: Vec<_> = blocks.into_iter().filter(is_same_read).collect();
        let are_in_one_context = *most_at_once > largest.size + largest.size / 2;
        let finding = |rule_id, title, evidence, step: &str, waste: &[&BlockShare]| {
            let spend = dollars.and(sum_known(waste.iter().map(|block| Some(block.dollars))));
            Finding::new(rule_id, title, evidence, step, waste.iter().map(|block| block.tokens).sum(), spend)
        };
        let (noun, step) = match part.kind {
            PartKind::File if whole_reads.len() >= LEAST_READS && are_in_one_context => {
                let title = format!("{name} was read {} times.", whole_reads.len());
                let evidence = format!("Each read added ~{size} tokens to the context.");
                let step = "Have the agent read only the lines that it needs.";
                return Some(finding(Rule::RepeatedRead, title, evidence, step, &whole_reads[1..]));
            }
            _ if largest.size < HUGE_RESULT_TOKENS => return None,
            PartKind::File => ("read", "Have the agent search it, or read a range."),
            PartKind::ToolResult => ("result", "Filter or page that output."),
            _ => return None,
        };
        let evidence = went_out(largest.size, largest.tokens.div_ceil(largest.size));
        let limits = advice.iter().filter(|advice| advice.rule == Rule::HugeResult);
        let limit = limits.into_iter().find(|limit| (limit.name == "read") == (noun == "read"));
        let title = format!("One {noun} of {name} was huge.");
        Some(finding(Rule::HugeResult, title, evidence, step, &[largest]).advised(limit))
    })
}

fn duplicates(summary: &Summary) -> Option<Finding> {
    let title = format!("{} repeated one that had not failed.", counted(summary.duplicates, "request"));
    about_requests(
        Rule::DuplicateRequests,
        summary,
        |row| row.repeat == Some(Repeat::Duplicate),
        title,
        "Look for a timeout that is too short, or a job that runs twice.",
    )
}

fn cut_off(summary: &Summary) -> Option<Finding> {
    let title = format!(
        "{} {} cut off at a limit.",
        counted(summary.cut_off, "reply"),
        if summary.cut_off == 1 { "was" } else { "were" }
    );
    about_requests(
        Rule::RepliesCutOff,
        summary,
        |row| row.cut_off,
        title,
        "Raise the output limit, or ask for the work in smaller pieces.",
    )
    .map(|finding| finding.advised(None))
}

fn about_requests(
    rule_id: Rule,
    summary: &Summary,
    is_one: impl Fn(&ExchangeRow) -> bool,
    title: String,
    step: &str,
) -> Option<Finding> {
    let rows: Vec<_> = summary.exchanges.iter().filter(|row| is_one(row)).collect();
    let evidence = format!("The first was request {}.", rows.first()?.request);
    let tokens = rows.iter().flat_map(|row| row.tokens_by_section.values()).sum();
    Some(Finding::new(
        rule_id,
        title,
        evidence,
        step,
        tokens,
        sum_known(rows.iter().map(|row| row.spend_usd)),
    ))
}
