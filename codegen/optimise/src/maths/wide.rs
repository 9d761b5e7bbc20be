//! Numbers of twice the precision, as unevaluated sums of two floats. The methods are Dekker's and
//! Knuth's, since a fused multiply-add cannot be relied on.

use std::ops::{Add, Mul};

use super::builder::Real;
use super::constant::Constant;

#[derive(Clone, Copy)]
pub struct Wide<'a> {
    pub high: Real<'a>,
    pub low: Real<'a>,
}

impl<'a> Wide<'a> {
    pub fn exactly(high: Real<'a>) -> Self {
        let low = high.constant(0.0);
        Self { high, low }
    }

    /// A constant, in the type of `model`.
    pub fn constant(model: Real<'a>, constant: Constant) -> Self {
        let parts = constant.parts([model.builder.fraction_bits() + 1; 2]);
        let [high, low] = parts.map(|part| model.constant(part));
        Self { high, low }
    }

    /// The exact sum.
    pub fn sum(a: Real<'a>, b: Real<'a>) -> Self {
        let high = a + b;
        let from_b = high - a;
        let low = (a - (high - from_b)) + (b - from_b);
        Self { high, low }
    }

    /// The exact sum, where `large` is 0 or has at least the exponent of `small`.
    pub fn ordered_sum(large: Real<'a>, small: Real<'a>) -> Self {
        let high = large + small;
        let low = small - (high - large);
        Self { high, low }
    }

    /// The exact product, unless it is close to overflow or underflow.
    pub fn product(a: Real<'a>, b: Real<'a>) -> Self {
        let (high, a, b) = (a * b, Self::halves(a), Self::halves(b));
        let low = (((a.high * b.high - high) + a.high * b.low) + a.low * b.high) + a.low * b.low;
        Self { high, low }
    }

    /// Two parts with at most half the precision each.
    pub fn halves(x: Real<'a>) -> Self {
        let dropped = x.builder.fraction_bits() / 2 + 1;
        let high = ((x.bits() + (1 << (dropped - 1))) & (u64::MAX << dropped)).real();
        Self {
            high,
            low: x - high,
        }
    }

    pub fn rounded(self) -> Real<'a> {
        self.high + self.low
    }
}

impl Add for Wide<'_> {
    type Output = Self;
    fn add(self, other: Self) -> Self {
        let sum = Self::sum(self.high, other.high);
        Self::ordered_sum(sum.high, sum.low + (self.low + other.low))
    }
}

impl<'a> Add<Real<'a>> for Wide<'a> {
    type Output = Self;
    fn add(self, other: Real<'a>) -> Self {
        let sum = Self::sum(self.high, other);
        Self::ordered_sum(sum.high, sum.low + self.low)
    }
}

impl Mul for Wide<'_> {
    type Output = Self;
    fn mul(self, other: Self) -> Self {
        let product = Self::product(self.high, other.high);
        let cross = self.high * other.low + self.low * other.high;
        Self::ordered_sum(product.high, product.low + cross)
    }
}

impl<'a> Mul<Real<'a>> for Wide<'a> {
    type Output = Self;
    fn mul(self, other: Real<'a>) -> Self {
        let product = Self::product(self.high, other);
        Self::ordered_sum(product.high, product.low + self.low * other)
    }
}
