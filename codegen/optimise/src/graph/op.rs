//! The operations of the graph, and what each may do besides giving a value.

use cranelift_codegen::ir::condcodes::{FloatCC, IntCC};
use cranelift_codegen::ir::{
    Constant, FuncRef, GlobalValue, Immediate, Opcode, SigRef, StackSlot, TrapCode,
};

use super::{Activation, Scope, Variable};
use crate::hints::{Access, Callee};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Op {
    /// An integer, sign-extended, or the bits of a float.
    Const(i64),
    /// A constant of 128 bits or more.
    Bytes(Constant),
    Symbol(GlobalValue),
    ThreadLocal(GlobalValue),
    Function(FuncRef),
    Slot(StackSlot),
    /// An instruction that takes only values and has one result.
    Pure(Opcode),
    Icmp(IntCC),
    Fcmp(FloatCC),
    /// `a < b ? a : b`, on floats.
    Least,
    /// `a > b ? a : b`, on floats.
    Greatest,
    ExtractLane(u8),
    InsertLane(u8),
    Shuffle(Immediate),
    /// Multiplies signed 16-bit lanes, and adds each two neighbouring products into a 32-bit lane.
    DotPairs,
    /// The low (0) or the high (1) half of a 256-bit vector.
    Half(u8),
    /// The 256-bit vector with this low and this high half.
    Join,
    /// In a leaf: what its caller has put at this offset of their buffer.
    Input(u32),

    // The rest are pinned.
    Param,
    /// Takes an address. In a leaf, a mask may follow: lanes where it is clear are 0, and not read.
    Load(Memory),
    /// Takes an address and a value, and in a leaf perhaps a mask.
    Store(Memory),
    /// An integer division or remainder that does not trap here, but might elsewhere.
    Divide(Opcode),
    /// An integer division or remainder that traps as Cranelift's does.
    CheckedDivide(Opcode),
    /// An `fdiv` or `sqrt`. It might raise a floating-point exception if it ran without its guard.
    Guarded(Opcode),
    /// Takes the arguments, then the address of each entry of its stack map.
    Call(CallTarget, Callee),
    /// Calls this square root for the sake of `errno` if the operand is negative.
    DomainCheck(FuncRef),
    /// An instruction that no pass looks into, kept in [`super::Graph::templates`].
    Other {
        template: u32,
        effect: SideEffect,
    },
    /// One of several results of its operand, which it follows in the block.
    Result(u8),
    /// A result of the `try_call` that leads to this block. It opens the block.
    Returned(u32),
    /// A payload of the exception that leads to this block. It opens the block.
    Thrown(u32),
    /// Passes on a `restrict` pointer of an inlined call, until its scope is worked out.
    Restrict(Scope),
    /// Passes on the first value of a reduction that may be reordered.
    Accumulator,
    /// Whether a leaf can run. A branch on it leads to the code that will become one.
    HasLeaf,
    Get(Variable),
    Set(Variable),
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Memory {
    pub access: Access,
    pub aligned: bool,
    /// What a fault reports. Without a code, the access does not fault.
    pub trap: Option<TrapCode>,
    pub scope: Option<Scope>,
}

impl Memory {
    /// This access as one of many iterations of a loop that runs in `activation`. A scope says
    /// nothing about two calls, so it holds only if the loop is inside it.
    pub fn across_iterations(self, activation: Option<Activation>) -> Self {
        let scope = Scope::across_iterations(self.scope, activation);
        Self { scope, ..self }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum SideEffect {
    None,
    /// It touches no memory, but may trap or use the floating-point environment.
    Traps,
    Any,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum CallTarget {
    Direct(FuncRef),
    /// The first operand is the address.
    Indirect(SigRef),
}

impl Op {
    pub fn floats(self) -> bool {
        self.is_leaf()
            || matches!(
                self,
                Self::ThreadLocal(_)
                    | Self::Pure(_)
                    | Self::Icmp(_)
                    | Self::Fcmp(_)
                    | Self::Least
                    | Self::Greatest
                    | Self::ExtractLane(_)
                    | Self::InsertLane(_)
                    | Self::Shuffle(_)
                    | Self::DotPairs
                    | Self::Half(_)
                    | Self::Join
            )
    }

    /// Whether this is a constant, for the linker or for one call at least.
    pub fn is_leaf(self) -> bool {
        matches!(
            self,
            Self::Const(_)
                | Self::Bytes(_)
                | Self::Symbol(_)
                | Self::Function(_)
                | Self::Slot(_)
                | Self::Input(_)
        )
    }

    /// Whether this must happen even if nothing uses its value.
    pub fn has_effect(self) -> bool {
        match self {
            Self::Call(_, callee) => !matches!(callee, Callee::Const | Callee::Pure),
            Self::Store(_) | Self::DomainCheck(_) | Self::Set(_) => true,
            Self::Returned(_) | Self::Thrown(_) => true,
            _ => self.may_trap() || self.is_barrier(),
        }
    }

    /// Whether this may touch any memory that has escaped, wait for a thread or never return.
    pub fn is_barrier(self) -> bool {
        use Callee::{Const, Inaccessible, Math, Pow, Pure, Sqrt};
        match self {
            Self::Load(memory) | Self::Store(memory) => memory.access == Access::VOLATILE,
            Self::Call(_, callee) => {
                !matches!(callee, Const | Pure | Math | Sqrt | Pow | Inaccessible)
            }
            Self::Other { effect, .. } => effect == SideEffect::Any,
            _ => false,
        }
    }

    /// Whether this may trap. It then keeps its order with other traps and with every store that a
    /// trap handler could see, and nothing that comes after it may run before it.
    pub fn may_trap(self) -> bool {
        match self {
            Self::Load(memory) | Self::Store(memory) => memory.trap.is_some(),
            Self::Other { effect, .. } => effect == SideEffect::Traps,
            op => matches!(op, Self::CheckedDivide(_)),
        }
    }

    pub fn is_store(self) -> bool {
        matches!(self, Self::Store(_))
    }

    pub fn is_call(self) -> bool {
        matches!(self, Self::Call(..))
    }

    pub fn memory(self) -> Option<Memory> {
        match self {
            Self::Load(memory) | Self::Store(memory) => Some(memory),
            _ => None,
        }
    }

    /// This operation with its description of memory changed, if it has one.
    pub fn map_memory(self, map: impl FnOnce(Memory) -> Memory) -> Self {
        match self {
            Self::Load(memory) => Self::Load(map(memory)),
            Self::Store(memory) => Self::Store(map(memory)),
            op => op,
        }
    }

    pub fn without_fault(self) -> Self {
        self.map_memory(|memory| Memory {
            trap: None,
            ..memory
        })
    }

    /// Whether this is a load or a store that is not volatile.
    pub fn is_access(self) -> bool {
        self.memory().is_some() && !self.is_barrier()
    }

    /// Whether this is a load or a store that the optimiser is free to move, merge or drop.
    pub fn is_plain_access(self) -> bool {
        self.is_access() && !self.may_trap()
    }
}
