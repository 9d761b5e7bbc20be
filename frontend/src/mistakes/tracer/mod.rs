//! Runs a function symbolically, each statement once, and records its accesses.
//!
//! A scalar whose address is never taken has a [`Term`] as its value. The two arms of a branch are
//! merged with a selection, a loop's counter is a function of its index, and what else a loop
//! changes is known only in the first iteration.

mod call;
mod device;
mod directive;
mod expression;
mod loops;
mod schedule;
mod sharing;
mod statement;
mod update;
mod variables;

use self::variables::Variables;
use super::assignments::Assignments;
use super::callees::Callees;
use super::sample::{MOST_DEPTH, Sample};
use super::term::{Term, Terms};
use super::trace::{Access, Effect, Scope, ScopeId, ScopeKind, Time, Trace};
use crate::ast::arena::Arena;
use crate::ast::{ExprId, FunctionFlags, FunctionId, Linkage, Unit};
use crate::source::Loc;

/// A function whose statements and operators nest deeper than this is not checked.
const MOST_NESTING: u32 = 400;

/// Nor is one that takes more steps than this.
const MOST_STEPS: usize = 1 << 21;

/// Who runs the code that is being traced.
#[derive(Clone, Copy, Default)]
struct Context {
    /// The team that barriers and worksharing bind to.
    team: Option<Team>,
    league: Option<Team>,
    /// Whether the thread's number is the team's index. In a task or a `single` it is not.
    has_thread_number: bool,
    /// Whether tasks are run at once by the thread that makes them.
    is_final: bool,
    /// Whether it is inside a `simd` loop, whose lanes share even private variables.
    is_simd: bool,
    /// Whether `thread_limit(1)` applies.
    is_limited_to_one: bool,
    /// When the outermost directive began.
    directive_start: Option<Time>,
    is_on_device: bool,
    is_openacc: bool,
}

#[derive(Clone, Copy)]
struct Team {
    scope: ScopeId,
    size: Term,
    /// Whether it has one thread.
    is_serial: bool,
    is_nested: bool,
}

/// How many jumps of each kind have been met.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
struct Jumps {
    breaks: u32,
    continues: u32,
    /// `return` and `goto`.
    departures: u32,
}

struct Tracer<'a, 'c> {
    unit: &'a Unit,
    callees: &'c mut Callees<'a>,
    assignments: &'c Assignments,
    trace: Trace,
    variables: Variables,
    memory: expression::Memory,
    calls: call::Stack,
    switches: Vec<statement::OpenSwitch<'a>>,
    /// The roots that an enclosing or earlier construct has put on the device.
    present: Vec<Term>,
    last_task: Option<ScopeId>,
    /// The scope and the guard of the last call that does not return.
    last_exit: Option<(ScopeId, Term)>,
    shortcuts: expression::Shortcuts,
    context: Context,
    scope: ScopeId,
    /// Holds if control gets here from the start of the scope.
    guard: Term,
    jumps: Jumps,
    nesting: u32,
    steps: usize,
}

/// `None` if the function is past the limits.
pub fn trace<'a>(
    unit: &'a Unit,
    callees: &mut Callees<'a>,
    assignments: &Assignments,
    id: FunctionId,
) -> Option<Trace> {
    let function = &unit[id];
    let body = function.body.as_ref().filter(|it| !it.calls_setjmp)?;
    let mut scopes = Arena::default();
    let scope = scopes.push(Scope {
        kind: ScopeKind::Plain,
        parent: None,
        depth: 0,
        span: 0..Time::MAX,
        guard: Term::ONE,
        loc: function.loc,
        is_openacc: false,
    });
    let mut tracer = Tracer {
        unit,
        callees,
        assignments,
        trace: Trace {
            terms: Terms::new(),
            accesses: Vec::new(),
            objects: Arena::default(),
            scopes,
            forks: Vec::new(),
            mappings: Vec::new(),
            barriers: Vec::new(),
            synchronisations: Vec::new(),
            unknown_calls: Vec::new(),
            branches: Vec::new(),
        },
        variables: Variables::default(),
        memory: expression::Memory::default(),
        calls: call::Stack::new(id),
        switches: Vec::new(),
        present: Vec::new(),
        last_task: None,
        last_exit: None,
        shortcuts: expression::Shortcuts::default(),
        context: Context::default(),
        scope,
        guard: Term::ONE,
        jumps: Jumps::default(),
        nesting: 0,
        steps: 0,
    };
    // The orphaned constructs of a function that this unit calls are checked at those calls.
    tracer.calls.is_entry_point = function.linkage == Linkage::External
        && !function.flags.contains(FunctionFlags::REFERENCED)
        && !tracer.callees.is_main(id);
    for (position, &parameter) in body.parameters.iter().enumerate() {
        let object = tracer.object_of(parameter);
        if unit.types.is_integer(unit[parameter].ty)
            && let Some(&Some(value)) = tracer.callees.constant_arguments(id).get(position)
        {
            let value = tracer.terms().constant(value as i64);
            tracer.variables.set(object, value);
        }
    }
    tracer.statement(body.block);
    (tracer.steps <= MOST_STEPS).then_some(tracer.trace)
}

