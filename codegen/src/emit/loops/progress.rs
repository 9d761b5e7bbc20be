//! Doacross dependences without the runtime, for static schedules.
//!
//! A thread runs its iterations in order, and which thread runs an iteration can be computed. So
//! each publishes only how far it has got, with a plain store to its own line of the board.

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::{InstBuilder, Value};

use super::nest::Space;
use crate::Emitter;
use crate::emit::board::Column;
use crate::error::Result;

#[derive(Clone, Copy, Debug)]
pub(super) struct Progress {
    board: Value,
    own_word: Value,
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
        board: Value,
    ) -> Result<Progress> {
        let (member, threads) = (self.member_index()?, self.member_count()?);
        let split = size.map(Split::Chunks).unwrap_or_else(|| Split::Blocks {
            least: self.ins().udiv(space.length, threads),
            spare: self.ins().urem(space.length, threads),
        });
        Ok(Progress {
            own_word: self.word_on_board(board, Column::Progress, member),
            board,
            threads,
            split,
        })
    }

    pub(super) fn publish(&mut self, progress: Progress, space: &Space, indices: &[Value]) {
        let iteration = self.position(space, indices);
        let done = self.ins().iadd_imm_s(iteration, 1);
        self.store_release(done, progress.own_word);
    }

    pub(super) fn await_progress(
        &mut self,
        progress: Progress,
        space: &Space,
        indices: &[Value],
    ) -> Result<()> {
        let done = self.builder.create_block();
        for (&index, &count) in indices.iter().zip(&space.counts) {
            let is_outside = (self.ins()).icmp(IntCC::UnsignedGreaterThanOrEqual, index, count);
            self.leave_if(is_outside, done);
        }
        let iteration = self.position(space, indices);
        let shared = self.position(space, &indices[..space.collapsed]);
        let owner = self.owner(progress, shared);
        let theirs = self.word_on_board(progress.board, Column::Progress, owner);
        self.await_above(theirs, iteration)?;
        self.fall_into(done);
        Ok(())
    }

    /// How many iterations of the outer loops that `indices` are for come before theirs.
    pub(super) fn position(&mut self, space: &Space, indices: &[Value]) -> Value {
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
