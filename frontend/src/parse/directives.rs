//! Where the grammar of C hands over to those of OpenMP and OpenACC, and what it tells them.

use super::{PResult, Parser};
use crate::ast::{FunctionId, StmtId, VarId};
use crate::sema::{Declaration, Parameters};
use crate::{openacc, openmp};

impl Parser<'_> {
    pub(super) fn omp_declaration(&mut self) -> PResult<()> {
        openmp::at_file_scope(self)
    }

    pub(super) fn omp_statement(&mut self, in_compound: bool) -> PResult<StmtId> {
        openmp::in_function(self, in_compound)
    }

    pub(super) fn acc_declaration(&mut self) -> PResult<()> {
        openacc::at_file_scope(self)
    }

    pub(super) fn acc_statement(&mut self, in_compound: bool) -> PResult<StmtId> {
        openacc::in_function(self, in_compound)
    }

    pub(super) fn function_declared(
        &mut self,
        function: FunctionId,
        parameters: Option<&Parameters>,
    ) {
        openacc::function_declared(&mut self.sema, &mut self.acc, function);
        openmp::function_declared(self, function, parameters);
    }

    /// Gives the variable that the declaration stands for.
    pub(super) fn variable_declared(&mut self, var: VarId) -> VarId {
        openmp::variable_declared(&mut self.sema, &mut self.omp, var, self.position)
    }

    /// Declares a function that is about to be defined.
    pub(super) fn declare_definition(&mut self, declaration: &mut Declaration) -> FunctionId {
        openmp::declare_definition(&mut self.sema, &mut self.omp, declaration)
    }

    pub(super) fn function_body_parsed(&mut self, block: StmtId) {
        openmp::finish_function(&mut self.sema, &mut self.omp, block);
    }

    pub(super) fn finish_directives(&mut self) {
        openacc::finish_unit(&mut self.sema, &mut self.acc);
        openmp::finish_unit(&mut self.sema, &mut self.omp);
    }
}
