//! `shim audit`.

use std::path::{Path, PathBuf};

use super::output::{self, Exit, Format, Status};
use super::since;
use crate::analysis::audit::{self, Audit, Scope};
use crate::analysis::pricing::Prices;
use crate::environment::Environment;
use crate::failure::{Code, Failure, Result};
use crate::settings::Settings;

#[derive(clap::Args)]
#[command(after_help = "Example:\n  shim audit --since 30d --project .")]
pub struct Arguments {
    /// Only what was said from then on: a date, today, or a time ago such as 7d
    #[arg(long, value_name = "WHEN")]
    since: Option<String>,
    /// Only conversations that began in this folder or below it
    #[arg(long, value_name = "DIR")]
    project: Option<PathBuf>,
    #[command(flatten)]
    pub format: Format,
}

pub fn run(arguments: &Arguments, environment: &Environment) -> Result<Exit> {
    let since = since::from_now(arguments.since.as_deref())?;
    let folders = arguments.project.as_deref().map(|folder| spellings(folder, environment));
    let scope = Scope { since, folders: folders.transpose()?.unwrap_or_default() };
    let prices = Prices::load(&environment.config_dir())?;
    let audit = Audit::new(scope, &prices, Settings::load(environment)?, environment);

    let found = audit::find(environment, since);
    let template = "Reading transcripts {wide_bar} {bytes} of {total_bytes}";
    let report = audit.run(&found, &output::progress(template, found.bytes()));
    let (status, exit) = if !report.is_complete() {
        (Status::Partial, Exit::Failed)
    } else if report.is_empty() {
        let is_narrowed = arguments.since.is_some() || arguments.project.is_some();
        return arguments.format.print_empty("audit", &report, &nothing_found(is_narrowed));
    } else {
        (Status::Ok, if report.has_findings() { Exit::Notable } else { Exit::Fine })
    };
    arguments.format.print("audit", status, &report, || audit::text(&report))?;
    Ok(exit)
}

fn nothing_found(is_narrowed: bool) -> String {
    let readable = crate::agent::all()
        .filter_map(|agent| Some((agent.title, agent.transcripts.as_ref()?.home_variable)));
    let (titles, variables): (Vec<_>, Vec<_>) = readable.unzip();
    let (titles, variables) = (titles.join(" or "), variables.join(" or "));
    if is_narrowed {
        format!("No conversation of {titles} matches. Check --since and --project.")
    } else {
        format!("No transcript of {titles} was found. If you moved them, set {variables}.")
    }
}

/// The folder as it was typed and with its links resolved. A project that is gone still has transcripts.
fn spellings(folder: &Path, environment: &Environment) -> Result<Vec<PathBuf>> {
    let at_home = folder.strip_prefix("~").map(|rest| environment.home().join(rest));
    let typed = std::path::absolute(at_home.unwrap_or_else(|_| environment.cwd().join(folder)))
        .map_err(|cause| Failure::file(Code::ProjectInvalid, "resolve", folder, &cause))?;
    Ok(typed.canonicalize().into_iter().chain([typed]).collect())
}
