//! `parallel`, `serial` and `kernels`.

use forklift_codegen::offload::MapKind;

use super::data::{DeviceLeaf, data_leaf, visible_data};
use super::private::private_variable;
use super::usage::Usage;
use super::{Checker, bounded_by, gpu};
use crate::ast::arena::Id;
use crate::ast::directive::{Construct, Directive, Extent, Parallel, Reduction, Shared, Sharing};
use crate::ast::{BinaryOp, ExprId, StmtId, UnaryOp, Unit, VarId};
use crate::diagnostic::{Checked, Reported};
use crate::openacc::clauses::Clauses;
use crate::openacc::table::{Clause, Compute};
use crate::openmp;
use crate::openmp::check::device::implicit::{Category, ImplicitRules, Treatment};
use crate::openmp::check::device::item::mapped_item;
use crate::openmp::check::node::add_leaf;
use crate::openmp::check::sharing::DefaultSharing;
use crate::openmp::header::item::ListItem;
use crate::openmp::table::DirectiveName;
use crate::sema::Sema;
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
    /// Whether its gangs may be [teams](gpu).
    pub can_be_league: bool,
    /// Whether threads share any of its `vector` loops.
    pub has_thread_loops: bool,
    /// If its gangs are teams, what their loop reduces.
    pub league_reductions: Option<Vec<Reduction>>,
}

