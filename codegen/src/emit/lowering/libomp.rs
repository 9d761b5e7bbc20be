//! The primitives as calls to libomp.
//!
//! ```text
//! if condition { [push_num_threads] [push_proc_bind] fork_call(body, words...) }
//! else { serialized_parallel; body(&gtid, &0, words...); end_serialized_parallel }
//! ```
//!
//! libomp has no way to share memory within a team that does not wait for the whole team. So in
//! the tuned lowering the parent lends the team one word, the anchor, from which its boards hang.

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::{I32, I64};
use cranelift_codegen::ir::{Inst, InstBuilder, Value};
use cranelift_frontend::Variable;
use cranelift_module::FuncId;
use forklift_abi::entry::system;
use forklift_abi::flags::{IdentFlags, allocator, proc_bind, severity};
use forklift_abi::{Entry, entry};
use target_lexicon::OperatingSystem;

use super::{Broadcast, Convention, Membership, Primitives, variadic};
use crate::emit::board;
use crate::emit::ir::{CACHE_LINE, POINTER, WORD};
use crate::emit::reduce::{Completion, Reductions};
use crate::error::Result;
use crate::{
    Atomic, Construct, Emitter, Location, Parallel, ProcBind, Schedule, Severity, Teams,
    ThreadPrivate,
};

/// The most arguments that libomp's portable way of calling a body can pass, less the anchor.
const MOST_WORDS: usize = 14;
/// The critical section in which the teams of a league combine.
const LEAGUE_LOCK: &str = ".league";

pub(super) struct Libomp;

/// What a team's body knows of its boards.
///
/// There are two, interleaved, which constructs take by turns. Each construct clears the board of
/// the next, which no thread can have begun, as a barrier comes between.
#[derive(Clone, Copy, Debug)]
pub(in crate::emit) struct Anchor {
    /// The parent's word. The boards are on the heap, as most teams need none and the parent may
    /// be recursive.
    word: Value,
    /// The offset of the board that the next construct takes.
    turn: Variable,
}

impl Primitives for Libomp {
    fn convention(&self, omp: &Emitter) -> Convention {
        let has_anchor = omp.construct == Construct::Parallel && !omp.is_traced();
        Convention {
            leading: &[POINTER; 3][..2 + usize::from(has_anchor)],
            most_words: Some(MOST_WORDS),
        }
    }

    fn fork(
        &self,
        omp: &mut Emitter,
        team: &Parallel,
        body: FuncId,
        words: &[Value],
    ) -> Result<()> {
        let anchor = (!omp.is_traced()).then(|| {
            let null = omp.word(0);
            omp.spill(&[null])
        });
        let words: Vec<Value> = anchor.iter().chain(words).copied().collect();
        let fork = |omp: &mut Emitter| {
            if let Some(count) = team.num_threads {
                omp.invoke(&entry::PUSH_NUM_THREADS, &[&count])?;
            }
            if let Some(policy) = team.proc_bind {
                let policy = match policy {
                    ProcBind::Primary => proc_bind::PRIMARY,
                    ProcBind::Close => proc_bind::CLOSE,
                    ProcBind::Spread => proc_bind::SPREAD,
                };
                omp.invoke(&entry::PUSH_PROC_BIND, &[&policy])?;
            }
            call_fork(omp, &entry::FORK_CALL, body, &words)
        };
        omp.if_else(team.condition, fork, |omp| run_alone(omp, body, &words))?;
        let Some(anchor) = anchor else {
            return Ok(());
        };
        let boards = omp.load(POINTER, anchor, 0);
        omp.if_then(boards, |omp| omp.free(boards))
    }

    fn fork_league(
        &self,
        omp: &mut Emitter,
        league: &Teams,
        body: FuncId,
        words: &[Value],
    ) -> Result<()> {
        let (fewest, most, limit) = (league.min_teams, league.num_teams, league.thread_limit);
        if fewest.is_some() {
            omp.invoke(&entry::PUSH_NUM_TEAMS_51, &[&fewest, &most, &limit])?;
        } else if most.or(limit).is_some() {
            omp.invoke(&entry::PUSH_NUM_TEAMS, &[&most, &limit])?;
        }
        call_fork(omp, &entry::FORK_TEAMS, body, words)
    }

