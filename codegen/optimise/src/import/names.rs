//! The symbols, functions and stack slots that a body names, as the output function knows them.

use cranelift_codegen::ir::types::I64;
use cranelift_codegen::ir::{
    ExtFuncData, ExternalName, FuncRef, GlobalValue, GlobalValueData, SigRef, StackSlot,
};

use super::{Importer, Shared};
use crate::graph::{Id, Op};
use crate::maths::Routine;
use crate::module::data_named;
use crate::module::function_named;

impl Importer<'_, '_> {
    fn name(&mut self, name: &ExternalName) -> ExternalName {
        let &ExternalName::User(reference) = name else {
            return name.clone();
        };
        let name = self.function.params.user_named_funcs()[reference].clone();
        ExternalName::User(self.graph().output.declare_imported_user_function(name))
    }

    pub(super) fn symbol(&mut self, value: GlobalValue) -> Id {
        let GlobalValueData::Symbol {
            ref name,
            offset,
            colocated,
            tls,
        } = self.function.global_values[value]
        else {
            unreachable!("a supported function names only symbols");
        };
        let (id, known) = (
            data_named(self.function, name),
            &self.shared.optimiser.symbols,
        );
        let name = self.name(name);
        let Shared { graph, symbols, .. } = &mut *self.shared;
        let symbol = *symbols.entry(name.clone()).or_insert_with(|| {
            let offset = 0.into();
            graph.output.create_global_value(GlobalValueData::Symbol {
                name,
                offset,
                colocated,
                tls,
            })
        });
        graph.objects[symbol] = id.and_then(|id| known.data[id]);
        if graph.objects[symbol].is_some_and(|hints| hints.constant) {
            graph.contents[symbol] = id.and_then(|id| known.contents[id].clone());
        }
        let op = if tls {
            Op::ThreadLocal(symbol)
        } else {
            Op::Symbol(symbol)
        };
        let base = graph.node(op, I64, &[]);
        graph.add_imm(base, offset.into())
    }

    pub(super) fn function_ref(&mut self, reference: FuncRef) -> FuncRef {
        if self.functions[reference].is_none() {
            let dfg = &self.function.dfg;
            let data = &dfg.ext_funcs[reference];
            let name = self.name(&data.name);
            let signature = self.signature(data.signature);
            let imported = self.graph().output.import_function(ExtFuncData {
                name,
                signature,
                ..*data
            });
            self.functions[reference] = imported.into();
            let names = &self.shared.optimiser.symbols.library_names;
            let name =
                function_named(self.function, &data.name).and_then(|id| names[id].as_deref());
            let routine = name.and_then(Routine::named);
            (self.graph().routines).extend(routine.map(|routine| (imported, routine)));
        }
        self.functions[reference].unwrap()
    }

    pub(super) fn signature(&mut self, signature: SigRef) -> SigRef {
        let signature = self.function.dfg.signatures[signature].clone();
        self.graph().output.import_signature(signature)
    }

    pub(super) fn slot_address(&mut self, slot: StackSlot, offset: i64) -> Id {
        let graph = &mut self.shared.graph;
        let create = || {
            graph
                .slots
                .push(self.function.sized_stack_slots[slot].clone())
        };
        let imported = self.slots[slot].expand().unwrap_or_else(create);
        self.slots[slot] = imported.into();
        let base = graph.node(Op::Slot(imported), I64, &[]);
        graph.add_imm(base, offset)
    }
}
