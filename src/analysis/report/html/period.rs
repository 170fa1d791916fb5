//! The page of many runs: the trend, the parts and the advice.

use std::collections::BTreeMap;

use jiff::ToSpan;
use jiff::civil::Date;
use maud::{Markup, html};

use super::breakdown::Breakdown;
use super::plot::{self, Column, Lane};
use super::{
    Document, credentials, figure, folded_table, list, suggestion, table, time_spent, token_figures,
};
use crate::analysis::advice::LEAST_RUNS;
use crate::analysis::report::history::{By, History};
use crate::analysis::report::rotation::Rotation;
use crate::analysis::report::text::{advice_title, percent};
use crate::analysis::report::{AdviceReport, sum_known};
use crate::terminal::{counted, dollars, grouped, printable};

/// With more days than this, a bar stands for several.
const MAX_BARS: usize = 120;
/// The dearest have a colour each, and the others share one.
const MODELS: usize = 4;
const OPEN_DAYS: usize = 7;
const OPEN_ROWS: usize = 25;

pub fn period(history: &History, advice: &AdviceReport, rotation: &Rotation) -> String {
    let (total, amounts) = (&history.total, history.amounts());
    let days = Vec::from_iter(history.trend.keys().map(|(day, _)| *day));
    let when = match (days.first(), days.last()) {
        (Some(first), Some(last)) if first == last => last.strftime("%-d %B %Y").to_string(),
        (Some(first), Some(last)) => {
            format!("{} to {}", first.strftime("%-d %B %Y"), last.strftime("%-d %B %Y"))
        }
        _ => "nothing priced".to_owned(),
    };
    let input = sum_known(history.parts.iter().map(|part| part.spend_usd));
    let output = total.spend_usd.map(|all| all - input.unwrap_or(0.0));
    let misses = history.cache_misses.iter().map(|row| row.cells(amounts));
    let (heading, rotate) = (format!("By {}", history.noun()), rotation.values.len() as u64);
    let figures = html! {
        (figure("Spend", &total.spend(amounts), if total.spend_complete { "at list prices" } else { "or more (incomplete)" }, false))
        (token_figures(total.exact, total.cache_hit_rate, "reasoning included"))
        (figure("Credentials sent", &grouped(rotate), if rotate > 0 { "to rotate" } else { "none found" }, rotate > 0))
    };
    let document = Document {
        title: "Where it went",
        when: &when,
        subject: format!("{} in {}", counted(total.requests, "request"), counted(total.sessions, "run")),
        figures,
        warnings: [history.warnings(), rotation.warnings()].concat(),
        sections: vec![
            ("What to do", what_to_do(history, advice, rotation)),
            ("Trend", trend(history)),
            (&heading, rows(history)),
            ("Spend by part", Breakdown { parts: &history.parts, spend: total.spend_usd }.draw(output)),
            ("Cache misses", table(&["Cause", "#Misses", "#Tokens", "#Extra spend"], misses)),
            ("Where the time went", time_spent(total.time.unwrap_or_default())),
        ],
        footer: format!("{} Figures marked ~ are inferred.", history.note()),
    };
    document.render()
}

fn what_to_do(history: &History, report: &AdviceReport, rotation: &Rotation) -> Markup {
    let rotate = rotation.values.iter().map(|row| (&*row.id, row.what_and_where(), row.origin()));
    let advice = report.advice.iter().map(|row| {
        let saving = history.amounts().about(Some(row.saving_usd));
        let caution = if row.may_alter_answers { " This can change the agent's answers." } else { "" };
        suggestion(
            &saving,
            "saving",
            [&advice_title(row, report), &(row.evidence.clone() + caution), &row.step],
        )
    });
    html! {
        (credentials(rotate.collect()))
        (list("findings", advice))
        p.note {
            @if !report.advice.is_empty() {
                "That would have saved " (history.amounts().about(Some(report.saving_usd))) ", or "
                (percent(report.saving_usd / report.spend_usd)) " of the spend. "
                code { "shim advise" } " shows how to apply it."
            } @else if report.runs < LEAST_RUNS.into() {
                "Advice takes " (LEAST_RUNS) " runs."
            } @else {
                "No setting is worth changing."
            }
        }
    }
}

