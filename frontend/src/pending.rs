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
