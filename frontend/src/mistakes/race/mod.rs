//! Finds two workers of a fork that certainly touch one address, with nothing to order them.
//!
//! The accesses of a fork are grouped by the array or variable that they start from. Each is
//! evaluated for a few workers, and the results are sorted by address, so no pair of subscripts is
//! ever solved. Only a collision is then examined pair by pair.

mod families;
mod histogram;
mod repetition;
mod report;
mod workers;

use self::workers::Workers;
use super::sample::{Sample, known};
use super::term::{Depths, Shape, Term};
use super::trace::{
    Access, Effect, Fork, ForkKind, Partition, ScopeId, ScopeKind, Time, Trace, any_within,
};
use super::wording::Wording;
use crate::ast::directive::ReductionOperator;
use crate::diagnostic::Diagnostic;

/// The most touches of one address that are compared.
const MOST_TOUCHES: usize = 48;

/// An access, as one worker makes it.
#[derive(Clone, Copy)]
struct Touch<'t> {
    address: i64,
    access: &'t Access,
    worker: usize,
    value: Option<i64>,
}

struct Conflict<'t> {
    store: Touch<'t>,
    other: Touch<'t>,
    /// Whether both store one value, so that only time is lost.
    is_benign: bool,
}

/// The search in one fork.
struct Search<'t> {
    trace: &'t Trace,
    fork: &'t Fork,
    /// The depths of the fork's axes.
    axes: Depths,
    sample: Sample<'t>,
}

pub fn check(trace: &Trace, wording: &Wording) -> Vec<Diagnostic> {
    let mut found = Vec::new();
    for fork in &trace.forks {
        let mut search = Search {
            trace,
            fork,
            axes: fork.axes.iter().map(|&it| 1 << trace[it].depth).sum(),
            sample: Sample::new(trace, trace[fork.owner].span.start.max(1)),
        };
        // The loop that makes tasks goes on between them.
        search.sample.is_memory_changing = fork.kind == ForkKind::Tasks;
        if search.sample.is_dead(fork.scope, Term::ONE) {
            continue;
        }
        for family in search.families() {
            let conflict = search.conflict_in(&family).or_else(|| {
                family
                    .iter()
                    .find_map(|it| search.crowded_bins(wording.unit, it))
            });
            if let Some(conflict) = conflict {
                found.push(report::describe(&search, wording, &family, &conflict));
            }
        }
        found.extend(
            search
                .repeated_sum()
                .map(|it| report::repeated_sum(&search, wording, it)),
        );
    }
    found
}

impl<'t> Search<'t> {
    /// The guards between the start of the fork and an access.
    fn guards(&self, access: &Access) -> impl Iterator<Item = Term> {
        let scopes = self.trace.scopes_between(access.scope, self.fork.scope);
        scopes.map(|it| self.trace[it].guard).chain([access.guard])
    }

    /// The address, if the worker with these indices is certain to make the access. The inner loop
    /// `advanced` is in its second iteration, and the others are in their first.
    fn address(
        &mut self,
        access: &Access,
        indices: &[i64],
        advanced: Option<ScopeId>,
    ) -> Option<i64> {
        let fork = self.fork;
        let index_of = |scope| match fork.axes.iter().position(|&it| it == scope) {
            Some(axis) => indices[axis],
            None => i64::from(Some(scope) == advanced),
        };
        let is_reached = self.sample.reaches(fork.scope, access, index_of);
        let address = is_reached.then(|| self.sample.evaluate(access.address))?;
        // A small address is a null pointer on a path that is never taken.
        (address.is_determined && address.known().is_none()).then_some(address.bits)
    }

    /// As `a[i] = a[0]` does in its first iteration.
    fn stores_old_value(&self, access: &Access, target: i64) -> bool {
        let stored = access.value.filter(|_| access.effect == Effect::Write);
        matches!(stored.map(|it| self.trace.terms.shape(it)),
            Some(Shape::Load { address, .. }) if self.sample.evaluate(address).bits == target)
    }

    fn become_worker(&mut self, worker: usize) {
        let Fork { scope, owner, .. } = *self.fork;
        self.sample
            .become_worker(worker, (owner != scope).then_some(owner));
    }

