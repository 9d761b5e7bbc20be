//! Generic traversal of statements and expressions.

use super::{ExprId, ExprKind, Initializer, StmtId, StmtKind, Unit, VarId};

/// A statement or an expression.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Node {
    Stmt(StmtId),
    Expr(ExprId),
}

impl From<StmtId> for Node {
    fn from(stmt: StmtId) -> Self {
        Self::Stmt(stmt)
    }
}

impl From<ExprId> for Node {
    fn from(expr: ExprId) -> Self {
        Self::Expr(expr)
    }
}

impl Unit {
    /// Visits `root` and all beneath it in source order, without recursion. The children of a node
    /// are skipped if `visit` returns false for it.
    pub fn walk(&self, root: impl Into<Node>, mut visit: impl FnMut(Node) -> bool) {
        let mut pending = vec![root.into()];
        while let Some(node) = pending.pop() {
            if visit(node) {
                let first = pending.len();
                self.for_each_child(node, |child| pending.push(child));
                pending[first..].reverse();
            }
        }
    }

    /// Whether evaluating an expression may do anything besides yielding its value.
    pub fn has_side_effects(&self, expr: ExprId) -> bool {
        let mut found = false;
        self.walk(expr, |node| {
            found |= match node {
                Node::Stmt(_) => true,
                Node::Expr(expr) => match self[expr].kind {
                    ExprKind::Load(place) => {
                        self[place].ty.is_volatile() || self[place].ty.is_atomic()
                    }
                    ExprKind::Builtin(builtin, _) => !builtin.is_pure(),
                    ExprKind::Assign { .. }
                    | ExprKind::Update { .. }
                    | ExprKind::Call { .. }
                    | ExprKind::Atomic { .. }
                    | ExprKind::Bind { .. }
                    | ExprKind::Unsupported(_) => true,
                    _ => false,
                },
            };
            !found
        });
        found
    }

    /// Visits the direct children of a node. Those of a node that declares a variable include its
    /// initialiser and its cleanup. A directive has none: its parts are in [`Unit::directives`].
    pub fn for_each_child(&self, node: Node, mut visit: impl FnMut(Node)) {
        if let Some(var) = self.declared_variable(node) {
            match &self[var].initializer {
                Some(Initializer::Value(value)) => visit(Node::Expr(*value)),
                Some(Initializer::Parts(parts)) => {
                    each(parts.iter().map(|it| it.value), &mut visit)
                }
                Some(Initializer::Data(_)) | None => {}
            }
            each(self[var].cleanup, &mut visit);
        }
        match node {
            Node::Stmt(stmt) => self.statement_children(stmt, &mut visit),
            Node::Expr(expr) => self.expression_children(expr, &mut visit),
        }
    }

    /// The variable that this very node declares.
    pub fn declared_variable(&self, node: Node) -> Option<VarId> {
        match node {
            Node::Stmt(stmt) => match self[stmt].kind {
                StmtKind::Declare(var) => Some(var),
                _ => None,
            },
            Node::Expr(expr) => match self[expr].kind {
                ExprKind::Temporary(var) | ExprKind::Bind { var, .. } => Some(var),
                _ => None,
            },
        }
    }

    /// Visits the variables that this very node uses: the one that it names, and the hidden lengths
    /// in its type, or in the type that it declares or measures.
    pub fn for_each_used_variable(&self, node: Node, mut visit: impl FnMut(VarId)) {
        let ty = match node {
            Node::Stmt(stmt) => match self[stmt].kind {
                StmtKind::Declare(var) => self[var].ty,
                _ => return,
            },
            Node::Expr(expr) => match self[expr].kind {
                ExprKind::SizeOf(ty) => ty,
                ExprKind::Var(var) => {
                    visit(var);
                    self[var].ty
                }
                _ => self[expr].ty,
            },
        };
        self.types.length_variables(ty).for_each(visit);
    }

    fn statement_children(&self, stmt: StmtId, visit: &mut impl FnMut(Node)) {
        match &self[stmt].kind {
            StmtKind::Empty
            | StmtKind::Declare(_)
            | StmtKind::Label(_)
            | StmtKind::Goto(_)
            | StmtKind::Break
            | StmtKind::Continue
            | StmtKind::Directive(_) => {}
            StmtKind::Expr(expr) | StmtKind::ComputedGoto(expr) => visit(Node::Expr(*expr)),
            StmtKind::Return(value) => each(*value, visit),
            StmtKind::Block { items, .. } => each(items.iter().copied(), visit),
            StmtKind::If { arms, otherwise } => {
                for arm in arms {
                    visit(arm.condition.into());
                    visit(arm.body.into());
                }
                each(*otherwise, visit);
            }
            &StmtKind::While { condition, body } => {
                visit(condition.into());
                visit(body.into());
            }
            &StmtKind::DoWhile { body, condition } => {
                visit(body.into());
                visit(condition.into());
            }
            StmtKind::For {
                init,
                condition,
                step,
                body,
            } => {
                each(init.iter().copied(), visit);
                each(condition.iter().chain(step).copied(), visit);
                visit(Node::Stmt(*body));
            }
            StmtKind::Switch(switch) => {
                visit(switch.value.into());
                visit(switch.body.into());
            }
        }
    }

    fn expression_children(&self, expr: ExprId, visit: &mut impl FnMut(Node)) {
        match self[expr].kind {
            ExprKind::Var(_)
            | ExprKind::Function(_)
            | ExprKind::String(_)
            | ExprKind::Temporary(_)
            | ExprKind::Int(_)
            | ExprKind::Float(_)
            | ExprKind::SizeOf(_)
            | ExprKind::Unsupported(_)
            | ExprKind::Error => {}
            ExprKind::Deref(operand)
            | ExprKind::Member { base: operand, .. }
            | ExprKind::Load(operand)
            | ExprKind::AddressOf(operand)
            | ExprKind::Convert(operand)
            | ExprKind::Unary(_, operand)
            | ExprKind::Bind { body: operand, .. } => visit(operand.into()),
            ExprKind::Binary(_, left, right)
            | ExprKind::And(left, right)
            | ExprKind::Or(left, right)
            | ExprKind::Comma(left, right) => each([left, right], visit),
            ExprKind::Assign { target, value } | ExprKind::Update { target, value, .. } => {
                each([target, value], visit);
            }
            ExprKind::Conditional {
                condition,
                then,
                otherwise,
            } => each([condition, then, otherwise], visit),
            ExprKind::Call {
                callee,
                ref arguments,
            } => {
                visit(callee.into());
                each(arguments.iter().copied(), visit);
            }
            ExprKind::Builtin(_, ref operands) | ExprKind::Atomic { ref operands, .. } => {
                each(operands.iter().copied(), visit);
            }
            ExprKind::Statements { ref items, value } => {
                each(items.iter().copied(), visit);
                each(value, visit);
            }
        }
    }
}

fn each(children: impl IntoIterator<Item = impl Into<Node>>, visit: &mut impl FnMut(Node)) {
    children.into_iter().map(Into::into).for_each(visit);
}
