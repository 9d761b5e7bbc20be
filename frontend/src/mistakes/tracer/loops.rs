//! Ordinary loops, and the loop nests of directives.

use smallvec::SmallVec;

use super::Tracer;
use super::variables::Company;
use crate::ast::directive::{Loop, LoopNest, LoopTest};
use crate::ast::{BinaryOp, ExprId, ExprKind, StmtId, StmtKind, Unit, VarId};
use crate::mistakes::assignments::for_each_outermost;
use crate::mistakes::limits::is_chosen;
use crate::mistakes::term::{Shape, Term, Terms};
use crate::mistakes::trace::{Fork, ForkKind, Role, ScopeId, ScopeKind, Trips};
use crate::source::Loc;

/// `var += amount` or `var -= amount`, however it is spelled.
struct Step {
    var: VarId,
    op: BinaryOp,
    amount: ExprId,
}

/// A loop's `start`, `bound` and `step`.
pub type Header = [Term; 3];

const ONCE: ScopeKind = ScopeKind::Loop(Trips::Counted(Term::ONE));

impl Tracer<'_, '_> {
    pub(super) fn index(&mut self, scope: ScopeId) -> Term {
        let depth = self.trace[scope].depth;
        self.terms().intern(Shape::Index(depth))
    }

    /// Makes the present values of variables hold only in the first iteration of the current scope.
    pub(super) fn hold_for_first_iteration(&mut self, variables: &[VarId]) {
        let depth = self.depth();
        for var in variables {
            if let Some(&object) = self.variables.bindings.get(var)
                && self.variables.company(object) != Company::Readers
                && let Some(value) = self.variables.value(object)
            {
                let value = self
                    .terms()
                    .unique(|time| Shape::First { time, depth, value });
                self.variables.set(object, value);
            }
        }
    }

    /// Traces a loop's scope. `body` returns how the loop runs if nothing leaves it early.
    fn cycle(&mut self, loc: Loc, body: impl FnOnce(&mut Self) -> Trips) -> ScopeId {
        let (jumps, assignments) = (self.jumps, self.variables.assignments());
        let (scope, mut trips) = self.within(ONCE, loc, |this| (this.scope, body(this)));
        self.jumps.continues = jumps.continues;
        if let Trips::While { repeats, .. } = &mut trips {
            *repeats &=
                self.jumps == jumps && !self.trace.synchronises(self.trace[scope].span.clone());
        }
        self.trace.scopes[scope].kind = ScopeKind::Loop(trips);
        self.jumps.breaks = jumps.breaks;
        if self.jumps != jumps {
            self.doubt();
        }
        self.forget_since(assignments);
        scope
    }

    /// Traces a loop's body, up to where `continue` goes.
    fn iteration(&mut self, body: StmtId) {
        let (guard, mut jumps, assignments) =
            (self.guard, self.jumps, self.variables.assignments());
        self.statement(body);
        if std::mem::replace(&mut jumps.continues, self.jumps.continues) != self.jumps.continues {
            self.forget_since(assignments);
        }
        if self.jumps == jumps {
            self.guard = guard;
        }
    }

    /// `for` and `while`.
    pub(super) fn repeat(
        &mut self,
        loc: Loc,
        condition: Option<ExprId>,
        body: StmtId,
        step: Option<ExprId>,
    ) {
        let unit = self.unit;
        let assigned = self.assigned_variables([body]);
        let mut assigned_by_step = Vec::new();
        if let Some(step) = step {
            for_each_outermost(unit, step, &mut |_, var| assigned_by_step.push(var));
        }
        let steps = steps_of(unit, step.or_else(|| last_expression(unit, body)));
        let counter = condition.and_then(|it| steps.iter().find(|step| tests(unit, it, step.var)));
        let scope = self.cycle(loc, |this| {
            let mut inductions = SmallVec::<[_; 2]>::new();
            for step in steps.iter().filter(|it| !assigned.contains(&it.var)) {
                let object = this.object_of(step.var);
                inductions.extend(
                    this.variables
                        .value(object)
                        .map(|start| (step, object, start)),
                );
            }
            this.hold_for_first_iteration(&assigned);
            this.hold_for_first_iteration(&assigned_by_step);
            let mut repeats = false;
            for (step, object, start) in inductions {
                let (amount, index) = (this.peek(step.amount), this.index(this.scope));
                let value = this.induction(step.var, step.op, start, amount, index);
                this.variables.set(object, value);
                repeats |= counter.is_some_and(|it| it.var == step.var);
            }
            let condition = condition.map_or(Term::ONE, |it| this.value(it));
            this.iteration(body);
            step.inspect(|&step| this.discard(step));
            let terms = &this.trace.terms;
            let mut operands = Terms::operands(terms.shape(condition));
            Trips::While {
                condition,
                is_counted: counter.is_some_and(|it| !unit.types.is_float(unit[it.var].ty))
                    && !operands.any(|it| is_chosen(terms, it)),
                repeats,
            }
        });
        self.fork_tasks(scope);
    }

    /// `do`.
    pub(super) fn repeat_until(&mut self, loc: Loc, body: StmtId, condition: ExprId) {
        let assigned = self.assigned_variables([body]);
        self.cycle(loc, |this| {
            this.hold_for_first_iteration(&assigned);
            this.iteration(body);
            this.value(condition);
            Trips::While {
                condition: Term::ONE,
                is_counted: false,
                repeats: false,
            }
        });
    }

    fn induction(
        &mut self,
        var: VarId,
        op: BinaryOp,
        start: Term,
        amount: Term,
        index: Term,
    ) -> Term {
        let distance = self.terms().signed(BinaryOp::Multiply, index, amount);
        self.operate(op, self.unit[var].ty.unqualified(), start, distance)
    }

