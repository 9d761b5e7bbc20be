//! The data clauses, and the directives that have nothing else.

use forklift_codegen::offload::MapKind;

use super::Checker;
use crate::ast::directive::device::AttachAction;
use crate::ast::directive::{Construct, Extent, IteratorRange, Sharing};
use crate::ast::{BinaryOp, ExprKind, StmtId, VarId};
use crate::diagnostic::Checked;
use crate::openacc::clauses::Clauses;
use crate::openacc::table::Clause;
use crate::openmp;
use crate::openmp::check::device::clause::{DeviceClause, use_device_group};
use crate::openmp::check::device::group::attachment_group;
use crate::openmp::check::device::implicit::{ImplicitRules, Treatment};
use crate::openmp::check::device::item::{
    Listed, item_path, listed_pointee, mapped_item, moved_item,
};
use crate::openmp::check::device::leaf::{Leaf, device_construct};
use crate::openmp::check::node::add_leaf;
use crate::openmp::check::sharing::DefaultSharing;
use crate::openmp::header::item::{ListItem, Section};
use crate::openmp::table::DirectiveName;
use crate::sema::{ScopeId, Sema};
use crate::source::Loc;
use crate::types::TypeId;

/// What a `data` or `declare` directive tells the compute constructs in its scope.
#[derive(Clone, Copy, Debug)]
pub struct Visible {
    scope: ScopeId,
    /// `None` for a `default` clause.
    pub var: Option<VarId>,
    pub treatment: Treatment,
}

/// What a construct adds to its data clauses.
#[derive(Default)]
pub struct DeviceLeaf {
    pub body: Option<StmtId>,
    pub sharing: Sharing,
    pub rules: ImplicitRules,
    pub reduced: Vec<(VarId, Option<Extent>)>,
}

pub fn add_data_items(
    sema: &mut Sema,
    omp: &openmp::Checker,
    clause: Clause,
    items: Vec<ListItem>,
    kind: MapKind,
    clauses: &mut Clauses,
) -> Checked {
    for item in items {
        match clause {
            Clause::UseDevice => clauses
                .use_device
                .push(use_device_group(sema, &item, true)?),
            Clause::Attach | Clause::Detach => clauses.attachments.push(pointee_item(sema, &item)?),
            _ => {
                let listed = data_item(sema, omp, clause, &item, kind)?;
                clauses
                    .maps
                    .extend(listed.into_iter().map(|it| (clause, it)));
            }
        }
    }
    Ok(())
}

fn pointee_item(sema: &mut Sema, item: &ListItem) -> Checked<Listed> {
    let path = item_path(sema, item)?;
    let unit = &sema.unit;
    if !item.sections.is_empty() || !unit.types.is_pointer(unit[item.place].ty) {
        let text = &item.text;
        return Err(sema.fail(item.loc, format!("'{text}' is not a pointer")));
    }
    Ok(listed_pointee(sema, path, item.place, item.loc))
}

fn data_item(
    sema: &mut Sema,
    omp: &openmp::Checker,
    clause: Clause,
    item: &ListItem,
    kind: MapKind,
) -> Checked<Vec<Listed>> {
    let unit = &sema.unit;
    let is_pointer = item.sections.is_empty() && unit.types.is_pointer(unit[item.place].ty);
    let is_motion = matches!(clause, Clause::Device | Clause::Host);
    // Programs write `present(p)` for what `p` points to.
    if is_pointer && matches!(clause, Clause::Present | Clause::NoCreate) {
        return Ok(vec![pointee_item(sema, item)?]);
    }
    if let Some((table, row, range)) = split_rows(sema, item) {
        let mut rows = data_item(sema, omp, clause, &row, kind)?;
        for row in &mut rows {
            row.iterators.insert(0, range);
        }
        // The table's pointers are attached, not copied.
        let kind = kind - MapKind::TO - MapKind::FROM - MapKind::ZERO;
        if !is_motion {
            rows.splice(..0, data_item(sema, omp, clause, &table, kind)?);
        }
        return Ok(rows);
    }
    let mut listed = match is_motion {
        true => moved_item(sema, omp, item, kind)?,
        false => mapped_item(sema, omp, item, kind)?,
    };
    if clause == Clause::NoCreate {
        listed.item.extent.bytes = sema.int(0, TypeId::ULONG, item.loc);
    }
    Ok(vec![listed])
}

