//! Makes a run's trace: where each thing that could be taken out stands in each request.

use foldhash::HashMap;
use jiff::Timestamp;

use super::lifetimes::Caches;
use super::target::{Numbered, Target, TargetId};
use super::trace::{Layout, Miss, Request, Role, Stretch, Trace};
use super::what_if::Questions;
use crate::agent::Client;
use crate::agent::fixes::{Fix, Waste};
use crate::agent::tools::{self, ToolKind};
use crate::analysis::measure::Profile;
use crate::analysis::pricing::{Cost, Prices};
use crate::record::{Block, BlockId, Cause, Exchange, Label, PartKind, Purpose, Rates, Section};

/// An instruction file is long past this weight, and its saving is for cutting it to that.
pub const LONG_INSTRUCTIONS: u32 = 5_000;

/// What the traces of one period share.
#[derive(Default)]
pub struct Names {
    pub targets: Numbered<Target>,
    pub places: Numbered<Label>,
    pub toolsets: Numbered<Vec<Label>>,
}

pub struct Tracer<'a> {
    pub profile: &'a Profile<'a>,
    pub prices: &'a Prices,
    pub costs: &'a [Option<Cost>],
    pub questions: &'a Questions,
    pub since: Option<Timestamp>,
    pub names: &'a mut Names,
    pub caches: &'a mut Caches,
}

/// What one target would do to one block.
#[derive(Clone, Copy)]
struct Cut {
    target: TargetId,
    /// Of the block's size, from its end.
    share: f64,
    /// Of the block's size again, taken from the end of what precedes the dialogue.
    share_elsewhere: f64,
}

