//! Where a thread gets its chunks from: arithmetic, or the runtime.
//!
//! Each source leaves the builder in a block that has a chunk, which is never empty.

use std::ops::Range;

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::I64;
use cranelift_codegen::ir::{Block, InstBuilder, Value};
use forklift_abi::entry;
use forklift_abi::flags::{IdentFlags, schedule};

use super::nest::Space;
use crate::emit::ir::WORD;
use crate::error::Result;
use crate::{Construct, Emitter};

/// The loop over a thread's chunks.
#[derive(Clone, Debug)]
pub(super) struct Chunks {
    pub current: Range<Value>,
    /// Where the next chunk is fetched, if there can be one.
    again: Option<Block>,
    done: Block,
    ending: Ending,
}

/// What the runtime must be told when a thread has finished.
#[derive(Clone, Copy, Debug)]
enum Ending {
    Nothing,
    Static(IdentFlags),
    /// The cells that it writes a chunk to.
    Dispatch([Value; 4]),
}

impl Emitter<'_, '_> {
    /// Every iteration, as one chunk.
    pub(super) fn whole_chunk(&mut self, space: &Space) -> Chunks {
        let (zero, done) = (self.word(0), self.builder.create_block());
        self.one_chunk(space, zero..space.length, done)
    }

    /// A static schedule among the threads of a team, or for `distribute` the teams of a league.
    pub(super) fn static_chunks(&mut self, space: &Space, size: Option<Value>) -> Result<Chunks> {
        if self.is_alone() {
            return Ok(self.whole_chunk(space));
        }
        let done = self.builder.create_block();
        if self.is_traced() {
            return self.static_chunks_from_runtime(space, size, done);
        }
        let [member, members] = match self.construct {
            Construct::Distribute => self.primitives().place_in_league(self)?,
            _ => [self.member()?, self.team_size()?],
        };
        let [member, members] = [member, members].map(|number| self.ins().uextend(I64, number));
        let Some(size) = size else {
            let block = self.block_of(space.length, member, members);
            return Ok(self.one_chunk(space, block, done));
        };
        let [first, stride] = [member, members].map(|number| self.ins().imul(number, size));
        Ok(self.rotating_chunks(space, first, size, stride, done))
    }

    /// One of `parts` nearly equal blocks. The split is libomp's own, so that `nowait` loops line
    /// up with those that other compilers built.
    pub(in crate::emit) fn block_of(
        &mut self,
        length: Value,
        part: Value,
        parts: Value,
    ) -> Range<Value> {
        let least = self.ins().udiv(length, parts);
        let dealt = self.ins().imul(least, parts);
        let spare = self.ins().isub(length, dealt);
        let [start, end] = [part, self.ins().iadd_imm_s(part, 1)].map(|before| {
            let even = self.ins().imul(before, least);
            let extra = self.ins().umin(before, spare);
            self.ins().iadd(even, extra)
        });
        start..end
    }

    fn static_chunks_from_runtime(
        &mut self,
        space: &Space,
        size: Option<Value>,
        done: Block,
    ) -> Result<Chunks> {
        let (kind, plain, chunked) = match self.construct {
            Construct::Distribute => (
                IdentFlags::WORK_DISTRIBUTE,
                schedule::DISTRIBUTE,
                schedule::DISTRIBUTE_CHUNKED,
            ),
            Construct::Sections => (IdentFlags::WORK_SECTIONS, schedule::STATIC, 0),
            _ => (
                IdentFlags::WORK_LOOP,
                schedule::STATIC,
                schedule::STATIC_CHUNKED,
            ),
        };
        self.hold_gtid()?;
        let is_empty = self.ins().icmp_imm_s(IntCC::Equal, space.length, 0);
        self.leave_if(is_empty, done);

        let [last, lower, upper, stride] = self.cells();
        let highest = self.ins().iadd_imm_s(space.length, -1);
        self.store(highest, upper, 0);
        for (cell, value) in [(last, 0), (lower, 0), (stride, 1)] {
            self.store_constant(I64, value, cell, 0);
        }
        let code = if size.is_some() { chunked } else { plain };
        let chunk = size.unwrap_or_else(|| self.word(1));
        let init = &entry::FOR_STATIC_INIT_8;
        self.invoke_as(
            kind,
            init,
            &[&code, &last, &lower, &upper, &stride, &1, &chunk],
        )?;

        let [first, highest, stride] = [lower, upper, stride].map(|cell| self.load(I64, cell, 0));
        let mut chunks = match size {
            Some(size) => {
                // A lone thread is given everything at once, and a stride to match.
                let given = self.ins().isub(highest, first);
                let given = self.ins().iadd_imm_s(given, 1);
                let size = self.ins().smax(size, given);
                self.rotating_chunks(space, first, size, stride, done)
            }
            None => {
                let end = self.ins().iadd_imm_s(highest, 1);
                self.one_chunk(space, first..end, done)
            }
        };
        chunks.ending = Ending::Static(kind);
        Ok(chunks)
    }

