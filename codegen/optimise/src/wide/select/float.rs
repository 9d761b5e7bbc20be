//! Floating-point arithmetic and conversions, on scalars and on vectors.

use cranelift_codegen::ir::Opcode::{self, *};
use cranelift_codegen::ir::Type;
use cranelift_codegen::ir::condcodes::{CondCode, FloatCC};
use cranelift_codegen::ir::types::{F32, F32X4, F64, F64X2, F64X4, I32, I64};
use iced_x86::{Code, OpKind};

use super::Selector;
use super::integer::register_type;
use super::vector::packed_type;
use crate::graph::bits::sign_bit;
use crate::graph::{Id, Op};
use crate::wide::machine::{Arg, Condition, Kind, Value};

/// The immediate of `vcmp` that raises no exception on a quiet NaN.
fn predicate(cc: FloatCC) -> u8 {
    match cc {
        FloatCC::Equal => 0x00,
        FloatCC::Unordered => 0x03,
        FloatCC::NotEqual => 0x04,
        FloatCC::Ordered => 0x07,
        FloatCC::UnorderedOrEqual => 0x08,
        FloatCC::OrderedNotEqual => 0x0c,
        FloatCC::LessThan => 0x11,
        FloatCC::LessThanOrEqual => 0x12,
        FloatCC::UnorderedOrGreaterThanOrEqual => 0x15,
        FloatCC::UnorderedOrGreaterThan => 0x16,
        FloatCC::UnorderedOrLessThan => 0x19,
        FloatCC::UnorderedOrLessThanOrEqual => 0x1a,
        FloatCC::GreaterThanOrEqual => 0x1d,
        FloatCC::GreaterThan => 0x1e,
    }
}

