//! `shim ledger show`.

use jiff::Timestamp;
use jiff::tz::TimeZone;

use super::Align::{Id, Left, Right};
use super::page::Page;
use super::{UNKNOWN, about, at_least};
use crate::analysis::report::ConversationRow;
use crate::analysis::report::conversations::ShortIds;
use crate::analysis::report::ledger::RunRow;
use crate::record::Label;
use crate::record::hook::HookSummary;
use crate::terminal::{clipped, grouped, size};

/// With its indent, a conversation's id takes no more room than a run's.
const ID_COLUMNS: usize = 19;

pub fn ledger(runs: &[RunRow], hooks: &[HookSummary], folder: &str) -> String {
    let mut page = Page::default();
    if !runs.is_empty() {
        let ids = ShortIds::among(runs.iter().flat_map(|run| &run.conversations));
        let columns = [
            ("Runs, conversations", Id),
            ("started", Id),
            ("client", Left),
            ("project", Left),
            ("branch", Left),
            ("spend", Right),
        ];
        page.table(&columns, runs.iter().flat_map(|run| rows(run, &ids)));
        if runs.iter().any(|run| run.spend_usd.is_some() && !run.spend_complete) {
            page.note("A spend that ends in + is a floor, and its report says why.");
        }
        if runs.iter().any(|run| run.inner_requests > 0) {
            page.note("A watch inside a watch counts on the inner run's row.");
        }
        page.note("shim report takes the id of a run or of a conversation.");
        page.note(&format!("{} in {folder}", size(runs.iter().map(|run| run.bytes).sum())));
    }
    if !hooks.is_empty() {
        let row = |hooks: &HookSummary| {
            let last = local(hooks.last, "%F %H:%M");
            vec![last, hooks.client.to_string(), grouped(hooks.events), grouped(hooks.acted)]
        };
        page.table(
            &[("Hook records", Left), ("client", Left), ("events", Right), ("acted", Right)],
            hooks.iter().map(row),
        );
    }
    page.finish()
}

/// The run, and under it its conversations. One that is all of the run does not repeat its figures.
fn rows(run: &RunRow, ids: &ShortIds<'_>) -> Vec<Vec<String>> {
    let cells = |id: String, at, [client, project]: [&str; 2], branch: &Option<Label>, spend| {
        let spend = match spend {
            (None, true) => String::new(),
            (None, false) => UNKNOWN.to_owned(),
            (amount, is_complete) => at_least(about(amount), is_complete),
        };
        vec![
            id,
            day_and_time(at),
            client.into(),
            project.into(),
            branch.as_deref().unwrap_or(UNKNOWN).into(),
            spend,
        ]
    };
    let id = |row: &ConversationRow| format!("  {}", clipped(&ids.of(row), ID_COLUMNS));
    let own = cells(
        run.session.clone(),
        run.started_at,
        [&run.client, &run.project],
        &run.branch,
        (run.spend_usd, run.spend_complete),
    );
    let under = match &run.conversations[..] {
        [only] => Vec::from_iter(only.id.as_ref().map(|_| [vec![id(only)], vec![String::new(); 5]].concat())),
        all => all
            .iter()
            .map(|row| {
                cells(id(row), row.started_at, [""; 2], &row.branch, (row.spend_usd, row.spend_complete))
            })
            .collect(),
    };
    [vec![own], under].concat()
}

pub(super) fn day_and_time(at: Timestamp) -> String {
    local(at, "%m-%d %H:%M")
}

fn local(at: Timestamp, format: &str) -> String {
    at.to_zoned_datetime(TimeZone::system()).strftime(format).to_string()
}
