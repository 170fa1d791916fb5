//! `shim ledger show` and `shim ledger purge`.

use indicatif::ProgressIterator;
use jiff::Timestamp;
use serde::Serialize;
use serde_json::json;

use super::history::{progress, warn_of};
use super::sessions::Sessions;
use crate::analysis::report::Totals;
use crate::analysis::report::text::Align::{Left, Right};
use crate::analysis::report::text::{Page, about};
use crate::cli::output::{self, Exit, Level, finish};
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
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// Delete them all, but for runs that are still going on
    #[command(after_help = "Example:\n  shim ledger purge --yes")]
    Purge {
        /// Do not ask
        #[arg(long)]
        yes: bool,
        /// Print JSON; needs --yes
        #[arg(long)]
        json: bool,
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
        Action::Show { json } => finish("ledger show", json, show(json, environment)),
        Action::Purge { yes, json } => finish("ledger purge", json, purge(yes, json, environment)),
    }
}

fn listed(run: Run, live: bool, sessions: &Sessions) -> RunRow {
    let mut totals = Totals::default();
    run.exchanges.iter().for_each(|exchange| totals.add(exchange, sessions.prices.cost(exchange).as_ref()));
    RunRow {
        started_at: run.start.at,
        client: run.start.client_name(),
        project: run.start.project,
        requests: totals.requests,
        spend_usd: totals.spend,
        bytes: sessions.store.metadata(&run.id).map_or(0, |file| file.len()),
        live,
        session: run.id,
    }
}

fn show(json: bool, environment: &Environment) -> Result<Exit> {
    let sessions = Sessions::open(environment)?;
    let ids = sessions.store.ids()?;
    let mut runs = Vec::new();
    let ids = ids.iter().progress_with(progress(ids.len()));
    let skipped = sessions.store.each_run(ids, |run, live| runs.push(listed(run, live, &sessions)));
    let hooks = sessions.store.hook_summaries()?.collect::<Result<Vec<_>>>()?;
    if json {
        let body = json!({"folder": sessions.store.folder().to_string_lossy(), "sessions": runs, "hooks": hooks, "skipped": skipped});
        return output::print(&output::document("ledger show", "ok", &body)).map(|()| Exit::Fine);
    }
    warn_of(&skipped);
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
        page.note(&format!(
            "{} in {}",
            size(runs.iter().map(|run| run.bytes).sum()),
            sessions.store.folder().display()
        ));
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
    output::print(&if runs.is_empty() && hooks.is_empty() && skipped.is_empty() {
        "Nothing is stored.\n".to_owned()
    } else {
        page.finish()
    })?;
    Ok(Exit::Fine)
}

fn purge(yes: bool, json: bool, environment: &Environment) -> Result<Exit> {
    let store = Store::new(&environment.state_dir());
    let (live, finished): (Vec<_>, Vec<_>) = store.ids()?.into_iter().partition(|id| store.is_live(id));
    let runs = counted(finished.len() as u64, "run");
    if !output::confirm(&format!("Delete {runs} and all hook records?"), yes, json)? {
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
    output::print(&if json {
        output::document(
            "ledger purge",
            "ok",
            &json!({"removed": finished.len(), "removed_hook_records": hook_records, "kept_live": live}),
        )
    } else {
        output::status_line(
            Level::Pass,
            &format!("Deleted {runs} and {}.{kept}", counted(hook_records, "hook record")),
        )
    })?;
    Ok(Exit::Fine)
}
