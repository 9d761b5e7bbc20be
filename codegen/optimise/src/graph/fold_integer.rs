//! Identities of integer arithmetic.
//!
//! Constants end up as the second operand. In 64-bit sums they also move outwards, so that an
//! address becomes a base and an offset. Such sums otherwise keep their order, because an
//! in-bounds sum has its pointer first.

use cranelift_codegen::ir::Opcode::{self, *};
use cranelift_codegen::ir::Type;
use cranelift_codegen::ir::types::{I32, I64};

use super::bits::{all_ones, is_word, sign_extend, zero_extend};
use super::build::is_shift;
use super::{Flags, Graph, Id, Op};

fn evaluate(opcode: Opcode, ty: Type, a: i64, b: i64) -> Option<i64> {
    let (unsigned_a, unsigned_b) = (zero_extend(ty, a), zero_extend(ty, b));
    let amount = b as u32 % ty.bits();
    let rotate_left = |by: u32| unsigned_a << by | unsigned_a >> ((ty.bits() - by) % ty.bits());
    Some(match opcode {
        Iadd => a.wrapping_add(b),
        Isub => a.wrapping_sub(b),
        Imul => a.wrapping_mul(b),
        Smulhi => ((i128::from(a) * i128::from(b)) >> ty.bits()) as i64,
        Umulhi => ((u128::from(unsigned_a) * u128::from(unsigned_b)) >> ty.bits()) as i64,
        Band => a & b,
        Bor => a | b,
        Bxor => a ^ b,
        Ishl => a << amount,
        Sshr => a >> amount,
        Ushr => (unsigned_a >> amount) as i64,
        Rotl => rotate_left(amount) as i64,
        Rotr => rotate_left((ty.bits() - amount) % ty.bits()) as i64,
        Smin => a.min(b),
        Smax => a.max(b),
        Umin => unsigned_a.min(unsigned_b) as i64,
        Umax => unsigned_a.max(unsigned_b) as i64,
        _ => return None,
    })
}

/// `flags`, if the exact result of combining two constants fits `ty`.
fn if_fits(ty: Type, exact: Option<i64>, flags: Flags) -> Flags {
    match exact {
        Some(value) if sign_extend(ty, value) == value => flags,
        _ => Flags::empty(),
    }
}

impl Graph {
    pub(super) fn fold_unary(
        &mut self,
        opcode: Opcode,
        ty: Type,
        a: Id,
        flags: Flags,
    ) -> Option<Id> {
        if let Some(value) = self.as_int(a) {
            let unsigned = zero_extend(self[a].ty, value);
            let result = match opcode {
                Sextend | Ireduce => value,
                Uextend => unsigned as i64,
                Ineg => value.wrapping_neg(),
                Iabs => value.wrapping_abs(),
                Bnot => !value,
                Popcnt => unsigned.count_ones().into(),
                Clz => (unsigned.leading_zeros() + ty.bits() - 64).into(),
                Ctz => unsigned.trailing_zeros().min(ty.bits()).into(),
                _ => return None,
            };
            return Some(self.constant(ty, result));
        }
        match opcode {
            Ineg | Bnot => self.as_unary(opcode, a),
            Sextend | Uextend => self.fold_extension(opcode, ty, a),
            Ireduce => self.fold_reduction(ty, a, flags),
            FcvtToSint | FcvtToSintSat => {
                let value = self.as_float(a)?;
                let whole = value as i64;
                (sign_extend(ty, whole) == whole).then(|| self.constant(ty, whole))
            }
            _ => None,
        }
    }

    fn fold_extension(&mut self, opcode: Opcode, ty: Type, a: Id) -> Option<Id> {
        if let Some((inner, source)) = self.as_extension(a)
            && (inner == opcode || inner == Uextend)
        {
            return Some(self.unary(inner, ty, source));
        }
        if let Some(source) = self.as_unary(Ireduce, a)
            && self[source].ty == ty
        {
            let sign = u32::from(opcode == Sextend);
            let fits = self.possible_bits(source) >> (self[a].ty.bits() - sign) == 0;
            if fits || (opcode == Sextend && self.is_exact(a)) {
                return Some(source);
            }
        }
        if opcode == Sextend && ty == I64 && self.is_exact(a) {
            let (base, offset) = self.as_binary_imm(Iadd, a)?;
            let wide = self.unary(Sextend, ty, base);
            return Some(self.flagged_imm(Iadd, wide, offset, Flags::NO_SIGNED_WRAP));
        }
        None
    }

