//! The loops of any flow graph, as nested strongly connected components.
//!
//! A loop is a component, and its entries are the nodes with a predecessor outside it. Its inner
//! loops are the components that remain once the edges to those entries are cut. An irreducible
//! loop is simply one with several entries.

use super::Node;

pub struct Loop {
    pub parent: Option<usize>,
    pub entries: Vec<Node>,
    /// How many edges lead into it from outside.
    pub incoming: usize,
}

pub struct Forest {
    pub loops: Vec<Loop>,
    /// The innermost loop of each node.
    pub innermost: Vec<Option<usize>>,
    pub is_entry: Vec<bool>,
}

impl Forest {
    pub fn new(successors: &[Vec<Node>], predecessors: &[Vec<Node>]) -> Self {
        let count = successors.len();
        let mut forest = Self {
            loops: Vec::new(),
            innermost: vec![None; count],
            is_entry: vec![false; count],
        };
        let mut seen = vec![false; count];
        let mut regions = vec![(None, (0..count).collect::<Vec<_>>())];
        while let Some((parent, nodes)) = regions.pop() {
            // Kosaraju's algorithm: the order in which a search forwards finishes, then backwards.
            let mut finished = Vec::new();
            let is_open = |node: Node| forest.innermost[node] == parent && !forest.is_entry[node];
            for &node in &nodes {
                search(node, successors, is_open, &mut seen, &mut finished);
            }
            finished.iter().for_each(|&node| seen[node] = false);
            let mut cycles = Vec::new();
            for &node in finished.iter().rev() {
                let mut component = Vec::new();
                search(node, predecessors, is_open, &mut seen, &mut component);
                if component.len() > 1 || component == [node] && successors[node].contains(&node) {
                    cycles.push(component);
                }
            }
            finished.iter().for_each(|&node| seen[node] = false);
            for nodes in cycles {
                regions.push((Some(forest.add(parent, &nodes, predecessors)), nodes));
            }
        }
        forest
    }

    fn add(&mut self, parent: Option<usize>, nodes: &[Node], predecessors: &[Vec<Node>]) -> usize {
        let index = self.loops.len();
        for &node in nodes {
            self.innermost[node] = Some(index);
        }
        let (mut entries, mut incoming) = (Vec::new(), 0);
        for &node in nodes {
            let is_outside = |&&from: &&Node| self.innermost[from] != Some(index);
            let edges = predecessors[node].iter().filter(is_outside).count();
            if edges > 0 {
                self.is_entry[node] = true;
                entries.push(node);
                incoming += edges;
            }
        }
        self.loops.push(Loop {
            parent,
            entries,
            incoming,
        });
        index
    }

    /// Whether `node` is in the loop `index`, at any depth.
    pub fn contains(&self, index: usize, node: Node) -> bool {
        std::iter::successors(self.innermost[node], |&inner| self.loops[inner].parent)
            .any(|enclosing| enclosing == index)
    }
}

/// Searches depth first from `start` through open nodes, and lists them as they finish.
fn search(
    start: Node,
    edges: &[Vec<Node>],
    is_open: impl Fn(Node) -> bool,
    seen: &mut [bool],
    finished: &mut Vec<Node>,
) {
    let mut enter = |node: Node| is_open(node) && !std::mem::replace(&mut seen[node], true);
    let mut stack = Vec::from_iter(enter(start).then_some((start, 0)));
    while let Some((node, position)) = stack.pop() {
        let Some(&next) = edges[node].get(position) else {
            finished.push(node);
            continue;
        };
        stack.push((node, position + 1));
        stack.extend(enter(next).then_some((next, 0)));
    }
}
