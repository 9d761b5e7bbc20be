//! `dispatch`: one call, for which variants may be selected that no other call gets.

use super::{current_contexts, redirect, select_variants};
use crate::ast::{ExprId, ExprKind, StmtId, StmtKind, Unit};
use crate::openmp::check::Checker;
use crate::openmp::check::construct::standalone::wait_for_dependences;
use crate::openmp::header::Header;
use crate::openmp::header::item::Named;
use crate::openmp::table::{ClauseName, DirectiveName};
use crate::sema::Sema;
use crate::types::TypeId;

/// What a `dispatch` construct says about the arguments of its call.
pub struct Dispatch {
    device: ExprId,
    /// The pointers that need no translation.
    device_pointers: Vec<Named>,
}

/// The call of `f(...);` or `x = f(...);`
fn dispatched_call(unit: &Unit, body: StmtId) -> Option<ExprId> {
    let [only] = unit.significant_items(body)[..] else {
        return None;
    };
    let StmtKind::Expr(mut expr) = unit[only].kind else {
        return None;
    };
    if let ExprKind::Assign { value, .. } = unit[expr].kind {
        expr = value;
    }
    let call = unit.without_conversions(expr);
    matches!(unit[call].kind, ExprKind::Call { .. }).then_some(call)
}

/// The call is finished before the thread goes on, as `nowait` allows.
pub fn dispatch_call(
    sema: &mut Sema,
    omp: &mut Checker,
    mut header: Header,
    body: StmtId,
) -> StmtId {
    let loc = header.loc;
    let Some(call) = dispatched_call(&sema.unit, body) else {
        let message = "'dispatch' must be followed by a call, or the assignment of its result";
        sema.fail(sema.unit[body].loc, message);
        return body;
    };
    // The calls among its arguments are ordinary ones.
    let original = sema.unit[call].clone();
    select_variants(sema, omp);

    let mut statements = Vec::from_iter(wait_for_dependences(sema, omp, &mut header));
    let device = sema.call_routine("omp_get_default_device", TypeId::INT, &[], loc);
    let saved = header.expr(ClauseName::Device).map(|given| {
        let saved = sema.hoist(device, &mut statements);
        statements.push(set_default_device(sema, given));
        saved
    });
    let mut contexts = current_contexts(sema, omp);
    contexts.host.constructs.push(DirectiveName::Dispatch);
    contexts.device.constructs.push(DirectiveName::Dispatch);
    let [mut chosen, ordinary] =
        [original.clone(), sema.unit[call].clone()].map(|it| sema.unit.exprs.push(it));
    let device_pointers = header.variables(ClauseName::IsDevicePtr);
    redirect(
        sema,
        omp,
        chosen,
        &contexts,
        Some(&Dispatch {
            device,
            device_pointers,
        }),
    );
    let base = sema.unit.exprs.push(original);
    for (clause, then) in [
        (ClauseName::Nocontext, ordinary),
        (ClauseName::Novariants, base),
    ] {
        if let Some(condition) = header.expr(clause) {
            chosen = sema.conditional(condition, then, chosen, loc);
        }
    }
    let nothing = sema.int(0, TypeId::INT, loc);
    sema.unit[call].kind = ExprKind::Comma(nothing, chosen);
    sema.unit.directives.variants.remove(&call);
    omp.variants.searched = sema.unit.exprs.len();

    statements.push(body);
    statements.extend(saved.map(|saved| set_default_device(sema, saved)));
    sema.sequence(statements, loc)
}

fn set_default_device(sema: &mut Sema, device: ExprId) -> StmtId {
    let loc = sema.unit[device].loc;
    let call = sema.call_routine("omp_set_default_device", TypeId::VOID, &[device], loc);
    sema.evaluate(call)
}

/// The device's counterpart of a pointer that is passed as an argument.
pub fn device_pointer(sema: &mut Sema, argument: ExprId, target: &Dispatch) -> ExprId {
    let unit = &sema.unit;
    let (ty, loc) = (unit[argument].ty, unit[argument].loc);
    let var = unit
        .loaded_place(argument)
        .and_then(|place| unit.as_variable(place));
    if target
        .device_pointers
        .iter()
        .any(|named| Some(named.var) == var)
    {
        return argument;
    }
    let pointer = sema.convert(argument, TypeId::VOID_POINTER);
    let mapped = sema.call_routine(
        "omp_get_mapped_ptr",
        TypeId::VOID_POINTER,
        &[pointer, target.device],
        loc,
    );
    sema.convert(mapped, ty)
}
