//! Calls of built-in functions: checked here, and rewritten in terms of ordinary operators and the
//! few operations of [`crate::ast::Builtin`].
//!
//! A function here that returns `None` has reported why.

mod atomic;
mod float;
mod general;
mod integer;
mod library;
mod overflow;
mod typed;
mod vector;
mod x86;

use std::ops::RangeInclusive;

use super::Sema;
use crate::ast::{Builtin, ExprId, ExprKind};
use crate::source::Loc;
use crate::symbol::Symbol;
use crate::target::Target;
use crate::types::{TypeId, Types};

pub use typed::TypedBuiltin;

/// The answer of `__has_builtin`.
pub fn has_builtin(name: &str, target: Target) -> bool {
    Family::named(name).is_some()
        || x86::Operation::named(name, target, false).is_some()
        || TypedBuiltin::named(name.as_bytes()).is_some()
}

#[derive(Clone, Copy)]
enum Family<'a> {
    General(general::Operation),
    Integer(integer::Operation),
    Float(float::Operation),
    Atomic(atomic::Operation),
    /// Another name for this function of the C library.
    Library(&'a str),
}

impl<'a> Family<'a> {
    fn named(name: &'a str) -> Option<Self> {
        let Some(name) = name.strip_prefix("__builtin_") else {
            return atomic::Operation::named(name).map(Self::Atomic);
        };
        (general::Operation::named(name).map(Self::General))
            .or_else(|| integer::Operation::named(name).map(Self::Integer))
            .or_else(|| float::Operation::named(name).map(Self::Float))
            .or_else(|| library::is_known(name).then_some(Self::Library(name)))
    }
}

/// A call that is being checked. Its arguments are as they were written.
#[derive(Clone, Copy)]
struct Call<'a> {
    name: &'a str,
    arguments: &'a [ExprId],
    loc: Loc,
}

impl Sema<'_> {
    /// Whether a call of this undeclared name is for [`Self::builtin_call`].
    pub fn is_builtin(&self, name: Symbol) -> bool {
        let name = self.names.name(name);
        name.starts_with("__builtin_")
            || Family::named(&name).is_some()
            || self.x86_operation(&name).is_some()
    }

    fn x86_operation(&self, name: &str) -> Option<x86::Operation> {
        x86::Operation::named(name, self.unit.types.target(), self.pragmas.has_intrinsics)
    }

    pub fn builtin_call(&mut self, name: Symbol, arguments: Vec<ExprId>, loc: Loc) -> ExprId {
        let name = self.names.name(name).into_owned();
        let call = Call {
            name: &name,
            arguments: &arguments,
            loc,
        };
        let result = match Family::named(&name) {
            _ if arguments.iter().any(|&it| self.is_error(it)) => None,
            Some(Family::General(operation)) => self.general_builtin(operation, call),
            Some(Family::Integer(operation)) => self.integer_builtin(operation, call),
            Some(Family::Float(operation)) => self.float_builtin(operation, call),
            Some(Family::Atomic(operation)) => self.atomic_builtin(operation, call),
            Some(Family::Library(function)) => self.library_call(function, &arguments, loc),
            None if let Some(operation) = self.x86_operation(&name) => {
                x86::check(self, operation, call)
            }
            None => return self.reject(loc, format!("the builtin '{name}' is not supported")),
        };
        result.unwrap_or_else(|| self.error_expr(loc))
    }

    fn check_count(&mut self, call: Call, allowed: RangeInclusive<usize>) -> Option<()> {
        let (amount, expected) = match call.arguments.len() {
            found if found < *allowed.start() => ("few", allowed.start()),
            found if found > *allowed.end() => ("many", allowed.end()),
            _ => return Some(()),
        };
        let (name, found) = (call.name, call.arguments.len());
        let message =
            format!("too {amount} arguments to '{name}': expected {expected}, found {found}");
        self.error(call.loc, message);
        None
    }

    fn exactly<const N: usize>(&mut self, call: Call) -> Option<[ExprId; N]> {
        self.check_count(call, N..=N)?;
        call.arguments.try_into().ok()
    }

    /// Reports that the argument at `index` is not what it `must_be`.
    fn misuse<T>(&mut self, call: Call, index: usize, must_be: &str) -> Option<T> {
        let message = format!(
            "argument {} of '{}' must be {must_be}",
            index + 1,
            call.name
        );
        self.error(self.loc(call.arguments[index]), message);
        None
    }

    /// The value of the argument at `index`, whose type must pass a test.
    fn operand(
        &mut self,
        call: Call,
        index: usize,
        must_be: &str,
        test: impl FnOnce(&Types, TypeId) -> bool,
    ) -> Option<ExprId> {
        let value = self.value(call.arguments[index]);
        match self.ty(value) {
            ty if ty.is_error() => None,
            ty if test(&self.unit.types, ty) => Some(value),
            _ => self.misuse(call, index, must_be),
        }
    }

    /// The argument at `index`, converted as for a parameter of type `ty`.
    fn passed_as(&mut self, call: Call, index: usize, ty: TypeId) -> Option<ExprId> {
        let value = self.argument(call.arguments[index], ty, index + 1);
        (!self.is_error(value)).then_some(value)
    }

    fn constant_operand(
        &mut self,
        call: Call,
        index: usize,
        allowed: RangeInclusive<i128>,
    ) -> Option<i128> {
        let value = self.int_constant(call.arguments[index]);
        value.filter(|it| allowed.contains(it)).or_else(|| {
            let must_be = match allowed.into_inner() {
                (low, high) if low == high => format!("the constant {low}"),
                (low, high) => format!("a constant from {low} to {high}"),
            };
            self.misuse(call, index, &must_be)
        })
    }

    /// `result`, after any side effects of the arguments from `first` on.
    fn ignoring(&mut self, call: Call, first: usize, result: ExprId) -> ExprId {
        let ignored = call.arguments.iter().skip(first);
        ignored.rfold(result, |result, &it| self.after_effects_of(it, result))
    }

    fn primitive(&mut self, builtin: Builtin, operands: &[ExprId], ty: TypeId, loc: Loc) -> ExprId {
        self.folded(ExprKind::Builtin(builtin, operands.into()), ty, loc)
    }

    /// Declares a hidden variable that starts as `value`, for an expression that `build` makes from
    /// its place.
    fn with_variable(
        &mut self,
        value: ExprId,
        build: impl FnOnce(&mut Self, ExprId) -> ExprId,
    ) -> ExprId {
        let var = self.hidden_local(value);
        let place = self.variable(var, self.loc(value));
        let body = build(self, place);
        self.bound(var, body)
    }
}
