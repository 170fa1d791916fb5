//! Cache misses: what a request read, against what the one that it continues had left to read.

use super::Profile;
use super::culprit::{Culprit, Difference, changed_setting, difference};
use super::lineage::has_shrunk;
use crate::record::{BlockId, Caching, Cause, Exchange, PartKind, Purpose, Request, Tokens};
use crate::terminal::duration;

/// With breakpoints a healthy request loses nothing, so this only keeps trifles out.
const LEAST_EXPLICIT_LOSS: u64 = 64;
/// A cache that the provider manages stops short by a block of its own size.
const LEAST_AUTOMATIC_LOSS: u64 = 1024;
/// How many blocks Anthropic looks back from a breakpoint for an earlier entry.
const LOOK_BACK: usize = 20;

#[derive(Debug, Clone, PartialEq)]
pub struct Miss {
    /// The exchange's index in the run.
    pub exchange: usize,
    /// The number of the one that it continues, and that one's run if it is an earlier one.
    pub after_request: u32,
    pub after_run: Option<String>,
    pub cause: Cause,
    pub culprit: Culprit,
    /// What a hit would have read as well. They begin where the reading stopped.
    pub tokens: u64,
}

/// A request whose counts can be compared with another's.
struct Counted<'a> {
    index: usize,
    exchange: &'a Exchange,
    request: &'a Request,
    tokens: Tokens,
}

impl<'a> Counted<'a> {
    fn at(profile: &Profile<'a>, index: usize) -> Option<Self> {
        let exchange = &profile.run.exchanges[index];
        let usage = exchange.usage().filter(|usage| !usage.summed)?;
        Some(Self { index, exchange, request: exchange.request.as_ref()?, tokens: usage.first() })
    }

    fn has_no_breakpoint(&self) -> bool {
        self.request.caching.breakpoints.as_ref().is_some_and(Vec::is_empty)
    }

    fn cached(&self) -> u64 {
        self.tokens.read + self.tokens.written
    }
}

/// What is known of a miss beyond the two requests.
#[derive(Clone, Copy)]
struct Background<'a> {
    /// The model read from the cache at some point.
    ever_hit: bool,
    /// The run of the earlier request, if it is another one. Fingerprints cannot then be compared.
    earlier_run: Option<&'a str>,
}

fn has_hit(exchange: &&Exchange) -> bool {
    exchange.usage().is_some_and(|usage| usage.total().read > 0)
}

pub(super) fn misses(profile: &Profile<'_>) -> Vec<Miss> {
    let exchanges = &profile.run.exchanges;
    let models_that_hit: foldhash::HashSet<_> =
        exchanges.iter().filter(has_hit).map(Exchange::model).collect();
    // A whole conversation has the requests of several runs, under one series of numbers.
    let run_of = |index: usize| {
        let runs = &profile.run.whole.as_ref()?.runs;
        runs.iter().rfind(|(first, _)| *first <= exchanges[index].call.number).map(|(_, id)| id.as_str())
    };
    let miss = |(index, exchange): (usize, &Exchange)| {
        let earlier_run = run_of(profile.previous[index]?).filter(|&id| Some(id) != run_of(index));
        let background = Background { ever_hit: models_that_hit.contains(&exchange.model()), earlier_run };
        Some(Miss { after_run: None, ..miss(profile, index, background)? })
    };
    exchanges.iter().enumerate().filter_map(miss).collect()
}

/// The miss of a request that continues one of `earlier_run`.
pub(super) fn across_runs(profile: &Profile<'_>, index: usize, earlier_run: &str) -> Option<Miss> {
    let exchanges = &profile.run.exchanges;
    let ever_hit = exchanges.iter().filter(has_hit).any(|other| other.model() == exchanges[index].model());
    miss(profile, index, Background { ever_hit, earlier_run: Some(earlier_run) })
}

fn miss(profile: &Profile<'_>, index: usize, background: Background<'_>) -> Option<Miss> {
    let (now, before) = (Counted::at(profile, index)?, Counted::at(profile, profile.previous[index]?)?);
    // Each request for a title stands alone.
    let tokens = loss(&before, &now).filter(|_| now.exchange.purpose() != Purpose::Title)?;
    // A server that has once named its cached tokens means none when it names none.
    let is_unknown = !background.ever_hit && now.exchange.usage()?.cache_unknown;
    // A client leaves the last exchange or so out of its request to compact.
    let is_trimmed = now.exchange.purpose() == Purpose::Compaction && tokens <= now.tokens.read / 10;
    if is_unknown || is_trimmed || background.earlier_run.is_none() && is_another_job(profile, &before, &now)
    {
        return None;
    }
    let (cause, culprit) = explain(profile, &before, &now, background);
    let (after_request, after_run) = (before.exchange.call.number, background.earlier_run.map(Into::into));
    Some(Miss { exchange: index, after_request, after_run, cause, culprit, tokens })
}

