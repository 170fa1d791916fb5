//! `shim report --since`, `--by` and `--csv`.

use super::advise_settings;
use super::output::{self, Exit, Format, Status};
use super::report::Arguments;
use super::runs::{Runs, write_page, wrote};
use super::since;
use crate::analysis::advice::Period;
use crate::analysis::measure::Profile;
use crate::analysis::report::history::{Builder, By, History, Query};
use crate::analysis::report::rotation::Sent;
use crate::analysis::report::{html, markdown, text};
use crate::environment::Environment;
use crate::failure::Result;
use crate::record::Run;

pub fn run(arguments: &Arguments, runs: &Runs, environment: &Environment) -> Result<Exit> {
    let (since, format) = (since::from_now(arguments.since.as_deref())?, arguments.format);
    let query = Query {
        since,
        by: arguments.by.unwrap_or(if arguments.from.is_some() { By::User } else { By::Day }),
        zone: jiff::tz::TimeZone::system(),
        prices: &runs.prices,
        is_one_run: arguments.session.is_some(),
    };
    // Only the page has advice and credentials, and needs each run again for them.
    let mut page = arguments.html.as_ref().map(|_| PeriodPage::new(&query));
    let (mut builder, keeps_runs) = (Builder::new(&query), page.is_some());
    let in_period = runs.earlier_in_period().filter(|_| !query.is_one_run);
    let earlier = in_period.as_ref().map_or(runs.earlier(), |quicker| quicker);
    let work = |run: Run, is_live| {
        (query.share_of(&Profile::of(&run, Some(earlier)), is_live), keeps_runs.then_some(run), is_live)
    };
    let mut take = |(share, run, is_live): (_, Option<Run>, bool)| {
        builder.add(share);
        page.iter_mut().zip(&run).for_each(|(page, run)| page.add(run, is_live));
    };
    let skipped = match &arguments.session {
        Some(name) => {
            let run = runs.named(name)?;
            let is_live = runs.is_live(&run.id);
            take(work(run, is_live));
            Vec::new()
        }
        None => runs.map_runs(&runs.ids_since(since)?, format, work, take),
    };
    let history = builder.finish(skipped);
    if history.rows.is_empty() && format != Format::Csv {
        return format.print_empty("report", &history, runs.why_empty());
    }
    if let Some((page, path)) = page.zip(arguments.html.as_ref()) {
        write_page(path, &page.finish(&history, arguments.from.is_some(), environment)?)?;
    }
    match (format, &arguments.html) {
        (Format::Csv, _) => output::print(&history.to_csv())?,
        (Format::Markdown, _) => output::print(&markdown::history(&history))?,
        (_, Some(path)) => format.print("report", Status::Ok, &history, || wrote(path))?,
        (_, None) => format.print("report", Status::Ok, &history, || text::history(&history))?,
    }
    Ok(if history.rows.is_empty() { Exit::Notable } else { Exit::Fine })
}

struct PeriodPage<'a> {
    since: Option<jiff::Timestamp>,
    period: Period<'a>,
    added: Result<()>,
    sent: Sent,
}

impl<'a> PeriodPage<'a> {
    fn new(query: &Query<'a>) -> Self {
        let period = Period::new(query.since, Vec::new(), query.prices);
        Self { since: query.since, period, added: Ok(()), sent: Sent::default() }
    }

    fn add(&mut self, run: &Run, is_live: bool) {
        self.sent.add(Sent::of(run, self.since, is_live));
        if self.added.is_ok() {
            self.added = self.period.add(run);
        }
    }

    fn finish(mut self, history: &History, is_team: bool, environment: &Environment) -> Result<String> {
        self.added?;
        let advice = advise_settings::report(&mut self.period, is_team, false, environment)?;
        Ok(html::period(history, &advice, &self.sent.finish(self.since)))
    }
}
