//! `shim report --since` and `--by`.

use super::Align::{Bar, Left, Right};
use super::page::{Page, bar};
use super::{about, count, percent};
use crate::analysis::report::UsageStatus;
use crate::analysis::report::history::{By, History, Row};
use crate::terminal::{counted, grouped};

const BAR_COLUMNS: usize = 8;

pub fn history(history: &History) -> String {
    let mut page = Page::default();
    let dearest = history.rows.iter().filter_map(|row| row.spend_usd).fold(f64::MIN_POSITIVE, f64::max);
    let cells = |row: &Row, share: f64| {
        let spend = match (row.spend_usd, row.spend_complete) {
            (None, _) if row.unpriced_models.is_empty() => count(None),
            (Some(_), false) => about(row.spend_usd) + "+",
            _ => about(row.spend_usd),
        };
        let hits = row.cache_hit_rate.map(percent).unwrap_or_default();
        vec![
            row.key.clone(),
            grouped(row.requests),
            count(row.exact.input_tokens),
            hits,
            count(row.exact.output_tokens),
            spend,
            bar(share, BAR_COLUMNS),
        ]
    };
    let rows = history.rows.iter().map(|row| cells(row, row.spend_usd.unwrap_or(0.0) / dearest));
    let heading = format!("By {}", if history.by == By::Session { "run" } else { history.by.as_ref() });
    let columns = [
        (&*heading, Left),
        ("requests", Right),
        ("input", Right),
        ("cached", Right),
        ("output", Right),
        ("spend", Right),
        ("", Bar),
    ];
    page.table(&columns, rows.chain([cells(&history.total, 0.0)]));
    page.note(&format!(
        "{}. Spend is what an API key would cost at list prices, unless the provider stated it.",
        counted(history.total.sessions, "run")
    ));
    if !history.total.unpriced_models.is_empty() {
        page.warn(&format!(
            "Spend is incomplete. Unpriced: {}. Add them to prices.toml beside your settings.",
            history.total.unpriced_models.join(", ")
        ));
    }
    if history.total.usage_status == UsageStatus::Partial {
        page.warn(
            "Some usage is missing, so the totals are a floor. Run shim report --by session to find where.",
        );
    }
    page.finish()
}