    fn fold_reduction(&mut self, ty: Type, a: Id, flags: Flags) -> Option<Id> {
        if let Some((extension, source)) = self.as_extension(a) {
            return Some(self.resize(extension, ty, source));
        }
        if let Some(source) = self.as_unary(Ireduce, a) {
            let flags = flags & self[a].flags;
            return Some(self.make(Op::Pure(Ireduce), ty, &[source], flags));
        }
        // A narrow counter is stepped in its own width, where it is seen to be one.
        if let Some((wide, step)) = self.as_binary_imm(Iadd, a)
            && let Some((_, source)) = self.as_extension(wide)
            && self[source].ty == ty
            && ty.bits() < 32
            && self[source].op == Op::Param
        {
            return Some(self.binary_imm(Iadd, source, step));
        }
        let source = self.only_bits(a, all_ones(ty))?;
        Some(self.unary(Ireduce, ty, source))
    }

    /// An operand of `id` that agrees with it in the bits of `wanted`. This undoes the packing of
    /// small fields into one word.
    fn only_bits(&self, id: Id, wanted: u64) -> Option<Id> {
        if !is_word(self[id].ty) {
            return None;
        }
        if let Some((source, mask)) = self.as_binary_imm(Band, id) {
            return (mask as u64 & wanted == wanted).then_some(source);
        }
        let (a, b) = self.as_binary(Bor, id)?;
        let mut choices = [(a, b), (b, a)].into_iter();
        let (kept, _) = choices.find(|&(_, other)| self.possible_bits(other) & wanted == 0)?;
        Some(kept)
    }

    pub(super) fn fold_binary(&mut self, opcode: Opcode, a: Id, b: Id, flags: Flags) -> Option<Id> {
        let ty = self[a].ty;
        let commutes = matches!(
            opcode,
            Iadd | Imul | Band | Bor | Bxor | Smin | Smax | Umin | Umax
        );
        match (self.as_int(a), self.as_int(b)) {
            (Some(a), Some(b)) => Some(self.constant(ty, evaluate(opcode, ty, a, b)?)),
            (None, Some(amount)) if is_shift(opcode) => {
                let masked = amount & i64::from(ty.bits() - 1);
                if masked != amount || self[b].ty != I32 {
                    return Some(self.flagged_imm(opcode, a, masked, flags));
                }
                self.fold_shift(opcode, a, amount, flags)
            }
            (None, Some(b)) => self.fold_with_constant(opcode, a, b, flags),
            (Some(_), None) if commutes => Some(self.flagged(opcode, b, a, flags)),
            (Some(0), None) if opcode == Isub => {
                Some(self.make(Op::Pure(Ineg), ty, &[b], flags - Flags::IN_BOUNDS))
            }
            (None, None) if commutes && b < a && (opcode, ty) != (Iadd, I64) => {
                Some(self.flagged(opcode, b, a, flags))
            }
            _ => self.fold_operands(opcode, a, b, flags),
        }
    }

    fn fold_with_constant(&mut self, opcode: Opcode, a: Id, b: i64, flags: Flags) -> Option<Id> {
        let ty = self[a].ty;
        let both = flags & self[a].flags;
        match (opcode, b) {
            (Iadd | Isub | Bor | Bxor, 0) | (Imul, 1) | (Band, -1) => return Some(a),
            (Imul | Band, 0) | (Bor, -1) => return Some(self.constant(ty, b)),
            (Imul, -1) => return Some(self.make(Op::Pure(Ineg), ty, &[a], flags)),
            (Bxor, -1) => return Some(self.unary(Bnot, ty, a)),
            (Bxor, 1) if matches!(self[a].op, Op::Icmp(_)) => return Some(self.not(a)),
            (Isub, _) => {
                let flags = if_fits(ty, b.checked_neg(), flags);
                return Some(self.flagged_imm(Iadd, a, b.wrapping_neg(), flags));
            }
            (Imul, 2..) if b.count_ones() == 1 => {
                return Some(self.flagged_imm(Ishl, a, b.trailing_zeros().into(), flags));
            }
            _ => {}
        }
        if matches!(opcode, Iadd | Imul | Band | Bor | Bxor)
            && let Some((inner, first)) = self.as_binary_imm(opcode, a)
        {
            let exact = match opcode {
                Iadd => first.checked_add(b),
                _ => first.checked_mul(b),
            };
            let merged = evaluate(opcode, ty, first, b)?;
            return Some(self.flagged_imm(opcode, inner, merged, if_fits(ty, exact, both)));
        }
        match opcode {
            Imul => self.distribute(opcode, a, b),
            Band => {
                let (possible, mask) = (self.possible_bits(a), zero_extend(ty, b));
                if possible & !mask == 0 {
                    Some(a)
                } else if possible & mask == 0 {
                    Some(self.constant(ty, 0))
                } else {
                    let source = self.only_bits(a, mask)?;
                    Some(self.binary_imm(Band, source, b))
                }
            }
            _ => None,
        }
    }

