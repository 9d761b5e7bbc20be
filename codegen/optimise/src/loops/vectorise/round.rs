//! The body of a vector stage: several groups of lanes, each with partial reductions of its own.

use super::dependence;
use super::lockstep::Lockstep;
use super::plan::{Plan, Role};
use crate::graph::{Graph, Ids, Substitution};
use crate::loops::counted::{Ending, Stage};

/// Writes `copies` groups of `lanes` iterations into `stage`.
pub fn fill(
    graph: &mut Graph,
    plan: &Plan,
    stage: &Stage,
    lanes: u32,
    copies: u32,
) -> Option<Ending> {
    let mut hoisted = Substitution::new(&[], &[]);
    for access in &plan.accesses {
        if dependence::is_fixed_load(access) {
            let address = stage.affine(graph, access.affine.as_ref()?, 0);
            let (op, ty) = (graph[access.id].op, graph[access.id].ty);
            hoisted.insert(access.id, graph.append(stage.preheader, op, ty, &[address]));
        }
    }
    let mut state = initial_state(graph, plan, stage, lanes, copies)?;
    let mut results = plan.line.results.clone();
    for copy in 0..copies {
        let mut group = Lockstep::new(graph, plan, stage, &mut hoisted, lanes, copy * lanes);
        advance(plan, &mut group, &mut state, (copy, copies))?;
        for (result, &original) in results.iter_mut().zip(&plan.line.results) {
            if copy + 1 == copies && plan.reduction_of(original).is_none() {
                *result = group.last_lane(original)?;
            }
        }
    }
    let mut values = stage.entering.clone();
    for ((role, parts), value) in plan.roles.iter().zip(&state).zip(&mut values) {
        match role {
            Role::Induction => {}
            Role::Recurrence => *value = parts[0],
            Role::Reduction(reduction) => *value = reduction.finish(graph, parts, *value),
        }
    }
    for (result, &original) in results.iter_mut().zip(&plan.line.results) {
        if let Some(position) = plan.reduction_of(original) {
            *result = values[position];
        }
    }
    Some(Ending {
        latch: stage.header,
        carried: state.into_iter().flatten().collect(),
        values,
        results,
    })
}

/// For each of the loop's parameters, those that the stage has in its place.
fn initial_state(
    graph: &mut Graph,
    plan: &Plan,
    stage: &Stage,
    lanes: u32,
    copies: u32,
) -> Option<Vec<Ids>> {
    let mut state = Vec::new();
    for ((param, role), &entering) in plan.params().zip(&stage.entering) {
        let (initial, count) = match role {
            Role::Induction => (entering, 0),
            Role::Recurrence => (entering, 1),
            Role::Reduction(reduction) => {
                let ty = graph.target.vector_for(graph[param].ty, lanes)?;
                (
                    reduction.initial(graph, ty, entering),
                    lanes * copies / ty.lane_count(),
                )
            }
        };
        state.push((0..count).map(|_| stage.carry(graph, initial)).collect());
    }
    Some(state)
}

/// Runs one group of lanes, and leaves in `state` what comes of it.
fn advance(
    plan: &Plan,
    group: &mut Lockstep,
    state: &mut [Ids],
    (copy, copies): (u32, u32),
) -> Option<()> {
    let share = |parts: &Ids| {
        let count = parts.len() / copies as usize;
        copy as usize * count..(copy as usize + 1) * count
    };
    for ((param, role), parts) in plan.params().zip(&*state) {
        match role {
            Role::Induction => {}
            Role::Recurrence => group.set_first_lane(param, parts[0]),
            Role::Reduction(_) => group.set_vectors(param, parts[share(parts)].into()),
        }
    }
    group.body()?;
    for ((role, &next), parts) in plan.roles.iter().zip(&plan.line.nexts).zip(state) {
        match role {
            Role::Induction => {}
            Role::Recurrence => parts[0] = group.last_lane(next)?,
            Role::Reduction(_) => {
                let range = share(parts);
                parts[range].copy_from_slice(&group.vector(next)?);
            }
        }
    }
    Some(())
}
