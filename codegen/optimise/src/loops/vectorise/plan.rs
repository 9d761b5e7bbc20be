//! What the vectoriser knows of a loop, whatever the number of lanes.

use cranelift_codegen::ir::Opcode;
use cranelift_codegen::ir::types::{I32, I64};
use rustc_hash::FxHashMap;
use smallvec::smallvec;

use super::Refusal;
use super::dependence::is_fixed_load;
use super::interleave;
use super::lockstep::Subject;
use super::reduction::Reduction;
use super::search::Search;
use super::straighten::{Straight, straighten};
use crate::analysis::alias::{Aliases, readable_size};
use crate::analysis::assumption::Assumptions;
use crate::analysis::cfg::Cfg;
use crate::analysis::induction::Inductions;
use crate::analysis::polynomial::Polynomial;
use crate::analysis::variance::Variance;
use crate::graph::{Graph, Id, Ids};
use crate::loops::access::Access;
use crate::loops::counted::Counted;
use crate::target::PAGE;

const MAX_ASSUMPTIONS: usize = 12;
/// Telling their kinds apart takes a walk of the body for each.
const MAX_RECURRENCES: usize = 16;

/// How a parameter of the header gets from one iteration to the next.
#[derive(Clone, Copy)]
pub enum Role {
    Induction,
    Reduction(Reduction),
    /// A member of one of the plan's searches.
    Search,
    /// It holds a value of the iteration before, which does not depend on it in turn.
    Delay,
    /// Any other. Its lanes are computed one after another.
    Recurrence,
}

pub struct Plan<'a> {
    pub counted: &'a Counted<'a>,
    pub line: Straight,
    /// These run parallel to the line's body and to the header's parameters.
    pub accesses: Vec<Access>,
    pub roles: Vec<Role>,
    pub searches: Vec<Search>,
    /// The positions of the [stores that fill a record](interleave::store_groups).
    pub store_groups: Vec<Vec<usize>>,
    /// The integers that grow evenly, and by how much.
    pub steps: FxHashMap<Id, Id>,
    pub assumptions: Assumptions,
    /// The stack slots whose addresses the loop uses, if it is promised to be independent.
    pub slots: Vec<Id>,
}

impl<'a> Plan<'a> {
    pub fn new(
        graph: &mut Graph,
        cfg: &Cfg,
        aliases: &Aliases,
        counted: &'a mut Counted,
    ) -> Result<Self, Refusal> {
        let line = straighten(graph, cfg, aliases, counted)?;
        let inductions = &mut counted.inductions;
        inductions.variance = Variance::of(counted.params.iter().chain(&line.body).copied());
        let steps = steps(graph, inductions, &line);
        inductions.assumptions = Some(Assumptions::default());
        let described = |&id: &Id| Access::new(graph, inductions, id, line.locations[&id]);
        let accesses: Vec<Access> = line.body.iter().map(described).collect();
        let mut assumptions = inductions.assumptions.take().unwrap_or_default();
        guard_doubtful_loads(graph, &line, &accesses, &mut assumptions)?;
        if assumptions.count() > MAX_ASSUMPTIONS {
            return Err("too many of its indices may wrap around");
        }
        let role = |(position, &param): (usize, &Id)| match inductions.get(param) {
            Some(_) => Role::Induction,
            None => Reduction::find(graph, &line, param, position)
                .map_or(Role::Recurrence, Role::Reduction),
        };
        let mut roles: Vec<Role> = counted.params.iter().enumerate().map(role).collect();
        let searches = refine_roles(graph, &line, &counted.params, &mut roles);
        let slots = match graph[counted.data.header].hints.independent {
            0 => Vec::new(),
            _ => aliases.slots_used(graph, counted.data),
        };
        Ok(Self {
            slots,
            searches,
            store_groups: interleave::store_groups(graph, &accesses),
            counted,
            line,
            accesses,
            roles,
            steps,
            assumptions,
        })
    }

    pub fn params(&self) -> impl Iterator<Item = (Id, Role)> {
        let roles = self.roles.iter().copied();
        self.counted.params.iter().copied().zip(roles)
    }

    pub fn recurrences(&self) -> impl Iterator<Item = Id> {
        self.params()
            .filter_map(|(param, role)| matches!(role, Role::Recurrence).then_some(param))
    }

    /// The next values of all parameters but the inductions.
    pub fn carried(&self) -> Ids {
        let pairs = self.roles.iter().zip(&self.line.nexts);
        pairs
            .filter_map(|(role, &next)| (!matches!(role, Role::Induction)).then_some(next))
            .collect()
    }

