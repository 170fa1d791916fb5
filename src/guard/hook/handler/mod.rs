//! Decides one event: what is changed or refused, who is told what, and what is recorded.

mod call;

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::time::Instant;

use super::markers::{self, Marker};
use super::masking::{MaskOptions, MaskResult, Masking};
use super::policy::Policy;
use super::shell::{Access, Effect, Script, among};
use super::state::{self, Conversation};
use super::tool::named_path;
use super::write::FileScanner;
use super::{diet, message, parents, recall, source, unseen};
use crate::agent::HookedAgent;
use crate::agent::hook::event::{Answer, Capability, Change, Event, EventKind, Origin, Tool};
use crate::agent::hook::payload::{self, PayloadText, Shape};
use crate::agent::tools::{Subject, ToolKind};
use crate::detect::{Detector, Entity, placeholders};
use crate::environment::{Environment, UNDER_WATCH};
use crate::failure::{Failure, Result};
use crate::json::Value;
use crate::project::Project;
use crate::record::Label;
use crate::record::hook::{Action, HookEvent, HookSummary};
use crate::record::store::Store;
use crate::settings::{Direction, Markers, Mode, Settings};
use crate::terminal::printable;

pub struct EventHandler<'a> {
    agent: HookedAgent,
    event: &'a Event<'a>,
    environment: &'a Environment,
    project: Project,
    /// The folder in which the conversation began.
    first_folder: PathBuf,
    /// What is wrong with the user's settings, which the built-in ones then stand in for.
    settings_failure: Option<Failure>,
    store: Store,
    conversation: Conversation,
    record: HookEvent,
}

impl<'a> EventHandler<'a> {
    pub fn new(
        agent: HookedAgent,
        event: &'a Event<'a>,
        environment: &'a Environment,
        load: super::Loader,
    ) -> Self {
        let cwd = environment.cwd().join(&*event.cwd);
        let store = Store::new(&environment.state_dir());
        let conversation = Conversation::new(&store, &event.conversation, event.transcript.as_deref());
        let named = HookedAgent::all().find_map(|agent| environment.var(agent.hooks.project_variable?));
        let first_folder =
            named.map(PathBuf::from).or_else(|| conversation.first_folder()).unwrap_or(cwd.clone());
        let (settings, settings_failure) = match load(environment) {
            Ok(settings) => (settings, None),
            Err(failure) => (Settings::default(), Some(failure)),
        };
        let project = Project::open_from(settings, &cwd, &first_folder, environment)
            .with_own_tokens(crate::agent::own_tokens());
        let record = HookEvent::new(agent.id().into());
        Self {
            agent,
            event,
            environment,
            project,
            first_folder,
            settings_failure,
            store,
            conversation,
            record,
        }
    }

