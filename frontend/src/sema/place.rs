//! Expressions that designate objects, and the operators that ask about them.

use super::{Entity, Sema};
use crate::ast::{BinaryOp, ExprId, ExprKind, FunctionFlags, FunctionId, UnaryOp, VarId};
use crate::diagnostic::{Diagnostic, nearest};
use crate::source::Loc;
use crate::symbol::Symbol;
use crate::types::{Qualifiers, TypeId, TypeKind};

impl Sema<'_> {
    /// A name used as an expression.
    pub fn identifier(&mut self, name: Symbol, loc: Loc) -> ExprId {
        let Some(entity) = self.lookup(name) else {
            return self.undeclared(name, loc);
        };
        if !self.deprecated.is_empty() && self.deprecated.contains(&entity) {
            let message = format!("{} is deprecated", self.quote(name));
            self.warn("deprecated-declarations", loc, message);
        }
        match entity {
            Entity::Variable(var) => self.variable(var, loc),
            Entity::Function(function) => self.function_designator(function, loc),
            Entity::Constant(value) => {
                self.expr(self.unit[value].kind.clone(), self.ty(value), loc)
            }
            Entity::Typedef(_) => {
                let message = format!(
                    "expected an expression, found the type {}",
                    self.quote(name)
                );
                self.reject(loc, message)
            }
            Entity::Error => self.error_expr(loc),
        }
    }

    fn undeclared(&mut self, name: Symbol, loc: Loc) -> ExprId {
        if let b"__func__" | b"__FUNCTION__" | b"__PRETTY_FUNCTION__" = self.names.bytes(name) {
            return self.function_name(loc);
        }
        let spelling = self.names.name(name).into_owned();
        if let Some(function) = spelling
            .strip_prefix("__builtin_")
            .and_then(|it| self.library_function(it, loc))
        {
            return self.function_designator(function, loc);
        }
        let message = format!("use of undeclared identifier {}", self.quote(name));
        let diagnostic = self.suggest(Diagnostic::error(loc, message), name, self.scopes.names());
        self.diagnostics.push(diagnostic);
        self.bind(name, Entity::Error, loc);
        self.error_expr(loc)
    }

    /// Adds to a diagnostic the candidate that `name` most likely misspells.
    pub(super) fn suggest(
        &self,
        diagnostic: Diagnostic,
        name: Symbol,
        candidates: impl Iterator<Item = Symbol>,
    ) -> Diagnostic {
        const LONGEST_COMPARED: usize = 100;
        let word = self.names.name(name);
        if word.len() > LONGEST_COMPARED || self.diagnostics.is_full() {
            return diagnostic;
        }
        if ["__m512", "__mmask"].iter().any(|it| word.starts_with(it)) {
            return diagnostic
                .with_help("forkcc lacks AVX-512: use the project's switch against it");
        }
        let others = candidates.filter(|&candidate| candidate != name);
        match nearest(
            &word,
            others.filter_map(|it| str::from_utf8(self.names.bytes(it)).ok()),
        ) {
            Some(nearest) => diagnostic.with_help(format!("did you mean '{nearest}'?")),
            None => diagnostic,
        }
    }

    pub fn variable(&mut self, var: VarId, loc: Loc) -> ExprId {
        self.unit[var].is_referenced = true;
        self.expr(ExprKind::Var(var), self.unit[var].ty, loc)
    }

    pub fn function_designator(&mut self, function: FunctionId, loc: Loc) -> ExprId {
        self.unit[function].flags |= FunctionFlags::REFERENCED;
        self.expr(ExprKind::Function(function), self.unit[function].ty, loc)
    }

    /// `*pointer`.
    pub fn deref(&mut self, pointer: ExprId, loc: Loc) -> ExprId {
        let pointer = self.value(pointer);
        let ty = self.ty(pointer);
        match self.unit.types.pointee(ty) {
            Some(pointee) => self.expr(ExprKind::Deref(pointer), pointee, loc),
            None if ty.is_error() => pointer,
            None => self.reject(loc, format!("cannot dereference '{}'", self.display(ty))),
        }
    }

    /// `&operand`.
    pub fn address_of(&mut self, operand: ExprId, loc: Loc) -> ExprId {
        let place = self.complex_part_as_place(operand);
        if self.is_error(place) {
            return self.error_expr(loc);
        }
        if !self.unit.is_place(place) {
            return self.reject(
                loc,
                "cannot take the address of a value that is not an lvalue",
            );
        }
        if self.unit.bit_field(place).is_some() {
            return self.reject(loc, "cannot take the address of a bit-field");
        }
        if let Some(var) = self.unit.root_variable(place)
            && self.unit[var].is_register
        {
            let name = self.quote(self.unit[var].name);
            return self.reject(
                loc,
                format!("cannot take the address of register variable {name}"),
            );
        }
        match self.unit[place].kind {
            ExprKind::Deref(pointer) => pointer,
            _ => self.pointer_into(place, self.ty(place), loc),
        }
    }

    /// `__real__ z` and `__imag__ z` are built as values, so that reading them leaves `z` in
    /// registers. This gives the place of one, and returns any other expression as it is.
    pub(super) fn complex_part_as_place(&mut self, expr: ExprId) -> ExprId {
        let ExprKind::Unary(part @ (UnaryOp::Real | UnaryOp::Imaginary), whole) =
            self.unit[expr].kind
        else {
            return expr;
        };
        let ExprKind::Load(place) = self.unit[whole].kind else {
            return expr;
        };
        let loc = self.loc(expr);
        let index = self.int((part == UnaryOp::Imaginary).into(), TypeId::INT, loc);
        self.piece_of(place, self.ty(expr), index, loc)
    }

    /// An element of a place that is laid out as an array of `element`.
    fn piece_of(&mut self, place: ExprId, element: TypeId, index: ExprId, loc: Loc) -> ExprId {
        let element = element.with(self.ty(place).qualifiers() - Qualifiers::ATOMIC);
        let first = self.pointer_into(place, element, loc);
        self.subscript(first, index, loc)
    }

    /// `base[index]`.
    pub fn subscript(&mut self, base: ExprId, index: ExprId, loc: Loc) -> ExprId {
        if let TypeKind::Vector { element, .. } = self.unit.types.kind(self.ty(base)) {
            let place = self.materialize(base);
            let lane = self.piece_of(place, element, index, loc);
            return if place == base {
                lane
            } else {
                self.value(lane)
            };
        }
        let (base, index) = (self.value(base), self.value(index));
        let types = &self.unit.types;
        let (pointer, count) = match types.is_pointer(self.ty(index)) {
            true if !types.is_pointer(self.ty(base)) => (index, base),
            _ => (base, index),
        };
        if self.is_error(base) || self.is_error(index) {
            return self.error_expr(loc);
        }
        if types
            .pointee(self.ty(pointer))
            .is_none_or(|it| types.is_function(it))
        {
            let ty = self.display(self.ty(pointer));
            return self.reject(loc, format!("cannot subscript a value of type '{ty}'"));
        }
        if !types.is_integer(self.ty(count)) {
            return self.reject(self.loc(count), "an array subscript must be an integer");
        }
        let address = self.binary(BinaryOp::Add, pointer, count, loc);
        self.deref(address, loc)
    }

    /// A place that holds the value of `expr`.
    fn materialize(&mut self, expr: ExprId) -> ExprId {
        match self.unit[expr].kind {
            _ if self.unit.is_place(expr) => expr,
            ExprKind::Load(place) if self.ty(place).qualifiers().is_empty() => place,
            _ => {
                let var = self.hidden_local(expr);
                self.expr(ExprKind::Temporary(var), self.ty(expr), self.loc(expr))
            }
        }
    }

    /// `base->name`.
    pub fn pointed_member(&mut self, base: ExprId, name: Symbol, loc: Loc) -> ExprId {
        let ty = self.ty(base);
        if self.unit.types.is_record(ty) {
            let message = format!("'{}' is not a pointer: use '.'", self.display(ty));
            return self.reject(loc, message);
        }
        let place = self.deref(base, loc);
        self.member(place, name, loc)
    }

    /// `base.name`.
    pub fn member(&mut self, base: ExprId, name: Symbol, loc: Loc) -> ExprId {
        let Some(mut index) = self.find_member(self.ty(base), name, loc) else {
            return self.error_expr(loc);
        };
        let mut place = self.materialize(base);
        loop {
            let outer = self.ty(place);
            let field = self.unit.types.fields(outer)[index as usize];
            let inherited = outer.qualifiers() & (Qualifiers::CONST | Qualifiers::VOLATILE);
            let ty = self.unit.types.qualified(field.ty, inherited);
            place = self.expr(ExprKind::Member { base: place, index }, ty, loc);
            match self.unit.types.member_index(ty, name) {
                Some(inner) if field.name.is_none() => index = inner,
                _ => break,
            }
        }
        if self.unit.is_place(base) || self.unit.types.is_array(self.ty(place)) {
            place
        } else {
            self.value(place)
        }
    }

    /// The field of `ty` that has this name or holds it anonymously; reports that there is none.
    pub(super) fn find_member(&mut self, ty: TypeId, name: Symbol, loc: Loc) -> Option<u32> {
        let types = &self.unit.types;
        let index = types.member_index(ty, name);
        if index.is_some() || ty.is_error() {
            return index;
        }
        let shown = self.display(ty.unqualified());
        let message = if types.pointee(ty).is_some_and(|it| types.is_record(it)) {
            format!("'{shown}' is a pointer: use '->'")
        } else if !types.is_record(ty) {
            format!(
                "'{shown}' is not a structure or union, so it has no member {}",
                self.quote(name)
            )
        } else if !types.is_complete(ty) {
            format!(
                "'{shown}' is incomplete, so it has no member {}",
                self.quote(name)
            )
        } else {
            format!("'{shown}' has no member named {}", self.quote(name))
        };
        let names = types.fields(ty).iter().filter_map(|field| field.name);
        let diagnostic = self.suggest(Diagnostic::error(loc, message), name, names);
        self.diagnostics.push(diagnostic);
        None
    }

    /// Whether `sizeof` or `_Alignof` applies to a type; reports why not.
    fn is_measurable(&mut self, ty: TypeId, operator: &str, loc: Loc) -> bool {
        let types = &self.unit.types;
        let is_measurable = types.is_complete(ty) || types.is_void(ty) || types.is_function(ty);
        if !is_measurable {
            let ty = self.display(ty);
            self.error(
                loc,
                format!("cannot apply '{operator}' to incomplete type '{ty}'"),
            );
        }
        is_measurable && !ty.is_error()
    }

    /// `sizeof(ty)`.
    pub fn size_of(&mut self, ty: TypeId, loc: Loc) -> ExprId {
        match self.unit.types.size_of(ty) {
            _ if !self.is_measurable(ty, "sizeof", loc) => self.error_expr(loc),
            Some(size) => self.int(size.into(), TypeId::ULONG, loc),
            None => self.expr(ExprKind::SizeOf(ty), TypeId::ULONG, loc),
        }
    }

    /// `sizeof operand`, which evaluates an operand of variable size.
    pub fn size_of_expression(&mut self, operand: ExprId, loc: Loc) -> ExprId {
        if self.unit.bit_field(operand).is_some() {
            return self.reject(loc, "cannot apply 'sizeof' to a bit-field");
        }
        let size = self.size_of(self.ty(operand), loc);
        if self.unit.types.has_variable_size(self.ty(operand))
            && self.unit.has_side_effects(operand)
        {
            return self.comma(operand, size, loc);
        }
        size
    }

    /// `_Alignof(ty)`.
    pub fn align_of(&mut self, ty: TypeId, loc: Loc) -> ExprId {
        if !self.is_measurable(self.unit.types.innermost_element(ty), "_Alignof", loc) {
            return self.error_expr(loc);
        }
        self.int(self.unit.types.align_of(ty).into(), TypeId::ULONG, loc)
    }

    /// `__alignof__ operand`, which knows what a declaration asked for.
    pub fn align_of_expression(&mut self, operand: ExprId, loc: Loc) -> ExprId {
        let align = match (&self.unit[operand].kind, self.unit.field(operand)) {
            (_, Some(field)) if field.bits.is_some() => {
                return self.reject(loc, "cannot apply '_Alignof' to a bit-field");
            }
            (_, Some(field)) => field.align.into(),
            (&ExprKind::Var(var), _) => self.unit.align_of(var),
            (&ExprKind::Function(function), _) => self.unit[function].align.map_or(1, u64::from),
            _ => return self.align_of(self.ty(operand), loc),
        };
        self.int(align.into(), TypeId::ULONG, loc)
    }

    /// `typeof(operand)`, which evaluates an operand of variably modified type.
    pub fn type_of(&mut self, operand: ExprId) -> TypeId {
        let (ty, loc) = (self.ty(operand), self.loc(operand));
        if self.unit.bit_field(operand).is_some() {
            self.error(loc, "cannot apply 'typeof' to a bit-field");
        }
        if self.unit.types.is_variably_modified(ty) && self.unit.has_side_effects(operand) {
            let evaluation = self.hidden_local(operand);
            self.pending_lengths.push(evaluation);
        }
        ty
    }
}
