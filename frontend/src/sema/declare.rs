//! What all declarations share, and the declarations of typedefs.

use super::{Attributes, Declarator, Entity, Marks, Sema};
use crate::ast::{Linkage, SymbolAttributes};
use crate::diagnostic::Diagnostic;
use crate::source::Loc;
use crate::symbol::Symbol;
use crate::types::TypeId;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum StorageClass {
    Typedef,
    Extern,
    Static,
    Auto,
    Register,
}

/// The specifiers that begin a declaration.
#[derive(Clone, Copy, Debug)]
pub struct Specifiers {
    pub loc: Loc,
    pub ty: TypeId,
    pub storage: Option<StorageClass>,
    pub is_thread_local: bool,
    pub is_constexpr: bool,
    /// The type comes from the initialiser; `ty` holds only the qualifiers.
    pub is_inferred: bool,
    /// No type was written, so it is `int`.
    pub is_implicit_int: bool,
    /// The type was written with `struct`, `union` or `enum`.
    pub has_tag_specifier: bool,
    pub alignas: Option<u32>,
    /// `inline` and `_Noreturn` count as attributes.
    pub attributes: Attributes,
}

impl Specifiers {
    pub fn new(ty: TypeId, loc: Loc) -> Self {
        Self {
            loc,
            ty,
            storage: None,
            is_thread_local: false,
            is_constexpr: false,
            is_inferred: false,
            is_implicit_int: false,
            has_tag_specifier: false,
            alignas: None,
            attributes: Attributes::default(),
        }
    }
}

/// The declaration of one name.
pub struct Declaration {
    pub name: Symbol,
    pub loc: Loc,
    pub ty: TypeId,
    pub storage: Option<StorageClass>,
    pub is_thread_local: bool,
    /// It has an initialiser or a body.
    pub is_definition: bool,
    /// Their alignment includes what `_Alignas` asks for.
    pub attributes: Attributes,
}

impl Declaration {
    pub(super) fn implicit(name: Symbol, ty: TypeId, loc: Loc) -> Self {
        Self {
            name,
            loc,
            ty,
            storage: Some(StorageClass::Extern),
            is_thread_local: false,
            is_definition: false,
            attributes: Attributes::default(),
        }
    }
}

