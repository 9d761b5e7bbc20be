//! The functions of `<math.h>` that gcc lets a constant call, as in `4 * atan(1.0)`.

use super::{Evaluator, Real, Value};
use crate::ast::ExprId;
use crate::types::{FloatFormat, TypeId};

/// A function on `double`, which also serves for the one on `float`.
#[derive(Clone, Copy, Debug)]
pub enum Function {
    Unary(fn(f64) -> f64),
    Binary(fn(f64, f64) -> f64),
}

impl Function {
    pub fn named(name: &[u8]) -> Option<Self> {
        Some(match name.strip_suffix(b"f").unwrap_or(name) {
            b"acos" => Self::Unary(f64::acos),
            b"asin" => Self::Unary(f64::asin),
            b"atan" => Self::Unary(f64::atan),
            b"cbrt" => Self::Unary(f64::cbrt),
            b"ceil" => Self::Unary(f64::ceil),
            b"cos" => Self::Unary(f64::cos),
            b"cosh" => Self::Unary(f64::cosh),
            b"exp" => Self::Unary(f64::exp),
            b"exp2" => Self::Unary(f64::exp2),
            b"fabs" => Self::Unary(f64::abs),
            b"floor" => Self::Unary(f64::floor),
            b"log" => Self::Unary(f64::ln),
            b"log10" => Self::Unary(f64::log10),
            b"log2" => Self::Unary(f64::log2),
            b"round" => Self::Unary(f64::round),
            b"sin" => Self::Unary(f64::sin),
            b"sinh" => Self::Unary(f64::sinh),
            b"sqrt" => Self::Unary(f64::sqrt),
            b"tan" => Self::Unary(f64::tan),
            b"tanh" => Self::Unary(f64::tanh),
            b"trunc" => Self::Unary(f64::trunc),
            b"atan2" => Self::Binary(f64::atan2),
            b"hypot" => Self::Binary(f64::hypot),
            b"pow" => Self::Binary(f64::powf),
            _ => return None,
        })
    }
}

impl Evaluator<'_> {
    /// The result of a call, unless it would set `errno` or the unit defines the function itself.
    pub(super) fn call(
        self,
        callee: ExprId,
        arguments: &[ExprId],
        result: TypeId,
    ) -> Option<Value> {
        let function = &self.unit[self.unit.direct_callee(callee)?];
        let math = function.math.filter(|_| function.body.is_none())?;
        let format = self
            .format(result)
            .filter(|_| matches!(result, TypeId::FLOAT | TypeId::DOUBLE))?;
        let argument = |expr: ExprId| match self.value(expr)? {
            Value::Real(real) if self.unit[expr].ty == result => Some(f64::from_bits(
                real.convert(FloatFormat::Double).bits() as u64,
            )),
            _ => None,
        };
        let exact = match (math, arguments) {
            (Function::Unary(apply), &[x]) => apply(argument(x)?),
            (Function::Binary(apply), &[x, y]) => apply(argument(x)?, argument(y)?),
            _ => return None,
        };
        let value = Real::new(FloatFormat::Double, exact.to_bits().into()).convert(format);
        (!exact.is_nan() && !value.is_infinite()).then_some(Value::Real(value))
    }
}
