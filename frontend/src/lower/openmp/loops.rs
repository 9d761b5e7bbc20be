//! `for`, `distribute`, `simd` and `sections`, and the loop in a taskloop's body.

use cranelift_codegen::ir::Value;
use forklift_codegen::{self as omp, Loop, Reduction, Scan, Serial};

use super::doacross::Iteration;
use super::irregular::Cursor;
use super::lastprivate::{Conditional, has_conditional};
use super::nest::Space;
use super::outline::carry;
use super::sharing::{Item, Originals, Reach};
use super::{Clauses, Result};
use crate::ast::StmtId;
use crate::lower::{FunctionLowerer, Operand};
use crate::openmp::{
    DistSchedule, Distribute, For, LoopBody, LoopNest, Ordering, ScheduleKind, Sharing, Simd,
};

/// A loop construct whose clauses and headers have been evaluated.
pub(super) struct Evaluated<'a, 'u> {
    pub nest: &'u LoopNest,
    pub space: Space,
    pub sharing: &'a Sharing,
    pub originals: &'a Originals,
    /// How many iterations may run in lockstep.
    pub lanes: u32,
}

/// The iterations of a `distribute parallel for` that one fork shares out.
pub(super) struct TeamShare {
    space: Space,
    start: Value,
    end: Value,
}

carry!(TeamShare: space, start, end);

fn scan_of(nest: &LoopNest) -> Option<Scan> {
    match nest.body {
        LoopBody::Plain(_) => None,
        LoopBody::Scan { inclusive, .. } if inclusive => Some(Scan::Inclusive),
        LoopBody::Scan { .. } => Some(Scan::Exclusive),
    }
}

