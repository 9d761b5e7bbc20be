//! Calls, and inlining those that the module's plan chose.

use cranelift_codegen::ir::types::I64;
use cranelift_codegen::ir::{
    ArgumentPurpose, ExternalName, Inst, InstructionData, LibCall, StackSlotData, StackSlotKind,
};

use super::{Importer, Site};
use crate::graph::{CallTarget, Ids, Op};
use crate::hints::{Assume, Callee, Definition};
use crate::module::function_named;
use crate::scalar::builtins;

impl<'a> Importer<'a, '_> {
    pub(super) fn call(&mut self, inst: Inst, mut args: Ids) {
        let optimiser = self.shared.optimiser;
        if let Some(callee) = optimiser.inlining.body_for(self.definition.id, inst) {
            return self.inline(inst, callee, args);
        }
        // A collector may run in the call, and move what the stack map names.
        let callee = match self.add_stack_map(inst, &mut args) {
            true => Callee::Unknown,
            false => self.effects(inst),
        };
        if callee == Callee::NoReturn {
            self.shared.graph[self.current].cold = true;
        }
        let target = self.call_target(inst);
        self.pin(inst, Op::Call(target, callee), &args);
    }

    pub(super) fn call_target(&mut self, inst: Inst) -> CallTarget {
        let dfg = &self.function.dfg;
        match dfg.insts[inst] {
            InstructionData::Call { func_ref, .. } | InstructionData::TryCall { func_ref, .. } => {
                CallTarget::Direct(self.function_ref(func_ref))
            }
            _ => {
                let signature = dfg.call_signature(inst).expect("a call has a signature");
                CallTarget::Indirect(self.signature(signature))
            }
        }
    }

    /// Makes operands of the slots that the call's stack map names, so that they escape. Returns
    /// whether there is a map.
    pub(super) fn add_stack_map(&mut self, inst: Inst, args: &mut Ids) -> bool {
        let entries = self.function.dfg.user_stack_map_entries(inst);
        for entry in entries.unwrap_or_default() {
            let address = self.slot_address(entry.slot, entry.offset.into());
            self.graph().references.insert(address, entry.ty);
            args.push(address);
        }
        entries.is_some()
    }

    fn effects(&self, inst: Inst) -> Callee {
        let dfg = &self.function.dfg;
        let InstructionData::Call { func_ref, .. } = dfg.insts[inst] else {
            return Callee::Unknown;
        };
        let callee = match &dfg.ext_funcs[func_ref].name {
            ExternalName::LibCall(LibCall::Memcpy) => Callee::Memcpy,
            ExternalName::LibCall(LibCall::Memmove) => Callee::Memmove,
            ExternalName::LibCall(LibCall::Memset) => Callee::Memset,
            ExternalName::LibCall(LibCall::Memcmp) => Callee::Pure,
            name => function_named(self.function, name).map_or(Callee::Unknown, |id| {
                self.shared.optimiser.symbols.callees[id]
            }),
        };
        match callee {
            // Even a function that only computes does so in the floating-point environment.
            Callee::Math | Callee::Sqrt | Callee::Pow | Callee::Const | Callee::Pure
                if self.is_strict() =>
            {
                Callee::Unknown
            }
            Callee::Math if self.assumes(Assume::NO_ERRNO) => Callee::Const,
            callee => callee,
        }
    }

    fn inline(&mut self, inst: Inst, callee: &'a Definition, mut args: Ids) {
        let dfg = &self.function.dfg;
        let graph = &mut self.shared.graph;
        for (param, arg) in callee.function.signature.params.iter().zip(&mut args) {
            if let ArgumentPurpose::StructArgument(size) = param.purpose {
                let data = StackSlotData::new(StackSlotKind::ExplicitSlot, size, 4);
                let slot = graph.slots.push(data);
                let copy = graph.node(Op::Slot(slot), I64, &[]);
                builtins::copy(graph, self.current, copy, *arg, size.into());
                *arg = copy;
            }
        }
        let continuation = graph.new_block();
        graph[continuation].cold = graph[self.current].cold;
        for &result in dfg.inst_results(inst) {
            self.values[result] = graph.add_param(continuation, dfg.value_type(result)).into();
        }
        let site = Site {
            start: self.current,
            continuation: Some(continuation),
            ..self.site
        };
        Importer::run(self.shared, callee, site, &args);
        self.current = continuation;
    }
}
