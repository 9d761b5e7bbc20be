//! `tile`, `stripe`, `unroll`, `reverse`, `interchange`, `split` and `fuse`, and what `apply` adds.

use std::collections::BTreeMap;

use super::sequence::gather_sequence;
use super::shape::Shape;
use super::{
    Gathered, MOST_LOOPS, check_nest, check_plain_nest, checked_shape, deepen, refuse_too_few,
};
use crate::ast::StmtId;
use crate::ast::directive::{Transformation, TransformationKind};
use crate::diagnostic::Checked;
use crate::openmp::check::argument::is_constant;
use crate::openmp::header::clause::{Apply, Argument};
use crate::openmp::header::{Header, find_argument};
use crate::openmp::table::{ClauseName, DirectiveName};
use crate::sema::Sema;
use crate::source::Loc;

/// The factor of a `partial` clause that gives none.
const DEFAULT_UNROLLING: u32 = 2;

/// The loops that a transforming directive applies to, with its transformations added.
pub fn transformed_loops(sema: &mut Sema, header: &Header, first: StmtId) -> Checked<Gathered> {
    let name = header.name();
    let mut gathered;
    if header.leaves[0] == DirectiveName::Fuse {
        gathered = gather_sequence(sema, first)?;
        let transformation = fusion(sema, header, &Shape::of(&gathered.nest))?;
        transform(sema, &mut gathered, header, transformation)?;
    } else {
        gathered = Gathered::new(first, 0);
        deepen(sema, &mut gathered, &[], 1, &name, sema.unit[first].loc)?;
        transform_at(sema, &mut gathered, header, vec![0])?;
    }
    check_nest(sema, &mut gathered)?;
    check_plain_nest(sema, &gathered.nest, &format!("'{name}'"))?;
    let outermost = &gathered.nest.loops[0];
    let is_fixed = (outermost.header().into_iter()).all(|part| is_constant(&sema.unit, part));
    if header.has(ClauseName::Full) && !is_fixed {
        let message = "'unroll full' needs a loop with constant bounds and step";
        return Err(sema.fail(outermost.loc, message));
    }
    Ok(gathered)
}

/// Applies a directive to the loop at `path`, and to as many inside it as it needs.
fn transform_at(
    sema: &mut Sema,
    gathered: &mut Gathered,
    header: &Header,
    path: Vec<usize>,
) -> Checked {
    let kind = transformation_kind(sema, header)?;
    let depth = match &kind {
        TransformationKind::Tile(sizes) | TransformationKind::Stripe(sizes) => sizes.len(),
        TransformationKind::Interchange(order) => order.len(),
        _ => 1,
    };
    deepen(sema, gathered, &path, depth - 1, &header.name(), header.loc)?;
    transform(sema, gathered, header, Transformation { path, kind })
}

/// Adds a transformation, and those of its `apply` clauses.
fn transform(
    sema: &mut Sema,
    gathered: &mut Gathered,
    header: &Header,
    transformation: Transformation,
) -> Checked {
    let groups = generated_loops(&transformation);
    gathered.nest.transformations.push(transformation);
    checked_shape(sema, &gathered.nest, header.loc)?;
    let mut applied = BTreeMap::new();
    for clause in &header.clauses {
        if let Argument::Apply(apply) = &clause.argument {
            let paths = applied_paths(sema, apply, &groups[apply.group], clause.loc)?;
            for (path, directive) in paths.into_iter().zip(&apply.directives) {
                if applied.insert(path, directive).is_some() {
                    return Err(sema.fail(
                        directive.loc,
                        "'apply' has a directive for this loop already",
                    ));
                }
            }
        }
    }
    // Inner and later loops go first, which leaves the paths to the others as they are.
    for (path, directive) in applied.into_iter().rev() {
        if directive.leaves[0] != DirectiveName::Nothing {
            transform_at(sema, gathered, directive, path)?;
        }
    }
    Ok(())
}

