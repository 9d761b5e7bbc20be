//! What a statement does with the variables from outside it.

use crate::ast::arena::Id;
use crate::ast::{ExprId, ExprKind, FunctionId, Node, StmtId, StmtKind, Unit, VarId};

#[derive(Default)]
pub struct Usage {
    pub mentioned: Vec<VarId>,
    /// The scalars that it assigns, or whose address it takes.
    pub written: Vec<VarId>,
    /// Those of them that the first clause of a `for` statement assigns.
    pub counters: Vec<VarId>,
    pub callees: Vec<FunctionId>,
}

impl Usage {
    /// The variables from outside are the first `outer` of the unit.
    pub fn of(unit: &Unit, root: StmtId, outer: usize) -> Self {
        let mut usage = Self::default();
        let add = |list: &mut Vec<VarId>, var: VarId| {
            if var.index() < outer && !list.contains(&var) {
                list.push(var);
            }
        };
        let written_scalar = |expr: ExprId| match unit[expr].kind {
            ExprKind::Assign { target, .. }
            | ExprKind::Update { target, .. }
            | ExprKind::AddressOf(target) => {
                (unit.root_variable(target)).filter(|&var| unit.types.is_scalar(unit[var].ty))
            }
            _ => None,
        };
        let mut pending = vec![Node::Stmt(root)];
        while let Some(node) = pending.pop() {
            unit.for_each_child(node, |child| pending.push(child));
            unit.for_each_used_variable(node, |var| add(&mut usage.mentioned, var));
            match node {
                Node::Expr(expr) => {
                    written_scalar(expr).inspect(|&var| add(&mut usage.written, var));
                    if let ExprKind::Function(function) = unit[expr].kind {
                        usage.callees.push(function);
                    }
                }
                Node::Stmt(stmt) => match &unit[stmt].kind {
                    StmtKind::For { init, .. } => {
                        if let [first] = init[..]
                            && let StmtKind::Expr(expr) = unit[first].kind
                        {
                            written_scalar(expr).inspect(|&var| add(&mut usage.counters, var));
                        }
                    }
                    StmtKind::Directive(id) => {
                        let leaf = &unit.directives[*id];
                        pending.extend(leaf.expressions().into_iter().map(Node::Expr));
                        let blocks = leaf.construct.blocks().into_iter();
                        pending.extend(blocks.flat_map(|it| it.items).map(Node::Stmt));
                        for each in leaf.construct.nest().iter().flat_map(|it| &it.loops) {
                            add(&mut usage.counters, each.var);
                        }
                    }
                    _ => {}
                },
            }
        }
        usage
    }
}
