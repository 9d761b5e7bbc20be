//! Conversions between scalar types, and reinterpretations of bits.

use std::cmp::Ordering;

use cranelift_codegen::ir::condcodes::FloatCC;
use cranelift_codegen::ir::types::{F32, F64, F128, I32, I64, I128};
use cranelift_codegen::ir::{Endianness, InstBuilder, MemFlagsData, Type, Value};

use super::{FunctionLowerer, Operand, Place, Repr};
use crate::ast::BinaryOp;
use crate::types::TypeId;

impl FunctionLowerer<'_, '_> {
    /// Converts as [`crate::ast::ExprKind::Convert`] does.
    pub fn convert(&mut self, value: Operand, from: TypeId, to: TypeId) -> Operand {
        let types = self.types;
        if types.kind(from) == types.kind(to) {
            return value;
        }
        if types.is_bool(to) {
            return Operand::Scalar(self.compare_with_zero(BinaryOp::NotEqual, from, value));
        }
        let (source, target) = (self.part_type(from), self.part_type(to));
        match (value, self.repr(to)) {
            (_, Repr::Void) => Operand::Void,
            (Operand::Void, _) => self.zero_of(to),
            _ if types.is_vector(from) || types.is_vector(to) => self.reinterpret(value, from, to),
            (Operand::Memory(_), _) | (_, Repr::Memory) => value,
            (Operand::Scalar(real) | Operand::Complex(real, _), Repr::Scalar(_)) => {
                Operand::Scalar(self.convert_real(real, source, target))
            }
            (Operand::Scalar(real), Repr::Complex(part)) => {
                Operand::Complex(self.convert_real(real, source, target), self.zero(part))
            }
            (Operand::Complex(real, imaginary), Repr::Complex(_)) => Operand::Complex(
                self.convert_real(real, source, target),
                self.convert_real(imaginary, source, target),
            ),
        }
    }

    /// The type of each part of a complex type; any other type itself.
    pub fn part_type(&self, ty: TypeId) -> TypeId {
        self.types.float_kind(ty).map_or(ty, TypeId::float)
    }

    fn convert_real(&mut self, value: Value, from: TypeId, to: TypeId) -> Value {
        let (source, target) = (self.type_of(value), self.scalar_type(to));
        match (source, target) {
            _ if source.is_int() && target.is_int() => {
                self.resize(value, target, self.types.is_signed(from))
            }
            (F128 | I128, _) | (_, F128 | I128) => self.convert_wide(value, from, to),
            (F32, F64) => self.builder.ins().fpromote(F64, value),
            (F64, F32) => self.builder.ins().fdemote(F32, value),
            _ if source == target => value,
            _ if source.is_int() => self.int_to_float(value, self.types.is_signed(from), target),
            _ => self.float_to_int(value, self.types.is_signed(to), target),
        }
    }

    fn int_to_float(&mut self, value: Value, is_signed: bool, target: Type) -> Value {
        if self.type_of(value).bits() < 32 {
            let int = self.resize(value, I32, is_signed);
            self.builder.ins().fcvt_from_sint(target, int)
        } else if is_signed {
            self.builder.ins().fcvt_from_sint(target, value)
        } else {
            self.builder.ins().fcvt_from_uint(target, value)
        }
    }

    /// The plain instructions trap out of range, and the saturating ones need 32 bits or more.
    fn float_to_int(&mut self, value: Value, is_signed: bool, target: Type) -> Value {
        let int = match (target, is_signed) {
            (I64, false) => self.builder.ins().fcvt_to_uint_sat(I64, value),
            (I64, true) | (I32, false) => self.builder.ins().fcvt_to_sint_sat(I64, value),
            _ => {
                let int = self.builder.ins().fcvt_to_sint_sat(I32, value);
                self.promise_no_overflow(int)
            }
        };
        self.resize(int, target, is_signed)
    }

    /// Truncates or extends an integer.
    pub fn resize(&mut self, value: Value, ty: Type, is_signed: bool) -> Value {
        match ty.bits().cmp(&self.type_of(value).bits()) {
            Ordering::Equal => value,
            Ordering::Less => self.builder.ins().ireduce(ty, value),
            Ordering::Greater if is_signed => self.builder.ins().sextend(ty, value),
            Ordering::Greater => self.builder.ins().uextend(ty, value),
        }
    }

    /// The same bits as another CLIF type of the same size.
    pub fn bitcast(&mut self, value: Value, ty: Type) -> Value {
        if self.type_of(value) == ty {
            return value;
        }
        let flags = MemFlagsData::new().with_endianness(Endianness::Little);
        self.builder.ins().bitcast(ty, flags, value)
    }

    /// Cranelift would let SSE's vector comparisons read an unaligned operand from memory, which
    /// faults. It does not look through a bit cast for the load.
    pub fn compare_floats(&mut self, condition: FloatCC, a: Value, b: Value) -> Value {
        let (ty, flags) = (self.type_of(a), MemFlagsData::new());
        let [a, b] = [a, b].map(|value| match ty.is_vector() {
            true => self.builder.ins().bitcast(ty, flags, value),
            false => value,
        });
        self.builder.ins().fcmp(condition, a, b)
    }

    /// The same bits as another C type of the same size.
    pub fn reinterpret(&mut self, value: Operand, from: TypeId, to: TypeId) -> Operand {
        if let (Operand::Scalar(value), Repr::Scalar(ty)) = (value, self.repr(to)) {
            return Operand::Scalar(self.bitcast(value, ty));
        }
        let address = self.spill(value, from).punned_if(true);
        self.load(Place::in_memory(address, to.unqualified()))
    }
}
