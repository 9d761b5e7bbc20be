//! What both targets can do with 128-bit vectors, and how values move between their types.
//!
//! Shuffles here move whole 32-bit words. Before SSSE3, Cranelift needs a library call for others.

use cranelift_codegen::ir::Opcode::{self, *};
use cranelift_codegen::ir::Type;
use cranelift_codegen::ir::types::{F32X4, F64X2, I8, I32, I32X4, I64X2};

use crate::graph::{Graph, Id, Ids, Op};
use crate::target::has_vector_form;

/// Whether `op`, which gives `ty`, has a vector form that takes the same operands.
pub fn is_lanewise(op: Op, ty: Type) -> bool {
    match op {
        Op::Pure(
            Iadd | Isub | Ineg | Iabs | Smin | Smax | Umin | Umax | Band | Bor | Bxor | Bnot,
        ) => true,
        Op::Pure(Fadd | Fsub | Fmul | Fdiv | Sqrt | Fneg | Fabs) => true,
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
    match opcode {
        Sextend => widen(graph, [SwidenLow, SwidenHigh], ty, parts),
        Uextend => widen(graph, [UwidenLow, UwidenHigh], ty, parts),
        Ireduce => narrow(graph, ty, parts, false),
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
            let mut parts = widen(graph, [SwidenLow, SwidenHigh], I32X4, parts);
            if ty == F64X2 {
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

/// Each half of each vector, in the low half of one.
fn halves(graph: &mut Graph, parts: Ids) -> Ids {
    let both = |part: Id| {
        [
            part,
            graph.shuffle_words(graph[part].ty, part, part, [2, 3, 2, 3]),
        ]
    };
    parts.into_iter().flat_map(both).collect()
}

fn join_halves(graph: &mut Graph, halves: &[Id]) -> Ids {
    let ty = graph[halves[0]].ty;
    halves
        .chunks(2)
        .map(|pair| graph.shuffle_words(ty, pair[0], pair[1], [0, 1, 4, 5]))
        .collect()
}

fn widen(graph: &mut Graph, opcodes: [Opcode; 2], ty: Type, mut parts: Ids) -> Ids {
    while graph[parts[0]].ty != ty {
        let wider = graph[parts[0]]
            .ty
            .merge_lanes()
            .expect("a wider type is wanted");
        let both = |part| opcodes.map(|opcode| graph.unary(opcode, wider, part));
        parts = parts.into_iter().flat_map(both).collect();
    }
    parts
}

/// Keeps the low bits of each lane. The instructions saturate, which does no harm if the values
/// `fit` as signed numbers.
fn narrow(graph: &mut Graph, ty: Type, mut parts: Ids, fit: bool) -> Ids {
    while graph[parts[0]].ty != ty {
        let narrower = graph[parts[0]]
            .ty
            .split_lanes()
            .expect("a narrower type is wanted");
        let bits = i64::from(narrower.lane_bits());
        let join = |pair: &[Id]| {
            if bits == 32 {
                return graph.shuffle_words(narrower, pair[0], pair[1], [0, 2, 4, 6]);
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
        widen(graph, [SwidenLow, SwidenHigh], ty, masks)
    } else {
        narrow(graph, ty, masks, true)
    }
}

/// Reverses lanes of 32 or 64 bits.
pub fn reverse(graph: &mut Graph, vector: Id) -> Id {
    let ty = graph[vector].ty;
    let words = if ty.lane_count() == 2 {
        [2, 3, 0, 1]
    } else {
        [3, 2, 1, 0]
    };
    graph.shuffle_words(ty, vector, vector, words)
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
        let first = graph.unary(Splat, ty, lanes[0]);
        let others = (0..).zip(lanes).filter(|(_, lane)| **lane != lanes[0]);
        others.fold(first, |vector, (index, &lane)| {
            graph.node(Op::InsertLane(index), ty, &[vector, lane])
        })
    };
    lanes.chunks(ty.lane_count() as usize).map(vector).collect()
}
