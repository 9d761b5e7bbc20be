//! Contraction: a product and the sum that uses it become one fused multiply-add.
//!
//! It runs late, so that the other passes see only plain arithmetic.

use cranelift_codegen::entity::SecondaryMap;
use cranelift_codegen::ir::Opcode::{Fadd, Fma, Fmul, Fneg, Fsub};
use cranelift_codegen::ir::types::{F32, F64};

use super::tidy;
use crate::analysis::nest::Nest;
use crate::graph::{Flags, Graph, Id, Op};
use crate::hints::Assume;

pub fn run(graph: &mut Graph) {
    let has_products = || graph.nodes().any(|(_, node)| node.op == Op::Pure(Fmul));
    if !graph.target.has_fma || !graph.assumes(Assume::CONTRACT) || !has_products() {
        return;
    }
    let (cfg, nest) = Nest::shape(graph);
    nest.note_depths(graph, &cfg);
    let uses = graph.use_counts(&cfg.order);
    let is_sum = |&id: &Id| {
        matches!(graph[id].op, Op::Pure(Fadd | Fsub))
            && matches!(graph[id].ty.lane_type(), F32 | F64)
    };
    let sums: Vec<Id> = (graph.used_nodes(&cfg.order).into_iter().filter(is_sum)).collect();
    let mut summed = SecondaryMap::<Id, u32>::new();
    for &sum in &sums {
        graph[sum].args.iter().for_each(|&arg| summed[arg] += 1);
    }
    // A sum that only adds to what the last iteration left is the loop's critical path, and a fused
    // operation takes longer than an addition. Vectors have several such chains under way.
    let mut is_chain = SecondaryMap::<Id, bool>::new();
    for data in nest.loops().filter(|data| data.is_innermost) {
        let params = graph[data.header].params.iter();
        for (&param, &next) in params.zip(&data.back_edge(graph).args) {
            is_chain[next] |= graph[next].ty.is_float() && graph[next].args.contains(&param);
        }
    }

    let mut changed = false;
    for sum in sums.into_iter().filter(|&sum| !is_chain[sum]) {
        // A product that is needed anyway, or that stands before the loop, saves nothing.
        let is_fusable = |&position: &usize| {
            let product = graph[sum].args[position];
            graph[product].op == Op::Pure(Fmul)
                && !graph[product].flags.contains(Flags::AS_WRITTEN)
                && summed[product] == uses[product]
                && graph[product].depth == graph[sum].depth
        };
        if let Some(position) = (0..2).find(is_fusable) {
            let fused = fuse(graph, sum, position);
            graph.replace(sum, fused);
            changed = true;
        }
    }
    if changed {
        tidy::run(graph);
    }
}

/// `sum`, whose operand at `position` is a product.
fn fuse(graph: &mut Graph, sum: Id, position: usize) -> Id {
    let node = graph[sum].clone();
    graph.location = node.location;
    let product = &graph[node.args[position]];
    let mut args = [product.args[0], product.args[1], node.args[1 - position]];
    if node.op == Op::Pure(Fsub) {
        let subtracted = &mut args[if position == 0 { 2 } else { 1 }];
        *subtracted = graph.unary(Fneg, node.ty, *subtracted);
    }
    graph.node(Op::Pure(Fma), node.ty, &args)
}
