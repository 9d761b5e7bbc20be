//! The host's constructs: who runs their bodies, and what they synchronise.

use smallvec::SmallVec;

use super::{Team, Tracer};
use crate::ast::directive::{
    Atomic, AtomicOperation, Construct, Directive, FetchOperator, LoopBody, LoopNest,
    ReductionOperator, Task,
};
use crate::ast::{BinaryOp, ExprId, ExprKind, MemoryOrder, Node, StmtId, StmtKind, Unit};
use crate::mistakes::limits::limit;
use crate::mistakes::term::{Shape, Term};
use crate::mistakes::trace::{Effect, Fork, ForkKind, Role, ScopeId, ScopeKind, Trips};

/// The values of a directive's clauses.
pub struct Clauses(SmallVec<[(ExprId, Term); 4]>);

impl Clauses {
    pub fn value(&self, expr: Option<ExprId>) -> Option<Term> {
        self.0.iter().find(|it| Some(it.0) == expr).map(|it| it.1)
    }
}

impl Tracer<'_, '_> {
    pub(super) fn directive(&mut self, stmt: StmtId, directive: &Directive) {
        let (outer_start, assignments) =
            (self.context.directive_start, self.variables.assignments());
        self.memory.epoch = self.now();
        self.context
            .directive_start
            .get_or_insert(self.memory.epoch);
        match &directive.construct {
            Construct::Atomic(atomic) => self.atomic(atomic),
            Construct::Device(device) => self.device(directive, device),
            _ => self.host_construct(stmt, directive),
        }
        self.context.directive_start = outer_start;
        self.memory.epoch = self.now();
        self.forget_since(assignments);
    }

    fn host_construct(&mut self, stmt: StmtId, directive: &Directive) {
        let (construct, loc) = (&directive.construct, directive.loc);
        let loops = construct.nest().map_or(&[][..], |nest| &nest.loops);
        let mut clauses = Clauses(SmallVec::new());
        for expr in directive.expressions() {
            if !loops.iter().any(|it| it.header().contains(&expr)) {
                clauses.0.push((expr, self.value(expr)));
            }
        }
        match *construct {
            Construct::Parallel(ref parallel) => {
                let size = match (
                    self.may_be_serial(&clauses, parallel.condition),
                    self.callees.default_team_size,
                ) {
                    (true, _) => Some(Term::ONE),
                    (false, default) => (clauses.value(parallel.num_threads))
                        .or(default.map(|size| self.terms().constant(size))),
                };
                self.team(directive, parallel.body, size, false);
            }
            Construct::Teams(ref teams) => {
                let was_limited = self.context.is_limited_to_one;
                self.context.is_limited_to_one |=
                    clauses.value(teams.thread_limit) == Some(Term::ONE);
                let default = self.callees.may_have_one_team.then_some(Term::ONE);
                self.team(
                    directive,
                    teams.body,
                    clauses.value(teams.max_teams).or(default),
                    true,
                );
                self.context.is_limited_to_one = was_limited;
            }
            Construct::Sections {
                ref sections,
                nowait,
                ..
            } => {
                self.sections(directive, sections);
                self.barrier_unless(nowait);
            }
            Construct::Single {
                body,
                ref copyprivate,
                nowait,
            } => {
                self.on_one_thread(directive, body, None);
                copyprivate
                    .iter()
                    .for_each(|&var| self.escape_variable(var));
                self.barrier_unless(nowait);
            }
            Construct::Masked { body, filter } => {
                self.on_one_thread(
                    directive,
                    body,
                    Some(clauses.value(filter).unwrap_or(Term::ZERO)),
                );
            }
            Construct::Scope { body, nowait } => {
                self.block(ScopeKind::Plain, directive, body);
                self.barrier_unless(nowait);
            }
            Construct::Critical { body, .. } | Construct::Ordered { body, .. } => {
                self.synchronise();
                self.block(ScopeKind::Shielded, directive, body);
                self.synchronise();
            }
            Construct::Task(ref task, body) => self.task(directive, task, body),
            Construct::Taskgroup(body) => {
                // It makes no copies: the tasks do.
                directive
                    .sharing
                    .copies()
                    .for_each(|var| self.escape_variable(var));
                self.within(ScopeKind::Plain, loc, |this| this.statement(body));
                self.synchronise();
            }
            Construct::Barrier => self.barrier_unless(false),
            Construct::Cancel { .. } | Construct::CancellationPoint(_) => {
                self.jumps.departures += 1;
                self.doubt();
            }
            _ => match construct.nest() {
                Some(
                    nest @ &LoopNest {
                        body: LoopBody::Plain(body),
                        ..
                    },
                ) => {
                    self.loop_construct(directive, &clauses, nest, body);
                }
                _ => self.not_understood(stmt),
            },
        }
    }

