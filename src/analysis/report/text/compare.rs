//! `shim compare`: a row for each distinct value, and then the credentials to rotate.

use anstyle::Style;

use super::Align::{Left, Right};
use super::page::Page;
use crate::analysis::measure::{Channel, Verdict};
use crate::analysis::report::{Summary, ValueRow};
use crate::terminal::{counted, grouped};

/// A customer file holds thousands. Past this, values that were only sent are left to `--json`.
const MAX_ROWS: usize = 200;

impl ValueRow {
    pub(in crate::analysis::report) fn cells(&self) -> Vec<String> {
        let first = self.extent.first_request.map(|number| number.to_string()).unwrap_or_default();
        vec![self.id.clone(), self.what(), self.source.clone(), first, grouped(self.extent.times_sent)]
    }

    /// Where it came back, if it did.
    pub(in crate::analysis::report) fn came_back(&self) -> String {
        self.extent.returned_in.iter().map(Channel::to_string).collect::<Vec<_>>().join(", ")
    }

    pub(super) fn first_sources(&self) -> String {
        self.sources[..self.sources.len().min(3)].join(" and ")
    }

    /// Credentials, then round trips, then the rest.
    pub(in crate::analysis::report) fn rank(&self) -> impl Ord + use<> {
        (!self.should_be_rotated(), self.verdict != Verdict::RoundTrip, self.verdict == Verdict::ModelOnly)
    }
}

pub fn compare(summary: &Summary) -> String {
    let mut page = Page::default();
    let mut rows: Vec<_> = summary.values.rows.iter().collect();
    let of_verdict = |verdict| grouped(rows.iter().filter(|row| row.verdict == verdict).count() as u64);
    let requests = counted(summary.requests, "request");
    if rows.is_empty() {
        page.paragraph(Style::new(), "", &format!("No sensitive value was found in {requests}."));
    } else {
        let [sent, trips, made] = [Verdict::Sent, Verdict::RoundTrip, Verdict::ModelOnly].map(of_verdict);
        let values = counted(rows.len() as u64, "distinct value");
        page.paragraph(Style::new(), "", &format!("{values} in {requests}: {trips} sent and came back, {sent} only sent, {made} written first by the model."));
        rows.sort_by_key(|row| row.rank());
        let cells = |row: &&ValueRow| [row.cells(), vec![row.came_back()]].concat();
        page.table(
            &[
                ("Value", Left),
                ("what", Left),
                ("came in by", Left),
                ("first", Right),
                ("sent", Right),
                ("came back in", Left),
            ],
            rows.iter().take(MAX_ROWS).map(cells),
        );
        page.rest(rows.len(), MAX_ROWS);
    }
    if summary.inspection_incomplete > 0 {
        page.gap();
        page.warn(&format!(
            "{} could not be fully inspected, so values may be missing. Run shim report to see why.",
            counted(summary.inspection_incomplete, "request")
        ));
    }
    page.blocked(&summary.blocked);
    page.rotate(&summary.values.rows, ValueRow::first_sources);
    page.finish()
}
