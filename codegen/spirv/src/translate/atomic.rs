//! Atomic operations, fences and barriers, in Vulkan's memory model.

use cranelift_codegen::ir::{AtomicRmwOp, Opcode};
use spirv::{LoopControl, MemorySemantics as Semantics, Op, Scope};

use super::code::Code;
use super::integer::Integers;
use super::memory::{Memory, Place, Request};
use crate::launch::Feature;
use crate::module::Id;
use crate::spaces::Space;

const ALL_MEMORY: Semantics = Semantics::UNIFORM_MEMORY.union(Semantics::WORKGROUP_MEMORY);
const ACQUIRE: Semantics = Semantics::ACQUIRE.union(Semantics::MAKE_VISIBLE);
/// The strongest order that the model has.
const BOTH: Semantics = Semantics::ACQUIRE_RELEASE
    .union(Semantics::MAKE_VISIBLE)
    .union(Semantics::MAKE_AVAILABLE);

#[derive(Clone, Copy)]
pub enum Atomic {
    Load,
    Update(AtomicRmwOp, Id),
    CompareExchange { expected: Id, desired: Id },
}

pub fn barrier(code: &Code) {
    let group = code.word(Scope::Workgroup as u32);
    code.effect(Op::ControlBarrier, &[group, group, semantics(code, BOTH)]);
}

pub fn fence(code: &Code) {
    let device = code.word(Scope::QueueFamily as u32);
    code.effect(Op::MemoryBarrier, &[device, semantics(code, BOTH)]);
}

/// Gives what the memory held before.
pub fn perform(memory: &Memory, request: &Request, atomic: Atomic) -> Id {
    let (code, bits) = (memory.code, request.bits);
    let integers = Integers { code, bits };
    let old = memory.dispatch(request, &|place| {
        if place.space() == Some(Space::Private) {
            let old = memory.load_aligned(place, bits, code.int_type(bits.max(32)));
            memory.store_aligned(place, bits, apply(integers, atomic, old));
            return Some(old);
        }
        if bits == 64 {
            code.need(Feature::Int64Atomics);
        }
        let whole = || native(code, memory.integer(place, bits), place, bits, atomic);
        let direct = (bits >= 32).then(whole).flatten();
        Some(direct.unwrap_or_else(|| by_compare_exchange(memory, place, integers, atomic)))
    });
    old.expect("every way gives a value")
}

/// The instruction for an operation, if SPIR-V has one.
fn native(code: &Code, pointer: Id, place: Place, bits: u32, atomic: Atomic) -> Option<Id> {
    let scope = match place.space() {
        Some(_) => Scope::Workgroup,
        None => Scope::QueueFamily,
    };
    let [acquire, both] = [ACQUIRE, BOTH].map(|order| semantics(code, order));
    let (op, operands) = match atomic {
        Atomic::Load => (Op::AtomicLoad, vec![acquire]),
        Atomic::CompareExchange { expected, desired } => (
            Op::AtomicCompareExchange,
            vec![both, acquire, desired, expected],
        ),
        Atomic::Update(operation, operand) => (operations(operation).0?, vec![both, operand]),
    };
    let operands = [&[pointer, code.word(scope as u32)], &operands[..]].concat();
    Some(code.op(op, code.int_type(bits), &operands))
}

/// Updates a part of a word, or does what SPIR-V has no instruction for.
fn by_compare_exchange(memory: &Memory, place: Place, integers: Integers, atomic: Atomic) -> Id {
    let Integers { code, bits } = integers;
    let pointer = match bits {
        64 => memory.integer(place, 64),
        _ => memory.word(place, 0),
    };
    let whole = |atomic| native(code, pointer, place, bits.max(32), atomic).expect("it is native");
    let part = |word| integers.fit(code.binary(Op::ShiftRightLogical, word, memory.shift(place)));
    let seen = code.variable_from(whole(Atomic::Load));
    if !matches!(atomic, Atomic::Load) {
        code.repeat(LoopControl::DONT_UNROLL, || {
            let expected = code.get(seen);
            let mut desired = apply(integers, atomic, part(expected));
            if bits < 32 {
                desired = memory.insert(expected, place, bits, desired);
            }
            let found = whole(Atomic::CompareExchange { expected, desired });
            code.set(seen, found);
            code.leave_if(code.compare(Op::IEqual, found, expected));
        });
    }
    part(code.get(seen))
}

/// What an operation leaves in place of `old`.
fn apply(integers: Integers, atomic: Atomic, old: Id) -> Id {
    let code = integers.code;
    let compute = |opcode, args: &[Id]| integers.compute(opcode, args).expect("it is arithmetic");
    match atomic {
        Atomic::Load => old,
        Atomic::CompareExchange { expected, desired } => {
            code.select(code.compare(Op::IEqual, old, expected), desired, old)
        }
        Atomic::Update(AtomicRmwOp::Nand, operand) => {
            compute(Opcode::Bnot, &[compute(Opcode::Band, &[old, operand])])
        }
        Atomic::Update(operation, operand) => match operations(operation).1 {
            Some(opcode) => compute(opcode, &[old, operand]),
            None => operand,
        },
    }
}

/// The atomic instruction and the plain one that do an operation.
fn operations(operation: AtomicRmwOp) -> (Option<Op>, Option<Opcode>) {
    let (op, opcode) = match operation {
        AtomicRmwOp::Nand => return (None, None),
        AtomicRmwOp::Xchg => return (Some(Op::AtomicExchange), None),
        AtomicRmwOp::Add => (Op::AtomicIAdd, Opcode::Iadd),
        AtomicRmwOp::Sub => (Op::AtomicISub, Opcode::Isub),
        AtomicRmwOp::And => (Op::AtomicAnd, Opcode::Band),
        AtomicRmwOp::Or => (Op::AtomicOr, Opcode::Bor),
        AtomicRmwOp::Xor => (Op::AtomicXor, Opcode::Bxor),
        AtomicRmwOp::Umin => (Op::AtomicUMin, Opcode::Umin),
        AtomicRmwOp::Umax => (Op::AtomicUMax, Opcode::Umax),
        AtomicRmwOp::Smin => (Op::AtomicSMin, Opcode::Smin),
        AtomicRmwOp::Smax => (Op::AtomicSMax, Opcode::Smax),
    };
    (Some(op), Some(opcode))
}

fn semantics(code: &Code, order: Semantics) -> Id {
    code.word((order | ALL_MEMORY).bits())
}
