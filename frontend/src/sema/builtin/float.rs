//! The builtins on floating-point values that need no library.

use super::{Call, Sema};
use crate::ast::{Address, BinaryOp, Bits, Builtin, ExprId, ExprKind, UnaryOp};
use crate::constant::{self, Real, Value};
use crate::source::Loc;
use crate::types::{FloatFormat, FloatKind, TypeId, Types};

#[derive(Clone, Copy)]
pub(super) enum Operation {
    Infinity(FloatKind),
    Nan { kind: FloatKind, signals: bool },
    Abs(FloatKind),
    CopySign(FloatKind),
    ComplexPart(UnaryOp, FloatKind),
    Complex,
    Test(Test),
    Classify,
    Compare(BinaryOp),
    IsLessOrGreater,
    IsUnordered,
}

#[derive(Clone, Copy)]
pub(super) enum Test {
    Nan,
    /// Yields the sign of an infinity.
    Infinite,
    Finite,
    Normal,
    SignBit,
}

const SUFFIXES: [(&str, FloatKind); 9] = [
    ("", FloatKind::Double),
    ("f", FloatKind::Float),
    ("l", FloatKind::LongDouble),
    ("q", FloatKind::Float128),
    ("f32", FloatKind::Float32),
    ("f32x", FloatKind::Float32x),
    ("f64", FloatKind::Float64),
    ("f64x", FloatKind::Float64x),
    ("f128", FloatKind::Float128),
];

impl Operation {
    pub fn named(name: &str) -> Option<Self> {
        Some(match name {
            "complex" => Self::Complex,
            "fpclassify" => Self::Classify,
            "isfinite" => Self::Test(Test::Finite),
            "isinf_sign" => Self::Test(Test::Infinite),
            "isnormal" => Self::Test(Test::Normal),
            "isgreater" => Self::Compare(BinaryOp::Greater),
            "isgreaterequal" => Self::Compare(BinaryOp::GreaterEqual),
            "isless" => Self::Compare(BinaryOp::Less),
            "islessequal" => Self::Compare(BinaryOp::LessEqual),
            "islessgreater" => Self::IsLessOrGreater,
            "isunordered" => Self::IsUnordered,
            _ => {
                let member = |(suffix, kind)| Self::of_family(name.strip_suffix(suffix)?, kind);
                return SUFFIXES.into_iter().find_map(member);
            }
        })
    }

    fn of_family(stem: &str, kind: FloatKind) -> Option<Self> {
        Some(match stem {
            "inf" | "huge_val" => Self::Infinity(kind),
            "nan" | "nans" => Self::Nan {
                kind,
                signals: stem == "nans",
            },
            "fabs" => Self::Abs(kind),
            "copysign" => Self::CopySign(kind),
            "creal" => Self::ComplexPart(UnaryOp::Real, kind),
            "cimag" => Self::ComplexPart(UnaryOp::Imaginary, kind),
            "conj" => Self::ComplexPart(UnaryOp::Conjugate, kind),
            "isnan" => Self::Test(Test::Nan),
            "isinf" => Self::Test(Test::Infinite),
            "finite" => Self::Test(Test::Finite),
            "signbit" => Self::Test(Test::SignBit),
            _ => return None,
        })
    }
}

