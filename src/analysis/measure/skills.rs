//! Which skill or slash command each request worked under.

use foldhash::{HashMap, HashSet};

use crate::record::{Exchange, Label, PartKind, Run};

/// For each exchange, the skill that was loaded last in its turn. A subagent has its own, or else the one
/// under which it began. `turns` is from [`super::turns`].
pub fn skills<'a>(run: &'a Run, turns: &[u32]) -> Vec<Option<&'a Label>> {
    let mut active = HashMap::<(u32, Option<&Label>), Option<&Label>>::default();
    let mut summaries = HashSet::default();
    let skill_of = |(exchange, &turn): (&'a Exchange, &u32)| {
        let inherited = active.get(&(turn, None)).copied().flatten();
        let own = active.entry((turn, exchange.call.agent_id.as_ref())).or_insert(inherited);
        let summary = exchange.blocks.iter().rfind(|&&id| run.block(id).kind == PartKind::Summary);
        let skill = sent_skill(run, exchange, summary.is_some_and(|id| summaries.insert(id))).or(*own);
        let answer = exchange.reply.iter().flat_map(|reply| &reply.blocks);
        *own = answer.filter_map(|&id| run.block(id).skill.as_ref()).next_back().or(skill);
        skill
    };
    run.exchanges.iter().zip(turns).map(skill_of).collect()
}

/// The last one that came in since the model spoke. Just after a compaction a client sends the text of old skills
/// again, and announces none of them.
fn sent_skill<'a>(run: &'a Run, exchange: &Exchange, is_compacted: bool) -> Option<&'a Label> {
    let blocks = exchange.blocks.iter().rev().map(|&id| run.block(id));
    let latest = blocks.take_while(|block| !block.kind.is_written_by_model());
    let after_summary = latest.take_while(|block| block.kind != PartKind::Summary);
    // The list of those on offer names each skill too.
    after_summary.filter(|block| block.kind != PartKind::Skills).find_map(|block| match &block.skill {
        Some(skill) if !is_compacted => Some(skill),
        _ => block.next_skill.as_ref(),
    })
}
