//! The table that pairs a module's kernels and variables with their symbols in the image.

use std::mem::offset_of;

use cranelift_module::{DataDescription, DataId, Module};
use forklift_abi::offload::OffloadEntry;

use super::Requirements;
use super::image::NO_KERNEL;
use super::rows::define_string;
use crate::emit::WORD;
use crate::error::Result;

/// The linker joins every module's table here, and names its ends `__start_` and `__stop_`.
pub(super) const SECTION: &str = "forklift_offload_entries_1";

/// The host's handle on a kernel.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Kernel(pub(super) DataId);

/// What one host module has in the device image.
///
/// Each name is that of a symbol which the image exports, so it must be unique in the program.
#[derive(Debug, Default)]
pub struct Entries {
    list: Vec<Entry>,
    requirements: Requirements,
}

#[derive(Debug)]
struct Entry {
    address: DataId,
    name: String,
    size: u64,
    flags: u32,
}

impl Entries {
    /// Adds the kernel that [`OpenMp::kernel`](crate::OpenMp::kernel) declares under this name.
    pub fn kernel(&mut self, module: &mut dyn Module, name: &str) -> Result<Kernel> {
        // Only its address matters, and no linker merges writable data.
        let id = module.declare_anonymous_data(true, false)?;
        let mut description = DataDescription::new();
        description.define_zeroinit(1);
        module.define_data(id, &description)?;
        self.add(name, id, 0, 0);
        Ok(Kernel(id))
    }

    /// Adds a variable that is mapped for the whole run. The device's copy starts with the image's
    /// initial value, or with the host's in unified shared memory.
    pub fn variable(&mut self, name: &str, variable: DataId, size: u64) {
        // To the runtime, an entry of no size is a kernel.
        if size > 0 {
            self.add(name, variable, size, 0);
        }
    }

    /// Adds a pointer through which the device reaches a variable that is mapped only at times:
    /// `declare target link`. The host's holds the variable's address, and each map of the
    /// variable [attaches](super::Map::attach) it.
    pub fn link(&mut self, name: &str, pointer: DataId) {
        self.add(name, pointer, WORD as u64, OffloadEntry::LINK);
    }

    /// Adds to what the program needs of its devices.
    pub fn require(&mut self, requirements: Requirements) {
        self.requirements |= requirements;
    }

    fn add(&mut self, name: &str, address: DataId, size: u64, flags: u32) {
        self.list.push(Entry {
            address,
            name: name.to_owned(),
            size,
            flags,
        });
    }

    /// Defines the table, where [`register_image`](super::register_image) will find it, unless it
    /// is empty. Nothing refers to it by name, so a module that drops unused data must keep it.
    pub fn define(mut self, module: &mut dyn Module) -> Result<Option<DataId>> {
        let requires = self.requirements.requires().bits();
        // The runtime takes a table that starts with a null address for one of another layout.
        if requires != 0 {
            let Kernel(address) = Self::default().kernel(module, NO_KERNEL)?;
            self.add(NO_KERNEL, address, 0, OffloadEntry::REQUIRES);
        }
        if self.list.is_empty() {
            return Ok(None);
        }

        let mut bytes = vec![0; self.list.len() * size_of::<OffloadEntry>()];
        let mut description = DataDescription::new();
        for (entry, start) in self
            .list
            .iter()
            .zip((0..).step_by(size_of::<OffloadEntry>()))
        {
            let mut put = |offset: usize, field: &[u8]| {
                bytes[start + offset..][..field.len()].copy_from_slice(field);
            };
            put(offset_of!(OffloadEntry, size), &entry.size.to_le_bytes());
            put(offset_of!(OffloadEntry, flags), &entry.flags.to_le_bytes());
            if entry.flags == OffloadEntry::REQUIRES {
                put(offset_of!(OffloadEntry, data), &requires.to_le_bytes());
            }
            let name = define_string(module, &entry.name)?;
            for (offset, target) in [
                (offset_of!(OffloadEntry, address), entry.address),
                (offset_of!(OffloadEntry, name), name),
            ] {
                let target = module.declare_data_in_data(target, &mut description);
                description.write_data_addr((start + offset) as u32, target, 0);
            }
        }
        description.define(bytes.into());
        description.set_align(WORD as u64);
        description.set_custom_section(SECTION);
        let table = module.declare_anonymous_data(true, false)?;
        module.define_data(table, &description)?;
        Ok(Some(table))
    }
}
