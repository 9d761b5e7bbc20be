//! Rids an innermost loop of the calls in its cold blocks, such as the one that repairs a complex
//! product. However rare, a call costs the whole loop its floating-point registers.
//!
//! A copy of the warm blocks runs instead. If it ever takes a cold path, the original loop does
//! the remaining iterations.

use rustc_hash::FxHashMap;

use crate::analysis::cfg::Cfg;
use crate::analysis::nest::{LoopData, Nest};
use crate::analysis::variance;
use crate::graph::{Block, Graph, Id, Op, Substitution, Variable};
use crate::{ssa, tidy};

const MAX_SIZE: usize = 400;

pub fn run(graph: &mut Graph) {
    let (cfg, nest) = Nest::shape(graph);
    let mut loops = nest.hot_innermost(graph);
    loops.retain(|data| is_wanted(graph, &cfg, data));
    if loops.is_empty() {
        return;
    }
    // For each value of a warm block: the variable that follows it in both loops, and that block.
    let mut values: FxHashMap<Id, (Variable, Block)> = FxHashMap::default();
    for data in loops {
        let warm: Vec<Block> = data
            .blocks
            .iter()
            .copied()
            .filter(|&block| !graph[block].cold)
            .collect();
        let mut copy = Substitution::new(&[], &[]);
        let copies = copy.blocks(graph, &warm);
        graph[data.preheader].edges[0].target = copies[&data.header];
        for block in warm {
            graph[block].cold = true;
            let defined: Vec<Id> = graph[block]
                .pinned()
                .filter(|&id| !graph[id].ty.is_invalid())
                .collect();
            for id in defined {
                let (variable, twin) = (graph.variables.push(graph[id].ty), copy.value(graph, id));
                ssa::set(graph, block, variable, id);
                ssa::set(graph, copies[&block], variable, twin);
                values.insert(id, (variable, block));
            }
        }
    }
    ssa::read_from_variables(graph, &values);
    tidy::run(graph);
}

fn is_wanted(graph: &Graph, cfg: &Cfg, data: &LoopData) -> bool {
    let is_call = |&id: &Id| matches!(graph[id].op, Op::Call(..));
    let mut calling = data
        .blocks
        .iter()
        .filter(|&&block| graph[block].body.iter().any(is_call))
        .peekable();
    // Then the warm blocks need nothing that a cold one defines.
    let is_detour = |&block: &Block| {
        let mut warm = data.blocks.iter().filter(|&&other| !graph[other].cold);
        !graph[block].cold || !warm.any(|&other| cfg.dominates(block, other))
    };
    calling.peek().is_some()
        && calling.all(|&block| graph[block].cold)
        && !graph[data.latch].cold
        && data.nodes(graph).any(|id| graph[id].ty.is_float())
        && variance::size(graph, &data.blocks) <= MAX_SIZE
        && data.blocks.iter().all(is_detour)
}
