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
        let is_in_place = match self.shared_loop() {
            Some(state) => state.ordering == Ordering::Ordered && state.is_in_body(),
            None => self.body().is_none(),
        };
        if !is_in_place {
            return Err(self.misplaced("the body of a loop that was begun as ordered"));
        }
        self.hold_gtid()?;
        self.invoke(&entry::ORDERED, &[])?;
        Ok(self.open_region(Structured::Ordered))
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
        let (_, space, progress) = self.admit_doacross()?;
        if indices.len() != space.counts.len() {
            return Err(self.bad_operand("indices", "as many as the loops of the nest"));
        }
        (indices.iter()).try_for_each(|&index| self.expect(index, I64, "index"))?;
        self.await_iteration(progress, &space, indices)
    }

    /// Waits for the iteration just before this one in serial order.
    pub fn doacross_wait_previous(&mut self) -> Result<()> {
        let (mut indices, space, progress) = self.admit_doacross()?;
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
        self.await_iteration(progress, &space, &indices)
    }

    /// Releases the iterations that wait for this one.
    pub fn doacross_post(&mut self) -> Result<()> {
        let (indices, space, progress) = self.admit_doacross()?;
        if let Some(progress) = progress {
            self.publish(progress, &space, &indices);
            return Ok(());
        }
        let vector = self.spill(&indices);
        self.invoke(&entry::DOACROSS_POST, &[&vector])
    }

    fn await_iteration(
        &mut self,
        progress: Option<Progress>,
        space: &Space,
        indices: &[Value],
    ) -> Result<()> {
        if let Some(progress) = progress {
            return self.await_progress(progress, space, indices);
        }
        let vector = self.spill(indices);
        self.invoke(&entry::DOACROSS_WAIT, &[&vector])
    }

    /// Returns the current indices, and what the loop was begun with.
    fn admit_doacross(&mut self) -> Result<(Vec<Value>, Space, Option<Progress>)> {
        self.admit(Construct::Doacross)?;
        (self.shared_loop())
            .filter(|state| state.ordering == Ordering::Doacross)
            .and_then(|state| Some((state.indices.clone()?, state.space.clone(), state.progress)))
            .ok_or(self.misplaced("the body of a loop that was begun as doacross"))
    }

    /// The open loop that the team shares. There is at most one in a function.
    fn shared_loop(&self) -> Option<&LoopState> {
        self.state.open.iter().find_map(|open| match &open.state {
            State::Loop(state) if open.construct() != Construct::Serial => Some(&**state),
            _ => None,
        })
    }

    pub(super) fn begin_doacross(&mut self, plan: Plan, space: &Space) -> Result<Option<Progress>> {
        // Sharing the progress takes a barrier, which would undo what `nowait` is for.
        if self.is_tuned() && plan.is_static() && plan.ends_together && space.start.is_none() {
            return self.begin_progress(space, plan.size).map(Some);
        }
        self.start_doacross(&space.counts).map(|()| None)
    }

    pub(super) fn start_doacross(&mut self, counts: &[Value]) -> Result<()> {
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

    pub(super) fn end_doacross(&mut self, progress: Option<Progress>) -> Result<()> {
        match progress {
            Some(progress) => self.end_progress(progress),
            None => self.invoke(&entry::DOACROSS_FINI, &[]),
        }
    }
}
