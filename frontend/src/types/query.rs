//! Questions about one type: its class, its parts, its size and its alignment.

use super::{
    Field, FloatFormat, FloatKind, IntKind, Length, Record, Signature, TypeId, TypeKind, Types,
};
use crate::ast::VarId;
use crate::symbol::Symbol;
use crate::target::{LongDouble, Target};

impl Types {
    pub fn is_void(&self, ty: TypeId) -> bool {
        self.kind(ty) == TypeKind::Void
    }

    pub fn is_bool(&self, ty: TypeId) -> bool {
        self.int_kind(ty) == Some(IntKind::Bool)
    }

    /// Includes `_Bool` and enumerations.
    pub fn is_integer(&self, ty: TypeId) -> bool {
        matches!(self.kind(ty), TypeKind::Int(_) | TypeKind::Enum(_))
    }

    /// Whether this is a real floating type.
    pub fn is_float(&self, ty: TypeId) -> bool {
        matches!(self.kind(ty), TypeKind::Float(_))
    }

    pub fn is_complex(&self, ty: TypeId) -> bool {
        matches!(self.kind(ty), TypeKind::Complex(_))
    }

    /// Whether this is an integer or real floating type.
    pub fn is_real(&self, ty: TypeId) -> bool {
        self.is_integer(ty) || self.is_float(ty)
    }

    pub fn is_arithmetic(&self, ty: TypeId) -> bool {
        self.is_real(ty) || self.is_complex(ty)
    }

    pub fn is_pointer(&self, ty: TypeId) -> bool {
        matches!(self.kind(ty), TypeKind::Pointer(_))
    }

    pub fn is_scalar(&self, ty: TypeId) -> bool {
        self.is_arithmetic(ty) || self.is_pointer(ty)
    }

    pub fn is_array(&self, ty: TypeId) -> bool {
        matches!(self.kind(ty), TypeKind::Array { .. })
    }

    pub fn is_vector(&self, ty: TypeId) -> bool {
        matches!(self.kind(ty), TypeKind::Vector { .. })
    }

    pub fn is_function(&self, ty: TypeId) -> bool {
        matches!(self.kind(ty), TypeKind::Function(_))
    }

    pub fn is_record(&self, ty: TypeId) -> bool {
        matches!(self.kind(ty), TypeKind::Record(_))
    }

    /// Whether this is a signed integer type.
    pub fn is_signed(&self, ty: TypeId) -> bool {
        self.int_kind(ty).is_some_and(|kind| match kind {
            IntKind::Char => self.char_is_signed,
            _ => kind != kind.unsigned(),
        })
    }

    /// Whether an access of this type may touch an object of any other, by attribute.
    pub fn may_alias(&self, ty: TypeId) -> bool {
        self.entry(ty).variant.may_alias || self.record(ty).is_some_and(|record| record.may_alias)
    }

    /// Whether a variable length occurs in the type, behind pointers too.
    pub fn is_variably_modified(&self, ty: TypeId) -> bool {
        self.entry(ty).is_variably_modified
    }

    /// Whether this is an array whose size is known only at run time.
    pub fn has_variable_size(&self, ty: TypeId) -> bool {
        match self.kind(ty) {
            _ if !self.is_variably_modified(ty) => false,
            TypeKind::Array { element, length } => match length {
                Length::Variable(_) | Length::Unspecified => true,
                Length::Fixed(_) => self.has_variable_size(element),
                Length::Unknown => false,
            },
            _ => false,
        }
    }

    /// Whether this is an object type whose size is known, if only at run time.
    pub fn is_complete(&self, ty: TypeId) -> bool {
        match self.kind(ty) {
            TypeKind::Void | TypeKind::Function(_) => false,
            TypeKind::Array { length, .. } => length != Length::Unknown,
            TypeKind::Record(id) => self[id].layout.is_some(),
            TypeKind::Enum(id) => self[id].is_complete,
            _ => true,
        }
    }

    /// How many pointer, array and function derivations lead to this type.
    pub fn depth(&self, ty: TypeId) -> u32 {
        self.entry(ty).depth
    }

    /// The integer type that this is, or that underlies this enumeration.
    pub fn int_kind(&self, ty: TypeId) -> Option<IntKind> {
        match self.kind(ty) {
            TypeKind::Int(kind) => Some(kind),
            TypeKind::Enum(id) => Some(self[id].underlying),
            _ => None,
        }
    }

    /// The real floating type that this is, or that this complex type is made of.
    pub fn float_kind(&self, ty: TypeId) -> Option<FloatKind> {
        match self.kind(ty) {
            TypeKind::Float(kind) | TypeKind::Complex(kind) => Some(kind),
            _ => None,
        }
    }

    pub fn format(&self, kind: FloatKind) -> FloatFormat {
        match kind {
            FloatKind::Float | FloatKind::Float32 => FloatFormat::Single,
            FloatKind::Double | FloatKind::Float32x | FloatKind::Float64 => FloatFormat::Double,
            FloatKind::LongDouble | FloatKind::Float64x => match self.target.long_double() {
                LongDouble::X87 => FloatFormat::X87,
                LongDouble::Quad => FloatFormat::Quad,
            },
            FloatKind::Float128 => FloatFormat::Quad,
        }
    }

    pub fn pointee(&self, ty: TypeId) -> Option<TypeId> {
        match self.kind(ty) {
            TypeKind::Pointer(pointee) => Some(pointee),
            _ => None,
        }
    }

    /// The element type of an array or vector.
    pub fn element(&self, ty: TypeId) -> Option<TypeId> {
        match self.kind(ty) {
            TypeKind::Array { element, .. } | TypeKind::Vector { element, .. } => Some(element),
            _ => None,
        }
    }

