//! Floating-point arithmetic in the target's formats, rounding to nearest.

use std::cmp::Ordering;

use rustc_apfloat::{Float, FloatConvert, Round, Status, ieee};

use super::{IntType, Value};
use crate::ast::BinaryOp;
use crate::types::FloatFormat;

/// Evaluates `$body` with `$float` naming the type that implements `$format`.
macro_rules! with_format {
    ($format:expr, $float:ident => $body:expr) => {
        match $format {
            FloatFormat::Single => {
                type $float = ieee::Single;
                $body
            }
            FloatFormat::Double => {
                type $float = ieee::Double;
                $body
            }
            FloatFormat::X87 => {
                type $float = ieee::X87DoubleExtended;
                $body
            }
            FloatFormat::Quad => {
                type $float = ieee::Quad;
                $body
            }
        }
    };
}

/// A real floating value.
#[derive(Clone, Copy, Debug)]
pub struct Real {
    format: FloatFormat,
    bits: u128,
}

impl Real {
    pub fn new(format: FloatFormat, bits: u128) -> Self {
        Self { format, bits }
    }

    pub fn bits(self) -> u128 {
        self.bits
    }

    /// Reads a decimal or hexadecimal constant without its suffix.
    pub fn parse(text: &str, format: FloatFormat) -> Option<Self> {
        let is_hexadecimal = text.starts_with("0x") || text.starts_with("0X");
        let bits = match format {
            FloatFormat::Single if !is_hexadecimal => text.parse::<f32>().ok()?.to_bits().into(),
            FloatFormat::Double if !is_hexadecimal => text.parse::<f64>().ok()?.to_bits().into(),
            _ => with_format!(format, F => {
                F::from_str_r(text, Round::NearestTiesToEven).ok()?.value.to_bits()
            }),
        };
        Some(Self { format, bits })
    }

    pub fn infinity(format: FloatFormat) -> Self {
        Self::new(format, with_format!(format, F => F::INFINITY.to_bits()))
    }

    pub fn smallest_normal(format: FloatFormat) -> Self {
        let bits = with_format!(format, F => F::smallest_normalized().to_bits());
        Self { format, bits }
    }

    pub fn nan(format: FloatFormat, payload: Option<u128>, is_signalling: bool) -> Self {
        let bits = with_format!(format, F => {
            if is_signalling { F::snan(payload) } else { F::qnan(payload) }.to_bits()
        });
        Self { format, bits }
    }

    pub(super) fn from_int(value: i128, is_signed: bool, format: FloatFormat) -> Self {
        let bits = with_format!(format, F => {
            match is_signed {
                true => F::from_i128(value).value.to_bits(),
                false => F::from_u128(value as u128).value.to_bits(),
            }
        });
        Self { format, bits }
    }

    /// Truncates, and saturates if the type cannot hold the result.
    pub(super) fn to_int(self, ty: IntType) -> i128 {
        with_format!(self.format, F => {
            let (value, width) = (F::from_bits(self.bits), ty.bits as usize);
            match ty.is_signed {
                true => value.to_i128(width).value,
                false => value.to_u128(width).value as i128,
            }
        })
    }

    pub(super) fn convert(self, format: FloatFormat) -> Self {
        if format == self.format {
            return self;
        }
        let bits = with_format!(self.format, From => with_format!(format, To => {
            FloatConvert::<To>::convert(From::from_bits(self.bits), &mut false).value.to_bits()
        }));
        Self { format, bits }
    }

    fn sign_mask(self) -> u128 {
        1 << (with_format!(self.format, F => F::BITS) - 1)
    }

    pub(super) fn is_negative(self) -> bool {
        self.bits & self.sign_mask() != 0
    }

    pub(super) fn with_sign(self, is_negative: bool) -> Self {
        if self.is_negative() == is_negative {
            self
        } else {
            -self
        }
    }

    pub fn is_zero(self) -> bool {
        self.bits & !self.sign_mask() == 0
    }

    pub fn is_infinite(self) -> bool {
        self.with_sign(false).bits == Self::infinity(self.format).bits
    }

    pub(super) fn compare(self, other: Self) -> Option<Ordering> {
        with_format!(self.format, F => {
            F::from_bits(self.bits).partial_cmp(&F::from_bits(other.bits))
        })
    }

    /// The result of an arithmetic operator, and whether it raises more than "inexact".
    pub(super) fn apply(self, op: BinaryOp, other: Self) -> Option<(Self, bool)> {
        with_format!(self.format, F => {
            let (a, b) = (F::from_bits(self.bits), F::from_bits(other.bits));
            let result = match op {
                BinaryOp::Add => a + b,
                BinaryOp::Subtract => a - b,
                BinaryOp::Multiply => a * b,
                BinaryOp::Divide => a / b,
                _ => return None,
            };
            let raises = !Status::INEXACT.contains(result.status);
            Some((Self::new(self.format, result.value.to_bits()), raises))
        })
    }
}

impl std::ops::Neg for Real {
    type Output = Self;

    fn neg(self) -> Self {
        Self::new(self.format, self.bits ^ self.sign_mask())
    }
}

/// Complex arithmetic. A real operand has no imaginary part, rather than a zero one: that keeps
/// infinities and the signs of zeros intact (C17 G.5).
pub(super) fn complex(
    op: BinaryOp,
    (a, b): (Real, Option<Real>),
    (c, d): (Real, Option<Real>),
) -> Option<Value> {
    use BinaryOp::{Add, Divide, Equal, Multiply, NotEqual, Subtract};
    let apply = |x: Real, op, y| Some(x.apply(op, y)?.0);
    let zero = Real::new(a.format, 0);
    let (real, imaginary) = match (op, b, d) {
        (Equal | NotEqual, ..) => {
            let same = |x: Real, y| x.compare(y) == Some(Ordering::Equal);
            let is_equal = same(a, c) && same(b.unwrap_or(zero), d.unwrap_or(zero));
            return Some(Value::Int((is_equal == (op == Equal)).into()));
        }
        (Add | Subtract, b, None) => (apply(a, op, c)?, b.unwrap_or(zero)),
        (Add | Subtract, None, Some(d)) => (apply(a, op, c)?, if op == Add { d } else { -d }),
        (Add | Subtract, Some(b), Some(d)) => (apply(a, op, c)?, apply(b, op, d)?),
        (_, b, None) => (apply(a, op, c)?, apply(b.unwrap_or(zero), op, c)?),
        (Multiply, None, Some(d)) => (apply(a, op, c)?, apply(a, op, d)?),
        (_, b, Some(d)) => {
            // The widest format keeps the intermediate products of the others from overflowing.
            let format = a.format;
            let [a, b, c, d] = [a, b.unwrap_or(zero), c, d].map(|x| x.convert(FloatFormat::Quad));
            let dot = |w, x, y, z| apply(apply(w, Multiply, x)?, Add, apply(y, Multiply, z)?);
            let (real, imaginary) = if op == Multiply {
                (dot(a, c, -b, d)?, dot(a, d, b, c)?)
            } else {
                let norm = dot(c, c, d, d)?;
                let (real, imaginary) = (dot(a, c, b, d)?, dot(b, c, -a, d)?);
                (apply(real, Divide, norm)?, apply(imaginary, Divide, norm)?)
            };
            (real.convert(format), imaginary.convert(format))
        }
    };
    Some(Value::Complex(real, imaginary))
}
