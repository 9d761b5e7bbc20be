//! A loop's trip count, from its start, bound and step.
//!
//! Counts are worked out on unsigned distances, so no loop overflows them, however near the limits
//! of its type it runs.

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::{I64, I128};
use cranelift_codegen::ir::{InstBuilder, Type, Value};

use super::steps::{Steps, resize};
use crate::emit::clauses;
use crate::error::Result;
use crate::{Construct, Emitter};

/// When a loop goes on, with its variable on the left and its bound on the right.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Test {
    /// `<`, counting up.
    Less,
    /// `<=`, counting up.
    LessOrEqual,
    /// `>`, counting down.
    Greater,
    /// `>=`, counting down.
    GreaterOrEqual,
    /// `!=`, with a step of 1 or -1. The variable may wrap around on its way.
    NotEqual,
    /// `<` for a positive step, else `>`: Python's `range`, and OpenMP's iterators.
    Before,
    /// `<=` for a positive step, else `>=`: Fortran's `do`.
    Through,
}

/// The start, test, bound and step of a loop over integers or addresses.
#[derive(Clone, Copy, Debug)]
pub struct Header {
    start: Value,
    test: Test,
    bound: Value,
    step: Option<Value>,
    is_unsigned: bool,
    is_bound_unsigned: bool,
}

impl Header {
    /// A loop whose signed variable has the type of `start`, and moves by one. It is converted to
    /// the type of `bound` for the test.
    pub fn new(start: Value, test: Test, bound: Value) -> Self {
        Self {
            start,
            test,
            bound,
            step: None,
            is_unsigned: false,
            is_bound_unsigned: false,
        }
    }

    clauses! {
        /// What each iteration adds, in bytes for an address. Where the test gives the direction,
        /// only the bits of the variable's width count. A step of zero is taken as the least one.
        step(step: Value) => step = Some(step);
        /// The variable is unsigned, or an address.
        unsigned() => is_unsigned = true;
        /// The test is one of unsigned numbers or of addresses.
        unsigned_test() => is_bound_unsigned = true;
    }

    /// Counts the iterations.
    pub fn steps(self, omp: &mut Emitter) -> Result<Steps> {
        omp.admit(Construct::Nest)?;
        let ty = omp.integer_type(self.start, "start")?;
        let compared = omp.integer_type(self.bound, "bound")?;
        let step = match omp.clause(self.step, I64, "step")? {
            Some(step) => step,
            None if matches!(self.test, Test::Greater | Test::GreaterOrEqual) => omp.word(-1),
            None => omp.word(1),
        };
        let first = resize(omp, self.start, compared, self.is_unsigned);
        let direction = match self.test {
            Test::Less | Test::LessOrEqual => Direction::Up,
            Test::Greater | Test::GreaterOrEqual => Direction::Down,
            _ => Direction::of(omp, step),
        };
        let (step, stride) = direction.step_and_stride(omp, step, ty);
        let (low, high) = direction.order(omp, first, self.bound);
        let is_inclusive = matches!(
            self.test,
            Test::LessOrEqual | Test::GreaterOrEqual | Test::Through
        );
        let entering = match (self.test, is_inclusive) {
            (Test::NotEqual, _) => IntCC::NotEqual,
            (_, true) => IntCC::SignedLessThanOrEqual,
            (_, false) => IntCC::SignedLessThan,
        };
        let entering = match self.is_bound_unsigned {
            true => entering.unsigned(),
            false => entering,
        };
        let is_entered = omp.ins().icmp(entering, low, high);

        let wide = if compared == I128 { I128 } else { I64 };
        let [low, high] = [low, high].map(|end| resize(omp, end, wide, self.is_bound_unsigned));
        let mut distance = omp.ins().isub(high, low);
        if self.test == Test::NotEqual {
            let wrapped = resize(omp, distance, ty, true);
            distance = resize(omp, wrapped, wide, true);
        }
        let count = match compared.bits() {
            128 => trips_of_128_bits(omp, distance, stride, is_inclusive)?,
            64 => trips_of_64_bits(omp, distance, stride, is_inclusive),
            _ => trips(omp, distance, stride, is_inclusive),
        };
        let zero = omp.word(0);
        Ok(Steps {
            start: self.start,
            step,
            count: omp.ins().select(is_entered, count, zero),
            is_unsigned: self.is_unsigned,
            may_wrap: self.test == Test::NotEqual,
        })
    }
}

#[derive(Clone, Copy)]
enum Direction {
    Up,
    Down,
    UpIf(Value),
}

