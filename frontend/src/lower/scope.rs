//! Scopes: which place each variable stands for, and what must be done on the way out.

use std::ops::Range;

use cranelift_codegen::ir::Block;
use forklift_codegen::scratch;
use rustc_hash::FxHashMap;

use super::exit::Goal;
use super::{FunctionLowerer, Place, offload, openmp};
use crate::ast::{ExprId, LabelId, StmtId, Storage, VarId};

/// Something to do on every way out of a scope.
#[derive(Clone)]
pub(super) enum Cleanup {
    /// The call of a `cleanup` attribute.
    Call(ExprId),
    Scratch(scratch::Scope),
    Directive(openmp::Cleanup),
    Device(offload::Cleanup),
}

struct Registered {
    cleanup: Cleanup,
    extent: Extent,
    /// For each goal, the block that runs this clean-up and goes on toward it.
    rungs: FxHashMap<Goal, Block>,
}

/// Tells the labels that lie in the scope of a clean-up.
#[derive(Clone, Copy)]
enum Extent {
    /// Those that name this variable as their guard.
    Guard(VarId),
    /// Those in `block`, but for the first `labels_before` to be placed in the function.
    RestOf {
        block: Option<StmtId>,
        labels_before: usize,
    },
}

#[derive(Default)]
pub(super) struct Scopes {
    places: FxHashMap<VarId, Place>,
    /// What the variables that open scopes have rebound stood for before.
    shadowed: Vec<(VarId, Option<Place>)>,
    cleanups: Vec<Registered>,
    /// The position of the clean-up that is being emitted.
    running: Option<usize>,
    /// The innermost block statement.
    pub block: Option<StmtId>,
    /// How many labels had been placed when that block began.
    pub labels_before_block: usize,
}

impl Scopes {
    /// The positions of the clean-ups registered since `depth`, outermost first.
    pub fn cleanups_since(&self, depth: Depth) -> Range<usize> {
        depth.0..self.cleanups.len()
    }

    /// The positions of the clean-ups that an exception from here must run, outermost first.
    /// Storage alone needs none, as a later allocation frees it.
    pub fn cleanups_to_unwind(&self) -> Vec<usize> {
        let pending = 0..self.running.unwrap_or(self.cleanups.len());
        let is_call = |&index: &usize| matches!(self.cleanups[index].cleanup, Cleanup::Call(_));
        pending.filter(is_call).collect()
    }

    pub fn rungs(&mut self, index: usize) -> &mut FxHashMap<Goal, Block> {
        &mut self.cleanups[index].rungs
    }
}

/// An open scope.
#[must_use]
pub(super) struct Scope {
    shadowed: usize,
    depth: Depth,
}

/// A number of pending clean-ups.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Depth(usize);

impl FunctionLowerer<'_, '_> {
    pub fn open_scope(&mut self) -> Scope {
        if let Some(debug) = &mut self.debug {
            debug.open_scope(self.builder.func);
        }
        Scope {
            shadowed: self.scopes.shadowed.len(),
            depth: self.depth(),
        }
    }

    /// Runs the scope's clean-ups, and undoes its rebindings.
    pub fn close_scope(&mut self, scope: Scope) {
        self.unwind_to(scope.depth);
        let scopes = &mut self.scopes;
        scopes.cleanups.truncate(scope.depth.0);
        // After an error, an outer scope may have been closed first.
        let first = scope.shadowed.min(scopes.shadowed.len());
        for (var, place) in scopes.shadowed.drain(first..).rev() {
            match place {
                Some(place) => scopes.places.insert(var, place),
                None => scopes.places.remove(&var),
            };
        }
        if let Some(debug) = &mut self.debug {
            debug.close_scope(self.builder.func);
        }
    }

    /// Makes any variable, even a global, stand for `place` until the current scope closes.
    pub fn rebind(&mut self, var: VarId, place: Place) {
        let before = self.scopes.places.get(&var).copied();
        self.scopes.shadowed.push((var, before));
        self.bind(var, place);
    }

    /// Makes a variable stand for `place` from now on.
    pub fn bind(&mut self, var: VarId, place: Place) {
        self.scopes.places.insert(var, place);
        self.describe_variable(var, place);
    }

    pub fn unbind(&mut self, var: VarId) {
        self.scopes.places.remove(&var);
    }

    /// The place that this function has bound a variable to, if it has.
    pub fn binding(&self, var: VarId) -> Option<Place> {
        self.scopes.places.get(&var).copied()
    }

    /// The place that a variable stands for here.
    pub fn variable_place(&mut self, var: VarId) -> Place {
        if let Some(place) = self.binding(var) {
            return place;
        }
        if self.unit[var].storage != Storage::Automatic {
            let place = self.device_place(var);
            return place.unwrap_or_else(|| self.global_place(var));
        }
        // Its declaration was in dead code, such as that before the first `case` of a switch.
        let place = self.new_local(var);
        self.bind(var, place);
        place
    }

    pub fn depth(&self) -> Depth {
        Depth(self.scopes.cleanups.len())
    }

    /// Registers a clean-up with the current scope.
    pub fn push_cleanup(&mut self, cleanup: Cleanup) {
        let extent = Extent::RestOf {
            block: self.scopes.block,
            labels_before: self.jumps.labels_placed(),
        };
        let rungs = FxHashMap::default();
        self.scopes.cleanups.push(Registered {
            cleanup,
            extent,
            rungs,
        });
    }

    /// Says that the latest clean-up is that of the guard `var`: see [`crate::ast::Label::guard`].
    pub fn mark_guard(&mut self, var: VarId) {
        if let Some(latest) = self.scopes.cleanups.last_mut() {
            latest.extent = Extent::Guard(var);
        }
    }

    /// Emits the clean-ups registered since `depth`, for a jump out of their scopes. They stay
    /// registered.
    pub fn unwind_to(&mut self, depth: Depth) {
        for index in self.scopes.cleanups_since(depth).rev() {
            if self.is_dead() {
                return;
            }
            self.run_cleanup(index);
        }
    }

    pub fn run_cleanup(&mut self, index: usize) {
        match self.scopes.cleanups[index].cleanup.clone() {
            Cleanup::Call(call) => {
                let outer = self.scopes.running.replace(index);
                self.discard(call);
                self.scopes.running = outer;
            }
            Cleanup::Scratch(scope) => {
                let outcome = scope.close(&mut self.builder, self.parent.object);
                self.check(outcome);
            }
            Cleanup::Directive(cleanup) => {
                let outcome = self.directive_cleanup(cleanup);
                self.check(outcome);
            }
            Cleanup::Device(cleanup) => {
                let outcome = self.device_cleanup(cleanup);
                self.check(outcome);
            }
        }
    }

    /// Emits every clean-up, as the function is about to return.
    pub fn unwind_all(&mut self) {
        self.unwind_to(Depth::default());
    }

    /// The clean-ups that are still pending at a label.
    pub fn depth_at(&self, label: LabelId) -> Depth {
        let covers = |registered: &Registered| match registered.extent {
            Extent::Guard(var) => self.unit[label].guard == Some(var),
            Extent::RestOf {
                block,
                labels_before,
            } => {
                let position = self.jumps.position_of(label);
                position.is_none_or(|position| position >= labels_before)
                    && block.is_none_or(|block| self.contains_label(block, |it| it == label))
            }
        };
        let innermost = self.scopes.cleanups.iter().rposition(covers);
        Depth(innermost.map_or(0, |index| index + 1))
    }
}
