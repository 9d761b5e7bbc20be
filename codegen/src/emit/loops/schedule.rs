//! Which source of chunks serves a loop's schedule.

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::{I32, I64};
use cranelift_codegen::ir::{InstBuilder, Value};
use forklift_abi::entry;
use forklift_abi::flags::schedule;

use super::chunks::Chunks;
use super::dynamic::LANES;
use super::nest::Space;
use super::ordered::Ordering;
use super::{For, Schedule};
use crate::Emitter;
use crate::error::Result;

/// The most chunks of a loop that libomp hands out and that can be left early. A thread that leaves
/// must first fetch all that remain.
const MOST_DRAINED: i64 = 4096;

/// A loop's schedule, with its defaults filled in.
#[derive(Clone, Copy, Debug)]
pub(super) struct Plan {
    kind: Schedule,
    pub size: Option<Value>,
    /// libomp keeps the order of the iterations, and so must hand them out.
    is_ordered: bool,
    pub is_monotonic: bool,
    is_cancellable: bool,
    /// The whole team finishes the loop before any thread starts another.
    pub ends_together: bool,
    /// A board, if there is one, would give the chunks.
    pub counts_on_board: bool,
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
        if clauses.scan.is_none() {
            size = size.or(self.primitives().thread_chunk(self, clauses.schedule)?);
        }
        let asked = clauses.schedule.unwrap_or(Schedule::Static);
        let kind = self.primitives().schedule(self, asked);
        // A loop must not count on the order that one lowering happens to give it.
        let is_static =
            matches!(asked, Schedule::Static | Schedule::Auto) && kind == Schedule::Static;
        let has_order = clauses.ordering != Ordering::Free;
        let is_ordered = clauses.ordering == Ordering::Ordered && self.has_libomp();
        Ok(Plan {
            kind,
            size,
            is_ordered,
            is_monotonic: clauses.is_monotonic || has_order || is_static,
            is_cancellable: clauses.is_cancellable,
            ends_together: !clauses.is_nowait || clauses.is_cancellable || is_combined,
            counts_on_board: match kind {
                Schedule::Dynamic => !is_ordered,
                Schedule::Guided => !self.has_libomp(),
                _ => false,
            },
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

    pub(super) fn scheduled_chunks(
        &mut self,
        plan: Plan,
        space: &Space,
        board: Option<Value>,
    ) -> Result<Chunks> {
        if plan.is_static() {
            return self.static_chunks(space, plan.size);
        }
        let size = plan.size.unwrap_or_else(|| self.word(1));
        match board.filter(|_| plan.counts_on_board) {
            Some(board) if plan.kind == Schedule::Guided => self.guided_chunks(space, size, board),
            Some(board) => {
                let lanes = if plan.is_monotonic { 1 } else { LANES };
                self.counted_chunks(space, size, board, lanes)
            }
            None => self.chunks_from_libomp(plan, space, size),
        }
    }

    fn chunks_from_libomp(&mut self, plan: Plan, space: &Space, size: Value) -> Result<Chunks> {
        let (mut code, mut size) = match plan.kind {
            Schedule::Runtime if plan.is_monotonic && !plan.is_ordered => {
                self.monotonic_runtime()?
            }
            _ => (self.int(plan.code()), size),
        };
        if !plan.is_ordered && self.fallible().is_some() {
            size = self.coarsened(size, space);
        } else if plan.is_cancellable {
            let (is_enabled, coarse) = (
                self.ask(&entry::GET_CANCELLATION, &[])?,
                self.coarsened(size, space),
            );
            size = self.ins().select(is_enabled, coarse, size);
        }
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

    /// The least multiple of `size` that leaves few enough chunks to drain. To the program, a thread
    /// that is given several chunks at once is only quick.
    fn coarsened(&mut self, size: Value, space: &Space) -> Value {
        let chunks = self.ins().udiv(space.length, size);
        let more = self.ins().udiv_imm_u(chunks, MOST_DRAINED);
        let batch = self.ins().iadd_imm_s(more, 1);
        self.ins().imul(size, batch)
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
