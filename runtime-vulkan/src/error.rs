//! What can go wrong, in the user's terms.

use std::ffi::{c_int, c_void};
use std::fmt::Display;
use std::io::{self, Write};

use ash::vk;

pub type Result<T = ()> = std::result::Result<T, Error>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot load Vulkan, which the package libvulkan1 has: {0}")]
    NoLoader(String),
    #[error("no Vulkan driver has a device: install the GPU's driver, or mesa-vulkan-drivers")]
    NoDriver,
    #[error("no Vulkan device can be used: {}", .0.join("; "))]
    NoneSuitable(Vec<String>),
    #[error("OMP_TARGET_OFFLOAD is 'disabled'")]
    Disabled,
    #[error("the program requires unified_shared_memory, which no Vulkan device offers")]
    SharedMemory,
    #[error("there is no device {number}: the program has {count}")]
    NoSuchDevice { number: i64, count: usize },
    #[error("the kernel needs {feature}, which '{device}' lacks")]
    MissingFeature { feature: String, device: String },
    #[error(
        "the device was lost: a kernel followed a bad pointer, which FORKLIFT_VULKAN_CHECK=1 \
         finds, or ran for longer than the system allows"
    )]
    DeviceLost,
    #[error("the device is out of memory")]
    OutOfMemory,
    #[error("the device is out of memory: {0} bytes were asked for")]
    NoRoomFor(u64),
    #[error("the Vulkan driver failed: {0}")]
    Driver(vk::Result),

    #[error("the program's device code is damaged, or is not for this release of the runtime")]
    BadImage,
    #[error("this region was not compiled for Vulkan, and cannot run on the host instead")]
    NoKernel,
    #[error("device code uses '{0}', which only the host has: put it in 'omp declare target'")]
    Undefined(String),
    #[error("the region has {0} bytes of arguments, which is more than a launch can pass")]
    TooManyArguments(u32),

    #[error("{0} must be present on the device, and is not")]
    NotPresent(String),
    #[error("{0} extends storage that is mapped already")]
    Extends(String),
    #[error("the {size} bytes at {address:#x} are not device memory")]
    NotDeviceMemory { address: u64, size: u64 },

    #[error("the kernel was stopped by 'abort', a failed check or a division by zero at {0}")]
    Trap(String),
    #[error("the kernel followed a pointer to {address:#x}, which is not mapped, at {site}")]
    Unmapped { address: u64, site: String },
    #[error("the kernel followed a pointer to {address:#x}, which is not aligned, at {site}")]
    Misaligned { address: u64, site: String },
    #[error("the kernel called a pointer to no function of the device at {0}")]
    BadCall(String),
    #[error(
        "the driver of '{0}' cut a long loop short, so the results would be wrong: lavapipe does \
         this before Mesa 25"
    )]
    LoopCutShort(String),
    #[error("'printf' on the device {0}")]
    Print(String),
}

impl From<vk::Result> for Error {
    fn from(code: vk::Result) -> Self {
        match code {
            vk::Result::ERROR_DEVICE_LOST => Self::DeviceLost,
            vk::Result::ERROR_OUT_OF_DEVICE_MEMORY
            | vk::Result::ERROR_OUT_OF_HOST_MEMORY
            | vk::Result::ERROR_TOO_MANY_OBJECTS => Self::OutOfMemory,
            vk::Result::ERROR_INCOMPATIBLE_DRIVER => Self::NoDriver,
            _ => Self::Driver(code),
        }
    }
}

unsafe extern "C" {
    fn fflush(stream: *mut c_void) -> c_int;
    safe fn _exit(status: c_int) -> !;
}

/// Writes a line to the error stream, after all that the program has printed.
pub fn report(message: impl Display) {
    // SAFETY: null stands for every stream.
    unsafe { fflush(std::ptr::null_mut()) };
    _ = writeln!(io::stderr(), "forklift: {message}");
}

/// Ends the program without its exit handlers, since other threads are still running.
pub fn stop(message: impl Display) -> ! {
    report(format_args!("error: {message}"));
    _exit(1)
}
