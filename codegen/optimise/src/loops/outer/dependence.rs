//! Dependence analysis for nests: whether the iterations of the outer loop may be interleaved.
//!
//! Each pair of references with a store among them must be shown never to meet in two iterations
//! of the outer loop, or to keep their order when they do. What the constants leave open is tested
//! before the nest.
//!
//! | The two go through | It is enough that |
//! |---|---|
//! | Different arrays | The ranges of the arrays do not overlap |
//! | Different fields of records | Their offsets differ, modulo the strides |
//! | The same column of a matrix | A row is as long as the interleaved iterations are many |
//! | The same row | Both stay within one stride of the outer loop |
//! | The same element, whatever the outer iteration | The new order keeps the outer iterations in theirs |

use cranelift_codegen::ir::Opcode::{self, Band, Bor, Iabs, Imul, Isub, Smax, Smin, Umax, Umin};
use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::{I8, I64};
use rustc_hash::FxHashMap;

use super::shape::{Reference, Shape, Walk};
use crate::analysis::alias::Aliases;
use crate::analysis::assumption::MAX_DISTANCE;
use crate::analysis::polynomial::Polynomial;
use crate::graph::{Activation, Graph, Id, Memory, Op, Scope};

const MAX_CHECKS: usize = 24;

#[derive(Clone, Copy)]
pub enum Order<'a> {
    /// This many outer iterations take turns access by access. If `promised`, the source allows
    /// that for all memory outside these stack slots.
    Lockstep {
        lanes: u32,
        promised: Option<&'a [Id]>,
    },
    /// This many take turns block by block.
    Jammed(u32),
    /// All do: the loops change places.
    Interchanged,
    /// None do, but the references to fixed places are to be shown apart from the others.
    Kept,
}

pub struct Proof {
    /// Truth values of which none may hold.
    pub failures: Vec<Id>,
    /// References with different numbers here never meet, once the tests have passed.
    owners: FxHashMap<Id, u8>,
}

impl Proof {
    /// The operation of `id` in a copy behind the tests, which is to run in `activation`.
    pub fn scoped(&self, graph: &Graph, id: Id, activation: Option<Activation>) -> Op {
        graph[id].op.map_memory(|memory| Memory {
            scope: activation.map(|activation| Scope {
                activation,
                owner: self.owners[&id],
            }),
            ..memory
        })
    }
}

/// What is known of a pair, unless `fails` holds.
struct Verdict {
    fails: Id,
    /// They do not meet even within an iteration.
    are_apart: bool,
}

/// Addresses or offsets from `low` up to, but not including, `high`.
#[derive(Clone, Copy)]
struct Range {
    low: Id,
    high: Id,
}

struct Prover<'a> {
    graph: &'a mut Graph,
    shape: &'a Shape<'a>,
    order: Order<'a>,
    /// All that the references through each pointer touch.
    arrays: FxHashMap<Option<Id>, Range>,
}

pub fn prove(graph: &mut Graph, aliases: &Aliases, shape: &Shape, order: Order) -> Option<Proof> {
    let references = &shape.references;
    let mut owners: Vec<u8> = (1..).take(references.len()).collect();
    let mut failures = Vec::new();
    let mut prover = Prover {
        graph,
        shape,
        order,
        arrays: FxHashMap::default(),
    };
    for (first, a) in references.iter().enumerate() {
        for (second, b) in references.iter().enumerate().skip(first) {
            if !(a.is_store || b.is_store) || !aliases.may_share_object(&a.location, &b.location) {
                continue;
            }
            // The promise takes each iteration to have its own variables, but they share a slot.
            let is_promised = matches!(order, Order::Lockstep { promised: Some(slots), .. }
                if ![a, b].iter().all(|it| aliases.may_lie_in(&it.location, slots)));
            let is_kept = matches!(order, Order::Kept);
            let mut are_apart = false;
            if !is_promised && (!is_kept || needs_parting(a, b)) {
                let verdict = prover.judge(a, b).filter(|it| it.are_apart || !is_kept)?;
                are_apart = verdict.are_apart;
                match prover.graph.as_int(verdict.fails) {
                    Some(0) => {}
                    None if failures.contains(&verdict.fails) => {}
                    None if failures.len() < MAX_CHECKS => failures.push(verdict.fails),
                    _ => return None,
                }
            }
            if !are_apart {
                let (kept, merged) = (owners[first], owners[second]);
                let same = owners.iter_mut().filter(|owner| **owner == merged);
                same.for_each(|owner| *owner = kept);
            }
        }
    }
    let ids = references.iter().map(|reference| reference.id);
    let owners = ids.zip(owners).collect();
    Some(Proof { failures, owners })
}

