//! Shapes branches for Cranelift, which lays a branch's second target out right after it.

use cranelift_codegen::ir::condcodes::CondCode;

use crate::analysis::nest::Nest;
use crate::graph::{Block, Edge, Exit, Graph, Op};

/// Puts a block on each edge that has values of its own to compute, so that the other edges do not
/// pay for them. If `orient`, also makes the likelier or nearer target the second.
pub fn run(graph: &mut Graph, orient: bool) {
    let (cfg, nest) = Nest::shape(graph);
    for &block in &cfg.order {
        if graph[block].edges.len() < 2 {
            continue;
        }
        if orient && graph[block].exit == Exit::Branch {
            let reluctance = |edge: &Edge| {
                let is_join = cfg.predecessors(edge.target).len() > 1;
                (
                    cfg.leads_back(block, edge.target),
                    leaves_loop(&nest, block, edge),
                    graph[edge.target].cold,
                    is_join,
                )
            };
            if reluctance(&graph[block].edges[0]) <= reluctance(&graph[block].edges[1]) {
                let condition = graph[block].operands[0];
                graph.location = graph[condition].location;
                let node = graph[condition].clone();
                graph[block].operands[0] = match node.op {
                    Op::Fcmp(cc) => graph.node(Op::Fcmp(cc.complement()), node.ty, &node.args),
                    _ => graph.not(condition),
                };
                graph[block].edges.swap(0, 1);
            }
        }
        for index in 0..graph[block].edges.len() {
            let edge = &graph[block].edges[index];
            let computes = edge.args.iter().any(|&arg| graph[arg].op.floats());
            // Cranelift would put the moves of such an edge in the middle of the loop.
            let is_critical_exit = orient
                && graph[block].exit == Exit::Branch
                && leaves_loop(&nest, block, edge)
                && cfg.predecessors(edge.target).len() > 1;
            if (computes || is_critical_exit) && !cfg.leads_back(block, edge.target) {
                graph.split_edge(block, index);
            }
        }
    }
}

fn leaves_loop(nest: &Nest, from: Block, edge: &Edge) -> bool {
    (nest.innermost(from)).is_some_and(|inner| !nest.contains(inner, edge.target))
}
