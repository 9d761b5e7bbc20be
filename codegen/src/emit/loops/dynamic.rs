//! Dynamic and guided schedules without the runtime, from counters on the team's board.

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::I64;
use cranelift_codegen::ir::{InstBuilder, Value};

use super::chunks::Chunks;
use super::nest::Space;
use crate::emit::board::Column;
use crate::error::Result;
use crate::{Atomic, Emitter, Operator};

/// The most counters that a loop is split over.
pub(super) const LANES: usize = 8;

impl Emitter<'_, '_> {
    /// The chunks are split into lanes, each with a counter. A thread empties its own lane, whose
    /// counter then stays in its cache, before it helps with each of the others. One lane is
    /// monotonic.
    pub(super) fn counted_chunks(
        &mut self,
        space: &Space,
        size: Value,
        board: Value,
        most_lanes: usize,
    ) -> Result<Chunks> {
        let [done, next_lane] = [(); 2].map(|()| self.builder.create_block());
        let (member, members) = (self.member_index()?, self.member_count()?);
        let most = self.word(most_lanes as i64);
        let lanes = self.ins().umin(members, most);
        let count = self.divide_up(space.length, size);
        let past = self.ins().iadd(member, lanes);

        let turns = self.open_counted(member, past);
        let lane = self.ins().urem(turns.index, lanes);
        let owned = self.block_of(count, lane, lanes);
        let counter = self.word_on_board(board, Column::Taken, lane);
        let again = self.loop_header();
        let one = self.word(1);
        let taken = self.update(Atomic::new(I64, counter), Operator::Add, one)?;
        let number = self.ins().iadd(owned.start, taken);
        let is_spent = (self.ins()).icmp(IntCC::UnsignedGreaterThanOrEqual, number, owned.end);
        let has_chunk = self.builder.create_block();
        self.ins().brif(is_spent, next_lane, &[], has_chunk, &[]);

        self.proceed_in(next_lane);
        self.close_counted(turns);
        self.ins().jump(done, &[]);

        self.proceed_in(has_chunk);
        let start = self.ins().imul(number, size);
        let chunk = self.sized_chunk(space, start, size);
        Ok(self.chunks(space, chunk, Some(again), done))
    }

    /// Each chunk is half of a fair share of what is left, but no less than `least`.
    pub(super) fn guided_chunks(
        &mut self,
        space: &Space,
        least: Value,
        board: Value,
    ) -> Result<Chunks> {
        let (done, members) = (self.builder.create_block(), self.member_count()?);
        let parts = self.ins().iadd(members, members);
        let counter = self.first_on_board(board, Column::Taken);

        let again = self.loop_header();
        let start = self.load_acquire(I64, counter);
        let left = self.ins().isub(space.length, start);
        let is_spent = self.ins().icmp_imm_s(IntCC::Equal, left, 0);
        self.leave_if(is_spent, done);
        let share = self.ins().udiv(left, parts);
        let size = self.ins().umax(share, least);
        let chunk = self.sized_chunk(space, start, size);
        let found = self.compare_exchange(Atomic::new(I64, counter), start, chunk.end)?;
        let is_overtaken = self.ins().icmp(IntCC::NotEqual, found, start);
        self.leave_if(is_overtaken, again);
        Ok(self.chunks(space, chunk, Some(again), done))
    }
}
