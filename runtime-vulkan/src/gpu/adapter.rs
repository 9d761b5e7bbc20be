//! Finding the devices that can run kernels, best first, and opening one.

use ash::vk;

use crate::error::{Error, Result};
use crate::settings::SETTINGS;

/// The features that every kernel needs.
const REQUIRED: [&str; 3] = ["bufferDeviceAddress", "shaderInt64", "vulkanMemoryModel"];

const PREFERENCE: [vk::PhysicalDeviceType; 4] = [
    vk::PhysicalDeviceType::DISCRETE_GPU,
    vk::PhysicalDeviceType::INTEGRATED_GPU,
    vk::PhysicalDeviceType::VIRTUAL_GPU,
    vk::PhysicalDeviceType::CPU,
];

/// A physical device.
pub struct Adapter {
    pub name: String,
    pub kind: vk::PhysicalDeviceType,
    pub limits: vk::PhysicalDeviceLimits,
    pub(super) memory: vk::PhysicalDeviceMemoryProperties,
    pub(super) largest_allocation: u64,
    pub(super) queue_family: u32,
    features: Vec<&'static str>,
    instance: ash::Instance,
    handle: vk::PhysicalDevice,
}

#[derive(Default)]
struct Features {
    v10: vk::PhysicalDeviceFeatures,
    v11: vk::PhysicalDeviceVulkan11Features<'static>,
    v12: vk::PhysicalDeviceVulkan12Features<'static>,
}

impl Features {
    /// Those that a kernel may need.
    fn by_name(&mut self) -> [(&'static str, &mut vk::Bool32); 12] {
        let Self { v10, v11, v12 } = self;
        let device_scope = &mut v12.vulkan_memory_model_device_scope;
        let subgroup_types = &mut v12.shader_subgroup_extended_types;
        let buffer_atomics = &mut v12.shader_buffer_int64_atomics;
        let shared_atomics = &mut v12.shader_shared_int64_atomics;
        let storage16 = &mut v11.storage_buffer16_bit_access;
        [
            ("bufferDeviceAddress", &mut v12.buffer_device_address),
            ("vulkanMemoryModel", &mut v12.vulkan_memory_model),
            ("vulkanMemoryModelDeviceScope", device_scope),
            ("shaderInt8", &mut v12.shader_int8),
            ("shaderInt16", &mut v10.shader_int16),
            ("shaderInt64", &mut v10.shader_int64),
            ("shaderFloat64", &mut v10.shader_float64),
            (
                "storageBuffer8BitAccess",
                &mut v12.storage_buffer8_bit_access,
            ),
            ("storageBuffer16BitAccess", storage16),
            ("shaderBufferInt64Atomics", buffer_atomics),
            ("shaderSharedInt64Atomics", shared_atomics),
            ("shaderSubgroupExtendedTypes", subgroup_types),
        ]
    }
}

/// What a kernel may need that is a property of the device, and so need not be enabled.
fn abilities(
    v11: &vk::PhysicalDeviceVulkan11Properties,
    v12: &vk::PhysicalDeviceVulkan12Properties,
) -> impl Iterator<Item = &'static str> + use<> {
    use vk::SubgroupFeatureFlags as Subgroup;
    let has = |operations| v11.subgroup_supported_operations.contains(operations);
    let single = v12.shader_signed_zero_inf_nan_preserve_float32 == vk::TRUE;
    let double = v12.shader_signed_zero_inf_nan_preserve_float64 == vk::TRUE;
    let all = [
        (
            "VK_SUBGROUP_FEATURE_ARITHMETIC_BIT",
            has(Subgroup::ARITHMETIC),
        ),
        ("VK_SUBGROUP_FEATURE_SHUFFLE_BIT", has(Subgroup::SHUFFLE)),
        ("shaderSignedZeroInfNanPreserveFloat32", single),
        ("shaderSignedZeroInfNanPreserveFloat64", double),
    ];
    all.into_iter().filter(|it| it.1).map(|it| it.0)
}

