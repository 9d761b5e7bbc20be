//! libomp and libomptarget as data.

pub mod offload;
