//! The arguments of clauses.

use super::item::{Named, ReductionModifier};
use super::{Header, find_argument};
use crate::ast::directive::{
    Allocation, DependClause, DependKind, DistSchedule, Ordering, ProcBind, Schedule, TaskloopSplit,
};
use crate::ast::{ExprId, MemoryOrder};
use crate::openmp::check::device::clause::DeviceClause;
use crate::openmp::check::sharing::DefaultSharing;
use crate::openmp::table::{ClauseName, DirectiveName, LeafSet};
use crate::source::Loc;

#[derive(Debug)]
pub struct Clause {
    pub name: ClauseName,
    pub loc: Loc,
    pub leaves: LeafSet,
    pub argument: Argument,
}

#[derive(Debug)]
pub enum Argument {
    /// There is none, or it is a hint that was checked and dropped, or it went to the data items.
    None,
    /// That of a clause which its constant condition turns off, as in `untied(0)`.
    Off,
    Expr(ExprId),
    Number(u64),
    Variables(Vec<Named>),
    Default(DefaultSharing),
    ProcBind(ProcBind),
    NumThreads(NumThreads),
    NumTeams {
        min: Option<ExprId>,
        max: ExprId,
    },
    Schedule(Schedule),
    DistSchedule(DistSchedule),
    Order(Order),
    Bind(Binding),
    Split(TaskloopSplit),
    Sizes(Vec<ExprId>),
    /// One-based, as written.
    Permutation(Vec<u64>),
    /// Those of `split`, with `None` for `omp_fill`.
    Counts(Vec<Option<u64>>),
    /// The first loop is 1, as written.
    Looprange {
        first: u64,
        count: u64,
    },
    Apply(Apply),
    Allocate(Allocation, Vec<Named>),
    Depend(DependClause),
    DependKind(DependKind),
    Doacross(Doacross),
    MemoryOrder(MemoryOrder),
    AtExecution(bool),
    Fatal(bool),
    Device(DeviceClause),
}

#[derive(Clone, Copy, Debug)]
pub struct NumThreads {
    pub count: ExprId,
    /// The size of the teams that the region's threads make in turn.
    pub nested: Option<ExprId>,
    pub is_strict: bool,
}

/// The modifier of `order(concurrent)`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Order {
    Reproducible,
    Unconstrained,
}

/// The threads that share the iterations of a `loop`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Binding {
    Teams,
    Parallel,
    Thread,
}

/// A failed comparison only reads, so it takes the first three.
pub const MEMORY_ORDERS: &[(&str, MemoryOrder)] = &[
    ("seq_cst", MemoryOrder::SeqCst),
    ("acquire", MemoryOrder::Acquire),
    ("relaxed", MemoryOrder::Relaxed),
    ("acq_rel", MemoryOrder::AcqRel),
    ("release", MemoryOrder::Release),
];

impl Header {
    pub fn ordering(&self) -> Ordering {
        match self
            .find(ClauseName::Ordered)
            .map(|clause| &clause.argument)
        {
            None => Ordering::Unordered,
            Some(Argument::None) => Ordering::Ordered,
            Some(_) => Ordering::Doacross,
        }
    }

    /// Whether it is an `ordered` directive that waits for iterations or completes one.
    pub fn is_doacross(&self) -> bool {
        find_argument!(self, Argument::Doacross(_) => ()).is_some()
    }

    /// Whether its iterations may run in any order, and at once.
    pub fn is_concurrent(&self) -> bool {
        self.has(ClauseName::Order) || self.has_leaf(DirectiveName::Loop)
    }

    pub fn is_fatal(&self) -> bool {
        find_argument!(self, Argument::Fatal(is_fatal) => is_fatal).unwrap_or(true)
    }

    pub fn has_reduction(&self, modifier: ReductionModifier) -> bool {
        self.items
            .iter()
            .any(|item| item.reduction_modifier() == Some(modifier))
    }

    /// The order that a clause such as `seq_cst` asks for.
    pub fn memory_order(&self) -> Option<MemoryOrder> {
        self.clauses.iter().find_map(|clause| {
            let mut orders = MEMORY_ORDERS.iter();
            Some(orders.find(|row| row.0 == clause.name.spelling())?.1)
        })
    }
}

#[derive(Debug)]
pub enum Doacross {
    Source,
    Sink(Loc, Vec<SinkTerm>),
    /// `sink: omp_cur_iteration - 1`.
    SinkOnPrevious,
}

/// `variable + offset` in a sink vector.
#[derive(Clone, Copy, Debug)]
pub struct SinkTerm {
    pub variable: Named,
    pub offset: i64,
}

/// The directives that `apply` gives to the loops that a transformation generates.
#[derive(Debug)]
pub struct Apply {
    /// Which group of loops, as `intratile` is the second of `tile`.
    pub group: usize,
    /// For each directive, the position of its loop in the group, from 1. Else there is one for all.
    pub positions: Option<Vec<u64>>,
    pub directives: Vec<Header>,
}
