//! Shifts by a constant. Cranelift would shift an `i128` as if the count were unknown.

use cranelift_codegen::ir::types::{I64, I128};
use cranelift_codegen::ir::{InstBuilder, InstructionData, Value};

use super::FunctionLowerer;

impl FunctionLowerer<'_, '_> {
    /// The bits of a value that is an `iconst`.
    pub fn known_integer(&self, value: Value) -> Option<i64> {
        let dfg = &self.builder.func.dfg;
        match dfg.insts[dfg.value_def(value).inst()?] {
            InstructionData::UnaryImm { imm, .. } => Some(imm.bits()),
            _ => None,
        }
    }

    pub fn shift_left(&mut self, value: Value, count: u32) -> Value {
        if count == 0 {
            return value;
        }
        if self.type_of(value) != I128 {
            let count = self.word(count.into());
            return self.builder.ins().ishl(value, count);
        }
        let (low, high) = self.builder.ins().isplit(value);
        let (low, high) = match count.checked_sub(64) {
            Some(rest) => (self.zero(I64), self.shift_left(low, rest)),
            None => (
                self.shift_left(low, count),
                self.straddle(low, high, 64 - count),
            ),
        };
        self.builder.ins().iconcat(low, high)
    }

    pub fn shift_right(&mut self, value: Value, count: u32, is_signed: bool) -> Value {
        if count == 0 {
            return value;
        }
        if self.type_of(value) != I128 {
            let count = self.word(count.into());
            return match is_signed {
                true => self.builder.ins().sshr(value, count),
                false => self.builder.ins().ushr(value, count),
            };
        }
        let (low, high) = self.builder.ins().isplit(value);
        if let Some(rest) = count.checked_sub(64) {
            let low = self.shift_right(high, rest, is_signed);
            return self.resize(low, I128, is_signed);
        }
        let low = self.straddle(low, high, count);
        let high = self.shift_right(high, count, is_signed);
        self.builder.ins().iconcat(low, high)
    }

    /// The 64 bits of a pair of words that begin at bit `first`, from 1 to 63.
    fn straddle(&mut self, low: Value, high: Value, first: u32) -> Value {
        let below = self.shift_right(low, first, false);
        let above = self.shift_left(high, 64 - first);
        self.builder.ins().bor(below, above)
    }
}
