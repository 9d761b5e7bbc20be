//! Logarithms and inverse hyperbolic functions.
//!
//! With x = 2^k · m and s = (m - 1) / (m + 1), ln x = k ln 2 + 2 (s + s³/3 + s⁵/5 + …), and s is at
//! most 0.172 in size.

use super::builder::{Real, two_to};
use super::constant::{Constant, LN_2, LOG2_E, LOG10_E, TWO_THIRDS};
use super::exact::decompose;
use super::wide::Wide;

/// An exponent times ln 2. The high part is exact, and the low part is not yet below its last bit.
pub fn times_ln_2(exponent: Real) -> Wide {
    let widths = exponent.builder.pick([16, 24], [42, 53]);
    let [high, low] = LN_2.parts(widths).map(|part| exponent * part);
    Wide { high, low }
}

fn coefficient(n: i32) -> f64 {
    2.0 / f64::from(2 * n + 1)
}

/// The logarithm of a positive, finite number, with some 12 more bits than a float has.
pub fn wide_log(x: Real) -> Wide {
    let (m, exponent) = decompose(x);
    let (numerator, denominator) = (m - 1.0, Wide::sum(m, x.constant(1.0)));
    let high = numerator / denominator.high;
    let back = Wide::product(high, denominator.high);
    let residue = ((numerator - back.high) - back.low) - high * denominator.low;
    let s = Wide {
        high,
        low: residue / denominator.high,
    };
    let z = s * s;
    let tail = z.high * (z.high).polynomial((2..=x.builder.pick(6, 12)).map(coefficient));
    s * (z * (Wide::constant(x, TWO_THIRDS) + tail) + x.constant(2.0)) + times_ln_2(exponent)
}

/// ln(2^`doublings` · `x`) + `correction`, for a positive, finite `x`.
fn plain_log<'a>(x: Real<'a>, doublings: Real<'a>, correction: Real<'a>) -> Real<'a> {
    let (m, exponent) = decompose(x);
    let f = m - 1.0;
    let s = f / (m + 1.0);
    let z = s * s;
    let tail = z * z.polynomial((1..=x.builder.pick(4, 10)).map(coefficient));
    let multiple = times_ln_2(exponent + doublings);
    // 2s = f - sf, and f is exact.
    multiple.high + (f - (s * (f - tail) - (multiple.low + correction)))
}

/// `logarithm` if `x` is positive and finite, and otherwise what any logarithm of it is.
fn or_special<'a>(logarithm: Real<'a>, x: Real<'a>) -> Real<'a> {
    let not_positive = x.equals(0.0).select(f64::NEG_INFINITY, f64::NAN);
    (x.above(0.0)).select(x.is_finite().select(logarithm, x), not_positive)
}

pub fn log(x: Real) -> Real {
    let zero = x.constant(0.0);
    or_special(plain_log(x, zero, zero), x)
}

/// The extra precision makes the logarithms of the base's powers exact.
fn scaled_log(x: Real, factor: Constant) -> Real {
    or_special((wide_log(x) * Wide::constant(x, factor)).rounded(), x)
}

pub fn log2(x: Real) -> Real {
    scaled_log(x, LOG2_E)
}

pub fn log10(x: Real) -> Real {
    scaled_log(x, LOG10_E)
}

/// ln(1 + x), plus ln 2 for each of `doublings`.
fn log_of_one_plus<'a>(x: Real<'a>, doublings: Real<'a>) -> Real<'a> {
    let sum = Wide::sum(x, x.constant(1.0));
    let logarithm = plain_log(sum.high, doublings, sum.low / sum.high);
    or_special(logarithm, sum.high)
}

pub fn log1p(x: Real) -> Real {
    x.equals(0.0).select(x, log_of_one_plus(x, x.constant(0.0)))
}

/// ln(1 + `excess`), or ln 2x once `x` is so large that 1 is lost beside it.
fn area<'a>(x: Real<'a>, excess: Real<'a>) -> Real<'a> {
    let is_large = x.above(two_to(x.builder.fraction_bits() + 2));
    log_of_one_plus(is_large.select(x, excess), is_large.select(1.0, 0.0))
}

pub fn asinh(x: Real) -> Real {
    let (size, square) = (x.abs(), x * x);
    area(size, size + square / (1.0 + (1.0 + square).sqrt())).with_sign_of(x)
}

pub fn acosh(x: Real) -> Real {
    let t = x - 1.0;
    (x.at_least(1.0)).select(area(x, t + (2.0 * t + t * t).sqrt()), f64::NAN)
}

pub fn atanh(x: Real) -> Real {
    let size = x.abs();
    let twice = log_of_one_plus(2.0 * size / (1.0 - size), x.constant(0.0));
    size.at_most(1.0)
        .select((0.5 * twice).with_sign_of(x), f64::NAN)
}