impl Direction {
    fn of(omp: &mut Emitter, step: Value) -> Self {
        match omp.constant(step) {
            Some(1..) => Self::Up,
            Some(_) => Self::Down,
            None => Self::UpIf(omp.ins().icmp_imm_s(IntCC::SignedGreaterThan, step, 0)),
        }
    }

    /// The two ends of the loop, lowest first.
    fn order(self, omp: &mut Emitter, first: Value, bound: Value) -> (Value, Value) {
        match self {
            Self::Up => (first, bound),
            Self::Down => (bound, first),
            Self::UpIf(is_up) => (
                omp.ins().select(is_up, first, bound),
                omp.ins().select(is_up, bound, first),
            ),
        }
    }

    /// The step as a signed number, and its magnitude, which is never zero. A step may be written
    /// as what it wraps to in the variable's type `ty`.
    fn step_and_stride(self, omp: &mut Emitter, step: Value, ty: Type) -> (Value, Value) {
        let mask = u64::MAX >> 64u32.saturating_sub(ty.bits());
        let sign = match self {
            Self::Up => 1,
            Self::Down => -1,
            Self::UpIf(is_up) => {
                let (magnitude, one) = (omp.ins().iabs(step), omp.word(1));
                let stride = omp.ins().umax(magnitude, one);
                let negated = omp.ins().ineg(stride);
                return (omp.ins().select(is_up, stride, negated), stride);
            }
        };
        if let Some(step) = omp.constant(step) {
            let stride = (step.wrapping_mul(sign) as u64 & mask).max(1) as i64;
            return (omp.word(stride.wrapping_mul(sign)), omp.word(stride));
        }
        let signed = |omp: &mut Emitter, value| match sign {
            1 => value,
            _ => omp.ins().ineg(value),
        };
        let (magnitude, one) = (signed(omp, step), omp.word(1));
        let magnitude = omp.ins().band_imm_u(magnitude, mask as i64);
        let stride = omp.ins().umax(magnitude, one);
        (signed(omp, stride), stride)
    }
}

/// The iterations of a loop that is entered, and whose bound lies `distance` away.
pub(super) fn trips(omp: &mut Emitter, distance: Value, stride: Value, inclusive: bool) -> Value {
    if !inclusive && omp.constant(stride) == Some(1) {
        return distance;
    }
    let to_last = omp.ins().iadd_imm_s(distance, -i64::from(!inclusive));
    let later = omp.ins().udiv(to_last, stride);
    omp.ins().iadd_imm_s(later, 1)
}

/// As [`trips`], where the count may not fit.
fn trips_of_64_bits(omp: &mut Emitter, distance: Value, stride: Value, inclusive: bool) -> Value {
    if !inclusive && omp.constant(stride) == Some(1) {
        let most = omp.word(i64::MAX);
        return omp.ins().umin(distance, most);
    }
    let to_last = omp.ins().iadd_imm_s(distance, -i64::from(!inclusive));
    let later = omp.ins().udiv(to_last, stride);
    with_first(omp, later)
}

/// One more than `later`, as far as that is a count.
fn with_first(omp: &mut Emitter, later: Value) -> Value {
    let most = omp.word(i64::MAX - 1);
    let later = omp.ins().umin(later, most);
    omp.ins().iadd_imm_s(later, 1)
}

/// Cranelift divides no `i128`, so this finds the quotient one bit at a time, from the top.
fn trips_of_128_bits(
    omp: &mut Emitter,
    distance: Value,
    stride: Value,
    inclusive: bool,
) -> Result<Value> {
    let [excluded, zero, top] = [i64::from(!inclusive), 0, i64::MIN].map(|it| omp.word(it));
    let [excluded, stride] = [excluded, stride].map(|it| omp.ins().uextend(I128, it));
    let to_last = omp.ins().isub(distance, excluded);
    let (later, bits) = (omp.variable(I64, zero), omp.word(64));
    omp.for_each(bits, |omp, position| {
        let (found, bit) = (omp.builder.use_var(later), omp.ins().ushr(top, position));
        let guess = omp.ins().bor(found, bit);
        let wide = omp.ins().uextend(I128, guess);
        let reached = omp.ins().imul(wide, stride);
        let fits = (omp.ins()).icmp(IntCC::UnsignedLessThanOrEqual, reached, to_last);
        let found = omp.ins().select(fits, guess, found);
        omp.builder.def_var(later, found);
        Ok(())
    })?;
    let later = omp.builder.use_var(later);
    Ok(with_first(omp, later))
}
