//! What a task carries, in the one block that the runtime allocates for it.
//!
//! ```text
//! runtime's header | captures | array lengths | a taskloop's nest | objects, each aligned
//! ```
//!
//! A taskloop copies that block byte for byte, so it holds no pointer into itself: whoever needs
//! an object works out its address from the lengths.

use cranelift_codegen::ir::types::{I32, I64};
use cranelift_codegen::ir::{InstBuilder, Value};
use cranelift_module::FuncId;
use forklift_abi::record;
use std::mem::offset_of;

use crate::emit::ir::{POINTER, WORD};
use crate::emit::outline::{Inputs, Packing};
use crate::error::Result;
use crate::{Emitter, Nest, Object};

/// The layout of a task. The values in `objects` and `nest` are the parent's: other functions use
/// them only as a pattern.
#[derive(Clone, Debug)]
pub(in crate::emit) struct TaskShape {
    captures: Packing,
    lengths: Packing,
    nest_values: Packing,
    objects: Vec<Object>,
    nest: Option<Nest>,
}

impl TaskShape {
    /// The task's size, unless it has an array.
    pub(super) fn fixed_size(&self) -> Option<usize> {
        (self.objects.iter()).try_fold(self.nest_values.end, |end, object| {
            let padded = object.layout.size() + object.layout.align() - 1;
            end.checked_add(padded).filter(|_| object.count.is_none())
        })
    }
}

impl Emitter<'_, '_> {
    pub(super) fn task_shape(
        &self,
        captures: &[Value],
        objects: &[Object],
        nest: Option<&Nest>,
    ) -> Result<TaskShape> {
        (objects.iter()).try_for_each(|object| self.expect_object(object))?;
        let header = match nest {
            Some(_) => size_of::<record::LoopTask>(),
            None => size_of::<record::Task>(),
        };
        let captures = Packing::new(header, self.capture_types(captures)?);
        let lengths = objects
            .iter()
            .filter_map(|object| object.count.map(|_| I64));
        let lengths = Packing::new(captures.end, lengths);
        let nest_values = nest.into_iter().flat_map(Nest::counts).map(|_| I64);
        Ok(TaskShape {
            nest_values: Packing::new(lengths.end, nest_values),
            captures,
            lengths,
            objects: objects.to_vec(),
            nest: nest.cloned(),
        })
    }

    pub(super) fn task_size(&mut self, shape: &TaskShape) -> Value {
        let mut size = self.word(shape.nest_values.end as i64);
        for object in &shape.objects {
            let bytes = self.size_in_bytes(object.layout.size(), object.count);
            let padded = (self.ins()).iadd_imm_s(bytes, object.layout.align() as i64 - 1);
            size = self.ins().iadd(size, padded);
        }
        size
    }

    pub(super) fn fill_task(
        &mut self,
        shape: &TaskShape,
        task: Value,
        captures: &[Value],
    ) -> Result<()> {
        let lengths: Vec<Value> = shape
            .objects
            .iter()
            .filter_map(|object| object.count)
            .collect();
        let nest_values: Vec<Value> = shape.nest.iter().flat_map(Nest::counts).copied().collect();
        shape.captures.store(self, captures, task);
        shape.lengths.store(self, &lengths, task);
        shape.nest_values.store(self, &nest_values, task);
        for (copy, original) in self.objects_in(shape, task).into_iter().zip(&shape.objects) {
            self.copy_object(copy, original.address)?;
        }
        Ok(())
    }

    fn objects_in(&mut self, shape: &TaskShape, task: Value) -> Vec<Object> {
        if shape.objects.is_empty() {
            return Vec::new();
        }
        let mut lengths = shape.lengths.load(self, task).into_iter();
        let mut end = self.ins().iadd_imm_s(task, shape.nest_values.end as i64);
        let place = |object: &Object| {
            let count = object.count.and_then(|_| lengths.next());
            let address = self.align_up(end, object.layout.align());
            let size = self.size_in_bytes(object.layout.size(), count);
            end = self.ins().iadd(address, size);
            object.at(address, count)
        };
        shape.objects.iter().map(place).collect()
    }

    pub(in crate::emit) fn enter_task(
        &mut self,
        shape: &TaskShape,
        parameters: &[Value],
    ) -> Inputs {
        let task = parameters[1];
        self.gtid = Some(parameters[0]);
        let nest = shape.nest.as_ref().map(|nest| {
            let values = shape.nest_values.load(self, task);
            let start = self.load(I64, task, offset_of!(record::LoopTask, lower));
            let last = self.load(I64, task, offset_of!(record::LoopTask, upper));
            let end = self.ins().iadd_imm_s(last, 1);
            nest.part(&values, start..end)
        });
        let objects = self.objects_in(shape, task);
        Inputs {
            captures: shape.captures.load(self, task),
            firstprivates: objects.iter().map(|object| object.address).collect(),
            nest,
        }
    }

    pub(super) fn destroy_objects(&mut self, shape: &TaskShape, task: Value) -> Result<()> {
        for object in self.objects_in(shape, task).into_iter().rev() {
            if let Some(destroy) = object.destructor {
                let stride = object.layout.size();
                self.call_on_elements(destroy, [object.address], stride, object.count)?;
            }
        }
        Ok(())
    }

    /// What the task's maker had in the pinned register, if there is one.
    fn pinned_in(&mut self, shape: &TaskShape, task: Value) -> Option<Value> {
        let captures = self
            .has_pinned_register()
            .then(|| shape.captures.load(self, task));
        captures?.pop()
    }

    /// The function that destroys a task's objects, if any needs it.
    pub(super) fn task_destructor(&mut self, shape: &TaskShape) -> Result<Option<FuncId>> {
        if (shape.objects.iter()).all(|object| object.destructor.is_none()) {
            return Ok(None);
        }
        let destructor = self.helper("destroy", [I32, POINTER], |helper, [_, task]| {
            let pinned = helper.pinned_in(shape, task);
            helper.while_pinned(pinned, |helper| helper.destroy_objects(shape, task))
        })?;
        Ok(Some(destructor))
    }

    /// The function that copies the objects again after the runtime has copied a task's bytes. An
    /// object may need its copier, or may lie at another offset to be aligned.
    pub(super) fn task_duplicator(&mut self, shape: &TaskShape) -> Result<Option<FuncId>> {
        let is_plain = |object: &Object| object.copier.is_none() && object.layout.align() <= WORD;
        if shape.objects.iter().all(is_plain) {
            return Ok(None);
        }
        let parameters = [POINTER, POINTER, I32];
        let duplicator = self.helper("duplicate", parameters, |helper, [to, from, _]| {
            let [copies, sources] = [to, from].map(|task| helper.objects_in(shape, task));
            let pinned = helper.pinned_in(shape, from);
            helper.while_pinned(pinned, |helper| {
                (copies.into_iter().zip(sources))
                    .try_for_each(|(copy, source)| helper.copy_object(copy, source.address))
            })
        })?;
        Ok(Some(duplicator))
    }
}
