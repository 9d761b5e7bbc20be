//! Conversions: of places to values, by promotion, as if by assignment, and by casts.

use super::Sema;
use crate::ast::{ExprId, ExprKind, FunctionFlags, Initializer, Part, UnaryOp};
use crate::constant::IntType;
use crate::source::Loc;
use crate::types::{IntKind, Qualifiers, TypeId, TypeKind};

/// Why a value is converted as if by assignment.
#[derive(Clone, Copy)]
pub(super) enum Purpose {
    Assignment,
    Initialization,
    /// Counted from 1.
    Argument(usize),
    Return,
}

impl Sema<'_> {
    /// Reads a place, or lets an array or function decay. A value stays as it is.
    pub fn value(&mut self, expr: ExprId) -> ExprId {
        if !self.unit.is_place(expr) {
            return expr;
        }
        let (ty, loc) = (self.ty(expr), self.loc(expr));
        match self.unit.types.kind(ty) {
            TypeKind::Error => self.error_expr(loc),
            TypeKind::Array { element, .. } => self.pointer_into(expr, element, loc),
            TypeKind::Function(_) => self.address_of(expr, loc),
            TypeKind::Void => {
                let pointer = self.address_of(expr, loc);
                self.convert(pointer, TypeId::VOID)
            }
            _ if !self.unit.types.is_complete(ty) => {
                let message = format!("use of a value of incomplete type '{}'", self.display(ty));
                self.reject(loc, message)
            }
            _ => self.expr(ExprKind::Load(expr), self.unit.types.plain(ty), loc),
        }
    }

    /// The address of a place, as a pointer to `pointee`.
    pub(super) fn pointer_into(&mut self, place: ExprId, pointee: TypeId, loc: Loc) -> ExprId {
        if let Some(var) = self.unit.root_variable(place) {
            self.unit[var].is_address_taken = true;
        } else if let ExprKind::Function(function) = self.unit[place].kind {
            self.unit[function].flags |= FunctionFlags::ADDRESS_TAKEN;
        }
        let ty = self.unit.types.pointer_to(pointee);
        self.expr(ExprKind::AddressOf(place), ty, loc)
    }

    /// A value that is tested against zero.
    pub fn condition(&mut self, expr: ExprId) -> ExprId {
        let value = self.value(expr);
        let ty = self.ty(value);
        if self.unit.types.is_scalar(ty) || ty.is_error() {
            return value;
        }
        let message = format!("a condition must be a scalar, not '{}'", self.display(ty));
        self.reject(self.loc(value), message)
    }

    /// Converts without checking that C allows it.
    pub fn convert(&mut self, expr: ExprId, ty: TypeId) -> ExprId {
        let value = self.value(expr);
        let ty = self.unit.types.plain(ty);
        if self.ty(value) == ty || self.is_error(value) {
            value
        } else if ty.is_error() {
            self.error_expr(self.loc(value))
        } else if self.unit.types.is_record(ty) {
            value
        } else {
            self.folded(ExprKind::Convert(value), ty, self.loc(value))
        }
    }

    /// The width of the bit-field whose contents an expression yields.
    fn bit_field_width(&self, mut expr: ExprId) -> Option<u8> {
        loop {
            expr = match self.unit[expr].kind {
                ExprKind::Load(target)
                | ExprKind::Assign { target, .. }
                | ExprKind::Update { target, .. } => target,
                ExprKind::Comma(_, last) => last,
                _ => return self.unit.bit_field(expr).map(|bits| bits.width),
            };
        }
    }

    /// The type of a value or place after the integer promotions.
    pub(super) fn promoted_type(&self, expr: ExprId) -> TypeId {
        let ty = self.ty(expr);
        match self.bit_field_width(expr) {
            Some(32) if !self.unit.types.is_signed(ty) => TypeId::UINT,
            Some(..=32) => TypeId::INT,
            _ => self.unit.types.promoted(ty),
        }
    }

    pub(super) fn promote(&mut self, expr: ExprId) -> ExprId {
        let value = self.value(expr);
        self.convert(value, self.promoted_type(value))
    }

    /// The type that the usual arithmetic conversions give two operands.
    pub(super) fn arithmetic_type(&self, left: ExprId, right: ExprId) -> TypeId {
        (self.unit.types).common_type(self.promoted_type(left), self.promoted_type(right))
    }

    pub(super) fn is_null_pointer_constant(&self, value: ExprId) -> bool {
        let ty = self.ty(value);
        self.unit.int_value(value) == Some(0)
            && (self.unit.types.is_integer(ty) || ty == TypeId::VOID_POINTER)
    }

    /// Converts as an assignment does.
    pub fn coerce(&mut self, expr: ExprId, ty: TypeId) -> ExprId {
        self.coerce_for(Purpose::Assignment, expr, ty)
    }

    pub(super) fn coerce_for(&mut self, purpose: Purpose, expr: ExprId, to: TypeId) -> ExprId {
        let value = self.value(expr);
        let (from, loc) = (self.ty(value), self.loc(value));
        let types = &self.unit.types;
        let to = types.plain(to);
        if (from == to && to != TypeId::VOID) || from.is_error() || to.is_error() {
            return self.convert(value, to);
        }
        let warning = match (types.pointee(from), types.pointee(to)) {
            _ if types.is_arithmetic(from) && types.is_arithmetic(to) => {
                self.check_constant_fits(value, to);
                None
            }
            (_, Some(_)) if self.is_null_pointer_constant(value) => None,
            (Some(_), _) if types.is_bool(to) => None,
            (Some(source), Some(target)) => self.pointer_mismatch(source, target),
            (None, Some(_)) if types.is_integer(from) => {
                Some(("int-conversion", "makes a pointer from an integer"))
            }
            (Some(_), None) if types.is_integer(to) => {
                Some(("int-conversion", "makes an integer from a pointer"))
            }
            _ if self.are_interchangeable_vectors(from, to) => None,
            _ => {
                let action = self.describe_conversion(purpose, from, to);
                return self.reject(loc, format!("incompatible types in {action}"));
            }
        };
        if let Some((name, effect)) = warning {
            let message = format!("{} {effect}", self.describe_conversion(purpose, from, to));
            if name == "pointer-sign" {
                self.lint(name, loc, message);
            } else {
                self.warn(name, loc, message);
            }
        }
        self.convert(value, to)
    }

    fn describe_conversion(&self, purpose: Purpose, from: TypeId, to: TypeId) -> String {
        let (from, to) = (self.display(from), self.display(to));
        match purpose {
            Purpose::Assignment => format!("assigning '{from}' to '{to}'"),
            Purpose::Initialization => format!("initialising '{to}' with '{from}'"),
            Purpose::Argument(number) => format!("passing '{from}' as argument {number} ('{to}')"),
            Purpose::Return => format!("returning '{from}' as '{to}'"),
        }
    }

    /// The warning for converting a pointer to `source` into one to `target`: its name and words.
    pub(super) fn pointer_mismatch(
        &self,
        source: TypeId,
        target: TypeId,
    ) -> Option<(&'static str, &'static str)> {
        let types = &self.unit.types;
        let is_void = types.is_void(source) || types.is_void(target);
        if !is_void && !types.compatible_unqualified(source, target) {
            let unsigned = |ty| types.int_kind(ty).map(|kind| kind.unsigned());
            return Some(
                if unsigned(source).is_some() && unsigned(source) == unsigned(target) {
                    (
                        "pointer-sign",
                        "changes the signedness of the type pointed to",
                    )
                } else {
                    (
                        "incompatible-pointer-types",
                        "mixes incompatible pointer types",
                    )
                },
            );
        }
        let lost = source.qualifiers() - target.qualifiers() - Qualifiers::ATOMIC;
        (!lost.is_empty() && !types.is_function(target))
            .then_some(("discarded-qualifiers", "discards a qualifier"))
    }

    /// Whether two vectors differ at most in the signedness or rank of their elements.
    pub(super) fn are_interchangeable_vectors(&self, a: TypeId, b: TypeId) -> bool {
        let types = &self.unit.types;
        let shape = |ty| match types.kind(ty) {
            TypeKind::Vector { element, lanes } => {
                Some((lanes, types.size_of(element), types.is_float(element)))
            }
            _ => None,
        };
        shape(a).is_some() && shape(a) == shape(b)
    }

    fn check_constant_fits(&mut self, value: ExprId, to: TypeId) {
        let types = &self.unit.types;
        let Some(constant) = self.unit.int_value(value) else {
            return;
        };
        if !types.is_integer(to) || types.is_bool(to) || self.unevaluated > 0 {
            return;
        }
        // As in gcc, a value may be written with either signedness: `unsigned char c = ~0`.
        let signed = |ty| IntType {
            bits: types.bits(ty),
            is_signed: true,
        };
        let result = IntType::of(types, to).wrap(constant);
        let fits = signed(to).holds(constant) || constant.unbounded_shr(types.bits(to)) == 0;
        if !fits && !signed(to).holds(signed(self.ty(value)).wrap(constant)) {
            let to = self.display(to);
            let message = format!("conversion to '{to}' changes {constant} to {result}");
            self.warn("overflow", self.loc(value), message);
        }
    }

    /// `(to) expr`.
    pub fn cast(&mut self, expr: ExprId, to: TypeId, loc: Loc) -> ExprId {
        let value = self.value(expr);
        let from = self.ty(value);
        let types = &self.unit.types;
        let to = types.plain(to);
        let same_size = types.size_of(from) == types.size_of(to);
        let holds_bits = |ty| types.is_vector(ty) || (types.is_integer(ty) && !types.is_bool(ty));
        let is_allowed = match (types.kind(from), types.kind(to)) {
            (TypeKind::Error, _) | (_, TypeKind::Error) => return self.error_expr(loc),
            (_, TypeKind::Void) => true,
            _ if !types.is_complete(to) => false,
            (TypeKind::Record(_), _) if from == to => true,
            (_, TypeKind::Record(id)) if types[id].is_union => {
                let mut fields = types.fields(to).iter();
                match fields
                    .find(|it| it.bits.is_none() && types.compatible_unqualified(it.ty, from))
                {
                    Some(_) => return self.union_of(to, value),
                    None => false,
                }
            }
            (TypeKind::Vector { .. }, _) | (_, TypeKind::Vector { .. }) => {
                same_size && holds_bits(from) && holds_bits(to)
            }
            (TypeKind::Pointer(_), _) => types.is_pointer(to) || types.is_integer(to),
            (_, TypeKind::Pointer(_)) => types.is_integer(from),
            _ => types.is_arithmetic(from) && types.is_arithmetic(to),
        };
        if !is_allowed {
            let (from, to) = (self.display(from), self.display(to));
            return self.reject(loc, format!("cannot cast '{from}' to '{to}'"));
        }
        if !same_size && self.unit.int_value(value).is_none() && self.unevaluated == 0 {
            let is_plain_integer =
                |ty| matches!(types.kind(ty), TypeKind::Int(kind) if kind != IntKind::Bool);
            if types.is_pointer(to) && is_plain_integer(from) {
                let message = "cast to a pointer from an integer of a different size";
                self.warn("int-to-pointer-cast", loc, message);
            } else if types.is_pointer(from) && is_plain_integer(to) {
                let message = "cast from a pointer to an integer of a different size";
                self.warn("pointer-to-int-cast", loc, message);
            }
        }
        if from == to && self.bit_field_width(value).is_some() {
            // The node keeps the result from being promoted as a bit-field.
            return self.expr(ExprKind::Convert(value), to, loc);
        }
        self.convert(value, to)
    }

    /// A union that holds `value`, which has the type of one of its members.
    pub(super) fn union_of(&mut self, union: TypeId, value: ExprId) -> ExprId {
        let part = Part {
            offset: 0,
            bits: None,
            value,
        };
        self.aggregate_of(union, vec![part], self.loc(value))
    }

    /// A value of type `ty` that is zero apart from `parts`.
    pub(super) fn aggregate_of(&mut self, ty: TypeId, parts: Vec<Part>, loc: Loc) -> ExprId {
        let var = self.new_local(None, ty, loc);
        self.unit[var].initializer = Some(Initializer::Parts(parts.into()));
        let place = self.expr(ExprKind::Temporary(var), ty, loc);
        self.expr(ExprKind::Load(place), self.unit.types.plain(ty), loc)
    }

    /// A vector with `scalar` in every lane.
    pub(super) fn splat(&mut self, scalar: ExprId, vector: TypeId) -> ExprId {
        let element = self.unit.types.element(vector).unwrap_or(TypeId::ERROR);
        let lane = self.convert(scalar, element);
        self.expr(
            ExprKind::Unary(UnaryOp::Splat, lane),
            vector,
            self.loc(lane),
        )
    }
}
