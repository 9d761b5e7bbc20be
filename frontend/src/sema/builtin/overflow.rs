//! The generic overflow builtins, whose operands and result may all differ in type.

use super::{Call, Sema};
use crate::ast::{BinaryOp, Builtin, ExprId, UnaryOp};
use crate::constant::IntType;
use crate::source::Loc;
use crate::types::{IntKind, TypeId, Types};

impl Sema<'_> {
    /// Whether the exact result of an operator on the first two arguments falls outside `ty`. What
    /// it wraps to goes to `target`.
    pub(super) fn checked_arithmetic(
        &mut self,
        builtin: Builtin,
        call: Call,
        ty: TypeId,
        target: Option<ExprId>,
    ) -> Option<ExprId> {
        let loc = call.loc;
        let a = self.operand(call, 0, "an integer", Types::is_integer)?;
        let b = self.operand(call, 1, "an integer", Types::is_integer)?;
        let Some(wide) = self.type_that_holds(ty, [a, b]) else {
            return Some(self.checked_beyond_128_bits(builtin, [a, b], ty, target, loc));
        };
        let [a, b] = [a, b].map(|it| self.convert(it, wide));
        if let Some(target) = target.filter(|_| wide == ty) {
            let result = self.address_of(target, loc);
            return Some(self.primitive(builtin, &[a, b, result], TypeId::BOOL, loc));
        }
        let zero = self.int(0, wide, loc);
        Some(self.with_variable(zero, |sema, result| {
            let address = sema.address_of(result, loc);
            let overflowed = sema.primitive(builtin, &[a, b, address], TypeId::BOOL, loc);
            sema.with_value(overflowed, |sema, overflowed| {
                let mut narrow = sema.convert(result, ty);
                if let Some(target) = target {
                    narrow = sema.assign(target, narrow, loc);
                }
                let narrow = sema.convert(narrow, wide);
                let is_changed = sema.binary(BinaryOp::NotEqual, narrow, result, loc);
                let either = sema.binary(BinaryOp::BitOr, overflowed, is_changed, loc);
                sema.convert(either, TypeId::BOOL)
            })
        }))
    }

    /// The same where signs are mixed at 128 bits, so that no type holds all the values.
    fn checked_beyond_128_bits(
        &mut self,
        builtin: Builtin,
        [a, b]: [ExprId; 2],
        ty: TypeId,
        target: Option<ExprId>,
        loc: Loc,
    ) -> ExprId {
        let zero = self.int(0, TypeId::UINT128, loc);
        let overflows = |sema: &mut Self, low: ExprId, high: ExprId| {
            let mut narrow = sema.convert(low, ty);
            if let Some(target) = target {
                narrow = sema.assign(target, narrow, loc);
            }
            sema.with_value(narrow, |sema, narrow| {
                let narrow_high = sema.high_part(narrow, loc);
                let narrow_low = sema.convert(narrow, TypeId::UINT128);
                let [high, low] = [(narrow_high, high), (narrow_low, low)]
                    .map(|(kept, exact)| sema.binary(BinaryOp::NotEqual, kept, exact, loc));
                let either = sema.or(high, low, loc);
                sema.convert(either, TypeId::BOOL)
            })
        };
        self.with_value(a, |sema, a| {
            sema.with_value(b, |sema, b| {
                sema.with_variable(zero, |sema, low| {
                    let high = match builtin {
                        Builtin::MultiplyOverflow => sema.wide_product([a, b], low, loc),
                        _ => sema.wide_sum(builtin, [a, b], low, loc),
                    };
                    sema.with_value(high, |sema, high| overflows(sema, low, high))
                })
            })
        })
    }

    /// What an integer has above 128 bits: -1 if it is negative, and otherwise 0.
    fn high_part(&mut self, value: ExprId, loc: Loc) -> ExprId {
        let zero = self.int(0, TypeId::INT, loc);
        let is_negative = self.binary(BinaryOp::Less, value, zero, loc);
        self.unary(UnaryOp::Negate, is_negative, loc)
    }

    /// Stores the low 128 bits of a sum or difference in `low`, and yields the rest.
    fn wide_sum(&mut self, builtin: Builtin, terms: [ExprId; 2], low: ExprId, loc: Loc) -> ExprId {
        let op = match builtin {
            Builtin::AddOverflow => BinaryOp::Add,
            _ => BinaryOp::Subtract,
        };
        let [a, b] = terms.map(|it| self.convert(it, TypeId::UINT128));
        let address = self.address_of(low, loc);
        let carry = self.primitive(builtin, &[a, b, address], TypeId::BOOL, loc);
        let [a, b] = terms.map(|it| self.high_part(it, loc));
        let high = self.binary(op, a, b, loc);
        self.binary(op, high, carry, loc)
    }

    /// The same for a product, except that it yields 1 if the magnitude needs more than 128 bits.
    fn wide_product(&mut self, factors: [ExprId; 2], low: ExprId, loc: Loc) -> ExprId {
        // `(x ^ sign) - sign` negates `x` if `sign` is -1.
        let signed = |sema: &mut Self, value, sign| {
            let value = sema.convert(value, TypeId::UINT128);
            let flipped = sema.binary(BinaryOp::BitXor, value, sign, loc);
            sema.binary(BinaryOp::Subtract, flipped, sign, loc)
        };
        let signs = factors.map(|it| self.high_part(it, loc));
        let [a, b] = [0, 1].map(|index| signed(self, factors[index], signs[index]));
        let address = self.address_of(low, loc);
        let is_huge = self.primitive(
            Builtin::MultiplyOverflow,
            &[a, b, address],
            TypeId::BOOL,
            loc,
        );
        self.with_value(is_huge, |sema, is_huge| {
            let sign = sema.binary(BinaryOp::BitXor, signs[0], signs[1], loc);
            let product = signed(sema, low, sign);
            let product = sema.assign(low, product, loc);
            let [zero, one] = [0, 1].map(|it| sema.int(it, TypeId::INT, loc));
            let high = sema.conditional(product, sign, zero, loc);
            sema.with_value(high, |sema, high| sema.conditional(is_huge, one, high, loc))
        })
    }

    /// A type of at least 32 bits that holds all values of `ty` and of the operands: `ty` if it
    /// can.
    fn type_that_holds(&self, ty: TypeId, operands: [ExprId; 2]) -> Option<TypeId> {
        use IntKind::{Int, Int128, Long, UInt, UInt128, ULong};
        let types = &self.unit.types;
        let holds = |&candidate: &TypeId| {
            let wide = IntType::of(types, candidate);
            let contains = |ty| match IntType::of(types, ty) {
                narrow if narrow.is_signed == wide.is_signed => narrow.bits <= wide.bits,
                narrow => wide.is_signed && narrow.bits < wide.bits,
            };
            let fits = |&operand: &ExprId| {
                let constant = self.unit.int_value(operand);
                contains(self.ty(operand)) || constant.is_some_and(|it| it >= 0 && wide.holds(it))
            };
            wide.bits >= 32 && contains(ty) && operands.iter().all(fits)
        };
        let standard = [Int, UInt, Long, ULong, Int128, UInt128].map(TypeId::int);
        [types.plain(ty)].into_iter().chain(standard).find(holds)
    }
}
