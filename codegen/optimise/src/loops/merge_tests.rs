//! Makes one test of `i < a && i < b` at the head of a loop, as blocked algorithms write it. With
//! a single way out, the loop has a trip count.

use cranelift_codegen::ir::Opcode;
use cranelift_codegen::ir::condcodes::{CondCode, IntCC};

use crate::analysis::alias::is_always_readable;
use crate::analysis::cfg::{Cfg, Source};
use crate::analysis::nest::LoopData;
use crate::graph::{Exit, Graph, Id, Op};

/// Returns whether it changed the loop, which then needs tidying.
pub fn join(graph: &mut Graph, cfg: &Cfg, data: &LoopData) -> bool {
    let [first, second, ..] = data.exits[..] else {
        return false;
    };
    let edge = |exit: Source| &graph[exit.block].edges[exit.index];
    let is_safe_load = |&id: &Id| {
        let op = graph[id].op;
        op.is_plain_access() && !op.is_store() && is_always_readable(graph, id)
    };
    let follows = matches!(*cfg.predecessors(second.block), [only] if only.block == first.block);
    if first.block != data.header
        || !follows
        || edge(first) != edge(second)
        || !graph[second.block].params.is_empty()
        || !graph[second.block].body.iter().all(is_safe_load)
    {
        return false;
    }
    let Some(stays) = both_hold(graph, first, second) else {
        return false;
    };
    graph[second.block].operands[0] = if second.index == 0 {
        graph.not(stays)
    } else {
        stays
    };
    let onward = graph[first.block].edges[1 - first.index].clone();
    graph[first.block].jump(onward);
    true
}

/// One comparison that holds if neither exit is taken.
fn both_hold(graph: &mut Graph, first: Source, second: Source) -> Option<Id> {
    let flipped = |(cc, a, b): (IntCC, Id, Id)| [(cc, a, b), (cc.swap_args(), b, a)];
    for (cc, value, bound) in flipped(staying_test(graph, first)?) {
        for (other_cc, other_value, other_bound) in flipped(staying_test(graph, second)?) {
            if (cc, value) == (other_cc, other_value) && graph.as_int(value).is_none() {
                graph.location = graph[first.block].location;
                let nearer = graph.binary(nearer_bound(cc)?, bound, other_bound);
                return Some(graph.icmp(cc, value, nearer));
            }
        }
    }
    None
}

fn staying_test(graph: &Graph, exit: Source) -> Option<(IntCC, Id, Id)> {
    let block = &graph[exit.block];
    let test = &graph[*block.operands.first()?];
    match (block.exit, test.op) {
        (Exit::Branch, Op::Icmp(cc)) if graph[test.args[0]].ty.bits() <= 64 => {
            let cc = if exit.index == 0 { cc.complement() } else { cc };
            Some((cc, test.args[0], test.args[1]))
        }
        _ => None,
    }
}

fn nearer_bound(cc: IntCC) -> Option<Opcode> {
    use IntCC::*;
    match cc {
        SignedLessThan | SignedLessThanOrEqual => Some(Opcode::Smin),
        SignedGreaterThan | SignedGreaterThanOrEqual => Some(Opcode::Smax),
        UnsignedLessThan | UnsignedLessThanOrEqual => Some(Opcode::Umin),
        UnsignedGreaterThan | UnsignedGreaterThanOrEqual => Some(Opcode::Umax),
        Equal | NotEqual => None,
    }
}
