//! The second lowering of a unit, for the device that it offloads to.

use forklift_codegen::object::ObjectFile;

use super::{Compiler, assembly, finish};
use crate::diagnostic::Diagnostics;
use crate::driver::Result;
use crate::driver::offload::vulkan;
use crate::lower::Input;
use crate::lower::offload::{Region, lower_for_device};

/// What a unit has for its device.
pub struct DeviceCode {
    /// What the host's object carries, unless there is nothing to link.
    pub record: Option<Vec<u8>>,
    pub listing: String,
    /// The SPIR-V of each kernel.
    pub modules: Vec<Vec<u8>>,
}

/// Compiles `regions` and all that they reach, unless there are errors.
pub fn compile(
    compiler: &Compiler,
    input: Input,
    regions: &[Region],
    diagnostics: &mut Diagnostics,
) -> Result<Option<DeviceCode>> {
    let (options, mut settings) = (input.options, compiler.settings());
    if options.offloads_to_vulkan {
        // Only an object that is to be optimised holds on to its functions.
        settings.optimise = Some(options.passes);
    }
    let object = ObjectFile::new(input.sources.main_file(), settings);
    let mut object = object.map_err(|error| error.to_string())?;
    let records = lower_for_device(input, regions, &mut object, diagnostics);
    if options.offloads_to_vulkan {
        let compiled = vulkan::compile(object, input, diagnostics);
        return Ok(compiled.map(|compiled| DeviceCode {
            record: (!compiled.is_empty()).then(|| compiled.bytes()),
            listing: compiled.listing(),
            modules: compiled.modules().collect(),
        }));
    }
    let Some(finished) = finish(object, input, &records, diagnostics) else {
        return Ok(None);
    };
    let (written, invocation) = (&input.unit.assembly, compiler.invocation);
    Ok(Some(DeviceCode {
        record: assembly::complete(finished.bytes, written, invocation, diagnostics)?,
        listing: finished.listing,
        modules: Vec::new(),
    }))
}
