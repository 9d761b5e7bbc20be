//! What can be seen of a module's functions and data from their CLIF.

pub mod inline;

use cranelift_codegen::entity::SecondaryMap;
use cranelift_codegen::entity::packed_option::PackedOption;
use cranelift_codegen::ir::{
    ExternalName, Function, GlobalValueData, Inst, InstructionData, Opcode, Value,
};
use cranelift_module::{DataId, FuncId};

use crate::hints::SymbolHints;

/// The index that `cranelift_module` gave `name`, if it is in this namespace.
fn index_in(namespace: u32, function: &Function, name: &ExternalName) -> Option<u32> {
    let &ExternalName::User(reference) = name else {
        return None;
    };
    let name = function.params.user_named_funcs().get(reference)?;
    (name.namespace == namespace).then_some(name.index)
}

pub fn function_named(function: &Function, name: &ExternalName) -> Option<FuncId> {
    index_in(0, function, name).map(FuncId::from_u32)
}

pub fn data_named(function: &Function, name: &ExternalName) -> Option<DataId> {
    index_in(1, function, name).map(DataId::from_u32)
}

pub fn instructions(function: &Function) -> impl Iterator<Item = Inst> {
    function
        .layout
        .blocks()
        .flat_map(|block| function.layout.block_insts(block))
}

/// The internal data objects of a module, while its functions are searched for their uses.
#[derive(Default)]
pub struct DataUses {
    written: SecondaryMap<DataId, bool>,
}

impl DataUses {
    /// Clears `internal` for each object whose address `function` does more with than access it.
    pub fn scan(&mut self, function: &Function, symbols: &mut SymbolHints) {
        let dfg = &function.dfg;
        let named = |value| match &function.global_values[value] {
            GlobalValueData::Symbol { name, .. } => data_named(function, name),
            _ => None,
        };
        let is_internal = |id: &DataId| symbols.data[*id].is_some_and(|data| data.internal);
        if !function
            .global_values
            .keys()
            .filter_map(named)
            .any(|id| is_internal(&id))
        {
            return;
        }
        // Instructions are mostly numbered after their operands. Where not, the address is seen
        // to go into a sum that is not its own, and escapes.
        let mut objects = SecondaryMap::<Value, PackedOption<DataId>>::new();
        for inst in (0..dfg.num_insts() as u32).map(Inst::from_u32) {
            let object = match dfg.insts[inst] {
                InstructionData::UnaryGlobalValue { global_value, .. } => {
                    named(global_value).filter(is_internal)
                }
                InstructionData::Binary {
                    opcode: Opcode::Iadd,
                    args,
                } => objects[dfg.resolve_aliases(args[0])].expand(),
                _ => None,
            };
            if let (Some(object), &[result]) = (object, dfg.inst_results(inst)) {
                objects[result] = object.into();
            }
        }
        for inst in instructions(function) {
            for (position, value) in dfg.inst_values(inst).enumerate() {
                let Some(object) = objects[dfg.resolve_aliases(value)].expand() else {
                    continue;
                };
                match (dfg.insts[inst], position) {
                    (InstructionData::Store { .. }, 1) => self.written[object] = true,
                    (InstructionData::Load { .. } | InstructionData::IntCompare { .. }, _) => {}
                    (
                        InstructionData::Binary {
                            opcode: Opcode::Iadd,
                            ..
                        },
                        0,
                    ) if objects[dfg.first_result(inst)].is_some() => {}
                    _ => symbols.data(object).internal = false,
                }
            }
        }
    }

    /// Notes that the objects which nothing can write are constant.
    pub fn finish(self, symbols: &mut SymbolHints) {
        for (id, hints) in symbols.data.iter_mut() {
            if let Some(hints) = hints {
                hints.constant |= hints.internal && !self.written[id];
            }
        }
    }
}
