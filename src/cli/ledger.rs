//! `shim ledger show` and `shim ledger purge`.

use jiff::Timestamp;
use serde::Serialize;
use serde_json::json;

use super::output::{self, Exit, Format, Level, Status, finish};
use super::runs::Runs;
use crate::analysis::report::Totals;
use crate::analysis::report::text::Align::{Left, Right};
use crate::analysis::report::text::{Page, about};
use crate::environment::Environment;
use crate::failure::Result;
use crate::guard::hook;
use crate::record::hook::HookSummary;
use crate::record::store::Store;
use crate::record::{Label, Run};
use crate::terminal::{counted, grouped, size};

#[derive(clap::Args)]
#[command(after_help = "Examples:\n  shim ledger show\n  shim ledger purge --yes")]
pub struct Arguments {
    #[command(subcommand)]
    action: Action,
}

#[derive(clap::Subcommand)]
enum Action {
    /// List the stored runs and hook records
    #[command(after_help = "Example:\n  shim ledger show --json")]
    Show {
        #[command(flatten)]
        format: Format,
    },
    /// Delete them all, but for runs that are still going on
    #[command(after_help = "Example:\n  shim ledger purge --yes")]
    Purge {
        /// Do not ask
        #[arg(long)]
        yes: bool,
        #[command(flatten)]
        format: Format,
    },
}

#[derive(Serialize)]
struct RunRow {
    session: String,
    started_at: Timestamp,
    client: Label,
    project: Label,
    requests: u64,
    spend_usd: Option<f64>,
    bytes: u64,
    live: bool,
}

pub fn run(arguments: Arguments, environment: &Environment) -> Exit {
    match arguments.action {
        Action::Show { format } => finish("ledger show", format, show(format, environment)),
        Action::Purge { yes, format } => finish("ledger purge", format, purge(yes, format, environment)),
    }
}

fn listed(run: Run, live: bool, stored: &Runs) -> RunRow {
    let mut totals = Totals::default();
    run.exchanges.iter().for_each(|exchange| totals.add(exchange, stored.prices.cost(exchange).as_ref()));
    RunRow {
        started_at: run.start.at,
        client: run.start.client_name(),
        project: run.start.project,
        requests: totals.requests,
        spend_usd: totals.spend,
        bytes: stored.store.metadata(&run.id).map_or(0, |file| file.len()),
        live,
        session: run.id,
    }
}

fn show(format: Format, environment: &Environment) -> Result<Exit> {
    let stored = Runs::open(environment)?;
    let mut runs = Vec::new();
    let skipped =
        stored.each_run(&stored.store.ids()?, format, |run, live| runs.push(listed(run, live, &stored)));
    let hooks = stored.store.hook_summaries()?.collect::<Result<Vec<_>>>()?;
    let folder = stored.store.folder().to_string_lossy();
    let body = json!({"folder": folder, "sessions": runs, "hooks": hooks, "skipped": skipped});
    let is_empty = runs.is_empty() && hooks.is_empty() && skipped.is_empty();
    let text = || if is_empty { "Nothing is stored.\n".to_owned() } else { tables(&runs, &hooks, &folder) };
    format.print("ledger show", Status::Ok, &body, text)?;
    Ok(Exit::Fine)
}

fn tables(runs: &[RunRow], hooks: &[HookSummary], folder: &str) -> String {
    let mut page = Page::default();
    if !runs.is_empty() {
        let row = |run: &RunRow| {
            let spend = run.spend_usd.map(Some).map(about).unwrap_or_default();
            vec![
                run.session.clone(),
                run.client.to_string(),
                run.project.to_string(),
                grouped(run.requests),
                spend,
            ]
        };
        page.table(
            &[("Runs", Left), ("client", Left), ("project", Left), ("requests", Right), ("spend", Right)],
            runs.iter().map(row),
        );
        page.note(&format!("{} in {folder}", size(runs.iter().map(|run| run.bytes).sum())));
    }
    if !hooks.is_empty() {
        let last = |hooks: &HookSummary| {
            hooks.last.to_zoned_datetime(jiff::tz::TimeZone::system()).strftime("%F %H:%M").to_string()
        };
        let row = |hooks: &HookSummary| {
            vec![last(hooks), hooks.client.to_string(), grouped(hooks.events), grouped(hooks.acted)]
        };
        page.table(
            &[("Hook records", Left), ("client", Left), ("events", Right), ("acted", Right)],
            hooks.iter().map(row),
        );
    }
    page.finish()
}

fn purge(yes: bool, format: Format, environment: &Environment) -> Result<Exit> {
    let store = Store::new(&environment.state_dir());
    let (live, finished): (Vec<_>, Vec<_>) = store.ids()?.into_iter().partition(|id| store.is_live(id));
    let runs = counted(finished.len() as u64, "run");
    if !output::confirm(&format!("Delete {runs} and all hook records?"), yes, format)? {
        output::eprint("Nothing was deleted.\n");
        return Ok(Exit::Notable);
    }
    finished.iter().try_for_each(|id| store.remove(id))?;
    let hook_records = hook::purge(&store)?;
    let kept = if live.is_empty() {
        String::new()
    } else {
        format!(" Kept {} still going on.", counted(live.len() as u64, "run"))
    };
    let body = json!({"removed": finished.len(), "removed_hook_records": hook_records, "kept_live": live});
    let sentence = format!("Deleted {runs} and {}.{kept}", counted(hook_records, "hook record"));
    format.print("ledger purge", Status::Ok, &body, || output::status_line(Level::Pass, &sentence))?;
    Ok(Exit::Fine)
}
