//! `parallel`, `serial` and `kernels`.

use forklift_codegen::offload::MapKind;

use super::clause::Clauses;
use super::data::DeviceLeaf;
use super::private::Copies;
use super::table::{Clause, Compute};
use super::usage::Usage;
use crate::ast::arena::Id;
use crate::ast::directive::{Construct, Directive, Extent, Parallel, Reduction, Shared, Sharing};
use crate::ast::{BinaryOp, ExprId, StmtId, UnaryOp, VarId};
use crate::openmp::offload::{Category, ImplicitRules, Treatment};
use crate::openmp::{DefaultSharing, DirectiveName};
use crate::parse::{PResult, Parser};
use crate::source::Loc;
use crate::types::TypeId;

/// The most gangs of a region that could count them. Programs ask for thousands, meant for a GPU.
const MOST_GANGS: i128 = 256;

/// What the loops in a compute construct need to know of it, and what they tell it.
#[derive(Debug)]
pub struct Region {
    pub kind: Compute,
    /// Whether the user chose the number of gangs.
    pub has_num_gangs: bool,
    /// How many of the unit's variables were declared before it.
    pub outer: usize,
    /// The variables of which a data clause gives all gangs one copy.
    pub mapped: Vec<VarId>,
    /// The outer variables of which each gang has its own copy, by a clause.
    pub gang_private: Vec<VarId>,
    /// How many of its loops so far are shared among gangs.
    pub gang_loops: usize,
    /// What those loops reduce.
    pub reduced: Vec<(VarId, Option<Extent>)>,
    /// What its other loops reduce.
    pub reduced_in_gang: Vec<Reduction>,
}

impl Region {
    /// If there is only one gang, programs expect the results of all its loops on the host.
    fn export_reductions(&mut self) {
        let is_outer =
            |it: &&Reduction| it.var.index() < self.outer && !self.gang_private.contains(&it.var);
        let outer = self.reduced_in_gang.iter().filter(is_outer);
        self.reduced.extend(outer.map(|it| (it.var, it.section)));
    }
}

