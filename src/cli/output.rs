//! How commands speak: the JSON envelope, status lines, questions and exit codes.

use std::io::{self, IsTerminal, Write};
use std::process::ExitCode;

use anstyle::{AnsiColor, Style};
use serde::Serialize;

use crate::failure::{Failure, Result};
pub use crate::terminal::Level;
use crate::terminal::wrapped;

/// The version of every `--json` document.
const SCHEMA_VERSION: u32 = 1;

/// What a command that ran to its end tells the shell.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Exit {
    Fine,
    /// Findings, nothing to show, or a change that was declined.
    Notable,
    /// An error or a refusal, already explained.
    Failed,
    /// A child's code, or a gate's.
    Code(u8),
}

impl From<Exit> for ExitCode {
    fn from(exit: Exit) -> Self {
        Self::from(match exit {
            Exit::Fine => 0,
            Exit::Notable => 1,
            Exit::Failed => 2,
            Exit::Code(code) => code,
        })
    }
}

/// `PASS`, `WARN` or `FAIL`, and then a wrapped sentence.
pub fn status_line(level: Level, sentence: &str) -> String {
    let (word, colour) = match level {
        Level::Pass => ("PASS", AnsiColor::Green),
        Level::Warn => ("WARN", AnsiColor::Yellow),
        Level::Fail => ("FAIL", AnsiColor::Red),
    };
    let style = Style::new().bold().fg_color(Some(colour.into()));
    format!("{style}{word}{style:#} {}\n", wrapped(sentence, 5))
}

/// One line of JSON: the envelope, and then the fields of `body`.
pub fn document(command: &str, status: &str, body: &impl Serialize) -> String {
    #[derive(Serialize)]
    struct Envelope<'a, T> {
        schema_version: u32,
        command: &'a str,
        status: &'a str,
        #[serde(flatten)]
        body: &'a T,
    }
    let envelope = Envelope { schema_version: SCHEMA_VERSION, command, status, body };
    serde_json::to_string(&envelope).expect("a document is a map with string keys") + "\n"
}

/// Writes to stdout. Colour is dropped for a pipe and under `NO_COLOR`.
pub fn print(text: &str) -> Result<()> {
    let mut stdout = anstream::stdout().lock();
    written(stdout.write_all(text.as_bytes()).and_then(|()| stdout.flush()))
}

/// Writes to stderr, likewise. There is nowhere left to say that this failed.
pub fn eprint(text: &str) {
    let _ = anstream::stderr().write_all(text.as_bytes());
}

/// The outcome of a write to stdout. A reader that has left, as `head` does, is no error.
pub fn written(outcome: io::Result<()>) -> Result<()> {
    match outcome {
        Err(cause) if cause.kind() != io::ErrorKind::BrokenPipe => Err(Failure::new(
            "OUTPUT_FAILED",
            format!("Could not write the output: {cause}."),
            "Check the file or pipe that it goes to.",
        )),
        _ => Ok(()),
    }
}

/// Turns a command's result into its exit, and explains a failure in the form that was asked for.
pub fn finish(command: &str, json: bool, result: Result<Exit>) -> Exit {
    result.unwrap_or_else(|failure| {
        if !json || print(&document(command, "error", &failure)).is_err() {
            eprint(&status_line(Level::Fail, &failure.to_string()));
        }
        Exit::Failed
    })
}

/// Asks before a change, unless `--yes` was given. A script cannot be asked.
pub fn confirm(question: &str, yes: bool, json: bool) -> Result<bool> {
    if yes {
        return Ok(true);
    }
    let unasked = || {
        Failure::new("CONFIRMATION_REQUIRED", "This change needs your consent.", "Run it again with --yes.")
    };
    if json {
        return Err(unasked());
    }
    eprint(&format!("{question} [y/N] "));
    let mut answer = String::new();
    let read = io::stdin().read_line(&mut answer).unwrap_or(0);
    if !io::stdin().is_terminal() {
        eprint("\n");
        if read == 0 {
            return Err(unasked());
        }
    }
    Ok(matches!(answer.trim().to_ascii_lowercase().as_str(), "y" | "yes"))
}
