//! `shim report --since`, `--by` and `--csv`.

use super::output::{self, Exit, Format, Status};
use super::report::Arguments;
use super::runs::Runs;
use super::since;
use crate::analysis::report::history::{Builder, By};
use crate::analysis::report::text;
use crate::failure::Result;

pub fn run(arguments: &Arguments, runs: &Runs) -> Result<Exit> {
    let since = since::from_now(arguments.since.as_deref())?;
    let ids = runs.ids_since(since)?;
    let by = arguments.by.unwrap_or(By::Day);
    let mut builder = Builder::new(since, by, jiff::tz::TimeZone::system(), &runs.prices);
    let skipped = runs.each_run(&ids, arguments.format, |run, is_live| builder.add(&run, is_live));
    let history = builder.finish(skipped);
    match arguments.format {
        Format::Csv => output::print(&history.to_csv())?,
        format if history.rows.is_empty() => {
            let warning = "No request is on record for that time. Try a longer --since.";
            return format.print_empty("report", &history, warning);
        }
        format => format.print("report", Status::Ok, &history, || text::history(&history))?,
    }
    Ok(if history.rows.is_empty() { Exit::Notable } else { Exit::Fine })
}
