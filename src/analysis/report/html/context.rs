//! Context by request: a bar for each, which says what the request added. The main agent has a lane of its
//! own, so that a subagent's small context is not taken for a fall in the main one.

use std::cmp::Reverse;

use foldhash::HashMap;
use maud::{Markup, html};

use super::breakdown::{colour, short_name};
use super::list;
use super::plot::{self, Column, Lane, Stack};
use crate::analysis::report::text::{cause_name, roughly};
use crate::analysis::report::{AddedPart, ExchangeRow, MissRow, Summary};
use crate::record::{Purpose, Section};
use crate::terminal::{counted, grouped, printable};

/// With more requests than this, a bar stands for several.
const MAX_BARS: usize = 300;
/// More parts than this are summed in the last line.
const PANEL_LINES: usize = 4;
const JUMPS: usize = 3;
const AGENTS_IN_LEGEND: usize = 8;

/// The sections of the prompt as it was sent. A further pass reads the same context again: it adds to the
/// bill, and not to the context.
fn context(row: &ExchangeRow) -> impl Iterator<Item = (Section, u64)> {
    row.tokens_by_section.iter().map(|(&section, &tokens)| match section {
        Section::Other => (section, tokens.saturating_sub(row.later_pass_tokens)),
        _ => (section, tokens),
    })
}

fn input(row: &ExchangeRow) -> u64 {
    context(row).map(|(_, tokens)| tokens).sum()
}

fn added(row: &ExchangeRow) -> u64 {
    row.added.iter().map(|part| part.tokens).sum()
}

/// A request that continues none is all new, and no jump.
fn jump(row: &ExchangeRow) -> u64 {
    row.after_request.map_or(0, |_| added(row))
}

fn short(tokens: f64) -> String {
    match tokens {
        ..1e3 => format!("{tokens:.0}"),
        ..1e6 => format!("{}k", tokens.round() / 1e3),
        _ => format!("{}M", tokens.round() / 1e6),
    }
}

/// `~12,000: main.rs and 2 more`.
pub(super) fn additions(row: &ExchangeRow) -> String {
    let Some((first, rest)) = row.added.split_first() else { return String::new() };
    let rest = if rest.is_empty() { String::new() } else { format!(" and {} more", rest.len()) };
    format!("{}: {}{rest}", roughly(added(row)), short_name(first.kind, &first.name).0)
}

struct Chart<'a> {
    summary: &'a Summary,
    /// The agents of the lower lane, each with its colour.
    others: HashMap<&'a str, (usize, String)>,
}

pub(super) fn draw(summary: &Summary) -> Markup {
    if summary.exchanges.iter().all(|row| input(row) == 0) {
        return html! {};
    }
    let has_main = summary.exchanges.iter().any(|row| row.purpose == Purpose::Main && input(row) > 0);
    let (mut others, mut subagents) = (HashMap::default(), 0..);
    for row in summary.exchanges.iter().filter(|row| row.purpose != Purpose::Main && input(row) > 0) {
        let order = others.len();
        others.entry(&*row.spender).or_insert_with(|| match row.purpose {
            Purpose::Subagent => (order, plot::hue(subagents.next().unwrap_or(0))),
            _ => (order, "other".to_owned()),
        });
    }
    let mut lanes = Vec::new();
    if has_main {
        lanes.push(Lane { title: "Main agent, in tokens", height: 200, label: short });
    }
    if !others.is_empty() {
        lanes.push(Lane {
            title: "Subagents and side requests",
            height: if has_main { 80 } else { 200 },
            label: short,
        });
    }
    let chart = Chart { summary, others };
    let per_bar = summary.exchanges.len().div_ceil(MAX_BARS);
    let groups = Vec::from_iter(summary.exchanges.chunks(per_bar));
    let mut waiting = 0;
    let columns = Vec::from_iter(groups.iter().map(|group| chart.column(group, has_main, &mut waiting)));
    let mut jumps = Vec::from_iter(groups.iter().map(|group| featured(group)).enumerate());
    jumps.retain(|(_, row)| jump(row) > 0);
    jumps.sort_by_key(|(_, row)| Reverse(jump(row)));
    let jump_to = |&(column, row): &(usize, &ExchangeRow)| {
        plot::chooser(
            column,
            html! { strong { "Request " (row.request) } " added " (printable(&additions(row))) },
        )
    };
    html! {
        (chart.legend())
        (plot::draw(&lanes, &columns, jumps.first().map_or(0, |(column, _)| *column)))
        p.note {
            "Point at a bar, tap it, or use the arrow keys."
            @if per_bar > 1 {
                " Each bar stands for " (per_bar) " requests, and shows the one that added the most."
            }
        }
        @if !jumps.is_empty() { h3 { "Largest jumps" } (list("jumps", jumps.iter().take(JUMPS).map(jump_to))) }
    }
}

