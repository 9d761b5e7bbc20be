//! `loop`: decides which loops are shared among gangs.

use super::compute::{calls_gang_routine, team_leaf};
use super::private::Copies;
use super::usage::Usage;
use super::{Checker, gpu};
use crate::ast::arena::Id;
use crate::ast::directive::{
    Construct, Directive, DistSchedule, Distribute, For, Ordering, Reduction, Schedule, Sharing,
    Simd,
};
use crate::ast::{StmtId, VarId};
use crate::diagnostic::{Checked, Reported};
use crate::openacc::clauses::Clauses;
use crate::openacc::table::{Clause, Compute, Level};
use crate::openmp;
use crate::openmp::check::loops::loop_nest;
use crate::openmp::check::node::add_leaf;
use crate::openmp::check::sharing::DefaultSharing;
use crate::openmp::table::DirectiveName;
use crate::sema::Sema;
use crate::source::Loc;

/// A loop directive whose body is being parsed.
#[derive(Debug)]
pub struct OpenLoop {
    claim: Claim,
    /// The innermost level that it names.
    level: Option<Level>,
    /// Whether gangs share a loop inside it.
    has_gang_loop: bool,
    /// The reductions of the loops inside it.
    inner_reductions: Vec<Reduction>,
}

/// How strongly a loop asks to be the one that gangs share.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Claim {
    None,
    /// Unless something inside it says `gang`.
    Implicit,
    Explicit,
}

/// A `loop` directive, from its clauses to the end of its loop.
pub struct BegunLoop {
    pub clauses: Clauses,
    pub copies: Copies,
    /// How many of the unit's variables were declared before it.
    pub outer: usize,
    is_combined: bool,
    loc: Loc,
}

/// A parsed loop, and what its directive says.
pub(super) struct Parsed {
    pub clauses: Clauses,
    pub statement: StmtId,
    pub copies: Copies,
    pub usage: Usage,
    pub loc: Loc,
}

/// Whether the program vouches that the iterations may run at once. We prove nothing ourselves.
fn is_independent(clauses: &Clauses, region: Option<Compute>) -> bool {
    match region {
        Some(Compute::Serial) => false,
        Some(Compute::Kernels) => clauses.has(Clause::Independent),
        Some(Compute::Parallel) | None => !clauses.has(Clause::Seq) && !clauses.has(Clause::Auto),
    }
}

/// [`end_loop`] must follow the loop.
pub fn begin_loop(
    sema: &mut Sema,
    acc: &mut Checker,
    clauses: Clauses,
    is_combined: bool,
    loc: Loc,
) -> BegunLoop {
    check_levels(sema, acc, &clauses, loc);
    let claim = claim_of(sema, acc, &clauses, is_combined);
    acc.loops.push(OpenLoop {
        claim,
        level: clauses.levels().next_back(),
        has_gang_loop: false,
        inner_reductions: Vec::new(),
    });
    BegunLoop {
        clauses,
        copies: Copies::default(),
        outer: sema.unit.variables.len(),
        is_combined,
        loc,
    }
}

