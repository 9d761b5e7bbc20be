//! Device constructs. Mapped storage keeps its host address in the trace.

use forklift_codegen::offload::{MapKind, Requirements};

use super::{Context, Tracer};
use crate::ast::VarId;
use crate::ast::directive::Directive;
use crate::ast::directive::device::{Binding, Capture, Construct, MapGroup, MapItem, Reach};
use crate::mistakes::term::Term;
use crate::mistakes::trace::{Effect, Mapping, Role, ScopeKind};

impl Tracer<'_, '_> {
    pub(super) fn device(&mut self, directive: &Directive, construct: &Construct) {
        let (clauses, loc) = (construct.clauses(), directive.loc);
        let roots: Vec<Term> = clauses.maps.iter().map(|it| self.root_of(it)).collect();
        let condition = clauses.condition.map_or(Term::ONE, |it| self.value(it));
        self.read_clauses(construct, &roots);
        let was_present = self.present.len();
        let mut unreturned = Vec::new();
        for (group, &root) in clauses.maps.iter().zip(&roots) {
            let is_present = self.present[..was_present].contains(&root);
            let is_moved = group
                .items
                .iter()
                .any(|it| it.kind.contains(MapKind::ALWAYS));
            if !is_present || is_moved || construct.body().is_none() {
                self.record(Effect::Escape, root, loc);
            }
            let mut same_root = clauses.maps.iter().zip(&roots).filter(|it| *it.1 == root);
            if !is_present && same_root.all(|(it, _)| self.is_left_on_device(it)) {
                unreturned.extend(group.items.first().map(|item| (root, group.root, item.loc)));
            }
            self.present.push(root);
        }
        self.steps += roots.len() * self.present.len() / 16;
        let Some(body) = construct.body() else {
            return self.synchronise();
        };
        let is_certain =
            clauses.device.is_none() && self.known(condition).is_some_and(|it| it != 0);
        let was_openacc = self.context.is_openacc;
        self.context.is_openacc = self.unit.directives.in_openacc.contains(&loc);
        let kind = if construct.target().is_some() {
            ScopeKind::Target
        } else {
            ScopeKind::Plain
        };
        self.within(kind, loc, |this| {
            let scope = this.scope;
            for (root, var, loc) in unreturned.into_iter().filter(|_| is_certain) {
                this.trace.mappings.push(Mapping {
                    root,
                    var,
                    scope,
                    loc,
                });
            }
            match construct.target() {
                Some(target) => {
                    let limit = target.thread_limit.map(|it| this.peek(it));
                    let Context {
                        directive_start,
                        is_openacc,
                        ..
                    } = this.context;
                    let is_on_device = true;
                    this.context = Context {
                        directive_start,
                        is_openacc,
                        is_on_device,
                        is_limited_to_one: limit == Some(Term::ONE),
                        ..Context::default()
                    };
                    this.with_copies(directive, &passed_by_value(construct), |this| {
                        this.statement(body)
                    });
                }
                None => this.with_device_addresses(construct, |this| this.statement(body)),
            }
        });
        self.context.is_openacc = was_openacc;
        self.present.truncate(was_present);
    }

    fn root_of(&mut self, group: &MapGroup) -> Term {
        let base = self.peek(group.base);
        self.terms().root(base)
    }

    /// Records what the clauses read. What they do to the mapped storage is told apart.
    fn read_clauses(&mut self, construct: &Construct, roots: &[Term]) {
        let first = self.trace.accesses.len();
        let condition = construct.clauses().condition;
        for expr in construct
            .outer_expressions()
            .into_iter()
            .filter(|&it| Some(it) != condition)
        {
            self.value(expr);
        }
        let mut found = self.trace.accesses.split_off(first);
        found.retain(|it| it.effect != Effect::Escape || !roots.contains(&it.root));
        for access in found.iter_mut().filter(|it| it.effect == Effect::Read) {
            access.effect = Effect::Copied;
        }
        self.trace.accesses.extend(found);
        for allocator in construct.target().iter().flat_map(|it| &it.allocators) {
            self.escape_variable(allocator.var);
        }
    }

    /// Whether a group gets storage of its own on the device, and no way back.
    fn is_left_on_device(&self, group: &MapGroup) -> bool {
        let offload = &self.unit.directives.offload;
        let stays = |item: &MapItem| {
            !item
                .kind
                .intersects(MapKind::FROM | MapKind::PRESENT | MapKind::IMPLICIT)
                && item.mapper.is_none()
                && self.unit.int_value(item.extent.bytes) != Some(0)
        };
        !offload
            .requirements
            .contains(Requirements::UNIFIED_SHARED_MEMORY)
            && !offload.is_resident(group.root)
            && group.reach != Reach::Deeper
            && group.items.iter().all(stays)
    }

    /// Traces the body of a data region, where the names in `use_device_ptr` mean something else.
    fn with_device_addresses(&mut self, construct: &Construct, body: impl FnOnce(&mut Self)) {
        let mut originals = Vec::new();
        for (var, _) in construct.clauses().bindings() {
            self.escape_variable(var);
            let original = self.object_of(var);
            self.new_object(var, Role::Other, Some(original));
            originals.push((var, original));
        }
        body(self);
        self.variables.bindings.extend(originals.into_iter().rev());
    }
}

fn passed_by_value(construct: &Construct) -> Vec<VarId> {
    let captures = construct.target().into_iter().flat_map(|it| &it.captures);
    let values = captures.filter(|it| matches!(it, Capture::Value(_)));
    let pointers = construct
        .clauses()
        .bindings()
        .filter(|it| it.1 == Binding::Pointer);
    values
        .map(|it| it.var())
        .chain(pointers.map(|it| it.0))
        .collect()
}
