//! What of a record may leave the machine. Each type that holds a name is spelled out field by field, so the
//! compiler asks here about any field that is added to one.

use foldhash::{HashMap, HashSet};

use crate::agent::Client;
use crate::record::{
    Block, BlockReason, Blocked, BlockedValue, Call, Chain, End, Entry, Fingerprint, Label, PartKind, Place,
    PlacedGap, Reply, Request, SideRequest, Start, Value,
};

/// Every file has this one name, so that files add up to one part.
const ANY_FILE: &str = "files (paths withheld)";
const ANY_INSTRUCTIONS: &str = "other instruction files";
const ANY_PROGRAM: &str = "other program";
const ANY_SOURCE: &str = "a source that is withheld";
/// An agent may load a skill by reading this file, in a folder that has the skill's name.
const SKILL_FILE: &str = "SKILL.md";
/// The one maker whose own ids have several slashes. They are priced only whole.
const PUBLIC_MODELS: &str = "accounts/fireworks/";

pub(super) struct Redaction {
    user: Option<Label>,
    has_paths: bool,
    /// Fingerprints only tell equal things from unequal ones, which ordinals do as well.
    ordinals: HashMap<Fingerprint, Fingerprint>,
    /// Those that the run has named so far.
    skills: HashSet<Label>,
}

impl Redaction {
    pub fn new(user: Option<Label>, has_paths: bool) -> Self {
        Self { user, has_paths, ordinals: HashMap::default(), skills: HashSet::default() }
    }

    pub fn entry(&mut self, entry: Entry) -> Option<Entry> {
        Some(match entry {
            Entry::Start(start) => Entry::Start(self.start(start)),
            Entry::Place(Place { from, branch, conversation }) => {
                Entry::Place(Place { from, branch, conversation })
            }
            Entry::Value(found) => Entry::Value(value(found)),
            Entry::Block(block) => Entry::Block(self.block(block)),
            Entry::Call(call) => Entry::Call(self.call(call)),
            Entry::Request(request) => Entry::Request(self.request(request)),
            Entry::Reply(reply) => Entry::Reply(self.reply(reply)),
            Entry::Counted(blocks) => Entry::Counted(blocks),
            Entry::Side(SideRequest { at, place, model, blocks, web_searches, saved_by_inner_run }) => {
                let (place, model) = (host(&place), self.model(model));
                Entry::Side(SideRequest { at, place, model, blocks, web_searches, saved_by_inner_run })
            }
            // The others name programs and local ports, and change no total.
            Entry::Gap(PlacedGap { gap, .. }) if !gap.is_loss() => return None,
            Entry::Gap(PlacedGap { gap, place }) => Entry::Gap(PlacedGap { gap, place: host(&place) }),
            Entry::Blocked(refused) => Entry::Blocked(blocked(refused)),
            // Other traffic says which sites the agent visited.
            Entry::End(End { seconds, exit_code, signal, .. }) => {
                Entry::End(End { seconds, exit_code, signal, ..End::default() })
            }
        })
    }

    fn start(&self, start: Start) -> Start {
        let unnamed = if self.has_paths { start.program } else { ANY_PROGRAM.into() };
        Start {
            at: start.at,
            program: start.client.clone().unwrap_or(unnamed),
            client: start.client,
            project: project_name(&start.project),
            tag: start.tag,
            user: self.user.clone(),
        }
    }

    fn block(&mut self, block: Block) -> Block {
        self.skills.extend(block.skill.clone());
        let name = match block.kind {
            PartKind::Tool | PartKind::ToolCall => block.name,
            _ if self.has_paths => block.name,
            PartKind::Instructions => block.name.as_ref().map(instructions),
            _ => None,
        };
        Block {
            id: block.id,
            section: block.section,
            kind: block.kind,
            name,
            server: block.server,
            file: block.file.map(|file| self.file(file)),
            files: block.files.into_iter().map(|file| self.file(file)).collect(),
            inner_tools: block.inner_tools,
            // A piece of a command line.
            program: None,
            skill: block.skill,
            next_skill: block.next_skill,
            subagent: block.subagent,
            task: block.task.map(|task| self.ordinal(task)),
            range: block.range.map(|range| self.ordinal(range)),
            link: block.link.map(|link| self.ordinal(link)),
            failed: block.failed,
            weight: block.weight,
            sizing: block.sizing,
            values: block.values,
        }
    }

    fn call(&mut self, call: Call) -> Call {
        Call {
            number: call.number,
            at: call.at,
            host: call.host,
            basis: call.basis,
            account: call.account.map(|account| self.ordinal(account)),
            model: self.model(call.model),
            conversation: call.conversation,
            agent_id: call.agent_id,
            agent_type: call.agent_type,
            purpose: call.purpose,
            saved_by_inner_run: call.saved_by_inner_run,
        }
    }

