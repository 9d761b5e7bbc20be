//! Device constructs, lowered onto the emitter.

use forklift_codegen::Error;

use super::{FunctionLowerer, Place, UnitLowerer};
use crate::ast::VarId;

#[derive(Default)]
pub struct State {}

impl State {
    /// The name under which a variable of static storage must be exported, if it must.
    pub(super) fn exported_name(&self, _var: VarId) -> Option<String> {
        None
    }
}

/// What a device directive must do on every way out of a scope.
#[derive(Clone)]
pub(super) enum Cleanup {}

impl UnitLowerer<'_> {
    pub(super) fn finish_offload(&mut self) {}
}

impl FunctionLowerer<'_, '_> {
    /// The place of a variable of static storage, if it is not simply its symbol.
    pub(super) fn device_place(&mut self, _var: VarId) -> Option<Place> {
        None
    }

    pub(super) fn device_cleanup(&mut self, cleanup: Cleanup) -> Result<(), Error> {
        match cleanup {}
    }
}
impl State {
    pub(super) fn on_device(&self) -> bool {
        false
    }
}
impl FunctionLowerer<'_, '_> {
    pub(super) fn device_construct(
        &mut self,
        _: crate::openmp::DirectiveId,
        _: &crate::openmp::offload::Construct,
    ) -> Result<(), Error> {
        self.error("device constructs are not supported");
        Ok(())
    }
}
