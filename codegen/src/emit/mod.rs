//! The emitter: OpenMP's constructs as CLIF, on the primitives of a [`Lowering`].
//!
//! [`OpenMp`] and [`FunctionState`] hold what lasts, and borrow nothing. An [`Emitter`] is a view
//! of both, of the host's builder and of its module; each construct's file adds its methods to it.
//! Every public method starts with `admit` or `close`, which check the call and set the construct
//! that errors name.

mod module;
mod region;

mod board;
mod check;
mod ir;
mod lowering;
mod runtime;

mod outline;
mod parallel;
mod parallel_for;
mod parent;
mod pinned;
mod share;

mod loops;
mod reduce;
mod tasks;

mod atomic;
mod barrier;
mod cancel;
mod failure;
mod memory;
mod object;
mod structured;

use cranelift_codegen::ir::Value;
use cranelift_frontend::FunctionBuilder;
use cranelift_module::Module;

pub use atomic::{Atomic, Order, Retry};
pub use cancel::{Cancel, Cleanup};
pub use loops::{Distribute, For, Loop, Nest, Scan, Schedule, Sections, Serial};
pub use lowering::Lowering;
pub use memory::ThreadPrivate;
pub use module::{Location, OpenMp};
pub use object::Object;
pub use outline::{Body, Outlined};
pub use parallel::{Parallel, ProcBind, Teams};
pub use parallel_for::{Finished, Iteration, ParallelFor};
pub use reduce::{Operator, Place, Reducer, Reduction};
pub use region::{FunctionState, Region};
pub use runtime::Severity;
pub use structured::{Scope, Single};
pub use tasks::{
    Dependence, DependenceKind, LazyGroup, LazyTask, Task, Taskgroup, Taskloop, Taskwait,
};

pub(crate) use ir::{Counted, POINTER, WORD};
pub(crate) use region::Token;
pub(crate) use runtime::Argument;

use crate::{Construct, Hints};

/// Emits OpenMP constructs at a `FunctionBuilder`'s current position.
///
/// It is a short-lived view from [`OpenMp::emitter`]: make one for each call, or keep one and
/// reach the builder through it. What it returns borrows nothing.
///
/// The emitter seals the blocks that it makes and no others, and may leave the builder in a new
/// block after any call. A construct's body may end in a block that is already terminated.
///
/// Addresses have the target's pointer type. Trip counts, indices, sizes and element counts are
/// `i64`. Conditions and other numbers may have any integer type, and are taken as signed.
///
/// - Run a loop on all cores: [`parallel_for`](Self::parallel_for)
/// - Start threads: [`parallel`](Self::parallel), [`teams`](Self::teams)
/// - Build their code: [`outline`](Self::outline), or [`enter`](Self::enter) and
///   [`leave`](Self::leave)
/// - Share out work: [`begin_for`](Self::begin_for), [`begin_sections`](Self::begin_sections),
///   [`begin_single`](Self::begin_single), [`begin_distribute`](Self::begin_distribute)
/// - Loop on one thread: [`begin_serial`](Self::begin_serial)
/// - Reduce: [`Reduction`], [`begin_scope`](Self::begin_scope),
///   [`in_reduction`](Self::in_reduction)
/// - Make tasks: [`task`](Self::task), [`taskloop`](Self::taskloop), [`taskwait`](Self::taskwait),
///   [`begin_taskgroup`](Self::begin_taskgroup)
/// - Synchronise: [`barrier`](Self::barrier), [`begin_critical`](Self::begin_critical),
///   [`begin_ordered`](Self::begin_ordered), [`doacross_wait`](Self::doacross_wait), [`Atomic`]
/// - Stop early: [`fail`](Self::fail), [`cancel`](Self::cancel),
///   [`begin_cleanup`](Self::begin_cleanup)
/// - Get storage: [`thread_private`](Self::thread_private), [`allocate`](Self::allocate)
pub struct Emitter<'a, 'f> {
    pub(crate) omp: &'a mut OpenMp,
    state: &'a mut FunctionState,
    pub(crate) builder: &'a mut FunctionBuilder<'f>,
    pub(crate) module: &'a mut dyn Module,
    hints: Option<&'a mut Hints>,
    /// What the current call emits, and where that stands in the source.
    construct: Construct,
    pub(crate) location: Location,
    /// The global thread id, if one is known to dominate the rest of the current call.
    gtid: Option<Value>,
}

impl OpenMp {
    /// Borrows all that it takes to emit into the function that `builder` is building.
    pub fn emitter<'a, 'f>(
        &'a mut self,
        state: &'a mut FunctionState,
        builder: &'a mut FunctionBuilder<'f>,
        module: &'a mut dyn Module,
    ) -> Emitter<'a, 'f> {
        Emitter {
            omp: self,
            state,
            builder,
            module,
            hints: None,
            construct: Construct::Query,
            location: Location::default(),
            gtid: None,
        }
    }
}

impl<'a, 'f> Emitter<'a, 'f> {
    /// Records in the function's `hints` what the constructs promise, for the optimiser.
    #[must_use]
    pub fn with_hints(mut self, hints: &'a mut Hints) -> Self {
        self.hints = Some(hints);
        self
    }

    /// Says where in the source the constructs that follow in this function come from.
    pub fn set_location(&mut self, location: Location) {
        self.state.location = location;
    }

    /// The builder, for the host's own instructions.
    pub fn builder(&mut self) -> &mut FunctionBuilder<'f> {
        self.builder
    }

    /// The builder and the module together, as declaring a callee or a data object needs them.
    pub fn parts(&mut self) -> (&mut FunctionBuilder<'f>, &mut dyn Module) {
        (self.builder, self.module)
    }

    fn is_tuned(&self) -> bool {
        self.omp.lowering == Lowering::Tuned
    }

    pub(crate) fn hint(&mut self, give: impl FnOnce(&mut Hints)) {
        if let Some(hints) = &mut self.hints {
            give(hints);
        }
    }
}

/// Defines methods of a clause struct that each set one field.
macro_rules! clauses {
    ($($(#[$doc:meta])* $name:ident($($value:ident: $ty:ty)?) => $field:ident = $set:expr;)*) => {$(
        $(#[$doc])*
        #[must_use]
        pub fn $name(mut self $(, $value: $ty)?) -> Self {
            self.$field = $set;
            self
        }
    )*};
}
pub(crate) use clauses;
