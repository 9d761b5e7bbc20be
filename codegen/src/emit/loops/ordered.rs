//! Order between iterations: `ordered` blocks, and doacross dependences.

use std::mem::offset_of;

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::I64;
use cranelift_codegen::ir::{InstBuilder, Value};
use forklift_abi::entry;
use forklift_abi::record::Dimension;

use super::LoopState;
use super::nest::Space;
use super::progress::Progress;
use super::schedule::Plan;
use crate::emit::board::Column;
use crate::emit::ir::WORD;
use crate::emit::region::State;
use crate::emit::structured::Structured;
use crate::error::Result;
use crate::{Construct, Emitter, Region};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Ordering {
    Free,
    Ordered,
    Doacross,
}

/// How a loop keeps the order that its [`Ordering`] asks for.
#[derive(Clone, Copy, Debug)]
pub(super) enum Sequence {
    Free,
    Ordered(Keeper<Value>),
    Doacross(Keeper<Progress>),
}

/// Who keeps the order.
#[derive(Clone, Copy, Debug)]
pub(super) enum Keeper<T> {
    /// One thread runs all iterations.
    Nobody,
    /// The threads themselves. For `ordered`, a word counts the iterations that have had their turn.
    Board(T),
    Libomp,
}

/// An iteration's turn to run its `ordered` block.
#[derive(Clone, Copy, Debug)]
pub(in crate::emit) struct Turn(Keeper<(Value, Value)>);

impl Emitter<'_, '_> {
    /// Starts a block that the iterations of an [ordered](crate::For::ordered) loop run one at a
    /// time, in serial order. An iteration runs at most one, perhaps in a function that it calls.
    ///
    /// ```
    /// # use forklift_codegen::{*, cranelift_codegen::ir::Value};
    /// # fn example(omp: &mut Emitter, count: Value) -> Result<(), Error> {
    /// let each = omp.begin_for(For::new(count).schedule(Schedule::Dynamic).ordered())?;
    /// // Compress a block.
    /// let in_turn = omp.begin_ordered()?;
    /// // Write it out.
    /// omp.end(in_turn)?;
    /// omp.end_loop(each)?;
    /// # Ok(()) }
    /// ```
    pub fn begin_ordered(&mut self) -> Result<Region> {
        self.admit(Construct::Ordered)?;
        let turn = match self.shared_loop() {
            Some(state) => {
                self.current_turn(state.sequence, state.space.clone(), state.indices.clone())
            }
            None if self.body().is_some() => None,
            None if self.is_alone() => Some(Turn(Keeper::Nobody)),
            None => Some(Turn(Keeper::Libomp)),
        };
        let turn = turn.ok_or(self.misplaced("the body of a loop that was begun as ordered"))?;
        match turn.0 {
            Keeper::Nobody => {}
            Keeper::Board((word, number)) => self.await_turn(word, number)?,
            Keeper::Libomp => {
                self.hold_gtid()?;
                self.invoke(&entry::ORDERED, &[])?;
            }
        }
        Ok(self.open_region(Structured::Ordered(turn)))
    }

    /// The turn of the iteration with these `indices`, if the loop is ordered.
    pub(super) fn current_turn(
        &mut self,
        sequence: Sequence,
        space: Space,
        indices: Option<Vec<Value>>,
    ) -> Option<Turn> {
        let (Sequence::Ordered(keeper), Some(indices)) = (sequence, indices) else {
            return None;
        };
        Some(Turn(match keeper {
            Keeper::Nobody => Keeper::Nobody,
            Keeper::Board(word) => {
                let number = self.position(&space, &indices[..space.collapsed]);
                let number = space
                    .start
                    .map_or(number, |start| self.ins().isub(number, start));
                Keeper::Board((word, number))
            }
            Keeper::Libomp => Keeper::Libomp,
        }))
    }

    fn await_turn(&mut self, word: Value, number: Value) -> Result<()> {
        let previous = self.ins().iadd_imm_s(number, -1);
        self.await_above(word, previous)
    }

    /// At the end of an `ordered` block.
    pub(in crate::emit) fn end_turn(&mut self, turn: Turn) -> Result<()> {
        match turn.0 {
            Keeper::Nobody => {}
            Keeper::Board((word, number)) => {
                let next = self.ins().iadd_imm_s(number, 1);
                self.store_release(next, word);
            }
            Keeper::Libomp => self.invoke(&entry::END_ORDERED, &[])?,
        }
        Ok(())
    }

    /// At the end of an iteration, which passes its turn on here if it skipped its block.
    pub(super) fn pass_turn(&mut self, turn: Turn) -> Result<()> {
        match turn.0 {
            Keeper::Nobody => Ok(()),
            Keeper::Board((word, number)) => {
                self.await_turn(word, number)?;
                let reached = self.load_acquire(I64, word);
                let is_unused = self.ins().icmp(IntCC::Equal, reached, number);
                self.if_then(is_unused, |this| this.end_turn(turn))
            }
            Keeper::Libomp => self.invoke(&entry::DISPATCH_FINI_8, &[]),
        }
    }

