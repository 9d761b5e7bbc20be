//! Reading which functions a function refers to, and what the emitter's names for them mean.

use std::sync::LazyLock;

use cranelift_codegen::ir::types::{F32, F64, I8, I16, I32, I64};
use cranelift_codegen::ir::{ExternalName, FuncRef, Function, Inst, InstructionData};
use cranelift_module::FuncId;
use rustc_hash::FxHashMap;

use crate::Operator;
use crate::offload::{Among, Hook};

static HOOKS: LazyLock<FxHashMap<String, Hook>> = LazyLock::new(|| {
    use Hook::*;
    use Operator::*;
    let mut all = vec![
        Begin, Limit, League, NextTeam, TeamNumber, TeamCount, Fork, Join, Member,
    ];
    all.extend([
        TeamSize,
        Barrier,
        Exclusive,
        SharedLoop,
        DistributedLoop,
        CombinedLoop,
    ]);
    let arithmetic = [Add, Mul, Min, Max, UnsignedMin, UnsignedMax];
    for among in [Among::Threads, Among::Teams] {
        all.push(Turns(among));
        for operator in arithmetic
            .into_iter()
            .chain([And, Or, Xor, LogicalAnd, LogicalOr])
        {
            all.extend([I8, I16, I32, I64, F32, F64].map(|ty| Combine(among, operator, ty)));
        }
    }
    all.into_iter().map(|hook| (hook.name(), hook)).collect()
});

pub fn hook_named(name: &str) -> Option<Hook> {
    HOOKS.get(name).copied()
}

pub fn instructions(function: &Function) -> impl Iterator<Item = Inst> {
    let layout = &function.layout;
    layout.blocks().flat_map(|block| layout.block_insts(block))
}

/// The module's function behind a reference, unless it is one of Cranelift's own library calls.
pub fn referent(function: &Function, reference: FuncRef) -> Option<FuncId> {
    let ExternalName::User(name) = function.dfg.ext_funcs[reference].name else {
        return None;
    };
    Some(FuncId::from_u32(
        function.params.user_named_funcs()[name].index,
    ))
}

/// The function that an instruction calls directly.
pub fn callee(function: &Function, inst: Inst) -> Option<FuncId> {
    match function.dfg.insts[inst] {
        InstructionData::Call { func_ref, .. } => referent(function, func_ref),
        _ => None,
    }
}
