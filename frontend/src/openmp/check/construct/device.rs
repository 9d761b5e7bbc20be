//! Passes a device leaf to the offloading module, and puts the task that it needs around it.

use super::Chain;
use super::leaf::take_dependences;
use super::split::listed_sharing;
use super::standalone::wait_for_dependences;
use crate::ast::directive::{Construct, DependClause, Directive, Reduction, Sharing, Task};
use crate::ast::{Node, StmtId, StmtKind, Unit};
use crate::diagnostic::Checked;
use crate::openmp::check::Checker;
use crate::openmp::check::device::leaf::{Leaf, openmp_device_construct};
use crate::openmp::check::node::{add_leaf, plain_leaf};
use crate::openmp::check::sharing::DefaultSharing;
use crate::openmp::header::Header;
use crate::openmp::header::clause::Argument;
use crate::openmp::table::{ClauseName, DirectiveName};
use crate::sema::Sema;
use crate::types::TypeId;

/// The outermost leaf of a chain, if that is `target` or one of its kin.
pub fn device_leaf(
    sema: &mut Sema,
    omp: &mut Checker,
    chain: &mut Chain,
    mut body: Option<StmtId>,
) -> Checked<StmtId> {
    let (name, loc) = (chain.nodes[0], chain.header.loc);
    if name == DirectiveName::TargetData {
        (chain.prelude).extend(wait_for_dependences(sema, omp, &mut chain.header));
        let group = body.filter(|&it| {
            !chain.header.has(ClauseName::Nogroup) && defers_device_work(&sema.unit, it)
        });
        if let Some(inner) = group {
            let group = Construct::Taskgroup(inner);
            body = Some(plain_leaf(sema, omp, DirectiveName::Taskgroup, group, loc));
        }
    }
    let mut sharing = listed_sharing(sema, chain, 0, &[]);
    let in_reductions = std::mem::take(&mut sharing.in_reductions);
    let implied = chain.written_back().collect();
    let header = &mut chain.header;
    let dependences = take_dependences(header);
    let is_deferred = header.has(ClauseName::Nowait);
    let has_task = is_deferred || !dependences.is_empty() || !in_reductions.is_empty();
    let thread_limit = header.expr_for(ClauseName::ThreadLimit, name);
    let is_for_teams =
        thread_limit == header.expr_for(ClauseName::ThreadLimit, DirectiveName::Teams);
    let clauses = header.take_arguments(|argument| match argument {
        Argument::Device(clause) => Ok(clause),
        other => Err(other),
    });
    // What is mapped is first-private only in the inner leaves.
    if chain.nodes.len() > 1 {
        (sharing.firstprivate).retain(|&var| !clauses.iter().any(|it| it.maps(var)));
    }
    let device = openmp_device_construct(
        sema,
        omp,
        Leaf {
            name,
            loc,
            clauses,
            condition: header.condition(name),
            thread_limit: thread_limit.filter(|_| !is_for_teams),
            body,
            sharing: &sharing,
            implied,
            task_reduced: in_reductions.iter().map(|it| it.var).collect(),
            hoisted: has_task.then_some(&mut chain.prelude),
        },
    )?;
    let directive = Directive {
        loc,
        construct: Construct::Device(device),
        sharing,
    };
    let leaf = add_leaf(sema, omp, name, directive, DefaultSharing::Implicit);
    Ok(match has_task {
        true => device_task(sema, omp, header, leaf, dependences, in_reductions),
        false => leaf,
    })
}

/// The task around a device leaf, which is deferred only under `nowait`.
fn device_task(
    sema: &mut Sema,
    omp: &mut Checker,
    header: &Header,
    leaf: StmtId,
    dependences: Vec<DependClause>,
    in_reductions: Vec<Reduction>,
) -> StmtId {
    let loc = header.loc;
    let task = Task {
        condition: match header.has(ClauseName::Nowait) {
            true => header.expr(ClauseName::Nowait),
            false => Some(sema.int(0, TypeId::INT, loc)),
        },
        dependences,
        priority: header.expr(ClauseName::Priority),
        ..Task::default()
    };
    let directive = Directive {
        loc,
        construct: Construct::Task(task, leaf),
        sharing: Sharing {
            in_reductions,
            ..Sharing::default()
        },
    };
    add_leaf(
        sema,
        omp,
        DirectiveName::Task,
        directive,
        DefaultSharing::AroundDevice,
    )
}

/// Whether a statement holds a device construct that is a task, and so may outlast it.
fn defers_device_work(unit: &Unit, stmt: StmtId) -> bool {
    let construct_of = |node| match node {
        Node::Stmt(stmt) => match unit[stmt].kind {
            StmtKind::Directive(id) => Some(&unit.directives[id].construct),
            _ => None,
        },
        Node::Expr(_) => None,
    };
    let found = unit.search(stmt, |node| match construct_of(node)? {
        &Construct::Task(_, body) => {
            matches!(construct_of(body.into())?, Construct::Device(_)).then_some(())
        }
        _ => None,
    });
    found.is_some()
}
