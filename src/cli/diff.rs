//! `shim diff`.

use serde_json::json;

use super::output::{self, Exit, Format, Level, Status};
use super::runs::Runs;
use super::watch::GATE_TRIPPED;
use crate::analysis::report::diff::{Diff, percentage};
use crate::analysis::report::{Summary, markdown, text};
use crate::environment::Environment;
use crate::failure::Result;

#[derive(clap::Args)]
#[command(
    after_help = "Examples, for the last two runs:\n  shim diff\n  shim diff --fail-over 10% --markdown"
)]
#[command(arg = Format::flag("markdown", "Print Markdown, for a job summary or a pull request").conflicts_with("json"))]
pub struct Arguments {
    /// The run or conversation before, named as for shim report
    #[arg(default_value = "last~1")]
    a: String,
    /// The one after
    #[arg(default_value = "last")]
    b: String,
    /// Exit 3 if B cost over this much more than A, such as 10%
    #[arg(long, value_name = "PERCENT", value_parser = percentage)]
    fail_over: Option<f64>,
    #[command(flatten)]
    pub format: Format,
}

pub fn run(arguments: &Arguments, environment: &Environment) -> Result<Exit> {
    let (runs, format) = (Runs::open(environment)?, arguments.format);
    if arguments.a == "last~1" && runs.store.ids()?.len() < 2 {
        let warning = "A diff needs two runs on record. Make them with shim watch.";
        return format.print_empty("diff", &json!({"parts": [], "gates": []}), warning);
    }
    let summary = |name| {
        let run = runs.named(name)?;
        let mut summary = Summary::of(&run, &runs.prices, Some(&runs.store));
        // A run that was killed, or still goes on, has not yet cost all that its task does.
        summary.approximate.spend_complete &= !run.may_lack_requests(false);
        Ok(summary)
    };
    let diff = Diff::between(&summary(&arguments.a)?, &summary(&arguments.b)?);
    let trip =
        arguments.fail_over.and_then(|share| diff.over(share)).map(|why| format!("--fail-over: {why}"));
    let mut body = json!(diff);
    body["gates"] = trip.iter().map(|reason| json!({"gate": "fail-over", "reason": reason})).collect();
    let status = if trip.is_some() { Status::GateTripped } else { Status::Ok };
    format.print("diff", status, &body, || match format {
        Format::Markdown => markdown::diff(&diff, trip.as_deref()),
        _ => text::diff(&diff),
    })?;
    if let Some(reason) = trip.as_ref().filter(|_| format != Format::Json) {
        output::eprint(&output::status_line(Level::Fail, reason));
    }
    Ok(if trip.is_some() { Exit::Code(GATE_TRIPPED) } else { Exit::Fine })
}
