//! Reductions over tasks. The runtime keeps a copy for each thread, and calls back to initialise,
//! combine and destroy them.
//!
//! The callbacks get no length. They run inside the calls that start and end the group, on the
//! calling thread, so a run-time length is lent to them in a per-thread variable.
//!
//! The runtime finds an item by its address. Under the `task` modifier that is each thread's private
//! copy, but a task in another function can only name the original. So such an item has a second
//! record, for the original's address, whose copies are folded into a private one too.
//!
//! Without libomp each task runs at once on its maker's thread, and updates the item itself.

use std::mem::offset_of;

use cranelift_codegen::ir::types::{I32, I64};
use cranelift_codegen::ir::{InstBuilder, Value};
use cranelift_codegen::settings::TlsModel;
use cranelift_module::{DataId, FuncId};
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
    /// The words that callbacks need, and the variable that they find each in.
    loans: Vec<(Lent, Value)>,
    /// For the group of a `task` modifier, whether it is on a worksharing construct.
    modifier: Option<i32>,
}

/// A word of which each thread has a copy.
#[derive(Clone, Copy, Debug)]
enum Lent {
    ThreadLocal(DataId),
    /// libomp keeps the address of its cache until the process ends, and then writes there. So this
    /// is only for code that is no shared library, and for a JIT's.
    Cached(ThreadPrivate),
}

/// Where a callback finds the number of elements.
#[derive(Clone, Copy)]
enum Length {
    Single,
    Constant(i64),
    Lent(Lent),
}

