//! Directives as lowering sees them: checked, split into leaves, and with all sharing settled.
//!
//! Much of OpenMP never gets here. A combined directive is a chain of leaves, each the body of the
//! one before. `loop` has become the construct that its binding calls for, a metadirective the
//! variant that it selects, and `nothing` and `assume` their bodies.
//!
//! The expressions in a leaf's clauses and loop headers are evaluated once, where the leaf is met
//! and before it makes its private copies. One that belongs outside the whole combined directive
//! has been moved into a hidden variable.

pub mod device;
mod parts;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::ast::{ExprId, FunctionId, MemoryOrder, StmtId, VarId};
use crate::source::Loc;
use crate::symbol::Symbol;
use crate::types::TypeId;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct DirectiveId(u32);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ReducerId(u32);

/// Every directive of a unit, and what its declarative directives said.
#[derive(Debug, Default)]
pub struct Directives {
    leaves: Vec<Directive>,
    reducers: Vec<Reducer>,
    /// The local variables named by an `allocate` directive.
    pub allocated: FxHashMap<VarId, Allocation>,
    /// The calls that `declare variant` redirects, by call expression.
    pub variants: FxHashMap<ExprId, ByDevice<FunctionId>>,
    pub offload: device::Declarations,
    /// Where OpenACC's device constructs are, so that messages can speak its language.
    pub in_openacc: FxHashSet<Loc>,
}

impl Directives {
    pub fn add(&mut self, directive: Directive) -> DirectiveId {
        self.leaves.push(directive);
        DirectiveId(self.leaves.len() as u32 - 1)
    }

    pub fn add_reducer(&mut self, reducer: Reducer) -> ReducerId {
        self.reducers.push(reducer);
        ReducerId(self.reducers.len() as u32 - 1)
    }
}

impl std::ops::Index<DirectiveId> for Directives {
    type Output = Directive;

    fn index(&self, id: DirectiveId) -> &Directive {
        &self.leaves[id.0 as usize]
    }
}

impl std::ops::IndexMut<DirectiveId> for Directives {
    fn index_mut(&mut self, id: DirectiveId) -> &mut Directive {
        &mut self.leaves[id.0 as usize]
    }
}

impl std::ops::Index<ReducerId> for Directives {
    type Output = Reducer;

    fn index(&self, id: ReducerId) -> &Reducer {
        &self.reducers[id.0 as usize]
    }
}

/// A choice that stays open until the code is lowered for the host or for a device.
#[derive(Clone, Copy, Debug)]
pub struct ByDevice<T> {
    pub host: T,
    pub device: T,
}

impl<T> ByDevice<T> {
    pub fn both(value: T) -> Self
    where
        T: Copy,
    {
        Self {
            host: value,
            device: value,
        }
    }

    pub fn map<U>(self, mut convert: impl FnMut(T) -> U) -> ByDevice<U> {
        ByDevice {
            host: convert(self.host),
            device: convert(self.device),
        }
    }
}

/// One leaf.
#[derive(Debug)]
pub struct Directive {
    pub loc: Loc,
    pub construct: Construct,
    pub sharing: Sharing,
}

#[derive(Debug)]
pub enum Construct {
    Parallel(Parallel),
    Teams(Teams),
    For(For),
    Distribute(Distribute),
    Simd(Simd, LoopNest),
    /// Loop transformations that no other loop construct applies to.
    Transformed(LoopNest),
    Sections {
        sections: Vec<StmtId>,
        nowait: bool,
        cancellable: bool,
    },
    Single {
        body: StmtId,
        copyprivate: Vec<VarId>,
        nowait: bool,
    },
    Scope {
        body: StmtId,
        nowait: bool,
    },
    /// `masked`, or `master` if there is no filter.
    Masked {
        body: StmtId,
        filter: Option<ExprId>,
    },
    Critical {
        body: StmtId,
        name: Option<Symbol>,
        hint: Option<u32>,
    },
    Ordered {
        body: StmtId,
        threads: bool,
        simd: bool,
    },
    /// Waits for iterations, each given as what is added to the value of each loop variable.
    DoacrossSink(Vec<Sink>),
    DoacrossSource,
    Barrier,
    /// A full fence, which serves for every order and list.
    Flush,
    Atomic(Atomic),
    Task(Task, StmtId),
    Taskloop(Taskloop),
    /// Its `task_reduction` clauses are the sharing's `reductions`.
    Taskgroup(StmtId),
    Taskwait {
        dependences: Vec<DependClause>,
        nowait: bool,
    },
    Taskyield,
    /// The operand is the lvalue of type `omp_depend_t`.
    Depobj(ExprId, DepobjAction),
    Cancel {
        kind: CancelKind,
        condition: Option<ExprId>,
    },
    CancellationPoint(CancelKind),
    /// `error at(execution)`. The message is a `char` pointer.
    Error {
        fatal: bool,
        message: Option<ExprId>,
    },
    /// A metadirective that selects differently for the host and for a device.
    ByDevice(ByDevice<StmtId>),
    Device(device::Construct),
}

