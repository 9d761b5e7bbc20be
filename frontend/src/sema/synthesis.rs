//! Code that the compiler writes itself, as it does for directives, and errors that unwind.

use super::{Entity, Sema};
use crate::ast::{Arm, ExprId, ExprKind, Function, Linkage, StmtId, StmtKind, VarId};
use crate::diagnostic::{Diagnostic, Reported};
use crate::source::Loc;
use crate::symbol::Symbol;
use crate::types::TypeId;

impl Sema<'_> {
    pub fn refuse(&mut self, diagnostic: Diagnostic) -> Reported {
        self.diagnostics.push(diagnostic);
        Reported
    }

    pub fn fail(&mut self, loc: Loc, message: impl Into<String>) -> Reported {
        self.refuse(Diagnostic::error(loc, message))
    }

    pub fn fail_with_help(
        &mut self,
        loc: Loc,
        message: impl Into<String>,
        help: impl Into<String>,
    ) -> Reported {
        self.refuse(Diagnostic::error(loc, message).with_help(help))
    }

    /// Whether an error was reported since the diagnostics held this many.
    pub fn failed_since(&self, errors: usize) -> bool {
        self.diagnostics.error_count() > errors || self.diagnostics.is_full()
    }

    pub fn variable_name(&self, var: VarId) -> String {
        let name = self.unit[var].name;
        name.map_or_else(String::new, |name| self.names.name(name).into_owned())
    }

    /// Makes a name mean another variable for the rest of the current scope.
    pub fn rebind(&mut self, name: Symbol, var: VarId, loc: Loc) {
        self.bind(name, Entity::Variable(var), loc);
    }

    pub fn lookup_name(&self, name: &str) -> Option<Entity> {
        self.lookup(self.names.get(name)?)
    }

    /// `if (condition) body else otherwise`
    pub fn branch(&mut self, condition: ExprId, body: StmtId, otherwise: Option<StmtId>) -> StmtId {
        let arms = [Arm { condition, body }].into();
        self.stmt(StmtKind::If { arms, otherwise }, self.unit[body].loc)
    }

    /// Appends a declaration that evaluates `value`, and returns what reads the result.
    pub fn hoist(&mut self, value: ExprId, statements: &mut Vec<StmtId>) -> ExprId {
        let loc = self.unit[value].loc;
        if let ExprKind::Int(_) | ExprKind::Float(_) = self.unit[value].kind {
            return value;
        }
        let var = self.declare_hidden(value, statements);
        self.read_variable(var, loc)
    }

    pub fn read_variable(&mut self, var: VarId, loc: Loc) -> ExprId {
        let place = self.variable(var, loc);
        self.value(place)
    }

    pub fn evaluate(&mut self, expr: ExprId) -> StmtId {
        let loc = self.unit[expr].loc;
        self.stmt(StmtKind::Expr(expr), loc)
    }

    /// `var = value;`
    pub fn set(&mut self, var: VarId, value: ExprId) -> StmtId {
        let loc = self.unit[value].loc;
        let (place, value) = (
            self.variable(var, loc),
            self.convert(value, self.unit[var].ty),
        );
        let assignment = self.assign(place, value, loc);
        self.evaluate(assignment)
    }

    /// Appends the declaration of a hidden variable that starts as `value`.
    pub fn declare_hidden(&mut self, value: ExprId, statements: &mut Vec<StmtId>) -> VarId {
        let var = self.hidden_local(value);
        statements.push(self.stmt(StmtKind::Declare(var), self.unit[value].loc));
        var
    }

    /// One statement that runs all of these.
    pub fn sequence(&mut self, items: Vec<StmtId>, loc: Loc) -> StmtId {
        let kind = match *items {
            [] => StmtKind::Empty,
            [only] if !matches!(self.unit[only].kind, StmtKind::Declare(_)) => return only,
            _ => StmtKind::Block {
                items: items.into(),
                end: loc,
            },
        };
        self.stmt(kind, loc)
    }

    /// Calls a routine of `omp.h`, whether or not that has been included.
    pub fn call_routine(
        &mut self,
        name: &str,
        result: TypeId,
        arguments: &[ExprId],
        loc: Loc,
    ) -> ExprId {
        let function = match self.lookup_name(name) {
            Some(Entity::Function(function)) => function,
            _ => {
                let unit = &mut self.unit;
                let parameters: Vec<_> = arguments.iter().map(|&it| unit[it].ty).collect();
                let ty = unit.types.function_of(result, &parameters);
                let name = self.names.intern(name);
                (unit.functions).push(Function::new(name, ty, Linkage::External, loc))
            }
        };
        let callee = self.function_designator(function, loc);
        self.call(callee, arguments.to_vec(), loc)
    }
}
