//! A chart of stacked bars, with a panel for the one that is chosen. Each bar is a radio button, so the
//! mouse, a finger and the arrow keys all choose one with no script.

use maud::{Markup, html};

/// The classes that colour a bar's pieces, and their sizes, from the bottom up.
pub(super) type Stack = Vec<(String, f64)>;

/// How many colours style.css has for things that have none of their own.
const HUES: usize = 6;
/// With more bars than this there is no room between them on a phone.
const SPARSE: usize = 60;
const MAX_TICKS: usize = 5;

pub(super) fn hue(index: usize) -> String {
    format!("hue{}", index % HUES)
}

/// One of the charts that stand above each other and share their columns.
pub(super) struct Lane {
    pub title: &'static str,
    /// In pixels.
    pub height: u32,
    pub label: fn(f64) -> String,
}

pub(super) struct Column {
    /// One for each lane.
    pub stacks: Vec<Stack>,
    pub has_miss: bool,
    pub tick: String,
    /// For a screen reader.
    pub name: String,
    pub panel: Markup,
    /// How many lines the panel has.
    pub lines: usize,
}

/// The least of 1, 2 and 5 times a power of ten that covers `most` in so many steps.
fn step(most: f64, steps: u32) -> f64 {
    let least = (most / f64::from(steps)).max(1e-6);
    let power = 10_f64.powf(least.log10().floor());
    [1.0, 2.0, 5.0].map(|digit| digit * power).into_iter().find(|&step| step >= least).unwrap_or(10.0 * power)
}

fn height(stack: &Stack) -> f64 {
    stack.iter().map(|(_, size)| size).sum()
}

/// Something that chooses a column when it is clicked.
pub(super) fn chooser(column: usize, face: Markup) -> Markup {
    html! { label for={ "bar-" (column) } { (face) } }
}

pub(super) fn draw(lanes: &[Lane], columns: &[Column], chosen: usize) -> Markup {
    let scale = |(index, lane): (usize, &Lane)| {
        let most = columns.iter().map(|column| height(&column.stacks[index])).fold(0.0, f64::max);
        let step = step(most, (lane.height / 40).max(2));
        (step, (most / step).ceil().max(1.0))
    };
    let scales = Vec::from_iter(lanes.iter().enumerate().map(scale));
    let percent = |share: f64| format!("{:.2}%", 100.0 * share);
    let lines = columns.iter().map(|column| column.lines).max().unwrap_or(0);
    let tick_every = step(columns.len() as f64, MAX_TICKS as u32 + 1).max(1.0) as usize;
    html! { div.chart.crowded[columns.len() > SPARSE] style={ "--lines:" (lines) } role="radiogroup" aria-label=(lanes[0].title) {
        div.axes aria-hidden="true" { @for (lane, &(step, steps)) in lanes.iter().zip(&scales) {
            div.lane style={ "height:" (lane.height) "px" } {
                b { (lane.title) }
                @for line in 0..=steps as u32 {
                    span style={ "bottom:" (percent(f64::from(line) / steps)) } { ((lane.label)(f64::from(line) * step)) }
                }
            }
        } }
        div.bars { @for (index, column) in columns.iter().enumerate() { div.column {
            input type="radio" name="bar" id={ "bar-" (index) } aria-label=(column.name)
                aria-describedby={ "panel-" (index) } checked[index == chosen];
            label.bar for={ "bar-" (index) } {
                @for (number, (stack, &(step, steps))) in column.stacks.iter().zip(&scales).enumerate() {
                    span.lane style={ "height:" (lanes[number].height) "px" } {
                        @for (class, size) in stack {
                            i class=(class) style={ "height:" (percent(size / (step * steps))) } {}
                        }
                        @if column.has_miss && number == 0 { b.miss {} }
                    }
                }
                @if (index + 1) % tick_every == 0 { span.tick.minor[((index + 1) / tick_every).is_multiple_of(2)] { (column.tick) } }
            }
            div.panel id={ "panel-" (index) } {
                nav aria-hidden="true" {
                    (chooser(index.saturating_sub(1), html! { "‹" }))
                    (chooser((index + 1).min(columns.len() - 1), html! { "›" }))
                }
                (column.panel)
            }
        } } }
    } }
}

/// A panel's lines, each with a bar of its share of the largest.
pub(super) fn shares(rows: &[(String, String, f64, String)]) -> Markup {
    let most = rows.iter().map(|(_, _, size, _)| *size).fold(f64::MIN_POSITIVE, f64::max);
    html! { ul.shares { @for (class, name, size, amount) in rows {
        li class=(class) style={ "--share:" (format!("{:.0}%", 100.0 * size / most)) } { span { (name) } b { (amount) } }
    } } }
}
