//! What a reader must know before trusting a report. Each sentence ends with what to do.

use crate::analysis::report::{Summary, UsageStatus};
use crate::record::PlacedGap;
use crate::terminal::{counted, dollars};

/// How many requests a warning names by number.
const NAMED: usize = 4;

pub fn warnings(summary: &Summary) -> Vec<String> {
    let mut warnings = Vec::new();
    if !summary.certificate_refusals.is_empty() {
        let hosts = summary.certificate_refusals.join(", ");
        warnings.push(format!(
            "A client refused shim's certificate for {hosts}, so those calls failed. Have it trust the file that SSL_CERT_FILE or NODE_EXTRA_CA_CERTS names under watch."
        ));
    } else if summary.requests + summary.blocked.requests == 0
        && summary.gaps.is_empty()
        && summary.seconds.is_some()
    {
        warnings.push(nothing_measured(summary).to_owned());
    }
    warnings.extend(
        summary
            .error_kinds
            .iter()
            .map(|row| format!("{} failed: {}. {}", requests(&row.requests), row.error, row.fix)),
    );
    warnings.extend(summary.gaps.iter().map(|row| match &row.place {
        Some(place) => PlacedGap { gap: row.gap, place: place.clone() }.sentence(),
        None => format!("{} {}", requests(&row.requests), row.explanation),
    }));
    let partial: Vec<_> = summary
        .exchanges
        .iter()
        .filter(|row| row.usage_status == UsageStatus::Partial)
        .map(|row| row.request)
        .collect();
    if !partial.is_empty() {
        warnings.push(format!(
            "{} ended before the final usage. Treat the output as a floor.",
            requests(&partial)
        ));
    }
    let approximate = &summary.approximate;
    if approximate.estimated_spend_usd > 0.0 {
        warnings.push(format!(
            "The spend includes ~{} for requests that ended early, estimated from their text. Check it against your bill.",
            dollars(approximate.estimated_spend_usd)
        ));
    }
    if !approximate.unpriced_models.is_empty() {
        let models = approximate.unpriced_models.join(", ");
        warnings.push(format!(
            "Spend is incomplete. Unpriced: {models}. Add a [[model]] with ids, input and output to {}.",
            summary.prices_file
        ));
    }
    if approximate.prices_stale && approximate.spend_usd > approximate.stated_spend_usd {
        warnings.push(format!(
            "Prices were read on {}. Upgrade shim, or put newer ones in {}.",
            approximate.priced_on, summary.prices_file
        ));
    }
    if summary.unreadable_lines > 0 {
        warnings.push(format!(
            "{} of this run's record could not be read. Treat the totals as a floor.",
            counted(summary.unreadable_lines, "line")
        ));
    }
    warnings
}

fn nothing_measured(summary: &Summary) -> &'static str {
    if summary.other_traffic.is_empty() {
        "Nothing was measured: no traffic came through the proxy. If the command did call a model, have it use HTTPS_PROXY, or name its local model's address with --host."
    } else {
        "Nothing was measured: none of the traffic was a model call to a host that shim knows. If one of these hosts is your gateway, add it with --host."
    }
}

/// `Request 3`, `Requests 3, 5`, `9 requests (3, 5, 6, 8, …)`.
fn requests(numbers: &[u32]) -> String {
    let named = numbers.iter().take(NAMED).map(u32::to_string).collect::<Vec<_>>().join(", ");
    match numbers.len() {
        1 => format!("Request {named}"),
        ..=NAMED => format!("Requests {named}"),
        all => format!("{} ({named}, …)", counted(all as u64, "request")),
    }
}