pub fn end_loop(
    sema: &mut Sema,
    omp: &mut openmp::Checker,
    acc: &mut Checker,
    begun: BegunLoop,
    statement: Checked<StmtId>,
) -> Checked<StmtId> {
    let BegunLoop {
        clauses,
        copies,
        outer,
        is_combined,
        loc,
    } = begun;
    let open = acc.loops.pop();
    let (statement, open) = (statement?, open.ok_or(Reported)?);
    let mut parsed = Parsed {
        clauses,
        statement,
        copies,
        usage: Usage::of(&sema.unit, statement, outer),
        loc,
    };

    let holds_gang_work = open.has_gang_loop || calls_gang_routine(acc, &parsed.usage);
    let is_shared = match open.claim {
        Claim::None => false,
        Claim::Implicit if holds_gang_work => false,
        _ => can_share(sema, acc, &mut parsed, &open.inner_reductions, outer)?,
    };
    if let Some(around) = acc.loops.last_mut() {
        around.has_gang_loop |= is_shared || open.has_gang_loop;
        around.inner_reductions.extend(&parsed.clauses.reductions);
        around.inner_reductions.extend(open.inner_reductions);
    }
    if let Some(region) = acc.region.as_mut().filter(|_| !is_shared) {
        region.reduced_in_gang.extend(&parsed.clauses.reductions);
    }
    let kind = region_kind(acc);
    let is_vector = parsed.clauses.has(Clause::Vector)
        && is_independent(&parsed.clauses, kind)
        && !parsed.copies.has_sections
        && !holds_gang_work;
    if is_shared {
        return shared_loop(sema, omp, acc, parsed, is_vector, is_combined);
    }
    let mut items = std::mem::take(&mut parsed.copies.declarations);
    let is_in_gang_loop = acc.loops.first().is_some_and(|it| it.claim != Claim::None);
    let gets_threads = is_vector && is_in_gang_loop && gpu::suits_threads(&parsed);
    let region = acc
        .region
        .as_mut()
        .filter(|it| it.can_be_league && gets_threads);
    items.push(match is_vector {
        true if let Some(region) = region => {
            region.has_thread_loops = true;
            gpu::threads_loop(sema, omp, parsed)?
        }
        true => vector_loop(sema, omp, parsed)?,
        // One thread runs it in order, so it reduces straight into the variable.
        false => statement,
    });
    Ok(sema.sequence(items, loc))
}

/// Programs repeat `gang` for its dimensions, and any level in `kernels`.
fn check_levels(sema: &mut Sema, acc: &Checker, clauses: &Clauses, loc: Loc) {
    let around = acc.loops.iter().filter_map(|open| open.level).max();
    if let Some((own, around)) = clauses.levels().next().zip(around)
        && own <= around
        && around != Level::Gang
        && region_kind(acc) != Some(Compute::Kernels)
    {
        let (own, around) = (own.word(), around.word());
        sema.error(
            loc,
            format!("a '{own}' loop cannot be inside a '{around}' loop"),
        );
    }
}

fn region_kind(acc: &Checker) -> Option<Compute> {
    acc.region.as_ref().map(|region| region.kind)
}

fn claim_of(sema: &Sema, acc: &Checker, clauses: &Clauses, is_combined: bool) -> Claim {
    let function = sema.current_function();

    let kind = acc.region.as_ref().map(|region| region.kind);
    let is_open_to_gangs = match &acc.region {
        // With no other code and one gang, a loop at any level may as well use all threads.
        Some(region) if is_combined && !region.has_num_gangs => true,
        Some(region) => region.kind == Compute::Kernels || !clauses.has_level(),
        None => {
            let is_gang_routine = function.is_some_and(|it| acc.gang_routines.contains(&it));
            is_gang_routine && !clauses.has_level() && clauses.reductions.is_empty()
        }
    };
    let claim = match () {
        () if !is_independent(clauses, kind) => Claim::None,
        () if clauses.has(Clause::Gang) => Claim::Explicit,
        () if is_open_to_gangs => Claim::Implicit,
        () => Claim::None,
    };
    let around = acc.loops.iter().map(|open| open.claim).max();
    if around < Some(claim) {
        claim
    } else {
        Claim::None
    }
}

/// Whether threads may share the loop. If so, leaves it the reductions that they must combine.
fn can_share(
    sema: &mut Sema,
    acc: &mut Checker,
    parsed: &mut Parsed,
    inner: &[Reduction],
    outer: usize,
) -> Checked<bool> {
    let reductions = &mut parsed.clauses.reductions;
    let Some(region) = &mut acc.region else {
        if reductions.is_empty() {
            return Ok(true);
        }
        let message = "a 'gang' loop outside a compute construct cannot have a 'reduction'";
        return Err(sema.fail(parsed.loc, message));
    };
    let is_reduced = |all: &[Reduction], var: VarId| all.iter().any(|it| it.var == var);
    if region.kind == Compute::Kernels {
        // Its scalars are shared, and programs count on the compiler to see which need not be.
        let usage = &parsed.usage;
        let is_safe = |var: &VarId| is_reduced(reductions, *var) || usage.counters.contains(var);
        return Ok(usage.written.iter().all(is_safe));
    }
    for reduction in inner {
        let var = reduction.var;
        if var.index() < outer && region.mapped.contains(&var) && !is_reduced(reductions, var) {
            reductions.push(*reduction);
        }
    }
    // Each gang reduces straight into a variable of its own.
    reductions.retain(|it| it.var.index() < region.outer && !region.gang_private.contains(&it.var));
    region
        .reduced
        .extend(reductions.iter().map(|it| (it.var, it.section)));
    region.gang_loops += 1;
    Ok(true)
}

