//! Decides one event: what is changed or refused, who is told what, and what is recorded.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::time::Instant;

use super::actions::Guard;
use super::markers::{self, Marker};
use super::masking::{Masking, Outcome};
use super::policy::{Direction, Policy};
use super::shell::{Access, Effect, Script, among};
use super::state::{Action, Conversation, Record, Records};
use super::tool::text_on_disk;
use super::{diet, message, protection, source, write_back};
use crate::agent::hook::event::Tool;
use crate::agent::hook::event::{Answer, Capability, Change, Event, EventKind, Origin};
use crate::agent::hook::payload::{self, Piece, Shape};
use crate::agent::tools::ToolKind;
use crate::agent::{Client, HookedAgent};
use crate::detect::Detector;
use crate::environment::Environment;
use crate::failure::{Failure, Result};
use crate::json::Value;
use crate::project::Project;
use crate::settings::{Markers, Mode, Settings};
use crate::terminal::clipped;

/// Clients' ids are UUIDs or shorter.
const MAX_ID_COLUMNS: usize = 128;

pub struct EventHandler<'a> {
    event: &'a Event<'a>,
    environment: &'a Environment,
    cwd: PathBuf,
    project: Project,
    /// What is wrong with the user's settings, which the built-in ones then stand in for.
    broken: Option<Failure>,
    records: Records,
    conversation: Conversation,
    record: Record,
}

impl<'a> EventHandler<'a> {
    pub fn new(
        client: Client,
        event: &'a Event<'a>,
        environment: &'a Environment,
        load: super::Loader,
    ) -> Self {
        let cwd = environment.cwd().join(&*event.cwd);
        let records = Records::new(environment);
        let transcript = event.transcript.as_deref().map(PathBuf::from);
        let conversation = records.conversation(&event.conversation).with_transcript(transcript);
        let first = event.from_plugin.then(|| conversation.first_folder()).flatten();
        let named = HookedAgent::all()
            .find_map(|agent| environment.var(agent.hooks.project_variable?))
            .map(PathBuf::from);
        let (settings, broken) = match load(environment) {
            Ok(settings) => (settings, None),
            Err(failure) => (Settings::default(), Some(failure)),
        };
        let project =
            Project::open_from(settings, &cwd, named.or(first).as_ref().unwrap_or(&cwd), environment);
        let record = Record::new(client, clipped(&event.conversation, MAX_ID_COLUMNS));
        Self { event, environment, cwd, project, broken, records, conversation, record }
    }

    pub fn decide(mut self, started: Instant) -> Answer {
        // Broken settings may have asked for the ledger, and a sweep cannot be undone.
        let ledger = self.project.settings.ledger || self.broken.is_some();
        if matches!(self.event.kind, EventKind::End) || self.conversation.is_new() {
            self.records.sweep(ledger);
        }
        let decided = match &self.event.kind {
            EventKind::Prompt { text, attached_at, capability } => {
                self.prompt(*text, *attached_at, *capability)
            }
            EventKind::Call { tool, capability, result_is_hidden } => {
                self.call(tool, *capability, *result_is_hidden)
            }
            EventKind::Inbound { origin, text, capability } => self.inbound(origin, *text, *capability),
            EventKind::Stop { reply } => self.reply(*reply),
            EventKind::End => {
                // Under `shim watch` the report comes after the client has ended.
                self.conversation.end(ledger || self.environment.var("SHIM_WATCH").is_some());
                return Answer::default();
            }
        };
        match decided {
            Ok(answer) => {
                if !self.record.notes.is_empty() {
                    self.record.source = self.source();
                }
                self.finish(answer, started)
            }
            Err(failure) => self.withhold(&failure, started),
        }
    }

    /// This must not use the detector, which may be what failed.
    pub fn withhold(mut self, failure: &Failure, started: Instant) -> Answer {
        self.record.notes.clear();
        self.record.count(Action::NotInspected, failure.code);
        self.record.source = self.event.kind.noun().into();
        let answer = message::uninspected(&self.event.kind, failure);
        self.finish(answer, started)
    }

    fn finish(mut self, mut answer: Answer, started: Instant) -> Answer {
        self.record.micros = started.elapsed().as_micros() as u64;
        if matches!(self.event.kind, EventKind::Stop { .. }) {
            let news = self.conversation.news(&self.record);
            self.record.shown = news.is_some();
            answer = Answer::tell(news.as_ref().map(message::summary));
        }
        self.conversation.append(&self.record);
        answer
    }

    fn source(&self) -> String {
        let source = source::label(&self.event.kind, &self.cwd, self.environment.home());
        source::cleaned(&source, &self.project.scrubber())
    }

    fn detector(&self, tool: &str) -> Detector {
        self.project.detector_for(&[tool, &self.event.name])
    }

    fn policy(&self, tool: Option<&Tool>, direction: Direction, capability: Capability) -> Policy {
        let names = [tool.map_or("", |tool| &tool.name), &self.event.name];
        Policy::new(&self.project.settings, names, direction, tool.map(|tool| tool.kind), capability)
    }