impl Sema<'_> {
    /// Combines specifiers with a declarator that has a name.
    pub fn declaration(
        &mut self,
        specifiers: &Specifiers,
        declarator: &Declarator,
        is_definition: bool,
    ) -> Declaration {
        let (name, loc) = (declarator.name.unwrap_or(Symbol::EMPTY), declarator.loc);
        let ty = self.declared_type(specifiers, declarator);
        if specifiers.is_implicit_int {
            self.warn_implicit_int(Some(name), loc);
        }
        let is_unaligned = matches!(
            specifiers.storage,
            Some(StorageClass::Typedef | StorageClass::Register)
        ) || self.unit.types.is_function(ty);
        if specifiers.alignas.is_some() && is_unaligned {
            self.error(
                loc,
                format!("'_Alignas' does not apply to {}", self.quote(name)),
            );
        }
        let mut attributes = declarator.attributes;
        attributes.align = self.requested_alignment(specifiers, &attributes, ty, loc);
        let is_internal = specifiers.is_constexpr && self.at_file_scope();
        Declaration {
            name,
            loc,
            ty,
            storage: (specifiers.storage).or(is_internal.then_some(StorageClass::Static)),
            is_thread_local: specifiers.is_thread_local,
            is_definition,
            attributes,
        }
    }

    /// Checks specifiers that no declarator follows.
    pub fn empty_declaration(&mut self, specifiers: &Specifiers) {
        if !specifiers.has_tag_specifier && !specifiers.ty.is_error() {
            self.warn(
                "missing-declarations",
                specifiers.loc,
                "the declaration declares nothing",
            );
        }
    }

    pub fn warn_implicit_int(&mut self, name: Option<Symbol>, loc: Loc) {
        let message = format!("the type of {} defaults to 'int'", self.quote(name));
        if self.is_at_least(crate::options::Standard::C99) {
            self.warn("implicit-int", loc, message);
        } else {
            self.lint("implicit-int", loc, message);
        }
    }

    /// Reports an identifier that stands where only a type can.
    pub fn unknown_type(&mut self, name: Symbol, loc: Loc) {
        let diagnostic = Diagnostic::error(loc, format!("unknown type name {}", self.quote(name)));
        let diagnostic = match self.scopes.tags.find(name) {
            Some(ty) => diagnostic.with_help(format!("did you mean '{}'?", self.display(ty))),
            None => {
                let is_type = |&it: &Symbol| matches!(self.lookup(it), Some(Entity::Typedef(_)));
                self.suggest(diagnostic, name, self.scopes.names().filter(is_type))
            }
        };
        self.diagnostics.push(diagnostic);
        if self.lookup(name).is_none() {
            self.bind(name, Entity::Typedef(TypeId::ERROR), loc);
        }
    }

    /// The alignment that `_Alignas` and `aligned` together ask for.
    pub(super) fn requested_alignment(
        &mut self,
        specifiers: &Specifiers,
        attributes: &Attributes,
        ty: TypeId,
        loc: Loc,
    ) -> Option<u32> {
        if (specifiers.alignas).is_some_and(|it| u64::from(it) < self.unit.types.align_of(ty)) {
            let ty = self.display(ty);
            self.error(
                loc,
                format!("'_Alignas' cannot weaken the alignment of '{ty}'"),
            );
        }
        specifiers.alignas.max(attributes.align)
    }

    pub fn declare_typedef(&mut self, declaration: &Declaration) {
        let &Declaration { name, loc, .. } = declaration;
        let ty = self.variant(declaration.ty, &declaration.attributes);
        let mut ty = self.unless_unspecified(ty, loc);
        if declaration.is_thread_local {
            self.error(loc, "a typedef cannot be thread-local");
        }
        if self.unit.types.is_variably_modified(ty) {
            if self.at_file_scope() {
                self.error(
                    loc,
                    format!("{} is variably modified at file scope", self.quote(name)),
                );
                ty = TypeId::ERROR;
            }
            self.raise_barrier("the scope of a variably modified type", None, loc);
        }
        let types = &self.unit.types;
        match self.scopes.local(name).map(|it| (it.meaning, it.loc)) {
            Some((Entity::Typedef(old), earlier)) => {
                let is_same = types.compatible(old, ty)
                    && types.is_complete(old) == types.is_complete(ty)
                    && !types.is_variably_modified(ty);
                if !is_same && !old.is_error() && !ty.is_error() {
                    self.conflicting_types(declaration, old, earlier);
                } else if types.align_of(old) > types.align_of(ty) {
                    ty = old;
                }
                self.bind(name, Entity::Typedef(ty), loc);
            }
            _ => {
                if self.at_file_scope() {
                    self.unit.typedefs.push((name, ty));
                }
                self.bind_new(name, Entity::Typedef(ty), loc);
            }
        }
    }

    pub(super) fn conflicting_types(
        &mut self,
        declaration: &Declaration,
        old: TypeId,
        earlier: Loc,
    ) {
        let name = self.quote(declaration.name);
        let (new, old) = (self.display(declaration.ty), self.display(old));
        let message = format!("conflicting types for {name}: '{new}' here, but '{old}' before");
        self.conflict(declaration.loc, message, earlier);
    }

    /// Puts an entity that has linkage in scope, unless it is there already.
    pub(super) fn bind_linked(&mut self, name: Symbol, entity: Entity, loc: Loc) {
        let earlier = self.linked.insert(name, entity).filter(|&it| it != entity);
        match (self.scopes.local(name), earlier) {
            (Some(binding), _) if binding.meaning == entity => return,
            (Some(binding), _) => self.different_kind(name, loc, binding.loc),
            (None, Some(Entity::Variable(var))) => {
                self.different_kind(name, loc, self.unit[var].loc)
            }
            (None, Some(Entity::Function(it))) => self.different_kind(name, loc, self.unit[it].loc),
            (None, _) => {}
        }
        self.bind(name, entity, loc);
    }

    fn different_kind(&mut self, name: Symbol, loc: Loc, earlier: Loc) {
        let message = format!(
            "{} is redeclared as a different kind of thing",
            self.quote(name)
        );
        self.conflict(loc, message, earlier);
    }

    /// Adds what a declaration says about its symbol to what earlier ones said.
    pub(super) fn merged_symbol(
        &mut self,
        old: SymbolAttributes,
        declaration: &Declaration,
        linkage: Linkage,
    ) -> SymbolAttributes {
        let Attributes {
            symbol: new, marks, ..
        } = declaration.attributes;
        if marks.contains(Marks::WEAK) && linkage != Linkage::External {
            let name = self.quote(declaration.name);
            self.error(
                declaration.loc,
                format!("{name} is weak, so it must have external linkage"),
            );
        }
        let by_pragma = self.pragmas.visibility.last().copied();
        let says_common = marks.intersects(Marks::COMMON | Marks::NO_COMMON);
        let mut merged = SymbolAttributes {
            asm_name: old.asm_name.or(new.asm_name),
            alias: old.alias.or(new.alias),
            section: old.section.or(new.section),
            visibility: (new.visibility.or(old.visibility))
                .or(by_pragma.filter(|_| linkage == Linkage::External)),
            is_common: (says_common.then_some(marks.contains(Marks::COMMON))).or(old.is_common),
            tls_model: new.tls_model.or(old.tls_model),
            is_stack_protected: new.is_stack_protected.or(old.is_stack_protected),
            is_weak: old.is_weak || marks.intersects(Marks::WEAK | Marks::WEAK_REFERENCE),
            is_used: old.is_used || marks.contains(Marks::USED),
        };
        if marks.contains(Marks::WEAK_REFERENCE) {
            merged.asm_name = merged.alias.take();
        }
        merged
    }
}