    fn conflict_in(&mut self, family: &[&'t Access]) -> Option<Conflict<'t>> {
        let (trace, fork) = (self.trace, self.fork);
        let workers = Workers::choose(self, family);
        let mut touches = Vec::new();
        for &access in family {
            let indices = trace.terms.indices(access.address);
            let depends = self
                .guards(access)
                .fold(indices, |all, it| all | trace.terms.indices(it));
            if fork.kind == ForkKind::Iterations(Partition::Unknown) && depends & self.axes != 0 {
                continue;
            }
            let inner = depends & !self.axes;
            let inner_loops = trace
                .scopes_between(access.scope, fork.scope)
                .filter(|&it| {
                    matches!(trace[it].kind, ScopeKind::Loop(_))
                        && inner >> trace[it].depth & 1 != 0
                });
            for advanced in [None].into_iter().chain(inner_loops.map(Some)) {
                for (worker, indices) in workers.iter().enumerate() {
                    self.become_worker(worker);
                    if let Some(address) = self.address(access, indices, advanced)
                        && !self.stores_old_value(access, address)
                    {
                        let value = access.value.map(|it| self.sample.evaluate(it).bits);
                        touches.push(Touch {
                            address,
                            access,
                            worker,
                            value,
                        });
                    }
                }
            }
        }
        touches.sort_by_key(|it| it.address);
        let collisions = touches.chunk_by(|a, b| a.address == b.address);
        let conflicts = collisions.filter_map(|it| {
            self.conflict_among(&it[..it.len().min(MOST_TOUCHES)], family, &workers)
        });
        conflicts.min_by_key(|it| (it.is_benign, it.store.access.time))
    }

    /// `touches` are of one address, in order of time.
    fn conflict_among(
        &self,
        touches: &[Touch<'t>],
        family: &[&'t Access],
        workers: &Workers,
    ) -> Option<Conflict<'t>> {
        let mut fallback = None;
        for &store in touches.iter().filter(|it| it.access.effect.stores()) {
            for &other in touches {
                if !workers.may_overlap(store.worker, other.worker)
                    || self.may_be_ordered(store.access, other.access)
                {
                    continue;
                }
                let is_harmful = match self.fork.kind {
                    ForkKind::Lanes { .. } => {
                        workers.precedes(store.worker, other.worker)
                            && flows_backward(store, other, touches)
                    }
                    _ => is_harmful(store, other, touches),
                };
                if is_harmful {
                    return Some(Conflict {
                        store,
                        other,
                        is_benign: false,
                    });
                }
                if fallback.is_none() && std::ptr::eq(store.access, other.access) {
                    let rival = self.rival(store.access, family);
                    let access = rival.unwrap_or(other.access);
                    fallback = (rival.is_some() || self.is_wasted(access)).then_some(Conflict {
                        store,
                        other: Touch { access, ..other },
                        is_benign: rival.is_none(),
                    });
                }
            }
        }
        fallback
    }

    /// A store of something else to a place that every worker sets, as `is_prime = 0` is after
    /// `is_prime = 1`. It may depend on data: whichever worker makes it, the others are there too.
    fn rival(&self, store: &Access, family: &[&'t Access]) -> Option<&'t Access> {
        let terms = &self.trace.terms;
        let inner: Depths = !0 << self.trace[self.fork.scope].depth;
        if store.effect != Effect::Write
            || matches!(self.fork.kind, ForkKind::Lanes { .. })
            || self
                .guards(store)
                .chain([store.address])
                .any(|it| terms.indices(it) & inner != 0)
        {
            return None;
        }
        let anyone = Sample::new(self.trace, 0);
        let bits = |access: &Access| access.value.map(|it| anyone.evaluate(it).bits);
        family.iter().copied().find(|it| {
            it.address == store.address
                && match it.effect {
                    Effect::Write => bits(it) != bits(store),
                    Effect::Update(_) => true,
                    _ => false,
                }
                && !anyone.is_dead(it.scope, it.guard)
                && !self.may_be_ordered(store, it)
        })
    }

    /// One access precedes another only through a barrier, or through a release after the first and
    /// an acquire before the second. Any synchronisation may be either.
    fn may_be_ordered(&self, a: &Access, b: &Access) -> bool {
        let (trace, owner) = (self.trace, self.fork.owner);
        let (first, last) = (a.time.min(b.time), a.time.max(b.time));
        let (earlier, later) = trace
            .barriers
            .split_at(trace.barriers.partition_point(|it| it.0 < first));
        let span = &trace[owner].span;
        let is_owners = |&(time, team): &(Time, ScopeId)| (team == owner).then_some(time);
        let mut earlier = earlier.iter().rev().take_while(|it| it.0 > span.start);
        let mut later = later.iter().take_while(|it| it.0 < span.end);
        let start = earlier.find_map(is_owners).unwrap_or(span.start);
        let end = later.find_map(is_owners).unwrap_or(span.end);
        end < last
            || any_within(&trace.synchronisations, start..last)
                && any_within(&trace.synchronisations, first..end)
    }
}

/// Whether doing it twice is the same as doing it once.
fn is_idempotent(touch: Touch) -> bool {
    use ReductionOperator::{Add, BitAnd, BitOr, LogicalAnd, LogicalOr, Max, Min};
    match touch.access.effect {
        Effect::Update(Some(BitAnd | BitOr | LogicalAnd | LogicalOr | Min | Max)) => true,
        Effect::Update(Some(Add)) => touch.value == Some(0),
        Effect::Update(_) => false,
        _ => true,
    }
}

/// Whether the order of two touches matters. It does not if all threads store one value.
fn is_harmful(store: Touch, other: Touch, touches: &[Touch]) -> bool {
    if !is_idempotent(store) {
        return true;
    }
    if store.access.effect != Effect::Write {
        // It may well change nothing, unless the workers offer different values.
        return store.access.effect == other.access.effect && store.value != other.value;
    }
    match other.access.effect {
        Effect::Write => store.value != other.value,
        Effect::Read => !touches.iter().any(|own| {
            let is_constant = store.value.and_then(known).is_some();
            own.worker == other.worker
                && own.access.effect == Effect::Write
                && own.value == store.value
                && (own.access.time < other.access.time || is_constant)
        }),
        _ => false,
    }
}

/// Whether a later lane needs a value that it would read too early. SIMD loops keep the
/// dependences that run forward in the text.
fn flows_backward(store: Touch, other: Touch, touches: &[Touch]) -> bool {
    let is_own_store = |it: &Touch| {
        it.worker == other.worker
            && it.access.effect == Effect::Write
            && it.access.time < other.access.time
    };
    other.access.effect.needs_value()
        && other.access.time <= store.access.time
        && is_harmful(store, other, touches)
        && !touches.iter().any(is_own_store)
}
