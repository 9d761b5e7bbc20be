//! The statements, expressions and variables of a device construct, for passes that walk the tree.

use super::{Attachment, Binding, Capture, Construct, DataClauses, MapGroup, Reach, Target};
use crate::ast::{ExprId, StmtId, VarId};

impl Construct {
    pub fn clauses(&self) -> &DataClauses {
        match self {
            Self::Target(target) => &target.clauses,
            Self::Data(clauses, _)
            | Self::Declare(clauses)
            | Self::Enter(clauses)
            | Self::Exit(clauses)
            | Self::Update(clauses) => clauses,
        }
    }

    pub fn attachments_mut(&mut self) -> impl Iterator<Item = &mut Attachment> {
        let clauses = match self {
            Self::Target(target) => &mut target.clauses,
            Self::Data(clauses, _)
            | Self::Declare(clauses)
            | Self::Enter(clauses)
            | Self::Exit(clauses)
            | Self::Update(clauses) => clauses,
        };
        (clauses.maps.iter_mut()).filter_map(|group| group.attachment.as_mut())
    }

    pub fn target(&self) -> Option<&Target> {
        match self {
            Self::Target(target) => Some(target),
            _ => None,
        }
    }

    pub fn body(&self) -> Option<StmtId> {
        match self {
            Self::Target(target) => Some(target.body),
            Self::Data(_, body) => Some(*body),
            _ => None,
        }
    }

    /// The expressions that are evaluated where the construct is met.
    pub fn outer_expressions(&self) -> Vec<ExprId> {
        let clauses = self.clauses();
        let thread_limit = self.target().and_then(|target| target.thread_limit);
        let given = [clauses.condition, clauses.device, thread_limit];
        let mapped = clauses.maps.iter().flat_map(MapGroup::expressions);
        given.into_iter().flatten().chain(mapped).collect()
    }

    /// The expressions that a target region evaluates besides its body.
    pub fn inner_expressions(&self) -> Vec<ExprId> {
        let allocators = self.target().into_iter().flat_map(|it| &it.allocators);
        allocators.flat_map(|it| [it.create, it.destroy]).collect()
    }

    /// The variables that the construct declares for its outer expressions.
    pub fn iterator_variables(&self) -> Vec<VarId> {
        let iterators = self.clauses().maps.iter().flat_map(|it| &it.iterators);
        iterators.map(|range| range.var).collect()
    }

    /// The variables whose value or address goes into the construct's region.
    pub fn captured(&self) -> Vec<VarId> {
        let bound = self.clauses().bindings().map(|(var, _)| var);
        let captures = self.target().into_iter().flat_map(|it| &it.captures);
        bound.chain(captures.map(|it| it.var())).collect()
    }

    /// The variables that a target region takes by address, and so may write.
    pub fn mapped(&self) -> Vec<VarId> {
        let mut captured = self.captured();
        captured.retain(|&var| self.target().is_some() && self.needs_original(var));
        captured
    }

    /// Whether a task around the construct must share the variable rather than copy it.
    pub fn needs_original(&self, var: VarId) -> bool {
        let maps = &self.clauses().maps;
        let reaches_into = |it: &MapGroup| match it.reach {
            Reach::Root => true,
            Reach::Pointee => false,
            Reach::Deeper => !it.iterators.is_empty(),
        };
        let by_address = Capture::Address(var);
        maps.iter().any(|it| it.root == var && reaches_into(it))
            || (self.target()).is_some_and(|target| target.captures.contains(&by_address))
    }
}

impl DataClauses {
    /// The variables that mean something else inside the region, in the order of its parameters.
    pub fn bindings(&self) -> impl Iterator<Item = (VarId, Binding)> {
        (self.maps.iter()).filter_map(|group| Some((group.root, group.binds?)))
    }
}

impl MapGroup {
    pub fn expressions(&self) -> Vec<ExprId> {
        let mut found = vec![self.base];
        found.extend(self.attachment.map(|attachment| attachment.pointer));
        found.extend((self.iterators.iter()).flat_map(|it| [it.begin, it.end, it.step]));
        for item in &self.items {
            found.extend([item.extent.begin, item.extent.bytes]);
            found.extend((item.repeats.iter()).flat_map(|it| [it.count, it.stride_bytes]));
        }
        found
    }
}
