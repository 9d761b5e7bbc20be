//! The uncompiled device code of a unit, or of a whole program.

use cranelift_codegen::ir::{Function, InstructionData, SourceLoc};
use cranelift_module::{DataId, FuncId, FuncOrDataId, Init, Module, ModuleRelocTarget};
use forklift_optimise::SymbolHints;
use rustc_hash::FxHashMap;

use super::Error;
use super::names::{callee, instructions, referent};
use crate::Definition;
use crate::object::ObjectFile;
use crate::offload::Hook;

pub struct Source {
    /// Holds the declarations, and nothing else.
    pub module: ObjectFile,
    pub definitions: Vec<Definition>,
    pub weak_functions: Vec<FuncId>,
    pub data: FxHashMap<DataId, Variable>,
    pub symbol_hints: SymbolHints,
}

/// A data object's definition.
#[derive(Clone, Default)]
pub struct Variable {
    pub size: u64,
    pub align: u64,
    pub is_weak: bool,
    /// Its first bytes, with each address's addend in its place. The rest are zero.
    pub bytes: Vec<u8>,
    /// The offset of each address in it.
    pub addresses: Vec<(u32, FuncOrDataId)>,
}

impl Source {
    pub fn take(mut module: ObjectFile) -> Result<Self, Error> {
        let contents = module.take_contents()?;
        let mut data = FxHashMap::default();
        for defined in contents.data {
            let mut variable = Variable {
                size: defined.init.size() as u64,
                align: defined.align,
                is_weak: defined.is_weak,
                ..Variable::default()
            };
            if let Init::Bytes { contents } = defined.init {
                variable.bytes = contents.into();
            }
            for relocation in defined.relocations {
                let ModuleRelocTarget::User { namespace, index } = relocation.name else {
                    continue;
                };
                variable.put(relocation.offset, relocation.addend as u64);
                (variable.addresses).push((relocation.offset, symbol(namespace, index)));
            }
            data.insert(defined.id, variable);
        }
        Ok(Self {
            module,
            definitions: contents.definitions,
            weak_functions: contents.weak_functions,
            data,
            symbol_hints: contents.symbol_hints,
        })
    }

    pub fn name(&self, function: FuncId) -> &str {
        let declaration = self.module.declarations().get_function_decl(function);
        declaration.name.as_deref().unwrap_or_default()
    }

    /// The functions that call a hook, each with the location of its first such call.
    pub fn callers(&self, hook: Hook) -> Vec<(FuncId, SourceLoc)> {
        let Some(FuncOrDataId::Func(hook)) = self.module.get_name(&hook.name()) else {
            return Vec::new();
        };
        let call = |Definition { id, function, .. }: &Definition| {
            let call = instructions(function).find(|&it| callee(function, it) == Some(hook))?;
            Some((*id, function.srcloc(call)))
        };
        self.definitions.iter().filter_map(call).collect()
    }

    /// The functions that a pointer may lead to.
    pub fn addressed_functions(&self) -> Vec<FuncId> {
        let in_code = |function: &Function, inst| match function.dfg.insts[inst] {
            InstructionData::FuncAddr { func_ref, .. } => referent(function, func_ref),
            _ => None,
        };
        let mut found = Vec::new();
        for Definition { function, .. } in &self.definitions {
            found.extend(instructions(function).filter_map(|inst| in_code(function, inst)));
        }
        for (_, target) in self.data.values().flat_map(|it| &it.addresses) {
            if let FuncOrDataId::Func(id) = *target {
                found.push(id);
            }
        }
        found
    }
}

impl Variable {
    /// Sets the 64-bit word at `offset`, if it has one.
    pub fn put(&mut self, offset: u32, word: u64) {
        let rest = self.bytes.get_mut(offset as usize..);
        if let Some(field) = rest.and_then(<[_]>::first_chunk_mut) {
            *field = word.to_le_bytes();
        }
    }
}

/// What `cranelift_module` means by an external name.
pub fn symbol(namespace: u32, index: u32) -> FuncOrDataId {
    match namespace {
        0 => FuncOrDataId::Func(FuncId::from_u32(index)),
        _ => FuncOrDataId::Data(DataId::from_u32(index)),
    }
}
