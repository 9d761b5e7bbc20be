//! Adds leaves to the tree.

use super::Checker;
use super::sharing::{DefaultSharing, Origin};
use crate::ast::directive::{Construct, Directive, Sharing};
use crate::ast::{StmtId, StmtKind};
use crate::openmp::table::DirectiveName;
use crate::sema::Sema;
use crate::source::Loc;

/// Adds a leaf to the tree. Its implicit sharing is settled when its function ends.
pub fn add_leaf(
    sema: &mut Sema,
    omp: &mut Checker,
    name: DirectiveName,
    directive: Directive,
    default: DefaultSharing,
) -> StmtId {
    add_node(sema, omp, directive, Origin::new(name, default))
}

pub fn add_node(
    sema: &mut Sema,
    omp: &mut Checker,
    directive: Directive,
    origin: Origin,
) -> StmtId {
    let loc = directive.loc;
    let id = sema.unit.directives.add(directive);
    omp.unsettled.insert(id, origin);
    sema.stmt(StmtKind::Directive(id), loc)
}

/// Adds a leaf that has no data-sharing clauses.
pub fn plain_leaf(
    sema: &mut Sema,
    omp: &mut Checker,
    name: DirectiveName,
    construct: Construct,
    loc: Loc,
) -> StmtId {
    let sharing = Sharing::default();
    add_leaf(
        sema,
        omp,
        name,
        Directive {
            loc,
            construct,
            sharing,
        },
        DefaultSharing::Implicit,
    )
}
