//! `shim export --otlp`: each run that has ended and that the receiver has not had.

use serde_json::json;

use super::export::{Arguments, Outcome};
use super::output;
use crate::analysis::export::{Exporter, Outbox, Receipts, Span};
use crate::environment::Environment;
use crate::failure::{Failure, Result};
use crate::meter::otlp::{MAX_SPANS, Receiver, Sender};
use crate::meter::watch::variables::undoing;
use crate::record::store::Skipped;
use crate::terminal::counted;

pub struct Job<'a> {
    pub arguments: &'a Arguments,
    pub exporter: &'a Exporter<'a>,
    pub outbox: &'a Outbox,
    /// Is told of each run of which nothing is left to send.
    pub on_done: &'a dyn Fn(&str),
}

impl Job<'_> {
    pub fn run(&self, url: Option<&str>, ids: &[String], environment: &Environment) -> Result<Outcome> {
        let Arguments { dry_run, again, format, .. } = *self.arguments;
        // Inside a run, the proxy and the roots are that run's, which may end first.
        let environment = &environment.clone().with(undoing(environment));
        let receiver = Receiver::new(url, environment)?;
        let mut sender = Sender::new(&receiver, environment)?;
        let mut outcome = Outcome::default();
        outcome.destination = receiver.name();
        outcome.is_to_receiver = true;
        outcome.dry_run = dry_run;
        let mut receipts =
            if dry_run { self.outbox.peek(&receiver.name()) } else { self.outbox.lock(&receiver.name())? };
        if again {
            receipts.forget();
        }
        if dry_run {
            let request = json!({"url": receiver.name(), "header_names": sender.header_names(), "resource": sender.resource});
            outcome.show(format, request)?;
        }
        let advance = output::progress("Exporting runs {wide_bar} {pos} of {len}", ids.len() as u64);
        for id in ids {
            advance(1);
            let skipped_before = outcome.skipped.len();
            if receipts.has_all(id) {
                outcome.already_exported += 1;
            } else if self.exporter.store.is_live(id) {
                // A span cannot be mended later, and a turn's is not final until the run ends.
                outcome.still_running += 1;
                continue;
            } else if let Some(exported) = outcome.load(self.exporter, id) {
                let spans = exported.spans(self.exporter.prices);
                match self.send(id, &spans, &mut sender, &mut receipts, &mut outcome)? {
                    Some(failure) => outcome.skipped.push(Skipped { session: id.clone(), failure }),
                    None if spans.is_empty() => {}
                    None => {
                        outcome.runs += 1;
                        outcome.requests += exported.requests();
                    }
                }
            } else if self.exporter.since.is_some() {
                // It may only be outside the period.
                continue;
            }
            if outcome.skipped.len() == skipped_before {
                (self.on_done)(id);
            }
        }
        if outcome.rejected_spans > 0 {
            let rejected = counted(outcome.rejected_spans, "span");
            outcome
                .warnings
                .push(format!("The receiver rejected {rejected}. Once it would take them, use --again."));
        }
        Ok(outcome)
    }

    /// Gives the reason if the receiver refuses this run, and fails if it would take no other.
    fn send(
        &self,
        id: &str,
        spans: &[Span],
        sender: &mut Sender,
        receipts: &mut Receipts,
        outcome: &mut Outcome,
    ) -> Result<Option<Failure>> {
        let mut arrived = receipts.arrived(id).min(spans.len());
        for batch in spans[arrived..].chunks(MAX_SPANS) {
            if self.arguments.dry_run {
                batch.iter().try_for_each(|span| outcome.show(self.arguments.format, json!(span)))?;
            } else {
                let partial = match sender.send(batch) {
                    Ok(partial) => partial,
                    Err(refusal) if refusal.is_about_the_spans => return Ok(Some(refusal.failure)),
                    Err(undelivered) => return Err(undelivered.failure),
                };
                outcome.rejected_spans += partial.rejected_spans.min(batch.len() as u64);
                if !partial.message.is_empty() && outcome.warnings.is_empty() {
                    outcome.warnings.push(format!("The receiver says: {}", partial.message));
                }
            }
            arrived += batch.len();
            outcome.spans += batch.len() as u64;
            receipts.add(id, arrived, spans.len())?;
        }
        Ok(None)
    }
}
