//! Labels, and which jumps are allowed.
//!
//! A *barrier* is a stretch of a function that no jump may enter, such as the scope of a
//! variable-length array. Barriers nest, and are numbered as they begin, so those within one have
//! the numbers up to its `end`.

use rustc_hash::FxHashMap;

use super::Sema;
use crate::ast::{ExprId, Label, LabelId, StmtId, StmtKind, VarId};
use crate::diagnostic::Diagnostic;
use crate::source::Loc;
use crate::symbol::Symbol;
use crate::types::TypeId;

pub(super) type BarrierId = usize;

struct Barrier {
    what: &'static str,
    loc: Loc,
    parent: Option<BarrierId>,
    end: BarrierId,
    /// The innermost guard, here or further out.
    guard: Option<VarId>,
}

struct NamedLabel {
    id: LabelId,
    is_defined: bool,
    is_used: bool,
    barrier: Option<BarrierId>,
    /// Its number among the labels whose address is taken.
    address: Option<usize>,
}

/// What is known about the jumps of one function.
#[derive(Default)]
pub(super) struct Jumps {
    barriers: Vec<Barrier>,
    current: Option<BarrierId>,
    labels: Vec<NamedLabel>,
    /// The labels whose scope is the whole function.
    by_name: FxHashMap<Symbol, usize>,
    /// Each `goto`: its label, and where it stands.
    gotos: Vec<(usize, Option<BarrierId>, Loc)>,
    computed_targets: Vec<LabelId>,
    /// A label has been defined, so a later jump may lead back past what follows.
    pub has_label: bool,
}

impl Jumps {
    /// The error in a jump, described as `jump`, from within one barrier to within another.
    fn obstacle(
        &self,
        jump: &str,
        from: Option<BarrierId>,
        to: Option<BarrierId>,
        loc: Loc,
    ) -> Option<Diagnostic> {
        let surrounds = |outer: BarrierId| {
            from.is_some_and(|it| (outer..self.barriers[outer].end).contains(&it))
        };
        let barrier = to.filter(|&to| !surrounds(to))?;
        let Barrier {
            what, loc: start, ..
        } = self.barriers[barrier];
        let error = Diagnostic::error(loc, format!("{jump} cannot jump into {what}"));
        Some(error.with_note(start, "it begins here"))
    }
}