impl Adapter {
    pub fn find_all() -> Result<Vec<Self>> {
        // SAFETY: the system's loader is trusted, and is never unloaded.
        let entry = unsafe { ash::Entry::load() }.map_err(|it| Error::NoLoader(it.to_string()))?;
        let entry = Box::leak(Box::new(entry));
        let application = vk::ApplicationInfo::default().api_version(vk::API_VERSION_1_2);
        let info = vk::InstanceCreateInfo::default().application_info(&application);
        // SAFETY: the instance is never destroyed.
        let instance = unsafe { entry.create_instance(&info, None) }?;
        // SAFETY: likewise. The loader fails here if its drivers have no devices.
        let handles = unsafe { instance.enumerate_physical_devices() }.unwrap_or_default();

        let (mut adapters, mut refusals) = (Vec::new(), Vec::new());
        for handle in handles {
            match Self::examine(&instance, handle) {
                Ok(adapter) => adapters.push(adapter),
                Err(reason) => refusals.push(reason),
            }
        }
        adapters.sort_by_key(|it| {
            PREFERENCE
                .iter()
                .take_while(|&&kind| kind != it.kind)
                .count()
        });
        match (adapters.is_empty(), refusals.is_empty()) {
            (true, true) => Err(Error::NoDriver),
            (true, false) => Err(Error::NoneSuitable(refusals)),
            (false, _) => Ok(adapters),
        }
    }

    /// The error is the reason that the device will not do.
    fn examine(
        instance: &ash::Instance,
        handle: vk::PhysicalDevice,
    ) -> std::result::Result<Self, String> {
        // SAFETY: here and below, `handle` is one of the instance's devices.
        let properties = unsafe { instance.get_physical_device_properties(handle) };
        let name = properties.device_name_as_c_str().unwrap_or_default();
        let name = name.to_string_lossy().into_owned();
        if !name.to_lowercase().contains(&SETTINGS.device) {
            return Err(format!("'{name}' does not match FORKLIFT_VULKAN_DEVICE"));
        }
        if properties.api_version < vk::API_VERSION_1_2 {
            return Err(format!("'{name}' lacks Vulkan 1.2"));
        }

        let mut v11 = vk::PhysicalDeviceVulkan11Properties::default();
        let mut v12 = vk::PhysicalDeviceVulkan12Properties::default();
        let mut chain = vk::PhysicalDeviceProperties2::default()
            .push_next(&mut v11)
            .push_next(&mut v12);
        // SAFETY: as above.
        unsafe { instance.get_physical_device_properties2(handle, &mut chain) };
        let mut features = Self::features(instance, handle);
        features.extend(abilities(&v11, &v12));
        if let Some(missing) = REQUIRED.iter().find(|it| !features.contains(it)) {
            return Err(format!("'{name}' lacks {missing}"));
        }

        // SAFETY: as above.
        let families = unsafe { instance.get_physical_device_queue_family_properties(handle) };
        let mut families = families.iter();
        let queue_family = families.position(|it| it.queue_flags.contains(vk::QueueFlags::COMPUTE));
        Ok(Self {
            queue_family: queue_family.ok_or_else(|| format!("'{name}' cannot compute"))? as u32,
            name,
            kind: properties.device_type,
            limits: properties.limits,
            // SAFETY: as above.
            memory: unsafe { instance.get_physical_device_memory_properties(handle) },
            largest_allocation: v11.max_memory_allocation_size,
            features,
            instance: instance.clone(),
            handle,
        })
    }

    fn features(instance: &ash::Instance, handle: vk::PhysicalDevice) -> Vec<&'static str> {
        let mut all = Features::default();
        let mut chain = vk::PhysicalDeviceFeatures2::default()
            .push_next(&mut all.v11)
            .push_next(&mut all.v12);
        // SAFETY: `handle` is one of the instance's devices, and has Vulkan 1.2.
        unsafe { instance.get_physical_device_features2(handle, &mut chain) };
        all.v10 = chain.features;
        let offered = all.by_name().into_iter().filter(|it| *it.1 == vk::TRUE);
        offered.map(|it| it.0).collect()
    }

    pub fn has(&self, feature: &str) -> bool {
        self.features.contains(&feature)
    }

    /// Whether it is the host's processor.
    pub fn is_software(&self) -> bool {
        self.kind == vk::PhysicalDeviceType::CPU
    }

    /// Opens the device with one queue, and with every feature that it has and a kernel may need.
    pub(super) fn open(&self) -> Result<ash::Device> {
        let mut wanted = Features::default();
        for (name, flag) in wanted.by_name() {
            *flag = self.has(name).into();
        }
        let queues = [vk::DeviceQueueCreateInfo::default()
            .queue_family_index(self.queue_family)
            .queue_priorities(&[1.0])];
        let info = vk::DeviceCreateInfo::default()
            .queue_create_infos(&queues)
            .enabled_features(&wanted.v10)
            .push_next(&mut wanted.v11)
            .push_next(&mut wanted.v12);
        // SAFETY: the device has that queue family and those features.
        Ok(unsafe { self.instance.create_device(self.handle, &info, None) }?)
    }
}
