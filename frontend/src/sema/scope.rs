//! Scopes and name look-up.
//!
//! Each name space is a stack of bindings with an index from symbols to the innermost, so that a
//! look-up is two array accesses and a scope costs nothing to open.

use super::Sema;
use super::jump::BarrierId;
use crate::ast::{ExprId, FunctionId, VarId};
use crate::source::Loc;
use crate::symbol::Symbol;
use crate::types::TypeId;

/// What an ordinary identifier denotes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Entity {
    Variable(VarId),
    Function(FunctionId),
    Typedef(TypeId),
    /// An enumeration constant, as an integer literal.
    Constant(ExprId),
    /// A name that has been reported as undeclared.
    Error,
}

/// Names one scope among all that a unit ever opens.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ScopeId(u32);

#[derive(Clone, Copy, Debug)]
pub(super) struct Binding<T> {
    pub name: Symbol,
    pub meaning: T,
    pub loc: Loc,
    /// One more than the position of the binding that this one hides, or zero.
    hidden: u32,
}

pub(super) struct NameSpace<T> {
    bindings: Vec<Binding<T>>,
    /// For each symbol, one more than the position of its innermost binding, or zero.
    innermost: Vec<u32>,
}

impl<T: Copy> NameSpace<T> {
    fn new(symbols: usize) -> Self {
        Self {
            bindings: Vec::new(),
            innermost: vec![0; symbols],
        }
    }

    /// The innermost binding of a name, if it is at position `first` or later.
    fn find_from(&self, name: Symbol, first: usize) -> Option<Binding<T>> {
        let position = *self.innermost.get(name.index())? as usize;
        (position > first).then(|| self.bindings[position - 1])
    }

    pub fn find(&self, name: Symbol) -> Option<T> {
        self.find_from(name, 0).map(|binding| binding.meaning)
    }

    pub fn bind(&mut self, name: Symbol, meaning: T, loc: Loc) {
        if name.index() >= self.innermost.len() {
            self.innermost.resize(name.index() + 1, 0);
        }
        let position = self.bindings.len() as u32 + 1;
        let hidden = std::mem::replace(&mut self.innermost[name.index()], position);
        self.bindings.push(Binding {
            name,
            meaning,
            loc,
            hidden,
        });
    }

    fn truncate(&mut self, length: usize) {
        for binding in self.bindings.drain(length..).rev() {
            self.innermost[binding.name.index()] = binding.hidden;
        }
    }
}

/// An open scope: where its bindings begin in each name space.
#[derive(Clone, Copy, Default)]
struct Scope {
    id: ScopeId,
    ordinary: usize,
    tags: usize,
    labels: usize,
    barrier: Option<BarrierId>,
}

pub(super) struct Scopes {
    pub ordinary: NameSpace<Entity>,
    pub tags: NameSpace<TypeId>,
    /// The labels that `__label__` declares, each with its function.
    pub labels: NameSpace<(Option<FunctionId>, usize)>,
    current: Scope,
    outer: Vec<Scope>,
    opened: u32,
}

impl Scopes {
    pub fn new(symbols: usize) -> Self {
        Self {
            ordinary: NameSpace::new(symbols),
            tags: NameSpace::new(symbols),
            labels: NameSpace::new(0),
            current: Scope::default(),
            outer: Vec::new(),
            opened: 0,
        }
    }

    /// The binding of an ordinary identifier in the current scope itself.
    pub fn local(&self, name: Symbol) -> Option<Binding<Entity>> {
        (self.ordinary.find_from(name, self.current.ordinary))
            .filter(|binding| binding.meaning != Entity::Error)
    }

    pub fn local_tag(&self, name: Symbol) -> Option<TypeId> {
        Some(self.tags.find_from(name, self.current.tags)?.meaning)
    }

    /// Every ordinary identifier in scope, hidden ones too.
    pub fn names(&self) -> impl Iterator<Item = Symbol> {
        self.ordinary.bindings.iter().map(|binding| binding.name)
    }
}

/// What a parameter list declared, which is in scope again in the function's body.
#[derive(Clone, Debug, Default)]
pub struct SavedScope {
    ordinary: Vec<Binding<Entity>>,
    tags: Vec<Binding<TypeId>>,
}

impl Sema<'_> {
    pub fn push_scope(&mut self) {
        let barrier = self.barrier();
        let scopes = &mut self.scopes;
        scopes.opened += 1;
        scopes.outer.push(scopes.current);
        scopes.current = Scope {
            id: ScopeId(scopes.opened),
            ordinary: scopes.ordinary.bindings.len(),
            tags: scopes.tags.bindings.len(),
            labels: scopes.labels.bindings.len(),
            barrier,
        };
    }

    pub fn pop_scope(&mut self) {
        let scopes = &mut self.scopes;
        let Some(outer) = scopes.outer.pop() else {
            return;
        };
        let closed = std::mem::replace(&mut scopes.current, outer);
        scopes.ordinary.truncate(closed.ordinary);
        scopes.tags.truncate(closed.tags);
        scopes.labels.truncate(closed.labels);
        self.leave_barriers(closed.barrier);
    }

    /// Closes every scope that was opened within `scope`.
    pub fn pop_scopes_within(&mut self, scope: ScopeId) {
        while self.scope() > scope {
            self.pop_scope();
        }
    }

    pub fn save_scope(&self) -> SavedScope {
        let scopes = &self.scopes;
        SavedScope {
            ordinary: scopes.ordinary.bindings[scopes.current.ordinary..].to_vec(),
            tags: scopes.tags.bindings[scopes.current.tags..].to_vec(),
        }
    }

    pub fn restore_scope(&mut self, saved: &SavedScope) {
        for binding in &saved.ordinary {
            self.bind(binding.name, binding.meaning, binding.loc);
        }
        for binding in &saved.tags {
            (self.scopes.tags).bind(binding.name, binding.meaning, binding.loc);
        }
    }

    pub fn scope(&self) -> ScopeId {
        self.scopes.current.id
    }

    pub fn is_open(&self, scope: ScopeId) -> bool {
        scope == self.scope()
            || (self.scopes.outer.binary_search_by_key(&scope, |it| it.id)).is_ok()
    }

    pub fn at_file_scope(&self) -> bool {
        self.scopes.outer.is_empty()
    }

    pub fn lookup(&self, name: Symbol) -> Option<Entity> {
        self.scopes.ordinary.find(name)
    }

    /// Whether the current scope itself declares an ordinary identifier.
    pub fn is_declared_here(&self, name: Symbol) -> bool {
        self.scopes.local(name).is_some()
    }

    pub(super) fn bind(&mut self, name: Symbol, entity: Entity, loc: Loc) {
        self.scopes.ordinary.bind(name, entity, loc);
    }

    /// Binds a name that the current scope must not have declared before.
    pub(super) fn bind_new(&mut self, name: Symbol, entity: Entity, loc: Loc) {
        if let Some(earlier) = self.scopes.local(name) {
            let message = format!("redefinition of {}", self.quote(name));
            self.conflict(loc, message, earlier.loc);
        }
        self.bind(name, entity, loc);
    }
}
