//! A [`Module`] that optimises what is defined in it, around any other.

// `ModuleError` is large, but `Module` dictates it.
#![allow(clippy::result_large_err)]

use std::mem;
use std::ops::{Deref, DerefMut};

use cranelift_codegen::control::ControlPlane;
use cranelift_codegen::ir::{FuncRef, Function, GlobalValue, Signature};
use cranelift_codegen::isa::{self, OwnedTargetIsa, TargetIsa};
use cranelift_codegen::settings::{self, Configurable, OptLevel};
use cranelift_codegen::{CodegenError, Context, verify_function};
use cranelift_module::{
    DataDescription, DataId, FuncId, Linkage, Module, ModuleDeclarations, ModuleReloc, ModuleResult,
};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::module::function_named;
use crate::release::code_alignment;
use crate::wide::Linker;
use crate::{Definition, Hints, Inlining, Leaf, Optimiser, Passes, Remark, SymbolHints};

/// A body of more instructions is not kept for later callers, unless it must always be inlined.
const MAX_KEPT_BODY: usize = 400;
/// How many callees of callees are offered for inlining. It keeps a module's cost linear.
const MAX_INDIRECT_CALLEES: usize = 32;

/// A module whose functions go through the optimiser.
///
/// ```
/// # use cranelift_module::Module;
/// # use forklift_optimise::Optimised;
/// # fn adopt(module: impl Module) -> impl Module {
/// let module = Optimised::new(module);
/// # module
/// # }
/// ```
///
/// It dereferences to the module inside, so `finalize_definitions` and the like work as before. A
/// method that consumes that module comes after [`into_inner`](Self::into_inner).
///
/// A function is compiled when it is defined, and its `Context` then holds the code as usual. So
/// only functions that were defined earlier can be inlined into it.
/// [`define_all`](Self::define_all) takes several in any order, with their [`Hints`].
///
/// The module may have any `opt_level`. With one other than `none`, optimised functions reach it
/// through `define_function_bytes`, as Cranelift must not rewrite them, and those that catch
/// exceptions are left to Cranelift. Choose `none` if the module itself makes unwind tables, as an
/// `ObjectModule` does with `unwind_info`.
///
/// On x86-64, vectorised loops become functions of their own, which the module gets as bytes. See
/// [`take_leaves`](Self::take_leaves).
pub struct Optimised<M> {
    inner: M,
    /// The inner module's instruction set with `opt_level=none`, if that differs.
    verbatim_isa: Option<OwnedTargetIsa>,
    passes: Passes,
    symbol_hints: SymbolHints,
    /// The functions that later ones may inline, as they were built.
    bodies: FxHashMap<FuncId, Definition>,
    remarks: Vec<Remark>,
    linker: Linker,
    leaves: Vec<(FuncId, Leaf)>,
}

impl<M: Module> Optimised<M> {
    /// Runs every pass on the functions that are defined from now on.
    pub fn new(module: M) -> Self {
        let isa = module.isa();
        let rewrites = isa.flags().opt_level() != OptLevel::None;
        Self {
            verbatim_isa: rewrites.then(|| without_rewriting(isa)),
            inner: module,
            passes: Passes::default(),
            symbol_hints: SymbolHints::default(),
            bodies: FxHashMap::default(),
            remarks: Vec::new(),
            linker: Linker::default(),
            leaves: Vec::new(),
        }
    }

    /// Runs only these passes.
    #[must_use]
    pub fn with_passes(self, passes: Passes) -> Self {
        Self { passes, ..self }
    }

    /// What the optimiser may assume about the module's symbols. It makes no use of `internal`,
    /// as it never knows that it has seen every function.
    pub fn symbol_hints(&mut self) -> &mut SymbolHints {
        &mut self.symbol_hints
    }

    /// Defines functions that may all be inlined into each other. None is dropped as `removable`.
    pub fn define_all(
        &mut self,
        definitions: impl IntoIterator<Item = Definition>,
    ) -> ModuleResult<()> {
        let definitions = definitions.into_iter().collect();
        self.optimise_and_define(
            definitions,
            &mut Context::new(),
            &mut ControlPlane::default(),
        )
    }

