//! How the values of each C type are held in CLIF.

use std::rc::Rc;

use cranelift_codegen::ir::types::{F32, F64, F128, I8, I64, I128};
use cranelift_codegen::ir::{AbiParam, InstBuilder, Type, Value};
use forklift_codegen::Access;
use rustc_hash::FxHashMap;

use super::{FunctionLowerer, Operand, UnitLowerer};
use crate::rules::Rules;
use crate::target::abi::{Leaf, LeafKind, Shape};
use crate::types::{Field, FloatFormat, FloatKind, Length, TypeId, TypeKind, Types};

/// Which kind of [`Operand`] a type has.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Repr {
    Void,
    /// An integer, a pointer, a real float or a 16-byte vector. Every 16-byte float is an `f128`.
    Scalar(Type),
    Complex(Type),
    Memory,
}

impl Repr {
    pub fn of(types: &Types, ty: TypeId) -> Self {
        match types.kind(ty) {
            TypeKind::Error | TypeKind::Void | TypeKind::Function(_) => Self::Void,
            TypeKind::Int(kind) => Self::Scalar(int_type(kind.size())),
            TypeKind::Enum(id) => Self::Scalar(int_type(types[id].underlying.size())),
            TypeKind::Pointer(_) => Self::Scalar(I64),
            TypeKind::Float(kind) => Self::Scalar(float_type(kind)),
            TypeKind::Complex(kind) => Self::Complex(float_type(kind)),
            TypeKind::Vector { element, lanes } => match Self::of(types, element) {
                Self::Scalar(lane) if lanes > 1 && lane.bytes() * lanes == 16 => {
                    lane.by(lanes).map_or(Self::Memory, Self::Scalar)
                }
                _ => Self::Memory,
            },
            TypeKind::Array { .. } | TypeKind::Record(_) => Self::Memory,
        }
    }
}

/// The narrowest integer that holds `bytes`, which are at most 16.
pub(super) fn int_type(bytes: u64) -> Type {
    Type::int_with_byte_size(bytes.next_power_of_two() as u16).unwrap_or(I128)
}

fn float_type(kind: FloatKind) -> Type {
    match kind.size() {
        4 => F32,
        8 => F64,
        _ => F128,
    }
}

fn leaf_kind(types: &Types, ty: TypeId) -> LeafKind {
    match types.kind(ty) {
        TypeKind::Float(kind) | TypeKind::Complex(kind) => match types.format(kind) {
            FloatFormat::X87 => LeafKind::X87,
            _ => LeafKind::Float,
        },
        TypeKind::Vector { element, lanes: 1 } if types.is_float(element) => LeafKind::LoneFloat,
        TypeKind::Vector { .. } => LeafKind::Vector,
        _ => LeafKind::Integer,
    }
}

/// The scalars of an aggregate, with their offsets.
pub(super) type Scalars = Rc<[(u64, TypeId)]>;

/// What has been worked out about aggregates. Types share their parts, so that a walk without
/// memory could take exponential time.
#[derive(Default)]
pub(super) struct TypeCache {
    shapes: FxHashMap<TypeId, Shape>,
    unions: FxHashMap<TypeId, bool>,
    scalars: FxHashMap<TypeId, Option<Scalars>>,
}

/// An aggregate of more scalars than this is copied as bytes.
const MAX_SCALARS: usize = 16;

