//! One loop's values as a trip count, and the way back from an index to the loop's variable.
//!
//! Counts are worked out in 64 bits, on unsigned distances, so no loop that ends overflows them.

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::{I64, I128};
use cranelift_codegen::ir::{InstBuilder, Value};

use super::outline::carry;
use crate::ast::directive::{IteratorRange, Loop, LoopTest};
use crate::ast::{BinaryOp, VarId};
use crate::lower::{FunctionLowerer, Operand};
use crate::types::TypeId;

/// The values `start + index * step`, for each index below `count`.
#[derive(Clone, Copy)]
pub(in crate::lower) struct Range {
    /// Of the variable's type.
    pub start: Value,
    /// An `i64`, in bytes for a pointer.
    pub step: Value,
    pub count: Value,
}

carry!(Range: start, step, count);

impl FunctionLowerer<'_, '_> {
    /// Evaluates a loop's header.
    pub(super) fn loop_range(&mut self, each: &Loop) -> Range {
        let (ty, compared) = (self.unit[each.start].ty, self.unit[each.bound].ty);
        let (start, bound) = (self.value(each.start), self.value(each.bound));
        let (test, counts_up, is_strict) = match each.test {
            LoopTest::Less => (BinaryOp::Less, true, true),
            LoopTest::LessOrEqual => (BinaryOp::LessEqual, true, false),
            LoopTest::Greater => (BinaryOp::Greater, false, true),
            LoopTest::GreaterOrEqual => (BinaryOp::GreaterEqual, false, false),
        };
        let step = self.scalar(each.step);
        let step = self.scaled(each.var, step);
        let (step, stride) = self.stride(step, counts_up, ty);

        let first = self.convert(start, ty, compared);
        let test = if each.wraps { BinaryOp::NotEqual } else { test };
        let is_entered = self.compare(test, compared, first, bound);
        let [first, bound] = [first, bound].map(|it| self.widened(it.scalar(), compared));
        let (low, high) = if counts_up {
            (first, bound)
        } else {
            (bound, first)
        };
        let mut distance = self.builder.ins().isub(high, low);
        if each.wraps {
            distance = self.resize(distance, self.scalar_type(ty), false);
            distance = self.widened(distance, ty);
        }
        Range {
            start: start.scalar(),
            step,
            count: self.trips(is_entered, distance, stride, is_strict),
        }
    }

    /// The step as a signed number, and its magnitude. A step of unsigned type may be written as
    /// what it wraps to in the variable's type `ty`.
    fn stride(&mut self, step: Value, counts_up: bool, ty: TypeId) -> (Value, Value) {
        let mask = self.low_bits(ty);
        if let Some(step) = self.constant_bits(step) {
            let signed = |it: u64| if counts_up { it } else { it.wrapping_neg() };
            let stride = (signed(step) & mask).max(1);
            return (self.word(signed(stride)), self.word(stride));
        }
        let signed = |this: &mut Self, it| match counts_up {
            true => it,
            false => this.builder.ins().ineg(it),
        };
        let magnitude = signed(self, step);
        let magnitude = self.builder.ins().band_imm_u(magnitude, mask as i64);
        let stride = self.at_least_one(magnitude);
        (signed(self, stride), stride)
    }

    /// The bits of an `i64` that a variable of type `ty` holds.
    fn low_bits(&self, ty: TypeId) -> u64 {
        u64::MAX >> 64u32.saturating_sub(self.scalar_type(ty).bits())
    }

    /// A loop that is never entered may have a step of zero, which must not be divided by.
    pub(super) fn at_least_one(&mut self, value: Value) -> Value {
        match self.constant_bits(value) {
            Some(known) => self.word(known.max(1)),
            None => {
                let one = self.word(1);
                self.builder.ins().umax(value, one)
            }
        }
    }

    fn trips(
        &mut self,
        is_entered: Value,
        distance: Value,
        stride: Value,
        is_strict: bool,
    ) -> Value {
        let count = if is_strict && self.constant_bits(stride) == Some(1) {
            distance
        } else {
            let to_last = (self.builder.ins()).iadd_imm_s(distance, -i64::from(is_strict));
            let steps = self.builder.ins().udiv(to_last, stride);
            self.builder.ins().iadd_imm_s(steps, 1)
        };
        let zero = self.word(0);
        self.builder.ins().select(is_entered, count, zero)
    }

