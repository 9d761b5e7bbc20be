//! Loops that every thread runs in full, though they look meant to be shared.

use super::Search;
use crate::ast::directive::ReductionOperator;
use crate::mistakes::term::{Shape, Term};
use crate::mistakes::trace::{Access, Effect, Role, ScopeId, ScopeKind};

impl<'t> Search<'t> {
    /// Such a loop around an access: a nested `parallel for`, or one in a region of nothing but loops.
    pub(super) fn repeated_loop(&self, access: &Access) -> Option<ScopeId> {
        let (trace, team) = (self.trace, self.fork.scope);
        let ScopeKind::Team { is_only_loops, .. } = trace[team].kind else {
            return None;
        };
        let scopes = || trace.scopes_between(access.scope, team);
        let nested = scopes().filter(|&it| matches!(trace[it].kind, ScopeKind::Divided([Some(inner), None]) if trace[inner].loc == trace[it].loc));
        let outermost = scopes()
            .last()
            .filter(|&it| is_only_loops && matches!(trace[it].kind, ScopeKind::Loop(_)));
        let mut headers = scopes().filter_map(|it| match trace[it].kind {
            ScopeKind::Loop(trips) => Some(trips.term()),
            _ => None,
        });
        let is_same_for_all = headers.all(|it| trace.terms.indices(it) & self.axes == 0);
        nested.last().or(outermost).filter(|_| is_same_for_all)
    }

    /// Whether a store fills an array that every other thread fills too.
    pub(super) fn is_wasted(&self, store: &Access) -> bool {
        let trace = self.trace;
        self.repeated_loop(store).is_some_and(|it| {
            trace.terms.indices(store.address) >> trace[it].depth != 0
                && !trace.synchronises(trace[it].span.clone())
        })
    }

    /// The update in `parallel reduction(+: sum)` over a loop that adds up all of one array.
    pub(super) fn repeated_sum(&mut self) -> Option<&'t Access> {
        let (trace, team) = (self.trace, self.fork.scope);
        if !matches!(
            trace[team].kind,
            ScopeKind::Team {
                is_only_loops: true,
                ..
            }
        ) || trace.synchronises(trace[team].span.clone())
        {
            return None;
        }
        let accesses = trace.accesses_in(team);
        let terms = &trace.terms;
        let differs = |it: Term| terms.indices(it) & self.axes != 0 || terms.is_fresh(it);
        // As the address of a thread-private variable is.
        let is_own = |root| matches!(terms.shape(root), Shape::Unknown(time) | Shape::Forgotten(time) if time > trace[team].span.start);
        if accesses.iter().any(|it| {
            matches!(it.effect, Effect::Escape | Effect::Lent)
                || is_own(it.root)
                || self
                    .guards(it)
                    .chain([it.address])
                    .chain(it.value)
                    .any(differs)
        }) {
            return None;
        }
        let is_sum = |it: &&Access| {
            let object = trace
                .object_at(it.address)
                .filter(|object| object.scope == team);
            it.effect.stores()
                && object.is_some_and(|it| it.role == Role::Reduction(ReductionOperator::Add))
        };
        let sum = accesses.iter().find(is_sum)?;
        let depth = trace[self.repeated_loop(sum)?].depth;
        let is_element = |it: &&Access| {
            it.effect == Effect::Read && trace.terms.indices(it.address) >> depth != 0
        };
        let element = accesses.iter().find(is_element)?;
        self.address(element, &[0], None).map(|_| sum)
    }
}