impl UnitLowerer<'_> {
    /// Describes a type to the calling convention.
    pub(super) fn shape(&mut self, ty: TypeId) -> Shape {
        let types = &self.unit.types;
        let ty = types.plain(ty);
        let size = types.size_of(ty).filter(|_| !types.is_void(ty));
        let (size, align) = (size.unwrap_or(0), types.align_of(ty));
        let mut shape = Shape {
            size,
            align,
            member_align: align,
            is_complex: types.is_complex(ty),
            ..Shape::default()
        };
        let kind = leaf_kind(types, ty);
        let leaf = |offset, size| Leaf { offset, size, kind };
        match Repr::of(types, ty) {
            Repr::Void => {}
            Repr::Scalar(scalar) => {
                shape.leaves.push(leaf(0, size));
                let parameter = AbiParam::new(scalar);
                shape.scalar = match scalar {
                    _ if scalar == I128 || kind == LeafKind::X87 => None,
                    _ if size >= 4 => Some(parameter),
                    _ if types.is_signed(ty) => Some(parameter.sext()),
                    _ => Some(parameter.uext()),
                };
            }
            Repr::Complex(_) => shape
                .leaves
                .extend([0, size / 2].map(|at| leaf(at, size / 2))),
            Repr::Memory if types.is_vector(ty) => shape.leaves.push(leaf(0, size)),
            Repr::Memory => return self.aggregate_shape(ty, shape),
        }
        shape
    }

    fn aggregate_shape(&mut self, ty: TypeId, mut shape: Shape) -> Shape {
        if let Some(known) = self.type_cache.shapes.get(&ty) {
            return known.clone();
        }
        let types = &self.unit.types;
        let fields = types.fields(ty);
        let member_align = fields.iter().map(|field| u64::from(field.align)).max();
        shape.member_align = member_align.unwrap_or(shape.align);
        if shape.size <= Shape::LARGEST_IN_REGISTERS {
            self.include_elements(ty, &mut shape);
            (fields.iter()).for_each(|field| self.include_field(field, &mut shape));
        }
        self.type_cache.shapes.insert(ty, shape.clone());
        shape
    }

    fn include_elements(&mut self, ty: TypeId, shape: &mut Shape) {
        match self.unit.types.kind(ty) {
            TypeKind::Array {
                element,
                length: Length::Fixed(1..),
            } => {
                let element = self.shape(element);
                for offset in (0..shape.size).step_by(element.size.max(1) as usize) {
                    shape.include(&element, offset);
                }
            }
            TypeKind::Array { .. } => shape.leaves.push(Leaf {
                offset: 0,
                size: 0,
                kind: LeafKind::EmptyArray,
            }),
            _ => {}
        }
    }

    fn include_field(&mut self, field: &Field, shape: &mut Shape) {
        match field.bits {
            None => shape.include(&self.shape(field.ty), field.offset),
            Some(bits) if bits.width == 0 => {}
            Some(bits) => {
                let (shift, width) = (u64::from(bits.shift), u64::from(bits.width));
                shape.leaves.push(Leaf {
                    offset: field.offset + shift / 8,
                    size: (shift % 8 + width).div_ceil(8),
                    kind: LeafKind::BitField,
                });
            }
        }
    }

    pub(super) fn contains_union(&mut self, ty: TypeId) -> bool {
        let types = &self.unit.types;
        let ty = types.innermost_element(ty);
        let Some(record) = types.record(ty) else {
            return false;
        };
        if let Some(&known) = self.type_cache.unions.get(&ty) {
            return known;
        }
        let mut fields = types.fields(ty).iter();
        let found = record.is_union || fields.any(|field| self.contains_union(field.ty));
        self.type_cache.unions.insert(ty, found);
        found
    }

    /// The scalars that make up a type, if they are few and none is in a union or a bit-field.
    pub(super) fn scalars(&mut self, ty: TypeId) -> Option<Scalars> {
        if let Some(known) = self.type_cache.scalars.get(&ty) {
            return known.clone();
        }
        let scalars = self.find_scalars(ty);
        self.type_cache.scalars.insert(ty, scalars.clone());
        scalars
    }

    fn find_scalars(&mut self, ty: TypeId) -> Option<Scalars> {
        let types = &self.unit.types;
        let members: Vec<_> = match types.kind(ty) {
            _ if types.may_alias(ty) || ty.is_volatile() => return None,
            TypeKind::Array {
                element,
                length: Length::Fixed(length),
            } if length <= MAX_SCALARS as u64 => {
                let size = types.size_of(element)?;
                (0..length).map(|index| (index * size, element)).collect()
            }
            TypeKind::Record(id) if !types[id].is_union => {
                let fields = types.fields(ty).iter();
                let plain = fields.map(|it| it.bits.is_none().then_some((it.offset, it.ty)));
                plain.collect::<Option<_>>()?
            }
            TypeKind::Complex(kind) => [0, kind.size()].map(|at| (at, TypeId::float(kind))).into(),
            _ if Repr::of(types, ty) == Repr::Memory => return None,
            _ => return Some(Rc::new([(0, ty.unqualified())])),
        };
        let mut scalars = Vec::new();
        for (offset, member) in members {
            let inner = self.scalars(member)?;
            scalars.extend(inner.iter().map(|&(at, ty)| (offset + at, ty)));
        }
        (scalars.len() <= MAX_SCALARS).then(|| scalars.into())
    }
}

