//! Function calls.

use super::convert::Purpose;
use super::{Declaration, Entity, Sema};
use crate::ast::{ExprId, ExprKind, FunctionFlags, Linkage};
use crate::diagnostic::Diagnostic;
use crate::options::Standard;
use crate::source::Loc;
use crate::symbol::Symbol;
use crate::types::{Signature, TypeId, TypeKind};

impl Sema<'_> {
    /// Declares a function that is called without a declaration in scope. As in gcc, a function of
    /// the C library gets its true type.
    pub fn declare_implicitly(&mut self, name: Symbol, loc: Loc) {
        let message = format!("implicit declaration of function {}", self.quote(name));
        if self.is_at_least(Standard::C99) {
            self.warn("implicit-function-declaration", loc, message);
        } else {
            self.lint("implicit-function-declaration", loc, message);
        }
        if let Some(&entity @ Entity::Function(_)) = self.linked.get(&name) {
            return self.bind(name, entity, loc);
        }
        let spelling = self.names.name(name).into_owned();
        let known = self
            .library_type(&spelling)
            .filter(|_| self.options.builtins);
        let ty = known.unwrap_or_else(|| {
            self.unit.types.function(Signature {
                result: TypeId::INT,
                parameters: Box::default(),
                is_variadic: false,
                has_prototype: false,
            })
        });
        let function = self.declare_function(&Declaration::implicit(name, ty, loc));
        self.unit[function].flags |= FunctionFlags::IMPLICIT;
    }

    pub fn call(&mut self, callee: ExprId, mut arguments: Vec<ExprId>, loc: Loc) -> ExprId {
        let function = match self.unit[callee].kind {
            ExprKind::Function(function) => Some(function),
            _ => None,
        };
        let callee = match function {
            Some(function) => {
                if self.unit[function].linkage == Linkage::External
                    && self.unit[function].body.is_none()
                    && let Some(result) = self.intercept(self.unit[function].name, &arguments, loc)
                {
                    return result;
                }
                let pointer = self.unit.types.pointer_to(self.ty(callee));
                self.expr(ExprKind::AddressOf(callee), pointer, self.loc(callee))
            }
            None => self.value(callee),
        };
        let types = &self.unit.types;
        let ty = self.ty(callee);
        let id = match types.pointee(ty).map(|pointee| types.kind(pointee)) {
            Some(TypeKind::Function(id)) => id,
            _ if ty.is_error() => return callee,
            _ => return self.reject(loc, format!("cannot call '{}'", self.display(ty))),
        };

        let signature = &types[id];
        let (result, fixed) = (types.plain(signature.result), signature.parameters.len());
        let is_open = signature.is_variadic || !signature.has_prototype;
        if arguments.len() < fixed || (arguments.len() > fixed && !is_open) {
            let name = function.map_or("the function".into(), |it| self.quote(self.unit[it].name));
            let amount = if arguments.len() < fixed {
                "few"
            } else {
                "many"
            };
            let least = if is_open { "at least " } else { "" };
            let found = arguments.len();
            let message =
                format!("too {amount} arguments to {name}: expected {least}{fixed}, found {found}");
            let mut diagnostic = Diagnostic::error(loc, message);
            if let Some(function) = function {
                diagnostic = diagnostic.with_note(self.unit[function].loc, "it is declared here");
            }
            self.diagnostics.push(diagnostic);
            return self.error_expr(loc);
        }
        if !types.is_void(result) && !types.is_complete(result) {
            let ty = self.display(result);
            return self.reject(loc, format!("the call returns incomplete type '{ty}'"));
        }

        for (index, argument) in arguments.iter_mut().enumerate() {
            *argument = match self.unit.types[id].parameters.get(index) {
                Some(&parameter) => self.argument(*argument, parameter, index + 1),
                None => self.promote_argument(*argument),
            };
        }
        if let Some(function) = function {
            self.check_format(function, &arguments);
            if self.unit[function]
                .flags
                .contains(FunctionFlags::RETURNS_TWICE)
            {
                self.note_in_body(|body| body.calls_setjmp = true);
            }
        }
        let arguments = arguments.into();
        self.expr(ExprKind::Call { callee, arguments }, result, loc)
    }

    /// Converts the argument at a position that counts from 1.
    pub(super) fn argument(
        &mut self,
        argument: ExprId,
        parameter: TypeId,
        number: usize,
    ) -> ExprId {
        let value = self.value(argument);
        if let Some(member) = self.transparent_member(parameter, value) {
            let value = self.convert(value, member);
            return self.union_of(parameter, value);
        }
        self.coerce_for(Purpose::Argument(number), value, parameter)
    }

    /// The type of the member through which a transparent union takes a value.
    fn transparent_member(&self, union: TypeId, value: ExprId) -> Option<TypeId> {
        let types = &self.unit.types;
        types.record(union).filter(|record| record.is_transparent)?;
        let from = self.ty(value);
        let takes = |&member: &TypeId| match (types.pointee(from), types.pointee(member)) {
            (_, Some(_)) if self.is_null_pointer_constant(value) => true,
            (Some(source), Some(target)) => self.pointer_mismatch(source, target).is_none(),
            _ => types.compatible_unqualified(from, member),
        };
        types.fields(union).iter().map(|field| field.ty).find(takes)
    }

    /// Applies the default argument promotions.
    fn promote_argument(&mut self, argument: ExprId) -> ExprId {
        let value = self.promote(argument);
        if self.unit.types.is_void(self.ty(value)) {
            return self.reject(self.loc(value), "an argument cannot have type 'void'");
        }
        self.convert(value, self.unit.types.promoted_argument(self.ty(value)))
    }
}
