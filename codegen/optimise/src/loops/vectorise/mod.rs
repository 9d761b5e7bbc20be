//! The loop vectoriser: runs several iterations of an innermost loop at once.
//!
//! The body is [straightened](straighten) and described by a [plan]. Its [dependences](dependence)
//! give the checks to make beforehand. It is then written out in [lockstep] for each number of
//! lanes that its types suggest, and the cheapest is kept if it clearly beats the scalar loop.

pub mod convert;
mod dependence;
mod dot;
mod interleave;
mod lockstep;
mod order;
pub mod outer;
mod plan;
mod quarters;
mod reduction;
mod round;
mod search;
mod straighten;

use cranelift_codegen::ir::condcodes::IntCC;
use rustc_hash::FxHashSet;

use super::counted::{Counted, Prelude};
use crate::analysis::alias::Aliases;
use crate::analysis::cfg::Cfg;
use crate::analysis::nest::LoopData;
use crate::analysis::variance::{self, Variance};
use crate::graph::{Graph, Id, Op};
use crate::hints::Unroll;
use dependence::Schedule;
use plan::Plan;
use reduction::Reduction;
use round::Round::{Copies, Trial};
use straighten::Straight;

/// Why a loop stays scalar.
pub type Refusal = &'static str;

/// The most nodes in a body, and in all lanes of it together.
const MAX_SIZE: usize = 800;
const MAX_WRITTEN_SIZE: usize = 2400;
/// Vectors must cost at most this many hundredths of what scalars do.
const WORTHWHILE: u32 = 80;
/// A cheaper body than this only waits for its chain of floating-point operations.
const CHAIN_COST: u32 = 16;
/// A vector body is repeated up to this cost, and up to this many times.
const TARGET_COST: u32 = 40;
const MAX_COPIES: u32 = 4;
/// A loop with a search must have this many rounds.
const SEARCH_ROUNDS: u32 = 4;
/// With this many lanes, a leaf takes half as many once more before the scalar loop.
const MANY_LANES: u32 = 16;

struct Choice {
    lanes: u32,
    /// Of one round with these lanes.
    cost: u32,
    schedule: Schedule,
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
    // Inside another loop it is often short, so the iterations that are left over count.
    let is_nested = (plan.counted.params.iter()).any(|&param| graph[param].depth > 1);
    let has_tail = graph.target.is_wide()
        && (choice.lanes >= MANY_LANES || is_nested)
        && weigh(graph, aliases, &plan, choice.lanes / 2).is_ok();
    carry_out(graph, &plan, &choice, has_tail).ok_or("its lanes depend on each other")?;
    let proviso = match (choice.schedule.checks.len(), plan.assumptions.count()) {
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

/// Whether the loop, of one block, carries a float that is not a reduction.
pub fn has_float_recurrence(graph: &Graph, data: &LoopData) -> bool {
    let line = Straight {
        body: graph[data.header].body.clone(),
        nexts: data.back_edge(graph).args.clone(),
        ..Straight::default()
    };
    let mut params = graph[data.header].params.iter().enumerate();
    params.any(|(position, &param)| {
        graph[param].ty.is_float()
            && Variance::of([param]).varies(graph, line.nexts[position])
            && Reduction::find(graph, &line, param, position).is_none()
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
    let warm: Vec<_> = (blocks.iter().copied().filter(|&block| !graph[block].cold)).collect();
    let size = variance::size(graph, &warm);
    if graph[counted.data.header].hints.scalar {
        return Err("it is asked to stay scalar");
    } else if size > MAX_SIZE || variance::members(graph, blocks).len() > 3 * MAX_SIZE {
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
    let rounds = if plan.searches.is_empty() {
        1
    } else {
        SEARCH_ROUNDS
    };
    if !plan.counted.may_reach(graph, lanes * rounds) {
        return Err("it has too few iterations");
    }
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
    let schedule = dependence::schedule(graph, aliases, plan, lanes)?;
    let stage = Prelude::new(graph, plan.counted).begin_stage(graph, lanes);
    let ending = round::fill(graph, plan, &stage, &schedule.order, lanes, Trial).ok_or(refusal)?;
    let header = &graph[stage.header];
    let cost = cost(graph, &header.params, &header.body, &ending.carried);
    let pays = cost * 100 <= scalar * lanes * WORTHWHILE;
    pays.then_some(Choice {
        lanes,
        cost,
        schedule,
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
    let (counted, lanes, order) = (plan.counted, choice.lanes, &choice.schedule.order);
    let hints = graph[counted.data.header].hints;
    let mut copies = match hints.unroll {
        Unroll::By(1) => 1,
        _ if !plan.searches.is_empty() => 1,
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
    if !plan.searches.is_empty() {
        // A search numbers its rounds in 32 bits, and takes long to compare its lanes.
        let fewest = i64::from(lanes * SEARCH_ROUNDS);
        let spare = graph.add_imm(counted.trips, -fewest);
        failures.push(graph.icmp_imm(
            IntCC::UnsignedGreaterThan,
            spare,
            i64::from(i32::MAX) - fewest,
        ));
    }
    failures.extend(
        choice
            .schedule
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
        let ending = round::fill(graph, plan, &stage, order, lanes, Copies(copies))?;
        prelude.end_stage(graph, stage, ending);
    }
    prelude.attach(graph);
    Some(())
}