impl FunctionLowerer<'_, '_> {
    pub fn repr(&self, ty: TypeId) -> Repr {
        Repr::of(self.types, ty)
    }

    /// The CLIF type of a scalar, or of each part of a complex number.
    pub fn scalar_type(&self, ty: TypeId) -> Type {
        match self.repr(ty) {
            Repr::Scalar(scalar) | Repr::Complex(scalar) => scalar,
            Repr::Void | Repr::Memory => I8,
        }
    }

    /// The size of a type that has no variable length.
    pub fn fixed_size(&self, ty: TypeId) -> u64 {
        self.types.size_of(ty).unwrap_or(0)
    }

    /// The size of any type, from the variable lengths as they are bound here.
    pub fn size_of(&mut self, ty: TypeId) -> Value {
        let (element, length) = match self.types.kind(ty) {
            TypeKind::Array { element, length } if self.types.has_variable_size(ty) => {
                (element, length)
            }
            _ => return self.word(self.fixed_size(ty)),
        };
        let length = match length {
            Length::Fixed(length) => self.word(length),
            Length::Variable(var) => {
                let place = self.variable_place(var);
                self.load(place).scalar()
            }
            Length::Unspecified | Length::Unknown => self.word(0),
        };
        let element = self.size_of(element);
        let size = self.builder.ins().imul(length, element);
        self.promise_no_overflow(size)
    }

    /// The class of memory that C's aliasing rule confines an access of this type to.
    pub fn alias_class(&self, ty: TypeId) -> Access {
        const POINTER: u8 = 0;
        const FIRST_FLOAT: u8 = 32;
        if !self.rules.contains(Rules::STRICT_ALIASING) || self.types.may_alias(ty) {
            return Access::ANY;
        }
        match (self.types.int_kind(ty), self.types.float_kind(ty)) {
            (Some(kind), _) if kind.size() > 1 => Access::class(kind.size() as u8),
            (_, Some(kind)) => Access::class(FIRST_FLOAT + kind.size() as u8),
            _ if self.types.is_pointer(ty) => Access::class(POINTER),
            _ => Access::ANY,
        }
    }

    /// The scalar or vector of type `ty` that has the low bits of `bits`.
    pub fn constant(&mut self, ty: Type, bits: u128) -> Value {
        match ty {
            F32 => self.builder.ins().f32const(f32::from_bits(bits as u32)),
            F64 => self.builder.ins().f64const(f64::from_bits(bits as u64)),
            I128 => {
                let (low, high) = (self.word(bits as u64), self.word((bits >> 64) as u64));
                self.builder.ins().iconcat(low, high)
            }
            _ if ty.is_int() => {
                let bits = bits as u64 & u64::MAX >> (64 - ty.bits());
                self.builder.ins().iconst(ty, bits as i64)
            }
            _ => {
                let pool = &mut self.builder.func.dfg.constants;
                let constant = pool.insert(bits.to_le_bytes().as_slice().into());
                match ty {
                    F128 => self.builder.ins().f128const(constant),
                    _ => self.builder.ins().vconst(ty, constant),
                }
            }
        }
    }

    pub fn zero(&mut self, ty: Type) -> Value {
        self.constant(ty, 0)
    }

    /// The operand of any type of fixed size whose bits are all zero.
    pub fn zero_of(&mut self, ty: TypeId) -> Operand {
        match self.repr(ty) {
            Repr::Void => Operand::Void,
            Repr::Scalar(scalar) => Operand::Scalar(self.zero(scalar)),
            Repr::Complex(part) => Operand::Complex(self.zero(part), self.zero(part)),
            Repr::Memory => {
                let address = self.new_temporary(ty);
                self.clear(address, ty);
                Operand::Memory(address)
            }
        }
    }
}
