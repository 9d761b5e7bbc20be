//! Machine code for what Cranelift cannot say. A unit gets a private copy of each stub it uses.
//!
//! Cranelift has no 80-bit float. An x87 `long double` therefore lives in an `f128` value, as its
//! ten bytes and six of zeros, and the stubs that compute with it take and give vector registers,
//! as libgcc's routines for a real `f128` do. They keep their operands in the red zone.

use cranelift_codegen::ir::types::{F32, F64, F128, I32, I64};
use cranelift_codegen::ir::{AbiParam, Signature, Type};
use cranelift_codegen::isa::CallConv;

use super::Target;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Stub {
    X87Add,
    X87Subtract,
    X87Multiply,
    X87Divide,
    /// Gives -1, 0 or 1, and 1 for unordered operands, as libgcc's `__letf2` does.
    X87Compare,
    X87FromDouble,
    X87FromLong,
    X87ToFloat,
    X87ToDouble,
    X87ToLong,
    /// Leaves its argument in `st0`, to be returned.
    X87Push,
    /// Takes the result of a call from `st0`.
    X87Pop,
    /// The hint of a spinning thread: `pause` or `yield`.
    Pause,
    /// Gives the current rounding mode, as `FLT_ROUNDS` numbers it.
    RoundingMode,
    /// Calls the variadic function whose address follows this many bytes of stack arguments.
    VariadicIndirect(u32),
    /// The same for any function, but with those arguments copied to an alignment above 16.
    AlignedIndirect {
        stack: u32,
        align: u32,
    },
}

/// The way to a variadic function on x86-64: `mov al, 8`, and a `jmp` to be relocated.
pub const VARIADIC_THUNK: [u8; 7] = [0xB0, 0x08, 0xE9, 0, 0, 0, 0];

/// Where the displacement of that `jmp` lies.
pub const VARIADIC_THUNK_DISPLACEMENT: u32 = 3;

const LOAD_FIRST: &[u8] = &[
    0x0F, 0x11, 0x44, 0x24, 0xE8, // movups [rsp-24], xmm0
    0xDB, 0x6C, 0x24, 0xE8, // fld tbyte [rsp-24]
];
const LOAD_SECOND: &[u8] = &[
    0x0F, 0x11, 0x4C, 0x24, 0xD8, // movups [rsp-40], xmm1
    0xDB, 0x6C, 0x24, 0xD8, // fld tbyte [rsp-40]
];
const LOAD_DOUBLE: &[u8] = &[
    0xF2, 0x0F, 0x11, 0x44, 0x24, 0xE8, // movsd [rsp-24], xmm0
    0xDD, 0x44, 0x24, 0xE8, // fld qword [rsp-24]
];
const LOAD_LONG: &[u8] = &[
    0x48, 0x89, 0x7C, 0x24, 0xE8, // mov [rsp-24], rdi
    0xDF, 0x6C, 0x24, 0xE8, // fild qword [rsp-24]
];
const STORE: &[u8] = &[
    0xDB, 0x7C, 0x24, 0xE8, // fstp tbyte [rsp-24]
    0xF3, 0x0F, 0x7E, 0x44, 0x24, 0xE8, // movq xmm0, [rsp-24]
    0x66, 0x0F, 0xC4, 0x44, 0x24, 0xF0, 0x04, // pinsrw xmm0, [rsp-16], 4
];
const STORE_FLOAT: &[u8] = &[
    0xD9, 0x5C, 0x24, 0xE8, // fstp dword [rsp-24]
    0xF3, 0x0F, 0x10, 0x44, 0x24, 0xE8, // movss xmm0, [rsp-24]
];
const STORE_DOUBLE: &[u8] = &[
    0xDD, 0x5C, 0x24, 0xE8, // fstp qword [rsp-24]
    0xF2, 0x0F, 0x10, 0x44, 0x24, 0xE8, // movsd xmm0, [rsp-24]
];
const STORE_LONG: &[u8] = &[
    0xD9, 0x7C, 0x24, 0xF8, // fnstcw [rsp-8]
    0x0F, 0xB7, 0x44, 0x24, 0xF8, // movzx eax, word [rsp-8]
    0x80, 0xCC, 0x0C, // or ah, 12: round toward zero
    0x66, 0x89, 0x44, 0x24, 0xFA, // mov [rsp-6], ax
    0xD9, 0x6C, 0x24, 0xFA, // fldcw [rsp-6]
    0xDF, 0x7C, 0x24, 0xE8, // fistp qword [rsp-24]
    0xD9, 0x6C, 0x24, 0xF8, // fldcw [rsp-8]
    0x48, 0x8B, 0x44, 0x24, 0xE8, // mov rax, [rsp-24]
];
const COMPARE: &[u8] = &[
    0xDF, 0xE9, // fucomip st0, st1
    0xDD, 0xD8, // fstp st0
    0xB8, 0x01, 0x00, 0x00, 0x00, // mov eax, 1
    0x7A, 0x04, // jp to the end
    0x77, 0x02, // ja to the end
    0x19, 0xC0, // sbb eax, eax
];
const ROUNDING_MODE: &[u8] = &[
    0x0F, 0xAE, 0x5C, 0x24, 0xF8, // stmxcsr [rsp-8]
    0x8B, 0x4C, 0x24, 0xF8, // mov ecx, [rsp-8]
    0xC1, 0xE9, 0x0C, // shr ecx, 12
    0x83, 0xE1, 0x06, // and ecx, 6: twice the mode
    0xB8, 0x2D, 0x00, 0x00, 0x00, // mov eax, 0b00_10_11_01: C's number for each mode
    0xD3, 0xE8, // shr eax, cl
    0x83, 0xE0, 0x03, // and eax, 3
];
const FADDP: &[u8] = &[0xDE, 0xC1];
const FSUBP: &[u8] = &[0xDE, 0xE9];
const FMULP: &[u8] = &[0xDE, 0xC9];
const FDIVP: &[u8] = &[0xDE, 0xF9];
const PAUSE: &[u8] = &[0xF3, 0x90];
const RET: &[u8] = &[0xC3];
/// `mov al, 8`, and `jmp [rsp+displacement]` up to its displacement.
const JUMP_THROUGH_STACK: &[u8] = &[0xB0, 0x08, 0xFF, 0xA4, 0x24];

