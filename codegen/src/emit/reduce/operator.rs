//! The built-in operators, on values.

use cranelift_codegen::ir::condcodes::{FloatCC, IntCC};
use cranelift_codegen::ir::types::{F32, I8, I32, I128};
use cranelift_codegen::ir::{InstBuilder, Type, Value};

use crate::Emitter;
use crate::error::Result;

/// A built-in way to combine two integers or floats, for reductions and atomic updates.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Operator {
    /// The sum. Integers wrap.
    Add,
    /// The product. Integers wrap.
    Mul,
    /// Bitwise and, of integers.
    And,
    /// Bitwise or, of integers.
    Or,
    /// Bitwise exclusive or, of integers.
    Xor,
    /// 1 if neither is zero, and otherwise 0.
    LogicalAnd,
    /// 0 if both are zero, and otherwise 1.
    LogicalOr,
    /// The lesser signed integer or float. A NaN never replaces a number.
    Min,
    /// The greater signed integer or float. A NaN never replaces a number.
    Max,
    /// The lesser unsigned integer.
    UnsignedMin,
    /// The greater unsigned integer.
    UnsignedMax,
}

impl Emitter<'_, '_> {
    pub(in crate::emit) fn expect_operator(&self, operator: Operator, ty: Type) -> Result<()> {
        use Operator::*;
        self.expect_scalar(ty)?;
        if ty.is_float() && matches!(operator, And | Or | Xor | UnsignedMin | UnsignedMax) {
            return Err(self.bad_operand("type", format_args!("an integer for {operator:?}")));
        }
        Ok(())
    }

    /// The value that `operator` leaves every other one alone with.
    pub(crate) fn identity(&mut self, operator: Operator, ty: Type) -> Value {
        use Operator::*;
        if ty.is_float() {
            let value = match operator {
                Mul | LogicalAnd => 1.0,
                Min => f32::INFINITY,
                Max => f32::NEG_INFINITY,
                _ => 0.0,
            };
            return self.float(ty, value);
        }
        let all_ones = u128::MAX >> (128 - ty.bits());
        let bits = match operator {
            Add | Or | Xor | LogicalOr | UnsignedMax => 0,
            Mul | LogicalAnd => 1,
            And | UnsignedMin => all_ones,
            Min => all_ones >> 1,
            Max => all_ones ^ (all_ones >> 1),
        };
        if ty == I128 {
            let [low, high] = [bits, bits >> 64].map(|half| self.word(half as i64));
            return self.ins().iconcat(low, high);
        }
        self.ins().iconst(ty, bits as i64)
    }

    fn float(&mut self, ty: Type, value: f32) -> Value {
        match ty {
            F32 => self.ins().f32const(value),
            _ => self.ins().f64const(f64::from(value)),
        }
    }

    pub(crate) fn apply(&mut self, op: Operator, ty: Type, old: Value, new: Value) -> Value {
        use Operator::*;
        match op {
            Add if ty.is_float() => self.ins().fadd(old, new),
            Add => self.ins().iadd(old, new),
            Mul if ty.is_float() => self.ins().fmul(old, new),
            Mul => self.ins().imul(old, new),
            And => self.ins().band(old, new),
            Or => self.ins().bor(old, new),
            Xor => self.ins().bxor(old, new),
            LogicalAnd | LogicalOr => {
                let [old, new] = [old, new].map(|value| self.is_nonzero(ty, value));
                let truth = self.apply(if op == LogicalOr { Or } else { And }, I8, old, new);
                if ty.is_float() {
                    let truth = self.ins().uextend(I32, truth);
                    self.ins().fcvt_from_sint(ty, truth)
                } else if ty == I8 {
                    truth
                } else {
                    self.ins().uextend(ty, truth)
                }
            }
            Min | Max | UnsignedMin | UnsignedMax => {
                let (lesser, greater) = match op {
                    Min | UnsignedMin => (new, old),
                    _ => (old, new),
                };
                let is_better = match op {
                    _ if ty.is_float() => self.ins().fcmp(FloatCC::LessThan, lesser, greater),
                    Min | Max => self.ins().icmp(IntCC::SignedLessThan, lesser, greater),
                    _ => self.ins().icmp(IntCC::UnsignedLessThan, lesser, greater),
                };
                self.ins().select(is_better, new, old)
            }
        }
    }

    fn is_nonzero(&mut self, ty: Type, value: Value) -> Value {
        if !ty.is_float() {
            return self.ins().icmp_imm_s(IntCC::NotEqual, value, 0);
        }
        let zero = self.float(ty, 0.0);
        self.ins().fcmp(FloatCC::NotEqual, value, zero)
    }
}
