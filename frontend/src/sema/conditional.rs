//! The operators that choose what to evaluate: `&&`, `||`, `?:`, the comma and `_Generic`.

use super::Sema;
use crate::ast::{ExprId, ExprKind};
use crate::constant::literal_truth;
use crate::source::Loc;
use crate::types::{Qualifiers, TypeId};

impl Sema<'_> {
    pub fn and(&mut self, left: ExprId, right: ExprId, loc: Loc) -> ExprId {
        self.logical(ExprKind::And, left, right, loc)
    }

    pub fn or(&mut self, left: ExprId, right: ExprId, loc: Loc) -> ExprId {
        self.logical(ExprKind::Or, left, right, loc)
    }

    fn logical(
        &mut self,
        kind: fn(ExprId, ExprId) -> ExprKind,
        left: ExprId,
        right: ExprId,
        loc: Loc,
    ) -> ExprId {
        let (left, right) = (self.condition(left), self.condition(right));
        if self.is_error(left) || self.is_error(right) {
            return self.error_expr(loc);
        }
        self.folded(kind(left, right), TypeId::INT, loc)
    }

    pub fn comma(&mut self, left: ExprId, right: ExprId, loc: Loc) -> ExprId {
        let (left, right) = (self.value(left), self.value(right));
        self.expr(ExprKind::Comma(left, right), self.ty(right), loc)
    }

    /// The value of `result`, after any side effects of `ignored`.
    pub(super) fn after_effects_of(&mut self, ignored: ExprId, result: ExprId) -> ExprId {
        if self.unit.has_side_effects(ignored) {
            self.comma(ignored, result, self.loc(result))
        } else {
            self.value(result)
        }
    }

    /// GNU C's `first ?: otherwise`.
    pub fn first_nonzero(&mut self, first: ExprId, otherwise: ExprId, loc: Loc) -> ExprId {
        let is_narrow_field = self.unit.bit_field(first).is_some();
        let first = if is_narrow_field {
            self.promote(first)
        } else {
            first
        };
        self.with_value(first, |sema, it| sema.conditional(it, it, otherwise, loc))
    }

    pub fn conditional(
        &mut self,
        condition: ExprId,
        then: ExprId,
        otherwise: ExprId,
        loc: Loc,
    ) -> ExprId {
        let condition = self.condition(condition);
        let (then, otherwise) = (self.value(then), self.value(otherwise));
        if [condition, then, otherwise]
            .iter()
            .any(|&it| self.is_error(it))
        {
            return self.error_expr(loc);
        }
        let Some(ty) = self.conditional_type(then, otherwise, loc) else {
            let (a, b) = (
                self.display(self.ty(then)),
                self.display(self.ty(otherwise)),
            );
            return self.reject(loc, format!("the arms of '?:' have types '{a}' and '{b}'"));
        };
        let (then, otherwise) = (self.convert(then, ty), self.convert(otherwise, ty));
        // The arm that is not taken may still declare a length that the type needs.
        if let Some(holds) = literal_truth(&self.unit, condition)
            && !self.unit.types.is_variably_modified(ty)
        {
            let taken = if holds { then } else { otherwise };
            return self.cast(taken, ty, loc);
        }
        let kind = ExprKind::Conditional {
            condition,
            then,
            otherwise,
        };
        self.expr(kind, ty, loc)
    }

    fn conditional_type(&mut self, then: ExprId, otherwise: ExprId, loc: Loc) -> Option<TypeId> {
        let types = &self.unit.types;
        let (a, b) = (self.ty(then), self.ty(otherwise));
        let (x, y) = match (types.pointee(a), types.pointee(b)) {
            _ if types.is_arithmetic(a) && types.is_arithmetic(b) => {
                return Some(self.arithmetic_type(then, otherwise));
            }
            _ if a == b || self.are_interchangeable_vectors(a, b) => return Some(a),
            _ if types.is_void(a) || types.is_void(b) => return Some(TypeId::VOID),
            (Some(_), _) if self.is_null_pointer_constant(otherwise) => return Some(a),
            (_, Some(_)) if self.is_null_pointer_constant(then) => return Some(b),
            (Some(x), Some(y)) => (x, y),
            (Some(_), None) | (None, Some(_)) if types.is_integer(a) || types.is_integer(b) => {
                let pointer = if types.is_pointer(a) { a } else { b };
                self.warn("int-conversion", loc, "'?:' mixes a pointer and an integer");
                return Some(pointer);
            }
            _ => return None,
        };
        let qualifiers = x.qualifiers() | y.qualifiers();
        let pointee = if types.is_void(x) || types.is_void(y) {
            TypeId::VOID.with(qualifiers - Qualifiers::ATOMIC)
        } else if types.compatible_unqualified(x, y) {
            let composite = self.unit.types.composite(x, y);
            self.unit.types.qualified(composite, qualifiers)
        } else {
            let message = "'?:' mixes incompatible pointer types";
            self.warn("incompatible-pointer-types", loc, message);
            TypeId::VOID
        };
        Some(self.unit.types.pointer_to(pointee))
    }

    /// The type that an expression has as a value, found without reading it.
    pub fn value_type(&mut self, expr: ExprId) -> TypeId {
        let ty = self.ty(expr);
        self.decayed(ty).unqualified()
    }

    /// Checks the type of a `_Generic` association against those before it.
    pub fn check_association(&mut self, ty: TypeId, earlier: &[TypeId], loc: Loc) {
        let types = &self.unit.types;
        let problem = if ty.is_error() {
            return;
        } else if !types.is_complete(ty) || types.is_variably_modified(ty) {
            "is not a complete type of constant size"
        } else if (earlier.iter()).any(|&it| !it.is_error() && types.compatible(it, ty)) {
            "is compatible with an earlier one"
        } else {
            return;
        };
        self.error(
            loc,
            format!("the association type '{}' {problem}", self.display(ty)),
        );
    }
}
