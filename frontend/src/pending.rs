//! Stands in for the phases that have not been written yet.

pub mod sema {
    pub fn has_attribute(_: &str) -> bool {
        false
    }
    pub fn has_builtin(_: &str) -> bool {
        false
    }
    pub fn has_c_attribute(_: &str) -> Option<u32> {
        None
    }
}

pub mod parse {
    use crate::{
        ast::Unit, diagnostic::Diagnostics, options::Options, source::Sources, symbol::Interner,
        target::Target, token::Token,
    };
    pub fn parse(
        _: &[Token],
        _: &mut Interner,
        _: &Sources,
        _: &Options,
        _: Target,
        _: &mut Diagnostics,
    ) -> Unit {
        panic!("there is no parser yet")
    }
}
pub struct Blk {
    pub items: Vec<crate::ast::StmtId>,
}
impl crate::openmp::LoopNest {
    pub fn blocks(&self) -> Vec<Blk> {
        vec![]
    }
}
impl crate::openmp::Construct {
    pub fn depend_clauses(&self) -> &[crate::openmp::DependClause] {
        &[]
    }
}
impl crate::ast::Unit {
    pub fn search<T>(
        &self,
        _: impl Into<crate::ast::Node>,
        _: impl FnMut(crate::ast::Node) -> Option<T>,
    ) -> Option<T> {
        None
    }
}
