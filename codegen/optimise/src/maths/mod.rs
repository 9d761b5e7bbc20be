//! The C library's mathematical functions, as CLIF without branches, calls or tables.
//!
//! Each routine is within 4 units in the last place, and follows C's Annex F on zeros, infinities
//! and NaNs. None sets `errno`, and the exception flags that they leave mean nothing. They use only
//! operations that have 128-bit vector forms, and integers only of the float's own width. So the
//! same code serves a GPU, whose own functions are inexact, and a vectorised loop.
//!
//! The arithmetic must run as it is written, rounding to nearest. Regrouping it, or fusing a
//! product with a sum, ruins the results.

mod builder;
mod constant;
mod erf;
mod exact;
mod exponential;
mod logarithm;
mod trigonometry;
mod wide;

use cranelift_codegen::ir::{Function, Type, types};

use builder::{Builder, Real};

/// How a function is written, by its number of arguments.
#[derive(Clone, Copy, Debug)]
enum Formula {
    Unary(fn(Real) -> Real),
    /// One that takes much less work if its argument is small.
    Periodic(fn(Real, Domain) -> Real),
    Binary(for<'a> fn(Real<'a>, Real<'a>) -> Real<'a>),
    Ternary(for<'a> fn(Real<'a>, Real<'a>, Real<'a>) -> Real<'a>),
}

/// By the names of their `double` forms.
const FORMULAS: &[(&str, Formula)] = {
    use Formula::*;
    &[
        ("acos", Unary(trigonometry::acos)),
        ("acosh", Unary(logarithm::acosh)),
        ("asin", Unary(trigonometry::asin)),
        ("asinh", Unary(logarithm::asinh)),
        ("atan", Unary(trigonometry::atan)),
        ("atan2", Binary(trigonometry::atan2)),
        ("atanh", Unary(logarithm::atanh)),
        ("cbrt", Unary(exponential::cbrt)),
        ("ceil", Unary(|x| x.ceil())),
        ("copysign", Binary(|x, y| x.with_sign_of(y))),
        ("cos", Periodic(trigonometry::cos)),
        ("cosh", Unary(exponential::cosh)),
        ("erf", Unary(erf::erf)),
        ("erfc", Unary(erf::erfc)),
        ("exp", Unary(exponential::exp)),
        ("exp10", Unary(exponential::exp10)),
        ("exp2", Unary(exponential::exp2)),
        ("expm1", Unary(exponential::expm1)),
        ("fabs", Unary(|x| x.abs())),
        ("fdim", Binary(exact::fdim)),
        ("floor", Unary(|x| x.floor())),
        ("fma", Ternary(exact::fma)),
        ("fmax", Binary(exact::fmax)),
        ("fmin", Binary(exact::fmin)),
        ("hypot", Binary(exact::hypot)),
        ("log", Unary(logarithm::log)),
        ("log10", Unary(logarithm::log10)),
        ("log1p", Unary(logarithm::log1p)),
        ("log2", Unary(logarithm::log2)),
        ("logb", Unary(exact::logb)),
        ("nearbyint", Unary(|x| x.nearest())),
        ("pow", Binary(exponential::pow)),
        ("rint", Unary(|x| x.nearest())),
        ("round", Unary(exact::round)),
        ("scalb", Binary(exact::scalb)),
        ("sin", Periodic(trigonometry::sin)),
        ("sinh", Unary(exponential::sinh)),
        ("sqrt", Unary(|x| x.sqrt())),
        ("tan", Periodic(trigonometry::tan)),
        ("tanh", Unary(exponential::tanh)),
        ("trunc", Unary(|x| x.trunc())),
    ]
};

/// Which arguments a body must be right for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Domain {
    /// All of them.
    Whole,
    /// Those whose magnitude is below the routine's [limit](Routine::limit), and NaNs. For these it
    /// gives the same bits as the other body.
    Ordinary,
}

/// One function, for `f32` or for `f64`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Routine {
    index: usize,
    ty: Type,
}

impl Routine {
    /// The routine that the C library calls `name`, such as `exp` or `powf`.
    pub fn named(name: &str) -> Option<Self> {
        let find = |name, ty| {
            let index = FORMULAS.iter().position(|formula| formula.0 == name)?;
            Some(Self { index, ty })
        };
        find(name, types::F64).or_else(|| find(name.strip_suffix('f')?, types::F32))
    }

    /// Every routine.
    pub fn all() -> impl Iterator<Item = Self> {
        (0..FORMULAS.len()).flat_map(|index| [types::F64, types::F32].map(|ty| Self { index, ty }))
    }

    /// What the C library calls it.
    pub fn name(self) -> String {
        let suffix = if self.ty == types::F32 { "f" } else { "" };
        format!("{}{suffix}", FORMULAS[self.index].0)
    }

    /// The type of its arguments and of its result.
    pub fn ty(self) -> Type {
        self.ty
    }

    /// How many arguments it takes.
    pub fn arity(self) -> usize {
        match FORMULAS[self.index].1 {
            Formula::Unary(_) | Formula::Periodic(_) => 1,
            Formula::Binary(_) => 2,
            Formula::Ternary(_) => 3,
        }
    }

    /// The magnitude below which an argument is [ordinary](Domain::Ordinary), if a body for only
    /// those is much shorter. A caller that can branch does well to test it.
    pub fn limit(self) -> Option<f64> {
        let is_periodic = matches!(FORMULAS[self.index].1, Formula::Periodic(_));
        is_periodic.then(|| trigonometry::limit(self.ty))
    }

    /// Whether it keeps its accuracy if its products are fused with sums.
    pub(crate) fn may_be_fused(self) -> bool {
        FORMULAS[self.index].0 == "exp"
    }

    /// The routine as a function of one block.
    pub fn body(self, domain: Domain) -> Function {
        let builder = Builder::new(self.ty, self.arity());
        let argument = |index| builder.argument(index);
        let result = match FORMULAS[self.index].1 {
            Formula::Unary(formula) => formula(argument(0)),
            Formula::Periodic(formula) => formula(argument(0), domain),
            Formula::Binary(formula) => formula(argument(0), argument(1)),
            Formula::Ternary(formula) => formula(argument(0), argument(1), argument(2)),
        };
        builder.finish(result)
    }
}
