//! The limits on what a program may contain. `docs/c.md` states them.

/// Brackets, statements, declarators and prefix operators within one another, and the derivations
/// and members that make up one type. Later phases may recurse this deep.
pub const MAX_NESTING: u32 = 2_000;

/// Operators applied one after another, as in `a + b + c`. Later phases may recurse this deep.
pub const MAX_OPERATOR_CHAIN: u32 = 50_000;

/// The size of a type: what `ptrdiff_t` holds.
pub const MAX_TYPE_SIZE: u64 = i64::MAX as u64;

/// The size of a static object that is all zero.
pub const MAX_STATIC_SIZE: u64 = 1 << 40;

/// The size of an automatic object, or of a static one whose bytes are stored in the object file.
pub const MAX_STORED_SIZE: u64 = 1 << 29;

/// The elements that `[first ... last]` designators add to one initialiser.
pub const MAX_REPEATED_ELEMENTS: u64 = 1 << 22;

pub const MAX_ALIGNMENT: u32 = 1 << 28;

pub const MAX_VECTOR_SIZE: u64 = 1 << 10;

/// The characters of a floating constant, which takes quadratic time to read. Any `_Float128` can
/// be written exactly in fewer.
pub const MAX_FLOATING_CONSTANT: usize = 20_000;

/// The parameters of a function, the arguments of a call, and the items of other lists in which
/// each must be compared with the others.
pub const MAX_LIST_ITEMS: usize = 4_096;
