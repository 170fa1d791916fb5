//! Sets one key in a user's TOML settings, or adds to a list, and takes that back with later edits kept.

use serde::{Deserialize, Serialize};
use toml_edit::{ArrayOfTables, DocumentMut, Item, Table, TableLike, Value};

use crate::agent::fixes::Setting;

const BYTE_ORDER_MARK: &str = "\u{feff}";

/// What stood in the file before.
#[derive(Clone, Serialize, Deserialize)]
pub struct Was {
    /// The old value, as it was written.
    value: Option<String>,
    /// How many parts of the key were there.
    depth: usize,
    had_file: bool,
}

pub fn settings(text: &str) -> Result<serde_json::Value, String> {
    toml::from_str(text.trim_start_matches(BYTE_ORDER_MARK)).map_err(|error| {
        let line = error
            .span()
            .map_or(1, |span| 1 + text.bytes().take(span.start).filter(|&byte| byte == b'\n').count());
        format!("line {line}: {}", error.message().trim())
    })
}

/// The new text. It is refused unless undoing it would give back the same bytes.
pub fn set(before: Option<&str>, setting: &Setting) -> Result<(String, Was), String> {
    let mut was = Was { value: None, depth: 0, had_file: before.is_some() };
    let after = edited(before.unwrap_or_default(), |document| {
        let (last, above) = setting.key.split_last()?;
        let mut table: &mut dyn TableLike = document.as_table_mut();
        for name in above {
            was.depth += usize::from(table.contains_key(name));
            let mut new = Table::new();
            new.set_implicit(true);
            table = table.entry(name).or_insert(Item::Table(new)).as_table_like_mut()?;
        }
        was.depth += usize::from(table.contains_key(last));
        let mut value = setting.value.serialize(toml_edit::ser::ValueSerializer::new()).ok()?;
        let list = if setting.is_item { Item::ArrayOfTables(ArrayOfTables::new()) } else { Item::None };
        match (table.entry(last).or_insert(list), setting.is_item) {
            (Item::ArrayOfTables(list), true) => list.push(value.as_inline_table()?.clone().into_table()),
            (Item::Value(Value::Array(list)), true) => list.push(value),
            (Item::Value(old), false) => {
                was.value = Some(old.clone().decorated("", "").to_string());
                *value.decor_mut() = old.decor().clone();
                *old = value;
            }
            (empty @ Item::None, false) => *empty = Item::Value(value),
            _ => return None,
        }
        Some(())
    });
    let after = after.filter(|after| undo(after, setting, &was).as_deref() == before);
    Ok((
        after.ok_or_else(|| {
            format!("`{}`: shim cannot set it and keep the file's layout", setting.key.join("."))
        })?,
        was,
    ))
}

/// The text without the setting, which must hold. `None` if the file was not there, and is now empty.
pub fn undo(text: &str, setting: &Setting, was: &Was) -> Option<String> {
    let undone = edited(text, |document| take_back(document.as_table_mut(), setting, was, 0));
    Some(undone.unwrap_or_else(|| text.to_owned())).filter(|text| was.had_file || !text.trim().is_empty())
}

fn take_back(table: &mut dyn TableLike, setting: &Setting, was: &Was, depth: usize) -> Option<()> {
    let name = &setting.key[depth];
    let is_ours = |text: String| {
        settings(&text).is_ok_and(|held| held == setting.value || held["item"] == setting.value)
    };
    let is_empty = match (table.get_mut(name)?, &was.value) {
        (inner, _) if depth + 1 < setting.key.len() => {
            let inner = inner.as_table_like_mut()?;
            take_back(inner, setting, was, depth + 1)?;
            inner.is_empty()
        }
        (Item::ArrayOfTables(list), _) => {
            list.retain(|item| !is_ours(item.to_string()));
            list.is_empty()
        }
        (Item::Value(Value::Array(list)), _) if setting.is_item => {
            list.retain(|item| !is_ours(format!("item = {}", item.clone().decorated("", ""))));
            list.is_empty()
        }
        (Item::Value(value), Some(old)) => {
            let decor = value.decor().clone();
            *value = old.parse().ok()?;
            *value.decor_mut() = decor;
            false
        }
        _ => true,
    };
    if is_empty && depth >= was.depth {
        table.remove(name);
    }
    Some(())
}

/// The editor writes plain line feeds and a final one, so the file's own habits are put back.
fn edited(text: &str, edit: impl FnOnce(&mut DocumentMut) -> Option<()>) -> Option<String> {
    let bare = text.trim_start_matches(BYTE_ORDER_MARK);
    let lacks_final_break = !bare.is_empty() && !bare.ends_with('\n');
    let plain = bare.replace("\r\n", "\n") + if lacks_final_break { "\n" } else { "" };
    let mut document: DocumentMut = plain.parse().ok()?;
    edit(&mut document)?;
    let mut written = document.to_string();
    if lacks_final_break {
        written.pop();
    }
    let line_break = if bare.contains("\r\n") { "\r\n" } else { "\n" };
    Some(text[..text.len() - bare.len()].to_owned() + &written.replace('\n', line_break))
}
