//! Chooses the few threads or iterations that are tried as witnesses.

use smallvec::{SmallVec, smallvec};

use super::Search;
use crate::ast::BinaryOp;
use crate::mistakes::limits::limit;
use crate::mistakes::sample::known;
use crate::mistakes::term::{Shape, Term, Terms};
use crate::mistakes::trace::{Access, ForkKind, Partition, ScopeKind, Trips};

/// The longest distance of a dependence that a loop with an unknown bound is taken to cover.
const MOST_ASSUMED_DISTANCE: i64 = 4;

/// The most iterations that are tried along one axis.
const MOST_ITERATIONS: usize = 24;

/// An index for each axis.
type Indices = SmallVec<[i64; 2]>;

pub struct Workers {
    kind: ForkKind,
    all: Vec<Indices>,
}

impl Workers {
    /// The first worker, and some that differ from it along one axis.
    pub fn choose(search: &mut Search, family: &[&Access]) -> Self {
        let (kind, axes) = (search.fork.kind, search.fork.axes.len());
        let mut all = vec![smallvec![0; axes]];
        for axis in 0..axes {
            let mut chosen = match kind {
                ForkKind::Threads | ForkKind::Tasks => vec![1],
                _ => promising_iterations(search, family, axis),
            };
            chosen.retain(|&index| known(index).is_none_or(|it| it > 0));
            chosen.sort_unstable();
            chosen.dedup();
            all.extend(
                chosen
                    .into_iter()
                    .take(MOST_ITERATIONS)
                    .map(|it| along(axes, axis, it)),
            );
        }
        Self { kind, all }
    }

    pub fn iter(&self) -> impl Iterator<Item = &Indices> {
        self.all.iter()
    }

    pub fn precedes(&self, a: usize, b: usize) -> bool {
        self.all[a] < self.all[b]
    }

    pub fn may_overlap(&self, a: usize, b: usize) -> bool {
        let (first, second) = (self.all[a][0], self.all[b][0]);
        a != b
            && match self.kind {
                ForkKind::Iterations(Partition::Chunks { size, threads }) => {
                    let chunks_apart = (first / size).wrapping_sub(second / size);
                    threads.map_or(chunks_apart, |threads| chunks_apart % threads) != 0
                }
                ForkKind::Lanes { safelen } => first.abs_diff(second) < safelen,
                _ => true,
            }
    }
}

fn along(axes: usize, axis: usize, index: i64) -> Indices {
    let mut indices = smallvec![0; axes];
    indices[axis] = index;
    indices
}

fn promising_iterations(search: &mut Search, family: &[&Access], axis: usize) -> Vec<i64> {
    let (trace, fork) = (search.trace, search.fork);
    let scope = &trace[fork.axes[axis]];
    let count = match scope.kind {
        // Those of an inner loop may depend on the outer ones, which are in their first iteration.
        ScopeKind::Loop(Trips::Counted(trips)) if trace.terms.indices(trips) & search.axes == 0 => {
            Some(search.sample.evaluate(trips))
        }
        _ => None,
    };
    let trips = count.and_then(|it| it.known());
    if fork.kind == ForkKind::Sections {
        return (1..trips.unwrap_or(0)).collect();
    }
    let mut chosen = vec![1];
    let mut is_irregular = false;
    for access in family {
        let guards = search.guards(access).map(|it| (it, true));
        for (term, may_pass_period) in guards.chain([(access.address, trips.is_some())]) {
            if trace.terms.irregular_indices(term) >> scope.depth & 1 != 0 {
                is_irregular = true;
                add_periods(&trace.terms, term, may_pass_period, &mut chosen);
            }
        }
    }
    if is_irregular {
        chosen.extend([2, 3]);
        chosen.extend(trips.into_iter().flat_map(|trips| [trips - 2, trips - 1]));
    }
    // The last iteration serves even if its number is unknown, for `a[i] = a[n - 1 - i]`.
    if fork.kind == ForkKind::Iterations(Partition::Any) && family.len() > 1 {
        chosen.extend(
            count
                .filter(|it| it.is_determined)
                .map(|it| it.bits.wrapping_sub(1)),
        );
    }
    let longest = trips.map_or(MOST_ASSUMED_DISTANCE, |trips| trips - 1);
    chosen.extend(distances(search, family, axis).filter(|&it| it <= longest));
    if let ForkKind::Iterations(Partition::Chunks { size, .. }) = fork.kind {
        let across: Vec<_> = chosen.iter().map(|&it| it.wrapping_add(size - 1)).collect();
        chosen.extend(across.into_iter().chain([size - 1]));
    }
    if let (None, ScopeKind::Loop(Trips::Counted(count))) = (trips, scope.kind)
        && let Some(limit) = limit(trace, fork.scope, Term::ONE, count)
    {
        chosen.retain(|it| (0..limit).contains(it));
    }
    chosen
}

/// Adds iterations that `i % 10` and `i & 7` cannot tell from the first ones. A loop that is too
/// short for those would have no use for such a subscript, but it has for `(i + 1) % 10`.
fn add_periods(terms: &Terms, term: Term, may_pass_period: bool, chosen: &mut Vec<i64>) {
    let is_index = |term| matches!(terms.shape(term), Shape::Index(_));
    let is_counter = |term| match terms.shape(term) {
        Shape::Wrap { value, .. } => is_index(value),
        _ => is_index(term),
    };
    let shape = terms.shape(term);
    if let Shape::Binary { op, left, right } = shape
        && (may_pass_period || is_counter(left))
        && let BinaryOp::Remainder | BinaryOp::BitAnd = op.op
        && let Some(operand) = terms.as_constant(right).and_then(known)
    {
        let period = operand + i64::from(op.op == BinaryOp::BitAnd);
        chosen.extend([period - 1, period, period + 1, 2 * period - 1]);
    }
    Terms::operands(shape).for_each(|operand| add_periods(terms, operand, may_pass_period, chosen));
}

/// How many iterations it takes one of two affine addresses to get to where the other starts.
fn distances(
    search: &mut Search,
    family: &[&Access],
    axis: usize,
) -> impl Iterator<Item = i64> + use<> {
    let axes = search.fork.axes.len();
    let mut line = |access: &Access| {
        let start = search.address(access, &along(axes, axis, 0), None)?;
        let next = search.address(access, &along(axes, axis, 1), None)?;
        Some((start, next.wrapping_sub(start)))
    };
    let store = family
        .iter()
        .find(|it| it.effect.stores())
        .filter(|_| family.len() > 1);
    let mut found = Vec::new();
    if let Some((origin, own_stride)) = store.and_then(|it| line(it)) {
        for (start, stride) in family.iter().filter_map(|it| line(it)) {
            let gap = start.wrapping_sub(origin);
            found.extend(quotient(gap, own_stride));
            found.extend(quotient(gap.wrapping_neg(), stride));
        }
    }
    found.into_iter()
}

/// Either may hold unknowns, as the length of a row does.
fn quotient(gap: i64, stride: i64) -> Option<i64> {
    match known(gap).zip(known(stride)) {
        Some((gap, stride)) => (gap.checked_rem(stride)? == 0).then(|| gap / stride),
        None => (2..=MOST_ASSUMED_DISTANCE).find(|&it| stride.wrapping_mul(it) == gap),
    }
}
