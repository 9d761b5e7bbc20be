//! Which constructs may stand inside which (OpenMP 5.2, section 17.1).
//!
//! A region is *closely* nested in another if no `parallel` or `target` lies between them, and
//! *strictly* nested if nothing does. Only what one function shows can be checked.

use super::Checker;
use super::variant::select_variants;
use crate::ast::directive::{CancelKind, DependClause, Ordering};
use crate::ast::{ExprId, StmtId};
use crate::diagnostic::{Checked, Diagnostic, Reported};
use crate::openmp::header::clause::{Argument, Binding, SinkTerm};
use crate::openmp::header::item::{Named, ReductionModifier};
use crate::openmp::header::{Header, Operand, find_argument};
use crate::openmp::table::{ClauseName, DirectiveName, combined_name};
use crate::sema::Sema;
use crate::source::Loc;

/// A construct whose body is being parsed.
#[derive(Debug)]
pub struct Region {
    pub loc: Loc,
    pub leaves: Vec<DirectiveName>,
    operand: Operand,
    ordering: Ordering,
    is_concurrent: bool,
    has_nowait: bool,
    has_inscan: bool,
    pub contents: Contents,
}

/// What the directives in a construct's body tell that construct.
#[derive(Debug, Default)]
pub struct Contents {
    pub is_cancelled: bool,
    pub has_ordered_simd: bool,
    /// Whether an `ordered` construct with a body is directly inside.
    pub has_ordered_block: bool,
    pub has_doacross: bool,
    /// The `teams` construct that is directly inside.
    pub teams: Option<StmtId>,
    pub sinks: Vec<(Loc, Vec<SinkTerm>)>,
    pub scan: Option<Scan>,
    /// The empty statement that holds the place of `scan init_complete`.
    pub init_complete: Option<StmtId>,
    pub task_iterations: Vec<TaskIteration>,
    /// The declarations of what the teams of a league must share.
    pub prelude: Vec<StmtId>,
}

#[derive(Debug)]
pub struct Scan {
    pub loc: Loc,
    /// The empty statement that holds its place.
    pub marker: StmtId,
    pub inclusive: bool,
    pub list: Vec<Named>,
}

#[derive(Debug)]
pub struct TaskIteration {
    pub loc: Loc,
    pub condition: Option<ExprId>,
    pub dependences: Vec<DependClause>,
}

/// What is wrong with the place of a directive.
enum Misplaced<'r> {
    /// It cannot be inside this region.
    Inside(&'r Region, &'static str),
    /// It must be directly inside what is described.
    Outside(&'static str),
}

impl Region {
    fn innermost(&self) -> DirectiveName {
        self.leaves[self.leaves.len() - 1]
    }

    fn has_leaf(&self, leaf: DirectiveName) -> bool {
        self.leaves.contains(&leaf)
    }
}

/// The leaves in which the cursor is closely nested, innermost first.
fn closely_around(regions: &[Region]) -> impl Iterator<Item = (&Region, DirectiveName)> {
    let regions = regions.iter().rev();
    let leaves = regions.flat_map(|it| it.leaves.iter().rev().map(move |&leaf| (it, leaf)));
    leaves.take_while(|(_, leaf)| !matches!(leaf, DirectiveName::Parallel | DirectiveName::Target))
}

/// The rules of constructs that admit only a few others.
fn refusal_by<'r>(parent: &'r Region, header: &Header) -> Option<Misplaced<'r>> {
    use DirectiveName::*;
    let first = header.leaves[0];
    let why = match (parent.innermost(), first) {
        (Atomic, _) => "an atomic statement holds no directives",
        (_, Atomic | Loop | Error) => return None,
        _ if first.transforms_loops() => return None,
        (Teams, Distribute | Parallel) => return None,
        (Teams, _) => "'teams' holds only 'distribute', 'parallel', 'loop' and 'atomic' directly",
        (_, Simd | Scan) => return None,
        (Simd, Ordered) if header.has(ClauseName::Simd) && !parent.is_concurrent => return None,
        (Simd, _) => "a SIMD loop holds only 'simd', 'loop', 'atomic', 'scan' and 'ordered simd'",
        _ if parent.is_concurrent && first != Parallel => {
            "concurrent iterations hold only 'parallel', 'loop', 'simd' and 'atomic'"
        }
        _ => return None,
    };
    Some(Misplaced::Inside(parent, why))
}

