//! Which section a definition goes to, and that section's type and flags.

use cranelift_module::FuncOrDataId::{self, Data, Func};
use cranelift_object::object::write::SectionId;
use cranelift_object::object::{FileFlags, SectionFlags, SectionKind, elf};

use super::{Writer, elf_name};
use crate::Error;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Contents {
    Code,
    ReadOnly,
    Writable,
    Zeros,
    ThreadLocal,
    ThreadLocalZeros,
    Unloaded,
    /// Not loaded, and made of strings that the linker may merge.
    Strings,
}

/// What tells sections apart. The linker joins those that differ in more than their names.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct SectionKey {
    name: String,
    contents: Contents,
    /// Survives `--gc-sections`.
    retained: bool,
}

impl SectionKey {
    pub(super) fn named(name: &str, contents: Contents) -> Self {
        Self {
            name: name.to_owned(),
            contents,
            retained: false,
        }
    }

    pub(super) fn retained(self) -> Self {
        Self {
            retained: true,
            ..self
        }
    }

    fn kind(&self) -> SectionKind {
        let by_name = [
            (".init_array", elf::SHT_INIT_ARRAY),
            (".fini_array", elf::SHT_FINI_ARRAY),
            (".preinit_array", elf::SHT_PREINIT_ARRAY),
            (".note.", elf::SHT_NOTE),
        ];
        let special = by_name.iter().find(|(name, _)| self.name.starts_with(name));
        match (self.contents, special) {
            (Contents::Zeros, _) => SectionKind::UninitializedData,
            (Contents::ThreadLocalZeros, _) => SectionKind::UninitializedTls,
            (Contents::Strings, _) => SectionKind::OtherString,
            (Contents::Unloaded, _) | (_, None) => SectionKind::Elf(elf::SHT_PROGBITS),
            (_, Some(&(_, elf_type))) => SectionKind::Elf(elf_type),
        }
    }

    fn flags(&self) -> SectionFlags {
        let writable = elf::SHF_ALLOC | elf::SHF_WRITE;
        let flags = match self.contents {
            Contents::Code => elf::SHF_ALLOC | elf::SHF_EXECINSTR,
            Contents::ReadOnly => elf::SHF_ALLOC,
            Contents::Writable | Contents::Zeros => writable,
            Contents::ThreadLocal | Contents::ThreadLocalZeros => writable | elf::SHF_TLS,
            Contents::Unloaded => 0,
            Contents::Strings => elf::SHF_MERGE | elf::SHF_STRINGS,
        };
        let retain = if self.retained {
            elf::SHF_GNU_RETAIN
        } else {
            0
        };
        SectionFlags::Elf {
            sh_flags: (flags | retain).into(),
        }
    }
}

impl Writer<'_> {
    pub(super) fn section(&mut self, key: SectionKey) -> Result<SectionId, Error> {
        if let Some(&section) = self.sections.get(&key) {
            return Ok(section);
        }
        let name = elf_name(&key.name)?;
        let section = self.object.add_section(Vec::new(), name, key.kind());
        self.object.section_mut(section).flags = key.flags();
        if key.retained {
            // Linkers heed the flag only in an object that claims the GNU extensions.
            self.object.flags = FileFlags::Elf {
                os_abi: elf::ELFOSABI_GNU,
                abi_version: 0,
                e_flags: 0,
            };
        }
        self.sections.insert(key, section);
        Ok(section)
    }

    /// The section for a definition, which `zeros` says is all zero.
    pub(super) fn section_for(&self, id: FuncOrDataId, zeros: bool) -> SectionKey {
        let symbol = &self.symbols[id];
        let chosen = symbol.attributes.section.as_deref();
        let zeros = zeros && chosen.is_none_or(|name| name.starts_with(".bss"));
        let (name, contents) = match id {
            Func(_) => (".text", Contents::Code),
            Data(data) => {
                let declared = self.symbols.declarations.get_data_decl(data);
                match (declared.tls, zeros) {
                    (true, true) => (".tbss", Contents::ThreadLocalZeros),
                    (true, false) => (".tdata", Contents::ThreadLocal),
                    (false, true) => (".bss", Contents::Zeros),
                    _ if declared.writable => (".data", Contents::Writable),
                    _ if symbol.body.relocations().is_empty() => (".rodata", Contents::ReadOnly),
                    _ => (".data.rel.ro", Contents::Writable),
                }
            }
        };
        let separate = match id {
            Func(_) => self.settings.function_sections,
            Data(_) => self.settings.data_sections,
        };
        match chosen {
            Some(name) if matches!(id, Data(_)) => SectionKey::named(name, contents).retained(),
            Some(name) => SectionKey::named(name, contents),
            None if separate => {
                SectionKey::named(&format!("{name}.{}", self.symbols.name(id)), contents)
            }
            None => SectionKey::named(name, contents),
        }
    }
}
