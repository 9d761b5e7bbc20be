//! Reductions over a team, or within one thread.

use forklift_abi::flags::IdentFlags;

use super::{Operator, Place, Reducer, TaskReductions};
use crate::Emitter;
use crate::emit::clauses;
use crate::error::Result;
use crate::offload::Hook;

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

    /// Whether it goes wrong if only some of the team take part.
    pub(in crate::emit) fn needs_whole_team(&self) -> bool {
        self.has_tasks || self.reducer.reads_original
    }
}

/// The reductions of an open construct.
#[derive(Clone, Debug, Default)]
pub(in crate::emit) struct Reductions {
    pub items: Vec<Reduction>,
    tasks: Option<TaskReductions>,
}

impl Reductions {
    /// Whether no thread may combine before all have made their copies.
    pub fn reads_originals(&self) -> bool {
        self.items.iter().any(|item| item.reducer.reads_original)
    }
}

/// What follows a reduction, and so whether the team may wait in it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::emit) enum Completion {
    /// The construct's barrier.
    Barrier,
    /// The end of the team's body.
    Join,
    /// More of the thread's own work.
    Nowait,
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
        let with_tasks: Vec<_> = items.iter().copied().filter(Reduction::has_tasks).collect();
        // A lone thread runs each task at once, on its own copy.
        if !with_tasks.is_empty() && self.is_on_gpu() {
            Hook::Exclusive.call(self, &[])?;
        }
        let tasks = (!with_tasks.is_empty() && !self.is_alone() && !self.is_on_gpu())
            .then(|| self.begin_team_taskgroup(&with_tasks, is_worksharing))
            .transpose()?;
        Ok(Reductions { items, tasks })
    }

    /// Combines the private copies into originals that no other thread touches.
    pub(in crate::emit) fn reduce_alone(&mut self, reductions: &Reductions) -> Result<()> {
        self.combine_copies(reductions)?;
        self.destroy_copies(reductions)
    }

    fn combine_copies(&mut self, reductions: &Reductions) -> Result<()> {
        let mut items = reductions.items.iter();
        items.try_for_each(|item| self.combine(&item.reducer, item.original, item.private))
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
        then: Completion,
    ) -> Result<()> {
        if reductions.items.is_empty() {
            return Ok(());
        }
        self.hold_gtid()?;
        if let Some(tasks) = &reductions.tasks {
            self.end_taskgroup(tasks)?;
        }
        if reductions.reads_originals() && !self.is_league() {
            (self.primitives()).barrier(self, IdentFlags::BARRIER_IMPLICIT)?;
        }
        self.primitives().combine(self, reductions, then)?;
        self.destroy_copies(reductions)
    }

    pub(in crate::emit) fn combine_under_lock(
        &mut self,
        reductions: &Reductions,
        lock: &str,
    ) -> Result<()> {
        self.primitives().acquire(self, lock, None)?;
        self.combine_copies(reductions)?;
        self.primitives().release(self, lock)
    }
}
