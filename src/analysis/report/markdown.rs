//! Reports in GitHub's Markdown, short enough for a job summary or a comment on a pull request.

use std::fmt::Write;

use super::diff::Diff;
use super::history::{By, History};
use super::text::{Amounts, change_cells, count, percent, side_cells, signed_dollars, warnings};
use super::{Exact, PartRow, Spender, Summary};
use crate::terminal::{counted, grouped, printable};

/// GitHub takes 65,536 characters in a comment.
const MAX_ROWS: usize = 10;
const MAX_TOTALS: usize = 62;
const MAX_ITEMS: usize = 30;

pub fn run(summary: &Summary) -> String {
    let (mut page, amounts) = (Document::default(), summary.amounts());
    page.heading(2, &format!("{}: {}", summary.title, summary.activity()));
    page.totals(summary.spend(), summary.exact, summary.cache_hit_rate);
    let note = Some(summary.spend_note()).filter(|note| !note.is_empty());
    let time = Some(summary.time.phrase()).filter(|time| !time.is_empty());
    let quota = summary.quota_phrases().into_iter().map(|quota| ("Quota", quota));
    page.list(
        note.map(|note| ("Spend", note)).into_iter().chain(time.map(|time| ("Time", time))).chain(quota),
    );
    let credentials = summary.values.rows.iter().filter(|row| row.should_be_rotated());
    let rotate =
        credentials.map(|row| ("Rotate", format!("{}, from {}.", row.what_and_where(), row.origin())));
    let findings = summary.findings.iter().map(|finding| {
        let (cost, step) = (amounts.about(finding.spend_usd), finding.step_with_saving(amounts));
        ("Cost", format!("{cost}. {} {} {step}", finding.title, finding.evidence))
    });
    if !summary.values.rotate.is_empty() || !summary.findings.is_empty() {
        page.heading(3, "What to do");
        page.list(rotate);
        page.list(findings);
    }
    page.list(summary.blocked.sentences().into_iter().map(|sentence| ("Blocked", sentence)));
    page.parts(&summary.parts, amounts);
    let columns = ["Dearest turns", "Started", "What it did", "#Requests", "#Spend"];
    page.table(&columns, summary.dearest_turns(), MAX_ROWS);
    let misses = summary.cache_misses.iter().map(|miss| miss.cells(amounts));
    page.table(&["Cache miss", "Cause", "Culprit", "#Tokens", "#Extra spend"], misses, MAX_ROWS);
    for (heading, spenders) in [("Model", &summary.by_model), ("Agent", &summary.by_agent)] {
        if heading == "Model" || spenders.len() > 1 {
            let rows = spenders.iter().map(|one: &Spender| one.cells(amounts.about(one.spend_usd)));
            page.table(
                &[heading, "#Requests", "#Input", "#Output", "#First token", "#Spend"],
                rows,
                MAX_ROWS,
            );
        }
    }
    page.list(warnings(summary).into_iter().map(|warning| ("Warning", warning)));
    page.paragraph(&format!("{}. Figures marked ~ are inferred.", summary.subject()));
    page.0
}

pub fn history(history: &History) -> String {
    let (mut page, amounts, total) = (Document::default(), history.amounts(), &history.total);
    page.heading(2, &format!("{} in {}", counted(total.requests, "request"), counted(total.sessions, "run")));
    page.totals(total.spend(amounts), total.exact, total.cache_hit_rate);
    page.list(
        total.time.map(|time| ("Time", time.phrase())).into_iter().filter(|(_, time)| !time.is_empty()),
    );
    let ((columns, mut rows), heading) = (history.table(), format!("By {}", history.noun()));
    rows.pop();
    page.table(&[&[&*heading], &columns[..]].concat(), rows.into_iter(), MAX_TOTALS);
    if history.by != By::Part {
        page.parts(&history.parts, amounts);
    }
    let misses = history.cache_misses.iter().map(|row| row.cells(amounts));
    page.table(&["Cache misses", "#Misses", "#Tokens", "#Extra spend"], misses, MAX_ROWS);
    page.list(history.warnings().into_iter().map(|warning| ("Warning", warning)));
    page.paragraph(&history.note());
    page.0
}

/// `trip` is why a gate tripped.
pub fn diff(diff: &Diff, trip: Option<&str>) -> String {
    let mut page = Document::default();
    let change = diff.spend_change_usd.map_or_else(|| count(None), |change| signed_dollars(Some(change)));
    page.heading(2, &format!("Change in spend: {change}"));
    page.list(trip.into_iter().map(|reason| ("Failed", reason.to_owned())));
    let sides = [("A", &diff.a), ("B", &diff.b)].map(side_cells);
    page.table(&["Run", "#Requests", "#Input", "#Output", "#Misses", "#Spend"], sides.into_iter(), MAX_ROWS);
    let columns = ["Input by part", "#Size in A", "#Size in B", "#Tokens", "#Spend"];
    page.table(&columns, diff.parts.iter().map(change_cells), MAX_ROWS);
    page.0
}

