//! All that speaks Vulkan. The rest of the crate sees addresses, bytes and launches.
//!
//! A device stays open until the process ends, so only memory and pipelines are ever destroyed.

mod adapter;
mod buffer;
mod compute;
mod memory;
mod queue;

pub use adapter::Adapter;
pub use buffer::Buffer;
pub use compute::{Compute, Pipeline};
pub use memory::Memory;
pub use queue::Queue;