impl Parser<'_> {
    pub(super) fn acc_compute(
        &mut self,
        kind: Compute,
        is_combined: bool,
        mut clauses: Clauses,
        loc: Loc,
    ) -> PResult<StmtId> {
        let mut rules = self.acc_rules(kind, clauses.default);
        let (mut sharing, mut filled) = (Sharing::default(), Vec::new());
        for item in std::mem::take(&mut clauses.firstprivate) {
            match self.acc_private_variable(&item)? {
                (var, false) => sharing.firstprivate.push(var),
                (_, true) => {
                    let original = self.mapped_item(&item, MapKind::TO | MapKind::HOLD)?;
                    clauses.maps.push((Clause::Copyin, original));
                    filled.push(item);
                }
            }
        }
        let of_loop = is_combined.then(|| clauses.take_loop_clauses());
        let reductions = std::mem::take(&mut clauses.reductions);

        let mut region = Region {
            kind,
            has_num_gangs: clauses.num_gangs.is_some(),
            outer: self.sema.unit.variables.len(),
            mapped: self.acc_mapped_variables(&clauses, &rules),
            gang_private: sharing.firstprivate.clone(),
            gang_loops: 0,
            reduced_in_gang: Vec::new(),
            reduced: reductions.iter().map(|it| (it.var, it.section)).collect(),
        };
        region
            .gang_private
            .extend(reductions.iter().map(|it| it.var));
        // Whether or not gangs share the loop, its result goes back to the host.
        let of_combined = of_loop.iter().flat_map(|it| &it.reductions);
        (region.reduced).extend(of_combined.map(|it| (it.var, it.section)));
        self.acc().region = Some(region);
        let body = self.acc_scoped(|parser| {
            let mut copies = Copies::default();
            parser.acc_declare_copies(&filled, true, &mut copies)?;
            parser.acc_declare_copies(&clauses.private, false, &mut copies)?;
            copies.declarations.push(match of_loop {
                Some(of_loop) => parser.acc_loop(of_loop, true, loc)?,
                None => parser.structured_block()?,
            });
            Ok(parser.acc_block(copies.declarations, loc))
        });
        let region = self.acc().region.take();
        let (mut body, mut region) = (body?, region.ok_or(crate::parse::Reported)?);

        let usage = Usage::of(&self.sema.unit, body, region.outer);
        if !region.has_num_gangs && !self.acc_shares_work(&region, &usage) {
            region.export_reductions();
        }
        if kind == Compute::Parallel || !reductions.is_empty() {
            let count = self.acc_gang_count(&region, &usage, clauses.num_gangs, is_combined, loc);
            let gangs = gang_sharing(&region, &usage, &sharing, reductions);
            body = self.acc_team(body, count, gangs, DefaultSharing::ScalarsFirstprivate, loc);
        }
        // The counter of a loop needs no clause, even under `default(none)`.
        if rules.refusing_clause.is_some() {
            let counters = usage
                .counters
                .iter()
                .map(|&it| (it, Treatment::Firstprivate));
            rules.by_variable.splice(..0, counters);
        }
        clauses.condition = self.acc_offload_condition(&clauses, loc);
        let parts = DeviceLeaf {
            body: Some(body),
            sharing,
            rules,
            reduced: region.reduced,
        };
        self.acc_device_leaf(DirectiveName::Target, clauses, parts, loc)
    }

    /// What becomes of the variables that the construct's own clauses do not name.
    fn acc_rules(&mut self, kind: Compute, default: Option<Treatment>) -> ImplicitRules {
        let visible = self.acc_visible();
        let inherited = visible.iter().rfind(|it| it.var.is_none());
        let mut rules = ImplicitRules::default();
        if kind == Compute::Kernels {
            rules.set_default(Treatment::TO_FROM, Some(Category::Scalar));
        }
        match default.or(inherited.map(|it| it.treatment)) {
            Some(Treatment::None) => {
                rules.set_default(Treatment::None, None);
                rules.refusing_clause = Some("default(none)");
            }
            Some(present) => {
                rules.set_default(present, Some(Category::Aggregate));
            }
            None => {}
        }
        let named = visible
            .iter()
            .filter_map(|it| Some((it.var?, it.treatment)));
        rules.by_variable.extend(named);
        rules
    }

    fn acc_mapped_variables(&self, clauses: &Clauses, rules: &ImplicitRules) -> Vec<VarId> {
        let own = clauses.maps.iter().map(|(_, listed)| &listed.path);
        let own = own.filter_map(|path| path.pointers.is_empty().then_some(path.root));
        let visible = rules.by_variable.iter();
        let visible = visible.filter_map(|&(var, how)| (how == Treatment::TO_FROM).then_some(var));
        let resident = self.sema.unit.directives.offload.variables.keys();
        own.chain(visible).chain(resident.copied()).collect()
    }

    /// `None` leaves it to the runtime.
    fn acc_gang_count(
        &mut self,
        region: &Region,
        usage: &Usage,
        asked: Option<ExprId>,
        is_combined: bool,
        loc: Loc,
    ) -> Option<ExprId> {
        let shares_work = self.acc_shares_work(region, usage);
        let most = match asked {
            None if region.kind == Compute::Parallel && shares_work => return None,
            None => return Some(self.sema.int(1, TypeId::INT, loc)),
            // Nothing in a loop can tell how many gangs share it.
            Some(_) if is_combined && shares_work => {
                self.call_routine("omp_get_max_threads", TypeId::INT, &[], loc)
            }
            Some(_) => self.sema.int(MOST_GANGS, TypeId::INT, loc),
        };
        asked.map(|asked| self.acc_bounded(asked, most, BinaryOp::Less, loc))
    }

    fn acc_shares_work(&mut self, region: &Region, usage: &Usage) -> bool {
        region.gang_loops > 0 || self.acc_calls_gang_routine(usage)
    }

    pub(super) fn acc_calls_gang_routine(&mut self, usage: &Usage) -> bool {
        let routines = &self.acc().gang_routines;
        usage.callees.iter().any(|it| routines.contains(it))
    }

    /// A `parallel` leaf.
    pub(super) fn acc_team(
        &mut self,
        body: StmtId,
        num_threads: Option<ExprId>,
        sharing: Sharing,
        default: DefaultSharing,
        loc: Loc,
    ) -> StmtId {
        let construct = Construct::Parallel(Parallel {
            body,
            condition: None,
            num_threads,
            proc_bind: None,
            copyin: Vec::new(),
            cancellable: false,
        });
        let directive = Directive {
            loc,
            construct,
            sharing,
        };
        self.add_leaf(DirectiveName::Parallel, directive, default)
    }

    fn acc_offload_condition(&mut self, clauses: &Clauses, loc: Loc) -> Option<ExprId> {
        let away = (clauses.on_host).map(|it| self.sema.unary(UnaryOp::Not, it, loc));
        let conditions = clauses.condition.into_iter().chain(away);
        conditions.reduce(|a, b| self.sema.and(a, b, loc))
    }
}

/// The scalars that this does not list are first-private to each gang.
fn gang_sharing(
    region: &Region,
    usage: &Usage,
    of_target: &Sharing,
    reductions: Vec<Reduction>,
) -> Sharing {
    let is_shared = |var: &&VarId| {
        let is_reduced = region.reduced.iter().any(|(it, _)| it == *var);
        (is_reduced || region.mapped.contains(var)) && !region.gang_private.contains(var)
    };
    let shared = usage.mentioned.iter().filter(is_shared).map(|&var| Shared {
        var,
        written: false,
    });
    Sharing {
        shared: shared.collect(),
        firstprivate: of_target.firstprivate.clone(),
        reductions,
        ..Sharing::default()
    }
}