/// The paths of the loops that a transformation generates, in the groups that `apply` names.
fn generated_loops(Transformation { path, kind }: &Transformation) -> Vec<Vec<Vec<usize>>> {
    let nested = |depths: std::ops::Range<usize>| {
        depths
            .map(|depth| [&path[..], &vec![0; depth]].concat())
            .collect()
    };
    match kind {
        TransformationKind::Tile(sizes) | TransformationKind::Stripe(sizes) => {
            vec![nested(0..sizes.len()), nested(sizes.len()..2 * sizes.len())]
        }
        TransformationKind::Interchange(order) => vec![nested(0..order.len())],
        TransformationKind::Split(counts) => {
            let (outer, first) = path.split_at(path.len() - 1);
            let parts = (0..counts.len()).map(|part| [outer, &[first[0] + part]].concat());
            vec![parts.collect()]
        }
        TransformationKind::Unroll { .. } => vec![Vec::new()],
        _ => vec![nested(0..1)],
    }
}

/// The loop of a group for each directive of an `apply` clause.
fn applied_paths(
    sema: &mut Sema,
    apply: &Apply,
    group: &[Vec<usize>],
    loc: Loc,
) -> Checked<Vec<Vec<usize>>> {
    let paths = match &apply.positions {
        Some(positions) => (positions.iter())
            .map(|&it| group.get(it as usize - 1).cloned())
            .collect(),
        None => Some(group.to_vec()),
    };
    let message = match paths {
        Some(paths) if paths.len() == apply.directives.len() => return Ok(paths),
        Some(paths) => format!(
            "'apply' needs one directive for each loop, so {} here",
            paths.len()
        ),
        None => format!(
            "'apply' names a loop beyond the {} of its group",
            group.len()
        ),
    };
    Err(sema.fail(loc, message))
}

fn fusion(sema: &mut Sema, header: &Header, sequence: &Shape) -> Checked<Transformation> {
    let length = sequence.inside.len();
    let range = find_argument!(header, Argument::Looprange { first, count } => (first as usize - 1, count as usize));
    let (first, count) = range.unwrap_or((0, length));
    let Some(parts) = sequence.inside.get(first..first + count) else {
        return Err(sema.fail(
            header.loc,
            format!("'looprange' goes beyond the {length} loops of the sequence"),
        ));
    };
    if let Some(closed) = parts.iter().find(|it| it.closed_by.is_some()) {
        return Err(refuse_too_few(sema, Some(closed), "fuse", header.loc));
    }
    Ok(Transformation {
        path: vec![first],
        kind: TransformationKind::Fuse(count),
    })
}

fn transformation_kind(sema: &mut Sema, header: &Header) -> Checked<TransformationKind> {
    let sizes =
        || find_argument!(header, Argument::Sizes(ref sizes) => sizes.clone()).unwrap_or_default();
    Ok(match header.leaves[0] {
        DirectiveName::Tile => TransformationKind::Tile(sizes()),
        DirectiveName::Stripe => TransformationKind::Stripe(sizes()),
        DirectiveName::Split => {
            let counts = find_argument!(header, Argument::Counts(ref counts) => counts.clone());
            TransformationKind::Split(counts.unwrap_or_default())
        }
        DirectiveName::Fuse => {
            return Err(sema.fail(
                header.loc,
                "'fuse' needs a sequence, and 'apply' gives one loop",
            ));
        }
        DirectiveName::Unroll if header.has(ClauseName::Partial) => {
            let factor = header.number(ClauseName::Partial);
            let factor = factor.map(|it| u32::try_from(it).unwrap_or(u32::MAX));
            TransformationKind::UnrollPartial(factor.unwrap_or(DEFAULT_UNROLLING))
        }
        DirectiveName::Unroll => TransformationKind::Unroll {
            full: header.has(ClauseName::Full),
        },
        DirectiveName::Reverse => TransformationKind::Reverse,
        _ => {
            let given = find_argument!(header, Argument::Permutation(ref order) => &order[..]);
            let order: Vec<usize> = given
                .unwrap_or(&[2, 1])
                .iter()
                .map(|&it| it as usize - 1)
                .collect();
            let count = order.len().max(2);
            if count > MOST_LOOPS || !(0..count).all(|it| order.contains(&it)) {
                let message = format!("'permutation' must list each of 1 to {count} once");
                return Err(sema.fail(header.loc, message));
            }
            TransformationKind::Interchange(order)
        }
    })
}
