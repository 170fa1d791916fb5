//! One settings file as it is written, and what to say when it is wrong.
//! The user's file and a project's `shim.toml` have the same keys.

use std::collections::BTreeMap;
use std::io;
use std::ops::Range;
use std::path::Path;

use serde::Deserialize;

use super::allowlist::Entry;
use super::keys::{ActionGuardTable, CustomList, Diet, Export, Markers, ScanTable};
use super::modes::Modes;
use crate::detect::{Entities, Reveal};
use crate::failure::{Code, Failure, Result};
use crate::files;

/// Every hook reads the file, and a cloned repository chooses the size of its `shim.toml`.
pub const MAX_BYTES: u64 = 256 * 1024;

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct SettingsFile {
    pub enabled_entities: Option<Entities>,
    pub ledger: bool,
    pub diet: Diet,
    pub markers: Markers,
    pub reveal: Reveal,
    pub entities: BTreeMap<String, Entities>,
    pub custom: CustomList,
    pub mode: Modes,
    pub allowlist: Vec<Entry>,
    pub action_guard: ActionGuardTable,
    pub scan: ScanTable,
    pub export: Export,
}

impl SettingsFile {
    pub fn read(path: &Path) -> Result<Self> {
        Self::parse(&read_text(path)?, path)
    }

    pub fn parse(text: &str, path: &Path) -> Result<Self> {
        toml::from_str(text).map_err(|error| mistake(text, path, error.span(), error.message()))
    }
}

/// The file's text. A missing file reads as an empty one.
pub fn read_text(path: &Path) -> Result<String> {
    let unreadable = |cause: io::Error| Failure::file(Code::SettingsUnreadable, "read", path, &cause);
    match path.metadata() {
        Err(cause) if cause.kind() == io::ErrorKind::NotFound => Ok(String::new()),
        Err(cause) => Err(unreadable(cause)),
        // A link to a device or a pipe would never end.
        Ok(metadata) if !metadata.is_file() || metadata.len() > MAX_BYTES => Err(Failure::new(
            Code::SettingsUnreadable,
            format!("{} is not a file of at most {} KB.", path.display(), MAX_BYTES / 1024),
            "Shorten it, or move it away.",
        )),
        Ok(_) => files::read_text(path).map_err(unreadable),
    }
}

/// Names the line and its key. The parser's own rendering would quote the line, which may hold a literal.
pub(super) fn mistake(text: &str, path: &Path, span: Option<Range<usize>>, message: &str) -> Failure {
    let before = &text.as_bytes()[..span.map_or(0, |span| span.start.min(text.len()))];
    let number = before.iter().filter(|&&byte| byte == b'\n').count() + 1;
    let key =
        text.lines().nth(number - 1).and_then(key_of).map(|key| format!(" (`{key}`)")).unwrap_or_default();
    let why =
        message.trim().replace('\n', "; ").replace(" field `", " key `").replace(" variant `", " value `");
    Failure::new(
        Code::SettingsInvalid,
        format!("{}, line {number}{key}: {why}.", path.display()),
        "Correct that line, or remove it.",
    )
}

fn key_of(line: &str) -> Option<&str> {
    let line = line.trim();
    let key = if line.starts_with('[') { line.split(']').next()? } else { line.split_once('=')?.0 };
    Some(key.trim_matches(['[', ' ', '\t']))
}
