//! Doacross dependences without the runtime, for static schedules.
//!
//! A thread runs its iterations in order, and which thread runs an iteration can be computed. So
//! each publishes only how far it has got, with a plain store to a cache line of its own.
//!
//! ```text
//! lines: threads that have finished | progress of thread 0 | progress of thread 1 | ...
//! ```

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::I64;
use cranelift_codegen::ir::{InstBuilder, Value};
use forklift_abi::entry::system;

use super::nest::Space;
use crate::emit::ir::CACHE_LINE;
use crate::error::Result;
use crate::{Atomic, Emitter, Operator};

/// How often a thread looks before it starts to offer its processor to others: about a microsecond.
const SPINS: i64 = 2000;

#[derive(Clone, Copy, Debug)]
pub(super) struct Progress {
    lines: Value,
    own_line: Value,
    threads: Value,
    split: Split,
}

#[derive(Clone, Copy, Debug)]
enum Split {
    /// Chunks of this size, in rotation.
    Chunks(Value),
    /// Blocks of `least` iterations, of which the first `spare` have one more.
    Blocks { least: Value, spare: Value },
}

impl Emitter<'_, '_> {
    pub(super) fn begin_progress(
        &mut self,
        space: &Space,
        size: Option<Value>,
    ) -> Result<Progress> {
        let [member, threads] = [self.member()?, self.team_size()?];
        let [member, threads] = [member, threads].map(|number| self.ins().uextend(I64, number));
        let lines = self.variable(I64, member);
        let is_primary = self.ins().icmp_imm_s(IntCC::Equal, member, 0);
        self.if_then(is_primary, |this| {
            let count = this.ins().iadd_imm_s(threads, 1);
            let bytes = this.size_in_bytes(CACHE_LINE, Some(count));
            let memory = this.heap(bytes, CACHE_LINE)?;
            this.builder.def_var(lines, memory);
            this.for_elements([memory], CACHE_LINE, Some(count), |this, [line]| {
                this.store_constant(I64, 0, line, 0);
                Ok(())
            })
        })?;
        let lines = self.builder.use_var(lines);
        let lines = self.word_of_primary(lines)?;
        let split = size.map(Split::Chunks).unwrap_or_else(|| Split::Blocks {
            least: self.ins().udiv(space.length, threads),
            spare: self.ins().urem(space.length, threads),
        });
        Ok(Progress {
            own_line: self.line_of(lines, member),
            lines,
            threads,
            split,
        })
    }

    /// The last thread to finish frees the lines.
    pub(super) fn end_progress(&mut self, progress: Progress) -> Result<()> {
        let one = self.word(1);
        let others = self.update(Atomic::new(I64, progress.lines), Operator::Add, one)?;
        let finished = self.ins().iadd(others, one);
        let is_last = self.ins().icmp(IntCC::Equal, finished, progress.threads);
        self.if_then(is_last, |this| this.free(progress.lines))
    }

    pub(super) fn publish(&mut self, progress: Progress, space: &Space, indices: &[Value]) {
        let iteration = self.position(space, indices);
        let done = self.ins().iadd_imm_s(iteration, 1);
        self.store_release(done, progress.own_line);
    }

    pub(super) fn await_progress(
        &mut self,
        progress: Progress,
        space: &Space,
        indices: &[Value],
    ) -> Result<()> {
        let [look, pause, done] = [(); 3].map(|()| self.builder.create_block());
        for (&index, &count) in indices.iter().zip(&space.counts) {
            let is_outside = (self.ins()).icmp(IntCC::UnsignedGreaterThanOrEqual, index, count);
            self.leave_if(is_outside, done);
        }
        let iteration = self.position(space, indices);
        let shared = self.position(space, &indices[..space.collapsed]);
        let owner = self.owner(progress, shared);
        let (line, zero) = (self.line_of(progress.lines, owner), self.word(0));
        let spins = self.builder.append_block_param(look, I64);
        self.ins().jump(look, &[zero.into()]);

        self.builder.switch_to_block(look);
        let reached = self.load_acquire(I64, line);
        let has_posted = (self.ins()).icmp(IntCC::SignedGreaterThan, reached, iteration);
        self.ins().brif(has_posted, done, &[], pause, &[]);

        self.proceed_in(pause);
        let is_slow = (self.ins()).icmp_imm_s(IntCC::SignedGreaterThan, spins, SPINS);
        self.if_then(is_slow, |this| this.invoke(&system::SCHED_YIELD, &[]))?;
        let spins = self.ins().iadd_imm_s(spins, 1);
        self.ins().jump(look, &[spins.into()]);
        self.builder.seal_block(look);
        self.proceed_in(done);
        Ok(())
    }

    fn line_of(&mut self, lines: Value, thread: Value) -> Value {
        let line = self.ins().iadd_imm_s(thread, 1);
        self.element(lines, line, CACHE_LINE)
    }

    /// How many iterations of the outer loops that `indices` are for come before theirs.
    fn position(&mut self, space: &Space, indices: &[Value]) -> Value {
        let inner = indices.iter().zip(&space.counts).skip(1);
        inner.fold(indices[0], |outer, (&index, &count)| {
            let before = self.ins().imul(outer, count);
            self.ins().iadd(before, index)
        })
    }

    /// The thread that runs an iteration of the collapsed loops.
    fn owner(&mut self, progress: Progress, iteration: Value) -> Value {
        match progress.split {
            Split::Chunks(size) => {
                let chunk = match self.constant(size) {
                    Some(1) => iteration,
                    _ => self.ins().udiv(iteration, size),
                };
                self.ins().urem(chunk, progress.threads)
            }
            Split::Blocks { least, spare } => {
                let most = self.ins().iadd_imm_s(least, 1);
                let in_long_blocks = self.ins().imul(spare, most);
                let is_early =
                    (self.ins()).icmp(IntCC::UnsignedLessThan, iteration, in_long_blocks);
                let without_spare = self.ins().isub(iteration, spare);
                let iteration = self.ins().select(is_early, iteration, without_spare);
                let size = self.ins().select(is_early, most, least);
                self.ins().udiv(iteration, size)
            }
        }
    }
}
