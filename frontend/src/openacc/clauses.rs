//! The clauses of one OpenACC directive.

use forklift_codegen::offload::MapKind;

use super::table::{Clause, Directive, Level};
use crate::ast::directive::Reduction;
use crate::ast::directive::device::{Capture, MapGroup};
use crate::ast::{ExprId, StmtId};
use crate::openmp::check::device::implicit::Treatment;
use crate::openmp::check::device::item::Listed;
use crate::openmp::header::item::ListItem;
use crate::source::Loc;
use crate::symbol::Symbol;

#[derive(Default)]
pub struct Clauses {
    pub given: Vec<(Clause, &'static str)>,
    /// Evaluates the arguments whose values nothing needs.
    pub prelude: Vec<StmtId>,
    pub condition: Option<ExprId>,
    pub on_host: Option<ExprId>,
    pub default: Option<Treatment>,
    pub maps: Vec<(Clause, Listed)>,
    /// What each pointer points to.
    pub attachments: Vec<Listed>,
    pub device_pointers: Vec<(Capture, Loc)>,
    pub use_device: Vec<MapGroup>,
    pub private: Vec<ListItem>,
    pub firstprivate: Vec<ListItem>,
    pub reductions: Vec<Reduction>,
    /// How many loops the directive applies to, if it says.
    pub depth: Option<usize>,
    pub num_gangs: Option<ExprId>,
    /// The name of the function that a device calls in place of a routine.
    pub bind: Option<(Symbol, Loc)>,
    pub device_num: Option<ExprId>,
    pub default_async: Option<ExprId>,
    /// Whether a `device_type` clause names the host.
    pub names_host: bool,
}

impl Clauses {
    pub fn has(&self, clause: Clause) -> bool {
        self.given.iter().any(|(it, _)| *it == clause)
    }

    /// The levels of parallelism that a loop names, outermost first.
    pub fn levels(&self) -> impl DoubleEndedIterator<Item = Level> {
        let all = [
            (Clause::Gang, Level::Gang),
            (Clause::Worker, Level::Worker),
            (Clause::Vector, Level::Vector),
        ];
        (all.into_iter()).filter_map(|(clause, level)| self.has(clause).then_some(level))
    }

    /// Whether a loop has `gang`, `worker` or `vector`.
    pub fn has_level(&self) -> bool {
        self.levels().next().is_some()
    }

    /// Takes what belongs to the `loop` of a combined directive.
    pub fn take_loop_clauses(&mut self) -> Self {
        Self {
            given: self.given.clone(),
            private: std::mem::take(&mut self.private),
            reductions: std::mem::take(&mut self.reductions),
            depth: self.depth,
            ..Self::default()
        }
    }

    /// Gives each list item what the directive and its other clauses imply.
    pub fn flag_items(&mut self, directive: Directive) {
        let must_exist = matches!(directive, Directive::Update | Directive::HostData)
            && !self.has(Clause::IfPresent);
        let mut flags = MapKind::empty();
        flags.set(MapKind::PRESENT, must_exist);
        flags.set(MapKind::DELETE, self.has(Clause::Finalize));
        let found = self.use_device.iter_mut().flat_map(|it| &mut it.items);
        for item in (self.maps.iter_mut().map(|(_, it)| &mut it.item)).chain(found) {
            item.kind |= flags;
        }
    }

    /// Replaces the general clauses by those for our type of device.
    pub fn specialise(&mut self, specific: Self) {
        if specific.given.iter().any(|(it, _)| it.schedules()) {
            let replaced = |it: Clause| match it {
                Clause::Independent | Clause::Auto => specific.has(Clause::Seq),
                _ => it.schedules(),
            };
            self.given.retain(|(it, _)| !replaced(*it));
        }
        self.given.extend(specific.given);
        self.prelude.extend(specific.prelude);
        self.depth = specific.depth.or(self.depth);
        self.bind = specific.bind.or(self.bind);
        self.num_gangs = specific.num_gangs.or(self.num_gangs);
    }
}
