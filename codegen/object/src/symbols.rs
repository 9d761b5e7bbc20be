//! The functions and data of an object: what is declared, what defines it, and what is in use.

// `ModuleError` is large, but `Module` dictates it.
#![allow(clippy::result_large_err)]

use std::borrow::Cow;
use std::ops::{Index, IndexMut};

use cranelift_codegen::entity::SecondaryMap;
use cranelift_module::FuncOrDataId::{Data, Func};
use cranelift_module::{
    DataId, FuncId, FuncOrDataId, Init, Linkage, ModuleDeclarations, ModuleError, ModuleReloc,
    ModuleRelocTarget, ModuleResult, default_libcall_names,
};
use rustc_hash::FxHashSet;

use super::Error;
use super::compile::Code;

/// The largest alignment that a symbol may ask for.
const MAX_ALIGN: u64 = 1 << 28;

/// What [`Linkage`] cannot say about a symbol.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Attributes {
    /// A definition yields to any other. An import is null if nothing defines it.
    pub weak: bool,
    /// Who can see the symbol once it is linked.
    pub visibility: Visibility,
    /// The section to put the definition in.
    pub section: Option<String>,
    /// The least alignment of the definition.
    pub align: Option<u64>,
    /// The symbol is written even if nothing refers to it.
    pub keep: bool,
    /// How code finds the symbol, if it is thread-local.
    pub tls_model: TlsModel,
    /// On x86-64, the data lies beyond the 2 GiB that other objects' code can reach directly.
    pub large: bool,
}

/// How code finds a thread-local symbol.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum TlsModel {
    /// By asking the loader, which works everywhere.
    #[default]
    Dynamic,
    /// By an offset that the loader fixes once. A library that `dlopen` loads has little room.
    InitialExec,
    /// By an offset that the linker fixes, which works only in an executable.
    LocalExec,
}

/// Who can see a symbol from outside the executable or shared library that it is linked into.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Visibility {
    /// Everyone, and another library may replace it.
    #[default]
    Default,
    /// Everyone, but it cannot be replaced.
    Protected,
    /// No one.
    Hidden,
}

#[derive(Clone, Default)]
pub(super) enum Body {
    #[default]
    Undefined,
    /// A function that is yet to be compiled, or that the optimiser has dropped.
    Pending,
    Code(Box<Code>),
    Data {
        contents: Init,
        relocations: Vec<ModuleReloc>,
        align: u64,
    },
    Common {
        size: u64,
        align: u64,
    },
    Alias(FuncOrDataId),
}

impl Body {
    pub(super) fn relocations(&self) -> &[ModuleReloc] {
        match self {
            Self::Code(code) => &code.relocations,
            Self::Data { relocations, .. } => relocations,
            _ => &[],
        }
    }
}

#[derive(Clone, Default)]
pub(super) struct Symbol {
    pub attributes: Attributes,
    pub body: Body,
    /// Debugging information keeps it alive.
    pub described: bool,
}

/// A constructor or destructor.
pub(super) struct Startup {
    pub function: FuncId,
    pub priority: Option<u16>,
}

#[derive(Default)]
pub(super) struct Symbols {
    pub declarations: ModuleDeclarations,
    pub constructors: Vec<Startup>,
    pub destructors: Vec<Startup>,
    /// The defined symbols, in the order in which they were defined and will be laid out.
    pub defined: Vec<FuncOrDataId>,
    functions: SecondaryMap<FuncId, Symbol>,
    data: SecondaryMap<DataId, Symbol>,
}

impl Symbols {
    /// The symbol's linkage, or `None` if it belongs to another module.
    pub(super) fn linkage(&self, symbol: FuncOrDataId) -> Option<Linkage> {
        let declarations = &self.declarations;
        match symbol {
            Func(id) => (id.as_u32() < count(declarations.get_functions()))
                .then(|| declarations.get_function_decl(id).linkage),
            Data(id) => (id.as_u32() < count(declarations.get_data_objects()))
                .then(|| declarations.get_data_decl(id).linkage),
        }
    }