    /// Anything may happen to the variables that it names, and threads may be ordered.
    fn not_understood(&mut self, stmt: StmtId) {
        let unit = self.unit;
        unit.search(stmt, |node| {
            self.steps += 1;
            match node {
                Node::Expr(expr) => {
                    if let ExprKind::Var(var) = unit[expr].kind {
                        self.escape_variable(var);
                    }
                }
                Node::Stmt(stmt) => {
                    if let StmtKind::Directive(id) = unit[stmt].kind {
                        unit.directives[id]
                            .sharing
                            .copies()
                            .for_each(|var| self.escape_variable(var));
                    }
                }
            }
            None::<()>
        });
        self.synchronise();
    }

    /// An `if` clause that we cannot evaluate is taken to hold only if it is a threshold, such as
    /// `n > 1000`. Any other may be what keeps the threads from a conflict.
    fn may_be_serial(&self, clauses: &Clauses, condition: Option<ExprId>) -> bool {
        let terms = &self.trace.terms;
        let is_threshold = |condition| {
            use BinaryOp::{Greater, GreaterEqual};
            matches!(terms.shape(condition), Shape::Binary { op, right, .. }
                if matches!(op.op, Greater | GreaterEqual) && terms.as_constant(right).is_some())
        };
        let holds = |it| {
            self.known(it)
                .map_or_else(|| is_threshold(it), |it| it != 0)
        };
        self.context.is_limited_to_one || !clauses.value(condition).is_none_or(holds)
    }

    fn block(&mut self, kind: ScopeKind, directive: &Directive, body: StmtId) {
        self.within(kind, directive.loc, |this| {
            this.with_copies(directive, &[], |this| this.statement(body))
        });
    }

    pub(super) fn barrier_unless(&mut self, nowait: bool) {
        match self.context.team {
            _ if nowait => {}
            Some(team) => {
                let time = self.now();
                self.trace.barriers.push((time, team.scope));
                if !team.is_nested {
                    self.memory.agreed = time;
                }
            }
            None => self.synchronise(),
        }
    }

    /// Whether another thread could run a task that is made here.
    pub(super) fn has_idle_threads(&self) -> bool {
        let team = self.context.team;
        !self.context.is_final && team.map_or(self.is_orphaned(), |it| !it.is_serial)
    }

    /// Whether a team of another unit may be running this code.
    fn is_orphaned(&self) -> bool {
        let context = &self.context;
        self.calls.is_entry_point && context.league.is_none() && !context.is_on_device
    }

    fn team(&mut self, directive: &Directive, body: StmtId, size: Option<Term>, is_league: bool) {
        let size = size.unwrap_or_else(|| self.unknown());
        // A team inside another has one thread, unless the program asks for more levels.
        let is_inactive = self.context.team.is_some() && !self.callees.may_nest;
        let most = (self.known(size)).or_else(|| limit(&self.trace, self.scope, self.guard, size));
        let is_serial = is_inactive || most.is_some_and(|it| it < 2);
        let is_nested = self.context.team.or(self.context.league).is_some();
        if !is_nested {
            self.memory.agreed = self.now();
        }
        let (is_only_loops, jumps) = (is_only_loops(self.unit, body), self.jumps);
        self.within(
            ScopeKind::Team {
                is_league,
                is_only_loops,
            },
            directive.loc,
            |this| {
                let (scope, context) = (this.scope, &mut this.context);
                let team = Some(Team {
                    scope,
                    size,
                    is_serial,
                    is_nested,
                });
                (context.team, context.league) = if is_league {
                    (None, team)
                } else {
                    (team, context.league)
                };
                context.has_thread_number = true;
                this.with_copies(directive, &[], |this| this.statement(body));
                if !is_serial {
                    let (kind, axes) = (ForkKind::Threads, vec![scope]);
                    this.trace.forks.push(Fork {
                        kind,
                        scope,
                        owner: scope,
                        axes,
                    });
                }
            },
        );
        self.jumps = jumps;
    }

    /// `masked` if the thread is given, or else `single`, for which the first thread stands.
    fn on_one_thread(&mut self, directive: &Directive, body: StmtId, thread: Option<Term>) {
        let is_chosen = match self.context.team {
            Some(team) => {
                let index = self.index(team.scope);
                self.terms()
                    .signed(BinaryOp::Equal, index, thread.unwrap_or(Term::ZERO))
            }
            None => self.unknown(),
        };
        let has_thread_number = self.context.has_thread_number;
        self.context.has_thread_number &= thread.is_some();
        self.branch(
            is_chosen,
            |this| this.block(ScopeKind::Plain, directive, body),
            |_| (),
        );
        self.context.has_thread_number = has_thread_number;
    }