impl<'u> FunctionLowerer<'_, 'u> {
    pub(super) fn worksharing_loop(&mut self, each: &'u For, sharing: &Sharing) -> Result {
        let (mut space, range) = match self.openmp.team_share.take() {
            Some(share) => (share.space, Some(share.start..share.end)),
            None => (self.space(&each.nest), None),
        };
        if each.ordering == Ordering::Doacross {
            space.emit_all();
        }
        let schedule = match each.schedule.kind {
            ScheduleKind::Static => omp::Schedule::Static,
            ScheduleKind::Dynamic => omp::Schedule::Dynamic,
            ScheduleKind::Guided => omp::Schedule::Guided,
            ScheduleKind::Runtime => omp::Schedule::Runtime,
            ScheduleKind::Auto => omp::Schedule::Auto,
        };
        let is_monotonic = each.schedule.monotonic == Some(true) || has_conditional(sharing);
        let clauses = omp::For::new(space.shared_nest().given(range, omp::Nest::range))
            .schedule(schedule)
            .given(self.scalar_clause(each.schedule.chunk), omp::For::chunk)
            .given(scan_of(&each.nest), omp::For::scan)
            .flagged(is_monotonic, omp::For::monotonic)
            .flagged(each.ordering == Ordering::Ordered, omp::For::ordered)
            .flagged(each.ordering == Ordering::Doacross, omp::For::doacross)
            .flagged(each.nowait, omp::For::nowait)
            .flagged(each.cancellable, omp::For::cancellable);
        let lanes = self.lanes(each.simd, each.concurrent);
        self.loop_here(
            &each.nest,
            space,
            lanes,
            sharing,
            Reach::Team,
            |this, from, reductions| {
                this.begin_worksharing(from)?;
                this.cancellable(|omp| omp.begin_for(clauses.given(reductions, omp::For::reduce)))
            },
        )
    }

    /// Follows the making of the private copies.
    fn begin_worksharing(&mut self, originals: &Originals) -> Result {
        self.openmp.worksharing_depth = self.depth();
        if originals.has_round_trip() {
            self.cancellable(|omp| omp.implicit_barrier())?;
        }
        Ok(())
    }

    pub(super) fn distribute(&mut self, each: &'u Distribute, sharing: &Sharing) -> Result {
        let space = self.space(&each.nest);
        let clauses = self.distribution(&space, each.schedule);
        let lanes = self.lanes(each.simd, each.concurrent);
        self.loop_here(
            &each.nest,
            space,
            lanes,
            sharing,
            Reach::Team,
            |this, _, reductions| {
                this.omp()
                    .begin_distribute(clauses.given(reductions, omp::Distribute::reduce))
            },
        )
    }

    fn distribution(&mut self, space: &Space, schedule: DistSchedule) -> omp::Distribute {
        let chunk = self.scalar_clause(schedule.chunk);
        omp::Distribute::new(space.shared_nest()).given(chunk, omp::Distribute::chunk)
    }

    /// Runs the code of `fork` for each chunk of a `distribute parallel for` that this team gets.
    pub(super) fn for_each_team_share(
        &mut self,
        nest: &'u LoopNest,
        schedule: DistSchedule,
        fork: impl FnOnce(&mut Self, TeamShare) -> Result,
    ) -> Result {
        let space = self.space(nest);
        let clauses = self.distribution(&space, schedule).by_chunk();
        let chunks = self.omp().begin_distribute(clauses)?;
        let std::ops::Range { start, end } = chunks.chunk();
        fork(self, TeamShare { space, start, end })?;
        self.omp().end_loop(chunks)
    }

    /// `simd`, or without it a nest that is only transformed.
    pub(super) fn simd(
        &mut self,
        simd: Option<Simd>,
        nest: &'u LoopNest,
        sharing: &Sharing,
    ) -> Result {
        let (space, lanes) = (self.space(nest), self.lanes(simd, false));
        let clauses = Serial::new(space.shared_nest()).given(scan_of(nest), Serial::scan);
        let (counter, start) = (nest.loops[0].var, space.ranges[0].start);
        self.loop_here(
            nest,
            space,
            lanes,
            sharing,
            Reach::Thread,
            |this, from, reductions| {
                // A loop without iterations still starts its variable.
                if let Some(output) = from.outputs.iter().find(|output| output.var == counter) {
                    this.store(output.what, Operand::Scalar(start));
                }
                this.omp()
                    .begin_serial(clauses.given(reductions, Serial::reduce))
            },
        )
    }

    pub(super) fn lanes(&mut self, simd: Option<Simd>, is_concurrent: bool) -> u32 {
        let Some(simd) = simd else {
            return if is_concurrent { u32::MAX } else { 0 };
        };
        let is_enabled = simd.condition.is_none_or(|condition| {
            self.discard(condition);
            self.unit.int_value(condition).is_some_and(|it| it != 0)
        });
        if simd.ordered || !is_enabled {
            return 0;
        }
        (simd.safelen.and_then(|it| it.try_into().ok())).unwrap_or(u32::MAX)
    }

    /// Lowers a loop construct that is not outlined. `begin` starts it, with its reductions.
    fn loop_here(
        &mut self,
        nest: &'u LoopNest,
        space: Space,
        lanes: u32,
        sharing: &Sharing,
        reach: Reach,
        begin: impl FnOnce(&mut Self, &Originals, Vec<Reduction>) -> Result<Loop>,
    ) -> Result {
        let (originals, loans) = self.originals(sharing, reach);
        self.scoped(|this| {
            let depth = this.depth();
            this.privatise(sharing, &originals)?;
            let reductions = this.private_reductions(&originals)?;
            // The optimiser only knows a private copy for what it is if it lies in the frame.
            let lanes = if this.depth() == depth { lanes } else { 0 };
            let evaluated = Evaluated {
                nest,
                space,
                sharing,
                originals: &originals,
                lanes,
            };
            this.run_loop(&evaluated, |this| begin(this, &originals, reductions))
        })?;
        self.repay(loans);
        Ok(())
    }

    /// Lowers a loop from `begin` to its end. The copies that its clauses ask for exist.
    pub(super) fn run_loop(
        &mut self,
        evaluated: &Evaluated<'_, 'u>,
        begin: impl FnOnce(&mut Self) -> Result<Loop>,
    ) -> Result {
        let &Evaluated {
            nest,
            ref space,
            sharing,
            originals,
            lanes,
        } = evaluated;
        let variables = nest.loops.iter().map(|each| each.var);
        let counters: Vec<_> = variables.zip(space.ranges.iter().copied()).collect();
        for &(var, _) in &counters {
            self.new_private(var, originals)?;
        }
        let conditionals = self.conditionals(sharing, originals);
        let cursor = self.cursor_for(nest, space);
        let (mut each, loc) = (begin(self)?, self.loc);
        let run = |this: &mut Self, each: &Loop, items: &[StmtId]| {
            this.iteration(each, evaluated, cursor.as_ref(), &conditionals, items)?;
            this.set_loc(loc);
            Result::Ok(())
        };
        match &nest.body {
            LoopBody::Plain(body) => {
                self.hints.loop_at(each.header()).independent = lanes;
                run(self, &each, &[*body])?;
            }
            LoopBody::Scan { input, output, .. } => {
                run(self, &each, input)?;
                self.omp().scan(&mut each)?;
                run(self, &each, output)?;
            }
        }
        self.finish_loop(each, originals, &conditionals, &counters)
    }

    fn iteration(
        &mut self,
        each: &Loop,
        evaluated: &Evaluated<'_, 'u>,
        cursor: Option<&Cursor<'u>>,
        conditionals: &[Conditional],
        items: &[StmtId],
    ) -> Result {
        let Evaluated { nest, space, .. } = evaluated;
        if let Some(cursor) = cursor {
            self.seek(cursor, each.index());
        }
        for &Item { var, what } in &evaluated.originals.linear {
            self.set_linear(var, what.0, what.1, each.iteration());
        }
        let iteration = Iteration::new(each, nest, &space.ranges);
        let outer = self.openmp.iteration.replace(iteration);
        self.inside_levels(each, nest, space, |this| {
            this.scoped(|this| {
                nest.loops.iter().for_each(|it| this.statements(&it.before));
                this.with_own_labels(|this| this.continuable(|this| this.statements(items)));
                (nest.loops.iter().rev()).for_each(|it| this.statements(&it.after));
            });
            Ok(())
        })?;
        self.openmp.iteration = outer;
        self.note_assignments(each, conditionals);
        Ok(())
    }

    pub(super) fn sections(
        &mut self,
        sections: &[StmtId],
        nowait: bool,
        cancellable: bool,
        sharing: &Sharing,
    ) -> Result {
        let (originals, loans) = self.originals(sharing, Reach::Team);
        self.scoped(|this| {
            this.privatise(sharing, &originals)?;
            let clauses = omp::Sections::new(sections.len() as u32)
                .given(this.private_reductions(&originals)?, omp::Sections::reduce)
                .flagged(nowait, omp::Sections::nowait)
                .flagged(cancellable, omp::Sections::cancellable);
            let conditionals = this.conditionals(sharing, &originals);
            this.begin_worksharing(&originals)?;
            let (mut each, loc) = (
                this.cancellable(|omp| omp.begin_sections(clauses))?,
                this.loc,
            );
            for &section in sections {
                this.omp().next_section(&mut each)?;
                this.statement(section);
                this.note_assignments(&each, &conditionals);
            }
            this.set_loc(loc);
            this.finish_loop(each, &originals, &conditionals, &[])
        })?;
        self.repay(loans);
        Ok(())
    }
}
