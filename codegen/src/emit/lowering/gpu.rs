//! The primitives on a GPU, as calls of [`Hook`]s.
//!
//! How teams and threads should lie on a grid depends on all that a kernel does, the functions that
//! it calls included. So the hooks are only imported here. `offload::vulkan`
//! reads off them what each kernel needs, and then defines them to suit it.

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::{I32, I64, I128};
use cranelift_codegen::ir::{Inst, InstBuilder, MemFlagsData, Type, Value};
use cranelift_module::FuncId;
use forklift_abi::flags::IdentFlags;

use super::{Broadcast, Convention, Membership, Primitives};
use crate::emit::board;
use crate::emit::ir::{CACHE_LINE, WORD};
use crate::emit::reduce::{Completion, Recipe, Reductions};
use crate::error::Result;
use crate::offload::{Among, Hook, call_import, define_string};
use crate::{Emitter, Parallel, Reduction, Schedule, Severity, Teams};

pub(super) struct Gpu;

impl Primitives for Gpu {
    fn convention(&self, _: &Emitter) -> Convention {
        Convention {
            leading: &[],
            most_words: Some(usize::MAX),
        }
    }

    fn fork(
        &self,
        omp: &mut Emitter,
        team: &Parallel,
        body: FuncId,
        words: &[Value],
    ) -> Result<()> {
        let threads = team.num_threads.unwrap_or_else(|| omp.int(0));
        let mut is_enabled = omp.int(1);
        if let Some(condition) = team.condition {
            let no = omp.int(0);
            is_enabled = omp.ins().select(condition, is_enabled, no);
        }
        Hook::Fork.call(omp, &[threads, is_enabled])?;
        omp.call_function(body, words);
        Ok(())
    }

    fn fork_league(
        &self,
        omp: &mut Emitter,
        league: &Teams,
        body: FuncId,
        words: &[Value],
    ) -> Result<()> {
        if let Some(limit) = league.thread_limit {
            Hook::Limit.call(omp, &[limit])?;
        }
        let teams = league.num_teams.unwrap_or_else(|| omp.int(0));
        let rounds = Hook::League.ask(omp, &[teams])?;
        let rounds = omp.ins().uextend(I64, rounds);
        omp.for_each(rounds, |omp, round| {
            let round = omp.ins().ireduce(I32, round);
            Hook::NextTeam.call(omp, &[round])?;
            omp.call_function(body, words);
            Ok(())
        })
    }

    fn enter_team(&self, omp: &mut Emitter, _: &[Value]) -> Result<Membership> {
        let is_member = Hook::Join.ask(omp, &[])?;
        let [work, idle] = [(); 2].map(|()| omp.builder.create_block());
        omp.ins().brif(is_member, work, &[], idle, &[]);
        omp.proceed_in(idle);
        omp.ins().return_(&[]);
        omp.proceed_in(work);
        Ok(Membership {
            thread_num: self.member(omp)?,
            num_threads: self.team_size(omp)?,
            anchor: None,
        })
    }

    fn member(&self, omp: &mut Emitter) -> Result<Value> {
        Hook::Member.ask(omp, &[])
    }

    fn team_size(&self, omp: &mut Emitter) -> Result<Value> {
        Hook::TeamSize.ask(omp, &[])
    }

    fn place_in_league(&self, omp: &mut Emitter) -> Result<[Value; 2]> {
        Ok([
            Hook::TeamNumber.ask(omp, &[])?,
            Hook::TeamCount.ask(omp, &[])?,
        ])
    }

    fn barrier(&self, omp: &mut Emitter, _: IdentFlags) -> Result<Option<Inst>> {
        Hook::Barrier.call(omp, &[])?;
        let block = omp.builder.current_block();
        Ok(block.and_then(|block| omp.builder.func.layout.last_inst(block)))
    }

    fn acquire(&self, omp: &mut Emitter, _: &str, _: Option<Value>) -> Result<()> {
        Hook::Exclusive.call(omp, &[])
    }

    fn release(&self, _: &mut Emitter, _: &str) -> Result<()> {
        Ok(())
    }

    fn elect(&self, omp: &mut Emitter) -> Result<Value> {
        let member = omp.member()?;
        Ok(omp.ins().icmp_imm_s(IntCC::Equal, member, 0))
    }