    fn mask(
        &mut self,
        pieces: &[Piece],
        detector: &Detector,
        policy: Policy,
        how: MaskOptions,
    ) -> Result<Outcome> {
        let MaskOptions { attached, path, second_look, fetches } = how;
        let masking = Masking {
            settings: &self.project.settings,
            detector,
            policy,
            attached,
            path,
            second_look,
            fetches,
        };
        masking.apply(pieces, &self.conversation, &mut self.record)
    }

    fn prompt(&mut self, text: Value, attached_at: Option<usize>, capability: Capability) -> Result<Answer> {
        if let Some(failure) = self.broken.as_ref().or(self.project.policy_failure.as_ref()) {
            return Ok(Answer::refuse(message::broken_settings(failure)));
        }
        if self.event.from_plugin {
            self.conversation.note_module(&self.cwd);
        }
        let pieces = payload::pieces(text, Shape::Fixed);
        let attached = attached_at.map(|start| (start, self.policy(None, Direction::Inbound, capability)));
        let policy = self.policy(None, Direction::UserPrompt, capability);
        let outcome = self.mask(
            &pieces,
            &self.detector(""),
            policy,
            MaskOptions { attached, ..MaskOptions::default() },
        )?;
        if let Some(found) = outcome.refused.listed() {
            let copy = self.records.keep_copy(&outcome.redacted.into_iter().flatten().collect::<String>())?;
            return Ok(Answer::refuse(message::prompt_stopped(&found, &copy)));
        }
        let masked = outcome.masked.listed();
        Ok(Answer {
            to_model: masked.as_deref().map(message::masked_for_model),
            to_person: message::about_prompt(masked, outcome.announced.listed()),
            change: rewrite(text, &pieces, outcome.redacted),
        })
    }

    fn call(&mut self, tool: &Tool, capability: Capability, result_is_hidden: bool) -> Result<Answer> {
        let parse = |command: Cow<str>| Script::parse(&command, &tool.folder(&self.cwd), self.environment);
        let script = tool.command().map(parse).unwrap_or_default();
        let files = tool.effects(&self.cwd, self.environment.home());
        let detector = self.detector(&tool.name);
        if let Some((cause, reason)) = self.objection(tool, &script, &files, &detector)? {
            self.record.notes.clear();
            self.record.count(Action::Refuse, cause);
            return Ok(Answer::refuse(reason));
        }
        if result_is_hidden
            && matches!(tool.kind, ToolKind::Read | ToolKind::Search)
            && let Some(answer) = self.read_ahead(tool, &files, &detector)?
        {
            return Ok(answer);
        }
        let direction = Direction::of_call(tool.kind);
        let pieces = payload::pieces(tool.input, shape(tool));
        let how = MaskOptions {
            path: files.first().map(|file| file.path.as_path()),
            fetches: tool.fetches(),
            ..MaskOptions::default()
        };
        let outcome = self.mask(&pieces, &detector, self.policy(Some(tool), direction, capability), how)?;
        if let Some(found) = outcome.refused.listed() {
            return Ok(Answer::refuse(message::call_refused(&found, &tool.name)));
        }
        Ok(Answer {
            to_model: outcome.masked.listed().as_deref().map(message::arguments_masked),
            to_person: outcome
                .announced
                .listed()
                .map(|found| message::call_passed(&found, &self.source(), direction)),
            change: rewrite(tool.input, &pieces, outcome.redacted),
        })
    }

    /// The cause and the reason, if the call is refused for what it does. No mode changes these.
    fn objection(
        &mut self,
        tool: &Tool,
        script: &Script,
        files: &[Effect],
        detector: &Detector,
    ) -> Result<Option<(&'static str, String)>> {
        if let Some(harm) =
            protection::objection(tool, script, files, &self.project.folders(), self.environment)
        {
            return Ok(Some(("self-protection", message::self_protection(&harm))));
        }
        let values = || self.conversation.values();
        if let Some(placeholder) = write_back::placeholder_used(tool, script, files, detector, values)? {
            return Ok(Some(("placeholder-write", message::placeholder_write(&placeholder))));
        }
        let rules = &self.project.settings.action_guard;
        for risk in Guard::new(rules, &self.cwd, self.environment).risks(script, files) {
            if risk.is_refused(rules.profile) {
                return Ok(Some((risk.name(), message::risk_refused(risk))));
            }
            self.record.count(Action::Risky, risk.name());
        }
        Ok(None)
    }

    /// Where no hook sees a file's content, the file is read here first.
    fn read_ahead(&mut self, tool: &Tool, files: &[Effect], detector: &Detector) -> Result<Option<Answer>> {
        for file in files {
            let pieces = Vec::from_iter(text_on_disk(&file.path).map(Piece::detached));
            let policy = self.policy(Some(tool), Direction::Inbound, Capability::Refuse);
            let outcome = self.mask(
                &pieces,
                detector,
                policy,
                MaskOptions { path: Some(&file.path), ..MaskOptions::default() },
            )?;
            if let Some(found) = outcome.refused.listed() {
                return Ok(Some(Answer::refuse(message::read_refused(&found))));
            }
        }
        Ok(None)
    }

