//! The arguments of clauses, but for those that list data or dependences.

use super::{Doacross, Header, Named, ReductionModifier, find_argument};
use crate::ast::directive::{
    Allocation, DependClause, DependKind, DistSchedule, Ordering, ProcBind, Schedule, ScheduleKind,
    TaskloopSplit,
};
use crate::ast::{ExprId, MemoryOrder};
use crate::openmp::{ClauseName, DefaultSharing, DirectiveName, offload};
use crate::parse::{PResult, Parser};
use crate::source::Loc;
use crate::token::TokenKind;
use crate::types::TypeId;

#[derive(Debug)]
pub struct Clause {
    pub name: ClauseName,
    pub loc: Loc,
    pub argument: Argument,
}

#[derive(Debug)]
pub enum Argument {
    /// There is none, or it is a hint that was checked and dropped, or it went to the data items.
    None,
    Expr(ExprId),
    Number(u64),
    Variables(Vec<Named>),
    /// The condition, and the one leaf that it is for, if the clause names one.
    If(Option<DirectiveName>, ExprId),
    Default(DefaultSharing),
    ProcBind(ProcBind),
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
    Allocate(Allocation, Vec<Named>),
    Depend(DependClause),
    DependKind(DependKind),
    Doacross(Doacross),
    MemoryOrder(MemoryOrder),
    AtExecution(bool),
    Fatal(bool),
    Device(offload::Clause),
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

#[derive(Clone, Copy, PartialEq, Eq)]
enum ScheduleModifier {
    Monotonic(bool),
    Simd,
}

const DEFAULTS: &[(&str, DefaultSharing)] = &[
    ("shared", DefaultSharing::Shared),
    ("none", DefaultSharing::None),
    ("private", DefaultSharing::Private),
    ("firstprivate", DefaultSharing::Firstprivate),
];
const AFFINITY_POLICIES: &[(&str, ProcBind)] = &[
    ("primary", ProcBind::Primary),
    ("master", ProcBind::Primary),
    ("close", ProcBind::Close),
    ("spread", ProcBind::Spread),
];
const BINDINGS: &[(&str, Binding)] = &[
    ("teams", Binding::Teams),
    ("parallel", Binding::Parallel),
    ("thread", Binding::Thread),
];
const SCHEDULE_KINDS: &[(&str, ScheduleKind)] = &[
    ("static", ScheduleKind::Static),
    ("dynamic", ScheduleKind::Dynamic),
    ("guided", ScheduleKind::Guided),
    ("runtime", ScheduleKind::Runtime),
    ("auto", ScheduleKind::Auto),
];
const SCHEDULE_MODIFIERS: &[(&str, ScheduleModifier)] = &[
    ("monotonic", ScheduleModifier::Monotonic(true)),
    ("nonmonotonic", ScheduleModifier::Monotonic(false)),
    ("simd", ScheduleModifier::Simd),
];
const ORDER_MODIFIERS: &[(&str, Order)] = &[
    ("reproducible", Order::Reproducible),
    ("unconstrained", Order::Unconstrained),
];
/// A failed comparison only reads, so it takes the first three.
const MEMORY_ORDERS: &[(&str, MemoryOrder)] = &[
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

impl Parser<'_> {
    /// Parses what follows the name of a clause.
    pub(super) fn clause_argument(
        &mut self,
        name: ClauseName,
        loc: Loc,
        header: &mut Header,
    ) -> PResult<Argument> {
        use ClauseName::*;
        let first_leaf = header.leaves[0];
        if name.is_for_device() && first_leaf.is_for_device() {
            return Ok(Argument::Device(
                self.offload_clause(name, first_leaf, loc)?,
            ));
        }
        let is_bare = match name {
            AcqRel | Acquire | Capture | Compare | DynamicAllocators | Full | Mergeable
            | NoOpenmp | NoOpenmpRoutines | NoParallelism | Nogroup | Read | Relaxed | Release
            | ReverseOffload | SelfMaps | SeqCst | Simd | Threads | UnifiedAddress
            | UnifiedSharedMemory | Untied | Weak | Write => true,
            Update => first_leaf == DirectiveName::Atomic,
            Destroy | GraphReset | NoOpenmpConstructs | Nowait | Ordered | Partial | Safesync
            | Transparent => !self.at(TokenKind::LParen),
            _ => false,
        };
        if is_bare {
            return Ok(Argument::None);
        }
        self.in_parentheses(|parser| parser.parenthesised_argument(name, loc, header))
    }

    fn parenthesised_argument(
        &mut self,
        name: ClauseName,
        loc: Loc,
        header: &mut Header,
    ) -> PResult<Argument> {
        use ClauseName::*;
        let what = name.spelling();
        Ok(match name {
            Shared | Private | Firstprivate | Lastprivate | Linear | Reduction | InReduction
            | TaskReduction => {
                header.items.extend(self.data_items(name)?);
                Argument::None
            }
            Copyin | Copyprivate | Detach | IsDevicePtr | Nontemporal | Use => {
                Argument::Variables(self.variable_list()?)
            }
            Inclusive | Exclusive => Argument::Variables(self.scan_list()?),
            Aligned => self.aligned_argument()?,
            Allocate => self.allocate_argument()?,
            Allocator => Argument::Expr(self.allocator_argument()?),
            Align => Argument::Number(self.alignment_argument(what)?),
            Init => self.interop_init_argument()?,
            Destroy => Argument::Expr(self.list_item()?.place),

            If => self.if_argument(loc, header)?,
            Final | GraphReset | Holds | NoOpenmpConstructs | Nocontext | Novariants | Nowait => {
                Argument::Expr(self.condition_argument()?)
            }
            Device | Filter => Argument::Expr(self.integer_argument(TypeId::INT)?),
            GraphId | Transparent => Argument::Expr(self.integer_argument(TypeId::LONG)?),
            NumThreads | Safesync | ThreadLimit => {
                Argument::Expr(self.positive_argument(what, TypeId::INT)?)
            }
            Priority => self.priority_argument()?,
            NumTeams => self.num_teams_argument()?,
            Collapse | Ordered | Partial | Safelen | Simdlen => {
                Argument::Number(self.positive_constant(what)?)
            }
            Sizes => Argument::Sizes(
                self.comma_separated(|parser| parser.positive_argument(what, TypeId::LONG))?,
            ),
            Permutation => {
                Argument::Permutation(self.comma_separated(|p| p.positive_constant(what))?)
            }
            Hint => self.hint_argument()?,
            Message => self.message_argument()?,

            Default => Argument::Default(self.one_of("default", DEFAULTS)?),
            ProcBind => Argument::ProcBind(self.one_of("affinity policy", AFFINITY_POLICIES)?),
            Bind => Argument::Bind(self.one_of("binding", BINDINGS)?),
            Fail => Argument::MemoryOrder(self.one_of("order for 'fail'", &MEMORY_ORDERS[..3])?),
            AtomicDefaultMemOrder => Argument::MemoryOrder(self.memory_order_word()?),
            At => {
                let times = [("compilation", false), ("execution", true)];
                Argument::AtExecution(self.one_of("time", &times)?)
            }
            Severity => {
                Argument::Fatal(self.one_of("severity", &[("fatal", true), ("warning", false)])?)
            }
            Threadset => {
                self.one_of("thread set", &[("omp_team", ()), ("omp_pool", ())])?;
                Argument::None
            }
            Absent | Contains => {
                self.comma_separated(Self::leaf_name)?;
                Argument::None
            }

            Schedule => self.schedule_argument()?,
            DistSchedule => {
                self.one_of("'dist_schedule' kind", &[("static", ())])?;
                let chunk = self.chunk_size()?;
                Argument::DistSchedule(crate::ast::directive::DistSchedule { chunk })
            }
            Order => self.order_argument()?,
            Grainsize | NumTasks => self.split_argument(name)?,

            Depend if header.has_leaf(DirectiveName::Ordered) => self.doacross_argument(name)?,
            Doacross => self.doacross_argument(name)?,
            Depend => Argument::Depend(self.depend_argument()?),
            Update => Argument::DependKind(self.depend_kind()?),
            Affinity => self.affinity_argument()?,
            _ => return Err(self.fail(loc, format!("'{name}' is not expected here"))),
        })
    }

    /// `if([leaf :] condition)`
    fn if_argument(&mut self, loc: Loc, header: &Header) -> PResult<Argument> {
        let directive = header.name();
        let mut only = None;
        if self.colon_follows(0) {
            let leaf_loc = self.peek().loc;
            let leaf = self.leaf_name()?;
            if !header.has_leaf(leaf) || !leaf.allows(ClauseName::If) {
                let message = format!("'if' on '{directive}' cannot apply to '{leaf}'");
                return Err(self.fail(leaf_loc, message));
            }
            self.expect(TokenKind::Colon)?;
            only = Some(leaf);
        }
        let overlaps = |clause: &Clause| match clause.argument {
            Argument::If(other, _) => other.is_none() || only.is_none() || other == only,
            _ => false,
        };
        if header.clauses.iter().any(overlaps) {
            let message = format!("only one 'if' clause may apply to each part of '{directive}'");
            return Err(self.fail(loc, message));
        }
        Ok(Argument::If(only, self.condition_argument()?))
    }

    pub(in crate::openmp) fn memory_order_word(&mut self) -> PResult<MemoryOrder> {
        self.one_of("memory order", MEMORY_ORDERS)
    }

    fn priority_argument(&mut self) -> PResult<Argument> {
        let loc = self.peek().loc;
        let priority = self.integer_argument(TypeId::INT)?;
        if self.sema.int_constant(priority).is_some_and(|it| it < 0) {
            return Err(self.fail(loc, "'priority' cannot be negative"));
        }
        Ok(Argument::Expr(priority))
    }

    /// `num_teams([min :] max)`
    fn num_teams_argument(&mut self) -> PResult<Argument> {
        let loc = self.peek().loc;
        let first = self.positive_argument("num_teams", TypeId::INT)?;
        if !self.eat(TokenKind::Colon) {
            return Ok(Argument::NumTeams {
                min: None,
                max: first,
            });
        }
        let max = self.positive_argument("num_teams", TypeId::INT)?;
        if let (Some(low), Some(high)) =
            (self.sema.int_constant(first), self.sema.int_constant(max))
            && low > high
        {
            let message = format!("'num_teams' has the lower bound {low}, which is above {high}");
            return Err(self.fail(loc, message));
        }
        let min = Some(first);
        Ok(Argument::NumTeams { min, max })
    }

    fn hint_argument(&mut self) -> PResult<Argument> {
        /// The bits of `omp_sync_hint_t` that contradict each other.
        const OPPOSITES: [(u32, &str); 2] = [
            (0b0011, "contended and uncontended"),
            (0b1100, "speculative and nonspeculative"),
        ];
        let loc = self.peek().loc;
        let Ok(hint) = u32::try_from(self.constant_argument("hint")?) else {
            return Err(self.fail(loc, "'hint' is not a value of 'omp_sync_hint_t'"));
        };
        match OPPOSITES.iter().find(|(bits, _)| hint & bits == *bits) {
            Some((_, both)) => Err(self.fail(loc, format!("a 'hint' cannot be both {both}"))),
            None => Ok(Argument::Number(hint.into())),
        }
    }

    fn message_argument(&mut self) -> PResult<Argument> {
        let loc = self.peek().loc;
        let message = self.value_argument()?;
        let types = &self.sema.unit.types;
        let pointee = types.pointee(self.sema.unit[message].ty);
        if pointee.map(|ty| types.plain(ty)) != Some(TypeId::CHAR) {
            return Err(self.fail(loc, "'message' needs a string"));
        }
        Ok(Argument::Expr(message))
    }

    /// `schedule([modifier [, modifier] :] kind [, chunk])`
    fn schedule_argument(&mut self) -> PResult<Argument> {
        let loc = self.peek().loc;
        let mut schedule = Schedule::default();
        if self.colon_follows(0) {
            let modifier = |p: &mut Self| p.one_of("schedule modifier", SCHEDULE_MODIFIERS);
            for modifier in self.comma_separated(modifier)? {
                match modifier {
                    ScheduleModifier::Simd => schedule.simd = true,
                    ScheduleModifier::Monotonic(_) if schedule.monotonic.is_some() => {
                        let message = "'schedule' takes only one of 'monotonic' and 'nonmonotonic'";
                        return Err(self.fail(loc, message));
                    }
                    ScheduleModifier::Monotonic(is) => schedule.monotonic = Some(is),
                }
            }
            self.expect(TokenKind::Colon)?;
        }
        schedule.kind = self.one_of("schedule kind", SCHEDULE_KINDS)?;
        schedule.chunk = self.chunk_size()?;
        if schedule.chunk.is_some()
            && matches!(schedule.kind, ScheduleKind::Runtime | ScheduleKind::Auto)
        {
            let message = "the schedules 'runtime' and 'auto' take no chunk size";
            return Err(self.fail(loc, message));
        }
        Ok(Argument::Schedule(schedule))
    }

    fn chunk_size(&mut self) -> PResult<Option<ExprId>> {
        let is_given = self.eat(TokenKind::Comma);
        let chunk = is_given.then(|| self.positive_argument("chunk_size", TypeId::LONG));
        chunk.transpose()
    }

    /// `order([modifier :] concurrent)`
    fn order_argument(&mut self) -> PResult<Argument> {
        let mut argument = Argument::None;
        if self.colon_follows(0) {
            argument = Argument::Order(self.one_of("order modifier", ORDER_MODIFIERS)?);
            self.expect(TokenKind::Colon)?;
        }
        self.one_of("order", &[("concurrent", ())])?;
        Ok(argument)
    }

    /// `grainsize([strict :] size)` or `num_tasks([strict :] count)`
    fn split_argument(&mut self, name: ClauseName) -> PResult<Argument> {
        let strict = self.colon_follows(0);
        if strict {
            self.one_of("modifier", &[("strict", ())])?;
            self.expect(TokenKind::Colon)?;
        }
        let amount = self.positive_argument(name.spelling(), TypeId::LONG)?;
        Ok(Argument::Split(match name {
            ClauseName::Grainsize => TaskloopSplit::Grainsize {
                size: amount,
                strict,
            },
            _ => TaskloopSplit::NumTasks {
                count: amount,
                strict,
            },
        }))
    }

    /// `init([prefer_type(...),] type [, type] : variable)`
    fn interop_init_argument(&mut self) -> PResult<Argument> {
        self.comma_separated(|parser| {
            if parser.eat_word("prefer_type") {
                let preferences = |p: &mut Self| p.comma_separated(Self::value_argument);
                return parser.in_parentheses(preferences).map(drop);
            }
            parser.interop_type()
        })?;
        self.expect(TokenKind::Colon)?;
        Ok(Argument::Variables(self.variable_list()?))
    }

    pub(in crate::openmp) fn interop_type(&mut self) -> PResult<()> {
        self.one_of("interop type", &[("target", ()), ("targetsync", ())])
    }
}
