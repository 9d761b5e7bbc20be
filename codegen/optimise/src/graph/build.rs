//! Making floating nodes, and taking them apart.

use cranelift_codegen::entity::packed_option::ReservedValue;
use cranelift_codegen::ir::condcodes::{CondCode, IntCC};
use cranelift_codegen::ir::types::{F32, F64, I8, I32, I64, I128};
use cranelift_codegen::ir::{Opcode, Type};

use super::bits::{is_word, sign_extend};
use super::{Block, Flags, Graph, Id, Op};
use crate::hints::Assume;

/// What makes two floating nodes the same.
#[derive(PartialEq, Eq, Hash)]
pub(super) struct Key(Op, Type, Flags, [Id; 3]);

impl Graph {
    /// The simplest node that computes `op` of `args`.
    pub fn make(&mut self, op: Op, ty: Type, args: &[Id], mut flags: Flags) -> Id {
        // A constant offset never changes the object, and one spelling lets such sums be shared.
        if flags.contains(Flags::IN_BOUNDS) && self.as_int(args[1]).is_some() {
            flags -= Flags::IN_BOUNDS;
        }
        if self.simplify
            && let Some(simpler) = self.fold(op, ty, args, flags)
        {
            return simpler;
        }
        let mut operands = [Id::reserved_value(); 3];
        operands[..args.len()].copy_from_slice(args);
        let fresh = self.nodes.next_key();
        let key = Key(op, ty, flags, operands);
        let id = *self.interned.entry(key).or_insert(fresh);
        if id == fresh {
            self.pinned(op, ty, args);
            self[id].flags = flags;
            self.inherit_depth(id);
        }
        id
    }

    fn fold(&mut self, op: Op, ty: Type, args: &[Id], flags: Flags) -> Option<Id> {
        let operand_type = self[*args.first()?].ty;
        match (op, args) {
            _ if flags.contains(Flags::AS_WRITTEN) => None,
            (Op::Icmp(cc), &[a, b]) if is_word(operand_type) => self.fold_icmp(cc, a, b),
            (Op::Fcmp(cc), &[a, b]) => self.fold_fcmp(cc, a, b),
            (Op::Pure(Opcode::Select), &[c, a, b]) => self.fold_select(c, a, b),
            (Op::Pure(Opcode::Bitcast), &[a]) => self.fold_bitcast(ty, a),
            (Op::Pure(Opcode::IaddPairwise), &[a, b]) => self.fold_pairwise_sum(ty, a, b),
            (Op::Half(half), &[a]) => self.fold_half(half, ty, a),
            (Op::Pure(opcode), _) if ty == F32 || ty == F64 => self.fold_float(opcode, ty, args),
            (Op::Pure(opcode), &[a]) if is_word(ty) => self.fold_unary(opcode, ty, a, flags),
            (Op::Pure(opcode), &[a, b]) if is_word(ty) => self.fold_binary(opcode, a, b, flags),
            _ => None,
        }
    }

    fn fold_bitcast(&mut self, ty: Type, a: Id) -> Option<Id> {
        match self[a].op {
            _ if self[a].ty == ty => Some(a),
            Op::Pure(Opcode::Bitcast) => Some(self.bitcast(ty, self[a].args[0])),
            Op::Const(bits) if ty.lane_count() == 1 => Some(self.constant(ty, bits)),
            _ => None,
        }
    }

    pub fn node(&mut self, op: Op, ty: Type, args: &[Id]) -> Id {
        self.make(op, ty, args, Flags::empty())
    }

    /// The constant with these low bits, in every lane.
    pub fn constant(&mut self, ty: Type, bits: i64) -> Id {
        if ty.is_vector() {
            let lane = self.constant(ty.lane_type(), bits);
            self.unary(Opcode::Splat, ty, lane)
        } else if ty.bits() == 128 {
            let low = self.constant(I64, bits);
            let wide = self.unary(Opcode::Sextend, I128, low);
            self.bitcast(ty, wide)
        } else {
            self.node(Op::Const(sign_extend(ty, bits)), ty, &[])
        }
    }

    pub fn float_constant(&mut self, ty: Type, value: f64) -> Id {
        let bits = match ty.lane_type() {
            F32 => u64::from((value as f32).to_bits()),
            _ => value.to_bits(),
        };
        self.constant(ty, bits as i64)
    }

