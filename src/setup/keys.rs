//! Sets one key in a user's JSON settings, and gives back what stood there: the same bytes if nothing else
//! has changed, and otherwise with the user's later edits kept. It knows nothing of what a key means.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::draft::Draft;
use super::jsonc::{Jsonc, Pointer};
use crate::failure::{Code, Failure, Result};

/// A key that was set, with all that is needed to undo it. Several in one file are undone last first.
#[derive(Clone, Serialize, Deserialize)]
pub struct SetKey {
    pub file: PathBuf,
    /// From the top of the file down.
    pub key: Vec<String>,
    value: Value,
    was: Was,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Was {
    /// The old value, as it was written.
    Written(String),
    /// Only the first `depth` objects of the key were there. The last of them was `blank` inside, if empty.
    Absent { depth: usize, blank: Option<String> },
    /// The file held no value, and this was its text if it was there at all.
    NoSettings(Option<String>),
}

/// What a file holds, or null if it holds nothing.
pub fn settings(draft: &mut Draft, file: &Path) -> Result<Value> {
    Ok(open(draft, file)?.value().unwrap_or_default())
}

/// Refuses a file that its agent would skip whole, for a comment or a trailing comma.
pub fn require_plain(draft: &mut Draft, file: &Path) -> Result<()> {
    open(draft, file)?;
    let text = draft.text(file)?.as_deref().unwrap_or_default().trim_start_matches('\u{feff}');
    match serde_json::from_str::<serde::de::IgnoredAny>(text) {
        Err(error) if !text.trim().is_empty() => {
            let problem = "a comment or a trailing comma, for which the agent skips the whole file";
            Err(invalid(file, &format!("line {}: {problem}", error.line())))
        }
        _ => Ok(()),
    }
}

pub fn set(draft: &mut Draft, file: &Path, key: Pointer, value: Value) -> Result<SetKey> {
    let mut json = open(draft, file)?;
    let root = json.value();
    let was = if let Some(written) = json.written(key) {
        let was = Was::Written(written.to_owned());
        json.replace(key, &value);
        was
    } else {
        let depth = (1..key.len()).take_while(|&depth| json.written(&key[..depth]).is_some()).count();
        let was = match &root {
            None => {
                json.add_root();
                Was::NoSettings(draft.text(file)?.clone())
            }
            Some(root) if !at(root, &key[..depth]).is_object() => {
                return Err(invalid(file, &format!("`{}`: expected an object", key[..depth].join("."))));
            }
            Some(_) => Was::Absent { depth, blank: blank_inside(&json, &key[..depth]).map(str::to_owned) },
        };
        let nested = key[depth + 1..].iter().rfold(value.clone(), |inner, name| json!({ *name: inner }));
        json.append(&key[..depth], Some(key[depth]), &nested);
        was
    };
    *draft.text(file)? = Some(json.text());
    Ok(SetKey { file: file.to_owned(), key: key.iter().map(|&name| name.to_owned()).collect(), value, was })
}

/// An item that was added to a list, with all that is needed to undo it.
#[derive(Clone, Serialize, Deserialize)]
pub struct AddedItem {
    file: PathBuf,
    key: Vec<String>,
    item: Value,
    /// The list, if it had to be made.
    list: Option<SetKey>,
    /// What stood between its brackets, if it was empty.
    blank: Option<String>,
}

pub fn add(draft: &mut Draft, file: &Path, key: Pointer, item: Value) -> Result<AddedItem> {
    let list = match at(&settings(draft, file)?, key) {
        Value::Array(_) => None,
        Value::Null => Some(set(draft, file, key, json!([]))?),
        _ => return Err(invalid(file, &format!("`{}`: expected a list", key.join(".")))),
    };
    let mut json = open(draft, file)?;
    let blank = blank_inside(&json, key).map(str::to_owned);
    json.append(key, None, &item);
    *draft.text(file)? = Some(json.text());
    Ok(AddedItem {
        file: file.to_owned(),
        key: key.iter().map(|&name| name.to_owned()).collect(),
        item,
        list,
        blank,
    })
}

impl AddedItem {
    pub fn undo(&self, draft: &mut Draft) -> Result<()> {
        let (mut json, key) = (open(draft, &self.file)?, Vec::from_iter(self.key.iter().map(String::as_str)));
        let root = json.value().unwrap_or_default();
        if let Some(index) =
            at(&root, &key).as_array().and_then(|items| items.iter().rposition(|item| *item == self.item))
        {
            json.remove(&[&key[..], &[&index.to_string()]].concat());
        }
        if let (Some(blank), Some(_)) = (&self.blank, blank_inside(&json, &key)) {
            json.set_inside(&key, blank);
        }
        *draft.text(&self.file)? = Some(json.text());
        self.list.iter().try_for_each(|list| list.undo(draft))
    }
}

/// Takes a key out for good.
pub fn remove(draft: &mut Draft, file: &Path, key: Pointer) -> Result<()> {
    let mut json = open(draft, file)?;
    json.remove(key);
    *draft.text(file)? = Some(json.text());
    Ok(())
}

/// Whether two texts are the same settings, in whatever order and layout.
pub fn are_same(one: &str, other: &str) -> bool {
    let value = |text| Jsonc::parse(text).ok()?.value();
    value(one).is_some_and(|one| Some(one) == value(other))
}

impl SetKey {
    /// Whether the key still has the value that it was given.
    pub fn holds(&self, draft: &mut Draft) -> Result<bool> {
        Ok(*at(&settings(draft, &self.file)?, &self.pointer()) == self.value)
    }

