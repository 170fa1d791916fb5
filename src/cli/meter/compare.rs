//! `shim compare`.

use serde_json::json;

use super::sessions::{NOTHING_RECORDED, Sessions};
use crate::analysis::report::{Summary, text};
use crate::cli::output::{Exit, Format, Status};
use crate::environment::Environment;
use crate::failure::Result;

#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  shim compare --json | jq '.values[] | select(.verdict == \"round_trip\")'"
)]
pub struct Arguments {
    /// An id or either end of one, `last` or `last~N` [default: last]
    session: Option<String>,
    #[command(flatten)]
    pub format: Format,
}

pub fn run(arguments: &Arguments, environment: &Environment) -> Result<Exit> {
    let sessions = Sessions::open(environment)?;
    let Some(run) = sessions.load(arguments.session.as_deref())? else {
        let body = json!({"session": null, "values": [], "rotate": []});
        return arguments.format.print_empty("compare", &body, NOTHING_RECORDED);
    };
    let summary = Summary::of(&run, &sessions.prices);
    let Summary { session, requests, inspection_incomplete, values, .. } = &summary;
    let body = json!({"session": session, "requests": requests, "inspection_incomplete": inspection_incomplete, "values": values.rows, "rotate": values.rotate});
    arguments.format.print("compare", Status::Ok, &body, || text::compare(&summary))?;
    Ok(Exit::Fine)
}
