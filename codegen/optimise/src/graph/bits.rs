//! Integers of each width held in an `i64`, and what is known of a value's bits.

use cranelift_codegen::ir::types::I8;
use cranelift_codegen::ir::{Opcode, Type};

use super::{Graph, Id, Op};

/// How far down an expression the questions below look.
const DEPTH: u32 = 4;

/// Whether `ty` is an integer that fits a register.
pub fn is_word(ty: Type) -> bool {
    ty.is_int() && ty.bits() <= 64
}

pub(super) fn all_ones(ty: Type) -> u64 {
    u64::MAX >> (64 - ty.bits())
}

/// The highest bit of a lane of at most 64 bits, sign-extended.
pub fn sign_bit(ty: Type) -> i64 {
    i64::MIN >> (64 - ty.lane_bits())
}

pub fn zero_extend(ty: Type, value: i64) -> u64 {
    value as u64 & all_ones(ty)
}

pub(super) fn sign_extend(ty: Type, value: i64) -> i64 {
    let spare = 64 - ty.bits();
    value << spare >> spare
}

impl Graph {
    /// The bits that may be set in an integer of at most 64.
    pub fn possible_bits(&self, id: Id) -> u64 {
        self.possible_bits_within(id, DEPTH)
    }

    fn possible_bits_within(&self, id: Id, depth: u32) -> u64 {
        let node = &self[id];
        let all = all_ones(node.ty);
        let of = |index: usize| self.possible_bits_within(node.args[index], depth - 1);
        let amount = || Some(self.as_int(node.args[1])? as u32 % node.ty.bits());
        match node.op {
            Op::Const(value) => value as u64 & all,
            Op::Icmp(_) | Op::Fcmp(_) => 1,
            Op::Pure(opcode) if depth > 0 => match opcode {
                Opcode::Uextend => of(0),
                Opcode::Band => of(0) & of(1),
                Opcode::Bor | Opcode::Bxor => of(0) | of(1),
                Opcode::Select => of(1) | of(2),
                Opcode::Ishl => amount().map_or(all, |amount| of(0) << amount & all),
                Opcode::Ushr => amount().map_or(all, |amount| of(0) >> amount),
                _ => all,
            },
            _ => all,
        }
    }

    /// Whether `id` is an `i8` that is 0 or 1 because it comes of comparisons.
    pub fn is_truth(&self, id: Id) -> bool {
        self.is_truth_within(id, 2 * DEPTH)
    }

    fn is_truth_within(&self, id: Id, depth: u32) -> bool {
        let node = &self[id];
        match node.op {
            _ if node.ty != I8 || depth == 0 => false,
            Op::Icmp(_) | Op::Fcmp(_) | Op::Const(0 | 1) => true,
            Op::Pure(Opcode::Band | Opcode::Bor | Opcode::Bxor) => node
                .args
                .iter()
                .all(|&arg| self.is_truth_within(arg, depth - 1)),
            _ => false,
        }
    }

    pub fn has_clear_sign(&self, id: Id) -> bool {
        self.possible_bits(id) >> (self[id].ty.bits() - 1) == 0
    }

    /// Whether a float is sure to be a NaN, or else to have a clear sign bit.
    pub fn is_never_negative(&self, id: Id) -> bool {
        self.is_never_negative_within(id, 2 * DEPTH)
    }

    fn is_never_negative_within(&self, id: Id, depth: u32) -> bool {
        let node = &self[id];
        let all = |args: &[Id]| {
            let holds = |&arg| self.is_never_negative_within(arg, depth - 1);
            depth > 0 && args.iter().all(holds)
        };
        match node.op {
            Op::Const(bits) => bits >= 0,
            Op::Pure(Opcode::Fabs | Opcode::FcvtFromUint) => true,
            Op::Pure(Opcode::Fmul) if node.args[0] == node.args[1] => true,
            Op::Pure(Opcode::Fadd | Opcode::Fmul | Opcode::Fdiv | Opcode::Sqrt)
            | Op::Pure(Opcode::Fpromote | Opcode::Fdemote)
            | Op::Guarded(_)
            | Op::Least
            | Op::Greatest => all(&node.args),
            Op::Pure(Opcode::Select) => all(&node.args[1..]),
            _ => false,
        }
    }
}
