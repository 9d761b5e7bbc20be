//! Puts off the square roots' checks for `errno` until a loop is over. The loop only keeps the
//! least operand, which takes one instruction and no branch, and can be done in vectors.

use crate::analysis::alias::{Aliases, Effect};
use crate::analysis::nest::LoopData;
use crate::graph::{Graph, Op, Variable};
use crate::scalar::ssa;

/// How many calls in the loop may set `errno`, unless something in it may look at that.
pub fn unobserved_calls(graph: &Graph, aliases: &Aliases, data: &LoopData) -> Option<usize> {
    let mut calls = 0;
    for id in data.nodes(graph) {
        match aliases.effect(graph, id) {
            _ if graph[id].op.may_trap() => return None,
            Effect::Read(place) | Effect::Write(place) if place.may_be_errno() => return None,
            Effect::ReadsAll | Effect::Barrier => return None,
            Effect::SetsErrno => calls += usize::from(graph[id].op.is_call()),
            _ => {}
        }
    }
    Some(calls)
}

pub fn has_checks(graph: &Graph, data: &LoopData) -> bool {
    data.nodes(graph)
        .any(|id| matches!(graph[id].op, Op::DomainCheck(_)))
}

/// Returns whether it changed the loop, which then has variables.
pub fn defer_checks(graph: &mut Graph, aliases: &Aliases, data: &LoopData) -> bool {
    if !has_checks(graph, data) || unobserved_calls(graph, aliases, data) != Some(0) {
        return false;
    }
    let mut deferred: Vec<(Op, Variable)> = Vec::new();
    for &block in &data.blocks {
        for id in std::mem::take(&mut graph[block].body) {
            let op @ Op::DomainCheck(_) = graph[id].op else {
                graph[block].body.push(id);
                continue;
            };
            let operand = graph[id].args[0];
            let ty = graph[operand].ty;
            graph.location = graph[id].location;
            let known = deferred
                .iter()
                .find(|&&(_, variable)| graph.variables[variable] == ty);
            let variable = known.map(|known| known.1).unwrap_or_else(|| {
                let (variable, zero) = (graph.variables.push(ty), graph.constant(ty, 0));
                let initial = graph.append(data.preheader, Op::Accumulator, ty, &[zero]);
                ssa::set(graph, data.preheader, variable, initial);
                deferred.push((op, variable));
                variable
            });
            let before = ssa::get(graph, block, variable);
            let least = graph.node(Op::Least, ty, &[operand, before]);
            ssa::set(graph, block, variable, least);
        }
    }
    for exit in &data.exits {
        let block = graph.split_edge(exit.block, exit.index);
        for &(op, variable) in &deferred {
            let least = ssa::get(graph, block, variable);
            graph.perform(block, op, &[least]);
        }
    }
    true
}
