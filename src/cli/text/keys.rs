//! `shim keys`: which variables a file sets, for an agent or a colleague who must not see the values.

use std::fmt::Write;
use std::path::{Path, PathBuf};

use serde::Serialize;

use crate::cli::output::{Exit, Level, document, eprint, print, status_line};
use crate::detect::{Detector, Entities, Entity};
use crate::environment::Environment;
use crate::failure::{Failure, Result};
use crate::project::variables::{Variable, Variables};
use crate::settings::Settings;
use crate::terminal::printable;

const MAX_NAMED_LINES: usize = 8;

#[derive(clap::Args)]
#[command(after_help = "Example:\n  shim keys .env .env.production")]
pub struct Arguments {
    /// .env or INI files
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    /// Print one JSON document
    #[arg(long)]
    pub json: bool,
}

#[derive(Serialize)]
struct Listing {
    #[serde(flatten)]
    first_error: Option<Failure>,
    files: Vec<File>,
}

#[derive(Serialize)]
struct File {
    path: String,
    variables: Vec<Row>,
    unread_lines: Vec<usize>,
    unclosed_lines: Vec<usize>,
}

#[derive(Serialize)]
struct Row {
    name: String,
    line: usize,
    section: String,
    state: State,
    entity: Option<Entity>,
    reference: Option<String>,
}

#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "lowercase")]
enum State {
    Set,
    Empty,
    Ref,
}

pub fn run(arguments: &Arguments, environment: &Environment) -> Result<Exit> {
    let detector = Settings::load(environment)?.detector();
    let mut listing = Listing { first_error: None, files: Vec::new() };
    for path in &arguments.files {
        match (read(path, &detector), arguments.json) {
            (Ok(file), true) => listing.files.push(file),
            (Ok(file), false) => print(&render(&file))?,
            (Err(failure), json) => {
                if !json {
                    eprint(&status_line(Level::Fail, &failure.to_string()));
                }
                listing.first_error.get_or_insert(failure);
            }
        }
    }
    let (status, exit) =
        if listing.first_error.is_some() { ("error", Exit::Failed) } else { ("ok", Exit::Fine) };
    if arguments.json {
        print(&document("keys", status, &listing))?;
    }
    Ok(exit)
}

fn read(path: &Path, detector: &Detector) -> Result<File> {
    let Variables { variables, mut unread_lines, unclosed_lines } = Variables::read(path)?;
    // A token pasted on a line of its own can parse as a name or a section.
    let credentials = Detector::new(Entities::CREDENTIALS);
    let is_value = |text: &str| !credentials.scan(text.as_bytes()).is_empty();
    let (strays, variables): (Vec<_>, Vec<_>) =
        variables.into_iter().partition(|variable| is_value(&variable.name) || is_value(&variable.section));
    unread_lines.extend(strays.iter().map(|stray| stray.line));
    unread_lines.sort_unstable();
    let variables = variables.into_iter().map(|variable| row(variable, detector)).collect();
    Ok(File { path: path.display().to_string(), variables, unread_lines, unclosed_lines })
}

fn row(variable: Variable, detector: &Detector) -> Row {
    let findings = detector.scan_under(&variable.name, variable.value.as_bytes());
    let entity = findings.iter().map(|finding| finding.entity).min_by_key(|entity| !entity.is_credential());
    let reference = if entity.is_none() { variable.reference().map(str::to_owned) } else { None };
    let state = match reference {
        Some(_) => State::Ref,
        None if variable.value.is_empty() => State::Empty,
        None => State::Set,
    };
    Row { name: variable.name, line: variable.line, section: variable.section, state, entity, reference }
}

fn render(file: &File) -> String {
    let mut text = printable(&file.path) + "\n";
    let width = file.variables.iter().map(|row| row.name.chars().count()).max().unwrap_or(0);
    let mut section = "";
    for row in &file.variables {
        if row.section != section {
            section = &row.section;
            let _ = writeln!(text, "  [{}]", printable(section));
        }
        let state = match row.state {
            State::Set => "set",
            State::Empty => "empty",
            State::Ref => "ref",
        };
        let detail = row.reference.as_deref().or(row.entity.map(Entity::name)).unwrap_or_default();
        let _ = writeln!(text, "{}", format!("  {:width$}  {state:5}  {detail}", row.name).trim_end());
    }
    if file.variables.is_empty() {
        text.push_str("  no variables\n");
    }
    text + &warning("No NAME=value", &file.unread_lines, "Correct it, or start the line with #.")
        + &warning("A quote is never closed", &file.unclosed_lines, "Close it.")
}

fn warning(what: &str, lines: &[usize], fix: &str) -> String {
    let named: Vec<_> = lines.iter().take(MAX_NAMED_LINES).map(usize::to_string).collect();
    let place = match lines.len() {
        0 => return String::new(),
        1 => format!("line {}", named[0]),
        count if count <= MAX_NAMED_LINES => format!("lines {}", named.join(", ")),
        count => format!("lines {} and {} more", named.join(", "), count - MAX_NAMED_LINES),
    };
    status_line(Level::Warn, &format!("{what} on {place}. {fix}"))
}
