//! The sequence of loop nests that `fuse` applies to.

use super::shape::Shape;
use super::{Gathered, check_nest, checked_shape, holds_loop, take_in};
use crate::ast::directive::{Branch, LoopBody, LoopNest};
use crate::ast::{StmtId, StmtKind, Unit};
use crate::diagnostic::Checked;
use crate::sema::Sema;

/// The outermost loop of each nest in a block, with the transformations on it.
pub fn gather_sequence(sema: &mut Sema, block: StmtId) -> Checked<Gathered> {
    let (mut all, mut branches) = (Gathered::new(block, 0), Vec::new());
    let mut count = 0;
    for member in members(&sema.unit, block) {
        let loc = sema.unit[member].loc;
        if !holds_loop(&sema.unit, member) {
            return Err(sema.fail(loc, "the block of 'fuse' may hold only 'for' loops"));
        }
        let mut own = Gathered::new(member, 0);
        take_in(sema, member, "fuse", &mut own)?;
        check_nest(sema, &mut own)?;
        check_invariant(sema, &own, &all.nest)?;
        let Gathered {
            mut nest,
            outer_variables,
            lengths,
        } = own;
        let generated = Shape::of(&nest).inside.len();
        let own_branches = match nest.body {
            LoopBody::Plain(body) => vec![Branch {
                loops: (0..nest.loops.len()).collect(),
                body,
            }],
            LoopBody::Sequence(branches) => branches,
            LoopBody::Scan { .. } => Vec::new(),
        };
        for mut branch in own_branches {
            (branch.loops.iter_mut()).for_each(|it| *it += all.nest.loops.len());
            branches.push(branch);
        }
        (nest.transformations.iter_mut()).for_each(|it| it.path[0] += count);
        count += generated;
        all.nest.loops.append(&mut nest.loops);
        all.nest.transformations.append(&mut nest.transformations);
        all.nest.body = LoopBody::Sequence(branches.clone());
        all.outer_variables.extend(outer_variables);
        all.lengths.extend(lengths);
        checked_shape(sema, &all.nest, loc)?;
    }
    if branches.is_empty() {
        return Err(sema.fail(
            sema.unit[block].loc,
            "'fuse' must be followed by a block of loops",
        ));
    }
    Ok(all)
}

/// The statements of a block, and of the blocks directly in it.
fn members(unit: &Unit, block: StmtId) -> Vec<StmtId> {
    let items = unit.significant_items(block).into_iter();
    let nested = items.flat_map(|item| match unit[item].kind {
        StmtKind::Block { .. } => members(unit, item),
        _ => vec![item],
    });
    nested.collect()
}

/// All headers are evaluated before the first loop runs, so no earlier loop may change one.
fn check_invariant(sema: &mut Sema, member: &Gathered, earlier: &LoopNest) -> Checked {
    let (unit, LoopBody::Sequence(branches)) = (&sema.unit, &earlier.body) else {
        return Ok(());
    };
    let is_changed = |var| {
        earlier.loops.iter().any(|each| each.var == var)
            || (branches.iter()).any(|it| unit.declares_or_assigns(it.body, var))
    };
    let mut parts = member.nest.loops.iter().flat_map(|each| each.header());
    match parts.find_map(|part| unit.find_use(part, is_changed)) {
        Some((var, loc)) => {
            let name = sema.variable_name(var);
            Err(sema.fail(
                loc,
                format!("'{name}' is set by an earlier loop of 'fuse', so it cannot be here"),
            ))
        }
        None => Ok(()),
    }
}
