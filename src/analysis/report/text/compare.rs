//! `shim compare`: a row for each distinct value, and then the credentials to rotate.

use anstyle::Style;

use super::Align::{Left, Right};
use super::page::Page;
use crate::analysis::measure::{Channel, Verdict};
use crate::analysis::report::rotation::{OverRuns, Rotation};
use crate::analysis::report::{Summary, ValueRow};
use crate::terminal::{counted, grouped};

/// A customer file holds thousands. Past this, values that were only sent are left to `--json`.
const MAX_ROWS: usize = 200;

impl<Extent> ValueRow<Extent> {
    pub(in crate::analysis::report) fn first_sources(&self) -> String {
        self.sources[..self.sources.len().min(3)].join(" and ")
    }
}

impl ValueRow {
    pub(in crate::analysis::report) fn cells(&self) -> Vec<String> {
        let first = self.extent.first_request.map(|number| number.to_string()).unwrap_or_default();
        vec![self.id.clone(), self.what(), self.source.clone(), first, grouped(self.extent.times_sent)]
    }

    /// Where it came back, if it did.
    pub(in crate::analysis::report) fn came_back(&self) -> String {
        self.extent.returned_in.iter().map(Channel::to_string).collect::<Vec<_>>().join(", ")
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

impl Rotation {
    pub(in crate::analysis::report) fn warnings(&self) -> Vec<String> {
        let unlisted = (self.not_listed > 0)
            .then(|| format!("{} more are not listed. Ask for a shorter --since.", grouped(self.not_listed)));
        let gaps = (self.inspection_incomplete > 0).then(|| {
            let gaps = counted(self.inspection_incomplete, "gap");
            format!("Inspection had {gaps}, so credentials may be missing. Each run's report names its own.")
        });
        unlisted.into_iter().chain(gaps).collect()
    }
}

pub fn rotation(rotation: &Rotation) -> String {
    let mut page = Page::default();
    let requests = counted(rotation.requests, "request");
    let found = match rotation.values.len() as u64 {
        0 => format!("No credential was found in {requests}."),
        credentials => format!("{} in {requests}.", counted(credentials, "credential")),
    };
    page.paragraph(Style::new(), "", &found);
    page.rotate(&rotation.values, ValueRow::<OverRuns>::origin);
    if rotation.values.iter().any(|row| row.extent.user.is_some()) {
        page.note("Each person can name theirs with shim compare and the run's id.");
    }
    rotation.warnings().iter().for_each(|warning| page.warn(warning));
    page.finish()
}
