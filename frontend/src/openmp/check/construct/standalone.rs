//! The directives that are statements by themselves.

use super::Chain;
use super::clauses::check_clauses;
use super::device::device_leaf;
use super::leaf::take_dependences;
use crate::ast::directive::{Construct, DependKind, Dependence, DepobjAction, Sink};
use crate::ast::{ExprId, StmtId};
use crate::diagnostic::Checked;
use crate::openmp::check::Checker;
use crate::openmp::check::argument::is_omp_type;
use crate::openmp::check::nesting::{Contents, Scan, TaskIteration, check_nesting, open_contents};
use crate::openmp::check::node::plain_leaf;
use crate::openmp::header::clause::{Argument, Doacross};
use crate::openmp::header::{Header, Operand, find_argument};
use crate::openmp::table::{ClauseName, DirectiveName};
use crate::sema::Sema;
use crate::types::TypeId;

pub fn standalone(sema: &mut Sema, omp: &mut Checker, mut header: Header) -> Checked<StmtId> {
    check_clauses(sema, omp, &header)?;
    check_nesting(sema, omp, &header)?;
    let (name, loc) = (header.leaves[0], header.loc);
    let construct = match (name, header.operand) {
        _ if name.is_for_device() => {
            let mut chain = Chain::new(header, None, Contents::default());
            let leaf = device_leaf(sema, omp, &mut chain, None)?;
            chain.prelude.push(leaf);
            return Ok(sema.sequence(chain.prelude, loc));
        }
        (DirectiveName::Scan, _) => return scan_directive(sema, omp, &header),
        (DirectiveName::TaskIteration, _) => {
            let (condition, dependences) = (header.condition(name), take_dependences(&mut header));
            if let Some(taskloop) = open_contents(omp).filter(|_| !dependences.is_empty()) {
                taskloop.task_iterations.push(TaskIteration {
                    loc,
                    condition,
                    dependences,
                });
            }
            return Ok(sema.sequence(Vec::new(), loc));
        }
        (DirectiveName::Interop, _) => return interop(sema, omp, header),
        (DirectiveName::Barrier, _) => Construct::Barrier,
        (DirectiveName::Taskyield, _) => Construct::Taskyield,
        (DirectiveName::Taskwait, _) => taskwait(sema, &mut header)?,
        (DirectiveName::Ordered, _) => doacross(sema, omp, &mut header)?,
        (DirectiveName::Flush, Operand::List) if header.memory_order().is_some() => {
            return Err(sema.fail(loc, "'flush' takes a memory order or a list, not both"));
        }
        (DirectiveName::Flush, _) => Construct::Flush,
        (_, Operand::Object(object)) => {
            Construct::Depobj(object, depobj_action(sema, &mut header, object)?)
        }
        (_, Operand::Cancelled(kind)) => {
            if let Some(contents) = open_contents(omp) {
                contents.is_cancelled = true;
            }
            let condition = header.condition(name);
            match name {
                DirectiveName::Cancel => Construct::Cancel { kind, condition },
                _ => Construct::CancellationPoint(kind),
            }
        }
        _ => Construct::Error {
            fatal: header.is_fatal(),
            message: header.expr(ClauseName::Message),
        },
    };
    Ok(plain_leaf(sema, omp, name, construct, loc))
}

fn scan_directive(sema: &mut Sema, omp: &mut Checker, header: &Header) -> Checked<StmtId> {
    let inclusive = header.has(ClauseName::Inclusive);
    let marker = sema.sequence(Vec::new(), header.loc);
    if header.has(ClauseName::InitComplete) {
        return match open_contents(omp).and_then(|it| it.init_complete.replace(marker)) {
            Some(_) => Err(sema.fail(header.loc, "a loop can have only one 'scan init_complete'")),
            None => Ok(marker),
        };
    }
    let scan = Scan {
        loc: header.loc,
        marker,
        inclusive,
        list: header.variables(if inclusive {
            ClauseName::Inclusive
        } else {
            ClauseName::Exclusive
        }),
    };
    match open_contents(omp).and_then(|contents| contents.scan.replace(scan)) {
        Some(_) => Err(sema.fail(header.loc, "a loop can have only one 'scan' directive")),
        None => Ok(marker),
    }
}

