//! Tokens to dollars, at report time, so that a mended price mends old reports too.
//! The rates are data: `pricing/*.toml`, under the user's own file.

mod file;
mod id;

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use jiff::civil::Date;
use jiff::tz::TimeZone;

use file::Row;

use crate::failure::{Code, Failure, Result};
use crate::files;
use crate::record::{Exchange, Label, Rates, SideRequest, Tokens, Usage};

const BUILT_IN: [&str; 3] = [
    include_str!("../../../pricing/anthropic.toml"),
    include_str!("../../../pricing/openai.toml"),
    include_str!("../../../pricing/google.toml"),
];
const USER_FILE: &str = "prices.toml";
/// Room for thousands of models.
const MAX_USER_FILE: u64 = 1 << 20;

#[derive(Clone)]
pub struct Prices {
    /// The user's rows, then the built-in ones. Each list is by start date.
    tables: [HashMap<String, Vec<Arc<Row>>>; 2],
    read_on: Date,
    user_file: PathBuf,
}

/// What one call cost, as far as it can be priced.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Cost {
    /// For each of the usage's passes. `None` if it is unpriced.
    pub passes: Vec<Option<(Tokens, Rates)>>,
    /// What the usage lacks, by our estimate.
    pub unreported: Option<(Tokens, Rates)>,
    pub web_searches: f64,
    /// Models with no row, or `model (tier)` where the row lacks the tier.
    pub unpriced: Vec<String>,
}

impl Cost {
    fn priced(&self) -> impl Iterator<Item = &(Tokens, Rates)> {
        self.passes.iter().flatten().chain(&self.unreported)
    }

    /// The share of the total that rests on an estimate of tokens.
    pub fn estimated(&self) -> f64 {
        Self { unreported: self.unreported, ..Self::default() }.total()
    }

    pub fn input(&self) -> f64 {
        self.priced().fold(0.0, |sum, (tokens, rates)| sum + rates.input(*tokens))
    }

    pub fn output(&self) -> f64 {
        self.priced().fold(0.0, |sum, (tokens, rates)| sum + rates.output * tokens.output as f64)
    }

    pub fn of_pass(&self, index: usize) -> Option<f64> {
        self.passes[index].map(|(tokens, rates)| rates.input(tokens) + rates.output * tokens.output as f64)
    }

    pub fn total(&self) -> f64 {
        self.input() + self.output() + self.web_searches
    }

    /// The total, or `None` if no part of the call has a price.
    pub fn known(&self) -> Option<f64> {
        self.priced().next().map(|_| self.total())
    }
}

impl Prices {
    pub fn built_in() -> Self {
        let mut prices = Self { tables: Default::default(), read_on: Date::MAX, user_file: USER_FILE.into() };
        for text in BUILT_IN {
            let (read_on, rows) = file::parse(text).expect("a test reads the built-in prices");
            prices.read_on = prices.read_on.min(read_on.unwrap_or(Date::MAX));
            prices.add(1, rows);
        }
        prices
    }

    /// The built-in prices, under those in the user's folder of settings.
    pub fn load(config_dir: &Path) -> Result<Self> {
        let mut prices = Self { user_file: config_dir.join(USER_FILE), ..Self::built_in() };
        let path = &prices.user_file;
        if let Ok(file) = std::fs::metadata(path) {
            if !file.is_file() || file.len() > MAX_USER_FILE {
                return Err(Failure::new(
                    Code::PricesInvalid,
                    format!("{} is not a file of at most 1 MB.", path.display()),
                    "Shorten it, or remove it.",
                ));
            }
            let text = files::read_text(path)
                .map_err(|cause| Failure::file(Code::PricesUnreadable, "read", path, &cause))?;
            let invalid = |cause| {
                Failure::new(
                    Code::PricesInvalid,
                    format!("{}: {cause}.", path.display()),
                    "Mend it as docs/prices.md shows, or remove the file.",
                )
            };
            let rows = file::parse(&text).map_err(invalid)?.1;
            prices.add(0, rows);
        }
        Ok(prices)
    }

    fn add(&mut self, table: usize, rows: Vec<Row>) {
        for row in rows.into_iter().map(Arc::new) {
            for id in &row.ids {
                let rows = self.tables[table].entry(id.trim().to_ascii_lowercase()).or_default();
                rows.push(row.clone());
                rows.sort_by_key(|row| row.from);
            }
        }
    }

    /// When the oldest built-in table was read from its source.
    pub fn read_on(&self) -> Date {
        self.read_on
    }

    pub fn user_file(&self) -> &Path {
        &self.user_file
    }

    /// `None` if the call has neither usage nor an estimate of it.
    pub fn cost(&self, exchange: &Exchange) -> Option<Cost> {
        let day = TimeZone::UTC.to_datetime(exchange.call.at).date();
        let cost_of = |usage: &Usage| self.cost_of(usage, exchange.model(), exchange.requested_model(), day);
        let reported = exchange.usage().map(cost_of);
        let Some(tokens) = exchange.unreported else { return reported };
        let priced = reported.clone().unwrap_or_else(|| cost_of(&Usage::of(tokens)));
        let rates = priced.passes.first().copied().flatten().map(|(_, rates)| rates);
        Some(Cost {
            unreported: rates.map(|rates| (tokens, rates)),
            unpriced: priced.unpriced,
            ..reported.unwrap_or_default()
        })
    }

    /// The web searches of a request that called no model, at its model's price for them.
    pub fn searches(&self, side: &SideRequest) -> Option<f64> {
        let row = self.row(side.model.as_ref()?, TimeZone::UTC.to_datetime(side.at).date())?;
        Some(row.searches(side.web_searches))
    }

    /// `requested` is the id that was asked for, which says if the endpoint was a regional one.
    pub fn cost_of(
        &self,
        usage: &Usage,
        model: Option<&Label>,
        requested: Option<&Label>,
        day: Date,
    ) -> Cost {
        let mut cost = Cost::default();
        let own_row = model.and_then(|model| self.row(model, day));
        let is_regional = requested.or(model).is_some_and(|id| id::is_regional(id));
        for pass in &usage.passes {
            let name = pass.model.as_ref().or(model).map_or("unknown model", |name| name);
            let row = pass.model.as_ref().map_or(own_row, |model| self.row(model, day));
            // A fast or priority request's advisor runs at its own usual speed.
            let tier = usage.tier.as_deref().filter(|&tier| pass.model.is_none() || tier == "batch");
            let rates = row.and_then(|row| row.rates(pass.tokens, tier, usage.us_only, is_regional));
            match (row, rates, tier) {
                (_, Some(_), _) => {}
                (Some(_), None, Some(tier)) => cost.unpriced.push(format!("{name} ({tier})")),
                _ => cost.unpriced.push(name.into()),
            }
            cost.passes
                .push(rates.map(|rates| (pass.tokens, if usage.free { Rates::default() } else { rates })));
        }
        cost.web_searches = own_row.map_or(0.0, |row| row.searches(usage.web_searches));
        cost
    }

    fn row(&self, model: &str, day: Date) -> Option<&Row> {
        let spellings = id::spellings(model);
        let in_force = |table: usize, id: &String| {
            self.tables[table].get(id)?.iter().rev().find(|row| row.from.is_none_or(|from| from <= day))
        };
        (0..2).find_map(|table| spellings.iter().find_map(|id| in_force(table, id))).map(|row| &**row)
    }
}

#[cfg(test)]
mod tests;
