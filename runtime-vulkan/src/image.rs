//! The device code of one executable or library, and its variables' place in device memory.

use std::collections::HashMap;
use std::ffi::{CStr, c_char};
use std::ops::Range;

use forklift_abi::offload::{self, Descriptor, OffloadEntry, Requires};
use forklift_abi::vulkan::{Data, Unit};

use crate::error::{Error, Result};
use crate::gpu::Memory;
use crate::mapping::host_bytes;

/// The index of a unit, and that of a kernel or of data in it.
pub type Item = (usize, usize);

#[derive(Default)]
pub struct Image {
    /// The address of the descriptor that registered it, or 0.
    pub key: u64,
    pub units: Vec<Unit>,
    /// By the addresses that stand for them on the host.
    pub kernels: HashMap<u64, Item>,
    /// The host's storage for each `declare target` variable, and the offset of the device's.
    pub variables: Vec<(Range<u64>, u64)>,
    pub needs_shared_memory: bool,
    /// Where each unit's data lies in the image's memory, unless no unit defines it.
    offsets: Vec<Vec<Option<u64>>>,
    size: u64,
}

impl Image {
    /// # Safety
    /// The descriptor must be as libomptarget takes it.
    pub unsafe fn read(descriptor: &Descriptor) -> Result<Self> {
        let key = std::ptr::from_ref(descriptor) as u64;
        let records = descriptor.images as *const offload::Image;
        // SAFETY: the caller vouches for the records and the entries.
        unsafe {
            let records = (0..descriptor.image_count as usize).map(|index| *records.add(index));
            let parts: Vec<_> = records.map(|it| host_bytes(&(it.start..it.end))).collect();
            Self::new(
                key,
                &parts,
                descriptor.entries_start..descriptor.entries_end,
            )
        }
    }

    /// # Safety
    /// `entries` must be the addresses of an array of [`OffloadEntry`].
    pub unsafe fn new(key: u64, parts: &[&[u8]], entries: Range<u64>) -> Result<Self> {
        let mut image = Self {
            key,
            ..Self::default()
        };
        for bytes in parts {
            (image.units).extend(Unit::decode_all(bytes).ok_or(Error::BadImage)?);
        }
        let symbols = image.lay_out();
        let kernels: HashMap<&str, Item> = (image.units.iter().enumerate())
            .flat_map(|(unit, it)| {
                let kernels = it.kernels.iter().enumerate();
                kernels.map(move |(index, kernel)| (&*kernel.name, (unit, index)))
            })
            .collect();

        for address in entries.step_by(size_of::<OffloadEntry>()) {
            // SAFETY: the caller vouches for the entries.
            let (entry, name) = unsafe {
                let entry = *(address as *const OffloadEntry);
                (
                    entry,
                    CStr::from_ptr(entry.name as *const c_char).to_string_lossy(),
                )
            };
            if entry.flags == OffloadEntry::REQUIRES {
                let requires = Requires::from_bits_retain(entry.data);
                image.needs_shared_memory |= requires.contains(Requires::UNIFIED_SHARED_MEMORY);
            } else if entry.size == 0 {
                (image.kernels).extend(kernels.get(&*name).map(|&it| (entry.address, it)));
            } else if let Some(&offset) = symbols.get(&*name) {
                (image.variables).push((entry.address..entry.address + entry.size, offset));
            }
        }
        Ok(image)
    }

    /// Gives each definition an offset, and links the units. Returns the offsets of the names.
    fn lay_out(&mut self) -> HashMap<String, u64> {
        let mut symbols = HashMap::new();
        for unit in &self.units {
            let mut offsets = Vec::new();
            for data in &unit.data {
                let offset = self
                    .size
                    .next_multiple_of(data.align.clamp(8, Memory::UNIT));
                offsets.push((!data.is_import).then_some(offset));
                if data.is_import {
                    continue;
                }
                self.size = offset + data.size;
                if !(data.name.is_empty() || data.is_weak && symbols.contains_key(&data.name)) {
                    symbols.insert(data.name.clone(), offset);
                }
            }
            self.offsets.push(offsets);
        }
        for (unit, offsets) in self.units.iter().zip(&mut self.offsets) {
            let named = unit
                .data
                .iter()
                .zip(offsets)
                .filter(|it| !it.0.name.is_empty());
            for (data, offset) in named {
                *offset = symbols.get(&data.name).copied();
            }
        }
        symbols
    }

    pub fn data(&self, (unit, index): Item) -> (&Data, Option<u64>) {
        (&self.units[unit].data[index], self.offsets[unit][index])
    }

    /// Gives the variables their first values in new device memory, and returns its address.
    pub fn load(&self, memory: &mut Memory) -> Result<u64> {
        let base = memory.allocate(self.size, 0)?;
        let mut bytes = vec![0; self.size as usize];
        // A definition that takes precedence is written last.
        for is_weak in [true, false] {
            for (unit, offsets) in self.units.iter().zip(&self.offsets) {
                for (data, offset) in unit.data.iter().zip(offsets) {
                    let own = offset.filter(|_| !data.is_import && data.is_weak == is_weak);
                    let Some(rest) = own.map(|it| &mut bytes[it as usize..]) else {
                        continue;
                    };
                    let contents = rest.get_mut(..data.size as usize).ok_or(Error::BadImage)?;
                    contents[..data.bytes.len()].copy_from_slice(&data.bytes);
                    for &(at, target) in &data.addresses {
                        let undefined =
                            || Error::Undefined(unit.data[target as usize].name.clone());
                        let address = base + offsets[target as usize].ok_or_else(undefined)?;
                        let field = contents[at as usize..].first_chunk_mut();
                        let field = field.ok_or(Error::BadImage)?;
                        *field = u64::from_le_bytes(*field)
                            .wrapping_add(address)
                            .to_le_bytes();
                    }
                }
            }
        }
        memory.write(base, &bytes)?;
        Ok(base)
    }
}
