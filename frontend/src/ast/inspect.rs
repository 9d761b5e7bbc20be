//! Questions that directives ask about the C code to which they apply.

use smallvec::SmallVec;

use super::directive::Reduction;
use super::{ExprId, ExprKind, Node, StmtId, StmtKind, Unit, VarId};
use crate::source::Loc;

impl Unit {
    pub fn loc_of(&self, node: Node) -> Loc {
        match node {
            Node::Stmt(stmt) => self[stmt].loc,
            Node::Expr(expr) => self[expr].loc,
        }
    }

    pub fn children(&self, node: Node) -> SmallVec<[Node; 4]> {
        let mut children = SmallVec::new();
        self.for_each_child(node, |child| children.push(child));
        children
    }

    /// The first result of `test` on `root` or anything beneath it, in directives too.
    pub fn search<T>(
        &self,
        root: impl Into<Node>,
        mut test: impl FnMut(Node) -> Option<T>,
    ) -> Option<T> {
        let mut pending = vec![root.into()];
        while let Some(node) = pending.pop() {
            if let Some(found) = test(node) {
                return Some(found);
            }
            let first = pending.len();
            self.for_each_child(node, |child| pending.push(child));
            if let Node::Stmt(stmt) = node
                && let StmtKind::Directive(id) = self[stmt].kind
            {
                let directive = &self.directives[id];
                pending.extend(directive.expressions().into_iter().map(Node::Expr));
                let blocks = directive.construct.blocks().into_iter();
                pending.extend(blocks.flat_map(|block| block.items).map(Node::Stmt));
            }
            pending[first..].reverse();
        }
        None
    }

    /// The first variable that is used beneath `root` and that `is_wanted`, and where.
    pub fn find_use(
        &self,
        root: impl Into<Node>,
        is_wanted: impl Fn(VarId) -> bool,
    ) -> Option<(VarId, Loc)> {
        self.search(root, |node| {
            let mut found = None;
            self.for_each_used_variable(node, |var| {
                if found.is_none() && is_wanted(var) {
                    found = Some((var, self.loc_of(node)));
                }
            });
            found
        })
    }

    pub fn find_directive(&self, root: impl Into<Node>) -> Option<Loc> {
        self.search(root, |node| match node {
            Node::Stmt(stmt) if matches!(self[stmt].kind, StmtKind::Directive(_)) => {
                Some(self[stmt].loc)
            }
            _ => None,
        })
    }

    pub fn mentions(&self, root: impl Into<Node>, var: VarId) -> bool {
        self.find_use(root, |used| used == var).is_some()
    }

    /// The place that an expression reads, beneath any conversions.
    pub fn loaded_place(&self, expr: ExprId) -> Option<ExprId> {
        match self[self.without_conversions(expr)].kind {
            ExprKind::Load(place) => Some(place),
            _ => None,
        }
    }

    /// The place that an assignment, `++` or `--` changes.
    pub fn assigned_place(&self, node: Node) -> Option<ExprId> {
        let Node::Expr(expr) = node else { return None };
        match self[expr].kind {
            ExprKind::Assign { target, .. } | ExprKind::Update { target, .. } => Some(target),
            _ => None,
        }
    }

    /// The place whose address a node takes.
    pub fn addressed_place(&self, node: Node) -> Option<ExprId> {
        let Node::Expr(expr) = node else { return None };
        match self[expr].kind {
            ExprKind::AddressOf(place) => Some(place),
            _ => None,
        }
    }

    pub fn declares_or_assigns(&self, root: StmtId, var: VarId) -> bool {
        let found = self.search(root, |node| {
            let assigned = self
                .assigned_place(node)
                .and_then(|it| self.root_variable(it));
            assigned
                .or(self.declared_variable(node))
                .filter(|&it| it == var)
        });
        found.is_some()
    }

    /// Whether a reduction is of what its variable points to.
    pub fn is_behind_pointer(&self, reduction: &Reduction) -> bool {
        reduction.section.is_some() && self.types.is_pointer(self[reduction.var].ty)
    }

    pub fn as_variable(&self, place: ExprId) -> Option<VarId> {
        match self[place].kind {
            ExprKind::Var(var) => Some(var),
            _ => None,
        }
    }

    /// The statements of a block, or else the statement itself.
    pub fn block_items(&self, stmt: StmtId) -> Vec<StmtId> {
        match &self[stmt].kind {
            StmtKind::Block { items, .. } => items.to_vec(),
            _ => vec![stmt],
        }
    }

    /// The statements that remain when empty ones and needless braces are dropped.
    pub fn significant_items(&self, mut stmt: StmtId) -> Vec<StmtId> {
        loop {
            let mut items = self.block_items(stmt);
            items.retain(|&item| !matches!(self[item].kind, StmtKind::Empty));
            match *items {
                [only] if matches!(self[only].kind, StmtKind::Block { .. }) => stmt = only,
                _ => return items,
            }
        }
    }

    /// Whether two expressions were written alike.
    pub fn same_expression(&self, a: ExprId, b: ExprId) -> bool {
        use ExprKind::*;
        let same_operation = match (&self[a].kind, &self[b].kind) {
            (Var(a), Var(b)) => a == b,
            (Function(a), Function(b)) => a == b,
            (String(a), String(b)) => a == b,
            (Int(a), Int(b)) | (Float(a), Float(b)) => a == b,
            (Member { index: a, .. }, Member { index: b, .. }) => a == b,
            (Unary(a, _), Unary(b, _)) => a == b,
            (Binary(a, ..), Binary(b, ..)) | (Update { op: a, .. }, Update { op: b, .. }) => a == b,
            (Builtin(a, _), Builtin(b, _)) => a == b,
            (SizeOf(a), SizeOf(b)) => a == b,
            (Convert(_), Convert(_)) => self[a].ty == self[b].ty,
            (Deref(_), Deref(_))
            | (Load(_), Load(_))
            | (AddressOf(_), AddressOf(_))
            | (And(..), And(..))
            | (Or(..), Or(..))
            | (Comma(..), Comma(..))
            | (Conditional { .. }, Conditional { .. })
            | (Call { .. }, Call { .. }) => true,
            _ => false,
        };
        if !same_operation {
            return false;
        }
        let (left, right) = (self.children(a.into()), self.children(b.into()));
        left.len() == right.len()
            && left.into_iter().zip(right).all(|pair| match pair {
                (Node::Expr(a), Node::Expr(b)) => self.same_expression(a, b),
                _ => false,
            })
    }
}
