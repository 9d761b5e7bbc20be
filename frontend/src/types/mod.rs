//! C's types, interned in one table per translation unit.
//!
//! A [`TypeId`] carries its qualifiers, so adding or dropping them needs no table. Typedef names
//! leave no trace, except that `aligned` or `may_alias` on a typedef makes a *variant*: a separate
//! id with the same [`TypeKind`]. Compare kinds, or use [`Types::compatible`], rather than ids.

mod compatible;
mod display;
mod layout;
mod query;
mod scalar;

use rustc_hash::FxHashMap;

use crate::ast::VarId;
use crate::ast::arena::{Arena, ids, index_by};
use crate::source::Loc;
use crate::symbol::Symbol;
use crate::target::Target;

pub use layout::{BitField, Field, Layout, Member, RecordRules};
pub use scalar::{FloatFormat, FloatKind, IntKind};

ids! {
    /// A structure or union.
    RecordId;
    EnumId;
    SignatureId;
}

bitflags::bitflags! {
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
    pub struct Qualifiers: u8 {
        const CONST = 1;
        const VOLATILE = 2;
        const RESTRICT = 4;
        const ATOMIC = 8;
    }
}

/// A type with its qualifiers. An array has those of its elements.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct TypeId(u32);

impl TypeId {
    const QUALIFIER_BITS: u32 = 4;
    const FIRST_INT: usize = 2;
    const FIRST_FLOAT: usize = Self::FIRST_INT + IntKind::ALL.len();
    const FIRST_COMPLEX: usize = Self::FIRST_FLOAT + FloatKind::ALL.len();

    /// The type of an expression in which an error was reported. It never reaches lowering.
    pub const ERROR: Self = Self::at(0);
    pub const VOID: Self = Self::at(1);
    pub const BOOL: Self = Self::int(IntKind::Bool);
    pub const CHAR: Self = Self::int(IntKind::Char);
    pub const UCHAR: Self = Self::int(IntKind::UChar);
    pub const INT: Self = Self::int(IntKind::Int);
    pub const UINT: Self = Self::int(IntKind::UInt);
    /// Also `ptrdiff_t`.
    pub const LONG: Self = Self::int(IntKind::Long);
    /// Also `size_t`.
    pub const ULONG: Self = Self::int(IntKind::ULong);
    pub const INT128: Self = Self::int(IntKind::Int128);
    pub const UINT128: Self = Self::int(IntKind::UInt128);
    pub const FLOAT: Self = Self::float(FloatKind::Float);
    pub const DOUBLE: Self = Self::float(FloatKind::Double);
    pub const LONG_DOUBLE: Self = Self::float(FloatKind::LongDouble);
    pub const VOID_POINTER: Self = Self::at(Self::FIRST_COMPLEX + FloatKind::ALL.len());

    const fn at(index: usize) -> Self {
        Self((index as u32) << Self::QUALIFIER_BITS)
    }

    fn index(self) -> usize {
        (self.0 >> Self::QUALIFIER_BITS) as usize
    }

    pub const fn int(kind: IntKind) -> Self {
        Self::at(Self::FIRST_INT + kind as usize)
    }

    pub const fn float(kind: FloatKind) -> Self {
        Self::at(Self::FIRST_FLOAT + kind as usize)
    }

    pub const fn complex(kind: FloatKind) -> Self {
        Self::at(Self::FIRST_COMPLEX + kind as usize)
    }

    pub fn qualifiers(self) -> Qualifiers {
        Qualifiers::from_bits_truncate(self.0 as u8)
    }

    pub fn unqualified(self) -> Self {
        Self::at(self.index())
    }

    /// Adds qualifiers to a type that is not an array; [`Types::qualified`] takes any type.
    pub fn with(self, qualifiers: Qualifiers) -> Self {
        Self(self.0 | u32::from(qualifiers.bits()))
    }

    pub fn is_const(self) -> bool {
        self.qualifiers().contains(Qualifiers::CONST)
    }

    pub fn is_volatile(self) -> bool {
        self.qualifiers().contains(Qualifiers::VOLATILE)
    }

    pub fn is_restrict(self) -> bool {
        self.qualifiers().contains(Qualifiers::RESTRICT)
    }

    pub fn is_atomic(self) -> bool {
        self.qualifiers().contains(Qualifiers::ATOMIC)
    }

