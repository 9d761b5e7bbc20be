//! The models of thread-local storage that Cranelift lacks.
//!
//! It emits only the general-dynamic sequence. That is rewritten in place, as a linker would.

use std::borrow::Cow;

use cranelift_codegen::binemit::Reloc;
use cranelift_module::ModuleReloc;
use cranelift_object::object::{RelocationFlags, elf};

use crate::TlsModel;

/// A relocation that `ObjectModule` has no name for.
pub(super) struct ElfRelocation {
    pub offset: u32,
    pub flags: RelocationFlags,
    pub addend: i64,
}

/// What takes the place of a general-dynamic sequence.
pub(super) struct Rewritten {
    /// How many relocations the sequence had.
    pub replaced: usize,
    pub relocations: Vec<ElfRelocation>,
}

const X86_THREAD_POINTER: &[u8] = &[0x64, 0x48, 0x8B, 0x04, 0x25, 0, 0, 0, 0]; // mov rax, fs:[0]
const X86_ADD_FROM_TABLE: &[u8] = &[0x48, 0x03, 0x05, 0, 0, 0, 0]; // add rax, [rip+offset]
const X86_ADD_CONSTANT: &[u8] = &[0x48, 0x8D, 0x80, 0, 0, 0, 0]; // lea rax, [rax+offset]

const AARCH64_NOP: u32 = 0xD503_201F;
const AARCH64_FROM_TABLE: [u32; 2] = [0x9000_0000, 0xF940_0000]; // adrp x0; ldr x0, [x0]
const AARCH64_CONSTANT: [u32; 2] = [0xD2A0_0000, 0xF280_0000]; // movz x0, lsl 16; movk x0

/// Rewrites the sequence that begins with the relocation `first`, if one does.
pub(super) fn rewrite(
    code: &mut Cow<[u8]>,
    first: &ModuleReloc,
    model: TlsModel,
) -> Option<Rewritten> {
    let is_constant = match model {
        TlsModel::Dynamic => return None,
        TlsModel::InitialExec => false,
        TlsModel::LocalExec => true,
    };
    let relocation = |offset, r_type, addend| ElfRelocation {
        offset,
        flags: RelocationFlags::Elf { r_type },
        addend,
    };
    let at = first.offset;
    let (start, bytes, replaced, relocations) = match first.kind {
        Reloc::ElfX86_64TlsGd => {
            let (add, r_type, addend) = match is_constant {
                true => (X86_ADD_CONSTANT, elf::R_X86_64_TPOFF32, 0),
                false => (X86_ADD_FROM_TABLE, elf::R_X86_64_GOTTPOFF, -4),
            };
            let relocations = vec![relocation(at + 8, r_type, addend)];
            (at - 4, [X86_THREAD_POINTER, add].concat(), 2, relocations)
        }
        // The four instructions leave in `x0` an offset from the thread pointer.
        Reloc::Aarch64TlsDescAdrPage21 => {
            let ([one, two], high, low) = match is_constant {
                true => (
                    AARCH64_CONSTANT,
                    elf::R_AARCH64_TLSLE_MOVW_TPREL_G1,
                    elf::R_AARCH64_TLSLE_MOVW_TPREL_G0_NC,
                ),
                false => (
                    AARCH64_FROM_TABLE,
                    elf::R_AARCH64_TLSIE_ADR_GOTTPREL_PAGE21,
                    elf::R_AARCH64_TLSIE_LD64_GOTTPREL_LO12_NC,
                ),
            };
            let bytes = [one, two, AARCH64_NOP, AARCH64_NOP].map(u32::to_le_bytes);
            let relocations = vec![relocation(at, high, 0), relocation(at + 4, low, 0)];
            (at, bytes.concat(), 4, relocations)
        }
        _ => return None,
    };
    code.to_mut()[start as usize..][..bytes.len()].copy_from_slice(&bytes);
    Some(Rewritten {
        replaced,
        relocations,
    })
}
