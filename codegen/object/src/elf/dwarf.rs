//! Cranelift's and gimli's relocations, as ELF's.

use cranelift_codegen::binemit::Reloc;
use cranelift_codegen::gimli::write::{self as dwarf, Address, EndianVec, RelocateWriter};
use cranelift_codegen::gimli::{self, LittleEndian};
use cranelift_module::FuncOrDataId::{self, Data, Func};
use cranelift_module::{ModuleReloc, ModuleRelocTarget, default_libcall_names};
use cranelift_object::object::write::{Relocation, SectionId, Symbol, SymbolId, SymbolSection};
use cranelift_object::object::{RelocationFlags, SymbolFlags, SymbolKind, SymbolScope, elf};

use super::Writer;
use super::sections::{Contents, SectionKey};
use crate::Error;
use crate::symbols::{Body, user_symbol};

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
        let section = self.dwarf_section(id)?;
        let align = if id == gimli::SectionId::EhFrame {
            8
        } else {
            1
        };
        self.object.append_section_data(section, bytes, align);
        let mut relocations = written.relocations.iter();
        relocations.try_for_each(|relocation| self.relocate_dwarf(section, relocation))
    }

    pub(super) fn relocate_body(&mut self, symbol: FuncOrDataId) -> Result<(), Error> {
        let body = &self.symbols[symbol].body;
        for relocation in body.relocations() {
            let at = self.placements[&symbol];
            let (target, offset) = self.relocation_target(&relocation.name)?;
            let elf_type = self.elf_type(relocation, body)?;
            let place = (at.section, at.offset + u64::from(relocation.offset));
            self.relocate(place, elf_type, target, relocation.addend + offset)?;
        }
        Ok(())
    }

    pub(super) fn relocate_pointer(
        &mut self,
        section: SectionId,
        offset: u64,
        target: FuncOrDataId,
    ) -> Result<(), Error> {
        self.relocate(
            (section, offset),
            self.absolute(8),
            self.entries[&target],
            0,
        )
    }

    fn relocate(
        &mut self,
        (section, offset): (SectionId, u64),
        r_type: u32,
        symbol: SymbolId,
        addend: i64,
    ) -> Result<(), Error> {
        let relocation = Relocation {
            offset,
            symbol,
            addend,
            flags: RelocationFlags::Elf { r_type },
        };
        let outcome = self.object.add_relocation(section, relocation);
        outcome.map_err(Error::format)
    }

    /// The symbol that a relocation names, and an offset from it.
    fn relocation_target(&mut self, target: &ModuleRelocTarget) -> Result<(SymbolId, i64), Error> {
        match (target, self.symbols.target(target)) {
            (&ModuleRelocTarget::FunctionOffset(_, offset), Some(symbol)) => {
                let (section, start) = self.in_section(symbol);
                Ok((section, start + i64::from(offset)))
            }
            (_, Some(symbol)) => Ok((self.entries[&symbol], 0)),
            (&ModuleRelocTarget::LibCall(call), None) => {
                Ok((self.import(default_libcall_names()(call)), 0))
            }
            (_, None) => Err(Error::Undefined(target.to_string())),
        }
    }

    /// A definition's address in a form that stays ours even if the linker picks another object's.
    fn in_section(&mut self, symbol: FuncOrDataId) -> (SymbolId, i64) {
        match self.placements.get(&symbol) {
            Some(at) => (self.object.section_symbol(at.section), at.offset as i64),
            None => (self.entries[&symbol], 0),
        }
    }

    fn import(&mut self, name: String) -> SymbolId {
        self.object.symbol_id(name.as_bytes()).unwrap_or_else(|| {
            self.object.add_symbol(Symbol {
                name: name.into(),
                value: 0,
                size: 0,
                kind: SymbolKind::Text,
                scope: SymbolScope::Dynamic,
                weak: false,
                section: SymbolSection::Undefined,
                flags: SymbolFlags::None,
            })
        })
    }

    fn absolute(&self, size: u8) -> u32 {
        match (self.is_x86(), size) {
            (true, 4) => elf::R_X86_64_32,
            (true, _) => elf::R_X86_64_64,
            (false, 4) => elf::R_AARCH64_ABS32,
            (false, _) => elf::R_AARCH64_ABS64,
        }
    }

    fn elf_type(&self, relocation: &ModuleReloc, body: &Body) -> Result<u32, Error> {
        Ok(match relocation.kind {
            Reloc::Abs4 => self.absolute(4),
            Reloc::Abs8 => self.absolute(8),
            Reloc::X86PCRel4 => elf::R_X86_64_PC32,
            Reloc::X86CallPCRel4 | Reloc::X86CallPLTRel4 => elf::R_X86_64_PLT32,
            // This type lets the linker replace the load by the address itself.
            Reloc::X86GOTPCRel4 if follows_mov(body, relocation) => elf::R_X86_64_REX_GOTPCRELX,
            Reloc::X86GOTPCRel4 => elf::R_X86_64_GOTPCREL,
            Reloc::ElfX86_64TlsGd => elf::R_X86_64_TLSGD,
            Reloc::Arm64Call => elf::R_AARCH64_CALL26,
            Reloc::Aarch64AdrGotPage21 => elf::R_AARCH64_ADR_GOT_PAGE,
            Reloc::Aarch64Ld64GotLo12Nc => elf::R_AARCH64_LD64_GOT_LO12_NC,
            Reloc::Aarch64AdrPrelPgHi21 => elf::R_AARCH64_ADR_PREL_PG_HI21,
            Reloc::Aarch64AddAbsLo12Nc => elf::R_AARCH64_ADD_ABS_LO12_NC,
            Reloc::Aarch64TlsDescAdrPage21 => elf::R_AARCH64_TLSDESC_ADR_PAGE21,
            Reloc::Aarch64TlsDescLd64Lo12 => elf::R_AARCH64_TLSDESC_LD64_LO12,
            Reloc::Aarch64TlsDescAddLo12 => elf::R_AARCH64_TLSDESC_ADD_LO12,
            Reloc::Aarch64TlsDescCall => elf::R_AARCH64_TLSDESC_CALL,
            other => return Err(Error::Format(format!("no relocation type for {other:?}"))),
        })
    }

    fn dwarf_section(&mut self, id: gimli::SectionId) -> Result<SectionId, Error> {
        let contents = match id {
            gimli::SectionId::EhFrame => Contents::ReadOnly,
            gimli::SectionId::DebugStr | gimli::SectionId::DebugLineStr => Contents::Strings,
            _ => Contents::Unloaded,
        };
        self.section(SectionKey::named(id.name(), contents))
    }

    fn relocate_dwarf(
        &mut self,
        section: SectionId,
        relocation: &dwarf::Relocation,
    ) -> Result<(), Error> {
        let mut elf_type = match (relocation.eh_pe, self.is_x86()) {
            (Some(_), true) => elf::R_X86_64_PC32,
            (Some(_), false) => elf::R_AARCH64_PREL32,
            (None, _) => self.absolute(relocation.size),
        };
        let (target, offset) = match relocation.target {
            dwarf::RelocationTarget::Section(id) => {
                let target = self.dwarf_section(id)?;
                (self.object.section_symbol(target), 0)
            }
            dwarf::RelocationTarget::Symbol(number) => {
                let symbol = user_symbol((number % 2) as u32, (number / 2) as u32);
                if self.symbols.is_thread_local(symbol) {
                    elf_type = elf::R_X86_64_DTPOFF64;
                }
                match symbol {
                    Func(_) => self.in_section(symbol),
                    Data(_) => (self.entries[&symbol], 0),
                }
            }
        };
        let place = (section, relocation.offset as u64);
        self.relocate(place, elf_type, target, relocation.addend + offset)
    }
}

/// Whether a relocation is the operand of a 64-bit x86 `mov` from memory.
fn follows_mov(body: &Body, relocation: &ModuleReloc) -> bool {
    let Body::Code(code) = body else {
        return false;
    };
    let before = code.bytes.get(..relocation.offset as usize);
    matches!(before, Some([.., 0x48 | 0x4c, 0x8b, _]))
}
