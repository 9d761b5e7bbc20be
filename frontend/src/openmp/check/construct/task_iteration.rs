//! A `taskloop` whose iterations have dependences. libomp's taskloops take none, so it becomes:
//!
//! ```text
//! for each chunk first..end of the logical iterations:
//!     task depend(iterator(k = first:end), kind: the address that iteration k names)
//!         for k in first..end: the body
//! ```
//!
//! An iteration whose `if` clause is false names a null address, which libomp skips.

use crate::ast::directive::{
    Construct, DependClause, Dependence, Directive, Extent, IteratorRange, Loop, LoopBody,
    LoopNest, Sharing, Taskloop, TaskloopSplit,
};
use crate::ast::{BinaryOp, ExprId, ExprKind, StmtId, StmtKind, VarId};
use crate::diagnostic::Checked;
use crate::openmp::check::Checker;
use crate::openmp::check::loops::check_plain_nest;
use crate::openmp::check::nesting::TaskIteration;
use crate::openmp::check::node::{add_leaf, add_node, counting_loop, serial_loop, with_copies};
use crate::openmp::check::sharing::{DefaultSharing, Origin};
use crate::openmp::table::DirectiveName;
use crate::sema::Sema;
use crate::types::TypeId;

/// One loop, whose header has been evaluated.
struct Counted {
    var: VarId,
    start: ExprId,
    step: ExprId,
    count: ExprId,
}

pub fn tasks_with_dependences(
    sema: &mut Sema,
    omp: &mut Checker,
    taskloop: Taskloop,
    mut sharing: Sharing,
    origin: Origin,
    directives: Vec<TaskIteration>,
) -> Checked<StmtId> {
    let Taskloop {
        mut task,
        nest,
        split,
        nogroup,
        ..
    } = taskloop;
    let (body, loc) = (
        check_task_iterations(sema, &nest, &sharing, &directives)?,
        nest.loops[0].loc,
    );
    let mut items = Vec::new();
    let loops: Vec<_> = nest
        .loops
        .into_iter()
        .map(|each| count_iterations(sema, omp, each, &mut items))
        .collect();
    for clause in [&mut task.condition, &mut task.final_if, &mut task.priority] {
        *clause = clause.map(|it| sema.hoist(it, &mut items));
    }
    let one = sema.int(1, TypeId::LONG, loc);
    let total = loops.iter().fold(one, |all, each| {
        sema.binary(BinaryOp::Multiply, all, each.count, loc)
    });

    let reductions = std::mem::take(&mut sharing.reductions);
    sharing.in_reductions.extend(&reductions);
    let chunks = for_each_chunk(sema, total, split, &mut items, |sema, first, end| {
        for directive in &directives {
            task.dependences.push(chunk_dependences(
                sema,
                omp,
                &loops,
                directive,
                [first, end],
            ));
        }
        let mut each = counting_loop(sema, first, end);
        each.before = set_variables(sema, &loops, each.var);
        let body = serial_loop(sema, omp, each, body, own_variables(&loops));
        let construct = Construct::Task(task, body);
        add_node(
            sema,
            omp,
            Directive {
                loc,
                construct,
                sharing,
            },
            origin,
        )
    });
    items.push(match nogroup {
        true => chunks,
        false => {
            let sharing = Sharing {
                reductions,
                ..Sharing::default()
            };
            let group = Directive {
                loc,
                construct: Construct::Taskgroup(chunks),
                sharing,
            };
            add_leaf(
                sema,
                omp,
                DirectiveName::Taskgroup,
                group,
                DefaultSharing::Implicit,
            )
        }
    });
    Ok(sema.sequence(items, loc))
}

/// Gives the body of the nest.
fn check_task_iterations(
    sema: &mut Sema,
    nest: &LoopNest,
    sharing: &Sharing,
    directives: &[TaskIteration],
) -> Checked<StmtId> {
    check_plain_nest(sema, nest, "'task_iteration'")?;
    let is_plain = nest.transformations.is_empty() && sharing.lastprivate.is_empty();
    let (&LoopBody::Plain(body), true) = (&nest.body, is_plain) else {
        let message = "'task_iteration' is not supported on transformed loops, or with a clause that copies out";
        return Err(sema.fail(directives[0].loc, message));
    };
    for TaskIteration {
        loc,
        condition,
        dependences,
    } in directives
    {
        let mut parts = Vec::from_iter(*condition);
        for clause in dependences {
            for dependence in &clause.dependences {
                match dependence {
                    Dependence::On(_, extent) if clause.iterators.is_empty() => {
                        parts.push(extent.begin)
                    }
                    _ => {
                        let message = "'iterator', 'depobj' and 'omp_all_memory' are not supported on 'task_iteration'";
                        return Err(sema.fail(*loc, message));
                    }
                }
            }
        }
        let unit = &sema.unit;
        let is_inner = |var| {
            unit.search(body, |node| {
                unit.declared_variable(node).filter(|&it| it == var)
            })
            .is_some()
        };
        if let Some((var, loc)) = parts.iter().find_map(|&part| unit.find_use(part, is_inner)) {
            let name = sema.variable_name(var);
            return Err(sema.fail(
                loc,
                format!("'{name}' does not exist yet when the task is made"),
            ));
        }
    }
    Ok(body)
}

