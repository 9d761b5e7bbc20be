//! An open device, which runs one batch of commands at a time.

use ash::vk;

use super::Adapter;
use crate::error::Result;

pub struct Queue {
    pub adapter: &'static Adapter,
    pub(super) device: &'static ash::Device,
    handle: vk::Queue,
    commands: vk::CommandBuffer,
    fence: vk::Fence,
}

impl Queue {
    pub fn open(adapter: &'static Adapter) -> Result<Self> {
        let device = Box::leak(Box::new(adapter.open()?));
        let pool = vk::CommandPoolCreateInfo::default()
            .flags(vk::CommandPoolCreateFlags::RESET_COMMAND_BUFFER)
            .queue_family_index(adapter.queue_family);
        // SAFETY: the device was opened with a queue of that family.
        unsafe {
            let buffers = vk::CommandBufferAllocateInfo::default()
                .command_pool(device.create_command_pool(&pool, None)?)
                .command_buffer_count(1);
            Ok(Self {
                adapter,
                handle: device.get_device_queue(adapter.queue_family, 0),
                commands: device.allocate_command_buffers(&buffers)?[0],
                fence: device.create_fence(&vk::FenceCreateInfo::default(), None)?,
                device,
            })
        }
    }

    /// Runs what `record` records, and waits. Later batches and the host see all that it wrote.
    pub(super) fn run(&mut self, record: impl FnOnce(&ash::Device, vk::CommandBuffer)) -> Result {
        use vk::{AccessFlags as Access, PipelineStageFlags as Stage};
        let (device, commands) = (self.device, [self.commands]);
        let once = vk::CommandBufferUsageFlags::ONE_TIME_SUBMIT;
        let publish = vk::MemoryBarrier::default()
            .src_access_mask(Access::MEMORY_WRITE)
            .dst_access_mask(Access::MEMORY_READ | Access::MEMORY_WRITE | Access::HOST_READ);
        let batch = vk::SubmitInfo::default().command_buffers(&commands);
        // SAFETY: the last batch has been waited for, so the command buffer and fence are idle.
        unsafe {
            let begin = vk::CommandBufferBeginInfo::default().flags(once);
            device.begin_command_buffer(self.commands, &begin)?;
            record(device, self.commands);
            device.cmd_pipeline_barrier(
                self.commands,
                Stage::ALL_COMMANDS,
                Stage::ALL_COMMANDS | Stage::HOST,
                vk::DependencyFlags::empty(),
                &[publish],
                &[],
                &[],
            );
            device.end_command_buffer(self.commands)?;
            device.queue_submit(self.handle, &[batch], self.fence)?;
            device.wait_for_fences(&[self.fence], true, u64::MAX)?;
            Ok(device.reset_fences(&[self.fence])?)
        }
    }
}