impl Sema<'_> {
    pub(super) fn barrier(&self) -> Option<BarrierId> {
        self.jumps.current
    }

    fn guard(&self) -> Option<VarId> {
        self.jumps.barriers[self.barrier()?].guard
    }

    /// Begins a barrier, which lasts to the end of the current scope.
    pub fn raise_barrier(&mut self, what: &'static str, guard: Option<VarId>, loc: Loc) {
        let (id, parent) = (self.jumps.barriers.len(), self.barrier());
        self.jumps.barriers.push(Barrier {
            what,
            loc,
            parent,
            end: BarrierId::MAX,
            guard: guard.or(self.guard()),
        });
        self.jumps.current = Some(id);
    }

    /// Ends the barriers within `outer`.
    pub(super) fn leave_barriers(&mut self, outer: Option<BarrierId>) {
        let jumps = &mut self.jumps;
        while let Some(id) = jumps.current.filter(|_| jumps.current > outer) {
            jumps.barriers[id].end = jumps.barriers.len();
            jumps.current = jumps.barriers[id].parent;
        }
    }

    /// Makes the label of a `case` or `default`, whose `switch` stands within `from`.
    pub(super) fn switch_label(&mut self, from: Option<BarrierId>, loc: Loc) -> LabelId {
        if let Some(error) = self.jumps.obstacle("'switch'", from, self.barrier(), loc) {
            self.diagnostics.push(error);
        }
        let (name, guard) = (None, self.guard());
        self.unit.labels.push(Label { name, loc, guard })
    }

    fn new_label(&mut self, name: Symbol, loc: Loc) -> usize {
        let (name, guard) = (Some(name), None);
        self.jumps.labels.push(NamedLabel {
            id: self.unit.labels.push(Label { name, loc, guard }),
            is_defined: false,
            is_used: false,
            barrier: None,
            address: None,
        });
        self.jumps.labels.len() - 1
    }

    fn find_label(&mut self, name: Symbol, loc: Loc) -> usize {
        let local = self
            .scopes
            .labels
            .find(name)
            .filter(|it| it.0 == self.current_function());
        let known = local
            .map(|it| it.1)
            .or_else(|| self.jumps.by_name.get(&name).copied());
        known.unwrap_or_else(|| {
            let index = self.new_label(name, loc);
            self.jumps.by_name.insert(name, index);
            index
        })
    }

    /// `__label__ name;`
    pub fn declare_local_label(&mut self, name: Symbol, loc: Loc) {
        let index = self.new_label(name, loc);
        self.scopes
            .labels
            .bind(name, (self.current_function(), index), loc);
    }

    /// `name:`, which has the `unused` attribute if `is_used`.
    pub fn label(&mut self, name: Symbol, is_used: bool, loc: Loc) -> StmtId {
        let index = self.find_label(name, loc);
        let NamedLabel { id, is_defined, .. } = self.jumps.labels[index];
        if is_defined {
            let message = format!("redefinition of the label {}", self.quote(name));
            self.conflict(loc, message, self.unit[id].loc);
        }
        (self.unit[id].loc, self.unit[id].guard) = (loc, self.guard());
        self.jumps.has_label = true;
        let label = &mut self.jumps.labels[index];
        label.is_defined = true;
        label.is_used |= is_used;
        label.barrier = self.jumps.current;
        self.stmt(StmtKind::Label(id), loc)
    }

    pub fn goto(&mut self, name: Symbol, loc: Loc) -> StmtKind {
        let index = self.find_label(name, loc);
        self.jumps.labels[index].is_used = true;
        self.jumps.gotos.push((index, self.barrier(), loc));
        StmtKind::Goto(self.jumps.labels[index].id)
    }

    pub fn computed_goto(&mut self, target: ExprId, loc: Loc) -> StmtKind {
        let mut target = self.value(target);
        if !self.unit.types.is_pointer(self.ty(target)) && !self.is_error(target) {
            target = self.reject(loc, "the target of 'goto *' must be a pointer");
        }
        StmtKind::ComputedGoto(self.convert(target, TypeId::VOID_POINTER))
    }

    /// `&&name`.
    pub fn label_address(&mut self, name: Symbol, loc: Loc) -> ExprId {
        if self.function.is_none() {
            return self.reject(loc, "a label can be named only inside a function");
        }
        let index = self.find_label(name, loc);
        let jumps = &mut self.jumps;
        let label = &mut jumps.labels[index];
        label.is_used = true;
        let address = *label.address.get_or_insert_with(|| {
            jumps.computed_targets.push(label.id);
            jumps.computed_targets.len()
        });
        self.int(address as i128, TypeId::VOID_POINTER, loc)
    }

    /// Checks the jumps of a function that has ended, and returns its computed targets.
    pub(super) fn finish_jumps(&mut self) -> Vec<LabelId> {
        let jumps = std::mem::take(&mut self.jumps);
        for label in &jumps.labels {
            let Label { name, loc, .. } = self.unit[label.id];
            if label.is_used && !label.is_defined {
                self.error(
                    loc,
                    format!("the label {} is not defined", self.quote(name)),
                );
            } else if label.is_defined && !label.is_used {
                self.lint(
                    "unused-label",
                    loc,
                    format!("unused label {}", self.quote(name)),
                );
            }
        }
        for &(index, from, loc) in &jumps.gotos {
            if let Some(error) = jumps.obstacle("'goto'", from, jumps.labels[index].barrier, loc) {
                self.diagnostics.push(error);
            }
        }
        jumps.computed_targets
    }
}
