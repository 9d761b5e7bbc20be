//! Vectors of integers.

use cranelift_codegen::ir::Opcode::{self, *};
use cranelift_codegen::ir::Type;
use cranelift_codegen::ir::condcodes::{CondCode, IntCC};
use cranelift_codegen::ir::types::{I16, I32X4};
use iced_x86::Code;

use super::Selector;
use super::integer::preference;
use crate::graph::bits::sign_bit;
use crate::graph::{Id, Op, vector_type};
use crate::wide::machine::{Arg, Kind, Value};

/// A float as the vector whose first lane it is.
pub(super) fn packed_type(ty: Type) -> Type {
    vector_type(ty.lane_type(), ty.bits().max(128))
}

fn sum(ty: Type) -> Option<Code> {
    by_lane!(packed, Vpadd, ty, 8 b, 16 w, 32 d, 64 q)
}

fn difference(ty: Type) -> Option<Code> {
    by_lane!(packed, Vpsub, ty, 8 b, 16 w, 32 d, 64 q)
}

/// The one instruction for a commutative operation, if there is one.
fn commutative(op: Op, ty: Type) -> Option<Code> {
    match op {
        Op::Pure(Iadd) => sum(ty),
        Op::Pure(Imul) => by_lane!(packed, Vpmull, ty, 16 w, 32 d),
        Op::Pure(Smin) => by_lane!(packed, Vpmins, ty, 8 b, 16 w, 32 d),
        Op::Pure(Smax) => by_lane!(packed, Vpmaxs, ty, 8 b, 16 w, 32 d),
        Op::Pure(Umin) => by_lane!(packed, Vpminu, ty, 8 b, 16 w, 32 d),
        Op::Pure(Umax) => by_lane!(packed, Vpmaxu, ty, 8 b, 16 w, 32 d),
        Op::Pure(SaddSat) => by_lane!(packed, Vpadds, ty, 8 b, 16 w),
        Op::Pure(UaddSat) => by_lane!(packed, Vpaddus, ty, 8 b, 16 w),
        Op::Pure(AvgRound) => by_lane!(packed, Vpavg, ty, 8 b, 16 w),
        Op::Pure(X86Pmulhrsw) => Some(packed!(Vpmulhrsw, ty)),
        Op::DotPairs => Some(packed!(Vpmaddwd, ty)),
        _ => None,
    }
}

