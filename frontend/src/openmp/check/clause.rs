//! The restrictions on one clause, checked as soon as it has been read.

use crate::ast::{ExprId, Storage};
use crate::diagnostic::{Checked, Diagnostic, alternatives};
use crate::openmp::header::Header;
use crate::openmp::header::clause::{Argument, Clause};
use crate::openmp::header::item::{Attribute, DataItem, Named};
use crate::openmp::table::{ClauseName, DirectiveName, LeafSet, combined_name};
use crate::sema::Sema;
use crate::source::Loc;
use crate::types::TypeId;

/// A clause of which only the name has been read.
#[derive(Clone, Copy)]
pub struct Given {
    pub name: ClauseName,
    pub loc: Loc,
    pub leaves: LeafSet,
}

/// The condition that OpenMP 6.0 lets a clause such as `untied` have.
pub fn check_switch(sema: &mut Sema, name: ClauseName, condition: ExprId) -> Checked<Argument> {
    match sema.int_constant(condition) {
        Some(0) => Ok(Argument::Off),
        Some(_) => Ok(Argument::None),
        None => {
            let message = format!("a condition in '{name}' is not supported unless it is constant");
            Err(sema.fail(sema.unit[condition].loc, message))
        }
    }
}

pub fn check_priority(sema: &mut Sema, priority: ExprId, loc: Loc) -> Checked<Argument> {
    if sema.int_constant(priority).is_some_and(|it| it < 0) {
        return Err(sema.fail(loc, "'priority' cannot be negative"));
    }
    Ok(Argument::Expr(priority))
}

pub fn check_team_bounds(
    sema: &mut Sema,
    first: ExprId,
    max: ExprId,
    loc: Loc,
) -> Checked<Argument> {
    if let (Some(low), Some(high)) = (sema.int_constant(first), sema.int_constant(max))
        && low > high
    {
        let message = format!("'num_teams' has the lower bound {low}, which is above {high}");
        return Err(sema.fail(loc, message));
    }
    let min = Some(first);
    Ok(Argument::NumTeams { min, max })
}

pub fn check_hint(sema: &mut Sema, hint: i64, loc: Loc) -> Checked<Argument> {
    /// The bits of `omp_sync_hint_t` that contradict each other.
    const OPPOSITES: [(u32, &str); 2] = [
        (0b0011, "contended and uncontended"),
        (0b1100, "speculative and nonspeculative"),
    ];
    let Ok(hint) = u32::try_from(hint) else {
        return Err(sema.fail(loc, "'hint' is not a value of 'omp_sync_hint_t'"));
    };
    match OPPOSITES.iter().find(|(bits, _)| hint & bits == *bits) {
        Some((_, both)) => Err(sema.fail(loc, format!("a 'hint' cannot be both {both}"))),
        None => Ok(Argument::Number(hint.into())),
    }
}

pub fn check_message(sema: &mut Sema, message: ExprId, loc: Loc) -> Checked<Argument> {
    let types = &sema.unit.types;
    let pointee = types.pointee(sema.unit[message].ty);
    if pointee.map(|ty| types.plain(ty)) != Some(TypeId::CHAR) {
        return Err(sema.fail(loc, "'message' needs a string"));
    }
    Ok(Argument::Expr(message))
}

pub fn checked_data_item(sema: &mut Sema, item: DataItem) -> Checked<DataItem> {
    let (variable, types) = (&sema.unit[item.var], &sema.unit.types);
    let ty = variable.ty;
    let problem = match item.attribute {
        _ if variable.storage == Storage::Thread => "is threadprivate",
        Attribute::Shared | Attribute::Reduction(..) | Attribute::InReduction(_) => {
            return Ok(item);
        }
        _ if !types.is_complete(ty) => "has an incomplete type",
        Attribute::Firstprivate => return Ok(item),
        _ if ty.is_const() => "is const",
        Attribute::Lastprivate { conditional: true } if !types.is_scalar(ty) => {
            "is not a scalar, as 'conditional' requires"
        }
        Attribute::Linear(_) if !types.is_integer(ty) && !types.is_pointer(ty) => {
            "is neither an integer nor a pointer"
        }
        _ => return Ok(item),
    };
    let (name, clause) = (sema.variable_name(item.var), item.clause);
    let message = format!("'{name}' cannot be listed in '{clause}': it {problem}");
    Err(sema.fail(item.loc, message))
}

pub fn check_aligned(sema: &mut Sema, list: &[Named]) -> Checked {
    for named in list {
        let (ty, types) = (sema.unit[named.var].ty, &sema.unit.types);
        if !types.is_pointer(ty) && !types.is_array(ty) {
            let name = sema.variable_name(named.var);
            let message = format!("'{name}' in 'aligned' is neither a pointer nor an array");
            return Err(sema.fail(named.loc, message));
        }
    }
    Ok(())
}

/// A clause that is turned off is dropped, and a `nowait` that always holds loses its condition.
pub fn add_clause(sema: &mut Sema, header: &mut Header, mut clause: Clause) -> Checked {
    use DirectiveName::{Distribute, Parallel};
    let Clause {
        name, loc, leaves, ..
    } = clause;
    // That composite is one loop here, so no leaf is left to make the copies of a whole team.
    if name.privatises() && header.has_leaf(Parallel) && leaves == LeafSet::of(&[Distribute]) {
        let message = format!(
            "'{name}' for 'distribute' alone is not supported on '{}'",
            header.name()
        );
        return Err(sema.fail(loc, message));
    }
    if name == ClauseName::Nowait {
        let condition = match clause.argument {
            Argument::Expr(condition) => sema.int_constant(condition),
            _ => Some(1),
        };
        // An inner leaf ends where the one around it does.
        if condition == Some(0) || !leaves.contains(header.leaves[0]) {
            return Ok(());
        }
        if condition.is_some() {
            clause.argument = Argument::None;
        }
    }
    if !matches!(clause.argument, Argument::Off) {
        header.clauses.push(clause);
    }
    Ok(())
}

pub fn check_required_clauses(
    sema: &mut Sema,
    leaves: &[DirectiveName],
    seen: &[Given],
    directive_loc: Loc,
) -> Checked {
    for leaf in leaves {
        let required = leaf.required_clauses();
        if !required.is_empty() && !seen.iter().any(|it| required.contains(&it.name)) {
            let message = format!("'{leaf}' needs the clause {}", alternatives(required));
            return Err(sema.fail(directive_loc, message));
        }
    }
    Ok(())
}

pub fn check_against_earlier_clauses(
    sema: &mut Sema,
    leaves: &[DirectiveName],
    given: Given,
    seen: &[Given],
) -> Checked {
    let directive = combined_name(leaves);
    let Given { name, loc, .. } = given;
    for &Given {
        name: earlier,
        loc: earlier_loc,
        leaves: earlier_leaves,
    } in seen
    {
        let mut sets = leaves.iter().flat_map(|leaf| leaf.exclusive_clauses());
        let message = if earlier == name {
            if name.is_repeatable() || !given.leaves.overlaps(earlier_leaves) {
                continue;
            }
            format!("'{directive}' takes only one '{name}' clause")
        } else if sets.any(|set| set.contains(&name) && set.contains(&earlier)) {
            format!("'{name}' cannot be used with '{earlier}' on '{directive}'")
        } else {
            continue;
        };
        let note = format!("'{earlier}' is given here");
        return Err(sema.refuse(Diagnostic::error(loc, message).with_note(earlier_loc, note)));
    }
    Ok(())
}
