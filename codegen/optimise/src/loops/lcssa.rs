//! Loop-closed SSA (LCSSA): a loop hands all its results over its exit edge, so that a copy of the
//! loop can hand them over too. Only hot innermost loops with one exit, at their end, are closed.
//! Tidying undoes it.

use rustc_hash::FxHashMap;

use crate::analysis::cfg::Flow;
use crate::analysis::nest::{LoopData, Nest};
use crate::analysis::variance;
use crate::graph::Graph;

pub fn closed_loops<'a>(graph: &Graph, nest: &'a Nest) -> Vec<&'a LoopData> {
    let mut loops = nest.hot_innermost(graph);
    loops.retain(|data| data.final_exit(graph).is_some());
    loops
}

pub fn run(graph: &mut Graph) {
    let (_, nest) = Nest::shape(graph);
    close(graph, &nest, &closed_loops(graph, &nest));
}

/// Closes `loops`, of which each has one exit, at its end, and none holds another.
pub fn close(graph: &mut Graph, nest: &Nest, loops: &[&LoopData]) {
    let mut owners = FxHashMap::default();
    let mut exits = Vec::new();
    for (index, data) in loops.iter().enumerate() {
        // First, so that what only the exit edge uses is computed after the loop.
        exits.push(graph.split_edge(data.latch, data.exits[0].index));
        let members = variance::members(graph, &data.blocks);
        owners.extend(members.into_iter().map(|id| (id, index)));
    }
    let mut results = FxHashMap::default();
    let blocks = Flow::new(graph).order;
    graph.redirect_uses(&blocks, owners.keys().copied(), |graph, block, id| {
        let (data, exit) = (loops[owners[&id]], exits[owners[&id]]);
        let is_inside = (nest.innermost(data.header)).is_some_and(|own| nest.contains(own, block));
        let hand_over = || {
            graph[data.latch].edges[data.exits[0].index].args.push(id);
            graph.add_param(exit, graph[id].ty)
        };
        (!is_inside).then(|| *results.entry(id).or_insert_with(hand_over))
    });
}
