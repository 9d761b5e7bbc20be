//! The builtins that take a type, and so have a syntax of their own.

use super::Sema;
use crate::ast::{Builtin, ExprId};
use crate::source::Loc;
use crate::types::TypeId;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TypedBuiltin {
    /// `(list, type)`.
    VaArg,
    /// `(type, member designator)`.
    OffsetOf,
    /// `(type, type)`.
    TypesCompatible,
    /// `(vector, type)`.
    ConvertVector,
}

impl TypedBuiltin {
    pub fn named(name: &[u8]) -> Option<Self> {
        Some(match name {
            b"__builtin_va_arg" => Self::VaArg,
            b"__builtin_offsetof" => Self::OffsetOf,
            b"__builtin_types_compatible_p" => Self::TypesCompatible,
            b"__builtin_convertvector" => Self::ConvertVector,
            _ => return None,
        })
    }
}

impl Sema<'_> {
    /// The address of the structure in a `va_list`, which may be an array that has decayed.
    pub(super) fn va_list_address(&mut self, list: ExprId) -> Option<ExprId> {
        let (ty, loc) = (self.ty(list), self.loc(list));
        let (address, structure) = match self.unit.types.element(self.va_list) {
            Some(structure) => (self.value(list), structure),
            None => (self.address_of(list, loc), self.va_list),
        };
        let pointee = self.unit.types.pointee(self.ty(address));
        if pointee.map(|it| self.unit.types.plain(it)) == Some(structure) {
            return Some(address);
        }
        if !self.is_error(address) {
            let ty = self.display(ty);
            self.error(loc, format!("expected a 'va_list', found '{ty}'"));
        }
        None
    }

    pub fn va_arg(&mut self, list: ExprId, ty: TypeId, loc: Loc) -> ExprId {
        let Some(list) = self.va_list_address(list).filter(|_| !ty.is_error()) else {
            return self.error_expr(loc);
        };
        let types = &self.unit.types;
        let ty = types.plain(ty);
        if !types.is_complete(ty) || types.is_array(ty) {
            let ty = self.display(ty);
            return self.reject(loc, format!("an argument cannot have type '{ty}'"));
        }
        let passed = types.promoted_argument(ty);
        if types.size_of(passed) != types.size_of(ty) {
            let (ty, passed) = (self.display(ty), self.display(passed));
            let message = format!("'{ty}' is promoted to '{passed}' when passed through '...'");
            self.warn("varargs", loc, message);
        }
        let argument = self.primitive(Builtin::VaArg, &[list], passed, loc);
        self.convert(argument, ty)
    }

    pub fn types_compatible(&mut self, a: TypeId, b: TypeId, loc: Loc) -> ExprId {
        let [a, b] = [a, b].map(|ty| self.unit.types.without_qualifiers(ty));
        self.int(self.unit.types.compatible(a, b).into(), TypeId::INT, loc)
    }

    /// The place in which `offsetof` selects a member.
    pub fn object_at_zero(&mut self, ty: TypeId, loc: Loc) -> ExprId {
        let pointer = self.unit.types.pointer_to(ty);
        let null = self.int(0, pointer, loc);
        self.deref(null, loc)
    }

    /// The offset of a place within [`Self::object_at_zero`].
    pub fn offset_of(&mut self, place: ExprId, loc: Loc) -> ExprId {
        let address = self.address_of(place, loc);
        let offset = self.convert(address, TypeId::ULONG);
        match self.int_constant(offset) {
            Some(offset) => self.int(offset, TypeId::ULONG, loc),
            None => offset,
        }
    }
}
