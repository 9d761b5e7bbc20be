//! Worksharing reductions of variables that are private around the construct (OpenMP 6.0).
//!
//! Every thread's variable must end up combined with the team's total. So the construct becomes:
//!
//! ```text
//! one iteration, with reduction(op: x):     // a new x, which starts as op's identity
//!     the construct                         // leaves parts of the total in some threads' x
//!     part = total = &x;  single copyprivate(total)
//!     scope reduction(op: x), reducing into *total:  if (part != total) x = *part
//!     *part = *total;  barrier
//! ```
//!
//! The threads agree on `total` only after the construct, which must have no barrier on entry.

use super::DefaultSharing::Implicit;
use super::{Origin, Settler};
use crate::ast::directive::{Construct, Directive, DirectiveId, Extent, For, Reduction, Sharing};
use crate::ast::{BinaryOp, StmtId, StmtKind, VarId};
use crate::openmp::check::Checker;
use crate::openmp::check::device::item::place_extent;
use crate::openmp::check::node::{add_leaf, plain_leaf, with_copies};
use crate::openmp::header::item::{DataItem, ReductionModifier};
use crate::openmp::table::DirectiveName;
use crate::sema::Sema;
use crate::source::Loc;
use crate::types::TypeId;

impl Settler<'_, '_> {
    /// Replaces the statement of a leaf if it has such reductions, and says whether it did.
    pub fn rewrite_private_reductions(&mut self, stmt: StmtId, id: DirectiveId) -> bool {
        let Origin {
            name,
            shared_originals,
            ..
        } = &self.omp.unsettled[&id];
        let is_private = |item: &&DataItem| match item.reduction_modifier() {
            Some(ReductionModifier::OfPrivate) => true,
            Some(ReductionModifier::Default) => !self.is_shared_by_team(item.var),
            _ => false,
        };
        let items: Vec<DataItem> = shared_originals
            .iter()
            .filter(is_private)
            .copied()
            .collect();
        let is_alone = self.team() == Some(DirectiveName::Target);
        if items.is_empty() || *name == DirectiveName::Distribute || is_alone {
            return false;
        }
        let variables: Vec<VarId> = items.iter().map(|item| item.var).collect();
        if let Some(origin) = self.omp.unsettled.get_mut(&id) {
            origin
                .shared_originals
                .retain(|item| !variables.contains(&item.var));
        }
        if let Construct::For(For { nowait: true, .. })
        | Construct::Sections { nowait: true, .. }
        | Construct::Scope { nowait: true, .. } = self.sema.unit.directives[id].construct
        {
            let name = self.sema.variable_name(items[0].var);
            let message = format!("'{name}' is not shared, so its reduction cannot have 'nowait'");
            self.sema.error(items[0].loc, message);
            return false;
        }
        let rewritten = reduce_through_one_thread(self.sema, self.omp, id, &variables);
        self.sema.unit[stmt].kind = self.sema.unit[rewritten].kind.clone();
        true
    }
}

fn reduce_through_one_thread(
    sema: &mut Sema,
    omp: &mut Checker,
    id: DirectiveId,
    variables: &[VarId],
) -> StmtId {
    use DirectiveName::{Barrier, Scope, Single};
    let loc = sema.unit.directives[id].loc;
    let mut own = sema.unit.directives[id].sharing.reductions.clone();
    own.retain(|it| variables.contains(&it.var));
    let mut items = vec![sema.stmt(StmtKind::Directive(id), loc)];
    let (mut copyprivate, mut gathered) = (Vec::new(), own.clone());
    let (mut contributions, mut results) = (Vec::new(), Vec::new());
    for reduction in &mut gathered {
        let Extent { begin, bytes } = extent_of(sema, reduction, loc);
        let begin = sema.convert(begin, TypeId::VOID_POINTER);
        let [part, total] = [begin; 2].map(|it| sema.declare_hidden(it, &mut items));
        sema.unit[total].is_assigned = true;
        copyprivate.push(total);
        let [part, total] = [part, total].map(|it| sema.read_variable(it, loc));
        reduction.original = Some(total);
        let is_other = sema.binary(BinaryOp::NotEqual, part, total, loc);
        let mut copy = |to, from| {
            let copy = sema.call_routine("memcpy", TypeId::VOID_POINTER, &[to, from, bytes], loc);
            let copy = sema.evaluate(copy);
            sema.branch(is_other, copy, None)
        };
        contributions.push(copy(begin, part));
        results.push(copy(part, total));
    }
    let single = Construct::Single {
        body: sema.sequence(Vec::new(), loc),
        copyprivate,
        nowait: false,
    };
    let gathering = Directive {
        loc,
        construct: Construct::Scope {
            body: sema.sequence(contributions, loc),
            nowait: false,
        },
        sharing: reducing(gathered),
    };
    items.push(plain_leaf(sema, omp, Single, single, loc));
    items.push(add_leaf(sema, omp, Scope, gathering, Implicit));
    items.extend(results);
    items.push(plain_leaf(sema, omp, Barrier, Construct::Barrier, loc));
    let body = sema.sequence(items, loc);
    with_copies(sema, omp, body, reducing(own))
}

fn reducing(reductions: Vec<Reduction>) -> Sharing {
    Sharing {
        reductions,
        ..Sharing::default()
    }
}

fn extent_of(sema: &mut Sema, reduction: &Reduction, loc: Loc) -> Extent {
    reduction.section.unwrap_or_else(|| {
        let whole = sema.variable(reduction.var, loc);
        place_extent(sema, whole, loc)
    })
}
