//! Moving lanes within vectors, and between vectors and scalars.
//!
//! Most of AVX2's shuffles work on each 128-bit half alone, and are faster than those that do not.

use cranelift_codegen::ir::types::{F32, F64, I8, I16, I32, I64};
use cranelift_codegen::ir::{Opcode, Type};
use iced_x86::Code;

use super::Selector;
use super::integer::register_type;
use super::vector::packed_type;
use crate::graph::{Id, Op, vector_type};
use crate::wide::machine::{Arg, Kind, Value};

/// Swapping the middle two of four 64-bit lanes, as words and as the immediate of `vpermq`.
const MIDDLE_SWAPPED: [u8; 8] = [0, 1, 4, 5, 2, 3, 6, 7];
const SWAP_MIDDLE: u8 = 0b11_01_10_00;
/// In a mask of `vpshufb`: a byte that is cleared.
const CLEARED: u8 = 0x80;

pub(super) fn broadcast(ty: Type) -> Code {
    match (ty.bits(), ty.lane_bits()) {
        (256, 8) => Code::VEX_Vpbroadcastb_ymm_xmmm8,
        (256, 16) => Code::VEX_Vpbroadcastw_ymm_xmmm16,
        (256, 32) => Code::VEX_Vpbroadcastd_ymm_xmmm32,
        (256, _) => Code::VEX_Vpbroadcastq_ymm_xmmm64,
        (_, 8) => Code::VEX_Vpbroadcastb_xmm_xmmm8,
        (_, 16) => Code::VEX_Vpbroadcastw_xmm_xmmm16,
        (_, 32) => Code::VEX_Vpbroadcastd_xmm_xmmm32,
        _ => Code::VEX_Vpbroadcastq_xmm_xmmm64,
    }
}

/// A shuffle in units of `size` of its own, if it keeps those whole.
fn coarsen(picks: &[u8], size: u8) -> Option<Vec<u8>> {
    let unit = |group: &[u8]| {
        let first = group[0];
        let is_whole = first.is_multiple_of(size) && group.iter().copied().eq(first..first + size);
        is_whole.then_some(first / size)
    };
    picks.chunks(size.into()).map(unit).collect()
}

/// Four choices of one in four, as an immediate.
fn selector(picks: &[u8]) -> u8 {
    (picks.iter().rev()).fold(0, |byte, pick| byte << 2 | (pick % 4))
}

/// What a shuffle of words does in each half, if it stays within them and does the same in both.
/// The words of the second source are 4 to 7.
fn within_halves(words: &[u8]) -> Option<[u8; 4]> {
    let &[a, b, c, d, ref high @ ..] = words else {
        return None;
    };
    let low = [a, b, c, d];
    if high.is_empty() {
        return Some(low);
    }
    let repeats = (low.iter().zip(high)).all(|(low, high)| low % 8 < 4 && *high == low + 4);
    repeats.then(|| low.map(|word| word / 8 * 4 + word % 4))
}

