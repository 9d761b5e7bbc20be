//! Tasks without libomp. Each runs as it is made, so program order meets every dependence and there
//! is never a task to wait for.
//!
//! ```text
//! task = storage laid out as libomp's; fill it; body(0, task); destroy its objects
//! ```

use std::mem::offset_of;
use std::ops::Range;

use cranelift_codegen::ir::{InstBuilder, Value};
use forklift_abi::flags::taskloop;
use forklift_abi::record::LoopTask;

use super::TaskShape;
use crate::emit::ir::WORD;
use crate::error::Result;
use crate::{Emitter, Outlined, Task};

/// A larger task is on the heap, as it would be with libomp.
const MOST_IN_FRAME: usize = 4096;

/// How a taskloop is cut into tasks.
#[derive(Clone, Copy)]
pub(super) struct Split {
    /// One of the codes in [`taskloop`].
    pub kind: i32,
    /// The grain size or the number of tasks, which is positive.
    pub amount: Option<Value>,
    pub is_strict: bool,
}

impl Emitter<'_, '_> {
    /// Declares a task's body and runs it. A task of a taskloop has its `iterations`.
    pub(super) fn run_at_once(
        &mut self,
        clauses: &Task,
        shape: &TaskShape,
        captures: &[Value],
        iterations: Option<Range<Value>>,
    ) -> Result<Outlined> {
        if clauses.event.is_some() {
            return Err(self.unsupported());
        }
        let outlined = self.declare_task(clauses, shape)?;
        let in_frame = shape.fixed_size().filter(|&size| size <= MOST_IN_FRAME);
        let task = match in_frame {
            Some(size) => self.slot(size, WORD),
            None => {
                let size = self.task_size(shape);
                self.heap(size, WORD)?
            }
        };
        if let Some(Range { start, end }) = iterations {
            let last = self.ins().iadd_imm_s(end, -1);
            self.store(start, task, offset_of!(LoopTask, lower));
            self.store(last, task, offset_of!(LoopTask, upper));
        }
        self.fill_task(shape, task, captures)?;
        let gtid = self.gtid()?;
        self.call_function(outlined.id(), &[gtid, task]);
        self.destroy_objects(shape, task)?;
        if in_frame.is_none() {
            self.free(task)?;
        }
        Ok(outlined)
    }

    /// Runs the tasks of a taskloop in order. They have `length` iterations in all, from `first`.
    pub(super) fn run_loop_at_once(
        &mut self,
        clauses: &Task,
        shape: &TaskShape,
        captures: &[Value],
        [first, length]: [Value; 2],
        split: Split,
    ) -> Result<Outlined> {
        let grain = split.amount.filter(|_| split.kind == taskloop::GRAINSIZE);
        let exact_grain = grain.filter(|_| split.is_strict);
        let wanted = match (grain, split.amount) {
            (Some(grain), _) if split.is_strict => self.divide_up(length, grain),
            (Some(grain), _) => {
                let whole_grains = self.ins().udiv(length, grain);
                self.at_least(whole_grains, 1)
            }
            (None, Some(count)) => count,
            (None, None) => self.word(1),
        };
        let (zero, count) = (self.word(0), self.ins().umin(wanted, length));
        let tasks = self.open_counted(zero, count);
        let part = match exact_grain {
            Some(grain) => {
                let start = self.ins().imul(tasks.index, grain);
                let end = self.ins().iadd(start, grain);
                start..self.ins().umin(end, length)
            }
            None => self.block_of(length, tasks.index, count),
        };
        let part = self.ins().iadd(first, part.start)..self.ins().iadd(first, part.end);
        let outlined = self.run_at_once(clauses, shape, captures, Some(part))?;
        self.close_counted(tasks);
        Ok(outlined)
    }
}
