//! Predictive commoning: hands what one iteration stores to the next in a register, as in
//! `a[i] = f(a[i - 1])`. The way through memory would lengthen the chain that sets the loop's pace.

use crate::analysis::alias::Aliases;
use crate::analysis::cfg::Cfg;
use crate::analysis::induction::Inductions;
use crate::analysis::nest::{LoopData, Nest};
use crate::analysis::variance::Variance;
use crate::graph::{Graph, Id, Op, Substitution};
use crate::loops::access::Access;
use crate::scalar::tidy;

/// Each carried value takes a register.
const MAX_CARRIED: usize = 6;
const MAX_ACCESSES: usize = 100;

pub fn run(graph: &mut Graph) {
    let (cfg, nest) = Nest::shape(graph);
    let mut aliases = None;
    let mut found = Vec::new();
    for data in nest.hot_innermost(graph) {
        let ops = || data.nodes(graph).map(|id| graph[id].op);
        if ops().all(|op| op.is_plain_access() || matches!(op, Op::Guarded(_) | Op::Divide(_)))
            && ops().any(Op::is_store)
            && ops().count() <= MAX_ACCESSES
        {
            let aliases = aliases.get_or_insert_with(|| Aliases::new(graph, &cfg));
            let pairs = pairs(graph, &cfg, aliases, data);
            found.extend(pairs.into_iter().take(MAX_CARRIED).map(|pair| (data, pair)));
        }
    }
    for &(data, (load, store)) in &found {
        carry(graph, data, load, store);
    }
    if !found.is_empty() {
        tidy::run(graph);
    }
}

/// Each load that reads what a store wrote in the iteration before.
fn pairs(graph: &mut Graph, cfg: &Cfg, aliases: &Aliases, data: &LoopData) -> Vec<(Id, Id)> {
    let mut inductions = Inductions::find(graph, data);
    let mut accesses = Vec::new();
    for &block in &data.blocks {
        for id in graph[block].body.clone() {
            if graph[id].op.is_access() {
                let location = aliases.location_in(graph, data, id);
                accesses.push((block, Access::new(graph, &mut inductions, id, location)));
            }
        }
    }
    // The first address is computed before the loop, where only the header's parameters are known.
    let later_params = data.blocks[1..]
        .iter()
        .flat_map(|&block| &graph[block].params)
        .copied();
    let mut unknown = Variance::of(data.nodes(graph).chain(later_params));
    let mut pairs = Vec::new();
    for (position, (block, load)) in accesses.iter().enumerate() {
        if load.is_store || !data.always_reaches(cfg, *block) {
            continue;
        }
        let may_reach = |store: &Access| match load.fixed_distance_to(store) {
            Some((distance, stride)) => [0, stride]
                .iter()
                .any(|&moved| load.meets(store, distance.wrapping_sub(moved))),
            None => {
                aliases.may_share_object(&load.location, &store.location)
                    && !load.location.has_other_class(&store.location)
            }
        };
        let stores = accesses
            .iter()
            .enumerate()
            .filter(|(_, (_, other))| other.is_store);
        let mut stores = stores.filter(|(_, (_, store))| may_reach(store));
        if let (Some((later, (block, store))), None) = (stores.next(), stores.next())
            && later > position
            && !unknown.varies(graph, graph[load.id].args[0])
            && cfg.dominates(*block, data.latch)
            && graph.accessed_type(load.id) == graph.accessed_type(store.id)
            && let (Some(read), Some(written)) = (&load.affine, &store.affine)
            && read.stride == written.stride
            && read.start.clone().plus(&read.stride, 1) == written.start
        {
            pairs.push((load.id, store.id));
        }
    }
    pairs
}

fn carry(graph: &mut Graph, data: &LoopData, load: Id, store: Id) {
    let node = graph[load].clone();
    let mut first = Substitution::new(&graph[data.header].params, &data.entry_edge(graph).args);
    let address = first.value(graph, node.args[0]);
    graph.location = node.location;
    let activation = graph[data.header].hints.activation;
    let op = node
        .op
        .map_memory(|memory| memory.across_iterations(activation));
    let initial = graph.append(data.preheader, op, node.ty, &[address]);
    let (param, stored) = (
        graph.add_param(data.header, node.ty),
        graph.accessed_value(store),
    );
    let back = data.back_index(graph);
    graph[data.preheader].edges[0].args.push(initial);
    graph[data.latch].edges[back].args.push(stored);
    graph.replace(load, param);
}