    pub fn subject(&self) -> Subject<'_> {
        let loads = self.accesses.iter().filter(|access| !is_fixed_load(access));
        let params = self.counted.params.iter().copied();
        Subject {
            counted: self.counted,
            nexts: &self.line.nexts,
            steps: &self.steps,
            rare: &self.line.rare,
            varying: Variance::of(params.chain(loads.map(|access| access.id))),
            serial: Variance::of(self.recurrences()),
        }
    }

    /// The position of the reduction, or member of a search, whose next value is `id`.
    pub fn reduction_of(&self, id: Id) -> Option<usize> {
        let mut pairs = self.roles.iter().zip(&self.line.nexts);
        pairs.position(|(role, &next)| {
            next == id && matches!(role, Role::Reduction(_) | Role::Search)
        })
    }

    /// The numbers of lanes, up to `most`, that fill a vector of one of the loop's types.
    pub fn lane_counts(&self, graph: &Graph, most: usize) -> Vec<u32> {
        let moving = self
            .accesses
            .iter()
            .filter(|access| access.stride() != Some(0));
        let values = moving
            .map(|access| graph.accessed_value(access.id))
            .chain(self.carried());
        let rounds = self.searches.iter().map(|_| I32);
        let types = values.map(|id| graph[id].ty).chain(rounds);
        let vectors = types.filter_map(|ty| graph.target.vector_of(ty));
        let mut counts: Vec<u32> = vectors.map(|ty| ty.lane_count()).collect();
        // Narrow lanes may also fill half a wide vector, so that wider ones take fewer registers.
        if let Some(&fewest) = counts.iter().min().filter(|_| graph.target.is_wide()) {
            let halves: Vec<u32> = counts.iter().map(|count| count / 2).collect();
            counts.extend(halves.into_iter().filter(|&count| count > fewest));
        }
        counts.retain(|&count| count as usize <= most);
        counts.sort_unstable_by(|a, b| b.cmp(a));
        counts.dedup();
        counts
    }
}

/// Finds the searches and the delays among what `roles` has as recurrences.
fn refine_roles(
    graph: &mut Graph,
    line: &Straight,
    params: &[Id],
    roles: &mut [Role],
) -> Vec<Search> {
    let free = |graph: &Graph, roles: &[Role]| -> Vec<usize> {
        let has_vectors = |at: usize| graph.target.vector_of(graph[params[at]].ty).is_some();
        let positions = 0..roles.len();
        (positions.filter(|&at| matches!(roles[at], Role::Recurrence) && has_vectors(at))).collect()
    };
    let mut searches = Vec::new();
    if free(graph, roles).len() > MAX_RECURRENCES {
        return searches;
    }
    for position in 0..roles.len() {
        let free = free(graph, roles);
        if free.contains(&position)
            && let Some(search) = Search::find(graph, line, params, &free, position)
        {
            search
                .members
                .iter()
                .for_each(|&at| roles[at] = Role::Search);
            searches.push(search);
        }
    }
    loop {
        let is_serial = |at: &usize| matches!(roles[*at], Role::Recurrence);
        let mut serial = Variance::of((0..roles.len()).filter(is_serial).map(|at| params[at]));
        let is_delay = |&at: &usize| {
            let can_shift = graph[params[at]].ty.bits() >= 32 || graph.target.has_full_vectors;
            can_shift && !serial.varies(graph, line.nexts[at])
        };
        match free(graph, roles).into_iter().find(is_delay) {
            Some(position) => roles[position] = Role::Delay,
            None => return searches,
        }
    }
}

fn steps(graph: &mut Graph, inductions: &mut Inductions, line: &Straight) -> FxHashMap<Id, Id> {
    let mut steps = FxHashMap::default();
    for induction in &inductions.all {
        steps.insert(induction.param, induction.step.build(graph));
    }
    let operands = line.body.iter().flat_map(|&id| &graph[id].args);
    let roots = operands.chain(&line.nexts).copied();
    for id in Variance::of(steps.keys().copied()).into_members(graph, roots) {
        if let Some(wide) = graph.as_unary(Opcode::Ireduce, id)
            && graph[wide].ty == I64
            && let Some(affine) = inductions.affine(graph, wide)
        {
            steps.insert(id, affine.stride.build(graph));
        }
    }
    steps
}

/// Finds out for each doubtful load that it cannot fault, or checks that beforehand, or masks it.
fn guard_doubtful_loads(
    graph: &mut Graph,
    line: &Straight,
    accesses: &[Access],
    assumptions: &mut Assumptions,
) -> Result<(), Refusal> {
    for load in accesses {
        let Some(&condition) = line.doubtful.get(&load.id) else {
            continue;
        };
        let certain = accesses.iter().filter(|other| {
            !line.doubtful.contains_key(&other.id) && graph.access_mask(other.id).is_none()
        });
        if lies_between(load, certain) || assume_inside_object(graph, load, assumptions).is_some() {
            continue;
        }
        if !graph.target.is_wide() || load.stride().map(i64::abs) != Some(load.size) {
            return Err("it loads under a condition, from memory that may not be there");
        }
        graph[load.id].args.push(condition);
    }
    Ok(())
}

/// Whether `load` stays between two of the `certain` accesses, and so close to them that it
/// shares a page with one.
fn lies_between<'a>(load: &Access, certain: impl Iterator<Item = &'a Access>) -> bool {
    let (mut below, mut above) = (false, false);
    for other in certain {
        if let Some((distance, _)) = load.fixed_distance_to(other) {
            below |= (-PAGE / 2..=0).contains(&distance);
            above |= (load.size - other.size..PAGE / 2).contains(&distance);
        }
    }
    below && above
}

fn assume_inside_object(graph: &Graph, load: &Access, assumptions: &mut Assumptions) -> Option<()> {
    let object = load.location.object()?;
    let last = i64::try_from(readable_size(graph, object)).ok()? - load.size;
    let start = load.affine.as_ref().filter(|_| last >= 0)?.start.clone();
    let offset = start.plus(&Polynomial::product(smallvec![object], 1), -1);
    assumptions.bound(&offset, load.stride()?, 0, last)
}