impl Selector<'_> {
    pub(super) fn vector(&mut self, id: Id) -> Option<Value> {
        let (op, ty) = (self.graph[id].op, self.graph[id].ty);
        if let Some(code) = commutative(op, ty) {
            let [a, b] = self.ordered_operands(id);
            return Some(self.commutative(code, a, b).cast(ty));
        }
        match (op, self.graph[id].args.len()) {
            (Op::Icmp(cc), _) => {
                let [a, b] = self.operands(id);
                self.lane_mask(cc, a, b)
            }
            (Op::Pure(opcode @ (Ishl | Ushr | Sshr)), _) => self.shift_lanes(opcode, id),
            (Op::Pure(opcode), 1) => self.vector_unary(opcode, id),
            (Op::Pure(opcode), 2) => self.vector_binary(opcode, id),
            _ => None,
        }
    }

    fn vector_unary(&mut self, opcode: Opcode, id: Id) -> Option<Value> {
        let (ty, [a]) = (self.graph[id].ty, self.operands(id));
        let code = match (opcode, a.ty.lane_bits()) {
            (Ineg, _) => {
                let zero = self.constant(ty, 0);
                return Some(self.binary(difference(ty)?, zero, a));
            }
            (Iabs, 64) => {
                let zero = self.constant(ty, 0);
                let signs = self.lane_mask(IntCC::SignedGreaterThan, zero, a)?;
                let flipped = self.xor(a, signs);
                return Some(self.binary(difference(ty)?, flipped, signs));
            }
            (Iabs, _) => by_lane!(packed_unary, Vpabs, ty, 8 b, 16 w, 32 d)?,
            (Sextend, 8) => Code::VEX_Vpmovsxbw_ymm_xmmm128,
            (Sextend, 16) => Code::VEX_Vpmovsxwd_ymm_xmmm128,
            (Sextend, _) => Code::VEX_Vpmovsxdq_ymm_xmmm128,
            (Uextend, 8) => Code::VEX_Vpmovzxbw_ymm_xmmm128,
            (Uextend, 16) => Code::VEX_Vpmovzxwd_ymm_xmmm128,
            (Uextend, _) => Code::VEX_Vpmovzxdq_ymm_xmmm128,
            (SwidenLow | UwidenLow | SwidenHigh | UwidenHigh, _) if ty.bits() == 128 => {
                return Some(self.widen_half(opcode, ty, a));
            }
            _ => return None,
        };
        Some(self.unary(code, ty, a))
    }

    fn widen_half(&mut self, opcode: Opcode, ty: Type, a: Value) -> Value {
        let code = match (matches!(opcode, SwidenLow | SwidenHigh), a.ty.lane_bits()) {
            (true, 8) => Code::VEX_Vpmovsxbw_xmm_xmmm64,
            (true, 16) => Code::VEX_Vpmovsxwd_xmm_xmmm64,
            (true, _) => Code::VEX_Vpmovsxdq_xmm_xmmm64,
            (false, 8) => Code::VEX_Vpmovzxbw_xmm_xmmm64,
            (false, 16) => Code::VEX_Vpmovzxwd_xmm_xmmm64,
            (false, _) => Code::VEX_Vpmovzxdq_xmm_xmmm64,
        };
        let low = match opcode {
            SwidenLow | UwidenLow => a,
            _ => self.permute(a, &[2, 3, 2, 3]),
        };
        self.unary(code, ty, low)
    }

    fn vector_binary(&mut self, opcode: Opcode, id: Id) -> Option<Value> {
        let (ty, [a, b]) = (self.graph[id].ty, self.operands(id));
        let code = match (opcode, ty.lane_bits()) {
            (Isub, _) => difference(ty)?,
            (SsubSat, _) => by_lane!(packed, Vpsubs, ty, 8 b, 16 w)?,
            (UsubSat, _) => by_lane!(packed, Vpsubus, ty, 8 b, 16 w)?,
            (Imul, 64) => return self.long_product(id, a, b),
            (Smin | Smax | Umin | Umax, _) => {
                let mask = self.lane_mask(preference(opcode), a, b)?;
                return Some(self.blend(mask, a, b));
            }
            // Like the instructions, these two work on each half alone.
            (X86Pshufb, _) => packed!(Vpshufb, ty),
            (IaddPairwise, _) => by_lane!(packed, Vphadd, ty, 16 w, 32 d)?,
            (X86Pmaddubsw, _) => return Some(self.binary(packed!(Vpmaddubsw, ty), b, a).cast(ty)),
            (Snarrow, 8) => packed!(Vpacksswb, ty),
            (Snarrow, 16) => packed!(Vpackssdw, ty),
            (Unarrow, 8) => packed!(Vpackuswb, ty),
            (Unarrow, 16) => packed!(Vpackusdw, ty),
            _ => return None,
        };
        let result = self.binary(code, a, b).cast(ty);
        // Packing works on each half alone.
        Some(match (opcode, ty.bits()) {
            (Snarrow | Unarrow, 256) => self.swap_middle_quarters(result),
            _ => result,
        })
    }

    /// A product of 64-bit lanes, from those of their 32-bit halves.
    fn long_product(&mut self, id: Id, a: Value, b: Value) -> Option<Value> {
        let (graph, ty) = (self.graph, a.ty);
        let extends = |extension| {
            let is_extension = |&arg: &Id| graph.as_unary(extension, arg).is_some();
            graph[id].args.iter().all(is_extension)
        };
        if extends(Sextend) {
            return Some(self.commutative(packed!(Vpmuldq, ty), a, b));
        }
        let product = packed!(Vpmuludq, ty);
        let low = self.commutative(product, a, b);
        if extends(Uextend) {
            return Some(low);
        }
        let [first, second] = [(a, b), (b, a)].map(|(x, y)| {
            let high = self.shift_lanes_by(Ushr, x, Arg::byte(32))?;
            Some(self.commutative(product, high, y))
        });
        let cross = self.commutative(sum(ty)?, first?, second?);
        let cross = self.shift_lanes_by(Ishl, cross, Arg::byte(32))?;
        Some(self.commutative(sum(ty)?, low, cross))
    }

    /// The instructions can only ask for equality, and whether a signed lane is greater.
    fn lane_mask(&mut self, cc: IntCC, a: Value, b: Value) -> Option<Value> {
        let ty = a.ty;
        let greater = by_lane!(packed, Vpcmpgt, ty, 8 b, 16 w, 32 d, 64 q)?;
        Some(match cc {
            IntCC::Equal => {
                let equal = by_lane!(packed, Vpcmpeq, ty, 8 b, 16 w, 32 d, 64 q)?;
                self.commutative(equal, a, b)
            }
            IntCC::SignedGreaterThan => self.binary(greater, a, b),
            IntCC::UnsignedGreaterThan => {
                let signs = self.constant(ty, sign_bit(ty));
                let [a, b] = [a, b].map(|value| self.xor(value, signs));
                self.binary(greater, a, b)
            }
            IntCC::SignedLessThan | IntCC::UnsignedLessThan => {
                self.lane_mask(cc.swap_args(), b, a)?
            }
            _ => {
                let opposite = self.lane_mask(cc.complement(), a, b)?;
                self.not(opposite)
            }
        })
    }

    fn shift_lanes(&mut self, opcode: Opcode, id: Id) -> Option<Value> {
        let (ty, amount, [a]) = (self.graph[id].ty, self.graph[id].args[1], self.operands(id));
        if self.graph[amount].ty.is_vector() {
            let code = match opcode {
                Ishl => by_lane!(packed, Vpsllv, ty, 32 d, 64 q),
                Ushr => by_lane!(packed, Vpsrlv, ty, 32 d, 64 q),
                _ => by_lane!(packed, Vpsrav, ty, 32 d),
            };
            let amounts = self.value(amount);
            let most = self.constant(ty, (ty.lane_bits() - 1).into());
            let amounts = self.and(amounts, most);
            return Some(self.binary(code?, a, amounts));
        }
        let amount = match self.graph.as_int(amount) {
            Some(amount) => Arg::byte(amount as u8 % ty.lane_bits() as u8),
            None => {
                let amount = self.shift_amount(ty, amount);
                Arg::Source(self.move_to_vector(amount).cast(I32X4))
            }
        };
        self.shift_lanes_by(opcode, a, amount)
    }

    /// `amount` is an immediate, or the first lane of a register.
    fn shift_lanes_by(&mut self, opcode: Opcode, a: Value, amount: Arg) -> Option<Value> {
        macro_rules! shift {
            ($name:ident) => {
                pastey::paste! {
                    match (a.ty.bits(), amount) {
                        (256, Arg::Immediate(..)) => Code::[<VEX_ $name _ymm_ymm_imm8>],
                        (256, _) => Code::[<VEX_ $name _ymm_ymm_xmmm128>],
                        (_, Arg::Immediate(..)) => Code::[<VEX_ $name _xmm_xmm_imm8>],
                        _ => Code::[<VEX_ $name _xmm_xmm_xmmm128>],
                    }
                }
            };
        }
        let code = match (opcode, a.ty.lane_bits()) {
            (Ishl, 16) => shift!(Vpsllw),
            (Ishl, 32) => shift!(Vpslld),
            (Ishl, 64) => shift!(Vpsllq),
            (Ushr, 16) => shift!(Vpsrlw),
            (Ushr, 32) => shift!(Vpsrld),
            (Ushr, 64) => shift!(Vpsrlq),
            (Sshr, 16) => shift!(Vpsraw),
            (Sshr, 32) => shift!(Vpsrad),
            // With `s` the sign bit shifted as well, it is `(x ^ s) - s` of the logical shift.
            (Sshr, _) => {
                let sign = self.constant(a.ty, sign_bit(a.ty));
                let [shifted, sign] = [a, sign].map(|x| self.shift_lanes_by(Ushr, x, amount));
                let flipped = self.xor(shifted?, sign?);
                return Some(self.binary(difference(a.ty)?, flipped, sign?));
            }
            _ => return self.shift_bytes(opcode, a, amount),
        };
        Some(self.define(code, Kind::Pure, a.ty, &[Arg::Use(a), amount]))
    }

    /// Shifts pairs of bytes, and clears the bits that pass from one to the other.
    fn shift_bytes(&mut self, opcode: Opcode, a: Value, amount: Arg) -> Option<Value> {
        let pairs = a.cast(vector_type(I16, a.ty.bits()));
        let shifted = self.shift_lanes_by(opcode, pairs, amount)?;
        let result = match (amount, opcode) {
            (Arg::Immediate(_, amount), _) => {
                let kept = if opcode == Ishl {
                    0xff << amount
                } else {
                    0xff >> amount
                };
                let kept = self.constant(a.ty, kept);
                self.and(shifted.cast(a.ty), kept)
            }
            _ => {
                // One byte of each pair is right already. The other is shifted again, alone.
                let spoilt = if opcode == Ishl { 0xff00 } else { 0x00ff };
                let spoilt = self.constant(pairs.ty, spoilt);
                let alone = self.and(pairs, spoilt);
                let alone = self.shift_lanes_by(opcode, alone, amount)?;
                self.blend(spoilt, alone, shifted)
            }
        };
        Some(result.cast(a.ty))
    }
}
