//! `shim keys`: which variables a file sets, for an agent or a colleague who must not see the values.

use std::fmt::Write;
use std::path::{Path, PathBuf};

use serde::Serialize;

use super::output::{Exit, Format, Level, Status, eprint, status_line};
use crate::detect::{Detector, Entities, Entity};
use crate::environment::Environment;
use crate::failure::{Failure, Result};
use crate::project::variables::{Variable, Variables};
use crate::settings::Settings;
use crate::terminal::{printable, some_of};

const MAX_NAMED_LINES: usize = 8;

#[derive(clap::Args)]
#[command(after_help = "Example:\n  shim keys .env .env.production")]
pub struct Arguments {
    /// .env or INI files
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    #[command(flatten)]
    pub format: Format,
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

#[derive(Clone, Copy, Serialize, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
enum State {
    Set,
    Empty,
    Ref,
}

pub fn run(arguments: &Arguments, environment: &Environment) -> Result<Exit> {
    let detector = Settings::load(environment)?.detector();
    let mut listing = Listing { first_error: None, files: Vec::new() };
    for path in &arguments.files {
        match read(path, &detector) {
            Ok(file) => listing.files.push(file),
            Err(failure) => {
                if arguments.format == Format::Text {
                    eprint(&status_line(Level::Fail, &failure.to_string()));
                }
                listing.first_error.get_or_insert(failure);
            }
        }
    }
    let (status, exit) =
        if listing.first_error.is_some() { (Status::Error, Exit::Failed) } else { (Status::Ok, Exit::Fine) };
    arguments.format.print("keys", status, &listing, || listing.files.iter().map(render).collect())?;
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
        let state = row.state;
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
    let noun = match lines.len() {
        0 => return String::new(),
        1 => "line",
        _ => "lines",
    };
    status_line(Level::Warn, &format!("{what} on {noun} {}. {fix}", some_of(lines, MAX_NAMED_LINES)))
}