#[derive(Debug)]
pub struct Parallel {
    pub body: StmtId,
    pub condition: Option<ExprId>,
    /// An `int`.
    pub num_threads: Option<ExprId>,
    pub proc_bind: Option<ProcBind>,
    pub copyin: Vec<VarId>,
    /// `safesync`: its threads may wait for each other wherever they like.
    pub safesync: bool,
    /// Whether a `cancel parallel` is closely nested in it.
    pub cancellable: bool,
}

#[derive(Clone, Copy, Debug)]
pub enum ProcBind {
    Primary,
    Close,
    Spread,
}

/// Its expressions are `int`s.
#[derive(Debug)]
pub struct Teams {
    pub body: StmtId,
    pub min_teams: Option<ExprId>,
    pub max_teams: Option<ExprId>,
    pub thread_limit: Option<ExprId>,
}

/// `for` and `for simd`. `distribute parallel for` is a `parallel` around one that is distributed.
#[derive(Debug)]
pub struct For {
    pub nest: LoopNest,
    pub schedule: Schedule,
    pub distributed: Option<DistSchedule>,
    pub ordering: Ordering,
    pub simd: Option<Simd>,
    /// `order(concurrent)`.
    pub concurrent: bool,
    /// Also set where the barrier of the same combined directive's `parallel` follows at once.
    pub nowait: bool,
    pub cancellable: bool,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Schedule {
    /// Whether a clause gives it.
    pub is_stated: bool,
    pub kind: ScheduleKind,
    /// A `long`.
    pub chunk: Option<ExprId>,
    /// `monotonic` or `nonmonotonic`, if either is given.
    pub monotonic: Option<bool>,
    pub simd: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum ScheduleKind {
    #[default]
    Static,
    Dynamic,
    Guided,
    Runtime,
    Auto,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct DistSchedule {
    /// Whether a clause gives it.
    pub is_stated: bool,
    /// A `long`.
    pub chunk: Option<ExprId>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ordering {
    Unordered,
    /// `ordered`.
    Ordered,
    /// `ordered(n)`: every loop of the nest is a dimension.
    Doacross,
}

/// `distribute` and `distribute simd`.
#[derive(Debug)]
pub struct Distribute {
    pub nest: LoopNest,
    pub schedule: DistSchedule,
    pub simd: Option<Simd>,
    pub concurrent: bool,
}

/// What `simd` adds to a loop. On a composite directive, the other leaf holds the sharing.
#[derive(Clone, Copy, Debug, Default)]
pub struct Simd {
    pub safelen: Option<u64>,
    pub simdlen: Option<u64>,
    pub condition: Option<ExprId>,
    /// Whether an `ordered simd` in the body holds some of it to the order of the iterations.
    pub ordered: bool,
}

/// Canonical loops, in source order. Lowering makes each one's variable private by itself.
#[derive(Debug)]
pub struct LoopNest {
    pub loops: Vec<Loop>,
    /// Applied in this order, so the directive nearest to the loops comes first.
    pub transformations: Vec<Transformation>,
    /// How many loops, of those that the transformations leave, the construct shares out. The
    /// others run in order inside them. Zero for [`Construct::Transformed`].
    pub collapse: usize,
    pub body: LoopBody,
}

#[derive(Clone, Debug)]
pub struct Loop {
    pub loc: Loc,
    /// An integer or a pointer.
    pub var: VarId,
    /// The first value, of the variable's type.
    pub start: ExprId,
    /// What the variable is compared with, converted to the type in which they are compared.
    pub bound: ExprId,
    /// `!=` has become the strict test in the direction of the step.
    pub test: LoopTest,
    /// Whether the test was `!=` on an unsigned variable, which may wrap around on its way.
    pub wraps: bool,
    /// What each iteration adds, in elements for a pointer: a `long`. Only the bits of the
    /// variable's width count, and `test` tells the direction.
    pub step: ExprId,
    /// Whether `start` or `bound` reads the variable of an outer loop of this nest. Such a nest
    /// has no transformations, and its header expressions are evaluated many times.
    pub non_rectangular: bool,
    /// The intervening code before and after the next loop. It runs in every logical iteration.
    pub before: Vec<StmtId>,
    pub after: Vec<StmtId>,
}

/// The test, with the variable on the left.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LoopTest {
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
}

#[derive(Debug)]
pub struct Transformation {
    /// The way to the first loop that it applies to, after the earlier transformations: at each
    /// depth, the position in a sequence of loops. In a perfect nest all are zero.
    pub path: Vec<usize>,
    pub kind: TransformationKind,
}

#[derive(Debug)]
pub enum TransformationKind {
    /// Each size is a `long`.
    Tile(Vec<ExprId>),
    Stripe(Vec<ExprId>),
    /// The iterations of each part. One is `None`, and takes what the others leave.
    Split(Vec<Option<u64>>),
    /// Of this many loops that follow each other.
    Fuse(usize),
    /// Leaves a loop over groups of this many iterations, and a loop over one group.
    UnrollPartial(u32),
    /// `unroll full`, or `unroll` with no clause.
    Unroll {
        full: bool,
    },
    Reverse,
    /// For each new position, the zero-based old one, counted from the outermost.
    Interchange(Vec<usize>),
}

#[derive(Debug)]
pub enum LoopBody {
    /// The innermost loop's body. A `continue` in it ends the iteration.
    Plain(StmtId),
    /// The nests of the sequence that `fuse` applies to.
    Sequence(Vec<Branch>),
    /// A body that a `scan` directive splits. Every reduction of the construct is `inscan`.
    Scan {
        input: Vec<StmtId>,
        output: Vec<StmtId>,
        inclusive: bool,
    },
}

/// One body in a sequence of nests.
#[derive(Clone, Debug)]
pub struct Branch {
    /// The positions in [`LoopNest::loops`] of all the loops around it, outermost first.
    pub loops: Vec<usize>,
    pub body: StmtId,
}

#[derive(Debug)]
pub enum Sink {
    /// What is added to the value of each loop's variable.
    Offsets(Vec<i64>),
    /// `omp_cur_iteration - 1`.
    Previous,
}

#[derive(Debug, Default)]
pub struct Task {
    pub condition: Option<ExprId>,
    pub final_if: Option<ExprId>,
    /// An `int`.
    pub priority: Option<ExprId>,
    pub untied: bool,
    pub dependences: Vec<DependClause>,
    /// The event variable, which is also in the sharing's `firstprivate`.
    pub detach: Option<VarId>,
}

#[derive(Debug)]
pub struct Taskloop {
    pub task: Task,
    pub nest: LoopNest,
    pub split: Option<TaskloopSplit>,
    pub simd: Option<Simd>,
    pub nogroup: bool,
}

/// Its expressions are `long`s.
#[derive(Clone, Copy, Debug)]
pub enum TaskloopSplit {
    Grainsize { size: ExprId, strict: bool },
    NumTasks { count: ExprId, strict: bool },
}

#[derive(Debug)]
pub struct DependClause {
    /// The dependences hold for every combination of these.
    pub iterators: Vec<IteratorRange>,
    pub dependences: Vec<Dependence>,
}

/// `var = begin:end:step`, with `end` excluded. `begin` and `end` have the variable's type.
#[derive(Clone, Copy, Debug)]
pub struct IteratorRange {
    pub var: VarId,
    pub begin: ExprId,
    pub end: ExprId,
    /// A `long`.
    pub step: ExprId,
}

#[derive(Clone, Copy, Debug)]
pub enum Dependence {
    On(DependKind, Extent),
    AllMemory,
    /// An `omp_depend_t` value.
    Object(ExprId),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DependKind {
    In,
    Out,
    InOut,
    MutexInOutSet,
    InOutSet,
}

/// The storage of a variable, an element or an array section.
#[derive(Clone, Copy, Debug)]
pub struct Extent {
    /// A pointer to its first byte.
    pub begin: ExprId,
    /// A `size_t`.
    pub bytes: ExprId,
}

#[derive(Debug)]
pub enum DepobjAction {
    Init(DependClause),
    Update(DependKind),
    Destroy,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CancelKind {
    Parallel,
    For,
    Sections,
    Taskgroup,
}

/// Every form of `atomic`: run `setup`, do the operation on `location`, then run `capture`.
#[derive(Debug)]
pub struct Atomic {
    /// The lvalue `x`. It may be a bit-field.
    pub location: ExprId,
    /// At least as strong as a `fail` clause asks.
    pub order: MemoryOrder,
    /// Declares hidden variables that hold the operands, so that each is evaluated once.
    pub setup: Vec<StmtId>,
    /// A hidden variable of `x`'s type, which lowering declares: what the operation found there.
    pub old: VarId,
    pub operation: AtomicOperation,
    /// Assigns `v` and `r`, working them out from `old` and the operands.
    pub capture: Option<StmtId>,
}

/// Its expressions have no side effects, and the values have `x`'s type.
#[derive(Clone, Copy, Debug)]
pub enum AtomicOperation {
    Read,
    /// An exchange if there is a capture.
    Write(ExprId),
    /// An update that integer arithmetic in `x`'s own width gets right. Not `_Bool` or bit-fields.
    Fetch(FetchOperator, ExprId),
    /// Stores `value` if `condition` holds. Both read `old`, and may be evaluated many times.
    Update {
        condition: Option<ExprId>,
        value: ExprId,
    },
}

#[derive(Clone, Copy, Debug)]
pub enum FetchOperator {
    Add,
    Subtract,
    And,
    Or,
    Xor,
}

/// How a leaf treats the variables of the code around it, implicit choices included.
///
/// For a leaf that is outlined (`parallel`, `teams`, `task` and `taskloop`), the lists cover every
/// variable from outside that the body mentions, globals too but not thread-local ones, and the
/// length variables of all their types, as `firstprivate`.
///
/// A variable is marked as having its address taken if a task shares it and anything assigns it,
/// or if it is an atomic location, a dependence, or an item of a reduction that tasks take part in.
#[derive(Debug, Default)]
pub struct Sharing {
    pub shared: Vec<Shared>,
    pub private: Vec<VarId>,
    pub firstprivate: Vec<VarId>,
    /// A variable may be here and in `firstprivate`. A loop's own variable is here if its final
    /// value is wanted, whichever clause says so.
    pub lastprivate: Vec<Lastprivate>,
    /// Never a loop's own variable.
    pub linear: Vec<Linear>,
    pub reductions: Vec<Reduction>,
    pub in_reductions: Vec<Reduction>,
    /// How some of the private copies are allocated.
    pub allocations: Vec<(VarId, Allocation)>,
    /// A hidden `unsigned long`, which lowering declares and sets to each logical iteration.
    pub iteration: Option<VarId>,
}

#[derive(Clone, Copy, Debug)]
pub struct Shared {
    pub var: VarId,
    /// Whether the region may write it, by an assignment or through a clause of an inner leaf.
    pub written: bool,
}

#[derive(Clone, Copy, Debug)]
pub struct Lastprivate {
    pub var: VarId,
    /// For `conditional`: a hidden `int`, which lowering declares and which every assignment to
    /// the variable in the body sets to 1.
    pub assigned: Option<VarId>,
    /// For `conditional` among teams or tasks, which meet at no barrier: a hidden `unsigned long`
    /// that they share. It is one more than the iteration whose value the original has, or zero.
    pub latest: Option<VarId>,
}

impl Lastprivate {
    pub fn plain(var: VarId) -> Self {
        Self {
            var,
            assigned: None,
            latest: None,
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Linear {
    pub var: VarId,
    /// A `long`, in elements for a pointer.
    pub step: ExprId,
}

#[derive(Clone, Copy, Debug)]
pub struct Reduction {
    pub var: VarId,
    /// The part that is reduced, in the array `var` or behind the pointer `var`; else all of it.
    pub section: Option<Extent>,
    /// The type of what the operator combines, under all array types, without qualifiers.
    pub element: TypeId,
    pub operator: ReductionOperator,
    /// If each thread has its own `var`: the address of the one item that all are to update.
    pub original: Option<ExprId>,
    /// The `task` modifier.
    pub task: bool,
}

/// The built-in operators are for integers of up to 64 bits, `float` and `double`. On any other
/// type they are spelled out as a [`Reducer`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ReductionOperator {
    Add,
    Multiply,
    BitAnd,
    BitOr,
    BitXor,
    LogicalAnd,
    LogicalOr,
    Min,
    Max,
    Custom(ReducerId),
}

/// A `declare reduction` for one type. Lowering binds the four hidden variables to places.
#[derive(Debug)]
pub struct Reducer {
    pub loc: Loc,
    pub omp_out: VarId,
    pub omp_in: VarId,
    pub combiner: ExprId,
    pub omp_priv: VarId,
    pub omp_orig: VarId,
    /// Evaluated for its effect on `omp_priv`. Without one, a private copy starts as zeros.
    pub initializer: Option<ExprId>,
}

#[derive(Clone, Copy, Debug)]
pub struct Allocation {
    /// An `omp_allocator_handle_t`; the default allocator if there is none.
    pub allocator: Option<ExprId>,
    pub align: Option<u64>,
}
