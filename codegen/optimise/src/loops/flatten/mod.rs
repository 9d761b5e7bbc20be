//! Complete unrolling: replaces a loop that runs a few times by a copy of its body for each
//! iteration. Its indices become constants, so small arrays can live in registers and the loop around
//! it is innermost.

mod linear;

use super::remark;
use crate::analysis::induction::Inductions;
use crate::analysis::nest::{LoopData, Nest};
use crate::analysis::variance;
use crate::graph::{Graph, LoopFacts, Substitution};
use crate::hints::Unroll;
use crate::scalar::tidy;
use crate::{Pass, Remark};

/// Limits on the iterations and on the size of all copies together.
const MAX_TRIPS: u64 = 9;
const MAX_SIZE: u64 = 260;
const MAX_SIZE_WITH_CALLS: u64 = 16;
const MAX_REQUESTED_SIZE: u64 = 10_000;
/// What one function may grow by in one round.
const BUDGET: u64 = 12_000;

/// Returns a remark for each loop that it flattened.
pub fn run(graph: &mut Graph) -> Vec<Remark> {
    let (_, nest) = Nest::shape(graph);
    let mut budget = BUDGET;
    // Sizes are taken first: the copies of one loop would disturb the analysis of the next.
    let (mut chosen, mut remarks) = (Vec::new(), Vec::new());
    for data in nest.hot_innermost(graph) {
        if graph[data.header].hints.unroll == Unroll::Auto && linear::is_candidate(graph, data) {
            let message = "loop replaced by its closed form".to_owned();
            let solved = remark(graph, data, Pass::Flatten, true, message);
            if linear::solve(graph, data) {
                remarks.push(solved);
                continue;
            }
        }
        if let Some((trips, size)) = weigh(graph, data).filter(|&(_, size)| size <= budget) {
            budget -= size;
            chosen.push((data, trips));
        }
    }
    for (data, trips) in chosen {
        let message = format!("loop replaced by {trips} copies of its body");
        remarks.push(remark(graph, data, Pass::Flatten, true, message));
        flatten(graph, data, trips);
    }
    if !remarks.is_empty() {
        tidy::run(graph);
    }
    remarks
}

/// The trip count and the size of all copies, if the loop should be flattened.
fn weigh(graph: &mut Graph, data: &LoopData) -> Option<(u64, u64)> {
    data.final_exit(graph)?;
    let mut inductions = Inductions::find(graph, data);
    let trips = inductions.trip_count(graph)?;
    let trips = graph.as_int(trips).filter(|&trips| trips > 0)? as u64;
    let size = trips.checked_mul(variance::size(graph, &data.blocks).max(1) as u64)?;
    let limit = match graph[data.header].hints.unroll {
        _ if trips == 1 => return Some((1, 0)),
        Unroll::Full => MAX_REQUESTED_SIZE,
        Unroll::By(factor) if u64::from(factor) >= trips => MAX_REQUESTED_SIZE,
        Unroll::Auto if inductions.has_calls(graph) => MAX_SIZE_WITH_CALLS,
        Unroll::Auto if trips <= MAX_TRIPS => MAX_SIZE,
        _ => 0,
    };
    (size <= limit).then_some((trips, size))
}

/// The original blocks serve as the last iteration, so what follows the loop keeps its operands.
fn flatten(graph: &mut Graph, data: &LoopData, trips: u64) {
    let back = data.back_edge(graph).clone();
    let exit = graph[data.latch].edges[1 - data.back_index(graph)].clone();
    graph[data.latch].jump(exit);
    let mut previous = data.preheader;
    for _ in 1..trips {
        let arriving = std::mem::take(&mut graph[previous].edges[0].args);
        let mut iteration = Substitution::iteration(graph, data.header, &arriving);
        let copies = iteration.blocks(graph, &data.blocks);
        graph[previous].edges[0].target = copies[&data.header];
        graph[copies[&data.header]].hints = LoopFacts::default();
        previous = copies[&data.latch];
        let onward = iteration.edge(graph, &back);
        graph[previous].jump(onward);
    }
    graph[data.header].hints = LoopFacts::default();
}