    /// A key that the user has changed since is theirs, and stays.
    pub fn undo(&self, draft: &mut Draft) -> Result<()> {
        if !self.holds(draft)? {
            return Ok(());
        }
        let (mut json, key) = (open(draft, &self.file)?, self.pointer());
        let mut is_bare = false;
        match &self.was {
            Was::Written(written) => json.set_written(&key, written),
            Was::Absent { depth, blank } => {
                remove_down_to(&mut json, &key, *depth);
                if let (Some(blank), Some(_)) = (blank, blank_inside(&json, &key[..*depth])) {
                    json.set_inside(&key[..*depth], blank);
                }
            }
            Was::NoSettings(text) => {
                remove_down_to(&mut json, &key, 0);
                let expected = text.iter().flat_map(|text| text.chars()).chain("{}".chars());
                let is_ink = |c: &char| !c.is_whitespace();
                is_bare = json.text().chars().filter(is_ink).eq(expected.filter(is_ink));
            }
        }
        *draft.text(&self.file)? = match &self.was {
            Was::NoSettings(text) if is_bare => text.clone(),
            _ => Some(json.text()),
        };
        Ok(())
    }

    fn pointer(&self) -> Vec<&str> {
        self.key.iter().map(String::as_str).collect()
    }
}

/// Removes `key`, and then each object around it that is left empty, apart from the first `depth`.
fn remove_down_to(json: &mut Jsonc, key: Pointer, depth: usize) {
    json.remove(key);
    for end in (depth + 1..key.len()).rev() {
        if blank_inside(json, &key[..end]).is_some() {
            json.remove(&key[..end]);
        }
    }
}

fn blank_inside<'a>(json: &'a Jsonc, at: Pointer) -> Option<&'a str> {
    json.inside(at).filter(|inside| inside.trim().is_empty())
}

fn at<'a>(root: &'a Value, key: Pointer) -> &'a Value {
    key.iter().fold(root, |value, name| &value[name])
}

fn open(draft: &mut Draft, file: &Path) -> Result<Jsonc> {
    let text = draft.text(file)?.as_deref().unwrap_or_default();
    let json = Jsonc::parse(text).map_err(|problem| invalid(file, &problem))?;
    if json.value().is_some_and(|root| !root.is_object()) {
        return Err(invalid(file, "top level: expected an object"));
    }
    Ok(json)
}

pub fn invalid(file: &Path, problem: &str) -> Failure {
    let fix = "The file was left as it is. Correct it, then run the command again.";
    Failure::new(Code::ClientSettingsInvalid, format!("{}, {problem}.", file.display()), fix)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn draft_of(file: &Path, text: Option<&str>) -> Draft {
        let mut draft = Draft::default();
        *draft.text(file).unwrap() = text.map(str::to_owned);
        draft
    }

    #[test]
    fn undoing_gives_back_the_same_bytes() {
        let folder = tempfile::tempdir().unwrap();
        let file = &folder.path().join("settings.json");
        let texts = [
            "",
            "// nothing yet",
            "{}",
            "{ }\n",
            "{\"a\":{ }}",
            "\u{feff}{\r\n\t\"z\": 1, // one\r\n}\r\n",
            "{\"a\": {\"b\": [1,\n 2.50], \"c\": null}, \"d\": \"\\u00e9\"}",
        ];
        for text in texts.map(Some).into_iter().chain([None]) {
            let draft = &mut draft_of(file, text);
            let keys: [Pointer; 3] = [&["a", "b"], &["d"], &["a", "e", "f"]];
            let receipts = keys.map(|key| set(draft, file, key, json!({ "new": true })).unwrap());
            assert!(receipts.iter().all(|receipt| receipt.holds(draft).unwrap()), "{text:?}");
            receipts.iter().rev().for_each(|receipt| receipt.undo(draft).unwrap());
            assert_eq!(draft.text(file).unwrap().as_deref(), text);
        }
    }

    #[test]
    fn later_edits_are_kept() {
        let folder = tempfile::tempdir().unwrap();
        let file = &folder.path().join("settings.json");
        let draft = &mut draft_of(file, None);
        let ours = [["a", "b"], ["c", "d"]].map(|key| set(draft, file, &key, json!(1)).unwrap());
        set(draft, file, &["a", "theirs"], json!(2)).unwrap();
        set(draft, file, &["c", "d"], json!(3)).unwrap();
        ours.iter().rev().for_each(|receipt| receipt.undo(draft).unwrap());
        assert_eq!(settings(draft, file).unwrap(), json!({ "a": { "theirs": 2 }, "c": { "d": 3 } }));
        assert!(set(draft, file, &["c", "d", "e"], json!(4)).is_err());
    }
}
