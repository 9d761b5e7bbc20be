//! What a GPU's kernel imports from the emitter, to be defined when all of the kernel is known.

use cranelift_codegen::ir::types::I32;
use cranelift_codegen::ir::{InstBuilder, Type, Value};
use cranelift_module::Linkage;

use crate::error::Result;
use crate::{Emitter, Operator};

/// Whose members take part in a reduction.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Among {
    Threads,
    Teams,
}

/// A function that a kernel's code imports. Numbers of threads and teams are `i32`, and 0 stands
/// for one that is not stated.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Hook {
    /// Starts a kernel.
    Begin,
    /// `(limit)` bounds the threads of each team.
    Limit,
    /// `(teams) -> rounds`: how often this invocation is to run the body of `teams`.
    League,
    /// `(round)` precedes each time.
    NextTeam,
    /// `() -> number` of the team.
    TeamNumber,
    /// `() -> count` of the teams.
    TeamCount,
    /// `(threads, is_enabled)` precedes the call of the body of a `parallel`.
    Fork,
    /// `() -> is_member` starts that body.
    Join,
    /// `() -> number` of the thread.
    Member,
    /// `() -> size` of the team.
    TeamSize,
    Barrier,
    /// Marks what only a team of one thread can do, as threads in lockstep can't wait in turn.
    Exclusive,
    /// Marks a loop that threads share.
    SharedLoop,
    /// Marks a loop that teams share.
    DistributedLoop,
    /// `(trip count) -> chunk size` for a loop that teams share, each forking for each chunk.
    CombinedLoop,
    /// `(address, value)` combines every member's value into what is at the address.
    Combine(Among, Operator, Type),
    /// Marks a reduction in which the members take turns.
    Turns(Among),
}

impl Hook {
    /// Stored objects hold these names.
    pub fn name(self) -> String {
        let among = |among| match among {
            Among::Threads => "threads",
            Among::Teams => "teams",
        };
        let name = match self {
            Self::Begin => "begin",
            Self::Limit => "limit",
            Self::League => "league",
            Self::NextTeam => "next_team",
            Self::TeamNumber => "team_number",
            Self::TeamCount => "team_count",
            Self::Fork => "fork",
            Self::Join => "join",
            Self::Member => "member",
            Self::TeamSize => "team_size",
            Self::Barrier => "barrier",
            Self::Exclusive => "exclusive",
            Self::SharedLoop => "shared_loop",
            Self::DistributedLoop => "distributed_loop",
            Self::CombinedLoop => "combined_loop",
            Self::Combine(who, op, ty) => &format!("combine.{}.{op:?}.{ty}", among(who)),
            Self::Turns(who) => &format!("turns.{}", among(who)),
        };
        format!("gpu.{name}")
    }

    pub fn call(self, omp: &mut Emitter, arguments: &[Value]) -> Result<()> {
        call_import(omp, &self.name(), arguments, &[]).map(drop)
    }

    pub fn ask(self, omp: &mut Emitter, arguments: &[Value]) -> Result<Value> {
        Ok(call_import(omp, &self.name(), arguments, &[I32])?[0])
    }
}

/// Calls a function that has a name of ours, and so only ever one signature.
pub(crate) fn call_import(
    omp: &mut Emitter,
    name: &str,
    arguments: &[Value],
    results: &[Type],
) -> Result<Vec<Value>> {
    let types: Vec<_> = arguments
        .iter()
        .map(|&it| omp.builder.func.dfg.value_type(it))
        .collect();
    let signature = omp.signature(&types, results);
    let function = omp
        .module
        .declare_function(name, Linkage::Import, &signature)?;
    let callee = omp.module.declare_func_in_func(function, omp.builder.func);
    let call = omp.ins().call(callee, arguments);
    Ok(omp.builder.inst_results(call).to_vec())
}