/// Requests that paid in full for a history that the one before had sent too, with no breakpoint after it.
pub(super) fn uncached_history(profile: &Profile<'_>) -> Vec<Miss> {
    let resent = |index: usize| {
        let (now, before) = (Counted::at(profile, index)?, Counted::at(profile, profile.previous[index]?)?);
        let is_steady = before.request.caching.breakpoints.is_some()
            && before.cached() > 0
            && now.tokens.read == before.cached()
            && now.tokens.written == 0
            && now.exchange.purpose() != Purpose::Compaction;
        let tokens = Some(before.tokens.fresh.min(now.tokens.fresh))
            .filter(|&tokens| is_steady && tokens >= LEAST_AUTOMATIC_LOSS)?;
        Some(Miss {
            exchange: index,
            after_request: before.exchange.call.number,
            after_run: None,
            cause: Cause::NeverCached,
            culprit: Culprit::UncachedHistory,
            tokens,
        })
    };
    (0..profile.contexts.len()).filter_map(resent).collect()
}

/// A side request that is shown the conversation under a setup of its own is a cold start.
fn is_another_job(profile: &Profile<'_>, before: &Counted<'_>, now: &Counted<'_>) -> bool {
    let setup = |side: &Counted<'_>| {
        Vec::from_iter(profile.blocks_of(side.index, &[PartKind::Tool, PartKind::System]))
    };
    let (old, new) = (setup(before), setup(now));
    let is_other_model = before.exchange.requested_model() != now.exchange.requested_model();
    match now.exchange.purpose() {
        purpose @ (Purpose::Title | Purpose::Classifier | Purpose::Auxiliary | Purpose::Subagent)
            if purpose != before.exchange.purpose() =>
        {
            is_other_model || old != new
        }
        _ => is_other_model && !old.is_empty() && !new.iter().any(|id| old.contains(id)),
    }
}

fn loss(before: &Counted<'_>, now: &Counted<'_>) -> Option<u64> {
    let Caching { ref breakpoints, min_tokens, .. } = before.request.caching;
    let sent = Some(before.tokens.input()).filter(|&sent| sent >= u64::from(min_tokens));
    let (readable, least) = match (breakpoints, before.cached()) {
        (None, _) => (sent?, LEAST_AUTOMATIC_LOSS),
        // The first write is a cold start, whenever it comes.
        (Some(_), 0) if now.cached() > 0 => return None,
        (Some(_), 0) => (sent?, LEAST_EXPLICIT_LOSS),
        (Some(_), cached) => (cached, LEAST_EXPLICIT_LOSS),
    };
    readable.min(now.tokens.input()).checked_sub(now.tokens.read).filter(|&lost| lost >= least)
}

fn explain(
    profile: &Profile<'_>,
    before: &Counted<'_>,
    now: &Counted<'_>,
    background: Background<'_>,
) -> (Cause, Culprit) {
    let is_one_run = background.earlier_run.is_none();
    let found = evidence(profile, before, now, is_one_run);
    let stated = now.exchange.reply.as_ref().and_then(|reply| reply.miss.as_ref()).map(|miss| miss.cause);
    // Compaction is our finer name for what the provider calls a change of messages.
    let agrees = |cause: Cause| {
        stated.is_none_or(|stated| {
            stated == cause || (stated, cause) == (Cause::MessagesChanged, Cause::Compacted)
        })
    };
    if let Some(found) = found.into_iter().find(|(cause, _)| agrees(*cause)) {
        return found;
    }
    if let Some(cause) = stated {
        return (cause, Culprit::StatedByProvider);
    }
    let is_explicit = now.request.caching.breakpoints.is_some();
    if is_explicit && outruns_look_back(profile, before, now) {
        (Cause::ProviderMiss, Culprit::PastLookBack)
    } else if !is_explicit && !background.ever_hit && is_one_run {
        (Cause::NeverCached, Culprit::NeverHits)
    } else if !is_one_run || before.request.caching.seconds == 0 {
        (Cause::ProviderMiss, Culprit::NoChangeSeen)
    } else {
        (Cause::ProviderMiss, Culprit::Unexplained)
    }
}