impl Tracer<'_, '_> {
    fn terms(&mut self) -> &mut Terms {
        &mut self.trace.terms
    }

    fn unknown(&mut self) -> Term {
        self.trace.terms.unknown()
    }

    fn now(&mut self) -> Time {
        self.trace.terms.tick()
    }

    /// The value of a term, if it is the same in every run.
    fn known(&self, term: Term) -> Option<i64> {
        Sample::new(&self.trace, 0).known(term)
    }

    /// Takes one step deeper into the tree, unless that passes a limit.
    fn descend<T>(&mut self, step: impl FnOnce(&mut Self) -> T) -> Option<T> {
        self.steps += 1;
        if self.nesting > MOST_NESTING {
            self.give_up();
        }
        if self.steps > MOST_STEPS {
            return None;
        }
        self.nesting += 1;
        let result = step(self);
        self.nesting -= 1;
        Some(result)
    }

    fn give_up(&mut self) {
        self.steps = MOST_STEPS + 1;
    }

    fn depth(&self) -> u8 {
        self.trace[self.scope].depth
    }

    /// Traces `body` in a new scope, from whose end control goes on as it came.
    fn within<T>(&mut self, kind: ScopeKind, loc: Loc, body: impl FnOnce(&mut Self) -> T) -> T {
        if usize::from(self.depth()) + 4 >= MOST_DEPTH {
            self.give_up();
        }
        let (parent, guard, context) = (self.scope, self.guard, self.context);
        let scope = Scope {
            kind,
            parent: Some(parent),
            depth: (self.depth() + 1).min(MOST_DEPTH as u8 - 1),
            span: self.now()..Time::MAX,
            guard,
            loc,
            is_openacc: context.is_openacc,
        };
        let scope = self.trace.scopes.push(scope);
        (self.scope, self.guard) = (scope, Term::ONE);
        let result = body(self);
        self.trace.scopes[scope].span.end = self.now();
        (self.scope, self.guard, self.context) = (parent, guard, context);
        result
    }

    /// From here on, it is not certain that control arrives.
    fn doubt(&mut self) {
        let (guard, unknown) = (self.guard, self.unknown());
        self.guard = self.terms().and(guard, unknown);
    }

    fn synchronise(&mut self) {
        let time = self.now();
        self.trace.synchronisations.push(time);
        self.memory.epoch = time;
    }

    fn record(&mut self, effect: Effect, address: Term, loc: Loc) -> &mut Access {
        let access = Access {
            time: self.now(),
            effect,
            address,
            root: self.terms().root(address),
            value: None,
            scope: self.scope,
            guard: self.guard,
            place: None,
            loc,
            is_on_device: self.context.is_on_device,
        };
        self.trace.accesses.push_mut(access)
    }

    fn record_at(&mut self, effect: Effect, place: ExprId, address: Term, value: Option<Term>) {
        let access = self.record(effect, address, self.unit[place].loc);
        (access.place, access.value) = (Some(place), value);
    }

    /// The value of an expression that the program does not evaluate here.
    fn peek(&mut self, expr: ExprId) -> Term {
        if self.unit.has_side_effects(expr) {
            return self.unknown();
        }
        let accesses = self.trace.accesses.len();
        let value = self.value(expr);
        self.trace.accesses.truncate(accesses);
        value
    }
}
