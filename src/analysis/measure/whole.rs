//! Puts one conversation together from the runs that hold it, as a run that can be measured like any other.
//! Runs share no hash, so a resumed history is known again by the shapes of its blocks, and a value by
//! the block that holds it.

use foldhash::HashMap;

use super::context;
use super::resumed::{answer, is_in_conversation, pairs};
use crate::record::{Block, BlockId, End, Exchange, Gap, Label, Place, Run, Value, ValueId, Whole};

/// `runs` come oldest first. The requests are numbered anew, from 1.
pub fn whole_conversation(conversation: &Label, runs: impl IntoIterator<Item = Run>) -> Run {
    let mut parts: Vec<_> = runs.into_iter().map(|run| run.only(conversation)).collect();
    // Under a watch inside a watch, both runs have the same requests.
    let is_saved_inside = |exchange: &Exchange| exchange.call.saved_by_inner_run;
    if !parts.iter().flat_map(|part| &part.exchanges).all(is_saved_inside) {
        for part in &mut parts {
            part.exchanges.retain(|exchange| !is_saved_inside(exchange));
            part.side_requests.retain(|side| !side.saved_by_inner_run);
        }
        parts.retain(|part| !part.exchanges.is_empty());
    }
    let (mut joined, mut runs) = (Run::default(), Vec::new());
    for part in parts {
        if runs.is_empty() {
            joined =
                Run { id: part.id.clone(), start: part.start.clone(), end: Some(End::default()), ..joined };
        }
        runs.push((joined.exchanges.len() as u32 + 1, part.id.clone()));
        append(&mut joined, part);
    }
    Run { whole: Some(Whole { conversation: conversation.clone(), runs }), ..joined }
}

fn append(joined: &mut Run, mut part: Run) {
    let ids = add_blocks(joined, &part);
    let renumber = |blocks: &mut Vec<BlockId>| blocks.iter_mut().for_each(|id| *id = ids[*id as usize]);
    for mut exchange in std::mem::take(&mut part.exchanges) {
        let number = joined.exchanges.len() as u32 + 1;
        let branch = part.place_of(exchange.call.number).and_then(|place| place.branch.clone());
        if joined.places.last().is_none_or(|place| place.branch != branch) {
            joined.places.push(Place { from: number, branch, conversation: None });
        }
        exchange.call.number = number;
        renumber(&mut exchange.blocks);
        exchange.request.iter_mut().for_each(|request| renumber(&mut request.aside));
        exchange.reply.iter_mut().for_each(|reply| renumber(&mut reply.blocks));
        joined.exchanges.push(exchange);
    }
    renumber(&mut part.counted);
    part.side_requests.iter_mut().for_each(|side| renumber(&mut side.blocks));
    joined.blocked.extend(part.blocked);
    joined.counted.extend(part.counted);
    joined.counted_at.extend(part.counted_at);
    joined.side_requests.extend(part.side_requests);
    // If the conversation moved to the background, this is the run that measured it there.
    joined.gaps.retain(|placed| placed.gap != Gap::BackgroundRun);
    part.gaps.retain(|placed| !joined.gaps.contains(placed));
    joined.gaps.extend(part.gaps);
    joined.unreadable_lines += part.unreadable_lines;
    joined.end = joined.end.take().zip(part.end).map(|(earlier, later)| both(earlier, later));
}

/// Adds the blocks and values of `part` that `joined` lacks, and gives the id that each block has there.
fn add_blocks(joined: &mut Run, part: &Run) -> Vec<BlockId> {
    let (mut same_blocks, mut value_ids) = (HashMap::default(), HashMap::<ValueId, ValueId>::default());
    for (theirs, ours) in resent_blocks(joined, part) {
        let (old, new) = (values_of(joined, theirs), values_of(part, ours));
        if old.len() == new.len() && old.iter().zip(&new).all(|(old, new)| kind(old) == kind(new)) {
            same_blocks.insert(ours, theirs);
            value_ids.extend(new.iter().zip(old).map(|(new, old)| (new.id, old.id)));
        }
    }
    for value in part.values.values() {
        value_ids.entry(value.id).or_insert_with(|| {
            let id = joined.values.len() as ValueId;
            joined.values.insert(id, Value { id, ..value.clone() });
            id
        });
    }
    let id_there = |(id, block): (BlockId, &Block)| {
        same_blocks.get(&id).copied().unwrap_or_else(|| {
            let id = joined.blocks.len() as BlockId;
            let values = block.values.iter().filter_map(|value| value_ids.get(value).copied()).collect();
            joined.blocks.push(Block { id, values, ..block.clone() });
            id
        })
    };
    (0..).zip(&part.blocks).map(id_there).collect()
}

/// Pairs the blocks of the main agent's last request in `joined` with those of its first in `part`.
fn resent_blocks(joined: &Run, part: &Run) -> Vec<(BlockId, BlockId)> {
    let is_main = |run: &Run, exchange: &Exchange| {
        is_in_conversation(exchange)
            && exchange.call.agent_id.is_none()
            && exchange.blocks.iter().any(|&id| run.block(id).kind.is_dialogue())
    };
    let last = joined.exchanges.iter().rposition(|exchange| is_main(joined, exchange));
    let first = part.exchanges.iter().position(|exchange| is_main(part, exchange));
    let Some((last, first)) = last.zip(first) else { return Vec::new() };
    let theirs = [&context::resolve(joined)[last].blocks, answer(&joined.exchanges[last])].concat();
    pairs(joined, &theirs, part, &context::resolve(part)[first].blocks)
}

fn kind(value: &Value) -> impl Ord + use<'_> {
    (value.entity, &value.rule, &value.name)
}

fn values_of(run: &Run, block: BlockId) -> Vec<&Value> {
    let mut values: Vec<_> = run.block(block).values.iter().filter_map(|id| run.values.get(id)).collect();
    values.sort_by_key(|&value| kind(value));
    values
}

fn both(earlier: End, mut later: End) -> End {
    later.seconds += earlier.seconds;
    for row in earlier.traffic {
        match later.traffic.iter_mut().find(|other| other.host == row.host) {
            Some(sum) => {
                sum.connections += row.connections;
                sum.requests += row.requests;
                sum.bytes_sent += row.bytes_sent;
                sum.bytes_received += row.bytes_received;
            }
            None => later.traffic.push(row),
        }
    }
    for row in earlier.paths {
        match later.paths.iter_mut().find(|other| (&other.host, &other.path) == (&row.host, &row.path)) {
            Some(sum) => {
                sum.requests += row.requests;
                sum.bytes_sent += row.bytes_sent;
                sum.scanned &= row.scanned;
            }
            None => later.paths.push(row),
        }
    }
    later.certificate_refusals.extend(earlier.certificate_refusals);
    later.certificate_refusals.sort();
    later.certificate_refusals.dedup();
    later
}
