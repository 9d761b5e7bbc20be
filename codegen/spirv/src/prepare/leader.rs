//! Turns the code of a group's leader into code that the whole group runs.
//!
//! Barriers need uniform control flow, so the others cannot wait in a loop of their own. The leader
//! becomes a coroutine inside a loop that all of them share:
//!
//! ```text
//! loop {
//!     if local_id == 0 { resume; run to the next team call or the end; post it in the mailbox }
//!     barrier
//!     match mailbox { the end => return, a call => make it }
//!     barrier
//! }
//! ```

use cranelift_codegen::cursor::{Cursor, FuncCursor};
use cranelift_codegen::dominator_tree::DominatorTree;
use cranelift_codegen::flowgraph::ControlFlowGraph;
use cranelift_codegen::ir::types::{I32, I64};
use cranelift_codegen::ir::{
    Block, Function, Inst, InstBuilder, InstructionData, JumpTableData, MemFlagsData, Opcode,
    Value, ValueDef,
};
use rustc_hash::FxHashMap;

use super::output::{new_block, new_slot};
use crate::intrinsic::Intrinsic;
use crate::names::{Callee, Symbol, instructions};
use crate::spaces::Extent;

/// The mailbox is a row of cells of this size: the number of the call, then its arguments.
const CELL: i64 = 8;

/// Rewrites a flattened leader, and adds the team memory that it needs to `shared`. Tells whether
/// it has any work for the others.
pub fn share_with_team(function: &mut Function, shared: &mut Vec<Extent>) -> bool {
    function.dfg.resolve_all_aliases();
    let is_team_call = |&inst: &Inst| match function.dfg.insts[inst] {
        InstructionData::Call { func_ref, .. } => {
            matches!(Callee::of(function, func_ref), Callee::Declared(_))
        }
        _ => false,
    };
    let calls: Vec<_> = instructions(function).filter(is_team_call).collect();
    let is_return = |&inst: &Inst| function.dfg.insts[inst].opcode() == Opcode::Return;
    let returns: Vec<_> = instructions(function).filter(is_return).collect();
    let (entry, start) = split_entry(function);
    let done = new_block(function, &[]);
    at_end(function, done).ins().return_(&[]);
    if calls.is_empty() {
        branch_on_leader(function, entry, start, done);
        return false;
    }

    share_slots(function, shared);
    let most_arguments = calls.iter().map(|&call| function.dfg.inst_args(call).len());
    let size = (most_arguments.max().unwrap_or(0) as u64 + 1) * CELL as u64;
    let mailbox = add_shared(shared, Extent { size, align: 8 });
    let top = new_block(function, &[I32]);
    let [resume, meet] = [(); 2].map(|()| new_block(function, &[]));
    let rendezvous = Rendezvous { mailbox, top, meet };
    rendezvous.repeat(&mut at_end(function, entry), 0);
    branch_on_leader(function, top, resume, meet);
    for inst in returns {
        rendezvous.suspend_at(function, inst, 0);
    }
    let (mut resumptions, mut jobs) = (vec![start], vec![done]);
    for (number, &call) in (1..).zip(&calls) {
        let (resumption, job) = rendezvous.hand_over(function, call, number);
        resumptions.push(resumption);
        jobs.push(job);
    }
    let state = function.dfg.block_params(top)[0];
    switch(&mut at_end(function, resume), state, &resumptions);
    let mut cursor = at_end(function, meet);
    barrier(&mut cursor);
    let cell = mailbox.address(&mut cursor, 0);
    let posted = cursor.ins().load(I32, MemFlagsData::trusted(), cell, 0);
    switch(&mut cursor, posted, &jobs);
    keep_values_across_calls(function);
    true
}

struct Rendezvous {
    mailbox: Symbol,
    /// The loop's header, whose parameter says where the leader resumes.
    top: Block,
    /// Where the leader joins the others.
    meet: Block,
}