fn rows(history: &History) -> Markup {
    let (columns, mut rows) = history.table();
    rows.pop();
    // The latest are of most use.
    if matches!(history.by, By::Day | By::Session) {
        rows.reverse();
    }
    let (first, rest) = history.noun().split_at(1);
    let key = first.to_uppercase() + rest;
    let open = if history.by == By::Day { OPEN_DAYS } else { OPEN_ROWS };
    folded_table(&[&[&*key], &columns[..]].concat(), rows.into_iter(), open, None)
}

fn trend(history: &History) -> Markup {
    let mut days = history.trend.keys().map(|(day, _)| *day);
    let Some((first, last)) = days.next().zip(days.next_back()).filter(|(first, last)| first < last) else {
        return html! {};
    };
    let mut totals = BTreeMap::<&str, f64>::new();
    history.trend.iter().for_each(|((_, model), dollars)| *totals.entry(model).or_default() += dollars);
    let mut models = Vec::from_iter(totals.keys().copied());
    models.sort_by(|a, b| totals[b].total_cmp(&totals[a]));
    if models.len() > MODELS {
        models.truncate(MODELS - 1);
        models.push("other models");
    }
    let offset = |day: Date| (day.duration_since(first).as_hours() / 24) as usize;
    let per_bar = (offset(last) + 1).div_ceil(MAX_BARS);
    let mut bars = vec![[0.0; MODELS]; offset(last) / per_bar + 1];
    for ((day, model), dollars) in &history.trend {
        let slot = models.iter().position(|name| *name == &**model).unwrap_or(MODELS - 1);
        bars[offset(*day) / per_bar][slot] += dollars;
    }
    let amounts = history.amounts();
    let column = |(index, spend): (usize, &[f64; MODELS])| {
        let day = first.saturating_add(((index * per_bar) as i64).days());
        let name = format!("{}{}", if per_bar > 1 { "From " } else { "" }, day.strftime("%A, %-d %B"));
        let used = || spend.iter().zip(&models).enumerate().filter(|(_, (dollars, _))| **dollars > 0.0);
        let line = |(slot, (&dollars, model)): (usize, (&f64, &&str))| {
            (plot::hue(slot), printable(model), dollars, amounts.about(Some(dollars)))
        };
        let lines = Vec::from_iter(used().map(line));
        let sum =
            if lines.is_empty() { "No spend".to_owned() } else { amounts.about(Some(spend.iter().sum())) };
        Column {
            stacks: vec![used().map(|(slot, (dollars, _))| (plot::hue(slot), *dollars)).collect()],
            has_miss: false,
            lines: 2 + lines.len(),
            tick: day.strftime("%-d %b").to_string(),
            panel: html! { p.lead { strong { (name) } } p.note { (sum) } (plot::shares(&lines)) },
            name,
        }
    };
    let columns = Vec::from_iter(bars.iter().enumerate().map(column));
    let dearest =
        (0..bars.len()).max_by(|&a, &b| bars[a].iter().sum::<f64>().total_cmp(&bars[b].iter().sum()));
    let label = |amount: f64| dollars(amount).trim_end_matches(".00").to_owned();
    let title = if per_bar > 1 { "Spend" } else { "Spend by day" };
    html! {
        (list("legend", models.iter().enumerate().map(|(slot, model)| html! { i class=(plot::hue(slot)) {} (printable(model)) })))
        div.trend { (plot::draw(&[Lane { title, height: 200, label }], &columns, dearest.unwrap_or(0))) }
        @if per_bar > 1 { p.note { "Each bar stands for " (per_bar) " days." } }
    }
}
