//! A loop nest's iterations, and the code of one of them.

use cranelift_codegen::ir::{InstBuilder, SourceLoc, Value};
use forklift_codegen::loops::{Cursor, Loops, Search, Steps};
use forklift_codegen::{Loop, Nest, Unroll};

use super::Result;
use super::outline::carry;
use crate::ast::directive::{LoopNest, Transformation, TransformationKind};
use crate::lower::FunctionLowerer;

/// A nest whose headers have been evaluated.
#[derive(Clone)]
pub(super) struct Space {
    /// For each written loop; if they vary, those that it has last.
    pub steps: Vec<Steps>,
    /// A non-rectangular nest is one loop here, with all its iterations.
    loops: Loops,
    /// How many loops the construct shares out.
    collapsed: usize,
}

carry!(Space: steps, loops);

impl Space {
    pub fn shared_nest(&self) -> Result<Nest> {
        self.loops.nest(self.collapsed)
    }

    /// All the loops, as the dimensions of a doacross loop.
    pub fn doacross_nest(&self) -> Result<Nest> {
        let all = self.loops.nest(self.loops.outer_nest().len())?;
        Ok(all.collapse(self.collapsed))
    }
}

fn is_irregular(nest: &LoopNest) -> bool {
    nest.loops.iter().any(|each| each.non_rectangular)
}

impl FunctionLowerer<'_, '_> {
    pub(super) fn space(&mut self, nest: &LoopNest) -> Result<Space> {
        let (steps, counts) = if is_irregular(nest) {
            let (steps, total) = self.count_irregular(nest)?;
            (steps, vec![total])
        } else {
            let steps = nest.loops.iter().map(|each| self.loop_steps(each));
            let steps = steps.collect::<Result<Vec<_>>>()?;
            let counts = steps.iter().map(Steps::count).collect();
            (steps, counts)
        };
        let mut loops = Loops::new(&mut self.omp(), &counts)?;
        for (level, each) in loops.outer_nest().into_iter().zip(&nest.loops) {
            loops.locate(level, SourceLoc::new(each.loc.bits()))?;
        }
        for (position, by) in nest.transformations.iter().enumerate() {
            let is_used = position + 1 < nest.transformations.len() || by.first < nest.collapse;
            self.transform(&mut loops, by, is_used)?;
        }
        Ok(Space {
            collapsed: nest.collapse.clamp(1, loops.outer_nest().len()),
            steps,
            loops,
        })
    }

    /// `is_used` says whether another directive applies to a loop that this one generates.
    fn transform(&mut self, loops: &mut Loops, by: &Transformation, is_used: bool) -> Result {
        let level = loops.outer_nest()[by.first];
        match by.kind {
            TransformationKind::Tile(ref sizes) => {
                let sizes: Vec<_> = sizes.iter().map(|&it| self.scalar(it)).collect();
                loops.tile(&mut self.omp(), level, &sizes).map(drop)
            }
            TransformationKind::UnrollPartial(factor) if is_used => {
                let size = self.word(factor.into());
                loops.tile(&mut self.omp(), level, &[size]).map(drop)
            }
            TransformationKind::UnrollPartial(factor) => loops.unroll(level, Unroll::By(factor)),
            TransformationKind::Unroll { full: true } => loops.unroll(level, Unroll::Full),
            TransformationKind::Unroll { full: false } => Ok(()),
            TransformationKind::Reverse => loops.reverse(level).map(drop),
            TransformationKind::Interchange(ref order) => loops.interchange(level, order).map(drop),
        }
    }

    /// The number of iterations that a loop construct shares out.
    pub(in crate::lower) fn trip_count(&mut self, nest: &LoopNest) -> Result<Value> {
        let (space, one) = (self.space(nest)?, self.word(1));
        let counts = space.loops.counts(space.collapsed)?.into_iter();
        Ok(counts.fold(one, |total, count| self.builder.ins().imul(total, count)))
    }

    /// The last steps of each loop of a non-rectangular nest, and the number of its iterations.
    fn count_irregular(&mut self, nest: &LoopNest) -> Result<(Vec<Steps>, Value)> {
        let fixed = (nest.loops.iter())
            .map(|each| {
                (!each.non_rectangular)
                    .then(|| self.loop_steps(each))
                    .transpose()
            })
            .collect::<Result<Vec<_>>>()?;
        let outermost = fixed[0].expect("no loop encloses the outermost");
        self.scoped(|this| {
            for each in &nest.loops {
                let place = this.new_local(each.var);
                this.rebind(each.var, place);
            }
            let mut search = this.cursor(nest, outermost)?.count(&mut this.omp())?;
            this.enter_loops(&mut search, nest, |depth| fixed[depth])?;
            let census = search.census(&mut this.omp())?;
            Ok((census.last, census.total))
        })
    }

    fn cursor(&mut self, nest: &LoopNest, outermost: Steps) -> Result<Cursor> {
        let inner = nest.loops[1..].iter();
        let types: Vec<_> = (inner.map(|each| self.scalar_type(self.unit[each.var].ty))).collect();
        Cursor::new(&mut self.omp(), outermost, &types)
    }

    /// What a non-rectangular nest needs, before its loop begins.
    pub(super) fn cursor_for(&mut self, nest: &LoopNest, space: &Space) -> Result<Option<Cursor>> {
        (is_irregular(nest).then(|| self.cursor(nest, space.steps[0]))).transpose()
    }

    /// Gives the variables of a non-rectangular nest their values in the iteration `index`.
    pub(super) fn seek(
        &mut self,
        cursor: &Cursor,
        nest: &LoopNest,
        space: &Space,
        index: Value,
    ) -> Result {
        let mut search = cursor.seek(&mut self.omp(), index)?;
        let fixed = |depth: usize| (!nest.loops[depth].non_rectangular).then(|| space.steps[depth]);
        self.enter_loops(&mut search, nest, fixed)?;
        self.set_variables(nest, search.values());
        Ok(())
    }

    /// Evaluates the header of each inner loop that has no `fixed` steps.
    fn enter_loops(
        &mut self,
        search: &mut Search,
        nest: &LoopNest,
        fixed: impl Fn(usize) -> Option<Steps>,
    ) -> Result {
        for (depth, each) in nest.loops.iter().enumerate().skip(1) {
            self.set_variables(nest, search.values());
            let steps = fixed(depth).map_or_else(|| self.loop_steps(each), Ok)?;
            search.enter(&mut self.omp(), steps)?;
        }
        Ok(())
    }

    fn set_variables(&mut self, nest: &LoopNest, values: &[Value]) {
        for (each, &value) in nest.loops.iter().zip(values) {
            self.set_variable(each.var, value);
        }
    }

    /// In the body of the emitter's loop `each`, runs the code of `lower` inside the remaining
    /// loops, with the variables of the written ones set.
    pub(super) fn inside_loops(
        &mut self,
        each: &Loop,
        nest: &LoopNest,
        space: &Space,
        mut lower: impl FnMut(&mut Self),
    ) -> Result {
        let mut walk = space.loops.walk_inside(&mut self.omp(), each)?;
        while let Some(visit) = walk.next_body(&mut self.omp())? {
            if !is_irregular(nest) {
                let written = nest.loops.iter().zip(&space.steps);
                for ((each, &steps), index) in written.zip(visit.indices) {
                    self.set_loop_variable(each.var, steps, index)?;
                }
            }
            lower(self);
        }
        Ok(())
    }
}