const AARCH64_YIELD: u32 = 0xD503_203F;
const AARCH64_RET: u32 = 0xD65F_03C0;
const AARCH64_ROUNDING_MODE: [u32; 4] = [
    0xD53B_4400, // mrs x0, fpcr
    0x1150_0000, // add w0, w0, 1 << 22: C's number for the mode is one more, modulo 4
    0x5316_5C00, // ubfx w0, w0, 22, 2
    AARCH64_RET,
];

impl Stub {
    /// The name of its local symbol, which no C identifier can spell.
    pub fn name(self) -> String {
        let name = match self {
            Self::X87Add => "x87_add",
            Self::X87Subtract => "x87_subtract",
            Self::X87Multiply => "x87_multiply",
            Self::X87Divide => "x87_divide",
            Self::X87Compare => "x87_compare",
            Self::X87FromDouble => "x87_from_double",
            Self::X87FromLong => "x87_from_long",
            Self::X87ToFloat => "x87_to_float",
            Self::X87ToDouble => "x87_to_double",
            Self::X87ToLong => "x87_to_long",
            Self::X87Push => "x87_push",
            Self::X87Pop => "x87_pop",
            Self::Pause => "pause",
            Self::RoundingMode => "rounding_mode",
            Self::AlignedIndirect { stack, align } => {
                return format!("forkcc.aligned_call.{stack}.{align}");
            }
            Self::VariadicIndirect(offset) => return format!("forkcc.variadic_call.{offset}"),
        };
        format!("forkcc.{name}")
    }

    /// Whether it does nothing but compute its result from its arguments.
    pub fn is_pure(self) -> bool {
        !matches!(self, Self::X87Pop | Self::RoundingMode) && !self.signature().returns.is_empty()
    }

    /// Whether it moves the stack pointer.
    pub fn has_frame(self) -> bool {
        matches!(self, Self::AlignedIndirect { .. })
    }

