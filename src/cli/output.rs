//! How commands speak: the JSON envelope, status lines, questions and exit codes.

use std::io::{self, IsTerminal, Write};
use std::process::ExitCode;
use std::time::Duration;

use anstyle::{AnsiColor, Style};
use clap::{Arg, ArgAction, ArgMatches, Command};
use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};
use serde::Serialize;

use crate::failure::{Code, Failure, Result};
pub use crate::terminal::Level;
use crate::terminal::wrapped;

/// The version of every `--json` document.
const SCHEMA_VERSION: u32 = 1;
/// Work that is over sooner shows no progress.
const QUIET_TIME: Duration = Duration::from_millis(500);

/// The `status` of a JSON document.
#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    Ok,
    Empty,
    Partial,
    Live,
    Safe,
    Findings,
    Fail,
    GateTripped,
    Error,
}

/// The form of a command's output. Flattened into its arguments, it adds `--json`. A command that
/// has CSV, Markdown or SARIF too adds that flag with [`Format::flag`].
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Format {
    Text,
    Json,
    Csv,
    Markdown,
    Sarif,
}

impl Format {
    pub fn flag(name: &'static str, help: &'static str) -> Arg {
        Arg::new(name).long(name).help(help).action(ArgAction::SetTrue)
    }

    /// Prints `body` as a JSON document, or else `text`.
    pub fn print(
        self,
        command: &str,
        status: Status,
        body: &impl Serialize,
        text: impl FnOnce() -> String,
    ) -> Result<()> {
        print(&if self == Self::Json { document(command, status, body) } else { text() })
    }

    /// Says that there is nothing to show: as a document with `body`, or else as a warning.
    pub fn print_empty(self, command: &str, body: &impl Serialize, warning: &str) -> Result<Exit> {
        match self {
            Self::Json => print(&document(command, Status::Empty, body))?,
            _ => warn(warning),
        }
        Ok(Exit::Notable)
    }
}

impl clap::FromArgMatches for Format {
    fn from_arg_matches(matches: &ArgMatches) -> clap::error::Result<Self> {
        let flags =
            [("json", Self::Json), ("csv", Self::Csv), ("markdown", Self::Markdown), ("sarif", Self::Sarif)];
        let given = flags.into_iter().find(|(name, _)| matches!(matches.try_get_one(name), Ok(Some(&true))));
        Ok(given.map_or(Self::Text, |(_, format)| format))
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> clap::error::Result<()> {
        Self::from_arg_matches(matches).map(|format| *self = format)
    }
}

impl clap::Args for Format {
    fn augment_args(command: Command) -> Command {
        command.arg(Self::flag("json", "Print one JSON document"))
    }

    fn augment_args_for_update(command: Command) -> Command {
        Self::augment_args(command)
    }
}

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
pub fn document(command: &str, status: Status, body: &impl Serialize) -> String {
    #[derive(Serialize)]
    struct Envelope<'a, T> {
        schema_version: u32,
        command: &'a str,
        status: Status,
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

pub fn warn(sentence: &str) {
    eprint(&status_line(Level::Warn, sentence));
}

/// A function to call with each amount of work done. Once the work has gone on for a while, it
/// shows an indicatif `template` on stderr, until it is dropped.
pub fn progress(template: &str, total: u64) -> impl Fn(u64) + Sync + use<> {
    let style = ProgressStyle::with_template(template).expect("the template is valid");
    let bar = ProgressBar::with_draw_target(Some(total), ProgressDrawTarget::hidden()).with_style(style);
    move |amount| {
        if bar.is_hidden() && bar.elapsed() > QUIET_TIME && io::stderr().is_terminal() {
            bar.set_draw_target(ProgressDrawTarget::stderr());
        }
        bar.inc(amount);
    }
}

/// The outcome of a write to stdout. A reader that has left, as `head` does, is no error.
pub fn written(outcome: io::Result<()>) -> Result<()> {
    match outcome {
        Err(cause) if cause.kind() != io::ErrorKind::BrokenPipe => Err(Failure::new(
            Code::OutputFailed,
            format!("Could not write the output: {cause}."),
            "Check the file or pipe that it goes to.",
        )),
        _ => Ok(()),
    }
}

/// Turns a command's result into its exit, and explains a failure in the form that was asked for.
pub fn finish(command: &str, format: Format, result: Result<Exit>) -> Exit {
    result.unwrap_or_else(|failure| {
        if format != Format::Json || print(&document(command, Status::Error, &failure)).is_err() {
            eprint(&status_line(Level::Fail, &failure.to_string()));
        }
        Exit::Failed
    })
}

/// Asks before a change, unless `--yes` was given. A script cannot be asked.
pub fn confirm(question: &str, yes: bool, format: Format) -> Result<bool> {
    if yes {
        return Ok(true);
    }
    let unasked = || {
        Failure::new(
            Code::ConfirmationRequired,
            "This change needs your consent.",
            "Run it again with --yes.",
        )
    };
    if format == Format::Json {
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
