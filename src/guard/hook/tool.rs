//! What a tool call runs, and which files it touches, whichever client made it.

use std::borrow::Cow;
use std::path::{Path, PathBuf};

use super::shell::{Access, Effect, among, resolve};
use super::write::patch;
use crate::agent::hook::event::Tool;
use crate::agent::tools::{PATH_KEYS, ToolKind};
use crate::json::{Kind, Value};

/// What the name of an MCP tool holds when the tool stores what it is given.
const STORING_WORDS: &str =
    "write edit create update put append save patch replace insert push move delete set add";
/// What it holds when the tool only looks things up. `query` and `execute` can do either.
const LOOKING_WORDS: &str = "get list search read find grep glob view show describe lookup fetch count stat \
    think thinking sequentialthinking";

/// The arguments that hold a file's whole text, the text to replace, and what replaces it.
pub const CONTENT_KEYS: [&str; 3] = ["content", "contents", "file_text"];
pub const OLD_KEYS: [&str; 4] = ["old_string", "oldString", "old_str", "oldText"];
pub const NEW_KEYS: [&str; 4] = ["new_string", "newString", "new_str", "newText"];

impl<'a> Tool<'a> {
    /// The shell command. MCP servers offer shells too, under the same key.
    pub fn command(&self) -> Option<Cow<'a, str>> {
        let keys: &[_] = match self.kind {
            ToolKind::Shell => &["command", "cmd", "input", "chars"],
            ToolKind::Mcp => &["command"],
            _ => &[],
        };
        keys.iter().find_map(|key| self.input.get(key).text())
    }

    /// The folder in which the command runs.
    pub fn folder(&self, cwd: &Path) -> PathBuf {
        let named =
            ["workdir", "dir_path", "working_directory"].iter().find_map(|key| self.input.get(key).text());
        resolve(cwd, &*named.unwrap_or_default())
    }

    pub fn fetches(&self) -> bool {
        self.kind == ToolKind::Web && self.name.to_ascii_lowercase().contains("fetch")
    }

    fn stores(&self) -> bool {
        self.kind == ToolKind::Write || self.kind == ToolKind::Mcp && self.is_named(STORING_WORDS)
    }

    /// Servers have more verbs for storing than any list holds.
    pub fn may_store(&self) -> bool {
        self.stores()
            || self.kind == ToolKind::Mcp && self.command().is_none() && !self.is_named(LOOKING_WORDS)
    }

    /// Whether its own name holds one of `words`, in snake, kebab or camel case.
    fn is_named(&self, words: &str) -> bool {
        let mut spaced = String::new();
        let mut after_lowercase = false;
        for letter in self.name.rsplit("__").next().unwrap_or_default().chars() {
            spaced.extend((after_lowercase && letter.is_uppercase()).then_some(' '));
            spaced.push(letter.to_ascii_lowercase());
            after_lowercase = letter.is_lowercase();
        }
        spaced.split(|c: char| !c.is_alphanumeric()).any(|word| among(word, words))
    }

    /// The files that its arguments name.
    pub fn effects(&self, cwd: &Path, home: &Path) -> Vec<Effect> {
        let access = match self.kind {
            ToolKind::Write if self.name == "Delete" => Access::Remove,
            _ if self.stores() => Access::Write,
            ToolKind::Read | ToolKind::Search | ToolKind::Mcp => Access::Show,
            _ => return Vec::new(),
        };
        let mut effects = Vec::new();
        let mut add = |access, path: &str| effects.push(Effect { access, path: named_path(path, cwd, home) });
        self.input.walk_strings(&mut |key, value| {
            let text = value.str();
            if PATH_KEYS.contains(&&*key.str()) {
                add(access, &text);
            } else if self.kind == ToolKind::Write && patch::is_patch(&text) {
                patch::files(&text).for_each(|(access, path)| add(access, path));
            }
        });
        effects
    }

    /// What a file that holds `before` would hold after this write, where the arguments tell.
    pub fn text_after(&self, before: &str) -> Option<String> {
        let text = |value: Value<'a>, keys: &[&str]| keys.iter().find_map(|key| value.get(key).text());
        if let Some(content) = text(self.input, &CONTENT_KEYS) {
            return Some(content.into_owned());
        }
        let list = self.input.get("edits");
        let edits = if list.kind() == Kind::Array { list.items().collect() } else { vec![self.input] };
        edits.into_iter().try_fold(before.to_owned(), |file, edit| {
            let (old, new) = (text(edit, &OLD_KEYS)?, text(edit, &NEW_KEYS)?);
            // An edit that matches twice either fails or replaces both.
            (file.contains(&*old) && (file.is_empty() || !old.is_empty())).then(|| file.replace(&*old, &new))
        })
    }

    /// The patch that it is given, if it takes one.
    pub fn patch(&self) -> Option<String> {
        let mut found = None;
        self.input.walk_strings(&mut |_, value| {
            if self.kind == ToolKind::Write && patch::is_patch(&value.str()) {
                found = Some(value.str().into_owned());
            }
        });
        found
    }

    /// Every string in the arguments, one to a line.
    pub fn text(&self) -> String {
        let mut all = String::new();
        self.input.walk_strings(&mut |_, value| all.extend([&*value.str(), "\n"]));
        all
    }
}

pub fn named_path(path: &str, cwd: &Path, home: &Path) -> PathBuf {
    path.strip_prefix("~/").map_or_else(|| resolve(cwd, path), |rest| resolve(home, rest))
}

/// The text of a file that a call names. A device, a pipe or a huge file has none.
pub fn text_on_disk(path: &Path) -> Option<String> {
    crate::files::read_small(path, super::MAX_EVENT_BYTES as u64)
}
