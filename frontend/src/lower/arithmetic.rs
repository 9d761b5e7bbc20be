//! Unary and binary operators on computed operands.

use cranelift_codegen::ir::types::{F128, I32, I64, I128};
use cranelift_codegen::ir::{InstBuilder, Value};

use super::call::Argument;
use super::{FunctionLowerer, Operand};
use crate::ast::{BinaryOp, UnaryOp};
use crate::rules::Rules;
use crate::types::{TypeId, TypeKind};

impl FunctionLowerer<'_, '_> {
    /// Applies any operator but `!`. `ty` is the type of the result.
    pub fn unary(&mut self, op: UnaryOp, ty: TypeId, operand: Operand) -> Operand {
        if self.types.is_vector(ty) {
            return self.vector_unary(op, ty, operand);
        }
        match (op, operand) {
            (UnaryOp::Real, Operand::Complex(part, _))
            | (UnaryOp::Imaginary, Operand::Complex(_, part)) => Operand::Scalar(part),
            (UnaryOp::Negate, Operand::Complex(real, imaginary)) => {
                Operand::Complex(self.negate(ty, real), self.negate(ty, imaginary))
            }
            (_, Operand::Complex(real, imaginary)) => {
                Operand::Complex(real, self.negate(ty, imaginary))
            }
            (UnaryOp::Negate, _) => {
                let negated = self.negate(ty, operand.scalar());
                Operand::Scalar(self.promise_if_signed(ty, negated))
            }
            _ => Operand::Scalar(self.builder.ins().bnot(operand.scalar())),
        }
    }

    pub fn negate(&mut self, ty: TypeId, value: Value) -> Value {
        match self.type_of(value).lane_type() {
            F128 => self.negate_wide(ty, value),
            lane if lane.is_float() => self.builder.ins().fneg(value),
            _ => self.builder.ins().ineg(value),
        }
    }

    /// Applies an operator as [`BinaryOp`] describes it. `ty` is the type of the left operand.
    pub fn binary(&mut self, op: BinaryOp, ty: TypeId, left: Operand, right: Operand) -> Operand {
        Operand::Scalar(match self.types.kind(ty) {
            TypeKind::Vector { .. } => return self.vector_binary(op, ty, left, right),
            _ if op.is_comparison() => {
                let truth = self.compare(op, ty, left, right);
                self.builder.ins().uextend(I32, truth)
            }
            TypeKind::Complex(_) => return self.complex_binary(op, ty, left, right),
            TypeKind::Pointer(_) => self.pointer_arithmetic(op, ty, left.scalar(), right.scalar()),
            _ => {
                let result = self.real_binary(op, ty, left.scalar(), right.scalar());
                match op {
                    BinaryOp::Add | BinaryOp::Subtract | BinaryOp::Multiply => {
                        self.promise_if_signed(ty, result)
                    }
                    _ => result,
                }
            }
        })
    }

    /// Arithmetic on two values of the real type `ty`, or on two vectors of it. Integers wrap.
    pub fn real_binary(&mut self, op: BinaryOp, ty: TypeId, a: Value, b: Value) -> Value {
        match self.type_of(a).lane_type() {
            F128 => self.wide_binary(op, ty, a, b),
            lane if lane.is_float() => match op {
                BinaryOp::Add => self.builder.ins().fadd(a, b),
                BinaryOp::Subtract => self.builder.ins().fsub(a, b),
                BinaryOp::Multiply => self.builder.ins().fmul(a, b),
                _ => self.builder.ins().fdiv(a, b),
            },
            _ => self.integer_binary(op, ty, a, b),
        }
    }

