//! Which variables a loop may assign, without walking its expressions.
//!
//! Nearly every assignment is a whole statement or the step of a `for`, and a walk over statements
//! finds those. A variable that is assigned anywhere else, as `k` is in `a[k++]`, counts as
//! assigned by every loop of its function.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::ast::{ExprId, ExprKind, FunctionId, Node, StmtId, StmtKind, Unit, VarId};

pub struct Assignments {
    /// By the function that declares them.
    embedded: FxHashMap<Option<FunctionId>, Vec<VarId>>,
}

impl Assignments {
    pub fn new(unit: &Unit) -> Self {
        let mut outermost = FxHashSet::default();
        for (_, stmt) in unit.stmts.iter() {
            if let StmtKind::Expr(expr)
            | StmtKind::For {
                step: Some(expr), ..
            } = stmt.kind
            {
                for_each_outermost(unit, expr, &mut |expr, _| _ = outermost.insert(expr));
            }
        }
        let mut embedded = FxHashMap::<_, Vec<_>>::default();
        let mut add = |node: Node| {
            if let Some(var) = unit
                .assigned_place(node)
                .and_then(|it| unit.as_variable(it))
            {
                embedded.entry(unit[var].owner).or_default().push(var);
            }
            None::<()>
        };
        for (id, expr) in unit.exprs.iter() {
            match expr.kind {
                ExprKind::Assign { target, .. } | ExprKind::Update { target, .. }
                    if unit.as_variable(target).is_some() && !outermost.contains(&id) =>
                {
                    add(id.into())
                }
                ExprKind::Statements { .. } => unit.search(id, &mut add),
                _ => None,
            };
        }
        for variables in embedded.values_mut() {
            variables.sort_unstable();
            variables.dedup();
        }
        Self { embedded }
    }

    /// What any loop of a function may assign.
    pub fn embedded_in(&self, function: FunctionId) -> Vec<VarId> {
        let lists = [Some(function), None].map(|owner| self.embedded.get(&owner));
        lists.into_iter().flatten().flatten().copied().collect()
    }
}

/// Visits the assignments to variables that an expression consists of, under commas and casts.
pub fn for_each_outermost(unit: &Unit, expr: ExprId, visit: &mut impl FnMut(ExprId, VarId)) {
    match unit[expr].kind {
        ExprKind::Convert(operand) => for_each_outermost(unit, operand, visit),
        ExprKind::Comma(left, right) => {
            for_each_outermost(unit, left, visit);
            for_each_outermost(unit, right, visit);
        }
        ExprKind::Assign { target, value } | ExprKind::Update { target, value, .. } => {
            unit.as_variable(target).inspect(|&var| visit(expr, var));
            for_each_outermost(unit, value, visit);
        }
        _ => {}
    }
}

/// Adds what the statements and directives beneath `stmt` assign. Returns how many there are.
pub fn add_assigned(unit: &Unit, stmt: StmtId, found: &mut Vec<VarId>) -> usize {
    let (mut pending, mut count) = (vec![stmt], 0);
    while let Some(stmt) = pending.pop() {
        count += 1;
        match unit[stmt].kind {
            StmtKind::Expr(expr)
            | StmtKind::For {
                step: Some(expr), ..
            } => {
                for_each_outermost(unit, expr, &mut |_, var| found.push(var));
            }
            StmtKind::Directive(id) => {
                let directive = &unit.directives[id];
                let sharing = &directive.sharing;
                found.extend(sharing.lastprivate.iter().map(|it| it.var));
                found.extend(sharing.linear.iter().map(|it| it.var));
                found.extend(sharing.reductions.iter().map(|it| it.var));
                pending.extend(
                    directive
                        .construct
                        .blocks()
                        .into_iter()
                        .flat_map(|it| it.items),
                );
            }
            _ => {}
        }
        if !matches!(unit[stmt].kind, StmtKind::Expr(_)) {
            unit.for_each_child(stmt.into(), |child| {
                if let Node::Stmt(child) = child {
                    pending.push(child);
                }
            });
        }
    }
    count
}
