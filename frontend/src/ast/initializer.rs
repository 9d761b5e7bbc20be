//! Initialisers, with braces and designators resolved to offsets.

use super::{ExprId, FunctionId, StringId, VarId};
use crate::types::BitField;

#[derive(Clone, Debug)]
pub enum Initializer {
    /// A value of the variable's type.
    Value(ExprId),
    /// Zeroes the variable, then stores the parts in order. Parts may overlap.
    Parts(Box<[Part]>),
    /// The variable's image. Every static and thread-local variable has this kind, and so may a
    /// large automatic one whose initialiser is constant.
    Data(Box<StaticData>),
}

/// A value to store within an aggregate.
#[derive(Clone, Copy, Debug)]
pub struct Part {
    /// In bytes; for a bit-field, of its storage unit.
    pub offset: u64,
    pub bits: Option<BitField>,
    /// Its type is the type stored. An array value is a `Load` of a `String`.
    pub value: ExprId,
}

/// The bytes of an object. All that no chunk covers is zero.
#[derive(Clone, Debug, Default)]
pub struct StaticData {
    /// The size of the type, or more if a flexible array member is initialised.
    pub size: u64,
    /// Disjoint and ascending. With no chunks and no relocations, the object is all zero.
    pub chunks: Vec<Chunk>,
    /// Disjoint and ascending. The bytes beneath them are zero.
    pub relocations: Vec<Relocation>,
}

#[derive(Clone, Debug)]
pub struct Chunk {
    pub offset: u64,
    pub bytes: Vec<u8>,
}

/// Eight bytes that hold the address of `target`, plus `addend`.
#[derive(Clone, Copy, Debug)]
pub struct Relocation {
    pub offset: u64,
    pub target: Address,
    pub addend: i64,
}

/// Something whose address the linker knows.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Address {
    Variable(VarId),
    Function(FunctionId),
    String(StringId),
}
