//! `lastprivate(conditional:)`: makes each assignment to the variable raise a flag, and gives teams
//! and tasks a place to agree on whose was the last.

use rustc_hash::FxHashSet;

use super::Chain;
use crate::ast::directive::{
    Atomic, AtomicOperation, Construct, Directive, DirectiveId, Distribute, For, Sharing, Task,
};
use crate::ast::{BinaryOp, ExprId, ExprKind, Node, StmtKind, Unit, VarId};
use crate::diagnostic::Checked;
use crate::openmp::check::Checker;
use crate::openmp::check::nesting::open_contents;
use crate::openmp::table::{ClauseName, DirectiveName};
use crate::sema::Sema;
use crate::source::Loc;
use crate::types::TypeId;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Assignment {
    Plain(ExprId),
    Atomic(DirectiveId),
}

/// The assignments that change a construct's copy of a variable, directly or through the clauses
/// of a construct inside it.
fn assignments(unit: &Unit, construct: &Construct, var: VarId) -> Vec<Assignment> {
    let items = |construct: &Construct| {
        let blocks = construct.blocks().into_iter();
        blocks.flat_map(|block| block.items).map(Node::Stmt)
    };
    let mut pending: Vec<Node> = items(construct).collect();
    let (mut found, mut seen) = (Vec::new(), FxHashSet::default());
    while let Some(node) = pending.pop() {
        unit.for_each_child(node, |child| pending.push(child));
        match node {
            Node::Expr(expr) => {
                let target = unit
                    .assigned_place(node)
                    .and_then(|place| unit.as_variable(place));
                if target == Some(var) {
                    found.push(Assignment::Plain(expr));
                }
            }
            Node::Stmt(stmt) => {
                if let StmtKind::Directive(id) = unit[stmt].kind
                    && !has_own_copy(&unit.directives[id], var)
                {
                    let construct = &unit.directives[id].construct;
                    pending.extend(items(construct));
                    if let Construct::Atomic(atomic) = construct
                        && !matches!(atomic.operation, AtomicOperation::Read)
                        && unit.as_variable(atomic.location) == Some(var)
                    {
                        found.push(Assignment::Atomic(id));
                    }
                }
            }
        }
    }
    found.retain(|&it| seen.insert(it));
    found
}

/// Whether what a leaf assigns to a variable stays inside that leaf.
fn has_own_copy(
    Directive {
        construct, sharing, ..
    }: &Directive,
    var: VarId,
) -> bool {
    match construct {
        Construct::Task(..) | Construct::Device(_) => {
            !sharing.shared.iter().any(|it| it.var == var)
        }
        _ if sharing.lastprivate.iter().any(|last| last.var == var) => false,
        _ => sharing.private.contains(&var) || sharing.firstprivate.contains(&var),
    }
}

pub fn flag_assignments(sema: &mut Sema, directive: &Directive) {
    for last in &directive.sharing.lastprivate {
        let Some(flag) = last.assigned else { continue };
        for assignment in assignments(&sema.unit, &directive.construct, last.var) {
            let place = sema.variable(flag, directive.loc);
            let one = sema.int(1, TypeId::INT, directive.loc);
            let raise = sema.assign(place, one, directive.loc);
            match assignment {
                Assignment::Plain(expr) => {
                    let moved = sema.unit.exprs.push(sema.unit[expr].clone());
                    sema.unit[expr].kind = ExprKind::Comma(raise, moved);
                }
                Assignment::Atomic(id) => follow_atomic_store(sema, id, raise),
            }
        }
    }
}

/// Has an `atomic` construct evaluate `effect` whenever it has stored.
fn follow_atomic_store(sema: &mut Sema, id: DirectiveId, effect: ExprId) {
    let Construct::Atomic(Atomic {
        operation, capture, ..
    }) = sema.unit.directives[id].construct
    else {
        return;
    };
    let mut effect = sema.evaluate(effect);
    if let AtomicOperation::Update {
        condition: Some(condition),
        ..
    } = operation
    {
        effect = sema.branch(condition, effect, None);
    }
    let items = [effect].into_iter().chain(capture).collect();
    let both = sema.sequence(items, sema.unit[effect].loc);
    if let Construct::Atomic(atomic) = &mut sema.unit.directives[id].construct {
        atomic.capture = Some(both);
    }
}

/// Declares [`latest`](crate::ast::directive::Lastprivate::latest) where all teams or tasks see it.
pub fn share_latest(
    sema: &mut Sema,
    omp: &mut Checker,
    chain: &mut Chain,
    construct: &mut Construct,
    sharing: &mut Sharing,
) -> Checked {
    use DirectiveName::{Distribute, Taskloop};
    let (header, loc) = (&chain.header, chain.header.loc);
    if !header.has_leaf(Distribute) && !header.has_leaf(Taskloop) {
        return Ok(());
    }
    let zero = sema.int(0, TypeId::ULONG, loc);
    let (mut declarations, mut resets) = (Vec::new(), Vec::new());
    for last in (sharing.lastprivate.iter_mut()).filter(|it| it.assigned.is_some()) {
        let latest = sema.declare_hidden(zero, &mut declarations);
        sema.unit[latest].is_address_taken = true;
        resets.push(sema.set(latest, zero));
        last.latest = Some(latest);
    }
    if declarations.is_empty() {
        return Ok(());
    }
    if header.leaves[0] == Distribute {
        if let Some(teams) = open_contents(omp) {
            teams.prelude.append(&mut declarations);
            // A lone team may run the loop again. Among several, that would be a race.
            let count = sema.call_routine("omp_get_num_teams", TypeId::INT, &[], loc);
            let one = sema.int(1, TypeId::INT, loc);
            let is_alone = sema.binary(BinaryOp::Equal, count, one, loc);
            let resets = sema.sequence(resets, loc);
            chain.prelude.push(sema.branch(is_alone, resets, None));
            return Ok(());
        }
        if header.has(ClauseName::DistSchedule) {
            let message = "'lastprivate(conditional:)' is not supported with 'dist_schedule' \
                           in another function than that of 'teams'";
            return Err(sema.fail(loc, message));
        }
        leave_to_first_team(sema, construct, loc);
    }
    if let Construct::Taskloop(taskloop) = construct
        && taskloop.nogroup
    {
        run_at_once(sema, &mut taskloop.task, loc);
    }
    chain.inner_prelude.append(&mut declarations);
    Ok(())
}

/// Teams share no memory that a function which they call could name.
fn leave_to_first_team(sema: &mut Sema, construct: &mut Construct, loc: Loc) {
    /// More iterations than can ever finish.
    const ENDLESS_CHUNK: i128 = 1 << 48;
    if let Construct::Distribute(Distribute { schedule, .. })
    | Construct::For(For {
        distributed: Some(schedule),
        ..
    }) = construct
    {
        schedule.chunk = Some(sema.int(ENDLESS_CHUNK, TypeId::LONG, loc));
    }
}

/// Tasks that nothing waits for must not outlast the frame that `latest` lies in.
fn run_at_once(sema: &mut Sema, task: &mut Task, loc: Loc) {
    let never = sema.int(0, TypeId::INT, loc);
    task.condition = Some(match task.condition {
        Some(stated) => sema.expr(ExprKind::Comma(stated, never), TypeId::INT, loc),
        None => never,
    });
}
