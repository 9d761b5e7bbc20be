//! `taskloop`: one task as a pattern, which the runtime copies with different bounds.

use std::mem::offset_of;

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::{I32, I64};
use cranelift_codegen::ir::{InstBuilder, Value};
use forklift_abi::entry;
use forklift_abi::flags::taskloop;
use forklift_abi::record::LoopTask;

use super::TaskShape;
use super::at_once::Split;
use crate::emit::clauses;
use crate::error::Result;
use crate::{Construct, Emitter, Nest, Outlined, Reducer, Task};

/// The loops and clauses of [`Emitter::taskloop`].
#[derive(Clone, Debug)]
pub struct Taskloop {
    nest: Nest,
    task: Task,
    grainsize: Option<Value>,
    num_tasks: Option<Value>,
    is_strict: bool,
    is_nogroup: bool,
    reductions: Vec<(Reducer, Value)>,
}

impl Taskloop {
    /// Splits `nest` into tasks with the clauses of `task`, which has no dependence or event.
    pub fn new(nest: impl Into<Nest>, task: Task) -> Self {
        Self {
            nest: nest.into(),
            task,
            grainsize: None,
            num_tasks: None,
            is_strict: false,
            is_nogroup: false,
            reductions: Vec::new(),
        }
    }

    clauses! {
        /// Gives each task at least this many iterations, and fewer than twice as many.
        grainsize(iterations: Value) => grainsize = Some(iterations);
        /// Makes this many tasks, or one for each iteration if those are fewer.
        num_tasks(count: Value) => num_tasks = Some(count);
        /// Gives every task but the last exactly the grain size.
        strict() => is_strict = true;
        /// Does not wait for the tasks.
        nogroup() => is_nogroup = true;
    }

    /// Reduces the item at `address`, which the body reaches through
    /// [`in_reduction`](Emitter::in_reduction).
    #[must_use]
    pub fn reduce(mut self, reducer: Reducer, address: Value) -> Self {
        self.reductions.push((reducer, address));
        self
    }
}

impl Emitter<'_, '_> {
    /// Runs a loop nest as tasks, and waits for them and their descendants.
    ///
    /// ```
    /// # use forklift_codegen::{*, cranelift_codegen::ir::Value};
    /// # fn example(omp: &mut Emitter, count: Value, grain: Value) -> Result<(), Error> {
    /// let tasks = omp.taskloop(Taskloop::new(count, Task::new()).grainsize(grain), &[])?;
    /// omp.outline(tasks, |omp, body| {
    ///     let each = omp.begin_serial(Serial::new(body.nest()?))?;
    ///     // Iteration `each.index()`.
    ///     omp.end_loop(each)
    /// })?;
    /// # Ok(()) }
    /// ```
    pub fn taskloop(&mut self, taskloop: Taskloop, captures: &[Value]) -> Result<Outlined> {
        self.admit(Construct::Taskloop)?;
        let Taskloop { nest, task, .. } = &taskloop;
        let is_ordered = task.event.is_some() || !task.dependences.is_empty();
        self.forbid(is_ordered, "`depend` or `detach`")?;
        let is_unwaited = taskloop.is_nogroup && !taskloop.reductions.is_empty();
        self.forbid(is_unwaited, "a reduction and `nogroup`")?;
        let (kind, amount) = match (taskloop.grainsize, taskloop.num_tasks) {
            (None, None) => (taskloop::DEFAULT, None),
            (None, count) => (taskloop::NUM_TASKS, count),
            (grainsize, count) => {
                self.forbid(count.is_some(), "both `grainsize` and `num_tasks`")?;
                (taskloop::GRAINSIZE, grainsize)
            }
        };
        let amount = self.clause(amount, I64, "grain size or task count")?;
        let amount = amount.map(|amount| self.at_least(amount, 1));
        let space = self.space(nest)?;
        let captures = &self.with_pinned_register(captures);
        let shape = self.task_shape(captures, &task.objects, Some(nest))?;

        self.hold_gtid()?;
        let group = (!taskloop.is_nogroup).then(|| self.open_taskgroup(&taskloop.reductions));
        let group = group.transpose()?;
        self.lend_shares(captures);
        let iterations = [space.start.unwrap_or_else(|| self.word(0)), space.length];
        let split = Split {
            kind,
            amount,
            is_strict: taskloop.is_strict,
        };
        let outlined = match self.has_libomp() {
            true => self.submit_loop(task, &shape, captures, iterations, split)?,
            false => self.run_loop_at_once(task, &shape, captures, iterations, split)?,
        };
        if let Some(group) = group {
            self.end_taskgroup(&group)?;
        }
        Ok(outlined)
    }

    /// Has libomp make the tasks, which have `length` iterations in all, from `first`.
    fn submit_loop(
        &mut self,
        task: &Task,
        shape: &TaskShape,
        captures: &[Value],
        [first, length]: [Value; 2],
        split: Split,
    ) -> Result<Outlined> {
        let (outlined, pattern, _) = self.allocate_task(task, shape, captures)?;
        let end = self.ins().iadd(first, length);
        let last = self.ins().iadd_imm_s(end, -1);
        let [lower, upper] = [
            (first, offset_of!(LoopTask, lower)),
            (last, offset_of!(LoopTask, upper)),
        ]
        .map(|(bound, offset)| {
            self.store(bound, pattern, offset);
            self.ins().iadd_imm_s(pattern, offset as i64)
        });
        let is_deferred = match task.condition {
            Some(condition) => {
                let is_true = self.ins().icmp_imm_s(IntCC::NotEqual, condition, 0);
                self.ins().uextend(I32, is_true)
            }
            None => self.ins().iconst(I32, 1),
        };
        let duplicate = self.task_duplicator(shape)?;
        let (step, nogroup, strict) = (1, 1, i32::from(split.is_strict));
        self.invoke(
            &entry::TASKLOOP_5,
            &[
                &pattern,
                &is_deferred,
                &lower,
                &upper,
                &step,
                &nogroup,
                &split.kind,
                &split.amount,
                &strict,
                &duplicate,
            ],
        )?;
        Ok(outlined)
    }
}
