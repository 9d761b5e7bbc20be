//! What a program has once for its device image: routines inside it, and its registration.

use std::mem::offset_of;

use cranelift_codegen::ir::types::I32;
use cranelift_codegen::ir::{AbiParam, InstBuilder, Type, Value};
use cranelift_frontend::{FunctionBuilder, FunctionBuilderContext};
use cranelift_module::{DataDescription, DataId, FuncId, Linkage, Module};
use forklift_abi::offload::{self as abi, Descriptor, Image, host, system};

use super::entries::{Entries, SECTION};
use super::indirect::define_lookup;
use crate::emit::WORD;
use crate::error::Result;
use crate::{Emitter, FunctionState, OpenMp};

/// A kernel that every image has, for the entries that must name one and stand for none.
pub(super) const NO_KERNEL: &str = "__forklift_no_kernel_1";

/// Each device loads the image anew, and each kernel stores the device's number here.
pub(super) fn declare_device_number(module: &mut dyn Module, linkage: Linkage) -> Result<DataId> {
    Ok(module.declare_data("__forklift_device_number_1", linkage, true, false)?)
}

/// Defines what one module of each image must: among it `omp_is_initial_device` and
/// `omp_get_device_num`, whose versions in the runtime give the host's answers even in a kernel.
pub fn define_image_routines(module: &mut dyn Module) -> Result<()> {
    let number = declare_device_number(module, Linkage::Hidden)?;
    let mut description = DataDescription::new();
    description.define_zeroinit(WORD);
    description.set_align(WORD as u64);
    module.define_data(number, &description)?;

    define(module, NO_KERNEL, Linkage::Export, &[], None, |_, _| {
        Ok(None)
    })?;
    let (name, int) = (host::IS_INITIAL_DEVICE.name, Some(I32));
    define(module, name, Linkage::Hidden, &[], int, |this, _| {
        Ok(Some(this.ins().iconst(I32, 0)))
    })?;
    define(
        module,
        host::GET_DEVICE_NUM.name,
        Linkage::Hidden,
        &[],
        int,
        |this, _| {
            let address = this.data_address(number);
            Ok(Some(this.load(I32, address, 0)))
        },
    )?;
    define_lookup(module)
}

/// Puts a device image into one module of an executable or a shared library. Returns the function
/// that registers it, with the [`Entries`] of all the modules there, and that must run as a
/// constructor before any construct does.
pub fn register_image(module: &mut dyn Module, image: &[u8]) -> Result<FuncId> {
    // The table must not be empty, whatever the other modules have.
    let mut entries = Entries::default();
    entries.kernel(module, NO_KERNEL)?;
    entries.define(module)?;

    let descriptor = define_descriptor(module, image)?;
    let unregister = define(
        module,
        "unregister.image",
        Linkage::Local,
        &[],
        None,
        |this, _| {
            this.invoke(&abi::UNREGISTER_LIB, &[&descriptor])
                .map(|()| None)
        },
    )?;
    define(
        module,
        "register.image",
        Linkage::Local,
        &[],
        None,
        |this, _| {
            this.invoke(&abi::REGISTER_LIB, &[&descriptor])?;
            this.invoke(&system::ATEXIT, &[&unregister]).map(|()| None)
        },
    )
}

/// Defines the descriptor, with its one image record behind it in the same object.
fn define_descriptor(module: &mut dyn Module, image: &[u8]) -> Result<DataId> {
    let bytes = module.declare_anonymous_data(false, false)?;
    let mut description = DataDescription::new();
    description.define(image.into());
    // The runtime reads the ELF structures where they lie.
    description.set_align(2 * WORD as u64);
    module.define_data(bytes, &description)?;

    let [start, stop] = declare_bounds(module, SECTION)?;
    let descriptor = module.declare_anonymous_data(true, false)?;
    let record = size_of::<Descriptor>();
    let mut contents = vec![0; record + size_of::<Image>()];
    contents[offset_of!(Descriptor, image_count)] = 1;

    let mut description = DataDescription::new();
    description.define(contents.into());
    description.set_align(WORD as u64);
    for (offset, target, addend) in [
        (offset_of!(Descriptor, images), descriptor, record),
        (offset_of!(Descriptor, entries_start), start, 0),
        (offset_of!(Descriptor, entries_end), stop, 0),
        (record + offset_of!(Image, start), bytes, 0),
        (record + offset_of!(Image, end), bytes, image.len()),
        (record + offset_of!(Image, entries_start), start, 0),
        (record + offset_of!(Image, entries_end), stop, 0),
    ] {
        let target = module.declare_data_in_data(target, &mut description);
        description.write_data_addr(offset as u32, target, addend as i64);
    }
    module.define_data(descriptor, &description)?;
    Ok(descriptor)
}

/// The symbols that the linker puts at the start and the end of a section.
pub(super) fn declare_bounds(module: &mut dyn Module, section: &str) -> Result<[DataId; 2]> {
    let mut declare = |end| -> Result<DataId> {
        Ok(module.declare_data(&format!("{end}{section}"), Linkage::Import, true, false)?)
    };
    Ok([declare("__start_")?, declare("__stop_")?])
}

/// Defines a function outside any other. `body` gets its parameters.
pub(super) fn define(
    module: &mut dyn Module,
    name: &str,
    linkage: Linkage,
    parameters: &[AbiParam],
    result: Option<Type>,
    body: impl FnOnce(&mut Emitter<'_, '_>, &[Value]) -> Result<Option<Value>>,
) -> Result<FuncId> {
    let mut context = module.make_context();
    context.func.signature.params.extend(parameters);
    context
        .func
        .signature
        .returns
        .extend(result.map(AbiParam::new));
    let id = module.declare_function(name, linkage, &context.func.signature)?;

    let (mut omp, mut state) = (OpenMp::default(), FunctionState::default());
    let mut variables = FunctionBuilderContext::new();
    let mut builder = FunctionBuilder::new(&mut context.func, &mut variables);
    let mut emitter = omp.emitter(&mut state, &mut builder, module);
    let parameters = emitter.open_entry();
    let result = body(&mut emitter, &parameters)?;
    builder.ins().return_(result.as_slice());
    builder.finalize(module.target_config());
    module.define_function(id, &mut context)?;
    Ok(id)
}