fn shared_loop(
    sema: &mut Sema,
    omp: &mut openmp::Checker,
    acc: &mut Checker,
    parsed: Parsed,
    is_vector: bool,
    is_combined: bool,
) -> Checked<StmtId> {
    let Parsed {
        clauses,
        copies,
        loc,
        ..
    } = parsed;
    let has_own_team = region_kind(acc) == Some(Compute::Kernels);
    let nest = loop_nest(
        sema,
        parsed.statement,
        clauses.depth.unwrap_or(1),
        "acc loop",
    )?;
    let mapped = (acc.region.as_ref()).map_or(&[][..], |region| &region.mapped);
    let needs_copy = |var: &&VarId| {
        let is_own = nest.loops.iter().any(|it| it.var == **var);
        let is_reduced = clauses.reductions.iter().any(|it| it.var == **var);
        (has_own_team || mapped.contains(var)) && !is_own && !is_reduced
    };
    let mut private = copies.variables;
    private.extend(parsed.usage.counters.iter().filter(needs_copy));
    let mut items = copies.declarations;
    if let Some(region) = acc
        .region
        .as_mut()
        .filter(|it| is_combined && it.has_thread_loops)
    {
        region.league_reductions = Some(clauses.reductions);
        let construct = Construct::Distribute(Distribute {
            nest,
            schedule: DistSchedule::default(),
            simd: None,
            concurrent: false,
        });
        items.push(loop_leaf(sema, omp, construct, private, Vec::new(), loc));
        return Ok(sema.sequence(items, loc));
    }
    // A gang's own variables carry values from one iteration to the next.
    let is_vector = is_vector
        && parsed.usage.written.iter().all(|var| {
            parsed.usage.counters.contains(var)
                || clauses.reductions.iter().any(|it| it.var == *var)
        });
    let construct = Construct::For(For {
        nest,
        schedule: Schedule::default(),
        distributed: None,
        ordering: Ordering::Unordered,
        simd: is_vector.then(Simd::default),
        concurrent: false,
        nowait: is_combined || has_own_team,
        cancellable: false,
    });
    items.push(loop_leaf(
        sema,
        omp,
        construct,
        private,
        clauses.reductions,
        loc,
    ));
    let body = sema.sequence(items, loc);
    Ok(match has_own_team {
        true => team_leaf(
            sema,
            omp,
            body,
            None,
            Sharing::default(),
            DefaultSharing::Shared,
            loc,
        ),
        false => body,
    })
}

fn vector_loop(sema: &mut Sema, omp: &mut openmp::Checker, parsed: Parsed) -> Checked<StmtId> {
    let Parsed { clauses, loc, .. } = parsed;
    let nest = loop_nest(
        sema,
        parsed.statement,
        clauses.depth.unwrap_or(1),
        "acc loop",
    )?;
    let construct = Construct::Simd(Simd::default(), nest);
    Ok(loop_leaf(
        sema,
        omp,
        construct,
        parsed.copies.variables,
        clauses.reductions,
        loc,
    ))
}

pub(super) fn loop_leaf(
    sema: &mut Sema,
    omp: &mut openmp::Checker,
    construct: Construct,
    private: Vec<VarId>,
    reductions: Vec<Reduction>,
    loc: Loc,
) -> StmtId {
    let name = match construct {
        Construct::For(_) => DirectiveName::For,
        Construct::Distribute(_) => DirectiveName::Distribute,
        _ => DirectiveName::Simd,
    };
    let sharing = Sharing {
        private,
        reductions,
        ..Sharing::default()
    };
    let directive = Directive {
        loc,
        construct,
        sharing,
    };
    add_leaf(sema, omp, name, directive, DefaultSharing::Implicit)
}
