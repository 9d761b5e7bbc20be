//! Branches around masked stores: they are skipped if no lane is set, and plain if all are.
//!
//! A masked store is slow on AMD's processors, and on all it stalls a load that soon follows it. The
//! branches are easy to predict, as conditions mostly come in runs or else leave most masks mixed.

use std::ops::Range;

use cranelift_codegen::ir::Opcode;
use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::I32;

use crate::analysis::cfg::Flow;
use crate::analysis::variance::Variance;
use crate::graph::{Block, Edge, Graph, Id, Substitution, vector_type};

/// Beyond this many in a leaf, the branches would crowd the predictor.
const MAX_RUNS: usize = 32;

pub fn run(graph: &mut Graph) {
    let mut blocks = Flow::new(graph).order;
    let (mut next, mut runs) = (0, 0);
    while let Some(&block) = blocks.get(next).filter(|_| runs < MAX_RUNS) {
        if let Some((mask, run)) = first_run(graph, block) {
            blocks.push(branch_around(graph, block, mask, run));
            runs += 1;
        }
        next += 1;
    }
}

/// The first stores of `block` that have one mask, with the loads that only they need.
fn first_run(graph: &Graph, block: Block) -> Option<(Id, Range<usize>)> {
    let body = &graph[block].body;
    let mask_of = |id: Id| graph[id].op.memory().and_then(|_| graph.access_mask(id));
    let is_store = |&id: &Id| graph[id].op.is_store();
    let first = (body.iter()).position(|id| is_store(id) && mask_of(*id).is_some())?;
    let mask = mask_of(body[first])?;
    let is_masked = |id: &&Id| mask_of(**id) == Some(mask);
    let before = body[..first].iter().rev().take_while(is_masked).count();
    let belongs = |id: &&Id| is_masked(id) || (graph[**id].op.is_access() && !is_store(id));
    let reach = body[first..].iter().take_while(belongs).count();
    let end = first + body[first..first + reach].iter().rposition(is_store)? + 1;

    let blocks = Flow::new(graph).order;
    let is_closed = |run: &Range<usize>| {
        let inside = &body[run.clone()];
        let mut loaded = Variance::of(inside.iter().copied());
        let others = blocks.iter().flat_map(|&block| &graph[block].body);
        let operands = (others.filter(|id| !inside.contains(id))).flat_map(|&id| &graph[id].args);
        let exits = blocks.iter().flat_map(|&block| graph[block].exit_values());
        !operands
            .copied()
            .chain(exits)
            .any(|id| loaded.varies(graph, id))
    };
    let mut runs = [first - before..end, first..end].into_iter();
    Some((mask, runs.find(is_closed).unwrap_or(first..first + 1)))
}

/// Returns the block with what follows the run.
fn branch_around(graph: &mut Graph, block: Block, mask: Id, run: Range<usize>) -> Block {
    graph.location = graph[graph[block].body[run.start]].location;
    let [some, mixed, all, rest] = [(); 4].map(|()| graph.new_block());
    graph[rest].body = graph[block].body.split_off(run.end);
    let accesses = graph[block].body.split_off(run.start);
    let exit = graph[block].clone();
    graph[rest].take_exit(exit);

    Substitution::new(&[], &[]).body(graph, &accesses, all);
    for id in graph[all].body.clone() {
        if graph.access_mask(id) == Some(mask) {
            graph[id].args.pop();
        }
    }
    graph[mixed].body = accesses;
    let words = vector_type(I32, graph[mask].ty.bits());
    let mask = graph.bitcast(words, mask);
    let bits = graph.unary(Opcode::VhighBits, I32, mask);
    let has_any = graph.icmp_imm(IntCC::NotEqual, bits, 0);
    let has_all = graph.icmp_imm(IntCC::Equal, bits, (1 << words.lane_count()) - 1);
    let to = |block| Edge::new(block, &[]);
    graph[block].branch(has_any, to(some), to(rest));
    graph[some].branch(has_all, to(all), to(mixed));
    graph[all].jump(to(rest));
    graph[mixed].jump(to(rest));
    rest
}
