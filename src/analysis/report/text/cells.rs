//! The rows and phrases that the terminal, the page and Markdown share. They are plain text, and each form
//! escapes them in its own way.

use unicode_width::UnicodeWidthStr;

use super::ledger::day_and_time;
use super::{Amounts, UNKNOWN, at_least, cause_name, count, percent};
use crate::analysis::measure::Time;
use crate::analysis::report::conversations::ShortIds;
use crate::analysis::report::history::{By, CauseRow, History, Row};
use crate::analysis::report::rotation::OverRuns;
use crate::analysis::report::{
    Finding, MissRow, QuotaPoints, Summary, TurnRow, TurnWork, UsageStatus, ValueRow, dearest_first,
};
use crate::record::{PathTraffic, Quota};
use crate::terminal::{counted, duration, grouped, size};

/// How many files, and how many programs, stand for a turn.
const NAMED_IN_TURN: usize = 3;
/// What a terminal has left for them, beside the other columns.
const TURN_COLUMNS: usize = 40;
/// The end of a run's id, which is enough to name it.
const SHORT_ID: usize = 5;

impl Time {
    /// Each use of time that there was, with its milliseconds.
    pub(in crate::analysis::report) fn uses(self) -> impl Iterator<Item = (&'static str, u64)> {
        let uses = [("model", self.model), ("tools", self.tools), ("waiting for you", self.person)];
        uses.into_iter().filter(|(_, milliseconds)| *milliseconds > 0)
    }

    /// `model 4 min 2 s, tools 51.0 s`.
    pub(in crate::analysis::report) fn phrase(self) -> String {
        Vec::from_iter(self.uses().map(|(name, ms)| format!("{name} {}", duration(ms as f64 / 1e3))))
            .join(", ")
    }
}

impl TurnWork {
    /// `read a.rs, b.rs +4; ran cargo`, with each file by its own name, and as many names as fit.
    fn phrase(&self, columns: usize) -> String {
        let list = |verb: &str, names: Vec<&str>, most: usize| {
            let rest = names.len().checked_sub(most).filter(|&rest| rest > 0).map(|rest| format!(" +{rest}"));
            let shown = names[..most.min(names.len())].join(", ");
            (!names.is_empty()).then(|| format!("{verb} {shown}{}", rest.unwrap_or_default()))
        };
        let naming = |most| {
            let read = list("read", self.read.iter().map(|path| file_name(path)).collect(), most);
            let ran = list("ran", self.ran.iter().map(|name| &**name).collect(), most);
            Vec::from_iter(read.into_iter().chain(ran)).join("; ")
        };
        (2..=NAMED_IN_TURN)
            .rev()
            .map(naming)
            .find(|phrase| phrase.width() <= columns)
            .unwrap_or_else(|| naming(1))
    }
}

pub(in crate::analysis::report) fn file_name(path: &str) -> &str {
    path.rsplit(['/', '\\']).find(|name| !name.is_empty()).unwrap_or(path)
}

impl TurnRow {
    /// Turn, started, what it did, requests and spend.
    pub(in crate::analysis::report) fn cells(&self, amounts: Amounts) -> Vec<String> {
        let spend = self.spend_usd.map(|_| at_least(amounts.about(self.spend_usd), self.spend_complete));
        let spend = spend.unwrap_or_else(|| if self.spend_complete { "none" } else { UNKNOWN }.to_owned());
        let work = &self.work;
        vec![
            format!("Turn {}", work.turn),
            day_and_time(work.started_at),
            work.phrase(2 * TURN_COLUMNS),
            grouped(self.requests),
            spend,
        ]
    }
}

impl MissRow {
    /// Request, cause, culprit, tokens and spend.
    pub(in crate::analysis::report) fn cells(&self, amounts: Amounts) -> Vec<String> {
        let (request, spend) = (format!("Request {}", self.request), amounts.about(self.spend_usd));
        vec![request, cause_name(self.cause), self.culprit.to_string(), grouped(self.tokens), spend]
    }
}

