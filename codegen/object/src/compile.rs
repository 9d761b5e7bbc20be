//! From one [`Definition`] to machine code. It needs nothing of the module, so any thread can do
//! it.

use std::panic::{AssertUnwindSafe, catch_unwind};

use cranelift_codegen::control::ControlPlane;
use cranelift_codegen::gimli::write::CallFrameInstruction;
use cranelift_codegen::ir::Function;
use cranelift_codegen::isa::OwnedTargetIsa;
use cranelift_codegen::isa::unwind::{UnwindInfo, systemv};
use cranelift_codegen::print_errors::pretty_verifier_error;
use cranelift_codegen::{CodegenError, Context, verify_function};
use cranelift_module::{FuncId, ModuleDeclarations, ModuleReloc};

use super::block_order::follow_layout;
use super::debug::{CodeMap, Numbering, Original};
use super::landing_pads::{self, LandingPad};
use super::{Error, Settings, peephole, stack_guard, wide_joins};
use forklift_optimise::release::code_alignment;
use forklift_optimise::{Definition, Leaf, Optimiser, Pass, Remark};

/// A function's machine code.
#[derive(Clone)]
pub(super) struct Code {
    pub bytes: Box<[u8]>,
    pub align: u64,
    pub relocations: Vec<ModuleReloc>,
    pub unwind: Unwind,
    pub landing_pads: Vec<LandingPad>,
    pub map: CodeMap,
    /// The functions that some of its loops have become.
    pub leaves: Vec<FuncId>,
}

/// How to find a function's caller.
#[derive(Clone)]
pub(super) enum Unwind {
    Unknown,
    /// Everywhere as at its first instruction.
    Frameless,
    Frame(systemv::UnwindInfo),
    Leaf(Box<Leaf>),
    /// What changes at which offsets.
    Steps(Vec<(u32, CallFrameInstruction)>),
}

impl Code {
    pub(super) fn stub(bytes: &[u8], relocations: &[ModuleReloc]) -> Self {
        Self {
            bytes: bytes.into(),
            align: 16,
            relocations: relocations.to_vec(),
            unwind: Unwind::Frameless,
            landing_pads: Vec::new(),
            map: CodeMap::default(),
            leaves: Vec::new(),
        }
    }

    pub(super) fn leaf(leaf: Leaf) -> Self {
        let code = Self::stub(leaf.code(), &[]);
        Self {
            align: Leaf::ALIGNMENT,
            map: CodeMap::of_lines(leaf.lines()),
            unwind: Unwind::Leaf(Box::new(leaf)),
            ..code
        }
    }
}

pub(super) struct Compiled {
    pub code: Box<Code>,
    pub remarks: Vec<Remark>,
    pub leaves: Vec<Leaf>,
    pub dump: String,
    /// The function as Cranelift got it, if a listing is wanted.
    pub listed: Option<Box<Function>>,
}

/// An [`Error`] that has yet to learn its function's name.
pub(super) enum Failure {
    Verifier(String),
    TooLarge,
    Other(String),
}

impl Failure {
    fn new(error: CodegenError, function: &Function) -> Self {
        match error {
            CodegenError::Verifier(errors) => {
                Self::Verifier(pretty_verifier_error(function, None, errors))
            }
            CodegenError::ImplLimitExceeded | CodegenError::CodeTooLarge => Self::TooLarge,
            other => Self::Other(other.to_string()),
        }
    }

    pub(super) fn in_function(self, id: FuncId, declarations: &ModuleDeclarations) -> Error {
        let name = declarations.get_function_decl(id).linkage_name(id).into();
        match self {
            Self::Verifier(report) => Error::Verifier { id, name, report },
            Self::TooLarge => Error::TooLarge { id, name },
            Self::Other(reason) => Error::Compile { id, name, reason },
        }
    }
}

pub(super) struct Compiler {
    settings: Settings,
    isa: OwnedTargetIsa,
    optimiser: Option<Optimiser>,
    guards: stack_guard::Requests,
    debug: bool,
    listing: bool,
}

impl Compiler {
    pub(super) fn new(
        settings: &Settings,
        optimiser: Option<Optimiser>,
        guards: &stack_guard::Requests,
    ) -> Result<Self, Error> {
        Ok(Self {
            settings: settings.clone(),
            isa: settings.isa()?,
            optimiser,
            guards: guards.clone(),
            debug: settings.debug,
            listing: settings.listing,
        })
    }