    fn enter_team(&self, omp: &mut Emitter, leading: &[Value]) -> Result<Membership> {
        self.enter_league(omp, leading);
        Ok(Membership {
            thread_num: omp.load(I32, leading[1], 0),
            num_threads: self.team_size(omp)?,
            anchor: leading.get(2).map(|&word| {
                let first = omp.word(0);
                let turn = omp.variable(I64, first);
                Anchor { word, turn }
            }),
        })
    }

    fn enter_league(&self, omp: &mut Emitter, leading: &[Value]) {
        omp.gtid = Some(omp.load(I32, leading[0], 0));
    }

    fn member(&self, omp: &mut Emitter) -> Result<Value> {
        omp.query(&entry::BOUND_THREAD_NUM)
    }

    fn team_size(&self, omp: &mut Emitter) -> Result<Value> {
        omp.query(&entry::BOUND_NUM_THREADS)
    }

    fn place_in_league(&self, omp: &mut Emitter) -> Result<[Value; 2]> {
        let number = omp.ask(&entry::GET_TEAM_NUM, &[])?;
        Ok([number, omp.ask(&entry::GET_NUM_TEAMS, &[])?])
    }

    fn barrier(&self, omp: &mut Emitter, kind: IdentFlags) -> Result<Option<Inst>> {
        omp.invoke_as(kind, &entry::BARRIER, &[]).map(Some)
    }

    /// libomp picks the cheapest fence for the processor, which beats an inline one.
    fn fence(&self, omp: &mut Emitter) -> Result<()> {
        omp.invoke(&entry::FLUSH, &[])
    }

    fn pause(&self, omp: &mut Emitter) -> Result<()> {
        match omp.module.isa().triple().operating_system {
            OperatingSystem::Windows => omp.call_named("SwitchToThread", &[], &[I32]).map(drop),
            _ => omp.invoke(&system::SCHED_YIELD, &[]),
        }
    }

    fn acquire(&self, omp: &mut Emitter, name: &str, hint: Option<Value>) -> Result<()> {
        let lock = omp.lock(name)?;
        match hint {
            Some(hint) => omp.invoke(&entry::CRITICAL_WITH_HINT, &[&lock, &hint]),
            None => omp.invoke(&entry::CRITICAL, &[&lock]),
        }
    }

    fn release(&self, omp: &mut Emitter, name: &str) -> Result<()> {
        let lock = omp.lock(name)?;
        omp.invoke(&entry::END_CRITICAL, &[&lock])
    }

    fn elect(&self, omp: &mut Emitter) -> Result<Value> {
        omp.ask(&entry::SINGLE, &[])
    }

    fn resign(&self, omp: &mut Emitter) -> Result<()> {
        omp.invoke(&entry::END_SINGLE, &[])
    }

    fn schedule(&self, omp: &Emitter, asked: Schedule) -> Schedule {
        match asked {
            Schedule::Auto if !omp.is_traced() => Schedule::Static,
            _ => asked,
        }
    }

    fn open_board(&self, omp: &mut Emitter, ends_together: bool) -> Result<Option<Value>> {
        let anchor = omp.team().and_then(|team| team.membership.anchor);
        let Some(anchor) = anchor.filter(|_| ends_together) else {
            return Ok(None);
        };
        let (boards, turn) = (boards(omp, anchor.word)?, omp.builder.use_var(anchor.turn));
        let next_turn = omp.ins().bxor_imm_u(turn, board::SIZE as i64);
        omp.builder.def_var(anchor.turn, next_turn);
        let (next_board, member) = (omp.ins().iadd(boards, next_turn), omp.member_index()?);
        let own_line = omp.element(next_board, member, CACHE_LINE);
        clear(omp, own_line);
        Ok(Some(omp.ins().iadd(boards, turn)))
    }

    /// Teams take turns under a lock. In its tree, libomp 19 may take a team's first thread for a
    /// worker and stop in an assertion.
    fn combine(&self, omp: &mut Emitter, reductions: &Reductions, then: Completion) -> Result<()> {
        match omp.is_league() {
            true => omp.combine_under_lock(reductions, LEAGUE_LOCK),
            false => omp.combine_in_libomp(reductions, then),
        }
    }

    fn broadcast(&self, omp: &mut Emitter, it: Broadcast) -> Result<()> {
        omp.invoke(
            &entry::COPYPRIVATE,
            &[&it.size, &it.list, &it.copy, &it.is_source],
        )
    }

