//! A stored run that has some of everything, made from a seed: turns, files, skills, subagents, branches,
//! cache misses, a quota and credentials.

use std::path::Path;

use fastrand::Rng;
use jiff::{SignedDuration, Timestamp};
use shim_cli::detect::Entity;
use shim_cli::record::store::Journal;
use shim_cli::record::{
    Block, BlockId, Caching, Call, End, Entry, Outcome, PartKind, Pass, Place, Purpose, Quota, Reply,
    Request, Section, SideRequest, Span, Start, Tokens, Usage, Value,
};

use super::runs::{label, new_run};

/// The main agent reads this once, and it is the largest thing in the run.
pub const HUGE_FILE: &str = "services/billing/migrations/generated/schema_snapshot.sql";
const HUGE_TOKENS: u32 = 38_000;

pub struct BusyRun {
    pub seed: u64,
    pub start: Timestamp,
    pub requests: u32,
    /// Alike in all but their value. Each is grepped and then read.
    pub credentials: u32,
    /// Also has unpriced models, advisors, web searches and replies that end early.
    pub is_odd: bool,
}

impl Default for BusyRun {
    fn default() -> Self {
        Self {
            seed: 1,
            start: "2026-12-30T09:00:00Z".parse().unwrap(),
            requests: 40,
            credentials: 0,
            is_odd: false,
        }
    }
}

#[derive(Default)]
struct Agent {
    /// Its id and its type, if it is a subagent.
    id: Option<(String, &'static str)>,
    blocks: Vec<BlockId>,
    cached: u64,
    /// The number of its last request, and how many blocks that held.
    last: Option<(u32, u32)>,
}

struct Writer<'a> {
    run: &'a BusyRun,
    journal: Journal,
    random: Rng,
    weights: Vec<u32>,
    number: u32,
    at: Timestamp,
    model: &'static str,
}

impl BusyRun {
    /// Gives the run's id.
    pub fn write(&self, home: &Path) -> String {
        let (id, journal) = new_run(home, self.start);
        let mut random = Rng::with_seed(self.seed);
        let mut one_of = |names: &[&'static str]| *random.choice(names).unwrap();
        journal.append(&Entry::Start(Start {
            at: self.start,
            client: Some("claude".into()),
            program: "claude".into(),
            project: one_of(&["~/shop", "~/billing"]).into(),
            tag: Some(one_of(&["", "nightly", "review"])).filter(|tag| !tag.is_empty()).map(label),
            user: None,
        }));
        let model = one_of(&["claude-opus-5-5", "claude-opus-5-5", "claude-sonnet-4-6"]);
        let mut writer =
            Writer { run: self, journal, random, weights: Vec::new(), number: 0, at: self.start, model };
        writer.converse();
        let seconds = writer.at.duration_since(self.start).as_secs_f64();
        writer.journal.append(&Entry::End(End { seconds, exit_code: Some(0), ..End::default() }));
        id
    }
}

impl Writer<'_> {
    fn block(&mut self, kind: PartKind, weight: u32, block: Block) -> BlockId {
        let section = match kind {
            PartKind::Tool => Section::Tools,
            PartKind::System | PartKind::Instructions => Section::System,
            _ => Section::Messages,
        };
        let id = self.weights.len() as BlockId;
        self.weights.push(weight);
        self.journal.append(&Entry::Block(Block { id, kind, section, weight, ..block }));
        id
    }

    fn is_over(&self) -> bool {
        self.number >= self.run.requests
    }

    fn converse(&mut self) {
        let named = |name: &str| Block { name: Some(label(name)), ..Block::default() };
        let blocks = vec![
            self.block(PartKind::Tool, 2_400, named("Bash")),
            self.block(PartKind::Tool, 700, named("Read")),
            self.block(
                PartKind::Tool,
                9_000,
                Block { server: Some("jira".into()), ..named("mcp__jira__search") },
            ),
            self.block(PartKind::System, 3_100, Block::default()),
            self.block(PartKind::Instructions, 1_800, named("CLAUDE.md")),
        ];
        let (mut main, mut has_read_huge) = (Agent { blocks, ..Agent::default() }, false);
        let mut credentials = 0..self.run.credentials;
        for turn in 0_u32.. {
            if self.is_over() {
                break;
            }
            let branch = self.random.choice(["main", "fix/refunds", ""]).map(label);
            self.journal.append(&Entry::Place(Place { from: self.number + 1, branch, conversation: None }));
            let next_skill = (self.random.u8(..4) == 0).then(|| label("review"));
            main.blocks.push(self.block(PartKind::Prompt, 40, Block { next_skill, ..Block::default() }));
            for id in credentials.by_ref().take(8) {
                self.leak(&mut main, id);
            }
            for _ in 0..self.random.u8(2..18) {
                if !has_read_huge && self.number >= self.run.requests / 3 {
                    has_read_huge = true;
                    self.step(
                        &mut main,
                        Block { file: Some(HUGE_FILE.into()), ..named("Read") },
                        HUGE_TOKENS,
                        vec![],
                    );
                }
                match self.random.u8(..16) {
                    0 => self.delegate(&mut main),
                    _ => self.work(&mut main),
                }
            }
            let answer = self.block(PartKind::ModelText, 150, Block::default());
            self.request(&mut main, answer);
            let pause = if turn.is_multiple_of(8) { 340 } else { self.random.i64(20..240) };
            self.at += SignedDuration::from_secs(pause);
            if pause > 310 {
                main.cached = 0;
            }
        }
    }

