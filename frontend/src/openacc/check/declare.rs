//! `declare` and `routine`.

use super::Checker;
use super::bind::{Binding, redirect_bound_calls};
use super::data::{DeviceLeaf, data_leaf, make_visible};
use crate::ast::directive::device::{DeviceType, Residence};
use crate::ast::{FunctionId, StmtId, StmtKind, Storage};
use crate::diagnostic::Checked;
use crate::openacc::clauses::Clauses;
use crate::openacc::table::Clause;
use crate::openmp;
use crate::openmp::check::device::declare::declare_resident;
use crate::openmp::table::DirectiveName;
use crate::sema::{Entity, Sema};
use crate::source::Loc;
use crate::symbol::Symbol;

/// A static variable stays on the device for the whole run, and other data to the end of the
/// current block.
pub fn declare_directive(
    sema: &mut Sema,
    omp: &mut openmp::Checker,
    acc: &mut Checker,
    mut clauses: Clauses,
    loc: Loc,
) -> Checked<StmtId> {
    make_visible(sema, acc, &clauses);
    for (clause, listed) in std::mem::take(&mut clauses.maps) {
        let (var, loc) = (listed.path.root, listed.item.loc);
        let is_static = sema.unit[var].storage == Storage::Static;
        match clause {
            Clause::Link => declare_resident(sema, var, Residence::Link, loc)?,
            Clause::Create | Clause::Copyin | Clause::DeviceResident
                if is_static && listed.path.pointers.is_empty() =>
            {
                declare_resident(sema, var, Residence::Enter, loc)?;
            }
            _ if sema.at_file_scope() => {
                let text = sema.names.name(listed.item.text);
                let message = format!("'{text}' can be declared like this only in a function");
                return Err(sema.fail(loc, message));
            }
            _ => clauses.maps.push((clause, listed)),
        }
    }
    if clauses.maps.is_empty() {
        return Ok(sema.stmt(StmtKind::Empty, loc));
    }
    let name = DirectiveName::TargetData;
    data_leaf(sema, omp, name, clauses, DeviceLeaf::default(), loc)
}

pub fn find_function(sema: &mut Sema, name: Symbol, loc: Loc) -> Checked<FunctionId> {
    match sema.lookup(name) {
        Some(Entity::Function(function)) => Ok(function),
        _ => Err(sema.fail(loc, format!("{} is not a function", sema.quote(name)))),
    }
}

#[derive(Debug)]
pub struct Routine {
    loc: Loc,
    is_gang: bool,
    bind: Option<(Symbol, Loc)>,
}

/// A `routine` directive, for the function that it names or else for the next one.
pub fn declare_routine(
    sema: &mut Sema,
    acc: &mut Checker,
    function: Option<FunctionId>,
    clauses: &Clauses,
    loc: Loc,
) {
    refuse_waiting_routine(sema, acc);
    acc.next_routine = Some(Routine {
        loc,
        is_gang: clauses.has(Clause::Gang),
        bind: clauses.bind,
    });
    if let Some(function) = function {
        function_declared(sema, acc, function);
    }
}

pub fn function_declared(sema: &mut Sema, acc: &mut Checker, function: FunctionId) {
    let Some(Routine { is_gang, bind, .. }) = acc.next_routine.take() else {
        return;
    };
    let functions = &mut sema.unit.directives.offload.functions;
    functions.insert(function, DeviceType::Any);
    (acc.bindings).extend(bind.map(|(name, loc)| Binding {
        function,
        name,
        loc,
    }));
    if is_gang {
        acc.gang_routines.insert(function);
    }
}

/// Reports a `routine` directive that no function followed.
fn refuse_waiting_routine(sema: &mut Sema, acc: &mut Checker) {
    if let Some(Routine { loc, .. }) = acc.next_routine.take() {
        sema.error(loc, "'acc routine' must name a function, or precede one");
    }
}

pub fn finish_unit(sema: &mut Sema, acc: &mut Checker) {
    refuse_waiting_routine(sema, acc);
    redirect_bound_calls(sema, &acc.bindings);
}
