//! Checks at run time for data races and bad addresses, by ThreadSanitizer and AddressSanitizer.
//!
//! A [`Sanitiser`] is a pass over finished CLIF, which runs before the optimiser. It needs nothing
//! of the front end, but a [`Frame`] puts the names of variables in the reports.
//!
//! ```
//! # use forklift_codegen::{Definition, cranelift_module::{Module, ModuleResult}};
//! use forklift_codegen::sanitise::{Check, Frame, Sanitiser};
//!
//! # fn example(module: &mut dyn Module, definitions: &mut [Definition]) -> ModuleResult<()> {
//! let mut sanitiser = Sanitiser::new(Check::Races);
//! for definition in definitions {
//!     sanitiser.instrument(module, definition, &mut Frame::default())?;
//! }
//! let startup = sanitiser.finish(module, "main.src")?;
//! // Define the functions, and list `startup.constructor` first among the constructors.
//! # Ok(()) }
//! ```
//!
//! The targets are x86-64 and AArch64 Linux. Link with `cc -fsanitize=thread` or
//! `-fsanitize=address`. For races, also link Archer, which tells ThreadSanitizer how libomp
//! synchronises, and use [`Lowering::RuntimeCalls`](crate::Lowering::RuntimeCalls), so that Archer
//! sees every construct.

// `ModuleError` is large, but it is what every caller handles already.
#![allow(clippy::result_large_err)]

mod accesses;
mod addresses;
mod globals;
mod origins;
mod patcher;
mod races;

use cranelift_codegen::ir::{StackSlot, Value};
use cranelift_frontend::FunctionBuilder;
use cranelift_module::{DataDescription, DataId, FuncId, Module, ModuleResult};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::{Definition, Inlining, scratch};
use globals::Global;
use patcher::Patcher;

/// What to look for. A program can look for only one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Check {
    /// Data races. Every atomic operation counts as sequentially consistent, as it is in CLIF.
    Races,
    /// Accesses outside an object or after it is freed, and leaks.
    Addresses,
}

/// The instrumentation of one module.
#[derive(Debug)]
pub struct Sanitiser {
    check: Check,
    globals: Vec<Global>,
}

/// What the front end knows about one function's stack slots, and what became of them.
#[derive(Debug, Default)]
pub struct Frame {
    /// The function's own accesses are not checked. Its synchronisation is still seen.
    pub unchecked: bool,
    variables: FxHashMap<StackSlot, (String, u32)>,
    guarded: FxHashSet<StackSlot>,
}

impl Frame {
    /// Says that `slot` holds the variable `name`, in its first `size` bytes.
    pub fn describe(&mut self, slot: StackSlot, name: String, size: u32) {
        self.variables.insert(slot, (name, size));
    }

    /// How far instrumenting has moved the contents of `slot`, which a debugger must be told.
    pub fn shift(&self, slot: StackSlot) -> i32 {
        i32::from(self.guarded.contains(&slot)) * addresses::LEFT_ZONE
    }
}

/// The functions that start and stop a module's checks.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Startup {
    /// To run when the module is loaded, before any of its other code.
    pub constructor: FuncId,
    /// To run when it is unloaded, after all of its other code.
    pub destructor: Option<FuncId>,
}

impl Sanitiser {
    /// A sanitiser that has seen no function yet.
    pub fn new(check: Check) -> Self {
        let globals = Vec::new();
        Self { check, globals }
    }

    /// Adds the checks to a function. So that reports name it, it is no longer inlined, unless it
    /// must always be.
    pub fn instrument(
        &mut self,
        module: &mut dyn Module,
        definition: &mut Definition,
        frame: &mut Frame,
    ) -> ModuleResult<()> {
        let own_frame = (definition.hints.inlining != Inlining::Always).then_some(definition.id);
        if own_frame.is_some() {
            definition.hints.inlining = Inlining::Never;
        }
        let patcher = &mut Patcher::new(module, &mut definition.function);
        match self.check {
            Check::Races => races::instrument(patcher, own_frame, frame),
            Check::Addresses if frame.unchecked => Ok(()),
            Check::Addresses => addresses::instrument(patcher, own_frame, frame),
        }
    }

    /// Pads data that is about to be defined, so that an overflow is found. It must not be
    /// thread-local, nor lie in a section that the program walks through.
    pub fn guard_data(&mut self, id: DataId, name: &str, data: &mut DataDescription) {
        if self.check == Check::Addresses {
            self.globals.push(Global::pad(id, name, data));
        }
    }

    /// As [`scratch::Scope::allocate`], so that an overflow is found.
    pub fn allocate(
        &self,
        scope: scratch::Scope,
        builder: &mut FunctionBuilder<'_>,
        module: &mut dyn Module,
        size: Value,
        align: u64,
    ) -> ModuleResult<Value> {
        match self.check {
            Check::Races => scope.allocate(builder, module, size, align),
            Check::Addresses => addresses::allocate(scope, builder, module, size, align),
        }
    }

    /// Defines what the module needs once. Reports say that its data is defined in `source`.
    pub fn finish(self, module: &mut dyn Module, source: &str) -> ModuleResult<Startup> {
        match self.check {
            Check::Races => races::startup(module),
            Check::Addresses => globals::startup(module, source, &self.globals),
        }
    }
}
