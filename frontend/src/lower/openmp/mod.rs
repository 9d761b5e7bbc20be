//! Host directives, lowered onto the emitter.

use forklift_codegen::Error;

use super::{FunctionLowerer, Operand, Place};
use crate::ast::{ExprId, FunctionId, VarId};
use crate::openmp::DirectiveId;

#[derive(Default)]
pub(super) struct UnitState {}

#[derive(Default)]
pub(super) struct FunctionState {}

/// What a directive must do on every way out of a scope.
#[derive(Clone)]
pub(super) enum Cleanup {}

impl FunctionLowerer<'_, '_> {
    pub(super) fn directive(&mut self, _id: DirectiveId) -> Result<(), Error> {
        self.error("this directive is not supported");
        Ok(())
    }

    pub(super) fn directive_cleanup(&mut self, cleanup: Cleanup) -> Result<(), Error> {
        match cleanup {}
    }

    /// The storage of a local that is being declared, if an `allocate` directive provides it.
    pub(super) fn allocated_local(&mut self, _var: VarId) -> Result<Option<Place>, Error> {
        Ok(None)
    }

    /// The function that the direct call `call` really goes to.
    pub(super) fn chosen_callee(&mut self, _call: ExprId, callee: FunctionId) -> FunctionId {
        callee
    }

    /// The result of a direct call whose arguments are evaluated, if no ordinary call is needed.
    pub(super) fn replaced_call(
        &mut self,
        _callee: FunctionId,
        _arguments: &[super::call::Argument],
    ) -> Result<Option<Operand>, Error> {
        Ok(None)
    }
}
