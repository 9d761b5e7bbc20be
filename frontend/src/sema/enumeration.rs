//! Enumerations.

use super::{Attributes, Entity, Marks, Sema};
use crate::ast::ExprId;
use crate::constant::IntType;
use crate::source::Loc;
use crate::symbol::Symbol;
use crate::types::{IntKind, TypeId, TypeKind};

/// An enumeration whose list is being read.
pub struct Enumeration {
    ty: TypeId,
    /// Whether its underlying type was given, as C23 allows.
    is_fixed: bool,
    /// Each constant with its value and its literal.
    constants: Vec<(Symbol, i128, ExprId)>,
}

impl Sema<'_> {
    /// Handles `enum tag : underlying`.
    pub fn fix_underlying_type(&mut self, ty: TypeId, underlying: TypeId, loc: Loc) {
        let types = &mut self.unit.types;
        let message = match (types.kind(ty), types.kind(underlying)) {
            (TypeKind::Enum(id), TypeKind::Int(kind)) => {
                if !types[id].is_complete || types[id].underlying == kind {
                    types[id].underlying = kind;
                    types[id].is_complete = true;
                    return;
                }
                "the enumeration was declared with another underlying type"
            }
            (_, TypeKind::Error) => return,
            _ => "the underlying type of an enumeration must be an integer type",
        };
        self.error(loc, message);
    }

    pub fn begin_enumeration(&self, ty: TypeId) -> Enumeration {
        Enumeration {
            ty,
            is_fixed: self.unit.types.is_complete(ty),
            constants: Vec::new(),
        }
    }

    pub fn add_enumerator(
        &mut self,
        enumeration: &mut Enumeration,
        name: Symbol,
        given: Option<ExprId>,
        loc: Loc,
    ) {
        let (value, written) = match (given, enumeration.constants.last()) {
            (Some(expr), _) => match self.require_int_constant(expr) {
                Some(value) => (value, self.unit.types.promoted(self.ty(expr))),
                None => (0, TypeId::INT),
            },
            (None, Some(&(_, previous, literal))) => (previous.saturating_add(1), self.ty(literal)),
            (None, None) => (0, TypeId::INT),
        };
        let holds = |ty| IntType::of(&self.unit.types, ty).holds(value);
        let ty = match enumeration.is_fixed {
            true => enumeration.ty,
            false if holds(TypeId::INT) => TypeId::INT,
            false => written,
        };
        if !holds(ty) {
            let (name, ty) = (self.quote(name), self.display(ty));
            self.error(loc, format!("the value of {name} does not fit in '{ty}'"));
        }
        let literal = self.int(value, ty, loc);
        self.bind_new(name, Entity::Constant(literal), loc);
        enumeration.constants.push((name, value, literal));
    }

    /// Chooses the underlying type as gcc does: unsigned unless a value is negative, and no smaller
    /// than `int` unless the enumeration is packed.
    pub fn finish_enumeration(
        &mut self,
        enumeration: Enumeration,
        attributes: &Attributes,
        loc: Loc,
    ) {
        let Enumeration {
            ty,
            is_fixed,
            constants,
        } = enumeration;
        let TypeKind::Enum(id) = self.unit.types.kind(ty) else {
            return;
        };
        if !is_fixed {
            let is_signed = constants.iter().any(|&(_, value, _)| value < 0);
            let least = match attributes.mode {
                Some(_) => {
                    let resized = self.resized(TypeId::INT, attributes, loc);
                    self.unit.types.size_of(resized).unwrap_or(4)
                }
                None if attributes.marks.contains(Marks::PACKED) => 1,
                None => 4,
            };
            let holds_all = |&size: &u64| {
                let bits = 8 * size as u32;
                let candidate = IntType { bits, is_signed };
                size >= least && constants.iter().all(|it| candidate.holds(it.1))
            };
            let size = [1, 2, 4, 8].into_iter().find(holds_all);
            if size.is_none() {
                self.error(
                    loc,
                    "no integer type holds all the values of the enumeration",
                );
            }
            let kind = size.and_then(|size| IntKind::of_size(size, is_signed));
            self.unit.types[id].underlying = kind.unwrap_or(IntKind::Int128);
            for &(_, _, literal) in &constants {
                if self.ty(literal) != TypeId::INT {
                    self.unit[literal].ty = ty;
                }
            }
        }
        let definition = &mut self.unit.types[id];
        definition.loc = loc;
        definition.is_complete = true;
        definition.enumerators = constants.iter().map(|it| (it.0, it.1)).collect();
    }
}
