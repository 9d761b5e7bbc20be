//! Host directives, lowered onto the emitter.
//!
//! A leaf is lowered in two steps. Where it is met, its clauses and loop headers are evaluated to
//! plain values and places. Then, in the same function or in an outlined one, those become the
//! private copies and the loops. The emitter sees only values, addresses and trip counts.

mod allocate;
mod atomic;
mod cancel;
mod depend;
mod doacross;
mod iterate;
mod lastprivate;
mod loops;
mod nest;
mod outline;
mod range;
mod reduction;
mod sections;
mod serial;
mod sharing;
mod structured;
mod task;
mod team;

use cranelift_codegen::ir::Value;
use forklift_codegen::{Error, Location, Severity};

pub(super) use self::allocate::Cleanup;
use super::call::Argument;
use super::scope::Depth;
use super::{FunctionLowerer, Operand, UnitLowerer};
use crate::ast::directive::{ByDevice, Construct, DirectiveId, Extent};
use crate::ast::{ExprId, FunctionId};
use crate::source::Loc;

type Result<T = ()> = std::result::Result<T, Error>;

#[derive(Default)]
pub(super) struct UnitState {
    reducers: reduction::Callbacks,
    serial: serial::Clones,
}

#[derive(Default)]
pub(super) struct FunctionState {
    /// What this function was given, if it is an outlined body.
    captures: Vec<Value>,
    /// This function is the body of a `parallel`.
    is_team_body: bool,
    /// What becomes of the tasks that the code makes.
    tasks: serial::Tasks,
    /// The clean-ups that outlast the innermost worksharing construct.
    worksharing_depth: Depth,
    iteration: Option<doacross::Iteration>,
    /// What the `for` in the body of a `distribute parallel for` is to share out.
    team_share: Option<loops::TeamShare>,
}

impl UnitLowerer<'_> {
    fn is_tuned(&self) -> bool {
        !self.options.openmp_runtime_calls
    }

    fn choose<T>(&self, choice: ByDevice<T>) -> T {
        if self.offload.on_device() {
            choice.device
        } else {
            choice.host
        }
    }
}

impl FunctionLowerer<'_, '_> {
    pub(super) fn directive(&mut self, id: DirectiveId) -> Result {
        let directive = &self.unit.directives[id];
        let sharing = &directive.sharing;
        self.locate(directive.loc);
        match &directive.construct {
            Construct::Parallel(parallel) => self.parallel(parallel, sharing),
            Construct::Teams(teams) => self.teams(teams, sharing),
            Construct::For(each) => self.worksharing_loop(each, sharing),
            Construct::Distribute(each) => self.distribute(each, sharing),
            Construct::Simd(simd, nest) => self.simd(Some(*simd), nest, sharing),
            Construct::Transformed(nest) => self.simd(None, nest, sharing),
            &Construct::Sections {
                ref sections,
                nowait,
                cancellable,
            } => self.sections(sections, nowait, cancellable, sharing),
            &Construct::Single {
                body,
                ref copyprivate,
                nowait,
            } => self.single(body, copyprivate, nowait, sharing),
            &Construct::Scope { body, nowait } => self.scope(body, nowait, sharing),
            &Construct::Masked { body, filter } => self.masked(body, filter),
            &Construct::Critical { body, name, hint } => self.critical(body, name, hint),
            &Construct::Ordered {
                body,
                threads,
                simd,
            } => self.ordered(body, threads, simd),
            Construct::DoacrossSink(sinks) => self.doacross_sinks(sinks),
            Construct::DoacrossSource => self.omp().doacross_post(),
            Construct::Barrier => self.cancellable(|omp| omp.barrier()),
            Construct::Flush => self.omp().flush(),
            Construct::Atomic(atomic) => {
                self.atomic_construct(atomic);
                Ok(())
            }
            Construct::Task(task, body) => self.task(task, *body, sharing),
            Construct::Taskloop(taskloop) => self.taskloop(taskloop, sharing),
            Construct::Taskgroup(body) => self.taskgroup(*body, sharing),
            Construct::Taskwait {
                dependences,
                nowait,
            } => self.taskwait(dependences, *nowait),
            Construct::Taskyield if matches!(self.openmp.tasks, serial::Tasks::Blocks) => Ok(()),
            Construct::Taskyield => self.omp().taskyield(),
            Construct::Depobj(object, action) => self.depobj(*object, action),
            &Construct::Cancel { kind, condition } => self.cancel(kind, condition),
            &Construct::CancellationPoint(kind) => self.cancellation_point(kind),
            &Construct::Error { fatal, message } => self.runtime_error(fatal, message),
            &Construct::ByDevice(choice) => {
                self.statement(self.parent.choose(choice));
                Ok(())
            }
            Construct::Device(construct) => self.device_construct(id, construct),
        }
    }

