//! Decides a tool call: values are put back into it, then it is judged for what it does and what it carries.

use super::{EventHandler, rewrite, shape};
use crate::agent::hook::event::{Answer, Capability, Change, EventKind, Tool};
use crate::agent::hook::payload::{self, PayloadText};
use crate::agent::tools::ToolKind;
use crate::detect::Detector;
use crate::failure::Result;
use crate::guard::hook::actions::{ActionChecker, Risk};
use crate::guard::hook::masking::MaskOptions;
use crate::guard::hook::policy::direction_of_call;
use crate::guard::hook::shell::{Effect, Script};
use crate::guard::hook::tool::text_on_disk;
use crate::guard::hook::write::{self, FileChange, FileScanner, Obstacle};
use crate::guard::hook::{malformed, message, protection, search};
use crate::json::Document;
use crate::record::hook::Action;
use crate::settings::Direction;

/// A call, and what is known of its effects.
struct Call<'a> {
    tool: &'a Tool<'a>,
    script: Script,
    files: &'a [Effect],
    changes: Vec<FileChange>,
    detector: &'a Detector,
    /// Its arguments as the model wrote them, if shim has put values back into them.
    typed: Option<String>,
}

/// The cause for the record, and the reason for the model.
type Refusal = (&'static str, String);

impl EventHandler<'_> {
    pub(super) fn call(
        &mut self,
        tool: &Tool,
        capability: Capability,
        result_is_hidden: bool,
    ) -> Result<Answer> {
        let (files, detector) = (self.files(tool), self.detector(Some(tool)));
        let restored = match self.restored(tool, &files, &detector)? {
            Ok(restored) => restored,
            Err(obstacle) => return Ok(self.refuse(not_restored(&obstacle))),
        };
        let typed = restored.is_some().then(|| tool.text());
        let document = restored.as_ref().map(|json| Document::parse(json.as_bytes()));
        let document = document.transpose().map_err(|cause| malformed(&cause))?;
        let tool = &Tool { input: document.as_ref().map_or(tool.input, Document::root), ..tool.clone() };
        let call = Call {
            tool,
            script: self.script(tool),
            files: &files,
            changes: FileChange::all(tool, &files, &self.project.folder, self.environment.home()),
            detector: &detector,
            typed,
        };
        let mut answer = match capability {
            Capability::GuardWrites => {
                self.refusal_of_loss(&call)?.map(|refusal| self.refuse(refusal)).unwrap_or_default()
            }
            _ => self.judge(&call, capability, result_is_hidden)?,
        };
        if let (Change::None, Some(json)) = (&answer.change, &restored) {
            answer.change = Change::Rewrite(json.clone());
        }
        Ok(answer)
    }

    fn puts_values_back(&self) -> bool {
        self.agent.hooks.takes_values_back
            && !matches!(self.event.kind, EventKind::Call { has_model_reviewer: true, .. })
    }

    fn restored(
        &self,
        tool: &Tool,
        files: &[Effect],
        detector: &Detector,
    ) -> Result<std::result::Result<Option<String>, Obstacle>> {
        if tool.kind != ToolKind::Write || !self.puts_values_back() {
            return Ok(Ok(None));
        }
        let scanner = FileScanner { detector, conversation: &self.conversation };
        write::restored_arguments(tool, files, &scanner, &self.project, self.environment.home())
    }

    fn refuse(&mut self, (cause, reason): Refusal) -> Answer {
        self.record.notes.clear();
        self.record.count(Action::Refuse, cause);
        Answer::refuse(reason)
    }

    fn judge(&mut self, call: &Call, capability: Capability, result_is_hidden: bool) -> Result<Answer> {
        let tool = call.tool;
        if let Some(refusal) = self.refusal_of_action(call)? {
            return Ok(self.refuse(refusal));
        }
        if result_is_hidden
            && matches!(tool.kind, ToolKind::Read | ToolKind::Search)
            && let Some(answer) = self.read_ahead(call)?
        {
            return Ok(answer);
        }
        let direction = direction_of_call(tool.kind);
        let pieces = payload::pieces(tool.input, shape(tool));
        let on_disk: String = call.changes.iter().map(|change| &*change.before).collect();
        let options = MaskOptions {
            path: call.files.first().map(|file| file.path.as_path()),
            fetches: tool.fetches(),
            on_disk: &on_disk,
            ..MaskOptions::new(self.policy(Some(tool), direction, capability))
        };
        let result = self.mask(&pieces, call.detector, options)?;
        if let Some(found) = result.refused.listed() {
            return Ok(Answer::refuse(message::call_refused(&found, &tool.name)));
        }
        Ok(Answer {
            to_model: result.masked.listed().as_deref().map(message::arguments_masked),
            to_person: result
                .announced
                .listed()
                .map(|found| message::call_passed(&found, &self.source(), direction)),
            change: rewrite(tool.input, &pieces, result.redacted),
        })
    }

    /// Refuses a call for what it does. No mode changes these.
    fn refusal_of_action(&mut self, call: &Call) -> Result<Option<Refusal>> {
        let folders = self.project.folders();
        if let Some(harm) =
            protection::threat(call.tool, &call.script, call.files, &folders, self.environment)
        {
            return Ok(Some(("self-protection", message::self_protection(&harm))));
        }
        if let Some(refusal) = self.refusal_of_loss(call)? {
            return Ok(Some(refusal));
        }
        let risks = self.risks(&call.script, call.files);
        risks.iter().for_each(|&risk| self.record.count(Action::Risky, risk.into()));
        Ok(self.refusal_of_risk(&risks))
    }

    fn risks(&self, script: &Script, files: &[Effect]) -> Vec<Risk> {
        let rules = &self.project.settings.action_guard;
        Vec::from_iter(ActionChecker::new(rules, &self.project.folder, self.environment).risks(script, files))
    }

    fn refusal_of_risk(&self, risks: &[Risk]) -> Option<Refusal> {
        let risk = *risks.iter().find(|risk| risk.is_refused(self.project.settings.action_guard.profile))?;
        Some((risk.into(), message::risk_refused(risk)))
    }

    /// Where only the plugin is asked before a read and it did not load, the read's result is withheld.
    pub(super) fn late_refusal_of_read(&mut self, tool: &Tool) -> Option<Answer> {
        let plugin = self.agent.hooks.optional_plugin()?;
        if tool.name != plugin.judges_calls_of || self.conversation.has_plugin() {
            return None;
        }
        let refusal = self.refusal_of_risk(&self.risks(&Script::default(), &self.files(tool)))?;
        Some(self.refuse(refusal))
    }

    /// Refuses a call that would lose a value that is kept from the model, or give it away.
    fn refusal_of_loss(&self, call: &Call) -> Result<Option<Refusal>> {
        let values = || self.conversation.values();
        if let Some(placeholder) =
            write::placeholder_used(call.tool, &call.script, call.files, call.detector, values)?
        {
            return Ok(Some((
                "placeholder-write",
                message::placeholder_write(&placeholder, self.puts_values_back()),
            )));
        }
        let scanner = FileScanner { detector: call.detector, conversation: &self.conversation };
        for change in call.changes.iter().filter(|_| self.keeps_credentials_from_model()) {
            // The client's own error would quote the text that it could not place, values and all.
            if call.typed.is_some() && (change.after.is_none() || change.is_ambiguous) {
                return Ok(Some(not_restored(&Obstacle::NoMatch)));
            }
            if let Some((entity, line)) = change.unseen_value_lost(&scanner, &self.project)? {
                return Ok(Some(("unseen-value", message::unseen_value(entity, line))));
            }
            if let Some(typed) = &call.typed
                && change.lays_a_credential_bare(&scanner, typed)?
            {
                return Ok(Some(not_restored(&Obstacle::Exposed)));
            }
        }
        Ok(None)
    }

    /// Where no hook sees what a read or a search shows, the files are read here first.
    fn read_ahead(&mut self, call: &Call) -> Result<Option<Answer>> {
        let mut paths: Vec<_> = call.files.iter().map(|file| file.path.clone()).collect();
        if paths.is_empty() && call.tool.kind == ToolKind::Search {
            paths.push(self.project.folder.clone());
        }
        let shown = paths.into_iter().flat_map(|path| match text_on_disk(&path) {
            Some(text) => vec![(path, text)],
            None => search::matches(call.tool, &path),
        });
        for (path, text) in shown {
            let policy = self.policy(Some(call.tool), Direction::Inbound, Capability::Refuse);
            let options = MaskOptions { path: Some(&path), ..MaskOptions::new(policy) };
            let result = self.mask(&[PayloadText::detached(text)], call.detector, options)?;
            if let Some(found) = result.refused.listed() {
                return Ok(Some(Answer::refuse(message::read_refused(
                    &found,
                    &self.project.scrubber().path(&path),
                ))));
            }
        }
        Ok(None)
    }
}

fn not_restored(obstacle: &Obstacle) -> Refusal {
    ("placeholder-write", message::not_restored(obstacle))
}
