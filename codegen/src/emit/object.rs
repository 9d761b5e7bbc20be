//! Objects in memory that constructs copy: into a task, or from one thread to the others.

use std::alloc::Layout;

use cranelift_codegen::ir::Value;
use cranelift_module::FuncId;

use super::{Emitter, clauses};
use crate::error::Result;

/// An object in memory, or an array of them, and how to copy it.
#[derive(Clone, Copy, Debug)]
pub struct Object {
    pub(super) address: Value,
    pub(super) layout: Layout,
    pub(super) count: Option<Value>,
    pub(super) copier: Option<FuncId>,
    pub(super) destructor: Option<FuncId>,
}

impl Object {
    /// One object that is copied byte for byte. `layout` is its size and alignment on the target.
    pub fn new(address: Value, layout: Layout) -> Self {
        Self {
            address,
            layout,
            count: None,
            copier: None,
            destructor: None,
        }
    }

    clauses! {
        /// Makes it `count` such objects, `layout.size()` bytes apart.
        array(count: Value) => count = Some(count);
        /// Copies each object by calling `copy(to, from)` with two addresses. In a task `to` is
        /// raw memory; for `copyin` and `copyprivate` it is a live object to assign to.
        copier(copy: FuncId) => copier = Some(copy);
        /// Calls `destroy(address)` on each of a task's copies when the task ends, even if it was
        /// cancelled before it ran.
        destructor(destroy: FuncId) => destructor = Some(destroy);
    }

    /// The same kind of object somewhere else.
    pub(super) fn at(self, address: Value, count: Option<Value>) -> Self {
        Self {
            address,
            count,
            ..self
        }
    }
}

impl Emitter<'_, '_> {
    pub(super) fn expect_object(&self, object: &Object) -> Result<()> {
        self.expect_storage(object.address, object.count, "object's address")?;
        self.expect_callback(object.copier, 2, "copier")?;
        self.expect_callback(object.destructor, 1, "destructor")
    }

    pub(super) fn copy_object(&mut self, to: Object, from: Value) -> Result<()> {
        let stride = to.layout.size();
        let Some(copier) = to.copier else {
            let size = self.size_in_bytes(stride, to.count);
            self.copy_bytes(to.address, from, size);
            return Ok(());
        };
        self.call_on_elements(copier, [to.address, from], stride, to.count)
    }

    /// Calls `function` on the elements of `N` arrays in step, or on `N` single objects.
    pub(super) fn call_on_elements<const N: usize>(
        &mut self,
        function: FuncId,
        bases: [Value; N],
        stride: usize,
        count: Option<Value>,
    ) -> Result<()> {
        self.for_elements(bases, stride, count, |this, elements| {
            this.call_function(function, &elements);
            Ok(())
        })
    }
}
