//! `shim compare`.

use serde_json::json;

use super::sessions::{Sessions, nothing_recorded};
use crate::analysis::report::{Summary, text};
use crate::cli::output::{self, Exit};
use crate::environment::Environment;
use crate::failure::Result;

#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  shim compare --json | jq '.values[] | select(.verdict == \"round_trip\")'"
)]
pub struct Arguments {
    /// An id or either end of one, `last` or `last~N` [default: last]
    session: Option<String>,
    /// Print JSON
    #[arg(long)]
    pub json: bool,
}

pub fn run(arguments: &Arguments, environment: &Environment) -> Result<Exit> {
    let sessions = Sessions::open(environment)?;
    let Some(run) = sessions.load(arguments.session.as_deref())? else {
        return nothing_recorded(
            "compare",
            arguments.json,
            &json!({"session": null, "values": [], "rotate": []}),
        );
    };
    let summary = Summary::of(&run, &sessions.prices);
    output::print(&if arguments.json {
        let Summary { session, requests, inspection_incomplete, values, .. } = &summary;
        let body = json!({"session": session, "requests": requests, "inspection_incomplete": inspection_incomplete, "values": values.rows, "rotate": values.rotate});
        output::document("compare", "ok", &body)
    } else {
        text::compare(&summary)
    })?;
    Ok(Exit::Fine)
}
