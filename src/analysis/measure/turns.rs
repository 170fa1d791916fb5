//! Which turn each request belongs to. A turn is one prompt and all that follows until the next.

use foldhash::{HashMap, HashSet};

use crate::record::{BlockId, Exchange, Fingerprint, Outcome, PartKind, Purpose, Run};

/// A client may put a few words of its own after a result, as Claude Code 2.1 does once it has loaded a tool.
const MOST_TOKENS_IN_NOTE: u32 = 3;

#[derive(Default)]
struct Conversation {
    /// 0 before its first request.
    turn: u32,
    /// False while the turn has only what a client sends ahead of a prompt, such as a request for a title.
    has_begun: bool,
    /// A prompt that got no answer, and so may be sent again.
    unanswered: Option<BlockId>,
}

/// For each exchange, its turn, counted from 1 through the run. A subagent stays in the turn that started
/// it. Only the end of each request is read, so this is far cheaper than a [`super::Profile`].
pub fn turns(run: &Run) -> Vec<u32> {
    let calls = run.blocks.iter().filter(|block| block.kind == PartKind::ToolCall);
    let tasks: HashSet<_> = calls.filter_map(|call| call.task).collect();
    let (mut conversations, mut subagents) = (HashMap::default(), HashMap::default());
    let (owners, mut last_turn) = (run.owners(), 0);
    let turn_of = |(exchange, owner): (&Exchange, _)| {
        let conversation: &mut Conversation = conversations.entry(owner).or_default();
        if exchange.purpose() == Purpose::Prewarm {
            return last_turn.max(1);
        }
        let mut is_new = conversation.turn == 0;
        if exchange.purpose() == Purpose::Main {
            let prompt = new_prompt(run, exchange, &tasks);
            is_new |= conversation.has_begun && prompt.is_some() && prompt != conversation.unanswered;
            let is_answered = matches!(exchange.outcome(), Some(Outcome::Complete | Outcome::CutOff));
            conversation.unanswered = if is_answered { None } else { prompt };
            conversation.has_begun = true;
        }
        if is_new {
            last_turn += 1;
            conversation.turn = last_turn;
        }
        match &exchange.call.agent_id {
            Some(id) if !is_new => *subagents.entry(id.clone()).or_insert(conversation.turn),
            _ => conversation.turn,
        }
    };
    let mut turns = Vec::from_iter(run.exchanges.iter().zip(owners.iter().copied()).map(turn_of));
    // A warm-up begins no turn. It counts in the one that it was for, if that ever came.
    let mut next_turn = HashMap::default();
    for ((exchange, owner), turn) in run.exchanges.iter().zip(owners).zip(&mut turns).rev() {
        if exchange.purpose() == Purpose::Prewarm {
            *turn = next_turn.get(&owner).copied().unwrap_or(*turn);
        } else {
            next_turn.insert(owner, *turn);
        }
    }
    turns
}

/// What the person said since the model last spoke. A skill that the model loaded and a task that it handed
/// over arrive as prompts too, and are none.
fn new_prompt(run: &Run, exchange: &Exchange, tasks: &HashSet<Fingerprint>) -> Option<BlockId> {
    let blocks = exchange.blocks.iter().rev().map(|&id| run.block(id));
    let latest =
        blocks.take_while(|block| !block.kind.is_written_by_model() && block.kind != PartKind::Summary);
    let (mut last, mut prompts, mut skills) = (None, 0, 0);
    let mut has_result = false;
    for block in latest {
        match block.kind {
            PartKind::Prompt if block.task.is_none_or(|task| !tasks.contains(&task)) => {
                last = last.or(Some(block.id));
                prompts += 1;
            }
            PartKind::ToolResult => {
                has_result = true;
                skills += i32::from(block.next_skill.is_some());
            }
            _ => {}
        }
    }
    let is_note = |id: BlockId| has_result && prompts == 1 && run.block(id).weight <= MOST_TOKENS_IN_NOTE;
    last.filter(|&id| prompts > skills && !is_note(id))
}
