//! shim's entries in a client's hook file: finding them, adding them and taking them out again.

use std::collections::BTreeMap;
use std::path::Path;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::jsonc::Jsonc;
use crate::agent::HookedAgent;
use crate::agent::hook::layout::Handler;
use crate::failure::{Code, Failure, Result};

#[derive(PartialEq, Eq)]
pub enum Owner {
    /// With the program that the entry runs.
    Shim(String),
    /// The Python tool that shim replaces.
    Legacy,
    Other,
}

pub fn handlers(root: &Value) -> Vec<Handler<'_>> {
    let mut found = Vec::new();
    for (event, list) in root["hooks"].as_object().into_iter().flatten() {
        for (index, entry) in list.as_array().into_iter().flatten().enumerate() {
            let mut add = |inner, value| found.push(Handler { event, index, inner, entry, value });
            match entry["hooks"].as_array() {
                Some(group) => group.iter().enumerate().for_each(|(inner, value)| add(Some(inner), value)),
                None => add(None, entry),
            }
        }
    }
    found
}

pub fn owner(handler: &Value) -> Owner {
    let command = handler["command"].as_str().or(handler["bash"].as_str()).unwrap_or_default();
    let words: Vec<_> = match handler["args"].as_array() {
        Some(args) => {
            [command].into_iter().chain(args.iter().filter_map(Value::as_str)).map(str::to_owned).collect()
        }
        None => super::hook_command::words(command),
    };
    let name = words.first().and_then(|program| program.rsplit(['/', '\\']).next()).unwrap_or_default();
    match words.as_slice() {
        [program, hook, client]
            if name.starts_with("shim") && hook == "hook" && HookedAgent::named(client).is_some() =>
        {
            Owner::Shim(program.clone())
        }
        _ if matches!(name, "shim-hook" | "shim-guard-hook") => Owner::Legacy,
        _ if words.iter().any(|word| word == "shim_cli.hook" || word == "shim_guard.hook") => Owner::Legacy,
        _ => Owner::Other,
    }
}

/// The parts of the file that were there but empty before the install. A revert needs this in order to
/// tell them from the parts that shim created.
#[derive(Default, PartialEq, Serialize, Deserialize)]
pub struct Receipt {
    /// The whole file, if it held no setting but perhaps its version.
    file: Option<String>,
    /// What stood between the brackets of `hooks` (under "") and of each event's list.
    empty: BTreeMap<String, String>,
    /// shim added the version to a file that held other settings.
    versioned: bool,
}

pub struct EntryEditor {
    agent: HookedAgent,
    json: Jsonc,
    existed: bool,
}

impl EntryEditor {
    pub fn parse(agent: HookedAgent, path: &Path, text: Option<&str>) -> Result<Self> {
        let invalid = |problem: String| {
            let fix = "The file was left as it is. Correct it, then run the command again.";
            Failure::new(Code::ClientSettingsInvalid, format!("{}, {problem}.", path.display()), fix)
        };
        let json = Jsonc::parse(text.unwrap_or_default()).map_err(invalid)?;
        let root = json.value().unwrap_or(json!({}));
        let is_list = |event: &&&str| root["hooks"].get(event).is_none_or(Value::is_array);
        if !root.is_object() || !root.get("hooks").is_none_or(Value::is_object) {
            return Err(invalid("top level: expected an object, with `hooks` as an object".into()));
        }
        if let Some(event) = agent.event_names().iter().find(|event| !is_list(event)) {
            return Err(invalid(format!("`hooks.{event}`: expected a list")));
        }
        Ok(Self { agent, json, existed: text.is_some() })
    }

    pub fn root(&self) -> Value {
        self.json.value().unwrap_or_default()
    }

