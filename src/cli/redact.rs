//! `shim redact`: stdin to stdout, with placeholders for values and every other byte as it was.

use std::io::{self, Write};
use std::ops::ControlFlow;

use super::output::{Exit, Format, print, written};
use super::piped;
use crate::detect::{Numbering, redact};
use crate::environment::Environment;
use crate::failure::Result;
use crate::settings::Settings;

#[derive(clap::Args)]
#[command(
    after_help = "With --json it prints the counts, and no text.\n\nExample:\n  shim redact < server.log > shareable.log"
)]
pub struct Arguments {
    #[command(flatten)]
    pub format: Format,
}

pub fn run(arguments: &Arguments, environment: &Environment) -> Result<Exit> {
    let settings = Settings::load(environment)?;
    if arguments.format == Format::Json {
        let counts = piped::read(&settings, |_, _| Ok(ControlFlow::Continue(())))?;
        print(&piped::as_json("redact", &counts))?;
        return Ok(Exit::Fine);
    }
    let mut numbering = Numbering::default();
    let mut stdout = io::stdout().lock();
    piped::read(&settings, |_, window| {
        numbering.pass_over(window.text);
        let text = &window.text[..window.settled.end];
        let redacted = redact(text, &window.findings, &settings.reveal, |found, value| {
            numbering.number(found.entity, value)
        });
        let outcome = stdout.write_all(&redacted[window.settled.start..]).and_then(|()| stdout.flush());
        let flow = if outcome.is_ok() { ControlFlow::Continue(()) } else { ControlFlow::Break(()) };
        written(outcome).map(|()| flow)
    })?;
    Ok(Exit::Fine)
}
