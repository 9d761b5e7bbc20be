//! `simd`: a promise about a loop's iterations, which the optimiser acts on.

use crate::emit::clauses;
use crate::error::Result;
use crate::{Construct, Emitter, Loop};

/// The `simd` construct, alone or as part of `for simd`, `distribute simd` or `taskloop simd`.
///
/// It promises that consecutive iterations may run in lockstep, whatever memory they touch outside
/// the function's stack slots. So an iteration's private storage must lie in those.
///
/// ```
/// # use forklift_codegen::{*, loops::Simd, cranelift_codegen::ir::Value};
/// # fn example(omp: &mut Emitter, count: Value) -> Result<(), Error> {
/// let each = omp.begin_serial(Serial::new(count))?;
/// Simd::new().safelen(16).simdlen(8).apply(omp, &each)?;
/// // a[i + 16] = 2 * a[i]
/// omp.end_loop(each)?;
/// # Ok(()) }
/// ```
#[derive(Clone, Copy, Debug, Default)]
pub struct Simd {
    safelen: Option<u32>,
    simdlen: Option<u32>,
}

impl Simd {
    /// Any number of iterations may run together.
    pub fn new() -> Self {
        Self::default()
    }

    clauses! {
        /// At most this many iterations may run together.
        safelen(iterations: u32) => safelen = Some(iterations);
        /// Asks for this many to run together, in as many vectors as that takes.
        simdlen(iterations: u32) => simdlen = Some(iterations);
    }

    /// Applies it to the innermost loop of `each`. Without [hints](Emitter::with_hints), or without
    /// the optimiser, the iterations run one by one.
    pub fn apply(self, omp: &mut Emitter, each: &Loop) -> Result<()> {
        omp.admit(Construct::Simd)?;
        let safelen = self.safelen.unwrap_or(u32::MAX);
        omp.forbid(safelen == 0 || self.simdlen == Some(0), "a length of zero")?;
        let is_too_long = self.simdlen.is_some_and(|simdlen| simdlen > safelen);
        omp.forbid(is_too_long, "a `simdlen` above its `safelen`")?;
        omp.hint(|hints| {
            let hints = hints.loop_at(each.header());
            hints.independent = safelen;
            hints.preferred_lanes = self.simdlen.unwrap_or(0);
            hints.scalar |= self.simdlen == Some(1);
        });
        Ok(())
    }
}
