//! Predictive commoning: hands what one iteration stores to the next in a register, as in
//! `a[i] = f(a[i - 1], a[i - 2])`. The way through memory would lengthen the chain that sets the
//! loop's pace.
//!
//! Another store may come between the two. If it moves in step with them, one test before the loop
//! shows that it misses, and a copy of the loop serves if it does not.

use cranelift_codegen::ir::Opcode;
use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::I8;

use super::version::Versions;
use crate::analysis::alias::Aliases;
use crate::analysis::cfg::Cfg;
use crate::analysis::induction::Inductions;
use crate::analysis::nest::{LoopData, Nest};
use crate::analysis::polynomial::Polynomial;
use crate::analysis::variance::{self, Variance};
use crate::graph::{Block, Edge, Graph, Id, Op, Substitution};
use crate::loops::access::Access;
use crate::scalar::tidy;

/// Each carried value takes a register.
const MAX_CARRIED: usize = 6;
const MAX_ACCESSES: usize = 100;
const MAX_CHECKS: usize = 6;
/// The largest loop that is copied.
const MAX_SIZE: usize = 150;

/// A load, and the access that has its value an iteration earlier.
struct Pair {
    load: Id,
    source: Id,
}

/// A store that must not start strictly between `-before` and `after` bytes from a carried place.
struct Check {
    distance: Polynomial,
    before: i64,
    after: i64,
}

#[derive(Default)]
struct Plan {
    pairs: Vec<Pair>,
    checks: Vec<Check>,
}

pub fn run(graph: &mut Graph) {
    let (cfg, nest) = Nest::shape(graph);
    let mut aliases = None;
    let mut plans = Vec::new();
    for data in nest.hot_innermost(graph) {
        let ops = || data.nodes(graph).map(|id| graph[id].op);
        if ops().all(|op| op.is_plain_access() || matches!(op, Op::Guarded(_) | Op::Divide(_)))
            && ops().any(Op::is_store)
            && ops().count() <= MAX_ACCESSES
        {
            let aliases = aliases.get_or_insert_with(|| Aliases::new(graph, &cfg));
            let plan = plan(graph, &cfg, aliases, data);
            plans.extend((!plan.pairs.is_empty()).then_some((data, plan)));
        }
    }
    let mut versions = Versions::default();
    for (data, plan) in &plans {
        let fallback = (!plan.checks.is_empty()).then(|| {
            let copies = versions.copy(graph, data, &data.blocks);
            copies.values().for_each(|&copy| graph[copy].cold = true);
            Edge::new(copies[&data.header], &data.entry_edge(graph).args)
        });
        plan.pairs.iter().for_each(|pair| carry(graph, data, pair));
        if let Some(fallback) = fallback {
            let fails = any_fails(graph, &plan.checks);
            let entry = graph.split_edge(data.preheader, 0);
            graph[data.preheader].branch(fails, fallback, Edge::new(entry, &[]));
        }
    }
    if !versions.finish(graph) && !plans.is_empty() {
        tidy::run(graph);
    }
}

