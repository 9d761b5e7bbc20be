//! The ways in which libomp orders threads that Archer does not report, and that would each be a
//! false alarm:
//!
//! - the waits of a doacross loop;
//! - the reuse of a finished task's memory;
//! - the start and the end of a league of teams;
//! - the copies of a task reduction, which one thread makes and combines for all.

use cranelift_codegen::ir::types::{I32, I64};
use cranelift_codegen::ir::{Inst, InstBuilder, InstructionData, MemFlagsData, Value};
use cranelift_module::{DataDescription, FuncId, Linkage, ModuleResult};
use forklift_abi::entry;
use rustc_hash::FxHashSet;

use super::{ACQUIRE, RELEASE};
use crate::sanitise::accesses::{callee_name, function_name};
use crate::sanitise::origins::{Root, origin};
use crate::sanitise::patcher::Patcher;

/// The words whose addresses stand for the iterations of doacross loops, by a hash. Iterations that
/// share one seem more ordered than they are, which can hide a race but not invent one.
const ITERATIONS: &str = "forklift.tsan.iterations";
const ITERATION_BITS: i64 = 14;
const HASH_FACTOR: i64 = 0x9e37_79b9_7f4a_7c15_u64 as i64;

/// The address of a league's body stands for its start, and the byte at this offset for its end.
/// With one address for both, a team that ended early would seem to precede another.
const LEAGUE_END: i64 = 1;

/// What a function is to the runtime.
#[derive(Clone, Copy)]
pub(super) enum Role {
    Plain,
    /// The body of this task, which lets no address within it escape.
    ClosedTask(Value),
    /// The body of this task, whose memory other code may touch.
    OpenTask(Value),
    /// The body of a league.
    Teams(FuncId),
    /// A callback that makes, combines or destroys copies when no other thread can be using them.
    Callback,
}

impl Role {
    pub fn of(patcher: &Patcher<'_>, id: FuncId, escaping: &FxHashSet<Root>) -> Self {
        let name = &patcher.module.declarations().get_function_decl(id).name;
        let (layout, dfg) = (&patcher.cursor.func.layout, &patcher.cursor.func.dfg);
        let parameters = layout.entry_block().map(|entry| dfg.block_params(entry));
        match (name.as_deref().and_then(role_in), parameters) {
            (Some("task" | "taskloop" | "target"), Some(&[gtid, task]))
                if dfg.value_type(gtid) == I32 =>
            {
                match escaping.contains(&Root::Value(task)) {
                    true => Self::OpenTask(task),
                    false => Self::ClosedTask(task),
                }
            }
            (Some("teams"), _) => Self::Teams(id),
            (Some("initialise" | "duplicate" | "combine" | "destroy"), _) => Self::Callback,
            _ => Self::Plain,
        }
    }

    pub fn enter(self, patcher: &mut Patcher<'_>) -> ModuleResult<()> {
        match self {
            Self::Plain | Self::ClosedTask(_) => Ok(()),
            Self::OpenTask(task) => patcher.call(ACQUIRE, &[task]),
            Self::Teams(id) => {
                let start = patcher.function_address(id);
                patcher.call(ACQUIRE, &[start])
            }
            Self::Callback => patcher.call("__tsan_ignore_thread_begin", &[]),
        }
    }

    pub fn leave(self, patcher: &mut Patcher<'_>) -> ModuleResult<()> {
        match self {
            Self::Plain | Self::ClosedTask(_) => Ok(()),
            Self::OpenTask(task) => patcher.call(RELEASE, &[task]),
            Self::Teams(id) => {
                let start = patcher.function_address(id);
                let end = patcher.cursor.ins().iadd_imm_s(start, LEAGUE_END);
                patcher.call(RELEASE, &[end])
            }
            Self::Callback => patcher.call("__tsan_ignore_thread_end", &[]),
        }
    }
}

/// The emitter names what it declares `PARENT.ROLE.LINE`, with a further number if that is taken.
fn role_in(name: &str) -> Option<&str> {
    let mut parts = name.split_once('.')?.1.rsplit('.');
    parts.find(|part| part.parse::<u32>().is_err())
}