    /// The file with one entry for each event, and no other of shim's.
    pub fn with_entries(mut self, entry_for: impl Fn(&str) -> Value) -> (String, Receipt) {
        let mut receipt = Receipt {
            file: (self.existed && self.holds_nothing()).then(|| self.json.text()),
            ..Receipt::default()
        };
        if self.json.value().is_none() {
            self.json.add_root();
        }
        if self.is_versioned() && self.root().get("version").is_none() {
            receipt.versioned = !self.holds_nothing();
            self.json.append(&[], Some("version"), &json!(1));
        }
        self.open(&[], "hooks", json!({}), &mut receipt);
        let events = self.agent.event_names();
        for event in &events {
            self.open(&["hooks"], event, json!([]), &mut receipt);
            self.place(event, &entry_for(event));
        }
        self.remove_ours(&Receipt::default(), |handler, earlier| {
            let is_wanted = events.contains(&handler.event) && *handler.entry == entry_for(handler.event);
            !is_wanted
                || earlier.iter().any(|other| other.event == handler.event && other.entry == handler.entry)
        });
        (self.json.text(), receipt)
    }

    /// The file as it was before shim came, or `None` if it was not there.
    pub fn without_entries(mut self, receipt: &Receipt) -> Option<String> {
        if !self.remove_ours(receipt, |_, _| true) {
            return self.existed.then(|| self.json.text());
        }
        self.close(&["hooks"], receipt.empty.get(""));
        if receipt.versioned {
            self.json.remove(&["version"]);
        }
        let has_comments =
            serde_json::from_str::<Value>(self.json.text().trim_start_matches('\u{feff}')).is_err();
        match &receipt.file {
            Some(original) if self.holds_nothing() => Some(original.clone()),
            None if self.holds_nothing() && !has_comments && receipt.empty.is_empty() => None,
            _ => Some(self.json.text()),
        }
    }

    fn is_versioned(&self) -> bool {
        self.agent.hooks.layout.hook_file.as_ref().is_some_and(|file| file.is_versioned)
    }

    fn holds_nothing(&self) -> bool {
        let is_version = |key: &String| key == "version" && self.is_versioned();
        self.root().as_object().is_none_or(|root| root.keys().all(is_version))
    }

    /// Makes sure of the container `key`, and notes it if it was there and empty.
    fn open(&mut self, above: &[&str], key: &str, empty: Value, receipt: &mut Receipt) {
        match self.json.inside(&[above, &[key]].concat()) {
            None => self.json.append(above, Some(key), &empty),
            Some(inside) if inside.trim().is_empty() => {
                receipt.empty.insert(if above.is_empty() { "" } else { key }.into(), inside.into());
            }
            Some(_) => {}
        }
    }

    /// Drops a container that is now empty, or puts it back as it `was`.
    fn close(&mut self, at: &[&str], was: Option<&String>) {
        match (self.json.inside(at).is_some_and(|inside| inside.trim().is_empty()), was) {
            (false, _) => {}
            (true, Some(inside)) => self.json.set_inside(at, inside),
            (true, None) => self.json.remove(at),
        }
    }

    /// An earlier entry is replaced where it stands, since Codex trusts other people's hooks by their position.
    fn place(&mut self, event: &str, entry: &Value) {
        let root = self.root();
        let earlier = handlers(&root)
            .into_iter()
            .find(|handler| handler.event == event && handler.is_ours() && handler.is_alone());
        match earlier {
            Some(earlier) if earlier.entry == entry => {}
            Some(earlier) => self.json.replace(&["hooks", event, &earlier.index.to_string()], entry),
            None => self.json.append(&["hooks", event], None, entry),
        }
    }

    /// Takes out each of shim's handlers that `goes`, and says whether there was any.
    fn remove_ours(&mut self, receipt: &Receipt, goes: impl Fn(&Handler, &[Handler]) -> bool) -> bool {
        let mut removed = false;
        loop {
            let root = self.root();
            let all = handlers(&root);
            let next =
                all.iter().enumerate().rfind(|(at, handler)| handler.is_ours() && goes(handler, &all[..*at]));
            let Some((_, handler)) = next else { return removed };
            let (index, inner) = (handler.index.to_string(), handler.inner.unwrap_or_default().to_string());
            let pointer = ["hooks", handler.event, &index, "hooks", &inner];
            self.json.remove(if handler.is_alone() { &pointer[..3] } else { &pointer });
            self.close(&pointer[..2], receipt.empty.get(handler.event));
            removed = true;
        }
    }
}

impl Handler<'_> {
    pub fn is_ours(&self) -> bool {
        owner(self.value) != Owner::Other
    }

    fn is_alone(&self) -> bool {
        self.entry["hooks"].as_array().is_none_or(|group| group.len() == 1)
    }
}
