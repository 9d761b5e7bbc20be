//! The interface between compiled code and LLVM's OpenMP runtimes, as data.
//!
//! libomp documents little of what a compiler must call. This crate lists it: the [entry
//! points](entry) with their named and typed parameters, the [records](record) that they exchange,
//! and the [flags and numbers](flags) in those. [`offload`] does the same for libomptarget, and
//! [`vulkan`] describes the images of Forklift's own GPU runtime. Nothing here generates code or
//! links a library; `forklift-codegen` does that for Cranelift.
//!
//! ```
//! use forklift_abi::{Type, entry};
//!
//! assert_eq!(entry::BARRIER.name, "__kmpc_barrier");
//! assert_eq!(entry::BARRIER.parameters[1].ty, Type::I32);
//! ```
//!
//! Layouts are those of 64-bit little-endian targets, whatever the host is.

#![no_std]
#![deny(missing_docs)]

extern crate alloc;

/// Declares one constant for each row, and `ALL` with every row.
macro_rules! entries {
    (@result) => { None };
    (@result $result:ident) => { Some($crate::Type::$result) };
    ($(
        $(#[$doc:meta])*
        $constant:ident = $name:ident($($parameter:ident: $ty:ident),* $(,)?)
            $(-> $result:ident)?, since $since:literal;
    )*) => {
        $(
            $(#[$doc])*
            #[doc = concat!(
                "\n\n`", stringify!($name), "(", stringify!($($parameter: $ty),*), ")",
                $(" -> ", stringify!($result),)? "`"
            )]
            pub const $constant: $crate::Entry = $crate::Entry {
                name: stringify!($name),
                parameters: &[$($crate::Parameter {
                    name: stringify!($parameter),
                    ty: $crate::Type::$ty,
                }),*],
                result: entries!(@result $($result)?),
                since: $since,
            };
        )*

        /// Every row of this table.
        pub const ALL: &[$crate::Entry] = &[$($constant),*];
    };
}

pub mod entry;
pub mod flags;
pub mod offload;
pub mod record;
pub mod vulkan;

/// The oldest release of libomp that this crate describes.
pub const OLDEST_VERSION: u32 = 14;

/// A pointer of the target, as a field of a record.
pub type Address = u64;

/// A function that a library exports, with the C calling convention.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Entry {
    /// The symbol.
    pub name: &'static str,
    /// The fixed parameters, in order.
    pub parameters: &'static [Parameter],
    /// What it returns, if anything.
    pub result: Option<Type>,
    /// The first LLVM release that has it, counting from [`OLDEST_VERSION`].
    pub since: u32,
}

/// A parameter of an [`Entry`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Parameter {
    /// What it stands for.
    pub name: &'static str,
    /// How it is passed.
    pub ty: Type,
}

/// The type of a parameter or a result.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Type {
    /// C's `bool`.
    Bool,
    /// `int32_t`, `int` or an enumeration.
    I32,
    /// `uint32_t`.
    U32,
    /// `int64_t`.
    I64,
    /// `uint64_t` or `size_t`.
    U64,
    /// A pointer to data or to a function, or a handle of that size.
    Pointer,
    /// `double`.
    F64,
}
