//! Keeps `errno` right without letting it slow a loop down.
//!
//! The square roots' checks are put off until the loop is over. It only keeps the least operand,
//! which takes one instruction and no branch, and can be done in vectors.

use cranelift_codegen::ir::Opcode;
use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::F32;
use rustc_hash::FxHashMap;

use crate::analysis::alias::{Aliases, Effect};
use crate::analysis::cfg::Flow;
use crate::analysis::nest::LoopData;
use crate::graph::{Edge, Graph, Id, Op, Variable};
use crate::hints::{Assume, Callee};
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

/// Whether `id` is a call of a mathematical function whose error someone may look for.
pub fn is_set_by_call(graph: &Graph, id: Id) -> bool {
    matches!(graph[id].op, Op::Call(_, Callee::Math | Callee::Pow))
        && !graph.assumes(Assume::NO_ERRNO)
}

/// Of two different errors, `errno` must show the later. So a call that has left a loop with other
/// such calls is repeated in its old place, but only if its result shows that it may have failed.
#[derive(Default)]
pub struct Repeats {
    originals: FxHashMap<Id, Id>,
}

impl Repeats {
    /// A copy of `call`, which is in no block yet.
    pub fn add(&mut self, graph: &mut Graph, call: Id) -> Id {
        let node = graph[call].clone();
        graph.location = node.location;
        let repeat = graph.pinned(node.op, node.ty, &node.args);
        self.originals.insert(repeat, call);
        repeat
    }

    pub fn contains(&self, id: Id) -> bool {
        self.originals.contains_key(&id)
    }

    /// Moves each repeat into a cold block of its own.
    pub fn guard(self, graph: &mut Graph) {
        if self.originals.is_empty() {
            return;
        }
        for mut block in Flow::new(graph).order {
            if !graph[block].body.iter().any(|&id| self.contains(id)) {
                continue;
            }
            let whole = graph[block].clone();
            graph[block].body.clear();
            for &id in &whole.body {
                let Some(&call) = self.originals.get(&id) else {
                    graph[block].body.push(id);
                    continue;
                };
                graph.location = graph[id].location;
                let rest = graph.new_block();
                graph[rest].cold = whole.cold;
                let again = graph.block_following(Edge::new(rest, &[]));
                (graph[again].body, graph[again].cold) = (vec![id], true);
                let may_have_failed = is_abnormal(graph, call);
                graph[block].branch(may_have_failed, Edge::new(again, &[]), Edge::new(rest, &[]));
                block = rest;
            }
            graph[block].take_exit(whole);
        }
    }
}

/// Whether a float is zero, subnormal, infinite or a NaN, as every result with an error is.
fn is_abnormal(graph: &mut Graph, value: Id) -> Id {
    let ty = graph[value].ty;
    let (position, all_ones) = if ty == F32 { (23, 0xff) } else { (52, 0x7ff) };
    let bits = graph.bitcast(ty.as_int(), value);
    let exponent = graph.binary_imm(Opcode::Ushr, bits, position);
    let next = graph.add_imm(exponent, 1);
    let upper = graph.binary_imm(Opcode::Band, next, all_ones - 1);
    graph.icmp_imm(IntCC::Equal, upper, 0)
}
