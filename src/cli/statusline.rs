//! `shim statusline`. What it prints stays under a client's prompt, so it prints no error and always succeeds.

use std::io::{IsTerminal, Read, Write};
use std::process::{Command, Stdio};

use super::output::Exit;
use super::since;
use crate::analysis::glance::{self, Line, Sources};
use crate::environment::{Environment, UNDER_WATCH};
use crate::json::Document;

/// The client sends about 2 KB.
const MAX_INPUT_BYTES: u64 = 8 << 20;

/// Print a line for Claude Code: a credential sent, the last cache miss and today's spend
#[derive(clap::Args)]
#[command(
    after_help = "Claude Code runs this, with its JSON on stdin. shim enable --statusline sets\nthat up.\n\nExample:\n  shim statusline --after ~/.claude/my-line.sh"
)]
pub struct Arguments {
    /// First run this status line of your own in the shell, and print its output
    #[arg(long, value_name = "COMMAND", allow_hyphen_values = true)]
    after: Option<String>,
}

pub fn run(arguments: &Arguments, environment: &Environment) -> Exit {
    crate::log::hide_panic_messages();
    let mut input = Vec::new();
    if !std::io::stdin().is_terminal() {
        let _ = std::io::stdin().take(MAX_INPUT_BYTES).read_to_end(&mut input);
    }
    let mut stdout = std::io::stdout();
    let theirs = arguments.after.as_ref().and_then(|command| output_of(command, &input, environment));
    if let Some(theirs) = theirs.filter(|theirs| !theirs.is_empty()) {
        let end: &[u8] = if theirs.ends_with(b"\n") { b"" } else { b"\n" };
        let _ = stdout.write_all(&[&theirs, end].concat());
    }
    // The client drops all the output of a command that fails, and the user's own line is among it.
    if let Ok(line) = std::panic::catch_unwind(|| own_line(&input, environment)) {
        let _ = writeln!(stdout, "{line}");
    }
    Exit::Fine
}

fn own_line(input: &[u8], environment: &Environment) -> String {
    let text = encoding_rs::UTF_8.decode(input).0;
    let document = Document::parse(text.as_bytes()).ok();
    let conversation = document.as_ref().and_then(|document| document.root().get("session_id").text());
    let midnight = since::from_now(Some("today")).ok().flatten().unwrap_or_default();
    let glance =
        glance::look(&Sources::of(environment), conversation.as_deref().unwrap_or_default(), midnight);
    let columns = environment.var("COLUMNS").and_then(|columns| columns.trim().parse().ok());
    let line = Line {
        columns: columns.filter(|&columns| columns > 0).unwrap_or(usize::MAX),
        // The client reads a pipe, and shows its colours.
        has_colour: environment.var("NO_COLOR").is_none(),
        is_watched: conversation.is_none() || environment.var(UNDER_WATCH).is_some(),
    };
    line.of(&glance)
}

fn output_of(command: &str, input: &[u8], environment: &Environment) -> Option<Vec<u8>> {
    // On Windows the client starts us in Git Bash, which sets this variable, or else in PowerShell.
    let is_posix = cfg!(unix) || environment.var("MSYSTEM").is_some();
    let (shell, flags): (_, &[_]) =
        if is_posix { ("sh", &["-c"]) } else { ("powershell", &["-NoProfile", "-Command"]) };
    let mut shell = Command::new(shell);
    shell.args(flags).arg(command).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
    let mut child = shell.spawn().ok()?;
    let mut stdin = child.stdin.take()?;
    std::thread::scope(|scope| {
        scope.spawn(move || stdin.write_all(input));
        Some(child.wait_with_output().ok()?.stdout)
    })
}
