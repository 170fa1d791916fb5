//! The two or three lines that end a run which `shim enable` watched.

use anstyle::{AnsiColor, Style};

use crate::analysis::report::Summary;
use crate::record::Basis;
use crate::terminal::{WIDTH, clipped, counted, some_of};

const LABEL: &str = "shim";

/// The spend, the best saving, and the credentials to rotate. Nothing if no model was called.
/// `has_history` says whether there are runs enough for `shim advise`.
pub fn brief(summary: &Summary, has_history: bool) -> String {
    if summary.requests + summary.blocked.requests == 0 {
        return String::new();
    }
    // The end of an id is enough to name a run, and another run may be the last by the time this is read.
    let run = summary.session.rsplit('-').next().unwrap_or_default();
    let approximate = &summary.approximate;
    let floor = if approximate.spend_usd.is_some() && !approximate.spend_complete { " or more" } else { "" };
    let basis = if summary.spend_basis == Basis::Subscription { " at API prices" } else { "" };
    let requests = counted(summary.requests, "request");
    let spend = format!("{requests}, spend {}{floor}{basis}. See shim report {run}", summary.spend());
    let mut lines = vec![(Style::new(), spend)];
    let savings = summary.findings.iter().filter_map(|finding| Some((finding.saving_usd?, finding)));
    if let Some((saving, finding)) = savings.max_by(|one, other| one.0.total_cmp(&other.0)) {
        let command =
            if has_history && finding.change.is_some() { "advise".into() } else { format!("report {run}") };
        lines.push((
            Style::new(),
            format!("{} Save {}: shim {command}", finding.title, summary.about(Some(saving))),
        ));
    }
    let sent: Vec<_> = summary.values.rows.iter().filter(|row| row.should_be_rotated()).collect();
    if !sent.is_empty() {
        let what = some_of(sent.iter().map(|row| clipped(&row.what(), 24)), 1);
        let alarm = Style::new().bold().fg_color(Some(AnsiColor::Red.into()));
        lines.push((alarm, format!("Rotate what was sent: {what}. See shim compare {run}")));
    }
    let dim = Style::new().dimmed();
    let line = |(style, text): (Style, String)| {
        format!("{dim}{LABEL}{dim:#} {style}{}{style:#}\n", clipped(&text, WIDTH - LABEL.len() - 1))
    };
    lines.into_iter().map(line).collect()
}
