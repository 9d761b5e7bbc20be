//! Makes the node of one leaf that has a body.

use super::conditional::{flag_assignments, share_latest};
use super::device::device_leaf;
use super::induction::add_inductions;
use super::num_threads::size_team;
use super::split::listed_sharing;
use super::task_iteration::tasks_with_dependences;
use super::{Body, Chain};
use crate::ast::directive::{
    Construct, DependClause, Dependence, Directive, DistSchedule, Distribute, For, LoopNest,
    Ordering, Parallel, ScheduleKind, Sharing, Simd, Task, Taskloop, Teams,
};
use crate::ast::{BinaryOp, StmtId, VarId};
use crate::diagnostic::Checked;
use crate::openmp::check::Checker;
use crate::openmp::check::atomic::atomic_construct;
use crate::openmp::check::nesting::open_contents;
use crate::openmp::check::node::{add_node, plain_leaf};
use crate::openmp::header::clause::{Argument, Binding, Order};
use crate::openmp::header::{Header, Operand, find_argument};
use crate::openmp::table::{ClauseName, DirectiveName};
use crate::sema::Sema;
use crate::types::TypeId;

impl Chain {
    fn simd(&self) -> Option<Simd> {
        self.header.has_leaf(DirectiveName::Simd).then(|| Simd {
            safelen: self.header.number(ClauseName::Safelen),
            simdlen: self.header.number(ClauseName::Simdlen),
            condition: self.header.condition(DirectiveName::Simd),
            ordered: self.contents.has_ordered_simd,
        })
    }

    fn dist_schedule(&self) -> DistSchedule {
        find_argument!(self.header, Argument::DistSchedule(schedule) => schedule)
            .unwrap_or_default()
    }

    /// Whether a worksharing leaf needs no barrier of its own.
    fn nowait(&self, position: usize) -> bool {
        match position {
            0 => self.header.has(ClauseName::Nowait),
            _ => !self.contents.is_cancelled,
        }
    }

    /// Whether the first team runs all of a `loop` that is bound to teams. Only `teams` itself can
    /// combine the reductions of several.
    fn is_for_one_team(&self) -> bool {
        self.nodes.len() == 1 && self.header.has(ClauseName::Reduction)
    }

    fn worksharing_loop(&self, position: usize, nest: LoopNest) -> For {
        let header = &self.header;
        let is_distributed = header.has_leaf(DirectiveName::Distribute);
        let mut schedule =
            find_argument!(header, Argument::Schedule(schedule) => schedule).unwrap_or_default();
        let order = find_argument!(header, Argument::Order(order) => order);
        // Only a static schedule is reproducible, and only a second loop of the team could tell.
        if position == 0 && header.has(ClauseName::Order) && order != Some(Order::Unconstrained) {
            schedule.kind = ScheduleKind::Static;
        }
        For {
            nest,
            schedule,
            distributed: is_distributed.then(|| self.dist_schedule()),
            ordering: header.ordering(),
            simd: self.simd(),
            concurrent: header.is_concurrent(),
            nowait: self.nowait(position),
            cancellable: self.contents.is_cancelled,
        }
    }
}

pub fn make_leaf(
    sema: &mut Sema,
    omp: &mut Checker,
    chain: &mut Chain,
    position: usize,
    body: Body,
) -> Checked<StmtId> {
    if let (&Body::Statement(body), true) = (&body, chain.nodes[position].is_for_device()) {
        return device_leaf(sema, omp, chain, Some(body));
    }
    let counters: Vec<VarId> = match &body {
        Body::Loops(nest) => nest.loops.iter().map(|each| each.var).collect(),
        _ => Vec::new(),
    };
    let mut sharing = listed_sharing(sema, chain, position, &counters);
    let mut construct = match body {
        Body::Statement(body) => block_construct(sema, omp, chain, position, body, &mut sharing)?,
        Body::Loops(mut nest) => {
            add_inductions(sema, chain, &mut nest, &mut sharing)?;
            let mut construct = loop_construct(sema, chain, position, nest);
            share_latest(sema, omp, chain, &mut construct, &mut sharing)?;
            construct
        }
        Body::Sections(sections) => Construct::Sections {
            sections,
            nowait: chain.nowait(position),
            cancellable: chain.contents.is_cancelled,
        },
    };
    let mut items = Vec::new();
    if let Construct::Parallel(parallel) = &mut construct {
        size_team(sema, omp, &chain.header, parallel, &mut items)?;
    }
    let origin = chain.origin(position, &sema.unit);
    if position + 1 == chain.nodes.len()
        && !chain.contents.task_iterations.is_empty()
        && let Construct::Taskloop(taskloop) = construct
    {
        let directives = std::mem::take(&mut chain.contents.task_iterations);
        return tasks_with_dependences(sema, omp, taskloop, sharing, origin, directives);
    }
    let is_loop_over_teams = chain.binding == Some(Binding::Teams) && construct.nest().is_some();
    let loc = chain.header.loc;
    let directive = Directive {
        loc,
        construct,
        sharing,
    };
    flag_assignments(sema, &directive);
    let leaf = add_node(sema, omp, directive, origin);
    items.push(match is_loop_over_teams {
        true => team_for_loop(sema, omp, chain, leaf),
        false => leaf,
    });
    Ok(sema.sequence(items, loc))
}

