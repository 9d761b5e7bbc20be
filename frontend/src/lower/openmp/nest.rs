//! A loop nest's iterations, and the code of one of them.

use cranelift_codegen::ir::{InstBuilder, SourceLoc, Value};
use forklift_codegen::loops::{Cursor, Level, Loops, Search, Steps};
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

fn may_leave_sequence(nest: &LoopNest) -> bool {
    use TransformationKind::{Fuse, Split};
    let mut outermost = nest.transformations.iter().filter(|it| it.path.len() == 1);
    nest.collapse == 0 && outermost.any(|it| matches!(it.kind, Fuse(_) | Split(_)))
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
        let mut loops = Loops::default();
        // A construct runs one loop, so a sequence goes inside a loop of one iteration.
        let mut top = None;
        if may_leave_sequence(nest) {
            let one = self.word(1);
            top = loops.add(&mut self.omp(), None, &[one])?.pop();
        }
        self.add_written_loops(&mut loops, top, nest, &counts)?;
        for (position, by) in nest.transformations.iter().enumerate() {
            let mut later = nest.transformations[position + 1..].iter();
            let is_used =
                by.path.len() <= nest.collapse || later.any(|it| by.path.starts_with(&it.path));
            self.transform(&mut loops, top, by, is_used)?;
        }
        Ok(Space {
            collapsed: nest.collapse.clamp(1, loops.outer_nest().len()),
            steps,
            loops,
        })
    }

    fn add_written_loops(
        &mut self,
        loops: &mut Loops,
        top: Option<Level>,
        nest: &LoopNest,
        counts: &[Value],
    ) -> Result {
        let mut levels = Vec::new();
        for around in nest.loops_around_bodies() {
            // Loops are in source order, so those that this body adds come last.
            let outer = around
                .iter()
                .rfind(|&&it| it < levels.len())
                .map(|&it| levels[it]);
            let end = counts.len().min(around[around.len() - 1] + 1);
            levels.extend(loops.add(&mut self.omp(), outer.or(top), &counts[levels.len()..end])?);
        }
        for (level, each) in levels.into_iter().zip(&nest.loops) {
            loops.locate(level, SourceLoc::new(each.loc.bits()))?;
        }
        Ok(())
    }

    /// `is_used` says whether another directive may apply to a loop that this one generates.
    fn transform(
        &mut self,
        loops: &mut Loops,
        top: Option<Level>,
        by: &Transformation,
        is_used: bool,
    ) -> Result {
        // The loop at the end of the path, and those that follow it.
        let mut levels = Vec::from_iter(top);
        for &position in &by.path {
            levels = match levels.first() {
                Some(&outer) => loops.sequence_in(outer)?,
                None => loops.sequence(),
            };
            levels.drain(..position);
        }
        let level = levels[0];
        match by.kind {
            TransformationKind::Tile(ref sizes) => {
                let sizes: Vec<_> = sizes.iter().map(|&it| self.scalar(it)).collect();
                loops.tile(&mut self.omp(), level, &sizes).map(drop)
            }
            TransformationKind::Stripe(ref sizes) => {
                let sizes: Vec<_> = sizes.iter().map(|&it| self.scalar(it)).collect();
                loops.stripe(&mut self.omp(), level, &sizes).map(drop)
            }
            TransformationKind::Split(ref counts) => {
                let counts: Vec<_> = counts.iter().map(|it| it.map(|it| self.word(it))).collect();
                loops.split(&mut self.omp(), level, &counts).map(drop)
            }
            TransformationKind::Fuse(count) => {
                loops.fuse(&mut self.omp(), &levels[..count]).map(drop)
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
    /// loops, with the variables of the written ones set. It is given the number of each body.
    pub(super) fn inside_loops(
        &mut self,
        each: &Loop,
        nest: &LoopNest,
        space: &Space,
        mut lower: impl FnMut(&mut Self, usize),
    ) -> Result {
        let (bodies, added) = (
            nest.loops_around_bodies(),
            usize::from(may_leave_sequence(nest)),
        );
        let mut walk = space.loops.walk_inside(&mut self.omp(), each)?;
        while let Some(visit) = walk.next_body(&mut self.omp())? {
            let body = visit.body - added;
            if !is_irregular(nest) {
                for (&position, &index) in bodies[body].iter().zip(&visit.indices[added..]) {
                    self.set_loop_variable(nest.loops[position].var, space.steps[position], index)?;
                }
            }
            lower(self, body);
        }
        Ok(())
    }
}
