//! Counts at subscripts that come from data. They meet if there are more iterations than bins.

use super::{Conflict, Search, Touch};
use crate::ast::directive::ReductionOperator;
use crate::ast::{BinaryOp, ExprKind, Unit};
use crate::mistakes::sample::known;
use crate::mistakes::term::{Shape, Term, Terms};
use crate::mistakes::trace::{Access, Effect, ForkKind, Partition, ScopeKind, Trips, any_within};

impl<'t> Search<'t> {
    pub(super) fn crowded_bins(&mut self, unit: &Unit, access: &'t Access) -> Option<Conflict<'t>> {
        let (trace, fork) = (self.trace, self.fork);
        let (ForkKind::Iterations(Partition::Any), &[axis]) = (fork.kind, &fork.axes[..]) else {
            return None;
        };
        let (ScopeKind::Loop(Trips::Counted(trips)), Shape::Offset(bins, bytes)) =
            (trace[axis].kind, trace.terms.shape(access.address))
        else {
            return None;
        };
        // An unknown function may yield a bin of the thread's own.
        let is_certain = access.effect == Effect::Update(Some(ReductionOperator::Add))
            && access.scope == axis
            && self.guards(access).all(|it| it == Term::ONE)
            && trace.terms.indices(bins) == 0
            && trace.terms.indices(bytes) == self.axes
            && self.is_common(access.address)
            && !any_within(&trace.unknown_calls, trace[axis].span.clone())
            && !self.may_be_ordered(access, access)
            && self.sample.known(trips)? > self.most_bins(unit, access, bins, bytes)?;
        let touch = Touch {
            address: 0,
            access,
            worker: 0,
            value: None,
        };
        is_certain.then_some(Conflict {
            store: touch,
            other: touch,
            is_benign: false,
        })
    }

    /// Whether a term is made only of indices and of what the workers have in common.
    fn is_common(&self, term: Term) -> bool {
        match self.trace.terms.shape(term) {
            Shape::Index(_) => true,
            Shape::First { .. } => false,
            shape if Terms::operands(shape).next().is_none() => {
                self.sample.evaluate(term).is_determined
            }
            shape => Terms::operands(shape).all(|it| self.is_common(it)),
        }
    }

    /// The least of the limits that the array, the subscript's type and its value set.
    fn most_bins(&self, unit: &Unit, access: &Access, bins: Term, bytes: Term) -> Option<i64> {
        let (place, types) = (&unit[access.place?], &unit.types);
        let ExprKind::Deref(pointer) = place.kind else {
            return None;
        };
        let ExprKind::Binary(_, _, subscript) = unit[pointer].kind else {
            return None;
        };
        let length = self.trace.object_at(bins).and_then(|array| {
            let size = types.size_of(unit[array.var].ty).filter(|&it| it > 0)?;
            Some(size.checked_div(types.size_of(place.ty)?)? as i64)
        });
        let is_byte = types.size_of(unit[unit.without_conversions(subscript)].ty) == Some(1);
        let limits = [
            length,
            is_byte.then_some(256),
            most_values(&self.trace.terms, bytes),
        ];
        limits.into_iter().flatten().min()
    }
}

/// How many values a term can have.
fn most_values(terms: &Terms, term: Term) -> Option<i64> {
    match terms.shape(term) {
        Shape::Wrap { value, .. } => most_values(terms, value),
        Shape::Binary { op, left, right } => match (op.op, known(terms.as_constant(right)?)?) {
            (BinaryOp::Remainder, divisor @ 1..) => Some(2 * divisor - 1),
            (BinaryOp::BitAnd, mask @ 0..) => Some(mask + 1),
            _ => most_values(terms, left),
        },
        _ => None,
    }
}
