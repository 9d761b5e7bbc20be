//! The statements and expressions of a leaf, for passes that walk the tree.

use super::*;
use crate::ast::{ExprId, StmtId, VarId};

/// Statements that control may enter only at the top and leave only at the bottom.
#[derive(Clone, Debug)]
pub struct StructuredBlock {
    pub items: Vec<StmtId>,
    /// Whether it is the whole body of a loop, which `continue` may end.
    pub is_loop_body: bool,
}

impl StructuredBlock {
    fn new(items: &[StmtId]) -> Self {
        Self {
            items: items.to_vec(),
            is_loop_body: false,
        }
    }
}

impl Construct {
    pub fn nest(&self) -> Option<&LoopNest> {
        match self {
            Self::For(For { nest, .. })
            | Self::Distribute(Distribute { nest, .. })
            | Self::Taskloop(Taskloop { nest, .. })
            | Self::Simd(_, nest)
            | Self::Transformed(nest) => Some(nest),
            _ => None,
        }
    }

    /// The code that it controls, in source order.
    pub fn blocks(&self) -> Vec<StructuredBlock> {
        let each = |bodies: &[StmtId]| {
            let blocks = bodies.iter().map(|&body| StructuredBlock::new(&[body]));
            blocks.collect()
        };
        match self {
            Self::Parallel(Parallel { body, .. })
            | Self::Teams(Teams { body, .. })
            | Self::Single { body, .. }
            | Self::Scope { body, .. }
            | Self::Masked { body, .. }
            | Self::Critical { body, .. }
            | Self::Ordered { body, .. }
            | Self::Task(_, body)
            | Self::Taskgroup(body) => each(&[*body]),
            Self::Sections { sections, .. } => each(sections),
            Self::ByDevice(choice) => each(&[choice.host, choice.device]),
            Self::Atomic(atomic) => vec![
                StructuredBlock::new(&atomic.setup),
                StructuredBlock::new(atomic.capture.as_slice()),
            ],
            Self::Device(device) => each(device.body().as_slice()),
            _ => self.nest().map(LoopNest::blocks).unwrap_or_default(),
        }
    }

    /// The expressions of its clauses and loop headers.
    fn expressions(&self, found: &mut Vec<ExprId>) {
        match self {
            Self::Parallel(parallel) => {
                found.extend(parallel.condition.iter().chain(&parallel.num_threads));
            }
            Self::Teams(teams) => {
                let limits = [teams.min_teams, teams.max_teams, teams.thread_limit];
                found.extend(limits.into_iter().flatten());
            }
            Self::For(each) => {
                found.extend(each.schedule.chunk);
                found.extend(each.distributed.and_then(|schedule| schedule.chunk));
                found.extend(each.simd.and_then(|simd| simd.condition));
            }
            Self::Distribute(each) => {
                found.extend(each.schedule.chunk);
                found.extend(each.simd.and_then(|simd| simd.condition));
            }
            Self::Simd(simd, _) => found.extend(simd.condition),
            Self::Masked { filter, .. } => found.extend(filter),
            Self::Atomic(atomic) => {
                found.push(atomic.location);
                match atomic.operation {
                    AtomicOperation::Read => {}
                    AtomicOperation::Write(value) | AtomicOperation::Fetch(_, value) => {
                        found.push(value);
                    }
                    AtomicOperation::Update { condition, value } => {
                        found.extend(condition.into_iter().chain([value]));
                    }
                }
            }
            Self::Task(task, _) => task.expressions(found),
            Self::Taskloop(taskloop) => {
                taskloop.task.expressions(found);
                found.extend(taskloop.simd.and_then(|simd| simd.condition));
                found.extend(taskloop.split.map(|split| match split {
                    TaskloopSplit::Grainsize { size, .. } => size,
                    TaskloopSplit::NumTasks { count, .. } => count,
                }));
            }
            Self::Depobj(object, _) => found.push(*object),
            Self::Cancel { condition, .. } => found.extend(condition),
            Self::Error { message, .. } => found.extend(message),
            Self::Device(device) => found.extend(device.outer_expressions()),
            _ => {}
        }
        for clause in self.depend_clauses() {
            clause.expressions(found);
        }
        if let Some(nest) = self.nest() {
            nest.expressions(found);
        }
    }