    /// In a [doacross](crate::For::doacross) loop, waits until the earlier iteration with these
    /// indices has [posted](Self::doacross_post). One that lies outside the nest is not waited for.
    ///
    /// ```
    /// # use forklift_codegen::{*, cranelift_codegen::ir::{InstBuilder, Value}};
    /// # fn example(omp: &mut Emitter, rows: Value, columns: Value) -> Result<(), Error> {
    /// let each = omp.begin_for(For::new(Nest::new(&[rows, columns]).collapse(1)).doacross())?;
    /// let above = omp.builder().ins().iadd_imm_s(each.index(), -1);
    /// omp.doacross_wait(&[above, each.indices()[1]])?;
    /// // Compute a cell from the one above it.
    /// omp.doacross_post()?;
    /// omp.end_loop(each)?;
    /// # Ok(()) }
    /// ```
    pub fn doacross_wait(&mut self, indices: &[Value]) -> Result<()> {
        let (_, space, keeper) = self.admit_doacross()?;
        if indices.len() != space.counts.len() {
            return Err(self.bad_operand("indices", "as many as the loops of the nest"));
        }
        (indices.iter()).try_for_each(|&index| self.expect(index, I64, "index"))?;
        self.await_iteration(keeper, &space, indices)
    }

    /// Waits for the iteration just before this one in serial order.
    pub fn doacross_wait_previous(&mut self) -> Result<()> {
        let (mut indices, space, keeper) = self.admit_doacross()?;
        let mut borrow = self.word(1);
        for (depth, index) in indices.iter_mut().enumerate().rev() {
            *index = self.ins().isub(*index, borrow);
            if depth > 0 {
                let wraps = self.ins().icmp_imm_s(IntCC::SignedLessThan, *index, 0);
                let highest = self.ins().iadd_imm_s(space.counts[depth], -1);
                *index = self.ins().select(wraps, highest, *index);
                borrow = self.ins().uextend(I64, wraps);
            }
        }
        self.await_iteration(keeper, &space, &indices)
    }

    /// Releases the iterations that wait for this one.
    pub fn doacross_post(&mut self) -> Result<()> {
        let (indices, space, keeper) = self.admit_doacross()?;
        match keeper {
            Keeper::Nobody => {}
            Keeper::Board(progress) => self.publish(progress, &space, &indices),
            Keeper::Libomp => {
                let vector = self.spill(&indices);
                self.invoke(&entry::DOACROSS_POST, &[&vector])?;
            }
        }
        Ok(())
    }

    fn await_iteration(
        &mut self,
        keeper: Keeper<Progress>,
        space: &Space,
        indices: &[Value],
    ) -> Result<()> {
        match keeper {
            Keeper::Nobody => Ok(()),
            Keeper::Board(progress) => self.await_progress(progress, space, indices),
            Keeper::Libomp => {
                let vector = self.spill(indices);
                self.invoke(&entry::DOACROSS_WAIT, &[&vector])
            }
        }
    }

    /// Returns the current indices, and what the loop was begun with.
    fn admit_doacross(&mut self) -> Result<(Vec<Value>, Space, Keeper<Progress>)> {
        self.admit(Construct::Doacross)?;
        let found = self.shared_loop().and_then(|state| match state.sequence {
            Sequence::Doacross(keeper) => {
                Some((state.indices.clone()?, state.space.clone(), keeper))
            }
            _ => None,
        });
        found.ok_or(self.misplaced("the body of a loop that was begun as doacross"))
    }

    /// The open loop that the team shares. There is at most one in a function.
    fn shared_loop(&self) -> Option<&LoopState> {
        self.state.open.iter().find_map(|open| match &open.state {
            State::Loop(state) if open.construct() != Construct::Serial => Some(&**state),
            _ => None,
        })
    }

    /// Whether the threads can keep a loop's order themselves, given a board.
    pub(super) fn orders_on_board(&self, ordering: Ordering, plan: Plan, space: &Space) -> bool {
        match ordering {
            Ordering::Free => false,
            // A function that the loop calls can take its turn only from libomp.
            Ordering::Ordered => !self.has_libomp(),
            Ordering::Doacross => plan.is_static() && space.start.is_none(),
        }
    }

    pub(super) fn begin_sequence(
        &mut self,
        ordering: Ordering,
        plan: Plan,
        space: &Space,
        board: Option<Value>,
    ) -> Result<Sequence> {
        let board = board.filter(|_| self.orders_on_board(ordering, plan, space));
        Ok(match ordering {
            Ordering::Free => Sequence::Free,
            Ordering::Ordered => Sequence::Ordered(match board {
                _ if self.is_alone() => Keeper::Nobody,
                Some(board) => Keeper::Board(self.first_on_board(board, Column::Progress)),
                None => Keeper::Libomp,
            }),
            Ordering::Doacross => Sequence::Doacross(match board {
                _ if self.is_alone() => Keeper::Nobody,
                Some(board) => Keeper::Board(self.begin_progress(space, plan.size, board)?),
                None => self
                    .start_doacross(&space.counts)
                    .map(|()| Keeper::Libomp)?,
            }),
        })
    }

    pub(in crate::emit) fn start_doacross(&mut self, counts: &[Value]) -> Result<()> {
        self.hold_gtid()?;
        let dimensions = self.slot(counts.len() * size_of::<Dimension>(), WORD);
        for (start, &count) in (0..).step_by(size_of::<Dimension>()).zip(counts) {
            let count = self.at_least(count, 1);
            let highest = self.ins().iadd_imm_s(count, -1);
            self.store_constant(I64, 0, dimensions, start + offset_of!(Dimension, lower));
            self.store(highest, dimensions, start + offset_of!(Dimension, upper));
            self.store_constant(I64, 1, dimensions, start + offset_of!(Dimension, stride));
        }
        self.invoke(&entry::DOACROSS_INIT, &[&counts.len(), &dimensions])
    }

    pub(super) fn end_sequence(&mut self, sequence: Sequence) -> Result<()> {
        match sequence {
            Sequence::Doacross(Keeper::Libomp) => self.invoke(&entry::DOACROSS_FINI, &[]),
            _ => Ok(()),
        }
    }
}
