//! The statements that need no assembler: barriers, and the hint of a spinning thread.

use super::Expansion;
use crate::ast::{AsmOperand, AsmStatement, Builtin, ExprKind};
use crate::sema::Sema;
use crate::target::asm;
use crate::types::TypeId;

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
    let places: Vec<_> = (outputs.iter().map(|it| expansion.pin(sema, it.expr))).collect();
    let mut assignments = Vec::new();
    for (input, tie) in written.inputs.iter().zip(ties) {
        if let Some(output) = tie {
            let value = expansion.hold(sema, input.expr);
            assignments.push(sema.assign(places[output], value, loc));
        } else if sema.unit.has_side_effects(input.expr) {
            expansion.evaluate(sema, input.expr);
        }
    }
    let barrier = sema.expr(ExprKind::Builtin(builtin, [].into()), TypeId::VOID, loc);
    for effect in [barrier].into_iter().chain(assignments) {
        expansion.evaluate(sema, effect);
    }
    true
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
