//! The directives that say something about declarations, or about the whole unit.

use super::Checker;
use super::device::declare::require_of_devices;
use crate::ast::directive::Allocation;
use crate::ast::{Linkage, MemoryOrder, Storage, VarId};
use crate::diagnostic::{Checked, Diagnostic};
use crate::openmp::header::clause::Argument;
use crate::openmp::header::item::Named;
use crate::openmp::header::{Header, find_argument};
use crate::openmp::table::{ClauseName, DirectiveName};
use crate::sema::Sema;
use crate::source::Loc;
use crate::symbol::Symbol;

/// The handles of the predefined allocators, from `omp_null_allocator` on.
const PREDEFINED_ALLOCATORS: std::ops::RangeInclusive<i128> = 0..=8;

/// What declarative directives have said so far.
#[derive(Debug, Default)]
pub struct Declared {
    /// From `requires atomic_default_mem_order`.
    pub atomic_order: Option<MemoryOrder>,
    /// The first `atomic` construct that gives no order.
    pub first_default_order: Option<Loc>,
    /// The clauses of all `requires` directives.
    pub required: Vec<ClauseName>,
    /// The directives that wait for the declaration of a function.
    waiting: Vec<Waiting>,
    /// The `begin assumes` and `begin declare variant` directives that are not ended yet.
    open: Vec<(DirectiveName, Loc)>,
}

/// A directive whose clauses can be read only once its function's parameters are known.
#[derive(Debug)]
pub struct Waiting {
    pub name: DirectiveName,
    pub loc: Loc,
    /// The token after its name.
    pub position: usize,
}

impl Checker {
    pub fn wait_for_function(&mut self, directive: Waiting) {
        self.declared.waiting.push(directive);
    }

    pub fn take_waiting(&mut self) -> Vec<Waiting> {
        std::mem::take(&mut self.declared.waiting)
    }

    /// Notes a directive that [`end_of`] must end.
    pub fn begin(&mut self, name: DirectiveName, loc: Loc) {
        self.declared.open.push((name, loc));
    }

    pub fn default_atomic_order(&self) -> Option<MemoryOrder> {
        self.declared.atomic_order
    }
}

pub fn end_of(
    sema: &mut Sema,
    omp: &mut Checker,
    begin: DirectiveName,
    end: DirectiveName,
    loc: Loc,
) -> Checked {
    match omp.declared.open.pop_if(|open| open.0 == begin) {
        Some(_) => Ok(()),
        None => Err(sema.fail(loc, format!("'{end}' has no '{begin}'"))),
    }
}

pub fn refuse_unended_directives(sema: &mut Sema, omp: &mut Checker) {
    for (name, loc) in std::mem::take(&mut omp.declared.open) {
        let end = name.spelling().replace("begin", "end");
        sema.fail(loc, format!("'{name}' has no '{end}'"));
    }
}

pub fn refuse_waiting_directives(sema: &mut Sema, omp: &mut Checker) {
    for Waiting { name, loc, .. } in omp.take_waiting() {
        sema.fail(
            loc,
            format!("'{name}' must be followed by the declaration of a function"),
        );
    }
}

pub fn find_parameter(
    sema: &mut Sema,
    parameters: &[VarId],
    name: Symbol,
    loc: Loc,
) -> Checked<(usize, Loc)> {
    match parameters
        .iter()
        .position(|&it| sema.unit[it].name == Some(name))
    {
        Some(position) => Ok((position, loc)),
        None => {
            let message = format!("{} is not a parameter of this function", sema.quote(name));
            Err(sema.fail(loc, message))
        }
    }
}

/// Whether a directive about a variable stands in the scope that declares it.
pub fn is_beside_declaration(sema: &Sema, var: VarId) -> bool {
    sema.unit[var]
        .name
        .is_some_and(|name| sema.is_declared_here(name))
}

