//! Tasks that run at once, lowered as plain blocks.
//!
//! The runtime then sees no task, so child tasks, waits, nest locks and changed settings would
//! belong to the parent. That is only safe with proof over all the code that the task can reach.
//!
//! An undeferred task becomes a block if that code has no task at all. Inside a final task, where
//! no task is ever pending, all of them do, and each function that has any gets a *serial clone*.
//! Inside any other task they are the emitter's lazy tasks, blocks unless the team needs work, and
//! each such function gets a *lazy clone*, which takes the running task as a last parameter.

use cranelift_module::{FuncId, Linkage, Module};
use forklift_codegen::{Callee, LazyTask};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::ast::directive::{Construct, Directive, Sharing, Task};
use crate::ast::{ExprKind, FunctionId, Node, StmtId, StmtKind};
use crate::lower::call::{self, Argument};
use crate::lower::{FunctionLowerer, Operand, UnitLowerer};
use crate::target::abi::{Convention, Extra};
use crate::types::TypeId;

/// Bounds the cost of a proof, and the code that one task can have cloned.
const MOST_FUNCTIONS: usize = 64;

/// A lazy task's body is lowered twice, so each level of tasks within tasks doubles the code.
const MOST_LAZY_NESTING: usize = 4;

/// Library functions that neither call back nor ask which task runs, beside those whose effects
/// the optimiser knows.
const INDIFFERENT: &[&str] = &[
    "__assert_fail",
    "abort",
    "abs",
    "exit",
    "fabs",
    "fabsf",
    "fprintf",
    "free",
    "labs",
    "llabs",
    "memcmp",
    "omp_get_num_threads",
    "omp_get_thread_num",
    "omp_get_wtime",
    "printf",
    "puts",
    "realloc",
    "strcmp",
    "strlen",
];

/// What becomes of the tasks that some code makes.
#[derive(Clone, Copy, Default)]
pub(super) enum Tasks {
    #[default]
    Real,
    /// The code runs inside a final task.
    Blocks,
    /// They are children of this task.
    Lazy(LazyTask),
}

/// What some code may do, from the best to the worst.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Tasking {
    None,
    /// It makes and waits for plain tasks.
    Plain,
    /// So it does, but inside a critical section, which a task that ran at once might wait for, or
    /// nested too deeply to be lazy.
    Eager,
    Unknown,
}

/// What a statement does by itself, and the functions of this unit that it calls.
struct Summary {
    tasking: Tasking,
    callees: Vec<FunctionId>,
    /// The bodies of its critical sections.
    exclusive: Vec<StmtId>,
}

#[derive(Default)]
pub(super) struct Clones {
    summaries: FxHashMap<StmtId, Summary>,
    /// By function, and by whether the clone is the lazy one.
    clones: FxHashMap<(FunctionId, bool), FuncId>,
}

fn is_plain(task: &Task, sharing: &Sharing) -> bool {
    task.detach.is_none() && sharing.in_reductions.is_empty()
}

