//! An iteration may run only one `ordered` block. With a second, libomp hangs or loses the order.

use crate::ast::directive::Construct;
use crate::ast::{Node, StmtId, StmtKind, Unit};
use crate::diagnostic::{Checked, Diagnostic};
use crate::sema::Sema;
use crate::source::Loc;

/// Refuses a loop in which one such block always leads to another.
pub fn check_one_ordered_region(sema: &mut Sema, root: StmtId) -> Checked {
    let unit = &sema.unit;
    let pair = unit.search(root, |node| match node {
        Node::Stmt(stmt) => find_pair(unit, stmt, &mut None),
        Node::Expr(_) => None,
    });
    let Some([first, second]) = pair else {
        return Ok(());
    };
    let diagnostic = Diagnostic::error(second, "an iteration can run only one 'ordered' region")
        .with_note(first, "this one has run already")
        .with_help("merge the two, or use 'ordered doacross'");
    Err(sema.refuse(diagnostic))
}

/// Follows straight-line code. `earlier` is the block that has surely run before it.
fn find_pair(unit: &Unit, stmt: StmtId, earlier: &mut Option<Loc>) -> Option<[Loc; 2]> {
    match unit[stmt].kind {
        StmtKind::Block { ref items, .. } => {
            items.iter().find_map(|&it| find_pair(unit, it, earlier))
        }
        StmtKind::Directive(id) => match unit.directives[id].construct {
            Construct::Ordered { threads: true, .. } => {
                let loc = unit.directives[id].loc;
                Some([earlier.replace(loc)?, loc])
            }
            _ => None,
        },
        _ => {
            earlier.take_if(|_| may_jump(unit, stmt));
            None
        }
    }
}

fn may_jump(unit: &Unit, root: StmtId) -> bool {
    use StmtKind::{Break, ComputedGoto, Continue, Goto};
    let is_jump = |node| {
        matches!(node, Node::Stmt(stmt)
            if matches!(unit[stmt].kind, Break | Continue | Goto(_) | ComputedGoto(_)))
    };
    (unit.search(root, |node| is_jump(node).then_some(()))).is_some()
}
