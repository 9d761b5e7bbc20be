//! Leaving a `parallel` region with an error code, which needs nothing of the runtime.
//!
//! The first code goes into a status word of the parent's. However they leave, all threads must
//! pass the same barriers, so a failure spreads like this:
//!
//! ```text
//! fail:     status = code; leave the worksharing loop if there is one, or else the body
//! loop:     before each chunk, if status { leave the loop }; with nowait, if status { leave }
//! barrier:  wait; if status { leave }; wait again, so that all have read the same status
//! leave:    wait, unless a barrier was the way out
//! ```

use cranelift_codegen::ir::types::{I8, I32};
use cranelift_codegen::ir::{InstBuilder, Value};
use cranelift_frontend::Variable;
use forklift_abi::flags::IdentFlags;

use super::region::State;
use super::{Atomic, Cancel, Emitter};
use crate::error::Result;
use crate::{Construct, Error};

/// What the body of a fallible team keeps.
#[derive(Clone, Copy, Debug)]
pub(super) struct Fallible {
    /// The address of the `i32` that holds the first code.
    status: Value,
    /// Whether the thread has yet to pass the barrier at which the others learn of a failure.
    owes_barrier: Variable,
    /// Whether another thread, or a task that uses this frame, can need that barrier.
    has_barriers: bool,
}

impl Emitter<'_, '_> {
    /// Unless `code` is zero, leaves the body of a [fallible](crate::Parallel::fallible) team, and
    /// makes `code` its status if no other thread has failed first. `code` is an `i32`.
    ///
    /// The other threads leave at their next barrier, or when they next need a chunk of a loop.
    /// The locks of open `critical` sections are released, and [clean-ups](Self::begin_cleanup)
    /// work as for cancellation. Reductions are left with any part of their total. A loop that is
    /// ordered, doacross or a scan cannot be left, as other threads wait inside it.
    ///
    /// ```
    /// # use forklift_codegen::{*, cranelift_codegen::ir::{types::I32, *}};
    /// # fn example(omp: &mut Emitter, zero: Value, check: FuncRef) -> Result<(), Error> {
    /// let status = omp.share(zero)?;
    /// let team = omp.parallel(Parallel::new().fallible(status), &[])?;
    /// omp.outline(team, |omp, _| {
    ///     let call = omp.builder().ins().call(check, &[]);
    ///     let code = omp.builder().inst_results(call)[0];
    ///     omp.fail(code)
    /// })?;
    /// let code = omp.builder().ins().load(I32, MemFlagsData::trusted(), status, 0);
    /// # Ok(()) }
    /// ```
    pub fn fail(&mut self, code: Value) -> Result<()> {
        self.admit(Construct::Fail)?;
        self.expect(code, I32, "code")?;
        let fallible = self.fallible();
        let fallible = fallible.ok_or(self.misplaced("the body of a fallible `parallel`"))?;
        let (kind, depth) = self.way_out()?;
        let stay = self.open_if(code);
        let none = self.int(0);
        self.compare_exchange(Atomic::new(I32, fallible.status), none, code)?;
        self.unwind(kind, depth)?;
        self.proceed_in(stay);
        Ok(())
    }

    /// The construct whose end a failing thread jumps to, and its place on the stack.
    fn way_out(&self) -> Result<(Cancel, usize)> {
        for (depth, open) in self.state.open.iter().enumerate().rev() {
            let outer = open.construct();
            match &open.state {
                State::Body(_) => break,
                State::Structured(_) => continue,
                State::Loop(state) if outer == Construct::Serial && !state.has_scan => continue,
                State::Loop(state) if state.exit.is_some() && state.is_in_body() => {
                    return Ok(match outer {
                        Construct::Sections => (Cancel::Sections, depth),
                        _ => (Cancel::Loop, depth),
                    });
                }
                State::Loop(_) => return Err(self.misplaced("the body of a loop that can be left")),
                State::InToken => {
                    let construct = self.construct;
                    return Err(Error::Nesting { construct, outer });
                }
            }
        }
        Ok((Cancel::Parallel, 0))
    }

    pub(super) fn fallible(&self) -> Option<Fallible> {
        self.team()?.fallible
    }

    /// At the top of the body. A combined body promises that its tasks do not use its frame.
    pub(super) fn enter_fallible(&mut self, status: Value, is_combined: bool) -> Fallible {
        let yes = self.ins().iconst(I8, 1);
        Fallible {
            status,
            owes_barrier: self.variable(I8, yes),
            has_barriers: !is_combined,
        }
    }

    /// The team's status so far.
    pub(super) fn status(&mut self, fallible: Fallible) -> Value {
        self.load_acquire(I32, fallible.status)
    }

    /// Leaves the body if any thread is known to have failed.
    pub(super) fn leave_if_failed(&mut self) -> Result<()> {
        let Some(fallible) = self.fallible() else {
            return Ok(());
        };
        let status = self.status(fallible);
        let stay = self.open_if(status);
        self.unwind(Cancel::Parallel, 0)?;
        self.proceed_in(stay);
        Ok(())
    }

    /// A barrier after which all threads leave the body, or none does.
    pub(super) fn failure_barrier(&mut self, fallible: Fallible, kind: IdentFlags) -> Result<()> {
        if let Some(kept) = self.team_mut().and_then(|team| team.fallible.as_mut()) {
            kept.has_barriers = true;
        }
        self.primitives().barrier(self, kind)?;
        let status = self.status(fallible);
        let stay = self.open_if(status);
        let no = self.ins().iconst(I8, 0);
        self.builder.def_var(fallible.owes_barrier, no);
        self.unwind(Cancel::Parallel, 0)?;
        self.proceed_in(stay);
        self.primitives().barrier(self, kind).map(drop)
    }

    /// At the end of the body, where all ways out have met.
    pub(super) fn leave_fallible(&mut self, fallible: Fallible) -> Result<()> {
        if !fallible.has_barriers {
            return Ok(());
        }
        let owes_barrier = self.builder.use_var(fallible.owes_barrier);
        self.if_then(owes_barrier, |this| {
            (this
                .primitives()
                .barrier(this, IdentFlags::BARRIER_IMPLICIT))
            .map(drop)
        })
    }
}