    fn schedule(&self, _: &Emitter, _: Schedule) -> Schedule {
        Schedule::Static
    }

    /// Neighbouring threads take neighbouring iterations, so that their accesses coalesce.
    fn thread_chunk(&self, omp: &mut Emitter, asked: Option<Schedule>) -> Result<Option<Value>> {
        Hook::SharedLoop.call(omp, &[])?;
        Ok((asked != Some(Schedule::Static)).then(|| omp.word(1)))
    }

    fn team_chunk(&self, omp: &mut Emitter, length: Value, forks: bool) -> Result<Option<Value>> {
        if forks {
            let name = Hook::CombinedLoop.name();
            return Ok(Some(call_import(omp, &name, &[length], &[I64])?[0]));
        }
        Hook::DistributedLoop.call(omp, &[])?;
        Ok(Some(omp.word(1)))
    }

    fn open_board(&self, omp: &mut Emitter, _: bool) -> Result<Option<Value>> {
        Hook::Exclusive.call(omp, &[])?;
        let line = omp.slot(CACHE_LINE, WORD);
        for offset in (0..board::SIZE).step_by(WORD) {
            omp.store_constant(I64, 0, line, offset);
        }
        Ok(Some(line))
    }

    fn combine(&self, omp: &mut Emitter, reductions: &Reductions, _: Completion) -> Result<()> {
        let among = if omp.is_league() {
            Among::Teams
        } else {
            Among::Threads
        };
        let mut in_turns = Vec::new();
        for item in &reductions.items {
            match item.reducer.recipe {
                Recipe::BuiltIn(operator, ty) if ty != I128 => {
                    combine_elements(omp, item, Hook::Combine(among, operator, ty), ty)?;
                }
                _ => in_turns.push(item),
            }
        }
        if in_turns.is_empty() {
            return Ok(());
        }
        let combine = |omp: &mut Emitter| {
            (in_turns.iter()).try_for_each(|it| omp.combine(&it.reducer, it.original, it.private))
        };
        Hook::Turns(among).call(omp, &[])?;
        if among == Among::Teams {
            return combine(omp);
        }
        let (member, members) = (omp.member_index()?, omp.member_count()?);
        omp.for_each(members, |omp, turn| {
            let is_other = omp.ins().bxor(turn, member);
            omp.if_else(is_other, |_| Ok(()), combine)?;
            Hook::Barrier.call(omp, &[])
        })
    }

    fn broadcast(&self, omp: &mut Emitter, _: Broadcast) -> Result<()> {
        Hook::Exclusive.call(omp, &[])
    }

    fn allocate(
        &self,
        omp: &mut Emitter,
        size: Value,
        align: usize,
        allocator: Option<Value>,
    ) -> Result<Value> {
        let (align, allocator) = (
            omp.word(align as i64),
            allocator.unwrap_or_else(|| omp.word(0)),
        );
        Ok(omp.call_named("omp_aligned_alloc", &[align, size, allocator], &[I64])?[0])
    }

    fn free(&self, omp: &mut Emitter, memory: Value) -> Result<()> {
        omp.call_named("free", &[memory], &[]).map(drop)
    }

    fn report(&self, omp: &mut Emitter, severity: Severity, message: Value) -> Result<()> {
        let kind = if severity == Severity::Fatal {
            "error"
        } else {
            "warning"
        };
        let place = omp.location.to_string().replace('%', "%%");
        let format = define_string(omp.module, &format!("{place}: {kind}: %s\n"))?;
        let format = omp.data_address(format);
        omp.call_named("printf", &[format, message], &[I32])?;
        if severity == Severity::Fatal {
            omp.call_named("abort", &[], &[])?;
        }
        Ok(())
    }
}

fn combine_elements(omp: &mut Emitter, item: &Reduction, hook: Hook, ty: Type) -> Result<()> {
    let original = omp.address_of(item.original)?;
    let Some(count) = item.reducer.count else {
        let value = omp.read(item.private, ty);
        return hook.call(omp, &[original, value]);
    };
    let (bases, stride) = (
        [original, omp.address_of(item.private)?],
        item.reducer.stride(),
    );
    omp.for_elements(bases, stride, Some(count), |omp, [original, copy]| {
        let value = omp.ins().load(ty, MemFlagsData::trusted(), copy, 0);
        hook.call(omp, &[original, value])
    })
}