#[derive(Default)]
struct Document(String);

impl Document {
    fn heading(&mut self, level: usize, text: &str) {
        let _ = writeln!(self.0, "{} {}\n", "#".repeat(level), inert(text));
    }

    fn paragraph(&mut self, text: &str) {
        let _ = writeln!(self.0, "{}\n", inert(text));
    }

    /// Each item is a word of our own, and a text.
    fn list(&mut self, items: impl Iterator<Item = (&'static str, String)>) {
        let items = Vec::from_iter(items);
        for (lead, text) in items.iter().take(MAX_ITEMS) {
            let _ = writeln!(self.0, "- **{lead}:** {}", inert(text.trim_end()));
        }
        self.end(items.len(), MAX_ITEMS);
    }

    /// A column whose name starts with `#` holds numbers.
    fn table(&mut self, columns: &[&str], rows: impl ExactSizeIterator<Item = Vec<String>>, most: usize) {
        let length = rows.len();
        if length > 0 {
            let names = columns.iter().map(|name| name.trim_start_matches('#').to_owned()).collect();
            let rules =
                columns.iter().map(|name| if name.starts_with('#') { "--:" } else { "---" }.to_owned());
            let rows = rows.take(most).map(|cells| Vec::from_iter(cells.iter().map(|cell| inert(cell))));
            for cells in [names, rules.collect()].into_iter().chain(rows) {
                let _ = writeln!(self.0, "| {} |", cells.join(" | "));
            }
        }
        self.end(length, most);
    }

    fn end(&mut self, length: usize, shown: usize) {
        if length > 0 {
            self.0.push('\n');
        }
        if length > shown {
            self.paragraph(&format!("And {} more.", grouped((length - shown) as u64)));
        }
    }

    fn totals(&mut self, spend: String, exact: Exact, cache_hit_rate: Option<f64>) {
        let cached = cache_hit_rate.map_or_else(|| count(None), percent);
        let cells = vec![spend, count(exact.input_tokens), cached, count(exact.output_tokens)];
        self.table(&["#Spend", "#Input tokens", "#From the cache", "#Output tokens"], [cells].into_iter(), 1);
    }

    fn parts(&mut self, parts: &[PartRow], amounts: Amounts) {
        let rows = parts.iter().map(|part| part.cells(amounts));
        self.table(&["Input by part", "#Size", "#Requests", "#Tokens", "#Spend"], rows, MAX_ROWS);
    }
}

/// `text` as Markdown that shows it and does nothing else. GitHub finds mentions, references and addresses
/// even behind a backslash, and leaves only code alone.
fn inert(text: &str) -> String {
    let word = |word: &str| {
        let is_figure =
            word.starts_with('<') && word[1..].starts_with(|c: char| c == '$' || c.is_ascii_digit());
        let rest = if is_figure { &word[1..] } else { word };
        let is_time = word.chars().all(|c| c.is_ascii_digit() || c == ':');
        let is_plain = rest.chars().all(|c| !c.is_ascii_punctuation() || ",.;:%()'+-/~$".contains(c))
            && (is_time || !word.trim_end_matches(':').contains(':'))
            && !word.to_lowercase().contains("www.");
        if is_plain {
            word.replace('~', "\\~").replace('$', "\\$").replace('<', "&lt;")
        } else if word.contains(['`', '|', '\\', '<']) {
            let entity =
                |c: char| if c.is_ascii_punctuation() { format!("&#{};", c as u32) } else { c.into() };
            format!("<code>{}</code>", String::from_iter(word.chars().map(entity)))
        } else {
            format!("`{word}`")
        }
    };
    Vec::from_iter(printable(text).split(' ').map(word)).join(" ")
}

#[cfg(test)]
mod tests {
    use super::inert;

    #[test]
    fn a_name_makes_no_link_mention_image_or_cell() {
        assert_eq!(inert("src/a.rs: ~$1.20 <1% at 12:30"), r"src/a.rs: \~\$1.20 &lt;1% at 12:30");
        assert_eq!(inert("@all #1 ![x](y) http://a www.a.b"), "`@all` `#1` `![x](y)` `http://a` `www.a.b`");
        assert_eq!(inert("a|`b\n"), "<code>a&#124;&#96;b&#92;n</code>");
    }
}
