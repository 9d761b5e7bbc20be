//! Loop constructs, and which of their iterations may run at the same time.

use super::directive::{Clauses, is_independent};
use super::{Team, Tracer};
use crate::ast::StmtId;
use crate::ast::directive::{
    Construct, Directive, LoopNest, Ordering, Schedule, ScheduleKind, TaskloopSplit,
};
use crate::mistakes::sample::{Sample, known};
use crate::mistakes::term::Term;
use crate::mistakes::trace::{Fork, ForkKind, Partition, ScopeId, ScopeKind, Trips};

impl Tracer<'_, '_> {
    pub(super) fn loop_construct(
        &mut self,
        directive: &Directive,
        clauses: &Clauses,
        nest: &LoopNest,
        body: StmtId,
    ) {
        let (construct, team, league) =
            (&directive.construct, self.context.team, self.context.league);
        let divided =
            |among: [Option<Team>; 2]| ScopeKind::Divided(among.map(|it| Some(it?.scope)));
        let kind = match construct {
            Construct::For(each) => divided([team, each.distributed.and(league)]),
            Construct::Distribute(_) => divided([None, league]),
            Construct::Taskloop(each) => ScopeKind::Task {
                is_independent: is_independent(&each.task),
            },
            _ => ScopeKind::Plain,
        };
        let headers = self.outer_headers(nest);
        let jumps = self.jumps;
        self.within(kind, directive.loc, |this| {
            this.context.has_thread_number &= !matches!(construct, Construct::Taskloop(_));
            this.context.is_simd |= matches!(construct, Construct::Simd(..));
            let mut axes = Vec::new();
            this.with_copies(directive, &[], |this| {
                this.nest(&nest.loops, &headers, body, &mut axes)
            });
            axes.reverse();
            axes.truncate(nest.collapse);
            if let Some((kind, owner)) = this.loop_workers(construct, clauses, &axes)
                && nest.transformations.is_empty()
            {
                this.trace.forks.push(Fork {
                    kind,
                    scope: this.scope,
                    owner,
                    axes,
                });
            }
        });
        self.jumps = jumps;
        match construct {
            Construct::For(each) => self.barrier_unless(each.nowait),
            Construct::Taskloop(_) => self.synchronise(),
            Construct::Transformed(_) => nest
                .loops
                .iter()
                .for_each(|it| self.escape_variable(it.var)),
            _ => {}
        }
    }

    /// Who runs a loop's iterations at the same time, if anyone, and the owner of that fork.
    fn loop_workers(
        &self,
        construct: &Construct,
        clauses: &Clauses,
        axes: &[ScopeId],
    ) -> Option<(ForkKind, ScopeId)> {
        let trips = match self.trace[*axes.first()?].kind {
            ScopeKind::Loop(Trips::Counted(trips)) if axes.len() == 1 => Some(trips),
            _ => None,
        };
        // Chunks of a size that we do not know, unless one of them is the whole loop.
        let coarse = |size: Term, factor: i64| {
            let bits = |term| Sample::new(&self.trace, 0).evaluate(term).bits;
            let spare = |trips| known(bits(size).wrapping_mul(factor).wrapping_sub(bits(trips)));
            trips
                .and_then(spare)
                .is_none_or(|it| it < 0)
                .then_some(Partition::Unknown)
        };
        let (partition, owner) = match construct {
            Construct::For(each) if each.ordering != Ordering::Doacross => {
                let distribution = clauses.value(each.distributed.and_then(|it| it.chunk));
                let chunk = clauses.value(each.schedule.chunk);
                let partition = match distribution {
                    Some(size) => coarse(size, 1),
                    None => {
                        (self.partition(each.schedule, chunk, trips)).or_else(|| coarse(chunk?, 1))
                    }
                };
                (partition?, self.sharers(self.context.team)?)
            }
            Construct::Distribute(each) => {
                let chunk = clauses.value(each.schedule.chunk);
                let league = self.context.league?;
                (
                    chunk.map_or(Some(Partition::Any), |it| coarse(it, 1))?,
                    self.sharers(Some(league))?,
                )
            }
            Construct::Taskloop(each) if is_independent(&each.task) && self.has_idle_threads() => {
                let partition = match each.split {
                    None => Partition::Any,
                    Some(TaskloopSplit::Grainsize { size, .. }) => {
                        coarse(clauses.value(Some(size))?, 2)?
                    }
                    Some(TaskloopSplit::NumTasks { count, .. }) => {
                        let count = self.known(clauses.value(Some(count))?);
                        count
                            .is_none_or(|it| it > 1)
                            .then_some(Partition::Unknown)?
                    }
                };
                (partition, self.scope)
            }
            Construct::Simd(simd, _) if simd.condition.is_none() && axes.len() == 1 => {
                let safelen = simd.safelen.unwrap_or(u64::MAX);
                return Some((ForkKind::Lanes { safelen }, self.scope));
            }
            _ => return None,
        };
        Some((ForkKind::Iterations(partition), owner))
    }

    /// `None` if it rests on a chunk size that we cannot use. `trips` is that of a single loop.
    fn partition(
        &self,
        schedule: Schedule,
        chunk: Option<Term>,
        trips: Option<Term>,
    ) -> Option<Partition> {
        let threads = self
            .context
            .team
            .and_then(|it| self.known(it.size))
            .unwrap_or(2)
            .max(1);
        let threads_if_static = (schedule.kind == ScheduleKind::Static).then_some(threads);
        let size = match (chunk, trips.and_then(|it| self.known(it))) {
            (Some(chunk), _) if schedule.kind != ScheduleKind::Guided => {
                trips.and(self.known(chunk))?
            }
            (Some(_), _) => return None,
            (None, Some(trips)) if schedule.is_stated && threads_if_static.is_some() => {
                (trips + threads - 1) / threads
            }
            (None, _) => return Some(Partition::Any),
        };
        Some(Partition::Chunks {
            size: size.max(1),
            threads: threads_if_static,
        })
    }
}