    /// What the optimiser has made of each loop since the last call.
    pub fn take_remarks(&mut self) -> Vec<Remark> {
        mem::take(&mut self.remarks)
    }

    /// The leaves that were defined since the last call, for a host that tells a debugger or a
    /// profiler about its code. They call nothing and cannot trap, so no other host needs them.
    pub fn take_leaves(&mut self) -> Vec<(FuncId, Leaf)> {
        mem::take(&mut self.leaves)
    }

    /// The module inside, in which everything is defined already.
    pub fn into_inner(self) -> M {
        self.inner
    }

    fn optimise_and_define(
        &mut self,
        mut definitions: Vec<Definition>,
        context: &mut Context,
        control: &mut ControlPlane,
    ) -> ModuleResult<()> {
        for definition in &mut definitions {
            definition.hints.removable = false;
            if self.needs_inner_compiler(&definition.function) {
                definition.hints.inlining = Inlining::Never;
            }
            // The optimiser trusts its input.
            if self.isa().flags().enable_verifier()
                && let Err(errors) = verify_function(&definition.function, self.isa())
            {
                // That is where a host looks for the function at fault.
                mem::swap(&mut context.func, &mut definition.function);
                return Err(CodegenError::Verifier(errors).into());
            }
        }
        let new: FxHashSet<_> = definitions.iter().map(|definition| definition.id).collect();
        definitions.extend(self.earlier_callees(&definitions, new.clone()));

        let mut hints = self.symbol_hints.clone();
        hints.retain_data(|_, data| {
            data.internal = false;
            true
        });
        let mut optimiser = Optimiser::new(self.passes, hints);
        optimiser.optimise_module(&mut definitions, self.declarations(), self.isa());

        definitions.retain(|definition| new.contains(&definition.id));
        for mut definition in definitions {
            let id = definition.id;
            let kept = is_worth_keeping(&definition).then(|| definition.clone());
            let is_left = self.needs_inner_compiler(&definition.function);
            let isa = self.verbatim_isa.as_deref().filter(|_| !is_left);
            if !is_left {
                let isa = isa.unwrap_or(self.inner.isa());
                let (remarks, leaves) = optimiser.optimise_with_leaves(&mut definition, isa);
                self.remarks.extend(remarks);
                let linked = self.linker.declare(&mut self.inner, id, &leaves)?;
                linked.rename(&mut definition.function);
                for (&id, leaf) in linked.leaves().iter().zip(leaves) {
                    (self.inner).define_function_bytes(id, Leaf::ALIGNMENT, leaf.code(), &[])?;
                    self.leaves.push((id, leaf));
                }
            }
            context.func = definition.function;
            match isa {
                Some(isa) => define_verbatim(&mut self.inner, isa, id, context, control)?,
                None => (self.inner).define_function_with_control_plane(id, context, control)?,
            }
            self.bodies.extend(kept.map(|body| (id, body)));
        }
        Ok(())
    }

    /// Whether a function has exception tables, which `define_function_bytes` would lose.
    fn needs_inner_compiler(&self, function: &Function) -> bool {
        self.verbatim_isa.is_some() && !function.dfg.exception_tables.is_empty()
    }

    /// The kept bodies that `callers` lead to, other than those already `seen`.
    fn earlier_callees(
        &self,
        callers: &[Definition],
        mut seen: FxHashSet<FuncId>,
    ) -> Vec<Definition> {
        let mut callees_of = |caller: &Definition| -> Vec<&Definition> {
            let function = &caller.function;
            let named = function.dfg.ext_funcs.values();
            let ids = named.filter_map(|callee| function_named(function, &callee.name));
            let unseen = ids.filter(|&id| seen.insert(id));
            unseen.filter_map(|id| self.bodies.get(&id)).collect()
        };
        let mut found: Vec<_> = callers.iter().flat_map(&mut callees_of).collect();
        let limit = found.len() + MAX_INDIRECT_CALLEES;
        let mut next = 0;
        while next < found.len() && found.len() < limit {
            found.extend(callees_of(found[next]));
            next += 1;
        }
        found.into_iter().take(limit).cloned().collect()
    }
}

