//! `shim report --since`, `--by` and `--csv`.

use indicatif::ProgressIterator;
use jiff::{Timestamp, ZonedDateTime};

use super::report::Arguments;
use super::sessions::Sessions;
use crate::analysis::report::history::{Builder, By, History};
use crate::analysis::report::text;
use crate::cli::output::{self, Exit, Level};
use crate::cli::since;
use crate::failure::Result;
use crate::record::store::Skipped;

/// Fewer runs than this are read before a bar could be seen.
const MANY_RUNS: usize = 200;

pub fn run(arguments: &Arguments, sessions: &Sessions) -> Result<Exit> {
    let since =
        arguments.since.as_deref().map(|when| since::parse(when, &ZonedDateTime::now())).transpose()?;
    let history = gather(since, arguments.by.unwrap_or(By::Day), sessions)?;
    let is_empty = history.rows.is_empty();
    if !arguments.json {
        warn_of(&history.skipped);
    }
    if arguments.json {
        output::print(&output::document("report", if is_empty { "empty" } else { "ok" }, &history))?;
    } else if arguments.csv {
        output::print(&history.to_csv())?;
    } else if is_empty {
        output::eprint(&output::status_line(
            Level::Warn,
            "No request is on record for that time. Try a longer --since.",
        ));
    } else {
        output::print(&text::history(&history))?;
    }
    Ok(if is_empty { Exit::Notable } else { Exit::Fine })
}

fn gather(since: Option<Timestamp>, by: By, sessions: &Sessions) -> Result<History> {
    let mut ids = sessions.store.ids()?;
    // A file that was last written before then holds nothing since.
    let written = |id: &String| {
        sessions.store.metadata(id)?.modified().ok().and_then(|time| Timestamp::try_from(time).ok())
    };
    ids.retain(|id| since.zip(written(id)).is_none_or(|(since, written)| written >= since));
    let mut builder = Builder::new(since, by, jiff::tz::TimeZone::system(), &sessions.prices);
    let ids = ids.iter().progress_with(progress(ids.len()));
    let skipped = sessions.store.each_run(ids, |run, is_live| builder.add(&run, is_live));
    Ok(builder.finish(skipped))
}

pub fn warn_of(skipped: &[Skipped]) {
    for run in skipped {
        output::eprint(&output::status_line(Level::Warn, &run.to_string()));
    }
}

pub fn progress(runs: usize) -> indicatif::ProgressBar {
    if runs < MANY_RUNS { indicatif::ProgressBar::hidden() } else { indicatif::ProgressBar::new(runs as u64) }
}
