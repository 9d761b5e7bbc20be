//! The primitives for a team of one: a fork is a call, and there is nobody to wait for.

use cranelift_codegen::ir::{Inst, Value};
use cranelift_module::FuncId;
use forklift_abi::flags::IdentFlags;

use super::{Broadcast, Convention, Membership, Primitives};
use crate::error::Result;
use crate::{Emitter, Parallel, Schedule, Teams, ThreadPrivate};

pub(super) struct Alone;

impl Primitives for Alone {
    fn is_alone(&self) -> bool {
        true
    }

    fn convention(&self, _: &Emitter) -> Convention {
        Convention {
            leading: &[],
            most_words: Some(usize::MAX),
        }
    }

    fn fork(&self, omp: &mut Emitter, _: &Parallel, body: FuncId, words: &[Value]) -> Result<()> {
        omp.call_function(body, words);
        Ok(())
    }

    fn fork_league(
        &self,
        omp: &mut Emitter,
        _: &Teams,
        body: FuncId,
        words: &[Value],
    ) -> Result<()> {
        omp.call_function(body, words);
        Ok(())
    }

    fn enter_team(&self, omp: &mut Emitter, _: &[Value]) -> Result<Membership> {
        Ok(Membership {
            thread_num: omp.int(0),
            num_threads: omp.int(1),
            anchor: None,
        })
    }

    fn member(&self, omp: &mut Emitter) -> Result<Value> {
        Ok(omp.int(0))
    }

    fn team_size(&self, omp: &mut Emitter) -> Result<Value> {
        Ok(omp.int(1))
    }

    fn barrier(&self, _: &mut Emitter, _: IdentFlags) -> Result<Option<Inst>> {
        Ok(None)
    }

    /// A critical section excludes only the threads that descend from one initial thread.
    fn acquire(&self, _: &mut Emitter, _: &str, _: Option<Value>) -> Result<()> {
        Ok(())
    }

    fn release(&self, _: &mut Emitter, _: &str) -> Result<()> {
        Ok(())
    }

    fn elect(&self, omp: &mut Emitter) -> Result<Value> {
        Ok(omp.int(1))
    }

    fn schedule(&self, _: &Emitter, _: Schedule) -> Schedule {
        Schedule::Static
    }

    fn broadcast(&self, _: &mut Emitter, _: Broadcast) -> Result<()> {
        Ok(())
    }

    fn own_copy(&self, omp: &mut Emitter, variable: ThreadPrivate) -> Result<Value> {
        Ok(omp.data_address(variable.data))
    }
}
