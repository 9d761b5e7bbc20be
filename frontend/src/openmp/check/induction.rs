//! Induction operators: `+`, `*`, and those that `declare induction` adds.

use super::Checker;
use super::clause::checked_data_item;
use crate::ast::ExprId;
use crate::diagnostic::{Checked, Reported};
use crate::openmp::header::item::{Attribute, DataItem, Inductor, Named};
use crate::openmp::table::{ClauseName, LeafSet};
use crate::sema::{ScopeId, Sema};
use crate::source::Loc;
use crate::types::TypeId;

/// What `declare induction` says for one pair of types.
#[derive(Debug)]
pub struct DeclaredInduction {
    scope: ScopeId,
    name: String,
    /// Those of the variable and of the step.
    types: [TypeId; 2],
    inductor: Inductor,
}

pub fn check_induction_types(
    sema: &mut Sema,
    omp: &Checker,
    name: &str,
    pair: [TypeId; 2],
    loc: Loc,
) -> Checked {
    if pair.iter().any(|ty| ty.is_error()) {
        return Err(Reported);
    }
    let types = &sema.unit.types;
    let is_value = |&ty: &TypeId| {
        types.is_complete(ty)
            && !types.is_array(ty)
            && !types.is_function(ty)
            && !types.is_void(ty)
            && !types.is_variably_modified(ty)
            && ty.qualifiers().is_empty()
    };
    let is_same =
        |it: &DeclaredInduction| (it.scope, &*it.name, it.types) == (sema.scope(), name, pair);
    let problem = if !pair.iter().all(is_value) {
        "its types must be complete and unqualified, and not arrays"
    } else if omp.inductions.iter().any(is_same) {
        "this scope has declared it already"
    } else {
        return Ok(());
    };
    Err(sema.fail(
        loc,
        format!("cannot declare the induction '{name}': {problem}"),
    ))
}

pub fn add_induction(
    sema: &Sema,
    omp: &mut Checker,
    name: &str,
    types: [TypeId; 2],
    inductor: Inductor,
) {
    omp.inductions.push(DeclaredInduction {
        scope: sema.scope(),
        name: name.to_owned(),
        types,
        inductor,
    });
}

/// One variable of an `induction` clause with the operator `name`.
pub fn induction_item(
    sema: &mut Sema,
    omp: &Checker,
    name: &str,
    Named { var, loc }: Named,
    step: ExprId,
) -> Checked<DataItem> {
    let (ty, step_type) = (sema.unit[var].ty, sema.unit[step].ty);
    let Some(inductor) = find_inductor(sema, omp, name, [ty, step_type]) else {
        let (variable, ty, step) = (
            sema.variable_name(var),
            sema.display(ty),
            sema.display(step_type),
        );
        let message = format!(
            "there is no induction '{name}' for '{variable}' of type '{ty}' with a step of type '{step}'"
        );
        return Err(sema.fail_with_help(loc, message, "declare one with 'declare induction'"));
    };
    let attribute = Attribute::Induction(inductor, step);
    checked_data_item(
        sema,
        DataItem {
            clause: ClauseName::Induction,
            var,
            loc,
            leaves: LeafSet::ALL,
            attribute,
        },
    )
}

fn find_inductor(
    sema: &Sema,
    omp: &Checker,
    name: &str,
    [ty, step]: [TypeId; 2],
) -> Option<Inductor> {
    let types = &sema.unit.types;
    let for_variable = || {
        let visible = omp
            .inductions
            .iter()
            .rev()
            .filter(|it| sema.is_open(it.scope));
        visible.filter(|it| it.name == name && types.compatible_unqualified(it.types[0], ty))
    };
    let exact = for_variable().find(|it| types.compatible_unqualified(it.types[1], step));
    let converts =
        |it: &&DeclaredInduction| types.is_arithmetic(it.types[1]) && types.is_arithmetic(step);
    if let Some(declared) = exact.or_else(|| for_variable().find(converts)) {
        return Some(declared.inductor);
    }
    // An integer that is truncated at every step has no closed form.
    let is_number = types.is_arithmetic(ty) && !types.is_bool(ty);
    let fits = is_number
        && (types.is_integer(step) || (types.is_arithmetic(step) && !types.is_integer(ty)));
    match name {
        "+" if fits || (types.is_pointer(ty) && types.is_integer(step)) => Some(Inductor::Add),
        "*" if fits => Some(Inductor::Multiply),
        _ => None,
    }
}
