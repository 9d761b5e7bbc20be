//! The restrictions that tie a directive's clauses to one another.

use rustc_hash::FxHashMap;

use crate::ast::directive::{Ordering, Schedule};
use crate::ast::{Storage, VarId};
use crate::diagnostic::{Checked, Diagnostic};
use crate::openmp::check::Checker;
use crate::openmp::check::argument::is_omp_type;
use crate::openmp::header::clause::Argument;
use crate::openmp::header::item::{DataItem, Named, ReductionModifier};
use crate::openmp::header::{Header, Operand, find_argument};
use crate::openmp::table::{ClauseName, DirectiveName};
use crate::sema::Sema;

/// A clause that another rules out, and why.
fn clause_conflict(header: &Header) -> Option<(ClauseName, &'static str)> {
    use ClauseName::{Linear, Ordered, Safelen, Simdlen};
    let ordering = header.ordering();
    let is_nonmonotonic =
        find_argument!(header, Argument::Schedule(Schedule { monotonic: Some(false), .. }) => ())
            .is_some();
    let lengths = header.number(Simdlen).zip(header.number(Safelen));
    Some(if is_nonmonotonic && ordering != Ordering::Unordered {
        (
            Ordered,
            "'ordered' cannot be used with a 'nonmonotonic' schedule",
        )
    } else if ordering == Ordering::Doacross && header.has(Linear) {
        (Linear, "'linear' cannot be used with 'ordered(n)'")
    } else if ordering == Ordering::Doacross && header.has_leaf(DirectiveName::Simd) {
        (Ordered, "'ordered' takes no number on a SIMD loop")
    } else if lengths.is_some_and(|(simdlen, safelen)| simdlen > safelen) {
        (Simdlen, "'simdlen' cannot be greater than 'safelen'")
    } else if header.has(Safelen) && header.is_concurrent() {
        (Safelen, "'safelen' cannot be used with 'order(concurrent)'")
    } else {
        return None;
    })
}

pub fn check_clauses(sema: &mut Sema, omp: &mut Checker, header: &Header) -> Checked {
    check_listed_once(sema, header)?;
    check_reduction_modifiers(sema, header)?;
    check_variable_lists(sema, header)?;
    check_critical_hint(sema, omp, header)?;
    check_conflicts(sema, header)
}

pub fn check_conflicts(sema: &mut Sema, header: &Header) -> Checked {
    match clause_conflict(header) {
        Some((clause, message)) => {
            Err(sema.fail(header.find(clause).map_or(header.loc, |it| it.loc), message))
        }
        None => Ok(()),
    }
}

/// A variable may be in one data-sharing clause, or else be both first and last private.
fn check_listed_once(sema: &mut Sema, header: &Header) -> Checked {
    use ClauseName::{Firstprivate, InReduction, Lastprivate, Reduction};
    let mut seen: FxHashMap<VarId, Vec<&DataItem>> = FxHashMap::default();
    for item in &header.items {
        let others = seen.entry(item.var).or_default();
        let clashes = |other: &&&DataItem| {
            if !other.leaves.overlaps(item.leaves) {
                return false;
            }
            // No barrier could keep one team's copy out from another's copy in.
            header.has_leaf(DirectiveName::Distribute)
                || !matches!(
                    (other.clause, item.clause),
                    (Firstprivate, Lastprivate) | (Lastprivate, Firstprivate)
                )
        };
        if let Some(earlier) = others.iter().find(clashes) {
            let (name, first, second) = (sema.variable_name(item.var), earlier.clause, item.clause);
            let message = match (first, second) {
                (Reduction | InReduction, _) if first == second => {
                    format!("'{name}' can be reduced only once")
                }
                _ if first == second => format!("'{name}' is listed in '{first}' twice"),
                _ => format!("'{name}' cannot be listed in both '{first}' and '{second}'"),
            };
            let diagnostic = Diagnostic::error(item.loc, message);
            return Err(sema.refuse(diagnostic.with_note(earlier.loc, "it is first listed here")));
        }
        others.push(item);
    }
    Ok(())
}

