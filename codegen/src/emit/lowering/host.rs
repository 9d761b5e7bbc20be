//! The primitives on a host's own threads, as calls through the table of `forklift-threads`.
//!
//! ```text
//! threads.fork(threads, body, captures, wanted)     calls body(number, team size, captures)
//! ```

use std::mem::offset_of;

use cranelift_codegen::ir::types::{I32, I64};
use cranelift_codegen::ir::{Inst, InstBuilder, Type, Value};
use cranelift_module::{DataDescription, FuncId, Linkage};
use forklift_abi::flags::IdentFlags;
use forklift_threads::abi::{self, Routines};

use super::{Broadcast, Convention, Membership, Primitives};
use crate::emit::board::Column;
use crate::emit::ir::{CACHE_LINE, POINTER, WORD};
use crate::error::Result;
use crate::{Emitter, Parallel, Teams};

const _: () = assert!(abi::LINE == CACHE_LINE);

/// The place of a routine in the table, which is the same whatever a pointer's size is here.
macro_rules! routine {
    ($name:ident) => {
        offset_of!(Routines, $name) / size_of::<usize>()
    };
}

pub(super) struct Host;

impl Primitives for Host {
    fn convention(&self, _: &Emitter) -> Convention {
        Convention {
            leading: &[I64, I64],
            most_words: None,
        }
    }

    fn fork(
        &self,
        omp: &mut Emitter,
        team: &Parallel,
        body: FuncId,
        words: &[Value],
    ) -> Result<()> {
        let mut wanted = match team.num_threads {
            Some(count) => omp.ins().sextend(I64, count),
            None => omp.word(0),
        };
        if let Some(condition) = team.condition {
            let one = omp.word(1);
            wanted = omp.ins().select(condition, wanted, one);
        }
        let arguments = [table(omp)?, omp.function_address(body), words[0], wanted];
        call(omp, routine!(fork), &arguments, &[]).map(drop)
    }

    /// A league has one team, whose `parallel` regions use the threads.
    fn fork_league(
        &self,
        omp: &mut Emitter,
        league: &Teams,
        body: FuncId,
        words: &[Value],
    ) -> Result<()> {
        if league.thread_limit.is_some() {
            return Err(omp.unsupported());
        }
        let arguments = [omp.word(0), omp.word(1), words[0]];
        omp.call_function(body, &arguments);
        Ok(())
    }

    fn enter_team(&self, omp: &mut Emitter, leading: &[Value]) -> Result<Membership> {
        Ok(Membership {
            thread_num: omp.ins().ireduce(I32, leading[0]),
            num_threads: omp.ins().ireduce(I32, leading[1]),
            anchor: None,
        })
    }

    fn member(&self, omp: &mut Emitter) -> Result<Value> {
        let number = ask(omp, routine!(number))?;
        Ok(omp.ins().ireduce(I32, number))
    }

    fn team_size(&self, omp: &mut Emitter) -> Result<Value> {
        let size = ask(omp, routine!(team_size))?;
        Ok(omp.ins().ireduce(I32, size))
    }

    fn barrier(&self, omp: &mut Emitter, _: IdentFlags) -> Result<Option<Inst>> {
        call(omp, routine!(barrier), &[], &[]).map(Some)
    }

    fn pause(&self, omp: &mut Emitter) -> Result<()> {
        call(omp, routine!(pause), &[], &[]).map(drop)
    }

    fn acquire(&self, omp: &mut Emitter, name: &str, _: Option<Value>) -> Result<()> {
        let lock = lock_name(omp, name)?;
        call(omp, routine!(acquire), &[lock], &[]).map(drop)
    }

    fn release(&self, omp: &mut Emitter, name: &str) -> Result<()> {
        let lock = lock_name(omp, name)?;
        call(omp, routine!(release), &[lock], &[]).map(drop)
    }

    fn elect(&self, omp: &mut Emitter) -> Result<Value> {
        ask(omp, routine!(elect))
    }

    fn open_board(&self, omp: &mut Emitter, _: bool) -> Result<Option<Value>> {
        ask(omp, routine!(open_board)).map(Some)
    }

    fn close_board(&self, omp: &mut Emitter, board: Value) -> Result<()> {
        call(omp, routine!(close_board), &[board], &[]).map(drop)
    }

    fn broadcast(&self, omp: &mut Emitter, it: Broadcast) -> Result<()> {
        let board = ask(omp, routine!(open_board))?;
        let notice = omp.first_on_board(board, Column::Progress);
        omp.if_then(it.is_source, |omp| {
            omp.store(it.list, notice, 0);
            Ok(())
        })?;
        self.barrier(omp, IdentFlags::BARRIER_IMPLICIT)?;
        let is_receiver = omp.ins().bxor_imm_u(it.is_source, 1);
        omp.if_then(is_receiver, |omp| {
            let source = omp.load(POINTER, notice, 0);
            omp.call_function(it.copy, &[it.list, source]);
            Ok(())
        })?;
        self.barrier(omp, IdentFlags::BARRIER_IMPLICIT)?;
        self.close_board(omp, board)
    }
}

fn table(omp: &mut Emitter) -> Result<Value> {
    let symbol = forklift_threads::SYMBOL;
    let table = (omp.module).declare_data(symbol, Linkage::Import, false, false)?;
    Ok(omp.data_address(table))
}

fn call(omp: &mut Emitter, routine: usize, arguments: &[Value], results: &[Type]) -> Result<Inst> {
    let table = table(omp)?;
    let address = omp.load(POINTER, table, routine * WORD);
    let signature = omp.signature_for(arguments, results);
    let signature = omp.builder.import_signature(signature);
    Ok(omp.ins().call_indirect(signature, address, arguments))
}

/// Calls a routine that takes nothing and returns a word.
fn ask(omp: &mut Emitter, routine: usize) -> Result<Value> {
    let call = call(omp, routine, &[], &[I64])?;
    Ok(omp.builder.inst_results(call)[0])
}

/// The address of this module's [`abi::LockName`] for `name`.
fn lock_name(omp: &mut Emitter, name: &str) -> Result<Value> {
    if let Some(&data) = omp.omp.lock_names.get(name) {
        return Ok(omp.data_address(data));
    }
    let data = omp.module.declare_anonymous_data(true, false)?;
    let mut description = DataDescription::new();
    description.define([&[0; WORD], name.as_bytes(), &[0]].concat().into());
    description.set_align(WORD as u64);
    omp.module.define_data(data, &description)?;
    omp.omp.lock_names.insert(name.to_owned(), data);
    Ok(omp.data_address(data))
}
