//! Calls. A small function that a team calls is traced in place.

use smallvec::SmallVec;

use super::Tracer;
use crate::ast::{ExprId, FunctionId};
use crate::mistakes::callees::Callee;
use crate::mistakes::term::{Shape, Term};
use crate::mistakes::trace::{Effect, Role, ScopeId, ScopeKind};

/// The most nodes of the functions that are traced at calls, in one trace.
const MOST_NODES: usize = 800;
const MOST_CALLS: usize = 4;

/// Outside a team, only a function that hardly does more than return a value is traced.
const MOST_NODES_IF_SERIAL: usize = 12;

pub struct Stack {
    outermost: FunctionId,
    /// Whether only other units call the outermost function, and so perhaps from a team.
    pub is_entry_point: bool,
    calls: Vec<OpenCall>,
    traced_nodes: usize,
}

struct OpenCall {
    function: FunctionId,
    scope: ScopeId,
    /// The guard and the value of each `return` so far.
    results: Vec<(Term, Term)>,
}

impl Stack {
    pub fn new(outermost: FunctionId) -> Self {
        Self {
            outermost,
            is_entry_point: false,
            calls: Vec::new(),
            traced_nodes: 0,
        }
    }

    /// That of the innermost call that is being traced.
    pub fn scope(&self) -> Option<ScopeId> {
        self.calls.last().map(|call| call.scope)
    }

    pub fn function(&self) -> FunctionId {
        self.calls
            .last()
            .map_or(self.outermost, |call| call.function)
    }

    fn admits(&self, function: FunctionId, nodes: usize) -> bool {
        self.traced_nodes + nodes <= MOST_NODES
            && self.calls.len() < MOST_CALLS
            && function != self.outermost
            && self.calls.iter().all(|call| call.function != function)
    }
}

impl Tracer<'_, '_> {
    pub(super) fn call(&mut self, call: ExprId, callee: ExprId, arguments: &[ExprId]) -> Term {
        let unit = self.unit;
        let function = unit.direct_callee(callee);
        if function.is_none() {
            self.value(callee);
        }

        let function = function.filter(|_| !unit.directives.variants.contains_key(&call));
        let kind = function.map_or(Callee::Unknown, |it| self.callees.classify(it));
        let values: SmallVec<[_; 4]> = arguments
            .iter()
            .map(|&it| self.argument(it, kind))
            .collect();
        let context = self.context;
        if let (
            Callee::Defined {
                nodes,
                synchronises,
            },
            Some(function),
        ) = (kind, function)
            && (context.team.or(context.league).is_some()
                || nodes <= MOST_NODES_IF_SERIAL && !synchronises)
            && self.calls.admits(function, nodes)
        {
            self.calls.traced_nodes += nodes;
            return self.trace_body(call, function, &values);
        }
        match (
            kind,
            context.team,
            context.league,
            self.callees.default_team_size,
        ) {
            (Callee::ThreadNumber, Some(team), ..) if context.has_thread_number => {
                self.index(team.scope)
            }
            (Callee::LeagueNumber, _, Some(league), _) => self.index(league.scope),
            (Callee::TeamSize, Some(team), ..) => team.size,
            (Callee::DefaultTeamSize, .., Some(size)) => self.terms().constant(size),
            // What serial code has drawn is the same to all threads.
            (Callee::Fresh | Callee::Random, ..) if context.directive_start.is_none() => {
                self.unknown()
            }
            (Callee::Fresh, ..) => self.terms().unique(Shape::Fresh),
            (Callee::Random, ..) => self.terms().unique(Shape::Random),
            (Callee::NoReturn, ..) => {
                self.last_exit = Some((self.scope, self.guard));
                self.unknown()
            }
            _ => {
                let takes_pointer = arguments
                    .iter()
                    .any(|&it| unit.types.is_pointer(unit[it].ty));
                if kind.synchronises() {
                    self.synchronise();
                    self.trace.unknown_calls.push(self.memory.epoch);
                } else if takes_pointer || matches!(kind, Callee::Defined { .. }) {
                    self.memory.epoch = self.now();
                }
                self.terms().derived(&values)
            }
        }
    }

    fn argument(&mut self, argument: ExprId, callee: Callee) -> Term {
        let first = self.trace.accesses.len();
        let value = self.stored_value(argument);
        let pointee = self.unit.types.pointee(self.unit[argument].ty);
        if pointee.is_some_and(|it| it.is_const()) && !callee.synchronises() {
            let root = self.terms().root(value);
            let accesses = self.trace.accesses[first..].iter_mut();
            let escapes = accesses.filter(|it| it.root == root && it.effect == Effect::Escape);
            escapes.for_each(|it| it.effect = Effect::Lent);
        }
        value
    }

    fn trace_body(&mut self, call: ExprId, function: FunctionId, values: &[Term]) -> Term {
        let Some(body) = &self.unit[function].body else {
            return self.unknown();
        };
        let jumps = self.jumps;
        let (results, guard_at_end) = self.within(ScopeKind::Call, self.unit[call].loc, |this| {
            let (scope, results) = (this.scope, Vec::new());
            this.calls.calls.push(OpenCall {
                function,
                scope,
                results,
            });
            for (position, &parameter) in body.parameters.iter().enumerate() {
                let object = this.new_object(parameter, Role::Other, None);
                values
                    .get(position)
                    .inspect(|&&value| this.variables.set(object, value));
                let address = this.trace.objects[object].address;
                this.record(Effect::Write, address, this.unit[parameter].loc);
            }
            this.statement(body.block);
            (this.calls.calls.pop().map(|call| call.results), this.guard)
        });
        if std::mem::replace(&mut self.jumps, jumps) == jumps {
            self.require(guard_at_end);
        }
        let mut result = self.terms().derived(values);
        for (guard, value) in results.into_iter().flatten().rev() {
            result = self.terms().select(guard, value, result);
        }
        result
    }

    pub(super) fn return_value(&mut self, value: Option<ExprId>) {
        let Some(value) = value.map(|it| self.stored_value(it)) else {
            return;
        };
        // After a `return` in a loop, the guard of the rest is in doubt.
        if let Some(call) = self
            .calls
            .calls
            .last_mut()
            .filter(|it| it.scope == self.scope)
        {
            call.results.push((self.guard, value));
        }
    }
}