fn check_reduction_modifiers(sema: &mut Sema, header: &Header) -> Checked {
    use DirectiveName::*;
    let has_any = |leaves: &[DirectiveName]| leaves.iter().any(|&leaf| header.has_leaf(leaf));
    let scans = header.has_reduction(ReductionModifier::Inscan);
    let ordering = [ClauseName::Schedule, ClauseName::Ordered]
        .into_iter()
        .find(|&it| header.has(it));
    for item in &header.items {
        let Some(modifier) = item.reduction_modifier() else {
            continue;
        };
        let message = match modifier {
            ReductionModifier::Inscan
                if !has_any(&[For, Simd]) || has_any(&[Distribute, Taskloop]) =>
            {
                "'inscan' is for 'for', 'simd' and 'for simd' only".to_owned()
            }
            ReductionModifier::Inscan => match ordering {
                Some(clause) => format!("'inscan' cannot be used with '{clause}'"),
                None => continue,
            },
            _ if scans => "either every reduction of a loop is 'inscan', or none is".to_owned(),
            ReductionModifier::Task
                if !has_any(&[Parallel, For, Sections, Scope])
                    || has_any(&[Simd, Loop, Taskloop]) =>
            {
                format!(
                    "a reduction on '{}' cannot have the modifier 'task'",
                    header.name()
                )
            }
            ReductionModifier::Task
                if header.has(ClauseName::Nowait) && header.leaves.len() == 1 =>
            {
                "a reduction with the modifier 'task' cannot be used with 'nowait'".to_owned()
            }
            _ => continue,
        };
        return Err(sema.fail(item.loc, message));
    }
    Ok(())
}

/// The clauses that list variables without saying how they are shared.
fn check_variable_lists(sema: &mut Sema, header: &Header) -> Checked {
    let mut seen = Vec::new();
    for clause in &header.clauses {
        let (Argument::Variables(list) | Argument::Allocate(_, list)) = &clause.argument else {
            continue;
        };
        for (position, &Named { var, loc }) in list.iter().enumerate() {
            let problem = if seen.contains(&(clause.name, var)) {
                Some("it is listed already")
            } else if clause.name == ClauseName::Detach && position > 0 {
                Some("a task has only one event")
            } else {
                list_problem(sema, header, clause.name, var)
            };
            if let Some(problem) = problem {
                let name = sema.variable_name(var);
                return Err(sema.fail(
                    loc,
                    format!("'{name}' cannot be listed in '{}': {problem}", clause.name),
                ));
            }
            seen.push((clause.name, var));
        }
    }
    Ok(())
}

fn list_problem(
    sema: &Sema,
    header: &Header,
    clause: ClauseName,
    var: VarId,
) -> Option<&'static str> {
    use ClauseName::*;
    let variable = &sema.unit[var];
    let mut others = header
        .items
        .iter()
        .filter(|item| item.var == var)
        .map(|item| item.clause);
    let is_thread_local = variable.storage == Storage::Thread;
    Some(match clause {
        Copyin if !is_thread_local => "it is not threadprivate",
        Copyin | Copyprivate | Detach if variable.ty.is_const() => "it is const",
        Copyin | Copyprivate if !sema.unit.types.is_complete(variable.ty) => {
            "its type is incomplete"
        }
        Detach if !is_omp_type(sema, variable.ty, "omp_event_handle_t") => {
            "it is not an 'omp_event_handle_t'"
        }
        Detach if is_thread_local => "it is threadprivate",
        Copyprivate | Detach if others.next().is_some() => "it is in a data-sharing clause",
        Allocate if !others.any(|it| it.privatises() || it == TaskReduction) => {
            "no other clause gives it a private copy"
        }
        _ => return None,
    })
}

fn check_critical_hint(sema: &mut Sema, omp: &mut Checker, header: &Header) -> Checked {
    if header.leaves != [DirectiveName::Critical] {
        return Ok(());
    }
    let hint = header.number(ClauseName::Hint).unwrap_or(0);
    let Operand::Name(name) = header.operand else {
        return match hint {
            0 => Ok(()),
            _ => Err(sema.fail(
                header.loc,
                "a 'critical' construct needs a name to have a 'hint'",
            )),
        };
    };
    let (first, expected) = *omp.critical_hints.entry(name).or_insert((header.loc, hint));
    if hint == expected {
        return Ok(());
    }
    let message = format!(
        "every 'critical' named {} must have the same 'hint'",
        sema.quote(name)
    );
    Err(sema
        .refuse(Diagnostic::error(header.loc, message).with_note(first, "the first one is here")))
}