    pub fn is_error(self) -> bool {
        self.unqualified() == Self::ERROR
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum TypeKind {
    Error,
    Void,
    Int(IntKind),
    Enum(EnumId),
    Float(FloatKind),
    Complex(FloatKind),
    Pointer(TypeId),
    Array {
        element: TypeId,
        length: Length,
    },
    /// A GNU `vector_size` type. The number of lanes is a power of two.
    Vector {
        element: TypeId,
        lanes: u32,
    },
    Function(SignatureId),
    Record(RecordId),
}

/// The number of elements of an array.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Length {
    Fixed(u64),
    /// Held by a hidden local of type `size_t`, which is set where the type is written.
    Variable(VarId),
    /// Variable, but never computed: `[*]`, or any variable length in a mere prototype.
    Unspecified,
    /// `[]`: the array is incomplete.
    Unknown,
}

/// What a function takes and returns.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Signature {
    pub result: TypeId,
    /// Unqualified, with arrays and functions adjusted to pointers.
    pub parameters: Box<[TypeId]>,
    pub is_variadic: bool,
    /// False for `f()` and for an old-style definition; `parameters` is then empty.
    pub has_prototype: bool,
}

/// A structure or union.
#[derive(Clone, Debug)]
pub struct Record {
    pub tag: Option<Symbol>,
    pub loc: Loc,
    pub is_union: bool,
    /// As a parameter, this union accepts the type of any of its members.
    pub is_transparent: bool,
    pub may_alias: bool,
    /// `None` while the type is incomplete.
    pub layout: Option<Layout>,
}

#[derive(Clone, Debug)]
pub struct Enum {
    pub tag: Option<Symbol>,
    pub loc: Loc,
    pub underlying: IntKind,
    pub is_complete: bool,
    pub enumerators: Vec<(Symbol, i128)>,
}

/// What attributes on a typedef can change about a type.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
struct Variant {
    align: Option<u32>,
    may_alias: bool,
}

#[derive(Clone, Copy, Debug)]
struct Entry {
    kind: TypeKind,
    variant: Variant,
    /// The same type without its variant.
    plain: TypeId,
    /// The pointer to the unqualified type, once made: the type most often asked for.
    pointer: Option<TypeId>,
    /// How many pointer, array and function derivations lead to this type.
    depth: u32,
    is_variably_modified: bool,
}

/// The table of types. Index it with a [`RecordId`], [`EnumId`] or [`SignatureId`].
#[derive(Debug)]
pub struct Types {
    target: Target,
    char_is_signed: bool,
    entries: Vec<Entry>,
    interned: FxHashMap<(TypeKind, Variant), TypeId>,
    signatures: Arena<SignatureId, Signature>,
    signature_ids: FxHashMap<Signature, SignatureId>,
    records: Arena<RecordId, Record>,
    enums: Arena<EnumId, Enum>,
}

impl Types {
    pub fn new(target: Target, char_is_signed: bool) -> Self {
        let mut types = Self {
            target,
            char_is_signed,
            entries: Vec::new(),
            interned: FxHashMap::default(),
            signatures: Arena::default(),
            signature_ids: FxHashMap::default(),
            records: Arena::default(),
            enums: Arena::default(),
        };
        // In the order that the constants of `TypeId` rely on.
        let predefined = [TypeKind::Error, TypeKind::Void]
            .into_iter()
            .chain(IntKind::ALL.map(TypeKind::Int))
            .chain(FloatKind::ALL.map(TypeKind::Float))
            .chain(FloatKind::ALL.map(TypeKind::Complex))
            .chain([TypeKind::Pointer(TypeId::VOID)]);
        for kind in predefined {
            types.intern(kind, Variant::default());
        }
        types
    }

    pub fn target(&self) -> Target {
        self.target
    }

    pub fn kind(&self, ty: TypeId) -> TypeKind {
        self.entry(ty).kind
    }

    /// The type without qualifiers or typedef attributes: the type of a value read from it.
    pub fn plain(&self, ty: TypeId) -> TypeId {
        self.entry(ty).plain
    }

    fn entry(&self, ty: TypeId) -> &Entry {
        &self.entries[ty.index()]
    }

    fn intern(&mut self, kind: TypeKind, variant: Variant) -> TypeId {
        if let Some(&ty) = self.interned.get(&(kind, variant)) {
            return ty;
        }
        let plain = (variant != Variant::default()).then(|| self.intern(kind, Variant::default()));
        let (depth, is_variably_modified) = self.derivation(kind);
        let ty = TypeId::at(self.entries.len());
        self.entries.push(Entry {
            kind,
            variant,
            plain: plain.unwrap_or(ty),
            pointer: None,
            depth,
            is_variably_modified,
        });
        self.interned.insert((kind, variant), ty);
        ty
    }

    /// The depth of a new type, and whether it is variably modified.
    fn derivation(&self, kind: TypeKind) -> (u32, bool) {
        let from = |ty| (self.depth(ty) + 1, self.is_variably_modified(ty));
        match kind {
            TypeKind::Array {
                element,
                length: Length::Variable(_) | Length::Unspecified,
            } => (self.depth(element) + 1, true),
            TypeKind::Pointer(inner) | TypeKind::Array { element: inner, .. } => from(inner),
            TypeKind::Function(id) => {
                let (depth, is_variably_modified) = from(self[id].result);
                let parameters = self[id].parameters.iter().map(|&ty| self.depth(ty) + 1);
                (parameters.fold(depth, u32::max), is_variably_modified)
            }
            _ => (0, false),
        }
    }

