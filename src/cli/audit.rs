//! `shim audit`.

use std::path::{Path, PathBuf};
use std::time::Duration;

use indicatif::{ProgressBar, ProgressStyle};
use jiff::ZonedDateTime;

use super::output::{self, Exit, Level};
use super::since;
use crate::analysis::audit::{self, Audit, Scope};
use crate::analysis::pricing::Prices;
use crate::environment::Environment;
use crate::failure::{Failure, Result};
use crate::settings::Settings;

/// Fewer bytes than this are read before a bar could be seen.
const LONG_WORK: u64 = 32 << 20;

#[derive(clap::Args)]
#[command(after_help = "Example:\n  shim audit --since 30d --project .")]
pub struct Arguments {
    /// Only what was said from then on: a date, today, or a time ago such as 7d
    #[arg(long, value_name = "WHEN")]
    since: Option<String>,
    /// Only conversations that began in this folder or below it
    #[arg(long, value_name = "DIR")]
    project: Option<PathBuf>,
    /// Print one JSON document
    #[arg(long)]
    pub json: bool,
}

pub fn run(arguments: &Arguments, environment: &Environment) -> Result<Exit> {
    let since =
        arguments.since.as_deref().map(|when| since::parse(when, &ZonedDateTime::now())).transpose()?;
    let folders = arguments.project.as_deref().map(|folder| spellings(folder, environment));
    let scope = Scope { since, folders: folders.transpose()?.unwrap_or_default() };
    let prices = Prices::load(&environment.config_dir())?;
    let audit = Audit::new(scope, &prices, Settings::load(environment)?, environment);

    let found = audit::find(environment, since);
    let bar = progress(found.bytes());
    let summary = audit.run(&found, &|bytes| bar.inc(bytes));
    bar.finish_and_clear();

    let (status, exit) = match (summary.is_complete(), summary.is_empty()) {
        (false, _) => ("partial", Exit::Failed),
        (_, true) => ("empty", Exit::Notable),
        _ => ("ok", if summary.has_findings() { Exit::Notable } else { Exit::Fine }),
    };
    if arguments.json {
        output::print(&output::document("audit", status, &summary))?;
    } else if summary.is_empty() && summary.is_complete() {
        let sentence = if arguments.since.is_some() || arguments.project.is_some() {
            "No conversation of Claude Code or Codex matches. Check --since and --project."
        } else {
            "No transcript of Claude Code or Codex was found. If you moved them, set CLAUDE_CONFIG_DIR or CODEX_HOME."
        };
        output::eprint(&output::status_line(Level::Warn, sentence));
    } else {
        output::print(&audit::text(&summary))?;
    }
    Ok(exit)
}

/// The folder as it was typed and with its links resolved. A project that is gone still has transcripts.
fn spellings(folder: &Path, environment: &Environment) -> Result<Vec<PathBuf>> {
    let at_home = folder.strip_prefix("~").map(|rest| environment.home().join(rest));
    let typed = std::path::absolute(at_home.unwrap_or_else(|_| environment.cwd().join(folder)))
        .map_err(|cause| Failure::file("PROJECT_INVALID", "resolve", folder, &cause))?;
    Ok(typed.canonicalize().into_iter().chain([typed]).collect())
}

fn progress(bytes: u64) -> ProgressBar {
    if bytes < LONG_WORK {
        return ProgressBar::hidden();
    }
    let style = ProgressStyle::with_template("Reading transcripts {wide_bar} {bytes} of {total_bytes}");
    let bar = ProgressBar::new(bytes).with_style(style.expect("a valid template"));
    bar.enable_steady_tick(Duration::from_millis(200));
    bar
}