fn plan(graph: &mut Graph, cfg: &Cfg, aliases: &Aliases, data: &LoopData) -> Plan {
    let mut inductions = Inductions::find(graph, data);
    let mut accesses: Vec<(Block, Access)> = Vec::new();
    for &block in &data.blocks {
        for id in graph[block].body.clone() {
            if graph[id].op.is_access() {
                let location = aliases.location_in(graph, data, id);
                accesses.push((block, Access::new(graph, &mut inductions, id, location)));
            }
        }
    }
    // The first address is computed before the loop, where only the header's parameters are known.
    let later_params = data.blocks[1..].iter().flat_map(|&it| &graph[it].params);
    let mut unknown = Variance::of(data.nodes(graph).chain(later_params.copied()));
    let mut loads: Vec<usize> = (0..accesses.len()).collect();
    loads.retain(|&at| {
        let (block, load) = &accesses[at];
        !load.is_store
            && data.always_reaches(cfg, *block)
            && !unknown.varies(graph, graph[load.id].args[0])
    });
    let most_checks = usize::from(variance::size(graph, &data.blocks) <= MAX_SIZE) * MAX_CHECKS;

    // A load that is carried can be the source of another, which reaches further back.
    let is_certain_store = |&at: &usize| {
        let (block, access) = &accesses[at];
        access.is_store && cfg.dominates(*block, data.latch)
    };
    let mut sources: Vec<usize> = (0..accesses.len()).filter(is_certain_store).collect();
    let mut plan = Plan::default();
    while let Some(source) = sources.pop() {
        loads.retain(|&load| {
            let (read, written) = (&accesses[load].1, &accesses[source].1);
            // A load after its store is no recurrence, and in memory it suits vectors.
            let is_recurrence = !written.is_store || load < source;
            let checks =
                (is_recurrence && plan.pairs.len() < MAX_CARRIED && follows(graph, read, written))
                    .then(|| checks(aliases, &accesses, load, source))
                    .flatten();
            let Some(checks) = checks.filter(|it| it.len() + plan.checks.len() <= most_checks)
            else {
                return true;
            };
            plan.checks.extend(checks);
            plan.pairs.push(Pair {
                load: read.id,
                source: written.id,
            });
            sources.push(load);
            false
        });
    }
    plan
}

/// Whether `load` reads the place that `source` had an iteration earlier.
fn follows(graph: &Graph, load: &Access, source: &Access) -> bool {
    let (Some(read), Some(written)) = (&load.affine, &source.affine) else {
        return false;
    };
    graph.accessed_type(load.id) == graph.accessed_type(source.id)
        && read.stride == written.stride
        && read.start.clone().plus(&read.stride, 1) == written.start
}

/// What shows that no store comes between the accesses at these positions, if anything can.
fn checks(
    aliases: &Aliases,
    accesses: &[(Block, Access)],
    load: usize,
    source: usize,
) -> Option<Vec<Check>> {
    let read = &accesses[load].1;
    let this_iteration = accesses[source + 1..].iter().map(|it| (it, source));
    let next_iteration = accesses[..load].iter().map(|it| (it, load));
    let mut checks = Vec::new();
    for ((_, store), place) in this_iteration.chain(next_iteration) {
        if !store.is_store {
            continue;
        }
        let place = accesses[place].1.affine.as_ref()?;
        let in_step = store.affine.as_ref().filter(|it| it.stride == place.stride);
        let distance = in_step.map(|it| it.start.clone().plus(&place.start, -1));
        match distance.as_ref().and_then(Polynomial::as_constant) {
            Some(distance) if read.meets(store, distance) => return None,
            Some(_) => {}
            None if !aliases.may_share_object(&read.location, &store.location) => {}
            None if read.location.has_other_class(&store.location) => {}
            None => checks.push(Check {
                distance: distance?,
                before: store.size,
                after: read.size,
            }),
        }
    }
    Some(checks)
}

fn any_fails(graph: &mut Graph, checks: &[Check]) -> Id {
    let mut fails = graph.constant(I8, 0);
    for check in checks {
        let distance = check.distance.build(graph);
        let offset = graph.add_imm(distance, check.before - 1);
        let meets = graph.icmp_imm(
            IntCC::UnsignedLessThan,
            offset,
            check.before + check.after - 1,
        );
        fails = graph.binary(Opcode::Bor, fails, meets);
    }
    fails
}

fn carry(graph: &mut Graph, data: &LoopData, pair: &Pair) {
    let node = graph[pair.load].clone();
    let mut first = Substitution::new(&graph[data.header].params, &data.entry_edge(graph).args);
    let address = first.value(graph, node.args[0]);
    graph.location = node.location;
    let activation = graph[data.header].hints.activation;
    let op = (node.op).map_memory(|memory| memory.across_iterations(activation));
    let initial = graph.append(data.preheader, op, node.ty, &[address]);
    let param = graph.add_param(data.header, node.ty);
    let (back, next) = (data.back_index(graph), graph.accessed_value(pair.source));
    graph[data.preheader].edges[0].args.push(initial);
    graph[data.latch].edges[back].args.push(next);
    graph.replace(pair.load, param);
}
