//! The error function and its complement.
//!
//! Near 0, erf is its Taylor series. Elsewhere erfc is the trapezoidal rule for its integral
//! (2x/π) e^(-x²) ∫ e^(-t²) / (t² + x²) dt over the positive t, with a step of ½ and the term for
//! the integrand's pole, after Chiarella and Reichel. That rule is off by only e^(-4π²).

use std::f64::consts::{FRAC_1_PI, FRAC_2_SQRT_PI, PI};

use super::builder::Real;
use super::constant::{alternating, inverse_factorial};
use super::exact::scale;
use super::exponential::{Exponential, exp};
use super::wide::Wide;

/// e^(-t²) at t = ½, 1, 1½ and so on.
const WEIGHTS: [f64; 12] = [
    0.7788007830714049,
    0.36787944117144233,
    0.10539922456186433,
    0.01831563888873418,
    0.0019304541362277093,
    0.00012340980408667956,
    4.785117392129009e-06,
    1.1253517471925912e-07,
    1.6052280551856116e-09,
    1.3887943864964021e-11,
    7.287724095819692e-14,
    2.3195228302435696e-16,
];

/// erf, for an `x` of at most 1 in size.
fn series(x: Real) -> Real {
    let coefficient = |n| match n {
        0 => FRAC_2_SQRT_PI - 1.0,
        _ => FRAC_2_SQRT_PI * alternating(n) * inverse_factorial(n) / f64::from(2 * n + 1),
    };
    x + x * (x * x).polynomial((0..=x.builder.pick(10, 18)).map(coefficient))
}

/// erfc, for an `x` of at least ½.
fn tail(x: Real) -> Real {
    let x = x.min(28.0);
    let square = Wide::product(x, x);
    // The sum is taken times x², where its terms depend least on how x² was rounded.
    let term = |(index, &weight): (usize, &f64)| {
        let t = (index + 1) as f64 / 2.0;
        weight * (square.high / (square.high + t * t))
    };
    let weights = WEIGHTS[..x.builder.pick(8, 12)].iter().enumerate();
    let sum = (weights.rev().map(term)).fold(x.constant(0.0), |sum, term| sum + term);
    let bell = Exponential::of(Wide {
        high: -square.high,
        low: -square.low,
    });
    let integral = (Wide::sum(sum, x.constant(0.5)) * bell.significand()) * x.constant(FRAC_1_PI);
    let pole = x
        .below(2.0 * PI)
        .select(2.0 / (exp(4.0 * PI * x) - 1.0), 0.0);
    scale(integral.high / x, bell.exponent) - pole
}

pub fn erf(x: Real) -> Real {
    (x.abs().below(1.0)).select(series(x), (1.0 - tail(x.abs())).with_sign_of(x))
}

pub fn erfc(x: Real) -> Real {
    let tail = tail(x.abs());
    (x.abs().below(0.5)).select(1.0 - series(x), x.below(0.0).select(2.0 - tail, tail))
}
