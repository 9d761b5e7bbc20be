//! Dynamic schedules without the runtime, from counters that the team shares.
//!
//! The parent lends the team one word. The counters hang from it on the heap, as most teams need
//! none and the parent may be recursive.
//!
//! Each lane has two counters, which loops use by turns. One loop clears those of the next, which
//! no thread can have begun, as a barrier comes between.

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::I64;
use cranelift_codegen::ir::{InstBuilder, Value};
use cranelift_frontend::Variable;

use super::chunks::Chunks;
use super::nest::Space;
use crate::emit::ir::{CACHE_LINE, POINTER, WORD};
use crate::error::Result;
use crate::{Atomic, Emitter, Operator};

/// The most counters that a loop is split over.
pub(super) const LANES: usize = 8;

/// What a team's body knows of its counters.
#[derive(Clone, Copy, Debug)]
pub(in crate::emit) struct Counters {
    /// The parent's word, which points to them once a thread has needed them.
    anchor: Value,
    /// Which of a lane's two counters the next loop takes, as an offset.
    turn: Variable,
}

impl Emitter<'_, '_> {
    /// In the parent, before the fork: the address of a null anchor.
    pub(in crate::emit) fn lend_anchor(&mut self) -> Value {
        let null = self.word(0);
        self.spill(&[null])
    }

    /// In the parent, after the join.
    pub(in crate::emit) fn free_counters(&mut self, anchor: Value) -> Result<()> {
        let counters = self.load(POINTER, anchor, 0);
        self.if_then(counters, |this| this.free(counters))
    }

    /// At the top of the body.
    pub(in crate::emit) fn borrow_anchor(&mut self, anchor: Value) -> Counters {
        let first = self.word(0);
        let turn = self.variable(I64, first);
        Counters { anchor, turn }
    }

    /// Returns this loop's counters, and readies the others for the loop after.
    pub(super) fn take_counters(&mut self, counters: Counters) -> Result<Value> {
        let (lanes, turn) = (
            self.lanes(counters.anchor)?,
            self.builder.use_var(counters.turn),
        );
        if self.team().is_some_and(|team| team.is_combined) {
            return Ok(lanes);
        }
        let next_turn = self.ins().bxor_imm_u(turn, WORD as i64);
        self.builder.def_var(counters.turn, next_turn);
        let member = self.member()?;
        let member = self.ins().uextend(I64, member);
        let has_lane = (self.ins()).icmp_imm_s(IntCC::UnsignedLessThan, member, LANES as i64);
        self.if_then(has_lane, |this| {
            let others = this.ins().iadd(lanes, next_turn);
            let own = this.element(others, member, CACHE_LINE);
            this.store_constant(I64, 0, own, 0);
            Ok(())
        })?;
        Ok(self.ins().iadd(lanes, turn))
    }

    /// The team's lanes. Each thread that finds none makes some, and the first to finish wins.
    fn lanes(&mut self, anchor: Value) -> Result<Value> {
        let seen = self.load_acquire(POINTER, anchor);
        let lanes = self.variable(POINTER, seen);
        let is_null = self.ins().icmp_imm_s(IntCC::Equal, seen, 0);
        self.if_then(is_null, |this| {
            let (size, zero) = (this.word((LANES * CACHE_LINE) as i64), this.word(0));
            let own = this.heap(size, CACHE_LINE)?;
            for lane in (0..).step_by(CACHE_LINE).take(LANES) {
                this.store(zero, own, lane);
                this.store(zero, own, lane + WORD);
            }
            let winner = this.compare_exchange(Atomic::new(POINTER, anchor), zero, own)?;
            let chosen = this.ins().select(winner, winner, own);
            this.builder.def_var(lanes, chosen);
            this.if_then(winner, |this| this.free(own))
        })?;
        Ok(self.builder.use_var(lanes))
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
