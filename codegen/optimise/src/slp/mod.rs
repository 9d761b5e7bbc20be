//! The SLP (superword-level parallelism) vectoriser, the `pack` pass: joins stores to neighbouring
//! addresses into vector stores, and computes their values as vectors.
//!
//! This finds the parallelism that is written out and not looped over: the parts of a complex
//! number or a point, the rows of a small matrix. A *group* is the stores of one vector. Each gets
//! a [tree](tree) of vector nodes, which is made beside the scalar ones and replaces none of them,
//! so a group can be taken or left alone. Trees share nodes, as their scalars do, so the groups of
//! a block are chosen together by a [tally](tally) of what would have to be computed.

mod tally;
mod timeline;
mod tree;

use rustc_hash::FxHashMap;

use crate::analysis::alias::Aliases;
use crate::analysis::nest::Nest;
use crate::graph::{Block, Graph, Id, Ids, Op};
use crate::scalar::tidy;
use tally::Tally;
use timeline::Timeline;
use tree::Grower;

/// No more groups are tried once that has made this many nodes in one function.
const MAX_GROWTH: usize = 100_000;

struct Group {
    /// By address.
    stores: Ids,
    /// The store that would replace them, where the last of them is.
    vector: Id,
    is_taken: bool,
}

pub fn run(graph: &mut Graph) {
    let (cfg, nest) = Nest::shape(graph);
    // Code that runs once for each call is worth it only if there is much of it.
    let is_worth_trying = |&block: &Block| {
        let is_store = |&&id: &&Id| graph[id].op.is_store() && timeline::packs(graph, id).is_some();
        let stores = graph[block].body.iter().filter(is_store).count();
        !graph[block].cold && stores >= if nest.depth(block) > 0 { 2 } else { 4 }
    };
    let blocks: Vec<Block> = cfg.order.iter().copied().filter(is_worth_trying).collect();
    if blocks.is_empty() {
        return;
    }
    nest.note_depths(graph, &cfg);
    let aliases = Aliases::new(graph, &cfg);
    let mut tally = Tally::new(graph, &cfg.order);
    let limit = graph.node_count() + MAX_GROWTH;
    let mut changed = false;
    for block in blocks {
        let depth = nest.depth(block).try_into().unwrap_or(u8::MAX);
        let mut timeline = Timeline::new(graph, &aliases, block);
        let groups = timeline.group_stores(graph);
        let mut grower = Grower::new(&timeline, depth);
        let mut grown = Vec::new();
        for stores in groups {
            if graph.node_count() < limit {
                grown.push(Group {
                    vector: grower.store(graph, &stores),
                    stores,
                    is_taken: false,
                });
            }
        }
        tally.choose(graph, depth, &mut grown);
        grown.retain(|group| group.is_taken);
        if !grown.is_empty() {
            rewrite(graph, block, &timeline, &grown, &grower.into_loads());
            changed = true;
        }
    }
    if changed {
        tidy::run(graph);
    }
}

/// Puts the vector stores and `loads` into the block. Tidying drops the loads that are not used.
fn rewrite(
    graph: &mut Graph,
    block: Block,
    timeline: &Timeline,
    groups: &[Group],
    loads: &[(usize, Id)],
) {
    let mut body: Vec<_> = graph[block].body.iter().copied().enumerate().collect();
    let mut replacements = FxHashMap::default();
    for group in groups {
        replacements.extend(group.stores.iter().map(|&store| (store, None)));
        let last = body[timeline.span(&group.stores).1].1;
        replacements.insert(last, Some(group.vector));
    }
    body.extend(loads);
    body.sort_by_key(|&(position, _)| position);
    let replaced = |(_, id): (usize, Id)| match graph[id].op {
        Op::Store(_) => replacements.get(&id).copied().unwrap_or(Some(id)),
        _ => Some(id),
    };
    graph[block].body = body.into_iter().filter_map(replaced).collect();
}
