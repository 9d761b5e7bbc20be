//! Division by a constant, as a multiplication.
//!
//! The method is Granlund and Montgomery's, "Division by invariant integers using multiplication".
//! With `m = ceil(2^s / d)`, the quotient of `x` is `x * m >> s` for every `x` below `2^n`,
//! provided that `m * d - 2^s` is at most `2^(s - n)`.

use cranelift_codegen::ir::Opcode::{self, *};
use cranelift_codegen::ir::types::I64;

use super::bits::{is_word, zero_extend};
use super::{Graph, Id};

/// The multiplier and the least shift, from `least_shift` up, that divide any `bits`-bit number.
fn magic(divisor: u64, bits: u32, least_shift: u32) -> (u128, u32) {
    let divisor = u128::from(divisor);
    let attempt = |shift: u32| {
        let below_power = u128::MAX >> (128 - shift);
        let error = divisor - 1 - below_power % divisor;
        (error <= 1 << (shift - bits)).then_some((below_power / divisor + 1, shift))
    };
    let found = (least_shift..=128).find_map(attempt);
    found.expect("a shift of the width plus the divisor's logarithm always works")
}

impl Graph {
    /// `dividend` divided by `divisor`, or the remainder, if that can do without a division.
    pub fn fold_division(&mut self, opcode: Opcode, dividend: Id, divisor: Id) -> Option<Id> {
        let divisor = self.as_int(divisor).filter(|&divisor| divisor != 0)?;
        let usable = self.simplify && is_word(self[dividend].ty);
        usable.then(|| self.divide(opcode, dividend, divisor))
    }

    /// As [`Self::fold_division`], for a division that traps on overflow too.
    pub fn fold_checked_division(&mut self, opcode: Opcode, a: Id, divisor: Id) -> Option<Id> {
        let may_overflow = opcode == Sdiv && self.as_int(divisor) == Some(-1);
        (!may_overflow).then(|| self.fold_division(opcode, a, divisor))?
    }

    /// `dividend` divided by a constant that is not 0, or the remainder.
    pub fn divide(&mut self, opcode: Opcode, dividend: Id, divisor: i64) -> Id {
        let unsigned_divisor = zero_extend(self[dividend].ty, divisor);
        let signed =
            matches!(opcode, Sdiv | Srem) && (divisor < 0 || !self.has_clear_sign(dividend));
        let wants_remainder = matches!(opcode, Srem | Urem);
        let quotient = if signed {
            let quotient = self.signed_quotient(dividend, divisor.unsigned_abs());
            self.binary_imm(Imul, quotient, divisor.signum())
        } else if !unsigned_divisor.is_power_of_two() {
            self.unsigned_quotient(dividend, unsigned_divisor)
        } else if wants_remainder {
            return self.binary_imm(Band, dividend, divisor.wrapping_sub(1));
        } else {
            self.binary_imm(Ushr, dividend, divisor.trailing_zeros().into())
        };
        if !wants_remainder {
            return quotient;
        }
        let multiple = self.binary_imm(Imul, quotient, divisor);
        self.binary(Isub, dividend, multiple)
    }

    fn unsigned_quotient(&mut self, dividend: Id, divisor: u64) -> Id {
        let bits = (64 - self.possible_bits(dividend).leading_zeros()).max(1);
        let wide = self.resize(Uextend, I64, dividend);
        let (small, small_shift) = magic(divisor, bits, bits);
        let (multiplier, shift) = magic(divisor, bits, 64);
        let quotient = if small_shift < 64 && small >> (64 - bits) == 0 {
            let product = self.binary_imm(Imul, wide, small as i64);
            self.binary_imm(Ushr, product, small_shift.into())
        } else if multiplier >> 64 == 0 {
            let high = self.binary_imm(Umulhi, wide, multiplier as i64);
            self.binary_imm(Ushr, high, (shift - 64).into())
        } else {
            // The multiplier's 65th bit adds the dividend, in halves so as not to overflow.
            let high = self.binary_imm(Umulhi, wide, multiplier as i64);
            let rest = self.binary(Isub, wide, high);
            let half = self.binary_imm(Ushr, rest, 1);
            let sum = self.add(half, high);
            self.binary_imm(Ushr, sum, (shift - 65).into())
        };
        self.resize(Uextend, self[dividend].ty, quotient)
    }

    fn signed_quotient(&mut self, dividend: Id, divisor: u64) -> Id {
        if divisor == 1 {
            return dividend;
        }
        let ty = self[dividend].ty;
        let bits = ty.bits();
        let sign = self.binary_imm(Sshr, dividend, (bits - 1).into());
        if divisor.is_power_of_two() {
            let shift = divisor.trailing_zeros();
            let source = if shift == 1 { dividend } else { sign };
            let bias = self.binary_imm(Ushr, source, (bits - shift).into());
            let biased = self.add(dividend, bias);
            return self.binary_imm(Sshr, biased, shift.into());
        }
        let (multiplier, shift) = magic(divisor, bits - 1, bits);
        let rounded_down = if ty == I64 {
            let mut high = self.binary_imm(Smulhi, dividend, multiplier as i64);
            if (multiplier as i64) < 0 {
                high = self.add(high, dividend);
            }
            self.binary_imm(Sshr, high, (shift - 64).into())
        } else {
            let wide = self.unary(Sextend, I64, dividend);
            let product = self.binary_imm(Imul, wide, multiplier as i64);
            let shifted = self.binary_imm(Sshr, product, shift.into());
            self.unary(Ireduce, ty, shifted)
        };
        self.binary(Isub, rounded_down, sign)
    }
}
