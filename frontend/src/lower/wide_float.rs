//! `long double` and `_Float128`, and the conversions of `__int128` that Cranelift lacks.
//!
//! Both floats are held in `f128` values, which Cranelift can only move. The x87 format computes
//! in stubs, and all else in libgcc.

use cranelift_codegen::ir::types::{F32, F64, F128, I32, I64, I128};
use cranelift_codegen::ir::{InstBuilder, Value};

use super::call::Argument;
use super::condition::int_condition;
use super::{FunctionLowerer, Operand};
use crate::ast::BinaryOp;
use crate::target::Stub;
use crate::types::{FloatFormat, IntKind, TypeId};

impl FunctionLowerer<'_, '_> {
    fn format_of(&self, ty: TypeId) -> Option<FloatFormat> {
        Some(self.types.format(self.types.float_kind(ty)?))
    }

    fn is_x87(&self, ty: TypeId) -> bool {
        self.format_of(ty) == Some(FloatFormat::X87)
    }

    /// The letter by which libgcc's routines name a floating type, or an integer's size.
    pub fn mode_letter(&self, ty: TypeId) -> char {
        match (self.is_x87(ty), self.scalar_type(ty).bytes()) {
            (true, _) => 'x',
            (_, 4) => 's',
            (_, 8) => 'd',
            _ => 't',
        }
    }

    pub fn wide_binary(&mut self, op: BinaryOp, ty: TypeId, a: Value, b: Value) -> Value {
        let (stub, routine) = match op {
            BinaryOp::Add => (Stub::X87Add, "__addtf3"),
            BinaryOp::Subtract => (Stub::X87Subtract, "__subtf3"),
            BinaryOp::Multiply => (Stub::X87Multiply, "__multf3"),
            _ => (Stub::X87Divide, "__divtf3"),
        };
        if self.is_x87(ty) {
            return self.stub_value(stub, &[a, b]);
        }
        let arguments = [a, b].map(|value| Argument::scalar(value, ty));
        self.call_library(routine, ty, &arguments).scalar()
    }

    /// The routines call unordered operands greater, so only `<` and `<=` can be asked directly.
    pub fn compare_wide(&mut self, op: BinaryOp, ty: TypeId, a: Value, b: Value) -> Value {
        let (op, operands, routine) = match op {
            BinaryOp::Greater => (BinaryOp::Less, [b, a], "__letf2"),
            BinaryOp::GreaterEqual => (BinaryOp::LessEqual, [b, a], "__letf2"),
            BinaryOp::Less | BinaryOp::LessEqual => (op, [a, b], "__letf2"),
            _ => (op, [a, b], "__eqtf2"),
        };
        let order = if self.is_x87(ty) {
            self.stub_value(Stub::X87Compare, &operands)
        } else {
            let arguments = operands.map(|value| Argument::scalar(value, ty));
            self.call_library(routine, TypeId::INT, &arguments).scalar()
        };
        let condition = int_condition(op, true);
        self.builder.ins().icmp_imm_s(condition, order, 0)
    }

    /// The position of the sign among the bits of a floating type.
    pub fn sign_position(&self, ty: TypeId) -> u32 {
        if self.is_x87(ty) {
            79
        } else {
            self.scalar_type(ty).bits() - 1
        }
    }

    pub fn negate_wide(&mut self, ty: TypeId, value: Value) -> Value {
        let bits = self.bitcast(value, I128);
        let sign = self.constant(I128, 1 << self.sign_position(ty));
        let negated = self.builder.ins().bxor(bits, sign);
        self.bitcast(negated, F128)
    }

    pub fn copy_sign_wide(&mut self, ty: TypeId, magnitude: Value, sign: Value) -> Value {
        let (magnitude, sign) = (self.bitcast(magnitude, I128), self.bitcast(sign, I128));
        let mask = self.constant(I128, 1 << self.sign_position(ty));
        let difference = self.builder.ins().bxor(magnitude, sign);
        let flip = self.builder.ins().band(difference, mask);
        let result = self.builder.ins().bxor(magnitude, flip);
        self.bitcast(result, F128)
    }

    /// Converts between real types, of which one is floating and one is 16 bytes wide.
    pub fn convert_wide(&mut self, value: Value, from: TypeId, to: TypeId) -> Value {
        let (source, target) = (self.format_of(from), self.format_of(to));
        if source == target {
            return value;
        }
        if let Some(converted) = self.convert_by_stub(value, from, to) {
            return converted;
        }
        let (int_from, int_to) = (self.libgcc_integer(from, to), self.libgcc_integer(to, from));
        let (a, b) = (self.mode_letter(int_from), self.mode_letter(int_to));
        let routine = match (source, target) {
            (None, _) if self.types.is_signed(from) => format!("__float{a}i{b}f"),
            (None, _) => format!("__floatun{a}i{b}f"),
            (_, None) if self.types.is_signed(to) => format!("__fix{a}f{b}i"),
            (_, None) => format!("__fixuns{a}f{b}i"),
            _ if source < target => format!("__extend{a}f{b}f2"),
            _ => format!("__trunc{a}f{b}f2"),
        };
        let value = self.convert(Operand::Scalar(value), from, int_from);
        let arguments = [Argument::scalar(value.scalar(), int_from)];
        let result = self.call_library(&routine, int_to, &arguments);
        self.convert(result, int_to, to).scalar()
    }

    /// If `ty` is an integer, the wider one that libgcc converts to and from `float`.
    fn libgcc_integer(&self, ty: TypeId, float: TypeId) -> TypeId {
        if self.types.is_float(ty) {
            return ty;
        }
        let size = self.fixed_size(ty).max(8 << u8::from(self.is_x87(float)));
        IntKind::of_size(size, self.types.is_signed(ty)).map_or(ty, TypeId::int)
    }

    fn convert_by_stub(&mut self, value: Value, from: TypeId, to: TypeId) -> Option<Value> {
        let fits_long = |ty| self.types.is_signed(ty) && self.fixed_size(ty) == 8;
        let (source, target) = (self.type_of(value), self.scalar_type(to));
        if self.is_x87(to) {
            let (stub, argument) = match source {
                F32 => (Stub::X87FromDouble, self.builder.ins().fpromote(F64, value)),
                F64 => (Stub::X87FromDouble, value),
                _ if source.bits() <= I32.bits() || fits_long(from) => {
                    let long = self.resize(value, I64, self.types.is_signed(from));
                    (Stub::X87FromLong, long)
                }
                _ => return None,
            };
            return Some(self.stub_value(stub, &[argument]));
        }
        match target {
            _ if !self.is_x87(from) => None,
            F32 => Some(self.stub_value(Stub::X87ToFloat, &[value])),
            F64 => Some(self.stub_value(Stub::X87ToDouble, &[value])),
            _ if target.bits() <= I32.bits() || fits_long(to) => {
                let long = self.stub_value(Stub::X87ToLong, &[value]);
                Some(self.resize(long, target, true))
            }
            _ => None,
        }
    }
}
