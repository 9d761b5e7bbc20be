//! Dynamic schedules without the runtime, from counters that the team's parent lends it.
//!
//! Each lane has two counters, which loops use by turns. One loop clears those of the next, which
//! no thread can have begun, as a barrier comes between.

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::I64;
use cranelift_codegen::ir::{InstBuilder, Value};
use cranelift_frontend::Variable;

use super::chunks::Chunks;
use super::nest::Space;
use crate::emit::ir::{CACHE_LINE, WORD};
use crate::error::Result;
use crate::{Atomic, Emitter, Operator};

/// The most counters that a loop is split over.
pub(super) const LANES: usize = 8;

impl Emitter<'_, '_> {
    /// In the parent: the address of the first counters, padded to keep its variables off their
    /// cache lines.
    pub(in crate::emit) fn lend_counters(&mut self) -> Value {
        let padded = self.slot(LANES * CACHE_LINE + 2 * WORD, 2 * WORD);
        let first = self.ins().iadd_imm_s(padded, CACHE_LINE as i64 / 2);
        let zero = self.word(0);
        for lane in 0..LANES {
            self.store(zero, first, lane * CACHE_LINE);
        }
        first
    }

    /// Returns the counters that `next` points to, and readies the others for the loop after.
    pub(super) fn take_counters(&mut self, next: Variable) -> Result<Value> {
        let counters = self.builder.use_var(next);
        if self.team().is_some_and(|team| team.is_combined) {
            return Ok(counters);
        }
        let others = self.ins().bxor_imm_u(counters, WORD as i64);
        self.builder.def_var(next, others);
        let member = self.member()?;
        let member = self.ins().uextend(I64, member);
        let has_lane = (self.ins()).icmp_imm_s(IntCC::UnsignedLessThan, member, LANES as i64);
        self.if_then(has_lane, |this| {
            let own = this.element(others, member, CACHE_LINE);
            this.store_constant(I64, 0, own, 0);
            Ok(())
        })?;
        Ok(counters)
    }

    /// A dynamic schedule from zeroed counters, a cache line apart.
    ///
    /// The chunks are split into as many lanes. A thread empties its own lane, whose counter then
    /// stays in its cache, before it helps with each of the others. One lane is monotonic.
    pub(super) fn counted_chunks(
        &mut self,
        space: &Space,
        size: Value,
        counters: Value,
        most_lanes: usize,
    ) -> Result<Chunks> {
        let [done, next_lane] = [(); 2].map(|()| self.builder.create_block());
        let [member, members] = [self.member()?, self.team_size()?];
        let [member, members] = [member, members].map(|number| self.ins().uextend(I64, number));
        let most = self.word(most_lanes as i64);
        let lanes = self.ins().umin(members, most);
        let count = self.divide_up(space.length, size);
        let past = self.ins().iadd(member, lanes);

        let turns = self.open_counted(member, past);
        let lane = self.ins().urem(turns.index, lanes);
        let owned = self.block_of(count, lane, lanes);
        let counter = self.element(counters, lane, CACHE_LINE);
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
}
