//! Boards: the memory through which a team's members work together in one construct.
//!
//! A board has a cache line for each member, and starts as zeroes. No member waits to get it, so
//! one may be far into a construct before another arrives.

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::I64;
use cranelift_codegen::ir::{InstBuilder, Value};
use forklift_abi::entry;

use super::Emitter;
use super::ir::{CACHE_LINE, WORD};
use crate::error::Result;

/// How often a thread looks before it starts to offer its processor to others: about a microsecond.
const SPINS: i64 = 2000;

/// The bytes of each line that a board uses.
pub(super) const SIZE: usize = 3 * WORD;

/// A word of each line.
#[derive(Clone, Copy, Debug)]
pub(super) enum Column {
    /// How much of a loop has been handed out.
    Taken,
    /// How far work that must be done in order has got.
    Progress,
    /// Whether the member has reached the construct.
    Arrived,
}

/// A flag for each member, which it raises once and which others can wait for.
#[derive(Clone, Copy, Debug)]
pub(super) enum Signals {
    OnBoard(Value, Column),
    /// A doacross nest with an iteration for each member. A thread can be in only one at a time.
    InLibomp,
}

impl Emitter<'_, '_> {
    /// The thread's number in its team, as an `i64`.
    pub(super) fn member_index(&mut self) -> Result<Value> {
        let member = self.member()?;
        Ok(self.ins().uextend(I64, member))
    }

    /// The size of the team, as an `i64`.
    pub(super) fn member_count(&mut self) -> Result<Value> {
        let size = self.team_size()?;
        Ok(self.ins().uextend(I64, size))
    }

    /// The address of a word in the line of `member`.
    pub(super) fn word_on_board(&mut self, board: Value, column: Column, member: Value) -> Value {
        let first = self.first_on_board(board, column);
        self.element(first, member, CACHE_LINE)
    }

    /// The same in the first line, for a word of which the team needs only one.
    pub(super) fn first_on_board(&mut self, board: Value, column: Column) -> Value {
        self.ins().iadd_imm_s(board, column as i64 * WORD as i64)
    }

    /// Waits until another thread has raised the word at `address` above `floor`.
    pub(super) fn await_above(&mut self, address: Value, floor: Value) -> Result<()> {
        let [look, done] = [(); 2].map(|()| self.builder.create_block());
        let (zero, spins) = (self.word(0), self.builder.append_block_param(look, I64));
        self.ins().jump(look, &[zero.into()]);

        self.builder.switch_to_block(look);
        let reached = self.load_acquire(I64, address);
        let is_above = self.ins().icmp(IntCC::SignedGreaterThan, reached, floor);
        self.leave_if(is_above, done);
        let is_slow = (self.ins()).icmp_imm_s(IntCC::SignedGreaterThan, spins, SPINS);
        self.if_then(is_slow, |this| this.primitives().pause(this))?;
        let spins = self.ins().iadd_imm_s(spins, 1);
        self.ins().jump(look, &[spins.into()]);
        self.builder.seal_block(look);
        self.proceed_in(done);
        Ok(())
    }

    /// Every member must call this, and [`close_signals`](Self::close_signals).
    pub(super) fn open_signals(&mut self, board: Option<Value>, column: Column) -> Result<Signals> {
        if let Some(board) = board {
            return Ok(Signals::OnBoard(board, column));
        }
        let members = self.member_count()?;
        self.start_doacross(&[members])?;
        Ok(Signals::InLibomp)
    }

    pub(super) fn raise_signal(&mut self, signals: Signals) -> Result<()> {
        let member = self.member_index()?;
        let Signals::OnBoard(board, column) = signals else {
            let vector = self.spill(&[member]);
            return self.invoke(&entry::DOACROSS_POST, &[&vector]);
        };
        let (own, raised) = (self.word_on_board(board, column, member), self.word(1));
        self.store_release(raised, own);
        Ok(())
    }

    pub(super) fn await_signal(&mut self, signals: Signals, member: Value) -> Result<()> {
        let Signals::OnBoard(board, column) = signals else {
            let vector = self.spill(&[member]);
            return self.invoke(&entry::DOACROSS_WAIT, &[&vector]);
        };
        let (theirs, lowered) = (self.word_on_board(board, column, member), self.word(0));
        self.await_above(theirs, lowered)
    }

    pub(super) fn close_signals(&mut self, signals: Signals) -> Result<()> {
        match signals {
            Signals::OnBoard(..) => Ok(()),
            Signals::InLibomp => self.invoke(&entry::DOACROSS_FINI, &[]),
        }
    }
}