/// Counts by running the loop empty, which costs less than its dependences will.
fn count_iterations(
    sema: &mut Sema,
    omp: &mut Checker,
    mut each: Loop,
    items: &mut Vec<StmtId>,
) -> Counted {
    (each.start, each.step) = (sema.hoist(each.start, items), sema.hoist(each.step, items));
    let Loop {
        var,
        start,
        step,
        loc,
        ..
    } = each;
    let zero = sema.int(0, TypeId::LONG, loc);
    let counter = sema.declare_hidden(zero, items);
    let counter = sema.variable(counter, loc);
    let increment = sema.step(BinaryOp::Add, counter, false, loc);
    let increment = sema.evaluate(increment);
    items.push(serial_loop(sema, omp, each, increment, Sharing::default()));
    Counted {
        var,
        start,
        step,
        count: sema.hoist(counter, items),
    }
}

/// A loop that runs the statement which `body` makes from each chunk's first iteration and end.
fn for_each_chunk(
    sema: &mut Sema,
    total: ExprId,
    split: Option<TaskloopSplit>,
    items: &mut Vec<StmtId>,
    body: impl FnOnce(&mut Sema, ExprId, ExprId) -> StmtId,
) -> StmtId {
    use BinaryOp::{Add, Divide, Less, Subtract};
    let loc = sema.unit[total].loc;
    let [zero, one] = [0, 1].map(|value| sema.int(value, TypeId::LONG, loc));
    let (tasks, fixed_size) = match split {
        None => (total, None),
        Some(TaskloopSplit::NumTasks { count, .. }) => (count, None),
        Some(TaskloopSplit::Grainsize { size, strict: true }) => {
            (total, Some(sema.hoist(size, items)))
        }
        Some(TaskloopSplit::Grainsize { size, .. }) => {
            (sema.binary(Divide, total, size, loc), None)
        }
    };
    let [next, tasks_left] = [zero, tasks].map(|it| sema.declare_hidden(it, items));
    let [next_value, tasks] = [next, tasks_left].map(|it| sema.read_variable(it, loc));
    let left = sema.binary(Subtract, total, next_value, loc);
    let fewer_tasks = sema.binary(Subtract, tasks, one, loc);
    let (is_cut, size) = match fixed_size {
        Some(size) => (sema.binary(Less, size, left, loc), size),
        None => {
            let rounded_up = sema.binary(Add, left, fewer_tasks, loc);
            (
                sema.binary(Less, one, tasks, loc),
                sema.binary(Divide, rounded_up, tasks, loc),
            )
        }
    };
    let size = sema.conditional(is_cut, size, left, loc);
    let end = sema.binary(Add, next_value, size, loc);
    let mut round = Vec::new();
    let [first, end] = [next_value, end].map(|it| sema.hoist(it, &mut round));
    round.extend([
        body(sema, first, end),
        sema.set(next, end),
        sema.set(tasks_left, fewer_tasks),
    ]);
    let (condition, body) = (
        sema.binary(Less, next_value, total, loc),
        sema.sequence(round, loc),
    );
    sema.stmt(StmtKind::While { condition, body }, loc)
}

fn own_variables(loops: &[Counted]) -> Sharing {
    Sharing {
        private: loops.iter().map(|each| each.var).collect(),
        ..Sharing::default()
    }
}

/// Gives the loops' variables their values in the logical iteration that `iteration` holds.
fn set_variables(sema: &mut Sema, loops: &[Counted], iteration: VarId) -> Vec<StmtId> {
    let loc = sema.unit[iteration].loc;
    let (mut rest, mut items) = (sema.read_variable(iteration, loc), Vec::new());
    for each in loops.iter().rev() {
        let index = sema.binary(BinaryOp::Remainder, rest, each.count, loc);
        rest = sema.binary(BinaryOp::Divide, rest, each.count, loc);
        let distance = sema.binary(BinaryOp::Multiply, index, each.step, loc);
        let value = sema.binary(BinaryOp::Add, each.start, distance, loc);
        items.push(sema.set(each.var, value));
    }
    items
}

/// What one directive says for all the iterations of a chunk.
fn chunk_dependences(
    sema: &mut Sema,
    omp: &mut Checker,
    loops: &[Counted],
    directive: &TaskIteration,
    [begin, end]: [ExprId; 2],
) -> DependClause {
    let loc = directive.loc;
    let (var, step) = (
        sema.declare_local(None, TypeId::LONG, loc),
        sema.int(1, TypeId::LONG, loc),
    );
    let mut dependences = Vec::new();
    for &dependence in directive.dependences.iter().flat_map(|it| &it.dependences) {
        let Dependence::On(kind, extent) = dependence else {
            continue;
        };
        let (null, mut items) = (sema.int(0, TypeId::VOID_POINTER, loc), Vec::new());
        let address = sema.declare_hidden(null, &mut items);
        let (mut inner, take) = (
            set_variables(sema, loops, var),
            sema.set(address, extent.begin),
        );
        inner.push(
            directive
                .condition
                .map_or(take, |it| sema.branch(it, take, None)),
        );
        let inner = sema.sequence(inner, loc);
        items.push(with_copies(sema, omp, inner, own_variables(loops)));
        let evaluation = ExprKind::Statements {
            items: items.into(),
            value: Some(sema.read_variable(address, loc)),
        };
        let begin = sema.expr(evaluation, TypeId::VOID_POINTER, loc);
        // Dependences match by their first byte alone.
        dependences.push(Dependence::On(
            kind,
            Extent {
                begin,
                bytes: sema.int(1, TypeId::ULONG, loc),
            },
        ));
    }
    DependClause {
        iterators: vec![IteratorRange {
            var,
            begin,
            end,
            step,
        }],
        dependences,
    }
}
