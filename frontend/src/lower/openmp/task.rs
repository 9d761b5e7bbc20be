//! `task`, `taskloop`, and waiting for tasks.

use cranelift_codegen::ir::{InstBuilder, Value};
use forklift_codegen::{self as omp, Body, LazyTask, Serial};

use super::iterate::Plan;
use super::outline::Loans;
use super::serial::{Tasking, Tasks};
use super::sharing::{Item, Originals, Reach};
use super::{Clauses, Result};
use crate::ast::directive::{
    Construct, DependClause, LoopNest, Sharing, Task, Taskloop, TaskloopSplit,
};
use crate::ast::{ExprKind, Node, StmtId, StmtKind, VarId};
use crate::lower::{FunctionLowerer, Operand, Place};

/// What a task takes from the code that makes it.
struct Inheritance {
    clauses: omp::Task,
    originals: Originals,
    /// The firstprivate variables that the emitter copies into the task.
    objects: Vec<VarId>,
    loans: Loans,
}

impl<'u> FunctionLowerer<'_, 'u> {
    pub(super) fn task(&mut self, task: &Task, body: StmtId, sharing: &Sharing) -> Result {
        let condition = self.condition_clause(task.condition);
        let is_deferred = match (self.openmp.tasks, condition) {
            (Tasks::Blocks, _) => return self.task_as_block(task, body, sharing),
            (Tasks::Lazy(maker), _) => {
                let is_wanted = maker.should_defer(&mut self.omp())?;
                let no = self.zero(self.type_of(is_wanted));
                condition.map_or(is_wanted, |it| self.builder.ins().select(it, is_wanted, no))
            }
            (_, Some(condition)) if self.is_unobservable(task, body, sharing) => condition,
            _ => return self.real_task(task, condition, body, sharing),
        };
        self.either(
            is_deferred,
            |this| this.real_task(task, None, body, sharing),
            |this| this.task_as_block(task, body, sharing),
        )
    }

    fn task_as_block(&mut self, task: &Task, body: StmtId, sharing: &Sharing) -> Result {
        let is_final = self.condition_clause(task.final_if);
        if let Some(priority) = task.priority {
            self.discard(priority);
        }
        self.scoped(|this| {
            this.privatise_here(sharing)?;
            let maker = match this.openmp.tasks {
                Tasks::Lazy(maker) if this.parent.tasking(body) != Tasking::None => maker,
                tasks => return this.task_body(body, tasks),
            };
            this.unless_final(is_final, body, |this| {
                let child = maker.begin_child(&mut this.omp())?;
                this.task_body(body, Tasks::Lazy(child))?;
                child.end(&mut this.omp())
            })
        })
    }

    /// One of the versions of a task's body.
    fn task_body(&mut self, body: StmtId, tasks: Tasks) -> Result {
        let outer = std::mem::replace(&mut self.openmp.tasks, tasks);
        self.with_own_labels(|this| this.statement(body));
        self.openmp.tasks = outer;
        Ok(())
    }

    /// Runs the serial version of `body` in a final task, and otherwise the code of `lower`.
    fn unless_final(
        &mut self,
        is_final: Option<Value>,
        body: StmtId,
        lower: impl FnOnce(&mut Self) -> Result,
    ) -> Result {
        match is_final {
            Some(it) => self.either(it, |this| this.task_body(body, Tasks::Blocks), lower),
            None => lower(self),
        }
    }

    fn real_task(
        &mut self,
        task: &Task,
        condition: Option<Value>,
        body: StmtId,
        sharing: &Sharing,
    ) -> Result {
        let tasking = match self.parent.is_tuned() {
            true => self.parent.tasking(body),
            false => Tasking::Unknown,
        };
        let dependences = self.dependences(&task.dependences)?;
        let Inheritance {
            clauses,
            originals,
            objects,
            loans,
        } = self.inheritance(task, condition, sharing);
        let clauses = clauses.given(dependences.items(), omp::Task::depend);
        let ticket = match self.openmp.tasks {
            Tasks::Lazy(maker) => Some(maker.ticket(&mut self.omp())?),
            _ => None,
        };
        let parcel = self.pack((originals, ticket));
        let outlined = self.omp().task(clauses, &parcel.captures)?;
        self.release_dependences(dependences)?;
        self.repay(loans);
        self.outline(outlined, parcel, |this, (originals, ticket), given| {
            let tasks = match ticket.is_some() || tasking == Tasking::Plain {
                true => Tasks::Lazy(LazyTask::enter(&mut this.omp(), ticket)?),
                false => Tasks::Real,
            };
            this.enter_task(sharing, &originals, &objects, given)?;
            let has_serial_form = matches!(tasking, Tasking::Plain | Tasking::Eager);
            let is_final = task.final_if.filter(|_| has_serial_form);
            let is_final = is_final.map(|_| this.omp().in_final()).transpose()?;
            this.unless_final(is_final, body, |this| this.task_body(body, tasks))
        });
        Ok(())
    }

    fn inheritance(
        &mut self,
        task: &Task,
        condition: Option<Value>,
        sharing: &Sharing,
    ) -> Inheritance {
        let mut clauses = omp::Task::new()
            .given(condition, omp::Task::condition)
            .given(self.condition_clause(task.final_if), omp::Task::final_if)
            .given(self.scalar_clause(task.priority), omp::Task::priority)
            .flagged(task.untied, omp::Task::untied);
        let (mut originals, mut loans) = self.captured_originals(sharing);
        // An event is only known once the task exists, so it is copied from memory too.
        let is_object = |item: &mut Item<Operand>| {
            matches!(item.what, Operand::Memory(_)) || task.detach == Some(item.var)
        };
        let objects = originals.firstprivate.extract_if(.., is_object);
        let objects: Vec<_> = objects.map(|item| item.var).collect();
        for &var in &objects {
            let place = self.variable_place(var);
            let place = self.lend(place, &mut loans);
            clauses = clauses.firstprivate(self.object(var, place));
            if task.detach == Some(var) {
                clauses = clauses.detach(self.address_of(place));
            }
        }
        Inheritance {
            clauses,
            originals,
            objects,
            loans,
        }
    }

    fn enter_task(
        &mut self,
        sharing: &Sharing,
        originals: &Originals,
        objects: &[VarId],
        given: &Body,
    ) -> Result {
        self.privatise(sharing, originals)?;
        for (&var, &address) in objects.iter().zip(given.firstprivates()) {
            let copy = Place::at(address, self.unit[var].ty);
            if originals.allocator(var).is_some() {
                let allocated = self.new_private(var, originals)?;
                self.assign(allocated, copy);
            } else {
                self.rebind(var, copy);
            }
        }
        (originals.in_reductions.iter()).try_for_each(|item| self.join_reduction(item).map(drop))
    }

    pub(super) fn taskloop(&mut self, taskloop: &'u Taskloop, sharing: &Sharing) -> Result {
        let Taskloop { task, nest, .. } = taskloop;
        let condition = self.condition_clause(task.condition);
        let simd = self.lockstep(taskloop.simd, false);
        let space = self.space(nest)?;
        let Inheritance {
            clauses,
            originals,
            objects,
            loans,
        } = self.inheritance(task, condition, sharing);
        let mut clauses = omp::Taskloop::new(space.shared_nest()?, clauses)
            .flagged(taskloop.nogroup, omp::Taskloop::nogroup);
        clauses = match taskloop.split {
            None => clauses,
            Some(TaskloopSplit::Grainsize { size, strict }) => {
                (clauses.grainsize(self.scalar(size))).flagged(strict, omp::Taskloop::strict)
            }
            Some(TaskloopSplit::NumTasks { count, strict }) => {
                (clauses.num_tasks(self.scalar(count))).flagged(strict, omp::Taskloop::strict)
            }
        };
        for item in &originals.reductions {
            let (reducer, address) = self.task_reduction(item)?;
            clauses = clauses.reduce(reducer, address);
        }
        let parcel = self.pack((originals, space));
        let outlined = self.omp().taskloop(clauses, &parcel.captures)?;
        self.repay(loans);
        self.outline(outlined, parcel, |this, (originals, space), given| {
            let depth = this.depth();
            this.enter_task(sharing, &originals, &objects, given)?;
            let mut serial = Serial::new(given.nest()?);
            let mut is_in_frame = originals.in_reductions.is_empty() && this.depth() == depth;
            for item in &originals.reductions {
                let item = this.join_reduction(item)?;
                if item.is_scalar() && this.stays_in_loop(item.clause.var, nest) {
                    serial = serial.reduce(this.private_reduction(&item, &originals)?);
                } else {
                    is_in_frame = false;
                }
            }
            let plan = Plan {
                nest,
                space,
                sharing,
                simd: simd.filter(|_| is_in_frame),
            };
            this.run_loop(plan, &originals, |this| this.omp().begin_serial(serial))
        });
        Ok(())
    }

    /// Whether no other task can ask the runtime for a variable by the address that it has in a
    /// loop.
    fn stays_in_loop(&self, var: VarId, nest: &LoopNest) -> bool {
        let unit = self.unit;
        let lets_out = |node| match node {
            Node::Stmt(stmt) => matches!(unit[stmt].kind, StmtKind::Directive(id)
                if !matches!(unit.directives[id].construct, Construct::Atomic(_))),
            Node::Expr(expr) => matches!(unit[expr].kind, ExprKind::AddressOf(place)
                if unit.root_variable(place) == Some(var)),
        };
        let mut statements = nest.blocks().into_iter().flat_map(|block| block.items);
        statements.all(|stmt| {
            unit.search(stmt, |node| lets_out(node).then_some(()))
                .is_none()
        })
    }

    pub(super) fn taskgroup(&mut self, body: StmtId, sharing: &Sharing) -> Result {
        match self.openmp.tasks {
            Tasks::Real => {}
            Tasks::Blocks => {
                self.statement(body);
                return Ok(());
            }
            Tasks::Lazy(task) => {
                let group = task.begin_taskgroup(&mut self.omp())?;
                self.statement(body);
                return group.end(&mut self.omp());
            }
        }
        let (originals, loans) = self.originals(sharing, Reach::Team);
        let mut clauses = omp::Taskgroup::new();
        for item in &originals.reductions {
            let (reducer, address) = self.task_reduction(item)?;
            clauses = clauses.reduce(reducer, address);
        }
        let region = self.omp().begin_taskgroup(clauses)?;
        self.finish_region(region, body)?;
        self.repay(loans);
        Ok(())
    }

    pub(super) fn taskwait(&mut self, clauses: &[DependClause], nowait: bool) -> Result {
        match self.openmp.tasks {
            Tasks::Real => {}
            Tasks::Blocks => return Ok(()),
            Tasks::Lazy(task) => return task.taskwait(&mut self.omp()),
        }
        if clauses.is_empty() {
            return self.omp().taskwait();
        }
        let dependences = self.dependences(clauses)?;
        let taskwait = omp::Taskwait::new()
            .given(dependences.items(), omp::Taskwait::depend)
            .flagged(nowait, omp::Taskwait::nowait);
        self.omp().taskwait_for(taskwait)?;
        self.release_dependences(dependences)
    }
}
