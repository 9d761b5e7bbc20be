//! Starting each kind of loop.

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::{InstBuilder, Value};
use forklift_abi::flags::IdentFlags;

use super::chunks::Chunks;
use super::nest::{Space, Walk};
use super::ordered::{Keeper, Ordering, Sequence};
use super::{Distribute, For, Loop, LoopState, Schedule, SectionCursor, Sections, Serial, Stage};
use crate::emit::board::{Column, Signals};
use crate::emit::reduce::Reductions;
use crate::emit::region::State;
use crate::error::Result;
use crate::{Construct, Emitter, Reduction};

impl Emitter<'_, '_> {
    /// Starts a loop whose iterations the threads of the team share. Every thread must get here,
    /// with the same trip counts and clauses.
    ///
    /// ```
    /// # use forklift_codegen::{*, cranelift_codegen::ir::Value};
    /// # fn example(omp: &mut Emitter, count: Value, four: Value) -> Result<(), Error> {
    /// let each = omp.begin_for(For::new(count).schedule(Schedule::Dynamic).chunk(four))?;
    /// // Iteration `each.index()`.
    /// omp.end_loop(each)?;
    /// # Ok(()) }
    /// ```
    pub fn begin_for(&mut self, clauses: For) -> Result<Loop> {
        self.admit(Construct::For)?;
        self.begin_worksharing(clauses)
    }

    /// Starts blocks of code that the threads of the team share, as a loop with one iteration for
    /// each. [`next_section`](Self::next_section) starts every one of them.
    ///
    /// ```
    /// # use forklift_codegen::*;
    /// # fn example(omp: &mut Emitter) -> Result<(), Error> {
    /// let mut both = omp.begin_sections(Sections::new(2))?;
    /// omp.next_section(&mut both)?;
    /// // Sort the left half.
    /// omp.next_section(&mut both)?;
    /// // Sort the right half.
    /// omp.end_loop(both)?;
    /// # Ok(()) }
    /// ```
    pub fn begin_sections(&mut self, sections: Sections) -> Result<Loop> {
        self.admit(Construct::Sections)?;
        let mut each = {
            let count = self.word(sections.count.into());
            self.begin_worksharing(For {
                is_nowait: sections.is_nowait,
                is_cancellable: sections.is_cancellable,
                copies_in: sections.copies_in,
                reductions: sections.reductions,
                ..For::new(count)
            })?
        };
        each.sections = Some(SectionCursor {
            count: sections.count,
            begun: 0,
            join: None,
        });
        Ok(each)
    }

    /// Ends the previous section, if there is one, and starts the next.
    pub fn next_section(&mut self, sections: &mut Loop) -> Result<()> {
        self.innermost(&sections.token)?;
        let index = sections.index();
        let cursor = (sections.sections.as_mut()).filter(|cursor| cursor.begun < cursor.count);
        let cursor = cursor.ok_or(self.misplaced("a section that is yet to be begun"))?;
        if let Some(join) = cursor.join {
            self.fall_into(join);
        }
        let is_due = (self.ins()).icmp_imm_s(IntCC::Equal, index, i64::from(cursor.begun));
        cursor.join = Some(self.open_if(is_due));
        cursor.begun += 1;
        Ok(())
    }

    /// Starts a loop whose iterations the teams of a league share. It has no barrier.
    ///
    /// ```
    /// # use forklift_codegen::{*, cranelift_codegen::ir::Value};
    /// # fn example(omp: &mut Emitter, count: Value) -> Result<(), Error> {
    /// // `distribute parallel for`
    /// let chunks = omp.begin_distribute(Distribute::new(count).by_chunk())?;
    /// let chunk = chunks.chunk();
    /// let team = omp.parallel(Parallel::new().combined(), &[count, chunk.start, chunk.end])?;
    /// omp.outline(team, |omp, body| {
    ///     let [count, start, end] = body.capture_array()?;
    ///     let each = omp.begin_for(For::new(Nest::from(count).range(start..end)))?;
    ///     // Iteration `each.index()`.
    ///     omp.end_loop(each)
    /// })?;
    /// omp.end_loop(chunks)?;
    /// # Ok(()) }
    /// ```
    pub fn begin_distribute(&mut self, distribute: Distribute) -> Result<Loop> {
        self.admit(Construct::Distribute)?;
        self.expect_reductions(&distribute.reductions, false)?;
        let space = self.space(&distribute.nest)?;
        let reductions = self.begin_reductions(distribute.reductions, false)?;
        let stated = self.chunk_size(distribute.chunk, &space)?;
        let forks_in_loop =
            distribute.is_by_chunk && (stated.is_some() || !distribute.is_in_blocks);
        let usual = (self.primitives()).team_chunk(self, space.length, forks_in_loop)?;
        let size = stated.or(usual.filter(|_| !distribute.is_in_blocks));
        let chunks = self.static_chunks(&space, size)?;
        let walk = match distribute.is_by_chunk || self.walks_singly(&space, size) {
            true => self.first_of(&space, &chunks.current),
            false => self.open_walk(&space, &chunks.current),
        };
        Ok(self.open_loop(space, chunks, walk, reductions))
    }

