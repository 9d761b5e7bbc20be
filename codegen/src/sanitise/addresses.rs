//! Instrumentation for AddressSanitizer.
//!
//! Each access that is not plainly within a stack slot calls the runtime, which looks at *shadow*
//! memory: one byte for every eight, saying how many of them may be touched. A slot that could
//! overflow gets poisoned *red zones* on both sides while its function runs.

use cranelift_codegen::ir::types::{I32, I64};
use cranelift_codegen::ir::{
    InstBuilder, InstructionData, MemFlagsData, StackSlot, TrapCode, Value,
};
use cranelift_frontend::FunctionBuilder;
use cranelift_module::{FuncId, Module, ModuleResult};
use target_lexicon::Architecture;

use super::Frame;
use super::accesses::{Access, Size, accesses};
use super::origins::{Origin, Root, escaping, origin};
use super::patcher::{Patcher, import};
use crate::scratch;

/// It starts with the three words that describe the variable, and has four bytes of shadow.
pub(super) const LEFT_ZONE: i32 = 32;
/// It starts in the variable's last, partial word, and has eight bytes of shadow.
const RIGHT_ZONE: u32 = 64;
const LEFT_POISON: i64 = 0xf1f1_f1f1;
const RIGHT_POISON: u8 = 0xf3;
/// The first of the three words.
const FRAME_MAGIC: i64 = 0x41b5_8ab3;

const UNALIGNED: MemFlagsData = MemFlagsData::new().with_notrap();

/// `own_frame` is the function itself, unless it will be inlined.
pub(super) fn instrument(
    patcher: &mut Patcher<'_>,
    own_frame: Option<FuncId>,
    frame: &mut Frame,
) -> ModuleResult<()> {
    let instructions = patcher.instructions();
    let Some(&first) = instructions.first() else {
        return Ok(());
    };
    let mut exposed = escaping(&patcher.cursor.func.dfg, &instructions);
    for &inst in &instructions {
        for access in accesses(patcher, inst) {
            let origin = origin(&patcher.cursor.func.dfg, access.base);
            if !is_within_slot(patcher, origin, access) {
                exposed.insert(origin.root);
                patcher.before(inst);
                check(patcher, access)?;
            }
        }
    }

    let slots = patcher.cursor.func.sized_stack_slots.keys();
    let slots: Vec<_> = slots
        .filter(|&slot| exposed.contains(&Root::Slot(slot)))
        .collect();
    frame.guarded = slots.iter().copied().collect();
    for &inst in &instructions {
        if let InstructionData::StackAddr {
            stack_slot, offset, ..
        } = &mut patcher.cursor.func.dfg.insts[inst]
        {
            *offset = (i32::from(*offset) + frame.shift(*stack_slot)).into();
        }
    }

    patcher.before(first);
    let guard = |&slot| Guarded::new(patcher, slot, frame, own_frame);
    let guarded = slots.iter().map(guard).collect::<ModuleResult<Vec<_>>>()?;
    for inst in instructions {
        if patcher.is_exit(inst) {
            patcher.before(inst);
            guarded
                .iter()
                .for_each(|slot| slot.set_shadow(patcher, 0, 0));
        } else if patcher.is_call_without_return(inst) {
            // It may abandon frames, whose poison must not stay behind.
            patcher.before(inst);
            patcher.call("__asan_handle_no_return", &[])?;
        }
    }
    Ok(())
}

fn is_within_slot(patcher: &Patcher<'_>, origin: Origin, access: Access) -> bool {
    let (Root::Slot(slot), Some(offset), Size::Fixed(size)) =
        (origin.root, origin.offset, access.size)
    else {
        return false;
    };
    let last = i64::from(patcher.cursor.func.sized_stack_slots[slot].size) - i64::from(size);
    (0..=last).contains(&offset.saturating_add(access.offset))
}

fn check(patcher: &mut Patcher<'_>, access: Access) -> ModuleResult<()> {
    let address = access.address(patcher);
    let verb = if access.is_write { "store" } else { "load" };
    match access.size {
        // `__asan_load16` takes its address to be aligned, and would look at too few bytes.
        Size::Fixed(size @ ..=8) => patcher.call(&format!("__asan_{verb}{size}"), &[address]),
        Size::Fixed(size) => {
            let size = patcher.cursor.ins().iconst(I64, i64::from(size));
            patcher.call(&format!("__asan_{verb}N"), &[address, size])
        }
        Size::Computed(size) => patcher.call(&format!("__asan_{verb}N"), &[address, size]),
    }
}

