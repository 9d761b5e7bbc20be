//! SSA construction: replaces reads of variables by the values last assigned to them.
//!
//! A read with no assignment before it in its block looks through the predecessors, and leaves a
//! parameter wherever they meet (Braun et al., "Simple and efficient construction of static single
//! assignment form"). Tidying removes the parameters that turn out to be needless.

use rustc_hash::FxHashMap;

use crate::analysis::cfg::Flow;
use crate::graph::{Block, Graph, Id, Op, Variable};

/// A parameter that was added for a variable.
struct Merge {
    block: Block,
    variable: Variable,
}

/// Appends a read of `variable` to `block`.
pub fn get(graph: &mut Graph, block: Block, variable: Variable) -> Id {
    graph.append(block, Op::Get(variable), graph.variables[variable], &[])
}

pub fn set(graph: &mut Graph, block: Block, variable: Variable, value: Id) {
    graph.perform(block, Op::Set(variable), &[value]);
}

struct Builder<'a> {
    flow: &'a Flow,
    at_end: FxHashMap<(Block, Variable), Id>,
    at_start: FxHashMap<(Block, Variable), Id>,
    merges: Vec<Merge>,
}

/// Has each block read `values` from their variables, unless it is the block that defines them, and
/// then [constructs](construct). This mends a graph in which their definitions have been copied.
pub fn read_from_variables(graph: &mut Graph, values: &FxHashMap<Id, (Variable, Block)>) {
    let blocks = Flow::new(graph).order;
    graph.redirect_uses(&blocks, values.keys().copied(), |graph, block, id| {
        let (variable, home) = values[&id];
        (block != home).then(|| {
            let value = get(graph, block, variable);
            graph[block].body.rotate_right(1);
            value
        })
    });
    construct(graph);
}

/// The graph needs tidying afterwards.
pub fn construct(graph: &mut Graph) {
    let flow = Flow::new(graph);
    let mut builder = Builder {
        flow: &flow,
        at_end: FxHashMap::default(),
        at_start: FxHashMap::default(),
        merges: Vec::new(),
    };
    let mut open_reads = Vec::new();
    for &block in &flow.order {
        let mut body = std::mem::take(&mut graph[block].body);
        body.retain(|&id| {
            match graph[id].op {
                Op::Set(variable) => {
                    builder.at_end.insert((block, variable), graph[id].args[0]);
                }
                Op::Get(variable) => match builder.at_end.get(&(block, variable)) {
                    Some(&value) => graph.replace(id, value),
                    None => open_reads.push((id, block, variable)),
                },
                _ => return true,
            }
            false
        });
        graph[block].body = body;
    }
    for (id, block, variable) in open_reads {
        let value = builder.value_at_start(graph, block, variable);
        graph.replace(id, value);
    }
    // Arguments are added in the order in which their parameters were.
    let mut filled = 0;
    while let Some(&Merge { block, variable }) = builder.merges.get(filled) {
        for source in flow.predecessors(block) {
            let assigned = builder.at_end.get(&(source.block, variable)).copied();
            let value =
                assigned.unwrap_or_else(|| builder.value_at_start(graph, source.block, variable));
            graph[source.block].edges[source.index].args.push(value);
        }
        filled += 1;
    }
}

impl Builder<'_> {
    fn value_at_start(&mut self, graph: &mut Graph, mut block: Block, variable: Variable) -> Id {
        let ty = graph.variables[variable];
        let mut passed = Vec::new();
        let value = loop {
            if let Some(&value) = self.at_start.get(&(block, variable)) {
                break value;
            }
            passed.push(block);
            match *self.flow.predecessors(block) {
                [] => break graph.constant(ty, 0),
                [only] => block = only.block,
                _ => {
                    let param = graph.add_param(block, ty);
                    self.merges.push(Merge { block, variable });
                    break param;
                }
            }
            if let Some(&value) = self.at_end.get(&(block, variable)) {
                break value;
            }
        };
        self.at_start
            .extend(passed.into_iter().map(|block| ((block, variable), value)));
        value
    }
}
