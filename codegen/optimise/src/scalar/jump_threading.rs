//! Jump threading: sends an edge past an empty block whose test that edge decides, by bringing a
//! constant or by having made the same test. Such blocks follow an inlined predicate or search, a
//! status code, or `&&` and `||` used as values.

use cranelift_codegen::entity::SecondaryMap;
use cranelift_codegen::ir::condcodes::IntCC;
use rustc_hash::FxHashMap;

use super::{dispatch, ssa, tidy};
use crate::analysis::cfg::{Flow, Source};
use crate::graph::{Block, Exit, Graph, Id, Op, Substitution, Variable};

const MAX_PARAMS: usize = 8;
const MAX_PASSED: usize = 32;
/// How many edges back a test is looked for.
const MAX_DISTANCE: usize = 3;
/// Variables times blocks, which bounds the work of SSA construction.
const BUDGET: usize = 1 << 17;

/// The parameters that later blocks use and that an edge now bypasses, each with its block.
type Bypassed = FxHashMap<Id, (Variable, Block)>;

pub fn run(graph: &mut Graph) {
    let mut flow = Flow::new(graph);
    let is_table = |&&block: &&Block| graph[block].exit == Exit::Table;
    let tables: Vec<Block> = flow.order.iter().filter(is_table).copied().collect();
    for block in tables {
        if dispatch::compose(graph, &flow, block) {
            tidy::run(graph);
            flow = Flow::new(graph);
            // A function has one such table, as a rule, and tidying may have removed the others.
            break;
        }
    }
    let (mut counts, mut bypassed, mut changed) = (None, Bypassed::default(), false);
    for &block in &flow.order[1..] {
        if !only_steers(graph, &flow, block) {
            continue;
        }
        let counts = counts.get_or_insert_with(|| graph.use_counts(&flow.order));
        if keeps_params_to_itself(graph, block, counts) {
            changed |= thread(graph, &flow, block, None);
        } else if tests_equality(graph, block) && bypassed.len() * flow.order.len() < BUDGET {
            changed |= thread(graph, &flow, block, Some(&mut bypassed));
        }
    }
    if !bypassed.is_empty() {
        ssa::read_from_variables(graph, &bypassed);
    }
    if changed {
        tidy::run(graph);
    }
}

/// Whether `block` only picks the next, and gives no loop its shape.
fn only_steers(graph: &Graph, flow: &Flow, block: Block) -> bool {
    let data = &graph[block];
    data.body.is_empty()
        && (data.exit == Exit::Branch || (data.exit == Exit::Jump && !data.params.is_empty()))
        && data.params.len() <= MAX_PARAMS
        && flow.predecessors(block).len() > 1
        && !flow.starts_cycle(block)
        // Each edge that is threaded gets all the values that the block passes on.
        && (data.edges.iter()).all(|it| it.args.len() <= MAX_PASSED && !flow.starts_cycle(it.target))
}

/// Other tests, such as the two of a clamp, are better off as selects.
fn tests_equality(graph: &Graph, block: Block) -> bool {
    let test = graph[block].operands.first().map(|&test| graph[test].op);
    matches!(
        test,
        Some(Op::Param | Op::Icmp(IntCC::Equal | IntCC::NotEqual))
    )
}

/// Returns whether any edge was decided. With `bypassed`, the parameters become variables.
fn thread(
    graph: &mut Graph,
    flow: &Flow,
    block: Block,
    mut bypassed: Option<&mut Bypassed>,
) -> bool {
    let (data, mut changed) = (graph[block].clone(), false);
    for &source in flow.predecessors(block) {
        let args = graph[source.block].edges[source.index].args.clone();
        let mut arriving = Substitution::new(&data.params, &args);
        let condition = (data.operands.first()).map(|&test| arriving.value(graph, test));
        let Some(holds) = condition.map_or(Some(true), |it| outcome(graph, flow, source, it))
        else {
            continue;
        };
        let onward = arriving.edge(graph, &data.edges[usize::from(!holds)]);
        graph[source.block].edges[source.index] = onward;
        changed = true;
        let Some(bypassed) = &mut bypassed else {
            continue;
        };
        let detour = graph.split_edge(source.block, source.index);
        for (&param, arg) in data.params.iter().zip(args) {
            let (variable, _) = *bypassed.entry(param).or_insert_with(|| {
                let variable = graph.variables.push(graph[param].ty);
                ssa::set(graph, block, variable, param);
                (variable, block)
            });
            ssa::set(graph, detour, variable, arg);
        }
    }
    changed
}

/// The value of `condition` on the edge `source`, if that is known.
fn outcome(graph: &Graph, flow: &Flow, source: Source, condition: Id) -> Option<bool> {
    if let Some(known) = graph.as_int(condition) {
        return Some(known != 0);
    }
    // Threading may have given a block another way in, but only if it follows a join.
    let earlier = |edge: &Source| match *flow.predecessors(edge.block) {
        [only] if flow.predecessors(only.block).len() < 2 || !is_bare(graph, only.block) => {
            Some(only)
        }
        _ => None,
    };
    let edges = std::iter::successors(Some(source), earlier).take(MAX_DISTANCE);
    let mut branches = edges.filter(|edge| graph[edge.block].exit == Exit::Branch);
    branches.find_map(|edge| match graph[edge.block].operands[0] {
        same if same == condition => Some(edge.index == 0),
        other => (graph.are_opposites(other, condition)).then_some(edge.index != 0),
    })
}

/// Whether `block` was empty before this pass.
fn is_bare(graph: &Graph, block: Block) -> bool {
    (graph[block].body.iter()).all(|&id| matches!(graph[id].op, Op::Set(_)))
}

/// Whether nothing uses the parameters of `block` but its own test and its own edges.
fn keeps_params_to_itself(graph: &Graph, block: Block, counts: &SecondaryMap<Id, u32>) -> bool {
    let data = &graph[block];
    let is_own_test = |&&id: &&Id| matches!(graph[id].op, Op::Icmp(_)) && counts[id] == 1;
    let tests = data.operands.iter().filter(is_own_test);
    let tested = tests.flat_map(|&test| &graph[test].args).copied();
    let own_uses = (data.exit_values().chain(tested)).filter(|id| data.params.contains(id));
    let all_uses = data.params.iter().map(|&param| counts[param] as usize);
    own_uses.count() == all_uses.sum()
}
