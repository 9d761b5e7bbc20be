//! The loop vectoriser: runs several iterations of an innermost loop at once.
//!
//! The body is [straightened](straighten) and described by a [plan]. Its [dependences](dependence)
//! give the checks to make beforehand. It is then written out in [lockstep] for each number of
//! lanes that its types suggest, and the cheapest is kept if it clearly beats the scalar loop.

pub mod convert;
mod dependence;
mod lockstep;
mod plan;
mod reduction;
mod round;
mod straighten;

use rustc_hash::FxHashSet;

use super::counted::{Counted, Prelude};
use crate::analysis::alias::Aliases;
use crate::analysis::cfg::Cfg;
use crate::analysis::variance::{self, Variance};
use crate::graph::{Graph, Id, Op};
use crate::hints::Unroll;
use dependence::Check;
use plan::Plan;

/// Why a loop stays scalar.
pub type Refusal = &'static str;

/// The most nodes in a body, and in all lanes of it together.
const MAX_SIZE: usize = 600;
const MAX_WRITTEN_SIZE: usize = 2400;
/// Vectors must cost at most this many hundredths of what scalars do.
const WORTHWHILE: u32 = 80;
/// A cheaper body than this only waits for its chain of floating-point operations.
const CHAIN_COST: u32 = 16;
/// A vector body is repeated up to this cost, and up to this many times.
const TARGET_COST: u32 = 40;
const MAX_COPIES: u32 = 4;
/// With this many lanes, a leaf takes half as many once more before the scalar loop.
const MANY_LANES: u32 = 16;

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
    let (plan, lane_counts) = plan(graph, cfg, aliases, counted)?;
    let choice = choose(graph, aliases, &plan, &lane_counts)?;
    let has_tail = graph.target.is_wide()
        && choice.lanes >= MANY_LANES
        && weigh(graph, aliases, &plan, choice.lanes / 2).is_ok();
    carry_out(graph, &plan, &choice, has_tail).ok_or("its lanes depend on each other")?;
    let proviso = match (choice.checks.len(), plan.assumptions.count()) {
        (0, 0) => "",
        (0, _) => ", after a check of its indices",
        _ => ", after a check for overlap",
    };
    Ok(format!(
        "loop vectorised with {} lanes{proviso}",
        choice.lanes
    ))
}

/// Whether [`run`] would vectorise the loop, with vectors of the full width.
pub fn pays(graph: &mut Graph, cfg: &Cfg, aliases: &Aliases, counted: &mut Counted) -> bool {
    plan(graph, cfg, aliases, counted).is_ok_and(|(plan, lane_counts)| {
        let mut fewest_first = lane_counts.into_iter().rev();
        fewest_first.any(|lanes| weigh(graph, aliases, &plan, lanes).is_ok())
    })
}

/// Describes the loop, and lists the numbers of lanes that are worth a try, largest first.
fn plan<'a>(
    graph: &mut Graph,
    cfg: &Cfg,
    aliases: &Aliases,
    counted: &'a mut Counted,
) -> Result<(Plan<'a>, Vec<u32>), Refusal> {
    let blocks = &counted.data.blocks;
    let size = variance::size(graph, blocks);
    if graph[counted.data.header].hints.scalar {
        return Err("it is asked to stay scalar");
    } else if size > MAX_SIZE || variance::members(graph, blocks).len() > 2 * MAX_SIZE {
        return Err("its body is too large");
    }
    let plan = Plan::new(graph, cfg, aliases, counted)?;
    let most = MAX_WRITTEN_SIZE * graph.target.vector_bits as usize / 128 / size.max(1);
    let lane_counts = plan.lane_counts(graph, most);
    Ok((plan, lane_counts))
}

