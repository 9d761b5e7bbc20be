//! Cloning code under a value map, as unrolling and versioning do.

use cranelift_codegen::entity::packed_option::ReservedValue;
use rustc_hash::FxHashMap;

use super::{Activation, Block, BlockData, Edge, Graph, Id, Ids, Memory, Scope};

/// Copies code with other values in the place of some nodes.
#[derive(Clone)]
pub struct Substitution {
    copies: FxHashMap<Id, Id>,
    /// No node before this one can depend on a substituted one.
    first: Id,
    /// What each inlined call is in the copy.
    activations: FxHashMap<Activation, Option<Activation>>,
}

impl Substitution {
    pub fn new(old: &[Id], new: &[Id]) -> Self {
        let mut substitution = Self {
            copies: FxHashMap::default(),
            first: Id::reserved_value(),
            activations: FxHashMap::default(),
        };
        for (&old, &new) in old.iter().zip(new) {
            substitution.insert(old, new);
        }
        substitution
    }

    /// One iteration of the loop at `header`, in which its parameters are `values`.
    pub fn iteration(graph: &Graph, header: Block, values: &[Id]) -> Self {
        let mut substitution = Self::new(&graph[header].params, values);
        let around = graph[header].hints.activation;
        (substitution.activations).extend(around.map(|same| (same, around)));
        substitution
    }

    fn activation(&mut self, graph: &mut Graph, old: Activation) -> Option<Activation> {
        *(self.activations.entry(old)).or_insert_with(|| graph.new_activation())
    }

    pub fn insert(&mut self, old: Id, new: Id) {
        self.first = self.first.min(old);
        self.copies.insert(old, new);
    }

    pub fn copy_of(&self, id: Id) -> Id {
        *self.copies.get(&id).unwrap_or(&id)
    }

    pub fn value(&mut self, graph: &mut Graph, root: Id) -> Id {
        for id in graph.unknown_parts(root, |id| id < self.first || self.copies.contains_key(&id)) {
            let args: Ids = graph[id]
                .args
                .iter()
                .map(|&arg| self.copy_of(arg))
                .collect();
            self.copies.insert(id, graph.rebuild(id, &args));
        }
        self.copy_of(root)
    }

    pub fn values(&mut self, graph: &mut Graph, roots: &[Id]) -> Ids {
        roots.iter().map(|&root| self.value(graph, root)).collect()
    }

    pub fn edge(&mut self, graph: &mut Graph, edge: &Edge) -> Edge {
        Edge::new(edge.target, &self.values(graph, &edge.args))
    }

    /// Appends copies of the pinned nodes in `body` to the block `to`.
    pub fn body(&mut self, graph: &mut Graph, body: &[Id], to: Block) {
        for &id in body {
            let node = graph[id].clone();
            let args = self.values(graph, &node.args);
            graph.location = node.location;
            let op = node.op.map_memory(|memory| {
                let scope = memory.scope.and_then(|scope| {
                    let activation = self.activation(graph, scope.activation)?;
                    Some(Scope {
                        activation,
                        ..scope
                    })
                });
                Memory { scope, ..memory }
            });
            self.insert(id, graph.append(to, op, node.ty, &args));
        }
    }

    /// Copies `blocks`, among which each comes after those that dominate it. Edges between them
    /// lead to the copies. A parameter that already has a substitute is left out.
    pub fn blocks(&mut self, graph: &mut Graph, blocks: &[Block]) -> FxHashMap<Block, Block> {
        let copies: FxHashMap<_, _> = blocks.iter().map(|&old| (old, graph.new_block())).collect();
        for &block in blocks {
            let (old, copy) = (graph[block].clone(), copies[&block]);
            for &param in &old.params {
                if !self.copies.contains_key(&param) {
                    let new = graph.add_param(copy, graph[param].ty);
                    graph[new].flags = graph[param].flags;
                    self.insert(param, new);
                }
            }
            self.body(graph, &old.body, copy);
            let made = std::mem::take(&mut graph[copy]);
            graph[copy] = BlockData {
                params: made.params,
                body: made.body,
                ..old
            };
            let around = graph[copy].hints.activation;
            graph[copy].hints.activation = around.and_then(|old| self.activation(graph, old));
            graph.map_exit_values(copy, |graph, value| self.value(graph, value));
            for edge in &mut graph[copy].edges {
                edge.target = *copies.get(&edge.target).unwrap_or(&edge.target);
            }
        }
        copies
    }
}
