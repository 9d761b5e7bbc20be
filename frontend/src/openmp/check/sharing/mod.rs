//! Settles how each leaf treats the variables that no clause names (OpenMP 5.2, section 5.1.1).
//!
//! One walk over a function does it. Each leaf gathers the uses that its body makes of variables
//! from outside, decides their fate when it ends, and hands on to the leaf around it those that
//! need the original.

pub mod frame;
pub mod implicit;
pub mod private_reduction;

use rustc_hash::FxHashMap;

use self::frame::{Frame, Use};
use super::Checker;
use super::device::implicit::settle_captures;
use crate::ast::directive::{Construct, DirectiveId};
use crate::ast::{ExprId, Node, StmtId, StmtKind, VarId};
use crate::openmp::header::item::DataItem;
use crate::openmp::table::DirectiveName;
use crate::sema::Sema;

/// What becomes of a variable that no clause of an outlined leaf names.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum DefaultSharing {
    /// There is no `default` clause.
    #[default]
    Implicit,
    Shared,
    None,
    Private,
    Firstprivate,
    /// OpenACC's rule for gangs.
    ScalarsFirstprivate,
    /// The rule for the task around a device construct: it shares only what that construct maps.
    AroundDevice,
}

/// What the tree does not say about a leaf, and the passes at the end of its function need.
#[derive(Clone, Debug)]
pub struct Origin {
    pub name: DirectiveName,
    pub default: DefaultSharing,
    /// Whether it is inside another leaf of the same directive.
    pub is_inner: bool,
    /// The list items whose originals all threads that meet it must share.
    pub shared_originals: Vec<DataItem>,
}

impl Origin {
    pub fn new(name: DirectiveName, default: DefaultSharing) -> Self {
        Self {
            name,
            default,
            is_inner: false,
            shared_originals: Vec::new(),
        }
    }
}

pub struct Settler<'p, 'a> {
    sema: &'p mut Sema<'a>,
    omp: &'p mut Checker,
    /// The leaves around the walk, outermost first.
    frames: Vec<Frame>,
    /// How many leaves surround the declaration of each variable that is inside any.
    depths: FxHashMap<VarId, usize>,
}

impl Settler<'_, '_> {
    fn declare(&mut self, var: VarId) {
        if !self.frames.is_empty() {
            self.depths.insert(var, self.frames.len());
        }
    }

    fn depth_of(&self, var: VarId) -> usize {
        self.depths.get(&var).copied().unwrap_or(0)
    }

    fn note(&mut self, usage: Use) {
        if self.depth_of(usage.var) < self.frames.len()
            && let Some(frame) = self.frames.last_mut()
        {
            frame.note(usage);
        }
    }

    /// Notes the uses beneath `root`. Excused ones need no clause under `default(none)`.
    fn visit(&mut self, root: impl Into<Node>, is_excused: bool) {
        let mut pending = vec![root.into()];
        let mut used = Vec::new();
        while let Some(node) = pending.pop() {
            let unit = &self.sema.unit;
            if let Node::Stmt(stmt) = node
                && let StmtKind::Directive(id) = unit[stmt].kind
            {
                match self.rewrite_private_reductions(stmt, id) {
                    true => pending.push(node),
                    false => self.leaf(id),
                }
                continue;
            }
            let first = pending.len();
            unit.for_each_child(node, |child| pending.push(child));
            pending[first..].reverse();
            if self.frames.is_empty() {
                continue;
            }
            let loc = unit.loc_of(node);
            let usage = |var| Use::read(var, loc).excused(is_excused);
            unit.for_each_used_variable(node, |var| used.push(usage(var)));
            if let Some(place) = unit.assigned_place(node).or(unit.addressed_place(node))
                && let Some(var) = unit.root_variable(place)
            {
                used.push(Use::write(var, unit[place].loc).excused(is_excused));
            }
            if let Some(var) = unit.declared_variable(node) {
                let allocation = unit.directives.allocated.get(&var);
                pending.extend(allocation.and_then(|it| it.allocator).map(Node::Expr));
                self.declare(var);
            }
            used.drain(..).for_each(|usage| self.note(usage));
        }
    }

    fn visit_all(&mut self, roots: impl IntoIterator<Item = impl Into<Node>>, is_excused: bool) {
        for root in roots {
            self.visit(root, is_excused);
        }
    }

    fn leaf(&mut self, id: DirectiveId) {
        let origin = self.omp.unsettled[&id].clone();
        let directive = &self.sema.unit.directives[id];
        let blocks = directive.construct.blocks().into_iter();
        let body = blocks.flat_map(|block| block.items);
        if let Construct::Atomic(atomic) = &directive.construct {
            let expressions = directive.expressions();
            let location = self.sema.unit.root_variable(atomic.location);
            let changed = location.map(|var| Use::write(var, directive.loc));
            self.declare(atomic.old);
            self.visit_all(body, false);
            self.visit_all(expressions, false);
            return changed.into_iter().for_each(|usage| self.note(usage));
        }
        let is_target = origin.name == DirectiveName::Target;
        let frame = Frame::new(&origin, directive);
        self.check_originals(id, &origin);
        if !is_target {
            self.visit_clauses(id, &origin);
        }

        self.frames.push(frame);
        self.visit_inner_parts(id);
        self.visit_all(body, false);
        let uses = self.frames.pop().map(Frame::into_uses).unwrap_or_default();

        if is_target {
            self.settle_target(id, &uses);
            self.visit_clauses(id, &origin);
        } else if origin.name.is_outlined() {
            self.settle_outlined(id, &origin, uses);
        } else {
            uses.into_iter().for_each(|usage| self.note(usage));
        }
        self.note_originals(id);
    }

