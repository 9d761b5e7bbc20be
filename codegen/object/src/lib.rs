//! From [`Definition`]s to an ELF object for x86-64 or AArch64 Linux.
//!
//! Using this is optional: the emitter works with any [`Module`]. An [`ObjectFile`] is a `Module`
//! that also runs the optimiser and compiles on all cores. To what `cranelift-object` writes, it
//! adds what a systems language needs: weak and common symbols, aliases, constructors, unwind
//! tables and DWARF.
//!
//! ```
//! use cranelift_codegen::cursor::{Cursor, FuncCursor};
//! use cranelift_codegen::ir::{Function, InstBuilder};
//! use cranelift_module::{Linkage, Module};
//! use forklift_object::{ObjectFile, Settings};
//! use forklift_optimise::{Definition, Hints};
//!
//! let settings = Settings::new("x86_64-unknown-linux-gnu".parse()?);
//! let mut object = ObjectFile::new("nothing.src", settings)?;
//!
//! let mut function = Function::new();
//! function.signature = object.make_signature();
//! let id = object.declare_function("nothing", Linkage::Export, &function.signature)?;
//! let entry = function.dfg.make_block();
//! function.layout.append_block(entry);
//! FuncCursor::new(&mut function).at_bottom(entry).ins().return_(&[]);
//!
//! object.define(Definition::new(id, function, Hints::default()));
//! assert!(object.finish(None)?.bytes.starts_with(b"\x7fELF"));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

#![deny(missing_docs)]

mod block_order;
mod compile;
mod contents;
pub mod debug;
mod elf;
mod error;
mod landing_pads;
mod listing;
mod module;
mod peephole;
mod settings;
mod stack_guard;
mod symbols;
mod unwind;
mod wide_joins;
mod workers;

use std::sync::Arc;

use cranelift_codegen::isa::OwnedTargetIsa;
use cranelift_module::FuncOrDataId::{Data, Func};
use cranelift_module::{DataId, FuncId, FuncOrDataId, Linkage, Module, ModuleReloc};

use compile::{Code, Compiled, Compiler};
pub use contents::{Contents, DataContents};
pub use error::Error;
use forklift_optimise::{Definition, Inlining, Linker, SymbolHints};
use forklift_optimise::{Optimiser, Passes, Remark};
pub use settings::{Cpu, Settings};
pub use stack_guard::StackGuard;
pub use symbols::{Attributes, TlsModel, Visibility};
use symbols::{Body, Startup, Symbols};
use workers::Workers;

/// An object file in the making.
///
/// Its code is position independent, and its bytes do not depend on the number of threads. Local
/// symbols and imports that nothing refers to are left out. The methods that define something
/// report their errors from [`finish`](Self::finish).
pub struct ObjectFile {
    name: String,
    settings: Settings,
    isa: OwnedTargetIsa,
    symbols: Symbols,
    symbol_hints: SymbolHints,
    metadata: Vec<(String, Vec<u8>)>,
    compiler: Arc<Compiler>,
    workers: Workers,
    /// Functions that wait for the optimiser, which must see the whole module first.
    held: Vec<Definition>,
    guards: stack_guard::Requests,
    guard_stubs: Option<stack_guard::Stubs>,
    personality: Option<FuncId>,
    first_error: Option<Error>,
}

/// A finished object.
#[derive(Debug)]
#[non_exhaustive]
pub struct Finished {
    /// The contents of the `.o` file.
    pub bytes: Vec<u8>,
    /// The CLIF that Cranelift was given, if [`Settings::listing`] asked for it.
    pub listing: String,
    /// The optimiser's IR, if [`Settings::dump_after`] asked for it.
    pub dump: String,
    /// What the optimiser made of each loop.
    pub remarks: Vec<Remark>,
}

impl ObjectFile {
    /// Starts an object for the source file called `name`.
    pub fn new(name: &str, settings: Settings) -> Result<Self, Error> {
        let isa = settings.isa()?;
        let guards = stack_guard::Requests::default();
        Ok(Self {
            // Its folder would make the object depend on where it was built.
            name: name.rsplit('/').next().unwrap_or(name).replace('\0', ""),
            compiler: Arc::new(Compiler::new(&settings, None, &guards)?),
            workers: Workers::new(&settings),
            settings,
            isa,
            symbols: Symbols::default(),
            symbol_hints: SymbolHints::default(),
            metadata: Vec::new(),
            held: Vec::new(),
            guards,
            guard_stubs: None,
            personality: None,
            first_error: None,
        })
    }

