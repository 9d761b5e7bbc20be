//! Reductions over tasks. The runtime keeps a copy for each thread, and calls back to initialise,
//! combine and destroy them.
//!
//! The callbacks get no length. They run inside the calls that start and end the group, on the
//! calling thread, so a run-time length is lent to them in a per-thread variable.

use std::mem::offset_of;

use cranelift_codegen::ir::types::{I32, I64};
use cranelift_codegen::ir::{InstBuilder, Value};
use forklift_abi::entry;
use forklift_abi::record::TaskReduction;

use super::{Reducer, Reduction};
use crate::emit::ir::{POINTER, WORD};
use crate::emit::runtime::Argument;
use crate::error::Result;
use crate::{Construct, Emitter, ThreadPrivate};

/// What it takes to end a taskgroup.
#[derive(Clone, Debug, Default)]
pub(in crate::emit) struct TaskReductions {
    /// Each run-time length, and the variable that the callbacks find it in.
    lengths: Vec<(ThreadPrivate, Value)>,
    /// For the group of a `task` modifier, whether it is on a worksharing construct.
    modifier: Option<i32>,
}

/// Where a callback finds the number of elements.
#[derive(Clone, Copy)]
enum Length {
    Single,
    Constant(i64),
    Lent(ThreadPrivate),
}

impl Emitter<'_, '_> {
    /// In the body of a task, the address of the copy to update in place of `item`.
    ///
    /// `item` is the address that an enclosing [taskgroup](crate::Taskgroup::reduce) or
    /// [taskloop](crate::Taskloop::reduce) reduces, the private copy of a reduction
    /// [with tasks](Reduction::with_tasks), or what this call gave to the task's parent.
    pub fn in_reduction(&mut self, reducer: Reducer, item: Value) -> Result<Value> {
        self.admit(Construct::InReduction)?;
        self.expect_item(&reducer.with_count(None), item.into(), "item")?;
        let copy = self.ask(&entry::TASK_REDUCTION_GET_TH_DATA, &[&0, &item])?;
        Ok(self.aligned_copy(&reducer, copy))
    }

    /// Starts a taskgroup that reduces each of `items`, a reducer and an address.
    pub(in crate::emit) fn open_taskgroup(
        &mut self,
        items: &[(Reducer, Value)],
    ) -> Result<TaskReductions> {
        for (reducer, address) in items {
            self.expect_item(reducer, (*address).into(), "reduced item")?;
        }
        self.hold_gtid()?;
        self.invoke(&entry::TASKGROUP, &[])?;
        let mut group = TaskReductions::default();
        if !items.is_empty() {
            let items = items
                .iter()
                .map(|&(reducer, item)| Reduction::new(reducer, item, item));
            let items: Vec<_> = items.collect();
            let records = self.task_reduction_records(&items, &mut group)?;
            self.lending(&group, |this| {
                this.invoke(&entry::TASKRED_INIT, &[&items.len(), &records])
            })?;
        }
        Ok(group)
    }

    /// Starts, on every thread, a taskgroup that reduces into the threads' private copies.
    pub(super) fn begin_team_taskgroup(
        &mut self,
        items: &[Reduction],
        is_worksharing: bool,
    ) -> Result<TaskReductions> {
        self.hold_gtid()?;
        let mut group = TaskReductions {
            lengths: Vec::new(),
            modifier: Some(is_worksharing.into()),
        };
        let records = self.task_reduction_records(items, &mut group)?;
        self.lending(&group, |this| {
            let init = &entry::TASKRED_MODIFIER_INIT;
            this.invoke(init, &[&group.modifier, &items.len(), &records])
        })?;
        Ok(group)
    }

    pub(in crate::emit) fn end_taskgroup(&mut self, group: &TaskReductions) -> Result<()> {
        self.lending(group, |this| match group.modifier {
            Some(kind) => this.invoke(&entry::TASK_REDUCTION_MODIFIER_FINI, &[&kind]),
            None => this.invoke(&entry::END_TASKGROUP, &[]),
        })
    }

