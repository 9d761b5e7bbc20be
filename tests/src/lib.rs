//! What the end-to-end tests and the benchmarks share: finding compilers, runtimes and other tools,
//! and running them under a time-out.

mod command;
mod sandbox;
mod seeds;
mod target;
mod tools;
pub mod vulkan;

pub use anyhow::Result;
pub use command::{Outcome, Run};
pub use sandbox::Sandbox;
pub use seeds::seeds;
pub use target::Target;
pub use tools::{
    Package, cargo, clang, crate_source, forkcc, forkcc_path, libomp, missing, published_packages,
    repository, require_in_ci, run_cargo, tool,
};
