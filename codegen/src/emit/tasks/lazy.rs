//! Lazy task creation: a task is a plain block, and libomp hears of it only if it has to.
//!
//! A task that runs as a block has a small record on the stack. When it defers a child, it is first
//! *materialised* as an undeferred task of libomp's, inside the taskgroups that it lies in. So
//! `taskwait` and `taskgroup` wait for exactly what they would have, and where nothing was deferred
//! they cost one test.
//!
//! ```text
//! if the team needs work { materialise this task; task_alloc; omp_task }
//! else { child's record; body; if the child was materialised { complete_if0 } }
//! ```

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::I64;
use cranelift_codegen::ir::{InstBuilder, Value};
use cranelift_module::{FuncId, FuncOrDataId, Linkage};
use forklift_abi::flags::TaskFlags;
use forklift_abi::{entry, record};

use super::supply;
use crate::emit::ir::{POINTER, WORD};
use crate::error::Result;
use crate::{Construct, Emitter, Inlining};

// A task's record.
/// The thread's account: see `supply`.
const ACCOUNT: usize = 0;
/// libomp's task, or null if it has none yet.
const IDENTITY: usize = WORD;
/// The record of the innermost taskgroup, or null.
const GROUP: usize = 2 * WORD;
/// How many more blocks may nest in this one.
const ROOM: usize = 3 * WORD;
const TASK_SIZE: usize = 4 * WORD;

// A taskgroup's record.
const OWNER: usize = 0;
const OUTER: usize = WORD;
/// Whether libomp has been told of it.
const IS_OPEN: usize = 2 * WORD;
const GROUP_SIZE: usize = 3 * WORD;

/// The identity of a task that libomp runs itself.
const REAL: i64 = 1;
/// A chain of tasks, each made by the one before, needs no stack when they are deferred.
const DEEPEST: i64 = 64;

/// The running task, in code whose tasks are deferred only while the team needs work. That makes
/// recursion without a cut-off cheap. It needs [`Lowering::Tuned`](crate::Lowering::Tuned).
///
/// libomp may not know of such a task. So from [`enter`](Self::enter) on, all the code that runs
/// must have the `LazyTask`, functions through a hidden parameter, and must make and wait for tasks
/// only through it. Those tasks have no dependence, event or reduction, and the code does nothing
/// else that depends on which task runs: it changes no setting and holds no lock across a task.
///
/// ```
/// # use forklift_codegen::{*, cranelift_codegen::ir::InstBuilder};
/// # fn example(omp: &mut Emitter, me: LazyTask) -> Result<(), Error> {
/// # fn body(_: &mut Emitter, _: LazyTask) -> Result<(), Error> { Ok(()) }
/// let [deferred, at_once, done] = [(); 3].map(|()| omp.builder().create_block());
/// let is_wanted = me.should_defer(omp)?;
/// omp.builder().ins().brif(is_wanted, deferred, &[], at_once, &[]);
///
/// omp.builder().switch_to_block(deferred);
/// let ticket = me.ticket(omp)?;
/// let task = omp.task(Task::new(), &[ticket])?;
/// omp.outline(task, |omp, given| {
///     let child = LazyTask::enter(omp, Some(given.captures()[0]))?;
///     body(omp, child)
/// })?;
/// omp.builder().ins().jump(done, &[]);
///
/// omp.builder().switch_to_block(at_once);
/// let child = me.begin_child(omp)?;
/// body(omp, child)?;
/// child.end(omp)?;
/// omp.builder().ins().jump(done, &[]);
///
/// omp.builder().switch_to_block(done);
/// me.taskwait(omp)?;
/// # Ok(()) }
/// ```
#[derive(Clone, Copy, Debug)]
pub struct LazyTask(Value);

/// An open `taskgroup` of a [`LazyTask`].
#[derive(Debug)]
#[must_use = "call `end`"]
pub struct LazyGroup {
    owner: Value,
    record: Value,
}

