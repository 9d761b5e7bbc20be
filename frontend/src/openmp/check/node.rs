//! Adds leaves to the tree.

use super::Checker;
use super::sharing::{DefaultSharing, Origin};
use crate::ast::directive::{Construct, Directive, Loop, LoopBody, LoopNest, LoopTest, Sharing};
use crate::ast::{ExprId, StmtId, StmtKind};
use crate::openmp::table::DirectiveName;
use crate::sema::Sema;
use crate::source::Loc;
use crate::types::TypeId;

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

/// A loop of the compiler's own, over the `long`s from `start` up to `bound`.
pub fn counting_loop(sema: &mut Sema, start: ExprId, bound: ExprId) -> Loop {
    let loc = sema.unit[start].loc;
    Loop {
        loc,
        var: sema.declare_local(None, TypeId::LONG, loc),
        start,
        bound,
        test: LoopTest::Less,
        wraps: false,
        step: sema.int(1, TypeId::LONG, loc),
        non_rectangular: false,
        before: Vec::new(),
        after: Vec::new(),
    }
}

/// A leaf that runs one loop on the thread that meets it.
pub fn serial_loop(
    sema: &mut Sema,
    omp: &mut Checker,
    each: Loop,
    body: StmtId,
    sharing: Sharing,
) -> StmtId {
    let loc = each.loc;
    let nest = LoopNest {
        loops: vec![each],
        transformations: Vec::new(),
        collapse: 0,
        body: LoopBody::Plain(body),
    };
    let directive = Directive {
        loc,
        construct: Construct::Transformed(nest),
        sharing,
    };
    add_leaf(
        sema,
        omp,
        DirectiveName::Loop,
        directive,
        DefaultSharing::Implicit,
    )
}

/// A leaf that runs a statement once, for the sake of the private copies around it.
pub fn with_copies(sema: &mut Sema, omp: &mut Checker, body: StmtId, sharing: Sharing) -> StmtId {
    let [zero, one] = [0, 1].map(|value| sema.int(value, TypeId::LONG, sema.unit[body].loc));
    let once = counting_loop(sema, zero, one);
    serial_loop(sema, omp, once, body, sharing)
}
