//! The stack protector: the C library's secret word, kept between a function's stack slots and its
//! return address, and compared before each return.
//!
//! It is added after the optimiser, so it serves inlined code too, and spares the functions whose
//! slots have all become registers. CLIF cannot read the word on x86-64, where it lies at `fs:40`,
//! so two stubs do that. They change no register.

use std::sync::{Arc, Mutex, PoisonError};

use cranelift_codegen::binemit::Reloc;
use cranelift_codegen::cursor::{Cursor, FuncCursor};
use cranelift_codegen::ir::types::I64;
use cranelift_codegen::ir::{
    AbiParam, ExtFuncData, ExternalName, Function, InstBuilder, Opcode, Signature, StackSlotData,
    StackSlotKind, UserExternalName,
};
use cranelift_codegen::isa::CallConv;
use cranelift_module::FuncOrDataId::{self, Data, Func};
use cranelift_module::{FuncId, Linkage, Module, ModuleReloc};
use rustc_hash::FxHashMap;
use target_lexicon::Architecture;

use super::{Error, ObjectFile};

/// When a function is given the stack protector.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum StackGuard {
    /// If it still has a stack slot once it is optimised.
    IfItHasSlots,
    /// In any case.
    Always,
}

/// Each takes the address of the guard's slot.
#[derive(Clone, Copy)]
pub(super) struct Stubs {
    set: FuncId,
    check: FuncId,
}

/// The functions to guard, as the threads that compile them see it.
#[derive(Clone, Default)]
pub(super) struct Requests(Arc<Mutex<FxHashMap<FuncId, (StackGuard, Stubs)>>>);

impl Requests {
    pub(super) fn add(&self, id: FuncId, when: StackGuard, stubs: Stubs) {
        let mut requests = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        requests.insert(id, (when, stubs));
    }

    pub(super) fn apply(&self, id: FuncId, function: &mut Function) {
        let request = (self.0.lock().unwrap_or_else(PoisonError::into_inner)).remove(&id);
        match request {
            Some((StackGuard::IfItHasSlots, _)) if function.sized_stack_slots.is_empty() => {}
            Some((_, stubs)) => guard(function, stubs),
            None => {}
        }
    }
}

fn guard(function: &mut Function, stubs: Stubs) {
    // Cranelift lays the slots out upward, so an overrun of any other meets the last.
    let slot = StackSlotData::new(StackSlotKind::ExplicitSlot, 8, 3);
    let slot = function.create_sized_stack_slot(slot);
    let signature = function.import_signature(signature());
    let [set, check] = [stubs.set, stubs.check].map(|id| {
        let name = function.declare_imported_user_function(UserExternalName::new(0, id.as_u32()));
        function.import_function(ExtFuncData {
            name: ExternalName::User(name),
            signature,
            colocated: true,
            patchable: false,
        })
    });
    let layout = &function.layout;
    let first = layout.entry_block().and_then(|it| layout.first_inst(it));
    let exits = layout.blocks().filter_map(|block| layout.last_inst(block));
    let exits = exits.filter(|&it| {
        let opcode = function.dfg.insts[it].opcode();
        opcode.is_return() || matches!(opcode, Opcode::ReturnCall | Opcode::ReturnCallIndirect)
    });
    let calls = first.map(|it| (it, set)).into_iter();
    let calls: Vec<_> = calls.chain(exits.map(|it| (it, check))).collect();
    for (before, stub) in calls {
        let mut cursor = FuncCursor::new(function).at_inst(before);
        let address = cursor.ins().stack_addr(I64, slot, 0);
        cursor.ins().call(stub, &[address]);
    }
}

fn signature() -> Signature {
    let mut signature = Signature::new(CallConv::PreserveAll);
    signature.params.push(AbiParam::new(I64));
    signature
}

const X86_LOAD: &[u8] = &[
    0x48, 0x89, 0x44, 0x24, 0xF8, // mov [rsp-8], rax
    0x64, 0x48, 0x8B, 0x04, 0x25, 40, 0, 0, 0, // mov rax, fs:[40]
];
const X86_SET: &[u8] = &[
    0x48, 0x89, 0x07, // mov [rdi], rax
    0x48, 0x8B, 0x44, 0x24, 0xF8, // mov rax, [rsp-8]
    0xC3, // ret
];
const X86_CHECK: &[u8] = &[
    0x48, 0x2B, 0x07, // sub rax, [rdi]
    0x48, 0x8B, 0x44, 0x24, 0xF8, // mov rax, [rsp-8]
    0x75, 0x01, // jne past the return
    0xC3, // ret
    0xE9, 0, 0, 0, 0, // jmp __stack_chk_fail
];

/// Cranelift keeps nothing in `x16` and `x17` across a call.
const AARCH64_LOAD: &[u32] = &[
    0x9000_0010, // adrp x16, :got:__stack_chk_guard
    0xF940_0210, // ldr x16, [x16, :got_lo12:__stack_chk_guard]
    0xF940_0210, // ldr x16, [x16]
];
const AARCH64_SET: &[u32] = &[
    0xF900_0010, // str x16, [x0]
    0xD280_0010, // mov x16, 0
    0xD65F_03C0, // ret
];
const AARCH64_CHECK: &[u32] = &[
    0xF940_0011, // ldr x17, [x0]
    0xCA11_0210, // eor x16, x16, x17
    0xD280_0011, // mov x17, 0
    0xB500_0050, // cbnz x16, past the return
    0xD65F_03C0, // ret
    0x1400_0000, // b __stack_chk_fail
];

pub(super) fn define_stubs(object: &mut ObjectFile) -> Result<Stubs, Error> {
    let relocation = |offset: usize, kind, symbol: FuncOrDataId, addend| ModuleReloc {
        offset: offset as u32,
        kind,
        name: symbol.into(),
        addend,
    };
    let fail = match object.get_name("__stack_chk_fail") {
        Some(known) => known,
        None => {
            let signature = object.make_signature();
            Func(object.declare_function("__stack_chk_fail", Linkage::Import, &signature)?)
        }
    };
    let (set, check, mut relocations, (jump, addend));
    if object.settings.target.architecture == Architecture::X86_64 {
        [set, check] = [X86_SET, X86_CHECK].map(|rest| [X86_LOAD, rest].concat());
        (relocations, jump, addend) = (Vec::new(), Reloc::X86CallPLTRel4, -4);
    } else {
        [set, check] = [AARCH64_SET, AARCH64_CHECK].map(|rest| {
            let words = AARCH64_LOAD.iter().chain(rest);
            words.flat_map(|word| word.to_le_bytes()).collect()
        });
        let word = Data(object.declare_data("__stack_chk_guard", Linkage::Import, false, false)?);
        relocations = vec![
            relocation(0, Reloc::Aarch64AdrGotPage21, word, 0),
            relocation(4, Reloc::Aarch64Ld64GotLo12Nc, word, 0),
        ];
        (jump, addend) = (Reloc::Arm64Call, 0);
    }
    let mut declare = |name| {
        object
            .declare_function(name, Linkage::Local, &signature())
            .map_err(Error::from)
    };
    let stubs = Stubs {
        set: declare("forklift.guard.set")?,
        check: declare("forklift.guard.check")?,
    };
    object.define_stub(stubs.set, &set, &relocations);
    relocations.push(relocation(check.len() - 4, jump, fail, addend));
    object.define_stub(stubs.check, &check, &relocations);
    Ok(stubs)
}
