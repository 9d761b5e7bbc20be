//! What the passes need to know about the machine.

use cranelift_codegen::ir::condcodes::FloatCC;
use cranelift_codegen::ir::{Opcode, Type, types};
use cranelift_codegen::isa::TargetIsa;
use target_lexicon::Architecture;

use super::graph::Op;

#[derive(Clone, Copy, Debug)]
pub struct Target {
    pub is_x86: bool,
    pub has_avx: bool,
    /// Vectors have 32-bit products, extremes, blends and rounding: all but x86-64 before SSE4.1.
    pub has_full_vectors: bool,
}

impl Target {
    /// `None` for a machine that the passes were not written for.
    pub fn of(isa: &dyn TargetIsa) -> Option<Self> {
        let is_x86 = match isa.triple().architecture {
            Architecture::X86_64 => true,
            Architecture::Aarch64(_) => false,
            _ => return None,
        };
        let flags = isa.isa_flags();
        let has = |name| {
            flags
                .iter()
                .any(|flag| flag.name == name && flag.as_bool() == Some(true))
        };
        Some(Self {
            is_x86,
            has_avx: has("has_avx"),
            has_full_vectors: !is_x86 || has("has_sse41"),
        })
    }

    /// Roughly how many issue slots an operation takes. `ty` is that of its widest operand.
    pub fn cost(self, op: Op, ty: Type) -> u32 {
        use Opcode::*;
        let is_single = ty.lane_type() == types::F32;
        match op {
            Op::Param | Op::Result(_) | Op::Pure(Ireduce) => 0,
            Op::ExtractLane(0) if ty.is_float() => 0,
            _ if op.is_leaf() => 0,
            Op::Pure(Fdiv) => {
                if is_single {
                    12
                } else {
                    18
                }
            }
            Op::Pure(Sqrt) => {
                if is_single {
                    16
                } else {
                    30
                }
            }
            Op::Divide(_) | Op::Call(..) | Op::ThreadLocal(_) => 24,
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