    fn allocate(
        &self,
        omp: &mut Emitter,
        size: Value,
        align: usize,
        handle: Option<Value>,
    ) -> Result<Value> {
        let from_default_memory = |omp: &mut Emitter| {
            let default = allocator::DEFAULT_MEMORY as usize;
            omp.ask(&entry::ALIGNED_ALLOC, &[&align, &size, &default])
        };
        let Some(handle) = handle else {
            return from_default_memory(omp);
        };
        let memory = omp.ask(&entry::ALIGNED_ALLOC, &[&align, &size, &handle])?;

        // Where a predefined kind of memory is missing, libomp 14 fails to fall back by itself.
        let last = allocator::LAST_PREDEFINED as i64;
        let is_predefined = (omp.ins()).icmp_imm_s(IntCC::UnsignedLessThanOrEqual, handle, last);
        let is_named = omp.ins().icmp_imm_s(IntCC::NotEqual, handle, 0);
        let is_null = omp.ins().icmp_imm_s(IntCC::Equal, memory, 0);
        let can_fall_back = omp.ins().band(is_predefined, is_named);
        let falls_back = omp.ins().band(can_fall_back, is_null);
        let result = omp.variable(POINTER, memory);
        omp.if_then(falls_back, |omp| {
            let memory = from_default_memory(omp)?;
            omp.builder.def_var(result, memory);
            Ok(())
        })?;
        Ok(omp.builder.use_var(result))
    }

    fn free(&self, omp: &mut Emitter, memory: Value) -> Result<()> {
        omp.invoke(&entry::FREE, &[&memory, &(allocator::NULL as usize)])
    }

    fn own_copy(&self, omp: &mut Emitter, variable: ThreadPrivate) -> Result<Value> {
        omp.own_copy(variable)
    }

    fn report(&self, omp: &mut Emitter, severity: Severity, message: Value) -> Result<()> {
        let severity = match severity {
            Severity::Warning => severity::WARNING,
            Severity::Fatal => severity::FATAL,
        };
        // libomp 14 prints the line and column as strings, and survives only zeroes.
        let place = omp.location.to_string();
        omp.location = Location::new(&place, omp.location.function(), 0, 0);
        omp.invoke(&entry::ERROR, &[&severity, &message])
    }
}

fn call_fork(omp: &mut Emitter, entry: &Entry, body: FuncId, words: &[Value]) -> Result<()> {
    let fixed = [
        omp.ident(IdentFlags::KMPC)?,
        omp.int(words.len() as i32),
        omp.function_address(body),
    ];
    variadic::call(omp, entry, &fixed, words)
}

/// Calls a body in a team of one, on a path that does not dominate what follows.
fn run_alone(omp: &mut Emitter, body: FuncId, words: &[Value]) -> Result<()> {
    let held = omp.gtid;
    let (gtid, zero) = (omp.hold_gtid()?, omp.int(0));
    let mut arguments = vec![omp.spill(&[gtid]), omp.spill(&[zero])];
    arguments.extend(words);
    omp.invoke(&entry::SERIALIZED_PARALLEL, &[])?;
    omp.call_function(body, &arguments);
    omp.invoke(&entry::END_SERIALIZED_PARALLEL, &[])?;
    omp.gtid = held;
    Ok(())
}

/// The team's boards. Each thread that finds none makes some, and the first to finish wins.
fn boards(omp: &mut Emitter, anchor: Value) -> Result<Value> {
    let seen = omp.load_acquire(POINTER, anchor);
    let boards = omp.variable(POINTER, seen);
    let is_null = omp.ins().icmp_imm_s(IntCC::Equal, seen, 0);
    omp.if_then(is_null, |omp| {
        let (lines, null) = (omp.member_count()?, omp.word(0));
        let size = omp.ins().imul_imm_s(lines, CACHE_LINE as i64);
        let own = omp.heap(size, CACHE_LINE)?;
        omp.for_elements([own], CACHE_LINE, Some(lines), |omp, [line]| {
            clear(omp, line);
            Ok(())
        })?;
        let winner = omp.compare_exchange(Atomic::new(POINTER, anchor), null, own)?;
        let chosen = omp.ins().select(winner, winner, own);
        omp.builder.def_var(boards, chosen);
        omp.if_then(winner, |omp| omp.free(own))
    })?;
    Ok(omp.builder.use_var(boards))
}

/// Zeroes a member's part of a board.
fn clear(omp: &mut Emitter, line: Value) {
    let zero = omp.word(0);
    for offset in (0..board::SIZE).step_by(WORD) {
        omp.store(zero, line, offset);
    }
}
