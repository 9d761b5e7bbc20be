//! Library calls that a few instructions can replace.

use cranelift_codegen::ir::condcodes::FloatCC;
use cranelift_codegen::ir::types::{F32, F64, I8, I64, I64X2};
use cranelift_codegen::ir::{Opcode, Type};

use crate::analysis::cfg::Flow;
use crate::graph::{Block, CallTarget, Edge, Graph, Id, Memory, Op};
use crate::hints::{Assume, Callee};
use crate::scalar::tidy;

/// The longest copy or fill that is written out, in bytes.
pub const MAX_EXPANDED: i64 = 128;
/// A move holds all its bytes in registers at once.
const MAX_MOVED: i64 = 64;
/// A slot up to this size is copied in words, which can be promoted, and not in vectors.
const MAX_PROMOTABLE: u32 = 64;

pub fn expand(graph: &mut Graph) {
    let mut changed = false;
    for block in Flow::new(graph).order {
        for id in std::mem::take(&mut graph[block].body) {
            if expand_call(graph, block, id).is_some() {
                changed = true;
            } else {
                graph[block].body.push(id);
            }
        }
    }
    if changed {
        tidy::run(graph);
    }
}

fn expand_call(graph: &mut Graph, block: Block, id: Id) -> Option<()> {
    let Op::Call(CallTarget::Direct(function), callee) = graph[id].op else {
        return None;
    };
    let ty = graph[id].ty;
    graph.location = graph[id].location;
    let result = match (callee, &graph[id].args[..]) {
        (Callee::Sqrt, &[operand]) if graph[operand].ty == ty && (ty == F32 || ty == F64) => {
            if !graph.assumes(Assume::NO_ERRNO) {
                graph.perform(block, Op::DomainCheck(function), &[operand]);
            }
            graph.guarded(block, Opcode::Sqrt, &[operand])
        }
        (Callee::Pow, &[base, exponent]) if graph[base].ty == ty => {
            match graph.as_float(exponent)? {
                1.0 => base,
                2.0 => graph.binary(Opcode::Fmul, base, base),
                _ => return None,
            }
        }
        (_, &[to, from, size]) if graph[to].ty == I64 && (ty == I64 || ty.is_invalid()) => {
            let size = graph
                .as_int(size)
                .filter(|size| (0..=MAX_EXPANDED).contains(size))?;
            match (callee, graph[from].ty) {
                (Callee::Memcpy, I64) => copy(graph, block, to, from, size),
                (Callee::Memmove, I64) if size <= MAX_MOVED => {
                    transfer(graph, block, to, from, size, usize::MAX)
                }
                (Callee::Memset, _) => fill(graph, block, to, graph.as_int(from)? as u8, size),
                _ => return None,
            }
            to
        }
        _ => return None,
    };
    if !ty.is_invalid() {
        graph.replace(id, result);
    }
    Some(())
}

/// The offsets and types of accesses that cover `size` bytes at each of `addresses`.
fn chunks(graph: &Graph, addresses: &[Id], size: i64) -> Vec<(i64, Type)> {
    let is_small_slot = |&address: &Id| match graph[graph.split_offset(address).0].op {
        Op::Slot(slot) => graph.slots[slot].size <= MAX_PROMOTABLE,
        _ => false,
    };
    let widest = if addresses.iter().any(is_small_slot) {
        8
    } else {
        16
    };
    let mut chunks = Vec::new();
    let mut offset = 0;
    while offset < size {
        let bytes = widest.min(1 << (size - offset).ilog2());
        let word = Type::int_with_byte_size(bytes).filter(|_| bytes <= 8);
        chunks.push((offset, word.unwrap_or(I64X2)));
        offset += i64::from(bytes);
    }
    chunks
}

pub fn copy(graph: &mut Graph, block: Block, to: Id, from: Id, size: i64) {
    transfer(graph, block, to, from, size, 2);
}

/// Loads `batch` chunks, stores them, and so on.
fn transfer(graph: &mut Graph, block: Block, to: Id, from: Id, size: i64, batch: usize) {
    for batch in chunks(graph, &[to, from], size).chunks(batch) {
        let load = |&(offset, ty): &(i64, Type)| {
            let address = graph.add_imm(from, offset);
            (
                offset,
                graph.append(block, Op::Load(Memory::default()), ty, &[address]),
            )
        };
        for (offset, value) in batch.iter().map(load).collect::<Vec<_>>() {
            let address = graph.add_imm(to, offset);
            graph.perform(block, Op::Store(Memory::default()), &[address, value]);
        }
    }
}

fn fill(graph: &mut Graph, block: Block, to: Id, byte: u8, size: i64) {
    for (offset, ty) in chunks(graph, &[to], size) {
        let args = [
            graph.add_imm(to, offset),
            graph.constant(ty, i64::from_le_bytes([byte; 8])),
        ];
        graph.perform(block, Op::Store(Memory::default()), &args);
    }
}

/// Turns each domain check that is left into a branch to a cold call.
pub fn branch_on_domain_checks(graph: &mut Graph) {
    for mut block in Flow::new(graph).order {
        if !graph[block]
            .body
            .iter()
            .any(|&id| matches!(graph[id].op, Op::DomainCheck(_)))
        {
            continue;
        }
        let original = graph[block].clone();
        graph[block].body.clear();
        for &id in &original.body {
            let Op::DomainCheck(function) = graph[id].op else {
                graph[block].body.push(id);
                continue;
            };
            graph.location = graph[id].location;
            let operand = graph[id].args[0];
            let ty = graph[operand].ty;
            let rest = graph.new_block();
            graph[rest].cold = original.cold;
            let failure = graph.block_following(Edge::new(rest, &[]));
            graph[failure].cold = true;
            let (zero, negative) = (graph.constant(ty, 0), graph.float_constant(ty, -1.0));
            graph.append(
                failure,
                Op::Call(CallTarget::Direct(function), Callee::Math),
                ty,
                &[negative],
            );
            let fails = graph.node(Op::Fcmp(FloatCC::LessThan), I8, &[operand, zero]);
            graph[block].branch(fails, Edge::new(failure, &[]), Edge::new(rest, &[]));
            block = rest;
        }
        graph[block].take_exit(original);
    }
}
