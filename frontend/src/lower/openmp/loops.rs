//! The clauses of `for`, `distribute` and `simd`.

use cranelift_codegen::ir::Value;
use forklift_codegen::{self as omp, Scan, Serial, loops};

use super::iterate::Plan;
use super::lastprivate::has_conditional;
use super::nest::Space;
use super::outline::carry;
use super::sharing::{Originals, Reach};
use super::{Clauses, Result};
use crate::ast::directive::{
    DistSchedule, Distribute, For, LoopBody, LoopNest, Ordering, ScheduleKind, Sharing, Simd,
};
use crate::lower::{FunctionLowerer, Operand};

/// The iterations of a `distribute parallel for` that one fork shares out.
pub(super) struct TeamShare {
    space: Space,
    start: Value,
    end: Value,
}

carry!(TeamShare: space, start, end);

fn scan_of(nest: &LoopNest) -> Option<Scan> {
    match nest.body {
        LoopBody::Plain(_) | LoopBody::Sequence(_) => None,
        LoopBody::Scan { inclusive, .. } if inclusive => Some(Scan::Inclusive),
        LoopBody::Scan { .. } => Some(Scan::Exclusive),
    }
}

impl<'u> FunctionLowerer<'_, 'u> {
    pub(super) fn worksharing_loop(&mut self, each: &'u For, sharing: &Sharing) -> Result {
        let nest = &each.nest;
        let (space, range) = match self.openmp.team_share.take() {
            Some(share) => (share.space, Some(share.start..share.end)),
            None => (self.space(nest)?, None),
        };
        let shared = match each.ordering {
            Ordering::Doacross => space.doacross_nest()?,
            _ => space.shared_nest()?,
        };
        let schedule = match each.schedule.kind {
            ScheduleKind::Static => omp::Schedule::Static,
            ScheduleKind::Dynamic => omp::Schedule::Dynamic,
            ScheduleKind::Guided => omp::Schedule::Guided,
            ScheduleKind::Runtime => omp::Schedule::Runtime,
            ScheduleKind::Auto => omp::Schedule::Auto,
        };
        // Left to itself, a GPU deals iterations out in turn.
        let is_open = self.parent.is_on_gpu()
            && !each.schedule.is_stated
            && each.schedule.kind == ScheduleKind::Static;
        let schedule = (!is_open).then_some(schedule);
        let is_monotonic = each.schedule.monotonic == Some(true) || has_conditional(sharing);
        let clauses = omp::For::new(shared.given(range, omp::Nest::range))
            .given(schedule, omp::For::schedule)
            .given(self.scalar_clause(each.schedule.chunk), omp::For::chunk)
            .given(scan_of(nest), omp::For::scan)
            .flagged(is_monotonic, omp::For::monotonic)
            .flagged(each.ordering == Ordering::Ordered, omp::For::ordered)
            .flagged(each.ordering == Ordering::Doacross, omp::For::doacross)
            .flagged(each.nowait, omp::For::nowait)
            .flagged(each.cancellable, omp::For::cancellable);
        let simd = self.lockstep(each.simd, each.concurrent);
        let begin = |this: &mut Self, originals: &Originals, reductions| {
            this.openmp.worksharing_depth = this.depth();
            let clauses = clauses.flagged(originals.has_round_trip(), omp::For::copies_in);
            this.cancellable(|omp| omp.begin_for(clauses.given(reductions, omp::For::reduce)))
        };
        self.loop_here(
            Plan {
                nest,
                space,
                sharing,
                simd,
            },
            Reach::Team,
            begin,
        )
    }

    pub(super) fn distribute(&mut self, each: &'u Distribute, sharing: &Sharing) -> Result {
        let (nest, space) = (&each.nest, self.space(&each.nest)?);
        let clauses = self.distribution(&space, each.schedule)?;
        let simd = self.lockstep(each.simd, each.concurrent);
        let begin = |this: &mut Self, _: &Originals, reductions| {
            let clauses = clauses.given(reductions, omp::Distribute::reduce);
            this.omp().begin_distribute(clauses)
        };
        self.loop_here(
            Plan {
                nest,
                space,
                sharing,
                simd,
            },
            Reach::Team,
            begin,
        )
    }

    fn distribution(&mut self, space: &Space, schedule: DistSchedule) -> Result<omp::Distribute> {
        let chunk = self.scalar_clause(schedule.chunk);
        let is_in_blocks = schedule.is_stated && chunk.is_none();
        Ok(omp::Distribute::new(space.shared_nest()?)
            .given(chunk, omp::Distribute::chunk)
            .flagged(is_in_blocks, omp::Distribute::in_blocks))
    }

    /// Runs the code of `fork` for each chunk of a `distribute parallel for` that this team gets.
    pub(super) fn for_each_team_share(
        &mut self,
        nest: &'u LoopNest,
        schedule: DistSchedule,
        fork: impl FnOnce(&mut Self, TeamShare) -> Result,
    ) -> Result {
        let space = self.space(nest)?;
        let clauses = self.distribution(&space, schedule)?.by_chunk();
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
        let (space, simd) = (self.space(nest)?, self.lockstep(simd, false));
        let clauses = Serial::new(space.shared_nest()?).given(scan_of(nest), Serial::scan);
        let (counter, start) = (nest.loops[0].var, space.steps[0].start());
        let begin = |this: &mut Self, originals: &Originals, reductions| {
            // A loop without iterations still starts its variable.
            if let Some(output) = originals.outputs.iter().find(|it| it.var == counter) {
                this.store(output.what, Operand::Scalar(start));
            }
            let clauses = clauses.given(reductions, Serial::reduce);
            this.omp().begin_serial(clauses)
        };
        self.loop_here(
            Plan {
                nest,
                space,
                sharing,
                simd,
            },
            Reach::Thread,
            begin,
        )
    }

    /// How iterations may run in lockstep, if they may.
    pub(super) fn lockstep(
        &mut self,
        simd: Option<Simd>,
        is_concurrent: bool,
    ) -> Option<loops::Simd> {
        let Some(simd) = simd else {
            return is_concurrent.then(loops::Simd::new);
        };
        let is_enabled = simd.condition.is_none_or(|condition| {
            self.discard(condition);
            self.unit.int_value(condition).is_some_and(|it| it != 0)
        });
        let lanes = |length: Option<u64>| length.map(|it| it.try_into().unwrap_or(u32::MAX));
        let lockstep = loops::Simd::new()
            .given(lanes(simd.safelen), loops::Simd::safelen)
            .given(lanes(simd.simdlen), loops::Simd::simdlen);
        (is_enabled && !simd.ordered).then_some(lockstep)
    }
}
