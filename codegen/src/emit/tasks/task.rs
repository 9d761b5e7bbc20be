//! `task`.
//!
//! ```text
//! task = task_alloc(flags, size, body); fill it
//! if condition { omp_task[_with_deps](task) }
//! else { [wait_deps]; begin_if0(task); body(gtid, task); complete_if0(task) }
//! ```
//!
//! The runtime keeps no dependences for a task that its maker runs. So if such a task is detached,
//! an empty one stands in for it, with its event and its dependences.
//!
//! An untied task is never split, so it too runs to its end on the thread that starts it.

use std::mem::offset_of;

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::I32;
use cranelift_codegen::ir::{InstBuilder, Value};
use forklift_abi::flags::TaskFlags;
use forklift_abi::{entry, record};

use super::depend::List;
use super::{Dependence, TaskShape};
use crate::emit::clauses;
use crate::emit::ir::POINTER;
use crate::emit::outline::Shape;
use crate::error::Result;
use crate::{Construct, Emitter, Object, Outlined};

/// The clauses of [`Emitter::task`].
#[derive(Clone, Debug, Default)]
pub struct Task {
    pub(super) condition: Option<Value>,
    is_final: Option<Value>,
    is_untied: bool,
    priority: Option<Value>,
    pub(super) event: Option<Value>,
    pub(super) dependences: Vec<Dependence>,
    pub(super) objects: Vec<Object>,
}

impl Task {
    /// A task that may run at any time, on any thread of the team.
    pub fn new() -> Self {
        Self::default()
    }

    clauses! {
        /// `if`: when this is zero, the task runs at once and its maker waits.
        condition(condition: Value) => condition = Some(condition);
        /// `final`: unless this is zero, all tasks that this one makes run at once.
        final_if(condition: Value) => is_final = Some(condition);
        /// Lets a thread that waits inside this task take up any other.
        untied() => is_untied = true;
        /// Asks for tasks with a higher number to run first.
        priority(priority: Value) => priority = Some(priority);
        /// Keeps the task incomplete until `omp_fulfill_event` is called with its handle. The
        /// handle is stored at `address` before the firstprivate objects are copied, so the body
        /// can get it as one of those.
        detach(address: Value) => event = Some(address);
    }

    /// Orders the task after the earlier tasks of its maker that it conflicts with.
    #[must_use]
    pub fn depend(mut self, dependence: Dependence) -> Self {
        self.dependences.push(dependence);
        self
    }

    /// Copies `object` into the task when that is made. The body finds the copy in
    /// [`Body::firstprivates`](crate::Body::firstprivates).
    #[must_use]
    pub fn firstprivate(mut self, object: Object) -> Self {
        self.objects.push(object);
        self
    }
}

impl Emitter<'_, '_> {
    /// Makes a task: a body that some thread of the team runs, by the team's next barrier.
    ///
    /// The task gets its own copy of each of `captures`. To share a variable, capture its address,
    /// and wait for the task before the variable goes.
    ///
    /// ```
    /// # use forklift_codegen::{*, cranelift_codegen::ir::Value};
    /// # fn example(omp: &mut Emitter, result: Value) -> Result<(), Error> {
    /// let writes = Dependence::new(DependenceKind::Out, result);
    /// let task = omp.task(Task::new().depend(writes), &[result])?;
    /// omp.outline(task, |omp, body| {
    ///     // Store to `body.captures()[0]`.
    ///     Ok(())
    /// })?;
    /// omp.taskwait()?;
    /// # Ok(()) }
    /// ```
    pub fn task(&mut self, task: Task, captures: &[Value]) -> Result<Outlined> {
        self.admit(Construct::Task)?;
        self.submit(&task, captures)
    }

    /// Whether the current task is final, as an `i32`.
    ///
    /// Any task that it makes runs at once. So a host that knows that a task's body, and all that
    /// it calls, uses no OpenMP but plain tasks and waits, can branch to a serial version instead.
    /// Without libomp that holds for every task, and the answer is always yes.
    pub fn in_final(&mut self) -> Result<Value> {
        self.admit(Construct::Query)?;
        if !self.has_libomp() {
            return Ok(self.int(1));
        }
        self.ask(&entry::IN_FINAL, &[])
    }

