//! The names of sections that hold a single symbol.
//!
//! `ObjectModule` calls each of them `.text.subsection`, `.data.subsection` and so on, and `object`
//! cannot rename a section. So they get their names in the written file.

use cranelift_module::FuncOrDataId::{self, Data, Func};
use cranelift_module::Init;
use cranelift_object::object::elf::{self, FileHeader64, SectionHeader64};
use cranelift_object::object::read::elf::FileHeader;
use cranelift_object::object::{LittleEndian as LE, pod};

use crate::Error;
use crate::symbols::{Body, Symbols};

/// The section for a definition: the one chosen for it, or else the usual one, with the symbol's
/// name added if it is to be its `own`.
pub(super) fn name_for(symbols: &Symbols, id: FuncOrDataId, own: bool) -> String {
    let symbol = &symbols[id];
    let usual = match id {
        Func(_) => ".text",
        Data(data) => {
            let declared = symbols.declarations.get_data_decl(data);
            let zeros = matches!(
                symbol.body,
                Body::Data {
                    contents: Init::Zeros { .. },
                    ..
                }
            );
            let is_constant = !declared.writable && symbol.body.relocations().is_empty();
            match (declared.tls, zeros) {
                (true, true) => ".tbss",
                (true, false) => ".tdata",
                (false, true) if symbol.attributes.large => ".lbss",
                (false, false) if symbol.attributes.large => match is_constant {
                    true => ".lrodata",
                    false => ".ldata",
                },
                (false, true) => ".bss",
                _ if declared.writable => ".data",
                _ if is_constant => ".rodata",
                _ => ".data.rel.ro",
            }
        }
    };
    match &symbol.attributes.section {
        Some(chosen) => chosen.clone(),
        None if own => format!("{usual}.{}", symbols.name(id)),
        None => usual.to_owned(),
    }
}

pub(super) fn check_name(name: &str) -> Result<(), Error> {
    match name.contains('\0') {
        true => Err(Error::Format(format!("the name {name:?} holds a null"))),
        false => Ok(()),
    }
}

/// A name for each such section, in the order in which they were made.
#[derive(Default)]
pub(super) struct SectionNames(Vec<String>);

impl SectionNames {
    pub(super) fn push(&mut self, name: String) -> Result<(), Error> {
        check_name(&name)?;
        self.0.push(name);
        Ok(())
    }

    pub(super) fn len(&self) -> usize {
        self.0.len()
    }

    /// Points their headers, and those of their relocations, into a longer table of names.
    pub(super) fn apply(&self, mut file: Vec<u8>) -> Result<Vec<u8>, Error> {
        if self.0.is_empty() {
            return Ok(file);
        }
        let mut table = HeaderTable::read(&file).map_err(Error::format)?;
        let mut names = self.0.iter();
        for index in 0..table.headers.len() {
            let header = table.headers[index];
            if header.sh_type.get(LE) == elf::SHT_RELA {
                let target = table.name(header.sh_info.get(LE) as usize);
                table.rename(index, &[b".rela", target].concat());
            } else if table.name(index).ends_with(b".subsection")
                && let Some(name) = names.next()
            {
                table.rename(index, name.as_bytes());
                set_type_by_name(&mut table.headers[index], name);
            }
        }
        table.write(&mut file);
        Ok(file)
    }
}

fn set_type_by_name(header: &mut SectionHeader64<LE>, name: &str) {
    const SHF_X86_64_LARGE: u64 = 0x1000_0000;
    if [".lbss.", ".ldata.", ".lrodata."]
        .iter()
        .any(|it| name.starts_with(it))
    {
        // The field's type differs between releases of `object`.
        let flags = pod::bytes_of_mut(&mut header.sh_flags);
        (flags.iter_mut().zip(SHF_X86_64_LARGE.to_le_bytes())).for_each(|(byte, it)| *byte |= it);
    }
    for (prefix, section_type) in [
        (".init_array", elf::SHT_INIT_ARRAY),
        (".fini_array", elf::SHT_FINI_ARRAY),
        (".preinit_array", elf::SHT_PREINIT_ARRAY),
        (".note.", elf::SHT_NOTE),
    ] {
        if name.starts_with(prefix) {
            header.sh_type.set(LE, section_type);
        }
    }
}

/// A copy of a file's section headers, and of the strings that name them.
struct HeaderTable {
    offset: usize,
    headers: Vec<SectionHeader64<LE>>,
    /// Which of `headers` describes `strings`.
    strings_index: usize,
    strings: Vec<u8>,
}

impl HeaderTable {
    fn read(file: &[u8]) -> cranelift_object::object::Result<Self> {
        let header = FileHeader64::<LE>::parse(file)?;
        let headers = header.section_headers(LE, file)?.to_vec();
        let strings_index = header.shstrndx(LE, file)? as usize;
        let start = headers[strings_index].sh_offset.get(LE) as usize;
        let size = headers[strings_index].sh_size.get(LE) as usize;
        Ok(Self {
            offset: header.e_shoff.get(LE) as usize,
            headers,
            strings_index,
            strings: file[start..][..size].to_vec(),
        })
    }

    fn name(&self, index: usize) -> &[u8] {
        let rest = &self.strings[self.headers[index].sh_name.get(LE) as usize..];
        rest.split(|&byte| byte == 0).next().unwrap_or_default()
    }

    fn rename(&mut self, index: usize, name: &[u8]) {
        let offset = self.strings.len() as u32;
        self.headers[index].sh_name.set(LE, offset);
        self.strings.extend_from_slice(name);
        self.strings.push(0);
    }

    fn write(mut self, file: &mut Vec<u8>) {
        let strings = &mut self.headers[self.strings_index];
        strings.sh_offset.set(LE, file.len() as u64);
        strings.sh_size.set(LE, self.strings.len() as u64);
        file.extend_from_slice(&self.strings);
        let headers = pod::bytes_of_slice(&self.headers);
        file[self.offset..][..headers.len()].copy_from_slice(headers);
    }
}
