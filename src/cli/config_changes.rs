//! The flags of `shim config` that change something, and what each does to the file.

use std::collections::BTreeMap;
use std::io::{self, IsTerminal, Read};

use jiff::civil::Date;

use super::output::eprint;
use super::piped;
use crate::detect::{self, Custom, CustomEntry, Detector, Entities, Entity, Reveal};
use crate::environment::Environment;
use crate::failure::{Code, Failure, Result};
use crate::settings::allowlist::{Conditions, HashKey, random_secret};
use crate::settings::edit::Editor;
use crate::settings::file::SettingsFile;

/// Room for a private key.
const MAX_VALUE_BYTES: u64 = 64 * 1024;

#[derive(clap::Args, Default, PartialEq)]
pub struct Changes {
    /// Detect only these entities
    #[arg(long, value_name = "ENTITY", value_delimiter = ',')]
    only: Vec<String>,
    /// Turn an entity on
    #[arg(long, value_name = "ENTITY", value_delimiter = ',')]
    enable: Vec<String>,
    /// Turn an entity off
    #[arg(long, value_name = "ENTITY", value_delimiter = ',')]
    disable: Vec<String>,
    /// Apply --only, --enable and --disable to one tool, such as Bash
    #[arg(long)]
    tool: Option<String>,
    /// Keep hook records after their conversation ends
    #[arg(long, overrides_with = "no_ledger")]
    ledger: bool,
    /// Delete hook records when their conversation ends
    #[arg(long)]
    no_ledger: bool,
    /// Compact JSON in tool results
    #[arg(long, overrides_with = "no_diet")]
    diet: bool,
    /// Leave tool results as long as they are
    #[arg(long)]
    no_diet: bool,
    /// Add or replace a pattern of your own
    #[arg(long, value_name = "NAME=REGEX")]
    custom: Vec<String>,
    /// Add or replace an exact text of your own
    #[arg(long, value_name = "NAME=TEXT")]
    custom_literal: Vec<String>,
    /// Remove a pattern or text of your own
    #[arg(long, value_name = "NAME")]
    remove_custom: Vec<String>,
    /// Keep the last 1 to 4 digits of IBAN, CREDIT_CARD or PHONE
    #[arg(long, value_name = "ENTITY=DIGITS")]
    reveal: Vec<String>,
    /// Keep no digits of an entity
    #[arg(long, value_name = "ENTITY")]
    no_reveal: Vec<String>,
    /// Add an allowlist entry for a rule, an entity or a custom name
    #[arg(long, value_name = "RULE")]
    allow_rule: Option<String>,
    /// Add an allowlist entry for the files that match
    #[arg(long, value_name = "GLOB")]
    allow_path: Option<String>,
    /// Add an allowlist entry for the value on stdin, as a keyed hash
    #[arg(long)]
    allow_value: bool,
    /// The last day on which the new allowlist entry holds
    #[arg(long, value_name = "YYYY-MM-DD")]
    expires: Option<String>,
    /// Why the new allowlist entry is there
    #[arg(long)]
    reason: Option<String>,
    /// Remove an allowlist entry, by its number in `shim config`
    #[arg(long, value_name = "NUMBER")]
    remove_allow: Option<usize>,
}

