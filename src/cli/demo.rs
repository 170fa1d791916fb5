//! `shim demo`.

use std::path::PathBuf;

use serde::Serialize;

use super::demo_hooks;
use super::output::{self, Exit, Format, Level, Status};
use super::runs::Report;
use crate::agent::HookedAgent;
use crate::analysis::pricing::Prices;
use crate::analysis::report::{Summary, ValueRow, text};
use crate::environment::Environment;
use crate::failure::Result;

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
}

pub fn run(arguments: &Arguments, environment: &Environment) -> Result<Exit> {
    if let Some(client) = arguments.client {
        return demo_hooks::run(client, arguments.format, environment);
    }
    let report =
        Report { summary: Summary::of(&crate::meter::demo::run()?, &Prices::built_in(), None), hooks: None };
    let mut text =
        format!("{NOTICE}\n\n{}\n$ shim compare\n{}", report.text(), text::compare(&report.summary));
    if let Some(path) = &arguments.html {
        report.write_html(path)?;
        text += &format!("\n{}", output::status_line(Level::Pass, &format!("Wrote {}.", path.display())));
    }
    let document = Document { notice: NOTICE, report: &report, values: &report.summary.values.rows };
    arguments.format.print("demo", Status::Ok, &document, || text)?;
    Ok(Exit::Fine)
}