impl CauseRow {
    /// Cause, misses, tokens and spend.
    pub(in crate::analysis::report) fn cells(&self, amounts: Amounts) -> Vec<String> {
        vec![
            cause_name(self.cause),
            grouped(self.misses),
            grouped(self.tokens),
            amounts.about(self.spend_usd),
        ]
    }
}

impl PathTraffic {
    /// Place, requests, bytes and whether it was scanned.
    pub(in crate::analysis::report) fn cells(&self) -> Vec<String> {
        let scanned = if self.scanned { "yes" } else { "no" };
        vec![
            format!("{}{}", self.host, self.path),
            grouped(self.requests),
            size(self.bytes_sent),
            scanned.into(),
        ]
    }
}

impl Finding {
    /// The step, led by what it saves if that is known.
    pub(in crate::analysis::report) fn step_with_saving(&self, amounts: Amounts) -> String {
        let lead = self.saving_usd.map(|dollars| format!("To save {}: ", amounts.about(Some(dollars))));
        lead.unwrap_or_default() + &self.step
    }
}

impl ValueRow {
    /// Completes "from …".
    pub(in crate::analysis::report) fn origin(&self) -> String {
        let first = self.extent.first_request.map(|number| format!(", first in request {number}"));
        self.first_sources() + &first.unwrap_or_default()
    }
}

impl ValueRow<OverRuns> {
    /// Completes "from …".
    pub(in crate::analysis::report) fn origin(&self) -> String {
        let OverRuns { project, user, sessions, last_session, .. } = &self.extent;
        let whose = user.as_ref().map(|user| format!(" by {user}")).unwrap_or_default();
        let runs = match sessions {
            1 => format!("run {last_session}"),
            _ => format!("{}, the last {last_session}", counted(*sessions, "run")),
        };
        format!("{}. Sent{whose} from {project} in {runs}", self.first_sources())
    }
}

pub(super) fn window(minutes: u64) -> String {
    match minutes {
        minutes if minutes % 1440 == 0 => format!("{}-day", minutes / 1440),
        minutes if minutes % 60 == 0 => format!("{}-hour", minutes / 60),
        minutes => format!("{minutes}-minute"),
    }
}

/// To a tenth, and with none where the provider gives whole points.
fn points(points: f64) -> f64 {
    (points * 10.0).round() / 10.0
}

impl Summary {
    /// The cells of each turn, dearest first. A run of one turn has none.
    pub(in crate::analysis::report) fn dearest_turns(&self) -> impl ExactSizeIterator<Item = Vec<String>> {
        let mut turns = Vec::from_iter(self.turns.iter().filter(|_| self.turns.len() > 1));
        turns.sort_by(|a, b| dearest_first(a.spend_usd, b.spend_usd));
        turns.into_iter().map(|turn| turn.cells(self.amounts()))
    }

    /// For each window: `42% of the 5-hour limit used; 3 points taken here`.
    pub(in crate::analysis::report) fn quota_phrases(&self) -> Vec<String> {
        let phrase = |quota: &Quota| {
            let taken = self.quota_points.iter().find(|taken| taken.window_minutes == quota.window_minutes);
            let taken = match taken.and_then(|taken| taken.points).map(points) {
                None => String::new(),
                Some(1.0) => "; 1 point taken here".to_owned(),
                Some(points) => format!("; {points} points taken here"),
            };
            format!("{:.0}% of the {} limit used{taken}", quota.used_percent, window(quota.window_minutes))
        };
        self.quota.iter().map(phrase).collect()
    }
}

impl Row {
    pub(in crate::analysis::report) fn spend(&self, amounts: Amounts) -> String {
        match self.spend_usd {
            None if self.unpriced_models.is_empty() => count(None),
            None => amounts.about(None),
            amount => at_least(amounts.about(amount), self.spend_complete),
        }
    }
}

impl History {
    pub(in crate::analysis::report) fn amounts(&self) -> Amounts {
        Amounts::beside(self.total.spend_usd)
    }

