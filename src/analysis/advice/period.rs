//! The runs of a period, taken one at a time. Their traces go to a temporary file once they are many, so memory
//! does not grow with their number.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, BufReader, Read, Seek, Write};

use jiff::Timestamp;
use tempfile::SpooledTempFile;

use super::evidence::Evidence;
use super::lifetimes::Caches;
use super::quota::Quotas;
use super::target::{Target, TargetId};
use super::trace::Trace;
use super::tracer::{Names, Tracer};
use super::what_if::{Question, Questions};
use crate::agent::Client;
use crate::analysis::measure::Profile;
use crate::analysis::pricing::Prices;
use crate::failure::{Code, Failure, Result};
use crate::record::Run;

/// About 200,000 requests.
const MAX_BYTES_IN_MEMORY: usize = 16 << 20;

pub struct Period<'a> {
    pub runs: u64,
    pub spend_usd: f64,
    /// False if a model is unpriced or some usage is unknown.
    pub is_complete: bool,
    pub(super) prices: &'a Prices,
    pub(super) questions: Questions,
    pub(super) names: Names,
    pub(super) evidence: foldhash::HashMap<(Option<Client>, TargetId), BTreeMap<u32, Evidence>>,
    /// When a run with each set of built-in tools last began, for each client and place.
    pub(super) last_seen: foldhash::HashMap<(Option<Client>, u32), BTreeMap<u32, i64>>,
    /// When a change that took each target out was last undone. The runs before say nothing of what is sent now.
    pub(super) undone_ms: foldhash::HashMap<Target, i64>,
    pub runs_by_client: BTreeMap<&'static str, u64>,
    pub(super) quotas: Quotas,
    since: Option<Timestamp>,
    caches: Caches,
    traces: RefCell<SpooledTempFile>,
}

impl<'a> Period<'a> {
    pub fn new(since: Option<Timestamp>, questions: Vec<Question>, prices: &'a Prices) -> Self {
        Self {
            runs: 0,
            spend_usd: 0.0,
            is_complete: true,
            prices,
            questions: Questions(questions),
            names: Names::default(),
            evidence: Default::default(),
            last_seen: Default::default(),
            undone_ms: Default::default(),
            runs_by_client: BTreeMap::new(),
            quotas: Quotas::default(),
            since,
            caches: Caches::default(),
            traces: RefCell::new(SpooledTempFile::new(MAX_BYTES_IN_MEMORY)),
        }
    }

    /// Runs must come in the order in which they began.
    pub fn add(&mut self, run: &Run) -> Result<()> {
        let costs: Vec<_> = run.exchanges.iter().map(|exchange| self.prices.cost(exchange)).collect();
        let trace = Tracer {
            profile: &Profile::of(run, None),
            prices: self.prices,
            costs: &costs,
            questions: &self.questions,
            since: self.since,
            names: &mut self.names,
            caches: &mut self.caches,
        }
        .trace();
        let counted = run.exchanges.iter().zip(&costs).filter(|(exchange, _)| {
            !exchange.call.saved_by_inner_run && self.since.is_none_or(|since| exchange.call.at >= since)
        });
        let mut has_requests = false;
        for (exchange, cost) in counted {
            has_requests = true;
            self.is_complete &=
                !exchange.lacks_usage() && cost.as_ref().is_none_or(|cost| cost.unpriced.is_empty());
            // Each member of a team has a quota of their own, and those do not add up.
            if run.start.user.is_none() {
                self.quotas.add(trace.client, exchange, cost.as_ref().map_or(0.0, |cost| cost.total()));
            }
        }
        if !has_requests {
            return Ok(());
        }
        self.runs += 1;
        trace.client.inspect(|client| *self.runs_by_client.entry(client.title()).or_default() += 1);
        self.spend_usd += trace.spend();
        for &target in &trace.sent {
            let evidence =
                self.evidence.entry((trace.client, target)).or_default().entry(trace.place).or_default();
            evidence.add_run(target, self.names.targets.get(target), &trace);
        }
        let toolsets: BTreeSet<_> = trace.layouts.iter().map(|layout| layout.toolset).collect();
        let last_seen = self.last_seen.entry((trace.client, trace.place)).or_default();
        last_seen.extend(toolsets.into_iter().map(|toolset| (toolset, trace.started_ms)));
        let bytes = postcard::to_stdvec(&trace).map_err(spool_failed)?;
        let file = self.traces.get_mut();
        let length = (bytes.len() as u64).to_le_bytes();
        file.seek(io::SeekFrom::End(0))
            .and_then(|_| file.write_all(&[&length[..], &bytes].concat()))
            .map_err(spool_failed)
    }

    pub(super) fn each_trace(&self, mut visit: impl FnMut(&Trace)) -> Result<()> {
        let mut file = self.traces.borrow_mut();
        file.rewind().map_err(spool_failed)?;
        let (mut reader, mut length, mut bytes) = (BufReader::new(&mut *file), [0; 8], Vec::new());
        for _ in 0..self.runs {
            reader.read_exact(&mut length).map_err(spool_failed)?;
            bytes.resize(u64::from_le_bytes(length) as usize, 0);
            reader.read_exact(&mut bytes).map_err(spool_failed)?;
            visit(&postcard::from_bytes(&bytes).map_err(spool_failed)?);
        }
        Ok(())
    }
}

fn spool_failed(cause: impl std::fmt::Display) -> Failure {
    Failure::new(
        Code::OutputFailed,
        format!("Could not use a temporary file: {cause}."),
        "Make room in the temporary folder, or ask for a shorter --since.",
    )
}
