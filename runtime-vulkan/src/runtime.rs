//! The state of the process: the images that are registered, and the devices.
//!
//! Nothing is loaded until a program asks about a device, and a device is opened at its first use.

use std::sync::{Arc, LazyLock, Mutex, Once, PoisonError, RwLock};

use forklift_abi::offload::INITIAL_DEVICE;
use forklift_abi::vulkan::builtin::Devices;

use crate::device::Device;
use crate::error::{self, Error, Result};
use crate::gpu::Adapter;
use crate::image::Image;
use crate::settings::{Policy, SETTINGS};

struct Slot {
    adapter: Adapter,
    device: Mutex<Option<Device>>,
}

static IMAGES: RwLock<Vec<Arc<Image>>> = RwLock::new(Vec::new());

static SLOTS: LazyLock<Result<Vec<Slot>>> = LazyLock::new(|| {
    if SETTINGS.policy == Policy::Disabled {
        return Err(Error::Disabled);
    }
    if images().iter().any(|image| image.needs_shared_memory) {
        return Err(Error::SharedMemory);
    }
    let slot = |adapter| Slot {
        adapter,
        device: Mutex::new(None),
    };
    Ok(Adapter::find_all()?.into_iter().map(slot).collect())
});

fn images() -> impl std::ops::Deref<Target = Vec<Arc<Image>>> {
    IMAGES.read().unwrap_or_else(PoisonError::into_inner)
}

/// Changes the list of images. Devices catch up when they are next used, because at exit the
/// driver may be gone already.
pub fn change_images(change: impl FnOnce(&mut Vec<Arc<Image>>)) {
    change(&mut IMAGES.write().unwrap_or_else(PoisonError::into_inner));
}

pub fn adapters() -> std::result::Result<impl Iterator<Item = &'static Adapter>, &'static Error> {
    Ok(SLOTS.as_ref()?.iter().map(|slot| &slot.adapter))
}

/// This is also the host's number.
pub fn device_count() -> usize {
    SLOTS.as_ref().map_or(0, Vec::len)
}

pub fn is_host(number: i64) -> bool {
    number == INITIAL_DEVICE || number == device_count() as i64
}

/// Whether a construct for this device goes to one. Having none is never passed over in silence.
pub fn offloads_to(number: i64) -> bool {
    static WARNING: Once = Once::new();
    match (&*SLOTS, SETTINGS.policy) {
        (Ok(_), _) => return !is_host(number),
        (Err(_), Policy::Disabled) => {}
        (Err(reason), Policy::Mandatory) => error::stop(reason),
        (Err(reason), Policy::Default) => WARNING.call_once(|| {
            error::report(format_args!(
                "warning: target regions run on the host: {reason}"
            ));
        }),
    }
    false
}

/// Does `work` with a device, which no other thread uses meanwhile.
pub fn with_device<T>(number: i64, work: impl FnOnce(&mut Device) -> Result<T>) -> Result<T> {
    let slots = SLOTS.as_deref().unwrap_or_default();
    let count = slots.len();
    let slot = slots
        .get(number as usize)
        .ok_or(Error::NoSuchDevice { number, count })?;
    let mut device = slot.device.lock().unwrap_or_else(PoisonError::into_inner);
    let devices = Devices {
        own: number as u32,
        count: count as u32,
    };
    let device = match &mut *device {
        Some(device) => device,
        closed => closed.insert(Device::open(&slot.adapter, devices)?),
    };
    let images = images().clone();
    if images.iter().any(|image| image.needs_shared_memory) {
        return Err(Error::SharedMemory);
    }
    device.keep_up_with(&images)?;
    work(device)
}
