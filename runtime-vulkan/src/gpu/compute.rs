//! Compiling a kernel for the device, and dispatching it.

use ash::vk;
use forklift_abi::vulkan::launch::{CHECK_ADDRESSES_ID, CHECK_LOOPS_ID, GROUP_SIZE_ID};

use super::{Buffer, Queue};
use crate::error::Result;
use crate::settings::SETTINGS;

/// What all kernels of a device share: one uniform buffer, bound in one way.
pub struct Compute {
    pub arguments: Buffer,
    layout: vk::PipelineLayout,
    set: vk::DescriptorSet,
}

/// A kernel, compiled for one size of work-group.
pub struct Pipeline {
    handle: vk::Pipeline,
    device: &'static ash::Device,
}

impl Compute {
    pub fn new(queue: &Queue) -> Result<Self> {
        const UNIFORM: vk::DescriptorType = vk::DescriptorType::UNIFORM_BUFFER;
        let device = queue.device;
        let size = queue.adapter.limits.max_uniform_buffer_range.min(64 << 10);
        let arguments = Buffer::shared(queue, size.into())?;
        let bindings = [vk::DescriptorSetLayoutBinding::default()
            .descriptor_type(UNIFORM)
            .descriptor_count(1)
            .stage_flags(vk::ShaderStageFlags::COMPUTE)];
        let sizes = [vk::DescriptorPoolSize::default()
            .ty(UNIFORM)
            .descriptor_count(1)];
        let whole = [vk::DescriptorBufferInfo::default()
            .buffer(arguments.handle)
            .range(arguments.size)];
        // SAFETY: every handle is new and of this device.
        unsafe {
            let info = vk::DescriptorSetLayoutCreateInfo::default().bindings(&bindings);
            let layouts = [device.create_descriptor_set_layout(&info, None)?];
            let info = vk::DescriptorPoolCreateInfo::default()
                .max_sets(1)
                .pool_sizes(&sizes);
            let info = vk::DescriptorSetAllocateInfo::default()
                .descriptor_pool(device.create_descriptor_pool(&info, None)?)
                .set_layouts(&layouts);
            let set = device.allocate_descriptor_sets(&info)?[0];
            let write = vk::WriteDescriptorSet::default()
                .dst_set(set)
                .descriptor_type(UNIFORM)
                .buffer_info(&whole);
            device.update_descriptor_sets(&[write], &[]);
            let info = vk::PipelineLayoutCreateInfo::default().set_layouts(&layouts);
            Ok(Self {
                arguments,
                layout: device.create_pipeline_layout(&info, None)?,
                set,
            })
        }
    }

    /// # Safety
    /// `words` must be a valid module that keeps to [`forklift_abi::vulkan::launch`].
    pub unsafe fn compile(
        &self,
        queue: &Queue,
        words: &[u32],
        group_size: u32,
    ) -> Result<Pipeline> {
        let device = queue.device;
        let constants = [
            (GROUP_SIZE_ID, group_size),
            (CHECK_ADDRESSES_ID, SETTINGS.checks_addresses.into()),
            (CHECK_LOOPS_ID, queue.adapter.is_software().into()),
        ];
        let values = constants.map(|it| it.1.to_ne_bytes());
        let entries: [_; 3] = std::array::from_fn(|index| vk::SpecializationMapEntry {
            constant_id: constants[index].0,
            offset: (index * size_of::<u32>()) as u32,
            size: size_of::<u32>(),
        });
        let specialisation = vk::SpecializationInfo::default()
            .map_entries(&entries)
            .data(values.as_flattened());
        // SAFETY: the caller vouches for the module, which a pipeline does not need once made.
        unsafe {
            let info = vk::ShaderModuleCreateInfo::default().code(words);
            let module = device.create_shader_module(&info, None)?;
            let stage = vk::PipelineShaderStageCreateInfo::default()
                .stage(vk::ShaderStageFlags::COMPUTE)
                .module(module)
                .name(c"main")
                .specialization_info(&specialisation);
            let info = vk::ComputePipelineCreateInfo::default()
                .stage(stage)
                .layout(self.layout);
            let made = device.create_compute_pipelines(vk::PipelineCache::null(), &[info], None);
            device.destroy_shader_module(module, None);
            let handle = made.map_err(|(_, code)| code)?[0];
            Ok(Pipeline { handle, device })
        }
    }

    /// Runs a kernel on what is in `arguments`, and waits.
    ///
    /// # Safety
    /// The kernel may write wherever its arguments lead.
    pub unsafe fn dispatch(&self, queue: &mut Queue, pipeline: &Pipeline, groups: u32) -> Result {
        const POINT: vk::PipelineBindPoint = vk::PipelineBindPoint::COMPUTE;
        // SAFETY: the pipeline was made with this layout.
        queue.run(|device, commands| unsafe {
            device.cmd_bind_pipeline(commands, POINT, pipeline.handle);
            device.cmd_bind_descriptor_sets(commands, POINT, self.layout, 0, &[self.set], &[]);
            device.cmd_dispatch(commands, groups, 1, 1);
        })
    }
}

impl Drop for Pipeline {
    fn drop(&mut self) {
        // SAFETY: the device is idle between batches.
        unsafe { self.device.destroy_pipeline(self.handle, None) };
    }
}