fn block_construct(
    sema: &mut Sema,
    omp: &mut Checker,
    chain: &mut Chain,
    position: usize,
    body: StmtId,
    sharing: &mut Sharing,
) -> Checked<Construct> {
    let nowait = chain.nowait(position);
    let header = &mut chain.header;
    Ok(match chain.nodes[position] {
        DirectiveName::Parallel => Construct::Parallel(Parallel {
            body,
            condition: header.condition(DirectiveName::Parallel),
            num_threads: None,
            proc_bind: find_argument!(header, Argument::ProcBind(policy) => policy),
            copyin: assigned_variables(sema, header, ClauseName::Copyin),
            safesync: header.has(ClauseName::Safesync),
            cancellable: chain.contents.is_cancelled && position + 1 == chain.nodes.len(),
        }),
        DirectiveName::Teams => Construct::Teams(teams_construct(sema, chain, body)),
        DirectiveName::Single => Construct::Single {
            body,
            copyprivate: assigned_variables(sema, header, ClauseName::Copyprivate),
            nowait: nowait && !header.has(ClauseName::Copyprivate),
        },
        DirectiveName::Scope => Construct::Scope { body, nowait },
        DirectiveName::Masked | DirectiveName::Master => Construct::Masked {
            body,
            filter: header.expr(ClauseName::Filter),
        },
        DirectiveName::Critical => Construct::Critical {
            body,
            name: match header.operand {
                Operand::Name(name) => Some(name),
                _ => None,
            },
            hint: header.number(ClauseName::Hint).map(|hint| hint as u32),
        },
        DirectiveName::Ordered => {
            let simd = header.has(ClauseName::Simd);
            if let Some(contents) = open_contents(omp) {
                contents.has_ordered_simd |= simd;
                contents.has_ordered_block = true;
            }
            let threads = header.has(ClauseName::Threads) || !simd;
            Construct::Ordered {
                body,
                threads,
                simd,
            }
        }
        DirectiveName::Atomic => atomic_construct(sema, omp, header, body)?,
        DirectiveName::Task => {
            let mut task = task_clauses(sema, header, DirectiveName::Task);
            sharing.firstprivate.extend(task.detach);
            let body = make_transparent(sema, omp, header, &mut task, body);
            Construct::Task(task, body)
        }
        DirectiveName::Taskgroup | DirectiveName::Taskgraph => Construct::Taskgroup(body),
        name => return Err(sema.fail(header.loc, format!("'{name}' is not supported"))),
    })
}

fn loop_construct(
    sema: &mut Sema,
    chain: &mut Chain,
    position: usize,
    nest: LoopNest,
) -> Construct {
    let simd = chain.simd();
    match (chain.nodes[position], chain.binding) {
        (DirectiveName::For, _) | (_, Some(Binding::Parallel)) => {
            let mut each = chain.worksharing_loop(position, nest);
            // In blocks, each thread would wait for nearly all of the block before its own.
            if each.ordering == Ordering::Doacross && !each.schedule.is_stated {
                each.schedule.chunk = Some(sema.int(1, TypeId::LONG, chain.header.loc));
            }
            Construct::For(each)
        }
        (_, Some(Binding::Teams)) => Construct::For(For {
            distributed: (!chain.is_for_one_team()).then(DistSchedule::default),
            nowait: true,
            ..chain.worksharing_loop(position, nest)
        }),
        (DirectiveName::Simd | DirectiveName::Loop, _) => {
            Construct::Simd(simd.unwrap_or_default(), nest)
        }
        (DirectiveName::Distribute, _) => Construct::Distribute(Distribute {
            nest,
            schedule: chain.dist_schedule(),
            simd,
            concurrent: chain.header.is_concurrent(),
        }),
        (DirectiveName::Taskloop, _) => Construct::Taskloop(Taskloop {
            task: task_clauses(sema, &mut chain.header, DirectiveName::Taskloop),
            nest,
            split: find_argument!(chain.header, Argument::Split(split) => split),
            simd,
            nogroup: chain.header.has(ClauseName::Nogroup),
        }),
        _ => Construct::Transformed(nest),
    }
}

