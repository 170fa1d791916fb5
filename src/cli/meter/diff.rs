//! `shim diff`.

use super::sessions::Sessions;
use crate::analysis::report::diff::Diff;
use crate::analysis::report::{Summary, text};
use crate::cli::output::{self, Exit, Level};
use crate::environment::Environment;
use crate::failure::Result;

#[derive(clap::Args)]
#[command(after_help = "Example, for the last two runs:\n  shim diff")]
pub struct Arguments {
    /// The run before: an id or either end of one, `last` or `last~N`
    #[arg(default_value = "last~1")]
    a: String,
    /// The run after
    #[arg(default_value = "last")]
    b: String,
    /// Print JSON
    #[arg(long)]
    pub json: bool,
}

pub fn run(arguments: &Arguments, environment: &Environment) -> Result<Exit> {
    let Sessions { store, prices, .. } = Sessions::open(environment)?;
    if arguments.a == "last~1" && store.ids()?.len() < 2 {
        if arguments.json {
            output::print(&output::document("diff", "empty", &serde_json::json!({"parts": []})))?;
        } else {
            output::eprint(&output::status_line(
                Level::Warn,
                "A diff needs two runs on record. Make them with shim watch.",
            ));
        }
        return Ok(Exit::Notable);
    }
    let summary = |name| Ok(Summary::of(&store.load(&store.find(name)?)?, &prices));
    let diff = Diff::between(&summary(&arguments.a)?, &summary(&arguments.b)?);
    output::print(&if arguments.json { output::document("diff", "ok", &diff) } else { text::diff(&diff) })?;
    Ok(Exit::Fine)
}
