//! Trigonometric functions and their inverses.
//!
//! An angle is reduced to a count of quarter turns and a rest of at most π/4, where Taylor's series
//! converge quickly. An ordinary one is reduced by Cody and Waite's method, a huge one by Payne and
//! Hanek's.

use std::f64::consts::{FRAC_2_PI, SQRT_2};

use cranelift_codegen::ir::{Type, types};

use super::Domain;
use super::builder::{Real, Test, two_to};
use super::constant::{HALF_PI, TWO_OVER_PI, alternating, inverse_factorial};
use super::wide::Wide;

/// How many chunks of 2/π a huge angle is multiplied by. They cover its own bits, the zeros that
/// the closest multiple of π/2 leaves (62 for `f64`), and the bits of the result.
const CHUNKS: usize = 8;

/// The bits of an ordinary angle's count of quarter turns.
fn count_bits(ty: Type) -> i32 {
    if ty == types::F32 { 10 } else { 20 }
}

pub fn limit(ty: Type) -> f64 {
    two_to(count_bits(ty))
}

struct Angle<'a> {
    quarters: Real<'a>,
    rest: Wide<'a>,
}

impl<'a> Angle<'a> {
    fn of(x: Real<'a>, domain: Domain) -> Self {
        let ordinary = Self::ordinary(x);
        if domain == Domain::Ordinary {
            return ordinary;
        }
        let (huge, is_huge) = (Self::huge(x), x.abs().at_least(limit(x.builder.ty)));
        Self {
            quarters: is_huge.select(huge.quarters, ordinary.quarters),
            rest: Wide {
                high: is_huge.select(huge.rest.high, ordinary.rest.high),
                low: is_huge.select(huge.rest.low, ordinary.rest.low),
            },
        }
    }

    fn ordinary(x: Real<'a>) -> Self {
        let precision = x.builder.fraction_bits() + 1;
        let short = precision - count_bits(x.builder.ty);
        let quarters = (x * FRAC_2_PI).round_small();
        let parts = HALF_PI.parts([short, short, short, precision]);
        let [first, second, third, fourth] = parts.map(|part| quarters * -part);
        let coarse = Wide::sum(x + first, second);
        let fine = Wide::sum(coarse.high, third);
        Self {
            quarters,
            rest: Wide::ordered_sum(fine.high, (coarse.low + fine.low) + fourth),
        }
    }

    /// Multiplies by 2/π modulo 4, in chunks so short that each product is exact. The chunks that
    /// give only multiples of 4 are skipped by a barrel shifter, which stands in for a table.
    fn huge(mut x: Real<'a>) -> Self {
        let (fraction, bias) = (x.builder.fraction_bits(), x.builder.bias());
        let width = (fraction + 1) / 2;
        let most_skipped = ((bias - fraction - 2) / width) as usize;
        let chunk = |index| x.constant(TWO_OVER_PI.digits(1 + index as i32 * width, width));
        let mut chunks: Vec<_> = (0..most_skipped + CHUNKS).map(chunk).collect();
        for step in (0..=most_skipped.ilog2()).rev().map(|stage| 1 << stage) {
            let shift = width * step as i32;
            let skips = x.abs().at_least(two_to(fraction + 2 + shift));
            x = skips.select(x * two_to(-shift), x);
            let shifted = |index: usize| match chunks.get(index + step) {
                Some(&later) => skips.select(later, chunks[index]),
                None => chunks[index],
            };
            chunks = (0..step - 1 + CHUNKS).map(shifted).collect();
        }
        let halves = Wide::halves(x);
        let mut quarters = x.constant(0.0);
        let mut rest = Wide::exactly(quarters);
        for (place, chunk) in (1..).zip(chunks) {
            let factor = chunk * two_to(-width * place);
            for term in [halves.high * factor, halves.low * factor] {
                let sum = Wide::sum(rest.high, term - 4.0 * (term * 0.25).nearest());
                let whole = sum.high.round_small();
                quarters = quarters + whole;
                rest = Wide::sum(sum.high - whole, sum.low + rest.low);
            }
        }
        Self {
            quarters,
            rest: rest * Wide::constant(x, HALF_PI),
        }
    }

