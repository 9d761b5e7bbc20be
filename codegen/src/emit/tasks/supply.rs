//! Whether the team has enough work: each thread's account of the lazy tasks that it has deferred.
//!
//! A thread defers a task while it has fewer than its *limit* queued. The limit is what libomp's own
//! queue holds, until deferring proves a waste: the thread has taken back many of its own tasks in
//! a short time. It then keeps only a few for others to steal, as in lazy binary splitting. Thieves
//! take the oldest, which are the largest, and each theft makes room for another. So coarse tasks
//! are all deferred, and fine ones as often as threads run out of work, at any depth.
//!
//! The accounts only steer. Threads whose numbers collide share one, and are none the less right.

use cranelift_codegen::ir::condcodes::{FloatCC, IntCC};
use cranelift_codegen::ir::types::{F64, I64};
use cranelift_codegen::ir::{InstBuilder, Value};
use cranelift_module::{DataDescription, FuncOrDataId, Linkage};
use forklift_abi::entry;

use crate::emit::ir::{CACHE_LINE, WORD};
use crate::error::Result;
use crate::{Atomic, Emitter, Operator};

const TABLE: &str = "forklift.lazy.accounts";
/// The threads' accounts. One more follows, whose limit stays zero.
const ACCOUNTS: usize = 256;

// An account. Other threads write only the first field.
/// Tasks that are deferred and not started.
const QUEUED: usize = 0;
const LIMIT: usize = WORD;
/// When the current period began, in seconds.
const SINCE: usize = 2 * WORD;
/// How many of its own tasks the thread has started in that period.
const TAKEN_BACK: usize = 3 * WORD;

const AMPLE_LIMIT: i64 = 256;
const FRUGAL_LIMIT: i64 = 3;
const PERIOD_SECONDS: f64 = 1e-3;
/// At under a microsecond for a task, this wastes a few hundredths of a period.
const MOST_TAKEN_BACK: i64 = 32;

/// Whether the owner of `account` should defer another task.
pub(super) fn has_room(omp: &mut Emitter, account: Value) -> Value {
    let [queued, limit] = [QUEUED, LIMIT].map(|field| omp.load(I64, account, field));
    omp.ins().icmp(IntCC::SignedLessThan, queued, limit)
}

/// Notes a task that is about to be deferred.
pub(super) fn note_deferred(omp: &mut Emitter, account: Value) -> Result<()> {
    add_queued(omp, account, 1)?;
    let limit = omp.load(I64, account, LIMIT);
    let is_frugal = omp.ins().icmp_imm_s(IntCC::Equal, limit, FRUGAL_LIMIT);
    omp.if_then(is_frugal, |omp| review(omp, account))
}

/// Notes the start of a task, and returns the account for its children. `maker` is the account that
/// it was deferred on, or null.
pub(super) fn note_started(omp: &mut Emitter, maker: Value) -> Result<Value> {
    omp.if_then(maker, |omp| add_queued(omp, maker, -1))?;
    let (table, gtid) = (table(omp)?, omp.gtid()?);
    let number = omp.ins().uextend(I64, gtid);
    let number = omp.ins().band_imm_u(number, ACCOUNTS as i64 - 1);
    let own = omp.element(table, number, CACHE_LINE);
    let closed = omp.ins().iadd_imm_s(table, (ACCOUNTS * CACHE_LINE) as i64);

    // In these two cases the runtime would run each child at once.
    let (threads, is_final) = (omp.team_size()?, omp.ask(&entry::IN_FINAL, &[])?);
    let is_shared = omp.ins().icmp_imm_s(IntCC::SignedGreaterThan, threads, 1);
    let is_open = omp.ins().icmp_imm_s(IntCC::Equal, is_final, 0);
    let can_defer = omp.ins().band(is_shared, is_open);
    omp.if_then(can_defer, |omp| {
        let is_own = omp.ins().icmp(IntCC::Equal, maker, own);
        let (is_own, before) = (
            omp.ins().uextend(I64, is_own),
            omp.load(I64, own, TAKEN_BACK),
        );
        let after = omp.ins().iadd(before, is_own);
        omp.store(after, own, TAKEN_BACK);
        // Cancellation discards tasks unseen, and should find them in the queue.
        let can_cancel = omp.ask(&entry::GET_CANCELLATION, &[])?;
        let lift_limit = |omp: &mut Emitter| {
            omp.store_constant(I64, i64::MAX, own, LIMIT);
            Ok(())
        };
        omp.if_else(can_cancel, lift_limit, |omp| review(omp, own))
    })?;
    Ok(omp.ins().select(can_defer, own, closed))
}

fn add_queued(omp: &mut Emitter, account: Value, change: i64) -> Result<()> {
    let (queued, change) = (
        omp.ins().iadd_imm_s(account, QUEUED as i64),
        omp.word(change),
    );
    omp.update(Atomic::new(I64, queued), Operator::Add, change)
        .map(drop)
}

/// Sets the limit by what the current period has shown.
fn review(omp: &mut Emitter, account: Value) -> Result<()> {
    let (now, since) = (
        omp.ask(&entry::GET_WTIME, &[])?,
        omp.load(F64, account, SINCE),
    );
    // The clock may be set back.
    let elapsed = omp.ins().fsub(now, since);
    let (elapsed, period) = (omp.ins().fabs(elapsed), omp.ins().f64const(PERIOD_SECONDS));
    let is_over = omp.ins().fcmp(FloatCC::GreaterThan, elapsed, period);
    omp.if_then(is_over, |omp| {
        omp.store(now, account, SINCE);
        omp.store_constant(I64, 0, account, TAKEN_BACK);
        Ok(())
    })?;
    let taken_back = omp.load(I64, account, TAKEN_BACK);
    let is_wasteful = (omp.ins()).icmp_imm_s(IntCC::SignedGreaterThan, taken_back, MOST_TAKEN_BACK);
    let [frugal, ample] = [FRUGAL_LIMIT, AMPLE_LIMIT].map(|limit| omp.word(limit));
    let limit = omp.ins().select(is_wasteful, frugal, ample);
    omp.store(limit, account, LIMIT);
    Ok(())
}

fn table(omp: &mut Emitter) -> Result<Value> {
    if let Some(FuncOrDataId::Data(table)) = omp.module.get_name(TABLE) {
        return Ok(omp.data_address(table));
    }
    let table = (omp.module).declare_data(TABLE, Linkage::Local, true, false)?;
    let mut description = DataDescription::new();
    description.define_zeroinit((ACCOUNTS + 1) * CACHE_LINE);
    description.set_align(CACHE_LINE as u64);
    omp.module.define_data(table, &description)?;
    Ok(omp.data_address(table))
}
