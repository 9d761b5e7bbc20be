//! Declaring and defining the live symbols in an `ObjectModule`.

use std::borrow::Cow;

use cranelift_codegen::binemit::Reloc;
use cranelift_codegen::ir::Signature;
use cranelift_codegen::isa::OwnedTargetIsa;
use cranelift_module::FuncOrDataId::{self, Data, Func};
use cranelift_module::{
    DataDescription, DataId, FuncId, Init, Linkage, Module, ModuleReloc, ModuleRelocTarget,
    default_libcall_names,
};
use cranelift_object::object::write::Relocation;
use cranelift_object::object::{RelocationFlags, elf};
use cranelift_object::{ObjectBuilder, ObjectModule};
use rustc_hash::FxHashMap;

use super::Writer;
use super::sections::{self, SectionNames};
use super::thread_local::{self, ElfRelocation};
use crate::compile::Code;
use crate::symbols::{Body, Startup, Symbols, user_symbol};
use crate::{Error, Settings};

pub(super) fn live_symbols<'a>(
    name: &str,
    settings: &Settings,
    isa: OwnedTargetIsa,
    symbols: &'a Symbols,
) -> Result<Writer<'a>, Error> {
    let live = symbols.live()?;
    let defined = || {
        symbols
            .defined
            .iter()
            .copied()
            .filter(|id| live.contains(id))
    };
    // `ObjectModule` separates all functions or none.
    let separate_functions = settings.function_sections
        || defined().any(|id| matches!(id, Func(_)) && symbols[id].attributes.section.is_some());
    let mut builder = ObjectBuilder::new(isa, name, default_libcall_names())?;
    builder.per_function_section(separate_functions);
    builder.per_data_object_section(settings.data_sections);

    let mut definer = Definer {
        module: ObjectModule::new(builder),
        settings,
        symbols,
        separate_functions,
        ids: FxHashMap::default(),
        section_names: SectionNames::default(),
        retains_data: false,
        withheld: Vec::new(),
    };
    for symbol in symbols.all().filter(|id| live.contains(id)) {
        definer.declare(symbol)?;
    }
    for symbol in defined() {
        definer.define(symbol)?;
    }
    definer.list_startup(".init_array", &symbols.constructors)?;
    definer.list_startup(".fini_array", &symbols.destructors)?;
    definer.finish()
}

struct Definer<'a, 's> {
    module: ObjectModule,
    settings: &'s Settings,
    symbols: &'a Symbols,
    separate_functions: bool,
    /// What `module` calls each of our live symbols.
    ids: FxHashMap<FuncOrDataId, FuncOrDataId>,
    section_names: SectionNames,
    retains_data: bool,
    /// The relocations that `module` is not told of, between their functions and their targets.
    withheld: Vec<(FuncOrDataId, ElfRelocation, FuncOrDataId)>,
}