impl Rendezvous {
    /// Moves `call` to a block for the whole group. Gives where the leader resumes, and that block.
    fn hand_over(&self, function: &mut Function, call: Inst, number: i64) -> (Block, Block) {
        let resumption = function.dfg.make_block();
        let following = function.layout.next_inst(call);
        (function.layout).split_block(resumption, following.expect("a call ends no block"));
        let job = new_block(function, &[]);
        barrier(&mut at_end(function, job));
        self.repeat(&mut at_end(function, job), number);
        let last_barrier = function.layout.first_inst(job).expect("it was just added");

        for (index, arg) in function
            .dfg
            .inst_args(call)
            .to_vec()
            .into_iter()
            .enumerate()
        {
            let mut cursor = FuncCursor::new(function).at_inst(last_barrier);
            let received = recompute(&mut cursor, arg).unwrap_or_else(|| {
                let offset = (index as i64 + 1) * CELL;
                let cell = self.mailbox.address(&mut cursor, offset);
                let ty = cursor.func.dfg.value_type(arg);
                let received = cursor.ins().load(ty, MemFlagsData::trusted(), cell, 0);
                cursor.goto_inst(call);
                let cell = self.mailbox.address(&mut cursor, offset);
                cursor.ins().store(MemFlagsData::trusted(), arg, cell, 0);
                received
            });
            function.dfg.inst_args_mut(call)[index] = received;
        }
        self.suspend_at(function, call, number);
        function.layout.insert_inst(call, last_barrier);
        (resumption, job)
    }

    /// Takes `last` off the end of its block, and posts `number` there instead.
    fn suspend_at(&self, function: &mut Function, last: Inst, number: i64) {
        let mut cursor = FuncCursor::new(function).at_inst(last);
        cursor.remove_inst();
        let number = cursor.ins().iconst(I32, number);
        let cell = self.mailbox.address(&mut cursor, 0);
        cursor.ins().store(MemFlagsData::trusted(), number, cell, 0);
        cursor.ins().jump(self.meet, &[]);
    }

    fn repeat(&self, cursor: &mut FuncCursor, state: i64) {
        let state = cursor.ins().iconst(I32, state);
        cursor.ins().jump(self.top, &[state.into()]);
    }
}

/// Leaves the entry block empty. Gives it, and the block that now has its instructions.
fn split_entry(function: &mut Function) -> (Block, Block) {
    let entry = function.layout.entry_block().expect("it has a body");
    let first = function.layout.first_inst(entry).expect("it has an end");
    let start = function.dfg.make_block();
    function.layout.split_block(start, first);
    (entry, start)
}

/// Moves the stack slots to team memory, where the others can follow pointers to them.
fn share_slots(function: &mut Function, shared: &mut Vec<Extent>) {
    let mut symbols = FxHashMap::default();
    for inst in instructions(function).collect::<Vec<_>>() {
        if let InstructionData::StackAddr {
            stack_slot, offset, ..
        } = function.dfg.insts[inst]
        {
            let extent = Extent::of_slot(&function.sized_stack_slots[stack_slot]);
            let symbol = symbols.entry(stack_slot);
            let symbol = *symbol.or_insert_with(|| add_shared(shared, extent));
            let start = symbol.address(&mut FuncCursor::new(function).at_inst(inst), 0);
            let offset =
                (FuncCursor::new(function).at_inst(inst).ins()).iconst(I64, i64::from(offset));
            function.replace(inst).iadd(start, offset);
        }
    }
}

fn add_shared(shared: &mut Vec<Extent>, extent: Extent) -> Symbol {
    shared.push(extent);
    Symbol::Shared(shared.len() as u32 - 1)
}

