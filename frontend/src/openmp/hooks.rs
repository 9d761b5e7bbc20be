//! The parser's ways in. Every directive is refused.

use crate::ast::{FunctionId, StmtId, VarId};
use crate::diagnostic::Diagnostics;
use crate::options::Options;
use crate::parse::{PResult, Parser};
use crate::sema::Parameters;
use crate::symbol::Interner;
use crate::token::Token;

#[derive(Default)]
pub struct State {}

pub fn attributes_to_pragmas(_: &mut Vec<Token>, _: &mut Interner, _: &Options, _: &mut Diagnostics) {}

impl Parser<'_> {
    pub(crate) fn omp_declaration(&mut self) -> PResult<()> {
        self.omp_statement(true).map(drop)
    }

    pub(crate) fn omp_statement(&mut self, _: bool) -> PResult<StmtId> {
        Err(self.fail(self.peek().loc, "this directive is not supported"))
    }

    pub(crate) fn acc_declaration(&mut self) -> PResult<()> {
        self.omp_declaration()
    }

    pub(crate) fn acc_statement(&mut self, in_compound: bool) -> PResult<StmtId> {
        self.omp_statement(in_compound)
    }

    pub(crate) fn omp_function_declared(&mut self, _: FunctionId, _: Option<&Parameters>) {}

    pub(crate) fn omp_variable_declared(&mut self, _: VarId) {}

    pub(crate) fn omp_function_body(&mut self, _: StmtId) {}

    pub(crate) fn omp_finish(&mut self) {}
}