pub fn make_threadprivate(sema: &mut Sema, list: &[Named]) -> Checked {
    for &Named { var, loc } in list {
        let unit = &sema.unit;
        let problem = match unit[var].storage {
            Storage::Thread => continue,
            Storage::Automatic => "it is not static",
            _ if !is_beside_declaration(sema, var) => "it is declared in another scope",
            _ if !unit.types.is_complete(unit[var].ty) => "its type is incomplete",
            _ if unit[var].is_referenced => "it has been used already",
            _ if unit.directives.offload.is_resident(var) => "it is on the device",
            Storage::Static => {
                sema.unit[var].storage = Storage::Thread;
                continue;
            }
        };
        let name = sema.variable_name(var);
        return Err(sema.fail(
            loc,
            format!("'{name}' cannot be made threadprivate: {problem}"),
        ));
    }
    Ok(())
}

pub fn apply_allocate(sema: &mut Sema, list: Vec<Named>, header: &Header) -> Checked {
    let allocation = Allocation {
        allocator: header.expr(ClauseName::Allocator),
        align: header.number(ClauseName::Align),
    };
    for Named { var, loc } in list {
        if let Some(problem) = allocation_problem(sema, var, allocation) {
            let name = sema.variable_name(var);
            return Err(sema.fail(
                loc,
                format!("'allocate' cannot apply to '{name}': {problem}"),
            ));
        }
        let unit = &mut sema.unit;
        if unit[var].storage == Storage::Automatic {
            unit[var].is_address_taken = true;
            unit.directives.allocated.insert(var, allocation);
            sema.raise_barrier(
                "the scope of a variable that has an 'allocate' directive",
                None,
                loc,
            );
        } else if let Some(align) = allocation.align {
            // Every predefined allocator hands out the host's ordinary memory.
            unit[var].align = Some(align.max(unit.align_of(var)) as u32);
        }
    }
    Ok(())
}

fn allocation_problem(sema: &mut Sema, var: VarId, allocation: Allocation) -> Option<&'static str> {
    let handle = allocation.allocator.map(|it| sema.int_constant(it));
    let is_predefined =
        handle.is_none_or(|it| it.is_some_and(|it| PREDEFINED_ALLOCATORS.contains(&it)));
    let unit = &sema.unit;
    let is_later = |other: VarId| {
        other >= var && unit[other].name.is_some() && unit[other].linkage == Linkage::None
    };
    Some(if unit[var].is_parameter {
        "it is a parameter"
    } else if !is_beside_declaration(sema, var) {
        "it is declared in another scope"
    } else if unit.directives.allocated.contains_key(&var) {
        "it has an 'allocate' directive already"
    } else if unit[var].storage != Storage::Automatic && !is_predefined {
        "it is static, so it needs a predefined allocator"
    } else if allocation
        .allocator
        .is_some_and(|it| unit.find_use(it, is_later).is_some())
    {
        "its allocator must be declared before it"
    } else {
        return None;
    })
}

pub fn apply_requires(sema: &mut Sema, omp: &mut Checker, header: &Header) -> Checked {
    if !sema.at_file_scope() {
        return Err(sema.fail(header.loc, "'requires' must be at file scope"));
    }
    for clause in &header.clauses {
        match clause.name {
            ClauseName::AtomicDefaultMemOrder => require_atomic_order(sema, omp, header)?,
            ClauseName::DynamicAllocators => {}
            name => require_of_devices(sema, omp, name, clause.loc),
        }
        omp.declared.required.push(clause.name);
    }
    Ok(())
}

fn require_atomic_order(sema: &mut Sema, omp: &mut Checker, header: &Header) -> Checked {
    let order = find_argument!(header, Argument::MemoryOrder(order) => order);
    let declared = &mut omp.declared;
    let earlier = std::mem::replace(&mut declared.atomic_order, order);
    let error =
        |problem| Diagnostic::error(header.loc, format!("'atomic_default_mem_order' {problem}"));
    let diagnostic = match (earlier, declared.first_default_order) {
        (Some(_), _) if earlier != order => error("has been given another order already"),
        (None, Some(first)) => error("must precede every 'atomic' that it applies to")
            .with_note(first, "this one gives no order"),
        _ => return Ok(()),
    };
    Err(sema.refuse(diagnostic))
}
