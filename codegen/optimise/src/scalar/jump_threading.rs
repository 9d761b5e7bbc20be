//! Jump threading: sends an edge past a block that would only test a constant that the edge brings.
//! Such blocks follow an inlined predicate, or `&&` and `||` used as values.

use cranelift_codegen::entity::SecondaryMap;

use super::tidy;
use crate::analysis::cfg::Flow;
use crate::graph::{Block, Exit, Graph, Id, Op, Substitution};

const MAX_PASSED: usize = 32;

pub fn run(graph: &mut Graph) {
    let flow = Flow::new(graph);
    let mut counts = None;
    let mut changed = false;
    for &block in &flow.order[1..] {
        let data = &graph[block];
        let only_steers = data.body.is_empty() && matches!(data.exit, Exit::Branch | Exit::Jump);
        let is_latch = data
            .edges
            .iter()
            .any(|edge| flow.leads_back(block, edge.target));
        let enters_loop = data.edges.iter().any(|edge| flow.starts_cycle(edge.target));
        // Each edge that is threaded gets all the values that the block passes on.
        let is_relay = data.edges.iter().any(|edge| edge.args.len() > MAX_PASSED);
        if !only_steers
            || is_relay
            || data.params.is_empty()
            || is_latch
            || enters_loop
            || flow.starts_cycle(block)
        {
            continue;
        }
        if !keeps_params_to_itself(
            graph,
            block,
            counts.get_or_insert_with(|| graph.use_counts(&flow.order)),
        ) {
            continue;
        }
        let data = data.clone();
        for source in flow.predecessors(block) {
            let edge = &graph[source.block].edges[source.index];
            let mut arriving = Substitution::new(&data.params, &edge.args);
            let taken = match data.operands.first() {
                None => Some(0),
                Some(&condition) => {
                    let condition = arriving.value(graph, condition);
                    graph
                        .as_int(condition)
                        .map(|outcome| usize::from(outcome == 0))
                }
            };
            if let Some(taken) = taken {
                graph[source.block].edges[source.index] = arriving.edge(graph, &data.edges[taken]);
                changed = true;
            }
        }
    }
    if changed {
        tidy::run(graph);
    }
}

/// Whether nothing uses the parameters of `block` but its own test and its own edges.
fn keeps_params_to_itself(graph: &Graph, block: Block, counts: &SecondaryMap<Id, u32>) -> bool {
    let data = &graph[block];
    let is_own_test = |&&id: &&Id| matches!(graph[id].op, Op::Icmp(_)) && counts[id] == 1;
    let tested = data
        .operands
        .iter()
        .filter(is_own_test)
        .flat_map(|&test| &graph[test].args);
    let own_uses = data
        .exit_values()
        .chain(tested.copied())
        .filter(|id| data.params.contains(id));
    data.params.len() <= 8
        && own_uses.count()
            == data
                .params
                .iter()
                .map(|&param| counts[param] as usize)
                .sum()
}
