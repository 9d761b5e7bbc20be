//! What all loop constructs share: private copies, the iterations, and copying out.

use forklift_codegen::loops::{Cursor, Simd};
use forklift_codegen::{Loop, Reduction};

use super::Result;
use super::doacross::Iteration;
use super::lastprivate::Conditional;
use super::nest::Space;
use super::sharing::{Item, Originals, Reach};
use crate::ast::StmtId;
use crate::ast::directive::{LoopBody, LoopNest, Sharing};
use crate::lower::FunctionLowerer;

/// A loop construct whose headers have been evaluated.
pub(super) struct Plan<'a, 'u> {
    pub nest: &'u LoopNest,
    pub space: Space,
    pub sharing: &'a Sharing,
    /// Present if iterations may run in lockstep.
    pub simd: Option<Simd>,
}

/// A loop that has begun.
struct Running<'a, 'u> {
    plan: Plan<'a, 'u>,
    originals: &'a Originals,
    conditionals: Vec<Conditional>,
    cursor: Option<Cursor>,
    each: Loop,
}

impl<'u> FunctionLowerer<'_, 'u> {
    /// Lowers a loop construct that is not outlined. `begin` starts it, with its reductions.
    pub(super) fn loop_here(
        &mut self,
        mut plan: Plan<'_, 'u>,
        reach: Reach,
        begin: impl FnOnce(&mut Self, &Originals, Vec<Reduction>) -> Result<Loop>,
    ) -> Result {
        let (originals, loans) = self.originals(plan.sharing, reach);
        self.scoped(|this| {
            let depth = this.depth();
            this.privatise(plan.sharing, &originals)?;
            let reductions = this.private_reductions(&originals)?;
            // The optimiser only knows a private copy for what it is if it lies in the frame.
            if this.depth() != depth {
                plan.simd = None;
            }
            this.run_loop(plan, &originals, |this| begin(this, &originals, reductions))
        })?;
        self.repay(loans);
        Ok(())
    }

    /// Lowers a loop from `begin` to its end. The copies that its clauses ask for exist.
    pub(super) fn run_loop(
        &mut self,
        plan: Plan<'_, 'u>,
        originals: &Originals,
        begin: impl FnOnce(&mut Self) -> Result<Loop>,
    ) -> Result {
        let nest = plan.nest;
        let variables = nest.loops.iter().map(|each| each.var);
        let counters: Vec<_> = variables.zip(plan.space.steps.iter().copied()).collect();
        for &(var, _) in &counters {
            self.new_private(var, originals)?;
        }
        if let Some(var) = plan.sharing.iteration {
            self.new_private(var, originals)?;
        }
        let mut running = Running {
            conditionals: self.conditionals(plan.sharing, originals),
            cursor: self.cursor_for(nest, &plan.space)?,
            each: begin(self)?,
            originals,
            plan,
        };
        match &nest.body {
            LoopBody::Plain(_) | LoopBody::Sequence(_) => {
                if let Some(simd) = running.plan.simd {
                    simd.apply(&mut self.omp(), &running.each)?;
                }
                let blocks = nest.blocks().into_iter().filter(|it| it.is_loop_body);
                let bodies: Vec<_> = blocks.map(|it| it.items).collect();
                self.iteration(&running, &bodies)?;
            }
            LoopBody::Scan { input, output, .. } => {
                self.iteration(&running, std::slice::from_ref(input))?;
                self.omp().scan(&mut running.each)?;
                self.iteration(&running, std::slice::from_ref(output))?;
            }
        }
        self.finish_loop(running.each, originals, &running.conditionals, &counters)
    }

    fn iteration(&mut self, running: &Running<'_, 'u>, bodies: &[Vec<StmtId>]) -> Result {
        let (Plan { nest, space, .. }, each, loc) = (&running.plan, &running.each, self.loc);
        if let Some(cursor) = &running.cursor {
            self.seek(cursor, nest, space, each.index())?;
        }
        for &Item {
            var,
            what: (start, step),
        } in &running.originals.linear
        {
            self.set_linear(var, start, step, each.iteration());
        }
        if let Some(var) = running.plan.sharing.iteration {
            self.set_variable(var, each.iteration());
        }
        let iteration = Iteration::new(each, nest, &space.steps);
        let outer = self.openmp.iteration.replace(iteration);
        self.inside_loops(each, nest, space, |this, body| {
            this.scoped(|this| {
                nest.loops.iter().for_each(|it| this.statements(&it.before));
                this.with_own_labels(|this| {
                    this.continuable(|this| this.statements(&bodies[body]))
                });
                (nest.loops.iter().rev()).for_each(|it| this.statements(&it.after));
            });
            this.set_loc(loc);
        })?;
        self.openmp.iteration = outer;
        self.note_assignments(each, &running.conditionals);
        Ok(())
    }
}
