//! Functions that a device calls through the host's pointers.

use cranelift_codegen::ir::Value;
use forklift_codegen::offload::define_indirect;

use super::Result;
use crate::ast::FunctionId;
use crate::ast::arena::Id;
use crate::lower::symbol::defines_function;
use crate::lower::{FunctionLowerer, UnitLowerer};

/// Just after the image is registered.
const CONSTRUCTOR_PRIORITY: u16 = 2;

impl UnitLowerer<'_> {
    /// Defines this side of each `indirect` function that the unit has.
    pub(super) fn define_indirect_functions(&mut self) {
        let unit = self.unit;
        for &id in &unit.directives.offload.indirect {
            if defines_function(&unit[id]) {
                let defined = self.define_indirect_function(id);
                self.report(unit[id].loc, defined);
            }
        }
    }

    fn define_indirect_function(&mut self, id: FunctionId) -> Result {
        let (name, tag) = (self.names.name(self.unit[id].name), self.offload.unit_tag);
        let name = format!("{name}.indirect.{}.{tag:x}", id.index());
        let function = self.function_id(id);
        if self.offload.on_device() {
            return define_indirect(self.object, &name, function);
        }
        let send = (self.offload.entries).indirect(self.object, &name, function)?;
        (self.object).add_constructor(send, Some(CONSTRUCTOR_PRIORITY));
        Ok(())
    }
}

impl FunctionLowerer<'_, '_> {
    /// What a call through `pointer` runs on this side.
    pub(in crate::lower) fn callable(&mut self, pointer: Value) -> Value {
        if !self.parent.offload.on_device() {
            return pointer;
        }
        let function = self.omp().device_function(pointer);
        self.check(function).unwrap_or(pointer)
    }
}
