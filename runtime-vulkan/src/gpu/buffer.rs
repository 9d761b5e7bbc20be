//! One allocation of Vulkan's, with a buffer that covers it.

use std::ptr::NonNull;

use ash::vk;
use ash::vk::{BufferUsageFlags as Usage, MemoryPropertyFlags as Property};

use super::Queue;
use crate::error::{Error, Result};

const VISIBLE: Property =
    Property::from_raw(Property::HOST_VISIBLE.as_raw() | Property::HOST_COHERENT.as_raw());

pub struct Buffer {
    pub address: u64,
    pub size: u64,
    pub(super) handle: vk::Buffer,
    memory: vk::DeviceMemory,
    mapped: Option<NonNull<u8>>,
    device: &'static ash::Device,
}

// SAFETY: a mapping belongs to no thread.
unsafe impl Send for Buffer {}

impl Buffer {
    /// Memory that the host can read and write.
    pub fn shared(queue: &Queue, size: u64) -> Result<Self> {
        Self::new(queue, size, &[VISIBLE | Property::HOST_CACHED, VISIBLE])
    }

    /// The memory that is fastest for the device. The host can reach it only if it `is_direct`
    /// and there is such memory.
    pub(super) fn local(queue: &Queue, size: u64, is_direct: bool) -> Result<Self> {
        let direct = Property::DEVICE_LOCAL | VISIBLE;
        let choices = [
            direct | Property::HOST_CACHED,
            direct,
            Property::DEVICE_LOCAL,
        ];
        Self::new(queue, size, &choices[if is_direct { 0 } else { 2 }..])
    }

    fn new(queue: &Queue, size: u64, choices: &[Property]) -> Result<Self> {
        let device = queue.device;
        if size > queue.adapter.largest_allocation {
            return Err(Error::OutOfMemory);
        }
        let usage = Usage::SHADER_DEVICE_ADDRESS | Usage::STORAGE_BUFFER | Usage::UNIFORM_BUFFER;
        let info = vk::BufferCreateInfo::default()
            .size(size)
            .usage(usage | Usage::TRANSFER_SRC | Usage::TRANSFER_DST);
        // SAFETY: each handle is new and of this device, and `drop` accepts null memory.
        unsafe {
            let mut buffer = Self {
                address: 0,
                size,
                handle: device.create_buffer(&info, None)?,
                memory: vk::DeviceMemory::null(),
                mapped: None,
                device,
            };
            let needs = device.get_buffer_memory_requirements(buffer.handle);
            let types = queue.adapter.memory.memory_types_as_slice();
            let type_with = |&wanted: &Property| {
                let mut allowed =
                    (0..types.len()).filter(|it| needs.memory_type_bits >> it & 1 != 0);
                Some((
                    allowed.find(|&it| types[it].property_flags.contains(wanted))?,
                    wanted,
                ))
            };
            let (index, properties) = choices
                .iter()
                .find_map(type_with)
                .ok_or(Error::OutOfMemory)?;
            let mut flags = vk::MemoryAllocateFlagsInfo::default()
                .flags(vk::MemoryAllocateFlags::DEVICE_ADDRESS);
            let allocation = vk::MemoryAllocateInfo::default()
                .allocation_size(needs.size)
                .memory_type_index(index as u32)
                .push_next(&mut flags);
            buffer.memory = device.allocate_memory(&allocation, None)?;
            device.bind_buffer_memory(buffer.handle, buffer.memory, 0)?;
            if properties.contains(VISIBLE) {
                let start = device.map_memory(buffer.memory, 0, size, Default::default())?;
                buffer.mapped = NonNull::new(start.cast());
            }
            let which = vk::BufferDeviceAddressInfo::default().buffer(buffer.handle);
            buffer.address = device.get_buffer_device_address(&which);
            Ok(buffer)
        }
    }

    /// Its contents, which are empty if the host cannot reach them.
    pub fn bytes(&mut self) -> &mut [u8] {
        // SAFETY: the mapping is coherent and of this size, and the device is idle between batches.
        self.mapped.map_or(&mut [], |start| unsafe {
            std::slice::from_raw_parts_mut(start.as_ptr(), self.size as usize)
        })
    }
}

impl Drop for Buffer {
    fn drop(&mut self) {
        // SAFETY: the device is idle between batches.
        unsafe {
            self.device.destroy_buffer(self.handle, None);
            self.device.free_memory(self.memory, None);
        }
    }
}