    /// Checks a function, if the settings ask for that.
    pub(super) fn verify(&self, function: &Function) -> Result<(), Failure> {
        if !self.isa.flags().enable_verifier() {
            return Ok(());
        }
        verify_function(function, &*self.isa)
            .map_err(|errors| Failure::new(CodegenError::Verifier(errors), function))
    }

    /// Compiles a function. `context` only lends its memory.
    pub(super) fn compile(
        &self,
        definition: Definition,
        context: &mut Context,
    ) -> Result<Compiled, Failure> {
        // Cranelift panics on some valid CLIF that a target has no instructions for.
        let outcome = catch_unwind(AssertUnwindSafe(|| self.run(definition, context)));
        outcome.unwrap_or_else(|panic| {
            *context = Context::new();
            let text = panic.downcast_ref::<String>().map(String::as_str);
            let text = text.or_else(|| panic.downcast_ref::<&str>().copied());
            Err(Failure::Other(text.unwrap_or("a panic").to_owned()))
        })
    }

    /// The instruction set of a function that may use further extensions.
    fn isa_with(&self, features: &[String]) -> Result<OwnedTargetIsa, Failure> {
        if features.is_empty() {
            return Ok(self.isa.clone());
        }
        let mut settings = self.settings.clone();
        settings.features.extend_from_slice(features);
        settings
            .isa()
            .map_err(|error| Failure::Other(error.to_string()))
    }

    fn run(&self, mut definition: Definition, context: &mut Context) -> Result<Compiled, Failure> {
        let isa = &*self.isa_with(&definition.hints.features)?;
        let hints = &definition.hints;
        let is_remade = self.optimiser.is_some() && !hints.unoptimised && !hints.returns_twice;
        let dumped = self.optimiser.as_ref().zip(self.settings.dump_after);
        let dump = dumped.map(|(optimiser, pass)| optimiser.dump_function(&definition, isa, pass));
        let dump = dump.unwrap_or_default();
        let original = (self.debug && is_remade).then(|| Original::note(&mut definition.function));
        let (remarks, leaves) = match &self.optimiser {
            Some(optimiser) => optimiser.optimise_with_leaves(&mut definition, isa),
            None => Default::default(),
        };
        let Definition {
            id, mut function, ..
        } = definition;
        // A direct call reaches any function, through the PLT if need be.
        for callee in function.dfg.ext_funcs.values_mut() {
            callee.colocated = true;
        }
        if self.optimiser.is_some() {
            wide_joins::spill(&mut function);
        }
        self.guards.apply(id, &mut function);
        let listed = self.listing.then(|| Box::new(function.clone()));
        if self.optimiser.is_none() {
            follow_layout(&mut function);
        }
        let numbering = self
            .debug
            .then(|| Numbering::apply(&mut function, original));

        context.clear();
        context.func = function;
        if let Err(error) = context.compile(isa, &mut ControlPlane::default()) {
            return Err(Failure::new(error.inner, error.func));
        }
        let compiled = context.take_compiled_code().expect("it was just compiled");
        let function = std::mem::replace(&mut context.func, Function::new());

        let unwind = match compiled.create_unwind_info(isa) {
            Ok(Some(UnwindInfo::SystemV(frame))) => Unwind::Frame(frame),
            Ok(_) => Unwind::Unknown,
            Err(error) => return Err(Failure::new(error, &function)),
        };
        let relocations = compiled.buffer.relocs().iter();
        let mut code = Code {
            bytes: compiled.code_buffer().into(),
            align: code_alignment(&compiled),
            relocations: relocations
                .map(|relocation| ModuleReloc::from_mach_reloc(relocation, &function, id))
                .collect(),
            unwind,
            landing_pads: landing_pads::of(&compiled),
            map: numbering.map_or_else(CodeMap::default, |numbering| numbering.map(&compiled, isa)),
            leaves: Vec::new(),
        };
        if is_remade && (self.settings.optimise).is_some_and(|it| it.contains(Pass::Schedule)) {
            peephole::run(&mut code, &compiled, &function, isa, &self.settings);
        }
        Ok(Compiled {
            code: Box::new(code),
            remarks,
            leaves,
            listed,
            dump,
        })
    }
}
