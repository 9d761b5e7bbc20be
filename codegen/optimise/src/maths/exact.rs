//! Functions that round at most once or twice, and the handling of exponents.

use std::f64::consts::FRAC_1_SQRT_2;

use super::builder::{Real, two_to};
use super::wide::Wide;

/// 2 to the power of an integer, which must give a normal number.
pub fn power_of_two(exponent: Real) -> Real {
    let (fraction, bias) = (exponent.builder.fraction_bits(), exponent.builder.bias());
    ((exponent + (two_to(fraction) + f64::from(bias))).bits() << fraction).real()
}

/// `x`, which is near 1, times 2 to the power of an integer that may be nearly twice the bias.
pub fn scale<'a>(x: Real<'a>, exponent: Real<'a>) -> Real<'a> {
    let half = (exponent * 0.5).round_small();
    x * power_of_two(half) * power_of_two(exponent - half)
}

/// A positive, finite `x` as a significand from √½ up to √2, and an exponent.
pub fn decompose(x: Real) -> (Real, Real) {
    let builder = x.builder;
    let (fraction, bias) = (builder.fraction_bits(), builder.bias());
    let is_subnormal = x.below(two_to(1 - bias));
    let normal = is_subnormal.select(x * two_to(fraction), x);
    let least = builder.bits_of(FRAC_1_SQRT_2);
    let moved = normal.bits() + (builder.bits_of(1.0) - least);
    let significand = ((moved & ((1 << fraction) - 1)) + least).real();
    let field = ((moved >> fraction) | builder.bits_of(two_to(fraction))).real();
    let offset = two_to(fraction) + f64::from(bias);
    let offset = is_subnormal.select(offset + f64::from(fraction), offset);
    (significand, field - offset)
}

pub fn logb(x: Real) -> Real {
    let (significand, exponent) = decompose(x.abs());
    let whole = significand.below(1.0).select(exponent - 1.0, exponent);
    (x.equals(0.0)).select(f64::NEG_INFINITY, x.is_finite().select(whole, x.abs()))
}

/// `ldexp` with an exponent that is a float.
pub fn scalb<'a>(x: Real<'a>, count: Real<'a>) -> Real<'a> {
    let (significand, exponent) = decompose(x.abs());
    let total = (exponent + count).within(1.5 * f64::from(x.builder.bias() + 1));
    let scaled = scale(significand, total).with_sign_of(x);
    let is_ordinary = x.is_finite() & x.differs(0.0) & count.is_finite();
    let factor = count.below(0.0).select(0.0, count);
    let special = x * count.is_finite().select(1.0, factor);
    (count.trunc().equals(count)).select(is_ordinary.select(scaled, special), f64::NAN)
}

pub fn round(x: Real) -> Real {
    let whole = x.abs().floor();
    let rounds_up = (x.abs() - whole).at_least(0.5);
    rounds_up.select(whole + 1.0, whole).with_sign_of(x)
}

pub fn fmin<'a>(x: Real<'a>, y: Real<'a>) -> Real<'a> {
    (x.below(y) | y.is_nan()).select(x, y)
}

pub fn fmax<'a>(x: Real<'a>, y: Real<'a>) -> Real<'a> {
    (x.above(y) | y.is_nan()).select(x, y)
}

pub fn fdim<'a>(x: Real<'a>, y: Real<'a>) -> Real<'a> {
    x.at_most(y).select(0.0, x - y)
}

pub fn hypot<'a>(x: Real<'a>, y: Real<'a>) -> Real<'a> {
    let (x, y, bias) = (x.abs(), y.abs(), x.builder.bias());
    let (large, edge, step) = (x.max(y), bias / 3, bias * 3 / 4);
    let factor = |sign: i32| {
        let if_small = large.below(two_to(-edge)).select(two_to(sign * step), 1.0);
        large
            .above(two_to(edge))
            .select(two_to(-sign * step), if_small)
    };
    let inward = factor(1);
    let (a, b) = (x * inward, y * inward);
    let is_infinite = x.equals(f64::INFINITY) | y.equals(f64::INFINITY);
    is_infinite.select(f64::INFINITY, (a * a + b * b).sqrt() * factor(-1))
}

/// Boldo and Melquiond's emulation: the small parts are added with rounding to odd, so that the
/// last addition rounds as one would. It is correctly rounded unless the result is subnormal.
pub fn fma<'a>(x: Real<'a>, y: Real<'a>, z: Real<'a>) -> Real<'a> {
    let (fraction, bias) = (x.builder.fraction_bits(), x.builder.bias());
    let x_is_larger = x.abs().above(y.abs());
    let (large, small) = (x_is_larger.select(x, y), x_is_larger.select(y, x));
    // Neither the product's halves may overflow, nor its low part underflow.
    let size = (x * y).abs().max(z.abs());
    let (step, is_huge) = (2 * fraction + 4, size.above(two_to(bias - 4)));
    let factor = |sign: i32| {
        let is_tiny = size.below(two_to(step - bias));
        is_huge.select(two_to(-4 * sign), is_tiny.select(two_to(sign * step), 1.0))
    };
    let inward = factor(1);
    let moves = large.abs().above(two_to(bias - 4)).select(0.0625, 1.0);
    let large = large * moves * is_huge.select(inward, 1.0);
    let small = small * is_huge.select(1.0, inward) / moves;

    let product = Wide::product(large, small);
    let sum = Wide::sum(z * inward, product.high);
    let rest = Wide::sum(sum.low, product.low);
    let is_beyond = rest.low.above(0.0) ^ rest.high.above(0.0);
    let truncated = is_beyond.select((rest.high.bits() + u64::MAX).real(), rest.high);
    let odd = (rest.low.equals(0.0)).select(rest.high, (truncated.bits() | 1).real());
    let fused = (sum.high + odd) * factor(-1);

    let is_trivial = product.high.equals(0.0) | fused.is_nan();
    let only_z_is_infinite = x.is_finite() & y.is_finite() & z.abs().equals(f64::INFINITY);
    // A product that underflows keeps its sign, which adding a zero would lose.
    let is_product = z.equals(0.0) & x.differs(0.0) & y.differs(0.0);
    let plain = is_product.select(x * y, x * y + z);
    only_z_is_infinite.select(z, (is_trivial | is_product).select(plain, fused))
}
