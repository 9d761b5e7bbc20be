//! Barriers, and leaving out those that nothing can observe.

use cranelift_codegen::entity::EntityRef;
use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::I32;
use cranelift_codegen::ir::{Function, Inst, InstBuilder, InstructionData, Opcode, Value};
use forklift_abi::flags::IdentFlags;

use super::Emitter;
use super::ir::{CACHE_LINE, POINTER, WORD};
use super::lowering::Broadcast;
use crate::Construct;
use crate::error::Result;

/// Whether an instruction only computes a value from its operands.
fn is_inert(function: &Function, inst: Inst) -> bool {
    let opcode = function.dfg.insts[inst].opcode();
    !(opcode.can_load()
        || opcode.can_store()
        || opcode.can_trap()
        || opcode.is_call()
        || opcode.is_terminator()
        || opcode.other_side_effects())
}

/// The first instruction after `inst` in its block that is not inert.
fn next_effect(function: &Function, inst: Option<Inst>) -> Option<Inst> {
    std::iter::successors(inst, |&inst| function.layout.next_inst(inst))
        .find(|&inst| !is_inert(function, inst))
}

/// Whether the function does nothing between `inst` and its return.
fn is_last_effect(function: &Function, inst: Inst) -> bool {
    let mut next = function.layout.next_inst(inst);
    // The jumps may go round in a circle.
    for _ in 0..function.dfg.num_blocks() {
        match next_effect(function, next).map(|inst| function.dfg.insts[inst]) {
            Some(InstructionData::Jump { destination, .. }) => {
                next = (function.layout).first_inst(destination.block(&function.dfg.value_lists));
            }
            other => return other.is_some_and(|inst| inst.opcode() == Opcode::Return),
        }
    }
    false
}

impl Emitter<'_, '_> {
    /// Waits until every thread of the team is here and every task of the team is done.
    ///
    /// ```
    /// # fn example(omp: &mut forklift_codegen::Emitter) -> Result<(), forklift_codegen::Error> {
    /// // Each thread writes its part.
    /// omp.barrier()?;
    /// // Each thread may read all parts.
    /// # Ok(()) }
    /// ```
    pub fn barrier(&mut self) -> Result<()> {
        self.admit(Construct::Barrier)?;
        self.team_barrier(IdentFlags::BARRIER_EXPLICIT)
    }

    /// A barrier that the source does not spell out, which is how tools see it.
    pub fn implicit_barrier(&mut self) -> Result<()> {
        self.admit(Construct::Barrier)?;
        self.team_barrier(IdentFlags::BARRIER_IMPLICIT)
    }

    /// Orders all the thread's earlier memory accesses before all its later ones.
    pub fn flush(&mut self) -> Result<()> {
        self.admit(Construct::Flush)?;
        self.primitives().fence(self)
    }

    /// A barrier, which in a cancellable or fallible team is also a way out.
    pub(super) fn team_barrier(&mut self, kind: IdentFlags) -> Result<()> {
        self.reclaim_shares()?;
        if self.team().is_some_and(|team| team.is_cancellable) {
            return self.cancellation_barrier(kind, true);
        }
        if let Some(fallible) = self.fallible() {
            return self.failure_barrier(fallible, kind);
        }
        if self.is_traced() || !self.follows_barrier() {
            let wait = self.primitives().barrier(self, kind)?;
            self.state.barriers.extend(wait);
        }
        self.state.in_step_at = self.builder.func.dfg.num_insts();
        Ok(())
    }

    /// Whether the threads have done no work and no waiting since the fork or the last barrier, as
    /// far as the code so far shows.
    pub(super) fn is_in_step(&self) -> bool {
        let dfg = &self.builder.func.dfg;
        let since = (self.state.in_step_at..dfg.num_insts()).map(Inst::new);
        let mut opcodes = since.map(|inst| dfg.insts[inst].opcode());
        opcodes.all(|opcode| {
            opcode.is_branch()
                || !(opcode.can_store() || opcode.other_side_effects() || opcode.is_call())
        })
    }

    fn follows_barrier(&self) -> bool {
        let function = &*self.builder.func;
        let insts = self
            .builder
            .current_block()
            .map(|block| function.layout.block_insts(block));
        let last_effect =
            insts.and_then(|mut insts| insts.rfind(|&inst| !is_inert(function, inst)));
        last_effect.is_some_and(|inst| self.state.barriers.last() == Some(&inst))
    }

    /// Leaves the barriers at the end of a team's body to the one that joins the team.
    ///
    /// The body has returned by then, while tasks and slower threads may still run. So it must
    /// have nothing in its frame that they could reach, which a combined body promises.
    pub(super) fn drop_last_barriers(&mut self, is_combined: bool) {
        let is_traced = self.is_traced();
        let function = &mut *self.builder.func;
        let slots = function.sized_stack_slots.len() + function.dynamic_stack_slots.len();
        if !is_combined && (is_traced || slots > self.state.private_slots) {
            return;
        }
        while let Some(barrier) = self.state.barriers.pop() {
            if is_last_effect(function, barrier) {
                function.layout.remove_inst(barrier);
            }
        }
    }

    /// Waits for the team, and gives all its threads the address of the same zeroed word. It lies
    /// in the primary thread's frame, so a barrier must follow its last use.
    pub(super) fn share_word(&mut self) -> Result<Value> {
        let padded = self.shared_slot(CACHE_LINE + WORD, WORD);
        let own = self.ins().iadd_imm_s(padded, CACHE_LINE as i64 / 2);
        self.store_constant(POINTER, 0, own, 0);
        let list = self.spill(&[own]);
        let copy = self.helper("share", [POINTER; 2], |helper, [to, from]| {
            let address = helper.load(POINTER, from, 0);
            helper.store(address, to, 0);
            Ok(())
        })?;
        let member = self.member()?;
        let is_primary = self.ins().icmp_imm_s(IntCC::Equal, member, 0);
        let is_source = self.ins().uextend(I32, is_primary);
        let broadcast = Broadcast {
            list,
            size: WORD,
            copy,
            is_source,
        };
        self.primitives().broadcast(self, broadcast)?;
        Ok(self.load(POINTER, list, 0))
    }
}
