//! What every target can do with vectors, and how values move between their types.
//!
//! With 128-bit vectors, a conversion is spelled as Cranelift has it, on the low or the high lanes.
//! In a leaf it takes a whole vector to one of twice or half the size.
//!
//! Shuffles here move whole 32-bit words. Before SSSE3, Cranelift needs a library call for others.

use cranelift_codegen::ir::Opcode::{self, *};
use cranelift_codegen::ir::Type;
use cranelift_codegen::ir::types::{F32X4, F64, F64X2, I8, I32, I64X2};

use super::quarters;
use crate::graph::{Graph, Id, Ids, Op, vector_type};
use crate::target::has_vector_form;

/// Whether `op`, which gives `ty`, has a vector form that takes the same operands.
pub fn is_lanewise(op: Op, ty: Type) -> bool {
    match op {
        Op::Pure(
            Iadd | Isub | Ineg | Iabs | Smin | Smax | Umin | Umax | Band | Bor | Bxor | Bnot,
        ) => true,
        Op::Pure(Fadd | Fsub | Fmul | Fdiv | Fma | Sqrt | Fneg | Fabs) => true,
        Op::Pure(Imul) => ty != I8,
        Op::Least | Op::Greatest | Op::Icmp(_) => true,
        Op::Fcmp(cc) => has_vector_form(cc),
        _ => false,
    }
}

/// Whether [`convert`] can do this.
pub fn is_conversion(opcode: Opcode, from: Type, to: Type) -> bool {
    match opcode {
        Sextend | Uextend | Ireduce | Bitcast | Fpromote | Fdemote => true,
        FcvtFromSint => from.bits() <= 32,
        FcvtToSintSat => to == I32,
        _ => false,
    }
}

pub fn convert(graph: &mut Graph, opcode: Opcode, ty: Type, parts: Ids) -> Ids {
    let is_wide = graph.target.is_wide();
    let from_doubles = graph[parts[0]].ty.lane_type() == F64;
    match opcode {
        Sextend | Uextend => widen(graph, opcode, ty.lane_type(), parts),
        Ireduce => narrow(graph, ty.lane_type(), parts, false),
        Fpromote if is_wide => double(graph, opcode, ty, parts),
        Fdemote | FcvtToSintSat | X86Cvtt2dq if is_wide && from_doubles => {
            halve(graph, opcode, ty, parts)
        }
        Fpromote => halves(graph, parts)
            .into_iter()
            .map(|half| graph.unary(FvpromoteLow, ty, half))
            .collect(),
        Fdemote => {
            let halves: Ids = parts
                .into_iter()
                .map(|part| graph.unary(Fvdemote, F32X4, part))
                .collect();
            join_halves(graph, &halves)
        }
        // Cranelift knows these only together with the narrowing.
        FcvtToSintSat | X86Cvtt2dq if graph[parts[0]].ty == F64X2 => {
            let half = |part| {
                let pair = [graph.unary(opcode, I64X2, part), graph.constant(I64X2, 0)];
                graph.node(Op::Pure(Snarrow), ty, &pair)
            };
            let halves: Ids = parts.into_iter().map(half).collect();
            join_halves(graph, &halves)
        }
        FcvtFromSint => {
            let mut parts = widen(graph, Sextend, I32, parts);
            if is_wide && ty.lane_type() == F64 {
                return double(graph, opcode, ty, parts);
            } else if ty == F64X2 {
                // Cranelift knows this widening of the low half for one instruction.
                parts = halves(graph, parts)
                    .into_iter()
                    .map(|half| graph.unary(SwidenLow, I64X2, half))
                    .collect();
            }
            parts
                .into_iter()
                .map(|part| graph.unary(opcode, ty, part))
                .collect()
        }
        _ => parts
            .into_iter()
            .map(|part| graph.unary(opcode, ty, part))
            .collect(),
    }
}

/// The lanes of `parts`, in 128-bit vectors.
fn split(graph: &mut Graph, parts: Ids) -> Ids {
    if graph[parts[0]].ty.bits() == 128 {
        return parts;
    }
    parts.iter().flat_map(|&part| graph.halves(part)).collect()
}

/// Converts to lanes of twice the size, in a leaf.
fn double(graph: &mut Graph, opcode: Opcode, ty: Type, parts: Ids) -> Ids {
    let halves = split(graph, parts).into_iter();
    halves.map(|half| graph.unary(opcode, ty, half)).collect()
}

/// Converts to lanes of half the size, in a leaf.
fn halve(graph: &mut Graph, opcode: Opcode, ty: Type, parts: Ids) -> Ids {
    let half = vector_type(ty.lane_type(), 128);
    let halves: Ids = (parts.iter().map(|&part| graph.unary(opcode, half, part))).collect();
    if ty == half {
        return halves;
    }
    (halves.chunks(2).map(|pair| graph.join(pair[0], pair[1]))).collect()
}

/// Each half of each vector, in the low half of one.
fn halves(graph: &mut Graph, parts: Ids) -> Ids {
    let both = |part: Id| {
        [
            part,
            graph.shuffle_words(graph[part].ty, part, part, &[2, 3, 2, 3]),
        ]
    };
    parts.into_iter().flat_map(both).collect()
}