impl Selector<'_> {
    pub(super) fn bitcast(&mut self, id: Id) -> Value {
        let (ty, [a]) = (self.graph[id].ty, self.operands(id));
        match (a.ty.is_int(), ty.is_int()) {
            (true, false) => self.move_to_vector(a).cast(ty),
            (false, true) => {
                let code = match ty {
                    I64 => Code::VEX_Vmovq_rm64_xmm,
                    _ => Code::VEX_Vmovd_rm32_xmm,
                };
                self.define(code, Kind::Pure, ty, &[Arg::Use(a)])
            }
            _ => a.cast(ty),
        }
    }

    /// An integer's bits in the first lane of a vector register, with zeros above its 32 or 64.
    pub(super) fn move_to_vector(&mut self, a: Value) -> Value {
        let (code, ty, a) = match a.ty {
            I64 => (Code::VEX_Vmovq_xmm_rm64, F64, a),
            _ => (Code::VEX_Vmovd_xmm_rm32, F32, a.cast(I32)),
        };
        self.define(code, Kind::Move(ty.bytes()), ty, &[Arg::Source(a)])
    }

    pub(super) fn splat(&mut self, ty: Type, lane: Value) -> Value {
        let lane = match lane.ty.is_int() {
            true => self.move_to_vector(lane),
            false => lane,
        };
        self.unary(broadcast(ty), ty, lane)
    }

    pub(super) fn lane(&mut self, id: Id) -> Option<Value> {
        let (op, ty, [a]) = (self.graph[id].op, self.graph[id].ty, self.operands(id));
        match op {
            Op::Pure(Opcode::Splat) => Some(self.splat(ty, a)),
            Op::ExtractLane(lane) => Some(self.extract(a, lane)),
            Op::InsertLane(lane) if ty.bits() == 128 => {
                let [_, b] = self.operands(id);
                Some(self.insert(a, b, lane))
            }
            _ => None,
        }
    }

    fn extract(&mut self, vector: Value, lane: u8) -> Value {
        let ty = vector.ty.lane_type();
        let count = (128 / ty.bits()) as u8;
        let (half, lane) = (self.half(vector, lane / count), lane % count);
        let code = match ty {
            F32 | F64 if lane == 0 => return half.cast(ty),
            F32 => return self.permute(half, &[lane; 4]).cast(ty),
            F64 => return self.permute(half, &[2, 3, 2, 3]).cast(ty),
            I8 => Code::VEX_Vpextrb_r32m8_xmm_imm8,
            I16 => Code::VEX_Vpextrw_r32m16_xmm_imm8,
            I32 => Code::VEX_Vpextrd_rm32_xmm_imm8,
            _ => Code::VEX_Vpextrq_rm64_xmm_imm8,
        };
        let args = [Arg::Use(half), Arg::byte(lane)];
        (self.define(code, Kind::Pure, register_type(ty), &args)).cast(ty)
    }

    fn insert(&mut self, vector: Value, value: Value, lane: u8) -> Value {
        let (code, immediate) = match value.ty {
            F64 => {
                let words = if lane == 0 {
                    [4, 5, 2, 3]
                } else {
                    [0, 1, 4, 5]
                };
                return self.shuffle_words(vector, value.cast(vector.ty), &words);
            }
            F32 => (Code::VEX_Vinsertps_xmm_xmm_xmmm32_imm8, lane << 4),
            I8 => (Code::VEX_Vpinsrb_xmm_xmm_r32m8_imm8, lane),
            I16 => (Code::VEX_Vpinsrw_xmm_xmm_r32m16_imm8, lane),
            I32 => (Code::VEX_Vpinsrd_xmm_xmm_rm32_imm8, lane),
            _ => (Code::VEX_Vpinsrq_xmm_xmm_rm64_imm8, lane),
        };
        self.binary_imm(code, vector, value.cast(register_type(value.ty)), immediate)
    }

    fn half(&mut self, vector: Value, half: u8) -> Value {
        let ty = vector_type(vector.ty.lane_type(), 128);
        let args = [Arg::Use(vector), Arg::byte(1)];
        match half {
            0 => vector.cast(ty),
            _ => self.share(Code::VEX_Vextractf128_xmmm128_ymm_imm8, ty, &args),
        }
    }

    pub(super) fn rearrange(&mut self, id: Id) -> Option<Value> {
        let (graph, ty, [a]) = (self.graph, self.graph[id].ty, self.operands(id));
        if let Op::Half(half) = graph[id].op {
            return Some(self.half(a, half));
        }
        let [_, b] = self.operands(id);
        let Op::Shuffle(mask) = graph[id].op else {
            let code = Code::VEX_Vinsertf128_ymm_ymm_xmmm128_imm8;
            return Some(self.binary_imm(code, a.cast(ty), b, 1));
        };
        let bytes = graph.output.dfg.immediates[mask].as_slice();
        let size = ty.bytes() as u8;
        (bytes.iter().all(|&byte| byte < 2 * size)).then_some(())?;
        let choices = if a == b { size } else { 2 * size };
        let bytes: Vec<u8> = bytes.iter().map(|byte| byte % choices).collect();
        Some(match coarsen(&bytes, 4) {
            Some(words) => self.shuffle_words(a, b, &words),
            None => self.shuffle_bytes(a, b, &bytes),
        })
    }

    pub(super) fn swap_middle_quarters(&mut self, a: Value) -> Value {
        let args = [Arg::Source(a), Arg::byte(SWAP_MIDDLE)];
        self.share(Code::VEX_Vpermq_ymm_ymmm256_imm8, a.ty, &args)
    }

    /// The words of one vector, in any order.
    pub(super) fn permute(&mut self, a: Value, words: &[u8]) -> Value {
        let (code, picks) = if words.iter().copied().eq(0..words.len() as u8) {
            return a;
        } else if let Some(picks) = within_halves(words) {
            (packed_unary!(Vpshufd, a.ty, _imm8), selector(&picks))
        } else if let Some(picks) = coarsen(words, 2) {
            (Code::VEX_Vpermq_ymm_ymmm256_imm8, selector(&picks))
        } else {
            let indices = words.iter().flat_map(|&word| [word, 0, 0, 0]);
            let indices = self.pooled(a.ty, &Vec::from_iter(indices));
            let args = [Arg::Use(indices), Arg::Source(a)];
            return self.share(Code::VEX_Vpermd_ymm_ymm_ymmm256, a.ty, &args);
        };
        self.share(code, a.ty, &[Arg::Source(a), Arg::byte(picks)])
    }

    fn shuffle_words(&mut self, a: Value, b: Value, words: &[u8]) -> Value {
        let count = words.len() as u8;
        let mapped = |map: &dyn Fn(u8) -> u8| Vec::from_iter(words.iter().map(|&word| map(word)));
        if words.iter().all(|word| word / count == words[0] / count) {
            let source = if words[0] < count { a } else { b };
            return self.permute(source, &mapped(&|word| word % count));
        } else if let Some(form) = Form::of(words) {
            return form.write(self, a, b);
        } else if count == 8 {
            // Taking every other lane is one instruction and this swap. Interleaving is its inverse.
            if let Some(form) = Form::of(&MIDDLE_SWAPPED.map(|at| words[usize::from(at)])) {
                let swapped = form.write(self, a, b);
                return self.swap_middle_quarters(swapped);
            }
            let moved = mapped(&|word| word / 8 * 8 + MIDDLE_SWAPPED[usize::from(word % 8)]);
            if let Some(form) = Form::of(&moved) {
                let [a, b] = [a, b].map(|source| self.swap_middle_quarters(source));
                return form.write(self, a, b);
            }
        }
        let [a, b] = [(a, 0), (b, 1)].map(|(source, number)| {
            let pick = |(at, word): (u8, &u8)| match word / count == number {
                true => word % count,
                false => at,
            };
            self.permute(source, &Vec::from_iter((0..).zip(words).map(pick)))
        });
        Form::blend(words).write(self, a, b)
    }

    /// Gathers the bytes that each source has in the same half, and those in the other.
    fn shuffle_bytes(&mut self, a: Value, b: Value, bytes: &[u8]) -> Value {
        let size = bytes.len() as u8;
        let mut result = None;
        for (number, crosses) in [(0, false), (0, true), (1, false), (1, true)] {
            let pick = |(at, &byte): (u8, &u8)| {
                let is_here = byte / size == number && (byte % size / 16 != at / 16) == crosses;
                if is_here { byte % 16 } else { CLEARED }
            };
            let picks: Vec<u8> = (0..).zip(bytes).map(pick).collect();
            if picks.iter().all(|&pick| pick == CLEARED) {
                continue;
            }
            let mut source = if number == 0 { a } else { b };
            if crosses {
                source = self.permute(source, &[4, 5, 6, 7, 0, 1, 2, 3]);
            }
            let picks = self.pooled(a.ty, &picks);
            let part = self.binary(packed!(Vpshufb, a.ty), source, picks);
            result = Some(result.map_or(part, |earlier| self.or(earlier, part)));
        }
        result.expect("each byte comes from somewhere")
    }
}

