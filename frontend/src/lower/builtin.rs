//! The built-in operations, but for the atomic ones.

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::{F128, I32, I64, I128};
use cranelift_codegen::ir::{InstBuilder, Value};
use forklift_codegen::{Access, Inlining};
use smallvec::SmallVec;

use super::representation::int_type;
use super::{Address, FunctionLowerer, Operand, Place, expansion};
use crate::ast::{BinaryOp, Builtin, ExprId};
use crate::target::Stub;
use crate::types::{IntKind, TypeId};

impl FunctionLowerer<'_, '_> {
    pub fn builtin(&mut self, builtin: Builtin, operands: &[ExprId], ty: TypeId) -> Operand {
        if let (Builtin::ObjectSize(kind), &[pointer]) = (builtin, operands) {
            let size = expansion::object_size(self, pointer, kind);
            return Operand::Scalar(self.word(size));
        }
        if let Builtin::Intrinsic(intrinsic) = builtin {
            return super::intrinsic::call(self, intrinsic, operands, ty);
        }
        let values: SmallVec<[_; 3]> = operands.iter().map(|&it| self.scalar(it)).collect();
        let operand_type = operands.first().map_or(ty, |&it| self.unit[it].ty);
        Operand::Scalar(match (builtin, &values[..]) {
            (Builtin::Alloca { log2_align }, &[size]) if let Some(scope) = self.alloca_scope => {
                self.allocate_in(scope, size, 1 << log2_align)
            }
            (Builtin::VaArg, &[list]) => {
                let (target, shape) = (self.parent.target, self.parent.shape(ty));
                let pointer = target.va_arg(&mut self.builder, list, &shape);
                return self.operand_at(Address::of(pointer).punned_if(true), ty);
            }
            (Builtin::ArgumentPackLength, _) if let Some(length) = expansion::pack_length(self) => {
                self.constant(I32, length as u128)
            }
            (Builtin::Expect, &[value, _]) => value,
            (Builtin::CountLeadingZeros, &[x]) => self.count(|f| f.builder.ins().clz(x)),
            (Builtin::CountTrailingZeros, &[x]) => self.count(|f| f.builder.ins().ctz(x)),
            (Builtin::CountOnes, &[x]) => self.count(|f| f.builder.ins().popcnt(x)),
            (Builtin::SwapBytes, &[x]) => self.builder.ins().bswap(x),
            (_, &[a, b, result]) => {
                let (wrapped, overflowed) = self.overflowing(builtin, operand_type, a, b);
                let result = Address::of(result).punned_if(true);
                self.write(wrapped, result, Access::ANY);
                overflowed
            }
            (Builtin::FloatAbs, &[x]) if self.type_of(x) == F128 => {
                let zero = self.zero(F128);
                self.copy_sign_wide(ty, x, zero)
            }
            (Builtin::FloatAbs, &[x]) => self.builder.ins().fabs(x),
            (Builtin::CopySign, &[x, y]) if self.type_of(x) == F128 => {
                self.copy_sign_wide(ty, x, y)
            }
            (Builtin::CopySign, &[x, y]) => self.builder.ins().fcopysign(x, y),
            (Builtin::SignBit, &[x]) => {
                let bits = self.bitcast(x, int_type(self.fixed_size(operand_type)));
                let sign = self.shift_right(bits, self.sign_position(operand_type), false);
                let sign = self.resize(sign, I32, false);
                self.builder.ins().band_imm_u(sign, 1)
            }
            (Builtin::Complex, &[real, imaginary]) => return Operand::Complex(real, imaginary),
            (Builtin::RoundingMode, []) => self.stub_value(Stub::RoundingMode, &[]),
            (Builtin::FrameAddress, []) => {
                self.hints.inlining = Inlining::Never;
                self.builder.ins().get_frame_pointer(I64)
            }
            (Builtin::ReturnAddress, []) => {
                self.hints.inlining = Inlining::Never;
                self.builder.ins().get_return_address(I64)
            }
            _ => {
                self.void_builtin(builtin, &values, operand_type);
                return self.zero_of(ty);
            }
        })
    }

