//! One whole watched run, and the questions that tests ask of it.

use std::path::PathBuf;

use serde_json::Value;

use crate::support::mock::{Client, Mock, Reply};
use crate::support::sandbox::Sandbox;
use crate::support::watch::{Watch, files_under};

pub struct Measured {
    pub sandbox: Sandbox,
    pub report: Value,
}

/// Runs `traffic` through a fresh `shim watch` to the mock.
#[track_caller]
pub fn measure(mock: &Mock, traffic: impl FnOnce(&Client)) -> Measured {
    let sandbox = Sandbox::new();
    let watch = Watch::start(&sandbox, mock);
    traffic(&watch.client);
    Measured { report: watch.report(), sandbox }
}

/// One request with one exact reply, which must reach the client unchanged.
#[track_caller]
pub fn measure_reply(url: &str, request: &Value, reply: Reply) -> Measured {
    let sent = reply.body();
    measure(&Mock::raw(move |_| reply.clone()), |client| assert!(client.post(url, request).body == sent))
}

impl Measured {
    /// The report as a person reads it, with its lines joined.
    pub fn text(&self) -> String {
        self.sandbox.shim(&["report"]).stdout.split_whitespace().collect::<Vec<_>>().join(" ")
    }

    #[track_caller]
    pub fn assert_says(&self, phrase: &str) {
        let text = self.text();
        assert!(text.to_lowercase().contains(&phrase.to_lowercase()), "no {phrase:?} in: {text}");
    }

    pub fn values(&self) -> Vec<Value> {
        list(&self.sandbox.shim(&["compare", "--json"]).json()["values"]).to_vec()
    }

    /// The report must count this many requests, errors and incomplete inspections.
    #[track_caller]
    pub fn assert_counts(&self, requests: u64, errors: u64, incomplete: u64) {
        let counts = ["requests", "errors", "inspection_incomplete"].map(|key| number(&self.report[key]));
        assert_eq!(counts, [requests, errors, incomplete], "{:#}", self.report);
    }

    pub fn exchange(&self, index: usize) -> &Value {
        &self.report["exchanges"][index]
    }

    /// Uncached input, cache reads, cache writes and output of the whole run.
    pub fn tokens(&self) -> [u64; 4] {
        ["uncached_input_tokens", "cache_read_input_tokens", "cache_creation_input_tokens", "output_tokens"]
            .map(|key| number(&self.report["exact"][key]))
    }

    pub fn section(&self, name: &str) -> u64 {
        number(&self.report["approximate"]["tokens_by_section"][name])
    }

    #[track_caller]
    pub fn assert_spend(&self, dollars: f64) {
        let spend = self.report["approximate"]["spend_usd"].as_f64();
        assert!(spend.is_some_and(|spend| (spend - dollars).abs() < 1e-6), "{spend:?} is not {dollars}");
    }
}

#[track_caller]
pub fn number(value: &Value) -> u64 {
    value.as_u64().unwrap_or_else(|| panic!("{value} is no count"))
}

#[track_caller]
pub fn list(value: &Value) -> &[Value] {
    value.as_array().unwrap_or_else(|| panic!("{value} is no list"))
}

/// The file of the only run in the sandbox.
pub fn run_file(sandbox: &Sandbox) -> PathBuf {
    let mut files = files_under(&sandbox.home());
    files.retain(|file| file.extension().is_some_and(|extension| extension == "jsonl"));
    assert_eq!(files.len(), 1, "{files:?}");
    files.remove(0)
}
