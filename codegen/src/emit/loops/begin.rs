//! Starting each kind of loop.

use cranelift_codegen::ir::InstBuilder;
use cranelift_codegen::ir::condcodes::IntCC;

use super::chunks::Chunks;
use super::nest::{Space, Walk};
use super::ordered::Ordering;
use super::{Distribute, For, Loop, LoopState, Schedule, SectionCursor, Sections, Serial, Stage};
use crate::emit::reduce::Reductions;
use crate::emit::region::State;
use crate::error::Result;
use crate::{Construct, Emitter};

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
        let size = self.chunk_size(distribute.chunk, &space)?;
        let chunks = self.static_chunks(&space, size)?;
        let walk = match distribute.is_by_chunk {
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
        each.scanning = scanning;
        self.begin_input(&each)?;
        Ok(each)
    }

    fn begin_worksharing(&mut self, mut clauses: For) -> Result<Loop> {
        self.expect_worksharing(&clauses)?;
        let is_combined = self.claim_combined()?;
        let space = self.space(&clauses.nest)?;
        let is_partly_collapsed = space.collapsed < space.counts.len();
        let is_partial_scan = clauses.scan.is_some() && is_partly_collapsed;
        self.forbid(is_partial_scan, "a scan and loops that are not collapsed")?;

        // All but a plain static loop involve every thread, so none may have left the team.
        let is_gathered = clauses.is_cancellable
            || clauses.ordering != Ordering::Free
            || !clauses.reductions.is_empty()
            || !matches!(clauses.schedule, None | Some(Schedule::Static));
        if is_gathered {
            self.gather_team()?;
        }
        let items = std::mem::take(&mut clauses.reductions);
        let (reductions, inscan) = match clauses.scan {
            None => (self.begin_reductions(items, true)?, None),
            Some(scan) => (Reductions::default(), Some((scan, items))),
        };
        let plan = self.plan(&clauses, &space, is_combined)?;
        let progress = match clauses.ordering {
            Ordering::Doacross => self.begin_doacross(plan, &space)?,
            _ => None,
        };
        if inscan.is_some() {
            self.prepare_team_scan()?;
        }
        let chunks = self.scheduled_chunks(plan, &space)?;
        let scanning = inscan.map(|(scan, items)| self.begin_team_scan(scan, items, &chunks));
        let scanning = scanning.transpose()?;
        let walk = self.open_walk(&space, &chunks.current);

        let each = Loop {
            scanning,
            is_nowait: clauses.is_nowait || is_combined,
            is_monotonic: plan.is_monotonic,
            is_gathered,
            ..self.open_loop(space, chunks, walk, reductions)
        };
        let exit = (clauses.is_cancellable).then(|| self.builder.create_block());
        let state = self.loop_state(&each)?;
        (state.exit, state.ordering, state.progress) = (exit, clauses.ordering, progress);
        self.begin_input(&each)?;
        Ok(each)
    }

    fn expect_worksharing(&mut self, clauses: &For) -> Result<()> {
        self.expect_reductions(&clauses.reductions, true)?;
        let has_size = clauses.chunk.is_some();
        let takes_none = matches!(clauses.schedule, Some(Schedule::Runtime | Schedule::Auto));
        self.forbid(has_size && takes_none, "a chunk size with this schedule")?;
        let is_ordered = clauses.ordering != Ordering::Free;
        let is_cancellable = clauses.is_cancellable;
        self.forbid(is_ordered && is_cancellable, "`ordered` and cancellation")?;
        let is_in_blocks = matches!(clauses.schedule, None | Some(Schedule::Static)) && !has_size;
        self.forbid(
            clauses.scan.is_some() && (is_ordered || is_cancellable || !is_in_blocks),
            "a scan and a schedule, `ordered` or cancellation",
        )
    }

    /// Whether this loop is the whole of a combined construct, of which there can be only one.
    fn claim_combined(&mut self) -> Result<bool> {
        let Some(team) = self.team_mut().filter(|team| team.is_combined) else {
            return Ok(false);
        };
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
            ordering: Ordering::Free,
            progress: None,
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
            is_nowait: true,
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
