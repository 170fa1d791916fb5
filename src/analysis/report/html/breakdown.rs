//! Spend by part, as a map that zooms. Each level is a view that a link makes the page's target,
//! so the keyboard and the back button work with no script.

use std::collections::BTreeMap;

use maud::{Markup, html};

use super::table;
use crate::analysis::report::text::percent;
use crate::analysis::report::{PartRow, Summary};
use crate::record::PartKind;
use crate::terminal::{grouped, printable};

/// The map's width over its height, as in style.css.
const ASPECT: f64 = 3.0;
/// Smaller tiles could not be seen. The table under the map has them all.
const MAX_TILES: usize = 40;

struct Tile {
    name: String,
    class: &'static str,
    worth: f64,
    /// The view that it zooms to.
    view: Option<usize>,
}

/// A group's name, and the section whose colour it takes.
fn group(kind: PartKind) -> (&'static str, &'static str) {
    match kind {
        PartKind::Tool => ("Built-in tools", "tools"),
        PartKind::McpServer => ("MCP servers", "tools"),
        PartKind::System | PartKind::Instructions | PartKind::Skills | PartKind::Reminder => {
            ("System and instructions", "system")
        }
        PartKind::Skill => ("Skills and commands", "messages"),
        PartKind::File => ("Files", "messages"),
        PartKind::ToolResult => ("Tool results", "messages"),
        PartKind::Prompt
        | PartKind::Summary
        | PartKind::ModelText
        | PartKind::Thinking
        | PartKind::ToolCall => ("Conversation", "messages"),
        PartKind::Image => ("Images", "images"),
        PartKind::Overhead | PartKind::Other | PartKind::Unmeasured => ("Other input", "other"),
    }
}

pub(super) fn draw(summary: &Summary) -> Markup {
    let is_priced = summary.approximate.spend_usd.is_some_and(|dollars| dollars > 0.0);
    let worth = |part: &PartRow| if is_priced { part.spend_usd.unwrap_or(0.0) } else { part.tokens as f64 };
    let mut groups: BTreeMap<_, Vec<&PartRow>> = BTreeMap::new();
    summary.parts.iter().for_each(|part| groups.entry(group(part.kind)).or_default().push(part));
    let output = if is_priced { summary.approximate.output_spend_usd.unwrap_or(0.0) } else { 0.0 };
    let mut top = vec![Tile { name: "Output".to_owned(), class: "output", worth: output, view: None }];
    let map = Map { summary, is_priced, whole: summary.parts.iter().map(worth).sum::<f64>() + output };
    let mut views = Vec::new();
    for (view, ((name, class), parts)) in groups.into_iter().enumerate() {
        top.push(Tile {
            name: name.to_owned(),
            class,
            worth: parts.iter().copied().map(worth).sum(),
            view: Some(view),
        });
        let tiles = parts
            .iter()
            .map(|part| Tile { name: part.label(), class, worth: worth(part), view: None })
            .collect();
        views.push(html! { div.view id={ "parts-" (view) } tabindex="-1" {
            p.trail { a href="#parts" { "All parts" } " › " (name) }
            (map.draw(tiles))
            (rows(summary, &parts))
        } });
    }
    html! {
        @for view in &views { (view) }
        @if !views.is_empty() {
            div.view.top id="parts" tabindex="-1" {
                p.trail { "All parts " span { "· choose a group to zoom in" } }
                (map.draw(top))
                (rows(summary, &Vec::from_iter(&summary.parts)))
            }
        }
    }
}

fn rows(summary: &Summary, parts: &[&PartRow]) -> Markup {
    table(&["Part", "#Size", "#Requests", "#Tokens", "#Spend"], parts.iter().map(|part| part.cells(summary)))
}

struct Map<'a> {
    summary: &'a Summary,
    /// Tiles are sized by dollars, or else by tokens.
    is_priced: bool,
    whole: f64,
}

impl Map<'_> {
    fn draw(&self, mut tiles: Vec<Tile>) -> Markup {
        tiles.retain(|tile| tile.worth > 0.0);
        tiles.sort_by(|a, b| b.worth.total_cmp(&a.worth));
        let rest = tiles.split_off(tiles.len().min(MAX_TILES));
        tiles.extend(rest.first().map(|first| Tile {
            name: format!("{} more", rest.len()),
            class: first.class,
            worth: rest.iter().map(|tile| tile.worth).sum(),
            view: None,
        }));
        html! { div.map { (self.place(&tiles, [0.0, 0.0, 100.0, 100.0])) } }
    }

    /// Halves the tiles by worth, and the area along its longer side, until each has its own.
    fn place(&self, tiles: &[Tile], [x, y, width, height]: [f64; 4]) -> Markup {
        let worth = |tiles: &[Tile]| tiles.iter().map(|tile| tile.worth).sum::<f64>();
        let imbalance = |at: &usize| ((worth(&tiles[..*at]) / worth(tiles) - 0.5).abs() * 1e6) as u64;
        let Some(at) = (1..tiles.len()).min_by_key(imbalance) else {
            let style = format!("left:{x:.2}%;top:{y:.2}%;width:{width:.2}%;height:{height:.2}%");
            return html! { @for tile in tiles { (self.tile(tile, &style)) } };
        };
        let share = worth(&tiles[..at]) / worth(tiles);
        let (first, second) = if width * ASPECT >= height * 1.5 {
            ([x, y, width * share, height], [x + width * share, y, width * (1.0 - share), height])
        } else {
            ([x, y, width, height * share], [x, y + height * share, width, height * (1.0 - share)])
        };
        html! { (self.place(&tiles[..at], first)) (self.place(&tiles[at..], second)) }
    }

    fn tile(&self, tile: &Tile, style: &str) -> Markup {
        let amount = if self.is_priced {
            self.summary.about(Some(tile.worth))
        } else {
            format!("~{} tokens", grouped(tile.worth as u64))
        };
        let (name, share) = (printable(&tile.name), percent(tile.worth / self.whole));
        let (class, title) = (format!("tile {}", tile.class), format!("{name}: {amount}, {share}"));
        let face = html! { strong { (name) } span { (amount) " · " (share) } };
        match tile.view {
            Some(view) => {
                html! { a href={ "#parts-" (view) } class=(class) style=(style) title=(title) { (face) } }
            }
            None => html! { div class=(class) style=(style) title=(title) { (face) } },
        }
    }
}
