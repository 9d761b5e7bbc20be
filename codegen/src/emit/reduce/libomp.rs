//! libomp's protocol for a team's reduction.
//!
//! ```text
//! match reduce_nowait(list, combiner, lock) {
//!     PLAIN => { original = original op copy; end_reduce_nowait }
//!     ATOMIC => atomically, original = original op copy
//!     DONE => another thread has folded our list into its own, with the combiner
//! }
//! ```
//!
//! The list holds each scalar itself, so that the private copy can stay in a register. For any
//! other item it holds the address and the number of elements.
//!
//! Given a combiner, a large team folds its lists in a tree, inside a barrier. So a construct that
//! must not wait gives none.

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::{I64, I128};
use cranelift_codegen::ir::{InstBuilder, Value};
use cranelift_module::FuncId;
use forklift_abi::entry;
use forklift_abi::flags::{IdentFlags, reduce};
use forklift_abi::record::Lock;

use super::{Completion, Place, Recipe, Reducer, Reduction, Reductions};
use crate::emit::ir::{POINTER, WORD};
use crate::error::Result;
use crate::{Atomic, Emitter};

/// The size of an item in the list.
const CELL: usize = 2 * WORD;

impl Emitter<'_, '_> {
    pub(in crate::emit) fn combine_in_libomp(
        &mut self,
        reductions: &Reductions,
        then: Completion,
    ) -> Result<()> {
        let items = &reductions.items;
        // In the tree, libomp would call the host's combiner without its pinned register.
        let is_custom = |item: &Reduction| matches!(item.reducer.recipe, Recipe::Custom(..));
        let needs_register = self.has_pinned_register() && items.iter().any(is_custom);
        let may_wait = then != Completion::Nowait && !self.can_team_be_left() && !needs_register;
        // The blocking form has a barrier of its own, which only tools have a use for.
        let is_blocking = may_wait && then == Completion::Barrier && self.is_traced();
        let (begin, end) = match is_blocking {
            true => (&entry::REDUCE, &entry::END_REDUCE),
            false => (&entry::REDUCE_NOWAIT, &entry::END_REDUCE_NOWAIT),
        };
        // One lock is much cheaper than an atomic update of each element of an array.
        let scalars: Option<Vec<_>> = (items.iter())
            .map(|item| item.reducer.scalar().filter(|&(_, ty)| ty != I128))
            .collect();
        let mut flags = IdentFlags::KMPC;
        flags.set(IdentFlags::ATOMIC_REDUCE, scalars.is_some());

        let (list, size) = (self.reduction_list(items)?, items.len() * CELL);
        let combiner = may_wait.then(|| self.combiner(items)).transpose()?;
        let lock = self.lock(Lock::REDUCTION)?;
        let call = self.invoke_as(
            flags,
            begin,
            &[&items.len(), &size, &list, &combiner, &lock],
        )?;
        let method = self.builder.inst_results(call)[0];
        let is = |this: &mut Self, code| (this.ins()).icmp_imm_s(IntCC::Equal, method, code as i64);

        let is_plain = is(self, reduce::PLAIN);
        self.if_then(is_plain, |this| {
            for (index, item) in items.iter().enumerate() {
                let (_, copy) = this.listed(item.reducer, list, index);
                this.combine(&item.reducer, item.original, copy)?;
            }
            this.invoke_as(flags, end, &[&lock]).map(drop)
        })?;
        if let Some(scalars) = scalars {
            let is_atomic = is(self, reduce::ATOMIC);
            self.if_then(is_atomic, |this| {
                for (index, (item, (operator, ty))) in items.iter().zip(scalars).enumerate() {
                    let original = Atomic::new(ty, this.address_of(item.original)?);
                    let copy = this.load(ty, list, index * CELL);
                    this.update(original, operator, copy)?;
                }
                if is_blocking {
                    this.invoke_as(flags, end, &[&lock])?;
                }
                Ok(())
            })?;
        }
        Ok(())
    }

    fn reduction_list(&mut self, items: &[Reduction]) -> Result<Value> {
        let list = self.slot(items.len() * CELL, CELL);
        for (offset, item) in (0..).step_by(CELL).zip(items) {
            let first = match item.reducer.scalar() {
                Some((_, ty)) => self.read(item.private, ty),
                None => self.address_of(item.private)?,
            };
            self.store(first, list, offset);
            if let Some(count) = item.reducer.count {
                self.store(count, list, offset + WORD);
            }
        }
        Ok(list)
    }

    /// Item `index` of a list, and its reducer in terms of the current function.
    fn listed(&mut self, reducer: Reducer, list: Value, index: usize) -> (Reducer, Place) {
        let offset = index * CELL;
        let address = match reducer.scalar() {
            Some(_) => self.ins().iadd_imm_s(list, offset as i64),
            None => self.load(POINTER, list, offset),
        };
        let count = reducer.count.map(|_| self.load(I64, list, offset + WORD));
        (reducer.with_count(count), address.into())
    }

    /// The function that folds one list into another. Reductions of the same shape share it.
    fn combiner(&mut self, items: &[Reduction]) -> Result<FuncId> {
        let shape: Vec<_> = (items.iter().map(|item| &item.reducer))
            .map(|item| (item.recipe, item.scalar().is_some(), item.count.is_some()))
            .collect();
        if let Some(&combiner) = self.omp.combiners.get(&shape) {
            return Ok(combiner);
        }
        let combiner = self.helper("combine", [POINTER; 2], |helper, [into, from]| {
            for (index, item) in items.iter().enumerate() {
                let (reducer, into) = helper.listed(item.reducer, into, index);
                let (_, from) = helper.listed(item.reducer, from, index);
                helper.combine(&reducer, into, from)?;
            }
            Ok(())
        })?;
        self.omp.combiners.insert(shape, combiner);
        Ok(combiner)
    }
}
