//! The unary and binary operators that compute values.

use super::Sema;
use crate::ast::{BinaryOp, ExprId, ExprKind, UnaryOp};
use crate::source::Loc;
use crate::types::{IntKind, TypeId, TypeKind};

/// A checked binary operator, whose left operand is yet to be converted.
pub(super) struct Operation {
    pub op: BinaryOp,
    pub left_type: TypeId,
    pub right: ExprId,
    pub result: TypeId,
}

impl Sema<'_> {
    /// `+operand`.
    pub fn plus(&mut self, operand: ExprId, loc: Loc) -> ExprId {
        let value = self.promote(operand);
        let ty = self.ty(value);
        if self.unit.types.is_arithmetic(ty) || self.unit.types.is_vector(ty) {
            value
        } else {
            self.invalid_operand("+", value, loc)
        }
    }

    pub fn unary(&mut self, op: UnaryOp, operand: ExprId, loc: Loc) -> ExprId {
        let types = &self.unit.types;
        if op == UnaryOp::Real && types.is_real(self.ty(operand)) {
            return operand;
        }
        let value = match op {
            UnaryOp::Negate | UnaryOp::Complement => self.promote(operand),
            _ => self.value(operand),
        };
        let types = &self.unit.types;
        let ty = self.ty(value);
        let lane = types.element(ty).unwrap_or(ty);
        let (op, result) = match (op, types.kind(ty)) {
            (UnaryOp::Negate, _) if types.is_arithmetic(lane) => (op, ty),
            (UnaryOp::Complement, _) if types.is_integer(lane) => (op, ty),
            (UnaryOp::Not, _) if types.is_scalar(ty) => (op, TypeId::INT),
            (UnaryOp::Complement | UnaryOp::Conjugate, TypeKind::Complex(_)) => {
                (UnaryOp::Conjugate, ty)
            }
            (UnaryOp::Real | UnaryOp::Imaginary, TypeKind::Complex(kind)) => {
                (op, TypeId::float(kind))
            }
            (UnaryOp::Imaginary, _) if types.is_real(ty) => {
                let zero = self.int(0, TypeId::INT, loc);
                let zero = self.convert(zero, ty);
                return self.after_effects_of(value, zero);
            }
            _ => {
                let spelling = match op {
                    UnaryOp::Negate => "-",
                    UnaryOp::Not => "!",
                    UnaryOp::Real => "__real__",
                    UnaryOp::Imaginary => "__imag__",
                    _ => "~",
                };
                return self.invalid_operand(spelling, value, loc);
            }
        };
        self.folded(ExprKind::Unary(op, value), result, loc)
    }

    pub(super) fn invalid_operand(&mut self, operator: &str, operand: ExprId, loc: Loc) -> ExprId {
        if self.is_error(operand) {
            return self.error_expr(loc);
        }
        let ty = self.display(self.ty(operand));
        self.reject(
            loc,
            format!("invalid operand to '{operator}' (of type '{ty}')"),
        )
    }

    /// An arithmetic, bitwise or comparison operator. `Add` and `Subtract` take pointers too.
    pub fn binary(&mut self, op: BinaryOp, left: ExprId, right: ExprId, loc: Loc) -> ExprId {
        let (mut left, mut right) = (self.value(left), self.value(right));
        let types = &self.unit.types;
        if op == BinaryOp::Add
            && types.is_pointer(self.ty(right))
            && types.is_integer(self.ty(left))
        {
            (left, right) = (right, left);
        } else if types.is_vector(self.ty(right)) && self.fits_lane(left, self.ty(right)) {
            left = self.splat(left, self.ty(right));
        }
        let Some(operation) = self.operation(op, left, right, loc) else {
            return self.error_expr(loc);
        };
        let left = self.convert(left, operation.left_type);
        let kind = ExprKind::Binary(operation.op, left, operation.right);
        self.folded(kind, operation.result, loc)
    }

    /// Checks an operator on `left`, a value or the target of an assignment, and the value `right`.
    pub(super) fn operation(
        &mut self,
        op: BinaryOp,
        left: ExprId,
        right: ExprId,
        loc: Loc,
    ) -> Option<Operation> {
        let types = &self.unit.types;
        let (a, b) = (types.plain(self.ty(left)), self.ty(right));
        let operation = if a.is_error() || b.is_error() {
            return None;
        } else if types.is_arithmetic(a) && types.is_arithmetic(b) {
            self.arithmetic(op, left, right, loc)
        } else if types.is_vector(a) {
            self.vector_operation(op, a, right)
        } else if op.is_comparison() {
            self.pointer_comparison(op, left, right, loc)
        } else {
            self.pointer_arithmetic(op, a, right, loc)
        };
        if operation.is_none() {
            let (op, a, b) = (op.spelling(), self.display(a), self.display(b));
            self.error(
                loc,
                format!("invalid operands to '{op}' (of types '{a}' and '{b}')"),
            );
        }
        operation
    }

    /// Whether an operator applies to operands of an arithmetic type.
    fn accepts(&self, op: BinaryOp, ty: TypeId) -> bool {
        use BinaryOp::{Add, Divide, Equal, Multiply, NotEqual, Subtract};
        match op {
            Add | Subtract | Multiply | Divide | Equal | NotEqual => true,
            _ if op.is_comparison() => self.unit.types.is_real(ty),
            _ => self.unit.types.is_integer(ty),
        }
    }

    fn arithmetic(
        &mut self,
        op: BinaryOp,
        left: ExprId,
        right: ExprId,
        loc: Loc,
    ) -> Option<Operation> {
        let common = self.arithmetic_type(left, right);
        if !self.accepts(op, common) {
            return None;
        }
        let (left_type, right) = if op.is_shift() {
            (self.promoted_type(left), self.promote(right))
        } else {
            (common, self.convert(right, common))
        };
        if let Some(constant) = self.unit.int_value(right)
            && self.unevaluated == 0
        {
            if constant == 0 && matches!(op, BinaryOp::Divide | BinaryOp::Remainder) {
                self.warn("div-by-zero", loc, "division by zero");
            } else if op.is_shift() && constant < 0 {
                self.warn("shift-count-negative", loc, "the shift count is negative");
            } else if op.is_shift() && constant >= self.unit.types.bits(left_type).into() {
                let ty = self.display(left_type);
                let message = format!("the shift count is not less than the width of '{ty}'");
                self.warn("shift-count-overflow", loc, message);
            }
        }
        Some(Operation {
            op,
            left_type,
            right,
            result: if op.is_comparison() {
                TypeId::INT
            } else {
                left_type
            },
        })
    }

    /// Whether a scalar may stand for a vector that has it in every lane.
    fn fits_lane(&self, scalar: ExprId, vector: TypeId) -> bool {
        let types = &self.unit.types;
        types.is_integer(self.ty(scalar))
            || (types.is_float(self.ty(scalar))
                && types.element(vector).is_some_and(|it| types.is_float(it)))
    }

    fn vector_operation(&mut self, op: BinaryOp, ty: TypeId, right: ExprId) -> Option<Operation> {
        let TypeKind::Vector { element, lanes } = self.unit.types.kind(ty) else {
            return None;
        };
        let right = if !self.accepts(op, element) {
            return None;
        } else if self.fits_lane(right, ty) {
            self.splat(right, ty)
        } else if self.are_interchangeable_vectors(ty, self.ty(right)) {
            self.convert(right, ty)
        } else {
            return None;
        };
        let result = if op.is_comparison() {
            let mask = IntKind::of_size(self.unit.types.size_of(element)?, true)?;
            self.unit.types.vector_of(TypeId::int(mask), lanes)
        } else {
            ty
        };
        Some(Operation {
            op,
            left_type: ty,
            right,
            result,
        })
    }

    fn pointer_comparison(
        &mut self,
        op: BinaryOp,
        left: ExprId,
        right: ExprId,
        loc: Loc,
    ) -> Option<Operation> {
        let types = &self.unit.types;
        let (a, b) = (self.ty(left), self.ty(right));
        let left_type = match (types.pointee(a), types.pointee(b)) {
            (Some(x), Some(y)) => {
                if !types.is_void(x) && !types.is_void(y) && !types.compatible_unqualified(x, y) {
                    let (a, b) = (self.display(a), self.display(b));
                    let message = format!("comparison of distinct pointer types '{a}' and '{b}'");
                    self.warn("compare-distinct-pointer-types", loc, message);
                }
                a
            }
            (Some(_), None) if types.is_integer(b) => self.compared_with_integer(a, right, loc),
            (None, Some(_)) if types.is_integer(a) => self.compared_with_integer(b, left, loc),
            _ => return None,
        };
        Some(Operation {
            op,
            left_type,
            right: self.convert(right, left_type),
            result: TypeId::INT,
        })
    }

    fn compared_with_integer(&mut self, pointer: TypeId, integer: ExprId, loc: Loc) -> TypeId {
        if !self.is_null_pointer_constant(integer) {
            let message = "comparison between a pointer and an integer";
            self.warn("pointer-integer-compare", loc, message);
        }
        pointer
    }

    fn pointer_arithmetic(
        &mut self,
        op: BinaryOp,
        pointer: TypeId,
        right: ExprId,
        loc: Loc,
    ) -> Option<Operation> {
        let types = &self.unit.types;
        let pointee = types.pointee(pointer)?;
        let is_count = types.is_integer(self.ty(right));
        let (op, right_type, result) = match (op, types.pointee(self.ty(right))) {
            (BinaryOp::Add, _) if is_count => (BinaryOp::PointerAdd, TypeId::LONG, pointer),
            (BinaryOp::Subtract, _) if is_count => {
                (BinaryOp::PointerSubtract, TypeId::LONG, pointer)
            }
            (BinaryOp::Subtract, Some(other)) if types.compatible_unqualified(pointee, other) => {
                (BinaryOp::PointerDifference, pointer, TypeId::LONG)
            }
            _ => return None,
        };
        if !types.is_complete(pointee) && !types.is_void(pointee) && !types.is_function(pointee) {
            let ty = self.display(pointee);
            self.error(
                loc,
                format!("arithmetic on a pointer to incomplete type '{ty}'"),
            );
        } else if op == BinaryOp::PointerDifference && types.size_of(pointee) == Some(0) {
            self.error(loc, "subtraction of pointers to a type of size zero");
        }
        Some(Operation {
            op,
            left_type: pointer,
            right: self.convert(right, right_type),
            result,
        })
    }
}
