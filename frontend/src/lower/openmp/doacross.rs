//! Doacross dependences.

use cranelift_codegen::ir::Value;
use forklift_codegen::Loop;
use forklift_codegen::loops::{Steps, await_sink};

use super::Result;
use crate::ast::VarId;
use crate::ast::directive::{LoopNest, Sink};
use crate::lower::FunctionLowerer;

/// The loops around the code that is being lowered.
#[derive(Clone, Default)]
pub(super) struct Iteration {
    indices: Vec<Value>,
    steps: Vec<Steps>,
    variables: Vec<VarId>,
}

impl Iteration {
    pub fn new(each: &Loop, nest: &LoopNest, steps: &[Steps]) -> Self {
        Self {
            indices: each.indices().to_vec(),
            steps: steps.to_vec(),
            variables: nest.loops.iter().map(|each| each.var).collect(),
        }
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
        let loops = self.openmp.iteration.clone().unwrap_or_default();
        let scaled = |(&var, &offset): (&VarId, &i64)| {
            let offset = self.word(offset as u64);
            self.scaled(var, offset)
        };
        let offsets: Vec<_> = loops.variables.iter().zip(offsets).map(scaled).collect();
        await_sink(&mut self.omp(), &loops.indices, &loops.steps, &offsets)
    }
}
