//! Integer arithmetic in the target's types.

use std::cmp::Ordering;

use super::holds;
use crate::ast::BinaryOp;
use crate::types::{TypeId, Types};

/// The width and signedness of an integer or pointer type. Its values are held in an `i128`,
/// extended accordingly, so those of `unsigned __int128` may look negative.
#[derive(Clone, Copy, Debug)]
pub struct IntType {
    pub bits: u32,
    pub is_signed: bool,
}

impl IntType {
    pub fn of(types: &Types, ty: TypeId) -> Self {
        Self {
            bits: types.bits(ty),
            is_signed: types.is_signed(ty),
        }
    }

    /// Reduces a value modulo the size of the type.
    pub fn wrap(self, value: i128) -> i128 {
        let excess = 128 - self.bits;
        if self.is_signed {
            value << excess >> excess
        } else {
            ((value as u128) << excess >> excess) as i128
        }
    }

    pub fn holds(self, value: i128) -> bool {
        self.wrap(value) == value && (self.is_signed || value >= 0)
    }

    pub fn compare(self, a: i128, b: i128) -> Ordering {
        if self.is_signed {
            a.cmp(&b)
        } else {
            (a as u128).cmp(&(b as u128))
        }
    }

    /// The wrapped result of an operator; `None` for a zero divisor or a negative shift count.
    pub(super) fn apply(self, op: BinaryOp, a: i128, b: i128) -> Option<i128> {
        let count = || (b >= 0).then(|| b.min(128) as u32);
        let result = match op {
            BinaryOp::Add => a.wrapping_add(b),
            BinaryOp::Subtract => a.wrapping_sub(b),
            BinaryOp::Multiply => a.wrapping_mul(b),
            BinaryOp::Divide | BinaryOp::Remainder if b == 0 => return None,
            BinaryOp::Divide if self.is_signed => a.wrapping_div(b),
            BinaryOp::Divide => (a as u128 / b as u128) as i128,
            BinaryOp::Remainder if self.is_signed => a.wrapping_rem(b),
            BinaryOp::Remainder => (a as u128 % b as u128) as i128,
            BinaryOp::BitAnd => a & b,
            BinaryOp::BitOr => a | b,
            BinaryOp::BitXor => a ^ b,
            BinaryOp::ShiftLeft => a.unbounded_shl(count()?),
            BinaryOp::ShiftRight if self.is_signed => a.unbounded_shr(count()?),
            BinaryOp::ShiftRight => (a as u128).unbounded_shr(count()?) as i128,
            _ => return Some(holds(op, Some(self.compare(a, b))).into()),
        };
        Some(self.wrap(result))
    }
}