    /// What the threads that share a construct have in common arises before this scope.
    pub(super) fn sharers(&self, team: Option<Team>) -> Option<ScopeId> {
        match team {
            Some(team) => (!team.is_serial).then_some(team.scope),
            None => self
                .trace
                .ancestry(self.scope)
                .last()
                .filter(|_| self.is_orphaned()),
        }
    }

    /// They are traced as the iterations of a loop.
    fn sections(&mut self, directive: &Directive, sections: &[StmtId]) {
        let (team, loc) = (self.context.team, directive.loc);
        let count = self.terms().constant(sections.len() as i64);
        let run_each = |this: &mut Self| {
            let (index, assignments) = (this.index(this.scope), this.variables.assignments());
            for (position, &section) in (0..).zip(sections) {
                let position = this.terms().constant(position);
                this.guard = this.terms().signed(BinaryOp::Equal, index, position);
                this.statement(section);
                this.forget_since(assignments);
            }
            this.scope
        };
        self.within(
            ScopeKind::Divided([team.map(|it| it.scope), None]),
            loc,
            |this| {
                let axis = this.with_copies(directive, &[], |this| {
                    this.within(ScopeKind::Loop(Trips::Counted(count)), loc, run_each)
                });
                if let Some(owner) = this.sharers(team) {
                    let (kind, scope) = (ForkKind::Sections, this.scope);
                    this.trace.forks.push(Fork {
                        kind,
                        scope,
                        owner,
                        axes: vec![axis],
                    });
                }
            },
        );
    }

    fn task(&mut self, directive: &Directive, task: &Task, body: StmtId) {
        let kind = ScopeKind::Task {
            is_independent: is_independent(task),
        };
        task.detach.inspect(|&event| self.escape_variable(event));
        let jumps = self.jumps;
        self.within(kind, directive.loc, |this| {
            this.last_task = Some(this.scope);
            this.context.has_thread_number = false;
            this.context.is_final |= task.final_if.is_some();
            this.with_copies(directive, &[], |this| this.statement(body));
        });
        self.jumps = jumps;
        if !task.dependences.is_empty() {
            self.synchronise();
        }
    }

    fn atomic(&mut self, atomic: &Atomic) {
        let place = atomic.location;
        atomic.setup.iter().for_each(|&it| self.statement(it));
        let address = self.address(place);
        // An update whose result nobody sees orders nothing, unless it is asked to.
        let is_update = !matches!(
            atomic.operation,
            AtomicOperation::Read | AtomicOperation::Write(_)
        );
        let may_order =
            !is_update || atomic.capture.is_some() || atomic.order != MemoryOrder::Relaxed;
        if may_order {
            self.synchronise();
        }
        self.within(ScopeKind::Shielded, self.unit[place].loc, |this| {
            this.new_object(atomic.old, Role::Other, None);
            let (effect, operands) = match atomic.operation {
                AtomicOperation::Read => (Effect::Read, [None; 2]),
                AtomicOperation::Write(value) => (Effect::Write, [Some(value), None]),
                AtomicOperation::Fetch(op, value) => {
                    let is_sum = matches!(op, FetchOperator::Add | FetchOperator::Subtract);
                    (
                        Effect::Update(is_sum.then_some(ReductionOperator::Add)),
                        [Some(value), None],
                    )
                }
                AtomicOperation::Update { condition, value } => {
                    (Effect::Update(None), [Some(value), condition])
                }
            };
            operands
                .into_iter()
                .flatten()
                .for_each(|it| _ = this.stored_value(it));
            this.record_at(effect, place, address, None);
            if let Some(capture) = atomic.capture {
                this.record_at(Effect::Read, place, address, None);
                this.statement(capture);
            }
            let unknown = this.unknown();
            this.store(place, address, unknown);
        });
        if may_order {
            self.synchronise();
        }
    }
}

/// Whether a task may run at any time, on any thread.
pub fn is_independent(task: &Task) -> bool {
    task.condition.or(task.final_if).is_none() && task.dependences.is_empty()
}

/// Whether a body is nothing but `for` loops and declarations.
fn is_only_loops(unit: &Unit, body: StmtId) -> bool {
    let is_allowed =
        |it: StmtId| matches!(unit[it].kind, StmtKind::Declare(_) | StmtKind::For { .. });
    unit.significant_items(body).into_iter().all(is_allowed)
}
