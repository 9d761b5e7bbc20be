//! An object as assembly language, which assembles to the same sections, symbols and relocations.
//!
//! Nothing may move, as unwind tables and debugging information hold offsets into the code.

use std::fmt::{Display, Write};

use cranelift_object::object::read::elf::{ElfFile64, ElfSection64, ElfSymbol64, SectionHeader};
use cranelift_object::object::{
    Architecture, LittleEndian, Object, ObjectSection, ObjectSymbol, RelocationFlags,
    RelocationTarget, SectionIndex, SectionKind, elf,
};
use rustc_hash::FxHashMap;

use super::disassembly::{self, Code, Instruction};
use crate::driver::{Error, Result};

pub type Elf<'a> = ElfFile64<'a, LittleEndian>;
pub type Section<'a, 'f> = ElfSection64<'a, 'f, LittleEndian>;
type Symbol<'a, 'f> = ElfSymbol64<'a, 'f, LittleEndian>;

macro_rules! named {
    ($($name:ident)*) => { &[$((elf::$name, stringify!($name)),)*] };
}

/// The relocations that `forklift-object` writes. The targets' numbers do not overlap.
const RELOCATIONS: &[(u32, &str)] = named! {
    R_X86_64_64 R_X86_64_32 R_X86_64_PC32 R_X86_64_PC64 R_X86_64_PLT32 R_X86_64_GOTPCREL
    R_X86_64_GOTPCRELX R_X86_64_REX_GOTPCRELX R_X86_64_TLSGD R_X86_64_GOTTPOFF R_X86_64_TPOFF32
    R_X86_64_DTPOFF64 R_AARCH64_ABS64 R_AARCH64_ABS32 R_AARCH64_PREL32 R_AARCH64_CALL26
    R_AARCH64_JUMP26 R_AARCH64_ADR_GOT_PAGE R_AARCH64_LD64_GOT_LO12_NC R_AARCH64_ADR_PREL_PG_HI21
    R_AARCH64_ADD_ABS_LO12_NC R_AARCH64_TLSDESC_ADR_PAGE21 R_AARCH64_TLSDESC_LD64_LO12
    R_AARCH64_TLSDESC_ADD_LO12 R_AARCH64_TLSDESC_CALL R_AARCH64_TLSIE_ADR_GOTTPREL_PAGE21
    R_AARCH64_TLSIE_LD64_GOTTPREL_LO12_NC R_AARCH64_TLSLE_MOVW_TPREL_G1
    R_AARCH64_TLSLE_MOVW_TPREL_G0_NC
};

const SHF_X86_64_LARGE: u32 = 0x1000_0000;

const SECTION_FLAGS: [(u32, char); 8] = [
    (elf::SHF_ALLOC, 'a'),
    (elf::SHF_WRITE, 'w'),
    (elf::SHF_EXECINSTR, 'x'),
    (elf::SHF_MERGE, 'M'),
    (elf::SHF_STRINGS, 'S'),
    (elf::SHF_TLS, 'T'),
    (elf::SHF_GNU_RETAIN, 'R'),
    (SHF_X86_64_LARGE, 'l'),
];

pub struct Relocation {
    pub offset: u64,
    pub kind: u32,
    /// As the listing spells it.
    pub symbol: String,
    pub is_local: bool,
    pub addend: i64,
}

impl Relocation {
    /// As it is written at the offset `here`.
    fn directive(&self, here: u64) -> Result<String> {
        let known = RELOCATIONS.iter().find(|it| it.0 == self.kind);
        let unknown = || unreadable(format!("a relocation has type {}", self.kind));
        let (name, distance) = (known.ok_or_else(unknown)?.1, self.offset - here);
        Ok(format!(".reloc .+{distance}, {name}, {}", self.target()))
    }

    fn target(&self) -> String {
        match self.addend {
            0 => self.symbol.clone(),
            addend => format!("{}{addend:+}", self.symbol),
        }
    }
}

pub fn parse(object: &[u8]) -> Result<Elf<'_>> {
    Elf::parse(object).map_err(unreadable)
}

