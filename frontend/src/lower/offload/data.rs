//! Data regions, and the directives that only move data.

use cranelift_codegen::ir::{InstBuilder, Value, types::I64};
use cranelift_frontend::Variable;
use forklift_codegen::offload::{Device, MapKind};

use super::Result;
use super::maps::{Batch, Destination, Evaluated, runs};
use crate::ast::VarId;
use crate::ast::directive::device::{Binding, DataClauses, MapGroup};
use crate::ast::directive::{Construct, DirectiveId};
use crate::lower::{Address, FunctionLowerer, Operand, Place, scope};
use crate::types::TypeId;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Motion {
    Enter,
    Exit,
    Update,
}

/// Data to unmap on every way out of a scope.
///
/// The program may change what the list items were worked out from, so their values are kept, as
/// records of words in memory. There is one record for each combination of a group's iterators.
#[derive(Clone)]
pub(in crate::lower) struct Cleanup {
    directive: DirectiveId,
    /// Which of the directive's groups. Only one can have iterators.
    groups: std::ops::Range<usize>,
    device: Variable,
    records: Variable,
    /// Zero while nothing is mapped, as when a jump has gone past an `acc declare`.
    count: Variable,
}

impl FunctionLowerer<'_, '_> {
    pub(super) fn move_data(&mut self, clauses: &DataClauses, motion: Motion) -> Result {
        let destination = self.destination(clauses);
        if !self.parent.offload.offloads() {
            return Ok(());
        }
        let device = destination.unconditional();
        let emit = |this: &mut Self, batch: &Batch| this.move_batch(batch, motion, device);
        let mut runs: Vec<_> = runs(&clauses.maps).collect();
        if motion == Motion::Exit {
            runs.reverse();
        }
        match destination.condition {
            Some(condition) => self.when(condition, |this| this.for_each_batch(runs, &emit)),
            None => self.for_each_batch(runs, &emit),
        }
    }

    fn move_batch(&mut self, batch: &Batch, motion: Motion, device: Device) -> Result {
        let (mut omp, mut pointers) = (self.omp(), batch.pointers.iter());
        match motion {
            Motion::Enter => {
                omp.enter_data(device, &batch.maps)?;
                pointers.try_for_each(|it| omp.attach(device, it.address, it.pointee))
            }
            Motion::Exit => {
                pointers.try_for_each(|it| omp.detach(device, it.address, it.detachment))?;
                omp.exit_data(device, &batch.maps)
            }
            Motion::Update => omp.update_data(device, &batch.maps),
        }
    }

    /// Maps data, and rebinds the variables of `use_device` clauses, until the scope closes.
    pub(super) fn begin_data_region(&mut self, id: DirectiveId, clauses: &DataClauses) -> Result {
        let mut destination = self.destination(clauses);
        let first_found = clauses.maps.partition_point(|group| group.binds.is_none());
        let (held, found) = clauses.maps.split_at(first_found);
        let mut addresses: Vec<_> = found.iter().map(|group| self.scalar(group.base)).collect();
        if self.parent.offload.offloads() {
            self.hold(id, held, &mut destination)?;
            if !found.is_empty() {
                let maps = self.batch(found, destination.condition)?.maps;
                let region = self.omp().begin_data(destination.device(), &maps)?;
                addresses = region.addresses().to_vec();
                self.omp().end_data(region)?;
            }
        }
        for ((var, binding), address) in clauses.bindings().zip(addresses) {
            self.bind_to_device(var, binding, address);
        }
        Ok(())
    }

    pub(super) fn bind_to_device(&mut self, var: VarId, binding: Binding, address: Value) {
        let place = match binding {
            Binding::Address => Place::at(address, self.unit[var].ty),
            Binding::Pointer => {
                let place = self.new_local(var);
                self.store(place, Operand::Scalar(address));
                place
            }
        };
        self.rebind(var, place);
    }