/// `value` at the cursor, if it is a constant, a symbol, a parameter of the kernel, or a short sum
/// of those. Unlike what has been through memory, it still shows where it points.
fn recompute(cursor: &mut FuncCursor, value: Value) -> Option<Value> {
    fn within(cursor: &mut FuncCursor, value: Value, depth: u32) -> Option<Value> {
        let inst = match cursor.func.dfg.value_def(value) {
            ValueDef::Param(block, _) => {
                return (cursor.func.layout.entry_block() == Some(block)).then_some(value);
            }
            definition => definition.inst()?,
        };
        use Opcode::{F32const, F64const, Iadd, Iconst, SymbolValue};
        let opcode = cursor.func.dfg.insts[inst].opcode();
        if depth == 0 || !matches!(opcode, Iconst | F32const | F64const | SymbolValue | Iadd) {
            return None;
        }
        let mut args = cursor.func.dfg.inst_args(inst).to_vec();
        for arg in &mut args {
            *arg = within(cursor, *arg, depth - 1)?;
        }
        let copy = cursor.func.dfg.clone_inst(inst);
        cursor.func.dfg.inst_args_mut(copy).copy_from_slice(&args);
        cursor.insert_inst(copy);
        Some(cursor.func.dfg.first_result(copy))
    }
    within(cursor, value, 4)
}

/// Resuming passes by definitions, which then do not dominate their uses. Those values go through
/// private slots, for the optimiser to promote again.
fn keep_values_across_calls(function: &mut Function) {
    let flow = ControlFlowGraph::with_function(function);
    let dominators = DominatorTree::with_function(function, &flow);
    let mut slots = FxHashMap::default();
    for inst in instructions(function).collect::<Vec<_>>() {
        let block = function.layout.inst_block(inst).expect("it is laid out");
        let mut operands: Vec<_> = function.dfg.inst_values(inst).collect();
        for operand in &mut operands {
            let (value, ty) = (*operand, function.dfg.value_type(*operand));
            let definition = function.dfg.value_def(value);
            let home = match definition.inst() {
                Some(source) => function.layout.inst_block(source).expect("it is laid out"),
                None => definition.unwrap_block(),
            };
            if dominators.block_dominates(home, block) {
                continue;
            }
            let mut cursor = FuncCursor::new(function).at_inst(inst);
            *operand = recompute(&mut cursor, value).unwrap_or_else(|| {
                let slot = *slots.entry(value).or_insert_with(|| {
                    let size = ty.bytes().into();
                    let slot = new_slot(cursor.func, Extent { size, align: size });
                    match definition.inst() {
                        Some(source) => cursor.goto_after_inst(source),
                        None => cursor.goto_first_insertion_point(home),
                    }
                    cursor.ins().stack_store(I64, value, slot, 0);
                    slot
                });
                cursor.goto_inst(inst);
                cursor.ins().stack_load(I64, ty, slot, 0)
            });
        }
        (function.dfg).overwrite_inst_values(inst, operands.into_iter());
    }
}

fn branch_on_leader(function: &mut Function, block: Block, leader: Block, others: Block) {
    let mut cursor = at_end(function, block);
    let id = Callee::Intrinsic(Intrinsic::LocalId).call(&mut cursor, &[], &[I32])[0];
    cursor.ins().brif(id, others, &[], leader, &[]);
}

/// Goes to the block at `index`, which is known to be in range.
fn switch(cursor: &mut FuncCursor, index: Value, targets: &[Block]) {
    let dfg = &mut cursor.func.dfg;
    let calls: Vec<_> = targets.iter().map(|&to| dfg.block_call(to, &[])).collect();
    let (&last, others) = calls.split_last().expect("there is a target");
    let table = (cursor.func).create_jump_table(JumpTableData::new(last, others));
    cursor.ins().br_table(index, table);
}

fn barrier(cursor: &mut FuncCursor) {
    Callee::Intrinsic(Intrinsic::Barrier).call(cursor, &[], &[]);
}

fn at_end(function: &mut Function, block: Block) -> FuncCursor<'_> {
    FuncCursor::new(function).at_bottom(block)
}
