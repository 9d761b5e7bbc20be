//! Laying out the live symbols in the sections of an ELF object.

mod relocations;
mod sections;

use cranelift_module::FuncOrDataId::{Data, Func};
use cranelift_module::{FuncId, FuncOrDataId, Init, Linkage};
use cranelift_object::object::write::{Object, SectionId, Symbol, SymbolId, SymbolSection};
use cranelift_object::object::{
    Architecture, BinaryFormat, Endianness, SymbolFlags, SymbolKind, SymbolScope, elf,
};
use rustc_hash::FxHashMap;

use super::compile::Code;
use super::symbols::{Body, Startup, Symbols};
use super::{Error, Settings, Visibility};
pub(super) use relocations::{DwarfSection, address_of};
use sections::{Contents, SectionKey};

/// The largest alignment that a symbol may ask for.
const MAX_ALIGN: u64 = 1 << 28;

/// Where a definition lies.
#[derive(Clone, Copy)]
struct Placement {
    section: SectionId,
    offset: u64,
    size: u64,
}

pub(super) struct Writer<'a> {
    object: Object<'static>,
    settings: &'a Settings,
    symbols: &'a Symbols,
    sections: FxHashMap<SectionKey, SectionId>,
    placements: FxHashMap<FuncOrDataId, Placement>,
    /// The symbol table's entry for each live symbol.
    entries: FxHashMap<FuncOrDataId, SymbolId>,
}

impl<'a> Writer<'a> {
    /// Writes the live code and data, with their symbols and relocations.
    pub(super) fn new(
        name: &str,
        settings: &'a Settings,
        symbols: &'a Symbols,
    ) -> Result<Self, Error> {
        let architecture = match settings.target.architecture {
            target_lexicon::Architecture::X86_64 => Architecture::X86_64,
            _ => Architecture::Aarch64,
        };
        let mut writer = Self {
            object: Object::new(BinaryFormat::Elf, architecture, Endianness::Little),
            settings,
            symbols,
            sections: FxHashMap::default(),
            placements: FxHashMap::default(),
            entries: FxHashMap::default(),
        };
        writer.object.add_file_symbol(name.into());

        let live = symbols.live()?;
        let defined = || symbols.defined.iter().filter(|id| live.contains(id));
        for &symbol in defined() {
            writer.place(symbol)?;
        }
        for symbol in symbols.all().filter(|id| live.contains(id)) {
            writer.add_entry(symbol)?;
        }
        for &symbol in defined() {
            writer.relocate_body(symbol)?;
        }
        writer.add_startup(".init_array", &symbols.constructors)?;
        writer.add_startup(".fini_array", &symbols.destructors)?;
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
        let section = self.section(SectionKey::named(name, Contents::Unloaded).retained())?;
        self.object.append_section_data(section, bytes, 1);
        Ok(())
    }

    pub(super) fn finish(mut self) -> Result<Vec<u8>, Error> {
        // Its presence says that the stack need not be executable.
        self.section(SectionKey::named(".note.GNU-stack", Contents::Unloaded))?;
        self.object.write().map_err(Error::format)
    }

    fn place(&mut self, symbol: FuncOrDataId) -> Result<(), Error> {
        let (bytes, size, align): (Option<&[u8]>, _, _) = match &self.symbols[symbol].body {
            Body::Code(code) => (Some(&code.bytes), code.bytes.len(), code.align),
            Body::Data {
                contents, align, ..
            } => match contents {
                Init::Bytes { contents } => (Some(contents), contents.len(), *align),
                _ => (None, contents.size(), *align),
            },
            _ => return Ok(()),
        };
        let align = self.alignment(symbol, align)?;
        let section = self.section(self.section_for(symbol, bytes.is_none()))?;
        let destination = self.object.section_mut(section);
        let offset = match bytes {
            Some(bytes) => destination.append_data(bytes, align),
            None if destination.is_bss() => destination.append_bss(size as u64, align),
            None => destination.append_data(&vec![0; size], align),
        };
        let placement = Placement {
            section,
            offset,
            size: size as u64,
        };
        self.placements.insert(symbol, placement);
        Ok(())
    }

