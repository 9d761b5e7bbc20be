//! What the walk knows of one leaf around it.

use rustc_hash::{FxHashMap, FxHashSet};

use super::{DefaultSharing, Origin};
use crate::ast::VarId;
use crate::ast::directive::device::Binding;
use crate::ast::directive::{Construct, Directive};
use crate::openmp::table::DirectiveName;
use crate::source::Loc;

/// What a body does with a variable from outside it.
#[derive(Clone, Copy)]
pub struct Use {
    pub var: VarId,
    /// The first use that is not excused.
    pub loc: Loc,
    pub is_written: bool,
    /// Whether `default(none)` lets it pass, as the user's own code does not make it.
    pub is_excused: bool,
}

impl Use {
    pub fn read(var: VarId, loc: Loc) -> Self {
        Self {
            var,
            loc,
            is_written: false,
            is_excused: false,
        }
    }

    pub fn write(var: VarId, loc: Loc) -> Self {
        Self {
            is_written: true,
            ..Self::read(var, loc)
        }
    }

    pub fn excused(self, is_excused: bool) -> Self {
        Self { is_excused, ..self }
    }
}

pub struct Frame {
    pub name: DirectiveName,
    pub default: DefaultSharing,
    /// The variables of which the leaf has its own copies, whatever its default is.
    pub private: FxHashSet<VarId>,
    /// Those that a clause shares.
    pub shared: FxHashSet<VarId>,
    /// In the order of their first use, so that the output does not depend on hashes.
    uses: Vec<Use>,
    positions: FxHashMap<VarId, usize>,
}

impl Frame {
    pub fn new(origin: &Origin, directive: &Directive) -> Self {
        let Directive {
            construct, sharing, ..
        } = directive;
        let mut private = FxHashSet::default();
        // Only the tasks that take part in a task reduction get copies.
        if origin.name != DirectiveName::Taskgroup {
            private.extend(sharing.copies());
        }
        private.extend(sharing.lastprivate.iter().filter_map(|last| last.assigned));
        private.extend(sharing.iteration);
        private.extend(
            construct
                .nest()
                .iter()
                .flat_map(|nest| &nest.loops)
                .map(|each| each.var),
        );
        if let (DirectiveName::TargetData, Construct::Device(device)) = (origin.name, construct) {
            let bindings = device.clauses().bindings();
            private.extend(
                bindings
                    .filter(|it| it.1 == Binding::Pointer)
                    .map(|it| it.0),
            );
        }
        Self {
            name: origin.name,
            default: origin.default,
            private,
            shared: sharing.shared.iter().map(|shared| shared.var).collect(),
            uses: Vec::new(),
            positions: FxHashMap::default(),
        }
    }

    pub fn note(&mut self, usage: Use) {
        if self.private.contains(&usage.var) {
            return;
        }
        let position = *self.positions.entry(usage.var).or_insert(self.uses.len());
        let Some(known) = self.uses.get_mut(position) else {
            return self.uses.push(usage);
        };
        known.is_written |= usage.is_written;
        if known.is_excused && !usage.is_excused {
            (known.loc, known.is_excused) = (usage.loc, false);
        }
    }

    pub fn into_uses(self) -> Vec<Use> {
        self.uses
    }
}