/// A `loop` that is bound to teams becomes `distribute parallel for`. This adds the `parallel`.
fn team_for_loop(sema: &mut Sema, omp: &mut Checker, chain: &Chain, body: StmtId) -> StmtId {
    let loc = chain.header.loc;
    let parallel = Construct::Parallel(Parallel {
        body,
        condition: None,
        num_threads: None,
        proc_bind: None,
        copyin: Vec::new(),
        safesync: false,
        cancellable: false,
    });
    let team = plain_leaf(sema, omp, DirectiveName::Parallel, parallel, loc);
    if !chain.is_for_one_team() {
        return team;
    }
    let number = sema.call_routine("omp_get_team_num", TypeId::INT, &[], loc);
    let zero = sema.int(0, TypeId::INT, loc);
    let is_first = sema.binary(BinaryOp::Equal, number, zero, loc);
    sema.branch(is_first, team, None)
}

fn teams_construct(sema: &mut Sema, chain: &mut Chain, body: StmtId) -> Teams {
    let (header, loc) = (&chain.header, chain.header.loc);
    let bounds = find_argument!(header, Argument::NumTeams { min, max } => (min, Some(max)));
    let (mut min_teams, mut max_teams) = bounds.unwrap_or_default();
    if let Some(condition) = header.condition(DirectiveName::Teams) {
        let condition = sema.hoist(condition, &mut chain.prelude);
        let one = sema.int(1, TypeId::INT, loc);
        let most = max_teams
            .unwrap_or_else(|| sema.call_routine("omp_get_max_teams", TypeId::INT, &[], loc));
        max_teams = Some(sema.conditional(condition, most, one, loc));
        min_teams = min_teams.map(|least| sema.conditional(condition, least, one, loc));
    }
    Teams {
        body,
        min_teams,
        max_teams,
        thread_limit: header.expr_for(ClauseName::ThreadLimit, DirectiveName::Teams),
    }
}

fn task_clauses(sema: &mut Sema, header: &mut Header, leaf: DirectiveName) -> Task {
    Task {
        condition: header.condition(leaf),
        final_if: header.expr(ClauseName::Final),
        priority: header.expr(ClauseName::Priority),
        untied: header.has(ClauseName::Untied),
        detach: assigned_variables(sema, header, ClauseName::Detach).pop(),
        dependences: take_dependences(header),
    }
}

/// libomp orders only siblings. So a task whose children must be ordered with its own siblings
/// waits for those children, and depends on everything.
fn make_transparent(
    sema: &mut Sema,
    omp: &mut Checker,
    header: &Header,
    task: &mut Task,
    body: StmtId,
) -> StmtId {
    const NOT_IMPEX: i128 = 0;
    let kind = header
        .expr(ClauseName::Transparent)
        .and_then(|it| sema.int_constant(it));
    if !header.has(ClauseName::Transparent) || kind == Some(NOT_IMPEX) {
        return body;
    }
    task.dependences.push(DependClause {
        iterators: Vec::new(),
        dependences: vec![Dependence::AllMemory],
    });
    plain_leaf(
        sema,
        omp,
        DirectiveName::Taskgroup,
        Construct::Taskgroup(body),
        header.loc,
    )
}

pub fn take_dependences(header: &mut Header) -> Vec<DependClause> {
    header.take_arguments(|argument| match argument {
        Argument::Depend(clause) => Ok(clause),
        other => Err(other),
    })
}

/// The list of a clause that writes its variables.
fn assigned_variables(sema: &mut Sema, header: &Header, clause: ClauseName) -> Vec<VarId> {
    let list: Vec<VarId> = header
        .variables(clause)
        .iter()
        .map(|named| named.var)
        .collect();
    for &var in &list {
        sema.unit[var].is_assigned = true;
    }
    list
}
