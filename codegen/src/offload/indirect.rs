//! Functions that a device may call through the host's pointers: `declare target indirect`.
//!
//! Each has a *pair* of addresses in the image, the host's and the device's. The linker joins the
//! pairs into a table, which every call through a pointer searches. The image can't know the host's
//! addresses, so a constructor sends them to each device.

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::{AbiParam, InstBuilder, Value};
use cranelift_module::{DataDescription, DataId, FuncId, Linkage, Module};
use forklift_abi::offload::host;

use super::image::{declare_bounds, define};
use super::{Device, Entries, Map, MapKind, Section, call_import};
use crate::emit::{POINTER, WORD};
use crate::error::Result;
use crate::{Construct, Emitter};

const SECTION: &str = "forklift_indirect_1";
pub(super) const LOOKUP: &str = "__forklift_device_function_1";

/// Ends the symbol of each pair, for an image that no linker makes.
pub(super) const PAIR_SUFFIX: &str = ".pair";

// A pair.
const ON_HOST: usize = 0;
const ON_DEVICE: usize = WORD;
const PAIR_SIZE: usize = 2 * WORD;

impl Entries {
    /// Lets the device [call](Emitter::device_function) its version of `function` through the
    /// host's address of it. The device's module must call [`define_indirect`] with the same `name`.
    ///
    /// Returns a function that must run as a constructor, after the image is registered.
    pub fn indirect(
        &mut self,
        module: &mut dyn Module,
        name: &str,
        function: FuncId,
    ) -> Result<FuncId> {
        let pair = module.declare_anonymous_data(true, false)?;
        let description = describe_pair(module, Some((function, ON_HOST)));
        module.define_data(pair, &description)?;
        // Only the host's half: in unified shared memory, the runtime overwrites all that it knows.
        self.variable(&format!("{name}{PAIR_SUFFIX}"), pair, ON_DEVICE as u64);

        let name = format!("{name}.send");
        define(module, &name, Linkage::Local, &[], None, |this, _| {
            let (address, size) = (this.data_address(pair), this.word(WORD as i64));
            let map = Map::new(address, Section::new(address, size, MapKind::TO));
            let count = this.ask(&host::GET_NUM_DEVICES, &[])?;
            let count = this.ins().sextend(POINTER, count);
            this.for_each(count, |this, device| {
                this.update_data(Device::new().number(device), &[map])
            })?;
            Ok(None)
        })
    }
}

/// The device's side of [`Entries::indirect`].
pub fn define_indirect(module: &mut dyn Module, name: &str, function: FuncId) -> Result<()> {
    let pair = module.declare_data(
        &format!("{name}{PAIR_SUFFIX}"),
        Linkage::Export,
        true,
        false,
    )?;
    add_to_table(module, pair, Some((function, ON_DEVICE)))
}

impl Emitter<'_, '_> {
    /// In a device's module, what to call for a function pointer that may be the host's.
    pub fn device_function(&mut self, pointer: Value) -> Result<Value> {
        self.admit(Construct::Query)?;
        self.expect(pointer, POINTER, "function pointer")?;
        Ok(call_import(self, LOOKUP, &[pointer], &[POINTER])?[0])
    }
}

/// The search as a GPU makes it, where all the pairs are known.
#[cfg(feature = "vulkan")]
pub(super) fn look_up_among(omp: &mut Emitter, pairs: &[DataId], pointer: Value) -> Value {
    pairs.iter().fold(pointer, |found, &pair| {
        let pair = omp.data_address(pair);
        let [host, device] = [ON_HOST, ON_DEVICE].map(|field| omp.load(POINTER, pair, field));
        let is_it = omp.ins().icmp(IntCC::Equal, host, pointer);
        omp.ins().select(is_it, device, found)
    })
}

/// Defines the search, which an image has once.
pub(super) fn define_lookup(module: &mut dyn Module) -> Result<()> {
    // The linker names the ends of a section only if there is one.
    let empty = module.declare_data(&format!("{LOOKUP}.null"), Linkage::Export, true, false)?;
    add_to_table(module, empty, None)?;
    let bounds = declare_bounds(module, SECTION)?;
    let (parameters, result) = ([AbiParam::new(POINTER)], Some(POINTER));
    let search = |this: &mut Emitter, given: &[Value]| {
        let [start, stop] = bounds.map(|bound| this.data_address(bound));
        let bytes = this.ins().isub(stop, start);
        let count = this.ins().udiv_imm_u(bytes, PAIR_SIZE as i64);
        let found = this.variable(POINTER, given[0]);
        this.for_each(count, |this, index| {
            let pair = this.element(start, index, PAIR_SIZE);
            let [host, device] = [ON_HOST, ON_DEVICE].map(|field| this.load(POINTER, pair, field));
            let is_it = this.ins().icmp(IntCC::Equal, host, given[0]);
            let so_far = this.builder.use_var(found);
            let chosen = this.ins().select(is_it, device, so_far);
            this.builder.def_var(found, chosen);
            Ok(())
        })?;
        Ok(Some(this.builder.use_var(found)))
    };
    define(module, LOOKUP, Linkage::Hidden, &parameters, result, search).map(drop)
}

fn add_to_table(
    module: &mut dyn Module,
    pair: DataId,
    known: Option<(FuncId, usize)>,
) -> Result<()> {
    let mut description = describe_pair(module, known);
    description.set_custom_section(SECTION);
    Ok(module.define_data(pair, &description)?)
}

/// A pair that has at most one function, in the given field.
fn describe_pair(module: &mut dyn Module, known: Option<(FuncId, usize)>) -> DataDescription {
    let mut description = DataDescription::new();
    description.define([0; PAIR_SIZE].into());
    description.set_align(WORD as u64);
    if let Some((function, field)) = known {
        let function = module.declare_func_in_data(function, &mut description);
        description.write_function_addr(field as u32, function);
    }
    description
}
