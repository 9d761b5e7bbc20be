//! Finding loops in which a thread waits for another.
//!
//! Lanes in lockstep run one side of a branch to its end before the other, so such a loop may wait
//! for ever. It is known by doing nothing but poll: it reads or swaps the same places each time, at
//! least one of them atomically, through `volatile` or behind a fence.

use cranelift_codegen::dominator_tree::DominatorTree;
use cranelift_codegen::flowgraph::ControlFlowGraph;
use cranelift_codegen::ir::{AtomicRmwOp, Function, Inst, Opcode, Value, ValueDef};
use cranelift_codegen::loop_analysis::{Loop, LoopAnalysis};

use super::names::instructions;

/// How far back an operand is followed.
const MOST_STEPS: u32 = 6;

pub fn spins(function: &Function) -> bool {
    if !instructions(function).any(|inst| synchronises(function, inst)) {
        return false;
    }
    let flow = ControlFlowGraph::with_function(function);
    let mut loops = LoopAnalysis::new();
    loops.compute(
        function,
        &flow,
        &DominatorTree::with_function(function, &flow),
    );
    loops.loops().any(|id| {
        Body {
            function,
            loops: &loops,
            id,
        }
        .only_polls()
    })
}

fn synchronises(function: &Function, inst: Inst) -> bool {
    use Opcode::{AtomicCas, AtomicLoad, AtomicRmw, Fence, SequencePoint};
    let opcode = function.dfg.insts[inst].opcode();
    matches!(
        opcode,
        AtomicLoad | AtomicCas | AtomicRmw | Fence | SequencePoint
    )
}

struct Body<'a> {
    function: &'a Function,
    loops: &'a LoopAnalysis,
    id: Loop,
}

impl Body<'_> {
    fn only_polls(&self) -> bool {
        let (dfg, layout) = (&self.function.dfg, &self.function.layout);
        let blocks = || {
            layout
                .blocks()
                .filter(|&it| self.loops.is_in_loop(it, self.id))
        };
        let body = || blocks().flat_map(|block| layout.block_insts(block));
        let is_idle = |inst: Inst| {
            let (data, args) = (dfg.insts[inst], dfg.inst_args(inst));
            let repeats = || args.iter().all(|&arg| self.is_invariant(arg, MOST_STEPS));
            match data.opcode() {
                Opcode::Fence | Opcode::SequencePoint => true,
                Opcode::AtomicRmw => data.atomic_rmw_op() == Some(AtomicRmwOp::Xchg) && repeats(),
                Opcode::AtomicLoad | Opcode::AtomicCas => repeats(),
                opcode if opcode.can_store() || opcode.is_call() => false,
                opcode => !opcode.can_load() || repeats(),
            }
        };
        body().any(|inst| synchronises(self.function, inst)) && body().all(is_idle)
    }

    /// Nothing in the loop stores, so a plain load gives the same each time too.
    fn is_invariant(&self, value: Value, steps: u32) -> bool {
        let (dfg, layout) = (&self.function.dfg, &self.function.layout);
        match dfg.value_def(value) {
            ValueDef::Param(block, _) => !self.loops.is_in_loop(block, self.id),
            ValueDef::Result(inst, _) => {
                let block = layout.inst_block(inst);
                let mut args = dfg.inst_args(inst).iter();
                !block.is_some_and(|it| self.loops.is_in_loop(it, self.id))
                    || steps > 0
                        && !synchronises(self.function, inst)
                        && args.all(|&arg| self.is_invariant(arg, steps - 1))
            }
            ValueDef::Union(..) => false,
        }
    }
}
