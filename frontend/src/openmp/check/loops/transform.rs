//! `tile`, `unroll`, `reverse` and `interchange`.

use super::{Gathered, check_plain_nest, gather_loops};
use crate::ast::StmtId;
use crate::ast::directive::{LoopNest, Transformation, TransformationKind};
use crate::diagnostic::Checked;
use crate::openmp::check::argument::is_constant;
use crate::openmp::header::clause::Argument;
use crate::openmp::header::{Header, find_argument};
use crate::openmp::table::{ClauseName, DirectiveName};
use crate::sema::Sema;

/// The factor of a `partial` clause that gives none.
const DEFAULT_UNROLLING: u32 = 2;

/// How many loops a nest has after its transformations.
#[derive(Clone, Copy)]
pub struct Generated {
    pub all: usize,
    /// How many of them, from the outermost, another directive may apply to.
    pub usable: usize,
}

impl LoopNest {
    pub fn generated_loops(&self) -> Generated {
        let (mut all, mut usable) = (self.loops.len(), self.loops.len());
        for transformation in &self.transformations {
            match &transformation.kind {
                TransformationKind::Tile(sizes) => {
                    all += sizes.len();
                    usable += sizes.len();
                }
                TransformationKind::UnrollPartial(_) => {
                    all += 1;
                    usable = usable.min(transformation.first + 1);
                }
                TransformationKind::Unroll { .. } => usable = usable.min(transformation.first),
                TransformationKind::Reverse | TransformationKind::Interchange(_) => {}
            }
        }
        Generated { all, usable }
    }
}

/// The loops that a transforming directive applies to, with its transformation added.
pub fn transformed_loops(sema: &mut Sema, header: &Header, first: StmtId) -> Checked<Gathered> {
    let kind = transformation_kind(sema, header)?;
    let depth = match &kind {
        TransformationKind::Tile(sizes) => sizes.len(),
        TransformationKind::Interchange(order) => order.len(),
        _ => 1,
    };
    let name = header.name();
    let mut gathered = gather_loops(sema, first, depth, &name)?;
    let nest = &mut gathered.nest;
    check_plain_nest(sema, nest, &format!("'{name}'"))?;
    let outermost = &nest.loops[0];
    if header.has(ClauseName::Full)
        && !outermost
            .header()
            .into_iter()
            .all(|part| is_constant(&sema.unit, part))
    {
        return Err(sema.fail(
            outermost.loc,
            "'unroll full' needs a loop with constant bounds and step",
        ));
    }
    nest.collapse = 0;
    nest.transformations.push(Transformation { first: 0, kind });
    Ok(gathered)
}

fn transformation_kind(sema: &mut Sema, header: &Header) -> Checked<TransformationKind> {
    Ok(match header.leaves[0] {
        DirectiveName::Tile => {
            let sizes = find_argument!(header, Argument::Sizes(ref sizes) => sizes.clone());
            TransformationKind::Tile(sizes.unwrap_or_default())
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
            if count > super::DEEPEST_NEST || !(0..count).all(|it| order.contains(&it)) {
                let message = format!("'permutation' must list each of 1 to {count} once");
                return Err(sema.fail(header.loc, message));
            }
            TransformationKind::Interchange(order)
        }
    })
}
