//! A path scan as SARIF 2.1.0, for code scanning services. Results have no snippet, which would be the value.

use std::collections::BTreeMap;
use std::path::Path;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde::Serialize;
use serde_json::value::{RawValue, to_raw_value};
use serde_json::{Value, json};

use super::{Hit, ScanReport};
use crate::detect::Severity;

const SCHEMA: &str =
    "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json";
const RESERVED: &AsciiSet =
    &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_').remove(b'~');

#[derive(Serialize)]
struct Log {
    #[serde(rename = "$schema")]
    schema: &'static str,
    version: &'static str,
    runs: [Run; 1],
}

#[derive(Serialize)]
struct Run {
    tool: Value,
    invocations: Value,
    /// As text, a result takes a tenth of the memory that it does as a tree.
    results: Vec<Box<RawValue>>,
}

/// `warnings` are sentences about the scan itself, such as an expired allowlist entry.
pub fn document(report: &ScanReport, warnings: &[String]) -> String {
    let rules: BTreeMap<_, _> = report.findings.iter().map(|found| (found.rule, found)).collect();
    let notification = |level, text: &str| json!({"level": level, "message": {"text": text}});
    let errors = report.errors.iter().map(|failure| notification("error", &failure.to_string()));
    let notifications: Vec<_> =
        errors.chain(warnings.iter().map(|text| notification("warning", text))).collect();
    let run = Run {
        tool: json!({"driver": {
            "name": "shim",
            "version": env!("CARGO_PKG_VERSION"),
            "rules": rules.into_values().map(rule).collect::<Vec<_>>(),
        }}),
        invocations: json!([{"executionSuccessful": report.unreadable == 0, "toolExecutionNotifications": notifications}]),
        results: report
            .findings
            .iter()
            .map(|found| to_raw_value(&result(found)).expect("JSON is JSON"))
            .collect(),
    };
    serde_json::to_string(&Log { schema: SCHEMA, version: "2.1.0", runs: [run] }).expect("JSON is JSON")
        + "\n"
}

fn rule(found: &Hit) -> Value {
    json!({
        "id": found.rule,
        "shortDescription": {"text": description(found)},
        "defaultConfiguration": {"level": level(found.severity).0},
        "properties": {"tags": ["security"], "security-severity": level(found.severity).1},
    })
}

fn result(found: &Hit) -> Value {
    let what = found.name.clone().unwrap_or_else(|| description(found));
    let advice =
        if found.entity.is_credential() { " Remove it, and rotate it if it was ever shared." } else { "" };
    json!({
        "ruleId": found.rule,
        "level": level(found.severity).0,
        "message": {"text": format!("{what} found.{advice}")},
        "locations": [{"physicalLocation": {
            "artifactLocation": {"uri": uri(&found.path)},
            "region": {"startLine": found.line},
        }}],
    })
}

fn description(found: &Hit) -> String {
    found.vendor.map_or_else(|| found.entity.to_string(), |vendor| format!("{vendor} credential"))
}

/// SARIF's level, and the score from which GitHub derives the same word as ours.
fn level(severity: Severity) -> (&'static str, &'static str) {
    match severity {
        Severity::Low => ("note", "2.0"),
        Severity::Medium => ("warning", "5.0"),
        Severity::High => ("error", "8.0"),
        Severity::Critical => ("error", "9.5"),
    }
}

fn uri(path: &str) -> String {
    let encoded = utf8_percent_encode(path, RESERVED).to_string();
    if Path::new(path).is_absolute() {
        format!("file:///{}", encoded.trim_start_matches('/'))
    } else {
        encoded
    }
}