    pub fn pointer_to(&mut self, pointee: TypeId) -> TypeId {
        let is_unqualified = pointee == pointee.unqualified();
        if is_unqualified && let Some(pointer) = self.entry(pointee).pointer {
            return pointer;
        }
        let pointer = self.intern(TypeKind::Pointer(pointee), Variant::default());
        if is_unqualified {
            self.entries[pointee.index()].pointer = Some(pointer);
        }
        pointer
    }

    pub fn array_of(&mut self, element: TypeId, length: Length) -> TypeId {
        self.intern(TypeKind::Array { element, length }, Variant::default())
            .with(element.qualifiers())
    }

    pub fn vector_of(&mut self, element: TypeId, lanes: u32) -> TypeId {
        self.intern(TypeKind::Vector { element, lanes }, Variant::default())
    }

    pub fn function(&mut self, signature: Signature) -> TypeId {
        let id = *self
            .signature_ids
            .entry(signature)
            .or_insert_with_key(|signature| self.signatures.push(signature.clone()));
        self.intern(TypeKind::Function(id), Variant::default())
    }

    /// The type of a prototyped function with a fixed number of parameters.
    pub fn function_of(&mut self, result: TypeId, parameters: &[TypeId]) -> TypeId {
        self.function(Signature {
            result,
            parameters: parameters.into(),
            is_variadic: false,
            has_prototype: true,
        })
    }

    /// Makes an incomplete structure or union.
    pub fn new_record(&mut self, tag: Option<Symbol>, is_union: bool, loc: Loc) -> TypeId {
        let id = self.records.push(Record {
            tag,
            loc,
            is_union,
            is_transparent: false,
            may_alias: false,
            layout: None,
        });
        self.intern(TypeKind::Record(id), Variant::default())
    }

    /// Makes an incomplete enumeration.
    pub fn new_enum(&mut self, tag: Option<Symbol>, loc: Loc) -> TypeId {
        let id = self.enums.push(Enum {
            tag,
            loc,
            underlying: IntKind::UInt,
            is_complete: false,
            enumerators: Vec::new(),
        });
        self.intern(TypeKind::Enum(id), Variant::default())
    }

    /// Adds qualifiers to any type; on an array they go to its elements.
    pub fn qualified(&mut self, ty: TypeId, qualifiers: Qualifiers) -> TypeId {
        match self.kind(ty) {
            _ if ty.qualifiers().contains(qualifiers) => ty,
            TypeKind::Array { element, length } => {
                let element = self.qualified(element, qualifiers);
                self.intern(TypeKind::Array { element, length }, self.entry(ty).variant)
                    .with(element.qualifiers())
            }
            TypeKind::Function(_) => ty,
            _ => ty.with(qualifiers),
        }
    }

    /// Drops the qualifiers of any type, those of an array's elements too.
    pub fn without_qualifiers(&mut self, ty: TypeId) -> TypeId {
        match self.kind(ty) {
            TypeKind::Array { element, length } if ty != ty.unqualified() => {
                let element = self.without_qualifiers(element);
                self.intern(TypeKind::Array { element, length }, self.entry(ty).variant)
            }
            _ => ty.unqualified(),
        }
    }

    /// The same type with each variable length left unspecified.
    pub fn without_lengths(&mut self, ty: TypeId) -> TypeId {
        match self.kind(ty) {
            _ if !self.is_variably_modified(ty) => ty,
            TypeKind::Pointer(pointee) => {
                let pointee = self.without_lengths(pointee);
                self.pointer_to(pointee).with(ty.qualifiers())
            }
            TypeKind::Array { element, length } => {
                let element = self.without_lengths(element);
                let is_variable = matches!(length, Length::Variable(_));
                self.array_of(
                    element,
                    if is_variable {
                        Length::Unspecified
                    } else {
                        length
                    },
                )
            }
            _ => ty,
        }
    }

    /// The variant of a type that has exactly this alignment.
    pub fn aligned(&mut self, ty: TypeId, align: u32) -> TypeId {
        let mut variant = self.entry(ty).variant;
        variant.align = Some(align);
        self.intern(self.kind(ty), variant).with(ty.qualifiers())
    }

    /// The variant of a type through which any object may be accessed.
    pub fn aliasing(&mut self, ty: TypeId) -> TypeId {
        let mut variant = self.entry(ty).variant;
        variant.may_alias = true;
        self.intern(self.kind(ty), variant).with(ty.qualifiers())
    }
}

index_by!(Types {
    RecordId => records: Record,
    EnumId => enums: Enum,
    SignatureId => signatures: Signature,
});
