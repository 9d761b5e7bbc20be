//! Checks that control enters a structured block only at the top, and leaves only at the bottom.

use rustc_hash::FxHashMap;

use super::Checker;
use crate::ast::directive::DirectiveId;
use crate::ast::{LabelId, Node, StmtId, StmtKind, Unit};
use crate::diagnostic::Diagnostic;
use crate::openmp::table::DirectiveName;
use crate::sema::Sema;
use crate::source::Loc;

/// One structured block: a leaf, and which of its blocks.
type Block = Option<(DirectiveId, usize)>;

/// What surrounds a statement inside its structured block.
#[derive(Clone, Copy, Default)]
struct Context {
    block: Block,
    can_break: bool,
    can_continue: bool,
    is_in_switch: bool,
}

/// The named labels and the `goto`s of a function, each with the block that it is in.
#[derive(Default)]
struct Gotos {
    labels: FxHashMap<LabelId, Block>,
    jumps: Vec<(LabelId, Block, Loc)>,
}

pub fn check_jumps(sema: &mut Sema, omp: &Checker, body: StmtId) {
    let mut gotos = Gotos::default();
    let mut pending = vec![(Node::Stmt(body), Context::default())];
    while let Some((node, context)) = pending.pop() {
        let first = pending.len();
        if let Node::Stmt(stmt) = node {
            check_jump(sema, omp, stmt, context, &mut gotos);
        }
        push_children(&sema.unit, node, context, &mut pending);
        pending[first..].reverse();
    }
    for (label, from, loc) in gotos.jumps {
        let Some(&to) = gotos.labels.get(&label).filter(|&&to| to != from) else {
            continue;
        };
        let name = sema.quote(sema.unit[label].name);
        match from {
            Some(_) => refuse_jump(
                sema,
                omp,
                loc,
                &format!("the jump to {name} cannot leave"),
                from,
            ),
            None => refuse_jump(
                sema,
                omp,
                loc,
                &format!("the jump to {name} cannot enter"),
                to,
            ),
        }
    }
}

fn push_children(unit: &Unit, node: Node, context: Context, pending: &mut Vec<(Node, Context)>) {
    let mut inner = context;
    let body = match node {
        Node::Stmt(stmt) => match &unit[stmt].kind {
            StmtKind::While { body, .. }
            | StmtKind::DoWhile { body, .. }
            | StmtKind::For { body, .. } => {
                (inner.can_break, inner.can_continue) = (true, true);
                Some(Node::Stmt(*body))
            }
            StmtKind::Switch(switch) => {
                (inner.can_break, inner.is_in_switch) = (true, true);
                Some(Node::Stmt(switch.body))
            }
            &StmtKind::Directive(id) => return push_blocks(unit, id, pending),
            _ => None,
        },
        Node::Expr(_) => None,
    };
    unit.for_each_child(node, |child| {
        pending.push((child, if Some(child) == body { inner } else { context }));
    });
}

fn push_blocks(unit: &Unit, id: DirectiveId, pending: &mut Vec<(Node, Context)>) {
    let directive = &unit.directives[id];
    let blocks = directive.construct.blocks();
    let context = |index| Context {
        block: Some((id, index)),
        ..Context::default()
    };
    // A statement expression in a clause or a loop header may hold a jump too.
    let expressions = directive.expressions().into_iter();
    pending.extend(expressions.map(|expr| (expr.into(), context(blocks.len()))));
    for (index, block) in blocks.iter().enumerate() {
        let context = Context {
            can_continue: block.is_loop_body,
            ..context(index)
        };
        pending.extend(block.items.iter().map(|&item| (item.into(), context)));
    }
}

fn check_jump(sema: &mut Sema, omp: &Checker, stmt: StmtId, context: Context, gotos: &mut Gotos) {
    let unit = &sema.unit;
    let loc = unit[stmt].loc;
    let what = match unit[stmt].kind {
        StmtKind::Goto(label) => return gotos.jumps.push((label, context.block, loc)),
        StmtKind::Label(label) if unit[label].name.is_some() => {
            gotos.labels.insert(label, context.block);
            return;
        }
        StmtKind::Label(_) if !context.is_in_switch => "the jump to this 'case' cannot enter",
        StmtKind::Break if !context.can_break => "'break' cannot leave",
        StmtKind::Continue if !context.can_continue => "'continue' cannot leave",
        StmtKind::Return(_) => "'return' cannot leave",
        _ => return,
    };
    refuse_jump(sema, omp, loc, what, context.block);
}

fn refuse_jump(sema: &mut Sema, omp: &Checker, loc: Loc, what: &str, block: Block) {
    let Some((id, _)) = block else { return };
    let name = omp.unsettled[&id].name;
    let start = sema.unit.directives[id].loc;
    let mut diagnostic = Diagnostic::error(loc, format!("{what} the '{name}' construct"))
        .with_note(start, "the construct starts here");
    if name == DirectiveName::For && what.ends_with("leave") {
        diagnostic = diagnostic.with_help("'#pragma omp cancel for' ends a loop early");
    }
    sema.refuse(diagnostic);
}
