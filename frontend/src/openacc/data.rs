//! The data clauses, and the directives that have nothing else.

use forklift_codegen::offload::MapKind;

use super::clause::Clauses;
use super::table::{Clause, Directive};
use crate::ast::directive::device::AttachAction;
use crate::ast::directive::{self, Extent};
use crate::ast::directive::{Construct, IteratorRange, Sharing};
use crate::ast::{BinaryOp, ExprKind, StmtId, VarId};
use crate::openmp::offload::{self, ImplicitRules, Leaf, Listed, Treatment};
use crate::openmp::{DefaultSharing, DirectiveName, ListItem, Section};
use crate::parse::{PResult, Parser};
use crate::sema::ScopeId;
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

impl Parser<'_> {
    /// The arguments of a clause that lists data.
    pub(super) fn acc_data_clause(
        &mut self,
        clause: Clause,
        directive: Directive,
        clauses: &mut Clauses,
    ) -> PResult<()> {
        let always = ("always", MapKind::ALWAYS);
        let (zero, readonly) = (("zero", MapKind::ZERO), ("readonly", MapKind::empty()));
        let mut kind = match clause {
            Clause::Copy => MapKind::TO | MapKind::FROM | self.acc_modifiers(&[always])?,
            Clause::Copyin => MapKind::TO | self.acc_modifiers(&[readonly, always])?,
            Clause::Copyout => MapKind::FROM | self.acc_modifiers(&[zero, always])?,
            Clause::Create => self.acc_modifiers(&[zero])?,
            Clause::Present => MapKind::PRESENT,
            Clause::Device => MapKind::TO,
            Clause::Host => MapKind::FROM,
            _ => MapKind::empty(),
        };
        kind.set(MapKind::HOLD, directive.is_structured());
        for item in self.list_items()? {
            match clause {
                Clause::UseDevice => clauses.use_device.push(self.use_device_group(&item, true)?),
                Clause::Attach | Clause::Detach => {
                    clauses.attachments.push(self.acc_pointee(&item)?)
                }
                _ => {
                    let listed = self.acc_data_item(clause, &item, kind)?;
                    clauses
                        .maps
                        .extend(listed.into_iter().map(|it| (clause, it)));
                }
            }
        }
        Ok(())
    }

    fn acc_pointee(&mut self, item: &ListItem) -> PResult<Listed> {
        let path = self.item_path(item)?;
        let unit = &self.sema.unit;
        if !item.sections.is_empty() || !unit.types.is_pointer(unit[item.place].ty) {
            let text = self.item_text(item);
            return Err(self.fail(item.loc, format!("'{text}' is not a pointer")));
        }
        Ok(self.listed_pointee(path, item.place, item.loc))
    }

    fn acc_data_item(
        &mut self,
        clause: Clause,
        item: &ListItem,
        kind: MapKind,
    ) -> PResult<Vec<Listed>> {
        let unit = &self.sema.unit;
        let is_pointer = item.sections.is_empty() && unit.types.is_pointer(unit[item.place].ty);
        let is_motion = matches!(clause, Clause::Device | Clause::Host);
        // Programs write `present(p)` for what `p` points to.
        if is_pointer && matches!(clause, Clause::Present | Clause::NoCreate) {
            return Ok(vec![self.acc_pointee(item)?]);
        }
        if let Some((table, row, range)) = self.acc_rows(item) {
            let mut rows = self.acc_data_item(clause, &row, kind)?;
            for row in &mut rows {
                row.iterators.insert(0, range);
            }
            // The table's pointers are attached, not copied.
            let kind = kind - MapKind::TO - MapKind::FROM - MapKind::ZERO;
            if !is_motion {
                rows.splice(..0, self.acc_data_item(clause, &table, kind)?);
            }
            return Ok(rows);
        }
        let mut listed = match is_motion {
            true => self.moved_item(item, kind)?,
            false => self.mapped_item(item, kind)?,
        };
        if clause == Clause::NoCreate {
            listed.item.extent.bytes = self.sema.int(0, TypeId::ULONG, item.loc);
        }
        Ok(vec![listed])
    }

    /// Splits `a[0:n][0:m]`, where each `a[i]` is a pointer, into the table `a[0:n]` and the row
    /// `a[i][0:m]` for a range of `i`.
    fn acc_rows(&mut self, item: &ListItem) -> Option<(ListItem, ListItem, IteratorRange)> {
        let (unit, loc) = (&self.sema.unit, item.loc);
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
            var: self.sema.declare_local(None, TypeId::LONG, loc),
            begin: outer.lower,
            end: (self.sema).binary(BinaryOp::Add, outer.lower, outer.length, loc),
            step: self.sema.int(1, TypeId::LONG, loc),
        };
        let index = self.sema.variable(range.var, loc);
        let mut place = self.sema.subscript(outer.base, index, loc);
        let mut sections = rest.to_vec();
        for section in &mut sections {
            let is_pointer = self.sema.unit.types.is_pointer(self.sema.unit[place].ty);
            section.base = if is_pointer {
                self.sema.value(place)
            } else {
                place
            };
            place = self.sema.subscript(section.base, section.lower, loc);
            section.element = place;
        }
        let table = part(outer.element, vec![*outer]);
        Some((table, part(place, sections), range))
    }

    /// `data`, `host_data`, `enter data`, `exit data` or `update`.
    pub(super) fn acc_data(
        &mut self,
        directive: Directive,
        mut clauses: Clauses,
        loc: Loc,
    ) -> PResult<StmtId> {
        let must_exist = matches!(directive, Directive::Update | Directive::HostData)
            && !clauses.has(Clause::IfPresent);
        let mut flags = MapKind::empty();
        flags.set(MapKind::PRESENT, must_exist);
        flags.set(MapKind::DELETE, clauses.has(Clause::Finalize));
        let found = clauses.use_device.iter_mut().flat_map(|it| &mut it.items);
        for item in (clauses.maps.iter_mut().map(|(_, it)| &mut it.item)).chain(found) {
            item.kind |= flags;
        }
        let (name, body) = match directive {
            Directive::EnterData => (DirectiveName::TargetEnterData, None),
            Directive::ExitData => (DirectiveName::TargetExitData, None),
            Directive::Update => (DirectiveName::TargetUpdate, None),
            _ => {
                let body = self.acc_scoped(|parser| {
                    parser.acc_make_visible(&clauses);
                    parser.structured_block()
                });
                (DirectiveName::TargetData, Some(body?))
            }
        };
        let parts = DeviceLeaf {
            body,
            ..DeviceLeaf::default()
        };
        self.acc_device_leaf(name, clauses, parts, loc)
    }

    /// Tells the compute constructs in the current scope what these clauses name.
    pub(super) fn acc_make_visible(&mut self, clauses: &Clauses) {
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
        let scope = self.sema.scope();
        self.acc()
            .visible
            .extend(all.map(|(var, treatment)| Visible {
                scope,
                var,
                treatment,
            }));
    }

    /// Outermost first.
    pub(super) fn acc_visible(&mut self) -> Vec<Visible> {
        let (sema, state) = (&self.sema, &mut self.omp.offload.acc);
        state.visible.retain(|it| sema.is_open(it.scope));
        state.visible.clone()
    }

    pub(super) fn acc_device_leaf(
        &mut self,
        name: DirectiveName,
        clauses: Clauses,
        parts: DeviceLeaf,
        loc: Loc,
    ) -> PResult<StmtId> {
        let action = match clauses.has(Clause::Finalize) {
            true => AttachAction::Finalize,
            false => AttachAction::Count,
        };
        let listed = clauses.maps.into_iter().map(|(_, it)| it).collect();
        let attachments = clauses
            .attachments
            .into_iter()
            .map(|it| self.attachment_group(it));
        let later = attachments.chain(clauses.use_device).collect();
        let leaf = Leaf {
            name,
            loc,
            clauses: vec![
                offload::Clause::Map(listed),
                offload::Clause::OnDevice(clauses.device_pointers),
                offload::Clause::UseDevice(later),
            ],
            condition: clauses.condition,
            thread_limit: None,
            body: parts.body,
            sharing: &parts.sharing,
            implied: parts.reduced,
            task_reduced: Vec::new(),
            hoisted: None,
        };
        let mut construct = self.device_construct(leaf, parts.rules)?;
        for attachment in construct.attachments_mut() {
            attachment.action = action;
        }
        let directive = directive::Directive {
            loc,
            construct: Construct::Device(construct),
            sharing: parts.sharing,
        };
        Ok(self.add_leaf(name, directive, DefaultSharing::Implicit))
    }
}

/// What a construct adds to its data clauses.
#[derive(Default)]
pub struct DeviceLeaf {
    pub body: Option<StmtId>,
    pub sharing: Sharing,
    pub rules: ImplicitRules,
    pub reduced: Vec<(VarId, Option<Extent>)>,
}
