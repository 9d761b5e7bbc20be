//! Tasks that run at once, lowered as plain blocks.
//!
//! The runtime then sees no task, so child tasks, waits, nest locks and changed settings would
//! belong to the parent. That is only safe with proof over all the code that the task can reach.
//!
//! An undeferred task becomes a block if that code has no task at all. Inside a final task, where
//! no task is ever pending, all of them do, and each function that has any gets a *serial clone*.

use cranelift_module::{FuncId, Linkage, Module};
use forklift_codegen::Callee;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::ast::directive::{Construct, Directive, Sharing, Task};
use crate::ast::{ExprKind, FunctionId, Node, StmtId, StmtKind};
use crate::lower::call::{self, Argument};
use crate::lower::{FunctionLowerer, Operand, UnitLowerer};

/// Bounds the cost of a proof, and the code that one task can have cloned.
const MOST_FUNCTIONS: usize = 64;

/// Library functions that neither call back nor ask which task runs, beside those whose effects
/// the optimiser knows.
const INDIFFERENT: &[&str] = &[
    "__assert_fail",
    "abort",
    "abs",
    "fabs",
    "fabsf",
    "free",
    "labs",
    "omp_get_num_threads",
    "omp_get_thread_num",
    "omp_get_wtime",
    "printf",
    "realloc",
];

/// What some code may do, from the best to the worst.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Tasking {
    None,
    /// It makes and waits for plain tasks.
    Plain,
    Unknown,
}

/// What a statement does by itself, and the functions of this unit that it calls.
struct Summary {
    tasking: Tasking,
    callees: Vec<FunctionId>,
}

#[derive(Default)]
pub(super) struct Clones {
    summaries: FxHashMap<StmtId, Summary>,
    clones: FxHashMap<FunctionId, FuncId>,
}

fn is_plain(task: &Task, sharing: &Sharing) -> bool {
    task.detach.is_none() && sharing.in_reductions.is_empty()
}

impl UnitLowerer<'_> {
    /// What `root` and all that it calls may do.
    fn tasking(&mut self, root: StmtId) -> Tasking {
        let (mut worst, mut pending, mut seen) = (Tasking::None, vec![root], FxHashSet::default());
        while let Some(stmt) = pending.pop() {
            if !self.openmp.serial.summaries.contains_key(&stmt) {
                let summary = self.summarise(stmt);
                self.openmp.serial.summaries.insert(stmt, summary);
            }
            let summary = &self.openmp.serial.summaries[&stmt];
            worst = worst.max(summary.tasking);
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
        let (mut tasking, mut callees) = (Tasking::None, Vec::new());
        unit.search(root, |node| {
            tasking = tasking.max(match node {
                Node::Stmt(stmt) => match unit[stmt].kind {
                    StmtKind::Directive(id) => self.directive_tasking(&unit.directives[id]),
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
        Summary { tasking, callees }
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
            Construct::Task(task, _) if is_plain(task, sharing) => Tasking::Plain,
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

    fn serial_clone(&mut self, id: FunctionId) -> Option<FuncId> {
        if let Some(&clone) = self.openmp.serial.clones.get(&id) {
            return Some(clone);
        }
        let function = &self.unit[id];
        if self.tasking(function.body.as_ref()?.block) == Tasking::None {
            return None;
        }
        let name = format!("{}.serial", self.names.name(function.name));
        let signature = self.definition_convention(id).signature;
        let clone = (self.object).declare_function(&name, Linkage::Local, &signature);
        let clone = self.report(function.loc, clone)?;
        self.openmp.serial.clones.insert(id, clone);
        self.build_function(clone, Some(id), function.loc, |this| {
            this.openmp.is_serial = true;
            this.function_body(id);
            Ok(())
        });
        Some(clone)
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

    /// Whether `body` leads to tasks, all of which can be blocks when it runs in a final task.
    pub(super) fn has_serial_form(&mut self, body: StmtId) -> bool {
        self.parent.is_tuned() && self.parent.tasking(body) == Tasking::Plain
    }

    /// Calls the serial clone of `callee`, if it needs one.
    pub(super) fn call_serial_clone(
        &mut self,
        callee: FunctionId,
        arguments: &[Argument],
    ) -> Option<Operand> {
        let clone = self.parent.serial_clone(callee)?;
        let result = self.parent.result_type(self.unit[callee].ty);
        Some(self.emit_call(call::Callee::Direct(clone), result, arguments))
    }
}
