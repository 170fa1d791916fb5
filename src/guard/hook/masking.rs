//! Finds the values in a payload, applies the policy to each, and keeps the conversation's table of them.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use super::policy::Policy;
use super::recall;
use super::state::{Conversation, Values};
use crate::agent::hook::payload::PayloadText;
use crate::detect::{Detector, Entity, Finding, canonical, is_reserved, placeholders, redact};
use crate::failure::Result;
use crate::record::hook::{Action, HookEvent};
use crate::settings::{Direction, Settings};
use crate::terminal::grouped;

/// A host name has at most 253 bytes, and a user name may stand before it.
const MAX_AUTHORITY_BYTES: usize = 512;

pub struct Masking<'a> {
    pub settings: &'a Settings,
    pub detector: &'a Detector,
    pub options: MaskOptions<'a>,
}

pub struct MaskOptions<'a> {
    pub policy: Policy,
    /// For what stands from a given byte on: files that a client pasted into a prompt.
    pub attached: Option<(usize, Policy)>,
    /// The file that the text comes from, for the allowlist.
    pub path: Option<&'a Path>,
    /// The text has been through a hook already, which counted and reported what it let pass.
    pub already_scanned: bool,
    /// The text holds URLs to fetch. Their hosts learn nothing from their own names.
    pub fetches: bool,
    /// For a write: what its files hold now. Those values are not the model's doing.
    pub on_disk: &'a str,
}

impl MaskOptions<'_> {
    pub fn new(policy: Policy) -> Self {
        Self { policy, attached: None, path: None, already_scanned: false, fetches: false, on_disk: "" }
    }
}

#[derive(Default)]
pub struct MaskResult {
    /// For each piece, its text with placeholders, if it has any.
    pub redacted: Vec<Option<String>>,
    pub masked: Counts,
    pub refused: Counts,
    /// Values that passed, and that the person has not heard of yet.
    pub announced: Counts,
}

/// How many values of each entity.
#[derive(Default)]
pub struct Counts(BTreeMap<Entity, u64>);

impl Counts {
    fn add(&mut self, entity: Entity) {
        *self.0.entry(entity).or_default() += 1;
    }

    pub fn has_personal_data(&self) -> bool {
        self.0.keys().any(|entity| !entity.is_credential())
    }

    /// `1 SECRET, 2 EMAIL`, unless there are none.
    pub fn listed(&self) -> Option<String> {
        let mut counts: Vec<_> = self.0.iter().collect();
        counts.sort_by_key(|(entity, _)| !entity.is_credential());
        let parts: Vec<_> =
            counts.iter().map(|(entity, count)| format!("{} {entity}", grouped(**count))).collect();
        (!parts.is_empty()).then(|| parts.join(", "))
    }
}