    pub fn unary(&mut self, opcode: Opcode, ty: Type, a: Id) -> Id {
        self.node(Op::Pure(opcode), ty, &[a])
    }

    pub fn binary(&mut self, opcode: Opcode, a: Id, b: Id) -> Id {
        self.flagged(opcode, a, b, Flags::empty())
    }

    pub fn flagged(&mut self, opcode: Opcode, a: Id, b: Id, flags: Flags) -> Id {
        self.make(Op::Pure(opcode), self[a].ty, &[a, b], flags)
    }

    /// `a` combined with a constant.
    pub fn binary_imm(&mut self, opcode: Opcode, a: Id, b: i64) -> Id {
        self.flagged_imm(opcode, a, b, Flags::empty())
    }

    pub fn flagged_imm(&mut self, opcode: Opcode, a: Id, b: i64, flags: Flags) -> Id {
        let ty = if is_shift(opcode) { I32 } else { self[a].ty };
        let b = self.constant(ty, b);
        self.flagged(opcode, a, b, flags)
    }

    pub fn add(&mut self, a: Id, b: Id) -> Id {
        self.binary(Opcode::Iadd, a, b)
    }

    /// `pointer` moved by `offset` bytes within its object.
    pub fn offset_pointer(&mut self, pointer: Id, offset: Id) -> Id {
        self.flagged(Opcode::Iadd, pointer, offset, Flags::IN_BOUNDS)
    }

    /// The pointer that `id` is sure to share its object with, if it moves one.
    pub fn moved_pointer(&self, id: Id) -> Option<Id> {
        let node = &self[id];
        let (Op::Pure(Opcode::Iadd | Opcode::Isub), &[pointer, offset]) = (node.op, &node.args[..])
        else {
            return None;
        };
        // Programs do add the distance between two objects to a pointer, though C forbids it.
        let is_distance = self[offset].op == Op::Pure(Opcode::Isub);
        let is_promised = node.flags.contains(Flags::IN_BOUNDS) && !is_distance;
        (is_promised || self.as_int(offset).is_some()).then_some(pointer)
    }

    pub fn add_imm(&mut self, a: Id, b: i64) -> Id {
        if b == 0 {
            return a;
        }
        self.binary_imm(Opcode::Iadd, a, b)
    }

    pub fn icmp(&mut self, cc: IntCC, a: Id, b: Id) -> Id {
        self.node(Op::Icmp(cc), I8, &[a, b])
    }

    pub fn icmp_imm(&mut self, cc: IntCC, a: Id, b: i64) -> Id {
        let b = self.constant(self[a].ty, b);
        self.icmp(cc, a, b)
    }

    pub fn select(&mut self, condition: Id, a: Id, b: Id) -> Id {
        self.node(Op::Pure(Opcode::Select), self[a].ty, &[condition, a, b])
    }

    /// An `i8` that is 1 if `value` is not 0, and otherwise 0.
    pub fn truth(&mut self, value: Id) -> Id {
        match self[value].op {
            Op::Icmp(_) | Op::Fcmp(_) => value,
            _ => self.icmp_imm(IntCC::NotEqual, value, 0),
        }
    }

    /// The opposite of a truth value.
    pub fn not(&mut self, condition: Id) -> Id {
        match (self[condition].op, &self[condition].args[..]) {
            (Op::Icmp(cc), &[a, b]) => self.icmp(cc.complement(), a, b),
            _ => self.binary_imm(Opcode::Bxor, condition, 1),
        }
    }

    pub fn are_opposites(&self, a: Id, b: Id) -> bool {
        let complements =
            matches!((self[a].op, self[b].op), (Op::Icmp(x), Op::Icmp(y)) if x == y.complement());
        complements && self[a].args == self[b].args
    }

    pub fn bitcast(&mut self, ty: Type, a: Id) -> Id {
        if self[a].ty == ty {
            return a;
        }
        self.unary(Opcode::Bitcast, ty, a)
    }

