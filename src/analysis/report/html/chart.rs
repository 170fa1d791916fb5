//! Context by request: a stacked bar for each, with cache misses marked.

use super::{Text, list};
use crate::analysis::report::text::cause_name;
use crate::analysis::report::{ExchangeRow, Summary};
use crate::record::Section;
use crate::terminal::grouped;

const WIDTH: f64 = 960.0;
const HEIGHT: f64 = 280.0;
/// Room for the axes' labels, and above for a miss's mark.
const LEFT: f64 = 44.0;
const RIGHT: f64 = 16.0;
const BOTTOM: f64 = 24.0;
const TOP: f64 = 22.0;
const WIDEST_BAR: f64 = 56.0;
/// With more requests than this, each bar is the largest of several.
const MAX_BARS: usize = 300;

fn input(row: &ExchangeRow) -> u64 {
    row.tokens_by_section.values().sum()
}

/// The least of 1, 2 and 5 times a power of ten that covers `most` in five steps.
fn step(most: u64) -> u64 {
    (0..19)
        .flat_map(|power| [1, 2, 5].map(|digit| digit * 10_u64.pow(power)))
        .find(|&step| step >= most.div_ceil(5))
        .unwrap_or(most)
}

fn short(tokens: u64) -> String {
    match tokens {
        ..1_000 => tokens.to_string(),
        1_000..1_000_000 => format!("{}k", tokens as f64 / 1e3),
        _ => format!("{}M", tokens as f64 / 1e6),
    }
}

pub(super) fn draw(summary: &Summary) -> String {
    let Some(most) = summary.exchanges.iter().map(input).max().filter(|&most| most > 0) else {
        return String::new();
    };
    let grid_step = step(most);
    let ceiling = most.next_multiple_of(grid_step);
    let y = |tokens: u64| HEIGHT - BOTTOM - (HEIGHT - BOTTOM - TOP) * tokens as f64 / ceiling as f64;
    let mut svg = String::new();
    for tokens in (0..=ceiling).step_by(grid_step as usize) {
        svg += &format!(
            r#"<path class="grid" d="M{LEFT} {0:.1}H{WIDTH}"/><text x="{1}" y="{0:.1}" dy="4" text-anchor="end">{2}</text>"#,
            y(tokens),
            LEFT - 8.0,
            short(tokens)
        );
    }
    let groups: Vec<_> = summary.exchanges.chunks(summary.exchanges.len().div_ceil(MAX_BARS)).collect();
    let slot = (WIDTH - LEFT - RIGHT) / groups.len() as f64;
    let label_every = step(groups.len() as u64 / 4) as usize;
    for (index, group) in groups.iter().enumerate() {
        let middle = LEFT + slot * (index as f64 + 0.5);
        svg += &bar(summary, group, middle, (slot * 0.78).min(WIDEST_BAR), &y);
        if (index + 1) % label_every == 0 {
            svg += &format!(
                r#"<text x="{middle:.1}" y="{}" text-anchor="middle">{}</text>"#,
                HEIGHT - 6.0,
                group[group.len() - 1].request
            );
        }
    }
    let present = summary.approximate.tokens_by_section.iter().filter(|(_, tokens)| **tokens > 0);
    let keys = present.map(|(section, tokens)| {
        format!(r#"<i class="{0}"></i>{0} <span>~{1}</span>"#, section.name(), grouped(*tokens))
    });
    let miss_key =
        (!summary.cache_misses.is_empty()).then(|| r#"<b class="alarm">▼</b> cache miss"#.to_owned());
    let legend = list("legend", keys.chain(miss_key));
    format!(
        r#"{legend}<div class="scroll"><svg viewBox="0 0 {WIDTH} {HEIGHT}" role="img" aria-label="Input tokens of each request, by section. The table of requests has the figures.">{svg}</svg></div>"#
    )
}

fn bar(summary: &Summary, group: &[ExchangeRow], middle: f64, width: f64, y: &impl Fn(u64) -> f64) -> String {
    let Some(row) = group.iter().max_by_key(|row| input(row)) else { return String::new() };
    let (mut shapes, mut tip, mut below) =
        (String::new(), format!("Request {}: {} tokens", row.request, grouped(input(row))), 0);
    for section in Section::ALL {
        let tokens = row.tokens_by_section[&section];
        if tokens > 0 {
            let (top, name) = (y(below + tokens), section.name());
            shapes += &format!(
                r#"<rect class="{name}" x="{:.1}" y="{top:.1}" width="{width:.1}" height="{:.1}"/>"#,
                middle - width / 2.0,
                y(below) - top
            );
            tip += &format!("\n{name} ~{}", grouped(tokens));
            below += tokens;
        }
    }
    if let Some(miss) = summary
        .cache_misses
        .iter()
        .find(|miss| (group[0].request..=group[group.len() - 1].request).contains(&miss.request))
    {
        shapes += &format!(r#"<path class="miss" d="M{middle:.1} {:.1}l-6 -11h12z"/>"#, y(below) - 4.0);
        tip += &format!(
            "\nCache miss in request {}, {}: {}",
            miss.request,
            cause_name(miss.cause),
            Text(&miss.culprit.to_string())
        );
    }
    format!(r#"<g class="bar"><title>{tip}</title>{shapes}</g>"#)
}
