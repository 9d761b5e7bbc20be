//! Red zones after data objects, which AddressSanitizer poisons when it is told of them.

use cranelift_codegen::ir::InstBuilder;
use cranelift_codegen::ir::types::I64;
use cranelift_module::{DataDescription, DataId, Init, Linkage, Module, ModuleResult};

use super::Startup;
use super::patcher::{Patcher, define_default, define_routine, define_text};

/// What a padded object's address and size are multiples of, and the least size of its red zone.
const GRAIN: usize = 32;
/// A larger object gets a larger zone, up to this, as its rows are longer.
const MAX_ZONE: usize = 4096;
/// The runtime's `__asan_global`: address, size, padded size, name, module, and three zeros.
const RECORD_SIZE: usize = 8 * 8;

#[derive(Debug)]
pub(super) struct Global {
    id: DataId,
    name: String,
    size: usize,
    padded_size: usize,
}

impl Global {
    pub fn pad(id: DataId, name: &str, data: &mut DataDescription) -> Self {
        let size = data.init.size();
        let padded_size = (size + (size / 4).clamp(GRAIN, MAX_ZONE)).next_multiple_of(GRAIN);
        data.init = match &data.init {
            Init::Bytes { contents } => {
                let mut contents = contents.to_vec();
                contents.resize(padded_size, 0);
                let contents = contents.into();
                Init::Bytes { contents }
            }
            _ => Init::Zeros { size: padded_size },
        };
        data.align = data.align.max(Some(GRAIN as u64));
        Self {
            id,
            name: name.to_owned(),
            size,
            padded_size,
        }
    }
}

pub(super) fn startup(
    module: &mut dyn Module,
    source: &str,
    globals: &[Global],
) -> ModuleResult<Startup> {
    // libomptarget leaks as it shuts down. libomp can't be listed, as it calls the user's code.
    define_default(
        module,
        "__lsan_default_suppressions",
        "leak:libomptarget.so\n",
    )?;
    define_default(module, "__lsan_default_options", "print_suppressions=0")?;
    let records = define_records(module, source, globals)?;
    let pass_records = |patcher: &mut Patcher<'_>, routine| {
        let records = patcher.data_address(records);
        let count = patcher.cursor.ins().iconst(I64, globals.len() as i64);
        patcher.call(routine, &[records, count]).map(|()| None)
    };
    let constructor = define_routine(module, "forklift.asan.start", Linkage::Local, |patcher| {
        patcher.call("__asan_init", &[])?;
        pass_records(patcher, "__asan_register_globals")
    })?;
    let destructor = define_routine(module, "forklift.asan.stop", Linkage::Local, |patcher| {
        pass_records(patcher, "__asan_unregister_globals")
    })?;
    Ok(Startup {
        constructor,
        destructor: Some(destructor),
    })
}

fn define_records(
    module: &mut dyn Module,
    source: &str,
    globals: &[Global],
) -> ModuleResult<DataId> {
    let (mut records, mut bytes) = (DataDescription::new(), Vec::new());
    let source = define_text(module, source)?;
    for global in globals {
        let name = define_text(module, &global.name)?;
        for (target, word) in [(global.id, 0), (name, 3), (source, 4)] {
            let target = module.declare_data_in_data(target, &mut records);
            records.write_data_addr((bytes.len() + word * 8) as u32, target, 0);
        }
        let words = [0, global.size, global.padded_size].map(|word| (word as u64).to_le_bytes());
        bytes.extend(words.as_flattened());
        bytes.resize(bytes.len().next_multiple_of(RECORD_SIZE), 0);
    }
    records.define(bytes.into());
    records.set_align(8);
    let id = module.declare_anonymous_data(true, false)?;
    module.define_data(id, &records)?;
    Ok(id)
}
