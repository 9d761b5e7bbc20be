//! Runs several iterations of an innermost loop at once, in 128-bit vectors.
//!
//! The body is [straightened](straighten), its [dependences](dependence) give the checks to make
//! beforehand, and it is written out in [lockstep] for each number of lanes that its types suggest.
//! The cheapest of these is kept, if it is clearly cheaper than the scalar loop.

mod convert;
mod dependence;
mod lockstep;
mod reduction;
mod straighten;

use cranelift_codegen::ir::Opcode;
use cranelift_codegen::ir::types::I64;
use rustc_hash::{FxHashMap, FxHashSet};

use super::access::Access;
use super::counted::{Counted, Ending, Prelude, Stage};
use crate::hints::Unroll;
use crate::optimise::analysis::alias::{Aliases, Effect};
use crate::optimise::analysis::cfg::Cfg;
use crate::optimise::analysis::variance::{self, Variance};
use crate::optimise::graph::{Graph, Id, Ids, Op, Substitution};
use dependence::Check;
use lockstep::Lockstep;
use reduction::Reduction;
use straighten::Straight;

/// Why a loop stays scalar.
pub type Refusal = &'static str;

/// The most nodes in a body, and in all lanes of it together.
const MAX_SIZE: usize = 600;
const MAX_WRITTEN_SIZE: usize = 2400;
/// Vectors must cost at most this many hundredths of what scalars do.
const WORTHWHILE: u32 = 80;
/// What a branch is taken to cost, mispredictions included.
const BRANCH_COST: u32 = 3;
/// A cheaper body than this only waits for its chain of floating-point operations.
const CHAIN_COST: u32 = 16;
/// A vector body is repeated up to this cost, and up to this many times.
const TARGET_COST: u32 = 40;
const MAX_COPIES: u32 = 4;

/// How a parameter of the header gets from one iteration to the next.
#[derive(Clone, Copy)]
enum Role {
    Induction,
    Reduction(Reduction),
    Recurrence,
}

struct Plan<'a> {
    counted: &'a Counted<'a>,
    line: Straight,
    accesses: Vec<Access>,
    roles: Vec<Role>,
    /// The integers that grow evenly, and by how much.
    steps: FxHashMap<Id, Id>,
}

struct Choice {
    lanes: u32,
    /// Of one round with these lanes.
    cost: u32,
    checks: Vec<Check>,
}

/// Puts vector stages before the loop, and returns a phrase that describes them.
pub fn run(
    graph: &mut Graph,
    cfg: &Cfg,
    aliases: &Aliases,
    counted: &mut Counted,
) -> Result<String, Refusal> {
    let size = variance::size(graph, &counted.data.blocks);
    if graph[counted.data.header].hints.scalar {
        return Err("it is asked to stay scalar");
    } else if size > MAX_SIZE {
        return Err("its body is too large");
    }
    let plan = Plan::new(graph, cfg, aliases, counted)?;
    let mut refusal = "it has nothing to compute in vectors";
    let mut choices = Vec::new();
    for lanes in plan
        .lane_counts(graph)
        .into_iter()
        .filter(|&lanes| lanes as usize * size <= MAX_WRITTEN_SIZE)
    {
        match plan.weigh(graph, aliases, lanes) {
            Ok(choice) => choices.push(choice),
            Err(reason) => refusal = reason,
        }
    }
    let choice = choices
        .into_iter()
        .min_by_key(|choice| choice.cost * 16 / choice.lanes)
        .ok_or(refusal)?;
    plan.carry_out(graph, &choice).ok_or(refusal)?;
    Ok(match choice.checks.len() {
        0 => format!("loop vectorised with {} lanes", choice.lanes),
        _ => format!(
            "loop vectorised with {} lanes, after a check for overlap",
            choice.lanes
        ),
    })
}

impl<'a> Plan<'a> {
    fn new(
        graph: &mut Graph,
        cfg: &Cfg,
        aliases: &Aliases,
        counted: &'a mut Counted,
    ) -> Result<Self, Refusal> {
        let line = straighten::straighten(graph, cfg, aliases, counted)?;
        let inductions = &mut counted.inductions;
        inductions.variance = Variance::of(counted.params.iter().chain(&line.body).copied());
        let described = |&id: &Id| {
            Some(Access::new(
                graph,
                inductions,
                id,
                *line.locations.get(&id)?,
            ))
        };
        let accesses: Vec<Access> = line.body.iter().filter_map(described).collect();
        let sets_errno = accesses.len() < line.body.len();
        if sets_errno
            && accesses
                .iter()
                .any(|access| aliases.changes(&Effect::SetsErrno, &access.location))
        {
            return Err("it may look at errno");
        }
        let role = |(position, &param): (usize, &Id)| match inductions.get(param) {
            Some(_) => Role::Induction,
            None => Reduction::find(graph, &line, param, position)
                .map_or(Role::Recurrence, Role::Reduction),
        };
        let roles = counted.params.iter().enumerate().map(role).collect();
        let mut steps = FxHashMap::default();
        for induction in &inductions.all {
            steps.insert(induction.param, induction.step.build(graph));
        }
        let roots = line
            .body
            .iter()
            .flat_map(|&id| &graph[id].args)
            .chain(&line.nexts)
            .copied();
        for id in Variance::of(counted.params.iter().copied()).into_members(graph, roots) {
            let wide = graph
                .as_unary(Opcode::Ireduce, id)
                .filter(|&wide| graph[wide].ty == I64);
            if let Some(affine) = wide.and_then(|wide| inductions.affine(graph, wide)) {
                steps.insert(id, affine.stride.build(graph));
            }
        }
        Ok(Self {
            counted,
            line,
            accesses,
            roles,
            steps,
        })
    }

