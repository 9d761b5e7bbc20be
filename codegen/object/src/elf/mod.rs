//! Writing the live symbols as an ELF object, with `cranelift-object`.
//!
//! An `ObjectModule` places a definition at once and keeps all that is declared, so it is given the
//! symbols only at the end, when their attributes and their uses are known. It lays out the code
//! and data and writes their relocations. What it cannot do is added to its product:
//!
//! | In | What `ObjectModule` lacks |
//! |---|---|
//! | `attributes.rs` | Weak imports, common symbols, aliases and protected visibility |
//! | `define.rs` | The relocation that lets the linker skip the global offset table |
//! | `thread_local.rs` | The faster models of thread-local storage |
//! | `sections.rs` | Names for the sections of single symbols, and large data |
//! | `dwarf.rs` | Debugging information, and unwind tables that are position independent |

mod attributes;
mod define;
mod dwarf;
mod sections;
mod thread_local;

use cranelift_codegen::isa::OwnedTargetIsa;
use cranelift_module::FuncOrDataId::{Data, Func};
use cranelift_module::{FuncId, FuncOrDataId};
use cranelift_object::object::write::{Object, SectionId, SymbolId};
use cranelift_object::object::{Architecture, FileFlags, SectionFlags, SectionKind, elf};
use rustc_hash::FxHashMap;

use super::compile::Code;
use super::symbols::{Body, Symbols};
use super::{Error, Settings};
pub(super) use dwarf::{DwarfSection, address_of};
use sections::SectionNames;

pub(super) struct Writer<'a> {
    object: Object<'static>,
    symbols: &'a Symbols,
    /// The symbol table's entry for each live symbol.
    entries: FxHashMap<FuncOrDataId, SymbolId>,
    section_names: SectionNames,
    /// The sections that `ObjectModule` does not know of, by name.
    added_sections: FxHashMap<String, SectionId>,
}

impl<'a> Writer<'a> {
    /// Writes the live code and data, with their symbols and relocations.
    pub(super) fn new(
        name: &str,
        settings: &Settings,
        isa: OwnedTargetIsa,
        symbols: &'a Symbols,
    ) -> Result<Self, Error> {
        let mut writer = define::live_symbols(name, settings, isa, symbols)?;
        for symbol in symbols.all() {
            if writer.holds(symbol) {
                attributes::apply(&mut writer, symbol)?;
            }
        }
        Ok(writer)
    }

    /// The functions that were written, in order.
    pub(super) fn functions(&self) -> impl Iterator<Item = (FuncId, &'a Code)> {
        let defined = self.symbols.defined.iter();
        defined.filter_map(|&symbol| match symbol {
            Func(id) => Some((id, self.code(id)?)),
            Data(_) => None,
        })
    }

    /// A function's code, if it was written.
    pub(super) fn code(&self, id: FuncId) -> Option<&'a Code> {
        match &self.symbols[Func(id)].body {
            Body::Code(code) if self.holds(Func(id)) => Some(code),
            _ => None,
        }
    }

    pub(super) fn holds(&self, symbol: FuncOrDataId) -> bool {
        self.entries.contains_key(&symbol)
    }

    pub(super) fn symbols(&self) -> &'a Symbols {
        self.symbols
    }

    pub(super) fn is_x86(&self) -> bool {
        self.object.architecture() == Architecture::X86_64
    }

    pub(super) fn add_metadata(&mut self, name: &str, bytes: &[u8]) -> Result<(), Error> {
        sections::check_name(name)?;
        let section = self.added_section(name, SectionKind::Other);
        if let SectionFlags::Elf { sh_flags, .. } = self.object.section_flags_mut(section) {
            *sh_flags = elf::SHF_GNU_RETAIN.into();
        }
        self.claim_gnu_extensions();
        self.object.append_section_data(section, bytes, 1);
        Ok(())
    }

    pub(super) fn finish(self) -> Result<Vec<u8>, Error> {
        let bytes = self.object.write().map_err(Error::format)?;
        self.section_names.apply(bytes)
    }

    fn added_section(&mut self, name: &str, kind: SectionKind) -> SectionId {
        let add = || self.object.add_section(Vec::new(), name.into(), kind);
        let entry = self.added_sections.entry(name.to_owned());
        *entry.or_insert_with(add)
    }

    /// Linkers heed `SHF_GNU_RETAIN` only in an object that does this.
    fn claim_gnu_extensions(&mut self) {
        self.object.flags = FileFlags::Elf {
            os_abi: elf::ELFOSABI_GNU,
            abi_version: 0,
            e_flags: Default::default(),
        };
    }
}
