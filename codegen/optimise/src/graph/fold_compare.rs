//! Identities of comparisons and selects.

use cranelift_codegen::ir::condcodes::{CondCode, FloatCC, IntCC};
use cranelift_codegen::ir::types::{F32, F64, I8};
use cranelift_codegen::ir::{Opcode, Type};

use super::bits::{all_ones, is_word, sign_extend, zero_extend};
use super::{Graph, Id, Op};
use crate::hints::Assume;

fn holds(cc: IntCC, ty: Type, a: i64, b: i64) -> bool {
    let order = if cc.unsigned() == cc {
        zero_extend(ty, a).cmp(&zero_extend(ty, b))
    } else {
        a.cmp(&b)
    };
    match cc {
        IntCC::Equal => order.is_eq(),
        IntCC::NotEqual => order.is_ne(),
        IntCC::SignedLessThan | IntCC::UnsignedLessThan => order.is_lt(),
        IntCC::SignedLessThanOrEqual | IntCC::UnsignedLessThanOrEqual => order.is_le(),
        IntCC::SignedGreaterThan | IntCC::UnsignedGreaterThan => order.is_gt(),
        IntCC::SignedGreaterThanOrEqual | IntCC::UnsignedGreaterThanOrEqual => order.is_ge(),
    }
}

/// `value` is at most `limit`, or at least.
#[derive(Clone, Copy)]
struct Bound {
    value: Id,
    limit: i128,
    is_upper: bool,
    is_signed: bool,
}

impl Graph {
    pub(super) fn fold_icmp(&mut self, cc: IntCC, a: Id, b: Id) -> Option<Id> {
        let ty = self[a].ty;
        match (self.as_int(a), self.as_int(b)) {
            (Some(a), Some(b)) => Some(self.constant(I8, holds(cc, ty, a, b).into())),
            (Some(_), None) => Some(self.icmp(cc.swap_args(), b, a)),
            (None, Some(b)) => self.fold_icmp_constant(cc, a, b),
            _ if a == b => Some(self.constant(I8, holds(cc, ty, 0, 0).into())),
            _ => {
                let ((extension, a), (other, b)) = (self.as_extension(a)?, self.as_extension(b)?);
                (extension == other && self[a].ty == self[b].ty)
                    .then(|| self.icmp(before_extension(cc, extension), a, b))
            }
        }
    }

    fn fold_icmp_constant(&mut self, cc: IntCC, a: Id, b: i64) -> Option<Id> {
        let ty = self[a].ty;
        if let Some((extension, source)) = self.as_extension(a) {
            let narrow = self[source].ty;
            let fits = match extension {
                Opcode::Sextend => sign_extend(narrow, b) == b,
                _ => zero_extend(ty, b) <= all_ones(narrow),
            };
            return fits.then(|| self.icmp_imm(before_extension(cc, extension), source, b));
        }
        if let (IntCC::Equal | IntCC::NotEqual, 0) = (cc, b)
            && let Some(bits) = self.bits_of_remainder(a)
        {
            return Some(self.icmp_imm(cc, bits, 0));
        }
        // A value with two possibilities is compared by asking which it is.
        let (condition, if_true, if_false) = match (self[a].op, &self[a].args[..]) {
            _ if ty == I8 && self.possible_bits(a) == 1 => (a, 1, 0),
            (Op::Pure(Opcode::Select), &[c, x, y]) => (c, self.as_int(x)?, self.as_int(y)?),
            (Op::Slot(_), _) if b == 0 && matches!(cc, IntCC::Equal | IntCC::NotEqual) => (a, 1, 1),
            _ => return None,
        };
        Some(
            match (holds(cc, ty, if_true, b), holds(cc, ty, if_false, b)) {
                (true, false) => condition,
                (false, true) => self.not(condition),
                (always, _) => self.constant(I8, always.into()),
            },
        )
    }

    /// The `band` or `bor` of two truth values, which may have been extended.
    pub(super) fn fold_tests(&mut self, opcode: Opcode, a: Id, b: Id) -> Option<Id> {
        let narrow = |id| {
            self.as_unary(Opcode::Uextend, id)
                .filter(|&it| self.is_truth(it))
        };
        let Some((x, y)) = narrow(a).zip(narrow(b)) else {
            return self.range_test(a, b, opcode == Opcode::Band);
        };
        let both = self.binary(opcode, x, y);
        Some(self.unary(Opcode::Uextend, self[a].ty, both))
    }

    /// One comparison for `low <= x && x <= high`, or if not `inside` for `x < low || high < x`.
    pub fn range_test(&mut self, a: Id, b: Id, inside: bool) -> Option<Id> {
        let (a, b) = (self.bound(a, inside)?, self.bound(b, inside)?);
        let (low, high) = if a.is_upper { (b, a) } else { (a, b) };
        if low.is_upper == high.is_upper
            || (low.value, low.is_signed) != (high.value, high.is_signed)
            || low.limit > high.limit
        {
            return None;
        }
        let offset = self.add_imm(low.value, -low.limit as i64);
        let cc = match inside {
            true => IntCC::UnsignedLessThanOrEqual,
            false => IntCC::UnsignedGreaterThan,
        };
        Some(self.icmp_imm(cc, offset, (high.limit - low.limit) as i64))
    }