/// Whether one of the two stays in place, and constant offsets do not already tell them apart.
fn needs_parting(a: &Reference, b: &Reference) -> bool {
    match (
        [a, b].map(|it| it.outer_stride() == Some(0)),
        &a.walk,
        &b.walk,
    ) {
        ([true, true], Some(from), Some(to)) => from.start.terms != to.start.terms,
        (are_fixed, ..) => are_fixed.contains(&true),
    }
}

impl Prover<'_> {
    fn judge(&mut self, a: &Reference, b: &Reference) -> Option<Verdict> {
        let never = self.graph.constant(I8, 0);
        let ordered = |fails| Verdict {
            fails,
            are_apart: false,
        };
        let apart = |fails| Verdict {
            fails,
            are_apart: true,
        };
        if matches!(self.order, Order::Jammed(_)) && a.block == b.block && a.repeats.is_none() {
            return Some(ordered(never));
        }
        let (from, to) = (a.walk.as_ref()?, b.walk.as_ref()?);
        if from.pointer != to.pointer {
            let ranges = [from, to].map(|walk| self.array(walk.pointer));
            return Some(apart(self.overlap(ranges, IntCC::UnsignedLessThan)));
        }
        let distance = to.start.clone().plus(&from.start, -1);
        if distance.constant.unsigned_abs() > MAX_DISTANCE {
            return None;
        } else if are_different_fields(a, b, [from, to], &distance) {
            return Some(apart(never));
        }
        let starts_together = distance.as_constant() == Some(0) && a.size == b.size;
        let offsets = [self.graph.constant(I64, 0), distance.build(self.graph)];
        let rows = [self.row(a, from, offsets[0]), self.row(b, to, offsets[1])];
        if from.outer != to.outer || matches!(self.order, Order::Kept) {
            // `m[i][j]` and `m[j][i]` share the diagonal, but only in one and the same iteration.
            let crosses = starts_together && from.inner == to.inner && a.inner_stride() == Some(0);
            if starts_together && !crosses {
                return None;
            }
            let ranges = [(rows[0], from), (rows[1], to)];
            let ranges = ranges.map(|(row, walk)| self.swept(row, &walk.outer, crosses.into()));
            let mut fails = self.overlap(ranges, IntCC::SignedLessThan);
            if !crosses {
                return Some(apart(fails));
            }
            for walk in [from, to] {
                let stays = self.is_shorter(&walk.outer, a.size);
                fails = self.graph.binary(Bor, fails, stays);
            }
            return Some(ordered(fails));
        }
        if a.outer_stride() == Some(0)
            && (starts_together && a.block == b.block && from.inner == to.inner)
            && !matches!(self.order, Order::Lockstep { .. })
        {
            return Some(ordered(self.is_shorter(&from.inner, a.size)));
        }
        let column = self.column(a, b, [from, to], distance.clone());
        if let Some(fails) = column.filter(|&fails| self.graph.as_int(fails) != Some(1)) {
            return Some(ordered(fails));
        }
        if is_near_iteration(&from.outer, &distance, a.size.max(b.size)) {
            return None;
        }
        let both = self.hull(rows, [Smin, Smax]);
        let length = self.graph.binary(Isub, both.high, both.low);
        let stride = self.magnitude(&from.outer);
        let leaves_row = self.graph.icmp(IntCC::UnsignedLessThan, stride, length);
        let ranges = rows.map(|row| self.swept(row, &from.outer, 0));
        let overlaps = match a.id == b.id {
            true => leaves_row,
            false => self.overlap(ranges, IntCC::SignedLessThan),
        };
        Some(ordered(self.graph.binary(Band, leaves_row, overlaps)))
    }

    /// If both go down one column for each outer iteration: whether a row is too short for the
    /// columns of the interleaved iterations to differ.
    fn column(
        &mut self,
        a: &Reference,
        b: &Reference,
        walks: [&Walk; 2],
        distance: Polynomial,
    ) -> Option<Id> {
        let is_moving = |stride: &&Polynomial| stride.as_constant() != Some(0);
        let strides = || walks.iter().map(|walk| &walk.inner).filter(is_moving);
        let row = strides().next()?;
        let backwards = Polynomial::default().plus(row, -1);
        if !strides().all(|stride| stride == row || *stride == backwards) {
            return None;
        }
        let skew = distance.remainder(row)?;
        let step = a.outer_stride()?.checked_abs()?;
        let is_small = |value: i64| value.unsigned_abs() <= MAX_DISTANCE;
        if !is_small(step) || !is_small(skew) || step < (a.size - skew).max(b.size + skew) {
            return None;
        }
        if row
            .as_constant()
            .is_some_and(|row| row.unsigned_abs() < 2 * step as u64)
        {
            return None;
        }
        let lanes = match self.order {
            Order::Lockstep { lanes, .. } | Order::Jammed(lanes) => {
                self.graph
                    .binary_imm(Umin, self.shape.outer.trips, lanes.into())
            }
            Order::Interchanged | Order::Kept => self.shape.outer.trips,
        };
        let width = self.graph.binary_imm(Imul, lanes, step);
        let width = (self.graph).add_imm(width, skew.abs() + a.size.max(b.size) - step);
        let row = self.magnitude(row);
        Some(self.graph.icmp(IntCC::UnsignedLessThan, row, width))
    }

    fn magnitude(&mut self, value: &Polynomial) -> Id {
        let value = value.build(self.graph);
        self.graph.unary(Iabs, I64, value)
    }

    fn is_shorter(&mut self, stride: &Polynomial, size: i64) -> Id {
        let stride = self.magnitude(stride);
        self.graph.icmp_imm(IntCC::UnsignedLessThan, stride, size)
    }

    /// What `reference` touches in one outer iteration, if it starts at `first`.
    fn row(&mut self, reference: &Reference, walk: &Walk, first: Id) -> Range {
        let element = Range {
            low: first,
            high: self.graph.add_imm(first, reference.size),
        };
        (reference.repeats).map_or(element, |trips| self.stretched(element, &walk.inner, trips))
    }

    /// What all outer iterations touch, leaving out the first `skipped`.
    fn swept(&mut self, row: Range, stride: &Polynomial, skipped: i64) -> Range {
        let ahead = Polynomial::default()
            .plus(stride, skipped)
            .build(self.graph);
        let [low, high] = [row.low, row.high].map(|end| self.graph.add(end, ahead));
        let trips = self.graph.add_imm(self.shape.outer.trips, -skipped);
        self.stretched(Range { low, high }, stride, trips)
    }

    fn stretched(&mut self, range: Range, stride: &Polynomial, trips: Id) -> Range {
        let graph = &mut *self.graph;
        let (step, repeats) = (stride.build(graph), graph.add_imm(trips, -1));
        let [low, high] = [(range.low, Smin), (range.high, Smax)].map(|(end, side)| {
            let step = graph.binary_imm(side, step, 0);
            let distance = graph.binary(Imul, repeats, step);
            graph.add(end, distance)
        });
        Range { low, high }
    }

    fn array(&mut self, pointer: Option<Id>) -> Range {
        if let Some(&range) = self.arrays.get(&pointer) {
            return range;
        }
        let mut whole = None;
        for reference in &self.shape.references {
            if let Some(walk) = reference
                .walk
                .as_ref()
                .filter(|walk| walk.pointer == pointer)
            {
                let first = walk.start.build(self.graph);
                let row = self.row(reference, walk, first);
                let range = self.swept(row, &walk.outer, 0);
                whole = Some(whole.map_or(range, |whole| self.hull([whole, range], [Umin, Umax])));
            }
        }
        let whole = whole.expect("a reference goes through the pointer");
        *self.arrays.entry(pointer).or_insert(whole)
    }

    fn hull(&mut self, [a, b]: [Range; 2], [least, greatest]: [Opcode; 2]) -> Range {
        Range {
            low: self.graph.binary(least, a.low, b.low),
            high: self.graph.binary(greatest, a.high, b.high),
        }
    }

    fn overlap(&mut self, [a, b]: [Range; 2], less: IntCC) -> Id {
        let tests = [(a, b), (b, a)].map(|(a, b)| self.graph.icmp(less, a.low, b.high));
        self.graph.binary(Band, tests[0], tests[1])
    }
}

