//! Keeps an interpreter's state in registers, on x86-64.
//!
//! The program counter and its like are live throughout the dispatch loop, so they need the five
//! registers that calls preserve. Cranelift's allocator takes such a register away for any shorter
//! range that crosses a call, or that an instruction wants in a fixed register. After two such
//! splits it gives up, and the value lives on the stack in every handler.
//!
//! So the finished CLIF is changed to leave it no reason. The shorter ranges wait out calls in stack
//! slots, and operands with fixed registers are copies.

mod liveness;

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::collections::binary_heap::PeekMut;

use cranelift_codegen::cursor::{Cursor, FuncCursor};
use cranelift_codegen::entity::SecondaryMap;
use cranelift_codegen::ir::types::{I32, I64};
use cranelift_codegen::ir::{
    Function, Inst, InstBuilder, MemFlagsData, Opcode, StackSlot, StackSlotData, StackSlotKind,
    Value, ValueDef,
};
use smallvec::SmallVec;

use crate::analysis::cfg::Cfg;
use crate::analysis::nest::Nest;
use crate::graph::{Exit, Graph};
use crate::module::instructions;
use liveness::{Crossing, Liveness, Point};

const MIN_HANDLERS: usize = 12;

/// Whether a large jump table lies in a loop.
pub fn has_dispatch_loop(graph: &Graph, cfg: &Cfg, nest: &Nest) -> bool {
    let mut blocks = cfg
        .order
        .iter()
        .map(|&block| (&graph[block], nest.depth(block)));
    graph.target.is_x86
        && graph.handlers.is_empty()
        && blocks.any(|(data, depth)| {
            data.exit == Exit::Table && data.edges.len() > MIN_HANDLERS && depth > 0
        })
}

pub fn protect_state(function: &mut Function) {
    let Some(liveness) = Liveness::new(function) else {
        return;
    };
    if liveness.calls == 0 {
        return;
    }
    // The allocator joins block arguments with their parameters, so such a web counts as one value.
    let webs = Webs::new(function);
    let mut crossed = SecondaryMap::<Value, usize>::new();
    for crossing in &liveness.crossings {
        crossed[webs.leader(crossing.value)] += crossing.calls;
    }
    let is_state = |value| crossed[webs.leader(value)] * 3 > liveness.calls;
    let mut passing: Vec<&Crossing> = liveness.crossings.iter().collect();
    passing.retain(|crossing| !is_state(crossing.value));
    wait_in_slots(function, passing);
    for inst in instructions(function).collect::<Vec<_>>() {
        copy_fixed_operands(function, inst, |value| {
            is_state(value) || webs.is_joined[value]
        });
    }
    let entry = function.layout.entry_block().expect("it has a body");
    let mut arguments = function.dfg.block_params(entry).to_vec();
    arguments.retain(|&value| is_state(value) && is_word(function, value));
    for value in arguments {
        let ty = function.dfg.value_type(value);
        let incoming = function.dfg.replace_block_param(value, ty);
        let mut cursor = FuncCursor::new(function).at_first_insertion_point(entry);
        copy_into(&mut cursor, incoming, Some(value));
    }
}

fn is_word(function: &Function, value: Value) -> bool {
    matches!(function.dfg.value_type(value), I32 | I64)
}

/// Whether it is written anew for each use, and so takes no register in between.
fn is_constant(function: &Function, value: Value) -> bool {
    let opcode = (function.dfg.value_def(value).inst()).map(|it| function.dfg.insts[it].opcode());
    matches!(
        opcode,
        Some(Opcode::Iconst | Opcode::StackAddr | Opcode::Icmp | Opcode::Fcmp)
    )
}

/// A union-find structure over values.
#[derive(Default)]
struct Webs {
    parents: SecondaryMap<Value, Option<Value>>,
    is_joined: SecondaryMap<Value, bool>,
}

impl Webs {
    fn new(function: &Function) -> Self {
        let (dfg, layout, mut webs) = (&function.dfg, &function.layout, Self::default());
        for branch in layout.blocks().filter_map(|block| layout.last_inst(block)) {
            for edge in
                dfg.insts[branch].branch_destination(&dfg.jump_tables, &dfg.exception_tables)
            {
                let args = edge.args(&dfg.value_lists).filter_map(|arg| arg.as_value());
                for (arg, &param) in args.zip(dfg.block_params(edge.block(&dfg.value_lists))) {
                    webs.join(arg, param);
                }
            }
        }
        webs
    }

    fn leader(&self, value: Value) -> Value {
        let chain = std::iter::successors(Some(value), |&it| self.parents[it]);
        chain.last().unwrap_or(value)
    }

