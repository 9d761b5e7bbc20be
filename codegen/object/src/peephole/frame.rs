//! Cheaper frames: none for a leaf that keeps nothing on the stack, and otherwise `leave`, and
//! slots addressed from whichever of `rsp` and `rbp` is nearer.

use cranelift_codegen::CompiledCode;
use cranelift_codegen::gimli::Register;
use cranelift_codegen::gimli::X86_64;
use cranelift_codegen::gimli::write::CallFrameInstruction as Step;
use cranelift_codegen::isa::TargetIsa;
use cranelift_codegen::isa::unwind::UnwindInst;
use forklift_optimise::release;

use super::Item;
use super::encoding::{Memory, RBP, RSP};

const PUSH_RBP: &[u8] = &[0x55];
const RSP_TO_RBP: &[u8] = &[0x48, 0x89, 0xE5];
const RBP_TO_RSP: &[u8] = &[0x48, 0x89, 0xEC];
const POP_RBP: &[u8] = &[0x5D];
const LEAVE: &[u8] = &[0xC9];

/// The return address and the caller's `rbp`.
const FRAME_RECORD: i32 = 16;

#[derive(PartialEq, Eq)]
pub enum Frame {
    Kept,
    Removed,
}

/// How the prologue changes the way to the caller, and from which offsets on. Cranelift's own
/// description cannot be given another length.
pub fn unwinding(compiled: &CompiledCode, isa: &dyn TargetIsa) -> Option<Vec<(u32, Step)>> {
    let (mut steps, mut saved_at) = (Vec::new(), 0);
    for (offset, instruction) in release::unwind_instructions(compiled)? {
        let mut add = |step| steps.push((*offset, step));
        match *instruction {
            UnwindInst::PushFrameRegs { .. } => {
                add(Step::CfaOffset(FRAME_RECORD));
                add(Step::Offset(X86_64::RBP, -FRAME_RECORD));
            }
            UnwindInst::DefineNewFrame {
                offset_downward_to_clobbers,
                ..
            } => {
                saved_at = -FRAME_RECORD - offset_downward_to_clobbers as i32;
                add(Step::CfaRegister(X86_64::RBP));
            }
            UnwindInst::SaveReg {
                clobber_offset,
                reg,
            } => {
                let register = Register(isa.map_regalloc_reg_to_dwarf(reg.into()).ok()?);
                add(Step::Offset(register, saved_at + clobber_offset as i32));
            }
            UnwindInst::StackAlloc { .. } => {}
            _ => return None,
        }
    }
    Some(steps)
}

pub fn simplify(items: &mut Vec<Item>, must_stay: bool) -> Frame {
    let is_record =
        |item: &Item| [PUSH_RBP, RSP_TO_RBP, RBP_TO_RSP, POP_RBP].contains(&item.bytes());
    if !must_stay && (items.iter()).all(|item| is_record(item) || !needs_frame(item)) {
        items.retain(|item| !is_record(item));
        return Frame::Removed;
    }
    use_leave(items);
    // The stack pointer now moves only in the prologue, and more than once only to probe pages.
    let mut moves = items.iter().filter_map(stack_adjustment);
    if let (Some(change), None) = (moves.next(), moves.next())
        && items.get(2).and_then(stack_adjustment).is_some()
    {
        items.iter_mut().for_each(|item| rebase(item, change));
    }
    Frame::Kept
}

fn needs_frame(item: &Item) -> bool {
    let encoding = &item.encoding;
    let is_frame = |register| register == RSP || register == RBP;
    let copies_pointer = matches!(encoding.opcode(), (0, 0x89 | 0x8B))
        && (encoding.registers()).is_some_and(|(a, b)| is_frame(a) || is_frame(b));
    copies_pointer
        || encoding.is_call()
        || stack_adjustment(item).is_some()
        || matches!(encoding.memory(), Some(Memory::Based { base, .. }) if is_frame(base))
}

/// What an `add` or a `sub` adds to `rsp`.
fn stack_adjustment(item: &Item) -> Option<i32> {
    match item.bytes() {
        [0x48, 0x81 | 0x83, 0xC4, ..] => item.encoding.immediate(),
        [0x48, 0x81 | 0x83, 0xEC, ..] => item.encoding.immediate()?.checked_neg(),
        _ => None,
    }
}

fn use_leave(items: &mut Vec<Item>) {
    let mut kept: Vec<Item> = Vec::with_capacity(items.len());
    for &item in &*items {
        if item.bytes() == POP_RBP
            && let Some(restore) = kept.pop_if(|last| last.bytes() == RBP_TO_RSP)
        {
            let release = kept.pop_if(|last| stack_adjustment(last).is_some_and(|by| by > 0));
            kept.push(Item::plain(release.unwrap_or(restore).origin, LEAVE));
        } else {
            kept.push(item);
        }
    }
    *items = kept;
}

/// Addresses a slot from `rbp`, if its offset from there fits a byte. `rsp` is `rbp + change`.
fn rebase(item: &mut Item, change: i32) {
    if let Some(Memory::Based {
        base: RSP,
        has_index: false,
        displacement,
    }) = item.encoding.memory()
        && let Ok(offset) = i8::try_from(i64::from(displacement) + i64::from(change))
        && !item.encoding.is_evex
    {
        let [head, operand, immediate] = item.encoding.parts();
        let operand = [0x40 | operand[0] & 0x38 | RBP, offset as u8];
        *item = Item::plain(item.origin, &[head, &operand, immediate].concat());
    }
}
