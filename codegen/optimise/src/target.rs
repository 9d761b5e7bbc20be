//! The one description of the machine that the passes use: its vectors, and what things cost.

use cranelift_codegen::ir::condcodes::FloatCC;
use cranelift_codegen::ir::{Opcode, Type, types};
use cranelift_codegen::isa::TargetIsa;
use target_lexicon::Architecture;

use crate::graph::Op;

#[derive(Clone, Copy, Debug)]
pub struct Target {
    pub is_x86: bool,
    pub has_avx: bool,
    /// It has all that a leaf needs: AVX2, and the extensions that came with it.
    pub has_avx2: bool,
    pub has_fma: bool,
    /// Vectors have 32-bit products, extremes, blends and rounding: all but x86-64 before SSE4.1.
    pub has_full_vectors: bool,
    pub vector_bits: u32,
}

/// Memory is mapped and protected in pages of at least this size.
pub const PAGE: i64 = 4096;

impl Target {
    pub const AARCH64: Self = Self {
        is_x86: false,
        has_avx: false,
        has_avx2: false,
        has_fma: true,
        has_full_vectors: true,
        vector_bits: 128,
    };

    /// What the code of a [leaf](crate::wide) runs on.
    pub const WIDE: Self = Self {
        is_x86: true,
        has_avx: true,
        has_avx2: true,
        has_fma: true,
        has_full_vectors: true,
        vector_bits: 256,
    };

    /// `None` for a machine that the passes were not written for.
    pub fn of(isa: &dyn TargetIsa) -> Option<Self> {
        match isa.triple().architecture {
            Architecture::X86_64 => {}
            Architecture::Aarch64(_) => return Some(Self::AARCH64),
            _ => return None,
        }
        let flags = isa.isa_flags();
        let has = |name| {
            flags
                .iter()
                .any(|flag| flag.name == name && flag.as_bool() == Some(true))
        };
        Some(Self {
            is_x86: true,
            has_avx: has("has_avx"),
            has_avx2: ["has_avx2", "has_bmi2", "has_fma", "has_popcnt"].map(has) == [true; 4],
            has_fma: has("has_avx") && has("has_fma"),
            has_full_vectors: has("has_sse41"),
            vector_bits: 128,
        })
    }

    /// The vector of `lane`s that fills a register, if there is one.
    pub fn vector_of(self, lane: Type) -> Option<Type> {
        use types::{F32, F64, I8, I16, I32, I64};
        matches!(lane, I8 | I16 | I32 | I64 | F32 | F64)
            .then(|| lane.by(self.vector_bits / lane.bits()))?
    }

    /// The widest vector that `lanes` values of type `lane` fill, if they fill any.
    pub fn vector_for(self, lane: Type, lanes: u32) -> Option<Type> {
        let lanes = lanes.min(self.vector_of(lane)?.lane_count());
        lane.by(lanes).filter(|vector| vector.bits() >= 128)
    }

    /// Such a target also has masked accesses, and shifts by a different amount in each lane.
    pub fn is_wide(self) -> bool {
        self.vector_bits > 128
    }

    /// What a branch in a loop costs, mispredictions included.
    pub fn branch_cost(self) -> u32 {
        3
    }

    /// Roughly how many issue slots an operation takes. `ty` is that of its widest operand.
    pub fn cost(self, op: Op, ty: Type) -> u32 {
        use Opcode::*;
        let is_single = ty.lane_type() == types::F32;
        match op {
            Op::Param | Op::Result(_) | Op::Half(0) | Op::Pure(Ireduce) => 0,
            Op::ExtractLane(0) if ty.is_float() => 0,
            _ if op.is_leaf() => 0,
            Op::Guarded(opcode) => self.cost(Op::Pure(opcode), ty),
            Op::Pure(Fdiv) if is_single => 12,
            Op::Pure(Fdiv) => 18,
            Op::Pure(Sqrt) if is_single => 16,
            Op::Pure(Sqrt) => 30,
            Op::Divide(_) | Op::CheckedDivide(_) | Op::Call(..) | Op::ThreadLocal(_) => 24,
            Op::Pure(Ceil | Floor | Trunc | Nearest) if !self.has_full_vectors => 24,
            Op::Store(_) | Op::Pure(Umulhi | Smulhi) => 2,
            _ if ty.is_vector() => self.vector_cost(op, ty.lane_bits()),
            Op::Pure(FcvtToSint | FcvtToSintSat | FcvtToUint | FcvtToUintSat) => 4,
            Op::Pure(Smin | Smax | Umin | Umax | Iabs | FcvtFromSint | FcvtFromUint) => 2,
            Op::Pure(Select) if ty.is_float() && self.is_x86 => 4,
            _ => 1,
        }
    }

    fn vector_cost(self, op: Op, lane_bits: u32) -> u32 {
        use Opcode::*;
        match (op, lane_bits) {
            (Op::Pure(Bitcast), _) => 0,
            (Op::Pure(Imul), 64) => 8,
            _ if !self.is_x86 => 1,
            (Op::Pure(FcvtToSintSat), _) => 7,
            (Op::Pure(Ishl | Ushr | Sshr), 8) | (Op::Pure(Sshr), 64) => 4,
            (Op::Pure(Smin | Smax | Umin | Umax | Iabs), 64) if self.is_wide() => 3,
            (Op::Icmp(_), 64) if self.is_wide() => 2,
            (Op::Pure(Smin | Smax | Umin | Umax | Iabs), 64) => 10,
            (Op::Icmp(_), 64) => 6,
            _ if self.has_full_vectors => 1,
            (Op::Pure(Imul), 32) => 6,
            (Op::Pure(Umin | Umax), 32) => 6,
            (Op::Pure(Smin | Smax), 8 | 32) => 4,
            (Op::Pure(Bitselect | Iabs), _) => 3,
            (Op::Pure(SwidenLow | SwidenHigh) | Op::InsertLane(_), ..=32) => 2,
            _ => 1,
        }
    }
}

/// Whether both targets can compare vectors of floats in this way.
pub fn has_vector_form(cc: FloatCC) -> bool {
    use FloatCC::*;
    matches!(cc, Equal | NotEqual | Ordered | Unordered)
        || matches!(
            cc,
            LessThan | LessThanOrEqual | GreaterThan | GreaterThanOrEqual
        )
}
