//! Offloading with LLVM's libomptarget: mapped data, launches, mappers and device images.
//!
//! A front end builds each target region twice: in the host's module as the version to fall back
//! on, and in a device's module as a kernel. Both get the same words, one for each [`Map`] that is
//! a parameter.
//!
//! | Step | Module | Call |
//! |---|---|---|
//! | Name the kernels and device variables | host | [`Entries`] |
//! | Map data and run a region | host | [`Emitter::launch`] |
//! | Keep data on a device | host | [`Emitter::begin_data`], or [`Emitter::enter_data`] |
//! | Refresh it, or drop it | host | [`Emitter::update_data`], [`Emitter::exit_data`] |
//! | Map what a structure points to | host | [`Emitter::mapper`] |
//! | Build a region for the device | device | [`OpenMp::kernel`] |
//! | Call through the host's pointers | both | [`Entries::indirect`] |
//! | Carry the device's object in the host's | host | [`container`] |
//! | Gather those objects into an image, and register it | | `link`, with the `object` feature |
//! | Or complete an image of your own making, once | device | [`define_image_routines`] |
//! | And hand that to the runtime, once | host | [`register_image`] |
//!
//! ```
//! use forklift_codegen::cranelift_codegen::ir::Value;
//! use forklift_codegen::offload::{Device, Entries, Launch, Map, MapKind, Section};
//! use forklift_codegen::{Emitter, Error, Outlined};
//!
//! /// Runs `scale(cells, factor)` on the default device, and returns its host version to build.
//! fn scale(
//!     omp: &mut Emitter,
//!     entries: &mut Entries,
//!     [cells, bytes, factor]: [Value; 3],
//! ) -> Result<Outlined, Error> {
//!     let kernel = entries.kernel(omp.parts().1, "scale")?;
//!     let all = Section::new(cells, bytes, MapKind::TO | MapKind::FROM).name("cells");
//!     let maps = [Map::new(cells, all).parameter(), Map::value(factor)];
//!     omp.launch(Launch::new(Device::new()).kernel(kernel), &maps)
//! }
//! ```
//!
//! It needs libomptarget 19 or later, and a module that makes ELF objects: the linker gathers the
//! entries. A launch with no kernel only calls the host version, and needs neither. So does
//! every launch in [`Lowering::Serial`](crate::Lowering::Serial), which maps nothing.
//!
//! [`Emitter::launch`]: crate::Emitter::launch
//! [`Emitter::begin_data`]: crate::Emitter::begin_data
//! [`Emitter::enter_data`]: crate::Emitter::enter_data
//! [`Emitter::exit_data`]: crate::Emitter::exit_data
//! [`Emitter::update_data`]: crate::Emitter::update_data
//! [`Emitter::mapper`]: crate::Emitter::mapper
//! [`OpenMp::kernel`]: crate::OpenMp::kernel

mod attach;
mod body;
pub mod container;
mod data;
mod entries;
mod hook;
mod image;
mod indirect;
mod kind;
mod launch;
#[cfg(feature = "object")]
pub mod link;
mod map;
mod mapper;
mod rows;
#[cfg(feature = "vulkan")]
pub mod vulkan;

pub(crate) use body::{BodyState, Shape};
pub use data::{DataRegion, Device};
pub use entries::{Entries, Kernel};
pub(crate) use hook::{Among, Hook, call_import};
pub use image::{define_image_routines, register_image};
pub use indirect::define_indirect;
pub use kind::{MapKind, Requirements};
pub use launch::Launch;
pub use map::{Map, Section};
pub(crate) use rows::define_string;