impl Selector<'_> {
    pub(super) fn float(&mut self, id: Id) -> Option<Value> {
        let (op, ty) = (self.graph[id].op, self.graph[id].ty);
        let code = match op {
            Op::Pure(Fadd) => float!(Vadd, ty),
            Op::Pure(Fmul) => float!(Vmul, ty),
            Op::Pure(Fsub) => float!(Vsub, ty),
            Op::Pure(Fdiv) | Op::Guarded(Fdiv) => float!(Vdiv, ty),
            Op::Least => float!(Vmin, ty),
            Op::Greatest => float!(Vmax, ty),
            Op::Fcmp(cc) => return Some(self.float_mask(cc, id).cast(ty)),
            Op::Pure(Fma) => return Some(self.fused(id)),
            Op::Pure(opcode @ (Fneg | Fabs | Fcopysign)) => return Some(self.sign(opcode, id)),
            Op::Pure(opcode) | Op::Guarded(opcode) => {
                let [a] = self.operands(id);
                return match ty.is_vector() {
                    true => self.packed_float_unary(opcode, ty, a),
                    false => self.scalar_float_unary(opcode, ty, a),
                };
            }
            _ => return None,
        };
        Some(if matches!(op, Op::Pure(Fadd | Fmul)) {
            let [a, b] = self.ordered_operands(id);
            self.commutative(code, a, b)
        } else {
            let [a, b] = self.operands(id);
            self.binary(code, a, b)
        })
    }

    fn packed_float_unary(&mut self, opcode: Opcode, ty: Type, a: Value) -> Option<Value> {
        let is_single = ty.lane_type() == F32;
        let code = match (opcode, a.ty.lane_bits(), ty.lane_bits()) {
            _ if let Some(mode) = rounding(opcode) => {
                let code = match is_single {
                    true => packed_unary!(Vroundps, ty, _imm8),
                    false => packed_unary!(Vroundpd, ty, _imm8),
                };
                return Some(self.define(code, Kind::Pure, ty, &[Arg::Source(a), mode]));
            }
            (Sqrt, 32, _) => packed_unary!(Vsqrtps, ty),
            (Sqrt, ..) => packed_unary!(Vsqrtpd, ty),
            (FcvtFromSint, 32, 32) => packed_unary!(Vcvtdq2ps, ty),
            (FcvtFromSint, 32, 64) if ty == F64X4 => Code::VEX_Vcvtdq2pd_ymm_xmmm128,
            (X86Cvtt2dq, 32, 32) => packed_unary!(Vcvttps2dq, ty),
            (X86Cvtt2dq, 64, 32) => Code::VEX_Vcvttpd2dq_xmm_ymmm256,
            (Fpromote, ..) => Code::VEX_Vcvtps2pd_ymm_xmmm128,
            (Fdemote, ..) => Code::VEX_Vcvtpd2ps_xmm_ymmm256,
            (FvpromoteLow, ..) if ty == F64X2 => Code::VEX_Vcvtps2pd_xmm_xmmm64,
            (Fvdemote, ..) if ty == F32X4 => Code::VEX_Vcvtpd2ps_xmm_xmmm128,
            _ => return None,
        };
        Some(self.unary(code, ty, a))
    }

    fn scalar_float_unary(&mut self, opcode: Opcode, ty: Type, a: Value) -> Option<Value> {
        let code = match (opcode, ty) {
            (FcvtFromSint | FcvtFromUint, _) => return Some(self.integer_to_float(opcode, ty, a)),
            // The value is known to fit.
            (FcvtToSintSat, _) => {
                let code = match a.ty {
                    F32 => sized!(ty, VEX_Vcvttss2si_r; _xmmm32),
                    _ => sized!(ty, VEX_Vcvttsd2si_r; _xmmm64),
                };
                return Some(self.unary(code, register_type(ty), a).cast(ty));
            }
            (Floor | Ceil | Trunc | Nearest, F32) => Code::VEX_Vroundss_xmm_xmm_xmmm32_imm8,
            (Floor | Ceil | Trunc | Nearest, _) => Code::VEX_Vroundsd_xmm_xmm_xmmm64_imm8,
            (Sqrt, F32) => Code::VEX_Vsqrtss_xmm_xmm_xmmm32,
            (Sqrt, _) => Code::VEX_Vsqrtsd_xmm_xmm_xmmm64,
            (Fpromote, _) => Code::VEX_Vcvtss2sd_xmm_xmm_xmmm32,
            (Fdemote, _) => Code::VEX_Vcvtsd2ss_xmm_xmm_xmmm64,
            _ => return None,
        };
        Some(self.merging(code, ty, a, rounding(opcode)))
    }

    /// These take their upper lanes from another register. With zeros there, they wait for nothing.
    fn merging(&mut self, code: Code, ty: Type, a: Value, immediate: Option<Arg>) -> Value {
        let sources = [Arg::Use(self.constant(ty, 0)), Arg::Source(a)];
        let sources: Vec<Arg> = sources.into_iter().chain(immediate).collect();
        self.define(code, Kind::Pure, ty, &sources)
    }

    fn integer_to_float(&mut self, opcode: Opcode, ty: Type, a: Value) -> Value {
        let convert = |this: &mut Self, a: Value| {
            let code = match ty {
                F32 => sized!(a.ty, VEX_Vcvtsi2ss_xmm_xmm_rm),
                _ => sized!(a.ty, VEX_Vcvtsi2sd_xmm_xmm_rm),
            };
            this.merging(code, ty, a, None)
        };
        if opcode == FcvtFromSint || a.ty != I64 {
            let wide = match opcode {
                FcvtFromSint => register_type(a.ty),
                _ => I64,
            };
            let a = self.extend(opcode == FcvtFromSint, wide, a);
            return convert(self, a);
        }
        // A large one is halved, with its lowest bit kept for the rounding, and doubled afterwards.
        let half = self.shift_by(Ushr, a, 1);
        let one = [Arg::Immediate(OpKind::Immediate32to64, 1)];
        let lowest = self.update(Code::And_rm64_imm32, Kind::Pure, a, &one);
        let half = self.update(Code::Or_r64_rm64, Kind::Pure, half, &[Arg::Source(lowest)]);
        let is_large = self.is_negative(a);
        let signed = self.choose(is_large, half, a);
        let converted = convert(self, signed);
        let mask = self.shift_by(Sshr, a, 63);
        let mask = self.move_to_vector(mask).cast(packed_type(ty));
        let again = self.and(mask, converted.cast(mask.ty));
        self.binary(float!(Vadd, ty), converted, again.cast(ty))
    }

    fn sign(&mut self, opcode: Opcode, id: Id) -> Value {
        let (ty, [a]) = (self.graph[id].ty, self.operands(id));
        let (a, sign) = (a.cast(packed_type(ty)), sign_bit(ty));
        let mask = self.constant(a.ty, if opcode == Fneg { sign } else { !sign });
        let result = match opcode {
            Fneg => self.xor(a, mask),
            Fabs => self.and(a, mask),
            _ => {
                let signed = self.value(self.graph[id].args[1]).cast(a.ty);
                self.merge_bits(mask, a, signed)
            }
        };
        result.cast(ty)
    }

    fn fused(&mut self, id: Id) -> Value {
        let (graph, ty) = (self.graph, self.graph[id].ty);
        let [(a, minus_a), (b, minus_b), (c, subtracts)] = [0, 1, 2].map(|index| {
            let arg = graph[id].args[index];
            let is_local = self.homes[arg].expand() == Some(self.block);
            let negated = graph.as_unary(Fneg, arg).filter(|_| is_local);
            (negated.unwrap_or(arg), negated.is_some())
        });
        // The instruction overwrites the addend, or else a factor.
        let dies = |arg: Id| {
            self.placement.uses[arg] == 1
                && graph[arg].depth >= graph[id].depth
                && !self.is_made_on_demand(arg)
        };
        let keeps_addend = !dies(c) && graph[c].op != Op::Param && (dies(a) || dies(b));
        let is_turned = match keeps_addend {
            true => !dies(a),
            false => graph[a].depth < graph[b].depth,
        };
        let (a, b) = if is_turned { (b, a) } else { (a, b) };
        let code = match (keeps_addend, minus_a != minus_b, subtracts) {
            (false, false, false) => float!(Vfmadd231, ty),
            (false, false, true) => float!(Vfmsub231, ty),
            (false, true, false) => float!(Vfnmadd231, ty),
            (false, true, true) => float!(Vfnmsub231, ty),
            (true, false, false) => float!(Vfmadd213, ty),
            (true, false, true) => float!(Vfmsub213, ty),
            (true, true, false) => float!(Vfnmadd213, ty),
            (true, true, true) => float!(Vfnmsub213, ty),
        };
        let [a, b, c] = [a, b, c].map(|arg| self.value(arg));
        match keeps_addend {
            true => self.update(code, Kind::Pure, a, &[Arg::Use(b), Arg::Source(c)]),
            false => self.update(code, Kind::Commutes, c, &[Arg::Use(a), Arg::Source(b)]),
        }
    }

    /// The comparison `id`, as lanes that have all their bits alike.
    pub(super) fn float_mask(&mut self, cc: FloatCC, id: Id) -> Value {
        let [a, b] = self.operands(id);
        self.binary_imm(float!(Vcmp, a.ty, _imm8), a, b, predicate(cc))
    }

    /// Sets the flags by a scalar comparison, if one condition can tell its outcome.
    pub(super) fn compare_floats(&mut self, cc: FloatCC, id: Id) -> Option<Condition> {
        let condition = |cc| match cc {
            FloatCC::Ordered => Some(Condition::NoParity),
            FloatCC::Unordered => Some(Condition::Parity),
            FloatCC::OrderedNotEqual => Some(Condition::NotEqual),
            FloatCC::UnorderedOrEqual => Some(Condition::Equal),
            FloatCC::GreaterThan => Some(Condition::Above),
            FloatCC::GreaterThanOrEqual => Some(Condition::AboveOrEqual),
            FloatCC::UnorderedOrLessThan => Some(Condition::Below),
            FloatCC::UnorderedOrLessThanOrEqual => Some(Condition::BelowOrEqual),
            _ => None,
        };
        let turned = usize::from(condition(cc).is_none());
        let condition = condition(cc).or(condition(cc.swap_args()))?;
        let operands: [Value; 2] = self.operands(id);
        let code = match operands[0].ty {
            F64 => Code::VEX_Vucomisd_xmm_xmmm64,
            _ => Code::VEX_Vucomiss_xmm_xmmm32,
        };
        let args = [
            Arg::Use(operands[turned]),
            Arg::Source(operands[1 - turned]),
        ];
        self.emit(code, Kind::Test, &args);
        Some(condition)
    }

    /// A scalar comparison, as an integer that is 0 if it fails.
    pub(super) fn truth_by_mask(&mut self, cc: FloatCC, id: Id) -> Value {
        let mask = self.float_mask(cc, id);
        self.define(Code::VEX_Vmovd_rm32_xmm, Kind::Pure, I32, &[Arg::Use(mask)])
    }
}

/// The immediate of `vround`, which is told not to report an inexact result.
fn rounding(opcode: Opcode) -> Option<Arg> {
    let modes = [Nearest, Floor, Ceil, Trunc];
    let mode = modes.iter().position(|&mode| mode == opcode)?;
    Some(Arg::byte(8 | mode as u8))
}