    fn params(&self) -> impl Iterator<Item = (Id, Role)> {
        self.counted
            .params
            .iter()
            .copied()
            .zip(self.roles.iter().copied())
    }

    fn recurrences(&self) -> impl Iterator<Item = Id> {
        self.params()
            .filter(|(_, role)| matches!(role, Role::Recurrence))
            .map(|(param, _)| param)
    }

    /// The position of the reduction whose next value is `id`.
    fn reduction_of(&self, id: Id) -> Option<usize> {
        let mut pairs = self.roles.iter().zip(&self.line.nexts);
        pairs.position(|(role, &next)| next == id && matches!(role, Role::Reduction(_)))
    }

    /// The numbers of lanes that fill a vector of one of the loop's types.
    fn lane_counts(&self, graph: &Graph) -> Vec<u32> {
        let moving = self
            .accesses
            .iter()
            .filter(|access| access.stride() != Some(0));
        let carried = self
            .params()
            .filter(|(_, role)| !matches!(role, Role::Induction));
        let types = moving
            .map(|access| graph.accessed_type(access.id))
            .chain(carried.map(|(param, _)| graph[param].ty));
        let mut counts: Vec<u32> = types
            .filter_map(convert::vector_of)
            .map(|ty| ty.lane_count())
            .collect();
        counts.sort_unstable_by(|a, b| b.cmp(a));
        counts.dedup();
        counts
    }

    fn weigh(&self, graph: &mut Graph, aliases: &Aliases, lanes: u32) -> Result<Choice, Refusal> {
        let data = self.counted.data;
        if !self.counted.may_reach(graph, lanes) {
            return Err("it has too few iterations");
        }
        let independent = graph[data.header].hints.independent;
        let checks = dependence::checks(graph, aliases, &self.accesses, lanes, independent)?;
        let is_chained = self.recurrences().any(|param| graph[param].ty.is_float());
        let refusal = match self.recurrences().next() {
            Some(_) if is_chained => {
                "a floating-point value goes from each iteration to the next, and must do so in order"
            }
            Some(_) => "a value goes from each iteration to the next",
            None => "vectors would not be faster",
        };
        let branches = data
            .blocks
            .iter()
            .filter(|&&block| graph[block].edges.len() > 1)
            .count() as u32
            - 1;
        let carried: Ids = self
            .params()
            .zip(&self.line.nexts)
            .filter(|((_, role), _)| !matches!(role, Role::Induction))
            .map(|(_, &next)| next)
            .collect();
        let scalar = self.cost(graph, &self.counted.params, &self.line.body, &carried)
            + branches * BRANCH_COST;
        if is_chained && scalar < CHAIN_COST {
            return Err(refusal);
        }
        let stage = Prelude::new(graph, self.counted).begin_stage(graph, lanes);
        let ending = self.fill(graph, &stage, lanes, 1).ok_or(refusal)?;
        let header = &graph[stage.header];
        let cost = self.cost(graph, &header.params, &header.body, &ending.carried);
        match cost * 100 <= scalar * lanes * WORTHWHILE {
            true => Ok(Choice {
                lanes,
                cost,
                checks,
            }),
            false => Err(refusal),
        }
    }

    /// What it takes to run `body` and compute `carried`. Addresses that depend on no load are free.
    fn cost(&self, graph: &Graph, params: &[Id], body: &[Id], carried: &[Id]) -> u32 {
        let mut varying = Variance::of(params.iter().chain(body).copied());
        let mut loaded = Variance::of(body.iter().copied());
        let effects = body.iter().filter(|&&id| graph[id].op.has_effect());
        let mut waiting: Vec<Id> = effects.chain(carried).copied().collect();
        let mut seen = FxHashSet::default();
        let mut cost = 0;
        while let Some(id) = waiting.pop() {
            if !varying.varies(graph, id) || !seen.insert(id) {
                continue;
            }
            let node = &graph[id];
            let is_free_address = node.op.is_plain_access() && !loaded.varies(graph, node.args[0]);
            waiting.extend(&node.args[usize::from(is_free_address)..]);
            let ty = match node.op {
                Op::Icmp(_) | Op::Fcmp(_) | Op::DomainCheck(_) => graph[node.args[0]].ty,
                _ => node.ty,
            };
            cost += graph.target.cost(node.op, ty);
        }
        cost
    }

