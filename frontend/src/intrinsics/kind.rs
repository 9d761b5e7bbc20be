//! The types of the operands of intrinsics, as both C and CLIF see them.

use cranelift_codegen::ir::Type;
use cranelift_codegen::ir::types::{
    F32, F32X4, F64, F64X2, I8, I8X16, I16, I16X8, I32, I32X4, I64, I64X2, INVALID,
};

use crate::types::{IntKind, Qualifiers, TypeId, Types};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Void,
    /// `int`, `ulong`, `float` and so on. `lane` is that of the result, and `lanes` one for each.
    Scalar(TypeId, Type),
    /// `in` or `out`: a pointer to anything.
    Pointer {
        is_const: bool,
    },
    /// `imm1` to `imm8`.
    Immediate {
        bits: u32,
    },
    /// `ps`, `pd`, `epi8`, `pi16` and the other suffixes of Intel's names.
    Vector(Type, Width),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Width {
    /// 64 bits, in the low half of a vector whose high half is zero.
    Mmx,
    /// 128 bits: in an `_mm_` intrinsic, or with `/128`.
    Xmm,
    /// 256 bits, of which the formula sees one half at a time: in an `_mm256_` intrinsic.
    Halved,
    /// 256 bits, seen whole: with `/256`.
    Whole,
}

impl Width {
    pub fn bytes(self) -> u32 {
        match self {
            Self::Mmx => 8,
            Self::Xmm => 16,
            Self::Halved | Self::Whole => 32,
        }
    }
}

impl Kind {
    /// A vector has the `usual` width unless its name says otherwise.
    pub fn named(name: &str, usual: Width) -> Option<Self> {
        let (name, width) = match name.split_once('/') {
            Some((name, "128")) => (name, Width::Xmm),
            Some((name, _)) => (name, Width::Whole),
            None => (name, usual),
        };
        let int = |kind, ty| Self::Scalar(TypeId::int(kind), ty);
        Some(match name {
            "void" => Self::Void,
            "in" | "out" => Self::Pointer {
                is_const: name == "in",
            },
            "char" => Self::Scalar(TypeId::CHAR, I8),
            "short" => int(IntKind::Short, I16),
            "int" => int(IntKind::Int, I32),
            "long" => int(IntKind::LongLong, I64),
            "uchar" => int(IntKind::UChar, I8),
            "ushort" | "u16" => int(IntKind::UShort, I16),
            "uint" | "u32" => int(IntKind::UInt, I32),
            "ulong" | "u64" => int(IntKind::ULongLong, I64),
            "float" => Self::Scalar(TypeId::FLOAT, F32),
            "double" => Self::Scalar(TypeId::DOUBLE, F64),
            "ps" | "ss" | "m128" => Self::Vector(F32X4, width),
            "pd" | "sd" | "m128d" => Self::Vector(F64X2, width),
            "epi8" | "epu8" => Self::Vector(I8X16, width),
            "epi16" | "epu16" => Self::Vector(I16X8, width),
            "epi32" | "epu32" => Self::Vector(I32X4, width),
            "epi64" | "epi64x" | "si" | "m128i" => Self::Vector(I64X2, width),
            "pi8" | "pu8" => Self::Vector(I8X16, Width::Mmx),
            "pi16" | "pu16" => Self::Vector(I16X8, Width::Mmx),
            "pi32" => Self::Vector(I32X4, Width::Mmx),
            "si64" => Self::Vector(I64X2, Width::Mmx),
            _ => Self::Immediate {
                bits: name.strip_prefix("imm")?.parse().ok()?,
            },
        })
    }

    /// The type in which a formula sees it.
    pub fn clif_type(self) -> Type {
        match self {
            Self::Void => INVALID,
            Self::Scalar(_, ty) | Self::Vector(ty, _) => ty,
            Self::Pointer { .. } => I64,
            Self::Immediate { .. } => I32,
        }
    }

    pub fn c_type(self, types: &mut Types) -> TypeId {
        match self {
            Self::Void => TypeId::VOID,
            Self::Scalar(ty, _) => ty,
            Self::Pointer { is_const: false } => TypeId::VOID_POINTER,
            Self::Pointer { is_const: true } => {
                types.pointer_to(TypeId::VOID.with(Qualifiers::CONST))
            }
            Self::Immediate { .. } => TypeId::INT,
            Self::Vector(_, Width::Mmx) => types.vector_of(TypeId::INT, 2),
            Self::Vector(F32X4, width) => types.vector_of(TypeId::FLOAT, width.bytes() / 4),
            Self::Vector(F64X2, width) => types.vector_of(TypeId::DOUBLE, width.bytes() / 8),
            Self::Vector(_, width) => {
                types.vector_of(TypeId::int(IntKind::LongLong), width.bytes() / 8)
            }
        }
    }

    pub fn is_halved(self) -> bool {
        matches!(self, Self::Vector(_, Width::Halved))
    }

    pub(super) fn lane(self) -> Self {
        let lane = self.clif_type().lane_type();
        let ty = match lane {
            I8 => TypeId::CHAR,
            I16 => TypeId::int(IntKind::Short),
            I32 => TypeId::INT,
            I64 => TypeId::int(IntKind::LongLong),
            F32 => TypeId::FLOAT,
            _ => TypeId::DOUBLE,
        };
        Self::Scalar(ty, lane)
    }

    pub(super) fn lane_count(self) -> usize {
        match self {
            Self::Vector(ty, width) => (width.bytes() / ty.lane_type().bytes()) as usize,
            _ => 1,
        }
    }
}
