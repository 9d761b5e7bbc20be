//! Small services for the rest of the module: making nodes, and naming things in messages.

use super::sharing::Origin;
use super::{DefaultSharing, DirectiveName};
use crate::ast::directive::{Construct, Directive, Sharing};
use crate::ast::{Arm, ExprId, ExprKind, Function, Linkage};
use crate::ast::{StmtId, StmtKind, VarId};
use crate::diagnostic::Diagnostic;
use crate::parse::{Parser, Reported};
use crate::sema::Entity;
use crate::source::Loc;
use crate::types::TypeId;

impl Parser<'_> {
    pub(crate) fn refuse(&mut self, diagnostic: Diagnostic) -> Reported {
        self.sema.diagnostics.push(diagnostic);
        Reported
    }

    pub(crate) fn fail_with_help(
        &mut self,
        loc: Loc,
        message: impl Into<String>,
        help: impl Into<String>,
    ) -> Reported {
        self.refuse(Diagnostic::error(loc, message).with_help(help))
    }

    /// Whether an error was reported since the diagnostics held this many.
    pub(super) fn failed_since(&self, errors: usize) -> bool {
        self.sema.diagnostics.error_count() > errors || self.sema.diagnostics.is_full()
    }

    pub(crate) fn variable_name(&self, var: VarId) -> String {
        let name = self.sema.unit[var].name;
        name.map_or_else(String::new, |name| self.sema.names.name(name).into_owned())
    }

    pub(super) fn lookup_name(&self, name: &str) -> Option<Entity> {
        self.sema.lookup(self.sema.names.get(name)?)
    }

    /// Whether a type is the one to which `omp.h` gives this name.
    pub(super) fn is_omp_type(&self, ty: TypeId, name: &str) -> bool {
        matches!(self.lookup_name(name), Some(Entity::Typedef(named))
            if self.sema.unit.types.compatible_unqualified(ty, named))
    }

    /// Adds a leaf to the tree. Its implicit sharing is settled when its function ends.
    pub(crate) fn add_leaf(
        &mut self,
        name: DirectiveName,
        directive: Directive,
        default: DefaultSharing,
    ) -> StmtId {
        self.add_node(directive, Origin::new(name, default))
    }

    pub(super) fn add_node(&mut self, directive: Directive, origin: Origin) -> StmtId {
        let loc = directive.loc;
        let id = self.sema.unit.directives.add(directive);
        self.omp.unsettled.insert(id, origin);
        self.sema.stmt(StmtKind::Directive(id), loc)
    }

    /// Adds a leaf that has no data-sharing clauses.
    pub(super) fn plain_leaf(
        &mut self,
        name: DirectiveName,
        construct: Construct,
        loc: Loc,
    ) -> StmtId {
        let sharing = Sharing::default();
        self.add_leaf(
            name,
            Directive {
                loc,
                construct,
                sharing,
            },
            DefaultSharing::Implicit,
        )
    }

    /// `if (condition) body else otherwise`
    pub(crate) fn branch(
        &mut self,
        condition: ExprId,
        body: StmtId,
        otherwise: Option<StmtId>,
    ) -> StmtId {
        let arms = [Arm { condition, body }].into();
        self.sema
            .stmt(StmtKind::If { arms, otherwise }, self.sema.unit[body].loc)
    }

    /// Whether an integer or pointer is known when compiling.
    pub(super) fn is_constant(&self, value: ExprId) -> bool {
        crate::constant::evaluate(&self.sema.unit, value).is_some()
    }

    /// Appends a declaration that evaluates `value`, and returns what reads the result.
    pub(crate) fn hoist(&mut self, value: ExprId, statements: &mut Vec<StmtId>) -> ExprId {
        let loc = self.sema.unit[value].loc;
        if let ExprKind::Int(_) | ExprKind::Float(_) = self.sema.unit[value].kind {
            return value;
        }
        let var = self.sema.hidden_local(value);
        statements.push(self.sema.stmt(StmtKind::Declare(var), loc));
        self.read_variable(var, loc)
    }

    pub(super) fn read_variable(&mut self, var: VarId, loc: Loc) -> ExprId {
        let place = self.sema.variable(var, loc);
        self.sema.value(place)
    }

    pub(super) fn evaluate(&mut self, expr: ExprId) -> StmtId {
        let loc = self.sema.unit[expr].loc;
        self.sema.stmt(StmtKind::Expr(expr), loc)
    }

    /// One statement that runs all of these.
    pub(super) fn sequence(&mut self, items: Vec<StmtId>, loc: Loc) -> StmtId {
        let kind = match *items {
            [] => StmtKind::Empty,
            [only] if !matches!(self.sema.unit[only].kind, StmtKind::Declare(_)) => return only,
            _ => StmtKind::Block {
                items: items.into(),
                end: loc,
            },
        };
        self.sema.stmt(kind, loc)
    }

    /// Calls a routine of `omp.h`, whether or not that has been included.
    pub(crate) fn call_routine(
        &mut self,
        name: &str,
        result: TypeId,
        arguments: &[ExprId],
        loc: Loc,
    ) -> ExprId {
        let function = match self.lookup_name(name) {
            Some(Entity::Function(function)) => function,
            _ => {
                let unit = &mut self.sema.unit;
                let parameters: Vec<_> = arguments.iter().map(|&it| unit[it].ty).collect();
                let ty = unit.types.function_of(result, &parameters);
                let name = self.sema.names.intern(name);
                (unit.functions).push(Function::new(name, ty, Linkage::External, loc))
            }
        };
        let callee = self.sema.function_designator(function, loc);
        self.sema.call(callee, arguments.to_vec(), loc)
    }
}