fn join_halves(graph: &mut Graph, halves: &[Id]) -> Ids {
    let ty = graph[halves[0]].ty;
    halves
        .chunks(2)
        .map(|pair| graph.shuffle_words(ty, pair[0], pair[1], &[0, 1, 4, 5]))
        .collect()
}

fn widen(graph: &mut Graph, extension: Opcode, lane: Type, mut parts: Ids) -> Ids {
    let opcodes = match extension {
        Sextend => [SwidenLow, SwidenHigh],
        _ => [UwidenLow, UwidenHigh],
    };
    while graph[parts[0]].ty.lane_type() != lane {
        let wider = graph[parts[0]].ty.lane_type().double_width();
        let wider = wider.expect("a wider type is wanted");
        let wider = vector_type(wider, graph.target.vector_bits);
        parts = if graph.target.is_wide() {
            double(graph, extension, wider, parts)
        } else {
            let both = |part| opcodes.map(|opcode| graph.unary(opcode, wider, part));
            parts.into_iter().flat_map(both).collect()
        };
    }
    parts
}

/// Keeps the low bits of each lane. The instructions saturate, which does no harm if the values
/// `fit` as signed numbers.
fn narrow(graph: &mut Graph, lane: Type, mut parts: Ids, fit: bool) -> Ids {
    while graph[parts[0]].ty.lane_type() != lane {
        if parts.len() == 1 {
            parts = split(graph, parts);
        }
        let narrower = graph[parts[0]]
            .ty
            .split_lanes()
            .expect("a narrower type is wanted");
        let bits = i64::from(narrower.lane_bits());
        let join = |pair: &[Id]| {
            if bits == 32 {
                let even = &[0, 2, 4, 6, 8, 10, 12, 14][..narrower.lane_count() as usize];
                return quarters::shuffle_words(graph, narrower, pair[0], pair[1], even);
            }
            let pair = [pair[0], pair[1]].map(|part| match bits {
                _ if fit => part,
                8 => graph.binary_imm(Band, part, 0xff),
                _ => {
                    let high = graph.binary_imm(Ishl, part, bits);
                    graph.binary_imm(Sshr, high, bits)
                }
            });
            graph.node(
                Op::Pure(if bits == 8 && !fit { Unarrow } else { Snarrow }),
                narrower,
                &pair,
            )
        };
        parts = parts.chunks(2).map(join).collect();
    }
    parts
}

pub fn resize_masks(graph: &mut Graph, ty: Type, masks: Ids) -> Ids {
    if graph[masks[0]].ty.lane_bits() < ty.lane_bits() {
        widen(graph, Sextend, ty.lane_type(), masks)
    } else {
        narrow(graph, ty.lane_type(), masks, true)
    }
}

/// Reverses lanes of 32 or 64 bits.
pub fn reverse(graph: &mut Graph, vector: Id) -> Id {
    let ty = graph[vector].ty;
    let size = (ty.lane_bits() / 32) as u8;
    let lanes = (0..ty.lane_count() as u8).rev();
    let words: Vec<u8> = lanes.flat_map(|at| at * size..(at + 1) * size).collect();
    graph.shuffle_words(ty, vector, vector, &words)
}

/// One lane of the value that `parts` hold.
pub fn extract(graph: &mut Graph, parts: &[Id], lane: u32) -> Id {
    let ty = graph[parts[0]].ty;
    let (part, index) = (lane / ty.lane_count(), lane % ty.lane_count());
    graph.node(
        Op::ExtractLane(index as u8),
        ty.lane_type(),
        &[parts[part as usize]],
    )
}

/// Vectors of type `ty` that hold these scalars.
pub fn pack(graph: &mut Graph, ty: Type, lanes: &[Id]) -> Ids {
    let vector = |lanes: &[Id]| {
        let bits = |&lane: &Id| match graph[lane].op {
            Op::Const(bits) => Some(bits),
            _ => None,
        };
        let constants: Option<Vec<i64>> = lanes.iter().map(bits).collect();
        if let Some(constants) = constants {
            let bytes = |value: &i64| {
                value
                    .to_le_bytes()
                    .into_iter()
                    .take(ty.lane_type().bytes() as usize)
            };
            return graph.vector_constant(ty, constants.iter().flat_map(bytes).collect());
        }
        if ty.bits() > 128 && lanes.iter().any(|&lane| lane != lanes[0]) {
            let halves = pack(graph, vector_type(ty.lane_type(), 128), lanes);
            return graph.join(halves[0], halves[1]);
        }
        let first = graph.unary(Splat, ty, lanes[0]);
        let others = (0..).zip(lanes).filter(|(_, lane)| **lane != lanes[0]);
        others.fold(first, |vector, (index, &lane)| {
            graph.node(Op::InsertLane(index), ty, &[vector, lane])
        })
    };
    lanes.chunks(ty.lane_count() as usize).map(vector).collect()
}
