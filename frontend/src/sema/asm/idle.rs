//! The statements that need no assembler: barriers, and the hint of a spinning thread.
//!
//! Programs write them to keep the optimiser from knowing or dropping something. So each operand
//! passes through a volatile variable: an input is computed, an address escapes, and nothing is
//! known of an output.

use super::{Expansion, address_of};
use crate::ast::{AsmOperand, AsmStatement, Builtin, ExprId, ExprKind};
use crate::sema::Sema;
use crate::target::asm;
use crate::types::{Qualifiers, TypeId};

/// Expands a statement whose outputs come out as they went in; false if it is another.
pub fn expand(sema: &mut Sema, written: &AsmStatement, expansion: &mut Expansion) -> bool {
    let words = (written.template).split(|&it| it.is_ascii_whitespace() || it == b';');
    let builtin = match words.filter(|word| !word.is_empty()).collect::<Vec<_>>()[..] {
        [b"pause" | b"yield"] | [b"rep", b"nop"] => Builtin::SpinHint,
        _ if asm::is_idle(&written.template) => Builtin::CompilerBarrier,
        _ => return false,
    };
    let outputs = &written.outputs;
    let mut ties = Vec::new();
    for input in &written.inputs {
        let (ty, output) = (sema.value_type(input.expr), tie(sema, input, outputs));
        ties.push(output.filter(|&it| sema.unit.types.plain(sema.ty(outputs[it].expr)) == ty));
    }
    let is_tied = |index: usize| ties.contains(&Some(index));
    let is_kept =
        |output: &AsmOperand| output.constraint.contains('+') || output.constraint == "=m";
    if !(outputs.iter().enumerate()).all(|(index, output)| is_tied(index) || is_kept(output)) {
        return false;
    }

    // Every input is read before any output is written.
    let loc = expansion.loc;
    let mut assignments = Vec::new();
    let mut places = Vec::new();
    for output in outputs {
        let place = expansion.pin(sema, output.expr);
        places.push(place);
        if is_in_memory(sema, output) {
            let address = address_of(sema, place, expansion);
            hide(sema, address, expansion);
        } else if output.constraint.contains('+') {
            let value = hide(sema, place, expansion);
            assignments.push(sema.assign(place, value, loc));
        }
    }
    for (input, tie) in written.inputs.iter().zip(ties) {
        let value = match tie.is_none() && is_in_memory(sema, input) {
            true => address_of(sema, input.expr, expansion),
            false => input.expr,
        };
        let value = hide(sema, value, expansion);
        assignments.extend(tie.map(|output| sema.assign(places[output], value, loc)));
    }
    let barrier = sema.expr(ExprKind::Builtin(builtin, [].into()), TypeId::VOID, loc);
    for effect in [barrier].into_iter().chain(assignments) {
        expansion.evaluate(sema, effect);
    }
    true
}

/// The place of a volatile variable that holds `value`.
fn hide(sema: &mut Sema, value: ExprId, expansion: &mut Expansion) -> ExprId {
    let var = sema.hidden_local(value);
    sema.unit[var].ty = sema.unit[var].ty.with(Qualifiers::VOLATILE);
    expansion.declare(sema, var)
}

/// Whether an operand allows only memory, or is something that no register holds.
fn is_in_memory(sema: &mut Sema, operand: &AsmOperand) -> bool {
    let ty = match operand.constraint.contains(['=', '+']) {
        true => sema.ty(operand.expr),
        false => sema.value_type(operand.expr),
    };
    let types = &sema.unit.types;
    !(types.is_scalar(ty) || types.is_vector(ty))
        || operand.constraint.chars().all(|it| "=+&,moV".contains(it))
}

/// The output that an input's constraint names, as `"0"` or `"[name]"`.
fn tie(sema: &Sema, input: &AsmOperand, outputs: &[AsmOperand]) -> Option<usize> {
    match input.constraint.as_bytes() {
        [b'[', name @ .., b']'] => {
            (outputs.iter()).position(|it| it.name.is_some_and(|it| sema.names.bytes(it) == name))
        }
        _ => (input.constraint.parse().ok()).filter(|&it| it < outputs.len()),
    }
}
