//! OpenMP's target regions on any GPU that has Vulkan 1.2.
//!
//! libomptarget takes no outside plugin, so this crate has its entry points instead. As a shared
//! library it is what forkcc links. A JIT gives [`symbols`] to its module and hands its kernels to
//! [`register`], as the example `gpu_jit` does.
//!
//! ```
//! let (_, address) = forklift_vulkan::symbols()
//!     .find(|&(name, _)| name == "__tgt_target_kernel")
//!     .expect("a launch calls it");
//! assert!(!address.is_null());
//! ```
//!
//! Images are in the format of [`forklift_abi::vulkan`]. Any host thread may call any entry point;
//! each device does one thing at a time. An error in a construct ends the program with a message,
//! since the host's version of a region would work on stale data.

#![deny(missing_docs)]

mod device;
mod entry;
mod error;
mod gpu;
mod image;
mod launch;
mod mapping;
mod print;
mod registration;
mod rows;
mod runtime;
mod settings;
mod table;

pub use entry::symbols;
pub use registration::{Registration, register};

/// The names of the devices in the order of their numbers, or the reason that there are none.
pub fn device_names() -> Result<Vec<String>, String> {
    let adapters = runtime::adapters().map_err(ToString::to_string)?;
    Ok(adapters.map(|adapter| adapter.name.clone()).collect())
}
