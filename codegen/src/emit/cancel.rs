//! Cancellation: a branch to the end of a construct, past the clean-ups on the way.
//!
//! However they leave, all threads of a team must pass the same barriers. So each thread of a
//! cancelled team passes exactly one `cancel_barrier` that reports the cancellation: the one that
//! it was waiting in, one that it calls on seeing the request, or one at the end of the body.

use cranelift_codegen::ir::{Block, Inst, InstBuilder, Value};
use forklift_abi::entry;
use forklift_abi::flags::{IdentFlags, cancel};

use super::Emitter;
use super::region::{State, Token};
use crate::error::Result;
use crate::{Construct, Error};

/// What is cancelled: the innermost construct of this kind.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Cancel {
    /// The [cancellable](crate::Parallel::cancellable) region whose body this function is.
    Parallel,
    /// A [cancellable](crate::For::cancellable) loop.
    Loop,
    /// [Cancellable](crate::Sections::cancellable) sections.
    Sections,
    /// The taskgroup of the task whose body this function is. That task ends, and those of the
    /// group that have not started never do. The serial lowering still runs them, as OpenMP allows.
    Taskgroup,
}

impl Cancel {
    fn code(self) -> i32 {
        match self {
            Self::Parallel => cancel::PARALLEL,
            Self::Loop => cancel::LOOP,
            Self::Sections => cancel::SECTIONS,
            Self::Taskgroup => cancel::TASKGROUP,
        }
    }

    fn leaves(self, construct: Construct) -> bool {
        match self {
            Self::Parallel => construct == Construct::Parallel,
            Self::Loop => construct == Construct::For,
            Self::Sections => construct == Construct::Sections,
            Self::Taskgroup => matches!(construct, Construct::Task | Construct::Taskloop),
        }
    }
}

/// The jumps by which one call leaves a cancelled construct.
#[derive(Debug)]
pub(super) struct Exits {
    kind: Cancel,
    target: Block,
    jumps: Vec<Inst>,
}

/// The host's own code on the way out of a cancelled construct.
#[derive(Debug)]
#[must_use = "pass it to `Emitter::end_cleanup`"]
pub struct Cleanup {
    token: Token,
    kind: Cancel,
    target: Block,
    resume: Block,
}

impl Cleanup {
    /// The construct that is being left.
    pub fn kind(&self) -> Cancel {
        self.kind
    }
}

impl Emitter<'_, '_> {
    /// Cancels a construct and leaves it. If `condition` is zero, this is only a
    /// [cancellation point](Self::cancellation_point).
    ///
    /// libomp cancels nothing unless the program runs with `OMP_CANCELLATION=true`.
    /// [`fail`](Self::fail) needs no such setting.
    ///
    /// ```
    /// # use forklift_codegen::{*, cranelift_codegen::ir::Value};
    /// # fn example(omp: &mut Emitter, count: Value, is_found: Value) -> Result<(), Error> {
    /// let search = omp.begin_for(For::new(count).cancellable())?;
    /// // Make a temporary, and look at element `search.index()`.
    /// omp.cancel(Cancel::Loop, Some(is_found))?;
    /// if let Some(cleanup) = omp.begin_cleanup()? {
    ///     // Destroy the temporary, for the thread that leaves.
    ///     omp.end_cleanup(cleanup)?;
    /// }
    /// // Destroy the temporary, for the thread that stays.
    /// omp.end_loop(search)?;
    /// # Ok(()) }
    /// ```
    pub fn cancel(&mut self, kind: Cancel, condition: Option<Value>) -> Result<()> {
        self.admit(Construct::Cancel)?;
        self.expect_condition(condition)?;
        let depth = self.cancellable_depth(kind)?;
        let depth = depth.ok_or(self.misplaced("a construct that was begun as cancellable"))?;
        if self.is_alone() {
            let is_cancelled = condition.unwrap_or_else(|| self.int(1));
            return self.leave_on_request(is_cancelled, kind, depth);
        }
        let leave_on = |entry| {
            move |this: &mut Self| {
                let is_cancelled = this.ask(entry, &[&kind.code()])?;
                this.leave_on_request(is_cancelled, kind, depth)
            }
        };
        let (request, poll) = (&entry::CANCEL, &entry::CANCELLATION_POINT);
        self.if_else(condition, leave_on(request), leave_on(poll))
    }

    /// Leaves a construct if another thread has cancelled it.
    pub fn cancellation_point(&mut self, kind: Cancel) -> Result<()> {
        self.admit(Construct::Cancel)?;
        let Some(depth) = self.cancellable_depth(kind)?.filter(|_| !self.is_alone()) else {
            return Ok(());
        };
        let is_cancelled = self.ask(&entry::CANCELLATION_POINT, &[&kind.code()])?;
        self.leave_on_request(is_cancelled, kind, depth)
    }

    /// If the previous call can leave a cancelled construct, moves the builder onto that path, so
    /// that the host can destroy what it has made inside the construct.
    ///
    /// Such calls are [`cancel`](Self::cancel), [`cancellation_point`](Self::cancellation_point)
    /// and [`fail`](Self::fail) and, in a cancellable or fallible `parallel`, those that emit a
    /// barrier or that begin or end a worksharing construct. A host without destructors never needs
    /// this.
    pub fn begin_cleanup(&mut self) -> Result<Option<Cleanup>> {
        let Some(exits) = self.state.exits.take() else {
            return Ok(None);
        };
        self.admit(Construct::Cleanup)?;
        let [cleanup, resume] = [(); 2].map(|()| self.builder.create_block());
        self.ins().jump(resume, &[]);
        for jump in exits.jumps {
            (self.builder).change_jump_destination(jump, exits.target, cleanup);
        }
        self.builder.set_cold_block(cleanup);
        self.proceed_in(cleanup);
        Ok(Some(Cleanup {
            token: self.push(State::InToken),
            kind: exits.kind,
            target: exits.target,
            resume,
        }))
    }

