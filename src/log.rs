//! `SHIM_LOG=FILE`: one line for each connection, route, gap and panic of a run.
//! Callers give it names and counts, never a body, a header or a path. Each line is scrubbed all the same.

use std::fmt::Arguments;
use std::fs::File;
use std::io::{self, Write};
use std::path::Path;
use std::sync::OnceLock;

use crate::files;

type Scrub = dyn Fn(&str) -> String + Send + Sync;

static LOG: OnceLock<(File, Box<Scrub>)> = OnceLock::new();

/// Appends to `path`, which several runs may share.
pub fn open(path: &Path, scrub: Box<Scrub>) -> io::Result<()> {
    let file = files::private().append(true).create(true).open(path)?;
    LOG.get_or_init(|| (file, scrub));
    Ok(())
}

pub fn line(text: Arguments<'_>) {
    if let Some((_, scrub)) = LOG.get() {
        write(&scrub(&text.to_string()));
    }
}

fn write(text: &str) {
    if let Some((file, _)) = LOG.get() {
        let text = crate::terminal::printable(text);
        let line = format!("{:.3} [{}] {text}\n", jiff::Timestamp::now(), std::process::id());
        // A log that cannot be written must not cost the run anything.
        let _ = { file }.write_all(line.as_bytes());
    }
}

/// From now on a panic is told by its file and line alone, since its message can quote the text that was
/// being read. Only one that ends the program reaches the terminal, which belongs to the child.
pub fn hide_panic_messages() {
    std::panic::set_hook(Box::new(|panic| {
        let place = panic.location().map(ToString::to_string).unwrap_or_default();
        write(&format!("panic at {place}"));
        if std::thread::current().name() == Some("main") {
            let _ = writeln!(io::stderr(), "shim panicked at {place}. This is a bug: please report it.");
        }
    }));
}
