//! The passes that need no loops, and the helpers that all passes share.

pub mod builtins;
pub mod contract;
mod dispatch;
pub mod gvn;
pub mod if_convert;
pub mod jump_threading;
pub mod layout;
pub mod restrict;
pub mod sroa;
pub mod ssa;
pub mod tidy;
pub mod unguard;
