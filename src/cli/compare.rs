//! `shim compare`.

use std::path::PathBuf;

use serde_json::json;

use super::output::{Exit, Format, Status};
use super::runs::{NOTHING_RECORDED, Runs, with_run_id};
use super::since;
use crate::analysis::report::rotation::Sent;
use crate::analysis::report::{Summary, text};
use crate::environment::Environment;
use crate::failure::Result;

#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  shim compare --since 30d\n  shim compare --json | jq '.values[] | select(.verdict == \"round_trip\")'"
)]
pub struct Arguments {
    /// A run's id or either end of it, `last`, `last~N`, or the start of a conversation's id [default: last]
    #[arg(value_name = "ID")]
    session: Option<String>,
    /// List what to rotate from all runs since a date, `today`, or a time ago such as 30d
    #[arg(long, value_name = "WHEN", conflicts_with = "session")]
    since: Option<String>,
    /// Read the runs that people exported to this folder, not your own
    #[arg(long, value_name = "DIR")]
    from: Option<PathBuf>,
    #[command(flatten)]
    pub format: Format,
}

pub fn run(arguments: &Arguments, environment: &Environment) -> Result<Exit> {
    let runs = Runs::open_from(arguments.from.as_deref(), environment)?;
    if arguments.since.is_some() || arguments.from.is_some() && arguments.session.is_none() {
        return over_runs(arguments, &runs);
    }
    let Some(run) = runs.load(arguments.session.as_deref())? else {
        let body = json!({"session": null, "values": [], "rotate": []});
        return arguments.format.print_empty("compare", &body, NOTHING_RECORDED);
    };
    let summary = Summary::of(&run, &runs.prices, None);
    let Summary { session, conversation, runs, requests, inspection_incomplete, values, blocked, .. } =
        &summary;
    let body = json!({"session": session, "conversation": conversation, "runs": runs, "requests": requests, "inspection_incomplete": inspection_incomplete, "values": values.rows, "rotate": values.rotate, "blocked": blocked});
    let text = || with_run_id(&text::compare(&summary), &summary);
    arguments.format.print("compare", Status::Ok, &body, text)?;
    Ok(Exit::Fine)
}

fn over_runs(arguments: &Arguments, runs: &Runs) -> Result<Exit> {
    let (since, format) = (since::from_now(arguments.since.as_deref())?, arguments.format);
    let mut all = Sent::default();
    let of_run = |run, is_live| Sent::of(&run, since, is_live);
    let skipped = runs.map_runs(&runs.ids_since(since)?, format, of_run, |sent| all.add(sent));
    let mut rotation = all.finish(since);
    rotation.inspection_incomplete += skipped.len() as u64;
    let mut body = json!(rotation);
    body["skipped"] = json!(skipped);
    if rotation.requests + rotation.inspection_incomplete == 0 && rotation.values.is_empty() {
        return format.print_empty("compare", &body, runs.why_empty());
    }
    format.print("compare", Status::Ok, &body, || text::rotation(&rotation))?;
    Ok(Exit::Fine)
}
