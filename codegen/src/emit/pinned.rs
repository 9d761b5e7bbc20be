//! Cranelift's pinned register, in which a host may keep its context.
//!
//! To libomp it is an ordinary register that callees save. So if the target's settings enable it,
//! its value travels to each body as a last capture, and the body puts back what it found there.
//! The helpers through which libomp reaches the host's callbacks do the same.

use cranelift_codegen::ir::{InstBuilder, Value};
use cranelift_module::FuncId;

use super::{Emitter, POINTER};
use crate::error::Result;

impl Emitter<'_, '_> {
    pub(super) fn has_pinned_register(&self) -> bool {
        self.module.isa().flags().enable_pinned_reg()
    }

    /// The register's value, if there is such a register.
    pub(super) fn pinned_register(&mut self) -> Option<Value> {
        (self.has_pinned_register()).then(|| self.ins().get_pinned_reg(POINTER))
    }

    /// The captures of a team or a task, with that value after them.
    pub(super) fn with_pinned_register(&mut self, captures: &[Value]) -> Vec<Value> {
        [captures, self.pinned_register().as_slice()].concat()
    }

    /// Puts `value` in the register, and returns what was there.
    pub(super) fn swap_pinned_register(&mut self, value: Option<Value>) -> Option<Value> {
        let value = value?;
        let old = self.ins().get_pinned_reg(POINTER);
        self.ins().set_pinned_reg(value);
        Some(old)
    }

    /// Emits `code` with `value`, if there is one, in the register.
    pub(super) fn while_pinned(
        &mut self,
        value: Option<Value>,
        code: impl FnOnce(&mut Self) -> Result<()>,
    ) -> Result<()> {
        let callers = self.swap_pinned_register(value);
        code(self)?;
        self.swap_pinned_register(callers);
        Ok(())
    }

    /// Refuses a function of the module that the runtime would call directly, with anything in the
    /// register.
    pub(crate) fn expect_unpinned(
        &self,
        callback: Option<FuncId>,
        operand: &'static str,
    ) -> Result<()> {
        let declarations = self.module.declarations();
        let is_own =
            callback.is_some_and(|it| declarations.get_function_decl(it).linkage.is_definable());
        if is_own && self.has_libomp() && self.has_pinned_register() {
            return Err(self.bad_operand(operand, "imported, as it gets no pinned register"));
        }
        Ok(())
    }
}
