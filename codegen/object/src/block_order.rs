//! Makes Cranelift keep the blocks of an unoptimised function in the order they were built in.
//!
//! It emits blocks in reverse postorder, which puts the first target of a branch last: the body of
//! a loop comes after all that follows the loop. The single-pass allocator visits every value at
//! every block between its definition and its last use, so that order would cost quadratic time.

use cranelift_codegen::cursor::{Cursor, FuncCursor};
use cranelift_codegen::ir::condcodes::{CondCode, IntCC};
use cranelift_codegen::ir::{Function, InstBuilder, InstructionData, Value};

/// Turns around each branch whose first target is the next block.
pub(super) fn follow_layout(function: &mut Function) {
    let mut cursor = FuncCursor::new(function);
    while let Some(block) = cursor.next_block() {
        let (layout, dfg) = (&cursor.func.layout, &cursor.func.dfg);
        let Some(branch) = layout.last_inst(block) else {
            continue;
        };
        let InstructionData::Brif {
            opcode,
            arg,
            blocks: [then, otherwise],
        } = dfg.insts[branch]
        else {
            continue;
        };
        if layout.next_block(block) == Some(then.block(&dfg.value_lists)) {
            cursor.goto_inst(branch);
            cursor.set_srcloc(cursor.func.srcloc(branch));
            let (arg, blocks) = (opposite(&mut cursor, arg), [otherwise, then]);
            cursor.func.dfg.insts[branch] = InstructionData::Brif {
                opcode,
                arg,
                blocks,
            };
        }
    }
}

fn opposite(cursor: &mut FuncCursor, condition: Value) -> Value {
    let dfg = &cursor.func.dfg;
    match dfg.value_def(condition).inst().map(|inst| dfg.insts[inst]) {
        Some(InstructionData::IntCompare {
            cond, args: [a, b], ..
        }) => cursor.ins().icmp(cond.complement(), a, b),
        _ => cursor.ins().icmp_imm_s(IntCC::Equal, condition, 0),
    }
}
