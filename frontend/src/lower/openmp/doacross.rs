//! Doacross dependences: from the values of loop variables to the indices of iterations.

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::{InstBuilder, Value};
use forklift_codegen::Loop;

use super::Result;
use super::range::Range;
use crate::ast::VarId;
use crate::ast::directive::{LoopNest, Sink};
use crate::lower::FunctionLowerer;

/// The index, the step and the variable of each loop around the code that is being lowered.
#[derive(Clone, Default)]
pub(super) struct Iteration(Vec<(Value, Value, VarId)>);

impl Iteration {
    pub fn new(each: &Loop, nest: &LoopNest, ranges: &[Range]) -> Self {
        let loops = each.indices().iter().zip(ranges).zip(&nest.loops);
        Self((loops.map(|((&index, range), each)| (index, range.step, each.var))).collect())
    }
}

impl FunctionLowerer<'_, '_> {
    pub(super) fn doacross_sinks(&mut self, sinks: &[Sink]) -> Result {
        sinks.iter().try_for_each(|sink| match sink {
            Sink::Offsets(offsets) => self.await_offsets(offsets),
            Sink::Previous => self.omp().doacross_wait_previous(),
        })
    }

    fn await_offsets(&mut self, offsets: &[i64]) -> Result {
        let Iteration(loops) = self.openmp.iteration.clone().unwrap_or_default();
        let mut misses = self.word(0);
        let mut indices = Vec::new();
        for (&(index, step, var), &offset) in loops.iter().zip(offsets) {
            let offset = self.word(offset as u64);
            let offset = self.scaled(var, offset);
            let steps = self.builder.ins().sdiv(offset, step);
            let rest = self.builder.ins().srem(offset, step);
            misses = self.builder.ins().bor(misses, rest);
            indices.push(self.builder.ins().iadd(index, steps));
        }
        // A value that its loop steps over names no iteration.
        let exists = self.builder.ins().icmp_imm_s(IntCC::Equal, misses, 0);
        self.when(exists, |this| this.omp().doacross_wait(&indices))
    }
}
