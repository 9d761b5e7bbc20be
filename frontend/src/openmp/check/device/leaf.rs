//! Makes a device construct from its clauses.

use forklift_codegen::offload::MapKind;

use super::clause::DeviceClause;
use super::group::{Lifetime, lone_group, map_groups};
use super::implicit::ImplicitRules;
use super::item::{Listed, Path, Selection, listed_extent, listed_variable};
use super::mapper::{default_mapper, visible_mappers};
use crate::ast::directive::device::{Capture, Construct, DataClauses, MapGroup, Reach, Target};
use crate::ast::directive::{Extent, Sharing};
use crate::ast::{ExprId, StmtId, VarId};
use crate::diagnostic::Checked;
use crate::openmp::check::Checker;
use crate::openmp::table::DirectiveName;
use crate::sema::Sema;
use crate::source::Loc;
use crate::symbol::Symbol;

/// A device leaf, with its share of the directive's clauses.
pub struct Leaf<'a> {
    pub name: DirectiveName,
    pub loc: Loc,
    pub clauses: Vec<DeviceClause>,
    pub condition: Option<ExprId>,
    /// Only if no `teams` leaf takes it.
    pub thread_limit: Option<ExprId>,
    pub body: Option<StmtId>,
    /// The explicit `private` and `firstprivate` variables.
    pub sharing: &'a Sharing,
    /// What other leaves of the directive write back, and which is therefore mapped `tofrom`.
    pub implied: Vec<(VarId, Option<Extent>)>,
    /// The `in_reduction` variables, which stand for other storage inside the task.
    pub task_reduced: Vec<VarId>,
    /// If a task is around the leaf: the statements that run before it is deferred.
    pub hoisted: Option<&'a mut Vec<StmtId>>,
}

/// What depends on an iterator has to be evaluated in the task. So has a base that is a variable or
/// its address, which the region needs even if it stays on the host.
fn hoistable_expressions(group: &mut MapGroup) -> Vec<&mut ExprId> {
    if !group.iterators.is_empty() {
        let ranges = group.iterators.iter_mut();
        return (ranges.flat_map(|it| [&mut it.begin, &mut it.end, &mut it.step])).collect();
    }
    let mut found = Vec::from_iter((group.reach == Reach::Deeper).then_some(&mut group.base));
    found.extend(group.attachment.as_mut().map(|it| &mut it.pointer));
    for item in &mut group.items {
        found.extend([&mut item.extent.begin, &mut item.extent.bytes]);
        found
            .extend((item.repeats.iter_mut()).flat_map(|it| [&mut it.count, &mut it.stride_bytes]));
    }
    found
}

pub fn openmp_device_construct(
    sema: &mut Sema,
    omp: &mut Checker,
    leaf: Leaf,
) -> Checked<Construct> {
    omp.offload.first_construct.get_or_insert(leaf.loc);
    device_construct(sema, omp, leaf, ImplicitRules::default())
}

/// As `offload_leaf`, with rules that `defaultmap` clauses add to.
pub fn device_construct(
    sema: &mut Sema,
    omp: &mut Checker,
    leaf: Leaf,
    mut rules: ImplicitRules,
) -> Checked<Construct> {
    let mut clauses = DataClauses {
        condition: leaf.condition,
        ..DataClauses::default()
    };
    let (mut listed, mut found, mut captures, mut allocators) = (vec![], vec![], vec![], vec![]);
    for clause in leaf.clauses {
        match clause {
            DeviceClause::Map(items) => listed.extend(items),
            DeviceClause::Device(device) => clauses.device = Some(device),
            DeviceClause::Defaultmap(loc, treatment, category) => {
                if !rules.set_default(treatment, category) {
                    return Err(sema.fail(loc, "two 'defaultmap' clauses cover one category"));
                }
            }
            DeviceClause::OnDevice(more) => captures.extend(more),
            DeviceClause::UseDevice(groups) => found.extend(groups),
            DeviceClause::UsesAllocators(made, traits) => {
                allocators.extend(made);
                captures.extend(traits.into_iter().map(|it| (Capture::Copy(it), leaf.loc)));
            }
        }
    }
    check_attributes(sema, &listed, &captures, leaf.sharing)?;
    for (var, section) in leaf.implied {
        if !listed.iter().any(|it| it.path.root == var) {
            listed.push(implied_item(sema, omp, var, section, leaf.loc));
        }
    }
    for listed in listed
        .iter_mut()
        .filter(|it| leaf.task_reduced.contains(&it.path.root))
    {
        listed.item.kind |= MapKind::ALWAYS;
    }

    clauses.maps = match leaf.name {
        DirectiveName::Target => map_groups(sema, listed, Lifetime::Kernel),
        DirectiveName::TargetUpdate => {
            (listed.into_iter().map(|it| lone_group(sema, it))).collect()
        }
        _ => map_groups(sema, listed, Lifetime::Lasting),
    };
    clauses.maps.extend(found);
    let mut thread_limit = leaf.thread_limit;
    if let Some(hoisted) = leaf.hoisted {
        hoist_clauses(sema, &mut clauses, &leaf.task_reduced, hoisted);
        thread_limit = thread_limit.map(|limit| sema.hoist(limit, hoisted));
    }

    Ok(match (leaf.name, leaf.body) {
        (DirectiveName::Target, Some(body)) => {
            rules.mappers = visible_mappers(sema, omp);
            omp.offload.implicit_rules.insert(body, rules);
            let mut captures: Vec<_> = captures.into_iter().map(|(it, _)| it).collect();
            captures.dedup();
            Construct::Target(Box::new(Target {
                clauses,
                captures,
                thread_limit,
                allocators,
                body,
            }))
        }
        (_, Some(body)) => Construct::Data(clauses, body),
        (DirectiveName::TargetEnterData, None) => Construct::Enter(clauses),
        (DirectiveName::TargetExitData, None) => Construct::Exit(clauses),
        (DirectiveName::TargetUpdate, None) => Construct::Update(clauses),
        (_, None) => Construct::Declare(clauses),
    })
}

