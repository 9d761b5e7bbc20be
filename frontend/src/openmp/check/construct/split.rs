//! Hands the data-sharing clauses of a directive to its leaves (OpenMP 5.2, section 17.2).
//!
//! The innermost leaf that takes a clause makes the copies, and the leaves around it share the
//! original. A reduction is also repeated on `teams`, to combine the teams' results.

use super::Chain;
use crate::ast::directive::{Extent, Lastprivate, Linear, Reduction, Shared, Sharing};
use crate::ast::{Unit, VarId};
use crate::openmp::check::sharing::{DefaultSharing, Origin};
use crate::openmp::header::clause::{Argument, Binding};
use crate::openmp::header::item::{Attribute, DataItem, ReductionModifier};
use crate::openmp::table::{ClauseName, DirectiveName};
use crate::sema::Sema;
use crate::types::TypeId;

impl Chain {
    /// The position of the leaf that makes the copies of an item.
    fn holder(&self, item: &DataItem) -> usize {
        let takes = |leaf: &DirectiveName| leaf.allows(item.clause) && item.leaves.contains(*leaf);
        let innermost = self.nodes.len() - 1;
        if self.header.has_leaf(DirectiveName::Simd) && takes(&DirectiveName::Simd) {
            return innermost;
        }
        self.nodes.iter().rposition(takes).unwrap_or(innermost)
    }

    /// Whether a leaf around the holder must make copies too.
    fn repeats(&self, leaf: DirectiveName, item: &DataItem) -> bool {
        match (leaf, item.clause) {
            _ if !item.leaves.contains(leaf) => false,
            (DirectiveName::Teams, ClauseName::Reduction) => true,
            (DirectiveName::Parallel, ClauseName::Reduction) => {
                self.binding == Some(Binding::Thread)
            }
            (DirectiveName::Target, ClauseName::Firstprivate) => {
                self.written_back().all(|(var, _)| var != item.var)
            }
            _ => false,
        }
    }

    /// The originals to which the directive's copies go back.
    pub fn written_back(&self) -> impl Iterator<Item = (VarId, Option<Extent>)> {
        self.header
            .items
            .iter()
            .filter_map(|item| match item.attribute {
                Attribute::Lastprivate { .. } | Attribute::Linear(_) | Attribute::Induction(..) => {
                    Some((item.var, None))
                }
                Attribute::Reduction(reduction, _) | Attribute::InReduction(reduction) => {
                    Some((item.var, reduction.section))
                }
                _ => None,
            })
    }

    pub fn origin(&self, position: usize, unit: &Unit) -> Origin {
        let name = self.nodes[position];
        let default = match self
            .header
            .clause_for(ClauseName::Default, name)
            .map(|it| &it.argument)
        {
            Some(&Argument::Default(default)) => default,
            _ => DefaultSharing::Implicit,
        };
        let needs_shared_original = |item: &&DataItem| match item.attribute {
            Attribute::Reduction(_, ReductionModifier::OfPrivate) => true,
            Attribute::Reduction(reduction, _) => !unit.is_behind_pointer(&reduction),
            // The variable of a SIMD loop is last-private whether or not anything shares it.
            Attribute::Lastprivate { .. } => item.loc != self.header.loc,
            Attribute::Firstprivate | Attribute::Linear(_) | Attribute::Induction(..) => true,
            _ => false,
        };
        let is_divided = name.is_worksharing()
            || name == DirectiveName::Distribute
            || (name, self.binding) == (DirectiveName::Loop, Some(Binding::Parallel));
        let items = (self.header.items.iter()).filter(|_| position == 0 && is_divided);
        Origin {
            name,
            default,
            is_inner: position > 0,
            shared_originals: items.filter(needs_shared_original).copied().collect(),
        }
    }
}

/// What the clauses say about one leaf, whose loops have these variables.
pub fn listed_sharing(
    sema: &mut Sema,
    chain: &Chain,
    position: usize,
    counters: &[VarId],
) -> Sharing {
    let leaf = chain.nodes[position];
    let mut sharing = Sharing::default();
    for item in &chain.header.items {
        let holder = chain.holder(item);
        if position == holder {
            add_item(sema, item, leaf, &mut sharing);
        } else if position < holder && chain.repeats(leaf, item) {
            add_item(sema, &item.without_modifier(), leaf, &mut sharing);
        } else if position < holder && leaf.allows(ClauseName::Shared) {
            sharing.shared.push(Shared {
                var: item.var,
                written: false,
            });
        }
    }
    for clause in &chain.header.clauses {
        if let Argument::Allocate(allocation, list) = &clause.argument {
            let copied = list.iter().filter(|named| {
                sharing
                    .copies()
                    .chain(counters.iter().copied())
                    .any(|var| var == named.var)
            });
            let allocations: Vec<_> = copied.map(|named| (named.var, *allocation)).collect();
            sharing.allocations.extend(allocations);
        }
    }
    sharing
}

fn add_item(sema: &mut Sema, item: &DataItem, leaf: DirectiveName, sharing: &mut Sharing) {
    let DataItem { var, loc, .. } = *item;
    // Tasks reach the original through its address.
    let mut is_reached_by_tasks =
        matches!(leaf, DirectiveName::Taskloop | DirectiveName::Taskgroup);
    match item.attribute {
        Attribute::Shared => {
            return sharing.shared.push(Shared {
                var,
                written: false,
            });
        }
        Attribute::Private => return sharing.private.push(var),
        Attribute::Firstprivate => return sharing.firstprivate.push(var),
        Attribute::Lastprivate { conditional } => {
            let assigned = conditional.then(|| sema.declare_local(None, TypeId::INT, loc));
            sharing.lastprivate.push(Lastprivate {
                assigned,
                ..Lastprivate::plain(var)
            });
        }
        Attribute::Induction(..) => sharing.lastprivate.push(Lastprivate::plain(var)),
        Attribute::Linear(step) => {
            let step = step.unwrap_or_else(|| sema.int(1, TypeId::LONG, loc));
            sharing.linear.push(Linear { var, step });
        }
        Attribute::Reduction(reduction, modifier) => {
            let task = modifier == ReductionModifier::Task;
            is_reached_by_tasks |= task;
            sharing.reductions.push(Reduction { task, ..reduction });
        }
        Attribute::InReduction(reduction) => {
            is_reached_by_tasks = true;
            sharing.in_reductions.push(reduction);
        }
    }
    let variable = &mut sema.unit[var];
    variable.is_assigned = true;
    variable.is_address_taken |= is_reached_by_tasks;
}
