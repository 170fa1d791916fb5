//! `shim report --since` and `--by`.

use anstyle::Style;

use super::Align::{Bar, Id, Left, Right};
use super::page::{Page, bar};
use super::run::parts;
use crate::analysis::report::history::{By, History};

const BAR_COLUMNS: usize = 8;
/// A run's id leaves less room.
const SHORT_BAR_COLUMNS: usize = 5;
/// Of a list that has no end, such as parts. Days and runs are all shown.
const MAX_ROWS: usize = 30;

pub fn history(history: &History) -> String {
    let mut page = Page::default();
    rows(&mut page, history);
    if let Some(time) = history.total.time.map(|time| time.phrase()).filter(|time| !time.is_empty()) {
        page.paragraph(Style::new(), "  Time: ", &time);
    }
    page.note(&history.note());
    if history.by != By::Part && !history.is_one_run {
        parts(&mut page, &history.parts, history.amounts());
        if !history.cache_misses.is_empty() {
            let rows = history.cache_misses.iter().map(|row| row.cells(history.amounts()));
            page.figures("Cache misses", &["misses", "tokens", "extra spend"], rows);
        }
    }
    history.warnings().iter().for_each(|warning| page.warn(warning));
    page.finish()
}

fn rows(page: &mut Page, history: &History) {
    let (names, mut rows) = history.table();
    let heading = format!("By {}", history.noun());
    let names = Vec::from_iter(names.iter().map(|name| name.to_lowercase()));
    let is_id = matches!(history.by, By::Turn | By::Session);
    let mut columns = vec![(&*heading, if is_id { Id } else { Left })];
    columns.extend(
        names.iter().map(|name| name.strip_prefix('#').map_or((&**name, Left), |name| (name, Right))),
    );
    // What a turn did needs the room more.
    if history.by != By::Turn {
        columns.push(("", Bar));
        let dearest = history.rows.iter().filter_map(|row| row.spend_usd).fold(f64::MIN_POSITIVE, f64::max);
        let shares = history.rows.iter().map(|row| row.spend_usd.unwrap_or(0.0) / dearest).chain([0.0]);
        let length = if is_id { SHORT_BAR_COLUMNS } else { BAR_COLUMNS };
        rows.iter_mut().zip(shares).for_each(|(cells, share)| cells.push(bar(share, length)));
    }
    let is_endless =
        history.by == By::Part || matches!(history.by, By::Turn | By::Conversation) && !history.is_one_run;
    let shown = if is_endless { history.rows.len().min(MAX_ROWS) } else { history.rows.len() };
    rows.drain(shown..history.rows.len());
    page.table(&columns, rows);
    page.rest(history.rows.len(), shown);
}