    /// Says that the constructs that follow stand at `loc`.
    pub(super) fn locate(&mut self, loc: Loc) {
        self.set_loc(loc);
        let location = self.location(loc);
        self.omp().set_location(location);
    }

    pub(super) fn location(&self, loc: Loc) -> Location {
        let position = self.parent.sources.position(loc);
        let file = (self.parent.options.preprocessor.prefix_map).apply(position.file);
        let name = |function: FunctionId| self.parent.names.name(self.unit[function].name);
        let function = self.source.map(name).unwrap_or_default();
        Location::new(&file, &function, position.line, position.column)
    }

    /// The address and the size in bytes of a list item.
    pub(super) fn extent(&mut self, extent: Extent) -> (Value, Value) {
        (self.scalar(extent.begin), self.scalar(extent.bytes))
    }

    pub(super) fn scalar_clause(&mut self, clause: Option<ExprId>) -> Option<Value> {
        clause.map(|expr| self.scalar(expr))
    }

    pub(super) fn condition_clause(&mut self, clause: Option<ExprId>) -> Option<Value> {
        clause.map(|expr| self.truth(expr))
    }

    /// Runs `lower` in a scope of its own, which ends the private copies that it makes.
    pub(super) fn scoped<T>(&mut self, lower: impl FnOnce(&mut Self) -> T) -> T {
        let scope = self.open_scope();
        let result = lower(self);
        self.close_scope(scope);
        result
    }

    /// Runs the code of `lower` if the integer `condition` is not zero.
    pub(super) fn when(
        &mut self,
        condition: Value,
        lower: impl FnOnce(&mut Self) -> Result,
    ) -> Result {
        self.either(condition, lower, |_| Ok(()))
    }

    fn either(
        &mut self,
        condition: Value,
        then: impl FnOnce(&mut Self) -> Result,
        otherwise: impl FnOnce(&mut Self) -> Result,
    ) -> Result {
        let [yes, no, end] = [(); 3].map(|()| self.builder.create_block());
        self.branch_on(condition, yes, no);
        self.start_block(yes);
        then(self)?;
        self.jump(end, &[]);
        self.start_block(no);
        otherwise(self)?;
        self.fall_into(end);
        Ok(())
    }

    fn runtime_error(&mut self, is_fatal: bool, message: Option<ExprId>) -> Result {
        let message = self.scalar_clause(message).unwrap_or_else(|| self.word(0));
        let severity = if is_fatal {
            Severity::Fatal
        } else {
            Severity::Warning
        };
        self.omp().runtime_error(severity, message)
    }

    /// The function that the direct call `call` really goes to.
    pub(super) fn chosen_callee(&self, call: ExprId, callee: FunctionId) -> FunctionId {
        let variant = self.unit.directives.variants.get(&call);
        variant.map_or(callee, |&choice| self.parent.choose(choice))
    }

    /// The result of a direct call whose arguments are evaluated, if no ordinary call is needed.
    pub(super) fn replaced_call(
        &mut self,
        callee: FunctionId,
        arguments: &[Argument],
    ) -> Result<Option<Operand>> {
        if let Some(result) = self.call_clone(callee, arguments) {
            return Ok(Some(result));
        }
        Ok(self.team_query(callee)?.map(Operand::Scalar))
    }
}

/// Adds clauses to one of the emitter's builders.
pub(super) trait Clauses: Sized {
    /// Adds each of `clauses`, which are an `Option` if the directive takes at most one.
    fn given<T>(self, clauses: impl IntoIterator<Item = T>, add: impl Fn(Self, T) -> Self) -> Self {
        clauses.into_iter().fold(self, add)
    }

    fn flagged(self, is_set: bool, set: impl FnOnce(Self) -> Self) -> Self {
        if is_set { set(self) } else { self }
    }
}

impl<T> Clauses for T {}
