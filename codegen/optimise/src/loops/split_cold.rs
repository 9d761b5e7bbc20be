//! Rids an innermost loop of the calls in its cold blocks, such as the one that repairs a complex
//! product. However rare, a call costs the whole loop its floating-point registers.
//!
//! A copy of the warm blocks runs instead. If it ever takes a cold path, the original loop does
//! the remaining iterations.

use super::version::Versions;
use crate::analysis::cfg::Cfg;
use crate::analysis::nest::{LoopData, Nest};
use crate::analysis::variance;
use crate::graph::{Block, Graph, Id};

const MAX_SIZE: usize = 400;

pub fn run(graph: &mut Graph) {
    let (cfg, nest) = Nest::shape(graph);
    let mut loops = nest.hot_innermost(graph);
    loops.retain(|data| is_wanted(graph, &cfg, data));
    let mut versions = Versions::default();
    for data in loops {
        let mut warm = data.blocks.clone();
        warm.retain(|&block| !graph[block].cold);
        let copies = versions.copy(graph, data, &warm);
        graph[data.preheader].edges[0].target = copies[&data.header];
        for block in warm {
            graph[block].cold = true;
        }
    }
    versions.finish(graph);
}

fn is_wanted(graph: &Graph, cfg: &Cfg, data: &LoopData) -> bool {
    let is_call = |&id: &Id| graph[id].op.is_call();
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
