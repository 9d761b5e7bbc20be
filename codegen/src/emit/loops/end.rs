//! What follows a loop's body: copying out, reducing and waiting.

use cranelift_codegen::ir::InstBuilder;
use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::I64;
use cranelift_frontend::Variable;
use forklift_abi::entry;
use forklift_abi::flags::IdentFlags;

use super::ordered::Ordering;
use super::{Loop, Stage};
use crate::emit::region::State;
use crate::error::Result;
use crate::{Construct, Emitter, Error};

/// The critical section in which threads compare their latest assignments.
const LATEST_LOCK: &str = ".lastprivate";

impl Emitter<'_, '_> {
    /// Ends the body, and starts code that runs straight after the iteration that is last in serial
    /// order, on its thread. That is where `lastprivate` and `linear` copy out. If the loop has no
    /// iteration, it does not run.
    ///
    /// ```
    /// # use forklift_codegen::{*, cranelift_codegen::ir::Value};
    /// # fn example(omp: &mut Emitter, count: Value) -> Result<(), Error> {
    /// let mut each = omp.begin_for(For::new(count))?;
    /// // Set a private variable.
    /// omp.begin_last(&mut each)?;
    /// // Store it to the shared one.
    /// omp.end_loop(each)?;
    /// # Ok(()) }
    /// ```
    pub fn begin_last(&mut self, each: &mut Loop) -> Result<()> {
        self.innermost(&each.token)?;
        if !matches!(each.stage, Stage::Body) {
            return Err(misplaced_lastprivate("to follow the loop's body"));
        }
        self.end_body(each)?;
        let is_last = (self.ins()).icmp(IntCC::Equal, each.chunks.current.end, each.space.total);
        each.stage = Stage::Last(self.open_if(is_last));
        Ok(())
    }

    /// `lastprivate(conditional:)`: ends the iterations, and starts code that copies out one item.
    ///
    /// `latest` is an `i64` that is negative at first, and that the body sets to
    /// [`Loop::iteration`] when it assigns the item. The code runs on one thread at a time, and
    /// last on the thread whose number is highest; on none if no iteration assigned. The loop must
    /// be static or [monotonic](crate::For::monotonic), and keeps its barrier.
    ///
    /// ```
    /// # use forklift_codegen::{*, cranelift_codegen::ir::{types::I64, InstBuilder, Value}};
    /// # fn example(omp: &mut Emitter, count: Value) -> Result<(), Error> {
    /// let (latest, never) = (omp.builder().declare_var(I64), omp.builder().ins().iconst(I64, -1));
    /// omp.builder().def_var(latest, never);
    /// let mut each = omp.begin_for(For::new(count))?;
    /// // Where the iteration sets a private variable:
    /// omp.builder().def_var(latest, each.iteration());
    /// omp.begin_latest(&mut each, latest)?;
    /// // Store it to the shared one.
    /// omp.end_loop(each)?;
    /// # Ok(()) }
    /// ```
    pub fn begin_latest(&mut self, each: &mut Loop, latest: Variable) -> Result<()> {
        self.innermost(&each.token)?;
        if !each.is_monotonic || self.construct == Construct::Distribute {
            return Err(misplaced_lastprivate("a monotonic loop of one team"));
        }
        self.expect_variable(latest, I64, "latest iteration")?;
        self.end_stage(each)?;
        let latest = self.builder.use_var(latest);
        let rank = self.ins().iadd_imm_s(latest, 1);
        if self.construct == Construct::Serial {
            let has_assigned = self.ins().icmp_imm_s(IntCC::SignedGreaterThan, rank, 0);
            each.stage = Stage::Latest(self.open_if(has_assigned));
            return Ok(());
        }
        if !std::mem::replace(&mut each.is_gathered, true) {
            self.gather_team()?;
        }
        each.is_nowait = false;
        let (highest, lock) = (self.share_word()?, self.lock(LATEST_LOCK)?);
        self.invoke(&entry::CRITICAL, &[&lock])?;
        let so_far = self.load(I64, highest, 0);
        let is_later = self.ins().icmp(IntCC::SignedGreaterThan, rank, so_far);
        each.stage = Stage::Latest(self.open_if(is_later));
        self.store(rank, highest, 0);
        Ok(())
    }

    /// Ends a loop of any kind, with its reductions and its barrier if it has them.
    pub fn end_loop(&mut self, mut each: Loop) -> Result<()> {
        self.innermost(&each.token)?;
        self.end_stage(&mut each)?;
        let State::Loop(state) = self.pop(&each.token)? else {
            return Err(each.token.foreign());
        };
        let barrier = match self.construct {
            Construct::For => IdentFlags::BARRIER_IMPLICIT,
            Construct::Sections => IdentFlags::BARRIER_SECTIONS,
            _ => return self.reduce_alone(&state.reductions),
        };
        self.reduce_team(&state.reductions, each.is_nowait)?;
        match state.exit {
            Some(_) => self.cancellation_barrier(barrier, false),
            None if each.is_nowait => Ok(()),
            None => self.team_barrier(barrier),
        }
    }

    /// Ends the part that the host was emitting, and moves to where all iterations are done.
    fn end_stage(&mut self, each: &mut Loop) -> Result<()> {
        match each.stage {
            Stage::Body => self.end_body(each)?,
            Stage::Last(join) => self.fall_into(join),
            Stage::Latest(join) => {
                self.fall_into(join);
                if self.construct == Construct::Serial {
                    return Ok(());
                }
                let lock = self.lock(LATEST_LOCK)?;
                return self.invoke(&entry::END_CRITICAL, &[&lock]);
            }
        }
        let state = self.loop_state(each)?;
        let (exit, ordering, progress) = (state.exit, state.ordering, state.progress);
        self.release_team_scan(each)?;
        self.close_chunks(&each.space, &each.chunks, exit)?;
        self.end_scan(each)?;
        if ordering == Ordering::Doacross {
            self.end_doacross(progress)?;
        }
        Ok(())
    }

    /// Moves to where a chunk is done.
    fn end_body(&mut self, each: &mut Loop) -> Result<()> {
        if let Some(cursor) = each.sections {
            if cursor.begun < cursor.count {
                return Err(self.misplaced("a call to `next_section` for each section"));
            }
            if let Some(join) = cursor.join {
                self.fall_into(join);
            }
        }
        self.end_output(each)?;
        let state = self.loop_state(each)?;
        state.indices = None;
        let ordering = state.ordering;
        self.close_walk(&each.space, &each.walk, |this| match ordering {
            // An iteration that skipped its ordered block passes the turn on here.
            Ordering::Ordered => this.invoke(&entry::DISPATCH_FINI_8, &[]),
            _ => Ok(()),
        })
    }
}

fn misplaced_lastprivate(needs: &'static str) -> Error {
    let construct = Construct::Lastprivate;
    Error::Misplaced { construct, needs }
}