    /// Sets the lengths around `call`. While it waits, the thread may run a task that ends the
    /// same kind of group, so the old values are put back.
    fn lending(
        &mut self,
        group: &TaskReductions,
        call: impl FnOnce(&mut Self) -> Result<()>,
    ) -> Result<()> {
        let mut saved = Vec::new();
        for &(variable, length) in &group.lengths {
            let address = self.own_copy(variable)?;
            saved.push((self.load(I64, address, 0), address));
            self.store(length, address, 0);
        }
        call(self)?;
        for (old, address) in saved {
            self.store(old, address, 0);
        }
        Ok(())
    }

    /// A copy that needs more alignment than the runtime gives is padded, and starts further in.
    fn aligned_copy(&mut self, reducer: &Reducer, copy: Value) -> Value {
        if reducer.align() <= TaskReduction::COPY_ALIGN {
            return copy;
        }
        self.align_up(copy, reducer.align())
    }

    fn task_reduction_records(
        &mut self,
        items: &[Reduction],
        group: &mut TaskReductions,
    ) -> Result<Value> {
        let records = self.slot(items.len() * size_of::<TaskReduction>(), WORD);
        for (start, item) in (0..).step_by(size_of::<TaskReduction>()).zip(items) {
            let reducer = item.reducer;
            let length = match reducer.count.map(|count| (count, self.constant(count))) {
                None => Length::Single,
                Some((_, Some(known))) => Length::Constant(known),
                Some((count, None)) => {
                    let data = self.module.declare_anonymous_data(true, false)?;
                    let variable = ThreadPrivate::new(self.define_zeroed(data, WORD)?, WORD as u64);
                    group.lengths.push((variable, count));
                    Length::Lent(variable)
                }
            };
            let initialise = self.helper("initialise", [POINTER; 2], |f, [copy, original]| {
                let (reducer, copy) = f.callback_operands(reducer, length, copy)?;
                f.initialise(&reducer, copy.into(), original.into())
                    .map(drop)
            })?;
            let combine = self.helper("combine", [POINTER; 2], |f, [shared, copy]| {
                let (reducer, copy) = f.callback_operands(reducer, length, copy)?;
                f.combine(&reducer, shared.into(), copy.into())
            })?;
            let destroy = reducer.destructor.map(|_| {
                self.helper("destroy", [POINTER], |f, [copy]| {
                    let (reducer, copy) = f.callback_operands(reducer, length, copy)?;
                    f.destroy(&reducer, copy.into())
                })
            });
            let size = self.size_in_bytes(reducer.stride(), reducer.count);
            let padding = reducer.align().saturating_sub(TaskReduction::COPY_ALIGN);
            let size = self.ins().iadd_imm_s(size, padding as i64);
            let fields: [(usize, &dyn Argument); 6] = [
                (
                    offset_of!(TaskReduction, shared),
                    &self.address_of(item.private)?,
                ),
                (
                    offset_of!(TaskReduction, original),
                    &self.address_of(item.original)?,
                ),
                (offset_of!(TaskReduction, size), &self.at_least(size, 1)),
                (offset_of!(TaskReduction, initialise), &initialise),
                (offset_of!(TaskReduction, destroy), &destroy.transpose()?),
                (offset_of!(TaskReduction, combine), &combine),
            ];
            for (offset, field) in fields {
                let value = field.value(self, POINTER);
                self.store(value, records, start + offset);
            }
            self.store_constant(I32, 0, records, start + offset_of!(TaskReduction, lazy));
        }
        Ok(records)
    }

    /// The reducer in terms of a callback, and where the runtime's `copy` really starts.
    fn callback_operands(
        &mut self,
        reducer: Reducer,
        length: Length,
        copy: Value,
    ) -> Result<(Reducer, Value)> {
        let count = match length {
            Length::Single => None,
            Length::Constant(count) => Some(self.word(count)),
            Length::Lent(variable) => {
                let address = self.own_copy(variable)?;
                Some(self.load(I64, address, 0))
            }
        };
        Ok((reducer.with_count(count), self.aligned_copy(&reducer, copy)))
    }
}
