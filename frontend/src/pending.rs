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

pub mod lower {
    use crate::{
        ast::Unit, debug::Records, diagnostic::Diagnostics, options::Options, source::Sources,
        symbol::Interner,
    };
    #[derive(Clone, Copy)]
    pub struct Input<'u> {
        pub unit: &'u Unit,
        pub names: &'u Interner,
        pub sources: &'u Sources,
        pub options: &'u Options,
    }
    pub fn lower(
        _: Input,
        _: u8,
        _: &mut forklift_codegen::object::ObjectFile,
        _: &mut Diagnostics,
    ) -> Records {
        panic!("there is no lowering yet")
    }
}
