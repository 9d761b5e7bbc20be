//! A loop nest's iterations, and the code of one of them.

use cranelift_codegen::ir::{InstBuilder, SourceLoc, Value};
use forklift_codegen::{Loop, Nest, Serial};

use super::Result;
use super::irregular::Cursor;
use super::outline::carry;
use super::range::Range;
use super::transform::{Level, Levels};
use crate::ast::directive::LoopNest;
use crate::lower::FunctionLowerer;

/// A nest whose headers have been evaluated.
#[derive(Clone)]
pub(super) struct Space {
    /// For each written loop; if it varies, the range that it has last.
    pub ranges: Vec<Range>,
    /// A non-rectangular nest has one level, with all its iterations.
    levels: Levels,
    /// How many levels the construct shares out.
    collapsed: usize,
    /// How many levels the emitter runs. The others are loops inside its body.
    emitted: usize,
}

carry!(Space: ranges, levels);

impl Space {
    /// Hands all the levels to the emitter, as the dimensions of a doacross loop.
    pub fn emit_all(&mut self) {
        self.emitted = self.levels.order.len();
    }

    fn counts(&self) -> Vec<Value> {
        let emitted = self.levels.order[..self.emitted].iter();
        emitted.map(|&level| self.levels.counts[level]).collect()
    }

    pub fn shared_nest(&self) -> Nest {
        Nest::new(&self.counts()).collapse(self.collapsed)
    }
}

fn is_irregular(nest: &LoopNest) -> bool {
    nest.loops.iter().any(|each| each.non_rectangular)
}

impl<'u> FunctionLowerer<'_, 'u> {
    pub(super) fn space(&mut self, nest: &'u LoopNest) -> Space {
        let (ranges, mut levels) = if is_irregular(nest) {
            let fixed = (nest.loops.iter())
                .map(|each| (!each.non_rectangular).then(|| self.loop_range(each)))
                .collect();
            let (total, ranges) = self.scoped(|this| {
                for each in &nest.loops {
                    let place = this.new_local(each.var);
                    this.rebind(each.var, place);
                }
                let cursor = this.cursor(&nest.loops, fixed);
                this.count_rows(&cursor)
            });
            (ranges, Levels::new(vec![total]))
        } else {
            let ranges: Vec<_> = nest.loops.iter().map(|it| self.loop_range(it)).collect();
            let counts = ranges.iter().map(|range| range.count).collect();
            (ranges, Levels::new(counts))
        };
        for (position, by) in nest.transformations.iter().enumerate() {
            let is_used = position + 1 < nest.transformations.len() || by.first < nest.collapse;
            self.transform(&mut levels, by, is_used);
        }
        let collapsed = nest.collapse.clamp(1, levels.order.len());
        Space {
            ranges,
            levels,
            collapsed,
            emitted: collapsed,
        }
    }

    /// The number of iterations that a loop construct shares out.
    pub(in crate::lower) fn trip_count(&mut self, nest: &'u LoopNest) -> Value {
        let (counts, one) = (self.space(nest).counts(), self.word(1));
        (counts.into_iter()).fold(one, |total, count| self.builder.ins().imul(total, count))
    }

    /// What a non-rectangular nest needs, before its loop begins.
    pub(super) fn cursor_for(&mut self, nest: &'u LoopNest, space: &Space) -> Option<Cursor<'u>> {
        let loops = nest.loops.iter().zip(&space.ranges);
        let fixed = loops.map(|(each, &range)| (!each.non_rectangular).then_some(range));
        is_irregular(nest).then(|| self.cursor(&nest.loops, fixed.collect()))
    }

    /// In the body of the emitter's loop `each`, runs the code of `lower` inside the remaining
    /// levels, with the variables of the written loops set.
    pub(super) fn inside_levels(
        &mut self,
        each: &Loop,
        nest: &LoopNest,
        space: &Space,
        lower: impl FnOnce(&mut Self) -> Result,
    ) -> Result {
        let levels = &space.levels;
        let (mut indices, mut skip) = (levels.no_indices(), None);
        for (&level, &index) in levels.order.iter().zip(each.indices()) {
            indices.values[level] = Some(index);
        }
        self.describe_level(each, nest, levels, levels.order[space.emitted - 1]);
        self.follow_links(levels, &mut indices, &mut skip);

        let mut inner = Vec::new();
        for &level in &levels.order[space.emitted..] {
            let count = self.level_count(levels, level, &mut indices);
            let each = self.omp().begin_serial(Serial::new(count))?;
            self.describe_level(&each, nest, levels, level);
            indices.values[level] = Some(each.index());
            inner.push((each, skip.take()));
            self.follow_links(levels, &mut indices, &mut skip);
        }
        if !is_irregular(nest) {
            let written = nest.loops.iter().zip(&space.ranges);
            for ((each, &range), index) in written.zip(indices.values.into_iter().flatten()) {
                self.set_loop_variable(each.var, range, index);
            }
        }
        lower(self)?;
        loop {
            if let Some(skip) = skip {
                self.fall_into(skip);
            }
            let Some((each, outer_skip)) = inner.pop() else {
                return Ok(());
            };
            self.omp().end_loop(each)?;
            skip = outer_skip;
        }
    }

    fn describe_level(&mut self, each: &Loop, nest: &LoopNest, levels: &Levels, level: Level) {
        let written = &nest.loops[level.min(nest.loops.len() - 1)];
        let hints = self.hints.loop_at(each.header());
        hints.location = SourceLoc::new(written.loc.bits());
        hints.unroll = levels.unroll(level);
    }
}
