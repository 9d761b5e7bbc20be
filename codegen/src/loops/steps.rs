//! The values of one loop's variable, by index.

use std::cmp::Ordering;

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::{I64, I128};
use cranelift_codegen::ir::{InstBuilder, Type, Value};

use crate::error::Result;
use crate::{Construct, Emitter};

/// The values `start + index * step`, for each index below a count. [`Header::steps`] makes it.
///
/// [`Header::steps`]: super::Header::steps
#[derive(Clone, Copy, Debug)]
pub struct Steps {
    pub(super) start: Value,
    /// An `i64` that is never zero.
    pub(super) step: Value,
    pub(super) count: Value,
    pub(super) is_unsigned: bool,
    pub(super) may_wrap: bool,
}

impl Steps {
    /// The variable's first value.
    pub fn start(&self) -> Value {
        self.start
    }

    /// The trip count. A loop of 2<sup>63</sup> iterations or more, which only cancellation or the
    /// program's end can stop, counts as one of `i64::MAX`.
    pub fn count(&self) -> Value {
        self.count
    }

    /// The variable's value in the iteration with this index.
    pub fn at(&self, omp: &mut Emitter, index: Value) -> Result<Value> {
        omp.admit(Construct::Nest)?;
        omp.expect(index, I64, "index")?;
        let [offset, sum, value] = self.advance(omp, index)?;
        // A narrow variable holds the value exactly, so the optimiser can use the wide one.
        if value != sum && !self.is_unsigned && !self.may_wrap {
            for exact in [offset, sum, value] {
                omp.hint(|hints| hints.no_signed_wrap(exact));
            }
        }
        Ok(value)
    }

    /// The value that the loop leaves in its variable, for `lastprivate`.
    pub fn end(&self, omp: &mut Emitter) -> Result<Value> {
        omp.admit(Construct::Nest)?;
        self.advance(omp, self.count).map(|[.., value]| value)
    }

    /// The values that it holds. To use it in an outlined body, capture these, and replace them
    /// there by the body's.
    pub fn values_mut(&mut self) -> impl Iterator<Item = &mut Value> {
        [&mut self.start, &mut self.step, &mut self.count].into_iter()
    }

    /// The product, the sum, and that in the variable's type.
    fn advance(&self, omp: &mut Emitter, index: Value) -> Result<[Value; 3]> {
        let ty = omp.integer_type(self.start, "start")?;
        omp.expect(self.step, I64, "step")?;
        let wide = if ty == I128 { I128 } else { I64 };
        let [index, step] = [(index, true), (self.step, false)]
            .map(|(value, is_unsigned)| resize(omp, value, wide, is_unsigned));
        let offset = omp.ins().imul(index, step);
        let start = resize(omp, self.start, wide, self.is_unsigned);
        let sum = omp.ins().iadd(start, offset);
        Ok([offset, sum, resize(omp, sum, ty, true)])
    }
}

/// As [`Emitter::doacross_wait`], for the iteration whose variables differ from this one's by
/// `offsets`: `doacross(sink: i - 1, j + 2)`. There is no wait for values that a loop steps over.
///
/// Each slice has an item for each loop: its [index](crate::Loop::indices), its steps, and an
/// offset in the units of its step.
pub fn await_sink(
    omp: &mut Emitter,
    indices: &[Value],
    loops: &[Steps],
    offsets: &[Value],
) -> Result<()> {
    omp.admit(Construct::Doacross)?;
    if loops.len() != indices.len() || offsets.len() != indices.len() {
        return Err(omp.bad_operand("offsets", "as many as the loops of the nest"));
    }
    let (mut misses, mut sink) = (omp.word(0), Vec::new());
    for ((&index, steps), &offset) in indices.iter().zip(loops).zip(offsets) {
        omp.expect(index, I64, "index")?;
        omp.expect(steps.step, I64, "step")?;
        let offset = omp.integer(offset, I64, "offset")?;
        let iterations = omp.ins().sdiv(offset, steps.step);
        let rest = omp.ins().srem(offset, steps.step);
        misses = omp.ins().bor(misses, rest);
        sink.push(omp.ins().iadd(index, iterations));
    }
    let exists = omp.ins().icmp_imm_s(IntCC::Equal, misses, 0);
    omp.if_then(exists, |omp| omp.doacross_wait(&sink))
}

pub(super) fn resize(omp: &mut Emitter, value: Value, ty: Type, is_unsigned: bool) -> Value {
    match (omp.builder.func.dfg.value_type(value).bits()).cmp(&ty.bits()) {
        Ordering::Equal => value,
        Ordering::Greater => omp.ins().ireduce(ty, value),
        Ordering::Less if is_unsigned => omp.ins().uextend(ty, value),
        Ordering::Less => omp.ins().sextend(ty, value),
    }
}
