//! Statements other than loops and directives.

use super::Tracer;
use super::variables::Changes;
use crate::ast::{Arm, BinaryOp, LabelId, StmtId, StmtKind, Switch};
use crate::mistakes::term::Term;
use crate::mistakes::trace::{Access, Branch, ScopeId, Time};

const MOST_JOINED_STORES: usize = 8;

pub struct OpenSwitch<'a> {
    switch: &'a Switch,
    value: Term,
    scope: ScopeId,
    guard: Term,
    assignments: usize,
    /// When each of its labels was met.
    labels: Vec<Time>,
}

/// One way through a branch.
struct Way {
    /// The guard at its start.
    guard: Term,
    guard_at_end: Term,
    /// Whether it calls a function that does not return.
    exits: bool,
    changes: Changes,
    span: std::ops::Range<Time>,
}

impl<'a> Tracer<'a, '_> {
    pub(super) fn statement(&mut self, stmt: StmtId) {
        self.descend(|this| this.execute(stmt));
    }

    fn execute(&mut self, stmt: StmtId) {
        let (unit, loc) = (self.unit, self.unit[stmt].loc);
        match unit[stmt].kind {
            StmtKind::Empty => {}
            StmtKind::Expr(expr) => self.discard(expr),
            StmtKind::Declare(var) => self.declare(var),
            StmtKind::Block { ref items, .. } => items.iter().for_each(|&it| self.statement(it)),
            StmtKind::If {
                ref arms,
                otherwise,
            } => self.arms(arms, otherwise),
            StmtKind::While { condition, body } => self.repeat(loc, Some(condition), body, None),
            StmtKind::DoWhile { body, condition } => self.repeat_until(loc, body, condition),
            StmtKind::For {
                ref init,
                condition,
                step,
                body,
            } => {
                init.iter().for_each(|&it| self.statement(it));
                self.repeat(loc, condition, body, step);
            }
            StmtKind::Switch(ref switch) => self.switch(switch),
            StmtKind::Label(label) => self.label(label),
            StmtKind::Break => self.jump(|jumps| &mut jumps.breaks),
            StmtKind::Continue => self.jump(|jumps| &mut jumps.continues),
            StmtKind::Goto(_) => self.jump(|jumps| &mut jumps.departures),
            StmtKind::ComputedGoto(_) => self.give_up(),
            StmtKind::Return(value) => {
                self.return_value(value);
                self.jump(|jumps| &mut jumps.departures);
            }
            StmtKind::Directive(id) => self.directive(stmt, &unit.directives[id]),
        }
    }

    fn jump(&mut self, count: impl FnOnce(&mut super::Jumps) -> &mut u32) {
        *count(&mut self.jumps) += 1;
        self.guard = Term::ZERO;
    }

    fn arms(&mut self, arms: &[Arm], otherwise: Option<StmtId>) {
        let Some((arm, rest)) = arms.split_first() else {
            return otherwise.into_iter().for_each(|it| self.statement(it));
        };
        let first = self.trace.accesses.len();
        let condition = self.value(arm.condition);
        self.branch(
            condition,
            |this| this.statement(arm.body),
            |this| this.descend(|this| this.arms(rest, otherwise)),
        );
        self.absorb_extremum(arm, first);
    }

    /// Traces both ways, and merges what they leave.
    pub(super) fn branch<A, B>(
        &mut self,
        condition: Term,
        then: impl FnOnce(&mut Self) -> A,
        otherwise: impl FnOnce(&mut Self) -> B,
    ) -> (A, B) {
        let (guard, negation) = (self.guard, self.terms().not(condition));
        let (first, then) = self.way(guard, condition, then);
        let (second, otherwise) = self.way(guard, negation, otherwise);
        self.guard = match first.guard_at_end == first.guard && second.guard_at_end == second.guard
        {
            true => guard,
            false => self.terms().or(first.guard_at_end, second.guard_at_end),
        };
        match (first.exits, second.exits) {
            (true, false) => self.require(negation),
            (false, true) => self.require(condition),
            _ => {}
        }
        let mut objects: Vec<_> = first
            .changes
            .iter()
            .chain(&second.changes)
            .map(|it| it.0)
            .collect();
        objects.sort_unstable();
        objects.dedup();
        self.steps += objects.len();
        for object in objects {
            let old = self.variables.value(object).unwrap_or(Term::ZERO);
            let [a, b] = [&first, &second].map(|way| {
                let found = way.changes.binary_search_by_key(&object, |it| it.0);
                found.map_or(old, |position| way.changes[position].1)
            });
            let merged = match (first.guard_at_end, second.guard_at_end) {
                (Term::ZERO, _) => b,
                (_, Term::ZERO) => a,
                _ => self.terms().select(condition, a, b),
            };
            self.variables.set(object, merged);
        }
        self.join_stores(guard, condition, [&first, &second]);
        let end = second.span.end;
        for Way {
            span, guard_at_end, ..
        } in [first, second]
        {
            let resume = if guard_at_end == Term::ZERO {
                Time::MAX
            } else {
                end
            };
            self.trace.branches.push(Branch { span, resume });
        }
        (then, otherwise)
    }

    /// Goes on only if an assertion holds. One about data is taken to hold, but one about threads
    /// may be what keeps them apart.
    pub(super) fn require(&mut self, condition: Term) {
        let teams = [self.context.team, self.context.league]
            .into_iter()
            .flatten();
        let mut depths = teams.map(|it| self.trace[it.scope].depth);
        let indices = self.trace.terms.indices(condition);
        if depths.any(|depth| indices >> depth & 1 != 0) || self.known(condition) == Some(0) {
            self.guard = self.trace.terms.and(self.guard, condition);
        }
    }

    /// If both ways store to one address, the first store stands for both, and needs no condition.
    fn join_stores(&mut self, guard: Term, condition: Term, [first, second]: [&Way; 2]) {
        let (trace, scope) = (&mut self.trace, self.scope);
        if self.context.directive_start.is_none()
            || trace.synchronises(first.span.start..second.span.end)
        {
            return;
        }
        let [start, middle] = [first, second].map(|way| {
            trace
                .accesses
                .partition_point(|it| it.time < way.span.start)
        });
        self.steps += trace.accesses.len() - start;
        let (then, otherwise) = trace.accesses[start..].split_at_mut(middle - start);
        let is_certain = |it: &Access, way: &Way| {
            it.effect.stores() && it.scope == scope && it.guard == way.guard
        };
        for store in then
            .iter_mut()
            .filter(|it| is_certain(it, first))
            .take(MOST_JOINED_STORES)
        {
            let is_twin = |it: &&Access| {
                (it.address, it.effect) == (store.address, store.effect) && is_certain(it, second)
            };
            if let Some((a, b)) = store
                .value
                .zip(otherwise.iter().find(is_twin).and_then(|it| it.value))
            {
                (store.guard, store.value) = (guard, Some(trace.terms.select(condition, a, b)));
            }
        }
    }

    fn way<T>(
        &mut self,
        guard: Term,
        condition: Term,
        body: impl FnOnce(&mut Self) -> T,
    ) -> (Way, T) {
        let (start, trail_length) = (self.now(), self.variables.trail_length());
        let guard = self.terms().and(guard, condition);
        self.guard = guard;
        let result = body(self);
        let way = Way {
            guard,
            exits: self.last_exit.take() == Some((self.scope, guard)),
            guard_at_end: self.guard,
            changes: self.variables.undo_to(trail_length),
            span: start..self.now(),
        };
        (way, result)
    }

    fn switch(&mut self, switch: &'a Switch) {
        let value = self.value(switch.value);
        let (guard, jumps, assignments) = (self.guard, self.jumps, self.variables.assignments());
        let (scope, labels) = (self.scope, Vec::new());
        self.switches.push(OpenSwitch {
            switch,
            value,
            scope,
            guard,
            assignments,
            labels,
        });
        self.guard = Term::ZERO;
        self.statement(switch.body);
        let (labels, resume) = (self.switches.pop().map(|it| it.labels), self.now());
        for pair in labels.iter().flat_map(|it| it.windows(2)) {
            self.trace.branches.push(Branch {
                span: pair[0]..pair[1],
                resume,
            });
        }
        self.forget_since(assignments);
        (self.guard, self.jumps.breaks) = (guard, jumps.breaks);
        if self.jumps != jumps {
            self.doubt();
        }
    }

    fn label(&mut self, label: LabelId) {
        let (now, scope) = (self.now(), self.scope);
        let is_case = self.unit[label].name.is_none();
        let Some(open) = self
            .switches
            .last_mut()
            .filter(|it| is_case && it.scope == scope)
        else {
            self.forget_all();
            self.guard = self.unknown();
            return;
        };
        open.labels.push(now);
        self.steps += open.switch.cases.len();
        let case = open
            .switch
            .cases
            .iter()
            .find(|it| it.label == label && it.low == it.high);
        let (value, guard, assignments) = (open.value, open.guard, open.assignments);
        let terms = &mut self.trace.terms;
        let is_selected = match case {
            Some(case) => {
                let constant = terms.constant(case.low as i64);
                terms.signed(BinaryOp::Equal, value, constant)
            }
            None => terms.unknown(),
        };
        let is_entered = terms.and(guard, is_selected);
        self.guard = terms.or(self.guard, is_entered);
        self.forget_since(assignments);
    }
}