    fn one_chunk(&mut self, space: &Space, chunk: Range<Value>, done: Block) -> Chunks {
        let is_empty = (self.ins()).icmp(IntCC::SignedGreaterThanOrEqual, chunk.start, chunk.end);
        self.leave_if(is_empty, done);
        self.chunks(space, chunk, None, done)
    }

    fn rotating_chunks(
        &mut self,
        space: &Space,
        first: Value,
        size: Value,
        stride: Value,
        done: Block,
    ) -> Chunks {
        let next = self.variable(I64, first);
        let again = self.loop_header();
        let start = self.builder.use_var(next);
        let is_past = (self.ins()).icmp(IntCC::UnsignedGreaterThanOrEqual, start, space.length);
        self.leave_if(is_past, done);
        let following = self.ins().iadd(start, stride);
        self.builder.def_var(next, following);
        let chunk = self.sized_chunk(space, start, size);
        self.chunks(space, chunk, Some(again), done)
    }

    pub(super) fn sized_chunk(&mut self, space: &Space, start: Value, size: Value) -> Range<Value> {
        let end = self.ins().iadd(start, size);
        start..self.ins().umin(end, space.length)
    }

    /// Chunks that the runtime hands out. `code` is its number for the schedule.
    pub(super) fn dispatched_chunks(
        &mut self,
        space: &Space,
        code: Value,
        size: Value,
    ) -> Result<Chunks> {
        self.hold_gtid()?;
        let highest = self.ins().iadd_imm_s(space.length, -1);
        let (kind, init) = (IdentFlags::WORK_LOOP, &entry::DISPATCH_INIT_8);
        self.invoke_as(kind, init, &[&code, &0, &highest, &1, &size])?;
        let (cells, done) = (self.cells(), self.builder.create_block());
        let again = self.fetch_or_leave(cells, done)?;
        let [start, highest] = [cells[1], cells[2]].map(|cell| self.load(I64, cell, 0));
        let end = self.ins().iadd_imm_s(highest, 1);
        let mut chunks = self.chunks(space, start..end, Some(again), done);
        chunks.ending = Ending::Dispatch(cells);
        Ok(chunks)
    }

    /// Starts a loop that asks the runtime for a chunk, and returns its header.
    fn fetch_or_leave(&mut self, cells: [Value; 4], done: Block) -> Result<Block> {
        let (header, [last, lower, upper, stride]) = (self.loop_header(), cells);
        let (kind, next) = (IdentFlags::WORK_LOOP, &entry::DISPATCH_NEXT_8);
        let call = self.invoke_as(kind, next, &[&last, &lower, &upper, &stride])?;
        let has_chunk = self.builder.inst_results(call)[0];
        let is_done = self.ins().icmp_imm_s(IntCC::Equal, has_chunk, 0);
        self.leave_if(is_done, done);
        Ok(header)
    }

    pub(super) fn cells(&mut self) -> [Value; 4] {
        let first = self.slot(4 * WORD, WORD);
        std::array::from_fn(|cell| self.ins().iadd_imm_s(first, (cell * WORD) as i64))
    }

    pub(super) fn chunks(
        &mut self,
        space: &Space,
        chunk: Range<Value>,
        again: Option<Block>,
        done: Block,
    ) -> Chunks {
        let current = match space.start {
            Some(start) => self.ins().iadd(start, chunk.start)..self.ins().iadd(start, chunk.end),
            None => chunk,
        };
        Chunks {
            current,
            again,
            done,
            ending: Ending::Nothing,
        }
    }

    /// Ends the loop over chunks. `cancelled` is where threads that leave it early arrive.
    pub(super) fn close_chunks(
        &mut self,
        space: &Space,
        chunks: &Chunks,
        cancelled: Option<Block>,
    ) -> Result<()> {
        self.ins().jump(chunks.again.unwrap_or(chunks.done), &[]);
        if let Some(again) = chunks.again {
            self.builder.seal_block(again);
        }
        if let Some(cancelled) = cancelled {
            self.proceed_in(cancelled);
            if let Ending::Dispatch(cells) = chunks.ending {
                // The runtime reuses a loop's buffer only when every thread has seen its end.
                let drain = self.fetch_or_leave(cells, chunks.done)?;
                self.ins().jump(drain, &[]);
                self.builder.seal_block(drain);
            } else {
                self.ins().jump(chunks.done, &[]);
            }
        }
        self.proceed_in(chunks.done);
        let Ending::Static(kind) = chunks.ending else {
            return Ok(());
        };
        self.if_then(space.length, |this| {
            this.invoke_as(kind, &entry::FOR_STATIC_FINI, &[]).map(drop)
        })
    }
}