    /// Finishes the way out, and moves the builder back to the path that was not cancelled.
    pub fn end_cleanup(&mut self, cleanup: Cleanup) -> Result<()> {
        self.close(&cleanup.token)?;
        self.ins().jump(cleanup.target, &[]);
        self.proceed_in(cleanup.resume);
        Ok(())
    }

    /// Finds the construct that `kind` names on the stack, unless nothing can cancel it.
    fn cancellable_depth(&self, kind: Cancel) -> Result<Option<usize>> {
        for (depth, open) in self.state.open.iter().enumerate().rev() {
            let outer = open.construct();
            if kind.leaves(outer) {
                let is_cancellable = match &open.state {
                    State::Body(body) => body.team.is_none_or(|team| team.is_cancellable),
                    State::Loop(state) if !state.is_in_body() => {
                        return Err(self.misplaced("the loop's body"));
                    }
                    State::Loop(state) => state.is_cancellable,
                    _ => false,
                };
                return Ok(is_cancellable.then_some(depth));
            }
            use Construct::{Scope, Serial, Taskgroup};
            if !matches!(outer, Scope | Serial | Taskgroup) {
                let construct = Construct::Cancel;
                return Err(Error::Nesting { construct, outer });
            }
        }
        Err(self.misplaced("the construct that it cancels around it, in the same function"))
    }

    fn leave_on_request(&mut self, is_cancelled: Value, kind: Cancel, depth: usize) -> Result<()> {
        let stay = self.open_if(is_cancelled);
        if kind == Cancel::Parallel && !self.is_alone() {
            self.invoke_as(IdentFlags::BARRIER_IMPLICIT, &entry::CANCEL_BARRIER, &[])?;
        }
        self.unwind(kind, depth)?;
        self.proceed_in(stay);
        Ok(())
    }

    /// Abandons the constructs inside the one at `depth`, and jumps to the end of that one.
    pub(super) fn unwind(&mut self, kind: Cancel, depth: usize) -> Result<()> {
        if let Some(block) = self.builder.current_block() {
            self.builder.set_cold_block(block);
        }
        for inner in (depth + 1..self.state.open.len()).rev() {
            match &self.state.open[inner].state {
                State::Structured(structured) => self.release_region(&structured.clone())?,
                State::Loop(state) => self.abandon_reductions(&state.reductions.clone())?,
                State::Body(_) | State::InToken => {}
            }
        }
        let target = match &mut self.state.open[depth].state {
            State::Body(body) => {
                Some(*body.exit.get_or_insert_with(|| self.builder.create_block()))
            }
            State::Loop(state) => state.exit,
            _ => None,
        };
        let target = target.ok_or(self.misplaced("a construct that can be cancelled"))?;
        let jump = self.ins().jump(target, &[]);
        let exits = self.state.exits.get_or_insert(Exits {
            kind,
            target,
            jumps: Vec::new(),
        });
        exits.jumps.push(jump);
        Ok(())
    }

    fn if_cancellation_is_enabled(
        &mut self,
        then: impl FnOnce(&mut Self) -> Result<()>,
    ) -> Result<()> {
        if self.is_alone() {
            return Ok(());
        }
        let is_enabled = self.ask(&entry::GET_CANCELLATION, &[])?;
        self.if_then(is_enabled, then)
    }

    /// A barrier that clears a request to cancel, and leaves the body on one if `can_leave`.
    pub(super) fn cancellation_barrier(&mut self, kind: IdentFlags, can_leave: bool) -> Result<()> {
        self.reclaim_shares()?;
        if self.is_alone() {
            return Ok(());
        }
        let call = self.invoke_as(kind, &entry::CANCEL_BARRIER, &[])?;
        if can_leave {
            let stay = self.open_if(self.builder.inst_results(call)[0]);
            self.unwind(Cancel::Parallel, 0)?;
            self.proceed_in(stay);
        }
        // Threads read the request after the runtime's barrier. Without a second one, a slow
        // thread could see a fast thread's next request, and the two would disagree.
        self.if_cancellation_is_enabled(|this| this.invoke_as(kind, &entry::BARRIER, &[]).map(drop))
    }

    /// In a team that can be left, makes sure that all threads go on from here or that none does.
    ///
    /// This comes before whatever needs the whole team: a broadcast or a wait for a turn would hang
    /// without it, and a loop that libomp hands out would leave its buffer dirty.
    pub(super) fn gather_team(&mut self) -> Result<()> {
        if let Some(fallible) = self.fallible() {
            return self.failure_barrier(fallible, IdentFlags::BARRIER_IMPLICIT);
        }
        if !self.team().is_some_and(|team| team.is_cancellable) {
            return Ok(());
        }
        self.if_cancellation_is_enabled(|this| {
            this.cancellation_barrier(IdentFlags::BARRIER_IMPLICIT, true)
        })
    }

    /// At the end of a cancellable body, joins the barrier that cancelled threads wait in.
    pub(super) fn meet_cancelled_threads(&mut self) -> Result<()> {
        self.if_cancellation_is_enabled(|this| {
            let kind = IdentFlags::BARRIER_IMPLICIT;
            this.invoke_as(kind, &entry::CANCEL_BARRIER, &[]).map(drop)
        })
    }
}
