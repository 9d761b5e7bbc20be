//! The warnings of `-Wall` that need a whole function.
//!
//! Builds run with `-Werror`, so each is given only where gcc would certainly give it too.

use super::Sema;
use crate::ast::{Body, Builtin, ExprKind, FunctionFlags, Node, StmtId, StmtKind, Unit, Variable};
use crate::constant::literal_truth;
use crate::source::Loc;
use crate::types::TypeId;

impl Sema<'_> {
    pub(super) fn lint_body(&mut self, body: &Body, result: TypeId, end: Loc) {
        for &var in &body.locals {
            if let Variable {
                name: Some(name),
                loc,
                is_referenced: false,
                is_parameter: false,
                ..
            } = self.unit[var]
            {
                self.lint(
                    "unused-variable",
                    loc,
                    format!("unused variable {}", self.quote(name)),
                );
            }
        }
        if !self.unit.types.is_void(result)
            && !body.has_unsupported
            && runs_through(&self.unit, body.block)
        {
            self.lint(
                "return-type",
                end,
                "the function can end here without returning a value",
            );
        }
    }
}

/// Whether control can certainly get from the start of a statement to its end.
fn runs_through(unit: &Unit, stmt: StmtId) -> bool {
    let is_variable = |condition| literal_truth(unit, condition).is_none();
    match &unit[stmt].kind {
        StmtKind::Empty | StmtKind::Label(_) => true,
        StmtKind::Declare(_) | StmtKind::Expr(_) => !may_leave(unit, stmt),
        StmtKind::Block { items, .. } => items.iter().rev().all(|&it| runs_through(unit, it)),
        StmtKind::If { arms, otherwise } => {
            arms.iter().all(|arm| is_variable(arm.condition))
                && (otherwise.is_none_or(|it| runs_through(unit, it))
                    || arms.iter().any(|arm| runs_through(unit, arm.body)))
        }
        &StmtKind::While { condition, .. } => is_variable(condition),
        StmtKind::For { condition, .. } => condition.is_some_and(is_variable),
        _ => false,
    }
}

/// Whether the expressions of a statement hold something that may not come back.
fn may_leave(unit: &Unit, stmt: StmtId) -> bool {
    let mut found = false;
    unit.walk(stmt, |node| {
        if let Node::Expr(expr) = node {
            found |= match unit[expr].kind {
                ExprKind::Call { callee, .. } => (unit.direct_callee(callee))
                    .is_none_or(|it| unit[it].flags.contains(FunctionFlags::NO_RETURN)),
                ExprKind::Builtin(Builtin::Unreachable | Builtin::Trap, _)
                | ExprKind::Statements { .. } => true,
                _ => false,
            };
        }
        !found
    });
    found
}