/// A slot that holds `size` bytes between red zones. To the runtime, each is a frame of its own.
struct Guarded {
    slot: StackSlot,
    size: u32,
}

impl Guarded {
    /// Enlarges the slot, and emits the code that describes and poisons it.
    fn new(
        patcher: &mut Patcher<'_>,
        slot: StackSlot,
        frame: &Frame,
        owner: Option<FuncId>,
    ) -> ModuleResult<Self> {
        let data = &mut patcher.cursor.func.sized_stack_slots[slot];
        let described = frame.variables.get(&slot);
        let (name, size) =
            described.map_or(("<unknown>", data.size), |it| (&it.0, it.1.min(data.size)));
        data.size = data.size.saturating_add(LEFT_ZONE as u32 + RIGHT_ZONE);
        data.align_shift = data.align_shift.max(3);

        let magic = patcher.cursor.ins().iconst(I64, FRAME_MAGIC);
        let description = patcher.text(&format!("1 {LEFT_ZONE} {size} {} {name}", name.len()))?;
        let declarations = patcher.module.declarations();
        let function =
            match owner.filter(|&id| declarations.get_function_decl(id).linkage.is_definable()) {
                Some(id) => patcher.function_address(id),
                None => patcher.cursor.ins().iconst(I64, 0),
            };
        for (word, offset) in [(magic, 0), (description, 8), (function, 16)] {
            patcher.cursor.ins().stack_store(I64, word, slot, offset);
        }

        let mut right = [RIGHT_POISON; 8];
        if size % 8 != 0 {
            right[0] = (size % 8) as u8;
        }
        let guarded = Self { slot, size };
        guarded.set_shadow(patcher, LEFT_POISON, i64::from_le_bytes(right));
        Ok(guarded)
    }

    fn set_shadow(&self, patcher: &mut Patcher<'_>, left: i64, right: i64) {
        let shadow_start = match patcher.module.isa().triple().architecture {
            Architecture::X86_64 => 0x7fff_8000,
            _ => 1 << 36,
        };
        let cursor = &mut patcher.cursor;
        let start = cursor.ins().stack_addr(I64, self.slot, 0);
        let scaled = cursor.ins().ushr_imm_u(start, 3);
        let shadow = cursor.ins().iadd_imm_s(scaled, shadow_start);
        let (left, right) = (
            cursor.ins().iconst(I32, left),
            cursor.ins().iconst(I64, right),
        );
        cursor.ins().store(UNALIGNED, left, shadow, 0);
        let end = LEFT_ZONE / 8 + (self.size / 8) as i32;
        cursor.ins().store(UNALIGNED, right, shadow, end);
    }
}

pub(super) fn allocate(
    scope: scratch::Scope,
    builder: &mut FunctionBuilder<'_>,
    module: &mut dyn Module,
    size: Value,
    align: u64,
) -> ModuleResult<Value> {
    // The runtime wants this alignment. It also keeps the storage out of the scope's slot, and on
    // the heap, where `free` takes the poison away.
    let align = align.clamp(LEFT_ZONE as u64, 1 << 32).next_power_of_two();
    let size = match builder.func.dfg.value_type(size) {
        I64 => size,
        _ => builder.ins().uextend(I64, size),
    };
    let zones = builder
        .ins()
        .iconst(I64, align as i64 + i64::from(RIGHT_ZONE));
    let too_large = TrapCode::STACK_OVERFLOW;
    let padded = builder.ins().uadd_overflow_trap(size, zones, too_large);
    let start = scope.allocate(builder, module, padded, align)?;
    let storage = builder.ins().iadd_imm_s(start, align as i64);
    let arguments = [storage, size];
    let poison = import(
        module,
        builder.func,
        "__asan_alloca_poison",
        &arguments,
        None,
    )?;
    builder.ins().call(poison, &arguments);
    Ok(storage)
}
