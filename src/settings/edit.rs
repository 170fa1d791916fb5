//! Changes to a settings file that keep its comments, order and line ends.

use std::path::Path;

use serde::Serialize;
use toml_edit::{ArrayOfTables, DocumentMut, Item, Key, Table, Value};

use super::allowlist::Conditions;
use super::file::SettingsFile;
use crate::detect::{CustomEntry, Entities, Entity};
use crate::failure::{Failure, Result};

pub struct Editor {
    document: DocumentMut,
    /// Comments that no key follows. The parser would keep them last, below whatever is added.
    heading: String,
    has_crlf: bool,
}

impl Editor {
    pub fn new(text: &str, path: &Path) -> Result<Self> {
        let mut document: DocumentMut = text.parse().map_err(|error: toml_edit::TomlError| {
            super::file::mistake(text, path, error.span(), error.message())
        })?;
        let mut heading = String::new();
        if document.is_empty() && !text.trim().is_empty() {
            heading = format!("{}\n", text.trim_end());
            document = DocumentMut::new();
        }
        Ok(Self { document, heading, has_crlf: text.contains("\r\n") })
    }

    /// Sets `enabled_entities`, or the list of one tool.
    pub fn set_entities(&mut self, tool: Option<&str>, entities: Entities) {
        let item = match tool {
            Some(tool) => &mut self.table("entities")[tool],
            None => &mut self.document["enabled_entities"],
        };
        // A list with comments in it is changed in place. Any other is written afresh.
        let mut list =
            item.as_array().filter(|list| list.to_string().contains('#')).cloned().unwrap_or_default();
        let entity_of = |name: &Value| name.as_str()?.parse::<Entity>().ok();
        list.retain(|name| entity_of(name).is_some_and(|entity| entities.contains(entity)));
        let listed: Entities = list.iter().filter_map(entity_of).collect();
        entities
            .iter()
            .filter(|&entity| !listed.contains(entity))
            .for_each(|entity| list.push(entity.name()));
        set(item, list.into());
    }

    pub fn set_switch(&mut self, key: &str, on: bool) {
        set(&mut self.document[key], on.into());
    }

    pub fn set_reveal(&mut self, entity: Entity, digits: Option<u8>) {
        // The file may spell the entity in another case.
        let table = self.document.get("reveal").and_then(Item::as_table_like);
        let mut keys = table.into_iter().flat_map(|table| table.iter()).map(|(key, _)| key.to_owned());
        let written = keys.find(|key| key.parse().is_ok_and(|other: Entity| other == entity));
        drop(keys);
        if let Some(digits) = digits {
            let key = written.as_deref().unwrap_or(entity.name());
            set(&mut self.table("reveal")[key], i64::from(digits).into());
        } else if let Some(key) = written {
            self.table("reveal").as_table_like_mut().and_then(|table| table.remove(&key));
        }
    }

    pub fn set_hash_seed(&mut self, seed: &str) {
        set(&mut self.table("scan")["hash_seed"], seed.into());
    }

    /// Adds a pattern, or changes the one of the same name and keeps its options.
    pub fn set_custom(&mut self, entry: &CustomEntry) {
        let tables = self.tables("custom");
        let Some(existing) = tables.iter_mut().find(|table| is_named(table, &entry.name)) else {
            return tables.push(table_of(entry));
        };
        for (key, text) in [("pattern", &entry.pattern), ("literal", &entry.literal)] {
            match text {
                Some(text) => set(&mut existing[key], text.into()),
                None => drop(existing.remove(key)),
            }
        }
    }

    /// Says whether there was such a pattern.
    pub fn remove_custom(&mut self, name: &str) -> bool {
        let index = self.tables("custom").iter().position(|table| is_named(table, name));
        index.is_some_and(|index| self.remove("custom", index))
    }

    pub fn allow(&mut self, conditions: &Conditions) {
        self.tables("allowlist").push(table_of(conditions));
    }

    /// Says whether there was an entry at `index`.
    pub fn disallow(&mut self, index: usize) -> bool {
        self.remove("allowlist", index)
    }

    /// The new text, and what it says. A change that would not load is refused here.
    pub fn finish(self, path: &Path) -> Result<(String, SettingsFile)> {
        let text = format!("{}{}", self.heading, self.document).replace("\r\n", "\n");
        let text = if self.has_crlf { text.replace('\n', "\r\n") } else { text };
        let file = SettingsFile::parse(&text, path).map_err(|failure| Failure {
            fix: "Nothing was saved. Correct that line, or the option that would write it.".into(),
            ..failure
        })?;
        Ok((text, file))
    }

    fn table(&mut self, key: &str) -> &mut Item {
        self.document.entry(key).or_insert_with(toml_edit::table)
    }

    /// The `[[key]]` tables, also where the file has them as an inline list.
    fn tables(&mut self, key: &str) -> &mut ArrayOfTables {
        if !self.document.contains_array_of_tables(key) {
            let comments = self.document.get_key_value(key).map(comments_of_list).unwrap_or_default();
            let old = self.document.remove(key).and_then(|item| item.into_array_of_tables().ok());
            self.append_comments(&comments);
            self.document.insert(key, Item::ArrayOfTables(old.unwrap_or_default()));
        }
        self.document[key].as_array_of_tables_mut().expect("it was just made one")
    }

    /// The comment above a table may speak of more than that table, so it stays.
    fn remove(&mut self, key: &str, index: usize) -> bool {
        let Some(table) = self.tables(key).get(index) else { return false };
        let above = table.decor().prefix().and_then(|raw| raw.as_str()).unwrap_or_default().to_owned();
        self.tables(key).remove(index);
        self.append_comments(&above);
        true
    }

    fn append_comments(&mut self, comments: &str) {
        if comments.contains('#') {
            let trailing = format!("{comments}{}", self.document.trailing().as_str().unwrap_or_default());
            self.document.set_trailing(trailing);
        }
    }
}

/// Keeps the comment that follows the old value.
fn set(item: &mut Item, mut value: Value) {
    if let Some(old) = item.as_value() {
        *value.decor_mut() = old.decor().clone();
    }
    *item = Item::Value(value);
}

/// The comments above an inline list, and between its entries.
fn comments_of_list((key, item): (&Key, &Item)) -> String {
    let Some(list) = item.as_array() else { return String::new() };
    let decors = [key.leaf_decor(), list.decor()].into_iter().chain(list.iter().map(Value::decor));
    let around = decors.flat_map(|decor| [decor.prefix(), decor.suffix()]).flatten().chain([list.trailing()]);
    let lines = around.filter_map(|raw| raw.as_str()).flat_map(str::lines).map(str::trim);
    lines.filter(|line| line.starts_with('#')).flat_map(|line| [line, "\n"]).collect()
}

fn is_named(table: &Table, name: &str) -> bool {
    table.get("name").and_then(Item::as_str) == Some(name)
}

fn table_of(entry: &impl Serialize) -> Table {
    toml_edit::ser::to_document(entry).expect("an entry is a flat table").into_table().into_iter().collect()
}
