//! One [`Summary`] of a run, and the forms that it takes: text, JSON, Markdown and a page.
//! The names of its fields are a contract with scripts: add to them, and rename none.

mod advice;
mod blocked;
mod conversations;
pub mod diff;
mod exchanges;
mod findings;
pub mod history;
pub mod html;
pub mod ledger;
pub mod markdown;
mod quota;
pub mod rotation;
mod spenders;
pub mod text;
mod totals;
mod troubles;
mod turns;
mod values;

use std::collections::BTreeMap;

use jiff::Timestamp;
use jiff::civil::Date;
use jiff::tz::TimeZone;
use serde::Serialize;

pub use advice::AdviceReport;
pub use blocked::Blocked;
pub use conversations::ConversationRow;
pub use exchanges::{AddedPart, ExchangeRow, UsageStatus};
pub use findings::Finding;
pub use quota::QuotaPoints;
pub use spenders::Spender;
pub use totals::{Exact, Totals};
pub use troubles::{ErrorRow, GapRow};
pub use turns::{TurnRow, TurnWork};
pub use values::{ValueRow, Values};

use crate::analysis::measure::{self, Culprit, Miss, PartShare, Profile, Repeat, Time, Weight};
use crate::analysis::pricing::{Cost, Prices};
use crate::record::store::Earlier;
use crate::record::{
    Basis, Cause, Label, Outcome, PartKind, PathTraffic, PlacedGap, Quota, Run, Section, Traffic,
};

/// Providers change prices a few times a year.
const STALE_AFTER_DAYS: i32 = 90;

#[derive(Serialize)]
pub struct Summary {
    /// The run's id, or the conversation's if the report is of one.
    pub session: String,
    pub conversation: Option<Label>,
    /// The runs that it draws on.
    pub runs: Vec<String>,
    /// The agent, or the program's name if it is no agent that we know.
    pub client: Label,
    #[serde(skip)]
    pub title: Label,
    pub project: Label,
    /// At the last request. Empty outside a repository, and null if it is unknown.
    pub branch: Option<Label>,
    pub started_at: Timestamp,
    /// This and the next two are null while the run goes on, and if shim was killed.
    pub seconds: Option<f64>,
    pub exit_code: Option<i32>,
    pub signal: Option<i32>,
    pub requests: u64,
    pub errors: u64,
    pub inspection_incomplete: u64,
    pub cut_off: u64,
    pub cancelled: u64,
    pub retries: u64,
    pub duplicates: u64,
    pub usage_status: UsageStatus,
    pub spend_basis: Basis,
    pub exact: Exact,
    pub cache_hit_rate: Option<f64>,
    pub approximate: Approximate,
    pub findings: Vec<Finding>,
    pub parts: Vec<PartRow>,
    pub cache_misses: Vec<MissRow>,
    pub by_model: Vec<Spender>,
    pub by_agent: Vec<Spender>,
    pub conversations: Vec<ConversationRow>,
    pub turns: Vec<TurnRow>,
    pub time: Time,
    #[serde(flatten)]
    pub values: Values,
    pub blocked: Blocked,
    pub stop_reasons: BTreeMap<Label, u64>,
    pub error_kinds: Vec<ErrorRow>,
    pub gaps: Vec<GapRow>,
    /// Where shim could be noticed or gone around, with no loss that it knows of.
    pub notes: Vec<PlacedGap>,
    pub unreadable_lines: u64,
    pub quota: Vec<Quota>,
    pub quota_points: Vec<QuotaPoints>,
    pub other_traffic: Vec<Traffic>,
    pub other_paths: Vec<PathTraffic>,
    pub certificate_refusals: Vec<Label>,
    pub exchanges: Vec<ExchangeRow>,
    #[serde(skip)]
    pub prices_file: String,
    /// Whether `shim compare` can open the run. If not, a report must list the values itself.
    #[serde(skip)]
    pub is_saved: bool,
}

#[derive(Serialize)]
pub struct Approximate {
    pub tokens_by_section: BTreeMap<Section, u64>,
    pub spend_usd: Option<f64>,
    pub input_spend_usd: Option<f64>,
    /// Web searches included.
    pub output_spend_usd: Option<f64>,
    /// The share of the spend that is inferred from text, for requests that ended before their usage.
    pub estimated_spend_usd: f64,
    /// The share of the spend that is the provider's own figure. Null if no reply stated its cost.
    pub stated_spend_usd: Option<f64>,
    /// False if a model is unpriced or some usage is unknown: the spend is then a floor.
    pub spend_complete: bool,
    pub unpriced_models: Vec<String>,
    pub priced_on: Date,
    pub prices_stale: bool,
}