    /// The sine and the cosine of the rest.
    fn sine_and_cosine(&self) -> (Real<'a>, Real<'a>) {
        let Wide { high: r, low } = self.rest;
        let (z, last) = (r * r, r.builder.pick(5, 8));
        let odd = (1..=last).map(|n| alternating(n) * inverse_factorial(2 * n + 1));
        let even = (2..=last).map(|n| alternating(n) * inverse_factorial(2 * n));
        let sine = r + (low + r * z * z.polynomial(odd));
        let start = Wide::ordered_sum(r.constant(1.0), z * -0.5);
        (
            sine,
            start.high + (start.low + (z * z * z.polynomial(even) - r * low)),
        )
    }

    /// Whether, with `extra` more quarter turns, the count is odd, and whether its second bit is set.
    fn quadrant(&self, extra: f64) -> (Test<'a>, Test<'a>) {
        let count = self.quarters + extra;
        let within_turn = count - 4.0 * (count * 0.25 - 0.375).round_small();
        let is_odd = (within_turn - 2.0).abs().equals(1.0);
        (is_odd, within_turn.above(1.5))
    }

    fn sine_after(&self, extra_quarters: f64) -> Real<'a> {
        let (sine, cosine) = self.sine_and_cosine();
        let (is_odd, is_negated) = self.quadrant(extra_quarters);
        let size = is_odd.select(cosine, sine);
        is_negated.select(-size, size)
    }
}

pub fn sin(x: Real, domain: Domain) -> Real {
    x.equals(0.0)
        .select(x, Angle::of(x, domain).sine_after(0.0))
}

pub fn cos(x: Real, domain: Domain) -> Real {
    Angle::of(x, domain).sine_after(1.0)
}

pub fn tan(x: Real, domain: Domain) -> Real {
    let angle = Angle::of(x, domain);
    let ((sine, cosine), (is_odd, _)) = (angle.sine_and_cosine(), angle.quadrant(0.0));
    let ratio = is_odd.select(-cosine, sine) / is_odd.select(sine, cosine);
    x.equals(0.0).select(x, ratio)
}

/// The result is a multiple of π/4, plus or minus the arc tangent of a ratio of at most tan(π/8).
pub fn atan2<'a>(y: Real<'a>, x: Real<'a>) -> Real<'a> {
    let builder = x.builder;
    let is_steep = y.abs().above(x.abs());
    let (short, long) = (is_steep.select(x, y).abs(), is_steep.select(y, x).abs());
    // Two infinities make a diagonal, and two zeros lie along the axis.
    let is_diagonal = short.equals(f64::INFINITY) & short.equals(long);
    let factor = long.above(two_to(builder.bias() - 2)).select(0.25, 1.0);
    let short = is_diagonal.select(1.0, short * factor);
    let long = (is_diagonal | long.equals(0.0)).select(1.0, long * factor);

    let is_turned = (short * (SQRT_2 + 1.0)).above(long);
    let t = is_turned.select(short - long, short) / is_turned.select(short + long, long);
    let z = t * t;
    let terms = (1..=builder.pick(9, 20)).map(|n| alternating(n) / f64::from(2 * n + 1));
    let mut rest = t + t * z * z.polynomial(terms);
    let mut eighths = is_turned.select(1.0, 0.0);
    let is_behind = x.constant(1.0).with_sign_of(x).below(0.0);
    for (reflects, about) in [(is_steep, 2.0), (is_behind, 4.0)] {
        eighths = reflects.select(about - eighths, eighths);
        rest = reflects.select(-rest, rest);
    }
    let parts = HALF_PI.parts([builder.fraction_bits() - 1, builder.fraction_bits() + 1]);
    let [high, low] = parts.map(|part| eighths * (part / 2.0));
    (high + (low + rest)).with_sign_of(y)
}

pub fn atan(x: Real) -> Real {
    atan2(x, x.constant(1.0))
}

/// The other side of a right triangle whose hypotenuse is 1.
fn other_side(x: Real) -> Real {
    let square = Wide::product(x, x);
    let difference = Wide::ordered_sum(x.constant(1.0), -square.high);
    let side = (difference.high + (difference.low - square.low)).sqrt();
    x.abs().at_most(1.0).select(side, f64::NAN)
}

pub fn asin(x: Real) -> Real {
    atan2(x, other_side(x))
}

pub fn acos(x: Real) -> Real {
    atan2(other_side(x), x)
}