fn unreadable(cause: impl Display) -> Error {
    format!("cannot write the object as assembly language: {cause}").into()
}

/// The code of a section that is missing from `code` is written as its bytes.
pub fn of(object: &Elf, code: &FxHashMap<SectionIndex, Code>) -> Result<Vec<u8>> {
    let mut listing = Listing {
        object,
        text: String::new(),
        uses: FxHashMap::default(),
    };
    let mut defined: FxHashMap<SectionIndex, Vec<Symbol>> = FxHashMap::default();
    for symbol in object.symbols() {
        match (symbol.elf_symbol().st_type(), symbol.section_index()) {
            (elf::STT_SECTION, _) => {}
            (elf::STT_FILE, _) => listing.line(format!(".file {}", quoted(name_of(&symbol)))),
            (_, Some(section)) => defined.entry(section).or_default().push(symbol),
            (_, None) => listing.declare(&symbol),
        }
    }
    for section in object.sections() {
        if listing.open(&section)? {
            let symbols = defined.remove(&section.index()).unwrap_or_default();
            listing.contents(&section, symbols, code.get(&section.index()))?;
        }
    }
    Ok(listing.text.into())
}

struct Listing<'a, 'f> {
    object: &'f Elf<'a>,
    text: String,
    /// How many sections have had each name.
    uses: FxHashMap<&'a [u8], u32>,
}