    fn inbound(&mut self, origin: &Origin, text: Value, capability: Capability) -> Result<Answer> {
        if capability == Capability::Plugin && self.conversation.has_module() {
            return Ok(Answer::default());
        }
        let (tool, path) = match origin {
            Origin::Tool(tool) | Origin::Rendered(tool) => {
                (Some(tool), tool.effects(&self.cwd, self.environment.home()).pop().map(|file| file.path))
            }
            Origin::File(path) => (None, Some(self.cwd.join(&**path))),
            Origin::Client(_) | Origin::Other(_) => (None, None),
        };
        let pieces = payload::pieces(text, tool.map_or(Shape::Fixed, shape));
        let second_look = matches!(origin, Origin::Rendered(_) | Origin::Client(_));
        let (detector, policy) = (
            self.detector(tool.map_or("", |tool| &tool.name)),
            self.policy(tool, Direction::Inbound, capability),
        );
        let mut outcome = self.mask(
            &pieces,
            &detector,
            policy,
            MaskOptions { path: path.as_deref(), second_look, ..MaskOptions::default() },
        )?;
        if let Some(found) = outcome.refused.listed() {
            return Ok(Answer::refuse(message::read_refused(&found)));
        }
        if let Origin::Tool(tool) = origin
            && capability == Capability::Rewrite
            && self.may_shrink(tool, path.is_some())
        {
            self.shrink(&pieces, &mut outcome.redacted);
        }
        let masked = outcome.masked.listed().map(|found| message::masked_result(&found, capability));
        let notes: Vec<_> = masked.into_iter().chain(self.flag(origin, &pieces)).collect();
        Ok(Answer {
            to_model: (!notes.is_empty()).then(|| notes.join(" ")),
            to_person: outcome.announced.listed().map(|found| message::reached_model(&found, &self.source())),
            change: rewrite(text, &pieces, outcome.redacted),
        })
    }

    /// An edit must match the file on disk, so a result that shows a file keeps its layout.
    fn may_shrink(&self, tool: &Tool, names_a_file: bool) -> bool {
        let prints_a_file = |command: Cow<str>| {
            let script = Script::parse(&command, &tool.folder(&self.cwd), self.environment);
            let shows = |effect: Effect| effect.access == Access::Show;
            script.effects().any(shows)
                || script.steps.iter().any(|step| step.is("git") && among(step.verb(), "show cat-file"))
        };
        let reads_files = tool.kind == ToolKind::Mcp && tool.name.to_ascii_lowercase().contains("file");
        let mode = self
            .project
            .settings
            .mode_for(&[&tool.name, &self.event.name, Direction::Inbound.name()], Mode::Enforce);
        mode > Mode::Observe
            && !(matches!(tool.kind, ToolKind::Read | ToolKind::Search | ToolKind::Write)
                || names_a_file
                || reads_files)
            && !tool.command().is_some_and(prints_a_file)
    }

    fn shrink(&mut self, pieces: &[Piece], changed: &mut [Option<String>]) {
        for (piece, changed) in pieces.iter().zip(changed) {
            let text = changed.as_deref().unwrap_or(&piece.text);
            if let Some(shorter) = diet::shrunk(text, &self.project.settings.diet) {
                self.record.bytes_saved += (text.len() - shorter.len()) as u64;
                *changed = Some(shorter);
            }
        }
    }

    /// Records the markers, and gives what the model is told of them.
    fn flag(&mut self, origin: &Origin, pieces: &[Piece]) -> Option<String> {
        let mut found: BTreeSet<_> = match origin {
            Origin::Tool(_) | Origin::File(_) => {
                pieces.iter().flat_map(|piece| markers::find(&piece.text)).collect()
            }
            _ => return None,
        };
        // Clients frame files, and what they hand to shim's plugin, with system tags of their own.
        found.retain(|marker| *marker != Marker::SystemImpersonation || !self.event.from_plugin);
        found.iter().for_each(|marker| self.record.count(Action::Marker, marker.name()));
        (self.project.settings.markers == Markers::Note && !found.is_empty())
            .then(|| message::markers(&found))
    }

    fn reply(&mut self, reply: Value) -> Result<Answer> {
        let policy = self.policy(None, Direction::ModelOutput, Capability::Nothing);
        self.mask(&payload::pieces(reply, Shape::Fixed), &self.detector(""), policy, MaskOptions::default())?;
        Ok(Answer::default())
    }
}

/// The fields of [`Masking`] that most texts leave as they are.
#[derive(Default)]
struct MaskOptions<'a> {
    attached: Option<(usize, Policy)>,
    path: Option<&'a Path>,
    second_look: bool,
    fetches: bool,
}

fn shape(tool: &Tool) -> Shape {
    if tool.kind == ToolKind::Mcp { Shape::Free } else { Shape::Fixed }
}

fn rewrite(value: Value, pieces: &[Piece], changed: Vec<Option<String>>) -> Change {
    let mut changes = pieces.iter().zip(changed).filter_map(|(piece, text)| Some((piece, text?))).peekable();
    if changes.peek().is_some() { Change::Rewrite(payload::spliced(value, changes)) } else { Change::None }
}
