//! `shim ledger show` and `shim ledger purge`.

use jiff::tz::TimeZone;
use serde_json::json;

use super::output::{self, Exit, Format, Level, Status, finish};
use super::runs::Runs;
use super::since;
use crate::analysis::report::ledger::RunRow;
use crate::analysis::report::text;
use crate::environment::Environment;
use crate::failure::{Code, Failure, Result};
use crate::guard::hook;
use crate::record::store::Store;
use crate::terminal::counted;

#[derive(clap::Args)]
#[command(after_help = "Examples:\n  shim ledger show\n  shim ledger purge --yes")]
pub struct Arguments {
    #[command(subcommand)]
    action: Action,
}

#[derive(clap::Subcommand)]
enum Action {
    /// List the stored runs, their conversations and the hook records
    #[command(after_help = "Example:\n  shim ledger show --json")]
    Show {
        #[command(flatten)]
        format: Format,
    },
    /// Delete them, but for runs that are still going on
    #[command(after_help = "Examples:\n  shim ledger purge --before 90d\n  shim ledger purge --yes")]
    Purge {
        /// Only what ended before a date, `today`, or a time ago such as 12h, 30d or 2w
        #[arg(long, value_name = "WHEN")]
        before: Option<String>,
        /// Do not ask
        #[arg(long, short)]
        yes: bool,
        #[command(flatten)]
        format: Format,
    },
}

pub fn run(arguments: Arguments, environment: &Environment) -> Exit {
    match arguments.action {
        Action::Show { format } => finish("ledger show", format, show(format, environment)),
        Action::Purge { before, yes, format } => {
            finish("ledger purge", format, purge(before.as_deref(), yes, format, environment))
        }
    }
}

fn show(format: Format, environment: &Environment) -> Result<Exit> {
    let stored = Runs::open(environment)?;
    let mut runs = Vec::new();
    let skipped = stored.each_run(&stored.store.ids()?, format, |run, live| {
        let bytes = stored.store.metadata(&run.id).map_or(0, |file| file.len());
        runs.push(RunRow::of(run, live, bytes, &stored.prices));
    });
    let hooks = stored.store.hook_summaries()?.collect::<Result<Vec<_>>>()?;
    let folder = stored.store.folder().to_string_lossy();
    let body = json!({"folder": folder, "sessions": runs, "hooks": hooks, "skipped": skipped});
    let is_empty = runs.is_empty() && hooks.is_empty() && skipped.is_empty();
    let text =
        || if is_empty { "Nothing is stored.\n".to_owned() } else { text::ledger(&runs, &hooks, &folder) };
    format.print("ledger show", Status::Ok, &body, text)?;
    Ok(Exit::Fine)
}

fn purge(before: Option<&str>, yes: bool, format: Format, environment: &Environment) -> Result<Exit> {
    if let Some(count) =
        before.and_then(|text| text.trim().strip_suffix(['m', 'M'])?.trim().parse::<u32>().ok())
    {
        let fix = format!("Write {count}mo or {count}min.");
        return Err(Failure::new(Code::InvalidDate, format!("{count}m could be months or minutes."), fix));
    }
    let (store, before) = (Store::new(&environment.state_dir()), since::from_now(before)?);
    let (live, mut finished): (Vec<_>, Vec<_>) = store.ids()?.into_iter().partition(|id| store.is_live(id));
    finished.retain(|id| before.is_none_or(|before| store.ended_before(id, before)));
    let runs = counted(finished.len() as u64, "run");
    let local = before.map(|before| TimeZone::system().to_datetime(before).strftime("%F %H:%M"));
    let when = local.map(|local| format!(" from before {local}")).unwrap_or_default();
    if !output::confirm(&format!("Delete {runs} and all hook records{when}?"), yes, format)? {
        output::eprint("Nothing was deleted.\n");
        return Ok(Exit::Notable);
    }
    finished.iter().try_for_each(|id| store.remove(id))?;
    let hook_records = hook::purge(&store, before)?;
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
