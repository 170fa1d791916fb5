//! `shim hook`

use std::io::{self, IsTerminal, Write};

use super::output::{Exit, Format, finish, written};
use crate::agent::HookedAgent;
use crate::environment::Environment;
use crate::failure::{Code, Failure, Result};
use crate::guard::hook;
use crate::settings::Settings;

/// Answer one hook event on stdin (clients run this, after `shim install`)
#[derive(clap::Args)]
#[command(after_help = "Example:\n  shim hook claude < event.json")]
pub struct Arguments {
    /// The client whose format the event is in
    pub client: HookedAgent,
    /// Answer an event on each line, as shim's own plugin asks
    #[arg(long, hide = true)]
    pub lines: bool,
}

/// An event that cannot be made out at all exits with 2, which clients take for a block.
pub fn run(given: &Arguments, environment: &Environment) -> Exit {
    // A panic's message may quote the event. The answer says that there was one.
    std::panic::set_hook(Box::new(|_| {}));
    finish("hook", Format::Text, answer(given, environment))
}

fn answer(&Arguments { client, lines }: &Arguments, environment: &Environment) -> Result<Exit> {
    if io::stdin().is_terminal() {
        let fix = format!("See it at work with `shim demo {}`.", client.id());
        return Err(Failure::new(Code::NoEvent, "This command reads a client's event from a pipe.", fix));
    }
    if lines {
        let (input, output) = (io::stdin().lock(), io::stdout().lock());
        return hook::answer_lines(client, input, output, environment, Settings::load).map(|()| Exit::Fine);
    }
    let answer = hook::answer(client, io::stdin().lock(), environment, Settings::load)?;
    let mut stdout = io::stdout().lock();
    written(stdout.write_all(answer.as_bytes()).and_then(|()| stdout.flush())).map(|()| Exit::Fine)
}