    pub fn signature(self) -> Signature {
        let (parameters, result): (&[Type], _) = match self {
            Self::X87Add | Self::X87Subtract | Self::X87Multiply | Self::X87Divide => {
                (&[F128, F128], Some(F128))
            }
            Self::X87Compare => (&[F128, F128], Some(I32)),
            Self::X87FromDouble => (&[F64], Some(F128)),
            Self::X87FromLong => (&[I64], Some(F128)),
            Self::X87ToFloat => (&[F128], Some(F32)),
            Self::X87ToDouble => (&[F128], Some(F64)),
            Self::X87ToLong => (&[F128], Some(I64)),
            Self::RoundingMode => (&[], Some(I32)),
            Self::X87Push => (&[F128], None),
            Self::X87Pop => (&[], Some(F128)),
            Self::Pause | Self::VariadicIndirect(_) | Self::AlignedIndirect { .. } => (&[], None),
        };
        Signature {
            params: parameters.iter().copied().map(AbiParam::new).collect(),
            returns: result.into_iter().map(AbiParam::new).collect(),
            call_conv: CallConv::SystemV,
        }
    }

    pub fn code(self, target: Target) -> Vec<u8> {
        let arithmetic = |operation| [LOAD_FIRST, LOAD_SECOND, operation, STORE, RET].concat();
        match self {
            Self::X87Add => arithmetic(FADDP),
            Self::X87Subtract => arithmetic(FSUBP),
            Self::X87Multiply => arithmetic(FMULP),
            Self::X87Divide => arithmetic(FDIVP),
            Self::X87Compare => [LOAD_SECOND, LOAD_FIRST, COMPARE, RET].concat(),
            Self::X87FromDouble => [LOAD_DOUBLE, STORE, RET].concat(),
            Self::X87FromLong => [LOAD_LONG, STORE, RET].concat(),
            Self::X87ToFloat => [LOAD_FIRST, STORE_FLOAT, RET].concat(),
            Self::X87ToDouble => [LOAD_FIRST, STORE_DOUBLE, RET].concat(),
            Self::X87ToLong => [LOAD_FIRST, STORE_LONG, RET].concat(),
            Self::X87Push => [LOAD_FIRST, RET].concat(),
            Self::X87Pop => [STORE, RET].concat(),
            Self::Pause => match target {
                Target::X86_64 => [PAUSE, RET].concat(),
                Target::Aarch64 => [AARCH64_YIELD, AARCH64_RET].map(u32::to_le_bytes).concat(),
            },
            Self::RoundingMode => match target {
                Target::X86_64 => [ROUNDING_MODE, RET].concat(),
                Target::Aarch64 => AARCH64_ROUNDING_MODE.map(u32::to_le_bytes).concat(),
            },
            Self::VariadicIndirect(offset) => {
                let past_return_address = offset + 8;
                [JUMP_THROUGH_STACK, &past_return_address.to_le_bytes()].concat()
            }
            Self::AlignedIndirect { stack, align } => aligned_call(stack, align),
        }
    }
}

/// It copies downwards, so that it cannot step over the stack's guard page.
fn aligned_call(stack: u32, align: u32) -> Vec<u8> {
    let with = |opcode: &[u8], operand: u32| [opcode, &operand.to_le_bytes()].concat();
    [
        vec![0x55, 0x48, 0x89, 0xE5],     // push rbp; mov rbp, rsp
        with(&[0x48, 0x81, 0xEC], stack), // sub rsp, stack
        with(&[0x48, 0x81, 0xE4], align.wrapping_neg()), // and rsp, -align
        with(&[0xB8], stack),             // mov eax, stack
        vec![0x4C, 0x8B, 0x5C, 0x05, 0x08], // mov r11, [rbp+rax+8]
        vec![0x4C, 0x89, 0x5C, 0x04, 0xF8], // mov [rsp+rax-8], r11
        vec![0x83, 0xE8, 0x08, 0x75, 0xF1], // sub eax, 8; jnz to the load
        vec![0xB0, 0x08],                 // mov al, 8
        with(&[0xFF, 0x95], stack + 16),  // call [rbp+16+stack]
        vec![0xC9, 0xC3],                 // leave; ret
    ]
    .concat()
}
