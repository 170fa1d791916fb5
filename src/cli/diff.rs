//! `shim diff`.

use super::output::{Exit, Format, Status};
use super::runs::Runs;
use crate::analysis::report::diff::Diff;
use crate::analysis::report::{Summary, text};
use crate::environment::Environment;
use crate::failure::Result;

#[derive(clap::Args)]
#[command(after_help = "Example, for the last two runs:\n  shim diff")]
pub struct Arguments {
    /// The run or conversation before, named as for shim report
    #[arg(default_value = "last~1")]
    a: String,
    /// The one after
    #[arg(default_value = "last")]
    b: String,
    #[command(flatten)]
    pub format: Format,
}

pub fn run(arguments: &Arguments, environment: &Environment) -> Result<Exit> {
    let runs = Runs::open(environment)?;
    if arguments.a == "last~1" && runs.store.ids()?.len() < 2 {
        let warning = "A diff needs two runs on record. Make them with shim watch.";
        return arguments.format.print_empty("diff", &serde_json::json!({"parts": []}), warning);
    }
    let summary = |name| Ok(Summary::of(&runs.named(name)?, &runs.prices, Some(&runs.store)));
    let diff = Diff::between(&summary(&arguments.a)?, &summary(&arguments.b)?);
    arguments.format.print("diff", Status::Ok, &diff, || text::diff(&diff))?;
    Ok(Exit::Fine)
}
