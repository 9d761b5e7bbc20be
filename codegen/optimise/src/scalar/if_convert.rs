//! If-conversion: turns a branch whose arms are cheap into selects, which cannot be mispredicted and
//! which the vectoriser understands.

use cranelift_codegen::entity::SecondaryMap;
use smallvec::SmallVec;

use super::tidy;
use crate::analysis::alias::is_always_readable;
use crate::analysis::cfg::Cfg;
use crate::analysis::nest::Nest;
use crate::graph::{Block, Edge, Exit, Graph, Id, Ids, Op};

/// What doing both arms may cost: more where it may let a loop be vectorised.
const BUDGET: u32 = 5;
const LOOP_BUDGET: u32 = 14;
/// Conditions nested deeper than this keep their outer branches.
const MAX_ROUNDS: usize = 4;

/// One side of a branch, up to where it meets the other.
struct Arm {
    loads: Ids,
    /// A store that ends the arm.
    store: Option<Id>,
    edge: Edge,
}

pub fn run(graph: &mut Graph) {
    for _ in 0..MAX_ROUNDS {
        let (cfg, nest) = Nest::shape(graph);
        let mut counts = None;
        let (mut changed, mut in_loop) = (false, false);
        for &block in cfg.order.iter().rev() {
            if graph[block].exit != Exit::Branch {
                continue;
            }
            changed |= join_range_tests(graph, &cfg, &nest, block);
            let arms = [0, 1].map(|index| arm(graph, &cfg, &graph[block].edges[index]));
            if !can_merge(graph, &arms) {
                continue;
            }
            let is_inner = nest
                .innermost(block)
                .is_some_and(|id| nest[id].is_innermost);
            let counts = counts.get_or_insert_with(|| graph.use_counts(&cfg.order));
            if convert(
                graph,
                block,
                arms,
                counts,
                if is_inner { LOOP_BUDGET } else { BUDGET },
            ) {
                changed = true;
                in_loop |= is_inner;
            }
        }
        if changed {
            tidy::run(graph);
        }
        if !in_loop {
            break;
        }
    }
}

/// Makes one branch of the two in `low <= x && x <= high`, unless they end a loop.
fn join_range_tests(graph: &mut Graph, cfg: &Cfg, nest: &Nest, block: Block) -> bool {
    let mut join = |onward: usize| {
        let (first, failure) = (&graph[block], graph[block].edges[1 - onward].clone());
        let next = first.edges[onward].target;
        let second = &graph[next];
        if second.exit != Exit::Branch || second.pinned().next().is_some() {
            return None;
        }
        let failing = second.edges.iter().position(|edge| *edge == failure)?;
        let success = second.edges[1 - failing].clone();
        let is_inside = |edge: &Edge| {
            nest.innermost(block)
                .is_none_or(|it| nest.contains(it, edge.target))
        };
        if cfg.predecessors(next).len() > 1 || !is_inside(&failure) || !is_inside(&success) {
            return None;
        }
        let tests = [
            (first.operands[0], onward == 0),
            (second.operands[0], failing == 1),
        ];
        graph.location = first.location;
        let [a, b] = tests.map(|(test, passes)| if passes { test } else { graph.not(test) });
        let is_within = graph.range_test(a, b, true)?;
        graph[block].branch(is_within, success, failure);
        Some(())
    };
    join(0).or_else(|| join(1)).is_some()
}

fn arm(graph: &Graph, cfg: &Cfg, edge: &Edge) -> Arm {
    let data = &graph[edge.target];
    let is_store = |id: &Id| graph[*id].op.is_plain_access() && graph[*id].args.len() == 2;
    let store = data.body.last().copied().filter(is_store);
    let loads = &data.body[..data.body.len() - usize::from(store.is_some())];
    let is_safe_load = |id: &Id| {
        graph[*id].op.is_plain_access() && !is_store(id) && is_always_readable(graph, *id)
    };
    let is_simple = data.exit == Exit::Jump && data.params.is_empty() && !data.cold;
    if is_simple
        && cfg.predecessors(edge.target).len() == 1
        && loads.len() <= 2
        && loads.iter().all(is_safe_load)
    {
        Arm {
            loads: Ids::from_slice(loads),
            store,
            edge: data.edges[0].clone(),
        }
    } else {
        Arm {
            loads: Ids::new(),
            store: None,
            edge: edge.clone(),
        }
    }
}

fn can_merge(graph: &Graph, [taken, other]: &[Arm; 2]) -> bool {
    let destination = |store: Option<Id>| {
        store.map(|id| (graph[id].op, graph[id].args[0], graph.accessed_type(id)))
    };
    taken.edge.target == other.edge.target && destination(taken.store) == destination(other.store)
}

/// Returns whether the branch was cheap enough to convert.
fn convert(
    graph: &mut Graph,
    block: Block,
    arms: [Arm; 2],
    counts: &SecondaryMap<Id, u32>,
    budget: u32,
) -> bool {
    let values = |arm: &Arm| -> SmallVec<[Id; 8]> {
        arm.edge
            .args
            .iter()
            .copied()
            .chain(arm.store.map(|id| graph.accessed_value(id)))
            .collect()
    };
    let pairs = values(&arms[0]).into_iter().zip(values(&arms[1]));
    let condition = graph[block].operands[0];
    graph.location = graph[block].location;
    let mut left = budget - (arms[0].loads.len() + arms[1].loads.len()) as u32;
    let mut chosen = Ids::new();
    for (a, b) in pairs {
        if a == b {
            chosen.push(a);
            continue;
        }
        let merged = graph.select(condition, a, b);
        let cost = graph.target.cost(graph[merged].op, graph[merged].ty);
        let paid = left.checked_sub(cost).filter(|_| graph[a].ty.bits() <= 64);
        let paid = paid.and_then(|left| spend(graph, counts, a, left));
        let Some(paid) = paid.and_then(|left| spend(graph, counts, b, left)) else {
            return false;
        };
        left = paid;
        graph.count_copies(merged, 1);
        chosen.push(merged);
    }
    let [taken, other] = arms;
    graph[block]
        .body
        .extend(taken.loads.into_iter().chain(other.loads));
    if let Some(store) = taken.store {
        graph[store].args[1] = chosen.pop().expect("the stored value comes last");
        graph[block].body.push(store);
    }
    graph[block].jump(Edge::new(taken.edge.target, &chosen));
    true
}

/// What is `left` after paying for the part of `id` that nothing else needs.
fn spend(graph: &Graph, counts: &SecondaryMap<Id, u32>, id: Id, left: u32) -> Option<u32> {
    let node = &graph[id];
    if counts[id] > 1 || !node.op.floats() || node.op.is_leaf() {
        return Some(left);
    }
    let cost = match node.op {
        Op::Icmp(_) | Op::Fcmp(_) => 1,
        op => graph.target.cost(op, node.ty).max(1),
    };
    node.args
        .iter()
        .try_fold(left.checked_sub(cost)?, |left, &arg| {
            spend(graph, counts, arg, left)
        })
}