/// Whether one reference starts about where the other does a few outer iterations later, as
/// `a[i - 1][j]` and `a[i][j]` do. A test of such a pair would only fail.
fn is_near_iteration(stride: &Polynomial, distance: &Polynomial, size: i64) -> bool {
    let slack = if stride.as_constant().is_some() {
        size
    } else {
        4 * size
    };
    let is_near = |ahead: i64| {
        let rest = distance.clone().plus(stride, ahead).as_constant();
        rest.is_some_and(|rest| rest.unsigned_abs() < slack as u64)
    };
    [-3, -2, -1, 1, 2, 3].into_iter().any(is_near)
}

/// The GCD test: whether the two keep to different bytes of records that all strides respect.
fn are_different_fields(
    a: &Reference,
    b: &Reference,
    walks: [&Walk; 2],
    distance: &Polynomial,
) -> bool {
    let strides = || walks.iter().flat_map(|walk| [&walk.outer, &walk.inner]);
    let terms = strides().chain([distance]).flat_map(|it| &it.terms);
    let scales = terms
        .map(|term| term.1)
        .chain(strides().map(|it| it.constant));
    let record = scales.map(i64::unsigned_abs).fold(0, gcd);
    (1..=MAX_DISTANCE).contains(&record) && {
        let offset = distance.constant.rem_euclid(record as i64);
        (a.size..=record as i64 - b.size).contains(&offset)
    }
}

fn gcd(a: u64, b: u64) -> u64 {
    if b == 0 { a } else { gcd(b, a % b) }
}