impl<'a> Listing<'a, '_> {
    fn line(&mut self, text: impl Display) {
        // Writing to a string cannot fail.
        _ = writeln!(self.text, "\t{text}");
    }

    fn label(&mut self, name: impl Display) {
        _ = writeln!(self.text, "{name}:");
    }

    fn declare(&mut self, symbol: &Symbol) {
        let (name, entry) = (spelling(symbol), symbol.elf_symbol());
        match entry.st_bind() {
            elf::STB_WEAK => self.line(format!(".weak {name}")),
            // The unit's own assembly may yet define an import as local.
            elf::STB_GLOBAL if !symbol.is_undefined() => self.line(format!(".globl {name}")),
            _ => {}
        }
        match entry.st_visibility() {
            elf::STV_HIDDEN => self.line(format!(".hidden {name}")),
            elf::STV_PROTECTED => self.line(format!(".protected {name}")),
            _ => {}
        }
        match entry.st_type() {
            elf::STT_TLS => self.line(format!(".type {name}, %tls_object")),
            _ if symbol.is_undefined() => {}
            elf::STT_FUNC => self.line(format!(".type {name}, %function")),
            elf::STT_GNU_IFUNC => self.line(format!(".type {name}, %gnu_indirect_function")),
            elf::STT_OBJECT => self.line(format!(".type {name}, %object")),
            _ => {}
        }
        if symbol.is_common() {
            let align = entry.st_value.get(LittleEndian);
            self.line(format!(".comm {name}, {}, {align}", symbol.size()));
        } else if !symbol.is_undefined() {
            self.line(format!(".size {name}, {}", symbol.size()));
        }
    }

    /// Starts a section; false if it is one that the assembler makes by itself.
    fn open(&mut self, section: &Section<'a, '_>) -> Result<bool> {
        let header = section.elf_section_header();
        let kind = match header.sh_type(LittleEndian) {
            elf::SHT_SYMTAB | elf::SHT_SYMTAB_SHNDX | elf::SHT_STRTAB | elf::SHT_RELA => {
                return Ok(false);
            }
            elf::SHT_PROGBITS | elf::SHT_X86_64_UNWIND => "progbits",
            elf::SHT_NOBITS => "nobits",
            elf::SHT_NOTE => "note",
            elf::SHT_INIT_ARRAY => "init_array",
            elf::SHT_FINI_ARRAY => "fini_array",
            elf::SHT_PREINIT_ARRAY => "preinit_array",
            other => return Err(unreadable(format!("a section has type {other}"))),
        };
        let has = |flag| header.sh_flags(LittleEndian) & u64::from(flag) != 0;
        let flags = SECTION_FLAGS.iter().filter(|it| has(it.0));
        let flags: String = flags.map(|it| it.1).collect();
        let name = section.name_bytes().map_err(unreadable)?;
        let mut line = format!(".section {}, \"{flags}\", %{kind}", as_word(name));
        if has(elf::SHF_MERGE) {
            line += &format!(", {}", header.sh_entsize(LittleEndian).max(1));
        }
        let earlier = self.uses.entry(name).and_modify(|it| *it += 1).or_default();
        if *earlier > 0 {
            line += &format!(", unique, {earlier}");
        }
        self.text.push('\n');
        self.line(line);
        self.line(format!(".balign {}", section.align().max(1)));
        self.label(section_label(section.index()));
        Ok(true)
    }

    fn contents(
        &mut self,
        section: &Section,
        mut symbols: Vec<Symbol>,
        code: Option<&Code>,
    ) -> Result {
        symbols.sort_by_key(Symbol::address);
        let relocations = relocations(self.object, section)?;
        let (mut symbols, mut relocations) = (&symbols[..], &relocations[..]);
        let bytes = section.data().map_err(unreadable)?;
        let is_code = section.kind() == SectionKind::Text;
        let has_words = is_code && self.object.architecture() == Architecture::Aarch64;
        // Only padding lies between the end of one function and the next.
        let (mut at, mut padding) = (0, 0);
        loop {
            while let Some((symbol, rest)) = symbols.split_first().filter(|it| it.0.address() <= at)
            {
                self.text.push('\n');
                self.declare(symbol);
                padding = padding.max(at + symbol.size());
                self.label(spelling(symbol));
                symbols = rest;
            }
            if at >= section.size() {
                return Ok(());
            }
            if code.is_some_and(|it| it.targets.contains(&at)) {
                self.label(disassembly::label(section.index(), at));
            }
            let instruction = code.and_then(|it| it.instructions.get(&at));
            if let Some(instruction) = instruction.filter(|it| at + it.length <= padding) {
                let end = at + instruction.length;
                let (own, rest) =
                    relocations.split_at(relocations.partition_point(|it| it.offset < end));
                self.instruction(instruction, at, &bytes[at as usize..end as usize], own)?;
                (at, relocations) = (end, rest);
                continue;
            }
            if let [first, rest @ ..] = relocations
                && first.offset <= at
            {
                at += self.relocate(first)?;
                relocations = rest;
                continue;
            }
            let next = symbols.first().map_or(section.size(), Symbol::address);
            let end = relocations.first().map_or(next, |it| it.offset.min(next));
            let target = code.and_then(|it| it.targets.range(at + 1..end.max(at + 1)).next());
            let end = target.copied().unwrap_or(end);
            match bytes.get(at as usize..end as usize) {
                // Tools would take anything else for data.
                Some(code) if has_words && code.len() % 4 == 0 => self.words(code),
                Some(data) => self.bytes(data),
                None => self.line(format!(".zero {}", end - at)),
            }
            at = end;
        }
    }

    fn instruction(
        &mut self,
        instruction: &Instruction,
        offset: u64,
        bytes: &[u8],
        relocations: &[Relocation],
    ) -> Result {
        let text = &instruction.text;
        if instruction.is_exact {
            self.line(text);
            return Ok(());
        }
        for relocation in relocations {
            self.line(relocation.directive(offset)?);
        }
        let text = text.replace('\t', " ");
        match (self.object.architecture(), bytes.try_into()) {
            (Architecture::Aarch64, Ok(word)) => {
                self.line(format!(
                    ".inst\t{:#010x}\t// {text}",
                    u32::from_le_bytes(word)
                ));
            }
            _ => {
                let bytes: Vec<_> = bytes.iter().map(|byte| format!("{byte:#04x}")).collect();
                self.line(format!(".byte\t{}\t/* {text} */", bytes.join(",")));
            }
        }
        Ok(())
    }

    /// Writes a relocation, and gives the number of bytes that this has covered.
    fn relocate(&mut self, relocation: &Relocation) -> Result<u64> {
        if let elf::R_X86_64_64 | elf::R_AARCH64_ABS64 = relocation.kind {
            self.line(format!(".quad {}", relocation.target()));
            return Ok(8);
        }
        self.line(relocation.directive(relocation.offset)?);
        Ok(0)
    }

    fn words(&mut self, code: &[u8]) {
        for &word in code.as_chunks().0 {
            self.line(format_args!(".inst {:#010x}", u32::from_le_bytes(word)));
        }
    }

    fn bytes(&mut self, data: &[u8]) {
        const PER_LINE: usize = 48;
        if data.iter().all(|&byte| byte == 0) {
            return self.line(format!(".zero {}", data.len()));
        }
        for chunk in data.chunks(PER_LINE) {
            self.line(format!(".ascii {}", quoted(chunk)));
        }
    }
}

