//! Spend by part, as a map that zooms. Each level is a view that a link makes the page's target,
//! so the keyboard and the back button work with no script.

use std::collections::BTreeMap;

use maud::{Markup, html};

use super::{OPEN_ROWS, folded_table};
use crate::analysis::report::PartRow;
use crate::analysis::report::text::{Amounts, file_name, part_name, percent};
use crate::record::{Label, PartKind};
use crate::terminal::{grouped, printable};

/// The map's width over its height, as in style.css.
const ASPECT: f64 = 3.0;
/// A tile with less of the map has no room for its name, and stands under it.
const LEAST_SHARE: f64 = 0.04;

struct Tile {
    name: String,
    folder: String,
    class: &'static str,
    worth: f64,
    /// The id that it leads to.
    link: Option<String>,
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

pub(super) fn colour(kind: PartKind) -> &'static str {
    group(kind).1
}

/// A part's own name, and for a file its folder.
pub(super) fn short_name(kind: PartKind, name: &Label) -> (String, &str) {
    match kind {
        PartKind::File | PartKind::Image | PartKind::Instructions => {
            let own = file_name(name);
            (own.to_owned(), name.strip_suffix(own).unwrap_or_default())
        }
        _ => (part_name(kind, name), ""),
    }
}

pub(super) struct Breakdown<'a> {
    /// The dearest first.
    pub parts: &'a [PartRow],
    pub spend: Option<f64>,
}

impl Breakdown<'_> {
    pub fn draw(&self, output_spend: Option<f64>) -> Markup {
        let is_priced = self.spend.is_some_and(|dollars| dollars > 0.0);
        let worth =
            |part: &PartRow| if is_priced { part.spend_usd.unwrap_or(0.0) } else { part.tokens as f64 };
        let mut groups: BTreeMap<_, Vec<&PartRow>> = BTreeMap::new();
        self.parts.iter().for_each(|part| groups.entry(group(part.kind)).or_default().push(part));
        let output = if is_priced { output_spend.unwrap_or(0.0) } else { 0.0 };
        let whole = self.parts.iter().map(worth).sum::<f64>() + output;
        let map = Map { amounts: Amounts::beside(self.spend), is_priced, whole };
        let plain =
            |name: String, class, worth, link| Tile { name, folder: String::new(), class, worth, link };
        let mut top = vec![plain("Output".to_owned(), "output", output, None)];
        let mut views = Vec::new();
        for (view, ((name, class), parts)) in groups.into_iter().enumerate() {
            let (id, rest_id) = (format!("parts-{view}"), format!("rest-{view}"));
            let sum = |parts: &[&PartRow]| parts.iter().copied().map(worth).sum();
            top.push(plain(name.to_owned(), class, sum(&parts), Some(id.clone())));
            let (shown, rest) = parts.split_at(parts.len().min(OPEN_ROWS));
            let tile = |part: &&PartRow| {
                let (name, folder) = short_name(part.kind, &part.name);
                Tile { name, folder: folder.to_owned(), class, worth: worth(part), link: None }
            };
            let more = (!rest.is_empty()).then(|| {
                plain(
                    format!("{} more", grouped(rest.len() as u64)),
                    "other",
                    sum(rest),
                    Some(rest_id.clone()),
                )
            });
            views.push(html! { div.view id=(id) tabindex="-1" {
                p.trail { a href="#parts" { "All parts" } " › " (name) }
                (map.draw(shown.iter().map(tile).collect(), more))
                (map.rows(&parts, Some(&rest_id)))
            } });
        }
        html! {
            @for view in &views { (view) }
            @if !views.is_empty() {
                div.view.top id="parts" tabindex="-1" {
                    p.trail { "All parts " span { "· choose a group to zoom in" } }
                    (map.draw(top, None))
                    (map.rows(&Vec::from_iter(self.parts), None))
                }
            }
        }
    }
}

struct Map {
    amounts: Amounts,
    /// Tiles are sized by dollars, or else by tokens.
    is_priced: bool,
    whole: f64,
}

impl Map {
    fn rows(&self, parts: &[&PartRow], anchor: Option<&str>) -> Markup {
        let rows = parts.iter().map(|part| part.cells(self.amounts));
        folded_table(&["Part", "#Size", "#Requests", "#Tokens", "#Spend"], rows, OPEN_ROWS, anchor)
    }

    /// `more` stands for the parts that have no tile.
    fn draw(&self, mut tiles: Vec<Tile>, more: Option<Tile>) -> Markup {
        tiles.retain(|tile| tile.worth > 0.0);
        tiles.sort_by(|a, b| b.worth.total_cmp(&a.worth));
        let all: f64 = tiles.iter().map(|tile| tile.worth).sum();
        let small = tiles.split_off(tiles.partition_point(|tile| tile.worth >= LEAST_SHARE * all));
        html! {
            div.map { (self.place(&tiles, [0.0, 0.0, 100.0, 100.0])) }
            div.chips { @for tile in small.iter().chain(&more) { (self.tile(tile, "")) } }
        }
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

    fn tile(&self, tile: &Tile, place: &str) -> Markup {
        let amount = if self.is_priced {
            self.amounts.about(Some(tile.worth))
        } else {
            format!("~{} tokens", grouped(tile.worth as u64))
        };
        let (name, folder, share) =
            (printable(&tile.name), printable(&tile.folder), percent(tile.worth / self.whole));
        let (class, title) = (format!("tile {}", tile.class), format!("{folder}{name}: {amount}, {share}"));
        let style = format!("--share:{:.0}%;{place}", 100.0 * tile.worth / self.whole);
        let face = html! { strong { (name) } span { (amount) " · " (share) } @if !folder.is_empty() { small { (folder) } } };
        match &tile.link {
            Some(id) => html! { a href={ "#" (id) } class=(class) style=(style) title=(title) { (face) } },
            None => html! { div class=(class) style=(style) title=(title) { (face) } },
        }
    }
}
