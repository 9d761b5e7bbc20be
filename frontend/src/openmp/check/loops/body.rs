//! Fits a nest to its directive's clauses, and to the directives in its body.

use std::collections::BTreeSet;

use super::transform::transformed_loops;
use super::{Gathered, check_plain_nest, gather_loops};
use crate::ast::directive::{LoopBody, LoopNest};
use crate::ast::{Node, StmtId, VarId};
use crate::diagnostic::Checked;
use crate::openmp::check::nesting::{Contents, Scan};
use crate::openmp::header::Header;
use crate::openmp::header::clause::SinkTerm;
use crate::openmp::header::item::{Attribute, DataItem, ReductionModifier};
use crate::openmp::table::{ClauseName, DirectiveName, LeafSet};
use crate::sema::Sema;
use crate::source::Loc;

/// The nest of a loop directive. The header's items are left saying what becomes of the loops'
/// own variables: either nothing, or `lastprivate`.
pub fn associated_loops(
    sema: &mut Sema,
    header: &mut Header,
    first: StmtId,
    contents: &Contents,
    prelude: &mut Vec<StmtId>,
) -> Checked<LoopNest> {
    let mut gathered = match header.leaves[0].transforms_loops() {
        true => transformed_loops(sema, header, first)?,
        false => shared_loops(sema, header, first)?,
    };
    for (loc, terms) in &contents.sinks {
        check_sink(sema, &gathered.nest, terms, *loc)?;
    }
    if header.has_reduction(ReductionModifier::Inscan) {
        split_at_scan(sema, header, &mut gathered.nest, contents)?;
    }
    settle_loop_variables(sema, header, &gathered)?;
    prelude.extend(gathered.lengths);
    Ok(gathered.nest)
}

fn shared_loops(sema: &mut Sema, header: &Header, first: StmtId) -> Checked<Gathered> {
    let collapse = header.number(ClauseName::Collapse).unwrap_or(1) as usize;
    let Some(dimensions) = header.number(ClauseName::Ordered) else {
        return gather_loops(sema, first, collapse, &header.name());
    };
    if (dimensions as usize) < collapse {
        let message = format!("'ordered({dimensions})' must cover all of 'collapse({collapse})'");
        return Err(sema.fail(header.loc, message));
    }
    let mut gathered = gather_loops(sema, first, dimensions as usize, &header.name())?;
    if !gathered.nest.transformations.is_empty() {
        return Err(sema.fail(header.loc, "'ordered(n)' cannot apply to transformed loops"));
    }
    check_plain_nest(sema, &gathered.nest, "'ordered(n)'")?;
    gathered.nest.collapse = collapse;
    Ok(gathered)
}

fn check_sink(sema: &mut Sema, nest: &LoopNest, terms: &[SinkTerm], loc: Loc) -> Checked {
    let variables = || nest.loops.iter().map(|each| each.var);
    if terms.iter().map(|term| term.variable.var).eq(variables()) {
        let leading = terms
            .iter()
            .zip(&nest.loops)
            .find(|(term, _)| term.offset != 0);
        if leading.is_none_or(|(term, each)| (term.offset > 0) == each.test.counts_up()) {
            sema.warn(
                "openmp",
                loc,
                "this 'sink' is not an earlier iteration, so it may wait for ever",
            );
        }
        return Ok(());
    }
    let mut pairs = terms.iter().zip(variables());
    let wrong = pairs.find(|(term, var)| term.variable.var != *var);
    let names: Vec<String> = variables().map(|var| sema.variable_name(var)).collect();
    let message = format!(
        "a 'sink' must name each loop's variable in order: '{}'",
        names.join(", ")
    );
    Err(sema.fail(wrong.map_or(loc, |(term, _)| term.variable.loc), message))
}