fn featured(group: &[ExchangeRow]) -> &ExchangeRow {
    group.iter().max_by_key(|row| (jump(row), input(row))).unwrap_or(&group[0])
}

impl Chart<'_> {
    fn legend(&self) -> Markup {
        let main =
            || self.summary.exchanges.iter().filter(|row| row.purpose == Purpose::Main).flat_map(context);
        let is_present = |section: &Section| main().any(|(other, tokens)| other == *section && tokens > 0);
        let sections = Section::ALL
            .into_iter()
            .filter(is_present)
            .map(|section| html! { i class=(section.name()) {} (section.name()) });
        let has_both = !self.others.is_empty() && main().next().is_some();
        let waiting = has_both.then(|| html! { i.waiting {} "held while others work" });
        let miss = (!self.summary.cache_misses.is_empty()).then(|| html! { b.alarm { "▼" } " cache miss" });
        let mut agents = Vec::from_iter(&self.others);
        agents.sort_by_key(|(_, (order, _))| *order);
        let rest = agents.split_off(agents.len().min(AGENTS_IN_LEGEND));
        let agents = agents.iter().map(|(name, (_, class))| html! { i class=(class) {} (printable(name)) });
        let rest = (!rest.is_empty()).then(|| html! { span { "and " (rest.len()) " more" } });
        html! { (list("legend", sections.chain(waiting).chain(miss))) (list("legend agents", agents.chain(rest))) }
    }

    /// `waiting` is the size of the main agent's context so far.
    fn column(&self, group: &[ExchangeRow], has_main: bool, waiting: &mut u64) -> Column {
        let in_lane = |is_main: bool| {
            let rows = group.iter().filter(|row| (row.purpose == Purpose::Main) == is_main && input(row) > 0);
            rows.max_by_key(|row| (jump(row), input(row)))
        };
        let mut stacks = Vec::new();
        if has_main {
            let pieces = |row| context(row).filter(|(_, tokens)| *tokens > 0);
            *waiting = in_lane(true).map_or(*waiting, input);
            stacks.push(match in_lane(true) {
                Some(row) => {
                    pieces(row).map(|(section, tokens)| (section.name().to_owned(), tokens as f64)).collect()
                }
                None => vec![("waiting".to_owned(), *waiting as f64)],
            });
        }
        if !self.others.is_empty() {
            let piece = |row: &ExchangeRow| (self.others[&*row.spender].1.clone(), input(row) as f64);
            stacks.push(Stack::from_iter(in_lane(false).map(piece)));
        }
        let (row, last) = (featured(group), group[group.len() - 1].request);
        let miss =
            self.summary.cache_misses.iter().find(|miss| (group[0].request..=last).contains(&miss.request));
        Column {
            stacks,
            has_miss: miss.is_some(),
            tick: last.to_string(),
            name: format!("Request {}: {} tokens", row.request, grouped(input(row))),
            panel: self.panel(row, miss),
            lines: 3 + row.added.len().min(PANEL_LINES) + usize::from(miss.is_some()),
        }
    }

    fn panel(&self, row: &ExchangeRow, miss: Option<&MissRow>) -> Markup {
        let line = |part: &AddedPart| {
            let name = match short_name(part.kind, &part.name) {
                (name, "") => name,
                (name, folder) => format!("{name} in {folder}"),
            };
            (colour(part.kind).to_owned(), printable(&name), part.tokens as f64, roughly(part.tokens))
        };
        let (shown, rest) =
            row.added.split_at(if row.added.len() > PANEL_LINES { PANEL_LINES - 1 } else { row.added.len() });
        let mut lines = Vec::from_iter(shown.iter().map(line));
        if !rest.is_empty() {
            let tokens = rest.iter().map(|part| part.tokens).sum();
            lines.push((
                "other".to_owned(),
                counted(rest.len() as u64, "more part"),
                tokens as f64,
                roughly(tokens),
            ));
        }
        html! {
            p.lead { strong { "Request " (row.request) } " · " (printable(&row.spender)) }
            p.note {
                "Turn " (row.turn)
                @if row.usage.is_some() { " · " (grouped(input(row))) " tokens · " (self.summary.about(row.spend_usd)) }
            }
            p {
                @match (&row.error, row.after_request) {
                    (Some(error), _) if row.usage.is_none() => { "Failed: " (printable(error)) }
                    _ if row.usage.is_none() => "Its size is unknown.",
                    (_, None) => "Starts with",
                    (_, Some(earlier)) if lines.is_empty() => { "Added nothing to request " (earlier) }
                    (_, Some(earlier)) => { "Added " (roughly(added(row))) " tokens to request " (earlier) }
                }
            }
            (plot::shares(&lines))
            @if let Some(miss) = miss {
                p.alarm.note {
                    "Cache miss in request " (miss.request) ", " (cause_name(miss.cause)) ": "
                    (printable(&miss.culprit.to_string()))
                }
            }
        }
    }
}
