//! The body of a vector stage: several groups of lanes, each with partial reductions of its own.

use cranelift_codegen::ir::Opcode;
use cranelift_codegen::ir::types::I32;
use rustc_hash::FxHashMap;

use super::lockstep::Lockstep;
use super::plan::{Plan, Role};
use super::{convert, dependence, dot};
use crate::graph::{Graph, Id, Ids, Substitution};
use crate::loops::counted::{Ending, Stage};

#[derive(Clone, Copy)]
pub enum Round {
    /// This many groups of lanes. A search allows only one.
    Copies(u32),
    /// One group in one block, without its rare arms, to find out what it costs.
    Trial,
}

/// What the stage carries from round to round.
struct State {
    /// For each of the loop's parameters, what stands in its place.
    params: Vec<Ids>,
    /// For each search, the first iteration of the round in which each lane last found something.
    finds: Vec<Ids>,
}

/// Writes groups of `lanes` iterations into `stage`, with the accesses of each in this `order`.
pub fn fill(
    graph: &mut Graph,
    plan: &Plan,
    stage: &Stage,
    order: &[usize],
    lanes: u32,
    round: Round,
) -> Option<Ending> {
    let mut hoisted = Substitution::new(&[], &[]);
    for access in &plan.accesses {
        if dependence::is_fixed_load(access) {
            let address = stage.affine(graph, access.affine.as_ref()?, 0);
            let (op, ty) = (graph[access.id].op, graph[access.id].ty);
            hoisted.insert(access.id, graph.append(stage.preheader, op, ty, &[address]));
        }
    }
    let none = FxHashMap::default();
    let (copies, rare) = match round {
        Round::Copies(copies) => (copies, &plan.line.rare),
        Round::Trial => (1, &none),
    };
    let mut state = State::initial(graph, plan, stage, lanes, copies)?;
    let (mut results, mut latch) = (plan.line.results.clone(), stage.header);
    for copy in 0..copies {
        let mut subject = plan.subject();
        subject.rare = rare;
        let mut group = Lockstep::new(graph, subject, stage, &mut hoisted, lanes, copy * lanes);
        group.block = latch;
        state.advance(plan, &mut group, order, (copy, copies))?;
        state.note_finds(plan, &mut group, stage)?;
        for (result, &original) in results.iter_mut().zip(&plan.line.results) {
            if copy + 1 == copies && plan.reduction_of(original).is_none() {
                *result = group.last_lane(original)?;
            }
        }
        latch = group.block;
    }
    let values = state.scalars(graph, plan, stage.entering.clone(), lanes);
    for (result, &original) in results.iter_mut().zip(&plan.line.results) {
        if let Some(position) = plan.reduction_of(original) {
            *result = values[position];
        }
    }
    Some(Ending {
        latch,
        carried: state
            .params
            .into_iter()
            .chain(state.finds)
            .flatten()
            .collect(),
        values,
        results,
    })
}

impl State {
    fn initial(
        graph: &mut Graph,
        plan: &Plan,
        stage: &Stage,
        lanes: u32,
        copies: u32,
    ) -> Option<Self> {
        let carry = |graph: &mut Graph, initial: Id, lanes: u32| -> Ids {
            let count = lanes.div_ceil(graph[initial].ty.lane_count());
            (0..count).map(|_| stage.carry(graph, initial)).collect()
        };
        let mut params = Vec::new();
        for ((param, role), &entering) in plan.params().zip(&stage.entering) {
            let ty = graph.target.vector_for(graph[param].ty, lanes);
            let (initial, lanes) = match role {
                Role::Induction => (entering, 0),
                Role::Recurrence => (entering, 1),
                Role::Delay => (graph.unary(Opcode::Splat, ty?, entering), 1),
                Role::Search => (graph.unary(Opcode::Splat, ty?, entering), lanes),
                Role::Reduction(it) => (it.initial(graph, ty?, entering), lanes * copies),
            };
            params.push(carry(graph, initial, lanes));
        }
        let mut finds = Vec::new();
        for _ in &plan.searches {
            let never = graph.constant(graph.target.vector_for(I32, lanes)?, -1);
            finds.push(carry(graph, never, lanes));
        }
        Some(Self { params, finds })
    }

    /// Runs one group of lanes.
    fn advance(
        &mut self,
        plan: &Plan,
        group: &mut Lockstep,
        order: &[usize],
        (copy, copies): (u32, u32),
    ) -> Option<()> {
        let share = |parts: &Ids| {
            let count = parts.len() / copies as usize;
            copy as usize * count..(copy as usize + 1) * count
        };
        for ((param, role), parts) in plan.params().zip(&self.params) {
            match role {
                Role::Induction => {}
                Role::Recurrence => group.set_lane(param, 0, parts[0]),
                Role::Delay => group.set_previous(param, parts[0]),
                Role::Reduction(_) | Role::Search => {
                    group.set_vectors(param, parts[share(parts)].into())
                }
            }
        }
        group.body(plan, order)?;
        for (((param, role), &next), parts) in
            plan.params().zip(&plan.line.nexts).zip(&mut self.params)
        {
            let range = share(parts);
            match role {
                Role::Induction => {}
                Role::Recurrence => parts[0] = group.last_lane(next)?,
                Role::Delay => parts[0] = group.vector(next)?.pop()?,
                Role::Search => *parts = group.vector(next)?,
                Role::Reduction(_) => {
                    parts[range].copy_from_slice(&dot::partial_sums(group, param, next)?)
                }
            }
        }
        Some(())
    }

    fn note_finds(&mut self, plan: &Plan, group: &mut Lockstep, stage: &Stage) -> Option<()> {
        for (search, finds) in plan.searches.iter().zip(&mut self.finds) {
            let now = group.graph.unary(Opcode::Ireduce, I32, stage.index);
            let now = group
                .graph
                .unary(Opcode::Splat, group.graph[finds[0]].ty, now);
            let now = Ids::from_elem(now, finds.len());
            *finds = group.blend(search.condition, now, finds.clone())?;
        }
        Some(())
    }

    /// What the loop's parameters come to after the last round, given them before the first.
    fn scalars(&self, graph: &mut Graph, plan: &Plan, mut values: Ids, lanes: u32) -> Ids {
        for ((role, parts), value) in plan.roles.iter().zip(&self.params).zip(&mut values) {
            match role {
                Role::Induction | Role::Search => {}
                Role::Recurrence => *value = parts[0],
                Role::Delay => {
                    *value = convert::extract(graph, parts, graph[parts[0]].ty.lane_count() - 1)
                }
                Role::Reduction(reduction) => *value = reduction.finish(graph, parts, *value),
            }
        }
        for (search, finds) in plan.searches.iter().zip(&self.finds) {
            let members: Vec<&Ids> = search.members.iter().map(|&at| &self.params[at]).collect();
            for (&at, value) in search
                .members
                .iter()
                .zip(search.finish(graph, &members, finds, lanes))
            {
                values[at] = value;
            }
        }
        values
    }
}