impl Tracer<'_> {
    pub fn trace(mut self) -> Trace {
        let run = self.profile.run();
        let counts =
            |at, is_saved_inside: bool| !is_saved_inside && self.since.is_none_or(|since| at >= since);
        let searches = run.side_requests.iter().filter(|side| counts(side.at, side.saved_by_inner_run));
        let mut trace = Trace {
            client: run.start.client.as_deref().and_then(Client::from_id),
            other_spend: searches.filter_map(|side| self.prices.searches(side)).sum(),
            started_ms: run.start.at.as_millisecond(),
            ..Trace::default()
        };
        let is_counted: Vec<_> = run
            .exchanges
            .iter()
            .map(|exchange| counts(exchange.call.at, exchange.call.saved_by_inner_run))
            .collect();
        trace.place = self.names.places.number(run.start.user.as_ref().unwrap_or(&run.start.project).clone());
        // A server's instructions have its real name, where its tools have the one on the wire.
        let servers = run.blocks.iter().filter_map(|block| block.server.as_ref());
        let respelt =
            servers.filter(|name| spelt(name) != ***name).map(|name| (spelt(name), name.clone())).collect();
        let lacks_search = self.lacks_tool_search();
        let cuts: Vec<_> = run.blocks.iter().map(|block| self.cuts(block, lacks_search, &respelt)).collect();
        let mut misses = self.profile.misses().into_iter().peekable();
        let mut traced = vec![None; run.exchanges.len()];
        let mut tools = (Vec::new(), 0);
        self.caches.begin_run(self.profile);
        for (index, exchange) in run.exchanges.iter().enumerate() {
            let miss = misses.next_if(|miss| miss.exchange == index);
            let Some(cost) = &self.costs[index] else { continue };
            let Some(&Some((tokens, rates))) = cost.passes.first() else {
                trace.other_spend += if is_counted[index] { cost.total() } else { 0.0 };
                continue;
            };
            let places: Vec<_> = self.profile.places(index, tokens.input()).collect();
            let ends: Vec<_> = places.iter().map(|(id, place)| (*id, place.end)).collect();
            let reads = self.caches.look_up(self.profile, index, tokens, &ends);
            if !is_counted[index] {
                continue;
            }
            let layout = self.layout(&exchange.call.host, &places, &cuts, &mut tools);
            if trace.layouts.last() != Some(&layout) {
                trace.layouts.push(layout);
            }
            let has_tools = !tools.0.is_empty();
            let role = role(exchange, has_tools);
            let other_rates =
                self.questions.model_for(role).and_then(|model| self.prices.rates_on(model, exchange));
            let is_avoidable = |cause| !matches!(cause, Cause::Expired | Cause::Compacted);
            let request = Request {
                spend: cost.total(),
                tokens,
                rates: index_of(rates, &mut trace.rates),
                other_rates: other_rates.map(|rates| index_of(rates, &mut trace.rates)),
                layout: trace.layouts.len() as u32 - 1,
                role,
                previous: self.profile.previous(index).and_then(|before| traced[before]),
                reads,
                side_call: self.side_call(exchange.purpose(), has_tools),
                miss: miss.filter(|miss| is_avoidable(miss.cause)).map(|miss| Miss {
                    tokens: miss.tokens,
                    target: self.names.targets.number(Target::Miss(miss.cause)),
                    culprit: self.changed_tools(index, &cuts).filter(|_| miss.cause == Cause::ToolsChanged),
                }),
            };
            traced[index] = Some(trace.requests.len() as u32);
            trace.requests.push(request);
        }
        trace.sent = self.sent(&trace);
        trace.used = self.used(&trace.sent);
        trace
    }

    fn client(&self) -> Option<Client> {
        self.profile.run().start.client.as_deref().and_then(Client::from_id)
    }

    fn rows(&self) -> &'static [Fix] {
        self.client().and_then(|client| client.agent().fixes).map_or(&[], |fixes| fixes.rows)
    }

    fn target(&mut self, fix: &'static Fix, name: Option<&Label>) -> Option<TargetId> {
        let target = Target::Fix { client: self.client()?, row: fix.id.into(), name: name.cloned() };
        Some(self.names.targets.number(target))
    }

    fn lacks_tool_search(&self) -> bool {
        let run = self.profile.run();
        self.rows().iter().any(|fix| match fix.waste {
            Waste::NoToolSearch { search, host, deferred, .. } => {
                let has = |tool: &str| run.blocks.iter().any(|block| block.name.as_deref() == Some(tool));
                // A few tools that were picked on the command line leave the search out, whatever is set.
                let has_usual_tools = deferred.iter().filter(|tool| has(tool)).count() > deferred.len() / 3;
                run.exchanges.iter().all(|exchange| &*exchange.call.host == host)
                    && !has(search)
                    && has_usual_tools
            }
            _ => false,
        })
    }

    fn cuts(&mut self, block: &Block, lacks_search: bool, respelt: &HashMap<String, Label>) -> Vec<Cut> {
        let whole = |target| Cut { target, share: 1.0, share_elsewhere: 0.0 };
        let share_of = |weight: u32| f64::from(weight) / f64::from(block.weight.max(1));
        let mut cuts = Vec::new();
        for question in self.questions.naming(block, self.profile.part(block.id)) {
            cuts.push(whole(self.names.targets.number(Target::Asked(question))));
        }
        let is_tool = block.kind == PartKind::Tool;
        let server = block.server.as_ref().filter(|_| is_tool || block.kind == PartKind::McpServer);
        let server = server.map(|name| respelt.get(&**name).unwrap_or(name));
        let (name, listed) = (block.name.as_deref().unwrap_or_default(), block.skill.as_ref());
        let listed = listed.filter(|_| block.kind == PartKind::Skills);
        if block.kind == PartKind::Instructions
            && block.weight > LONG_INSTRUCTIONS
            && let Some(file) = &block.name
        {
            let target = self.names.targets.number(Target::Instructions(file.clone()));
            cuts.push(Cut { share: 1.0 - share_of(LONG_INSTRUCTIONS), ..whole(target) });
        }
        if let Some(server) =
            server.filter(|_| !self.rows().iter().any(|fix| matches!(fix.waste, Waste::McpServer)))
        {
            cuts.push(whole(self.names.targets.number(Target::Server(server.clone()))));
        }
        let goes_with = |skills: &[&str]| listed.is_some_and(|skill| skills.contains(&&**skill));
        let goes_with_a_tool = self
            .rows()
            .iter()
            .any(|fix| matches!(fix.waste, Waste::Tools { skills, .. } if goes_with(skills)));
        for fix in self.rows() {
            let (of, share, share_elsewhere) = match fix.waste {
                Waste::Tools { names, text_weight, .. } if is_tool && names.contains(&name) => {
                    (None, 1.0, if name == names[0] { share_of(text_weight) } else { 0.0 })
                }
                Waste::Tools { skills, .. } if goes_with(skills) => (None, 1.0, 0.0),
                Waste::InnerTool { inside, weight, outer_weight, .. }
                    if is_tool && name == inside && block.weight >= outer_weight =>
                {
                    (None, share_of(weight), 0.0)
                }
                Waste::McpServer if server.is_some() => (server, 1.0, 0.0),
                // A plugin's skill, whose name has a colon, is not governed by these settings.
                Waste::Skill if listed.is_some_and(|skill| !skill.contains(':')) && !goes_with_a_tool => {
                    (listed, 1.0, 0.0)
                }
                Waste::NoToolSearch { deferred, .. }
                    if lacks_search
                        && is_tool
                        && (server.is_some() || deferred.contains(&name))
                        && !self.is_called(name) =>
                {
                    (None, 1.0, 0.0)
                }
                Waste::LongResults { kind, over, left, .. }
                    if block.kind == PartKind::ToolResult
                        && block.weight > over
                        && self.answers(block, kind) =>
                {
                    (None, 1.0 - share_of(left), 0.0)
                }
                _ => continue,
            };
            cuts.extend(self.target(fix, of).map(|target| Cut { target, share, share_elsewhere }));
        }
        cuts
    }

    fn calls(&self) -> impl Iterator<Item = &Block> {
        self.profile.run().blocks.iter().filter(|block| block.kind == PartKind::ToolCall)
    }

    fn is_called(&self, tool: &str) -> bool {
        self.calls().any(|call| call.name.iter().chain(&call.inner_tools).any(|name| &**name == tool))
    }

    /// Whether a result is of a tool of that kind.
    fn answers(&self, result: &Block, kind: Option<ToolKind>) -> bool {
        let kind_of = |call: &Block| match &call.server {
            Some(_) => Some(ToolKind::Mcp),
            None => tools::built_in(call.name.as_deref()?),
        };
        kind.is_none() || self.profile.call(result.id).and_then(kind_of) == kind
    }

    /// `tools` is the last request's built-in tools and their number, which are mostly this one's too.
    fn layout(
        &mut self,
        host: &Label,
        places: &[(BlockId, std::ops::Range<u64>)],
        cuts: &[Vec<Cut>],
        tools: &mut (Vec<BlockId>, u32),
    ) -> Layout {
        let run = self.profile.run();
        let setup = places.iter().take_while(|(id, _)| !run.block(*id).kind.is_written_by_model());
        let is_setup = |kind: PartKind| !kind.is_dialogue() && kind != PartKind::Image;
        let end_of_last = |wanted: &dyn Fn(&Block) -> bool| {
            setup.clone().filter(|(id, _)| wanted(run.block(*id))).last().map_or(0, |(_, place)| place.end)
        };
        let setup_end = end_of_last(&|block| is_setup(block.kind));
        let tools_end = end_of_last(&|block| matches!(block.section, Section::Tools | Section::System));
        let is_built_in = |block: &Block| block.kind == PartKind::Tool && block.server.is_none();
        let built_in: Vec<_> = setup.map(|(id, _)| *id).filter(|&id| is_built_in(run.block(id))).collect();
        if built_in != tools.0 || built_in.is_empty() {
            // A client offers other tools behind a gateway, so the host is part of the kind of run.
            let names =
                built_in.iter().filter_map(|&id| run.block(id).name.clone()).chain([host.clone()]).collect();
            *tools = (built_in, self.names.toolsets.number(names));
        }
        let mut stretches = Vec::<Stretch>::new();
        for (id, place) in places {
            for cut in &cuts[*id as usize] {
                for (share, end) in [(cut.share, place.end), (cut.share_elsewhere, setup_end)] {
                    let size = (share * (place.end - place.start) as f64).round() as u64;
                    stretches.extend((size > 0).then(|| Stretch {
                        target: cut.target,
                        start: end.saturating_sub(size),
                        size: size as i64,
                    }));
                }
            }
        }
        for fix in self.rows() {
            if let Waste::NoToolSearch { weight, .. } = fix.waste
                && let Some(target) = self.target(fix, None)
                && stretches.iter().any(|stretch| stretch.target == target)
            {
                stretches.push(Stretch { target, start: 0, size: -i64::from(weight) });
            }
        }
        stretches.sort_by_key(|stretch| stretch.start);
        Layout { stretches, tools_end, setup_end, toolset: tools.1 }
    }

    fn side_call(&mut self, purpose: Purpose, has_tools: bool) -> Option<TargetId> {
        let is_it = |fix: &&Fix| match fix.waste {
            Waste::Titles => purpose == Purpose::Title,
            Waste::Suggestions => purpose == Purpose::Auxiliary && has_tools,
            _ => false,
        };
        self.target(self.rows().iter().find(is_it)?, None)
    }

    /// The one target that all the tools belong to which came or went since the request before.
    fn changed_tools(&self, index: usize, cuts: &[Vec<Cut>]) -> Option<TargetId> {
        let run = self.profile.run();
        let tools = |index| {
            let ids = self.profile.context(index).iter().copied();
            foldhash::HashSet::from_iter(ids.filter(|&id| run.block(id).kind == PartKind::Tool))
        };
        let changed = &tools(index) ^ &tools(self.profile.previous(index)?);
        let has = |id: &BlockId, target| cuts[*id as usize].iter().any(|cut| cut.target == target);
        let first = cuts[*changed.iter().min()? as usize].iter().map(|cut| cut.target);
        first.into_iter().find(|&target| changed.iter().all(|id| has(id, target)))
    }

    fn sent(&mut self, trace: &Trace) -> Vec<TargetId> {
        let mut sent: Vec<_> =
            trace.layouts.iter().flat_map(|layout| &layout.stretches).map(|stretch| stretch.target).collect();
        for request in &trace.requests {
            sent.extend(request.side_call.into_iter().chain(request.miss.as_ref().map(|miss| miss.target)));
        }
        for fix in self.rows() {
            let applies = |request: &Request| match fix.waste {
                Waste::Lifetime { is_for_subagents, is_long } => {
                    request.lifetime_setting() == usize::from(is_for_subagents)
                        && request.is_long_lived() == Some(!is_long)
                }
                // A client compacts at the first request past its limit, not at the limit.
                Waste::LateCompaction { at } => request.tokens.input() > u64::from(at + at / 4),
                _ => false,
            };
            if trace.requests.iter().any(applies) {
                sent.extend(self.target(fix, None));
            }
        }
        sent.sort_unstable();
        sent.dedup();
        sent
    }

    /// Those that the model made use of. Where that cannot be told, it did.
    fn used(&self, sent: &[TargetId]) -> Vec<TargetId> {
        let run = self.profile.run();
        let is_script =
            |call: &Block| call.name.as_ref().is_some_and(|name| tools::called_by_script(name, "").is_some());
        let has_unread_script = self.calls().any(|call| is_script(call) && call.inner_tools.is_empty());
        let was_uninspected =
            |exchange: &Exchange| exchange.request.as_ref().is_none_or(|request| request.gap.is_some());
        let is_blind =
            run.exchanges.iter().any(|exchange| exchange.usage().is_some() && was_uninspected(exchange));
        let uses_server = |server: &str| {
            let spelt = |name: &str| spelt(name).replace('-', "_");
            let inner = self
                .calls()
                .flat_map(|call| &call.inner_tools)
                .filter_map(|tool| tools::mcp_server(None, tool));
            let mut called = self.calls().filter_map(|call| call.server.as_deref()).chain(inner);
            has_unread_script || called.any(|name| spelt(name) == spelt(server))
        };
        let uses_skill = |skill: &str| {
            let file = format!("{skill}/SKILL.md");
            run.blocks.iter().filter(|block| block.kind != PartKind::Skills).any(|block| {
                block.skill.iter().chain(&block.next_skill).any(|name| &**name == skill)
                    || block.file.iter().chain(&block.files).any(|path| path.ends_with(&file))
            })
        };
        let is_used = |target: &Target| match (target, target.waste()) {
            (Target::Server(_), _) | (_, Some(Waste::McpServer)) => is_blind || uses_server(target.name()),
            (_, Some(Waste::Tools { names, .. })) => {
                is_blind || names.iter().any(|name| self.is_called(name))
            }
            (_, Some(Waste::InnerTool { name, .. })) => is_blind || has_unread_script || self.is_called(name),
            (_, Some(Waste::Skill)) => is_blind || uses_skill(target.name()),
            _ => false,
        };
        sent.iter().copied().filter(|&target| is_used(self.names.targets.get(target))).collect()
    }
}

/// A tool's name has an underscore for whatever a function's name cannot hold.
fn spelt(server: &str) -> String {
    server.replace(|letter: char| !letter.is_ascii_alphanumeric() && letter != '-', "_")
}

fn role(exchange: &Exchange, has_tools: bool) -> Role {
    match exchange.purpose() {
        Purpose::Subagent => Role::Subagent,
        Purpose::Main | Purpose::Prewarm | Purpose::Compaction => Role::Main,
        Purpose::Auxiliary if has_tools => Role::Main,
        Purpose::Auxiliary | Purpose::Title | Purpose::Classifier => Role::Other,
    }
}

fn index_of(rates: Rates, all: &mut Vec<Rates>) -> u32 {
    all.iter().rposition(|known| *known == rates).unwrap_or_else(|| {
        all.push(rates);
        all.len() - 1
    }) as u32
}
