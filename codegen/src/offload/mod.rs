//! The host side of offloading: mapped data, kernel launches, mappers and device images.

mod kind;

pub use kind::{MapKind, Requirements};