    /// Notes a loop whose iterations make tasks that nothing waits for in between.
    fn fork_tasks(&mut self, scope: ScopeId) {
        if self.has_idle_threads() && self.last_task > Some(scope) {
            let (kind, axes) = (ForkKind::Tasks, vec![scope]);
            self.trace.forks.push(Fork {
                kind,
                scope,
                owner: scope,
                axes,
            });
        }
    }

    /// Evaluates the headers that are evaluated where a directive is met.
    pub(super) fn outer_headers(&mut self, nest: &LoopNest) -> Vec<Option<Header>> {
        let header =
            |each: &Loop| (!each.non_rectangular).then(|| each.header().map(|it| self.value(it)));
        nest.loops.iter().map(header).collect()
    }

    /// Traces a directive's loops, and adds their scopes to `scopes`, innermost first.
    pub(super) fn nest(
        &mut self,
        loops: &[Loop],
        headers: &[Option<Header>],
        body: StmtId,
        scopes: &mut Vec<ScopeId>,
    ) {
        let Some((each, inner)) = loops.split_first() else {
            return self.iteration(body);
        };
        let header = headers[0].unwrap_or_else(|| each.header().map(|it| self.value(it)));
        let (trips, step) = self.trips(each, header);
        let between = loops
            .iter()
            .flat_map(|it| it.before.iter().chain(&it.after));
        let assigned = self.assigned_variables(between.copied().chain([body]));
        let scope = self.cycle(each.loc, |this| {
            this.hold_for_first_iteration(&assigned);
            let index = this.index(this.scope);
            let value = this.induction(each.var, BinaryOp::Add, header[0], step, index);
            let original = this.object_of(each.var);
            let counter = this.new_object(each.var, Role::Other, Some(original));
            this.variables.set(counter, value);
            each.before.iter().for_each(|&it| this.statement(it));
            this.descend(|this| this.nest(inner, &headers[1..], body, scopes));
            each.after.iter().for_each(|&it| this.statement(it));
            this.variables.bindings.insert(each.var, original);
            Trips::Counted(trips)
        });
        scopes.push(scope);
    }

    /// The trip count, which is negative or zero for an empty loop, and the signed step.
    fn trips(&mut self, each: &Loop, [start, bound, step]: Header) -> (Term, Term) {
        use BinaryOp::{Add, Divide, PointerDifference, Subtract};
        let (types, ty) = (&self.unit.types, self.unit[each.var].ty.unqualified());
        let (distance, step) = match types.is_pointer(ty) {
            true => (self.operate(PointerDifference, ty, bound, start), step),
            false => {
                let terms = self.terms();
                (
                    terms.signed(Subtract, bound, start),
                    terms.wrap(step, types.bits(ty), true),
                )
            }
        };
        let terms = self.terms();
        let span = terms.signed(Add, distance, step);
        let span = match each.test {
            // A loop that wraps around is taken to be empty, so that it yields no witness.
            _ if each.wraps && terms.as_constant(distance).is_some_and(|it| it < 0) => Term::ZERO,
            LoopTest::Less => terms.signed(Subtract, span, Term::ONE),
            LoopTest::Greater => terms.signed(Add, span, Term::ONE),
            LoopTest::LessOrEqual | LoopTest::GreaterOrEqual => span,
        };
        (terms.signed(Divide, span, step), step)
    }
}

fn last_expression(unit: &Unit, body: StmtId) -> Option<ExprId> {
    match unit[*unit.block_items(body).last()?].kind {
        StmtKind::Expr(expr) => Some(expr),
        _ => None,
    }
}

fn reads(unit: &Unit, expr: ExprId, var: VarId) -> bool {
    unit.loaded_place(expr).and_then(|it| unit.as_variable(it)) == Some(var)
}

/// Whether a condition compares a counter with a bound.
fn tests(unit: &Unit, condition: ExprId, var: VarId) -> bool {
    matches!(unit[condition].kind, ExprKind::Binary(op, left, right)
        if op.is_comparison() && op != BinaryOp::Equal && (reads(unit, left, var) || reads(unit, right, var)))
}

/// The steps among the operands of commas. None at all if a variable has two.
fn steps_of(unit: &Unit, expr: Option<ExprId>) -> SmallVec<[Step; 2]> {
    use BinaryOp::{Add, PointerAdd, PointerSubtract, Subtract};
    let (mut steps, mut pending) = (
        SmallVec::<[Step; 2]>::new(),
        SmallVec::<[_; 2]>::from_iter(expr),
    );
    while let Some(expr) = pending.pop() {
        let (target, op, amount) = match unit[unit.without_conversions(expr)].kind {
            ExprKind::Comma(left, right) => {
                pending.extend([left, right]);
                continue;
            }
            ExprKind::Update {
                op, target, value, ..
            } => (target, op, value),
            ExprKind::Assign { target, value } => {
                match (unit.as_variable(target), &unit[value].kind) {
                    (Some(var), &ExprKind::Binary(op, left, right)) if reads(unit, left, var) => {
                        (target, op, right)
                    }
                    _ => return SmallVec::new(),
                }
            }
            _ => return SmallVec::new(),
        };
        match (unit.as_variable(target), op) {
            (Some(var), Add | Subtract | PointerAdd | PointerSubtract)
                if steps.iter().all(|it| it.var != var) =>
            {
                steps.push(Step { var, op, amount });
            }
            _ => return SmallVec::new(),
        }
    }
    steps
}
