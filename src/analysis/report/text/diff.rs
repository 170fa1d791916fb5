//! `shim diff`.

use super::page::Page;
use super::{about, at_least, count, part_name, roughly};
use crate::analysis::report::diff::{Change, Diff, PartChange, Side};
use crate::analysis::report::sum_known;
use crate::terminal::{dollars, grouped};

const PARTS: usize = 12;

pub fn diff(diff: &Diff) -> String {
    let mut page = Page::default();
    let sides = [("A", &diff.a), ("B", &diff.b)];
    page.figures("Runs", &["requests", "input", "output", "misses", "spend"], sides.map(side_cells));
    if diff.spend_change_usd.is_some() {
        page.note(&format!("B less A: {}", signed_dollars(diff.spend_change_usd)));
    }
    let (shown, rest) = diff.parts.split_at(diff.parts.len().min(PARTS));
    if shown.is_empty() {
        page.heading("No part of the input changed.");
    } else {
        let tokens = signed(rest.iter().map(|part| part.tokens_change).sum());
        let spend = signed_dollars(sum_known(rest.iter().map(|part| part.spend_change_usd)));
        let name = format!("{} more", rest.len());
        let rest = (!rest.is_empty()).then(|| vec![name, String::new(), String::new(), tokens, spend]);
        let rows = shown.iter().map(change_cells).chain(rest);
        page.figures("Input by part", &["size in A", "size in B", "tokens", "spend"], rows);
    }
    for (letter, _) in sides.iter().filter(|(_, side)| !side.spend_complete || side.inspection_incomplete > 0)
    {
        page.warn(&format!("Run {letter} is incomplete. Run shim report on it to see why."));
    }
    page.finish()
}

pub(in crate::analysis::report) fn side_cells((letter, side): (&str, &Side)) -> Vec<String> {
    vec![
        format!("{letter} {}", side.session),
        grouped(side.requests),
        count(side.exact.input_tokens),
        count(side.exact.output_tokens),
        grouped(side.cache_misses),
        match side.requests {
            0 => "none".to_owned(),
            _ => at_least(about(side.spend_usd), side.spend_complete || side.spend_usd.is_none()),
        },
    ]
}

pub(in crate::analysis::report) fn change_cells(part: &PartChange) -> Vec<String> {
    let size = |tokens, absent| {
        if part.change == absent { "none".to_owned() } else { roughly(tokens) }
    };
    vec![
        part_name(part.kind, &part.name),
        size(part.size_tokens_a, Change::Added),
        size(part.size_tokens_b, Change::Removed),
        signed(part.tokens_change),
        signed_dollars(part.spend_change_usd),
    ]
}

fn signed(tokens: i64) -> String {
    format!("~{}{}", ["-", "", "+"][(tokens.signum() + 1) as usize], grouped(tokens.unsigned_abs()))
}

pub(in crate::analysis::report) fn signed_dollars(amount: Option<f64>) -> String {
    match amount {
        Some(change) if change != 0.0 && change.abs() < 0.000_05 => "<$0.0001".to_owned(),
        Some(change) if change > 0.0 => format!("~+{}", dollars(change)),
        _ => about(amount),
    }
}