#[derive(Serialize)]
pub struct PartRow {
    pub kind: PartKind,
    pub name: Label,
    pub size_tokens: u64,
    pub requests: u64,
    pub tokens: u64,
    pub spend_usd: Option<f64>,
    #[serde(skip)]
    pub weight: Option<Weight>,
}

#[derive(Serialize)]
pub struct MissRow {
    pub request: u32,
    /// The request that it continues.
    pub after_request: u32,
    /// That request's run, if it is an earlier one.
    pub after_session: Option<String>,
    pub cause: Cause,
    pub culprit: Culprit,
    pub tokens: u64,
    /// Beyond what a hit would have cost.
    pub spend_usd: Option<f64>,
}

impl Summary {
    /// `earlier` has the runs whose conversations this one may resume.
    pub fn of(run: &Run, prices: &Prices, earlier: Option<&dyn Earlier>) -> Self {
        let profile = Profile::of(run, earlier);
        let costs: Vec<_> = run.exchanges.iter().map(|exchange| prices.cost(exchange)).collect();
        // Each of the two walks every block of every request, which is most of a long run's report.
        let (attribution, advice) = std::thread::scope(|scope| {
            let advice = scope.spawn(|| crate::analysis::advice::of_run(&profile, &costs, prices));
            let attribution =
                profile.attribution(&|index, pass| Some(costs[index].as_ref()?.passes[pass]?.1));
            (attribution, advice.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
        });
        let turns = measure::turns(run);
        let (times, mut time) = (measure::times(run, &turns), Time::default());
        times.iter().for_each(|&more| time += more);
        let exchanges = exchanges::rows(&profile, &costs, &attribution.sections, &turns);
        let mut totals = Totals::default();
        run.exchanges.iter().zip(&costs).for_each(|(exchange, cost)| totals.add(exchange, cost.as_ref()));
        run.side_requests.iter().for_each(|side| totals.add_searches(side, prices));
        let (losses, notes): (Vec<_>, Vec<_>) =
            run.gaps.iter().cloned().partition(|placed| placed.gap.is_loss());
        let count =
            |wanted: &dyn Fn(&ExchangeRow) -> bool| exchanges.iter().filter(|row| wanted(row)).count() as u64;
        let ended = |outcome| {
            run.exchanges.iter().filter(|exchange| exchange.outcome() == Some(&outcome)).count() as u64
        };
        let end = run.end.clone().unwrap_or_default();
        let conversation = run.whole.as_ref().map(|whole| whole.conversation.clone());
        let mut summary = Self {
            session: conversation.as_deref().unwrap_or(&run.id).to_owned(),
            runs: match &run.whole {
                Some(whole) => whole.runs.iter().map(|(_, id)| id.clone()).collect(),
                None => vec![run.id.clone()],
            },
            conversations: if conversation.is_some() {
                Vec::new()
            } else {
                ConversationRow::all_in(run, prices)
            },
            conversation,
            client: run.start.client_name(),
            title: run
                .start
                .client
                .as_deref()
                .and_then(crate::agent::Client::from_id)
                .map_or_else(|| run.start.client_name(), |client| client.title().into()),
            project: run.start.project.clone(),
            branch: run.branch().cloned(),
            started_at: run.start.at,
            seconds: run.end.as_ref().map(|end| (end.seconds * 1e3).round() / 1e3),
            exit_code: end.exit_code,
            signal: end.signal,
            requests: totals.requests,
            errors: totals.errors,
            inspection_incomplete: count(&|row| !row.gaps.is_empty()) + losses.len() as u64,
            cut_off: count(&|row| row.cut_off),
            cancelled: ended(Outcome::Cancelled),
            retries: count(&|row| row.repeat == Some(Repeat::Retry)),
            duplicates: count(&|row| row.repeat == Some(Repeat::Duplicate)),
            usage_status: totals.usage_status(),
            spend_basis: basis(run),
            exact: totals.exact(),
            cache_hit_rate: totals.cache_hit_rate(),
            approximate: Approximate::of(&totals, &costs, &attribution.sections, prices, run.start.at),
            findings: Vec::new(),
            parts: part_rows(&attribution.parts),
            cache_misses: profile
                .misses()
                .into_iter()
                .map(|miss| MissRow::of(miss, run, &costs))
                .filter(MissRow::had_a_cache)
                .collect(),
            by_model: spenders::by_model(run, &costs),
            by_agent: spenders::by_agent(run, &costs),
            turns: turns::rows(run, &turns, &times, &costs, prices),
            time,
            values: Values::of(run, &profile),
            blocked: Blocked::of(run),
            stop_reasons: tally(exchanges.iter().filter_map(|row| row.stop_reason.clone())),
            error_kinds: troubles::errors(run),
            gaps: troubles::gaps(run),
            notes,
            unreadable_lines: run.unreadable_lines,
            quota: quota::latest(run),
            quota_points: quota::points(run.exchanges.iter()),
            other_traffic: end.traffic,
            other_paths: end.paths,
            certificate_refusals: end.certificate_refusals,
            exchanges,
            prices_file: prices.user_file().display().to_string(),
            is_saved: true,
        };
        summary.approximate.spend_complete &= !losses.iter().any(|placed| placed.gap.hides_requests());
        let uncached: Vec<_> =
            profile.uncached_history().into_iter().map(|turn| MissRow::of(turn, run, &costs)).collect();
        summary.findings = findings::of(&summary, run, &attribution, &uncached, &advice);
        summary
    }
}

impl Approximate {
    fn of(
        totals: &Totals,
        costs: &[Option<Cost>],
        sections: &[[u64; Section::ALL.len()]],
        prices: &Prices,
        at: Timestamp,
    ) -> Self {
        let input = totals.spend.map(|_| costs.iter().flatten().fold(0.0, |sum, cost| sum + cost.input()));
        Self {
            tokens_by_section: Section::ALL
                .map(|section| (section, sections.iter().map(|tokens| tokens[section as usize]).sum()))
                .into(),
            spend_usd: totals.spend.map(rounded),
            input_spend_usd: input.map(rounded),
            output_spend_usd: totals.spend.zip(input).map(|(all, input)| rounded(all - input)),
            estimated_spend_usd: rounded(totals.estimated_spend),
            stated_spend_usd: totals.stated_spend.map(rounded),
            spend_complete: totals.is_spend_complete(),
            unpriced_models: totals.unpriced.iter().cloned().collect(),
            priced_on: prices.read_on(),
            prices_stale: (TimeZone::UTC.to_datetime(at).date() - prices.read_on()).get_days()
                > STALE_AFTER_DAYS,
        }
    }
}

impl MissRow {
    /// A model that never hits, and whose hits would cost the same, has no cache to miss.
    fn had_a_cache(&self) -> bool {
        self.culprit != Culprit::NeverHits || self.spend_usd != Some(0.0)
    }