    /// Defines a function. Without the optimiser it is compiled while the caller builds the next.
    ///
    /// The body of an imported function may be given too. It is only used for inlining.
    pub fn define(&mut self, definition: Definition) {
        let id = definition.id;
        let Some(linkage) = self.symbols.linkage(Func(id)) else {
            return self.fail(symbols::undeclared(Func(id)).into());
        };
        if linkage.is_definable() && !self.define_body(Func(id), Body::Pending) {
            return;
        }
        if self.settings.optimise.is_none() {
            if linkage.is_definable() {
                self.workers.submit(&self.compiler, definition);
            }
            return;
        }
        match self.compiler.verify(&definition.function) {
            Ok(()) => self.held.push(definition),
            Err(failure) => self.fail(failure.in_function(id, self.declarations())),
        }
    }

    /// Has a function that is yet to be defined call `__stack_chk_fail` instead of returning, if
    /// something has overrun its stack slots. It applies to what is inlined into it too.
    pub fn guard_stack(&mut self, id: FuncId, when: StackGuard) {
        match (self.guard_stubs).map_or_else(|| stack_guard::define_stubs(self), Ok) {
            Ok(stubs) => self.guards.add(id, when, *self.guard_stubs.insert(stubs)),
            Err(error) => self.fail(error),
        }
    }

    /// Lets the system's unwinder run the default handler of each `try_call`, as a clean-up that
    /// ends by calling `_Unwind_Resume`. `routine` is such as `__gcc_personality_v0`.
    pub fn set_personality(&mut self, routine: FuncId) {
        self.personality = Some(routine);
    }

    /// Defines a function by its machine code, which must leave the stack pointer and the return
    /// address where they are. Unlike [`Module::define_function_bytes`], it gets unwind
    /// information.
    pub fn define_stub(&mut self, id: FuncId, bytes: &[u8], relocations: &[ModuleReloc]) {
        let code = Code::stub(bytes, relocations);
        self.define_body(Func(id), Body::Code(Box::new(code)));
    }

    /// Defines zeroed data that the linker merges with other definitions of the same name.
    pub fn define_common(&mut self, id: DataId, size: u64, align: u64) {
        self.define_body(Data(id), Body::Common { size, align });
    }

    /// Defines `alias` as another name for `target`, which this object must define too.
    pub fn define_alias(&mut self, alias: FuncOrDataId, target: FuncOrDataId) {
        self.define_body(alias, Body::Alias(target));
    }

    /// What [`Linkage`] cannot say about a symbol. It may be changed at any time.
    pub fn attributes(&mut self, symbol: FuncOrDataId) -> &mut Attributes {
        &mut self.symbols[symbol].attributes
    }

    /// What the optimiser may assume about this object's symbols. Which of them are `removable` or
    /// `internal` is worked out here, and need not be said.
    pub fn symbol_hints(&mut self) -> &mut SymbolHints {
        &mut self.symbol_hints
    }

    /// Runs `function` when the object is loaded. Lower priorities run first, and `None` last.
    pub fn add_constructor(&mut self, function: FuncId, priority: Option<u16>) {
        self.symbols
            .constructors
            .push(Startup { function, priority });
    }

    /// Runs `function` when the object is unloaded, in the reverse order of constructors.
    pub fn add_destructor(&mut self, function: FuncId, priority: Option<u16>) {
        self.symbols
            .destructors
            .push(Startup { function, priority });
    }

    /// Adds bytes to a section that the linker concatenates and keeps, and that is never loaded.
    pub fn add_metadata(&mut self, section: &str, bytes: Vec<u8>) {
        self.metadata.push((section.to_owned(), bytes));
    }