    fn request(&mut self, request: Request) -> Request {
        Request {
            number: request.number,
            bytes: request.bytes,
            model: self.model(request.model),
            tier: request.tier,
            base: request.base,
            blocks: request.blocks,
            top: request.top,
            aside: request.aside,
            chain: request.chain.map(|chain| Chain { after: self.ordinal(chain.after), ..chain }),
            caching: request.caching,
            settings: request.settings.into_iter().map(|(name, value)| (name, self.ordinal(value))).collect(),
            purpose: request.purpose,
            gap: request.gap,
        }
    }

    fn reply(&mut self, mut reply: Reply) -> Reply {
        for pass in reply.usage.iter_mut().flat_map(|usage| &mut usage.passes) {
            pass.model = self.model(pass.model.take());
        }
        Reply {
            number: reply.number,
            status: reply.status,
            first_token_ms: reply.first_token_ms,
            milliseconds: reply.milliseconds,
            id: reply.id.map(|id| self.ordinal(id)),
            organisation: reply.organisation.map(|organisation| self.ordinal(organisation)),
            model: self.model(reply.model),
            usage: reply.usage,
            stop_reason: reply.stop_reason,
            outcome: reply.outcome,
            miss: reply.miss,
            history_edited: reply.history_edited,
            blocks: reply.blocks,
            quota: reply.quota,
            gap: reply.gap,
        }
    }

    fn file(&self, path: Label) -> Label {
        let end = last_names(&path, 2);
        let folder = end.strip_suffix(SKILL_FILE).and_then(|rest| rest.strip_suffix(['/', '\\']));
        if self.has_paths {
            path
        } else if folder.is_some_and(|name| self.skills.contains(&end.piece(0..name.len()))) {
            end
        } else {
            ANY_FILE.into()
        }
    }

    /// A local server may name a model by the path of its weights, and a cloud by the account that it is in.
    fn model(&self, model: Option<Label>) -> Option<Label> {
        let is_path = |name: &str| {
            ["/", "~", ".", "arn:"].iter().any(|start| name.starts_with(start))
                || [".gguf", ".safetensors", ".bin"].iter().any(|end| name.ends_with(end))
                || name.contains('\\')
                || name.contains(":/")
                || name.matches('/').count() > 1 && !name.starts_with(PUBLIC_MODELS)
        };
        model.map(|name| if is_path(&name) && !self.has_paths { last_names(&name, 1) } else { name })
    }

    fn ordinal(&mut self, fingerprint: Fingerprint) -> Fingerprint {
        let next = self.ordinals.len() as Fingerprint + 1;
        *self.ordinals.entry(fingerprint).or_insert(next)
    }
}

/// A project goes by its folder's own name, also with paths, since each person keeps it in another place.
pub fn project_name(folder: &Label) -> Label {
    last_names(folder, 1)
}

/// What kind of value it is, and not which.
fn value(Value { id, entity, rule, vendor, .. }: Value) -> Value {
    Value { id, entity, rule, vendor, name: None, variable: None, file: None }
}

fn blocked(Blocked { at, place, reason }: Blocked) -> Blocked {
    let unnamed = |held: BlockedValue| BlockedValue { value: value(held.value), source: ANY_SOURCE.into() };
    let reason = match reason {
        BlockReason::Credentials(values) => {
            BlockReason::Credentials(values.into_iter().map(unnamed).collect())
        }
        BlockReason::Uninspected(gap) => BlockReason::Uninspected(gap),
    };
    Blocked { at, place: host(&place), reason }
}

/// The name of the file, if it is one that agents look for. A file that those import may have any name.
fn instructions(path: &Label) -> Label {
    let name = last_names(path, 1);
    let is_usual = name.split_once('.').is_some_and(|(stem, end)| {
        matches!(end, "md" | "local.md" | "override.md")
            && (stem == "AGENTS" || Client::from_id(&stem.to_ascii_lowercase()).is_some())
    });
    if is_usual { name } else { ANY_INSTRUCTIONS.into() }
}

fn host(place: &Label) -> Label {
    place.piece(0..place.find(['/', '?']).unwrap_or(place.len()))
}

fn last_names(path: &Label, count: usize) -> Label {
    let trimmed = path.trim_end_matches(['/', '\\']);
    let start = trimmed.rmatch_indices(['/', '\\']).nth(count - 1).map_or(0, |(at, _)| at + 1);
    if trimmed.is_empty() { path.clone() } else { path.piece(start..trimmed.len()) }
}