    /// Visits what a leaf evaluates where it is met.
    fn visit_clauses(&mut self, id: DirectiveId, origin: &Origin) {
        let directive = &self.sema.unit.directives[id];
        let construct = &directive.construct;
        let loops = construct.nest().map_or(&[][..], |nest| &nest.loops);
        let headers: Vec<ExprId> = loops.iter().flat_map(|each| each.header()).collect();
        let counters: Vec<VarId> = loops.iter().map(|each| each.var).collect();
        let ranges = construct
            .depend_clauses()
            .iter()
            .flat_map(|it| &it.iterators);
        let mut iterators: Vec<VarId> = ranges.map(|range| range.var).collect();
        if let Construct::Device(device) = construct {
            iterators.extend(device.iterator_variables());
        }
        let clauses = directive.expressions().into_iter();

        iterators.into_iter().for_each(|var| self.declare(var));
        self.visit_all(clauses.filter(|it| !headers.contains(it)), origin.is_inner);
        // A header that reads an outer loop's variable reads the private copy.
        let depths: Vec<usize> = counters.iter().map(|&var| self.depth_of(var)).collect();
        counters.iter().for_each(|&var| self.declare(var));
        self.visit_all(headers, false);
        self.depths.extend(counters.into_iter().zip(depths));
    }

    /// Visits what a leaf needs inside itself, besides its body.
    fn visit_inner_parts(&mut self, id: DirectiveId) {
        let unit = &self.sema.unit;
        let directive = &unit.directives[id];
        let loops = directive
            .construct
            .nest()
            .map_or(&[][..], |nest| &nest.loops);
        let mut expressions = Vec::new();
        if loops.iter().any(|each| each.non_rectangular) {
            expressions.extend(loops.iter().flat_map(|each| each.header()));
        }
        if let Construct::Device(device) = &directive.construct {
            expressions.extend(device.inner_expressions());
        }
        let copies = directive
            .sharing
            .copies()
            .chain(loops.iter().map(|each| each.var));
        let lengths = copies.flat_map(|var| unit.types.length_variables(unit[var].ty));
        let lengths: Vec<Use> = lengths.map(|var| Use::read(var, directive.loc)).collect();
        let latest = directive
            .sharing
            .lastprivate
            .iter()
            .filter_map(|it| it.latest);
        let latest: Vec<Use> = latest.map(|var| Use::write(var, directive.loc)).collect();
        lengths
            .into_iter()
            .chain(latest)
            .for_each(|usage| self.note(usage));
        self.visit_all(expressions, false);
    }

    /// Notes the originals that a leaf's clauses read and write.
    fn note_originals(&mut self, id: DirectiveId) {
        let unit = &self.sema.unit;
        let directive = &unit.directives[id];
        let (sharing, loc) = (&directive.sharing, directive.loc);
        let loops = directive
            .construct
            .nest()
            .map_or(&[][..], |nest| &nest.loops);
        let mut uses: Vec<Use> =
            (sharing.firstprivate.iter().map(|&var| Use::read(var, loc))).collect();
        uses.extend(sharing.lastprivate.iter().map(|last| {
            Use::write(last.var, loc).excused(loops.iter().any(|each| each.var == last.var))
        }));
        uses.extend(
            sharing
                .linear
                .iter()
                .map(|linear| Use::write(linear.var, loc)),
        );
        for reduction in sharing.reductions.iter().chain(&sharing.in_reductions) {
            uses.push(match unit.is_behind_pointer(reduction) {
                true => Use::read(reduction.var, loc),
                false => Use::write(reduction.var, loc),
            });
        }
        let written = match &directive.construct {
            Construct::Single { copyprivate, .. } => copyprivate.clone(),
            Construct::Task(task, _) => task.detach.into_iter().collect(),
            Construct::Depobj(object, _) => unit.root_variable(*object).into_iter().collect(),
            Construct::Device(device) => {
                uses.extend(device.captured().into_iter().map(|var| Use::read(var, loc)));
                device.mapped()
            }
            _ => Vec::new(),
        };
        uses.extend(written.into_iter().map(|var| Use::write(var, loc)));
        let lengths = uses
            .iter()
            .flat_map(|it| unit.types.length_variables(unit[it.var].ty));
        let lengths: Vec<Use> = lengths.map(|var| Use::read(var, loc)).collect();
        uses.into_iter()
            .chain(lengths)
            .for_each(|usage| self.note(usage));
    }

    fn settle_target(&mut self, id: DirectiveId, uses: &[Use]) {
        let directive = &mut self.sema.unit.directives[id];
        let loc = directive.loc;
        let mut construct = std::mem::replace(&mut directive.construct, Construct::Barrier);
        let mut sharing = std::mem::take(&mut directive.sharing);
        if let Construct::Device(device) = &mut construct {
            let used: Vec<VarId> = uses.iter().map(|usage| usage.var).collect();
            let is_copy = |var| self.frames.iter().any(|it| it.private.contains(&var));
            settle_captures(
                self.sema,
                self.omp,
                loc,
                device,
                &mut sharing,
                &used,
                is_copy,
            );
        }
        let directive = &mut self.sema.unit.directives[id];
        (directive.construct, directive.sharing) = (construct, sharing);
    }
}

pub fn settle_sharing(sema: &mut Sema, omp: &mut Checker, body: StmtId) {
    let mut settler = Settler {
        sema,
        omp,
        frames: Vec::new(),
        depths: FxHashMap::default(),
    };
    settler.visit(body, false);
}
