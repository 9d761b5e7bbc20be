//! Picks out the accesses of a fork that could conflict.

use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use super::Search;
use crate::ast::BinaryOp;
use crate::mistakes::term::{Depths, Shape, Term};
use crate::mistakes::trace::{Access, Effect, ForkKind, ScopeKind};

/// The most accesses of one family that are tried.
const MOST_ACCESSES: usize = 128;

impl<'t> Search<'t> {
    /// The accesses to each common array or variable that the fork stores to.
    pub(super) fn families(&self) -> Vec<Vec<&'t Access>> {
        let (trace, terms) = (self.trace, &self.trace.terms);
        let accesses = trace.accesses_in(self.fork.scope);
        let mut positions = FxHashMap::default();
        let mut seen = FxHashSet::default();
        for store in accesses
            .iter()
            .filter(|it| it.effect.stores() && seen.insert(it.root))
        {
            let (family, next) = (terms.family(store.root), positions.len());
            if self.sample.evaluate(family).is_determined {
                positions.entry(family).or_insert(next);
            }
        }
        let mut families = vec![Vec::new(); positions.len()];
        for access in accesses
            .iter()
            .filter(|it| it.effect.stores() || it.effect == Effect::Read)
        {
            if let Some(&position) = positions.get(&terms.family(access.root))
                && families[position].len() < MOST_ACCESSES
                && self.is_exposed(access)
            {
                families[position].push(access);
            }
        }
        for family in &mut families {
            // The pointers on the way to the data are of its family.
            let depths: SmallVec<[_; 2]> = (family.iter().filter(|it| it.effect.stores()))
                .map(|it| self.indirections(it.root))
                .collect();
            family.retain(|it| depths.contains(&self.indirections(it.root)));
        }
        families.retain(|it| !it.is_empty() && !self.is_owner_computed(it));
        families
    }

    fn indirections(&self, mut address: Term) -> usize {
        let mut count = 0;
        loop {
            match self.trace.terms.shape(address) {
                Shape::Offset(inner, _) => address = inner,
                Shape::Load { address: inner, .. } => (address, count) = (inner, count + 1),
                _ => return count,
            }
        }
    }

    /// Whether each worker makes an access for itself, and nothing around it keeps others out.
    fn is_exposed(&self, access: &Access) -> bool {
        let (trace, fork) = (self.trace, self.fork);
        let is_team = matches!(
            trace[fork.scope].kind,
            ScopeKind::Team {
                is_league: false,
                ..
            }
        );
        let mut is_in_task = false;
        let is_open =
            trace
                .scopes_between(access.scope, fork.scope)
                .all(|it| match trace[it].kind {
                    ScopeKind::Shielded | ScopeKind::Target => false,
                    ScopeKind::Task { is_independent } => {
                        is_in_task = true;
                        is_independent
                    }
                    ScopeKind::Divided(among) => {
                        among != [None; 2] && among.iter().flatten().all(|&team| team > fork.scope)
                    }
                    ScopeKind::Combining(team) => is_team && team > fork.scope,
                    _ => true,
                });
        is_open
            && (is_in_task || fork.kind != ForkKind::Tasks)
            && fork
                .axes
                .iter()
                .all(|&axis| trace[axis].span.contains(&access.time))
    }

    /// Whether all accesses have the same subscripts of the worker's own, as `i` is in `a[i][j]`.
    /// Most families are dismissed by this, without sampling.
    fn is_owner_computed(&self, family: &[&Access]) -> bool {
        let first = self.own_subscripts(family[0].address);
        first.is_some()
            && family[1..]
                .iter()
                .all(|it| self.own_subscripts(it.address) == first)
    }

    /// The offsets in an address that depend on the axes, if each is a polynomial in one of them.
    fn own_subscripts(&self, mut address: Term) -> Option<SmallVec<[Term; 2]>> {
        let terms = &self.trace.terms;
        let inner: Depths = !0 << self.trace[self.fork.scope].depth;
        let (mut found, mut displacement) = (SmallVec::new(), 0_i64);
        loop {
            match terms.shape(address) {
                Shape::Offset(pointer, bytes) => {
                    let indices = terms.indices(bytes) & inner;
                    if indices & self.axes != 0 {
                        let size = match terms.shape(bytes) {
                            Shape::Binary { op, right, .. } if op.op == BinaryOp::Multiply => {
                                terms.as_constant(right).unwrap_or(i64::MAX)
                            }
                            _ => 1,
                        };
                        // `(a + i)[-1]` is not within the element that `i` selects.
                        let is_own = indices.is_power_of_two()
                            && terms.irregular_indices(bytes) & inner == 0
                            && (0..size).contains(&displacement);
                        found.push(is_own.then_some(bytes)?);
                    }
                    displacement = displacement.wrapping_add(terms.as_constant(bytes).unwrap_or(0));
                    address = pointer;
                }
                Shape::Load {
                    address: pointer, ..
                } => (address, displacement) = (pointer, 0),
                _ => return (found.len() == self.fork.axes.len()).then_some(found),
            }
        }
    }
}