impl<'a> Definer<'a, '_> {
    fn declare(&mut self, symbol: FuncOrDataId) -> Result<(), Error> {
        let name = self.symbols.name(symbol);
        let linkage = match (&self.symbols[symbol].body, self.symbols.linkage(symbol)) {
            (Body::Code(_) | Body::Data { .. }, Some(linkage)) => linkage,
            (Body::Pending, _) | (Body::Undefined, Some(Linkage::Local)) => {
                return Err(Error::Undefined(name.into()));
            }
            // Aliases and common symbols are defined with their attributes.
            _ => Linkage::Import,
        };
        let id = match symbol {
            Func(_) => {
                let unused = Signature::new(self.module.isa().default_call_conv());
                Func(self.module.declare_function(&name, linkage, &unused)?)
            }
            Data(id) => {
                let data = self.symbols.declarations.get_data_decl(id);
                Data((self.module).declare_data(&name, linkage, data.writable, data.tls)?)
            }
        };
        self.ids.insert(symbol, id);
        Ok(())
    }

    fn define(&mut self, symbol: FuncOrDataId) -> Result<(), Error> {
        let symbols = self.symbols;
        match (self.ids[&symbol], &symbols[symbol].body) {
            (Func(id), Body::Code(code)) => self.define_code(symbol, id, code),
            (
                Data(id),
                Body::Data {
                    contents, align, ..
                },
            ) => self.define_data(symbol, id, contents, *align),
            _ => Ok(()),
        }
    }

    fn define_code(
        &mut self,
        symbol: FuncOrDataId,
        id: FuncId,
        code: &'a Code,
    ) -> Result<(), Error> {
        let mut relocations = Vec::with_capacity(code.relocations.len());
        let mut bytes = Cow::from(&*code.bytes);
        let mut rest = &code.relocations[..];
        while let [relocation, ..] = rest {
            let target = self.symbols.target(&relocation.name);
            let model = target.map(|it| self.symbols[it].attributes.tls_model);
            let rewritten = model.and_then(|it| thread_local::rewrite(&mut bytes, relocation, it));
            rest = &rest[rewritten.as_ref().map_or(1, |it| it.replaced)..];
            let own = rewritten.map(|it| it.relocations);
            match own
                .or_else(|| Some(vec![relaxable(relocation, &bytes)?]))
                .zip(target)
            {
                Some((own, target)) => {
                    (self.withheld).extend(own.into_iter().map(|it| (symbol, it, target)));
                }
                None => relocations.push(ModuleReloc {
                    name: self.renumber(&relocation.name),
                    ..*relocation
                }),
            }
        }
        if self.separate_functions {
            let own = self.settings.function_sections;
            let name = sections::name_for(self.symbols, symbol, own);
            self.section_names.push(name)?;
        }
        let align = self.symbols.alignment(symbol, code.align)?;
        Ok((self.module).define_function_bytes(id, align, &bytes, &relocations)?)
    }

    fn define_data(
        &mut self,
        symbol: FuncOrDataId,
        id: DataId,
        contents: &Init,
        align: u64,
    ) -> Result<(), Error> {
        let chosen = self.symbols[symbol].attributes.section.as_deref();
        let mut data = DataDescription::new();
        match *contents {
            Init::Zeros { size } if chosen.is_some_and(|name| !name.starts_with(".bss")) => {
                data.define(vec![0; size].into());
            }
            _ => data.init = contents.clone(),
        }
        data.set_align(self.symbols.alignment(symbol, align)?);
        for relocation in self.symbols[symbol].body.relocations() {
            let target = data.import_global_value(self.renumber(&relocation.name));
            data.write_data_addr(relocation.offset, target, relocation.addend);
        }
        // This gives it a section of its own that survives `--gc-sections`. `set_custom_section`
        // would refuse thread-local data, and cannot leave zeros out of the file.
        data.set_used(chosen.is_some() || self.symbols[symbol].attributes.large);
        self.retains_data |= data.used;
        if data.used || self.settings.data_sections {
            let name = sections::name_for(self.symbols, symbol, true);
            self.section_names.push(name)?;
        }
        Ok(self.module.define_data(id, &data)?)
    }

    /// Lists constructors or destructors. The linker sorts their sections by name.
    fn list_startup(&mut self, array: &str, entries: &[Startup]) -> Result<(), Error> {
        for entry in entries {
            let mut data = DataDescription::new();
            data.define(Box::new([0; 8]));
            data.set_align(8);
            data.set_used(true);
            let function = data.import_function(self.ids[&Func(entry.function)].into());
            data.write_function_addr(0, function);
            self.section_names.push(match entry.priority {
                Some(priority) => format!("{array}.{priority:05}"),
                None => array.to_owned(),
            })?;
            let name = format!(".L{array}.{}", self.section_names.len());
            let id = (self.module).declare_data(&name, Linkage::Local, true, false)?;
            self.module.define_data(id, &data)?;
            self.retains_data = true;
        }
        Ok(())
    }

    fn renumber(&self, target: &ModuleRelocTarget) -> ModuleRelocTarget {
        match *target {
            ModuleRelocTarget::User { namespace, index } => {
                self.ids[&user_symbol(namespace, index)].into()
            }
            ModuleRelocTarget::FunctionOffset(id, offset) => {
                let function = FuncId::from_name(&self.ids[&Func(id)].into());
                ModuleRelocTarget::FunctionOffset(function, offset)
            }
            _ => target.clone(),
        }
    }

    fn finish(self) -> Result<Writer<'a>, Error> {
        let product = self.module.finish();
        let entries = self.ids.iter().map(|(&symbol, &id)| match id {
            Func(id) => (symbol, product.function_symbol(id)),
            Data(id) => (symbol, product.data_symbol(id)),
        });
        let mut writer = Writer {
            entries: entries.collect(),
            object: product.object,
            symbols: self.symbols,
            section_names: self.section_names,
            added_sections: FxHashMap::default(),
        };
        if self.retains_data {
            writer.claim_gnu_extensions();
        }
        for (function, relocation, target) in self.withheld {
            add_withheld(&mut writer, function, relocation, target)?;
        }
        Ok(writer)
    }
}

/// For a 64-bit x86 `mov` that loads an address from the global offset table, the relocation that
/// lets the linker put the address in its place.
fn relaxable(relocation: &ModuleReloc, code: &[u8]) -> Option<ElfRelocation> {
    let before = code.get(..relocation.offset as usize);
    let is_load = matches!(before, Some([.., 0x48 | 0x4c, 0x8b, _]));
    (relocation.kind == Reloc::X86GOTPCRel4 && is_load).then_some(ElfRelocation {
        offset: relocation.offset,
        flags: RelocationFlags::Elf {
            r_type: elf::R_X86_64_REX_GOTPCRELX,
        },
        addend: relocation.addend,
    })
}

fn add_withheld(
    writer: &mut Writer<'_>,
    function: FuncOrDataId,
    relocation: ElfRelocation,
    target: FuncOrDataId,
) -> Result<(), Error> {
    let function = writer.object.symbol(writer.entries[&function]);
    let section = function.section.id().expect("the function is defined");
    let relocation = Relocation {
        offset: function.value + u64::from(relocation.offset),
        symbol: writer.entries[&target],
        addend: relocation.addend,
        flags: relocation.flags,
    };
    let outcome = writer.object.add_relocation(section, relocation);
    outcome.map_err(Error::format)
}