fn split_at_scan(
    sema: &mut Sema,
    header: &Header,
    nest: &mut LoopNest,
    contents: &Contents,
) -> Checked {
    let (Some(scan), &LoopBody::Plain(body)) = (&contents.scan, &nest.body) else {
        return Err(sema.fail(
            header.loc,
            "'reduction(inscan, ...)' needs a 'scan' directive in the loop",
        ));
    };
    check_plain_nest(sema, nest, "'scan'")?;
    check_scan_list(sema, header, scan)?;
    let unit = &sema.unit;
    let items = unit.block_items(body);
    let Some(position) = items.iter().position(|&item| item == scan.marker) else {
        return Err(sema.fail(
            scan.loc,
            "'scan' must be directly inside the body of its loop",
        ));
    };
    let (mut before, after) = (items[..position].to_vec(), items[position + 1..].to_vec());
    let mut setup = Vec::new();
    if let Some(marker) = contents.init_complete {
        let Some(end) = before
            .iter()
            .position(|&it| it == marker)
            .filter(|_| !scan.inclusive)
        else {
            let message = "'scan init_complete' must precede 'scan exclusive' in the same block";
            return Err(sema.fail(unit[marker].loc, message));
        };
        setup = before.drain(..=end).collect();
    }
    check_phases_apart(sema, &before, &after)?;
    check_phases_apart(sema, &setup, &before)?;
    let (input, output) = match scan.inclusive {
        true => (before, after),
        false => ([setup, after].concat(), before),
    };
    nest.body = LoopBody::Scan {
        input,
        output,
        inclusive: scan.inclusive,
    };
    Ok(())
}

/// The input phase and the scan phase of an iteration run at different times.
fn check_phases_apart(sema: &mut Sema, earlier: &[StmtId], later: &[StmtId]) -> Checked {
    let unit = &sema.unit;
    let declared = earlier
        .iter()
        .filter_map(|&it| unit.declared_variable(Node::Stmt(it)));
    let declared: Vec<VarId> = declared.collect();
    match later
        .iter()
        .find_map(|&it| unit.find_use(it, |var| declared.contains(&var)))
    {
        Some((var, loc)) => {
            let name = sema.variable_name(var);
            Err(sema.fail(
                loc,
                format!("'{name}' is declared before 'scan', so it cannot be used in this phase"),
            ))
        }
        None => Ok(()),
    }
}

fn check_scan_list(sema: &mut Sema, header: &Header, scan: &Scan) -> Checked {
    let reduced = || {
        header
            .items
            .iter()
            .filter(|item| item.reduction_modifier().is_some())
    };
    let unreduced = scan
        .list
        .iter()
        .find(|named| reduced().all(|it| it.var != named.var));
    let unscanned = reduced().find(|item| scan.list.iter().all(|it| it.var != item.var));
    let (var, loc) = match (unreduced, unscanned) {
        (Some(named), _) => (named.var, named.loc),
        (_, Some(item)) => (item.var, item.loc),
        _ => return Ok(()),
    };
    let name = sema.variable_name(var);
    Err(sema.fail(
        loc,
        format!("'{name}' must be in both 'reduction(inscan, ...)' and 'scan'"),
    ))
}

fn settle_loop_variables(sema: &mut Sema, header: &mut Header, gathered: &Gathered) -> Checked {
    use DirectiveName::{Distribute, Loop, Simd};
    let is_own = |var| gathered.nest.loops.iter().any(|each| each.var == var);
    // On a combined directive, `shared` speaks of the leaves around the loop.
    if header.leaves.len() > 1 {
        header
            .items
            .retain(|item| item.clause != ClauseName::Shared || !is_own(item.var));
    }
    for item in &header.items {
        let problem = match (item.attribute, is_own(item.var)) {
            (Attribute::Lastprivate { .. }, false) if header.has_leaf(Loop) => {
                "on 'loop' only a loop variable can be"
            }
            (Attribute::Linear(_), false) if header.has_leaf(Distribute) => {
                "with 'distribute' only a loop variable can be"
            }
            (_, false) | (Attribute::Private | Attribute::Lastprivate { .. }, _) => continue,
            (Attribute::Linear(_), _)
                if header.has_leaf(Simd) && gathered.nest.loops.len() == 1 =>
            {
                continue;
            }
            _ => "it is a loop variable, which is private",
        };
        let (name, clause) = (sema.variable_name(item.var), item.clause);
        return Err(sema.fail(
            item.loc,
            format!("'{name}' cannot be listed in '{clause}': {problem}"),
        ));
    }
    let keeps_all =
        header.has_leaf(Simd) || header.has_leaf(Loop) || header.leaves[0].transforms_loops();
    // Several loops of a sequence may have one variable.
    for var in BTreeSet::from_iter(gathered.outer_variables.iter().copied()) {
        let listed = header.items.iter().position(|item| item.var == var);
        let listed = listed.map(|position| header.items.remove(position));
        if listed.map_or(keeps_all, |item| item.clause != ClauseName::Private) {
            header.items.push(DataItem {
                clause: ClauseName::Lastprivate,
                var,
                loc: header.loc,
                leaves: LeafSet::ALL,
                attribute: Attribute::Lastprivate { conditional: false },
            });
        }
    }
    Ok(())
}
