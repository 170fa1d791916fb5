//! `shim report`.

use std::path::PathBuf;

use serde_json::json;

use super::output::{Exit, Format, Status};
use super::runs::{NOTHING_RECORDED, Runs, with_run_id, wrote};
use super::{report_follow, report_history};
use crate::agent::Client;
use crate::analysis::report::history::By;
use crate::analysis::report::markdown;
use crate::analysis::report::text::hook_lines;
use crate::environment::Environment;
use crate::failure::Result;
use crate::record::hook::HookSummary;

#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  shim report\n  shim report --html run.html\n  shim report last --by turn\n  shim report --since 7d --by project --csv\n  shim report --from /mnt/team/shim --since 30d --html team.html"
)]
#[command(arg = Format::flag("csv", "Print the totals as CSV").conflicts_with_all(["html", "follow", "json"]))]
#[command(arg = Format::flag("markdown", "Print Markdown, for a job summary or a pull request").conflicts_with_all(["html", "follow", "json", "csv"]))]
pub struct Arguments {
    /// A run's id or either end of it, `last`, `last~N`, or the start of a conversation's id [default: last]
    #[arg(value_name = "ID")]
    pub session: Option<String>,
    #[command(flatten)]
    pub format: Format,
    /// Write the report as one web page
    #[arg(long, value_name = "FILE")]
    pub html: Option<PathBuf>,
    /// Keep showing a run while it goes on
    #[arg(long, conflicts_with = "html")]
    follow: bool,
    /// Total the runs since a date, `today`, or a time ago such as 12h, 7d or 2w
    #[arg(long, value_name = "WHEN", conflicts_with_all = ["session", "follow"])]
    pub since: Option<String>,
    /// Total the runs, or the one that ID names, by this. A session is a run [default: day, or user with --from]
    #[arg(long, conflicts_with = "follow")]
    pub by: Option<By>,
    /// Read the runs that people exported to this folder, not your own
    #[arg(long, value_name = "DIR", conflicts_with = "follow")]
    pub from: Option<PathBuf>,
}

pub fn run(arguments: &Arguments, environment: &Environment) -> Result<Exit> {
    let runs = Runs::open_from(arguments.from.as_deref(), environment)?;
    let is_team = arguments.from.is_some() && arguments.session.is_none();
    if is_team || arguments.since.is_some() || arguments.by.is_some() || arguments.format == Format::Csv {
        return report_history::run(arguments, &runs, environment);
    }
    if arguments.follow {
        return report_follow::run(arguments.session.as_deref(), arguments.format, &runs);
    }
    let run = runs.load(arguments.session.as_deref())?;
    // The newest thing on record may be a conversation that had hooks and was not watched.
    if arguments.session.is_none()
        && arguments.html.is_none()
        && arguments.format != Format::Markdown
        && let Some(hooks) = runs.store.newest_hooks(run.as_ref())?
    {
        return hooks_alone(&hooks, arguments.format);
    }
    let Some(report) = run.map(|run| runs.report(&run)) else {
        let body = json!({"session": null, "requests": 0, "exchanges": [], "parts": [], "cache_misses": [], "hooks": null});
        return arguments.format.print_empty("report", &body, NOTHING_RECORDED);
    };
    if let Some(path) = &arguments.html {
        report.write_html(path)?;
    }
    arguments.format.print("report", Status::Ok, &report, || match &arguments.html {
        Some(path) => wrote(path),
        None if arguments.format == Format::Markdown => markdown::run(&report.summary),
        None => with_run_id(&report.text(), &report.summary),
    })?;
    Ok(Exit::Fine)
}

fn hooks_alone(hooks: &HookSummary, format: Format) -> Result<Exit> {
    let unmeasured =
        json!({"tokens_by_section": {}, "spend_usd": null, "unpriced_models": [], "priced_on": null});
    let body = json!({
        "session": hooks.conversation, "client": hooks.client, "requests": null, "errors": null, "inspection_incomplete": null,
        "usage_status": "unavailable", "spend_basis": "unknown", "exact": null, "approximate": unmeasured,
        "exchanges": [], "parts": [], "cache_misses": [], "hooks": hooks,
    });
    format.print("report", Status::Ok, &body, || {
        format!(
            "{}, hooks only\n{}\n\nThis conversation was not watched. For tokens and spend, use shim watch.\n",
            Client::from_id(&hooks.client).map_or("An agent", Client::title),
            hook_lines(hooks).join("\n")
        )
    })?;
    Ok(Exit::Fine)
}
