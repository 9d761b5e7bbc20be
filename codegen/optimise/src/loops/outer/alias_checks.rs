//! Versioning for scalar promotion: a loop that updates a fixed place, as in `*sum += x[i]`, gets a
//! copy for when its other accesses miss that place. There the store can leave the loop, and what
//! remains is a reduction.

use cranelift_codegen::ir::condcodes::IntCC;

use super::dependence::{Order, prove};
use super::shape::{self, Shape};
use crate::analysis::alias::Aliases;
use crate::analysis::nest::{LoopData, Nest};
use crate::analysis::variance::Variance;
use crate::graph::{Graph, Id, Op};
use crate::loops::remark;
use crate::loops::version::Versions;
use crate::{Pass, Remark};

/// A shorter loop does not repay the checks.
const MIN_TRIPS: u32 = 8;
const MAX_LOOPS: usize = 64;

/// Returns a remark for each loop that it copied.
pub fn run(graph: &mut Graph) -> Vec<Remark> {
    let (cfg, nest) = Nest::shape(graph);
    let mut loops = nest.hot_innermost(graph);
    loops.retain(|data| {
        let mut around = nest.enclosing(data.header);
        updates_fixed_place(graph, data)
            && around.all(|id| graph[nest[id].header].hints.lockstep == 0)
            && shape::may_fit(graph, &cfg, data)
    });
    if loops.is_empty() {
        return Vec::new();
    }
    let aliases = Aliases::new(graph, &cfg);
    nest.note_depths(graph, &cfg);
    let mut versions = Versions::default();
    let mut remarks = Vec::new();
    for data in loops.into_iter().take(MAX_LOOPS) {
        if let Some(shape) = Shape::new(graph, &cfg, &nest, &aliases, data)
            && shape.outer.may_reach(graph, MIN_TRIPS)
            && let Some(mut proof) = prove(graph, &aliases, &shape, Order::Kept)
            && !proof.failures.is_empty()
        {
            let is_short =
                graph.icmp_imm(IntCC::UnsignedLessThan, shape.outer.trips, MIN_TRIPS.into());
            proof.failures.insert(0, is_short);
            let message = "loop copied for the case that nothing else touches what it updates";
            remarks.push(remark(graph, data, Pass::AliasChecks, true, message.into()));
            super::add_version(graph, &shape, proof, &mut versions);
        }
    }
    versions.finish(graph);
    remarks
}

fn updates_fixed_place(graph: &Graph, data: &LoopData) -> bool {
    let [block] = data.blocks[..] else {
        return false;
    };
    let mut variance = Variance::in_blocks(graph, &data.blocks);
    let is_fixed_store =
        |&id: &Id| graph[id].op.is_store() && !variance.varies(graph, graph[id].args[0]);
    let body = &graph[block].body;
    !graph[block].hints.is_spare
        && body
            .iter()
            .all(|&id| graph[id].op.is_plain_access() || matches!(graph[id].op, Op::Guarded(_)))
        && body.iter().any(is_fixed_store)
}
