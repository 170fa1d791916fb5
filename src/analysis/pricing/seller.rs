//! Who bills a call and where it runs, as its host and its model's id show.

use super::id;
use crate::providers;

/// A user's gateway, and a transcript, name no seller. Only an id that belongs to one seller is priced there.
const WITHOUT_PROVIDER: &str = "makers,bedrock";
const GOVERNMENT: &str = "us-gov";

#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Place {
    Global,
    Regional,
    /// AWS GovCloud.
    Government,
}

pub(super) struct Seller<'a> {
    pub tables: &'static str,
    /// The cloud's region, where the host names one.
    pub region: Option<&'a str>,
    pub place: Place,
}

impl<'a> Seller<'a> {
    /// `model` is the id that was asked for, since a reply's id lacks Bedrock's prefix for an area.
    pub fn of(host: &'a str, model: Option<&str>) -> Self {
        let provider = providers::of(host);
        let region = provider.and_then(|provider| provider.wildcard(host));
        let area = model.and_then(id::area);
        let place = match area {
            _ if region.is_some_and(|region| region.starts_with(GOVERNMENT)) => Place::Government,
            Some(GOVERNMENT) => Place::Government,
            Some(id::GLOBAL) => Place::Global,
            Some(_) => Place::Regional,
            None if provider.is_some_and(|provider| provider.is_regional) => Place::Regional,
            None => Place::Global,
        };
        Self { tables: provider.map_or(WITHOUT_PROVIDER, |provider| provider.price_tables), region, place }
    }
}