impl Emitter<'_, '_> {
    /// In the body of a task, the address of the copy to update in place of `item`.
    ///
    /// `item` is the address that an enclosing [taskgroup](crate::Taskgroup::reduce) or
    /// [taskloop](crate::Taskloop::reduce) reduces, the private copy or the original of a reduction
    /// [with tasks](Reduction::with_tasks), or what this call gave to the task's parent.
    pub fn in_reduction(&mut self, reducer: Reducer, item: Value) -> Result<Value> {
        self.admit(Construct::InReduction)?;
        self.expect_item(&reducer.with_count(None), item.into(), "item")?;
        if !self.has_libomp() {
            return Ok(item);
        }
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
        let mut group = TaskReductions::default();
        if !self.has_libomp() {
            return Ok(group);
        }
        self.hold_gtid()?;
        self.invoke(&entry::TASKGROUP, &[])?;
        if !items.is_empty() {
            let items = items
                .iter()
                .map(|&(reducer, item)| Reduction::new(reducer, item, item));
            let items: Vec<_> = items.collect();
            let (count, records) = self.task_reduction_records(&items, &mut group)?;
            self.lending(&group, |this| {
                this.invoke(&entry::TASKRED_INIT, &[&count, &records])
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
            loans: Vec::new(),
            modifier: Some(is_worksharing.into()),
        };
        let (count, records) = self.task_reduction_records(items, &mut group)?;
        self.lending(&group, |this| {
            let init = &entry::TASKRED_MODIFIER_INIT;
            this.invoke(init, &[&group.modifier, &count, &records])
        })?;
        Ok(group)
    }

    pub(in crate::emit) fn end_taskgroup(&mut self, group: &TaskReductions) -> Result<()> {
        self.reclaim_shares()?;
        if !self.has_libomp() {
            return Ok(());
        }
        self.lending(group, |this| match group.modifier {
            Some(kind) => this.invoke(&entry::TASK_REDUCTION_MODIFIER_FINI, &[&kind]),
            None => this.invoke(&entry::END_TASKGROUP, &[]),
        })
    }

    /// Sets the lent words around `call`. While it waits, the thread may run a task that ends the
    /// same kind of group, so the old values are put back.
    fn lending(
        &mut self,
        group: &TaskReductions,
        call: impl FnOnce(&mut Self) -> Result<()>,
    ) -> Result<()> {
        let mut saved = Vec::new();
        for &(variable, word) in &group.loans {
            let address = self.lent_address(variable)?;
            saved.push((self.load(I64, address, 0), address));
            self.store(word, address, 0);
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

    fn lend(&mut self, word: Value, group: &mut TaskReductions) -> Result<Lent> {
        let flags = self.module.isa().flags();
        let is_thread_local = flags.is_pic() && flags.tls_model() != TlsModel::None;
        let data = self.module.declare_anonymous_data(true, is_thread_local)?;
        let data = self.define_zeroed(data, WORD)?;
        let variable = match is_thread_local {
            true => Lent::ThreadLocal(data),
            false => Lent::Cached(ThreadPrivate::new(data, WORD as u64)),
        };
        group.loans.push((variable, word));
        Ok(variable)
    }

    fn lent_address(&mut self, variable: Lent) -> Result<Value> {
        match variable {
            Lent::ThreadLocal(data) => {
                let symbol = self.module.declare_data_in_func(data, self.builder.func);
                Ok(self.ins().tls_value(POINTER, symbol))
            }
            Lent::Cached(variable) => self.own_copy(variable),
        }
    }

    fn lent_word(&mut self, variable: Lent) -> Result<Value> {
        let address = self.lent_address(variable)?;
        Ok(self.load(I64, address, 0))
    }

    /// Returns the number of the records, and their address.
    fn task_reduction_records(
        &mut self,
        items: &[Reduction],
        group: &mut TaskReductions,
    ) -> Result<(usize, Value)> {
        let count = items.len() * (1 + usize::from(group.modifier.is_some()));
        let records = self.slot(count * size_of::<TaskReduction>(), WORD);
        let pinned = self.pinned_register().map(|value| self.lend(value, group));
        let (pinned, mut start) = (pinned.transpose()?, 0);
        for item in items {
            let reducer = item.reducer;
            let length = match reducer.count.map(|count| (count, self.constant(count))) {
                None => Length::Single,
                Some((_, Some(known))) => Length::Constant(known),
                Some((count, None)) => Length::Lent(self.lend(count, group)?),
            };
            let initialise = self.callback("initialise", pinned, |f, [copy, original]| {
                let (reducer, copy) = f.callback_operands(reducer, length, copy)?;
                f.initialise(&reducer, copy.into(), original.into())
                    .map(drop)
            })?;
            let destroy = reducer.destructor.map(|_| {
                self.callback("destroy", pinned, |f, [copy]| {
                    let (reducer, copy) = f.callback_operands(reducer, length, copy)?;
                    f.destroy(&reducer, copy.into())
                })
            });
            let destroy = destroy.transpose()?;
            let size = self.size_in_bytes(reducer.stride(), reducer.count);
            let padding = reducer.align().saturating_sub(TaskReduction::COPY_ALIGN);
            let size = self.ins().iadd_imm_s(size, padding as i64);
            let size = self.at_least(size, 1);

            let (private, original) = (
                self.address_of(item.private)?,
                self.address_of(item.original)?,
            );
            let mut keys = vec![(private, None)];
            if group.modifier.is_some() {
                keys.push((original, Some(self.lend(private, group)?)));
            }
            for (key, target) in keys {
                let combine = self.callback("combine", pinned, |f, [key, copy]| {
                    let target = target.map_or(Ok(key), |target| f.lent_word(target))?;
                    let (reducer, copy) = f.callback_operands(reducer, length, copy)?;
                    f.combine(&reducer, target.into(), copy.into())
                })?;
                let fields: [(usize, &dyn Argument); 6] = [
                    (offset_of!(TaskReduction, shared), &key),
                    (offset_of!(TaskReduction, original), &original),
                    (offset_of!(TaskReduction, size), &size),
                    (offset_of!(TaskReduction, initialise), &initialise),
                    (offset_of!(TaskReduction, destroy), &destroy),
                    (offset_of!(TaskReduction, combine), &combine),
                ];
                for (offset, field) in fields {
                    let value = field.value(self, POINTER);
                    self.store(value, records, start + offset);
                }
                self.store_constant(I32, 0, records, start + offset_of!(TaskReduction, lazy));
                start += size_of::<TaskReduction>();
            }
        }
        Ok((count, records))
    }

    /// A helper that takes `N` addresses, and runs with the `pinned` register of the group's maker.
    fn callback<const N: usize>(
        &mut self,
        role: &str,
        pinned: Option<Lent>,
        body: impl FnOnce(&mut Emitter, [Value; N]) -> Result<()>,
    ) -> Result<FuncId> {
        self.helper(role, [POINTER; N], |helper, parameters| {
            let pinned = pinned.map(|it| helper.lent_word(it)).transpose()?;
            helper.while_pinned(pinned, |helper| body(helper, parameters))
        })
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
            Length::Lent(variable) => Some(self.lent_word(variable)?),
        };
        Ok((reducer.with_count(count), self.aligned_copy(&reducer, copy)))
    }
}
