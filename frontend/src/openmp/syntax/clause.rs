//! The arguments of clauses, but for those that list data or dependences.

use super::argument::{
    alignment_argument, condition_argument, constant_argument, integer_argument, positive_argument,
    positive_constant, value_argument, variable_list,
};
use super::data::{aligned_argument, allocate_argument, allocator_argument, data_items, scan_list};
use super::depend::{affinity_argument, depend_argument, depend_kind, doacross_argument};
use super::device::clause::device_argument;
use super::header::leaf_name;
use super::induction::induction_items;
use super::item::list_item;
use super::transform::{apply_argument, counts_argument, looprange_argument};
use crate::ast::directive::{ProcBind, Schedule, ScheduleKind, TaskloopSplit};
use crate::ast::{ExprId, MemoryOrder};
use crate::openmp::check::clause::{
    check_hint, check_message, check_priority, check_switch, check_team_bounds,
};
use crate::openmp::check::sharing::DefaultSharing;
use crate::openmp::header::Header;
use crate::openmp::header::clause::{Argument, Binding, MEMORY_ORDERS, NumThreads, Order};
use crate::openmp::table::{ClauseName, DirectiveName};
use crate::parse::{PResult, Parser};
use crate::source::Loc;
use crate::token::TokenKind;
use crate::types::TypeId;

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

/// Parses what follows the name of a clause.
pub fn clause_argument(
    parser: &mut Parser,
    name: ClauseName,
    loc: Loc,
    header: &mut Header,
) -> PResult<Argument> {
    use ClauseName::*;
    let first_leaf = header.leaves[0];
    if name.is_for_device() && first_leaf.is_for_device() {
        return Ok(Argument::Device(device_argument(
            parser, name, first_leaf, loc,
        )?));
    }
    let is_switch = match name {
        AcqRel | Acquire | Capture | Compare | DynamicAllocators | Full | InitComplete
        | Mergeable | NoOpenmp | NoOpenmpRoutines | NoParallelism | Nogroup | Read | Relaxed
        | Release | ReverseOffload | SelfMaps | SeqCst | Simd | Threads | UnifiedAddress
        | UnifiedSharedMemory | Untied | Weak | Write => true,
        Update => first_leaf == DirectiveName::Atomic,
        _ => false,
    };
    let may_be_bare = is_switch
        || matches!(
            name,
            Destroy
                | GraphReset
                | NoOpenmpConstructs
                | Nowait
                | Ordered
                | Partial
                | Replayable
                | Safesync
                | Transparent
        );
    if may_be_bare && !parser.at(TokenKind::LParen) {
        return Ok(Argument::None);
    }
    if is_switch {
        let condition = parser.in_parentheses(condition_argument)?;
        return check_switch(&mut parser.sema, name, condition);
    }
    parser.in_parentheses(|parser| parenthesised_argument(parser, name, loc, header))
}