fn is_worth_keeping(definition: &Definition) -> bool {
    match definition.hints.inlining {
        Inlining::Never => false,
        Inlining::Always => true,
        _ => definition.function.dfg.num_insts() <= MAX_KEPT_BODY,
    }
}

fn without_rewriting(isa: &dyn TargetIsa) -> OwnedTargetIsa {
    let mut flags = settings::builder();
    for flag in isa.flags().iter() {
        let value = match flag.name {
            "opt_level" => "none".to_owned(),
            _ => flag.value_string(),
        };
        flags.set(flag.name, &value).expect("it was set before");
    }
    let isa = isa::Builder::from_target_isa(isa).finish(settings::Flags::new(flags));
    isa.expect("no target depends on opt_level")
}

fn define_verbatim(
    module: &mut impl Module,
    isa: &dyn TargetIsa,
    id: FuncId,
    context: &mut Context,
    control: &mut ControlPlane,
) -> ModuleResult<()> {
    context.compile(isa, control)?;
    let code = context.compiled_code().expect("it was just compiled");
    let relocations = code.buffer.relocs().iter();
    let relocations: Vec<_> = relocations
        .map(|relocation| ModuleReloc::from_mach_reloc(relocation, &context.func, id))
        .collect();
    module.define_function_bytes(id, code_alignment(code), code.code_buffer(), &relocations)
}

impl<M> Deref for Optimised<M> {
    type Target = M;

    fn deref(&self) -> &M {
        &self.inner
    }
}

impl<M> DerefMut for Optimised<M> {
    fn deref_mut(&mut self) -> &mut M {
        &mut self.inner
    }
}

impl<M: Module> Module for Optimised<M> {
    fn define_function_with_control_plane(
        &mut self,
        id: FuncId,
        context: &mut Context,
        control: &mut ControlPlane,
    ) -> ModuleResult<()> {
        // The optimiser would take this for a body to inline, and the module has an error for it.
        if !self
            .declarations()
            .get_function_decl(id)
            .linkage
            .is_definable()
        {
            return (self.inner).define_function_with_control_plane(id, context, control);
        }
        let function = mem::replace(&mut context.func, Function::new());
        let definition = Definition::new(id, function, Hints::default());
        self.optimise_and_define(vec![definition], context, control)
    }

    fn isa(&self) -> &dyn TargetIsa {
        self.inner.isa()
    }

    fn declarations(&self) -> &ModuleDeclarations {
        self.inner.declarations()
    }

    fn declare_function(
        &mut self,
        name: &str,
        linkage: Linkage,
        signature: &Signature,
    ) -> ModuleResult<FuncId> {
        self.inner.declare_function(name, linkage, signature)
    }

    fn declare_anonymous_function(&mut self, signature: &Signature) -> ModuleResult<FuncId> {
        self.inner.declare_anonymous_function(signature)
    }

    fn declare_data(
        &mut self,
        name: &str,
        linkage: Linkage,
        writable: bool,
        tls: bool,
    ) -> ModuleResult<DataId> {
        self.inner.declare_data(name, linkage, writable, tls)
    }

    fn declare_anonymous_data(&mut self, writable: bool, tls: bool) -> ModuleResult<DataId> {
        self.inner.declare_anonymous_data(writable, tls)
    }

    fn declare_func_in_func(&mut self, id: FuncId, function: &mut Function) -> FuncRef {
        self.inner.declare_func_in_func(id, function)
    }

    fn declare_data_in_func(&self, id: DataId, function: &mut Function) -> GlobalValue {
        self.inner.declare_data_in_func(id, function)
    }

    fn define_function_bytes(
        &mut self,
        id: FuncId,
        alignment: u64,
        bytes: &[u8],
        relocations: &[ModuleReloc],
    ) -> ModuleResult<()> {
        (self.inner).define_function_bytes(id, alignment, bytes, relocations)
    }

    fn define_data(&mut self, id: DataId, data: &DataDescription) -> ModuleResult<()> {
        self.inner.define_data(id, data)
    }
}
