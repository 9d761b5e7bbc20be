//! Reductions over a team, or within one thread.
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

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::{I64, I128};
use cranelift_codegen::ir::{InstBuilder, Value};
use cranelift_module::FuncId;
use forklift_abi::entry;
use forklift_abi::flags::{IdentFlags, reduce};
use forklift_abi::record::Lock;

use super::{Operator, Place, Reducer, TaskReductions};
use crate::emit::clauses;
use crate::emit::ir::{POINTER, WORD};
use crate::error::Result;
use crate::{Atomic, Emitter};

/// The size of an item in the list.
const CELL: usize = 2 * WORD;
/// The critical section in which the teams of a league combine.
const LEAGUE_LOCK: &str = ".league";

/// One item of a `reduction` clause.
///
/// The host provides the private copy, and uses it for the item inside the construct. The emitter
/// initialises it at the start, and at the end combines it into the original and destroys it.
///
/// ```
/// # use forklift_codegen::{*, cranelift_codegen::ir::{types::I64, InstBuilder, Value}};
/// # fn example(omp: &mut Emitter, count: Value, total: Value) -> Result<(), Error> {
/// let sum = omp.builder().declare_var(I64);
/// let reduction = Reduction::new(Reducer::new(Operator::Add, I64), sum, total);
/// let each = omp.begin_for(For::new(count).reduce(reduction))?;
/// let builder = omp.builder();
/// let old = builder.use_var(sum);
/// let new = builder.ins().iadd(old, each.index());
/// builder.def_var(sum, new);
/// omp.end_loop(each)?;
/// # Ok(()) }
/// ```
#[derive(Clone, Copy, Debug)]
pub struct Reduction {
    pub(in crate::emit) reducer: Reducer,
    pub(in crate::emit) private: Place,
    pub(in crate::emit) original: Place,
    has_tasks: bool,
}

impl Reduction {
    /// Only a built-in scalar can be in a `Variable`, and its `original` only on a
    /// [`Serial`](crate::Serial) loop, as other threads can't reach a variable.
    pub fn new(reducer: Reducer, private: impl Into<Place>, original: impl Into<Place>) -> Self {
        Self {
            reducer,
            private: private.into(),
            original: original.into(),
            has_tasks: false,
        }
    }

    clauses! {
        /// The `task` modifier: tasks made inside the construct may take part, by passing the
        /// address of the private copy to [`in_reduction`](Emitter::in_reduction).
        with_tasks() => has_tasks = true;
    }

    pub(in crate::emit) fn has_tasks(&self) -> bool {
        self.has_tasks
    }

    /// Whether starting it involves the whole team.
    pub(in crate::emit) fn starts_together(&self) -> bool {
        self.has_tasks || self.reducer.reads_original
    }
}

/// The reductions of an open construct.
#[derive(Clone, Debug, Default)]
pub(in crate::emit) struct Reductions {
    items: Vec<Reduction>,
    tasks: Option<TaskReductions>,
}

impl Reductions {
    pub fn is_empty(&self) -> bool {
        self.items.is_empty()
    }
}

impl Emitter<'_, '_> {
    pub(in crate::emit) fn expect_reductions(
        &mut self,
        items: &[Reduction],
        is_shared: bool,
    ) -> Result<()> {
        for item in items {
            self.expect_item(&item.reducer, item.private, "private copy")?;
            self.expect_item(&item.reducer, item.original, "original")?;
            if is_shared && matches!(item.original, Place::Variable(_)) {
                return Err(self.bad_operand("original", "in memory, for the team to reach it"));
            }
            if item.has_tasks && matches!(item.private, Place::Variable(_)) {
                return Err(self.bad_operand("private copy", "in memory, for tasks to reach it"));
            }
            self.forbid(item.has_tasks && !is_shared, "a reduction with tasks")?;
        }
        Ok(())
    }

    pub(in crate::emit) fn begin_reductions(
        &mut self,
        items: Vec<Reduction>,
        is_worksharing: bool,
    ) -> Result<Reductions> {
        use crate::Construct::{For, Scope, Sections};
        use Operator::{Add, Max, Min, Mul};
        for item in &items {
            let identity = self.initialise(&item.reducer, item.private, item.original)?;
            if let (Some(identity), Some((Add | Mul | Min | Max, ty))) =
                (identity, item.reducer.scalar())
                && ty.is_float()
            {
                self.hint(|hints| hints.accumulator(identity));
            }
        }
        let has_team = matches!(self.construct, For | Sections | Scope) && !self.is_league();
        if has_team && items.iter().any(|item| item.reducer.reads_original) {
            self.invoke_as(IdentFlags::BARRIER_IMPLICIT, &entry::BARRIER, &[])?;
        }
        let with_tasks: Vec<_> = items.iter().copied().filter(Reduction::has_tasks).collect();
        let tasks = (!with_tasks.is_empty())
            .then(|| self.begin_team_taskgroup(&with_tasks, is_worksharing))
            .transpose()?;
        Ok(Reductions { items, tasks })
    }

    /// Combines the private copies into originals that no other thread touches.
    pub(in crate::emit) fn reduce_alone(&mut self, reductions: &Reductions) -> Result<()> {
        for item in &reductions.items {
            self.combine(&item.reducer, item.original, item.private)?;
        }
        self.destroy_copies(reductions)
    }

    /// Ends reductions without combining them.
    pub(in crate::emit) fn abandon_reductions(&mut self, reductions: &Reductions) -> Result<()> {
        if let Some(tasks) = &reductions.tasks {
            self.end_taskgroup(tasks)?;
        }
        self.destroy_copies(reductions)
    }

    fn destroy_copies(&mut self, reductions: &Reductions) -> Result<()> {
        (reductions.items.iter()).try_for_each(|item| self.destroy(&item.reducer, item.private))
    }

    /// Combines the team's private copies. The result is complete after the next barrier.
    pub(in crate::emit) fn reduce_team(
        &mut self,
        reductions: &Reductions,
        is_nowait: bool,
    ) -> Result<()> {
        let items = &reductions.items;
        if items.is_empty() {
            return Ok(());
        }
        self.hold_gtid()?;
        if let Some(tasks) = &reductions.tasks {
            self.end_taskgroup(tasks)?;
        }
        if self.is_league() {
            return self.reduce_league(reductions);
        }
        // The blocking form has a barrier of its own, which only tools have a use for.
        let is_blocking = !is_nowait && !self.is_tuned();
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
        let (combiner, lock) = (self.combiner(items)?, self.lock(Lock::REDUCTION)?);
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
        self.destroy_copies(reductions)
    }

    /// Teams take turns under a lock. In its tree, libomp 19 may take a team's first thread for a
    /// worker and stop in an assertion.
    fn reduce_league(&mut self, reductions: &Reductions) -> Result<()> {
        let lock = self.lock(LEAGUE_LOCK)?;
        self.invoke(&entry::CRITICAL, &[&lock])?;
        self.reduce_alone(reductions)?;
        self.invoke(&entry::END_CRITICAL, &[&lock])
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
