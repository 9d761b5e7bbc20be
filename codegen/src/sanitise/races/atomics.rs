//! Atomic operations, which ThreadSanitizer performs itself so that it sees their order.

use cranelift_codegen::ir::types::I32;
use cranelift_codegen::ir::{
    AtomicRmwOp, Inst, InstBuilder, InstructionData, MemFlagsData, Opcode, Value,
};
use cranelift_module::ModuleResult;

use super::{ACQUIRE, RELEASE};
use crate::sanitise::accesses::{Size, accesses, callee_name};
use crate::sanitise::patcher::Patcher;

/// C11's `memory_order_seq_cst`.
const SEQ_CST: i64 = 5;

/// libatomic's routines for objects of any size. Each takes the size, then the object.
const GENERIC: [&str; 4] = [
    "__atomic_load",
    "__atomic_store",
    "__atomic_exchange",
    "__atomic_compare_exchange",
];

/// Instruments `inst` if it is an atomic operation, and tells whether it is one.
pub(super) fn hand_over(patcher: &mut Patcher<'_>, inst: Inst) -> ModuleResult<bool> {
    if is_atomic(patcher, inst) {
        replace(patcher, inst)?;
    } else if callee_name(patcher, inst).is_some_and(|name| GENERIC.contains(&name))
        && let &[_, object, ..] = patcher.cursor.func.dfg.inst_args(inst)
    {
        order_around(patcher, inst, object)?;
    } else {
        return Ok(false);
    }
    Ok(true)
}

fn is_atomic(patcher: &Patcher<'_>, inst: Inst) -> bool {
    let (dfg, layout) = (&patcher.cursor.func.dfg, &patcher.cursor.func.layout);
    let is_point =
        |at: Option<Inst>| at.is_some_and(|at| dfg.insts[at].opcode() == Opcode::SequencePoint);
    match dfg.insts[inst].opcode() {
        Opcode::AtomicLoad | Opcode::AtomicStore | Opcode::AtomicRmw | Opcode::AtomicCas => true,
        // This is how the emitter writes a releasing store for x86-64.
        Opcode::Store => {
            dfg.insts[inst].memflags_data(dfg) == Some(MemFlagsData::trusted())
                && dfg.value_type(dfg.inst_args(inst)[0]).is_int()
                && is_point(layout.prev_inst(inst))
                && is_point(layout.next_inst(inst))
        }
        _ => false,
    }
}

fn replace(patcher: &mut Patcher<'_>, inst: Inst) -> ModuleResult<()> {
    let access = accesses(patcher, inst)[0];
    let (address, order) = (
        access.address(patcher),
        patcher.cursor.ins().iconst(I32, SEQ_CST),
    );
    let dfg = &patcher.cursor.func.dfg;
    let (operation, arguments) = match dfg.insts[inst] {
        InstructionData::AtomicRmw { op, args, .. } => {
            let operation = match op {
                AtomicRmwOp::Add => "fetch_add",
                AtomicRmwOp::Sub => "fetch_sub",
                AtomicRmwOp::And => "fetch_and",
                AtomicRmwOp::Nand => "fetch_nand",
                AtomicRmwOp::Or => "fetch_or",
                AtomicRmwOp::Xor => "fetch_xor",
                AtomicRmwOp::Xchg => "exchange",
                _ => return order_around(patcher, inst, address),
            };
            (operation, vec![address, args[1], order])
        }
        InstructionData::AtomicCas { args, .. } => (
            "compare_exchange_val",
            vec![address, args[1], args[2], order, order],
        ),
        _ if access.is_write => ("store", vec![address, dfg.inst_args(inst)[0], order]),
        _ => ("load", vec![address, order]),
    };
    match access.size {
        Size::Fixed(size @ ..=8) => {
            let name = format!("__tsan_atomic{}_{operation}", size * 8);
            patcher.replace(inst, &name, &arguments)
        }
        _ => order_around(patcher, inst, address),
    }
}

/// Reports the ordering of an atomic operation that the runtime cannot perform itself.
fn order_around(patcher: &mut Patcher<'_>, inst: Inst, address: Value) -> ModuleResult<()> {
    patcher.call(RELEASE, &[address])?;
    patcher.after(inst);
    patcher.call(ACQUIRE, &[address])
}