/// A variable is mapped, or private, or on the device already, but only one of these.
fn check_attributes(
    sema: &mut Sema,
    listed: &[Listed],
    on_device: &[(Capture, Loc)],
    sharing: &Sharing,
) -> Checked {
    let is_on_device = |var| {
        let is_named = |(it, _): &(Capture, Loc)| it.var() == var && *it != Capture::Copy(var);
        on_device.iter().any(is_named)
    };
    let mapped = listed.iter().find_map(|it| {
        let (var, is_itself) = (it.path.root, it.path.pointers.is_empty());
        let other = match () {
            () if sharing.private.contains(&var) => "private",
            () if is_itself && sharing.firstprivate.contains(&var) => "firstprivate",
            () if is_on_device(var) => "a device address",
            () => return None,
        };
        Some((var, it.item.loc, "mapped", other))
    });
    let privatised = on_device.iter().find_map(|&(capture, loc)| {
        let var = capture.var();
        let is_private = sharing.private.contains(&var) || sharing.firstprivate.contains(&var);
        (is_private && is_on_device(var)).then_some((var, loc, "a device address", "private"))
    });
    match mapped.or(privatised) {
        Some((var, loc, one, other)) => {
            let name = sema.variable_name(var);
            Err(sema.fail(loc, format!("'{name}' cannot be both {one} and {other}")))
        }
        None => Ok(()),
    }
}

fn implied_item(
    sema: &mut Sema,
    omp: &Checker,
    var: VarId,
    section: Option<Extent>,
    loc: Loc,
) -> Listed {
    let kind = MapKind::TO | MapKind::FROM;
    let Some(extent) = section else {
        let mut listed = listed_variable(sema, var, kind, loc);
        listed.item.mapper = default_mapper(sema, omp, sema.unit[var].ty, loc);
        return listed;
    };
    let mut path = Path::of_variable(var);
    path.selection = Selection::Elements;
    if sema.unit.types.is_pointer(sema.unit[var].ty) {
        path.pointers.push(sema.variable(var, loc));
    }
    let text = sema.unit[var].name.unwrap_or(Symbol::EMPTY);
    listed_extent(sema, path, extent, (text, loc), kind, None)
}

/// Evaluates the clauses into hidden variables, which a deferred task takes copies of.
fn hoist_clauses(
    sema: &mut Sema,
    clauses: &mut DataClauses,
    task_reduced: &[VarId],
    hoisted: &mut Vec<StmtId>,
) {
    clauses.condition = clauses.condition.map(|it| sema.hoist(it, hoisted));
    let condition = clauses.condition;
    let mut hoist = |expr: &mut ExprId| {
        let (ty, loc) = (sema.unit[*expr].ty, sema.unit[*expr].loc);
        // The condition may be what makes a list item safe to evaluate.
        if let Some(condition) = condition {
            let zero = sema.int(0, ty, loc);
            *expr = sema.conditional(condition, *expr, zero, loc);
        }
        *expr = sema.hoist(*expr, hoisted);
    };
    let groups = clauses
        .maps
        .iter_mut()
        .filter(|it| !task_reduced.contains(&it.root));
    let exprs = groups.flat_map(hoistable_expressions);
    for expr in clauses.device.iter_mut().chain(exprs) {
        hoist(expr);
    }
}