    /// What follows if the comparison `test` has this `outcome`.
    fn bound(&self, test: Id, outcome: bool) -> Option<Bound> {
        let (Op::Icmp(cc), &[value, limit]) = (self[test].op, &self[test].args[..]) else {
            return None;
        };
        let (cc, limit) = (
            if outcome { cc } else { cc.complement() },
            self.as_int(limit)?,
        );
        let is_signed = cc.unsigned() != cc;
        let limit: i128 = match is_signed {
            true => limit.into(),
            false => zero_extend(self[value].ty, limit).into(),
        };
        let (is_upper, limit) = match cc.unsigned() {
            IntCC::UnsignedLessThan => (true, limit - 1),
            IntCC::UnsignedLessThanOrEqual => (true, limit),
            IntCC::UnsignedGreaterThan => (false, limit + 1),
            IntCC::UnsignedGreaterThanOrEqual => (false, limit),
            _ => return None,
        };
        Some(Bound {
            value,
            limit,
            is_upper,
            is_signed,
        })
    }

    /// The dividend's low bits, if `id` is a signed remainder by a power of two.
    fn bits_of_remainder(&mut self, id: Id) -> Option<Id> {
        let (dividend, multiple) = self.as_binary(Opcode::Isub, id)?;
        let (_, shift) = self.as_binary_imm(Opcode::Ishl, multiple)?;
        let divisor = (shift < i64::from(self[id].ty.bits()) - 1).then(|| 1 << shift)?;
        (self.divide(Opcode::Srem, dividend, divisor) == id)
            .then(|| self.binary_imm(Opcode::Band, dividend, divisor - 1))
    }

    pub(super) fn fold_fcmp(&mut self, cc: FloatCC, a: Id, b: Id) -> Option<Id> {
        if let Some(a) = self.as_single(a)
            && let Some(b) = self.as_single(b)
        {
            return Some(self.node(Op::Fcmp(cc), I8, &[a, b]));
        }
        let (a, b) = (self.as_float(a)?, self.as_float(b)?);
        let result = match cc {
            FloatCC::Equal => a == b,
            FloatCC::NotEqual => a != b,
            FloatCC::LessThan => a < b,
            FloatCC::LessThanOrEqual => a <= b,
            FloatCC::GreaterThan => a > b,
            FloatCC::GreaterThanOrEqual => a >= b,
            _ => return None,
        };
        Some(self.constant(I8, result.into()))
    }

    /// `condition` is a truth value.
    pub(super) fn fold_select(&mut self, condition: Id, a: Id, b: Id) -> Option<Id> {
        let ty = self[a].ty;
        if let Some(known) = self.as_int(condition) {
            return Some(if known != 0 { a } else { b });
        }
        if a == b {
            return Some(a);
        }
        if let Some((opposite, 1)) = self.as_binary_imm(Opcode::Bxor, condition) {
            return Some(self.select(opposite, b, a));
        }
        match (self[condition].op, &self[condition].args[..]) {
            (Op::Fcmp(cc), &[x, y]) if ty == F32 || ty == F64 => self.float_extreme(cc, x, y, a, b),
            _ if !is_word(ty) => None,
            (Op::Icmp(cc), &[x, y]) => {
                let extreme = self.extreme(cc, x, y, a, b);
                extreme.or_else(|| self.fold_select_of_neighbours(condition, a, b))
            }
            _ => self.fold_select_of_neighbours(condition, a, b),
        }
    }

    /// `x cc y ? a : b` as a minimum, a maximum or an absolute value.
    fn extreme(&mut self, cc: IntCC, x: Id, y: Id, a: Id, b: Id) -> Option<Id> {
        let (cc, a, b) = if a == x {
            (cc, a, b)
        } else {
            (cc.complement(), b, a)
        };
        let opcode = match cc {
            _ if a != x => return None,
            IntCC::SignedLessThan | IntCC::SignedLessThanOrEqual => Opcode::Smin,
            IntCC::SignedGreaterThan | IntCC::SignedGreaterThanOrEqual => Opcode::Smax,
            IntCC::UnsignedLessThan | IntCC::UnsignedLessThanOrEqual => Opcode::Umin,
            IntCC::UnsignedGreaterThan | IntCC::UnsignedGreaterThanOrEqual => Opcode::Umax,
            IntCC::Equal | IntCC::NotEqual => return None,
        };
        if b == y {
            return Some(self.binary(opcode, x, y));
        }
        let negates = self.as_int(y) == Some(0) && self.as_unary(Opcode::Ineg, b) == Some(x);
        (negates && opcode == Opcode::Smax).then(|| self.unary(Opcode::Iabs, self[x].ty, x))
    }

    fn float_extreme(&mut self, cc: FloatCC, x: Id, y: Id, a: Id, b: Id) -> Option<Id> {
        // `<=` differs from `<` in which zero it picks.
        let is_loose = self.assumes(Assume::NO_SIGNED_ZEROS | Assume::NO_NANS);
        let (less, more) = match cc {
            FloatCC::LessThan => (x, y),
            FloatCC::GreaterThan => (y, x),
            FloatCC::LessThanOrEqual if is_loose => (x, y),
            FloatCC::GreaterThanOrEqual if is_loose => (y, x),
            _ => return None,
        };
        let op = if (a, b) == (less, more) {
            Op::Least
        } else if (a, b) == (more, less) {
            Op::Greatest
        } else {
            return None;
        };
        Some(self.node(op, self[a].ty, &[a, b]))
    }

    /// A choice between constants that differ by one is a sum.
    fn fold_select_of_neighbours(&mut self, condition: Id, a: Id, b: Id) -> Option<Id> {
        let (lower, raised) = match self.as_int(a)?.wrapping_sub(self.as_int(b)?) {
            1 => (b, condition),
            -1 => (a, self.not(condition)),
            _ => return None,
        };
        let step = self.resize(Opcode::Uextend, self[a].ty, raised);
        Some(self.add(lower, step))
    }
}

/// The condition on two values that is `cc` on their extensions.
fn before_extension(cc: IntCC, extension: Opcode) -> IntCC {
    match extension {
        Opcode::Uextend => cc.unsigned(),
        _ => cc,
    }
}
