//! What follows a loop's body: copying out, reducing and waiting.

use cranelift_codegen::ir::InstBuilder;
use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::I64;
use cranelift_frontend::Variable;
use forklift_abi::flags::IdentFlags;

use super::{Loop, Stage};
use crate::emit::board::Column;
use crate::emit::reduce::Completion;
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
        self.await_arrivals(each)
    }

    /// Waits until every thread has read what is about to be overwritten.
    fn await_arrivals(&mut self, each: &Loop) -> Result<()> {
        let Some(arrivals) = each.arrivals else {
            return Ok(());
        };
        let members = self.member_count()?;
        self.for_each(members, |this, member| this.await_signal(arrivals, member))
    }

    /// `lastprivate(conditional:)`: ends the iterations, and starts code that copies out one item.
    ///
    /// `latest` is an `i64` that is negative at first, and that the body sets to
    /// [`Loop::iteration`] when it assigns the item. The code runs on one thread at a time, and
    /// last on the thread whose number is highest; on none if no iteration assigned. The loop must
    /// be static or [monotonic](crate::For::monotonic), and on libomp keeps its barrier.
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
        if self.construct == Construct::Serial || self.is_alone() {
            let has_assigned = self.ins().icmp_imm_s(IntCC::SignedGreaterThan, rank, 0);
            each.stage = Stage::Latest(self.open_if(has_assigned), None);
            return Ok(());
        }
        let board = self.primitives().open_board(self, false)?;
        let highest = match board {
            Some(board) => {
                self.await_arrivals(each)?;
                self.first_on_board(board, Column::Progress)
            }
            None => {
                if !std::mem::replace(&mut each.is_gathered, true) {
                    self.gather_team()?;
                }
                // The word lies in a frame, which the join would not keep.
                (each.is_nowait, each.is_combined) = (false, false);
                if let Some(team) = self.team_mut() {
                    team.is_combined = false;
                }
                self.share_word()?
            }
        };
        self.primitives().acquire(self, LATEST_LOCK, None)?;
        let so_far = self.load(I64, highest, 0);
        let is_later = self.ins().icmp(IntCC::SignedGreaterThan, rank, so_far);
        each.stage = Stage::Latest(self.open_if(is_later), board);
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
        if let Some(arrivals) = each.arrivals {
            self.close_signals(arrivals)?;
        }
        if let Some(board) = each.board {
            self.primitives().close_board(self, board)?;
        }
        let then = match (each.is_combined, each.is_nowait) {
            (true, _) => Completion::Join,
            (false, true) => Completion::Nowait,
            (false, false) => Completion::Barrier,
        };
        self.reduce_team(&state.reductions, then)?;
        if state.is_cancellable {
            self.cancellation_barrier(barrier, false)?;
        } else if !each.is_nowait {
            return self.team_barrier(barrier);
        }
        self.leave_if_failed()
    }

    /// Ends the part that the host was emitting, and moves to where all iterations are done.
    fn end_stage(&mut self, each: &mut Loop) -> Result<()> {
        match each.stage {
            Stage::Body => self.end_body(each)?,
            Stage::Last(join) => self.fall_into(join),
            Stage::Latest(join, board) => {
                self.fall_into(join);
                if self.construct != Construct::Serial {
                    self.primitives().release(self, LATEST_LOCK)?;
                }
                return board.map_or(Ok(()), |board| self.primitives().close_board(self, board));
            }
        }
        let state = self.loop_state(each)?;
        let (exit, sequence) = (state.exit, state.sequence);
        self.release_team_scan(each)?;
        self.close_chunks(&each.space, &each.chunks, exit)?;
        self.end_scan(each)?;
        self.end_sequence(sequence)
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
        let (sequence, indices) = (state.sequence, state.indices.take());
        self.close_walk(&each.space, &each.walk, |this| {
            let turn = this.current_turn(sequence, each.space.clone(), indices);
            turn.map_or(Ok(()), |turn| this.pass_turn(turn))
        })
    }
}

fn misplaced_lastprivate(needs: &'static str) -> Error {
    let construct = Construct::Lastprivate;
    Error::Misplaced { construct, needs }
}
