//! Tokens to dollars, at report time, so that a mended price mends old reports too.
//! The rates are data: `pricing/*.toml`, under the user's own file.

mod file;
mod id;
mod seller;
mod tables;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use jiff::civil::{Date, DateTime};
use jiff::tz::TimeZone;

use file::{Row, Terms};
use seller::Seller;
use tables::Table;

use crate::failure::{Code, Failure, Result};
use crate::files;
use crate::record::{Exchange, Rates, SideRequest, Tokens, Usage};

/// It answers `default` to a request for `priority`, and bills `priority` (Codex 0.177.4).
const HOST_THAT_HIDES_THE_TIER: &str = "chatgpt.com";
const USER_FILE: &str = "prices.toml";
/// Room for thousands of models.
const MAX_USER_FILE: u64 = 1 << 20;

#[derive(Clone)]
pub struct Prices {
    users_rows: Arc<Table>,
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
    /// The total is the provider's own figure, and the rates only share it out.
    pub is_stated: bool,
}

/// What a call's price depends on, besides its usage.
#[derive(Clone, Copy, Default)]
pub struct Purchase<'a> {
    pub host: &'a str,
    /// The model that answered, or else the one that was asked for.
    pub model: Option<&'a str>,
    pub requested_model: Option<&'a str>,
    pub requested_tier: Option<&'a str>,
    /// In UTC.
    pub at: DateTime,
}

impl<'a> Purchase<'a> {
    fn of(exchange: &'a Exchange) -> Self {
        Self {
            host: &exchange.call.host,
            model: exchange.model().map(|model| &**model),
            requested_model: exchange.requested_model().map(|model| &**model),
            requested_tier: exchange.request.as_ref().and_then(|request| request.tier.as_deref()),
            at: TimeZone::UTC.to_datetime(exchange.call.at),
        }
    }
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

    /// The same call at a total of `dollars`. The list rates are scaled if every pass has them, or else
    /// all tokens cost the same.
    fn restated(&self, usage: &Usage, dollars: f64) -> Self {
        let mut cost = Self { is_stated: true, ..Self::default() };
        let tokens = usage.total().input() + usage.total().output;
        if self.unpriced.is_empty() && self.total() > 0.0 {
            let factor = dollars / self.total();
            let passes = self.passes.iter().flatten();
            cost.passes = passes.map(|&(tokens, rates)| Some((tokens, scaled(rates, factor)))).collect();
            cost.web_searches = self.web_searches * factor;
        } else {
            let flat = Rates { fresh: 1.0, read: 1.0, write: 1.0, write_long: 1.0, output: 1.0 };
            let rates = scaled(flat, dollars / tokens.max(1) as f64);
            cost.passes = usage.passes.iter().map(|pass| Some((pass.tokens, rates))).collect();
            // With no tokens to carry it, the figure stands beside them, as a search does.
            cost.web_searches = if tokens == 0 { dollars } else { 0.0 };
        }
        cost
    }
}

fn scaled(rates: Rates, factor: f64) -> Rates {
    Rates {
        fresh: rates.fresh * factor,
        read: rates.read * factor,
        write: rates.write * factor,
        write_long: rates.write_long * factor,
        output: rates.output * factor,
    }
}

