//! Exponentials, powers and hyperbolic functions.
//!
//! All rest on e^x = 2^k · e^r, with r = x - k ln 2 at most ½ ln 2 in size, and on Taylor's series
//! for e^r. A result that a float can hold exactly, such as `pow(10, 2)`, comes out exact.

use std::f64::consts;

use super::builder::{Real, two_to};
use super::constant::{LN_2, LN_10, ONE_THIRD, inverse_factorial};
use super::exact::{power_of_two, scale};
use super::logarithm::{times_ln_2, wide_log};
use super::wide::Wide;

/// e^x as 2^`exponent` · (1 + `first` + `rest`).
pub struct Exponential<'a> {
    pub exponent: Real<'a>,
    first: Real<'a>,
    rest: Real<'a>,
}

impl<'a> Exponential<'a> {
    pub fn of(x: Wide<'a>) -> Self {
        let builder = x.high.builder;
        // Beyond this even a subnormal result rounds to 0.
        let bound = f64::from(builder.bias() + builder.fraction_bits() + 3) * consts::LN_2;
        let (high, low) = (
            x.high.within(bound),
            x.high.abs().below(bound).select(x.low, 0.0),
        );
        let exponent = (high * consts::LOG2_E).round_small();
        let multiple = times_ln_2(exponent);
        let reduced = Wide::sum(high - multiple.high, low - multiple.low);
        let r = reduced.high;
        let series = r.polynomial((2..=builder.pick(8, 14)).map(inverse_factorial));
        Self {
            exponent,
            first: r,
            rest: reduced.low + r * r * series,
        }
    }

    pub fn significand(&self) -> Real<'a> {
        let sum = Wide::ordered_sum(self.first.constant(1.0), self.first);
        sum.high + (sum.low + self.rest)
    }

    fn value(&self) -> Real<'a> {
        scale(self.significand(), self.exponent)
    }

    fn half(&self) -> Real<'a> {
        scale(self.significand(), self.exponent - 1.0)
    }

    /// For an exponent that is not far below 0.
    fn less_one(&self) -> Real<'a> {
        let one = power_of_two(-self.exponent.min(100.0));
        scale(((1.0 - one) + self.first) + self.rest, self.exponent)
    }
}

/// From here on, e^-x is lost beside 1.
const SATURATED: f64 = 40.0;

/// This one is common enough in loops to have a short form, which carries no extra precision.
pub fn exp(x: Real) -> Real {
    let builder = x.builder;
    let (fraction, bias) = (builder.fraction_bits(), builder.bias());
    let x = x.within(f64::from(bias + fraction + 3) * consts::LN_2);
    // The low bits of `shifted` are k plus twice the bias: the exponents of two factors, added.
    let shifter = 1.5 * two_to(fraction) + f64::from(2 * bias);
    let shifted = x * consts::LOG2_E + shifter;
    let multiple = times_ln_2(shifted - shifter);
    let r = (x - multiple.high) - multiple.low;
    let rest = r.shallow_polynomial((2..=builder.pick(7, 13)).map(inverse_factorial));
    let series = (r + r * r * rest) + 1.0;
    let first = (shifted.bits() >> 1) << fraction;
    series * first.real() * ((shifted.bits() << fraction) - first).real()
}

pub fn exp2(x: Real) -> Real {
    Exponential::of(Wide::constant(x, LN_2) * x.within(4096.0)).value()
}

pub fn exp10(x: Real) -> Real {
    Exponential::of(Wide::constant(x, LN_10) * x.within(4096.0)).value()
}

pub fn expm1(x: Real) -> Real {
    let power = Exponential::of(Wide::exactly(x.max(-SATURATED)));
    power.less_one().with_sign_of(x)
}

pub fn sinh(x: Real) -> Real {
    let power = Exponential::of(Wide::exactly(x.abs()));
    let t = power.less_one();
    let size = (x.abs().below(SATURATED)).select(0.5 * (t + t / (t + 1.0)), power.half());
    size.with_sign_of(x)
}

pub fn cosh(x: Real) -> Real {
    let half = Exponential::of(Wide::exactly(x.abs())).half();
    half + 0.25 / half
}

pub fn tanh(x: Real) -> Real {
    let t = Exponential::of(Wide::exactly((2.0 * x.abs()).min(SATURATED))).less_one();
    (t / (t + 2.0)).with_sign_of(x)
}

pub fn cbrt(x: Real) -> Real {
    let root = Exponential::of(wide_log(x.abs()) * Wide::constant(x, ONE_THIRD)).value();
    (x.is_finite() & x.differs(0.0)).select(root.with_sign_of(x), x)
}

pub fn pow<'a>(x: Real<'a>, y: Real<'a>) -> Real<'a> {
    let size = x.abs();
    // With an exponent this large, any base but 1 overflows or underflows.
    let bounded = y.within(two_to(x.builder.fraction_bits() + 12));
    let ordinary = Exponential::of(wide_log(size) * bounded).value();
    let (is_zero, is_finite) = (x.equals(0.0), x.is_finite());
    let extreme = (is_zero ^ y.below(0.0)).select(0.0, f64::INFINITY);
    let magnitude = (is_finite & x.differs(0.0)).select(ordinary, extreme);

    let whole = y.floor();
    let is_odd = whole.equals(y) & ((y * 0.5).floor() * 2.0).differs(y);
    let signed = is_odd.select(magnitude.with_sign_of(x), magnitude);
    let is_undefined = (x.below(0.0) & is_finite & whole.differs(y)) | x.is_nan() | y.is_nan();
    (x.equals(1.0) | y.equals(0.0)).select(1.0, is_undefined.select(f64::NAN, signed))
}
