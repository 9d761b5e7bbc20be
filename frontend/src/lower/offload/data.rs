//! Data regions, and the directives that only move data.

use cranelift_codegen::ir::{InstBuilder, Value, types::I64};
use forklift_codegen::offload::{Map, MapKind};

use super::Result;
use super::maps::{Destination, Evaluated, batches};
use crate::ast::VarId;
use crate::lower::{Address, FunctionLowerer, Operand, Place, scope};
use crate::openmp::offload::{AttachAction, Binding, DataClauses, MapGroup};
use crate::openmp::{Construct, DirectiveId};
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
    destination: Destination,
    records: Value,
    count: Value,
}

impl FunctionLowerer<'_, '_> {
    pub(super) fn move_data(&mut self, clauses: &DataClauses, motion: Motion) -> Result {
        let destination = self.destination(clauses);
        if !self.parent.offload.offloads() {
            return Ok(());
        }
        let device = destination.unconditional();
        let emit = |this: &mut Self, maps: &[Map]| match motion {
            Motion::Enter => this.omp().enter_data(device, maps),
            Motion::Exit => this.omp().exit_data(device, maps),
            Motion::Update => this.omp().update_data(device, maps),
        };
        let repoint = |this: &mut Self| {
            let lone = clauses.maps.iter().filter(|group| group.items.is_empty());
            for attachment in lone.filter_map(|group| group.attachment) {
                let pointer = this.scalar(attachment.pointer);
                match attachment.action {
                    AttachAction::Detach => this.omp().detach(device, pointer)?,
                    _ => this.omp().attach(device, pointer)?,
                }
            }
            Ok(())
        };
        let always = self.word(1);
        self.when(destination.condition.unwrap_or(always), |this| {
            if motion == Motion::Exit {
                repoint(this)?;
                return this.for_each_batch(batches(&clauses.maps).rev(), &emit);
            }
            this.for_each_batch(batches(&clauses.maps), &emit)?;
            repoint(this)
        })
    }

    /// Maps data, and rebinds the variables of `use_device` clauses, until the current scope closes.
    pub(super) fn begin_data_region(&mut self, id: DirectiveId, clauses: &DataClauses) -> Result {
        let mut destination = self.destination(clauses);
        let first_found = clauses.maps.partition_point(|group| group.binds.is_none());
        let (held, found) = clauses.maps.split_at(first_found);
        let mut addresses: Vec<_> = found.iter().map(|group| self.scalar(group.base)).collect();
        if self.parent.offload.offloads() {
            self.hold(id, held, &mut destination)?;
            if !found.is_empty() {
                let maps = self.group_maps(found, destination.condition)?;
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
        if destination.number.is_none() {
            destination.number = Some(self.omp().default_device()?);
        }
        let mut first = 0;
        for batch in batches(groups) {
            let (records, count) = self.enter_batch(batch, *destination)?;
            self.push_cleanup(scope::Cleanup::Device(Cleanup {
                directive,
                groups: first..first + batch.len(),
                destination: *destination,
                records,
                count,
            }));
            first += batch.len();
        }
        Ok(())
    }

    /// Returns the address and the number of the records.
    fn enter_batch(&mut self, batch: &[MapGroup], to: Destination) -> Result<(Value, Value)> {
        let (iterators, size) = (&batch[0].iterators, record_size(batch));
        let ranges = self.iterator_ranges(iterators);
        let [none, one] = [0, 1].map(|it| self.word(it));
        let is_wanted = to.condition.unwrap_or(one);
        let multiply = |product, count| self.builder.ins().imul(product, count);
        let count = ranges.iter().map(|range| range.count).fold(one, multiply);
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
            let (mut places, mut maps) = (words_at(record), Vec::new());
            for group in batch {
                let values = this.evaluate_group(group, None);
                for (word, place) in values.words().zip(&mut places) {
                    this.store(place, Operand::Scalar(word));
                }
                maps.push(this.group_map(group, &values, MapKind::empty())?);
            }
            let next = this.builder.ins().iadd_imm_s(record, size as i64);
            this.builder.def_var(cursor, next);
            this.omp().enter_data(to.unconditional(), &maps)
        };
        self.when(is_wanted, |this| this.iterate(iterators, &ranges, enter))?;
        Ok((records, count))
    }

    pub(in crate::lower) fn device_cleanup(&mut self, held: Cleanup) -> Result {
        let Construct::Device(construct) = &self.unit.directives[held.directive].construct else {
            return Ok(());
        };
        let batch = &construct.clauses().maps[held.groups];
        self.repeat(held.count, |this, index| {
            let offset = (this.builder.ins()).imul_imm_s(index, record_size(batch) as i64);
            let mut places = words_at(this.builder.ins().iadd(held.records, offset));
            let mut maps = Vec::new();
            for group in batch {
                let places = places.by_ref().take(Evaluated::words_in(group));
                let words: Vec<_> = places.map(|place| this.load(place).scalar()).collect();
                let values = Evaluated::from_words(&words);
                // Data that had to be there at the start may have been deleted since.
                maps.push(this.group_map(group, &values, MapKind::PRESENT)?);
            }
            this.omp()
                .exit_data(held.destination.unconditional(), &maps)
        })
    }
}

const WORD: u64 = 8;

fn record_size(batch: &[MapGroup]) -> u64 {
    batch.iter().map(Evaluated::words_in).sum::<usize>() as u64 * WORD
}

fn words_at(record: Value) -> impl Iterator<Item = Place> {
    let word = move |index| Place::in_memory(Address::of(record).plus(index * WORD), TypeId::ULONG);
    (0..).map(word)
}