fn parenthesised_argument(
    parser: &mut Parser,
    name: ClauseName,
    loc: Loc,
    header: &mut Header,
) -> PResult<Argument> {
    use ClauseName::*;
    let what = name.spelling();
    Ok(match name {
        Shared | Private | Firstprivate | Lastprivate | Linear | Reduction | InReduction
        | TaskReduction => {
            header.items.extend(data_items(parser, name)?);
            Argument::None
        }
        Induction => {
            header.items.extend(induction_items(parser)?);
            Argument::None
        }
        Copyin | Copyprivate | Detach | IsDevicePtr | Nontemporal | Use => {
            Argument::Variables(variable_list(parser)?)
        }
        Inclusive | Exclusive => Argument::Variables(scan_list(parser)?),
        Aligned => aligned_argument(parser)?,
        Allocate => allocate_argument(parser)?,
        Allocator => Argument::Expr(allocator_argument(parser)?),
        Align => Argument::Number(alignment_argument(parser, what)?),
        Init => interop_init_argument(parser)?,
        Destroy => Argument::Expr(list_item(parser)?.place),

        If => if_argument(parser, header)?,
        Final | GraphReset | Holds | NoOpenmpConstructs | Nocontext | Novariants | Nowait
        | Replayable => Argument::Expr(condition_argument(parser)?),
        Device | Filter => Argument::Expr(integer_argument(parser, TypeId::INT)?),
        GraphId | Transparent => Argument::Expr(integer_argument(parser, TypeId::LONG)?),
        NumThreads => num_threads_argument(parser)?,
        Safesync | ThreadLimit => Argument::Expr(positive_argument(parser, what, TypeId::INT)?),
        Priority => priority_argument(parser)?,
        NumTeams => num_teams_argument(parser)?,
        Collapse | Ordered | Partial | Safelen | Simdlen => {
            Argument::Number(positive_constant(parser, what)?)
        }
        Sizes => Argument::Sizes(
            parser.comma_separated(|parser| positive_argument(parser, what, TypeId::LONG))?,
        ),
        Permutation => {
            Argument::Permutation(parser.comma_separated(|p| positive_constant(p, what))?)
        }
        Counts => counts_argument(parser)?,
        Looprange => looprange_argument(parser)?,
        Apply => Argument::Apply(apply_argument(parser, header.leaves[0])?),
        Hint => hint_argument(parser)?,
        Message => message_argument(parser)?,

        Default => default_argument(parser)?,
        ProcBind => Argument::ProcBind(parser.one_of("affinity policy", AFFINITY_POLICIES)?),
        Bind => Argument::Bind(parser.one_of("binding", BINDINGS)?),
        Fail => Argument::MemoryOrder(parser.one_of("order for 'fail'", &MEMORY_ORDERS[..3])?),
        AtomicDefaultMemOrder => Argument::MemoryOrder(memory_order_word(parser)?),
        At => {
            let times = [("compilation", false), ("execution", true)];
            Argument::AtExecution(parser.one_of("time", &times)?)
        }
        Severity => {
            Argument::Fatal(parser.one_of("severity", &[("fatal", true), ("warning", false)])?)
        }
        Threadset => {
            parser.one_of("thread set", &[("omp_team", ()), ("omp_pool", ())])?;
            Argument::None
        }
        Memscope => {
            parser.one_of(
                "memory scope",
                &[("all", ()), ("cgroup", ()), ("device", ())],
            )?;
            Argument::None
        }
        Absent | Contains => {
            parser.comma_separated(leaf_name)?;
            Argument::None
        }

        Schedule => schedule_argument(parser)?,
        DistSchedule => {
            parser.one_of("'dist_schedule' kind", &[("static", ())])?;
            let chunk = chunk_size(parser)?;
            Argument::DistSchedule(crate::ast::directive::DistSchedule {
                is_stated: true,
                chunk,
            })
        }
        Order => order_argument(parser)?,
        Grainsize | NumTasks => split_argument(parser, name)?,

        Depend if header.has_leaf(DirectiveName::Ordered) => doacross_argument(parser, name)?,
        Doacross => doacross_argument(parser, name)?,
        Depend => Argument::Depend(depend_argument(parser)?),
        Update => Argument::DependKind(depend_kind(parser)?),
        Affinity => affinity_argument(parser)?,
        _ => return Err(parser.fail(loc, format!("'{name}' is not expected here"))),
    })
}

/// The condition of `if`. A modifier that names one of the directive's leaves has been taken out.
fn if_argument(parser: &mut Parser, header: &Header) -> PResult<Argument> {
    if parser.colon_follows(0) {
        let (loc, leaf) = (parser.peek().loc, leaf_name(parser)?);
        return Err(parser.fail(
            loc,
            format!("'if' on '{}' cannot apply to '{leaf}'", header.name()),
        ));
    }
    Ok(Argument::Expr(condition_argument(parser)?))
}

pub fn memory_order_word(parser: &mut Parser) -> PResult<MemoryOrder> {
    parser.one_of("memory order", MEMORY_ORDERS)
}

fn default_argument(parser: &mut Parser) -> PResult<Argument> {
    let default = parser.one_of("default", DEFAULTS)?;
    if parser.eat(TokenKind::Colon) && !parser.eat_word("all") {
        return Err(parser.fail(
            parser.peek().loc,
            "a category in 'default' is not supported",
        ));
    }
    Ok(Argument::Default(default))
}

fn priority_argument(parser: &mut Parser) -> PResult<Argument> {
    let loc = parser.peek().loc;
    let priority = integer_argument(parser, TypeId::INT)?;
    check_priority(&mut parser.sema, priority, loc)
}

/// `num_threads([strict :] count [, count])`
fn num_threads_argument(parser: &mut Parser) -> PResult<Argument> {
    let (loc, is_strict) = (parser.peek().loc, parser.colon_follows(0));
    if is_strict {
        parser.one_of("modifier", &[("strict", ())])?;
        parser.expect(TokenKind::Colon)?;
    }
    let counts = parser.comma_separated(|it| positive_argument(it, "num_threads", TypeId::INT))?;
    // libomp's own lists would size the wrong teams whenever this one has a single thread.
    if counts.len() > 2 {
        return Err(parser.fail(
            loc,
            "more than two numbers in 'num_threads' are not supported",
        ));
    }
    Ok(Argument::NumThreads(NumThreads {
        count: counts[0],
        nested: counts.get(1).copied(),
        is_strict,
    }))
}

