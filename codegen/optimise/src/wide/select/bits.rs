//! The operations on bits that all vectors and floats share, and choosing by a mask.

use cranelift_codegen::ir::Opcode::{self, *};
use cranelift_codegen::ir::condcodes::FloatCC;
use cranelift_codegen::ir::types::{I8, I32, I64};
use iced_x86::Code;

use super::Selector;
use super::vector::packed_type;
use crate::graph::{Graph, Id, Op, vector_type};
use crate::wide::machine::{Arg, Kind, Value};

/// How far down an expression a mask is recognised.
const MASK_DEPTH: u32 = 8;

/// Whether each byte of `id` has all its bits alike.
fn is_mask(graph: &Graph, id: Id, depth: u32) -> bool {
    match graph[id].op {
        Op::Icmp(_) | Op::Fcmp(_) => graph[id].ty.is_vector(),
        Op::Const(bits) => bits == 0 || bits == -1,
        Op::Pure(Bitcast | Splat | Band | Bor | Bxor | Bnot | Sextend)
        | Op::Shuffle(_)
        | Op::Half(_)
        | Op::Join => {
            depth > 0 && (graph[id].args.iter()).all(|&arg| is_mask(graph, arg, depth - 1))
        }
        _ => false,
    }
}

impl Selector<'_> {
    /// The highest bit of each lane, in an integer.
    pub(super) fn high_bits(&mut self, id: Id) -> Option<Value> {
        let [a] = self.operands(id);
        let code = match (a.ty.bits(), a.ty.lane_bits()) {
            (128, 8) => Code::VEX_Vpmovmskb_r32_xmm,
            (128, 32) => Code::VEX_Vmovmskps_r32_xmm,
            (128, 64) => Code::VEX_Vmovmskpd_r32_xmm,
            (_, 8) => Code::VEX_Vpmovmskb_r32_ymm,
            (_, 32) => Code::VEX_Vmovmskps_r32_ymm,
            (_, 64) => Code::VEX_Vmovmskpd_r32_ymm,
            _ => return None,
        };
        let bits = self.define(code, Kind::Pure, I32, &[Arg::Use(a)]);
        Some(bits.cast(self.graph[id].ty))
    }

    pub(super) fn has_any_bit(&mut self, id: Id) -> Value {
        let [a] = self.operands(id);
        self.emit(
            packed_unary!(Vptest, a.ty),
            Kind::Test,
            &[Arg::Use(a), Arg::Again],
        );
        self.define(Code::Setne_rm8, Kind::Pure, I8, &[])
    }

    pub(super) fn bitwise(&mut self, opcode: Opcode, id: Id) -> Value {
        let ty = self.graph[id].ty;
        let result = if opcode == Bnot {
            let [a] = self.operands(id);
            self.not(a.cast(packed_type(ty)))
        } else {
            let [a, b] = self.ordered_operands(id).map(|x| x.cast(packed_type(ty)));
            match opcode {
                Band => self.and(a, b),
                Bor => self.or(a, b),
                _ => self.xor(a, b),
            }
        };
        result.cast(ty)
    }

    pub(super) fn and(&mut self, a: Value, b: Value) -> Value {
        self.commutative(packed!(Vpand, a.ty), a, b)
    }

    pub(super) fn or(&mut self, a: Value, b: Value) -> Value {
        self.commutative(packed!(Vpor, a.ty), a, b)
    }

    pub(super) fn xor(&mut self, a: Value, b: Value) -> Value {
        self.commutative(packed!(Vpxor, a.ty), a, b)
    }

    pub(super) fn not(&mut self, a: Value) -> Value {
        let ones = self.constant(a.ty, -1);
        self.xor(a, ones)
    }

    /// The bits of `a` where `mask` has ones, and elsewhere those of `b`.
    pub(super) fn merge_bits(&mut self, mask: Value, a: Value, b: Value) -> Value {
        let taken = self.and(mask, a);
        let rest = self.binary(packed!(Vpandn, a.ty), mask, b);
        self.or(taken, rest)
    }

    /// The same, by the highest bit of each byte of `mask`.
    pub(super) fn blend(&mut self, mask: Value, a: Value, b: Value) -> Value {
        let code = match a.ty.bits() {
            256 => Code::VEX_Vpblendvb_ymm_ymm_ymmm256_ymm,
            _ => Code::VEX_Vpblendvb_xmm_xmm_xmmm128_xmm,
        };
        let args = [Arg::Use(b), Arg::Source(a), Arg::Use(mask)];
        self.define(code, Kind::Pure, a.ty, &args)
    }

    /// The same, by the highest bit of each lane of the first operand.
    pub(super) fn blend_lanes(&mut self, id: Id) -> Option<Value> {
        let [mask, a, b] = self.operands(id);
        let code = match (a.ty.bits(), a.ty.lane_bits()) {
            (_, 8) => return Some(self.blend(mask, a, b)),
            (128, 32) => Code::VEX_Vblendvps_xmm_xmm_xmmm128_xmm,
            (128, 64) => Code::VEX_Vblendvpd_xmm_xmm_xmmm128_xmm,
            (_, 32) => Code::VEX_Vblendvps_ymm_ymm_ymmm256_ymm,
            (_, 64) => Code::VEX_Vblendvpd_ymm_ymm_ymmm256_ymm,
            _ => return None,
        };
        let args = [Arg::Use(b), Arg::Source(a), Arg::Use(mask)];
        Some(self.define(code, Kind::Pure, a.ty, &args))
    }

    /// The one instruction for `a < b ? a : b` or `b < a ? a : b`, if `id` selects so.
    fn extreme(&self, id: Id) -> Option<Code> {
        let (graph, node) = (self.graph, &self.graph[id]);
        let test = &graph[graph.as_unary(Bitcast, node.args[0])?];
        let (Op::Fcmp(FloatCC::LessThan), &[x, y]) = (test.op, &test.args[..]) else {
            return None;
        };
        let least = (node.args[1..] == [x, y]).then_some(float!(Vmin, node.ty));
        least.or((node.args[1..] == [y, x]).then_some(float!(Vmax, node.ty)))
    }

    pub(super) fn select_bits(&mut self, id: Id) -> Value {
        if let Some(code) = self.extreme(id) {
            let [_, a, b] = self.operands(id);
            return self.binary(code, a, b);
        }
        let (graph, [mask]) = (self.graph, self.operands(id));
        self.select_arms(id, mask, is_mask(graph, graph[id].args[0], MASK_DEPTH))
    }

    /// A select of floats or vectors, by a truth value.
    pub(super) fn select_by_mask(&mut self, id: Id) -> Value {
        let (graph, ty, test) = (self.graph, self.graph[id].ty, self.graph[id].args[0]);
        let mask = match graph[test].op {
            Op::Fcmp(cc) if graph[graph[test].args[0]].ty == ty => self.float_mask(cc, test),
            _ => {
                let truth = self.value(test);
                let truth = self.extend(false, I64, truth);
                let ones = self.negate(truth);
                match ty.is_vector() {
                    true => self.splat(vector_type(I32, ty.bits()), ones.cast(I32)),
                    false => self.move_to_vector(ones),
                }
            }
        };
        self.select_arms(id, mask, true)
    }

    fn select_arms(&mut self, id: Id, mask: Value, is_by_bytes: bool) -> Value {
        let (graph, node) = (self.graph, &self.graph[id]);
        let (mask, arms) = (
            mask.cast(packed_type(node.ty)),
            [node.args[1], node.args[2]],
        );
        let is_zero = |arm: Id| graph[graph.as_unary(Splat, arm).unwrap_or(arm)].op == Op::Const(0);
        let [a, b] = arms.map(|arm| self.value(arm).cast(mask.ty));
        let result = match arms.map(is_zero) {
            [_, true] => self.and(mask, a),
            [true, _] => self.binary(packed!(Vpandn, mask.ty), mask, b),
            _ if is_by_bytes => self.blend(mask, a, b),
            _ => self.merge_bits(mask, a, b),
        };
        result.cast(node.ty)
    }
}