impl Prices {
    pub fn built_in() -> Self {
        Self { users_rows: Arc::default(), user_file: USER_FILE.into() }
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
            prices.users_rows = Arc::new(Table::parse(&text).map_err(invalid)?);
        }
        Ok(prices)
    }

    /// Changes whenever [`Self::load`] might give other prices, and costs no reading of them.
    pub fn stamp(config_dir: &Path) -> String {
        let file = std::fs::metadata(config_dir.join(USER_FILE)).ok();
        let changed = file.and_then(|file| jiff::Timestamp::try_from(file.modified().ok()?).ok());
        format!("{} {} {}", env!("CARGO_PKG_VERSION"), tables::read_on(), changed.unwrap_or_default())
    }

    /// When the built-in tables were read from their sources.
    pub fn read_on(&self) -> Date {
        tables::read_on()
    }

    pub fn user_file(&self) -> &Path {
        &self.user_file
    }

    /// `None` if the call has neither usage nor an estimate of it.
    pub fn cost(&self, exchange: &Exchange) -> Option<Cost> {
        let purchase = Purchase::of(exchange);
        let cost_of = |usage: &Usage| self.cost_of(usage, purchase);
        let reported = exchange.usage().map(cost_of);
        if reported.as_ref().is_some_and(|cost| cost.is_stated) {
            return reported;
        }
        let Some(tokens) = exchange.unreported else { return reported };
        let priced = reported.clone().unwrap_or_else(|| cost_of(&Usage::of(tokens)));
        let rates = priced.passes.first().copied().flatten().map(|(_, rates)| rates);
        Some(Cost {
            unreported: rates.map(|rates| (tokens, rates)),
            unpriced: priced.unpriced,
            ..reported.unwrap_or_default()
        })
    }

    /// The rates that another model would have had for a call: at the same host, or else at its maker's.
    pub fn rates_on(&self, model: &str, exchange: &Exchange) -> Option<Rates> {
        let usage = Usage::of(exchange.usage()?.first());
        let purchase = Purchase {
            model: Some(model),
            requested_model: None,
            requested_tier: None,
            ..Purchase::of(exchange)
        };
        let at_host = |host| Some(self.list_cost(&usage, Purchase { host, ..purchase }).passes[0]?.1);
        at_host(purchase.host).or_else(|| at_host(""))
    }

    /// The web searches of a request that called no model, at its model's price for them.
    pub fn searches(&self, side: &SideRequest) -> Option<f64> {
        let seller = Seller::of(side.place.split('/').next().unwrap_or_default(), None);
        let row = self.row(side.model.as_ref()?, &seller, TimeZone::UTC.to_datetime(side.at).date())?;
        Some(row.searches(side.web_searches))
    }

    pub fn cost_of(&self, usage: &Usage, purchase: Purchase<'_>) -> Cost {
        let listed = self.list_cost(usage, purchase);
        match usage.stated_cost {
            Some(dollars) if dollars.is_finite() && dollars >= 0.0 => listed.restated(usage, dollars),
            _ => listed,
        }
    }

    fn list_cost(&self, usage: &Usage, purchase: Purchase<'_>) -> Cost {
        let Purchase { host, model, requested_model, requested_tier, at } = purchase;
        let seller = Seller::of(host, requested_model.or(model));
        let row_of = |model| self.row(model, &seller, at.date());
        // A router takes `model:variant`, which has a price of its own, and its reply leaves the variant out.
        let variant = requested_model.filter(|id| id.rsplit_once(':').map(|(name, _)| name) == model);
        let own_row = variant.and_then(row_of).or_else(|| row_of(model?));
        let tier = match usage.tier.as_deref() {
            None if host == HOST_THAT_HIDES_THE_TIER => requested_tier,
            answered => answered,
        };
        let mut cost = Cost::default();
        for pass in &usage.passes {
            let name = pass.model.as_deref().or(model).unwrap_or("unknown model");
            let row = pass.model.as_deref().map_or(own_row, row_of);
            // A fast or priority request's advisor runs at its own usual speed.
            let tier = tier.filter(|&tier| pass.model.is_none() || tier == "batch");
            let terms = Terms { tier, us_only: usage.us_only, place: seller.place, at };
            let rates = row.and_then(|row| row.rates(pass.tokens, &terms));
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

    fn row(&self, model: &str, seller: &Seller<'_>, day: Date) -> Option<&Row> {
        let ids = id::spellings(model, seller.region);
        self.users_rows
            .row(&ids, day)
            .or_else(|| tables::named(seller.tables).find_map(|table| table.row(&ids, day)))
    }
}

#[cfg(test)]
mod tests;
