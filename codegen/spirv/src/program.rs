//! The entry point: the functions of a module, and the kernels made from them.

use std::collections::BTreeSet;

use cranelift_codegen::ir::{InstructionData, SourceLoc};
use cranelift_module::{DataId, FuncId, ModuleDeclarations};
use forklift_optimise::{Definition, SymbolHints};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::launch::Feature;
use crate::names::{Callee, instructions};
use crate::refusal::Refusal;
use crate::spaces::Extent;
use crate::{prepare, translate};

/// The functions that kernels can reach, and what is special about some of them.
#[derive(Debug)]
pub struct Program<'a> {
    pub(crate) declarations: &'a ModuleDeclarations,
    pub(crate) definitions: FxHashMap<FuncId, &'a Definition>,
    pub(crate) symbols: SymbolHints,
    pub(crate) team_data: FxHashMap<DataId, Extent>,
    pub(crate) team_functions: FxHashSet<FuncId>,
    pub(crate) addressed: BTreeSet<FuncId>,
}

/// Who runs a kernel's own code.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Start {
    /// Every invocation.
    Everyone,
    /// The first invocation of each group. The others join it for the calls of
    /// [team functions](Program::team_function), and can reach its stack slots.
    Leader,
}

/// A compute shader, and how to [launch](crate::launch) it.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Kernel {
    /// The SPIR-V module.
    pub words: Vec<u32>,
    /// The size of its uniform buffer.
    pub buffer_size: u32,
    /// Where in that buffer each parameter goes, unless it is not used.
    pub arguments: Vec<Option<u32>>,
    /// The data objects that it uses, and where in that buffer their 64-bit addresses go.
    pub data: Vec<(DataId, u32)>,
    /// What it needs of the device.
    pub features: Vec<Feature>,
    /// The bytes of scratch memory for each invocation's large stack slots.
    pub scratch_per_invocation: u64,
    /// The bytes of scratch memory for what does not fit each group's own memory.
    pub scratch_per_group: u64,
    /// Whether a group has work for more than one invocation.
    pub uses_team: bool,
    /// The places that a fault can name.
    pub fault_sites: Vec<SourceLoc>,
}

/// The value of a pointer to `function` on the device, for data that holds one.
pub fn function_address(function: FuncId) -> u64 {
    u64::from(function.as_u32()) + 1
}

impl<'a> Program<'a> {
    /// A program of `definitions`, which pass Cranelift's verifier and have 64-bit pointers.
    pub fn new(
        declarations: &'a ModuleDeclarations,
        definitions: impl IntoIterator<Item = &'a Definition>,
    ) -> Self {
        let definitions: FxHashMap<_, _> = definitions.into_iter().map(|it| (it.id, it)).collect();
        let mut addressed = BTreeSet::new();
        for Definition { function, .. } in definitions.values() {
            for inst in instructions(function) {
                if let InstructionData::FuncAddr { func_ref, .. } = function.dfg.insts[inst]
                    && let Callee::Declared(id) = Callee::of(function, func_ref)
                {
                    addressed.insert(id);
                }
            }
        }
        Self {
            declarations,
            definitions,
            symbols: SymbolHints::default(),
            team_data: FxHashMap::default(),
            team_functions: FxHashSet::default(),
            addressed,
        }
    }

    /// Tells the optimiser what is known about the data objects.
    pub fn symbol_hints(&mut self, hints: SymbolHints) {
        self.symbols = hints;
    }

    /// Gives each group a copy of `data` of its own, which starts uninitialised.
    pub fn team_data(&mut self, data: DataId, size: u64, align: u64) {
        self.team_data.insert(data, Extent { size, align });
    }

    /// Has the whole group run the calls that a [leader](Start::Leader) makes to `function`, with
    /// the leader's arguments and between barriers. It must return nothing. Any other call to it
    /// is an ordinary one.
    pub fn team_function(&mut self, function: FuncId) {
        self.team_functions.insert(function);
    }

    /// Lets indirect calls reach `function`, whose [address](function_address) is in some data.
    /// They reach those that a definition takes the address of anyway.
    pub fn address_taken(&mut self, function: FuncId) {
        self.addressed.insert(function);
    }

    /// Makes a kernel of `function`. What it returns is dropped.
    pub fn translate(&self, function: FuncId, start: Start) -> Result<Kernel, Refusal> {
        translate::translate(self, &prepare::prepare(self, function, start)?)
    }

    pub(crate) fn name(&self, function: FuncId) -> String {
        let declaration = self.declarations.get_function_decl(function);
        declaration.linkage_name(function).into_owned()
    }
}
