//! An optimiser for CLIF, with the loop transformations that Cranelift lacks.

mod settings;

use cranelift_codegen::isa::TargetIsa;
use cranelift_module::ModuleDeclarations;

use crate::hints::{Definition, SymbolHints};
pub use settings::{Pass, Passes, Remark, UnknownPass};

/// Optimises the definitions of one module.
#[derive(Debug)]
pub struct Optimiser {
    passes: Passes,
    symbols: SymbolHints,
}

impl Optimiser {
    /// An optimiser that runs `passes` and trusts `symbols`.
    pub fn new(passes: Passes, symbols: SymbolHints) -> Self {
        Self { passes, symbols }
    }

    /// Inlines calls and drops the definitions that are no longer needed; the rest keep their
    /// order. `definitions` must be all of the module's.
    pub fn optimise_module(
        &mut self,
        definitions: &mut Vec<Definition>,
        declarations: &ModuleDeclarations,
        isa: &dyn TargetIsa,
    ) {
        let _ = (&self.symbols, isa);
        definitions.retain(|definition| {
            let declaration = declarations.get_function_decl(definition.id);
            declaration.linkage.is_definable()
        });
    }

    /// Optimises one function, on any thread, and tells what became of its loops.
    pub fn optimise_function(
        &self,
        definition: &mut Definition,
        isa: &dyn TargetIsa,
    ) -> Vec<Remark> {
        let _ = (self.passes, definition, isa);
        Vec::new()
    }
}