    fn of(miss: Miss, run: &Run, costs: &[Option<Cost>]) -> Self {
        let first_pass = costs[miss.exchange].as_ref().and_then(|cost| *cost.passes.first()?);
        let extra = first_pass.map(|(tokens, rates)| {
            rates.up_to(tokens, tokens.read + miss.tokens) - (tokens.read + miss.tokens) as f64 * rates.read
        });
        Self {
            request: run.exchanges[miss.exchange].call.number,
            after_request: miss.after_request,
            after_session: miss.after_run,
            cause: miss.cause,
            culprit: miss.culprit,
            tokens: miss.tokens,
            spend_usd: extra.map(rounded),
        }
    }
}

/// The dearest first.
fn part_rows<'a>(shares: impl IntoIterator<Item = &'a PartShare>) -> Vec<PartRow> {
    let row = |share: &PartShare| PartRow {
        kind: share.part.kind,
        name: share.part.name.clone(),
        size_tokens: share.size,
        requests: share.requests,
        tokens: share.tokens,
        spend_usd: share.dollars.map(rounded),
        weight: share.weight,
    };
    let mut rows: Vec<_> = shares.into_iter().filter(|share| share.tokens > 0).map(row).collect();
    rows.sort_by(|a, b| {
        dearest_first(a.spend_usd, b.spend_usd)
            .then(b.tokens.cmp(&a.tokens))
            .then((&a.name, a.kind).cmp(&(&b.name, b.kind)))
    });
    rows
}

fn dearest_first(a: Option<f64>, b: Option<f64>) -> std::cmp::Ordering {
    b.unwrap_or(0.0).total_cmp(&a.unwrap_or(0.0))
}

fn basis(run: &Run) -> Basis {
    let known =
        run.exchanges.iter().map(|exchange| exchange.call.basis).filter(|&basis| basis != Basis::Unknown);
    known.reduce(|one, other| if one == other { one } else { Basis::Mixed }).unwrap_or_default()
}

fn tally<K: Ord>(keys: impl Iterator<Item = K>) -> BTreeMap<K, u64> {
    let mut counts = BTreeMap::new();
    keys.for_each(|key| *counts.entry(key).or_default() += 1);
    counts
}

/// Drops the noise of binary fractions, far below the price of one token.
fn rounded(dollars: f64) -> f64 {
    (dollars * 1e12).round() / 1e12 + 0.0
}

/// The sum of those that are known, if any is.
fn sum_known(amounts: impl Iterator<Item = Option<f64>>) -> Option<f64> {
    amounts.flatten().reduce(|sum, amount| sum + amount).map(rounded)
}
