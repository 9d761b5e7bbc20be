//! The sections that gimli writes, and their relocations.

use cranelift_codegen::gimli::write::{self as dwarf, Address, EndianVec, RelocateWriter};
use cranelift_codegen::gimli::{self, LittleEndian};
use cranelift_module::FuncOrDataId::{self, Data, Func};
use cranelift_object::object::write::{Relocation, SectionId};
use cranelift_object::object::{
    RelocationEncoding, RelocationFlags, RelocationKind, SectionKind, elf,
};

use super::Writer;
use crate::Error;
use crate::symbols::user_symbol;

/// A section that gimli writes, with the addresses that it left open.
#[derive(Clone)]
pub(crate) struct DwarfSection {
    bytes: EndianVec<LittleEndian>,
    relocations: Vec<dwarf::Relocation>,
}

impl Default for DwarfSection {
    fn default() -> Self {
        Self {
            bytes: EndianVec::new(LittleEndian),
            relocations: Vec::new(),
        }
    }
}

impl RelocateWriter for DwarfSection {
    type Writer = EndianVec<LittleEndian>;

    fn writer(&self) -> &Self::Writer {
        &self.bytes
    }

    fn writer_mut(&mut self) -> &mut Self::Writer {
        &mut self.bytes
    }

    fn relocate(&mut self, relocation: dwarf::Relocation) {
        self.relocations.push(relocation);
    }
}

/// An address in `symbol`, for gimli, which knows symbols by one number.
pub(crate) fn address_of(symbol: FuncOrDataId, offset: u32) -> Address {
    Address::Symbol {
        symbol: match symbol {
            Func(id) => id.as_u32() as usize * 2,
            Data(id) => id.as_u32() as usize * 2 + 1,
        },
        addend: offset.into(),
    }
}

impl Writer<'_> {
    /// Adds a section that gimli wrote.
    pub(crate) fn add_dwarf(
        &mut self,
        id: gimli::SectionId,
        written: &DwarfSection,
    ) -> Result<(), Error> {
        let bytes = written.bytes.slice();
        if bytes.is_empty() {
            return Ok(());
        }
        let section = self.dwarf_section(id);
        let align = match id {
            gimli::SectionId::EhFrame => 8,
            _ => 1,
        };
        self.object.append_section_data(section, bytes, align);
        let mut relocations = written.relocations.iter();
        relocations.try_for_each(|relocation| self.relocate_dwarf(section, relocation))
    }

    fn dwarf_section(&mut self, id: gimli::SectionId) -> SectionId {
        let kind = match id {
            gimli::SectionId::EhFrame => SectionKind::ReadOnlyData,
            gimli::SectionId::DebugStr | gimli::SectionId::DebugLineStr => SectionKind::DebugString,
            _ => SectionKind::Debug,
        };
        self.added_section(id.name(), kind)
    }

    fn relocate_dwarf(
        &mut self,
        section: SectionId,
        relocation: &dwarf::Relocation,
    ) -> Result<(), Error> {
        let mut flags = RelocationFlags::Generic {
            kind: match relocation.eh_pe {
                Some(_) => RelocationKind::Relative,
                None => RelocationKind::Absolute,
            },
            encoding: RelocationEncoding::Generic,
            size: relocation.size * 8,
        };
        let (symbol, offset) = match relocation.target {
            dwarf::RelocationTarget::Section(id) => {
                let target = self.dwarf_section(id);
                (self.object.section_symbol(target), 0)
            }
            dwarf::RelocationTarget::Symbol(number) => {
                let symbol = user_symbol((number % 2) as u32, (number / 2) as u32);
                if self.symbols.is_thread_local(symbol) {
                    let r_type = elf::R_X86_64_DTPOFF64;
                    flags = RelocationFlags::Elf { r_type };
                }
                let entry = self.entries[&symbol];
                // A place in the section stays ours even if the linker picks another's function.
                let in_section = match symbol {
                    Func(_) => self.object.symbol_section_and_offset(entry),
                    Data(_) => None,
                };
                in_section.unwrap_or((entry, 0))
            }
        };
        let relocation = Relocation {
            offset: relocation.offset as u64,
            symbol,
            addend: relocation.addend + offset as i64,
            flags,
        };
        let outcome = self.object.add_relocation(section, relocation);
        outcome.map_err(Error::format)
    }
}