/// The argument that is the address of a league's body, if one is.
fn league_among(patcher: &Patcher<'_>, arguments: &[Value]) -> Option<Value> {
    let dfg = &patcher.cursor.func.dfg;
    let role = |argument| match dfg.insts[dfg.value_def(argument).inst()?] {
        InstructionData::FuncAddr { func_ref, .. } => role_in(function_name(patcher, func_ref)?),
        _ => None,
    };
    arguments
        .iter()
        .copied()
        .find(|&it| role(it) == Some("teams"))
}

/// The tasks whose memory needs no checks in this function: no one else sees it while it is filled,
/// nor later if its body is closed.
pub(super) fn unshared_tasks(
    patcher: &Patcher<'_>,
    instructions: &[Inst],
    role: Role,
) -> FxHashSet<Value> {
    let allocates = |&&inst: &&Inst| callee_name(patcher, inst) == Some(entry::TASK_ALLOC.name);
    let made = instructions.iter().filter(allocates);
    let made = made.flat_map(|&inst| patcher.cursor.func.dfg.inst_results(inst));
    let mut tasks: FxHashSet<_> = made.copied().collect();
    if let Role::ClosedTask(task) = role {
        tasks.insert(task);
    }
    tasks
}

/// Reports the ordering that comes of `inst`, if it is such a call of the runtime.
pub(super) fn order_by_call(patcher: &mut Patcher<'_>, inst: Inst) -> ModuleResult<()> {
    let dfg = &patcher.cursor.func.dfg;
    match (
        callee_name(patcher, inst),
        dfg.inst_args(inst),
        dfg.inst_results(inst),
    ) {
        (Some(name), _, &[task]) if name == entry::TASK_ALLOC.name => {
            patcher.after(inst);
            patcher.call(ACQUIRE, &[task])
        }
        // The fork is variadic, so it may go through a stub.
        (Some(_), arguments, _) if let Some(body) = league_among(patcher, arguments) => {
            patcher.call(RELEASE, &[body])?;
            patcher.after(inst);
            let end = patcher.cursor.ins().iadd_imm_s(body, LEAGUE_END);
            patcher.call(ACQUIRE, &[end])
        }
        (Some(name), &[_, _, indices], _) if name == entry::DOACROSS_POST.name => {
            let iteration = iteration(patcher, indices)?;
            patcher.call(RELEASE, &[iteration])
        }
        (Some(name), &[_, _, indices], _) if name == entry::DOACROSS_WAIT.name => {
            let iteration = iteration(patcher, indices)?;
            patcher.after(inst);
            patcher.call(ACQUIRE, &[iteration])
        }
        _ => Ok(()),
    }
}

/// The address that stands for the iteration whose indices fill the stack slot at `indices`.
fn iteration(patcher: &mut Patcher<'_>, indices: Value) -> ModuleResult<Value> {
    let function = &patcher.cursor.func;
    let size = match origin(&function.dfg, indices).root {
        Root::Slot(slot) => function.sized_stack_slots[slot].size,
        Root::Value(_) => 0,
    };
    let cursor = &mut patcher.cursor;
    let mut hash = cursor.ins().iconst(I64, 0);
    for offset in (0..size as i32).step_by(8) {
        let index = cursor
            .ins()
            .load(I64, MemFlagsData::trusted(), indices, offset);
        hash = cursor.ins().iadd(hash, index);
        hash = cursor.ins().imul_imm_s(hash, HASH_FACTOR);
    }
    let word = cursor.ins().ushr_imm_u(hash, 64 - ITERATION_BITS);
    let offset = cursor.ins().imul_imm_s(word, 8);

    let is_new = patcher.module.get_name(ITERATIONS).is_none();
    let table = patcher
        .module
        .declare_data(ITERATIONS, Linkage::Local, true, false)?;
    if is_new {
        let mut zeros = DataDescription::new();
        zeros.define_zeroinit(8 << ITERATION_BITS);
        zeros.set_align(8);
        patcher.module.define_data(table, &zeros)?;
    }
    let table = patcher.data_address(table);
    Ok(patcher.cursor.ins().iadd(table, offset))
}