/// The rules of the directive itself.
fn own_demand<'r>(
    regions: &'r [Region],
    header: &Header,
    binding: Option<Binding>,
) -> Option<Misplaced<'r>> {
    use DirectiveName::*;
    let parent = regions.last();
    let is_strictly_in = |leaf| parent.is_none_or(|parent| parent.innermost() == leaf);
    let not_closely_in = |leaves: &[DirectiveName], why| {
        let (region, _) = closely_around(regions).find(|(_, leaf)| leaves.contains(leaf))?;
        Some(Misplaced::Inside(region, why))
    };
    let needs_whole_team = || {
        let partial = [
            For, Sections, Single, Loop, Task, Taskloop, Critical, Ordered, Masked, Master, Simd,
        ];
        not_closely_in(&partial, "every thread of the team must reach it, or none")
    };
    match header.leaves[0] {
        Barrier | For | Sections | Single | Scope => needs_whole_team(),
        Loop if parent.is_none() && !header.has(ClauseName::Bind) => Some(Misplaced::Outside(
            "another construct, or have a 'bind' clause",
        )),
        Loop if binding == Some(Binding::Parallel) => needs_whole_team(),
        Loop if binding != Some(Binding::Teams) => None,
        Loop | Distribute if !is_strictly_in(Teams) => Some(Misplaced::Outside("'teams'")),
        Teams if !is_strictly_in(Target) => {
            Some(Misplaced::Outside("'target', or outside all constructs"))
        }
        Masked | Master => not_closely_in(
            &[For, Sections, Single, Loop, Task, Taskloop],
            "any thread of the team may be the one that runs this code",
        ),
        Critical => {
            let is_same = |it: &&Region| it.has_leaf(Critical) && it.operand == header.operand;
            let why = "both have the same name, so the thread would wait for itself";
            Some(Misplaced::Inside(regions.iter().find(is_same)?, why))
        }
        Ordered if header.has(ClauseName::Simd) => ordered_simd_demand(parent?, header),
        Ordered => not_closely_in(
            &[Critical, Ordered, Task, Taskloop],
            "it orders the iterations of a loop, so it belongs to that loop's own body",
        )
        .or_else(|| ordered_demand(regions, header)),
        Cancel | CancellationPoint => cancel_demand(parent, header),
        Scan if !parent.is_some_and(|parent| parent.has_inscan) => Some(Misplaced::Outside(
            "a loop that has a 'reduction(inscan, ...)' clause",
        )),
        TaskIteration if !parent.is_some_and(|it| it.innermost() == Taskloop) => {
            Some(Misplaced::Outside("'taskloop'"))
        }
        Section => Some(Misplaced::Outside("the braces of 'sections'")),
        _ => None,
    }
}

fn ordered_simd_demand(parent: &Region, header: &Header) -> Option<Misplaced<'static>> {
    if parent.innermost() != DirectiveName::Simd {
        return Some(Misplaced::Outside("a SIMD loop"));
    }
    let lacks_clause = header.has(ClauseName::Threads)
        && parent.has_leaf(DirectiveName::For)
        && parent.ordering != Ordering::Ordered;
    lacks_clause.then_some(Misplaced::Outside("a loop that has an 'ordered' clause"))
}

fn ordered_demand(regions: &[Region], header: &Header) -> Option<Misplaced<'static>> {
    if header.is_doacross() {
        let is_placed = regions
            .last()
            .is_some_and(|it| it.ordering != Ordering::Unordered);
        return (!is_placed).then_some(Misplaced::Outside("a loop that has 'ordered(n)'"));
    }
    // Outside all others, it belongs to a loop of the function's caller.
    let binding = regions.iter().rfind(|region| {
        !matches!(
            region.leaves[0],
            DirectiveName::Taskgroup | DirectiveName::TargetData
        )
    })?;
    let wanted = "a loop that has an 'ordered' clause without a number";
    (binding.ordering != Ordering::Ordered).then_some(Misplaced::Outside(wanted))
}