/// A shuffle of the words of two vectors that is one instruction.
struct Form {
    kind: FormKind,
    /// The instruction takes the second vector first.
    is_turned: bool,
}

enum FormKind {
    /// A bit for each word, set if it comes from the second vector.
    Blend(u8),
    /// Two words of each vector.
    Pairs(u8),
    InterleaveLow,
    InterleaveHigh,
    Halves(u8),
}

impl Form {
    fn blend(words: &[u8]) -> Self {
        let is_second = |&word: &u8| u8::from(usize::from(word) >= words.len());
        let bits = (words.iter().rev()).fold(0, |bits, word| bits << 1 | is_second(word));
        Self {
            kind: FormKind::Blend(bits),
            is_turned: false,
        }
    }

    fn of(words: &[u8]) -> Option<Self> {
        let count = words.len() as u8;
        if words.iter().map(|word| word % count).eq(0..count) {
            return Some(Self::blend(words));
        } else if let Some(&[low, high]) = coarsen(words, 4).as_deref() {
            return Some(Self {
                kind: FormKind::Halves(high << 4 | low),
                is_turned: false,
            });
        }
        let picks = within_halves(words)?;
        let is_turned = picks[0] >= 4;
        let kind = match picks.map(|pick| pick ^ (u8::from(is_turned) * 4)) {
            [0, 4, 1, 5] => FormKind::InterleaveLow,
            [2, 6, 3, 7] => FormKind::InterleaveHigh,
            [0..4, 0..4, 4..8, 4..8] => FormKind::Pairs(selector(&picks)),
            _ => return None,
        };
        Some(Self { kind, is_turned })
    }

    fn write(self, selector: &mut Selector, a: Value, b: Value) -> Value {
        let ty = packed_type(a.ty);
        let (a, b) = if self.is_turned { (b, a) } else { (a, b) };
        let (code, immediate) = match self.kind {
            FormKind::InterleaveLow => return selector.binary(packed!(Vunpcklps, ty), a, b),
            FormKind::InterleaveHigh => return selector.binary(packed!(Vunpckhps, ty), a, b),
            FormKind::Blend(bits) => (packed!(Vblendps, ty, _imm8), bits),
            FormKind::Pairs(picks) => (packed!(Vshufps, ty, _imm8), picks),
            FormKind::Halves(picks) => (Code::VEX_Vperm2f128_ymm_ymm_ymmm256_imm8, picks),
        };
        selector.binary_imm(code, a, b, immediate)
    }
}
