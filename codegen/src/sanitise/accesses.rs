//! The memory that an instruction reads and writes.

use cranelift_codegen::ir::{
    ExternalName, FuncRef, Inst, InstBuilder, InstructionData, LibCall, Opcode, Value,
};
use cranelift_module::FuncId;

use super::patcher::Patcher;

#[derive(Clone, Copy)]
pub(super) struct Access {
    pub base: Value,
    pub offset: i64,
    pub size: Size,
    pub is_write: bool,
}

#[derive(Clone, Copy)]
pub(super) enum Size {
    /// 1, 2, 4, 8 or 16 bytes.
    Fixed(u32),
    Computed(Value),
}

impl Access {
    pub fn address(self, patcher: &mut Patcher<'_>) -> Value {
        match self.offset {
            0 => self.base,
            offset => patcher.cursor.ins().iadd_imm_s(self.base, offset),
        }
    }
}

/// The accesses of a load, a store, an atomic operation, or a call of `memcpy` and its kin, which
/// the optimiser may yet expand out of the sanitiser's sight.
pub(super) fn accesses(patcher: &Patcher<'_>, inst: Inst) -> Vec<Access> {
    use Opcode::*;
    let dfg = &patcher.cursor.func.dfg;
    let (data, arguments) = (&dfg.insts[inst], dfg.inst_args(inst));
    let single = |base, value, is_write| {
        let bytes = match data.opcode() {
            Uload8 | Sload8 | Istore8 => 1,
            Uload16 | Sload16 | Istore16 => 2,
            Uload32 | Sload32 | Istore32 => 4,
            Uload8x8 | Sload8x8 | Uload16x4 | Sload16x4 | Uload32x2 | Sload32x2 => 8,
            _ => dfg.value_type(value).bytes(),
        };
        vec![Access {
            base,
            offset: data.load_store_offset().unwrap_or(0).into(),
            size: Size::Fixed(bytes),
            is_write,
        }]
    };
    let range = |base, size, is_write| Access {
        base,
        offset: 0,
        size: Size::Computed(size),
        is_write,
    };
    match (data, data.opcode()) {
        (InstructionData::Load { .. }, _) | (_, AtomicLoad) => {
            single(arguments[0], dfg.first_result(inst), false)
        }
        (InstructionData::Store { .. }, _) | (_, AtomicStore) => {
            single(arguments[1], arguments[0], true)
        }
        (_, AtomicRmw | AtomicCas) => single(arguments[0], arguments[1], true),
        _ => match (callee_name(patcher, inst), arguments) {
            (_, &[.., size]) if dfg.value_type(size).bytes() != 8 => Vec::new(),
            (Some("memcpy" | "memmove"), &[to, from, size]) => {
                vec![range(from, size, false), range(to, size, true)]
            }
            (Some("memset"), &[to, _, size]) => vec![range(to, size, true)],
            _ => Vec::new(),
        },
    }
}

/// The symbol that `inst` calls, if it is a direct call.
pub(super) fn callee_name<'p>(patcher: &'p Patcher<'_>, inst: Inst) -> Option<&'p str> {
    match patcher.cursor.func.dfg.insts[inst] {
        InstructionData::Call { func_ref, .. } => function_name(patcher, func_ref),
        _ => None,
    }
}

pub(super) fn function_name<'p>(patcher: &'p Patcher<'_>, func_ref: FuncRef) -> Option<&'p str> {
    let function = &*patcher.cursor.func;
    match function.dfg.ext_funcs[func_ref].name {
        ExternalName::LibCall(LibCall::Memcpy) => Some("memcpy"),
        ExternalName::LibCall(LibCall::Memmove) => Some("memmove"),
        ExternalName::LibCall(LibCall::Memset) => Some("memset"),
        ExternalName::User(name) => {
            let id = FuncId::from_u32(function.params.user_named_funcs()[name].index);
            patcher
                .module
                .declarations()
                .get_function_decl(id)
                .name
                .as_deref()
        }
        _ => None,
    }
}
