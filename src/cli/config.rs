//! `shim config`: shows the settings, or previews a change and saves it.

use std::path::{Path, PathBuf};

use similar::{ChangeTag, TextDiff};

use super::config_changes::Changes;
use super::config_summary::Overview;
use super::output::{Exit, Format, Level, Status, confirm, print, status_line};
use crate::environment::Environment;
use crate::failure::{Code, Failure, Result};
use crate::files;
use crate::project::{POLICY_FILE, nearest_policy};
use crate::settings::Settings;
use crate::settings::edit::Editor;
use crate::settings::file::{SettingsFile, read_text};
use crate::terminal::printable;

const EXAMPLES: &str = r"Examples:
  shim config --disable IP_ADDRESS --reveal IBAN=4
  shim config --custom TICKET='\bATLAS-[0-9]{4}\b'
  shim config --allow-rule email --allow-path 'docs/**' --expires 2030-01-31";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Arguments {
    #[command(flatten)]
    changes: Changes,
    /// Go back to the defaults
    #[arg(long)]
    reset: bool,
    /// Show or change the project's shim.toml, not your own file
    #[arg(long)]
    project: bool,
    /// Save without asking
    #[arg(long, short)]
    yes: bool,
    #[command(flatten)]
    pub format: Format,
}

pub fn run(arguments: &Arguments, environment: &Environment) -> Result<Exit> {
    let path = target(arguments.project, environment)?;
    let old = read_text(&path)?;
    if !arguments.reset && arguments.changes.is_empty() {
        let summary = Overview::of(SettingsFile::parse(&old, &path)?, false);
        arguments.format.print("config", Status::Ok, &summary, || summary.render(&path, environment))?;
        return Ok(Exit::Fine);
    }
    if arguments.reset && !arguments.changes.is_empty() {
        return Err(Failure::new(
            Code::OptionsConflict,
            "--reset goes with no other change.",
            "Run them one after the other.",
        ));
    }
    let base = if arguments.reset { "" } else { &old };
    let mut editor = Editor::new(base, &path)?;
    arguments.changes.apply(&mut editor, SettingsFile::parse(base, &path), arguments.project, environment)?;
    let (new, file) = editor.finish(&path)?;
    let changed = new.trim_end() != old.trim_end();
    if changed {
        if arguments.format == Format::Text {
            print(&preview(&path, &old, &new))?;
        }
        if !confirm("Save?", arguments.yes, arguments.format)? {
            print(&status_line(Level::Warn, "Nothing was saved."))?;
            return Ok(Exit::Notable);
        }
        save(&path, &old, &new)?;
    }
    let text = || status_line(Level::Pass, if changed { "Saved." } else { "The settings already say so." });
    arguments.format.print("config", Status::Ok, &Overview::of(file, changed), text)?;
    Ok(Exit::Fine)
}

fn target(project: bool, environment: &Environment) -> Result<PathBuf> {
    if !project {
        return Ok(Settings::path(environment));
    }
    nearest_policy(environment.cwd()).ok_or_else(|| {
        Failure::new(
            Code::PolicyMissing,
            format!("This project has no {POLICY_FILE}."),
            "Run `shim init` first.",
        )
    })
}

fn preview(path: &Path, old: &str, new: &str) -> String {
    let diff = TextDiff::from_lines(old, new);
    let lines = diff.iter_all_changes().filter(|line| !line.value().trim().is_empty()).filter_map(|line| {
        let sign = match line.tag() {
            ChangeTag::Delete => '-',
            ChangeTag::Insert => '+',
            ChangeTag::Equal => return None,
        };
        Some(format!("{sign} {}\n", printable(line.value().trim_end())))
    });
    lines.fold(printable(&path.display().to_string()) + "\n", |text, line| text + &line)
}

fn save(path: &Path, old: &str, new: &str) -> Result<()> {
    if read_text(path)? != old {
        let error = format!("{} changed while you were asked, so nothing was saved.", path.display());
        return Err(Failure::new(Code::SettingsChanged, error, "Run the command again."));
    }
    files::replace(path, new.as_bytes())
        .map_err(|cause| Failure::file(Code::SettingsUnwritable, "write", path, &cause))
}
