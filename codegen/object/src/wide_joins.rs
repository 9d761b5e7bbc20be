//! Passes the parameters of a block with very many predecessors through the stack.
//!
//! The backtracking allocator merges each argument with its parameter, and looks at all that it has
//! merged so far to do so. That is quadratic in the arms of a generated `switch`.

use cranelift_codegen::cursor::{Cursor, FuncCursor};
use cranelift_codegen::entity::SecondaryMap;
use cranelift_codegen::ir::types::I64;
use cranelift_codegen::ir::{
    Block, BlockArg, Function, Inst, InstBuilder, StackSlotData, StackSlotKind,
};

/// More edges than the dispatch of any interpreter has.
const MAX_EDGES: usize = 1000;

/// A branch, and the index of one of its destinations.
type Edge = (Inst, usize);

pub(super) fn spill(function: &mut Function) {
    if function.dfg.num_blocks() <= MAX_EDGES {
        return;
    }
    let mut incoming = SecondaryMap::<Block, Vec<Edge>>::new();
    let (layout, dfg) = (&function.layout, &function.dfg);
    for branch in layout.blocks().filter_map(|block| layout.last_inst(block)) {
        let calls = dfg.insts[branch].branch_destination(&dfg.jump_tables, &dfg.exception_tables);
        for (index, call) in calls.iter().enumerate() {
            if call.len(&dfg.value_lists) > 0 {
                incoming[call.block(&dfg.value_lists)].push((branch, index));
            }
        }
    }
    for (block, edges) in incoming.iter() {
        // The arguments of a call's edges may be its results, which do not exist before it.
        let is_plain = |&(branch, _): &Edge| !function.dfg.insts[branch].opcode().is_call();
        if edges.len() > MAX_EDGES && edges.iter().all(is_plain) {
            spill_parameters(function, block, edges);
        }
    }
}

fn spill_parameters(function: &mut Function, join: Block, edges: &[Edge]) {
    let mut cursor = FuncCursor::new(function).at_first_insertion_point(join);
    let parameters = cursor.func.dfg.detach_block_params(join);
    let parameters = parameters.as_slice(&cursor.func.dfg.value_lists).to_vec();
    let mut slots = Vec::new();
    for parameter in parameters {
        let ty = cursor.func.dfg.value_type(parameter);
        let align = ty.bytes().ilog2() as u8;
        let slot = StackSlotData::new(StackSlotKind::ExplicitSlot, ty.bytes(), align);
        let slot = cursor.func.create_sized_stack_slot(slot);
        let loaded = cursor.ins().stack_load(I64, ty, slot, 0);
        cursor.func.dfg.change_to_alias(parameter, loaded);
        slots.push(slot);
    }
    for &(branch, index) in edges {
        let (stores, dfg) = (cursor.func.dfg.make_block(), &mut cursor.func.dfg);
        let calls = dfg.insts[branch]
            .branch_destination_mut(&mut dfg.jump_tables, &mut dfg.exception_tables);
        let arguments: Vec<BlockArg> = calls[index].args(&dfg.value_lists).collect();
        calls[index].clear(&mut dfg.value_lists);
        calls[index].set_block(stores, &mut dfg.value_lists);

        cursor.func.layout.append_block(stores);
        cursor.goto_bottom(stores);
        for (argument, &slot) in arguments.iter().filter_map(BlockArg::as_value).zip(&slots) {
            cursor.ins().stack_store(I64, argument, slot, 0);
        }
        cursor.ins().jump(join, &[]);
    }
}