    fn integer_binary(&mut self, op: BinaryOp, ty: TypeId, a: Value, mut b: Value) -> Value {
        let is_signed = self.types.is_signed(ty);
        if self.type_of(b) == I128 {
            let routine = match (op, is_signed) {
                (BinaryOp::Divide, true) => Some("__divti3"),
                (BinaryOp::Divide, false) => Some("__udivti3"),
                (BinaryOp::Remainder, true) => Some("__modti3"),
                (BinaryOp::Remainder, false) => Some("__umodti3"),
                _ => None,
            };
            if let Some(routine) = routine {
                let arguments = [a, b].map(|value| Argument::scalar(value, ty));
                return self.call_library(routine, ty, &arguments).scalar();
            }
            if op.is_shift() {
                b = self.builder.ins().ireduce(I64, b);
            }
        }
        if op.is_shift()
            && self.type_of(a) == I128
            && let Some(count) = self.known_integer(b)
        {
            let count = count as u32 % 128;
            return match op {
                BinaryOp::ShiftLeft => self.shift_left(a, count),
                _ => self.shift_right(a, count, is_signed),
            };
        }
        let ins = self.builder.ins();
        match (op, is_signed) {
            (BinaryOp::Subtract, _) => ins.isub(a, b),
            (BinaryOp::Multiply, _) => ins.imul(a, b),
            (BinaryOp::Divide, true) => ins.sdiv(a, b),
            (BinaryOp::Divide, false) => ins.udiv(a, b),
            (BinaryOp::Remainder, true) => ins.srem(a, b),
            (BinaryOp::Remainder, false) => ins.urem(a, b),
            (BinaryOp::BitAnd, _) => ins.band(a, b),
            (BinaryOp::BitOr, _) => ins.bor(a, b),
            (BinaryOp::BitXor, _) => ins.bxor(a, b),
            (BinaryOp::ShiftLeft, _) => ins.ishl(a, b),
            (BinaryOp::ShiftRight, true) => ins.sshr(a, b),
            (BinaryOp::ShiftRight, false) => ins.ushr(a, b),
            _ => ins.iadd(a, b),
        }
    }

    /// `ty` is the type of `pointer`.
    pub fn pointer_arithmetic(
        &mut self,
        op: BinaryOp,
        ty: TypeId,
        pointer: Value,
        other: Value,
    ) -> Value {
        let element = self.types.pointee(ty).unwrap_or(TypeId::CHAR);
        let size = self.types.size_of(element);
        if op == BinaryOp::PointerDifference {
            let bytes = self.builder.ins().isub(pointer, other);
            return match size {
                Some(0 | 1) => bytes,
                Some(size) => self.divide_exactly(bytes, size),
                None => {
                    let size = self.size_of(element);
                    self.builder.ins().sdiv(bytes, size)
                }
            };
        }
        let bytes = match size {
            Some(1) => other,
            Some(size) if size.is_power_of_two() => {
                let bytes = self.shift_left(other, size.ilog2());
                self.promise_no_overflow(bytes)
            }
            _ => {
                let size = self.size_of(element);
                let bytes = self.builder.ins().imul(other, size);
                self.promise_no_overflow(bytes)
            }
        };
        let moved = match op {
            BinaryOp::PointerSubtract => self.builder.ins().isub(pointer, bytes),
            _ => self.builder.ins().iadd(pointer, bytes),
        };
        if self.parent.is_optimising() {
            self.hints.in_bounds(moved);
        }
        moved
    }

    /// Divides a signed multiple of `divisor`, by the inverse of its odd part modulo 2^64.
    fn divide_exactly(&mut self, multiple: Value, divisor: u64) -> Value {
        let odd = divisor >> divisor.trailing_zeros();
        let shifted = self.shift_right(multiple, divisor.trailing_zeros(), true);
        if odd == 1 {
            return shifted;
        }
        // An odd number is its own inverse in the low three bits, and each step doubles that.
        let refine = |x: u64, _| x.wrapping_mul(2u64.wrapping_sub(odd.wrapping_mul(x)));
        let inverse = self.word((0..5).fold(odd, refine));
        self.builder.ins().imul(shifted, inverse)
    }

    fn promise_if_signed(&mut self, ty: TypeId, result: Value) -> Value {
        if self.types.is_signed(ty) {
            self.promise_no_overflow(result);
        }
        result
    }

    /// Tells the optimiser that the signed operation which gave `result` did not overflow.
    pub fn promise_no_overflow(&mut self, result: Value) -> Value {
        if self.parent.is_optimising() && !self.rules.contains(Rules::WRAPV) {
            self.hints.no_signed_wrap(result);
        }
        result
    }
}