    fn join(&mut self, a: Value, b: Value) {
        let leaders = [self.leader(a), self.leader(b)];
        let leader = leaders[0].min(leaders[1]);
        for value in [a, b, leaders[0], leaders[1]] {
            self.parents[value] = Some(leader).filter(|_| value != leader);
            self.is_joined[value] = true;
        }
    }
}

/// Stores each value where it is defined, and reloads it for the uses that may follow a call.
fn wait_in_slots(function: &mut Function, mut crossings: Vec<&Crossing>) {
    crossings.sort_by_key(|crossing| *crossing.span.start());
    // The slots, by the last point at which they are taken.
    let mut slots: BinaryHeap<(Reverse<Point>, StackSlot)> = BinaryHeap::new();
    for Crossing {
        value,
        span,
        late_uses,
        ..
    } in crossings
    {
        let free = (slots.peek_mut()).filter(|soonest| soonest.0.0 < *span.start());
        let slot = free.map(PeekMut::pop).map(|(_, slot)| slot);
        let slot = slot.unwrap_or_else(|| {
            function.create_sized_stack_slot(StackSlotData::new(StackSlotKind::ExplicitSlot, 8, 3))
        });
        slots.push((Reverse(*span.end()), slot));
        let ty = function.dfg.value_type(*value);
        let mut cursor = FuncCursor::new(function);
        for uses in late_uses {
            cursor.goto_inst(uses[0]);
            cursor.use_srcloc(uses[0]);
            let reloaded = cursor.ins().stack_load(I64, ty, slot, 0);
            let swap = |used| if used == *value { reloaded } else { used };
            uses.iter()
                .for_each(|&inst| cursor.func.dfg.map_inst_values(inst, swap));
        }
        match cursor.func.dfg.value_def(*value) {
            ValueDef::Param(block, _) => cursor.goto_first_insertion_point(block),
            definition => cursor.goto_after_inst(definition.unwrap_inst()),
        }
        cursor.use_srcloc(
            cursor
                .current_inst()
                .expect("a block ends with a terminator"),
        );
        cursor.ins().stack_store(I64, *value, slot, 0);
    }
}

/// `is_shared` tells the results whose registers other values would share.
fn copy_fixed_operands(function: &mut Function, inst: Inst, is_shared: impl Fn(Value) -> bool) {
    use Opcode::*;
    let (operands, has_fixed_results) = match function.dfg.insts[inst].opcode() {
        Call | CallIndirect | Return => (0..function.dfg.inst_args(inst).len(), true),
        Udiv | Sdiv | Urem | Srem | Umulhi | Smulhi => (0..2, true),
        Ishl | Ushr | Sshr | Rotl | Rotr => (1..2, false),
        _ => return,
    };
    let mut cursor = FuncCursor::new(function).at_inst(inst);
    cursor.use_srcloc(inst);
    for index in operands {
        let operand = cursor.func.dfg.inst_args(inst)[index];
        if is_word(cursor.func, operand) && needs_copy(cursor.func, operand, &is_shared) {
            cursor.func.dfg.inst_args_mut(inst)[index] = copy_into(&mut cursor, operand, None);
        }
    }
    let results = SmallVec::<[Value; 2]>::from_slice(cursor.func.dfg.inst_results(inst));
    for result in results {
        if has_fixed_results && is_word(cursor.func, result) && is_shared(result) {
            let ty = cursor.func.dfg.value_type(result);
            let fixed = cursor.func.dfg.replace_result(result, ty);
            cursor.goto_after_inst(inst);
            copy_into(&mut cursor, fixed, Some(result));
        }
    }
}

/// Most arithmetic overwrites its first operand, and so shares a register with it.
fn needs_copy(function: &Function, value: Value, is_shared: impl Fn(Value) -> bool) -> bool {
    let opcode = (function.dfg.value_def(value).inst()).map(|it| function.dfg.insts[it].opcode());
    let has_own_register = opcode.is_some_and(|it| it.can_load() || it == Opcode::Iadd);
    !is_constant(function, value) && (is_shared(value) || !has_own_register)
}

/// A copy that the allocator does not join with its source: a sum is a `lea`, whose result has a
/// register of its own. It defines `result`, if that is given.
fn copy_into(cursor: &mut FuncCursor, source: Value, result: Option<Value>) -> Value {
    let ty = cursor.func.dfg.value_type(source);
    // Without the cast, Cranelift would merge this sum with one that gave the source.
    let concealed = cursor.ins().bitcast(ty, MemFlagsData::new(), source);
    let zero = cursor.ins().iconst(ty, 0);
    cursor.ins().with_results([result]).iadd(concealed, zero)
}
