//! The entry point: one module, then each of its functions.

use cranelift_codegen::isa::TargetIsa;
use cranelift_module::ModuleDeclarations;

use crate::graph::import;
use crate::hints::{Definition, Hints, SymbolHints};
use crate::settings::{Pass, Passes, Remark};
use crate::target::Target;
use crate::{inline, module, pipeline};

/// Optimises the definitions of one module.
#[derive(Debug)]
pub struct Optimiser {
    pub(crate) passes: Passes,
    pub(crate) symbols: SymbolHints,
    pub(crate) inlining: inline::Plan,
}

impl Optimiser {
    /// An optimiser that runs `passes` and trusts `symbols`.
    pub fn new(passes: Passes, symbols: SymbolHints) -> Self {
        Self {
            passes,
            symbols,
            inlining: inline::Plan::default(),
        }
    }

    /// Decides which calls to inline and drops the definitions that are then not needed; the rest
    /// keep their order. `definitions` must be all of the module's, and each that is left must go
    /// through [`Self::optimise_function`] unchanged.
    pub fn optimise_module(
        &mut self,
        definitions: &mut Vec<Definition>,
        declarations: &ModuleDeclarations,
        isa: &dyn TargetIsa,
    ) {
        if Target::of(isa).is_none() {
            let linkage = |id| declarations.get_function_decl(id).linkage;
            return definitions.retain(|definition| linkage(definition.id).is_definable());
        }
        let mut uses = module::DataUses::default();
        for definition in definitions.iter() {
            uses.scan(&definition.function, &mut self.symbols);
        }
        uses.finish(&mut self.symbols);
        let freely = self.passes.contains(Pass::Inline);
        self.inlining = inline::Plan::make(definitions, declarations, freely);
    }

    /// Optimises one function, on any thread, and tells what became of its loops. It uses up the
    /// hints that name values, instructions and blocks.
    ///
    /// A function is left as it is unless `isa` is x86-64 or AArch64, or if it has tail calls,
    /// exceptions, stack maps or global values other than symbols.
    pub fn optimise_function(
        &self,
        definition: &mut Definition,
        isa: &dyn TargetIsa,
    ) -> Vec<Remark> {
        let Some(target) = Target::of(isa).filter(|_| import::is_supported(definition)) else {
            return Vec::new();
        };
        let graph = import::import(self, definition, target);
        let (function, remarks) = pipeline::run(graph, self.passes);
        definition.function = function;
        definition.hints = Hints {
            inlining: definition.hints.inlining,
            removable: definition.hints.removable,
            fast_math: definition.hints.fast_math,
            ..Hints::default()
        };
        remarks
    }
}
