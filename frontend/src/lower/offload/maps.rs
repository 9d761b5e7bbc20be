//! Evaluates groups of list items into the emitter's maps, and builds mappers.

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::{InstBuilder, Value};
use cranelift_module::FuncId;
use forklift_codegen::Serial;
use forklift_codegen::offload::{Device, Map, MapKind, Section};

use super::Result;
use crate::ast::ExprId;
use crate::ast::directive::device::{AttachAction, DataClauses, MapGroup, MapperId, Reach};
use crate::lower::openmp::Clauses;
use crate::lower::{FunctionLowerer, Place};

/// The `device` and `if` clauses.
#[derive(Clone, Copy)]
pub(super) struct Destination {
    pub number: Option<Value>,
    pub condition: Option<Value>,
}

impl Destination {
    /// For code that runs only if the condition holds.
    pub fn unconditional(self) -> Device {
        Device::new().given(self.number, Device::number)
    }

    pub fn device(self) -> Device {
        self.unconditional()
            .given(self.condition, Device::condition)
    }
}

/// A group's addresses and sizes.
pub(super) struct Evaluated {
    pub base: Value,
    /// The address of the pointer to attach.
    pub pointer: Option<Value>,
    /// The address and the size of each item.
    pub extents: Vec<[Value; 2]>,
}

impl Evaluated {
    /// Makes each word of `group` with `make`, in the order of [`Self::words`].
    pub fn of(group: &MapGroup, mut make: impl FnMut(ExprId) -> Value) -> Self {
        let extents = group
            .items
            .iter()
            .map(|it| [it.extent.begin, it.extent.bytes]);
        Self {
            base: make(group.base),
            pointer: group.attachment.map(|it| make(it.pointer)),
            extents: extents.map(|extent| extent.map(&mut make)).collect(),
        }
    }

    pub fn words(&self) -> impl Iterator<Item = Value> {
        let extents = self.extents.iter().flatten().copied();
        [self.base].into_iter().chain(self.pointer).chain(extents)
    }

    pub fn words_in(group: &MapGroup) -> usize {
        1 + usize::from(group.attachment.is_some()) + 2 * group.items.len()
    }
}

/// What one call of the runtime maps, and the pointers that OpenACC attaches beside it.
#[derive(Default)]
pub(super) struct Batch {
    pub maps: Vec<Map>,
    pub pointers: Vec<Counted>,
}

/// A pointer whose attachments are counted.
pub(super) struct Counted {
    pub address: Value,
    /// The first byte that is mapped of what it points to.
    pub pointee: Value,
    pub detachment: MapKind,
}

impl FunctionLowerer<'_, '_> {
    pub(super) fn destination(&mut self, clauses: &DataClauses) -> Destination {
        let condition = self.condition_clause(clauses.condition);
        let number = clauses.device.map(|it| self.value_if(condition, it));
        Destination { number, condition }
    }

    /// An integer or a pointer, or zero if the condition is false: that may be what makes the
    /// expression safe to evaluate.
    fn value_if(&mut self, condition: Option<Value>, expr: ExprId) -> Value {
        let Some(condition) = condition.filter(|_| self.unit.int_value(expr).is_none()) else {
            return self.scalar(expr);
        };
        let ty = self.scalar_type(self.unit[expr].ty);
        let (result, zero) = (self.builder.declare_var(ty), self.zero(ty));
        self.builder.def_var(result, zero);
        let evaluated = self.when(condition, |this| {
            let value = this.scalar(expr);
            this.builder.def_var(result, value);
            Ok(())
        });
        self.check(evaluated);
        self.builder.use_var(result)
    }

    pub(super) fn evaluate_group(
        &mut self,
        group: &MapGroup,
        condition: Option<Value>,
    ) -> Evaluated {
        // A region that stays on the host needs a variable's base too.
        let is_needed = |expr| expr == group.base && group.reach != Reach::Deeper;
        Evaluated::of(group, |expr| {
            self.value_if(condition.filter(|_| !is_needed(expr)), expr)
        })
    }

    pub(super) fn batch(&mut self, groups: &[MapGroup], condition: Option<Value>) -> Result<Batch> {
        let mut batch = Batch::default();
        for group in groups {
            let values = self.evaluate_group(group, condition);
            self.add_group(&mut batch, group, &values, MapKind::empty())?;
        }
        Ok(batch)
    }

