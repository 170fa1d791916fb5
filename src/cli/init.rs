//! `shim init`: a project's policy file, with each choice explained in place.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use serde_json::json;

use super::output::{Exit, Format, Level, Status, status_line};
use crate::environment::Environment;
use crate::failure::{Code, Failure, Result};
use crate::project::{POLICY_FILE, nearest_policy};
use crate::settings::allowlist::random_secret;
use crate::settings::file::SettingsFile;

const TEMPLATE: &str = include_str!("policy.toml");

#[derive(clap::Args)]
#[command(after_help = "Example:\n  shim init && shim scan .")]
pub struct Arguments {
    #[command(flatten)]
    pub format: Format,
}

pub fn run(arguments: &Arguments, environment: &Environment) -> Result<Exit> {
    let path = policy_for(environment.cwd());
    let created = match std::fs::File::create_new(&path) {
        Err(cause) if cause.kind() == io::ErrorKind::AlreadyExists => {
            SettingsFile::read(&path).map(|_| false)?
        }
        opened => opened
            .and_then(|mut file| file.write_all(TEMPLATE.replace("SEED", &random_secret()).as_bytes()))
            .map(|()| true)
            .map_err(|cause| Failure::file(Code::SettingsUnwritable, "write", &path, &cause))?,
    };
    let shown = path.strip_prefix(environment.cwd()).unwrap_or(&path).display();
    let sentence = if created {
        format!("Wrote {shown}. Commit it, and run `shim scan .`")
    } else {
        format!("{shown} is already there, and valid. It was left as it is.")
    };
    let body = json!({"path": path.to_string_lossy(), "created": created});
    arguments.format.print("init", Status::Ok, &body, || status_line(Level::Pass, &sentence))?;
    Ok(Exit::Fine)
}

/// The policy that governs `folder`, or else where one belongs: at the root of its repository.
fn policy_for(folder: &Path) -> PathBuf {
    let root = crate::project::repository_root(folder);
    root.and_then(|_| nearest_policy(folder)).unwrap_or_else(|| root.unwrap_or(folder).join(POLICY_FILE))
}
