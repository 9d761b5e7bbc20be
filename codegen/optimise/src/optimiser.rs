//! The entry point: one module, then each of its functions.

use cranelift_codegen::Context;
use cranelift_codegen::control::ControlPlane;
use cranelift_codegen::ir::Function;
use cranelift_codegen::isa::TargetIsa;
use cranelift_module::ModuleDeclarations;

use crate::hints::{Definition, SymbolHints};
use crate::import::{import, obstacle};
use crate::module::{self, inline};
use crate::pipeline::Pipeline;
use crate::settings::{Pass, Passes, Remark};
use crate::target::Target;
use crate::wide::Leaf;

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
    /// A function that the optimiser cannot take gets a remark that says why, and Cranelift's own
    /// optimisation unless its hints forbid that. The same goes for every function if `isa` is
    /// neither x86-64 nor AArch64.
    ///
    /// The function stays whole, so its vectors have 128 bits. [`Optimised`](crate::Optimised) can
    /// also define the [leaves](Leaf) that have 256.
    ///
    /// # Panics
    ///
    /// If `isa` enables Cranelift's verifier, the optimiser's IR is verified after every pass too. A
    /// failure is a bug in the optimiser, and panics with a report.
    pub fn optimise_function(
        &self,
        definition: &mut Definition,
        isa: &dyn TargetIsa,
    ) -> Vec<Remark> {
        let mut passes = self.passes;
        passes.set(Pass::Wide, false);
        self.optimise(definition, isa, passes).0
    }

    /// As [`Self::optimise_function`], and leaves a function that calls these leaves. It knows them
    /// by names that a [`Linker`](crate::Linker) must replace.
    #[doc(hidden)]
    pub fn optimise_with_leaves(
        &self,
        definition: &mut Definition,
        isa: &dyn TargetIsa,
    ) -> (Vec<Remark>, Vec<Leaf>) {
        self.optimise(definition, isa, self.passes)
    }

    fn optimise(
        &self,
        definition: &mut Definition,
        isa: &dyn TargetIsa,
        passes: Passes,
    ) -> (Vec<Remark>, Vec<Leaf>) {
        let outcome = match self.pipeline(definition, isa, passes) {
            Ok(mut pipeline) => {
                pipeline.run();
                let (function, remarks, leaves) = pipeline.finish();
                definition.function = function;
                (remarks, leaves)
            }
            Err(reason) => (skip(definition, isa, reason), Vec::new()),
        };
        definition.hints.forget_entities();
        outcome
    }

    /// The optimiser's IR of `definition` as text, after each time that `pass` runs on it.
    pub fn dump_function(
        &self,
        definition: &Definition,
        isa: &dyn TargetIsa,
        pass: Pass,
    ) -> String {
        match self.pipeline(definition, isa, self.passes) {
            Ok(pipeline) => pipeline.dump_after(pass),
            Err(reason) => format!("; not optimised: {reason}\n"),
        }
    }

    fn pipeline(
        &self,
        definition: &Definition,
        isa: &dyn TargetIsa,
        mut passes: Passes,
    ) -> Result<Pipeline, &'static str> {
        let target = Target::of(isa).ok_or("its target is neither x86-64 nor AArch64")?;
        if let Some(reason) = obstacle(definition) {
            return Err(reason);
        }
        // Cranelift cannot make the NaNs of a leaf canonical.
        if definition.hints.narrow_vectors || isa.flags().enable_nan_canonicalization() {
            passes.set(Pass::Wide, false);
        }
        let graph = import(self, definition, target);
        Ok(Pipeline::new(graph, passes, isa.flags().enable_verifier()))
    }
}

fn skip(definition: &mut Definition, isa: &dyn TargetIsa, reason: &str) -> Vec<Remark> {
    let Definition {
        function, hints, ..
    } = definition;
    let mut locations = module::instructions(function).map(|inst| function.srcloc(inst));
    let location = locations.find(|location| !location.is_default());
    drop(locations);
    if !hints.returns_twice && !hints.unoptimised {
        optimise_with_cranelift(function, isa);
    }
    vec![Remark {
        location: location.unwrap_or_default(),
        pass: Pass::Simplify,
        applied: false,
        message: format!("function not optimised: {reason}"),
    }]
}

/// Runs Cranelift's own passes whatever the `opt_level` of `isa`. A function that they reject is
/// left for compiling to report.
fn optimise_with_cranelift(function: &mut Function, isa: &dyn TargetIsa) {
    if function.layout.entry_block().is_none() {
        return;
    }
    let mut context = Context::for_function(function.clone());
    let control = &mut ControlPlane::default();
    if context.optimize(isa, control).is_ok() && context.egraph_pass(isa, control).is_ok() {
        *function = context.func;
    }
}
