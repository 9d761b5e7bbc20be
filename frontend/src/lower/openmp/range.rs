//! C's loop headers and OpenMP's iterators, in the library's terms.

use cranelift_codegen::ir::types::{I64, I128};
use cranelift_codegen::ir::{InstBuilder, Value};
use forklift_codegen::loops::{Header, Steps, Test};

use super::{Clauses, Result};
use crate::ast::directive::{IteratorRange, Loop, LoopTest};
use crate::ast::{ExprId, VarId};
use crate::lower::{FunctionLowerer, Operand};
use crate::types::TypeId;

impl FunctionLowerer<'_, '_> {
    /// Evaluates a loop's header.
    pub(super) fn loop_steps(&mut self, each: &Loop) -> Result<Steps> {
        let (test, unit_step) = match each.test {
            LoopTest::Less => (Test::Less, 1_i64),
            LoopTest::LessOrEqual => (Test::LessOrEqual, 1),
            LoopTest::Greater => (Test::Greater, -1),
            LoopTest::GreaterOrEqual => (Test::GreaterOrEqual, -1),
        };
        let test = if each.wraps { Test::NotEqual } else { test };
        let mut header = self.header(each.var, [each.start, each.bound, each.step], test);
        // Only the low bits of the written step count, so its sign may mislead.
        if each.wraps {
            header = header.step(self.word(unit_step as u64));
        }
        header.steps(&mut self.omp())
    }

    pub(in crate::lower) fn iterator_steps(
        &mut self,
        iterators: &[IteratorRange],
    ) -> Result<Vec<Steps>> {
        let steps = |it: &IteratorRange| {
            let header = self.header(it.var, [it.begin, it.end, it.step], Test::Before);
            header.steps(&mut self.omp())
        };
        iterators.iter().map(steps).collect()
    }

    fn header(&mut self, var: VarId, parts: [ExprId; 3], test: Test) -> Header {
        let [is_signed, is_test_signed, _] = parts.map(|it| self.types.is_signed(self.unit[it].ty));
        let [start, bound, step] = parts.map(|it| self.scalar(it));
        Header::new(start, test, bound)
            .step(self.scaled(var, step))
            .flagged(!is_signed, Header::unsigned)
            .flagged(!is_test_signed, Header::unsigned_test)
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

    pub(super) fn set_variable(&mut self, var: VarId, value: Value) {
        let place = self.variable_place(var);
        self.store(place, Operand::Scalar(value));
    }

    /// Gives a loop's variable its value in one of its iterations.
    pub(super) fn set_loop_variable(&mut self, var: VarId, steps: Steps, index: Value) -> Result {
        let value = steps.at(&mut self.omp(), index)?;
        self.set_variable(var, value);
        Ok(())
    }

    /// Gives a `linear` variable its value. Unlike a loop's, it may wrap unless it is an `int`.
    pub(super) fn set_linear(&mut self, var: VarId, start: Value, step: Value, index: Value) {
        let (ty, narrow) = (self.unit[var].ty, self.type_of(start));
        let wide = if narrow == I128 { I128 } else { I64 };
        let offset = self.builder.ins().imul(index, step);
        let offset = self.resize(offset, wide, true);
        let start = self.resize(start, wide, self.types.is_signed(ty));
        let sum = self.builder.ins().iadd(start, offset);
        let value = self.resize(sum, narrow, true);
        self.set_variable(var, value);
        if self.types.plain(ty) == TypeId::INT {
            for exact in [offset, sum, value] {
                self.promise_no_overflow(exact);
            }
        }
    }
}