    /// What remains when every array dimension is taken off.
    pub fn innermost_element(&self, mut ty: TypeId) -> TypeId {
        while let TypeKind::Array { element, .. } = self.kind(ty) {
            ty = element;
        }
        ty
    }

    /// The signature of a function, or of the function that a pointer points to.
    pub fn signature(&self, ty: TypeId) -> Option<&Signature> {
        match self.kind(self.pointee(ty).unwrap_or(ty)) {
            TypeKind::Function(id) => Some(&self[id]),
            _ => None,
        }
    }

    pub fn record(&self, ty: TypeId) -> Option<&Record> {
        match self.kind(ty) {
            TypeKind::Record(id) => Some(&self[id]),
            _ => None,
        }
    }

    /// The members of a complete structure or union; none for any other type.
    pub fn fields(&self, ty: TypeId) -> &[Field] {
        let layout = self.record(ty).and_then(|record| record.layout.as_ref());
        layout.map_or(&[], |layout| &layout.fields)
    }

    /// The field that has this name, or the anonymous member that holds it.
    pub fn member_index(&self, ty: TypeId, name: Symbol) -> Option<u32> {
        self.record(ty)?.layout.as_ref()?.names.get(&name).copied()
    }

    /// The hidden variables that hold the variable lengths in a type, outermost first.
    pub fn length_variables(&self, ty: TypeId) -> impl Iterator<Item = VarId> {
        self.lengths(ty).filter_map(|length| match length {
            Length::Variable(var) => Some(var),
            _ => None,
        })
    }

    pub fn has_unspecified_length(&self, ty: TypeId) -> bool {
        self.lengths(ty).any(|length| length == Length::Unspecified)
    }

    /// The lengths in a type, as far as the last variable one.
    fn lengths(&self, ty: TypeId) -> impl Iterator<Item = Length> {
        let inner = |&ty: &TypeId| match self.kind(ty) {
            TypeKind::Pointer(inner) | TypeKind::Array { element: inner, .. } => Some(inner),
            TypeKind::Function(id) => Some(self[id].result),
            _ => None,
        };
        std::iter::successors(Some(ty), inner)
            .take_while(|&ty| self.is_variably_modified(ty))
            .filter_map(|ty| match self.kind(ty) {
                TypeKind::Array { length, .. } => Some(length),
                _ => None,
            })
    }

    /// The size in bytes; `None` if the type is incomplete or its size is variable. As in GNU C,
    /// `void` and functions have size 1, which is the step of a pointer to them.
    pub fn size_of(&self, ty: TypeId) -> Option<u64> {
        Some(match self.kind(ty) {
            TypeKind::Error | TypeKind::Void | TypeKind::Function(_) => 1,
            TypeKind::Int(kind) => kind.size(),
            TypeKind::Enum(id) => self[id].underlying.size(),
            TypeKind::Float(kind) => kind.size(),
            TypeKind::Complex(kind) => 2 * kind.size(),
            TypeKind::Pointer(_) => Target::POINTER_SIZE,
            TypeKind::Array {
                element,
                length: Length::Fixed(length),
            } => self.size_of(element)?.saturating_mul(length),
            TypeKind::Array { .. } => return None,
            TypeKind::Vector { element, lanes } => self.size_of(element)? * u64::from(lanes),
            TypeKind::Record(id) => self[id].layout.as_ref()?.size,
        })
    }

    /// The alignment in bytes; 1 for a type that has none.
    pub fn align_of(&self, ty: TypeId) -> u64 {
        let size = || self.size_of(ty).unwrap_or(1);
        let align = match (self.entry(ty).variant.align, self.kind(ty)) {
            (Some(align), _) => u64::from(align),
            (None, TypeKind::Array { element, .. }) => return self.align_of(element),
            (None, TypeKind::Complex(kind)) => kind.size(),
            (None, TypeKind::Vector { .. }) => self.target.vector_align(size()),
            (None, TypeKind::Record(id)) => self[id].layout.as_ref().map_or(1, |it| it.align),
            (None, _) => size(),
        };
        // An atomic object that one instruction can access is aligned for that instruction.
        if ty.is_atomic() && matches!(size(), 2 | 4 | 8 | 16) {
            align.max(size())
        } else {
            align
        }
    }

    /// The number of bits in an integer or pointer type.
    pub fn bits(&self, ty: TypeId) -> u32 {
        8 * self
            .int_kind(ty)
            .map_or(Target::POINTER_SIZE, IntKind::size) as u32
    }

    /// The result of the integer promotions.
    pub fn promoted(&self, ty: TypeId) -> TypeId {
        match self.int_kind(ty) {
            Some(kind) => TypeId::int(kind.max(IntKind::Int)),
            None => self.plain(ty),
        }
    }

    /// The result of the usual arithmetic conversions on two arithmetic types.
    pub fn common_type(&self, left: TypeId, right: TypeId) -> TypeId {
        if let Some(kind) = self.float_kind(left).max(self.float_kind(right)) {
            return if self.is_complex(left) || self.is_complex(right) {
                TypeId::complex(kind)
            } else {
                TypeId::float(kind)
            };
        }
        let (Some(left), Some(right)) = (self.int_kind(left), self.int_kind(right)) else {
            return TypeId::ERROR;
        };
        let lesser = left.min(right).max(IntKind::Int);
        let greater = left.max(right).max(IntKind::Int);
        if lesser == lesser.unsigned() && lesser.size() == greater.size() {
            TypeId::int(greater.unsigned())
        } else {
            TypeId::int(greater)
        }
    }
}
