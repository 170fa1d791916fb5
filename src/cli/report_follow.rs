//! `shim report --follow`: a run as it goes on, from a second terminal.

use std::io::{IsTerminal, Write};
use std::time::Duration;

use super::output::{self, Exit, Format, Status};
use super::runs::Runs;
use crate::failure::Result;
use crate::record::Run;

const POLL: Duration = Duration::from_millis(250);
const FOOTER_ROWS: usize = 3;
const CLEAR_SCREEN: &str = "\x1b[H\x1b[2J";

/// Follows the named run, or else the newest live one, waiting for one to start. It ends when that run does.
pub fn run(name: Option<&str>, format: Format, runs: &Runs) -> Result<Exit> {
    let store = &runs.store;
    let id = name.map_or_else(|| wait_for_run(runs), |name| store.find(name))?;
    let mut shown_length = None;
    let mut shown_view = String::new();
    loop {
        // Asked first, so that the last reading comes after the last write.
        let is_live = store.is_live(&id);
        let length = store.metadata(&id).map(|file| file.len());
        if length != shown_length || !is_live {
            let run = store.load(&id)?;
            let is_over = !is_live || run.end.is_some();
            let view = view(run, is_over, format, runs);
            if view != shown_view && !show(&view, format)? || is_over {
                return Ok(Exit::Fine);
            }
            shown_length = length;
            shown_view = view;
        }
        std::thread::sleep(POLL);
    }
}

fn wait_for_run(runs: &Runs) -> Result<String> {
    let store = &runs.store;
    let before = store.ids()?;
    if let Some(live) = before.iter().rev().find(|id| store.is_live(id)) {
        return Ok(live.clone());
    }
    output::eprint("No run is live. Waiting for shim watch to start one; Ctrl-C stops.\n");
    loop {
        if let Some(new) = store.ids()?.pop().filter(|id| !before.contains(id)) {
            return Ok(new);
        }
        std::thread::sleep(POLL);
    }
}

fn view(mut run: Run, is_over: bool, format: Format, runs: &Runs) -> String {
    let all = run.exchanges.len();
    if !is_over {
        // A call that is under way is no gap, and a line that is being written is no damage.
        run.exchanges.retain(|exchange| exchange.reply.is_some() && exchange.request.is_some());
        run.unreadable_lines = run.unreadable_lines.saturating_sub(1);
    }
    let report = runs.report(&run);
    match (format, is_over) {
        (Format::Json, _) => {
            output::document("report", if is_over { Status::Ok } else { Status::Live }, &report)
        }
        (_, true) => format!("{}\nThe run has ended.\n", report.text()),
        (_, false) => {
            // The top of the report matters most, so it must not scroll away.
            let rows = terminal_size::terminal_size_of(std::io::stdout())
                .map_or(usize::MAX, |(_, height)| usize::from(height.0).saturating_sub(FOOTER_ROWS));
            let top: String = report.text().split_inclusive('\n').take(rows).collect();
            format!("{top}\nLive, with {} under way. Ctrl-C stops following.\n", all - run.exchanges.len())
        }
    }
}

/// False once nobody is reading.
fn show(view: &str, format: Format) -> Result<bool> {
    let mut stdout = std::io::stdout();
    if stdout.is_terminal() && format != Format::Json {
        output::written(stdout.write_all(CLEAR_SCREEN.as_bytes()))?;
    }
    let mut coloured = anstream::stdout();
    let outcome = coloured.write_all(view.as_bytes()).and_then(|()| coloured.flush());
    let is_read = outcome.is_ok();
    output::written(outcome).map(|()| is_read)
}