    /// Starts a loop that this thread runs alone: `simd`, or a task's share of a taskloop.
    ///
    /// ```
    /// # use forklift_codegen::{*, cranelift_codegen::ir::Value};
    /// # fn example(omp: &mut Emitter, count: Value) -> Result<(), Error> {
    /// let each = omp.begin_serial(Serial::new(count))?;
    /// // Iteration `each.index()`.
    /// omp.end_loop(each)?;
    /// # Ok(()) }
    /// ```
    pub fn begin_serial(&mut self, serial: Serial) -> Result<Loop> {
        self.admit(Construct::Serial)?;
        self.expect_reductions(&serial.reductions, false)?;
        let space = self.space(&serial.nest.uncollapsed())?;
        let (reductions, scanning) = match serial.scan {
            None => (self.begin_reductions(serial.reductions, false)?, None),
            Some(scan) => {
                let scanning = self.begin_serial_scan(scan, serial.reductions)?;
                (Reductions::default(), Some(scanning))
            }
        };
        let chunks = self.whole_chunk(&space);
        let walk = self.open_walk(&space, &chunks.current);
        let mut each = self.open_loop(space, chunks, walk, reductions);
        self.loop_state(&each)?.has_scan = scanning.is_some();
        each.scanning = scanning;
        self.begin_input(&each)?;
        Ok(each)
    }

    fn begin_worksharing(&mut self, mut clauses: For) -> Result<Loop> {
        self.expect_worksharing(&clauses)?;
        let is_combined = self.claim_combined(clauses.is_nowait)?;
        let space = self.space(&clauses.nest)?;
        let is_partly_collapsed = space.collapsed < space.counts.len();
        let is_partial_scan = clauses.scan.is_some() && is_partly_collapsed;
        self.forbid(is_partial_scan, "a scan and loops that are not collapsed")?;

        let plan = self.plan(&clauses, &space, is_combined)?;

        let is_sequenced = clauses.ordering != Ordering::Free || clauses.scan.is_some();
        let wants_board = plan.counts_on_board
            || self.orders_on_board(clauses.ordering, plan, &space)
            || clauses.scan.is_some()
            || clauses.copies_in;
        let board = match wants_board {
            true => self.primitives().open_board(self, plan.ends_together)?,
            false => None,
        };
        // Where threads depend on each other, none may have left the team.
        let is_gathered = is_sequenced
            || clauses.is_cancellable
            || clauses.copies_in
            || clauses.reductions.iter().any(Reduction::needs_whole_team)
            || !(plan.is_static() || plan.counts_on_board && board.is_some());
        if is_gathered {
            self.gather_team()?;
        }
        let sequence = self.begin_sequence(clauses.ordering, plan, &space, board)?;
        let arrivals = self.announce_arrival(&clauses, sequence, board)?;

        let items = std::mem::take(&mut clauses.reductions);
        let (mut reductions, mut scanning, mut team_scan) = (Reductions::default(), None, None);
        match clauses.scan {
            None => reductions = self.begin_reductions(items, true)?,
            Some(scan) if self.is_alone() => scanning = Some(self.begin_serial_scan(scan, items)?),
            Some(scan) => {
                team_scan = Some((scan, items, self.open_signals(board, Column::Progress)?))
            }
        }
        let chunks = self.scheduled_chunks(plan, &space, board)?;
        if let Some((scan, items, turns)) = team_scan {
            scanning = Some(self.begin_team_scan(scan, items, &chunks, turns)?);
        }
        let fallible = self.fallible().filter(|_| !is_sequenced);
        let can_be_left = clauses.is_cancellable || fallible.is_some();
        let exit = can_be_left.then(|| self.builder.create_block());
        if let Some((fallible, exit)) = fallible.zip(exit) {
            let status = self.status(fallible);
            self.leave_if(status, exit);
        }
        let walk = match !is_sequenced && self.walks_singly(&space, plan.size) {
            true => self.first_of(&space, &chunks.current),
            false => self.open_walk(&space, &chunks.current),
        };

        let each = Loop {
            scanning,
            board,
            arrivals,
            is_nowait: clauses.is_nowait,
            is_combined,
            is_monotonic: plan.is_monotonic,
            is_gathered,
            ..self.open_loop(space, chunks, walk, reductions)
        };
        let state = self.loop_state(&each)?;
        (state.exit, state.is_cancellable) = (exit, clauses.is_cancellable);
        (state.sequence, state.has_scan) = (sequence, clauses.scan.is_some());
        self.begin_input(&each)?;
        Ok(each)
    }