    pub fn depend_clauses(&self) -> &[DependClause] {
        match self {
            Self::Task(Task { dependences, .. }, _) | Self::Taskwait { dependences, .. } => {
                dependences
            }
            Self::Depobj(_, DepobjAction::Init(clause)) => std::slice::from_ref(clause),
            _ => &[],
        }
    }
}

impl Directive {
    /// Every expression that is not part of one of its blocks.
    pub fn expressions(&self) -> Vec<ExprId> {
        let mut found = Vec::new();
        self.construct.expressions(&mut found);
        let sharing = &self.sharing;
        found.extend(sharing.linear.iter().map(|linear| linear.step));
        for reduction in sharing.reductions.iter().chain(&sharing.in_reductions) {
            found.extend(reduction.section.iter().flat_map(|it| [it.begin, it.bytes]));
            found.extend(reduction.original);
        }
        found.extend(sharing.allocations.iter().filter_map(|it| it.1.allocator));
        found
    }
}

impl Sharing {
    /// The variables of which the leaf makes copies.
    pub fn copies(&self) -> impl Iterator<Item = VarId> {
        let reductions = self.reductions.iter().chain(&self.in_reductions);
        (self.private.iter().chain(&self.firstprivate).copied())
            .chain(self.lastprivate.iter().map(|last| last.var))
            .chain(self.linear.iter().map(|linear| linear.var))
            .chain(reductions.map(|reduction| reduction.var))
    }
}

impl LoopNest {
    /// For each body, the positions of the loops around it.
    pub fn loops_around_bodies(&self) -> Vec<Vec<usize>> {
        match &self.body {
            LoopBody::Sequence(branches) => branches.iter().map(|it| it.loops.clone()).collect(),
            _ => vec![(0..self.loops.len()).collect()],
        }
    }

    pub fn blocks(&self) -> Vec<StructuredBlock> {
        let before = self.loops.iter().map(|each| &each.before);
        let mut blocks: Vec<_> = before.map(|items| StructuredBlock::new(items)).collect();
        match &self.body {
            LoopBody::Plain(body) => blocks.push(StructuredBlock {
                items: vec![*body],
                is_loop_body: true,
            }),
            LoopBody::Sequence(branches) => {
                blocks.extend(branches.iter().map(|it| StructuredBlock {
                    items: vec![it.body],
                    is_loop_body: true,
                }))
            }
            LoopBody::Scan { input, output, .. } => {
                blocks.extend([input, output].map(|items| StructuredBlock::new(items)));
            }
        }
        let after = self.loops.iter().rev().map(|each| &each.after);
        blocks.extend(after.map(|items| StructuredBlock::new(items)));
        blocks
    }

    fn expressions(&self, found: &mut Vec<ExprId>) {
        found.extend(self.loops.iter().flat_map(Loop::header));
        for transformation in &self.transformations {
            if let TransformationKind::Tile(sizes) | TransformationKind::Stripe(sizes) =
                &transformation.kind
            {
                found.extend(sizes);
            }
        }
    }
}

impl Loop {
    pub fn header(&self) -> [ExprId; 3] {
        [self.start, self.bound, self.step]
    }
}

impl Task {
    fn expressions(&self, found: &mut Vec<ExprId>) {
        let given = [self.condition, self.final_if, self.priority];
        found.extend(given.into_iter().flatten());
    }
}

impl DependClause {
    fn expressions(&self, found: &mut Vec<ExprId>) {
        found.extend((self.iterators.iter()).flat_map(|it| [it.begin, it.end, it.step]));
        for dependence in &self.dependences {
            match *dependence {
                Dependence::On(_, extent) => found.extend([extent.begin, extent.bytes]),
                Dependence::Object(object) => found.push(object),
                Dependence::AllMemory => {}
            }
        }
    }
}