    fn alignment(&self, symbol: FuncOrDataId, natural: u64) -> Result<u64, Error> {
        let align = natural.max(self.symbols[symbol].attributes.align.unwrap_or(1));
        if align.is_power_of_two() && align <= MAX_ALIGN {
            return Ok(align);
        }
        let name = self.symbols.name(symbol);
        Err(Error::Format(format!(
            "'{name}' cannot be aligned to {align}"
        )))
    }

    /// Where the definition behind a chain of aliases lies.
    fn resolve_alias(&self, alias: FuncOrDataId) -> Result<Placement, Error> {
        let mut symbol = alias;
        // A longer chain is a cycle.
        for _ in &self.symbols.defined {
            match self.symbols[symbol].body {
                Body::Alias(target) => symbol = target,
                _ => break,
            }
        }
        let placement = self.placements.get(&symbol).copied();
        placement.ok_or_else(|| Error::Undefined(self.symbols.name(symbol).into()))
    }

    fn add_entry(&mut self, id: FuncOrDataId) -> Result<(), Error> {
        let symbol = &self.symbols[id];
        let name = self.symbols.name(id);
        let linkage = self.symbols.linkage(id).unwrap_or(Linkage::Import);
        let local = linkage == Linkage::Local;
        let placed = |at: Placement| (SymbolSection::Section(at.section), at.offset, at.size);
        let (section, value, size) = match symbol.body {
            Body::Code(_) | Body::Data { .. } => placed(self.placements[&id]),
            Body::Alias(_) => placed(self.resolve_alias(id)?),
            Body::Common { .. } if local => {
                return Err(Error::Format(format!("'{name}' is both local and common")));
            }
            Body::Common { size, align } => {
                (SymbolSection::Common, self.alignment(id, align)?, size)
            }
            Body::Undefined if !local => (SymbolSection::Undefined, 0, 0),
            Body::Undefined | Body::Pending => return Err(Error::Undefined(name.into())),
        };

        let defined = section != SymbolSection::Undefined;
        let weak = symbol.attributes.weak || (defined && linkage == Linkage::Preemptible);
        let binding = match (local, weak && section != SymbolSection::Common) {
            (true, _) => elf::STB_LOCAL,
            (false, true) => elf::STB_WEAK,
            (false, false) => elf::STB_GLOBAL,
        };
        let (kind, elf_type) = match id {
            _ if self.symbols.is_thread_local(id) => (SymbolKind::Tls, elf::STT_TLS),
            _ if !defined => (SymbolKind::Text, elf::STT_NOTYPE),
            Func(_) => (SymbolKind::Text, elf::STT_FUNC),
            Data(_) => (SymbolKind::Data, elf::STT_OBJECT),
        };
        let visibility = match (linkage, symbol.attributes.visibility) {
            (Linkage::Local, _) => elf::STV_DEFAULT,
            (Linkage::Hidden, _) | (_, Visibility::Hidden) => elf::STV_HIDDEN,
            (_, Visibility::Protected) => elf::STV_PROTECTED,
            (_, Visibility::Default) => elf::STV_DEFAULT,
        };
        let entry = self.object.add_symbol(Symbol {
            name: elf_name(&name)?,
            value,
            size,
            kind,
            scope: match local {
                true => SymbolScope::Compilation,
                false => SymbolScope::Dynamic,
            },
            weak: binding == elf::STB_WEAK,
            section,
            flags: SymbolFlags::Elf {
                st_info: (binding << 4) | elf_type,
                st_other: visibility,
            },
        });
        self.entries.insert(id, entry);
        Ok(())
    }

    /// Lists constructors or destructors. The linker sorts their sections by name.
    fn add_startup(&mut self, array: &str, entries: &[Startup]) -> Result<(), Error> {
        for entry in entries {
            let name = match entry.priority {
                Some(priority) => format!("{array}.{priority:05}"),
                None => array.to_owned(),
            };
            let section = self.section(SectionKey::named(&name, Contents::Writable))?;
            let offset = self.object.append_section_data(section, &[0; 8], 8);
            self.relocate_pointer(section, offset, Func(entry.function))?;
        }
        Ok(())
    }
}

fn elf_name(name: &str) -> Result<Vec<u8>, Error> {
    match name.contains('\0') {
        true => Err(Error::Format(format!("the name {name:?} holds a null"))),
        false => Ok(name.into()),
    }
}