impl LazyTask {
    /// At the top of the body of a [task](Emitter::task). One that a lazy task has made must hand in
    /// its [`ticket`](Self::ticket).
    pub fn enter(omp: &mut Emitter, ticket: Option<Value>) -> Result<Self> {
        let task = Self(new_record(omp, Construct::Task, TASK_SIZE)?);
        let ticket = ticket.unwrap_or_else(|| omp.word(0));
        omp.expect(ticket, POINTER, "ticket")?;
        let enter = routine(omp, "enter", |omp, _, [task, ticket]| {
            let account = supply::note_started(omp, ticket)?;
            omp.store(account, task, ACCOUNT);
            for (field, value) in [(IDENTITY, REAL), (GROUP, 0), (ROOM, DEEPEST)] {
                omp.store_constant(I64, value, task, field);
            }
            Ok(())
        })?;
        omp.call_function(enter, &[task.0, ticket]);
        Ok(task)
    }

    /// The word to pass to a function that this task calls.
    pub fn address(self) -> Value {
        self.0
    }

    /// In that function, the task whose [`address`](Self::address) it was passed.
    pub fn at(address: Value) -> Self {
        Self(address)
    }

    /// Whether the next child should be deferred. It may be run as a block all the same.
    pub fn should_defer(self, omp: &mut Emitter) -> Result<Value> {
        self.admit(omp, Construct::Task)?;
        let [account, room] = [ACCOUNT, ROOM].map(|field| omp.load(I64, self.0, field));
        let is_wanted = supply::has_room(omp, account);
        let is_too_deep = omp.ins().icmp_imm_s(IntCC::SignedLessThanOrEqual, room, 0);
        Ok(omp.ins().bor(is_wanted, is_too_deep))
    }

    /// Comes just before each [`Emitter::task`], which must capture the result.
    pub fn ticket(self, omp: &mut Emitter) -> Result<Value> {
        self.admit(omp, Construct::Task)?;
        let prepare = routine(omp, "prepare", |omp, _, [task]| {
            let (group, open) = (omp.load(POINTER, task, GROUP), open_groups(omp)?);
            omp.if_then(group, |omp| {
                omp.call_function(open, &[group]);
                Ok(())
            })?;
            materialise(omp, task)?;
            let account = omp.load(POINTER, task, ACCOUNT);
            supply::note_deferred(omp, account)
        })?;
        omp.call_function(prepare, &[self.0]);
        Ok(omp.load(POINTER, self.0, ACCOUNT))
    }

    /// Starts a child as a block. One that makes no task and waits for none can do without this.
    pub fn begin_child(self, omp: &mut Emitter) -> Result<Self> {
        self.admit(omp, Construct::Task)?;
        let child = new_record(omp, Construct::Task, TASK_SIZE)?;
        let [account, group, room] = [ACCOUNT, GROUP, ROOM].map(|it| omp.load(I64, self.0, it));
        let (room, none) = (omp.ins().iadd_imm_s(room, -1), omp.word(0));
        for (field, value) in [
            (ACCOUNT, account),
            (IDENTITY, none),
            (GROUP, group),
            (ROOM, room),
        ] {
            omp.store(value, child, field);
        }
        Ok(Self(child))
    }

    /// Ends a task that [`begin_child`](Self::begin_child) started.
    pub fn end(self, omp: &mut Emitter) -> Result<()> {
        self.admit(omp, Construct::Task)?;
        let identity = omp.load(POINTER, self.0, IDENTITY);
        rarely(omp, identity, |omp| {
            omp.invoke(&entry::TASK_COMPLETE_IF0, &[&identity])
        })
    }

    /// `taskwait`.
    pub fn taskwait(self, omp: &mut Emitter) -> Result<()> {
        self.admit(omp, Construct::Taskwait)?;
        omp.reclaim_shares()?;
        let identity = omp.load(POINTER, self.0, IDENTITY);
        rarely(omp, identity, Emitter::taskwait)
    }

    /// Starts a `taskgroup`.
    pub fn begin_taskgroup(self, omp: &mut Emitter) -> Result<LazyGroup> {
        self.admit(omp, Construct::Taskgroup)?;
        let record = new_record(omp, Construct::Taskgroup, GROUP_SIZE)?;
        let (outer, no) = (omp.load(POINTER, self.0, GROUP), omp.word(0));
        for (field, value) in [(OWNER, self.0), (OUTER, outer), (IS_OPEN, no)] {
            omp.store(value, record, field);
        }
        omp.store(record, self.0, GROUP);
        let owner = self.0;
        Ok(LazyGroup { owner, record })
    }

