//! Waiting for tasks: `taskwait`, `taskgroup` and `taskyield`.

use cranelift_codegen::ir::Value;
use forklift_abi::entry;

use crate::emit::clauses;
use crate::emit::structured::Structured;
use crate::error::Result;
use crate::{Construct, Dependence, Emitter, Reducer, Region, Task};

/// The clauses of [`Emitter::taskwait_for`].
#[derive(Clone, Debug, Default)]
pub struct Taskwait {
    dependences: Vec<Dependence>,
    is_nowait: bool,
}

impl Taskwait {
    /// A wait that has no dependence yet.
    pub fn new() -> Self {
        Self::default()
    }

    /// Waits for the tasks that a task with this dependence would wait for.
    #[must_use]
    pub fn depend(mut self, dependence: Dependence) -> Self {
        self.dependences.push(dependence);
        self
    }

    clauses! {
        /// Only orders later tasks after those, as an empty task would.
        nowait() => is_nowait = true;
    }
}

/// The clauses of [`Emitter::begin_taskgroup`].
#[derive(Clone, Debug, Default)]
pub struct Taskgroup {
    reductions: Vec<(Reducer, Value)>,
}

impl Taskgroup {
    /// A group without reductions.
    pub fn new() -> Self {
        Self::default()
    }

    /// `task_reduction`: reduces the item at `address`, which the group's tasks reach through
    /// [`in_reduction`](Emitter::in_reduction).
    #[must_use]
    pub fn reduce(mut self, reducer: Reducer, address: Value) -> Self {
        self.reductions.push((reducer, address));
        self
    }
}

impl Emitter<'_, '_> {
    /// Waits for the tasks that the current task has made, but not for theirs.
    pub fn taskwait(&mut self) -> Result<()> {
        self.admit(Construct::Taskwait)?;
        self.reclaim_shares()?;
        if !self.has_libomp() {
            return Ok(());
        }
        self.invoke(&entry::TASKWAIT, &[])
    }

    /// Waits for only those of the current task's tasks that conflict with some dependences.
    ///
    /// ```
    /// # use forklift_codegen::{*, cranelift_codegen::ir::Value};
    /// # fn example(omp: &mut Emitter, result: Value) -> Result<(), Error> {
    /// omp.taskwait_for(Taskwait::new().depend(Dependence::new(DependenceKind::In, result)))?;
    /// # Ok(()) }
    /// ```
    pub fn taskwait_for(&mut self, taskwait: Taskwait) -> Result<()> {
        self.admit(Construct::Taskwait)?;
        if taskwait.is_nowait {
            let mut empty = Task::new();
            empty.dependences = taskwait.dependences;
            let outlined = self.submit(&empty, &[])?;
            return self.outline(outlined, |_, _| Ok(()));
        }
        self.expect_dependences(&taskwait.dependences)?;
        self.reclaim_shares()?;
        if !self.has_libomp() {
            return Ok(());
        }
        self.hold_gtid()?;
        self.with_dependences(&taskwait.dependences, Self::await_dependences)
    }

    /// Lets the thread run another task before it goes on with this one.
    pub fn taskyield(&mut self) -> Result<()> {
        self.admit(Construct::Taskyield)?;
        if !self.has_libomp() {
            return Ok(());
        }
        self.invoke(&entry::TASKYIELD, &[&0])
    }

    /// Starts a block whose end waits for the tasks made in it, and for all their descendants.
    ///
    /// ```
    /// # use forklift_codegen::{*, cranelift_codegen::ir::{types::I64, Value}};
    /// # fn example(omp: &mut Emitter, total: Value) -> Result<(), Error> {
    /// let sum = Reducer::new(Operator::Add, I64);
    /// let group = omp.begin_taskgroup(Taskgroup::new().reduce(sum, total))?;
    /// let task = omp.task(Task::new(), &[total])?;
    /// omp.outline(task, |omp, body| {
    ///     let copy = omp.in_reduction(sum, body.captures()[0])?;
    ///     // Add to the `i64` at `copy`.
    ///     Ok(())
    /// })?;
    /// omp.end(group)?;
    /// # Ok(()) }
    /// ```
    pub fn begin_taskgroup(&mut self, taskgroup: Taskgroup) -> Result<Region> {
        self.admit(Construct::Taskgroup)?;
        let group = self.open_taskgroup(&taskgroup.reductions)?;
        Ok(self.open_region(Structured::Taskgroup(group)))
    }
}