fn choose(
    graph: &mut Graph,
    aliases: &Aliases,
    plan: &Plan,
    lane_counts: &[u32],
) -> Result<Choice, Refusal> {
    let mut refusal = "it has nothing to compute in vectors";
    let mut choices = Vec::new();
    for &lanes in lane_counts {
        match weigh(graph, aliases, plan, lanes) {
            Ok(choice) => choices.push(choice),
            Err(reason) => refusal = reason,
        }
    }
    // A leaf also holds the loops that only 128-bit vectors suit.
    if let Some(fewest) = lane_counts.last()
        && choices.is_empty()
        && graph.target.is_wide()
    {
        return weigh(graph, aliases, plan, fewest / 2);
    }
    // More lanes leave more iterations over, so each counts a little against them.
    let cost_of_lane = |choice: &Choice| choice.cost * (32 + choice.lanes) * 16 / choice.lanes;
    let preferred = graph[plan.counted.data.header].hints.preferred_lanes;
    let rank = |choice: &Choice| (choice.lanes != preferred, cost_of_lane(choice));
    choices.into_iter().min_by_key(rank).ok_or(refusal)
}

fn weigh(graph: &mut Graph, aliases: &Aliases, plan: &Plan, lanes: u32) -> Result<Choice, Refusal> {
    let data = plan.counted.data;
    if !plan.counted.may_reach(graph, lanes) {
        return Err("it has too few iterations");
    }
    let checks = dependence::checks(graph, aliases, plan, lanes)?;
    let is_chained = plan.recurrences().any(|param| graph[param].ty.is_float());
    let refusal = match plan.recurrences().next() {
        Some(_) if is_chained => "its floating-point operations must keep their order",
        Some(_) => "each iteration needs a value from the one before",
        None => "vectors would not be faster",
    };
    let branches = data
        .blocks
        .iter()
        .filter(|&&block| graph[block].edges.len() > 1);
    let scalar = cost(
        graph,
        &plan.counted.params,
        &plan.line.body,
        &plan.carried(),
    ) + (branches.count() as u32 - 1) * graph.target.branch_cost();
    if is_chained && scalar < CHAIN_COST {
        return Err(refusal);
    }
    let stage = Prelude::new(graph, plan.counted).begin_stage(graph, lanes);
    let ending = round::fill(graph, plan, &stage, lanes, 1).ok_or(refusal)?;
    let header = &graph[stage.header];
    let cost = cost(graph, &header.params, &header.body, &ending.carried);
    let pays = cost * 100 <= scalar * lanes * WORTHWHILE;
    pays.then_some(Choice {
        lanes,
        cost,
        checks,
    })
    .ok_or(refusal)
}

/// What it takes to run `body` and compute `carried`. Addresses that depend on no load are free.
fn cost(graph: &Graph, params: &[Id], body: &[Id], carried: &[Id]) -> u32 {
    let mut varying = Variance::of(params.iter().chain(body).copied());
    let mut loaded = Variance::of(body.iter().copied());
    let stores = body.iter().filter(|&&id| graph[id].op.is_store());
    let mut waiting: Vec<Id> = stores.chain(carried).copied().collect();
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
            Op::Icmp(_) | Op::Fcmp(_) => graph[node.args[0]].ty,
            _ => node.ty,
        };
        cost += graph.target.cost(node.op, ty);
    }
    cost
}

fn carry_out(graph: &mut Graph, plan: &Plan, choice: &Choice, has_tail: bool) -> Option<()> {
    let (counted, lanes) = (plan.counted, choice.lanes);
    let hints = graph[counted.data.header].hints;
    let mut copies = match hints.unroll {
        Unroll::By(1) => 1,
        _ if hints.preferred_lanes > 0 => {
            1 << (hints.preferred_lanes / lanes).clamp(1, MAX_COPIES).ilog2()
        }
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
    prelude.require(graph, if has_tail { lanes / 2 } else { lanes });
    let mut failures = plan.assumptions.failures(graph, counted.trips);
    failures.extend(
        choice
            .checks
            .iter()
            .map(|check| check.fails(graph, counted.trips)),
    );
    for failure in failures {
        prelude.skip_if(graph, failure);
    }
    // A second stage takes single vectors, unless it could take only one short one.
    let has_second = copies > 1 && lanes * copies > 4;
    let stages = [
        Some((lanes, copies)),
        has_second.then_some((lanes, 1)),
        has_tail.then_some((lanes / 2, 1)),
    ];
    for (lanes, copies) in stages.into_iter().flatten() {
        let stage = prelude.begin_stage(graph, lanes * copies);
        let ending = round::fill(graph, plan, &stage, lanes, copies)?;
        prelude.end_stage(graph, stage, ending);
    }
    prelude.attach(graph);
    Some(())
}