    /// Whether each chunk is one run of the body. That is usual on a GPU, where even a loop that
    /// runs once is dear.
    fn walks_singly(&self, space: &Space, size: Option<Value>) -> bool {
        self.is_on_gpu()
            && space.collapsed == space.counts.len()
            && size.is_some_and(|size| self.constant(size) == Some(1))
    }

    /// Tells the thread that will copy out that this one has copied in.
    fn announce_arrival(
        &mut self,
        clauses: &For,
        sequence: Sequence,
        board: Option<Value>,
    ) -> Result<Option<Signals>> {
        if !clauses.copies_in || self.is_alone() {
            return Ok(None);
        }
        let is_nest_taken =
            clauses.scan.is_some() || matches!(sequence, Sequence::Doacross(Keeper::Libomp));
        if board.is_none() && is_nest_taken {
            (self.primitives()).barrier(self, IdentFlags::BARRIER_IMPLICIT)?;
            return Ok(None);
        }
        let arrivals = self.open_signals(board, Column::Arrived)?;
        self.raise_signal(arrivals)?;
        Ok(Some(arrivals))
    }

    fn expect_worksharing(&mut self, clauses: &For) -> Result<()> {
        self.expect_reductions(&clauses.reductions, true)?;
        let has_size = clauses.chunk.is_some();
        let takes_none = matches!(clauses.schedule, Some(Schedule::Runtime | Schedule::Auto));
        self.forbid(has_size && takes_none, "a chunk size with this schedule")?;
        let is_ordered = clauses.ordering != Ordering::Free;
        let is_cancellable = clauses.is_cancellable;
        self.forbid(is_ordered && is_cancellable, "`ordered` and cancellation")?;
        let has_tasks = clauses.reductions.iter().any(Reduction::has_tasks);
        self.forbid(clauses.scan.is_some() && has_tasks, "a scan with tasks")?;
        let is_in_blocks = matches!(clauses.schedule, None | Some(Schedule::Static)) && !has_size;
        self.forbid(
            clauses.scan.is_some() && (is_ordered || is_cancellable || !is_in_blocks),
            "a scan and a schedule, `ordered` or cancellation",
        )
    }

    /// Whether this loop is the whole of a combined construct, of which there can be only one.
    fn claim_combined(&mut self, is_nowait: bool) -> Result<bool> {
        let here = self.builder.current_block();
        let Some(team) = self.team_mut().filter(|team| team.is_combined) else {
            return Ok(false);
        };
        team.nowait_at = here.filter(|_| is_nowait);
        if std::mem::replace(&mut team.has_shared_work, true) || self.is_in_serial_loop() {
            return Err(self.misplaced("to be the only one in a combined `parallel`, run once"));
        }
        Ok(true)
    }

    fn is_in_serial_loop(&self) -> bool {
        (self.state.open.iter()).any(|open| open.construct() == Construct::Serial)
    }

    fn open_loop(&mut self, space: Space, chunks: Chunks, walk: Walk, items: Reductions) -> Loop {
        let state = LoopState {
            reductions: items,
            exit: None,
            is_cancellable: false,
            has_scan: false,
            sequence: Sequence::Free,
            space: space.clone(),
            indices: Some(walk.indices.clone()),
        };
        Loop {
            token: self.push(State::Loop(Box::new(state))),
            space,
            chunks,
            walk,
            stage: Stage::Body,
            scanning: None,
            sections: None,
            board: None,
            arrivals: None,
            is_nowait: true,
            is_combined: false,
            is_monotonic: true,
            is_gathered: false,
        }
    }

    /// The state of `each`, which is the innermost construct.
    pub(super) fn loop_state(&mut self, each: &Loop) -> Result<&mut LoopState> {
        match self.state.open.last_mut().map(|open| &mut open.state) {
            Some(State::Loop(state)) => Ok(state),
            _ => Err(each.token.foreign()),
        }
    }
}