    pub fn decide(mut self, started: Instant) -> Answer {
        // Broken settings may have asked for the ledger, and a sweep cannot be undone.
        let ledger = self.project.settings.ledger || self.settings_failure.is_some();
        if matches!(self.event.kind, EventKind::End) || self.conversation.is_new() {
            state::sweep(&self.store, ledger);
        }
        if self.conversation.is_new() {
            self.conversation.note_first_folder(&self.first_folder);
        }
        self.record.conversation = self.project.scrubber().label(&printable(&self.event.conversation));
        let decided = match &self.event.kind {
            EventKind::Prompt { text, attached_at, capability } => {
                self.prompt(*text, *attached_at, *capability)
            }
            EventKind::Call { tool, capability, result_is_hidden, .. } => {
                self.call(tool, *capability, *result_is_hidden)
            }
            EventKind::Inbound { origin, text, capability } => self.inbound(origin, *text, *capability),
            EventKind::Stop { reply } => self.reply(*reply),
            EventKind::End => {
                // Under `shim watch` the report comes after the client has ended.
                self.conversation.end(ledger || self.environment.var(UNDER_WATCH).is_some());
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
        self.record.count(Action::NotInspected, failure.code.into());
        self.record.source = self.event.kind.noun().into();
        let answer = message::uninspected(&self.event.kind, failure);
        self.finish(answer, started)
    }

    fn finish(mut self, mut answer: Answer, started: Instant) -> Answer {
        self.record.micros = started.elapsed().as_micros() as u64;
        if matches!(self.event.kind, EventKind::Stop { .. }) {
            let news = self.summary_if_changed();
            self.record.shown = news.is_some();
            answer = Answer::tell(news.as_ref().map(message::summary));
        }
        // A record that cannot be written must not cost the answer.
        let _ = self.store.append_hook_event(&self.event.conversation, &self.record);
        answer
    }

    /// The conversation's summary, if something has happened since it was last shown.
    fn summary_if_changed(&self) -> Option<HookSummary> {
        let mut log = self.store.hook_log(&self.event.conversation).ok()?;
        log.events.push(self.record.clone());
        let mut unshown = log.events.iter().rev().take_while(|event| !event.shown);
        if unshown.any(|event| !event.notes.is_empty()) { HookSummary::of(&[log]) } else { None }
    }

    fn source(&self) -> Label {
        source::label(&self.event.kind, &self.project, self.environment.home())
    }

    /// The shell command in a call, which is empty if there is none.
    fn script(&self, tool: &Tool) -> Script {
        let Some(command) = tool.command() else { return Script::default() };
        Script::parse(&command, &tool.folder(&self.project.folder), self.environment)
    }

    fn files(&self, tool: &Tool) -> Vec<Effect> {
        tool.effects(&self.project.folder, self.environment.home())
    }

    fn detector(&self, tool: Option<&Tool>) -> Detector {
        self.project.detector_for(&self.names(tool))
    }

    /// The names that the settings may use for this event, the most particular first.
    fn names<'b>(&'b self, tool: Option<&'b Tool>) -> Vec<&'b str> {
        tool.map(|tool| &*tool.name).into_iter().chain([&*self.event.name]).collect()
    }

    fn policy(&self, tool: Option<&Tool>, direction: Direction, capability: Capability) -> Policy {
        let kind = tool.map(|tool| tool.kind);
        Policy::new(&self.project.settings, &self.names(tool), direction, kind, capability)
    }

    fn mask(
        &mut self,
        pieces: &[PayloadText],
        detector: &Detector,
        options: MaskOptions,
    ) -> Result<MaskResult> {
        let masking = Masking { settings: &self.project.settings, detector, options };
        masking.apply(pieces, &self.conversation, &mut self.record)
    }

    fn prompt(&mut self, text: Value, attached_at: Option<usize>, capability: Capability) -> Result<Answer> {
        if let Some(failure) = self.settings_failure.as_ref().or(self.project.policy_failure.as_ref()) {
            return Ok(Answer::refuse(message::broken_settings(failure)));
        }
        if self.event.from_plugin {
            self.conversation.note_plugin();
        }
        if let Some(places) = self.unseen_credentials() {
            self.record.count(Action::Refuse, "unseen-file");
            return Ok(Answer::refuse(message::unseen_file(&places, self.agent.title())));
        }
        let pieces = payload::pieces(text, Shape::Fixed);
        let attached = attached_at.map(|start| (start, self.policy(None, Direction::Inbound, capability)));
        let policy = self.policy(None, Direction::UserPrompt, capability);
        let options = MaskOptions { attached, ..MaskOptions::new(policy) };
        let result = self.mask(&pieces, &self.detector(None), options)?;
        if let Some(found) = result.refused.listed() {
            let copy =
                self.conversation.keep_copy(&result.redacted.into_iter().flatten().collect::<String>())?;
            return Ok(Answer::refuse(message::prompt_stopped(&found, &copy)));
        }
        let masked = result.masked.listed();
        Ok(Answer {
            to_model: masked.as_deref().map(|found| message::masked_for_model(found, self.agent)),
            to_person: message::about_prompt(masked, result.announced.listed()),
            change: rewrite(text, &pieces, result.redacted),
        })
    }

    /// Where the client would send a credential that no hook can mask.
    fn unseen_credentials(&self) -> Option<Vec<String>> {
        let is_checked_by_plugin = !self.event.from_plugin && self.conversation.has_plugin();
        if is_checked_by_plugin || !self.keeps_credentials_from_model() {
            return None;
        }
        let lines =
            if self.agent.hooks.unseen.options.is_empty() { Vec::new() } else { parents::command_lines() };
        Some(unseen::places_of_credentials(self.agent, &self.project, &lines, self.environment))
            .filter(|places| !places.is_empty())
    }

    fn keeps_credentials_from_model(&self) -> bool {
        self.policy(None, Direction::Inbound, Capability::Rewrite).treatment(Entity::Secret).action
            == Action::Mask
    }

    fn inbound(&mut self, origin: &Origin, text: Value, capability: Capability) -> Result<Answer> {
        if capability == Capability::Plugin && self.conversation.has_plugin() {
            return Ok(Answer::default());
        }
        if let Origin::Tool(tool) = origin
            && let Some(answer) = self.late_refusal_of_read(tool)
        {
            return Ok(answer);
        }
        let (tool, path) = match origin {
            Origin::Tool(tool) | Origin::Rendered(tool) => {
                (Some(tool), self.files(tool).pop().map(|file| file.path).or_else(|| self.printed_file(tool)))
            }
            Origin::File(path) => (None, Some(self.project.folder.join(&**path))),
            Origin::Client(_) | Origin::Other(_) => (None, None),
        };
        let pieces = payload::pieces(text, tool.map_or(Shape::Fixed, shape));
        let already_scanned = match origin {
            // No command hook looks at the result of a write, which may quote a value that shim put back.
            Origin::Rendered(tool) => tool.kind != ToolKind::Write,
            _ => matches!(origin, Origin::Client(_)),
        };
        let detector = self.detector(tool);
        let mut known = recall::masked_before(pieces.iter().map(|piece| &*piece.text), &self.conversation)?;
        if let (Origin::Tool(Tool { kind: ToolKind::Write, .. }), Some(path)) = (origin, &path) {
            known.extend(
                FileScanner { detector: &detector, conversation: &self.conversation }.credentials(path)?,
            );
        }
        let detector = detector.with_known(known);
        let policy = self.policy(tool, Direction::Inbound, capability);
        let options = MaskOptions { path: path.as_deref(), already_scanned, ..MaskOptions::new(policy) };
        let mut result = self.mask(&pieces, &detector, options)?;
        if let Some(found) = result.refused.listed() {
            return Ok(Answer::refuse(message::read_refused(&found, "the file")));
        }
        if let Origin::Tool(tool) = origin
            && capability == Capability::Rewrite
            && self.may_shrink(tool, path.is_some())
        {
            self.shrink(&pieces, &mut result.redacted);
        }
        if result.masked.has_personal_data() {
            let shown = tool.into_iter().flat_map(|tool| Vec::from_iter(self.script(tool).effects()));
            let shown = shown.filter(|effect| effect.access == Access::Show).map(|effect| effect.path);
            shown.chain(path).for_each(|file| self.conversation.note_source(&file, &self.project.scrubber()));
        }
        let masked =
            result.masked.listed().map(|found| message::masked_result(&found, capability, self.agent));
        let notes = [masked, self.note_on_search(origin)?, self.flag_markers(origin, &pieces)];
        let notes: Vec<_> = notes.into_iter().flatten().collect();
        Ok(Answer {
            to_model: (!notes.is_empty()).then(|| notes.join(" ")),
            to_person: result.announced.listed().map(|found| message::reached_model(&found, &self.source())),
            change: rewrite(text, &pieces, result.redacted),
        })
    }

    /// The file that a command does nothing but print, which is how some agents read.
    fn printed_file(&self, tool: &Tool) -> Option<PathBuf> {
        let file = Subject::of(&tool.name, tool.input, "").file.filter(|_| tool.kind == ToolKind::Shell)?;
        Some(named_path(&file, &tool.folder(&self.project.folder), self.environment.home()))
    }

    /// A search for a placeholder runs and finds nothing, which a model would take for an answer.
    fn note_on_search(&self, origin: &Origin) -> Result<Option<String>> {
        let arguments = match origin {
            Origin::Tool(tool) if !matches!(tool.kind, ToolKind::Write | ToolKind::Other) => tool.text(),
            _ => return Ok(None),
        };
        let mut used = placeholders(arguments.as_bytes()).peekable();
        let Some(values) = used.peek().map(|_| self.conversation.values()).transpose()? else {
            return Ok(None);
        };
        let issued = used.find(|placeholder| values.was_issued(placeholder.entity, placeholder.number));
        Ok(issued.map(|placeholder| message::placeholder_searched(&arguments[placeholder.span])))
    }

    /// An edit must match the file on disk, so a result that shows a file keeps its layout.
    fn may_shrink(&self, tool: &Tool, names_a_file: bool) -> bool {
        let is_file_tool = match tool.kind {
            ToolKind::Read | ToolKind::Search | ToolKind::Write => true,
            ToolKind::Mcp => tool.name.to_ascii_lowercase().contains("file"),
            _ => false,
        };
        let script = self.script(tool);
        let prints_a_file = script.effects().any(|effect| effect.access == Access::Show)
            || script.steps.iter().any(|step| step.is("git") && among(step.verb(), "show cat-file"))
            // A formatter is run for its layout.
            || script.steps.iter().any(|step| step.is("prettier biome dprint"));
        let mode = self.project.settings.mode_for(&self.names(Some(tool)), Direction::Inbound, Mode::Enforce);
        mode > Mode::Observe && !is_file_tool && !names_a_file && !prints_a_file
    }

    fn shrink(&mut self, pieces: &[PayloadText], changed: &mut [Option<String>]) {
        for (piece, changed) in pieces.iter().zip(changed) {
            let text = changed.as_deref().unwrap_or(&piece.text);
            if let Some(shorter) = diet::shrunk(text, &self.project.settings.diet) {
                self.record.bytes_saved += (text.len() - shorter.len()) as u64;
                *changed = Some(shorter);
            }
        }
    }

    /// Records the markers, and gives what the model is told of them.
    fn flag_markers(&mut self, origin: &Origin, pieces: &[PayloadText]) -> Option<String> {
        let mut found: BTreeSet<_> = match origin {
            Origin::Tool(_) | Origin::File(_) => {
                pieces.iter().flat_map(|piece| markers::find(&piece.text)).collect()
            }
            _ => return None,
        };
        // Clients frame files, and what they hand to shim's plugin, with system tags of their own.
        found.retain(|marker| *marker != Marker::SystemImpersonation || !self.event.from_plugin);
        found.iter().for_each(|marker| self.record.count(Action::Marker, marker.into()));
        (self.project.settings.markers == Markers::Note && !found.is_empty())
            .then(|| message::markers(&found))
    }

    fn reply(&mut self, reply: Value) -> Result<Answer> {
        let policy = self.policy(None, Direction::ModelOutput, Capability::Nothing);
        self.mask(&payload::pieces(reply, Shape::Fixed), &self.detector(None), MaskOptions::new(policy))?;
        Ok(Answer::default())
    }
}

fn shape(tool: &Tool) -> Shape {
    if tool.kind == ToolKind::Mcp { Shape::Free } else { Shape::Fixed }
}

fn rewrite(value: Value, pieces: &[PayloadText], changed: Vec<Option<String>>) -> Change {
    let mut changes = pieces.iter().zip(changed).filter_map(|(piece, text)| Some((piece, text?))).peekable();
    if changes.peek().is_some() { Change::Rewrite(payload::spliced(value, changes)) } else { Change::None }
}
