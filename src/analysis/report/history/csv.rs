//! Totals as a table for a spreadsheet.

use super::{History, Row};

impl History {
    /// The columns are the JSON's fields. An unknown figure is an empty cell.
    pub fn to_csv(&self) -> String {
        const COUNTS: [&str; 8] = [
            "sessions",
            "requests",
            "errors",
            "input_tokens",
            "uncached_input_tokens",
            "cache_read_input_tokens",
            "cache_creation_input_tokens",
            "output_tokens",
        ];
        let header = [&[self.by.as_ref()], &COUNTS[..], &["spend_usd", "spend_complete"]].concat();
        let header = header.into_iter().map(str::to_owned).collect();
        let record = |row: &Row| {
            let fields = serde_json::json!(row);
            let counts =
                COUNTS.map(|name| fields[name].as_u64().map(|count| count.to_string()).unwrap_or_default());
            let spend = row.spend_usd.map(|dollars| format!("{dollars:.6}")).unwrap_or_default();
            [&[inert(&row.key)], &counts[..], &[spend, row.spend_complete.to_string()]].concat()
        };
        let mut writer = csv::Writer::from_writer(Vec::new());
        for record in [header].into_iter().chain(self.rows.iter().map(record)) {
            writer.write_record(record).expect("memory takes every write");
        }
        String::from_utf8_lossy(&writer.into_inner().expect("memory takes every write")).into_owned()
    }
}

/// A name that a spreadsheet will not take for a formula, nor a terminal for a command.
fn inert(name: &str) -> String {
    let name = crate::terminal::printable(name);
    if name.trim_start().starts_with(['=', '+', '-', '@']) { format!("'{name}") } else { name }
}
