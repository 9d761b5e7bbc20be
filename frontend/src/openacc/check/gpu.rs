//! Gangs and vectors on a GPU.
//!
//! Elsewhere a gang is a thread. That suits a GPU too, unless a `parallel loop` has `vector` loops
//! inside: then its gangs become teams, and each such loop is shared among a team's threads.

use super::compute::team_leaf;
use super::loops::{Parsed, loop_leaf};
use crate::ast::directive::{
    Construct, Directive, For, Ordering, Reduction, Schedule, Sharing, Teams,
};
use crate::ast::{ExprId, StmtId, VarId};
use crate::diagnostic::Checked;
use crate::openmp;
use crate::openmp::check::loops::loop_nest;
use crate::openmp::check::node::add_leaf;
use crate::openmp::check::sharing::DefaultSharing;
use crate::openmp::table::DirectiveName;
use crate::sema::Sema;
use crate::source::Loc;

/// Whether threads can share a `vector` loop. Programs count on the compiler to see that a scalar
/// which each iteration sets needs no `private` clause, so a loop with one keeps to one thread.
pub fn suits_threads(parsed: &Parsed) -> bool {
    parsed.usage.written.iter().all(|var| {
        parsed.usage.counters.contains(var)
            || parsed.copies.variables.contains(var)
            || is_reduced(&parsed.clauses.reductions, *var)
    })
}

fn is_reduced(reductions: &[Reduction], var: VarId) -> bool {
    reductions.iter().any(|it| it.var == var)
}

/// A `vector` loop as `parallel for`.
pub fn threads_loop(sema: &mut Sema, omp: &mut openmp::Checker, parsed: Parsed) -> Checked<StmtId> {
    let Parsed {
        clauses,
        copies,
        usage,
        statement,
        loc,
    } = parsed;
    let nest = loop_nest(sema, statement, clauses.depth.unwrap_or(1), "acc loop")?;
    let mut private = copies.variables;
    for var in usage.counters {
        let is_own = nest.loops.iter().any(|it| it.var == var);
        if !(is_own || is_reduced(&clauses.reductions, var) || private.contains(&var)) {
            private.push(var);
        }
    }
    let construct = Construct::For(For {
        nest,
        schedule: Schedule::default(),
        distributed: None,
        ordering: Ordering::Unordered,
        simd: None,
        concurrent: false,
        nowait: true,
        cancellable: false,
    });
    let each = loop_leaf(sema, omp, construct, private, clauses.reductions, loc);
    Ok(team_leaf(
        sema,
        omp,
        each,
        None,
        Sharing::default(),
        DefaultSharing::Shared,
        loc,
    ))
}

/// A `teams` leaf for the gangs, which takes over the `reductions` of the loop that they share.
pub fn league_leaf(
    sema: &mut Sema,
    omp: &mut openmp::Checker,
    body: StmtId,
    num_gangs: Option<ExprId>,
    mut sharing: Sharing,
    reductions: Vec<Reduction>,
    loc: Loc,
) -> StmtId {
    sharing.shared.retain(|it| !is_reduced(&reductions, it.var));
    sharing.reductions.extend(reductions);
    let construct = Construct::Teams(Teams {
        body,
        min_teams: None,
        max_teams: num_gangs,
        thread_limit: None,
    });
    let directive = Directive {
        loc,
        construct,
        sharing,
    };
    add_leaf(
        sema,
        omp,
        DirectiveName::Teams,
        directive,
        DefaultSharing::ScalarsFirstprivate,
    )
}