    /// Adds a group to `batch`, without the `dropped` kinds.
    pub(super) fn add_group(
        &mut self,
        batch: &mut Batch,
        group: &MapGroup,
        values: &Evaluated,
        dropped: MapKind,
    ) -> Result {
        let mut map: Option<Map> = None;
        for (item, &[begin, size]) in group.items.iter().zip(&values.extents) {
            let mapper = item.mapper.map(|id| self.mapper_function(id)).transpose()?;
            let section = Section::new(begin, size, item.kind - dropped);
            let section =
                (section.name(&self.parent.names.name(item.text))).given(mapper, Section::mapper);
            map = Some(match map {
                Some(map) => map.member(section),
                None => {
                    Map::new(values.base, section).flagged(group.binds.is_some(), Map::parameter)
                }
            });
        }
        match group.attachment.map(|it| it.action).zip(values.pointer) {
            Some((AttachAction::Attach, at)) => map = map.map(|it| it.attach(at)),
            Some((AttachAction::AttachIfPresent, at)) => {
                map = map.map(|it| it.attach_if_present(at))
            }
            Some((action, address)) => batch.pointers.push(Counted {
                address,
                pointee: values.extents.first().map_or(values.base, |it| it[0]),
                detachment: match action {
                    AttachAction::Finalize => MapKind::DELETE,
                    _ => MapKind::empty(),
                },
            }),
            None if group.reach == Reach::Root && self.binding(group.root).is_none() => {
                let link = self.link_attachment(group.root)?;
                map = map.map(|it| it.given(link, Map::attach));
            }
            None => {}
        }
        batch.maps.extend(map);
        Ok(())
    }

    /// Hands `emit` each of the `runs` that [`runs`] made, as often as iterators or gaps repeat it.
    pub(super) fn for_each_batch<'g>(
        &mut self,
        runs: impl IntoIterator<Item = &'g [MapGroup]>,
        emit: &impl Fn(&mut Self, &Batch) -> Result,
    ) -> Result {
        for run in runs {
            self.for_each_iteration(&run[0].iterators, |this| match run {
                [only] if has_gaps(only) => this.for_each_piece(only, emit),
                _ => this.batch(run, None).and_then(|batch| emit(this, &batch)),
            })?;
        }
        Ok(())
    }

    /// Splits a section with gaps into contiguous pieces, each as long as it can be.
    fn for_each_piece(
        &mut self,
        group: &MapGroup,
        emit: &impl Fn(&mut Self, &Batch) -> Result,
    ) -> Result {
        let mut values = self.evaluate_group(group, None);
        let (mut dimensions, mut pieces) = (Vec::new(), self.word(1));
        let [first, mut size] = values.extents[0];
        for repeat in group.items[0].repeats.iter().rev() {
            let (count, stride) = (self.scalar(repeat.count), self.scalar(repeat.stride_bytes));
            let one = self.word(1);
            let is_dense = self.builder.ins().icmp(IntCC::Equal, stride, size);
            let joined = self.builder.ins().select(is_dense, count, one);
            let apart = self.builder.ins().select(is_dense, one, count);
            size = self.builder.ins().imul(size, joined);
            pieces = self.builder.ins().imul(pieces, apart);
            dimensions.push((apart, stride));
        }
        self.repeat(pieces, |this, mut rest| {
            let mut begin = first;
            for &(count, stride) in &dimensions {
                let index = this.builder.ins().urem(rest, count);
                let offset = this.builder.ins().imul(index, stride);
                begin = this.builder.ins().iadd(begin, offset);
                rest = this.builder.ins().udiv(rest, count);
            }
            values.extents[0] = [begin, size];
            let mut batch = Batch::default();
            this.add_group(&mut batch, group, &values, MapKind::empty())?;
            emit(this, &batch)
        })
    }

    /// Runs the code of `lower` for each index below `count`.
    pub(super) fn repeat(
        &mut self,
        count: Value,
        lower: impl FnOnce(&mut Self, Value) -> Result,
    ) -> Result {
        let each = self.omp().begin_serial(Serial::new(count))?;
        lower(self, each.index())?;
        self.omp().end_loop(each)
    }

    fn mapper_function(&mut self, id: MapperId) -> Result<FuncId> {
        if let Some(&known) = self.parent.offload.mappers.get(&id) {
            return Ok(known);
        }
        let mapper = &self.unit.directives.offload[id];
        let ty = self.unit[mapper.var].ty;
        let size = self.fixed_size(ty) as usize;
        let outlined = self.omp().mapper(size)?;
        let (function, location) = (outlined.id(), self.location(mapper.loc));
        // It may map a structure of its own type.
        self.parent.offload.mappers.insert(id, function);
        self.parent
            .build_function(function, None, mapper.loc, |this| {
                let body = this.omp().enter(outlined)?;
                this.omp().set_location(location);
                let [element] = body.capture_array()?;
                this.bind(mapper.var, Place::at(element, ty));
                let emit =
                    |this: &mut FunctionLowerer, it: &Batch| this.omp().map_members(&it.maps);
                this.for_each_batch(runs(&mapper.maps), &emit)?;
                this.omp().leave(body)
            });
        Ok(function)
    }
}

fn has_gaps(group: &MapGroup) -> bool {
    group.items.iter().any(|item| !item.repeats.is_empty())
}

/// Splits groups into the runs that one call can map.
pub(super) fn runs(groups: &[MapGroup]) -> impl DoubleEndedIterator<Item = &[MapGroup]> {
    let is_single = |it: &MapGroup| it.iterators.is_empty() && !has_gaps(it);
    groups.chunk_by(move |a, b| is_single(a) && is_single(b))
}