/// Splits `a[0:n][0:m]`, where each `a[i]` is a pointer, into the table `a[0:n]` and the row
/// `a[i][0:m]` for a range of `i`.
fn split_rows(sema: &mut Sema, item: &ListItem) -> Option<(ListItem, ListItem, IteratorRange)> {
    let (unit, loc) = (&sema.unit, item.loc);
    let [outer, rest @ ..] = &item.sections[..] else {
        return None;
    };
    let follows = |pair: &[Section]| match unit[pair[1].base].kind {
        ExprKind::Load(pointer) => unit.same_expression(pointer, pair[0].element),
        _ => unit.same_expression(pair[1].base, pair[0].element),
    };
    if !unit.same_expression(rest.last()?.element, item.place)
        || !unit.types.is_pointer(unit[outer.element].ty)
        || !item.sections.windows(2).all(follows)
    {
        return None;
    }
    let part = |place, sections| ListItem {
        place,
        sections,
        ..item.clone()
    };
    let range = IteratorRange {
        var: sema.declare_local(None, TypeId::LONG, loc),
        begin: outer.lower,
        end: sema.binary(BinaryOp::Add, outer.lower, outer.length, loc),
        step: sema.int(1, TypeId::LONG, loc),
    };
    let index = sema.variable(range.var, loc);
    let mut place = sema.subscript(outer.base, index, loc);
    let mut sections = rest.to_vec();
    for section in &mut sections {
        let is_pointer = sema.unit.types.is_pointer(sema.unit[place].ty);
        section.base = if is_pointer { sema.value(place) } else { place };
        place = sema.subscript(section.base, section.lower, loc);
        section.element = place;
    }
    let table = part(outer.element, vec![*outer]);
    Some((table, part(place, sections), range))
}

/// Tells the compute constructs in the current scope what these clauses name.
pub fn make_visible(sema: &mut Sema, acc: &mut Checker, clauses: &Clauses) {
    let mapped = clauses.maps.iter().map(|(_, listed)| {
        // This copies nothing if the data is there, and an `if` may have kept it away.
        let treatment = match listed.path.pointers.is_empty() {
            true => Treatment::TO_FROM,
            false => Treatment::Default,
        };
        (Some(listed.path.root), treatment)
    });
    let pointers = clauses.device_pointers.iter();
    let pointers = pointers.map(|(it, _)| (Some(it.var()), Treatment::Firstprivate));
    let all = (mapped.chain(pointers)).chain(clauses.default.map(|it| (None, it)));
    let scope = sema.scope();
    acc.visible.extend(all.map(|(var, treatment)| Visible {
        scope,
        var,
        treatment,
    }));
}

/// Outermost first.
pub fn visible_data(sema: &mut Sema, acc: &mut Checker) -> Vec<Visible> {
    acc.visible.retain(|it| sema.is_open(it.scope));
    acc.visible.clone()
}

pub fn data_leaf(
    sema: &mut Sema,
    omp: &mut openmp::Checker,
    name: DirectiveName,
    clauses: Clauses,
    parts: DeviceLeaf,
    loc: Loc,
) -> Checked<StmtId> {
    let action = match clauses.has(Clause::Finalize) {
        true => AttachAction::Finalize,
        false => AttachAction::Count,
    };
    let listed = clauses.maps.into_iter().map(|(_, it)| it).collect();
    let attachments = clauses
        .attachments
        .into_iter()
        .map(|it| attachment_group(sema, it));
    let later = attachments.chain(clauses.use_device).collect();
    let leaf = Leaf {
        name,
        loc,
        clauses: vec![
            DeviceClause::Map(listed),
            DeviceClause::OnDevice(clauses.device_pointers),
            DeviceClause::UseDevice(later),
        ],
        condition: clauses.condition,
        thread_limit: None,
        body: parts.body,
        sharing: &parts.sharing,
        implied: parts.reduced,
        task_reduced: Vec::new(),
        hoisted: None,
    };
    let mut construct = device_construct(sema, omp, leaf, parts.rules)?;
    for attachment in construct.attachments_mut() {
        attachment.action = action;
    }
    sema.unit.directives.in_openacc.insert(loc);
    let directive = crate::ast::directive::Directive {
        loc,
        construct: Construct::Device(construct),
        sharing: parts.sharing,
    };
    Ok(add_leaf(
        sema,
        omp,
        name,
        directive,
        DefaultSharing::Implicit,
    ))
}
