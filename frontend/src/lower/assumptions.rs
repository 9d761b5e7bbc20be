//! A function's [`Rules`] in the optimiser's terms.

use cranelift_codegen::cursor::{Cursor, FuncCursor};
use cranelift_codegen::ir::types::I64;
use cranelift_codegen::ir::{Function, InstBuilder, Opcode, StackSlotData, StackSlotKind};
use forklift_codegen::{Assume, Hints};

use crate::rules::Rules;

/// The hints that a function starts with.
pub(super) fn hints(rules: Rules) -> Hints {
    let has = |rule| rules.contains(rule);
    let mut hints = Hints::default();
    hints.assume = Assume::NO_TRAPS;
    for (assumption, holds) in [
        (Assume::FINITE_LOOPS, !has(Rules::ENDLESS_LOOPS)),
        (Assume::REASSOCIATE, rules.may_reassociate()),
        (Assume::RECIPROCAL, has(Rules::RECIPROCAL_MATH)),
        (
            Assume::NO_NANS | Assume::NO_INFINITIES,
            has(Rules::FINITE_MATH_ONLY),
        ),
        (Assume::NO_SIGNED_ZEROS, !has(Rules::SIGNED_ZEROS)),
        (
            Assume::APPROXIMATE_FUNCTIONS,
            has(Rules::APPROXIMATE_FUNCTIONS),
        ),
        (Assume::CONTRACT, has(Rules::CONTRACT)),
        (
            Assume::MASKED_EXCEPTIONS,
            has(Rules::MASKED_EXCEPTIONS) && !has(Rules::TRAPPING_MATH),
        ),
        (Assume::NO_ERRNO, !has(Rules::MATH_ERRNO)),
    ] {
        hints.assume.set(assumption, holds);
    }
    hints.float_environment.traps = has(Rules::TRAPPING_MATH);
    hints.float_environment.rounding = has(Rules::ROUNDING_MATH);
    hints.unoptimised = has(Rules::UNOPTIMISED);
    hints
}

/// Stores the result of each operation that may raise a floating-point exception. Otherwise
/// Cranelift drops one that is unused, even when it does not optimise.
pub(super) fn keep_exceptions(function: &mut Function) {
    use Opcode::*;
    let sink =
        function.create_sized_stack_slot(StackSlotData::new(StackSlotKind::ExplicitSlot, 16, 4));
    let mut cursor = FuncCursor::new(function);
    while cursor.next_block().is_some() {
        while let Some(inst) = cursor.next_inst() {
            let may_raise = matches!(
                cursor.func.dfg.insts[inst].opcode(),
                Fadd | Fsub
                    | Fmul
                    | Fdiv
                    | Fma
                    | Sqrt
                    | Fcmp
                    | Fdemote
                    | Fpromote
                    | FcvtToSintSat
                    | FcvtToUintSat
                    | FcvtFromSint
                    | FcvtFromUint
            );
            if may_raise {
                let result = cursor.func.dfg.first_result(inst);
                cursor.next_inst();
                cursor.ins().stack_store(I64, result, sink, 0);
                cursor.prev_inst();
            }
        }
    }
}