    fn admit(self, omp: &mut Emitter, construct: Construct) -> Result<()> {
        omp.admit(construct)?;
        omp.expect(self.0, POINTER, "lazy task")
    }
}

impl LazyGroup {
    /// Waits for the tasks that were made in the group, and for all their descendants.
    pub fn end(self, omp: &mut Emitter) -> Result<()> {
        LazyTask(self.owner).admit(omp, Construct::Taskgroup)?;
        omp.reclaim_shares()?;
        let [outer, is_open] = [OUTER, IS_OPEN].map(|field| omp.load(I64, self.record, field));
        omp.store(outer, self.owner, GROUP);
        rarely(omp, is_open, |omp| omp.invoke(&entry::END_TASKGROUP, &[]))
    }
}

fn new_record(omp: &mut Emitter, construct: Construct, size: usize) -> Result<Value> {
    omp.admit(construct)?;
    if !omp.is_tuned() {
        return Err(omp.unsupported());
    }
    Ok(omp.slot(size, WORD))
}

fn rarely<'a, 'f>(
    omp: &mut Emitter<'a, 'f>,
    condition: Value,
    then: impl FnOnce(&mut Emitter<'a, 'f>) -> Result<()>,
) -> Result<()> {
    omp.if_then(condition, |omp| {
        if let Some(block) = omp.builder.current_block() {
            omp.builder.set_cold_block(block);
        }
        then(omp)
    })
}

/// Makes the task with this record libomp's current one, if it is not that already.
fn materialise(omp: &mut Emitter, task: Value) -> Result<()> {
    let identity = omp.load(POINTER, task, IDENTITY);
    let is_unknown = omp.ins().icmp_imm_s(IntCC::Equal, identity, 0);
    omp.if_then(is_unknown, |omp| {
        let (flags, size) = (TaskFlags::TIED.bits() as i32, size_of::<record::Task>());
        let identity = omp.ask(&entry::TASK_ALLOC, &[&flags, &size, &0, &0])?;
        omp.store(identity, task, IDENTITY);
        omp.invoke(&entry::TASK_BEGIN_IF0, &[&identity])
    })
}

/// The routine that tells libomp of a taskgroup, after those around it.
fn open_groups(omp: &mut Emitter) -> Result<FuncId> {
    routine(omp, "open_groups", |omp, itself, [group]| {
        let [owner, outer, is_open] = [OWNER, OUTER, IS_OPEN].map(|it| omp.load(I64, group, it));
        let is_unknown = omp.ins().icmp_imm_s(IntCC::Equal, is_open, 0);
        omp.if_then(is_unknown, |omp| {
            omp.if_then(outer, |omp| {
                omp.call_function(itself, &[outer]);
                Ok(())
            })?;
            materialise(omp, owner)?;
            omp.store_constant(I64, 1, group, IS_OPEN);
            omp.invoke(&entry::TASKGROUP, &[])
        })
    })
}

/// A function of `N` addresses that a module has once. `body` gets its id and its parameters.
fn routine<const N: usize>(
    omp: &mut Emitter,
    name: &str,
    body: impl FnOnce(&mut Emitter, FuncId, [Value; N]) -> Result<()>,
) -> Result<FuncId> {
    let name = format!("forklift.lazy.{name}");
    if let Some(FuncOrDataId::Func(id)) = omp.module.get_name(&name) {
        return Ok(id);
    }
    let signature = omp.signature(&[POINTER; N], &[]);
    let id = (omp.module).declare_function(&name, Linkage::Local, &signature)?;
    omp.build_function(id, signature, |omp| -> Result<()> {
        omp.hint(|hints| hints.inlining = Inlining::Never);
        let parameters = omp.open_entry();
        omp.hold_gtid()?;
        body(omp, id, std::array::from_fn(|index| parameters[index]))?;
        omp.ins().return_(&[]);
        Ok(())
    })?;
    Ok(id)
}
