//! The status line's text. Where room is short it loses detail, and then what matters least.

use anstyle::{AnsiColor, Style};
use jiff::tz::TimeZone;
use unicode_width::UnicodeWidthStr;

use super::{Glance, LastMiss, Leak, Spend};
use crate::analysis::report::text::{about, cause_name};
use crate::terminal::{clipped, counted, dollars, grouped, printable};

const LEAD: &str = "shim: ";
const SEPARATOR: &str = " · ";
const ALARM: Style = AnsiColor::Red.on_default().bold();
const WARNING: Style = AnsiColor::Yellow.on_default();

/// How the line is to be shown.
pub struct Line {
    pub columns: usize,
    pub has_colour: bool,
    /// Whether the client that asks runs under watch.
    pub is_watched: bool,
}

/// One thing to say, from its longest wording to its shortest.
struct Item(Style, [String; 3]);

impl Line {
    pub fn of(&self, glance: &Glance) -> String {
        let alerts = glance.alerts.clone().unwrap_or_default();
        let is_unmeasured = !self.is_watched && glance.alerts.is_none();
        let unmeasured =
            ["this conversation is not measured", "not measured", "not measured"].map(String::from);
        let items = [
            alerts.leak.as_ref().map(leak),
            alerts.miss.as_ref().map(miss),
            is_unmeasured.then_some(Item(WARNING, unmeasured)),
            Some(today(glance.today)),
        ];
        let items: Vec<_> = items.into_iter().flatten().collect();
        let worded = |level: usize, count: usize| {
            Vec::from_iter(items[..count].iter().map(|Item(style, forms)| (*style, printable(&forms[level]))))
        };
        let fits = |parts: &Vec<(Style, String)>| {
            let width: usize = parts.iter().map(|(_, text)| text.width()).sum();
            LEAD.len() + width + SEPARATOR.width() * (parts.len() - 1) <= self.columns
        };
        let shorter = (0..3).map(|level| worded(level, items.len()));
        let fewer = (1..items.len()).rev().map(|count| worded(2, count));
        match shorter.chain(fewer).find(fits) {
            Some(parts) => {
                let painted: Vec<_> = parts.iter().map(|(style, text)| self.painted(*style, text)).collect();
                format!("{LEAD}{}", painted.join(SEPARATOR))
            }
            None => self.painted(items[0].0, &clipped(&items[0].1[2], self.columns)),
        }
    }

    fn painted(&self, style: Style, text: &str) -> String {
        if self.has_colour { format!("{style}{text}{style:#}") } else { text.to_owned() }
    }
}

/// It gives the time and not the age, since a line can stay on the screen for long.
fn leak(Leak { at, what, source, earlier }: &Leak) -> Item {
    let time = TimeZone::system().to_datetime(*at).strftime("%H:%M");
    let more = if *earlier > 0 { format!(" and {earlier} more") } else { String::new() };
    Item(
        ALARM,
        [
            format!("rotate {what} (sent {time}, from {source}){more}"),
            format!("rotate {what} (sent {time}){more}"),
            format!("{} sent", counted(*earlier as u64 + 1, "credential")),
        ],
    )
}

fn miss(LastMiss { dollars, tokens, cause, culprit, .. }: &LastMiss) -> Item {
    let cost = if dollars.is_some() { about(*dollars) } else { format!("{} tokens", grouped(*tokens)) };
    let cause = cause_name(*cause);
    Item(
        WARNING,
        [
            format!("last miss {cost} ({cause}: {culprit})"),
            format!("last miss {cost} ({cause})"),
            format!("miss {cost}"),
        ],
    )
}

fn today(spend: Option<Spend>) -> Item {
    let amount = match spend {
        None | Some(Spend { dollars: 0.0, is_floor: true }) => "unknown".to_owned(),
        Some(Spend { dollars: 0.0, .. }) => dollars(0.0),
        Some(Spend { dollars, is_floor }) => about(Some(dollars)) + if is_floor { "+" } else { "" },
    };
    Item(
        Style::new(),
        [format!("today {amount} over all agents"), format!("today {amount}"), format!("today {amount}")],
    )
}