    pub(super) fn name(&self, symbol: FuncOrDataId) -> Cow<'_, str> {
        match symbol {
            Func(id) => self.declarations.get_function_decl(id).linkage_name(id),
            Data(id) => self.declarations.get_data_decl(id).linkage_name(id),
        }
    }

    pub(super) fn is_thread_local(&self, symbol: FuncOrDataId) -> bool {
        matches!(symbol, Data(id) if self.declarations.get_data_decl(id).tls)
    }

    pub(super) fn define(&mut self, symbol: FuncOrDataId, body: Body) -> ModuleResult<()> {
        let linkage = self.linkage(symbol).ok_or_else(|| undeclared(symbol))?;
        let name = || self.name(symbol).into_owned();
        if !linkage.is_definable() {
            return Err(ModuleError::InvalidImportDefinition(name()));
        }
        if !matches!(self[symbol].body, Body::Undefined) {
            return Err(ModuleError::DuplicateDefinition(name()));
        }
        self[symbol].body = body;
        self.defined.push(symbol);
        Ok(())
    }

    /// The alignment of a definition whose contents need `natural`.
    pub(super) fn alignment(&self, symbol: FuncOrDataId, natural: u64) -> Result<u64, Error> {
        let align = natural.max(self[symbol].attributes.align.unwrap_or(1));
        if align.is_power_of_two() && align <= MAX_ALIGN {
            return Ok(align);
        }
        let name = self.name(symbol);
        Err(Error::Format(format!(
            "'{name}' cannot be aligned to {align}"
        )))
    }

    /// The code or data behind a chain of aliases.
    pub(super) fn resolve_alias(&self, alias: FuncOrDataId) -> Result<FuncOrDataId, Error> {
        let mut symbol = alias;
        // A longer chain is a cycle.
        for _ in &self.defined {
            match self[symbol].body {
                Body::Alias(target) => symbol = target,
                Body::Code(_) | Body::Data { .. } => return Ok(symbol),
                _ => break,
            }
        }
        Err(Error::Undefined(self.name(symbol).into()))
    }

    /// The declared symbol that a relocation refers to, if any.
    pub(super) fn target(&self, target: &ModuleRelocTarget) -> Option<FuncOrDataId> {
        match *target {
            ModuleRelocTarget::User { namespace, index } => Some(user_symbol(namespace, index)),
            ModuleRelocTarget::FunctionOffset(id, _) => Some(Func(id)),
            ModuleRelocTarget::LibCall(call) => {
                self.declarations.get_name(&default_libcall_names()(call))
            }
            ModuleRelocTarget::KnownSymbol(_) => None,
        }
    }

    /// The symbols that the object must hold: its roots, and all that they refer to.
    pub(super) fn live(&self) -> ModuleResult<FxHashSet<FuncOrDataId>> {
        let mut live = FxHashSet::default();
        let mut work: Vec<_> = self.roots().collect();
        while let Some(symbol) = work.pop() {
            if live.insert(symbol) {
                self.linkage(symbol).ok_or_else(|| undeclared(symbol))?;
                work.extend(self.references(symbol));
            }
        }
        Ok(live)
    }

    /// The local symbols that nothing but CLIF refers to. It is asked before any is compiled.
    pub(super) fn named_only_by_code(&self) -> FxHashSet<FuncOrDataId> {
        let mut private: FxHashSet<_> = self.defined.iter().copied().collect();
        let defined = self.defined.iter();
        let named = defined.flat_map(|&symbol| self.references(symbol));
        for symbol in named.chain(self.roots()) {
            private.remove(&symbol);
        }
        private
    }

    /// The bytes of a small data object that holds no address and that no other can replace.
    pub(super) fn small_contents(&self, id: DataId) -> Option<&[u8]> {
        static ZEROS: [u8; 4096] = [0; 4096];
        let symbol = &self[Data(id)];
        let is_final =
            !symbol.attributes.weak && self.linkage(Data(id)) != Some(Linkage::Preemptible);
        match &symbol.body {
            Body::Data {
                contents,
                relocations,
                ..
            } if is_final && relocations.is_empty() => match contents {
                Init::Bytes { contents } => (contents.len() <= ZEROS.len()).then_some(contents),
                zeros => ZEROS.get(..zeros.size()),
            },
            _ => None,
        }
    }

    /// Aliases and their targets.
    pub(super) fn aliased(&self) -> FxHashSet<FuncOrDataId> {
        let pair = |&alias: &FuncOrDataId| match self[alias].body {
            Body::Alias(target) => Some([alias, target]),
            _ => None,
        };
        self.defined.iter().filter_map(pair).flatten().collect()
    }

    /// Every declared symbol, in a fixed order.
    pub(super) fn all(&self) -> impl Iterator<Item = FuncOrDataId> {
        let functions = self.declarations.get_functions().map(|(id, _)| Func(id));
        functions.chain(self.declarations.get_data_objects().map(|(id, _)| Data(id)))
    }

    fn roots(&self) -> impl Iterator<Item = FuncOrDataId> {
        let is_root = |&id: &FuncOrDataId| {
            let symbol = &self[id];
            // Data in a named section is found through the section's bounds.
            let in_section = matches!(id, Data(_)) && symbol.attributes.section.is_some();
            let visible = self.linkage(id) != Some(Linkage::Local);
            let defined = !matches!(symbol.body, Body::Undefined);
            defined && (visible || in_section || symbol.described || symbol.attributes.keep)
        };
        let startup = self.constructors.iter().chain(&self.destructors);
        let startup = startup.map(|entry| Func(entry.function));
        self.all().filter(is_root).chain(startup)
    }

    fn references(&self, symbol: FuncOrDataId) -> impl Iterator<Item = FuncOrDataId> {
        let body = &self[symbol].body;
        let aliased = match *body {
            Body::Alias(target) => Some(target),
            _ => None,
        };
        let relocations = body.relocations().iter();
        let targets = relocations.filter_map(|relocation| self.target(&relocation.name));
        targets.chain(aliased)
    }
}

impl Index<FuncOrDataId> for Symbols {
    type Output = Symbol;

    fn index(&self, symbol: FuncOrDataId) -> &Symbol {
        match symbol {
            Func(id) => &self.functions[id],
            Data(id) => &self.data[id],
        }
    }
}

impl IndexMut<FuncOrDataId> for Symbols {
    fn index_mut(&mut self, symbol: FuncOrDataId) -> &mut Symbol {
        match symbol {
            Func(id) => &mut self.functions[id],
            Data(id) => &mut self.data[id],
        }
    }
}

/// The symbol that `cranelift-module` means by a user-defined name.
pub(super) fn user_symbol(namespace: u32, index: u32) -> FuncOrDataId {
    match namespace {
        0 => Func(FuncId::from_u32(index)),
        _ => Data(DataId::from_u32(index)),
    }
}

pub(super) fn undeclared(symbol: FuncOrDataId) -> ModuleError {
    ModuleError::Undeclared(ModuleRelocTarget::from(symbol).to_string())
}

/// The length of one of `ModuleDeclarations`' tables, which only its iterators reveal.
fn count(table: impl Iterator) -> u32 {
    table.size_hint().0 as u32
}