impl Masking<'_> {
    pub fn apply(
        &self,
        pieces: &[PayloadText],
        conversation: &Conversation,
        record: &mut HookEvent,
    ) -> Result<MaskResult> {
        let mut findings: Vec<_> = pieces.iter().map(|piece| self.findings(piece)).collect();
        let is_shown = matches!(self.options.policy.direction, Direction::UserPrompt | Direction::Inbound);
        let shown = if is_shown && !self.options.already_scanned { pieces } else { &[] };
        let mut literals = shown.iter().flat_map(|piece| placeholders(piece.text.as_bytes())).peekable();
        let mut result = MaskResult { redacted: vec![None; pieces.len()], ..MaskResult::default() };
        if findings.iter().all(Vec::is_empty) && literals.peek().is_none() {
            return Ok(result);
        }
        let mut values = conversation.values()?;
        literals.for_each(|literal| values.reserve(literal.entity, literal.number));
        for (piece, findings) in pieces.iter().zip(&mut findings) {
            findings.retain(|finding| !self.is_no_news(finding, &piece.text, &values));
        }
        let mut state = PayloadState {
            values,
            record,
            result: &mut result,
            met: Default::default(),
            lengths: BTreeSet::new(),
            is_refused: false,
        };
        state.is_refused = findings.iter().flatten().any(|finding| self.action(finding) == Action::Refuse);
        for (index, (piece, findings)) in pieces.iter().zip(findings).enumerate() {
            state.result.redacted[index] = self.treat(piece.text.as_bytes(), findings, &mut state);
        }
        conversation.note_lengths(&state.lengths)?;
        state.values.save()?;
        Ok(result)
    }

    fn findings(&self, piece: &PayloadText) -> Vec<Finding> {
        let text = piece.text.as_bytes();
        let mut findings = match self.options.path {
            Some(path) => self.detector.scan_file_under(path, &piece.key, text),
            None => self.detector.scan_under(&piece.key, text),
        };
        findings.retain(|finding| {
            // Personal data that only a second scan finds is in paths, which the first scan left on purpose.
            let is_new = || finding.entity.is_credential() && self.action(finding) == Action::Mask;
            let is_host = self.options.fetches
                && !finding.entity.is_credential()
                && ends_in_host(&text[..finding.span.end]);
            let is_example =
                self.policy_at(finding).direction == Direction::Inbound && is_reserved(finding, text);
            !is_host
                && !is_example
                && (!self.options.already_scanned || is_new())
                && !self.settings.allows(self.detector, finding, text, self.options.path)
        });
        findings
    }

    /// Whether it is a value that the model wrote, coming back, or one that shim put back into a write.
    fn is_no_news(&self, finding: &Finding, text: &str, values: &Values) -> bool {
        let hash = || values.hash(finding.entity, &canonical(finding, text.as_bytes()));
        match self.policy_at(finding).direction {
            Direction::Inbound => values.was_written(hash()),
            Direction::LocalWrite if finding.entity.is_credential() => {
                self.options.on_disk.contains(&text[finding.span.clone()])
            }
            Direction::LocalWrite => values.has_number(hash()),
            _ => false,
        }
    }

    fn policy_at(&self, finding: &Finding) -> Policy {
        self.options
            .attached
            .filter(|(start, _)| finding.span.start >= *start)
            .map_or(self.options.policy, |(_, policy)| policy)
    }

    fn action(&self, finding: &Finding) -> Action {
        self.policy_at(finding).treatment(finding.entity).action
    }

    fn treat(&self, text: &[u8], mut findings: Vec<Finding>, state: &mut PayloadState) -> Option<String> {
        let mut numbers = Vec::new();
        findings.retain(|finding| {
            let number = self.treat_one(finding, text, state);
            numbers.extend(number);
            number.is_some()
        });
        let mut numbers = numbers.into_iter();
        let redacted =
            || redact(text, &findings, &self.settings.reveal, |_, _| numbers.next().unwrap_or_default());
        (!findings.is_empty()).then(redacted).map(|bytes| String::from_utf8_lossy(&bytes).into_owned())
    }

    /// The number of the placeholder that takes the finding's place, if one does.
    fn treat_one(&self, finding: &Finding, text: &[u8], state: &mut PayloadState) -> Option<u32> {
        let entity = finding.entity;
        let policy = self.policy_at(finding);
        let treatment = policy.treatment(entity);
        let value = canonical(finding, text);
        let hash = state.values.hash(entity, &value);
        let hides = matches!(treatment.action, Action::Mask | Action::Refuse);
        let is_typed = policy.direction == Direction::UserPrompt;
        // A credential that a person let through to the model is still kept from other hosts.
        let is_exempt = !is_typed && (!entity.is_credential() || policy.direction == Direction::Inbound);
        let is_echo = treatment.action == Action::ModelOutput && state.values.is_known(hash);
        if is_exempt && state.values.was_typed(hash) || is_echo {
            return None;
        }
        // Of all that is refused, only a prompt gets a redacted copy. That goes to disk, so it keeps no value.
        let is_copied = state.is_refused && self.options.policy.direction == Direction::UserPrompt;
        if state.is_refused && !hides {
            return is_copied.then(|| state.values.number(entity, hash));
        }
        if is_typed && !hides {
            state.values.note_typed(hash);
        }
        if !is_typed && policy.direction != Direction::Inbound && !hides && !state.values.has_number(hash) {
            state.values.note_written(hash);
        }
        if state.values.is_first(treatment.action, hash) {
            state.record.count(treatment.action, entity.name());
            if entity == Entity::Custom
                && let Some(name) = self.detector.rule(finding).name
            {
                state.record.count(Action::Custom, name);
            }
            if treatment.announced {
                state.result.announced.add(entity);
            }
        }
        if hides && state.met.insert(hash) {
            state.lengths.extend(recall::remember(
                entity,
                &value,
                &text[finding.span.clone()],
                &mut state.values,
            ));
            let counts = if treatment.action == Action::Mask {
                &mut state.result.masked
            } else {
                &mut state.result.refused
            };
            counts.add(entity);
        }
        (treatment.action == Action::Mask || is_copied).then(|| state.values.number(entity, hash))
    }
}

fn ends_in_host(text: &[u8]) -> bool {
    let is_boundary = |byte: &u8| byte.is_ascii_whitespace() || b"/?#".contains(byte);
    let length = text.iter().rev().take(MAX_AUTHORITY_BYTES).position(is_boundary);
    length.is_some_and(|length| text[..text.len() - length].ends_with(b"://"))
}

/// What one payload's findings share.
struct PayloadState<'a> {
    values: Values,
    record: &'a mut HookEvent,
    result: &'a mut MaskResult,
    met: foldhash::HashSet<super::state::Hash>,
    /// Those of the credentials that were hidden.
    lengths: BTreeSet<u8>,
    /// The payload is refused, so the values that would have passed go nowhere.
    is_refused: bool,
}
