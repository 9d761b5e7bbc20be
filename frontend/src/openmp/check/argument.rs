//! Checks the simplest arguments of clauses: expressions, constants and variables.

use crate::ast::{ExprId, Unit};
use crate::diagnostic::{Checked, Reported};
use crate::openmp::header::item::Named;
use crate::sema::{Entity, Sema};
use crate::source::Loc;
use crate::symbol::Symbol;
use crate::types::TypeId;

/// Whether a type is the one to which `omp.h` gives this name.
pub fn is_omp_type(sema: &Sema, ty: TypeId, name: &str) -> bool {
    matches!(sema.lookup_name(name), Some(Entity::Typedef(named))
        if sema.unit.types.compatible_unqualified(ty, named))
}

/// Whether an integer or pointer is known when compiling.
pub fn is_constant(unit: &Unit, value: ExprId) -> bool {
    crate::constant::evaluate(unit, value).is_some()
}

pub fn check_integer(sema: &mut Sema, value: ExprId, ty: TypeId, loc: Loc) -> Checked<ExprId> {
    let found = sema.unit[value].ty;
    if !sema.unit.types.is_integer(found) {
        let found = sema.display(found);
        return Err(sema.fail(loc, format!("expected an integer, found type '{found}'")));
    }
    Ok(sema.convert(value, ty))
}

pub fn check_positive(sema: &mut Sema, value: ExprId, what: &str, loc: Loc) -> Checked<ExprId> {
    match sema.int_constant(value) {
        Some(number) if number <= 0 => {
            Err(sema.fail(loc, format!("'{what}' must be positive, not {number}")))
        }
        _ => Ok(value),
    }
}

pub fn check_constant(sema: &mut Sema, value: ExprId, what: &str, loc: Loc) -> Checked<i64> {
    match sema.int_constant(value) {
        Some(number) => Ok(number as i64),
        None => Err(sema.fail(loc, format!("'{what}' needs an integer constant"))),
    }
}

pub fn check_alignment(sema: &mut Sema, align: u64, what: &str, loc: Loc) -> Checked<u64> {
    const LARGEST: u64 = 1 << 28;
    if !align.is_power_of_two() || align > LARGEST {
        let message = format!("'{what}' must be a power of two up to {LARGEST}, not {align}");
        return Err(sema.fail(loc, message));
    }
    Ok(align)
}

pub fn find_variable(sema: &mut Sema, name: Symbol, loc: Loc) -> Checked<Named> {
    let problem = match sema.lookup(name) {
        Some(Entity::Variable(var)) => return Ok(Named { var, loc }),
        Some(Entity::Error) => return Err(Reported),
        Some(_) => "is not a variable",
        None => {
            let place = sema.identifier(name, loc);
            if sema.unit[place].ty.is_error() {
                return Err(Reported);
            }
            "can only be shared"
        }
    };
    Err(sema.fail(loc, format!("{} {problem}", sema.quote(name))))
}