impl Sema<'_> {
    pub(super) fn float_builtin(&mut self, operation: Operation, call: Call) -> Option<ExprId> {
        let loc = call.loc;
        Some(match operation {
            Operation::Infinity(kind) => {
                self.exactly::<0>(call)?;
                self.special_value(Real::infinity, TypeId::float(kind), loc)
            }
            Operation::Nan { kind, signals } => {
                let [text] = self.exactly(call)?;
                let Some(payload) = self.nan_payload(text) else {
                    return self.misuse(call, 0, "a string literal that is empty or a number");
                };
                let nan = |format| Real::nan(format, Some(payload).filter(|&it| it != 0), signals);
                self.special_value(nan, TypeId::float(kind), loc)
            }
            Operation::Abs(kind) => {
                self.exactly::<1>(call)?;
                let x = self.passed_as(call, 0, TypeId::float(kind))?;
                self.magnitude(x, loc)
            }
            Operation::CopySign(kind) => {
                self.exactly::<2>(call)?;
                let ty = TypeId::float(kind);
                let operands = [self.passed_as(call, 0, ty)?, self.passed_as(call, 1, ty)?];
                self.primitive(Builtin::CopySign, &operands, ty, loc)
            }
            Operation::ComplexPart(op, kind) => {
                self.exactly::<1>(call)?;
                let z = self.passed_as(call, 0, TypeId::complex(kind))?;
                self.unary(op, z, loc)
            }
            Operation::Complex => {
                self.exactly::<2>(call)?;
                let real = self.float_operand(call, 0)?;
                let ty = self.ty(real);
                let imaginary = self.operand(call, 1, "like argument 1", |_, it| it == ty)?;
                let complex = TypeId::complex(self.unit.types.float_kind(ty)?);
                self.primitive(Builtin::Complex, &[real, imaginary], complex, loc)
            }
            Operation::Test(test) => {
                self.exactly::<1>(call)?;
                let x = self.float_operand(call, 0)?;
                self.with_value(x, |sema, x| sema.test_float(test, x, loc))
            }
            Operation::Classify => self.classify_float(call)?,
            Operation::Compare(op) => {
                self.compare_reals(call, |sema, a, b| sema.binary(op, a, b, loc))?
            }
            Operation::IsLessOrGreater => self.compare_reals(call, |sema, a, b| {
                let [less, greater] =
                    [BinaryOp::Less, BinaryOp::Greater].map(|op| sema.binary(op, a, b, loc));
                sema.or(less, greater, loc)
            })?,
            Operation::IsUnordered => self.compare_reals(call, |sema, a, b| {
                let [a, b] = [a, b].map(|x| sema.test_float(Test::Nan, x, loc));
                sema.or(a, b, loc)
            })?,
        })
    }

    fn float_operand(&mut self, call: Call, index: usize) -> Option<ExprId> {
        self.operand(call, index, "of a real floating type", Types::is_float)
    }

    fn special_value(
        &mut self,
        value: impl FnOnce(FloatFormat) -> Real,
        ty: TypeId,
        loc: Loc,
    ) -> ExprId {
        let types = &self.unit.types;
        let format = types.format(types.float_kind(ty).unwrap_or(FloatKind::Double));
        self.expr(ExprKind::Float(Bits::new(value(format).bits())), ty, loc)
    }

    fn nan_payload(&mut self, text: ExprId) -> Option<u128> {
        let text = self.value(text);
        let Value::Address(Address::String(string), 0) = constant::evaluate(&self.unit, text)?
        else {
            return None;
        };
        let text = str::from_utf8(&self.unit[string].bytes).ok()?;
        match text.strip_suffix('\0')? {
            "" => Some(0),
            text if let Some(digits) = text.strip_prefix("0x") => {
                u128::from_str_radix(digits, 16).ok()
            }
            text => u128::from_str_radix(text, if text.starts_with('0') { 8 } else { 10 }).ok(),
        }
    }

    fn magnitude(&mut self, x: ExprId, loc: Loc) -> ExprId {
        self.primitive(Builtin::FloatAbs, &[x], self.ty(x), loc)
    }

    /// `x` may be evaluated many times.
    fn test_float(&mut self, test: Test, x: ExprId, loc: Loc) -> ExprId {
        let compare = |sema: &mut Self, op, limit: fn(FloatFormat) -> Real| {
            let (magnitude, limit) = (
                sema.magnitude(x, loc),
                sema.special_value(limit, sema.ty(x), loc),
            );
            sema.binary(op, magnitude, limit, loc)
        };
        match test {
            Test::Nan => self.binary(BinaryOp::NotEqual, x, x, loc),
            Test::Finite => compare(self, BinaryOp::Less, Real::infinity),
            Test::SignBit => self.primitive(Builtin::SignBit, &[x], TypeId::INT, loc),
            Test::Normal => {
                let is_finite = self.test_float(Test::Finite, x, loc);
                let is_large = compare(self, BinaryOp::GreaterEqual, Real::smallest_normal);
                self.and(is_finite, is_large, loc)
            }
            Test::Infinite => {
                let is_infinite = compare(self, BinaryOp::Equal, Real::infinity);
                let is_negative = self.test_float(Test::SignBit, x, loc);
                let [minus, zero, plus] = [-1, 0, 1].map(|it| self.int(it, TypeId::INT, loc));
                let sign = self.conditional(is_negative, minus, plus, loc);
                self.conditional(is_infinite, sign, zero, loc)
            }
        }
    }

    /// `(nan, infinite, normal, subnormal, zero, x)`.
    fn classify_float(&mut self, call: Call) -> Option<ExprId> {
        let [nan, infinite, normal, subnormal, zero, _] = self.exactly(call)?;
        let (x, loc) = (self.float_operand(call, 5)?, call.loc);
        let class = self.with_value(x, |sema, x| {
            let small = sema.conditional(x, subnormal, zero, loc);
            let classes = [
                (Test::Infinite, infinite),
                (Test::Nan, nan),
                (Test::Normal, normal),
            ];
            classes.into_iter().fold(small, |otherwise, (test, class)| {
                let holds = sema.test_float(test, x, loc);
                sema.conditional(holds, class, otherwise, loc)
            })
        });
        Some(self.coerce(class, TypeId::INT))
    }

    fn compare_reals(
        &mut self,
        call: Call,
        compare: impl FnOnce(&mut Self, ExprId, ExprId) -> ExprId,
    ) -> Option<ExprId> {
        self.exactly::<2>(call)?;
        let a = self.operand(call, 0, "of a real type", Types::is_real)?;
        let b = self.operand(call, 1, "of a real type", Types::is_real)?;
        Some(self.with_value(a, |sema, a| {
            sema.with_value(b, |sema, b| compare(sema, a, b))
        }))
    }
}
