//! The built-in operations that lowering implements.
//!
//! The type checker rewrites every other builtin in terms of these and of ordinary operators. One
//! that stands for a library function, such as `__builtin_memcpy`, becomes a call to it.

use crate::constant::SizeKind;

use crate::intrinsics::Intrinsic;

/// An operation with the operands shown, all of them values.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Builtin {
    /// `(size)`: storage that lives until the function returns, aligned to `1 << log2_align`.
    Alloca {
        log2_align: u8,
    },
    /// `(list)`, the address of the `va_list` structure, as in the next two.
    VaStart,
    /// `(list)`: the next variadic argument, of the expression's type.
    VaArg,
    /// `(destination, source)`.
    VaCopy,
    /// The variadic arguments of the call that is being expanded, passed on to another function.
    ArgumentPack,
    /// How many those are.
    ArgumentPackLength,
    /// `(pointer)`, which is not evaluated: the bytes from there to the end of its object.
    ObjectSize(SizeKind),
    /// `(value, expected)`, both `long`: `value`, which probably equals `expected`.
    Expect,
    Unreachable,
    Trap,
    /// `(x)`, an unsigned integer of 32 or 64 bits, as in the next two; an `int`.
    CountLeadingZeros,
    CountTrailingZeros,
    CountOnes,
    /// `(x)`, an unsigned integer of 16 to 128 bits.
    SwapBytes,
    /// `(a, b, result)`: stores the wrapped sum through the pointer `result`, and yields as a
    /// `_Bool` whether it overflowed. `a`, `b` and `*result` have one integer type, of 32 to 128
    /// bits. Likewise the next two.
    AddOverflow,
    SubtractOverflow,
    MultiplyOverflow,
    /// `(x)`, of any real floating type.
    FloatAbs,
    /// `(magnitude, sign)`, of one real floating type.
    CopySign,
    /// `(x)`, of any real floating type: its sign bit, as an `int` that is 0 or 1.
    SignBit,
    /// `(real, imaginary)`: a complex value.
    Complex,
    /// The current rounding mode, as `FLT_ROUNDS` numbers it.
    RoundingMode,
    /// The operands of its signature. An immediate is an `Int` if it is constant.
    Intrinsic(Intrinsic),
    /// The frame pointer of the current function.
    FrameAddress,
    /// The address to which the current function returns.
    ReturnAddress,
    /// An empty `asm` statement: no memory access moves across it.
    CompilerBarrier,
    /// `pause` or `yield` in an `asm` statement; also a compiler barrier.
    SpinHint,
}

impl Builtin {
    /// Whether it only computes a value from its operands.
    pub fn is_pure(self) -> bool {
        use Builtin::*;
        matches!(
            self,
            Expect
                | ObjectSize(_)
                | CountLeadingZeros
                | CountTrailingZeros
                | CountOnes
                | SwapBytes
                | FloatAbs
                | CopySign
                | SignBit
                | Complex
        )
    }
}

/// An atomic operation on `*pointer`, whose type may be any complete object type unless noted.
/// Each `value` has that type.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AtomicOp {
    /// `(pointer)`.
    Load,
    /// `(pointer, value)`; yields nothing.
    Store,
    /// `(pointer, value)`; yields the old value.
    Exchange,
    /// `(pointer, expected, value)`: yields as a `_Bool` whether it stored. If it did not, it
    /// writes what it found through the pointer `expected`.
    CompareExchange,
    /// `(pointer, value)` on an integer or pointer, which counts in bytes.
    Fetch { op: FetchOp, yields_new: bool },
    /// No operands.
    ThreadFence,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FetchOp {
    Add,
    Subtract,
    And,
    Or,
    Xor,
    Nand,
}

/// `consume` is treated as `Acquire`, and an order that is not a constant as `SeqCst`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MemoryOrder {
    Relaxed,
    Acquire,
    Release,
    AcqRel,
    SeqCst,
}
