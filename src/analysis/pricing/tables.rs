//! Tables of rows by id. A built-in one is parsed only when a call first needs it.

use std::collections::HashMap;
use std::sync::OnceLock;

use jiff::civil::Date;

use super::file::{self, Row};

/// What `makers` stands for in a list of tables: the makers whose models have one list price wherever they are sold.
const MAKERS: [&str; 3] = ["anthropic", "openai", "google"];

macro_rules! built_in {
    ($($name:literal)*) => {
        [$(BuiltIn {
            name: $name,
            text: include_str!(concat!("../../../pricing/", $name, ".toml")),
            parsed: OnceLock::new(),
        }),*]
    };
}

static BUILT_IN: [BuiltIn; 24] = built_in!(
    "anthropic" "openai" "google" "alibaba" "alibaba-china" "azure" "bedrock" "bedrock-mantle" "cerebras" "copilot"
    "deepseek" "fireworks" "groq" "huggingface" "minimax" "mistral" "moonshot" "openrouter" "together" "vercel"
    "vertex" "xai" "zai" "zhipu"
);

struct BuiltIn {
    name: &'static str,
    text: &'static str,
    parsed: OnceLock<Table>,
}

#[derive(Default)]
pub(super) struct Table {
    /// By start date.
    rows: Vec<Row>,
    by_id: HashMap<String, Vec<usize>>,
}

impl Table {
    /// An error names the line.
    pub fn parse(text: &str) -> Result<Self, String> {
        let mut rows = file::parse(text)?;
        rows.sort_by_key(|row| row.from);
        let mut by_id: HashMap<_, Vec<_>> = HashMap::new();
        for (index, row) in rows.iter().enumerate() {
            for id in &row.ids {
                by_id.entry(id.trim().to_ascii_lowercase()).or_default().push(index);
            }
        }
        Ok(Self { rows, by_id })
    }

    /// The row in force on `day` for the first of `ids` that has one.
    pub fn row(&self, ids: &[String], day: Date) -> Option<&Row> {
        let listed = ids.iter().filter_map(|id| self.by_id.get(id));
        let mut rows = listed.flat_map(|indices| indices.iter().rev().map(|&index| &self.rows[index]));
        rows.find(|row| row.from.is_none_or(|from| from <= day))
    }
}

/// The built-in tables that `names` lists, parted by commas. Each is parsed when the iterator reaches it.
pub(super) fn named(names: &str) -> impl Iterator<Item = &'static Table> {
    let tables = names.split(',').flat_map(|name| {
        BUILT_IN
            .iter()
            .filter(move |table| table.name == name || name == "makers" && MAKERS.contains(&table.name))
    });
    tables.map(|table| {
        table.parsed.get_or_init(|| Table::parse(table.text).expect("a test reads the built-in prices"))
    })
}

/// The day on which the built-in tables were read from their sources. One program writes them all at once.
pub(super) fn read_on() -> Date {
    let day = BUILT_IN[0].text.lines().find_map(|line| line.strip_prefix("read = ")?.parse().ok());
    day.expect("a test reads the built-in prices")
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::providers;

    #[test]
    fn every_table_that_a_host_names_can_be_read_and_has_the_same_date() {
        let names = providers::all().iter().flat_map(|provider| provider.price_tables.split_terminator(','));
        for name in names {
            assert!(named(name).filter(|table| !table.rows.is_empty()).count() > 0, "{name}");
        }
        for table in &BUILT_IN {
            assert!(table.parsed.get().is_some(), "no host uses {}", table.name);
            assert!(table.text.contains(&format!("read = {}", read_on())), "{}", table.name);
        }
    }
}
