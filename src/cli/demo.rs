//! `shim demo`.

use std::path::PathBuf;

use serde::Serialize;

use super::advise_settings::Unread;
use super::demo_hooks;
use super::output::{Exit, Format, Status};
use super::runs::{Report, wrote};
use crate::agent::HookedAgent;
use crate::analysis::advice::{Period, Reach};
use crate::analysis::pricing::Prices;
use crate::analysis::report::{AdviceReport, Summary, ValueRow, text};
use crate::environment::Environment;
use crate::failure::Result;
use crate::meter::demo;

const NOTICE: &str = "This traffic is made up. It went through the real proxy, and nothing was saved.";

#[derive(clap::Args)]
#[command(after_help = "Examples:\n  shim demo\n  shim demo --html demo.html\n  shim demo claude")]
pub struct Arguments {
    /// Show instead what this client's hook does to a made-up event
    client: Option<HookedAgent>,
    #[command(flatten)]
    pub format: Format,
    /// Also write the report as one web page
    #[arg(long, value_name = "FILE", conflicts_with = "client")]
    html: Option<PathBuf>,
}

#[derive(Serialize)]
struct Document<'a> {
    notice: &'a str,
    #[serde(flatten)]
    report: &'a Report,
    values: &'a [ValueRow],
    /// On a month of such runs.
    advise: &'a AdviceReport,
}

pub fn run(arguments: &Arguments, environment: &Environment) -> Result<Exit> {
    if let Some(client) = arguments.client {
        return demo_hooks::run(client, arguments.format, environment);
    }
    let (run, prices) = (demo::run()?, Prices::built_in());
    let report = Report { summary: Summary::of(&run, &prices, None), hooks: None };
    let mut period = Period::new(None, Vec::new(), &prices);
    demo::month(&run).try_for_each(|run| period.add(&run))?;
    let month = AdviceReport::of(&period, &Unread::OfTheDemo, Reach::AllProjects, &[])?;
    let mut text = format!(
        "{NOTICE}\n\n$ shim advise\n{}\n$ shim report\n{}\n$ shim compare\n{}",
        text::advice(&month, "Last 30 days", ""),
        report.text(),
        text::compare(&report.summary)
    );
    if let Some(path) = &arguments.html {
        report.write_html(path)?;
        text += &format!("\n{}", wrote(path));
    }
    let document =
        Document { notice: NOTICE, report: &report, values: &report.summary.values.rows, advise: &month };
    arguments.format.print("demo", Status::Ok, &document, || text)?;
    Ok(Exit::Fine)
}
