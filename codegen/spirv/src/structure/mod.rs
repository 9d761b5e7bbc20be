//! Structured control flow from any flow graph.
//!
//! SPIR-V has conditionals, switches and loops, and can leave only the innermost loop. So an edge
//! is first made *pending*: control falls out of its construct, with a variable naming the target.
//! A node is placed as soon as all the edges to it are pending in one place. If others are pending
//! there too, a *guard* tests the variable. Plain conditionals and loops need no guard, and then
//! the variable is not set either.
//!
//! No node is copied, and ways that part join again as early as they can. Barriers need both. A
//! loop with several entries starts with a switch on the variable.

mod loops;

use std::collections::BTreeMap;

use loops::Forest;

/// A node of the graph. Node 0 is the entry, and reaches all the others.
pub type Node = usize;

/// Conditionals that would nest deeper than this are laid out one after another, behind guards.
/// Drivers have limits: lavapipe ignores the conditions beyond 80 levels.
const MAX_NESTING: usize = 24;

#[derive(Debug)]
pub enum Statement {
    /// Runs a node, and then the arm of the successor that it picks. With no successor, the
    /// function is done, and nothing more runs.
    Node(Node, Vec<Vec<Statement>>),
    /// Names the pending target, if [`Structure::is_tested`] says that anything asks.
    Set(Node),
    /// Runs the statements if the pending target is one of these.
    Guard(Vec<Node>, Vec<Statement>),
    /// Runs the statements of the pending target, which is one of these.
    Dispatch(Vec<(Node, Vec<Statement>)>),
    /// Repeats the statements.
    Loop(Vec<Statement>),
    /// Leaves the innermost loop.
    Break,
}

pub struct Structure {
    pub body: Vec<Statement>,
    /// For each node, and last for the function's end, whether the edges to it set the variable.
    pub is_tested: Vec<bool>,
}

/// Arranges a graph, given as the successors of each node. A successor may be repeated.
pub fn structure(successors: &[Vec<Node>]) -> Structure {
    let mut predecessors = vec![Vec::new(); successors.len()];
    for (node, targets) in successors.iter().enumerate() {
        targets.iter().for_each(|&to| predecessors[to].push(node));
    }
    let mut arranger = Arranger {
        forest: Forest::new(successors, &predecessors),
        successors,
        predecessors,
        is_tested: vec![false; successors.len() + 1],
        current: None,
        exits: Pending::new(),
        depth: 0,
    };
    let body = arranger.starting_at(0).statements;
    let is_tested = arranger.is_tested;
    Structure { body, is_tested }
}

/// How many edges to each target have been taken and not yet followed.
type Pending = BTreeMap<Node, usize>;

#[derive(Default)]
struct Sequence {
    statements: Vec<Statement>,
    pending: Pending,
}

impl Sequence {
    /// Takes over what `inner` leaves pending, and gives its statements.
    fn absorb(&mut self, inner: Sequence) -> Vec<Statement> {
        for (target, edges) in inner.pending {
            *self.pending.entry(target).or_default() += edges;
        }
        inner.statements
    }
}

/// What is placed as a whole.
#[derive(Clone, Copy)]
enum Unit {
    Node(Node),
    Loop(usize),
}

struct Arranger<'a> {
    successors: &'a [Vec<Node>],
    predecessors: Vec<Vec<Node>>,
    forest: Forest,
    is_tested: Vec<bool>,
    /// The innermost loop that is being arranged, and the edges that have left it so far.
    current: Option<usize>,
    exits: Pending,
    depth: usize,
}

