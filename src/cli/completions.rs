//! `shim completions`.

use clap::CommandFactory;

use super::output::{self, Exit, Format};

#[derive(clap::Args)]
#[command(after_help = "Example:\n  echo 'source <(shim completions bash)' >> ~/.bashrc")]
pub struct Arguments {
    /// The shell to write for
    shell: clap_complete::Shell,
}

pub fn run(arguments: &Arguments) -> Exit {
    let mut script = Vec::new();
    clap_complete::generate(arguments.shell, &mut super::Arguments::command(), "shim", &mut script);
    output::finish(
        "completions",
        Format::Text,
        output::print(&String::from_utf8_lossy(&script)).map(|()| Exit::Fine),
    )
}
