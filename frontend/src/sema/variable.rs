//! Declarations of variables, and compound literals.

use super::limits::{MAX_STATIC_SIZE, MAX_STORED_SIZE};
use super::{Declaration, Entity, Marks, Sema, StorageClass};
use crate::ast::{Definition, ExprId, ExprKind, Initializer, Linkage, Storage, VarId, Variable};
use crate::source::Loc;
use crate::types::TypeId;

impl Sema<'_> {
    /// Declares a variable. [`Self::finish_variable`] must follow its initialiser.
    pub fn declare_variable(&mut self, declaration: &Declaration) -> VarId {
        let &Declaration {
            name,
            loc,
            storage,
            ref attributes,
            ..
        } = declaration;
        let has_linkage = self.at_file_scope() || storage == Some(StorageClass::Extern);
        let is_static = has_linkage || storage == Some(StorageClass::Static);
        let ty = self.unless_unspecified(declaration.ty, loc);
        let mut variable = Variable::new(Some(name), ty, loc);
        variable.is_register = storage == Some(StorageClass::Register);
        variable.storage = match (is_static, declaration.is_thread_local) {
            (true, true) => Storage::Thread,
            (true, false) => Storage::Static,
            (false, _) => Storage::Automatic,
        };
        if let Some(problem) = self.variable_problem(declaration, has_linkage, is_static) {
            self.error(loc, format!("{} {problem}", self.quote(name)));
            variable.ty = TypeId::ERROR;
        }
        let var = if has_linkage {
            self.declare_linked(variable, declaration)
        } else {
            let var = self.unit.variables.push(variable);
            self.adopt(var);
            self.bind_new(name, Entity::Variable(var), loc);
            var
        };

        if is_static {
            let Variable {
                symbol, linkage, ..
            } = self.unit[var];
            self.unit[var].symbol = self.merged_symbol(symbol, declaration, linkage);
        } else {
            self.bind_register(var, declaration);
        }
        let variable = &mut self.unit[var];
        variable.align = variable.align.max(attributes.align);
        variable.is_referenced |= attributes.marks.intersects(Marks::UNUSED | Marks::USED);
        if attributes.marks.contains(Marks::DEPRECATED) {
            self.deprecated.insert(Entity::Variable(var));
        }
        var
    }

    fn variable_problem(
        &self,
        declaration: &Declaration,
        has_linkage: bool,
        is_static: bool,
    ) -> Option<&'static str> {
        let &Declaration {
            ty,
            storage,
            is_definition,
            ..
        } = declaration;
        let types = &self.unit.types;
        let is_extern = storage == Some(StorageClass::Extern);
        Some(
            if has_linkage && matches!(storage, Some(StorageClass::Auto | StorageClass::Register)) {
                "is at file scope, so it cannot be 'auto' or 'register'"
            } else if declaration.is_thread_local && !is_static {
                "is thread-local, so it must be 'static' or 'extern'"
            } else if is_extern && is_definition && !self.at_file_scope() {
                "is 'extern' in a block, so it cannot have an initialiser"
            } else if has_linkage && types.is_variably_modified(ty) {
                "is not local, so its type cannot have a variable length"
            } else if is_static && types.has_variable_size(ty) {
                "is static, so its size must be constant"
            } else if types.is_void(ty) && !is_extern {
                "cannot have type 'void'"
            } else {
                return None;
            },
        )
    }

    fn declare_linked(&mut self, mut new: Variable, declaration: &Declaration) -> VarId {
        let &Declaration {
            name, loc, storage, ..
        } = declaration;
        let is_reference = declaration.attributes.marks.contains(Marks::WEAK_REFERENCE);
        let is_extern = storage == Some(StorageClass::Extern) || is_reference;
        new.linkage = match storage {
            Some(StorageClass::Static) if !is_reference => Linkage::Internal,
            _ => Linkage::External,
        };
        new.definition = match (declaration.is_definition, is_extern) {
            (true, _) => Definition::Defined,
            (false, true) => Definition::Elsewhere,
            (false, false) => Definition::Tentative,
        };
        let var = match self.linked.get(&name) {
            Some(&Entity::Variable(var)) => {
                self.redeclare_variable(var, &new, declaration, is_extern);
                var
            }
            _ => self.unit.variables.push(new),
        };
        self.bind_linked(name, Entity::Variable(var), loc);
        var
    }

    fn redeclare_variable(
        &mut self,
        var: VarId,
        new: &Variable,
        declaration: &Declaration,
        is_extern: bool,
    ) {
        let old = &self.unit[var];
        let (old_type, earlier) = (old.ty, old.loc);
        let problem = if old.definition == Definition::Defined && declaration.is_definition {
            Some("is defined twice")
        } else if old.linkage != new.linkage && !is_extern {
            Some("is static in only one of its declarations")
        } else if old.storage != new.storage && declaration.is_thread_local {
            // The other way round is allowed, for `threadprivate` makes variables thread-local.
            Some("is thread-local in only one of its declarations")
        } else {
            None
        };
        if let Some(problem) = problem {
            self.conflict(
                new.loc,
                format!("{} {problem}", self.quote(new.name)),
                earlier,
            );
        } else if !old_type.is_error()
            && !new.ty.is_error()
            && !self.unit.types.compatible(old_type, new.ty)
        {
            self.conflicting_types(declaration, old_type, earlier);
        } else {
            self.unit[var].ty = self.unit.types.composite(old_type, new.ty);
        }
        let variable = &mut self.unit[var];
        if new.definition > variable.definition {
            variable.definition = new.definition;
            variable.loc = new.loc;
        }
    }

    /// Checks a variable whose initialiser, if any, has been read.
    pub fn finish_variable(&mut self, var: VarId, declaration: &Declaration) {
        let Variable {
            ty,
            loc,
            linkage,
            storage,
            ..
        } = self.unit[var];
        if linkage != Linkage::None {
            return;
        }
        self.check_storage(var);
        let cleanup = declaration
            .attributes
            .cleanup
            .filter(|_| storage == Storage::Automatic);
        if let Some(cleanup) = cleanup {
            let place = self.variable(var, loc);
            let address = self.address_of(place, loc);
            let callee = self.function_designator(cleanup, loc);
            self.unit[var].cleanup = Some(self.call(callee, vec![address], loc));
        }
        if self.unit.types.has_variable_size(ty) {
            self.note_in_body(|body| body.has_variable_length_arrays = true);
            self.raise_barrier("the scope of a variable-length array", Some(var), loc);
        } else if cleanup.is_some() {
            self.raise_barrier("the scope of a variable that has a cleanup", Some(var), loc);
        } else if self.unit.types.is_variably_modified(ty) {
            self.raise_barrier("the scope of a variably modified type", None, loc);
        }
    }

    /// Checks that storage can be set aside for a variable.
    pub(super) fn check_storage(&mut self, var: VarId) {
        let variable = &self.unit[var];
        let (size, is_zero) = match &variable.initializer {
            Some(Initializer::Data(data)) => (
                data.size,
                data.chunks.is_empty() && data.relocations.is_empty(),
            ),
            _ => (self.unit.types.size_of(variable.ty).unwrap_or(0), true),
        };
        let is_stored = !is_zero
            || variable.storage == Storage::Automatic
            || variable.ty.is_const()
            || variable.symbol.section.is_some();
        let limit = if is_stored {
            MAX_STORED_SIZE
        } else {
            MAX_STATIC_SIZE
        };
        let problem = if !self.unit.types.is_complete(variable.ty) {
            format!("has incomplete type '{}'", self.display(variable.ty))
        } else if size > limit {
            format!("takes {size} bytes, and the limit for such an object is {limit}")
        } else {
            return;
        };
        self.error(
            variable.loc,
            format!("{} {problem}", self.quote(variable.name)),
        );
        self.unit[var].ty = TypeId::ERROR;
    }

    /// Makes the object of a compound literal, which is then to be initialised.
    pub fn begin_compound_literal(&mut self, mut ty: TypeId, loc: Loc) -> VarId {
        if self.unit.types.has_variable_size(ty) || self.unit.types.is_function(ty) {
            self.error(
                loc,
                format!("a compound literal cannot have type '{}'", self.display(ty)),
            );
            ty = TypeId::ERROR;
        }
        let var = self.new_local(None, ty, loc);
        if self.at_file_scope() && self.unevaluated == 0 {
            self.unit[var].storage = Storage::Static;
        }
        var
    }

    pub fn finish_compound_literal(&mut self, var: VarId) -> ExprId {
        self.check_storage(var);
        let Variable {
            ty, loc, storage, ..
        } = self.unit[var];
        match storage {
            Storage::Automatic => self.expr(ExprKind::Temporary(var), ty, loc),
            _ => self.variable(var, loc),
        }
    }
}
