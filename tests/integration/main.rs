//! The end-to-end tests that need more than one C file and one run. They share a binary, as each
//! further one would cost a link.

mod abi;
mod aliasing;
mod array_loops;
mod build_systems;
mod cranelifts;
mod csmith;
mod debugging;
mod driver;
mod headers;
mod interop;
mod intrinsics;
mod layering;
mod limits;
mod loop_nests;
mod mistakes;
mod mutation;
mod offloading;
mod ompt;
mod packages;
mod public_api;
mod real_programs;
mod released;
mod sanitisers;
mod unloading;
mod vector_loops;
mod vulkan;
