//! Checks OpenACC's directives, and builds OpenMP's leaves for them. No function here sees a token.

pub mod bind;
pub mod compute;
pub mod data;
pub mod declare;
mod gpu;
pub mod loops;
pub mod private;
pub mod usage;

use rustc_hash::FxHashSet;

use self::bind::Binding;
use self::compute::Region;
use self::data::Visible;
use self::declare::Routine;
use self::loops::OpenLoop;
use super::clauses::Clauses;
use super::table::{Clause, Directive};
use crate::ast::{BinaryOp, ExprId, ExprKind, FunctionId, StmtId, StmtKind};
use crate::diagnostic::Checked;
use crate::sema::Sema;
use crate::source::Loc;
use crate::types::TypeId;

/// What the checks remember between OpenACC directives.
#[derive(Debug, Default)]
pub struct Checker {
    /// The compute construct that is being parsed.
    region: Option<Region>,
    /// The `loop` directives that are being parsed, outermost first.
    loops: Vec<OpenLoop>,
    /// What enclosing `data` constructs and earlier `declare` directives said.
    visible: Vec<Visible>,
    /// A `routine` directive that waits for its function.
    next_routine: Option<Routine>,
    bindings: Vec<Binding>,
    gang_routines: FxHashSet<FunctionId>,
}

impl Checker {
    pub fn is_in_compute_construct(&self) -> bool {
        self.region.is_some()
    }
}

pub fn check_names_data(
    sema: &mut Sema,
    directive: Directive,
    clauses: &Clauses,
    loc: Loc,
) -> Checked {
    let moves_nothing = clauses.maps.is_empty()
        && clauses.attachments.is_empty()
        && clauses.device_pointers.is_empty()
        && clauses.use_device.is_empty();
    let needs_data = {
        use Directive::{Declare, EnterData, ExitData, HostData, Update};
        matches!(
            directive,
            Declare | EnterData | ExitData | HostData | Update
        )
    };
    if needs_data && moves_nothing {
        return Err(sema.fail(loc, format!("'{directive}' needs a clause that names data")));
    }
    Ok(())
}

/// All device numbers are OpenMP's.
pub fn set_directive(sema: &mut Sema, clauses: &Clauses, loc: Loc) -> StmtId {
    let number = match clauses.device_num {
        _ if clauses.names_host => {
            Some(sema.call_routine("omp_get_initial_device", TypeId::INT, &[], loc))
        }
        Some(number) => {
            // A negative number asks for the default.
            let zero = sema.int(0, TypeId::INT, loc);
            Some(bounded_by(sema, number, zero, BinaryOp::Greater, loc))
        }
        None if clauses.has(Clause::DeviceType) => Some(sema.int(0, TypeId::INT, loc)),
        None => None,
    };
    let choose = |it| sema.call_routine("omp_set_default_device", TypeId::VOID, &[it], loc);
    let mut calls = Vec::from_iter(number.map(choose));
    // Only the routines of openacc.h can see the default queue.
    calls.extend(clauses.default_async.map(|queue| {
        let name = sema.names.intern("acc_set_default_async");
        match sema.lookup(name) {
            Some(_) => sema.call_routine("acc_set_default_async", TypeId::VOID, &[queue], loc),
            None => queue,
        }
    }));
    let calls = calls
        .into_iter()
        .map(|it| sema.stmt(StmtKind::Expr(it), loc));
    let calls = calls.collect();
    let body = sema.sequence(calls, loc);
    match clauses.condition {
        Some(condition) => sema.branch(condition, body, None),
        None => body,
    }
}

/// `value` if `value op bound` holds, else `bound`. Only `bound` may be evaluated twice.
pub fn bounded_by(sema: &mut Sema, value: ExprId, bound: ExprId, op: BinaryOp, loc: Loc) -> ExprId {
    let var = sema.hidden_local(value);
    let value = sema.variable(var, loc);
    let holds = sema.binary(op, value, bound, loc);
    let body = sema.conditional(holds, value, bound, loc);
    let bind = ExprKind::Bind { var, body };
    sema.expr(bind, TypeId::INT, loc)
}