/// A compute construct whose body is being parsed.
pub struct BegunCompute {
    pub clauses: Clauses,
    /// The clauses of the `loop` of a combined directive.
    pub of_loop: Option<Clauses>,
    /// The `firstprivate` items that lie behind pointers.
    pub filled: Vec<ListItem>,
    is_combined: bool,
    rules: ImplicitRules,
    sharing: Sharing,
    reductions: Vec<Reduction>,
    loc: Loc,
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

/// [`end_compute`] must follow the body.
pub fn begin_compute(
    sema: &mut Sema,
    omp: &openmp::Checker,
    acc: &mut Checker,
    kind: Compute,
    is_combined: bool,
    mut clauses: Clauses,
    loc: Loc,
) -> Checked<BegunCompute> {
    let rules = implicit_rules(sema, acc, kind, clauses.default);
    let (mut sharing, mut filled) = (Sharing::default(), Vec::new());
    for item in std::mem::take(&mut clauses.firstprivate) {
        match private_variable(sema, &item)? {
            (var, false) => sharing.firstprivate.push(var),
            (_, true) => {
                let original = mapped_item(sema, omp, &item, MapKind::TO | MapKind::HOLD)?;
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
        outer: sema.unit.variables.len(),
        mapped: mapped_variables(&sema.unit, &clauses, &rules),
        gang_private: sharing.firstprivate.clone(),
        gang_loops: 0,
        can_be_league: sema.options.offloads_to_vulkan && kind == Compute::Parallel && is_combined,
        has_thread_loops: false,
        league_reductions: None,
        reduced_in_gang: Vec::new(),
        reduced: reductions.iter().map(|it| (it.var, it.section)).collect(),
    };
    region
        .gang_private
        .extend(reductions.iter().map(|it| it.var));
    // Whether or not gangs share the loop, its result goes back to the host.
    let of_combined = of_loop.iter().flat_map(|it| &it.reductions);
    (region.reduced).extend(of_combined.map(|it| (it.var, it.section)));
    acc.region = Some(region);
    Ok(BegunCompute {
        clauses,
        of_loop,
        filled,
        is_combined,
        rules,
        sharing,
        reductions,
        loc,
    })
}

pub fn end_compute(
    sema: &mut Sema,
    omp: &mut openmp::Checker,
    acc: &mut Checker,
    begun: BegunCompute,
    body: Checked<StmtId>,
) -> Checked<StmtId> {
    let BegunCompute {
        mut clauses,
        is_combined,
        mut rules,
        sharing,
        reductions,
        loc,
        ..
    } = begun;
    let region = acc.region.take();
    let (mut body, mut region) = (body?, region.ok_or(Reported)?);

    let usage = Usage::of(&sema.unit, body, region.outer);
    if !region.has_num_gangs && !is_work_shared(acc, &region, &usage) {
        region.export_reductions();
    }
    if let Some(of_loop) = region.league_reductions.take() {
        let gangs = gang_sharing(&region, &usage, &sharing, reductions);
        body = gpu::league_leaf(sema, omp, body, clauses.num_gangs, gangs, of_loop, loc);
    } else if region.kind == Compute::Parallel || !reductions.is_empty() {
        let count = gang_count(
            sema,
            acc,
            &region,
            &usage,
            clauses.num_gangs,
            is_combined,
            loc,
        );
        let gangs = gang_sharing(&region, &usage, &sharing, reductions);
        body = team_leaf(
            sema,
            omp,
            body,
            count,
            gangs,
            DefaultSharing::ScalarsFirstprivate,
            loc,
        );
    }
    // The counter of a loop needs no clause, even under `default(none)`.
    if rules.refusing_clause.is_some() {
        let counters = usage
            .counters
            .iter()
            .map(|&it| (it, Treatment::Firstprivate));
        rules.by_variable.splice(..0, counters);
    }
    clauses.condition = offload_condition(sema, &clauses, loc);
    let parts = DeviceLeaf {
        body: Some(body),
        sharing,
        rules,
        reduced: region.reduced,
    };
    data_leaf(sema, omp, DirectiveName::Target, clauses, parts, loc)
}

/// What becomes of the variables that the construct's own clauses do not name.
fn implicit_rules(
    sema: &mut Sema,
    acc: &mut Checker,
    kind: Compute,
    default: Option<Treatment>,
) -> ImplicitRules {
    let visible = visible_data(sema, acc);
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

fn mapped_variables(unit: &Unit, clauses: &Clauses, rules: &ImplicitRules) -> Vec<VarId> {
    let own = clauses.maps.iter().map(|(_, listed)| &listed.path);
    let own = own.filter_map(|path| path.pointers.is_empty().then_some(path.root));
    let visible = rules.by_variable.iter();
    let visible = visible.filter_map(|&(var, how)| (how == Treatment::TO_FROM).then_some(var));
    let resident = unit.directives.offload.variables.keys();
    own.chain(visible).chain(resident.copied()).collect()
}

/// `None` leaves it to the runtime.
fn gang_count(
    sema: &mut Sema,
    acc: &Checker,
    region: &Region,
    usage: &Usage,
    asked: Option<ExprId>,
    is_combined: bool,
    loc: Loc,
) -> Option<ExprId> {
    let shares_work = is_work_shared(acc, region, usage);
    let most = match asked {
        None if region.kind == Compute::Parallel && shares_work => return None,
        None => return Some(sema.int(1, TypeId::INT, loc)),
        // Nothing in a loop can tell how many gangs share it.
        Some(_) if is_combined && shares_work && sema.options.offloads_to_vulkan => return None,
        Some(_) if is_combined && shares_work => {
            sema.call_routine("omp_get_max_threads", TypeId::INT, &[], loc)
        }
        Some(_) => sema.int(MOST_GANGS, TypeId::INT, loc),
    };
    asked.map(|asked| bounded_by(sema, asked, most, BinaryOp::Less, loc))
}

fn is_work_shared(acc: &Checker, region: &Region, usage: &Usage) -> bool {
    region.gang_loops > 0 || calls_gang_routine(acc, usage)
}

pub fn calls_gang_routine(acc: &Checker, usage: &Usage) -> bool {
    let routines = &acc.gang_routines;
    usage.callees.iter().any(|it| routines.contains(it))
}

/// A `parallel` leaf.
pub fn team_leaf(
    sema: &mut Sema,
    omp: &mut openmp::Checker,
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
        safesync: false,
        cancellable: false,
    });
    let directive = Directive {
        loc,
        construct,
        sharing,
    };
    add_leaf(sema, omp, DirectiveName::Parallel, directive, default)
}

fn offload_condition(sema: &mut Sema, clauses: &Clauses, loc: Loc) -> Option<ExprId> {
    let away = (clauses.on_host).map(|it| sema.unary(UnaryOp::Not, it, loc));
    let conditions = clauses.condition.into_iter().chain(away);
    conditions.reduce(|a, b| sema.and(a, b, loc))
}
