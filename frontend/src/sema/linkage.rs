//! Declarations of functions: their linkage, their redeclaration, and the two meanings of `inline`.

use super::{Declaration, Entity, Marks, Sema, StorageClass};
use crate::ast::{Function, FunctionFlags, FunctionId, Linkage, VarId};
use crate::constant::math;
use crate::options::Standard;
use crate::source::Loc;
use crate::symbol::Symbol;
use crate::target::vector_abi::SimdForm;
use crate::types::TypeId;

impl Sema<'_> {
    pub fn declare_function(&mut self, declaration: &Declaration) -> FunctionId {
        let &Declaration {
            name,
            loc,
            ty,
            storage,
            ref attributes,
            ..
        } = declaration;
        let is_static = storage == Some(StorageClass::Static);
        if matches!(storage, Some(StorageClass::Auto | StorageClass::Register))
            || declaration.is_thread_local
            || (is_static && !self.at_file_scope())
        {
            self.error(
                loc,
                format!("invalid storage class for function {}", self.quote(name)),
            );
        }
        if self.unit.types.is_variably_modified(ty) {
            self.error(
                loc,
                format!("{} returns a variably modified type", self.quote(name)),
            );
        }
        let is_internal = is_static && !attributes.marks.contains(Marks::WEAK_REFERENCE);
        let id = match self.linked.get(&name) {
            Some(&Entity::Function(id)) => {
                self.redeclare_function(id, declaration, is_internal);
                id
            }
            _ if is_internal => {
                self.unit
                    .functions
                    .push(Function::new(name, ty, Linkage::Internal, loc))
            }
            _ => self.new_external_function(name, ty, loc),
        };
        self.bind_linked(name, Entity::Function(id), loc);

        let symbol = self.merged_symbol(self.unit[id].symbol, declaration, self.unit[id].linkage);
        let function = &mut self.unit[id];
        function.symbol = symbol;
        function.flags |= attributes.function;
        function.rules = (function.rules.then(self.pragmas.optimize)).then(attributes.rules);
        function.extensions = function.extensions | self.pragmas.target | attributes.extensions;
        let simd_form = |is_masked| SimdForm {
            is_masked,
            ..SimdForm::default()
        };
        function.simd_forms.extend(attributes.simd.map(simd_form));
        function.align = function.align.max(attributes.align);
        function.constructor = function.constructor.or(attributes.constructor);
        function.destructor = function.destructor.or(attributes.destructor);
        if attributes.marks.contains(Marks::UNUSED) {
            function.flags |= FunctionFlags::REFERENCED;
        }
        if attributes.marks.contains(Marks::DEPRECATED) {
            self.deprecated.insert(Entity::Function(id));
        }
        if let Some(format) = attributes.format.or_else(|| self.format_by_name(id)) {
            self.formats.insert(id, format);
        }
        if self.at_file_scope() && self.unit[id].linkage == Linkage::External {
            self.apply_inline_rules(id, declaration);
        }
        id
    }

    /// Makes a function, with what its name alone says about it.
    pub(super) fn new_external_function(
        &mut self,
        name: Symbol,
        ty: TypeId,
        loc: Loc,
    ) -> FunctionId {
        let spelling = self.names.bytes(name);
        self.unit.functions.push(Function {
            flags: flags_by_name(spelling),
            math: math::Function::named(spelling).filter(|_| self.options.builtins),
            ..Function::new(name, ty, Linkage::External, loc)
        })
    }

    fn redeclare_function(&mut self, id: FunctionId, declaration: &Declaration, is_internal: bool) {
        let &Declaration { name, loc, ty, .. } = declaration;
        let function = &self.unit[id];
        let (old, earlier, flags) = (function.ty, function.loc, function.flags);
        let types = &self.unit.types;
        let result = |ty| types.signature(ty).map_or(TypeId::ERROR, |it| it.result);
        let is_replaceable = flags.contains(FunctionFlags::INLINE_ONLY) && self.has_gnu_inline(id);
        let is_redefinition = function.body.is_some() || function.symbol.alias.is_some();
        if is_internal && function.linkage == Linkage::External {
            let message = format!("{} is static here, but was not before", self.quote(name));
            self.conflict(loc, message, earlier);
        } else if declaration.is_definition && is_redefinition && !is_replaceable {
            self.conflict(
                loc,
                format!("redefinition of {}", self.quote(name)),
                earlier,
            );
        } else if !declaration.is_definition && self.contradicts_definition(id, ty) {
            let message = format!(
                "this prototype of {} does not match its definition",
                self.quote(name)
            );
            self.conflict(loc, message, earlier);
        } else if self.unit.types.compatible(old, ty) || self.follows_prototype(old, declaration) {
            self.unit[id].ty = self.unit.types.composite(old, ty);
        } else if flags.contains(FunctionFlags::IMPLICIT) && types.is_void(result(ty)) {
            // Old programs call a procedure first and define it later, and gcc lets them.
            let message = format!(
                "{} was implicitly declared to return 'int'",
                self.quote(name)
            );
            self.warn("implicit-function-declaration", loc, message);
            self.unit[id].ty = ty;
        } else {
            self.conflicting_types(declaration, old, earlier);
            self.unit[id].ty = ty;
        }
        self.unit[id].flags -= FunctionFlags::IMPLICIT;
    }

    /// Whether a prototype has other parameters than an old-style definition before it.
    fn contradicts_definition(&self, id: FunctionId, prototype: TypeId) -> bool {
        let (types, function) = (&self.unit.types, &self.unit[id]);
        let (Some(body), Some(old), Some(new)) = (
            &function.body,
            types.signature(function.ty),
            types.signature(prototype),
        ) else {
            return false;
        };
        let differ =
            |(&var, &ty): (&VarId, &TypeId)| !types.compatible_unqualified(self.unit[var].ty, ty);
        !old.has_prototype
            && new.has_prototype
            && (body.parameters.len() != new.parameters.len()
                || body.parameters.iter().zip(&new.parameters).any(differ))
    }

    /// Whether this is an old-style definition after a prototype. Its parameters are checked when
    /// they have been declared.
    fn follows_prototype(&self, old: TypeId, declaration: &Declaration) -> bool {
        let types = &self.unit.types;
        let (Some(old), Some(new)) = (types.signature(old), types.signature(declaration.ty)) else {
            return false;
        };
        declaration.is_definition && !new.has_prototype && types.compatible(old.result, new.result)
    }

    fn has_gnu_inline(&self, id: FunctionId) -> bool {
        self.options.gnu89_inline
            || !self.is_at_least(Standard::C99)
            || self.unit[id].flags.contains(FunctionFlags::GNU_INLINE)
    }

    /// Decides whether the body of an external function defines its symbol. In C99 it does unless
    /// every declaration says `inline` without `extern`. In GNU C89 it does unless the definition
    /// says `extern inline`, and no declaration says `inline` alone.
    fn apply_inline_rules(&mut self, id: FunctionId, declaration: &Declaration) {
        let is_inline = declaration
            .attributes
            .function
            .contains(FunctionFlags::INLINE);
        let is_extern = declaration.storage == Some(StorageClass::Extern);
        let is_gnu = self.has_gnu_inline(id);
        let flags = &mut self.unit[id].flags;
        let is_inline_only = if is_gnu {
            let so_far = declaration.is_definition || flags.contains(FunctionFlags::INLINE_ONLY);
            let is_neutral = !declaration.is_definition && !is_inline;
            so_far && (is_neutral || (is_inline && is_extern))
        } else {
            if !is_inline || is_extern {
                *flags |= FunctionFlags::DECLARED_EXTERNAL;
            }
            !flags.contains(FunctionFlags::DECLARED_EXTERNAL)
        };
        flags.set(FunctionFlags::INLINE_ONLY, is_inline_only);
    }
}

/// What is known about a function of the C library however it is declared.
fn flags_by_name(name: &[u8]) -> FunctionFlags {
    match name {
        b"setjmp" | b"_setjmp" | b"sigsetjmp" | b"__sigsetjmp" | b"savectx" | b"vfork"
        | b"getcontext" => FunctionFlags::RETURNS_TWICE,
        b"abort" | b"exit" | b"_exit" | b"_Exit" => FunctionFlags::NO_RETURN,
        _ => FunctionFlags::empty(),
    }
}