    /// Scales both parts of a 64-bit `a` that has an offset.
    fn distribute(&mut self, opcode: Opcode, a: Id, scale: i64) -> Option<Id> {
        let (base, offset) = self.as_binary_imm(Iadd, a).filter(|_| self[a].ty == I64)?;
        let scaled = self.binary_imm(opcode, base, scale);
        Some(self.add_imm(scaled, evaluate(opcode, I64, offset, scale)?))
    }

    fn fold_shift(&mut self, opcode: Opcode, a: Id, amount: i64, flags: Flags) -> Option<Id> {
        let ty = self[a].ty;
        if amount == 0 {
            return Some(a);
        }
        if let Some((inner, first)) = self.as_binary_imm(opcode, a)
            && first + amount < ty.bits().into()
        {
            return Some(self.flagged_imm(opcode, inner, first + amount, flags & self[a].flags));
        }
        match opcode {
            Ishl if let Some(field) = self.scaled_field(a, amount) => Some(field),
            Ishl => self.distribute(opcode, a, amount),
            Ushr if self.possible_bits(a) >> amount == 0 => Some(self.constant(ty, 0)),
            Ushr => match self.as_binary_imm(Ishl, a) {
                Some((inner, first)) if first == amount => {
                    Some(self.binary_imm(Band, inner, (all_ones(ty) >> amount) as i64))
                }
                _ => {
                    let source = self.only_bits(a, all_ones(ty) >> amount << amount)?;
                    Some(self.binary_imm(Ushr, source, amount))
                }
            },
            Sshr if self.has_clear_sign(a) => Some(self.binary_imm(Ushr, a, amount)),
            _ => None,
        }
    }

    /// `(x >> n & mask) << amount` with one shift, if an address could not do the second anyway.
    fn scaled_field(&mut self, a: Id, amount: i64) -> Option<Id> {
        let field = self.as_extension(a).map_or(a, |(_, field)| field);
        let (shifted, mask) = self.as_binary_imm(Band, field)?;
        let (whole, position) = self.as_binary_imm(Ushr, shifted)?;
        let fits =
            mask > 0 && i64::from(mask.ilog2()) + amount < i64::from(self[field].ty.bits()) - 1;
        (fits && (4..=position).contains(&amount)).then(|| {
            let shifted = self.binary_imm(Ushr, whole, position - amount);
            let field = self.binary_imm(Band, shifted, mask << amount);
            self.resize(Uextend, self[a].ty, field)
        })
    }

    fn fold_operands(&mut self, opcode: Opcode, a: Id, b: Id, flags: Flags) -> Option<Id> {
        let ty = self[a].ty;
        match opcode {
            Isub | Bxor if a == b => Some(self.constant(ty, 0)),
            Band | Bor | Smin | Smax | Umin | Umax if a == b => Some(a),
            Band | Bor if let Some(test) = self.fold_tests(opcode, a, b) => Some(test),
            Bor | Bxor if let Some(rotation) = self.rotation(opcode, a, b) => Some(rotation),
            Bor | Bxor => self.rotation(opcode, b, a),
            Isub if let Some((x, y)) = self.as_binary(Iadd, a)
                && (x == b || y == b) =>
            {
                Some(if x == b { y } else { x })
            }
            Iadd | Isub if ty == I64 => {
                let ((a, first), (b, second)) = (self.split_offset(a), self.split_offset(b));
                if first == 0 && second == 0 {
                    return None;
                }
                let base = self.flagged(opcode, a, b, flags & Flags::IN_BOUNDS);
                Some(self.add_imm(base, evaluate(opcode, ty, first, second)?))
            }
            _ => None,
        }
    }

    /// `x << n | x >> (width - n)` as one instruction.
    fn rotation(&mut self, opcode: Opcode, left: Id, right: Id) -> Option<Id> {
        let (value, up) = self.as_binary(Ishl, left)?;
        let (other, down) = self.as_binary(Ushr, right)?;
        let width = i64::from(self[value].ty.bits());
        let complements = |amount, rest| {
            let difference = self.as_binary(Isub, rest);
            difference.is_some_and(|(from, by)| by == amount && self.as_int(from) == Some(width))
        };
        match (self.as_int(up), self.as_int(down)) {
            _ if value != other => None,
            (Some(a), Some(b)) if a + b == width => Some(self.binary(Rotl, value, up)),
            // With an amount of 0 both halves are the value, which `xor` would cancel.
            _ if opcode != Bor => None,
            _ if complements(up, down) => Some(self.binary(Rotl, value, up)),
            _ if complements(down, up) => Some(self.binary(Rotr, value, down)),
            _ => None,
        }
    }
}
