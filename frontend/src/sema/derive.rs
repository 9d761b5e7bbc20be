//! From specifiers and a declarator to a type.

use smallvec::SmallVec;

use super::limits::{MAX_NESTING, MAX_TYPE_SIZE};
use super::scope::SavedScope;
use super::{Attributes, Entity, Sema, Specifiers, StorageClass};
use crate::ast::{ExprId, VarId};
use crate::source::Loc;
use crate::symbol::Symbol;
use crate::types::{Length, Qualifiers, Signature, TypeId, TypeKind};

/// A declarator as it was written.
#[derive(Debug)]
pub struct Declarator {
    pub name: Option<Symbol>,
    /// The name, or where it would stand.
    pub loc: Loc,
    /// From the name outwards: for `*a[3]`, the array and then the pointer.
    pub derivations: SmallVec<[Derivation; 3]>,
    /// Its own attributes, and those of the specifiers.
    pub attributes: Attributes,
}

#[derive(Debug)]
pub enum Derivation {
    Pointer(Qualifiers),
    Array {
        length: Length,
        qualifiers: Qualifiers,
        is_static: bool,
    },
    Function(Box<Parameters>),
}

/// The contents of a function declarator's parentheses.
#[derive(Debug, Default)]
pub struct Parameters {
    pub variables: Vec<VarId>,
    /// The identifier list of an old-style definition.
    pub names: Vec<(Symbol, Loc)>,
    pub is_variadic: bool,
    pub has_prototype: bool,
    /// The hidden lengths in the parameters' types.
    pub lengths: Vec<VarId>,
    pub scope: SavedScope,
    /// How many variables the unit had when the list began.
    pub first_variable: usize,
}

impl Declarator {
    /// The parameters of the function that this declares, unless a typedef supplies its type.
    pub fn parameters(&self) -> Option<&Parameters> {
        match self.derivations.first()? {
            Derivation::Function(parameters) => Some(parameters),
            _ => None,
        }
    }
}