    /// The integer `a` cut down to `ty`, or widened to it by `extension`.
    pub fn resize(&mut self, extension: Opcode, ty: Type, a: Id) -> Id {
        match self[a].ty.bits().cmp(&ty.bits()) {
            std::cmp::Ordering::Less => self.unary(extension, ty, a),
            std::cmp::Ordering::Equal => a,
            std::cmp::Ordering::Greater => self.unary(Opcode::Ireduce, ty, a),
        }
    }

    /// What a load gives that reads a constant object with known contents.
    pub fn fold_load(&mut self, load: Id) -> Option<Id> {
        let (base, offset) = self.split_offset(self[load].args[0]);
        let (Op::Symbol(symbol), ty) = (self[base].op, self[load].ty) else {
            return None;
        };
        let rest = self.contents[symbol]
            .as_ref()?
            .get(offset.try_into().ok()?..)?;
        let bytes = rest
            .get(..ty.bytes() as usize)
            .filter(|_| self.simplify && ty.bits() <= 64)?;
        let bits = bytes
            .iter()
            .rev()
            .fold(0, |bits, &byte| bits << 8 | i64::from(byte));
        (!ty.is_vector()).then(|| self.constant(ty, bits))
    }

    /// The floating form of a guarded `fdiv` or `sqrt`, if it can run anywhere without raising a
    /// division by zero or an invalid operation.
    pub fn fold_guarded(&mut self, opcode: Opcode, args: &[Id]) -> Option<Id> {
        let last = *args.last()?;
        let constant = self.as_float(self.as_unary(Opcode::Splat, last).unwrap_or(last));
        let is_harmless = self.assumes(Assume::MASKED_EXCEPTIONS)
            || match opcode {
                Opcode::Sqrt => self.is_never_negative(last),
                _ => constant.is_some_and(f64::is_normal),
            };
        is_harmless.then(|| self.node(Op::Pure(opcode), self[last].ty, args))
    }

    /// Appends an `fdiv` or `sqrt` that runs only where `block` does.
    pub fn guarded(&mut self, block: Block, opcode: Opcode, args: &[Id]) -> Id {
        let folded = self.fold_guarded(opcode, args);
        folded.unwrap_or_else(|| self.append(block, Op::Guarded(opcode), self[args[0]].ty, args))
    }

    /// The value of an integer constant.
    pub fn as_int(&self, id: Id) -> Option<i64> {
        match self[id].op {
            Op::Const(value) if self[id].ty.is_int() => Some(value),
            _ => None,
        }
    }

    pub fn as_float(&self, id: Id) -> Option<f64> {
        match (self[id].op, self[id].ty) {
            (Op::Const(bits), F32) => Some(f32::from_bits(bits as u32).into()),
            (Op::Const(bits), F64) => Some(f64::from_bits(bits as u64)),
            _ => None,
        }
    }

    pub fn as_unary(&self, opcode: Opcode, id: Id) -> Option<Id> {
        (self[id].op == Op::Pure(opcode)).then(|| self[id].args[0])
    }

    pub fn as_binary(&self, opcode: Opcode, id: Id) -> Option<(Id, Id)> {
        (self[id].op == Op::Pure(opcode)).then(|| (self[id].args[0], self[id].args[1]))
    }

    pub fn as_binary_imm(&self, opcode: Opcode, id: Id) -> Option<(Id, i64)> {
        let (a, b) = self.as_binary(opcode, id)?;
        Some((a, self.as_int(b)?))
    }

    /// The kind of extension that `id` is, and what it extends.
    pub fn as_extension(&self, id: Id) -> Option<(Opcode, Id)> {
        match self[id].op {
            Op::Pure(opcode @ (Opcode::Sextend | Opcode::Uextend)) => {
                Some((opcode, self[id].args[0]))
            }
            _ => None,
        }
    }

    /// `id` as something plus a constant, which may be 0.
    pub fn split_offset(&self, id: Id) -> (Id, i64) {
        self.as_binary_imm(Opcode::Iadd, id).unwrap_or((id, 0))
    }

    pub fn is_exact(&self, id: Id) -> bool {
        self[id].flags.contains(Flags::NO_SIGNED_WRAP)
    }
}

pub(super) fn is_shift(opcode: Opcode) -> bool {
    use Opcode::{Ishl, Rotl, Rotr, Sshr, Ushr};
    matches!(opcode, Ishl | Ushr | Sshr | Rotl | Rotr)
}
