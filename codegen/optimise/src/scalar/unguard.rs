//! Lets a guarded division or root float where its operands hold it in place anyway.
//!
//! `x / a[i]` cannot be computed before its load, so it needs no pin to stay behind its guard. As a
//! floating node it can be packed into a vector, folded, and scheduled. This holds only while that
//! load stays, so no pass that moves or forwards loads may follow.

use rustc_hash::FxHashSet;

use super::tidy;
use crate::analysis::cfg::Flow;
use crate::graph::{Graph, Id, Op};

/// How far below an operation its anchor is looked for.
const DEPTH: u32 = 6;

pub fn run(graph: &mut Graph) {
    let mut changed = false;
    // The pinned nodes since the block's start, or since the last one that might not have gone on.
    let mut anchors = FxHashSet::default();
    for block in Flow::new(graph).order {
        let is_guarded = |&id: &Id| matches!(graph[id].op, Op::Guarded(_));
        if !graph[block].body.iter().any(is_guarded) {
            continue;
        }
        anchors.clear();
        anchors.extend(graph[block].params.iter().copied());
        for id in graph[block].body.clone() {
            let node = graph[id].clone();
            if node.op.is_barrier() || node.op.may_trap() {
                anchors.clear();
            }
            if let Op::Guarded(opcode) = node.op
                && is_anchored(graph, &anchors, &node.args, DEPTH)
            {
                graph.location = node.location;
                let floating = graph.node(Op::Pure(opcode), node.ty, &node.args);
                graph.replace(id, floating);
                changed = true;
            }
            anchors.insert(id);
        }
    }
    if changed {
        tidy::run(graph);
    }
}

fn is_anchored(graph: &Graph, anchors: &FxHashSet<Id>, values: &[Id], depth: u32) -> bool {
    values.iter().any(|id| match graph[*id].op.floats() {
        true => depth > 0 && is_anchored(graph, anchors, &graph[*id].args, depth - 1),
        false => anchors.contains(id),
    })
}