/// Everything that would break the cache, the one that breaks most first.
fn evidence(
    profile: &Profile<'_>,
    before: &Counted<'_>,
    now: &Counted<'_>,
    is_one_run: bool,
) -> Vec<(Cause, Culprit)> {
    let mut found = Vec::new();
    if before.request.caching.breakpoints.is_some() && before.cached() == 0 {
        let why =
            if before.has_no_breakpoint() { "no cache_control was set" } else { "nothing is written to it" };
        found.push((Cause::NeverCached, Culprit::NeverHitsBecause(why)));
    }
    if now.exchange.purpose() == Purpose::Compaction {
        found.push((Cause::Compacted, Culprit::RequestToCompact));
    }
    if let (Some(old), Some(new)) = (before.exchange.requested_model(), now.exchange.requested_model())
        && old != new
    {
        found.push((Cause::ModelChanged, Culprit::Change(format!("{old} to {new}"))));
    }
    let last_summary = |side: &Counted<'_>| profile.blocks_of(side.index, &[PartKind::Summary]).last();
    let Difference { tools, system, messages } = difference(profile, before.index, now.index);
    let (old, new) = (&*profile.contexts[before.index].blocks, &*profile.contexts[now.index].blocks);
    let was_compacted = before.exchange.purpose() == Purpose::Compaction
        || has_shrunk(profile.run, old, new)
        || last_summary(now).is_some_and(|summary| Some(summary) != last_summary(before));
    if messages.is_some() && was_compacted {
        // A client may bring its tools and system prompt up to date as it compacts, which loses far more.
        let also = tools.as_ref().or(system.as_ref());
        let culprit = also.map(|what| Culprit::Change(format!("{}, and {what}", Culprit::Compacted)));
        found.push((Cause::Compacted, culprit.unwrap_or(Culprit::Compacted)));
    }
    let idle = (now.exchange.began_ms() - before.exchange.began_ms()) as f64 / 1e3;
    let lifetime = f64::from(before.request.caching.seconds);
    if idle > lifetime && lifetime > 0.0 {
        found.push((Cause::Expired, Culprit::Idle(duration(idle))));
    }
    if is_one_run && is_other_account(before.exchange, now.exchange) {
        found.push((Cause::SettingsChanged, Culprit::Change("the account changed".to_owned())));
    }
    found.extend(tools.map(|what| (Cause::ToolsChanged, Culprit::Change(what))));
    found.extend(system.map(|what| (Cause::SystemChanged, Culprit::Change(what))));
    found.extend(
        changed_setting(before.request, now.request)
            .filter(|_| is_one_run)
            .map(|what| (Cause::SettingsChanged, Culprit::Change(what))),
    );
    if now.has_no_breakpoint() && !before.has_no_breakpoint() {
        found.push((Cause::SettingsChanged, Culprit::BreakpointsRemoved));
    }
    found.extend(messages.map(|what| (Cause::MessagesChanged, Culprit::Change(what))));
    let has = |blocks: &[BlockId], kind| blocks.iter().any(|&id| profile.run.block(id).kind == kind);
    if now.exchange.reply.as_ref().is_some_and(|reply| reply.history_edited) {
        found.push((Cause::MessagesChanged, Culprit::HistoryCleared));
    } else if now.request.caching.drops_thinking
        && has(old, PartKind::Thinking)
        && has(new.get(old.len()..).unwrap_or_default(), PartKind::Prompt)
    {
        found.push((Cause::MessagesChanged, Culprit::ThinkingDropped));
    }
    found
}

/// Two keys of one organisation may share a cache, so the provider's word comes before the key.
fn is_other_account(before: &Exchange, now: &Exchange) -> bool {
    let organisation = |exchange: &Exchange| exchange.reply.as_ref()?.organisation;
    let pair = organisation(before).zip(organisation(now)).or(before.call.account.zip(now.call.account));
    pair.is_some_and(|(old, new)| old != new)
}

fn outruns_look_back(profile: &Profile<'_>, before: &Counted<'_>, now: &Counted<'_>) -> bool {
    let breakpoints = |side: &Counted<'_>| profile.breakpoints(side.index);
    let entry = breakpoints(before).max().unwrap_or(0);
    let next = breakpoints(now).filter(|&at| at >= entry).min().unwrap_or(entry);
    let added = profile.contexts[now.index].blocks.get(entry..next).unwrap_or_default();
    // A run of calls, or of results, counts as one.
    let kinds: Vec<_> = added.iter().map(|&id| profile.run.block(id).kind).collect();
    kinds
        .chunk_by(|one, other| one == other && matches!(one, PartKind::ToolCall | PartKind::ToolResult))
        .count()
        >= LOOK_BACK
}