    /// Maps `groups`, which are the directive's first, until the current scope closes.
    pub(super) fn hold(
        &mut self,
        directive: DirectiveId,
        groups: &[MapGroup],
        destination: &mut Destination,
    ) -> Result {
        let number = destination
            .number
            .map_or_else(|| self.omp().default_device(), Ok)?;
        destination.number = Some(number);
        let mut first = 0;
        for run in runs(groups) {
            let (records, count) = self.enter_run(run, *destination)?;
            let [device, records, count] = [number, records, count].map(|value| {
                let variable = self.builder.declare_var(self.type_of(value));
                self.builder.def_var(variable, value);
                variable
            });
            self.push_cleanup(scope::Cleanup::Device(Cleanup {
                directive,
                groups: first..first + run.len(),
                device,
                records,
                count,
            }));
            first += run.len();
        }
        Ok(())
    }

    /// Returns the address and the number of the records.
    fn enter_run(&mut self, run: &[MapGroup], to: Destination) -> Result<(Value, Value)> {
        let (iterators, size) = (&run[0].iterators, record_size(run));
        let ranges = self.iterator_steps(iterators)?;
        let [none, one] = [0, 1].map(|it| self.word(it));
        let is_wanted = to.condition.unwrap_or(one);
        let multiply = |product, count| self.builder.ins().imul(product, count);
        let count = ranges.iter().map(|range| range.count()).fold(one, multiply);
        let count = self.builder.ins().select(is_wanted, count, none);
        let records = if iterators.is_empty() {
            let storage = self.new_storage(size, WORD);
            self.pointer(storage)
        } else {
            let bytes = self.builder.ins().imul_imm_s(count, size as i64);
            self.new_scratch(bytes, WORD)
        };

        let cursor = self.builder.declare_var(I64);
        self.builder.def_var(cursor, records);
        let enter = |this: &mut Self| {
            let record = this.builder.use_var(cursor);
            let (mut next, mut batch) = (words_at(record), Batch::default());
            for group in run {
                let values = this.evaluate_group(group, None);
                for word in values.words() {
                    this.store(next(), Operand::Scalar(word));
                }
                this.add_group(&mut batch, group, &values, MapKind::empty())?;
            }
            let end = this.builder.ins().iadd_imm_s(record, size as i64);
            this.builder.def_var(cursor, end);
            this.move_batch(&batch, Motion::Enter, to.unconditional())
        };
        self.when(is_wanted, |this| this.iterate(iterators, &ranges, enter))?;
        Ok((records, count))
    }

    pub(in crate::lower) fn device_cleanup(&mut self, held: Cleanup) -> Result {
        let Construct::Device(construct) = &self.unit.directives[held.directive].construct else {
            return Ok(());
        };
        let run = &construct.clauses().maps[held.groups];
        let [device, records, count] =
            [held.device, held.records, held.count].map(|it| self.builder.use_var(it));
        let none = self.word(0);
        self.builder.def_var(held.count, none);
        self.repeat(count, |this, index| {
            let offset = (this.builder.ins()).imul_imm_s(index, record_size(run) as i64);
            let mut next = words_at(this.builder.ins().iadd(records, offset));
            let mut batch = Batch::default();
            for group in run {
                let values = Evaluated::of(group, |_| this.load(next()).scalar());
                // Data that had to be there at the start may have been deleted since.
                this.add_group(&mut batch, group, &values, MapKind::PRESENT)?;
            }
            this.move_batch(&batch, Motion::Exit, Device::new().number(device))
        })
    }
}

const WORD: u64 = 8;

fn record_size(run: &[MapGroup]) -> u64 {
    run.iter().map(Evaluated::words_in).sum::<usize>() as u64 * WORD
}

/// Gives the places of a record's words, one after another.
fn words_at(record: Value) -> impl FnMut() -> Place {
    let mut address = Address::of(record);
    move || {
        let place = Place::in_memory(address, TypeId::ULONG);
        address = address.plus(WORD);
        place
    }
}