impl Changes {
    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }

    /// `current` is what the file said before. A broken file takes only removals, which may mend it.
    pub fn apply(
        &self,
        editor: &mut Editor,
        current: Result<SettingsFile>,
        in_project: bool,
        environment: &Environment,
    ) -> Result<()> {
        self.remove(editor)?;
        let removals = Self {
            remove_custom: self.remove_custom.clone(),
            remove_allow: self.remove_allow,
            ..Self::default()
        };
        if *self == removals {
            return Ok(());
        }
        let current = current?;
        self.choose_entities(editor, &current)?;
        if self.ledger || self.no_ledger {
            editor.set_switch("ledger", self.ledger);
        }
        // `--diet` must not replace a list of transforms that is already on.
        if self.no_diet || self.diet && current.diet.0.is_empty() {
            editor.set_switch("diet", self.diet);
        }
        self.add_custom(editor)?;
        self.choose_reveal(editor)?;
        let key = |editor: &mut Editor| match (in_project, current.scan.hash_seed.clone()) {
            (false, _) => HashKey::of_user_or_new(environment),
            (true, seed) => {
                let seed = seed.unwrap_or_else(random_secret);
                editor.set_hash_seed(&seed);
                Ok(HashKey::new(seed.as_bytes()))
            }
        };
        let value_hash = if self.allow_value { Some(key(editor)?.hash(&value_on_stdin()?)) } else { None };
        self.allow(editor, &current, value_hash)
    }

    fn remove(&self, editor: &mut Editor) -> Result<()> {
        const LIST: &str = "`shim config` lists them.";
        if let Some(name) = self.remove_custom.iter().find(|name| !editor.remove_custom(name)) {
            return Err(Failure::new(
                Code::CustomPatternInvalid,
                format!("No custom pattern is named {name}."),
                LIST,
            ));
        }
        match self.remove_allow {
            Some(number) if !editor.disallow(number.wrapping_sub(1)) => Err(Failure::new(
                Code::AllowlistInvalid,
                format!("The allowlist has no entry {number}."),
                LIST,
            )),
            _ => Ok(()),
        }
    }

    fn choose_entities(&self, editor: &mut Editor, current: &SettingsFile) -> Result<()> {
        let conflict =
            |error: &str| Err(Failure::new(Code::OptionsConflict, error, "Give one or the other."));
        let [only, enable, disable] = [&self.only, &self.enable, &self.disable]
            .map(|names| names.iter().map(|name| entity(name)).collect::<Result<Entities>>());
        let (only, enable, disable) = (only?, enable?, disable?);
        if only != Entities::NONE && enable.union(disable) != Entities::NONE {
            return conflict(
                "--only names the whole list, so --enable and --disable have nothing to change.",
            );
        }
        if let Some(both) = enable.iter().find(|&entity| disable.contains(entity)) {
            return conflict(&format!("{both} is both enabled and disabled."));
        }
        if only.union(enable).union(disable) == Entities::NONE {
            let unused = Failure::new(
                Code::OptionsConflict,
                "--tool changes nothing alone.",
                "Add --only, --enable or --disable.",
            );
            return self.tool.as_ref().map_or(Ok(()), |_| Err(unused));
        }
        let of_tool = self.tool.as_ref().and_then(|tool| current.entities.get(tool).copied());
        let before = of_tool.or(current.enabled_entities).unwrap_or_default();
        let after = if only == Entities::NONE {
            disable.iter().fold(before.union(enable), Entities::without)
        } else {
            only
        };
        if after != before || self.tool.is_some() && of_tool.is_none() {
            editor.set_entities(self.tool.as_deref(), after);
        }
        Ok(())
    }

    fn add_custom(&self, editor: &mut Editor) -> Result<()> {
        let invalid = |why: &str| {
            Failure::new(
                Code::CustomPatternInvalid,
                format!("Nothing was saved: {why}."),
                "Correct the option.",
            )
        };
        let patterns = self.custom.iter().map(|pair| (pair, false));
        for (pair, is_literal) in patterns.chain(self.custom_literal.iter().map(|pair| (pair, true))) {
            let (name, text) =
                pair.split_once('=').ok_or_else(|| invalid("a custom pattern is given as NAME=PATTERN"))?;
            let (literal, pattern) =
                if is_literal { (Some(text.into()), None) } else { (None, Some(text.into())) };
            let entry = CustomEntry { name: name.into(), pattern, literal, ..CustomEntry::default() };
            editor.set_custom(Custom::try_from(entry).map_err(|why| invalid(&why))?.entry());
        }
        Ok(())
    }

    fn choose_reveal(&self, editor: &mut Editor) -> Result<()> {
        let invalid = |why: &str| {
            Failure::new(Code::RevealInvalid, format!("{why}."), "Write it as in --reveal IBAN=4.")
        };
        for pair in &self.reveal {
            let parsed =
                pair.split_once('=').and_then(|(name, digits)| Some((name, digits.trim().parse().ok()?)));
            let (name, digits) =
                parsed.ok_or_else(|| invalid("--reveal takes an entity and a number of digits"))?;
            let entity = entity(name)?;
            Reveal::try_from(BTreeMap::from([(entity, digits)])).map_err(|why| invalid(&why))?;
            editor.set_reveal(entity, Some(digits));
        }
        self.no_reveal.iter().try_for_each(|name| entity(name).map(|entity| editor.set_reveal(entity, None)))
    }

    fn allow(&self, editor: &mut Editor, current: &SettingsFile, value_hash: Option<String>) -> Result<()> {
        let expires = self.expires.as_deref().map(|date| {
            date.parse::<Date>().map_err(|_| {
                Failure::new(Code::InvalidDate, "--expires is not a date.", "Write it as 2030-01-31.")
            })
        });
        let (rule, path, reason) = (self.allow_rule.clone(), self.allow_path.clone(), self.reason.clone());
        let conditions = Conditions { rule, path, value_hash, expires: expires.transpose()?, reason };
        if let Some(rule) = conditions.rule.as_deref().filter(|rule| !is_rule(rule, current)) {
            let error = format!("`{rule}` is not a rule, an entity or a custom pattern.");
            return Err(Failure::new(Code::AllowlistInvalid, error, "Use a name that `shim scan` printed."));
        }
        if conditions != Conditions::default()
            && !current.allowlist.iter().any(|entry| entry.conditions == conditions)
        {
            editor.allow(&conditions);
        }
        Ok(())
    }
}

fn entity(name: &str) -> Result<Entity> {
    name.parse()
        .map_err(|unknown| Failure::new(Code::EntityUnknown, format!("{unknown}."), "Correct the option."))
}

fn is_rule(name: &str, current: &SettingsFile) -> bool {
    name.parse::<Entity>().is_ok()
        || detect::rules().any(|rule| rule.id.eq_ignore_ascii_case(name))
        || current.custom.0.iter().any(|custom| custom.name().eq_ignore_ascii_case(name))
}

/// The canonical form of the value on stdin. As an argument it would land in the shell's history.
fn value_on_stdin() -> Result<Vec<u8>> {
    let refused = |error: &str| {
        Failure::new(Code::AllowlistInvalid, error, "Pipe in one value, or the line that holds it.")
    };
    if io::stdin().is_terminal() {
        eprint("Paste the value, then press Enter and Ctrl-D.\n");
    }
    let mut input = Vec::new();
    io::stdin().take(MAX_VALUE_BYTES + 1).read_to_end(&mut input).map_err(piped::unreadable)?;
    if input.len() as u64 > MAX_VALUE_BYTES {
        return Err(refused(&format!("The value on stdin is over {} KB.", MAX_VALUE_BYTES >> 10)));
    }
    let text = input.trim_ascii();
    match &Detector::new(Entities::ALL).scan(text)[..] {
        [finding] => Ok(detect::canonical(finding, text)),
        [] if text.is_empty() => Err(refused("There was no value on stdin.")),
        [] => Ok(detect::unescaped(text)),
        _ => Err(refused("There were several values on stdin.")),
    }
}