impl Arranger<'_> {
    /// `node`, and all that can follow it before another way joins.
    fn starting_at(&mut self, node: Node) -> Sequence {
        let mut sequence = Sequence::default();
        self.place(Unit::Node(node), &mut sequence);
        self.follow(&mut sequence);
        sequence
    }

    /// Places what is ready, until nothing is.
    fn follow(&mut self, sequence: &mut Sequence) {
        while let Some((unit, targets)) = self.ready(&sequence.pending) {
            sequence.pending.retain(|it, _| !targets.contains(it));
            if sequence.pending.is_empty() {
                self.place(unit, sequence);
                continue;
            }
            self.test(targets.iter().chain(sequence.pending.keys()));
            let guarded = self.nested(|this, inner| this.place(unit, inner));
            let statements = sequence.absorb(guarded);
            (sequence.statements).push(Statement::Guard(targets, statements));
        }
    }

    /// A sequence one level deeper, which `start` begins.
    fn nested(&mut self, start: impl FnOnce(&mut Self, &mut Sequence)) -> Sequence {
        let mut inner = Sequence::default();
        self.depth += 1;
        start(self, &mut inner);
        if self.depth < MAX_NESTING {
            self.follow(&mut inner);
        }
        self.depth -= 1;
        inner
    }

    /// A unit of the current loop to which all edges are pending, and their targets.
    fn ready(&self, pending: &Pending) -> Option<(Unit, Vec<Node>)> {
        pending.iter().find_map(|(&node, &edges)| {
            let innermost = *self.forest.innermost.get(node)?;
            if innermost == self.current {
                let is_ready =
                    !self.forest.is_entry[node] && edges == self.predecessors[node].len();
                return is_ready.then(|| (Unit::Node(node), vec![node]));
            }
            let inner = &self.forest.loops[innermost?];
            let edges: usize = inner.entries.iter().filter_map(|it| pending.get(it)).sum();
            (edges == inner.incoming).then_some((Unit::Loop(innermost?), inner.entries.clone()))
        })
    }

    fn place(&mut self, unit: Unit, sequence: &mut Sequence) {
        match unit {
            Unit::Node(node) => self.place_node(node, sequence),
            Unit::Loop(index) => self.place_loop(index, sequence),
        }
    }

    fn place_node(&mut self, node: Node, sequence: &mut Sequence) {
        let mut arms = Vec::new();
        for &target in &self.successors[node] {
            let mut arm = Sequence::default();
            match self.successors[node].len() {
                1 => self.take_edge(target, &mut arm),
                _ => arm = self.nested(|this, arm| this.take_edge(target, arm)),
            }
            arms.push(sequence.absorb(arm));
        }
        let returns = arms.is_empty();
        sequence.statements.push(Statement::Node(node, arms));
        if returns {
            self.take_edge(self.successors.len(), sequence);
        }
    }

    fn take_edge(&mut self, target: Node, sequence: &mut Sequence) {
        sequence.statements.push(Statement::Set(target));
        if self.leaves_loop(target) {
            sequence.statements.push(Statement::Break);
            *self.exits.entry(target).or_default() += 1;
        } else {
            *sequence.pending.entry(target).or_default() += 1;
        }
    }

    fn leaves_loop(&self, target: Node) -> bool {
        let is_end = target == self.successors.len();
        (self.current).is_some_and(|index| is_end || !self.forest.contains(index, target))
    }

    fn place_loop(&mut self, index: usize, sequence: &mut Sequence) {
        let outer = self.current.replace(index);
        let outer_exits = std::mem::take(&mut self.exits);
        self.depth += 1;
        let body = self.loop_body(index);
        self.depth -= 1;
        self.current = outer;
        let exits = std::mem::replace(&mut self.exits, outer_exits);
        sequence.statements.push(Statement::Loop(body));

        let (leaving, staying): (Pending, Pending) =
            exits.into_iter().partition(|it| self.leaves_loop(it.0));
        if !leaving.is_empty() {
            let mut statement = Statement::Break;
            if !staying.is_empty() {
                self.test(leaving.keys().chain(staying.keys()));
                statement = Statement::Guard(leaving.keys().copied().collect(), vec![statement]);
            }
            sequence.statements.push(statement);
        }
        for (target, edges) in leaving {
            *self.exits.entry(target).or_default() += edges;
        }
        sequence.pending = staying;
    }

    /// What is still pending at the end of these statements is an edge back to an entry.
    fn loop_body(&mut self, index: usize) -> Vec<Statement> {
        let entries = self.forest.loops[index].entries.clone();
        if let [header] = entries[..] {
            return self.starting_at(header).statements;
        }
        self.test(&entries);
        let (mut body, mut arms) = (Sequence::default(), Vec::new());
        for entry in entries {
            let arm = self.nested(|this, arm| this.place_node(entry, arm));
            arms.push((entry, body.absorb(arm)));
        }
        body.statements.push(Statement::Dispatch(arms));
        self.follow(&mut body);
        body.statements
    }

    fn test<'n>(&mut self, targets: impl IntoIterator<Item = &'n Node>) {
        for &target in targets {
            self.is_tested[target] = true;
        }
    }
}

#[cfg(test)]
mod tests;