fn cancel_demand<'r>(parent: Option<&'r Region>, header: &Header) -> Option<Misplaced<'r>> {
    use DirectiveName::*;
    let Operand::Cancelled(kind) = header.operand else {
        return None;
    };
    let (leaves, wanted): (&[DirectiveName], _) = match kind {
        CancelKind::Parallel => (&[Parallel], "'parallel'"),
        CancelKind::For => (&[For], "'for'"),
        CancelKind::Sections => (&[Sections], "'sections'"),
        CancelKind::Taskgroup => (&[Task, Taskloop], "'task' or 'taskloop'"),
    };
    let Some(parent) = parent.filter(|parent| leaves.contains(&parent.innermost())) else {
        return Some(Misplaced::Outside(wanted));
    };
    let why = match header.leaves[0] {
        Cancel if parent.has_nowait => "a construct that has 'nowait' cannot be cancelled",
        Cancel if parent.ordering != Ordering::Unordered => {
            "a loop that has 'ordered' cannot be cancelled"
        }
        _ => return None,
    };
    Some(Misplaced::Inside(parent, why))
}

pub fn enter_region(sema: &mut Sema, omp: &mut Checker, header: &Header) {
    if header.leaves[0].transforms_loops() {
        return;
    }
    select_variants(sema, omp);
    omp.regions.push(Region {
        loc: header.loc,
        leaves: header.leaves.clone(),
        operand: header.operand,
        ordering: header.ordering(),
        is_concurrent: header.is_concurrent(),
        has_nowait: header.has(ClauseName::Nowait) && header.leaves.len() == 1,
        has_inscan: header.has_reduction(ReductionModifier::Inscan),
        contents: Contents::default(),
    });
}

pub fn leave_region(sema: &mut Sema, omp: &mut Checker, header: &Header) -> Contents {
    if header.leaves[0].transforms_loops() {
        return Contents::default();
    }
    select_variants(sema, omp);
    omp.regions
        .pop()
        .map(|region| region.contents)
        .unwrap_or_default()
}

/// What the innermost construct has been told so far.
pub fn open_contents(omp: &mut Checker) -> Option<&mut Contents> {
    Some(&mut omp.regions.last_mut()?.contents)
}

/// The threads that share the iterations of a directive's `loop` leaf.
pub fn loop_binding(omp: &Checker, header: &Header) -> Option<Binding> {
    let (&DirectiveName::Loop, outer) = header.leaves.split_last()? else {
        return None;
    };
    let around = (outer.last().copied()).or(omp.regions.last().map(Region::innermost));
    find_argument!(header, Argument::Bind(binding) => binding).or(Some(match around {
        Some(DirectiveName::Teams) => Binding::Teams,
        Some(DirectiveName::Parallel) => Binding::Parallel,
        _ => Binding::Thread,
    }))
}

/// Whether a directive's last leaf is closely nested in `teams`.
pub fn is_in_league(omp: &Checker, header: &Header) -> bool {
    use DirectiveName::{Parallel, Teams};
    let around = omp.regions.iter().flat_map(|region| &region.leaves);
    around
        .chain(&header.leaves)
        .rfind(|leaf| matches!(leaf, Parallel | Teams))
        == Some(&Teams)
}

pub fn check_nesting(sema: &mut Sema, omp: &Checker, header: &Header) -> Checked {
    if omp.broken_regions > 0 {
        return Err(Reported);
    }
    let regions = &omp.regions;
    let Some(misplaced) = (regions.last().and_then(|parent| refusal_by(parent, header)))
        .or_else(|| own_demand(regions, header, loop_binding(omp, header)))
    else {
        return Ok(());
    };
    let name = header.full_name();
    let diagnostic = match misplaced {
        Misplaced::Inside(region, why) => {
            let outer = combined_name(&region.leaves);
            Diagnostic::error(
                header.loc,
                format!("'{name}' cannot be inside this '{outer}'"),
            )
            .with_note(region.loc, format!("the '{outer}' construct is here"))
            .with_help(why)
        }
        Misplaced::Outside(wanted) => Diagnostic::error(
            header.loc,
            format!("'{name}' must be directly inside {wanted}"),
        ),
    };
    Err(sema.refuse(diagnostic))
}