    fn carry_out(&self, graph: &mut Graph, choice: &Choice) -> Option<()> {
        let (counted, lanes) = (self.counted, choice.lanes);
        let mut copies = match graph[counted.data.header].hints.unroll {
            Unroll::By(1) => 1,
            _ => {
                1 << (TARGET_COST / choice.cost.max(1))
                    .clamp(1, MAX_COPIES)
                    .ilog2()
            }
        };
        while !counted.may_reach(graph, lanes * copies) {
            copies /= 2;
        }
        let mut prelude = Prelude::new(graph, counted);
        prelude.require(graph, lanes);
        for check in &choice.checks {
            let overlaps = check.fails(graph, counted.trips);
            prelude.skip_if(graph, overlaps);
        }
        // A second stage takes single vectors, unless it could take only one short one.
        let has_second = copies > 1 && lanes * copies > 4;
        for copies in [copies].into_iter().chain(has_second.then_some(1)) {
            let stage = prelude.begin_stage(graph, lanes * copies);
            let ending = self.fill(graph, &stage, lanes, copies)?;
            prelude.end_stage(graph, stage, ending);
        }
        prelude.attach(graph);
        Some(())
    }

    /// Writes the body of `stage`: `copies` groups of `lanes` iterations, each group with partial
    /// reductions of its own.
    fn fill(&self, graph: &mut Graph, stage: &Stage, lanes: u32, copies: u32) -> Option<Ending> {
        let mut hoisted = Substitution::new(&[], &[]);
        for access in self
            .accesses
            .iter()
            .filter(|access| dependence::is_fixed_load(access))
        {
            let address = stage.affine(graph, access.affine.as_ref()?, 0);
            let (op, ty) = (graph[access.id].op, graph[access.id].ty);
            hoisted.insert(access.id, graph.append(stage.preheader, op, ty, &[address]));
        }
        // For each parameter, what the stage carries in its place.
        let mut state: Vec<Ids> = Vec::new();
        for ((param, role), &entering) in self.params().zip(&stage.entering) {
            let initial = match role {
                Role::Induction => Ids::new(),
                Role::Recurrence => Ids::from_elem(entering, 1),
                Role::Reduction(reduction) => {
                    let ty = convert::vector_of(graph[param].ty)
                        .filter(|ty| ty.lane_count() <= lanes)?;
                    Ids::from_elem(
                        reduction.initial(graph, ty, entering),
                        (lanes * copies / ty.lane_count()) as usize,
                    )
                }
            };
            state.push(
                initial
                    .into_iter()
                    .map(|value| stage.carry(graph, value))
                    .collect(),
            );
        }
        let mut results = self.line.results.clone();
        for copy in 0..copies {
            let mut group = Lockstep::new(graph, self, stage, &mut hoisted, lanes, copy * lanes);
            self.advance(&mut group, &mut state, (copy, copies), lanes)?;
            for (result, &original) in results.iter_mut().zip(&self.line.results) {
                if copy + 1 == copies && self.reduction_of(original).is_none() {
                    *result = group.lane(original, lanes - 1)?;
                }
            }
        }
        let value = |((role, parts), &entering): ((&Role, &Ids), &Id)| match role {
            Role::Induction => entering,
            Role::Recurrence => parts[0],
            Role::Reduction(reduction) => reduction.finish(graph, parts, entering),
        };
        let values: Ids = self
            .roles
            .iter()
            .zip(&state)
            .zip(&stage.entering)
            .map(value)
            .collect();
        for (result, &original) in results.iter_mut().zip(&self.line.results) {
            *result = self
                .reduction_of(original)
                .map_or(*result, |position| values[position]);
        }
        Some(Ending {
            latch: stage.header,
            carried: state.into_iter().flatten().collect(),
            values,
            results,
        })
    }

    /// Runs one group of lanes, and leaves in `state` what comes of it.
    fn advance(
        &self,
        group: &mut Lockstep,
        state: &mut [Ids],
        (copy, copies): (u32, u32),
        lanes: u32,
    ) -> Option<()> {
        let share = |parts: &Ids| {
            let count = parts.len() / copies as usize;
            copy as usize * count..(copy as usize + 1) * count
        };
        for ((param, role), parts) in self.params().zip(&*state) {
            match role {
                Role::Induction => {}
                Role::Recurrence => group.set_first_lane(param, parts[0]),
                Role::Reduction(_) => {
                    group.set_vectors(param, Ids::from_slice(&parts[share(parts)]))
                }
            }
        }
        group.body()?;
        for ((role, &next), parts) in self.roles.iter().zip(&self.line.nexts).zip(state) {
            match role {
                Role::Induction => {}
                Role::Recurrence => parts[0] = group.lane(next, lanes - 1)?,
                Role::Reduction(_) => {
                    let range = share(parts);
                    parts[range].copy_from_slice(&group.vector(next)?);
                }
            }
        }
        Some(())
    }
}