    pub(super) fn submit(&mut self, clauses: &Task, captures: &[Value]) -> Result<Outlined> {
        let captures = &self.with_pinned_register(captures);
        let shape = self.task_shape(captures, &clauses.objects, None)?;
        self.expect_dependences(&clauses.dependences)?;
        self.expect_condition(clauses.condition)?;
        if clauses.condition.and_then(|it| self.constant(it)) != Some(0) {
            self.lend_shares(captures);
        }
        if !self.has_libomp() {
            return self.run_at_once(clauses, &shape, captures, None);
        }
        let gtid = self.hold_gtid()?;
        let (outlined, task, event_owner) = self.allocate_task(clauses, &shape, captures)?;
        self.with_dependences(&clauses.dependences, |this, dependences| {
            let defer = |this: &mut Self| this.defer(task, dependences);
            this.if_else(clauses.condition, defer, |this| {
                this.await_dependences(dependences)?;
                // Before the body, which may fulfil the event: a tool must know the task by then.
                if event_owner != task {
                    // The runtime has edited the first array.
                    this.with_dependences(&clauses.dependences, |this, dependences| {
                        this.defer(event_owner, dependences)
                    })?;
                }
                this.invoke(&entry::TASK_BEGIN_IF0, &[&task])?;
                this.call_function(outlined.id(), &[gtid, task]);
                this.invoke(&entry::TASK_COMPLETE_IF0, &[&task])
            })
        })?;
        Ok(outlined)
    }

    fn defer(&mut self, task: Value, dependences: List) -> Result<()> {
        match dependences {
            Some((count, list)) => {
                self.invoke(&entry::TASK_WITH_DEPS, &[&task, &count, &list, &0, &0])
            }
            None => self.invoke(&entry::TASK, &[&task]),
        }
    }

    /// Checks the clauses, and declares the body.
    pub(super) fn declare_task(&mut self, clauses: &Task, shape: &TaskShape) -> Result<Outlined> {
        self.expect_condition(clauses.condition)?;
        self.expect_condition(clauses.is_final)?;
        if let Some(priority) = clauses.priority {
            self.integer_type(priority, "priority")?;
        }
        if let Some(address) = clauses.event {
            self.expect(address, POINTER, "event's address")?;
        }
        // The runtime ignores the result, so that no body need have one.
        let signature = self.signature(&[I32, POINTER], &[]);
        self.declare_body(signature, Shape::Task(shape.clone()))
    }

    /// Declares the body, and returns it with a task that is ready to submit, and with the task
    /// that has the event: that one, or its stand-in.
    pub(super) fn allocate_task(
        &mut self,
        clauses: &Task,
        shape: &TaskShape,
        captures: &[Value],
    ) -> Result<(Outlined, Value, Value)> {
        let outlined = self.declare_task(clauses, shape)?;
        let priority = self.clause(clauses.priority, I32, "priority")?;
        let destructor = self.task_destructor(shape)?;

        let mut known = TaskFlags::empty();
        known.set(TaskFlags::TIED, !clauses.is_untied);
        known.set(TaskFlags::DESTRUCTOR, destructor.is_some());
        known.set(TaskFlags::PRIORITY, priority.is_some());
        known.set(TaskFlags::DETACHABLE, clauses.event.is_some());
        let mut flags = self.ins().iconst(I32, i64::from(known.bits()));
        if let Some(is_final) = clauses.is_final {
            let if_final = (self.ins()).iconst(I32, i64::from((known | TaskFlags::FINAL).bits()));
            flags = self.ins().select(is_final, if_final, flags);
        }
        let needs_stand_in = clauses.event.is_some() && !clauses.dependences.is_empty();
        let is_deferred = clauses.condition.filter(|_| needs_stand_in);
        if let Some(is_deferred) = is_deferred {
            let detachable = i64::from(TaskFlags::DETACHABLE.bits());
            let attached = self.ins().bxor_imm_u(flags, detachable);
            flags = self.ins().select(is_deferred, flags, attached);
        }
        let size = self.task_size(shape);
        let task = self.ask(&entry::TASK_ALLOC, &[&flags, &size, &0, &outlined.id()])?;

        if let Some(destructor) = destructor {
            let destructor = self.function_address(destructor);
            self.store(destructor, task, offset_of!(record::Task, destructor));
        }
        if let Some(priority) = priority {
            self.store(priority, task, offset_of!(record::Task, priority));
        }
        let event_owner = is_deferred.map_or(Ok(task), |it| self.stand_in_unless(it, task))?;
        if let Some(address) = clauses.event {
            let event = self.ask(&entry::TASK_ALLOW_COMPLETION_EVENT, &[&event_owner])?;
            self.store(event, address, 0);
        }
        self.fill_task(shape, task, captures)?;
        Ok((outlined, task, event_owner))
    }

    /// `task` if it is deferred, and otherwise a new one that is empty and detachable.
    fn stand_in_unless(&mut self, is_deferred: Value, task: Value) -> Result<Value> {
        let chosen = self.variable(POINTER, task);
        let is_undeferred = self.ins().icmp_imm_s(IntCC::Equal, is_deferred, 0);
        self.if_then(is_undeferred, |this| {
            let empty = this.helper("stand_in", [I32, POINTER], |_, _| Ok(()))?;
            let flags = (TaskFlags::TIED | TaskFlags::DETACHABLE).bits() as i32;
            let size = size_of::<record::Task>();
            let stand_in = this.ask(&entry::TASK_ALLOC, &[&flags, &size, &0, &empty])?;
            this.builder.def_var(chosen, stand_in);
            Ok(())
        })?;
        Ok(self.builder.use_var(chosen))
    }
}