    /// What a row is of.
    pub(in crate::analysis::report) fn noun(&self) -> &str {
        if self.by == By::Session { "run" } else { self.by.as_ref() }
    }

    /// The shortest window that any row has points of.
    fn quota_window(&self) -> Option<u64> {
        self.rows.iter().flat_map(|row| &row.quota_points).map(|taken| taken.window_minutes).min()
    }

    /// The names of the columns after the key, with `#` before those of numbers, and each row's cells. The
    /// total is the last.
    pub(in crate::analysis::report) fn table(&self) -> (Vec<&'static str>, Vec<Vec<String>>) {
        let quota_window = self.quota_window();
        let columns = match (self.by, quota_window) {
            (By::Turn, _) => vec!["Started", "What it did", "#Requests", "#Spend"],
            (By::Part, _) => vec!["#Requests", "#Input", "#Output", "#Spend"],
            (_, Some(_)) => vec!["#Requests", "#Input", "#Cached", "#Quota", "#Spend"],
            (_, None) => vec!["#Requests", "#Input", "#Cached", "#Output", "#Spend"],
        };
        let cell = |row: &Row, column: &str| match column {
            "Started" => row.turn.as_ref().map(|work| day_and_time(work.started_at)).unwrap_or_default(),
            "What it did" => row.turn.as_ref().map(|work| work.phrase(TURN_COLUMNS)).unwrap_or_default(),
            "#Requests" => grouped(row.requests),
            // A part has no time, and its share of the input is inferred.
            "#Input" if row.time.is_none() => {
                row.exact.input_tokens.filter(|&tokens| tokens > 0).map(super::roughly).unwrap_or_default()
            }
            "#Output" if row.time.is_none() && row.exact.output_tokens == Some(0) => String::new(),
            "#Input" => count(row.exact.input_tokens),
            "#Output" => count(row.exact.output_tokens),
            "#Cached" => row.cache_hit_rate.map(percent).unwrap_or_default(),
            "#Quota" => {
                let is_shown = |taken: &&QuotaPoints| Some(taken.window_minutes) == quota_window;
                let taken = row.quota_points.iter().find(is_shown);
                taken
                    .map(|taken| taken.points.map_or(UNKNOWN.into(), |all| points(all).to_string()))
                    .unwrap_or_default()
            }
            _ => row.spend(self.amounts()),
        };
        let ids = ShortIds::new(self.rows.iter().map(|row| &*row.key).collect());
        let key = |row: &Row| match (self.by, row.key.find('#')) {
            (By::Turn, Some(end)) => {
                row.key[row.key.floor_char_boundary(end.saturating_sub(SHORT_ID))..].to_owned()
            }
            (By::Conversation, _) => ids.shorten(&row.key),
            _ => row.key.clone(),
        };
        let cells =
            |row: &Row| [key(row)].into_iter().chain(columns.iter().map(|name| cell(row, name))).collect();
        let rows = self.rows.iter().chain([&self.total]).map(cells).collect();
        (columns, rows)
    }

    /// What the figures do and do not mean.
    pub(in crate::analysis::report) fn note(&self) -> String {
        let quota = self
            .quota_window()
            .map(|minutes| format!(" Quota is in points of the {} limit.", window(minutes)));
        let runs = if self.is_one_run { String::new() } else { counted(self.total.sessions, "run") + ". " };
        format!(
            "{runs}Spend is what an API key would cost at list prices, unless the provider stated it.{}",
            quota.unwrap_or_default()
        )
    }

    pub(in crate::analysis::report) fn warnings(&self) -> Vec<String> {
        let unpriced = &self.total.unpriced_models;
        let unpriced = (!unpriced.is_empty()).then(|| {
            format!(
                "Spend is incomplete. Unpriced: {}. Add them to prices.toml beside your settings.",
                unpriced.join(", ")
            )
        });
        let missing =
            "Some usage is missing, so the totals are a floor. Run shim report --by session to find where.";
        unpriced
            .into_iter()
            .chain((self.total.usage_status == UsageStatus::Partial).then(|| missing.into()))
            .collect()
    }
}
