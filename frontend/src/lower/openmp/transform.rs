//! Loop transformations, as arithmetic on indices.
//!
//! Each loop, written or generated, is a *level* with a trip count. A transformation replaces
//! levels by new ones, and leaves a *link* that gets the old index back from the new ones.

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::{Block, InstBuilder, Value};
use forklift_codegen::Unroll;

use super::outline::carry;
use crate::ast::directive::{Transformation, TransformationKind};
use crate::lower::FunctionLowerer;

/// The position of a level in [`Levels::counts`]. The written loops come first.
pub(super) type Level = usize;

#[derive(Clone, Copy)]
enum Link {
    /// `whole = groups * size + within`, where the size is the count of `within`.
    Split {
        whole: Level,
        groups: Level,
        within: Level,
    },
    Reverse {
        forward: Level,
        backward: Level,
    },
}

#[derive(Clone)]
pub(super) struct Levels {
    pub counts: Vec<Value>,
    /// The levels that run, outermost first.
    pub order: Vec<Level>,
    links: Vec<Link>,
    unrolled: Vec<(Level, Unroll)>,
}

carry!(Levels: counts);

/// The indices that are known at some depth of a nest.
pub(super) struct Indices {
    pub values: Vec<Option<Value>>,
    /// The split levels whose last group has been cut short, so that they need no guard.
    exact: Vec<Level>,
}

impl Levels {
    pub fn new(counts: Vec<Value>) -> Self {
        Self {
            order: (0..counts.len()).collect(),
            counts,
            links: Vec::new(),
            unrolled: Vec::new(),
        }
    }

    fn add(&mut self, count: Value) -> Level {
        self.counts.push(count);
        self.counts.len() - 1
    }

    pub fn unroll(&self, level: Level) -> Unroll {
        let found = self.unrolled.iter().find(|&&(it, _)| it == level);
        found.map_or(Unroll::Auto, |&(_, unroll)| unroll)
    }

    pub fn no_indices(&self) -> Indices {
        Indices {
            values: vec![None; self.counts.len()],
            exact: Vec::new(),
        }
    }
}

impl FunctionLowerer<'_, '_> {
    /// `is_used` says whether another directive applies to a loop that this one generates.
    pub(super) fn transform(&mut self, levels: &mut Levels, by: &Transformation, is_used: bool) {
        let level = levels.order[by.first];
        match by.kind {
            TransformationKind::Tile(ref sizes) => {
                let sizes: Vec<_> = sizes.iter().map(|&size| self.scalar(size)).collect();
                self.split_levels(levels, by.first, &sizes);
            }
            TransformationKind::UnrollPartial(factor) if is_used => {
                let size = self.word(factor.into());
                self.split_levels(levels, by.first, &[size]);
            }
            TransformationKind::UnrollPartial(factor) => {
                levels.unrolled.push((level, Unroll::By(factor)));
            }
            TransformationKind::Unroll { full: true } => {
                levels.unrolled.push((level, Unroll::Full))
            }
            TransformationKind::Unroll { full: false } => {}
            TransformationKind::Reverse => {
                let (forward, backward) = (level, levels.add(levels.counts[level]));
                levels.links.push(Link::Reverse { forward, backward });
                levels.order[by.first] = backward;
            }
            TransformationKind::Interchange(ref positions) => {
                let old = levels.order[by.first..].to_vec();
                for (new, &position) in levels.order[by.first..].iter_mut().zip(positions) {
                    *new = old[position];
                }
            }
        }
    }

    /// Tiles the levels from position `first` on.
    fn split_levels(&mut self, levels: &mut Levels, first: usize, sizes: &[Value]) {
        for (offset, &size) in sizes.iter().enumerate() {
            let (whole, size) = (levels.order[first + offset], self.at_least_one(size));
            let groups = self.groups(levels.counts[whole], size);
            let (groups, within) = (levels.add(groups), levels.add(size));
            levels.links.push(Link::Split {
                whole,
                groups,
                within,
            });
            levels.order[first + offset] = groups;
            levels.order.insert(first + sizes.len() + offset, within);
        }
    }

    /// The trip count of `level` inside the loops that gave `indices`.
    pub(super) fn level_count(
        &mut self,
        levels: &Levels,
        level: Level,
        indices: &mut Indices,
    ) -> Value {
        let size = levels.counts[level];
        for &link in &levels.links {
            if let Link::Split {
                whole,
                groups,
                within,
            } = link
                && within == level
                && let Some(group) = indices.values[groups]
            {
                indices.exact.push(whole);
                let before = self.builder.ins().imul(group, size);
                let left = self.builder.ins().isub(levels.counts[whole], before);
                return self.builder.ins().umin(left, size);
            }
        }
        size
    }

    /// Works out every index that follows from the known ones. An iteration that lies beyond the
    /// end of a split level goes to `skip`, which is made when it is first needed.
    pub(super) fn follow_links(
        &mut self,
        levels: &Levels,
        indices: &mut Indices,
        skip: &mut Option<Block>,
    ) {
        for &link in levels.links.iter().rev() {
            let known = &mut indices.values;
            match link {
                Link::Reverse { forward, backward } => {
                    if let (None, Some(index)) = (known[forward], known[backward]) {
                        let last = self.builder.ins().iadd_imm_s(levels.counts[forward], -1);
                        known[forward] = Some(self.builder.ins().isub(last, index));
                    }
                }
                Link::Split {
                    whole,
                    groups,
                    within,
                } => {
                    let (None, Some(group), Some(offset)) =
                        (known[whole], known[groups], known[within])
                    else {
                        continue;
                    };
                    let before = self.builder.ins().imul(group, levels.counts[within]);
                    let index = self.builder.ins().iadd(before, offset);
                    known[whole] = Some(index);
                    if !indices.exact.contains(&whole) {
                        self.skip_unless_below(index, levels.counts[whole], skip);
                    }
                }
            }
        }
    }

    fn skip_unless_below(&mut self, index: Value, count: Value, skip: &mut Option<Block>) {
        let exists = (self.builder.ins()).icmp(IntCC::UnsignedLessThan, index, count);
        let skip = *skip.get_or_insert_with(|| self.builder.create_block());
        let next = self.builder.create_block();
        self.branch_on(exists, next, skip);
        self.start_block(next);
    }
}