impl Sema<'_> {
    /// The length that an expression between brackets gives.
    pub fn array_length(&mut self, expr: ExprId) -> Length {
        let (ty, loc) = (self.ty(expr), self.loc(expr));
        let message = match self.int_constant(expr) {
            _ if ty.is_error() => return Length::Fixed(1),
            _ if !self.unit.types.is_integer(ty) => "the length of an array must be an integer",
            Some(..0) if self.unit.types.is_signed(ty) => "the length of an array is negative",
            Some(length) => return Length::Fixed(length.try_into().unwrap_or(u64::MAX)),
            None => {
                let length = self.convert(expr, TypeId::ULONG);
                let var = self.hidden_local(length);
                self.pending_lengths.push(var);
                return Length::Variable(var);
            }
        };
        self.error(loc, message);
        Length::Fixed(1)
    }

    /// The type that a declarator declares, unless it declares a parameter.
    pub fn declared_type(&mut self, specifiers: &Specifiers, declarator: &Declarator) -> TypeId {
        self.derive(specifiers, declarator, 0)
    }

    /// The type that a type name names.
    pub fn named_type(&mut self, specifiers: &Specifiers, declarator: &Declarator) -> TypeId {
        let ty = self.declared_type(specifiers, declarator);
        let ty = self.unless_unspecified(ty, declarator.loc);
        let attributes = Attributes {
            align: self.requested_alignment(specifiers, &declarator.attributes, ty, declarator.loc),
            ..declarator.attributes
        };
        self.variant(ty, &attributes)
    }

    /// Refuses `[*]` in a type that is not that of a parameter in a prototype.
    pub(super) fn unless_unspecified(&mut self, ty: TypeId, loc: Loc) -> TypeId {
        if self.unit.types.has_unspecified_length(ty) {
            self.error(loc, "'[*]' belongs only to a parameter in a prototype");
            return TypeId::ERROR;
        }
        ty
    }

    /// Only the first `decorated` derivations may have `static` or qualifiers between brackets.
    fn derive(
        &mut self,
        specifiers: &Specifiers,
        declarator: &Declarator,
        decorated: usize,
    ) -> TypeId {
        let loc = declarator.loc;
        let mut ty = self.resized(specifiers.ty, &declarator.attributes, loc);
        for (index, derivation) in declarator.derivations.iter().enumerate().rev() {
            ty = match *derivation {
                Derivation::Function(ref parameters) => self.function_type(ty, parameters, loc),
                _ if ty.is_error() => ty,
                Derivation::Pointer(qualifiers) => {
                    let pointer = self.unit.types.pointer_to(ty);
                    self.qualify(pointer, qualifiers, loc)
                }
                Derivation::Array {
                    length,
                    qualifiers,
                    is_static,
                } => {
                    if (is_static || !qualifiers.is_empty()) && index >= decorated {
                        let message = "only a parameter's first dimension may have qualifiers or \
                                       'static'";
                        self.error(loc, message);
                    }
                    self.array_type(ty, length, loc)
                }
            };
            if self.unit.types.depth(ty) > MAX_NESTING {
                self.error(
                    loc,
                    format!("the type is nested more than {MAX_NESTING} deep"),
                );
                return TypeId::ERROR;
            }
        }
        ty
    }

    /// Adds qualifiers, and checks that the type can have them.
    pub fn qualify(&mut self, ty: TypeId, qualifiers: Qualifiers, loc: Loc) -> TypeId {
        if qualifiers.is_empty() || ty.is_error() {
            return ty;
        }
        let types = &self.unit.types;
        let pointee = types.pointee(types.innermost_element(ty));
        let keyword = if qualifiers.contains(Qualifiers::RESTRICT)
            && pointee.is_none_or(|it| types.is_function(it))
        {
            "restrict"
        } else if qualifiers.contains(Qualifiers::ATOMIC)
            && (types.is_array(ty) || types.is_function(ty))
        {
            "_Atomic"
        } else {
            return self.unit.types.qualified(ty, qualifiers);
        };
        self.error(
            loc,
            format!("'{keyword}' does not apply to '{}'", self.display(ty)),
        );
        ty
    }

    pub(super) fn array_type(&mut self, element: TypeId, length: Length, loc: Loc) -> TypeId {
        let types = &self.unit.types;
        let size = types.size_of(element).unwrap_or(0);
        let problem = if types.is_function(element) {
            "cannot have elements of function type"
        } else if !types.is_complete(element) {
            "cannot have elements of incomplete type"
        } else if !size.is_multiple_of(types.align_of(element)) {
            "needs elements whose size is a multiple of their alignment, unlike"
        } else if matches!(length, Length::Fixed(n) if n > MAX_TYPE_SIZE / size.max(1)) {
            "of this length is too large, with elements of type"
        } else {
            return self.unit.types.array_of(element, length);
        };
        self.error(
            loc,
            format!("an array {problem} '{}'", self.display(element)),
        );
        TypeId::ERROR
    }

    fn function_type(&mut self, mut result: TypeId, parameters: &Parameters, loc: Loc) -> TypeId {
        if self.unit.types.is_array(result) || self.unit.types.is_function(result) {
            self.error(
                loc,
                format!("a function cannot return '{}'", self.display(result)),
            );
            result = TypeId::ERROR;
        }
        let passed = |&var: &VarId| self.passed_type(self.unit[var].ty);
        let signature = Signature {
            parameters: parameters.variables.iter().map(passed).collect(),
            result: result.unqualified(),
            is_variadic: parameters.is_variadic,
            has_prototype: parameters.has_prototype,
        };
        self.unit.types.function(signature)
    }

    /// A parameter's type as callers see it, to whom its variable lengths mean nothing.
    fn passed_type(&mut self, ty: TypeId) -> TypeId {
        self.unit.types.without_lengths(ty).unqualified()
    }

    /// The pointer that an array or function becomes; any other type as it is.
    pub(super) fn decayed(&mut self, ty: TypeId) -> TypeId {
        match self.unit.types.kind(ty) {
            TypeKind::Array { element, .. } => self.unit.types.pointer_to(element),
            TypeKind::Function(_) => self.unit.types.pointer_to(ty),
            _ => ty,
        }
    }

    /// Declares a parameter in the current scope.
    pub fn declare_parameter(&mut self, specifiers: &Specifiers, declarator: &Declarator) -> VarId {
        let (name, loc) = (declarator.name, declarator.loc);
        let declared = self.derive(specifiers, declarator, 1);
        let mut ty = self.decayed(declared);
        if let Some(&Derivation::Array { qualifiers, .. }) = declarator.derivations.first() {
            ty = ty.with(qualifiers);
        }
        if self.unit.types.is_void(ty) {
            self.error(loc, "'void' must be the only parameter, and have no name");
            ty = TypeId::ERROR;
        }
        let is_register = specifiers.storage == Some(StorageClass::Register);
        if (specifiers.storage.is_some() && !is_register)
            || specifiers.is_thread_local
            || specifiers.is_inferred
        {
            self.error(loc, "the only storage class of a parameter is 'register'");
        }
        if specifiers.is_implicit_int {
            self.warn_implicit_int(name, loc);
        }
        if specifiers.alignas.is_some() {
            self.error(loc, "'_Alignas' does not apply to a parameter");
        }
        let var = self.new_parameter(name, ty, loc);
        self.unit[var].is_register = is_register;
        if let Some(name) = name {
            self.bind_new(name, Entity::Variable(var), loc);
        }
        var
    }
}
