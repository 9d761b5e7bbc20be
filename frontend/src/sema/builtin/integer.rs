//! The builtins that count bits, swap bytes and detect overflow.

use super::{Call, Sema};
use crate::ast::{BinaryOp, Builtin, ExprId};
use crate::source::Loc;
use crate::types::{IntKind, TypeId, Types};

#[derive(Clone, Copy)]
pub(super) enum Operation {
    Count(Count, IntKind),
    SwapBytes(IntKind),
    /// With the type of all operands, unless the builtin is generic.
    Overflow(Builtin, Option<IntKind>),
    /// The third operand only gives the type of the result.
    WouldOverflow(Builtin),
}

#[derive(Clone, Copy)]
pub(super) enum Count {
    Primitive(Builtin),
    Parity,
    FirstSet,
    RedundantSignBits,
}

/// Splits off the `l` or `ll` that gives the type of the operands.
fn split_rank(name: &str) -> (&str, IntKind) {
    [("ll", IntKind::LongLong), ("l", IntKind::Long)]
        .into_iter()
        .filter_map(|(suffix, kind)| Some((name.strip_suffix(suffix)?, kind)))
        .find(|(stem, _)| !stem.ends_with("mu"))
        .unwrap_or((name, IntKind::Int))
}

fn checked_operator(name: &str) -> Option<Builtin> {
    match name {
        "add" => Some(Builtin::AddOverflow),
        "sub" => Some(Builtin::SubtractOverflow),
        "mul" => Some(Builtin::MultiplyOverflow),
        _ => None,
    }
}

impl Operation {
    pub fn named(name: &str) -> Option<Self> {
        if let Some(operator) = name.strip_suffix("_overflow_p") {
            return checked_operator(operator).map(Self::WouldOverflow);
        }
        if let Some(operator) = name.strip_suffix("_overflow") {
            if let Some(builtin) = checked_operator(operator) {
                return Some(Self::Overflow(builtin, None));
            }
            let (stem, kind) = split_rank(operator);
            let (operator, kind) = (stem.strip_prefix('s').zip(Some(kind)))
                .or(stem.strip_prefix('u').zip(Some(kind.unsigned())))?;
            return Some(Self::Overflow(checked_operator(operator)?, Some(kind)));
        }
        let (stem, kind) = split_rank(name);
        let primitive = |builtin| Self::Count(Count::Primitive(builtin), kind.unsigned());
        Some(match (name, stem) {
            ("bswap16", _) => Self::SwapBytes(IntKind::UShort),
            ("bswap32", _) => Self::SwapBytes(IntKind::UInt),
            ("bswap64", _) => Self::SwapBytes(IntKind::ULong),
            ("bswap128", _) => Self::SwapBytes(IntKind::UInt128),
            (_, "clz") => primitive(Builtin::CountLeadingZeros),
            (_, "ctz") => primitive(Builtin::CountTrailingZeros),
            (_, "popcount") => primitive(Builtin::CountOnes),
            (_, "parity") => Self::Count(Count::Parity, kind.unsigned()),
            (_, "ffs") => Self::Count(Count::FirstSet, kind),
            (_, "clrsb") => Self::Count(Count::RedundantSignBits, kind),
            _ => return None,
        })
    }
}

impl Sema<'_> {
    pub(super) fn integer_builtin(&mut self, operation: Operation, call: Call) -> Option<ExprId> {
        let loc = call.loc;
        match operation {
            Operation::Count(count, kind) => {
                self.exactly::<1>(call)?;
                let x = self.passed_as(call, 0, TypeId::int(kind))?;
                Some(self.count_bits(count, x, kind, loc))
            }
            Operation::SwapBytes(kind) => {
                self.exactly::<1>(call)?;
                let x = self.passed_as(call, 0, TypeId::int(kind))?;
                Some(self.primitive(Builtin::SwapBytes, &[x], TypeId::int(kind), loc))
            }
            Operation::Overflow(builtin, Some(kind)) => {
                self.exactly::<3>(call)?;
                let ty = TypeId::int(kind);
                let pointer = self.unit.types.pointer_to(ty);
                let (a, b) = (self.passed_as(call, 0, ty)?, self.passed_as(call, 1, ty)?);
                let result = self.passed_as(call, 2, pointer)?;
                Some(self.primitive(builtin, &[a, b, result], TypeId::BOOL, loc))
            }
            Operation::Overflow(builtin, None) => {
                self.exactly::<3>(call)?;
                let must_be = "a pointer to an integer that can be modified";
                let result = self.operand(call, 2, must_be, |types, ty| {
                    (types.pointee(ty)).is_some_and(|it| {
                        types.is_integer(it) && !types.is_bool(it) && !it.is_const()
                    })
                })?;
                let result = self.deref(result, loc);
                self.checked_arithmetic(builtin, call, self.ty(result), Some(result))
            }
            Operation::WouldOverflow(builtin) => {
                self.exactly::<3>(call)?;
                if self.unit.bit_field(call.arguments[2]).is_some() {
                    return self.misuse(call, 2, "other than a bit-field");
                }
                let sample = self.operand(call, 2, "an integer", Types::is_integer)?;
                let overflows = self.checked_arithmetic(builtin, call, self.ty(sample), None)?;
                Some(self.ignoring(call, 2, overflows))
            }
        }
    }

    fn count_bits(&mut self, count: Count, x: ExprId, kind: IntKind, loc: Loc) -> ExprId {
        let primitive = |sema: &mut Self, builtin, x| {
            let x = sema.convert(x, TypeId::int(kind.unsigned()));
            sema.primitive(builtin, &[x], TypeId::INT, loc)
        };
        let with = |sema: &mut Self, x, op, constant: u64| {
            let constant = sema.int(constant.into(), TypeId::INT, loc);
            sema.binary(op, x, constant, loc)
        };
        match count {
            Count::Primitive(builtin) => primitive(self, builtin, x),
            Count::Parity => {
                let ones = primitive(self, Builtin::CountOnes, x);
                with(self, ones, BinaryOp::BitAnd, 1)
            }
            Count::FirstSet => self.with_value(x, |sema, x| {
                let zeros = primitive(sema, Builtin::CountTrailingZeros, x);
                let position = with(sema, zeros, BinaryOp::Add, 1);
                let none = sema.int(0, TypeId::INT, loc);
                sema.conditional(x, position, none, loc)
            }),
            Count::RedundantSignBits => self.with_value(x, |sema, x| {
                let sign = with(sema, x, BinaryOp::ShiftRight, 8 * kind.size() - 1);
                let magnitude = sema.binary(BinaryOp::BitXor, x, sign, loc);
                let zeros = primitive(sema, Builtin::CountLeadingZeros, magnitude);
                with(sema, zeros, BinaryOp::Subtract, 1)
            }),
        }
    }
}
