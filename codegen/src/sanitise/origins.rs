//! What addresses are computed from, and whether they escape. Most accesses need no check.

use cranelift_codegen::ir::{DataFlowGraph, Inst, InstructionData, Opcode, StackSlot, Value};
use rustc_hash::FxHashSet;

/// An address that is further from its root counts as a root, and that one as escaped.
const MAX_STEPS: usize = 16;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Root {
    Slot(StackSlot),
    /// A parameter, or a result that is not an address moved along.
    Value(Value),
}

#[derive(Clone, Copy)]
pub(super) struct Origin {
    pub root: Root,
    /// The distance from the root, if it is constant.
    pub offset: Option<i64>,
}

pub(super) fn origin(dfg: &DataFlowGraph, address: Value) -> Origin {
    let definition = |value| Some(dfg.insts[dfg.value_def(value).inst()?]);
    let (mut value, mut offset) = (dfg.resolve_aliases(address), Some(0i64));
    for _ in 0..MAX_STEPS {
        match definition(value) {
            Some(InstructionData::StackAddr {
                stack_slot,
                offset: start,
                ..
            }) => {
                let offset = offset.and_then(|offset| offset.checked_add(start.into()));
                let root = Root::Slot(stack_slot);
                return Origin { root, offset };
            }
            Some(InstructionData::Binary {
                opcode: opcode @ (Opcode::Iadd | Opcode::Isub | Opcode::Band),
                args,
            }) => {
                let [base, step] = args.map(|arg| dfg.resolve_aliases(arg));
                offset = match (opcode, definition(step)) {
                    (Opcode::Iadd, Some(InstructionData::UnaryImm { imm, .. })) => {
                        offset.and_then(|offset| offset.checked_add(imm.bits()))
                    }
                    _ => None,
                };
                value = base;
            }
            _ => break,
        }
    }
    let root = Root::Value(value);
    Origin { root, offset }
}

/// The roots of the values that are used other than to load, to store or to compute an address.
pub(super) fn escaping(dfg: &DataFlowGraph, instructions: &[Inst]) -> FxHashSet<Root> {
    let mut escaping = FxHashSet::default();
    for &inst in instructions {
        for (position, value) in dfg.inst_values(inst).enumerate() {
            let root = origin(dfg, value).root;
            let stays = match (dfg.insts[inst], position) {
                (InstructionData::Load { .. } | InstructionData::IntCompare { .. }, _) => true,
                (InstructionData::Store { .. }, 1) => true,
                (InstructionData::Binary { .. }, 0) => {
                    origin(dfg, dfg.first_result(inst)).root == root
                }
                _ => false,
            };
            escaping.extend((!stays).then_some(root));
        }
    }
    escaping
}
