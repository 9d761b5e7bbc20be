//! The integer and floating types.

/// An integer type, in order of rank.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum IntKind {
    Bool,
    /// Plain `char`, whose signedness depends on the target.
    Char,
    SChar,
    UChar,
    Short,
    UShort,
    Int,
    UInt,
    Long,
    ULong,
    LongLong,
    ULongLong,
    Int128,
    UInt128,
}

impl IntKind {
    pub const ALL: [Self; 14] = [
        Self::Bool,
        Self::Char,
        Self::SChar,
        Self::UChar,
        Self::Short,
        Self::UShort,
        Self::Int,
        Self::UInt,
        Self::Long,
        Self::ULong,
        Self::LongLong,
        Self::ULongLong,
        Self::Int128,
        Self::UInt128,
    ];

    /// The type of lowest rank that takes `size` bytes.
    pub fn of_size(size: u64, is_signed: bool) -> Option<Self> {
        let signed = [
            Self::SChar,
            Self::Short,
            Self::Int,
            Self::Long,
            Self::Int128,
        ]
        .into_iter()
        .find(|kind| kind.size() == size)?;
        Some(if is_signed { signed } else { signed.unsigned() })
    }

    pub fn size(self) -> u64 {
        match self {
            Self::Bool | Self::Char | Self::SChar | Self::UChar => 1,
            Self::Short | Self::UShort => 2,
            Self::Int | Self::UInt => 4,
            Self::Long | Self::ULong | Self::LongLong | Self::ULongLong => 8,
            Self::Int128 | Self::UInt128 => 16,
        }
    }

    /// The unsigned type of the same rank.
    pub fn unsigned(self) -> Self {
        match self {
            Self::Char | Self::SChar => Self::UChar,
            Self::Short => Self::UShort,
            Self::Int => Self::UInt,
            Self::Long => Self::ULong,
            Self::LongLong => Self::ULongLong,
            Self::Int128 => Self::UInt128,
            unsigned => unsigned,
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Bool => "_Bool",
            Self::Char => "char",
            Self::SChar => "signed char",
            Self::UChar => "unsigned char",
            Self::Short => "short",
            Self::UShort => "unsigned short",
            Self::Int => "int",
            Self::UInt => "unsigned int",
            Self::Long => "long",
            Self::ULong => "unsigned long",
            Self::LongLong => "long long",
            Self::ULongLong => "unsigned long long",
            Self::Int128 => "__int128",
            Self::UInt128 => "unsigned __int128",
        }
    }
}

/// A real floating type. Of two operands, arithmetic takes the greater type.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum FloatKind {
    Float,
    Float32,
    Float32x,
    Double,
    Float64,
    Float64x,
    LongDouble,
    Float128,
}

impl FloatKind {
    pub const ALL: [Self; 8] = [
        Self::Float,
        Self::Float32,
        Self::Float32x,
        Self::Double,
        Self::Float64,
        Self::Float64x,
        Self::LongDouble,
        Self::Float128,
    ];

    pub fn size(self) -> u64 {
        match self {
            Self::Float | Self::Float32 => 4,
            Self::Float32x | Self::Double | Self::Float64 => 8,
            Self::Float64x | Self::LongDouble | Self::Float128 => 16,
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Float => "float",
            Self::Float32 => "_Float32",
            Self::Float32x => "_Float32x",
            Self::Double => "double",
            Self::Float64 => "_Float64",
            Self::Float64x => "_Float64x",
            Self::LongDouble => "long double",
            Self::Float128 => "_Float128",
        }
    }
}

/// How a floating type is represented. Several types share each format.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum FloatFormat {
    Single,
    Double,
    X87,
    Quad,
}
