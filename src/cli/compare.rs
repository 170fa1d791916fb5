//! `shim compare`.

use serde_json::json;

use super::output::{Exit, Format, Status};
use super::runs::{NOTHING_RECORDED, Runs, with_run_id};
use crate::analysis::report::{Summary, text};
use crate::environment::Environment;
use crate::failure::Result;

#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  shim compare --json | jq '.values[] | select(.verdict == \"round_trip\")'"
)]
pub struct Arguments {
    /// A run's id or either end of it, `last`, `last~N`, or the start of a conversation's id [default: last]
    #[arg(value_name = "ID")]
    session: Option<String>,
    #[command(flatten)]
    pub format: Format,
}

pub fn run(arguments: &Arguments, environment: &Environment) -> Result<Exit> {
    let runs = Runs::open(environment)?;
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
