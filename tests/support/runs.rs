//! Stored runs of any size and date, written straight to a store.

use std::path::Path;

use jiff::{SignedDuration, Timestamp};
use shim_cli::record::store::{Journal, Store};
use shim_cli::record::{
    Block, Caching, Call, End, Entry, Label, PartKind, Reply, Request, Section, Span, Start, Tokens, Usage,
};

const TOOLS: u32 = 20;
/// A call, its result and a line of text.
const BLOCKS_A_TURN: u32 = 3;
const WEIGHT: u32 = 100;

/// One healthy conversation, a turn every ten seconds.
pub struct StoredRun<'a> {
    pub start: &'a str,
    pub project: &'a str,
    pub model: &'a str,
    pub requests: u32,
    pub conversation: Option<&'a str>,
    pub client: &'static str,
    /// The names of its first tools, and of the one that it calls.
    pub tools: &'a [&'a str],
    pub called: &'a str,
    /// What each of `tools` weighs beyond any other block.
    pub extra_weight: u32,
}

impl Default for StoredRun<'_> {
    fn default() -> Self {
        Self {
            start: "2026-12-30T12:00:00Z",
            project: "~/shop",
            model: "claude-opus-5-5",
            requests: 2,
            conversation: None,
            client: "claude",
            tools: &[],
            called: "Read",
            extra_weight: 0,
        }
    }
}

/// An id that no run in `home` has, and its journal. Many made-up runs have the very same start.
pub fn new_run(home: &Path, start: Timestamp) -> (String, Journal) {
    let store = Store::new(&home.join(".local/state/shim"));
    let id = std::iter::repeat_with(|| Store::new_id(start)).find(|id| !store.path(id).exists()).unwrap();
    (id.clone(), Journal::create(&store, id))
}

impl StoredRun<'_> {
    /// Gives the run's id.
    pub fn write(&self, home: &Path) -> String {
        let at: Timestamp = self.start.parse().unwrap();
        let (id, journal) = new_run(home, at);
        journal.append(&Entry::Start(Start {
            at,
            client: Some(self.client.into()),
            program: self.client.into(),
            project: label(self.project),
            ..Start::default()
        }));
        let size = |blocks: u32| {
            u64::from(blocks * WEIGHT + blocks.min(self.tools.len() as u32) * self.extra_weight)
        };
        let mut before = 0;
        for number in 1..=self.requests {
            let blocks = TOOLS + number * BLOCKS_A_TURN;
            journal.append(&Entry::Call(Call {
                number,
                at: at + SignedDuration::from_secs(10) * number as i32,
                conversation: self.conversation.map(label),
                ..Call::default()
            }));
            (before..blocks).for_each(|id| journal.append(&Entry::Block(block(id, self))));
            journal.append(&Entry::Request(Request {
                number,
                base: Some(number - 1).filter(|&base| base > 0),
                blocks: vec![Span::Kept(0, before), Span::New(before, blocks - before)],
                top: TOOLS,
                model: Some(label(self.model)),
                caching: Caching {
                    breakpoints: Some(vec![blocks]),
                    seconds: 300,
                    min_tokens: 1024,
                    ..Caching::default()
                },
                ..Request::default()
            }));
            let tokens = Tokens {
                read: size(before),
                written: size(blocks) - size(before),
                output: 50,
                ..Tokens::default()
            };
            journal.append(&Entry::Reply(Reply {
                number,
                status: Some(200),
                usage: Some(Usage::of(tokens)),
                ..Reply::default()
            }));
            before = blocks;
        }
        journal.append(&Entry::End(End {
            seconds: 10.0 * f64::from(self.requests),
            exit_code: Some(0),
            ..End::default()
        }));
        assert!(journal.is_saved());
        id
    }
}

/// shim's clock cannot be moved as the mock's can, so each stored run's calls from number `first` on are
/// moved instead.
pub fn move_calls(home: &Path, first: u64, by: SignedDuration) {
    edit_entries(home, |entry| {
        if let Some(call) = entry.get_mut("call").filter(|call| call["number"].as_u64() >= Some(first)) {
            call["at"] = (call["at"].as_str().unwrap().parse::<Timestamp>().unwrap() + by).to_string().into();
        }
    });
}

/// Changes each entry of each stored run, in order.
pub fn edit_entries(home: &Path, mut edit: impl FnMut(&mut serde_json::Value)) {
    let mut edited = |line: &str| {
        let mut line: serde_json::Value = serde_json::from_str(line).unwrap();
        edit(&mut line["entry"]);
        format!("{line}\n")
    };
    let store = Store::new(&home.join(".local/state/shim"));
    for file in store.ids().unwrap().iter().map(|id| store.path(id)) {
        let text = std::fs::read_to_string(&file).unwrap();
        std::fs::write(file, String::from_iter(text.lines().map(&mut edited))).unwrap();
    }
}

/// As if `time` had passed since the runs so far.
pub fn age_runs(home: &Path, time: std::time::Duration) {
    move_calls(home, 1, -SignedDuration::try_from(time).unwrap());
}

/// A label as it would be read from a record.
pub fn label(name: &str) -> Label {
    serde_json::from_value(name.into()).unwrap()
}

fn block(id: u32, run: &StoredRun) -> Block {
    let plain = Block { id, section: Section::Messages, weight: WEIGHT, ..Block::default() };
    let Some(step) = id.checked_sub(TOOLS) else {
        return Block {
            section: Section::Tools,
            kind: PartKind::Tool,
            weight: WEIGHT + if (id as usize) < run.tools.len() { run.extra_weight } else { 0 },
            name: Some(label(run.tools.get(id as usize).copied().unwrap_or(&format!("tool{id}")))),
            ..plain
        };
    };
    let (turn, link) = (step / BLOCKS_A_TURN, Some(u64::from(step / BLOCKS_A_TURN)));
    match step % BLOCKS_A_TURN {
        0 => Block { kind: PartKind::ModelText, ..plain },
        1 => Block {
            kind: PartKind::ToolCall,
            name: Some(label(run.called)),
            file: Some(label(&format!("src/{turn}.rs"))),
            link,
            ..plain
        },
        _ => Block { kind: PartKind::ToolResult, link, ..plain },
    }
}
