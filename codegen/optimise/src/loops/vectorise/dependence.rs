//! Dependence analysis: whether several iterations may touch memory in lockstep.
//!
//! In lockstep, an access runs for all lanes before the next access runs for any. That changes the
//! order of just those pairs in which the later access belongs to the earlier iteration. Where such
//! a pair is known to meet, the two may [change places](order).

use cranelift_codegen::ir::Opcode;
use cranelift_codegen::ir::condcodes::IntCC;

use super::plan::Plan;
use super::{Refusal, order};
use crate::analysis::alias::Aliases;
use crate::analysis::assumption::MAX_DISTANCE;
use crate::analysis::polynomial::Polynomial;
use crate::graph::{Graph, Id};
use crate::loops::access::Access;

const MAX_CHECKS: usize = 24;

/// A test for overlap, made before the loop. It fails if `distance` lies strictly between `low` and
/// `high`, each of which also moves outwards by its `growth` for every iteration but the first.
pub struct Check {
    distance: Polynomial,
    low: i64,
    high: i64,
    growth: (i64, i64),
}

impl Check {
    pub fn fails(&self, graph: &mut Graph, trips: Id) -> Id {
        let repeats = graph.add_imm(trips, -1);
        let distance = self.distance.build(graph);
        let below = graph.binary_imm(Opcode::Imul, repeats, self.growth.0);
        let offset = graph.add(distance, below);
        let offset = graph.add_imm(offset, -self.low - 1);
        let span = graph.binary_imm(Opcode::Imul, repeats, self.growth.0 + self.growth.1);
        let span = graph.add_imm(span, self.high - self.low - 1);
        graph.icmp(IntCC::UnsignedLessThan, offset, span)
    }

    /// The same test, with no constant in its distance and a positive first term.
    fn normalised(self) -> Self {
        let offset = self.distance.constant;
        let (distance, low, high) = (
            self.distance.without_constant(),
            self.low - offset,
            self.high - offset,
        );
        if distance.terms.first().is_none_or(|term| term.1 > 0) {
            return Self {
                distance,
                low,
                high,
                ..self
            };
        }
        Self {
            distance: Polynomial::default().plus(&distance, -1),
            low: -high,
            high: -low,
            growth: (self.growth.1, self.growth.0),
        }
    }
}

/// How some number of iterations may run in lockstep, with each load from a fixed address done once
/// before them all.
pub struct Schedule {
    pub checks: Vec<Check>,
    /// The positions of the plan's accesses.
    pub order: Vec<usize>,
}

pub fn schedule(
    graph: &Graph,
    aliases: &Aliases,
    plan: &Plan,
    lanes: u32,
) -> Result<Schedule, Refusal> {
    let accesses = &plan.accesses;
    let independent = graph[plan.counted.data.header].hints.independent;
    let mut checks: Vec<Check> = Vec::new();
    let mut before = Vec::new();
    for (first, a) in accesses.iter().enumerate() {
        for (second, b) in accesses.iter().enumerate().skip(first + 1) {
            if !(a.is_store || b.is_store) || !aliases.may_share_object(&a.location, &b.location) {
                continue;
            }
            if let Some((distance, stride)) = a.fixed_distance_to(b) {
                let meets =
                    |behind: i64| a.meets(b, distance.wrapping_sub(stride.wrapping_mul(behind)));
                let lanes = i64::from(lanes);
                before.extend((1 - lanes..=0).any(meets).then_some((first, second)));
                before.extend((1..lanes).any(meets).then_some((second, first)));
                continue;
            }
            before.push((first, second));
            // A load that goes before a store of another class could not have read it anyway.
            let load_moves_up = !a.is_store || is_fixed_load(b);
            if load_moves_up && a.location.has_other_class(&b.location) {
                continue;
            }
            let is_promised = independent >= if is_fixed_load(a) { u32::MAX } else { lanes };
            // The promise takes each iteration to have its own variables, but they share a slot.
            let is_private = |access: &Access| aliases.may_lie_in(&access.location, &plan.slots);
            if is_promised && !(is_private(a) && is_private(b)) && !is_fixed_load(b) {
                continue;
            }
            let check = check(a, b, lanes)
                .ok_or("a store may overlap an access whose address moves unevenly")?;
            let has_room = checks.len() < MAX_CHECKS;
            match checks
                .iter_mut()
                .find(|other| other.distance == check.distance && other.growth == check.growth)
            {
                Some(other) => {
                    (other.low, other.high) = (other.low.min(check.low), other.high.max(check.high))
                }
                None if has_room => checks.push(check),
                None => return Err("too many of its arrays may overlap"),
            }
        }
    }
    let refusal = match before.iter().any(|(first, second)| first > second) {
        true => "an iteration uses memory that a nearby one writes",
        false => "each iteration needs a value from the one before",
    };
    let order = order::sort(graph, plan, before).ok_or(refusal)?;
    Ok(Schedule { checks, order })
}

pub fn is_fixed_load(access: &Access) -> bool {
    !access.is_store && access.stride() == Some(0)
}

fn check(a: &Access, b: &Access, lanes: u32) -> Option<Check> {
    let distance = b
        .affine
        .as_ref()?
        .start
        .clone()
        .plus(&a.affine.as_ref()?.start, -1);
    let (first, second) = (a.stride()?, b.stride()?);
    if [first, second, distance.constant]
        .iter()
        .any(|value| value.unsigned_abs() > MAX_DISTANCE)
    {
        return None;
    }
    let (mut low, mut high, mut growth) = (-b.size, a.size, (0, 0));
    if first == second {
        let farthest = first * i64::from(lanes - 1);
        low += first.min(farthest);
        high += first.max(farthest);
    } else {
        growth = (second.max(0) - first.min(0), first.max(0) - second.min(0));
    }
    Some(
        Check {
            distance,
            low,
            high,
            growth,
        }
        .normalised(),
    )
}