fn taskwait(sema: &mut Sema, header: &mut Header) -> Checked<Construct> {
    let dependences = take_dependences(header);
    let nowait = header.has(ClauseName::Nowait);
    let is_exclusive = |it: &Dependence| matches!(it, Dependence::On(DependKind::MutexInOutSet, _));
    let problem = if dependences
        .iter()
        .flat_map(|it| &it.dependences)
        .any(is_exclusive)
    {
        "'taskwait' cannot depend with 'mutexinoutset'"
    } else if nowait && dependences.is_empty() {
        "'taskwait' takes 'nowait' only together with 'depend'"
    } else if header.expr(ClauseName::Nowait).is_some() {
        "the condition of 'nowait' on 'taskwait' must be a constant"
    } else {
        return Ok(Construct::Taskwait {
            dependences,
            nowait,
        });
    };
    Err(sema.fail(header.loc, problem))
}

fn doacross(sema: &mut Sema, omp: &mut Checker, header: &mut Header) -> Checked<Construct> {
    let clauses = header.take_arguments(|argument| match argument {
        Argument::Doacross(clause) => Ok(clause),
        other => Err(other),
    });
    if let Some(contents) = open_contents(omp) {
        contents.has_doacross = true;
    }
    if let [Doacross::Source] = clauses[..] {
        return Ok(Construct::DoacrossSource);
    }
    let mut sinks = Vec::new();
    for clause in clauses {
        sinks.push(match clause {
            Doacross::Source => {
                return Err(sema.fail(
                    header.loc,
                    "'source' must be the only clause of its 'ordered'",
                ));
            }
            Doacross::SinkOnPrevious => Sink::Previous,
            Doacross::Sink(loc, terms) => {
                let offsets = terms.iter().map(|term| term.offset).collect();
                if let Some(contents) = open_contents(omp) {
                    contents.sinks.push((loc, terms));
                }
                Sink::Offsets(offsets)
            }
        });
    }
    Ok(Construct::DoacrossSink(sinks))
}

fn depobj_action(sema: &mut Sema, header: &mut Header, object: ExprId) -> Checked<DepobjAction> {
    sema.modifiable(object, header.loc);
    sema.address_of(object, header.loc);
    let mut clauses = take_dependences(header);
    let names_object = |it: &Dependence| matches!(it, Dependence::Object(_));
    let destroyed = header.expr(ClauseName::Destroy);
    let problem = match clauses.pop() {
        _ if header.clauses.len() > 1 => "'depobj' takes only one clause",
        Some(clause) if clause.dependences.iter().any(names_object) => {
            "a depend object cannot be made from another"
        }
        Some(clause) => return Ok(DepobjAction::Init(clause)),
        None if destroyed.is_some_and(|it| !sema.unit.same_expression(it, object)) => {
            "'destroy' must name the object of its 'depobj'"
        }
        None => {
            let kind = find_argument!(header, Argument::DependKind(kind) => kind);
            return Ok(kind.map_or(DepobjAction::Destroy, DepobjAction::Update));
        }
    };
    Err(sema.fail(header.loc, problem))
}

/// No device here has a foreign runtime, so every object is `omp_interop_none`, which is zero.
/// What remains is to keep the directive's place among the tasks.
fn interop(sema: &mut Sema, omp: &mut Checker, mut header: Header) -> Checked<StmtId> {
    let loc = header.loc;
    let mut statements = Vec::from_iter(wait_for_dependences(sema, omp, &mut header));
    let initialised = header.variables(ClauseName::Init).into_iter();
    let mut objects: Vec<_> = initialised
        .map(|it| sema.variable(it.var, it.loc))
        .collect();
    objects.extend(
        header
            .clauses
            .iter()
            .filter_map(|clause| match clause.argument {
                Argument::Expr(object) if clause.name == ClauseName::Destroy => Some(object),
                _ => None,
            }),
    );
    for object in objects {
        let place = &sema.unit[object];
        if !is_omp_type(sema, place.ty, "omp_interop_t") {
            return Err(sema.fail(
                place.loc,
                "'interop' needs a variable of type 'omp_interop_t'",
            ));
        }
        let none = sema.int(0, TypeId::INT, loc);
        let assignment = sema.assign(object, none, loc);
        statements.push(sema.evaluate(assignment));
    }
    Ok(sema.sequence(statements, loc))
}

/// A `taskwait` with the header's `depend` clauses, if it has any.
pub fn wait_for_dependences(
    sema: &mut Sema,
    omp: &mut Checker,
    header: &mut Header,
) -> Option<StmtId> {
    let dependences = take_dependences(header);
    let nowait = header.has(ClauseName::Nowait) && header.leaves == [DirectiveName::Interop];
    (!dependences.is_empty()).then(|| {
        plain_leaf(
            sema,
            omp,
            DirectiveName::Taskwait,
            Construct::Taskwait {
                dependences,
                nowait,
            },
            header.loc,
        )
    })
}
