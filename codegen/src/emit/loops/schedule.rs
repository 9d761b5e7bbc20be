//! Which source of chunks serves a loop's schedule.

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::{I32, I64};
use cranelift_codegen::ir::{InstBuilder, Value};
use forklift_abi::entry;
use forklift_abi::flags::schedule;

use super::chunks::Chunks;
use super::lanes::LANES;
use super::nest::Space;
use super::ordered::Ordering;
use super::{For, Schedule};
use crate::Emitter;
use crate::error::Result;

/// A loop's schedule, with its defaults filled in.
#[derive(Clone, Copy, Debug)]
pub(super) struct Plan {
    kind: Schedule,
    pub size: Option<Value>,
    is_ordered: bool,
    pub is_monotonic: bool,
    is_cancellable: bool,
    /// The whole team finishes the loop before any thread starts another.
    pub ends_together: bool,
}

impl Plan {
    /// Whether each thread works out its own chunks.
    pub fn is_static(&self) -> bool {
        self.kind == Schedule::Static && !self.is_ordered
    }

    fn code(&self) -> i32 {
        let kind = match self.kind {
            Schedule::Static if self.size.is_some() => schedule::STATIC_CHUNKED,
            Schedule::Static => schedule::STATIC,
            Schedule::Dynamic => schedule::DYNAMIC,
            Schedule::Guided => schedule::GUIDED,
            Schedule::Runtime => schedule::RUNTIME,
            Schedule::Auto => schedule::AUTO,
        };
        match (self.is_ordered, self.is_monotonic) {
            (true, _) => kind + schedule::ORDERED,
            (false, true) => kind | schedule::MONOTONIC,
            (false, false) => kind | schedule::NONMONOTONIC,
        }
    }
}

impl Emitter<'_, '_> {
    pub(super) fn plan(&mut self, clauses: &For, space: &Space, is_combined: bool) -> Result<Plan> {
        let mut size = self.chunk_size(clauses.chunk, space)?;
        if clauses.ordering == Ordering::Doacross && clauses.schedule.is_none() {
            size = size.or_else(|| Some(self.word(1)));
        }
        let kind = match clauses.schedule {
            Some(Schedule::Auto) if self.is_tuned() => Schedule::Static,
            schedule => schedule.unwrap_or(Schedule::Static),
        };
        let has_order = clauses.ordering != Ordering::Free;
        Ok(Plan {
            kind,
            size,
            is_ordered: clauses.ordering == Ordering::Ordered,
            is_monotonic: clauses.is_monotonic || has_order || kind == Schedule::Static,
            is_cancellable: clauses.is_cancellable,
            ends_together: !clauses.is_nowait || is_combined,
        })
    }

    /// A chunk size that is positive, and too small for a multiple of it to overflow.
    pub(super) fn chunk_size(
        &mut self,
        size: Option<Value>,
        space: &Space,
    ) -> Result<Option<Value>> {
        let size = self.clause(size, I64, "chunk size")?;
        Ok(size.map(|size| match self.constant(size) {
            Some(1..=0xffff_ffff) => size,
            _ => {
                let size = self.ins().smin(size, space.length);
                self.at_least(size, 1)
            }
        }))
    }

    pub(super) fn scheduled_chunks(&mut self, plan: Plan, space: &Space) -> Result<Chunks> {
        if plan.is_static() {
            return self.static_chunks(space, plan.size);
        }
        let size = plan.size.unwrap_or_else(|| self.word(1));
        if plan.kind == Schedule::Dynamic && !plan.is_ordered {
            let lent = self.team().and_then(|team| team.counters);
            if let Some(counters) = lent.filter(|_| plan.ends_together) {
                let counters = self.take_counters(counters)?;
                let lanes = if plan.is_monotonic { 1 } else { LANES };
                return self.counted_chunks(space, size, counters, lanes);
            }
            // A cancelled loop would have to fetch all the runtime's remaining chunks.
            if plan.is_cancellable {
                let counter = self.share_word()?;
                return self.counted_chunks(space, size, counter, 1);
            }
        }
        let (mut code, size) = match plan.kind {
            Schedule::Runtime if plan.is_monotonic && !plan.is_ordered => {
                self.monotonic_runtime()?
            }
            _ => (self.ins().iconst(I32, i64::from(plan.code())), size),
        };
        if self.team().is_none() {
            // Outside any team, once `omp_set_num_threads` has shrunk the idle one, libomp keeps
            // shares for threads that are not there. This schedule has no shares.
            let plain = Plan {
                kind: Schedule::Dynamic,
                is_monotonic: true,
                ..plan
            };
            let (plain, threads) = (
                self.ins().iconst(I32, i64::from(plain.code())),
                self.team_size()?,
            );
            let is_alone = self.ins().icmp_imm_s(IntCC::Equal, threads, 1);
            code = self.ins().select(is_alone, plain, code);
        }
        self.dispatched_chunks(space, code, size)
    }

    /// What `schedule(monotonic: runtime)` stands for. The runtime would let a `nonmonotonic` in
    /// `OMP_SCHEDULE` override the modifier, so a dynamic schedule is named outright.
    fn monotonic_runtime(&mut self) -> Result<(Value, Value)> {
        let [kind, size, ..] = self.cells();
        self.invoke(&entry::GET_SCHEDULE, &[&kind, &size])?;
        let [kind, size] = [kind, size].map(|cell| self.load(I32, cell, 0));
        let dynamic = i64::from(schedule::OMP_SCHED_DYNAMIC);
        let is_dynamic = self.ins().icmp_imm_s(IntCC::Equal, kind, dynamic);
        let [dynamic, runtime] = [schedule::DYNAMIC, schedule::RUNTIME]
            .map(|code| (self.ins()).iconst(I32, i64::from(code | schedule::MONOTONIC)));
        let size = self.ins().sextend(I64, size);
        let code = self.ins().select(is_dynamic, dynamic, runtime);
        Ok((code, self.at_least(size, 1)))
    }
}