    /// The number of groups of `size` that hold `count` iterations.
    pub(super) fn groups(&mut self, count: Value, size: Value) -> Value {
        self.trips(count, count, size, true)
    }

    pub(in crate::lower) fn iterator_ranges(&mut self, iterators: &[IteratorRange]) -> Vec<Range> {
        iterators.iter().map(|it| self.iterator_range(it)).collect()
    }

    /// Unlike a loop, an iterator takes its direction from the sign of its step.
    fn iterator_range(&mut self, iterator: &IteratorRange) -> Range {
        let ty = self.unit[iterator.begin].ty;
        let (begin, end) = (self.value(iterator.begin), self.value(iterator.end));
        let step = self.scalar(iterator.step);
        let step = self.scaled(iterator.var, step);
        let counts_up = (self.builder.ins()).icmp_imm_s(IntCC::SignedGreaterThan, step, 0);
        let [low, high] = [(begin, end), (end, begin)]
            .map(|(up, down)| (self.builder.ins()).select(counts_up, up.scalar(), down.scalar()));
        let is_entered = self.compare(
            BinaryOp::Less,
            ty,
            Operand::Scalar(low),
            Operand::Scalar(high),
        );
        let [low, high] = [low, high].map(|it| self.widened(it, ty));
        let distance = self.builder.ins().isub(high, low);
        let magnitude = self.builder.ins().iabs(step);
        let stride = self.at_least_one(magnitude);
        Range {
            start: begin.scalar(),
            step,
            count: self.trips(is_entered, distance, stride, true),
        }
    }

    /// A step of `var`, which for a pointer goes from elements to bytes.
    pub(super) fn scaled(&mut self, var: VarId, step: Value) -> Value {
        let Some(element) = self.types.pointee(self.unit[var].ty) else {
            return step;
        };
        let size = self.size_of(element);
        match (self.constant_bits(step), self.constant_bits(size)) {
            (Some(step), Some(size)) => self.word(step.wrapping_mul(size)),
            _ => self.builder.ins().imul(step, size),
        }
    }

    fn widened(&mut self, value: Value, ty: TypeId) -> Value {
        self.resize(value, I64, self.types.is_signed(ty))
    }

    /// Gives `var` the value `start + index * step`, and returns the steps of working that out.
    pub(super) fn set_stepped(
        &mut self,
        var: VarId,
        start: Value,
        step: Value,
        index: Value,
    ) -> [Value; 3] {
        let place = self.variable_place(var);
        let (ty, offset) = (
            self.scalar_type(place.ty),
            self.builder.ins().imul(index, step),
        );
        let sum = if ty == I128 {
            let offset = self.builder.ins().sextend(I128, offset);
            self.builder.ins().iadd(start, offset)
        } else {
            let start = self.widened(start, place.ty);
            self.builder.ins().iadd(start, offset)
        };
        let value = self.resize(sum, ty, true);
        self.store(place, Operand::Scalar(value));
        [offset, sum, value]
    }

    /// Gives a loop's variable its value in one of its iterations.
    pub(super) fn set_loop_variable(&mut self, var: VarId, range: Range, index: Value) {
        let (values, ty) = (
            self.set_stepped(var, range.start, range.step, index),
            self.unit[var].ty,
        );
        // A narrow variable holds the value exactly, so the optimiser can use the wide one.
        if self.types.is_signed(ty) && self.scalar_type(ty).bits() < 64 {
            values
                .into_iter()
                .for_each(|value| _ = self.promise_no_overflow(value));
        }
    }

    /// Gives a `linear` variable its value. One that is narrower than an `int` may wrap.
    pub(super) fn set_linear(&mut self, var: VarId, start: Value, step: Value, index: Value) {
        let values = self.set_stepped(var, start, step, index);
        if self.types.plain(self.unit[var].ty) == TypeId::INT {
            values
                .into_iter()
                .for_each(|value| _ = self.promise_no_overflow(value));
        }
    }
}