pub fn relocations(object: &Elf, section: &Section) -> Result<Vec<Relocation>> {
    let mut relocations = Vec::new();
    for (offset, entry) in section.relocations() {
        let (RelocationTarget::Symbol(index), RelocationFlags::Elf { r_type }) =
            (entry.target(), entry.flags())
        else {
            return Err(unreadable("a relocation has no symbol"));
        };
        let symbol = object.symbol_by_index(index).map_err(unreadable)?;
        relocations.push(Relocation {
            offset,
            kind: r_type,
            symbol: spelling_in_relocation(object, &symbol)?,
            is_local: symbol.is_local(),
            addend: entry.addend(),
        });
    }
    relocations.sort_by_key(|it| it.offset);
    Ok(relocations)
}

fn spelling_in_relocation(object: &Elf, symbol: &Symbol) -> Result<String> {
    let (elf::STT_SECTION, Some(index)) = (symbol.elf_symbol().st_type(), symbol.section_index())
    else {
        return Ok(spelling(symbol));
    };
    let section = object.section_by_index(index).map_err(unreadable)?;
    let flags = section.elf_section_header().sh_flags(LittleEndian);
    // The linker moves merged strings one by one. An offset from a label would miss its string.
    Ok(match flags & u64::from(elf::SHF_MERGE) {
        0 => section_label(index),
        _ => as_word(section.name_bytes().map_err(unreadable)?),
    })
}

fn section_label(section: SectionIndex) -> String {
    format!(".Lforkcc.section.{}", section.0)
}

fn name_of<'a>(symbol: &Symbol<'a, '_>) -> &'a [u8] {
    symbol.name_bytes().unwrap_or_default()
}

fn spelling(symbol: &Symbol) -> String {
    match name_of(symbol) {
        // The assembler would put its section in its place, where the GOT needs a symbol.
        [b'.', b'L', rest @ ..] if symbol.is_local() => as_word(&[b"forkcc.", rest].concat()),
        name => as_word(name),
    }
}

/// A name, in quotes unless it is a plain word.
fn as_word(name: &[u8]) -> String {
    let is_plain = |byte: &u8| byte.is_ascii_alphanumeric() || b"_.".contains(byte);
    let text = String::from_utf8_lossy(name);
    match name.iter().all(is_plain) && name.first().is_some_and(|it| !it.is_ascii_digit()) {
        true => text.into_owned(),
        false => {
            let text = text.replace('\\', "\\\\").replace('"', "\\\"");
            format!("\"{}\"", text.replace('\n', "\\n"))
        }
    }
}

fn quoted(bytes: &[u8]) -> String {
    let mut text = String::from('"');
    for &byte in bytes {
        match byte {
            b'\n' => text += "\\n",
            b'"' | b'\\' => text.extend(['\\', byte.into()]),
            b' '..=b'~' => text.push(byte.into()),
            _ => {
                let digits = [byte >> 6, byte >> 3 & 7, byte & 7].map(|it| char::from(b'0' + it));
                text.push('\\');
                text.extend(digits);
            }
        }
    }
    text + "\""
}