    fn void_builtin(&mut self, builtin: Builtin, values: &[Value], operand_type: TypeId) {
        match (builtin, values) {
            (Builtin::VaStart, &[list]) => match self.saved_registers {
                Some(saved) => self.parent.target.va_start(&mut self.builder, list, saved),
                None => self.error("'va_start' cannot be used in a parallel region or a task"),
            },
            (Builtin::VaCopy, &[to, from]) => {
                let list = self.types.pointee(operand_type).unwrap_or(operand_type);
                self.assign(Place::at(to, list), Place::at(from, list));
            }
            (Builtin::Unreachable | Builtin::Trap, _) => self.trap(),
            (Builtin::CompilerBarrier, _) => {
                self.builder.ins().sequence_point();
            }
            (Builtin::SpinHint, _) => {
                self.call_stub(Stub::Pause, &[]);
            }
            (Builtin::ArgumentPack | Builtin::ArgumentPackLength, _) => {
                self.error("'__builtin_va_arg_pack' has no call to take its arguments from");
            }
            _ => self.error("this built-in function cannot be used here"),
        }
    }

    fn count(&mut self, count: impl FnOnce(&mut Self) -> Value) -> Value {
        let count = count(self);
        self.resize(count, I32, false)
    }

    /// The wrapped result of an operation, and whether it overflowed.
    fn overflowing(&mut self, builtin: Builtin, ty: TypeId, a: Value, b: Value) -> (Value, Value) {
        let is_signed = self.types.is_signed(ty);
        if builtin == Builtin::MultiplyOverflow && self.type_of(a) == I128 {
            let product = self.builder.ins().imul(a, b);
            return (product, self.wide_product_overflows(a, b, is_signed));
        }
        let ins = self.builder.ins();
        match (builtin, is_signed) {
            (Builtin::AddOverflow, true) => ins.sadd_overflow(a, b),
            (Builtin::AddOverflow, false) => ins.uadd_overflow(a, b),
            (Builtin::SubtractOverflow, true) => ins.ssub_overflow(a, b),
            (Builtin::SubtractOverflow, false) => ins.usub_overflow(a, b),
            (_, true) => ins.smul_overflow(a, b),
            (_, false) => ins.umul_overflow(a, b),
        }
    }

    /// Whether `|a|` exceeds the largest magnitude that the product may have, divided by `|b|`.
    fn wide_product_overflows(&mut self, mut a: Value, mut b: Value, is_signed: bool) -> Value {
        let mut largest = self.constant(I128, u128::MAX >> u8::from(is_signed));
        if is_signed {
            let signs = self.builder.ins().bxor(a, b);
            let is_negative = self.shift_right(signs, 127, false);
            largest = self.builder.ins().iadd(largest, is_negative);
            [a, b] = [a, b].map(|factor| {
                let sign = self.shift_right(factor, 127, true);
                let flipped = self.builder.ins().bxor(factor, sign);
                self.builder.ins().isub(flipped, sign)
            });
        }
        let unsigned = TypeId::int(IntKind::UInt128);
        let is_zero = self.compare_with_zero(BinaryOp::Equal, unsigned, Operand::Scalar(b));
        let is_zero = self.resize(is_zero, I128, false);
        let divisor = self.builder.ins().bor(b, is_zero);
        let limit = self.real_binary(BinaryOp::Divide, unsigned, largest, divisor);
        let exceeds = self
            .builder
            .ins()
            .icmp(IntCC::UnsignedGreaterThan, a, limit);
        let is_factor = self.compare_with_zero(BinaryOp::NotEqual, unsigned, Operand::Scalar(b));
        self.builder.ins().band(exceeds, is_factor)
    }
}
