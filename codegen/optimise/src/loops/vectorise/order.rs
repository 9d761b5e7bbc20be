//! The order in which the accesses run in lockstep.
//!
//! It need not be that of the source. In `a[i] = x; y = a[i + 1]` the load must come first, and a
//! value that one iteration hands to the next must be loaded before it is used.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use rustc_hash::{FxHashMap, FxHashSet};

use super::plan::{Plan, Role};
use crate::analysis::variance::Variance;
use crate::graph::{Graph, Id};

/// The positions of the plan's accesses, so sorted that each pair in `before` is in order and each
/// load precedes its uses. There is no such order if those form a cycle.
pub fn sort(graph: &Graph, plan: &Plan, mut before: Vec<(usize, usize)>) -> Option<Vec<usize>> {
    let count = plan.accesses.len();
    let hands_on = |role: &Role| matches!(role, Role::Delay | Role::Recurrence);
    if before.iter().all(|(first, second)| first < second)
        && !plan.roles.iter().any(hands_on)
        && plan.store_groups.is_empty()
    {
        return Some((0..count).collect());
    }
    let nexts = plan.params().zip(&plan.line.nexts);
    let handed =
        nexts.filter_map(|((param, role), &next)| hands_on(&role).then_some((param, next)));
    before.extend(uses(graph, plan, &handed.collect()));

    let (mut waits_for, mut followers) = (vec![0; count], vec![Vec::new(); count]);
    for (first, second) in before {
        waits_for[second] += 1;
        followers[first].push(second);
    }
    // The stores of a group can be joined only if nothing comes between them.
    let rank = |position: usize| {
        let group = plan.store_groups.iter().find(|it| it.contains(&position));
        Reverse((group.map(|group| group[0]), position))
    };
    let mut ready: BinaryHeap<_> = (0..count)
        .filter(|&at| waits_for[at] == 0)
        .map(rank)
        .collect();
    let mut order = Vec::new();
    while let Some(Reverse((_, position))) = ready.pop() {
        order.push(position);
        for &follower in &followers[position] {
            waits_for[follower] -= 1;
            ready.extend((waits_for[follower] == 0).then(|| rank(follower)));
        }
    }
    (order.len() == count).then_some(order)
}

/// Each load and an access that needs its value, perhaps by way of the `handed` parameters.
fn uses(graph: &Graph, plan: &Plan, handed: &FxHashMap<Id, Id>) -> Vec<(usize, usize)> {
    let positions: FxHashMap<Id, usize> = plan.line.body.iter().copied().zip(0..).collect();
    let mut varying = Variance::of(plan.line.body.iter().chain(handed.keys()).copied());
    let mut uses = Vec::new();
    for (user, &access) in plan.line.body.iter().enumerate() {
        let (mut waiting, mut seen) = (graph[access].args.to_vec(), FxHashSet::default());
        while let Some(id) = waiting.pop() {
            match (positions.get(&id), handed.get(&id)) {
                _ if !varying.varies(graph, id) || !seen.insert(id) => {}
                (Some(&load), _) => uses.push((load, user)),
                (_, Some(&next)) => waiting.push(next),
                _ => waiting.extend(&graph[id].args),
            }
        }
    }
    uses
}
