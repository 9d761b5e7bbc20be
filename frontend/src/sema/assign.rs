//! Assignment, compound assignment, `++` and `--`.

use super::Sema;
use crate::ast::{BinaryOp, ExprId, ExprKind};
use crate::source::Loc;
use crate::types::TypeId;

impl Sema<'_> {
    /// Checks that an expression is a modifiable lvalue, and notes that it is modified.
    pub fn modifiable(&mut self, target: ExprId, loc: Loc) -> Option<ExprId> {
        let target = self.complex_part_as_place(target);
        let ty = self.ty(target);
        let types = &self.unit.types;
        let layout = types.record(ty).and_then(|record| record.layout.as_ref());
        let message = if ty.is_error() {
            return None;
        } else if !self.unit.is_place(target) || types.is_function(ty) {
            "cannot assign to an expression that is not an lvalue".to_owned()
        } else if types.is_array(ty) {
            format!("cannot assign to an array (of type '{}')", self.display(ty))
        } else if !types.is_complete(ty) {
            format!("cannot assign to incomplete type '{}'", self.display(ty))
        } else if ty.is_const() {
            let what = match (&self.unit[target].kind, self.unit.field(target)) {
                (&ExprKind::Var(var), _) => format!("variable {}", self.quote(self.unit[var].name)),
                (_, Some(field)) => format!("member {}", self.quote(field.name)),
                _ => format!("location (of type '{}')", self.display(ty)),
            };
            format!("cannot assign to read-only {what}")
        } else if layout.is_some_and(|layout| layout.has_const_member) {
            format!(
                "cannot assign to '{}', which has a read-only member",
                self.display(ty)
            )
        } else {
            if let Some(var) = self.unit.root_variable(target) {
                self.unit[var].is_assigned = true;
            }
            return Some(target);
        };
        self.error(loc, message);
        None
    }

    pub fn assign(&mut self, target: ExprId, value: ExprId, loc: Loc) -> ExprId {
        let Some(target) = self.modifiable(target, loc) else {
            return self.error_expr(loc);
        };
        let value = self.coerce(value, self.ty(target));
        self.expr(ExprKind::Assign { target, value }, self.ty(value), loc)
    }

    /// `target op= value`.
    pub fn compound_assign(
        &mut self,
        op: BinaryOp,
        target: ExprId,
        value: ExprId,
        loc: Loc,
    ) -> ExprId {
        self.update(op, target, value, false, loc)
    }

    /// `++` for `Add`, and `--` for `Subtract`.
    pub fn step(&mut self, op: BinaryOp, target: ExprId, is_postfix: bool, loc: Loc) -> ExprId {
        let ty = self.ty(target);
        if self.unit.types.is_record(ty) {
            return self.invalid_operand(&op.spelling().repeat(2), target, loc);
        }
        let one = self.int(1, TypeId::INT, loc);
        self.update(op, target, one, is_postfix, loc)
    }

    fn update(
        &mut self,
        op: BinaryOp,
        target: ExprId,
        value: ExprId,
        yields_old: bool,
        loc: Loc,
    ) -> ExprId {
        let value = self.value(value);
        let Some(target) = self.modifiable(target, loc) else {
            return self.error_expr(loc);
        };
        let Some(operation) = self.operation(op, target, value, loc) else {
            return self.error_expr(loc);
        };
        if operation.op == BinaryOp::PointerDifference {
            return self.reject(loc, "cannot subtract a pointer from a pointer with '-='");
        }
        let kind = ExprKind::Update {
            op: operation.op,
            target,
            value: operation.right,
            computation: operation.left_type,
            yields_old,
        };
        self.expr(kind, self.unit.types.plain(self.ty(target)), loc)
    }
}
