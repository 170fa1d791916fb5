//! What leaves the machine when the user asks for it: files for a team, and spans for an OTLP receiver.
//! docs/export.md describes both.
//!
//! `redaction` decides what may leave, and both forms take their names from its result. This module opens no
//! connection: it hands the bytes to whoever does.

mod folder;
mod outbox;
pub mod protobuf;
mod redaction;
mod spans;
mod table;
mod team;

use jiff::Timestamp;

pub use folder::Folder;
pub use outbox::{Outbox, Receipts};
pub use redaction::project_name;
pub use spans::{Attributes, Span, resource};
pub use team::Team;

use crate::analysis::pricing::Prices;
use crate::analysis::report::Summary;
use crate::failure::{Code, Failure, Result};
use crate::record::store::{ByConversation, Store};
use crate::record::{Entry, Label, Run};
use redaction::Redaction;
use table::Row;

/// Short enough for a folder's name and a table's column.
const MAX_NAME_BYTES: usize = 64;

pub struct Exporter<'a> {
    pub store: &'a Store,
    pub earlier: ByConversation<'a>,
    pub prices: &'a Prices,
    /// A run that was over before this is left out. Any other goes whole, so that periods may overlap.
    pub since: Option<Timestamp>,
    pub user: Option<Label>,
    pub has_paths: bool,
}

/// One run, as it may leave.
pub struct Exported {
    entries: Vec<Entry>,
    run: Run,
    rows: Vec<Row>,
}

impl Exporter<'_> {
    /// `None` if the run has nothing in the period.
    pub fn run(&self, id: &str) -> Result<Option<Exported>> {
        let (entries, unreadable_lines) = self.store.entries(id)?;
        let whole = Run::new(id.to_owned(), entries.clone(), unreadable_lines);
        let is_empty =
            whole.exchanges.is_empty() && whole.side_requests.is_empty() && whole.blocked.is_empty();
        if is_empty && !whole.may_lack_requests(true)
            || self.since.is_some_and(|since| whole.last_moment() < since)
        {
            return Ok(None);
        }
        let mut redaction = Redaction::new(self.user.clone(), self.has_paths);
        let entries: Vec<_> = entries.into_iter().filter_map(|entry| redaction.entry(entry)).collect();
        let run = Run::new(id.to_owned(), entries.clone(), whole.unreadable_lines);
        // Only the whole run can be joined to the stored runs whose conversations it resumes.
        let summary = Summary::of(&whole, self.prices, Some(&self.earlier));
        let rows = table::rows(&run, &summary, self.prices, self.has_paths);
        Ok(Some(Exported { entries, run, rows }))
    }
}

impl Exported {
    pub fn requests(&self) -> u64 {
        self.rows.iter().filter(|row| row.request.is_some()).count() as u64
    }
}

/// The name that someone exports under. It becomes the name of a folder on any system.
pub fn user(name: &str) -> Result<Label> {
    let is_valid = name.len() <= MAX_NAME_BYTES
        && name.starts_with(char::is_alphanumeric)
        && !name.ends_with(['.', ' '])
        && name.chars().all(|letter| letter.is_alphanumeric() || "._-+@ ".contains(letter));
    if !is_valid {
        return Err(Failure::new(
            Code::ExportInvalid,
            "That is not a name to export under.",
            format!(
                "Use up to {MAX_NAME_BYTES} letters, digits, spaces and . _ - + @, with a letter or a digit first."
            ),
        ));
    }
    Ok(chosen_name(name))
}

/// A person chose to be known by this name, so it is not scrubbed, even if it is an e-mail address.
fn chosen_name(name: &str) -> Label {
    serde_json::from_value(name.into()).expect("a label is read from any string")
}
