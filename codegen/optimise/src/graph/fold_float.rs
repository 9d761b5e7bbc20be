//! Identities of floating-point arithmetic. Unless a freedom is assumed, each keeps every bit of any result
//! that is not a NaN.

use cranelift_codegen::ir::Opcode::{self, *};
use cranelift_codegen::ir::Type;
use cranelift_codegen::ir::types::{F32, F64};

use super::bits::zero_extend;
use super::{Graph, Id, Op};
use crate::hints::Assume;

impl Graph {
    pub(super) fn fold_float(&mut self, opcode: Opcode, ty: Type, args: &[Id]) -> Option<Id> {
        // An `f64` has over twice the precision of an `f32`, so rounding twice does no harm.
        if let Some(value) = self.evaluate_float(opcode, ty, args) {
            return (!value.is_nan()).then(|| self.float_constant(ty, value));
        }
        match *args {
            [a] => self.fold_float_unary(opcode, ty, a),
            [a, b] => self.fold_float_binary(opcode, a, b),
            _ => None,
        }
    }

    fn evaluate_float(&self, opcode: Opcode, ty: Type, args: &[Id]) -> Option<f64> {
        if let Some(signed) = self.as_int(args[0]) {
            let unsigned = zero_extend(self[args[0]].ty, signed);
            return match (opcode, ty) {
                (FcvtFromSint, F32) => Some((signed as f32).into()),
                (FcvtFromUint, F32) => Some((unsigned as f32).into()),
                (FcvtFromSint, _) => Some(signed as f64),
                (FcvtFromUint, _) => Some(unsigned as f64),
                _ => None,
            };
        }
        let (a, b) = (self.as_float(args[0])?, self.as_float(*args.last()?)?);
        Some(match opcode {
            Fadd => a + b,
            Fsub => a - b,
            Fmul => a * b,
            Fdiv => a / b,
            Fneg => -a,
            Fabs => a.abs(),
            Sqrt => a.sqrt(),
            Fpromote | Fdemote => a,
            _ => return None,
        })
    }

    /// The `f32` that has exactly the value of the `f64` `id`.
    pub(super) fn as_single(&mut self, id: Id) -> Option<Id> {
        match self.as_float(id) {
            _ if self[id].ty != F64 => None,
            Some(value) => {
                (f64::from(value as f32) == value).then(|| self.float_constant(F32, value))
            }
            None => self
                .as_unary(Fpromote, id)
                .filter(|&single| self[single].ty == F32),
        }
    }

    fn fold_float_unary(&mut self, opcode: Opcode, ty: Type, a: Id) -> Option<Id> {
        match (opcode, self[a].op) {
            (Fneg, _) => self.as_unary(Fneg, a),
            (Fabs, Op::Pure(Fabs | Fneg)) => Some(self.unary(Fabs, ty, self[a].args[0])),
            (Fdemote, Op::Pure(inner @ (Fabs | Fneg | Sqrt))) => {
                let source = self.as_single(self[a].args[0])?;
                Some(self.unary(inner, ty, source))
            }
            (Fdemote, Op::Pure(inner @ (Fadd | Fsub | Fmul | Fdiv))) => {
                let (x, y) = (
                    self.as_single(self[a].args[0])?,
                    self.as_single(self[a].args[1])?,
                );
                Some(self.binary(inner, x, y))
            }
            (Fdemote, _) => self.as_single(a),
            (FcvtFromUint, _) if self[a].ty.bits() <= 64 && self.has_clear_sign(a) => {
                Some(self.unary(FcvtFromSint, ty, a))
            }
            _ => None,
        }
    }

    fn fold_float_binary(&mut self, opcode: Opcode, a: Id, b: Id) -> Option<Id> {
        let ty = self[a].ty;
        if matches!(opcode, Fadd | Fmul) && self.as_float(a).is_some() {
            return Some(self.binary(opcode, b, a));
        }
        if let Some(negated) = self.as_unary(Fneg, b) {
            match opcode {
                Fadd => return Some(self.binary(Fsub, a, negated)),
                Fsub => return Some(self.binary(Fadd, a, negated)),
                _ => {}
            }
        }
        if let Some(negated) = self.as_unary(Fneg, a) {
            match (opcode, self.as_float(b)) {
                (Fadd, _) => return Some(self.binary(Fsub, b, negated)),
                (Fmul | Fdiv, Some(value)) if !value.is_nan() => {
                    let opposite = self.float_constant(ty, -value);
                    return Some(self.binary(opcode, negated, opposite));
                }
                _ => {}
            }
        }
        let value = self.as_float(b)?;
        match opcode {
            Fmul | Fdiv if value == 1.0 => Some(a),
            Fmul if value == 2.0 => Some(self.binary(Fadd, a, a)),
            Fadd if value == 0.0
                && (value.is_sign_negative() || self.assumes(Assume::NO_SIGNED_ZEROS)) =>
            {
                Some(a)
            }
            Fsub if value == 0.0 && value.is_sign_positive() => Some(a),
            Fdiv => {
                let is_power_of_two = value.to_bits() << 12 == 0;
                let usable = (is_power_of_two || self.assumes(Assume::RECIPROCAL))
                    && (value.recip() as f32).is_normal();
                let reciprocal = usable.then(|| self.float_constant(ty, value.recip()))?;
                Some(self.binary(Fmul, a, reciprocal))
            }
            _ => None,
        }
    }
}