impl UnitLowerer<'_> {
    /// What `root` and all that it calls may do.
    pub(super) fn tasking(&mut self, root: StmtId) -> Tasking {
        let mut exclusive = Vec::new();
        let tasking = self.reach(root, &mut exclusive);
        let has_tasks = |body| self.reach(body, &mut Vec::new()) != Tasking::None;
        match tasking {
            Tasking::Plain if exclusive.into_iter().any(has_tasks) => Tasking::Eager,
            _ => tasking,
        }
    }

    /// As `tasking`, but leaves the critical sections that it finds to the caller.
    fn reach(&mut self, root: StmtId, exclusive: &mut Vec<StmtId>) -> Tasking {
        let (mut worst, mut pending, mut seen) = (Tasking::None, vec![root], FxHashSet::default());
        while let Some(stmt) = pending.pop() {
            if !self.openmp.serial.summaries.contains_key(&stmt) {
                let summary = self.summarise(stmt);
                self.openmp.serial.summaries.insert(stmt, summary);
            }
            let summary = &self.openmp.serial.summaries[&stmt];
            worst = worst.max(summary.tasking);
            exclusive.extend(&summary.exclusive);
            let unseen = summary
                .callees
                .iter()
                .filter(|&&callee| seen.insert(callee));
            pending.extend(unseen.filter_map(|&id| Some(self.unit[id].body.as_ref()?.block)));
            if worst == Tasking::Unknown || seen.len() > MOST_FUNCTIONS {
                return Tasking::Unknown;
            }
        }
        worst
    }

    fn summarise(&self, root: StmtId) -> Summary {
        let unit = self.unit;
        let (mut tasking, mut callees, mut exclusive) = (Tasking::None, Vec::new(), Vec::new());
        unit.search(root, |node| {
            tasking = tasking.max(match node {
                Node::Stmt(stmt) => match unit[stmt].kind {
                    StmtKind::Directive(id) => {
                        if let Construct::Critical { body, .. } = unit.directives[id].construct {
                            exclusive.push(body);
                        }
                        self.directive_tasking(&unit.directives[id])
                    }
                    _ => Tasking::None,
                },
                Node::Expr(expr) => match unit[expr].kind {
                    ExprKind::Call { .. } if unit.directives.variants.contains_key(&expr) => {
                        Tasking::Unknown
                    }
                    ExprKind::Call { callee, .. } => match unit.direct_callee(callee) {
                        Some(id) if self.can_clone(id) => {
                            callees.push(id);
                            Tasking::None
                        }
                        Some(id) if self.is_indifferent(id) => Tasking::None,
                        _ => Tasking::Unknown,
                    },
                    _ => Tasking::None,
                },
            });
            (tasking == Tasking::Unknown).then_some(())
        });
        Summary {
            tasking,
            callees,
            exclusive,
        }
    }

    fn directive_tasking(
        &self,
        Directive {
            construct, sharing, ..
        }: &Directive,
    ) -> Tasking {
        // A block would not evaluate its dependences, and a user's combiner is out of sight.
        let has_hidden_code = !construct.depend_clauses().is_empty()
            || (sharing.reductions.iter()).any(|it| {
                matches!(
                    it.operator,
                    crate::ast::directive::ReductionOperator::Custom(_)
                )
            });
        match construct {
            _ if has_hidden_code => Tasking::Unknown,
            &Construct::Task(ref task, body) if is_plain(task, sharing) => {
                match self.nests_tasks(body, MOST_LAZY_NESTING) {
                    true => Tasking::Eager,
                    false => Tasking::Plain,
                }
            }
            Construct::Taskgroup(_) if sharing.reductions.is_empty() => Tasking::Plain,
            Construct::Taskwait { .. } | Construct::Taskyield => Tasking::Plain,
            Construct::Atomic(_)
            | Construct::Critical { .. }
            | Construct::Flush
            | Construct::Simd(..)
            | Construct::Transformed(_) => Tasking::None,
            _ => Tasking::Unknown,
        }
    }

    /// Whether `root` holds tasks that lie `depth` deep in each other.
    fn nests_tasks(&self, root: StmtId, depth: usize) -> bool {
        let unit = self.unit;
        let leads_deeper = |node| match node {
            Node::Stmt(stmt) => matches!(unit[stmt].kind, StmtKind::Directive(id)
                if matches!(unit.directives[id].construct, Construct::Task(_, body)
                    if self.nests_tasks(body, depth - 1))),
            Node::Expr(_) => false,
        };
        depth == 0 || (unit.search(root, |node| leads_deeper(node).then_some(()))).is_some()
    }

    /// Whether the body that we see is the one that runs, and an ordinary call reaches it.
    fn can_clone(&self, id: FunctionId) -> bool {
        let function = &self.unit[id];
        let signature = self.unit.types.signature(function.ty);
        self.symbols.is_defined_here(function)
            && !function.symbol.is_weak
            && (function.body.as_ref()).is_some_and(|it| !it.calls_setjmp && !it.has_unsupported)
            && signature.is_some_and(|it| it.has_prototype && !it.is_variadic)
    }

    fn is_indifferent(&self, id: FunctionId) -> bool {
        let function = &self.unit[id];
        let name = self.names.name(function.name);
        let is_known = match self.effects(id) {
            Callee::Unknown | Callee::NoReturn => INDIFFERENT.contains(&&*name),
            _ => !name.starts_with("omp_"),
        };
        is_known && function.body.is_none()
    }

    /// The clone of a function that a task's proof has reached, if it needs one.
    fn clone_of(&mut self, id: FunctionId, is_lazy: bool) -> Option<FuncId> {
        if let Some(&clone) = self.openmp.serial.clones.get(&(id, is_lazy)) {
            return Some(clone);
        }
        let function = &self.unit[id];
        if self.tasking(function.body.as_ref()?.block) == Tasking::None {
            return None;
        }
        let (role, convention) = match is_lazy {
            true => ("lazy", self.lazy_convention(id)),
            false => ("serial", self.definition_convention(id)),
        };
        let name = format!("{}.{role}", self.names.name(function.name));
        let clone = (self.object).declare_function(&name, Linkage::Local, &convention.signature);
        let clone = self.report(function.loc, clone)?;
        self.openmp.serial.clones.insert((id, is_lazy), clone);
        self.build_function(clone, Some(id), function.loc, |this| {
            this.openmp.tasks = match convention.arguments.last().filter(|_| is_lazy) {
                Some(passing) => {
                    let incoming = this.parameters();
                    let task = this.receive_argument(passing, TypeId::VOID_POINTER, &incoming);
                    Tasks::Lazy(LazyTask::at(task.scalar()))
                }
                None => Tasks::Blocks,
            };
            this.function_body(id);
            Ok(())
        });
        Some(clone)
    }

    /// A last argument moves none of the others.
    fn lazy_convention(&mut self, id: FunctionId) -> Convention {
        let (unit, result) = (self.unit, self.result_type(self.unit[id].ty));
        let parameters = unit[id].body.iter().flat_map(|body| &body.parameters);
        let types = parameters.map(|&var| unit[var].ty);
        self.convention(result, types.chain([TypeId::VOID_POINTER]), Extra::Nothing)
    }
}

impl FunctionLowerer<'_, '_> {
    /// Whether nothing can tell an undeferred task from a block.
    pub(super) fn is_unobservable(&mut self, task: &Task, body: StmtId, sharing: &Sharing) -> bool {
        self.parent.is_tuned()
            && is_plain(task, sharing)
            && task.dependences.is_empty()
            && self.parent.tasking(body) == Tasking::None
    }

    /// Calls the clone of `callee` that suits the current code, if it needs one.
    pub(super) fn call_clone(
        &mut self,
        callee: FunctionId,
        arguments: &[Argument],
    ) -> Option<Operand> {
        let task = match self.openmp.tasks {
            Tasks::Real => return None,
            Tasks::Blocks => None,
            Tasks::Lazy(task) => Some(Argument::scalar(task.address(), TypeId::VOID_POINTER)),
        };
        let clone = self.parent.clone_of(callee, task.is_some())?;
        let result = self.parent.result_type(self.unit[callee].ty);
        let arguments = [arguments, task.as_slice()].concat();
        Some(self.emit_call(call::Callee::Direct(clone), result, &arguments))
    }
}
