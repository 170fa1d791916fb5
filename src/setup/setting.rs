//! One of an agent's settings, in JSON or in TOML: whether it holds, making it hold, and taking that back.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::draft::Draft;
use super::keys::{self, AddedItem, SetKey};
use super::toml_keys;
use crate::agent::fixes::Setting;
use crate::failure::Result;

/// A setting that shim made, with all that is needed to undo it.
#[derive(Clone, Serialize, Deserialize)]
pub struct Made {
    pub file: PathBuf,
    pub setting: Setting,
    undo: Undo,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Undo {
    Key(SetKey),
    Item(AddedItem),
    Toml(toml_keys::Was),
}

fn is_toml(file: &Path) -> bool {
    file.extension().is_some_and(|end| end == "toml")
}

/// What stands at `key`, or null.
pub fn value_at(draft: &mut Draft, file: &Path, key: &[String]) -> Result<Value> {
    let root = if is_toml(file) {
        let text = draft.text(file)?.as_deref().unwrap_or_default();
        toml_keys::settings(text).map_err(|problem| keys::invalid(file, &problem))?
    } else {
        keys::settings(draft, file)?
    };
    Ok(key.iter().fold(&root, |value, name| &value[name]).clone())
}

pub fn holds(draft: &mut Draft, file: &Path, setting: &Setting) -> Result<bool> {
    Ok(match value_at(draft, file, &setting.key)? {
        Value::Array(items) if setting.is_item => items.contains(&setting.value),
        value => !setting.is_item && value == setting.value,
    })
}

/// `None` if it holds already, and so is not shim's to undo.
pub fn make(draft: &mut Draft, file: &Path, setting: &Setting) -> Result<Option<Made>> {
    if holds(draft, file, setting)? {
        return Ok(None);
    }
    let key: Vec<_> = setting.key.iter().map(String::as_str).collect();
    let undo = if is_toml(file) {
        let text = draft.text(file)?;
        let (after, was) =
            toml_keys::set(text.as_deref(), setting).map_err(|problem| keys::invalid(file, &problem))?;
        *text = Some(after);
        Undo::Toml(was)
    } else if setting.is_item {
        Undo::Item(keys::add(draft, file, &key, setting.value.clone())?)
    } else {
        Undo::Key(keys::set(draft, file, &key, setting.value.clone())?)
    };
    Ok(Some(Made { file: file.to_owned(), setting: setting.clone(), undo }))
}

impl Made {
    /// Says whether it still held. One that the user has changed since is theirs, and stays.
    pub fn undo(&self, draft: &mut Draft) -> Result<bool> {
        if !holds(draft, &self.file, &self.setting)? {
            return Ok(false);
        }
        match &self.undo {
            Undo::Key(key) => key.undo(draft)?,
            Undo::Item(item) => item.undo(draft)?,
            Undo::Toml(was) => {
                let text = draft.text(&self.file)?;
                *text = toml_keys::undo(text.as_deref().unwrap_or_default(), &self.setting, was);
            }
        }
        Ok(true)
    }
}