/// `num_teams([min :] max)`
fn num_teams_argument(parser: &mut Parser) -> PResult<Argument> {
    let loc = parser.peek().loc;
    let first = positive_argument(parser, "num_teams", TypeId::INT)?;
    if !parser.eat(TokenKind::Colon) {
        return Ok(Argument::NumTeams {
            min: None,
            max: first,
        });
    }
    let max = positive_argument(parser, "num_teams", TypeId::INT)?;
    check_team_bounds(&mut parser.sema, first, max, loc)
}

fn hint_argument(parser: &mut Parser) -> PResult<Argument> {
    let loc = parser.peek().loc;
    let hint = constant_argument(parser, "hint")?;
    check_hint(&mut parser.sema, hint, loc)
}

fn message_argument(parser: &mut Parser) -> PResult<Argument> {
    let loc = parser.peek().loc;
    let message = value_argument(parser)?;
    check_message(&mut parser.sema, message, loc)
}

/// `schedule([modifier [, modifier] :] kind [, chunk])`
fn schedule_argument(parser: &mut Parser) -> PResult<Argument> {
    let loc = parser.peek().loc;
    let mut schedule = Schedule {
        is_stated: true,
        ..Schedule::default()
    };
    if parser.colon_follows(0) {
        let modifier = |p: &mut Parser| p.one_of("schedule modifier", SCHEDULE_MODIFIERS);
        for modifier in parser.comma_separated(modifier)? {
            match modifier {
                ScheduleModifier::Simd => schedule.simd = true,
                ScheduleModifier::Monotonic(_) if schedule.monotonic.is_some() => {
                    let message = "'schedule' takes only one of 'monotonic' and 'nonmonotonic'";
                    return Err(parser.fail(loc, message));
                }
                ScheduleModifier::Monotonic(is) => schedule.monotonic = Some(is),
            }
        }
        parser.expect(TokenKind::Colon)?;
    }
    schedule.kind = parser.one_of("schedule kind", SCHEDULE_KINDS)?;
    schedule.chunk = chunk_size(parser)?;
    if schedule.chunk.is_some()
        && matches!(schedule.kind, ScheduleKind::Runtime | ScheduleKind::Auto)
    {
        let message = "the schedules 'runtime' and 'auto' take no chunk size";
        return Err(parser.fail(loc, message));
    }
    Ok(Argument::Schedule(schedule))
}

fn chunk_size(parser: &mut Parser) -> PResult<Option<ExprId>> {
    let is_given = parser.eat(TokenKind::Comma);
    let chunk = is_given.then(|| positive_argument(parser, "chunk_size", TypeId::LONG));
    chunk.transpose()
}

/// `order([modifier :] concurrent)`
fn order_argument(parser: &mut Parser) -> PResult<Argument> {
    let mut argument = Argument::None;
    if parser.colon_follows(0) {
        argument = Argument::Order(parser.one_of("order modifier", ORDER_MODIFIERS)?);
        parser.expect(TokenKind::Colon)?;
    }
    parser.one_of("order", &[("concurrent", ())])?;
    Ok(argument)
}

/// `grainsize([strict :] size)` or `num_tasks([strict :] count)`
fn split_argument(parser: &mut Parser, name: ClauseName) -> PResult<Argument> {
    let strict = parser.colon_follows(0);
    if strict {
        parser.one_of("modifier", &[("strict", ())])?;
        parser.expect(TokenKind::Colon)?;
    }
    let amount = positive_argument(parser, name.spelling(), TypeId::LONG)?;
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
fn interop_init_argument(parser: &mut Parser) -> PResult<Argument> {
    parser.comma_separated(|parser| {
        if parser.eat_word("prefer_type") {
            let preferences = |p: &mut Parser| p.comma_separated(value_argument);
            return parser.in_parentheses(preferences).map(drop);
        }
        interop_type(parser)
    })?;
    parser.expect(TokenKind::Colon)?;
    Ok(Argument::Variables(variable_list(parser)?))
}

fn interop_type(parser: &mut Parser) -> PResult<()> {
    parser.one_of("interop type", &[("target", ()), ("targetsync", ())])
}