    fn leak(&mut self, main: &mut Agent, id: u32) {
        let (rule, vendor) = ("github-token".into(), Some("GitHub".into()));
        let value =
            Value { id, entity: Entity::Secret, rule, vendor, name: None, variable: None, file: None };
        self.journal.append(&Entry::Value(value));
        self.step(
            main,
            Block { name: Some("Bash".into()), program: Some("grep".into()), ..Block::default() },
            30,
            vec![id],
        );
        let file = Some(label(&format!("deploy/env{}.yml", id % 3)));
        self.step(main, Block { name: Some("Read".into()), file, ..Block::default() }, 200, vec![id]);
    }

    fn work(&mut self, agent: &mut Agent) {
        let mut call = Block::default();
        if self.random.u8(..3) == 0 {
            call.name = Some("Bash".into());
            call.program = self.random.choice(["cargo", "git", "rg"]).map(label);
        } else {
            let name = self.random.choice(["invoice", "refund", "ledger", "customer", "tax_rate"]).unwrap();
            let file = format!(
                "services/billing/src/main/domain/payments/{name}_handler_{}.rs",
                self.random.u8(..40)
            );
            call.name = Some("Read".into());
            call.file = Some(label(&file));
        }
        let tokens = self.random.u32(10..40).pow(2);
        self.step(agent, call, tokens, Vec::new());
    }

    fn delegate(&mut self, main: &mut Agent) {
        let kind = self.random.choice(["Explore", "reviewer"]).unwrap();
        self.step(
            main,
            Block { name: Some("Agent".into()), subagent: Some(kind.into()), ..Block::default() },
            600,
            vec![],
        );
        let blocks = vec![0, 1, self.block(PartKind::Prompt, 300, Block::default())];
        let mut subagent =
            Agent { id: Some((format!("agent{}", self.number), kind)), blocks, ..Agent::default() };
        (0..self.random.u8(5..14)).for_each(|_| self.work(&mut subagent));
    }

    /// A request that is answered with `call`, whose result then waits for the next.
    fn step(&mut self, agent: &mut Agent, call: Block, tokens: u32, values: Vec<u32>) {
        let link = Some(self.weights.len() as u64);
        let call = self.block(PartKind::ToolCall, 40, Block { link, ..call });
        self.request(agent, call);
        agent.blocks.push(self.block(
            PartKind::ToolResult,
            tokens,
            Block { link, values, ..Block::default() },
        ));
        self.at += SignedDuration::from_millis(self.random.i64(50..6_000));
    }

    fn request(&mut self, agent: &mut Agent, answer: BlockId) {
        if self.is_over() {
            return;
        }
        self.number += 1;
        let (number, oddity) = (self.number, if self.run.is_odd { self.random.u8(..25) } else { u8::MAX });
        self.journal.append(&Entry::Call(Call {
            number,
            at: self.at,
            host: "api.anthropic.com".into(),
            conversation: Some(label(&format!("{:08x}-0000", self.run.seed / 2))),
            agent_id: agent.id.as_ref().map(|(id, _)| label(id)),
            agent_type: agent.id.as_ref().map(|(_, kind)| label(kind)),
            purpose: Some(if agent.id.is_some() { Purpose::Subagent } else { Purpose::Main }),
            saved_by_inner_run: oddity == 0,
            ..Call::default()
        }));
        let model = if agent.id.is_some() { "claude-haiku-4-5" } else { self.model };
        let breakpoints = Some(vec![agent.blocks.len() as u32]);
        let last = agent.last.replace((number, agent.blocks.len() as u32));
        let kept = last.map(|(_, count)| Span::Kept(0, count));
        let new =
            agent.blocks[last.map_or(0, |(_, count)| count as usize)..].iter().map(|&id| Span::New(id, 1));
        self.journal.append(&Entry::Request(Request {
            number,
            bytes: 1,
            model: Some(if oddity == 1 { "local" } else { model }.into()),
            base: last.map(|(base, _)| base),
            blocks: kept.into_iter().chain(new).collect(),
            caching: Caching { breakpoints, seconds: 300, min_tokens: 1024, ..Caching::default() },
            ..Request::default()
        }));
        let input: u64 = agent.blocks.iter().map(|&id| u64::from(self.weights[id as usize]) + 15).sum();
        let read = std::mem::replace(&mut agent.cached, input);
        let output = u64::from(self.weights[answer as usize]) + 15;
        let mut usage = Usage::of(Tokens { read, written: input - read, output, ..Tokens::default() });
        match oddity {
            2 => usage.passes.push(Pass { model: Some("claude-sonnet-4-6".into()), tokens: usage.first() }),
            3 => usage.web_searches = 2,
            4 => usage.stated_cost = Some(0.25),
            5 => self.journal.append(&Entry::Side(SideRequest {
                at: self.at,
                model: Some(model.into()),
                web_searches: 1,
                ..SideRequest::default()
            })),
            _ => {}
        }
        let milliseconds = self.random.u32(2_000..9_000);
        self.journal.append(&Entry::Reply(Reply {
            number,
            status: Some(200),
            first_token_ms: Some(milliseconds / 4),
            milliseconds,
            usage: (oddity != 6).then_some(usage),
            outcome: if oddity == 6 { Outcome::Cancelled } else { Outcome::Complete },
            blocks: vec![answer],
            quota: vec![Quota {
                window_minutes: 300,
                used_percent: f64::from(20 + number / 10),
                resets_at: None,
            }],
            ..Reply::default()
        }));
        agent.blocks.push(answer);
        self.at += SignedDuration::from_millis(milliseconds.into());
    }
}
