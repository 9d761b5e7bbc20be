//! What a loop or `sections` copies out at its end.

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::{InstBuilder, types::I64};
use cranelift_frontend::Variable;
use forklift_codegen::Loop;
use forklift_codegen::loops::Steps;

use super::Result;
use super::sharing::{Item, Originals};
use crate::ast::VarId;
use crate::ast::directive::Sharing;
use crate::lower::{FunctionLowerer, Operand, Place};

/// An item of `lastprivate(conditional:)`.
pub(super) struct Conditional {
    output: Item<Place>,
    /// The flag that assignments set.
    assigned: Place,
    /// The last iteration that did.
    latest: Variable,
    /// Where teams or tasks agree on the last iteration of all.
    shared_latest: Option<VarId>,
}

pub(super) fn has_conditional(sharing: &Sharing) -> bool {
    (sharing.lastprivate.iter()).any(|last| last.assigned.is_some())
}

impl FunctionLowerer<'_, '_> {
    /// Readies the conditional items, before the construct begins.
    pub(super) fn conditionals(&mut self, sharing: &Sharing, from: &Originals) -> Vec<Conditional> {
        let mut conditionals = Vec::new();
        for (last, &output) in sharing.lastprivate.iter().zip(&from.outputs) {
            let Some(flag) = last.assigned else { continue };
            let (assigned, latest) = (self.new_local(flag), self.builder.declare_var(I64));
            self.rebind(flag, assigned);
            let (never, no) = (self.word(u64::MAX), self.zero_of(assigned.ty));
            self.builder.def_var(latest, never);
            self.store(assigned, no);
            conditionals.push(Conditional {
                output,
                assigned,
                latest,
                shared_latest: last.latest,
            });
        }
        conditionals
    }

    /// Ends an iteration by noting which conditional items it has assigned.
    pub(super) fn note_assignments(&mut self, each: &Loop, conditionals: &[Conditional]) {
        for item in conditionals {
            let (has_assigned, no) = (self.load(item.assigned), self.zero_of(item.assigned.ty));
            let before = self.builder.use_var(item.latest);
            let latest =
                (self.builder.ins()).select(has_assigned.scalar(), each.iteration(), before);
            self.builder.def_var(item.latest, latest);
            self.store(item.assigned, no);
        }
    }

    /// Copies out, and ends the construct. `counters` are the variables of its own loops.
    pub(super) fn finish_loop(
        &mut self,
        mut each: Loop,
        originals: &Originals,
        conditionals: &[Conditional],
        counters: &[(VarId, Steps)],
    ) -> Result {
        let is_plain =
            |output: &&Item<Place>| conditionals.iter().all(|it| it.output.var != output.var);
        let plain: Vec<_> = originals.outputs.iter().filter(is_plain).collect();
        if !plain.is_empty() {
            self.omp().begin_last(&mut each)?;
        }
        for &output in plain {
            match counters.iter().rfind(|&&(var, _)| var == output.var) {
                Some((_, steps)) => {
                    let end = steps.end(&mut self.omp())?;
                    self.store(output.what, Operand::Scalar(end));
                }
                None => self.copy_out(output),
            }
        }
        for item in conditionals.iter().filter(|it| it.shared_latest.is_none()) {
            self.cancellable(|omp| omp.begin_latest(&mut each, item.latest))?;
            self.copy_out(item.output);
        }
        self.cancellable(|omp| omp.end_loop(each))?;
        conditionals
            .iter()
            .try_for_each(|item| self.copy_out_if_latest(item))
    }

    /// Copies out under a lock, unless another team or task has done so for a later iteration.
    fn copy_out_if_latest(&mut self, item: &Conditional) -> Result {
        let Some(shared) = item.shared_latest else {
            return Ok(());
        };
        let latest = self.builder.use_var(item.latest);
        let own = self.builder.ins().iadd_imm_s(latest, 1);
        self.when(own, |this| {
            let region = this.omp().begin_critical("forklift.lastprivate", None)?;
            let shared = this.variable_place(shared);
            let known = this.load(shared).scalar();
            let is_later = this
                .builder
                .ins()
                .icmp(IntCC::UnsignedGreaterThan, own, known);
            this.when(is_later, |this| {
                this.store(shared, Operand::Scalar(own));
                this.copy_out(item.output);
                Ok(())
            })?;
            this.omp().end(region)
        })
    }
}