    /// Compiles what is left and writes the object, with DWARF if `debug` describes the source.
    pub fn finish(mut self, debug: Option<&debug::Unit<'_>>) -> Result<Finished, Error> {
        if let Some(error) = self.first_error.take() {
            return Err(error);
        }
        if let Some(passes) = self.settings.optimise {
            self.optimise(passes)?;
        }

        let mut listing = String::new();
        let mut dump = String::new();
        let mut remarks = Vec::new();
        let mut linker = Linker::default();
        for (id, outcome) in self.workers.finish() {
            let mut compiled =
                outcome.map_err(|failure| failure.in_function(id, self.declarations()))?;
            self.define_leaves(&mut linker, id, &mut compiled)?;
            if let Some(function) = compiled.listed {
                listing::append(&mut listing, id, *function, self.declarations());
            }
            if !compiled.dump.is_empty() {
                let name = self.declarations().get_function_decl(id).linkage_name(id);
                dump += &format!("function {name}\n{}\n", compiled.dump);
            }
            remarks.extend(compiled.remarks);
            self.symbols[Func(id)].body = Body::Code(compiled.code);
        }
        if self.settings.optimise.is_none() {
            // Someone at a debugger may ask for a variable that the program never reads.
            for data in debug.into_iter().flat_map(debug::Unit::global_data) {
                self.symbols[Data(data)].described = true;
            }
        }

        let tables = match self.personality {
            Some(routine) => landing_pads::define(&mut self, routine)?,
            None => None,
        };
        let isa = self.isa.clone();
        let mut writer = elf::Writer::new(&self.name, &self.settings, isa, &self.symbols)?;
        unwind::write(&mut writer, &*self.isa, tables.as_ref())?;
        if let Some(unit) = debug {
            debug::write(&mut writer, unit)?;
        }
        for (section, bytes) in &self.metadata {
            writer.add_metadata(section, bytes)?;
        }
        Ok(Finished {
            bytes: writer.finish()?,
            listing,
            dump,
            remarks,
        })
    }

    /// Runs the passes that need the whole module, and hands the functions to the workers.
    fn optimise(&mut self, passes: Passes) -> Result<(), Error> {
        let mut definitions = std::mem::take(&mut self.held);
        let mut hints = std::mem::take(&mut self.symbol_hints);
        let private = self.symbols.named_only_by_code();
        let aliased = self.symbols.aliased();
        for definition in &mut definitions {
            let symbol = Func(definition.id);
            definition.hints.removable = private.contains(&symbol);
            if self.symbols[symbol].attributes.weak {
                definition.hints.inlining = Inlining::Never;
            }
        }
        hints.retain_data(|id, data| {
            data.internal = private.contains(&Data(id));
            !aliased.contains(&Data(id))
        });
        for (id, _) in self.declarations().get_data_objects() {
            if let Some(bytes) = self.symbols.small_contents(id) {
                hints.contents(id, bytes);
            }
        }

        let mut optimiser = Optimiser::new(passes, hints);
        optimiser.optimise_module(&mut definitions, self.declarations(), &*self.isa);
        definitions.retain(|definition| {
            self.symbols.linkage(Func(definition.id)) != Some(Linkage::Import)
        });
        let compiler = Compiler::new(&self.settings, Some(optimiser), &self.guards)?;
        self.workers.submit_all(&Arc::new(compiler), definitions);
        Ok(())
    }

    /// Defines the leaves that `owner` calls, and has it call them by their names.
    fn define_leaves(
        &mut self,
        linker: &mut Linker,
        owner: FuncId,
        compiled: &mut Compiled,
    ) -> Result<(), Error> {
        let linked = linker.declare(self, owner, &compiled.leaves)?;
        for (&id, leaf) in linked.leaves().iter().zip(compiled.leaves.drain(..)) {
            let body = Body::Code(Box::new(Code::leaf(leaf)));
            self.symbols.define(Func(id), body)?;
            // A program may put that section elsewhere, or discard it.
            self.attributes(Func(id)).section = self.attributes(Func(owner)).section.clone();
            compiled.code.leaves.push(id);
        }
        for relocation in &mut compiled.code.relocations {
            linked.retarget(&mut relocation.name);
        }
        if let Some(function) = &mut compiled.listed {
            linked.rename(function);
        }
        Ok(())
    }

    /// Returns whether the definition was accepted.
    fn define_body(&mut self, symbol: FuncOrDataId, body: Body) -> bool {
        let outcome = self.symbols.define(symbol, body);
        outcome.map_err(|error| self.fail(error.into())).is_ok()
    }

    fn fail(&mut self, error: Error) {
        self.first_error.get_or_insert(error);
    }
}
