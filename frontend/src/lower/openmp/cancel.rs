//! Cancellation, and the clean-ups of the scopes that it leaves.

use forklift_codegen::{Cancel, Emitter};

use super::Result;
use crate::ast::ExprId;
use crate::ast::directive::CancelKind;
use crate::lower::FunctionLowerer;
use crate::lower::scope::Depth;

fn target(kind: CancelKind) -> Cancel {
    match kind {
        CancelKind::Parallel => Cancel::Parallel,
        CancelKind::For => Cancel::Loop,
        CancelKind::Sections => Cancel::Sections,
        CancelKind::Taskgroup => Cancel::Taskgroup,
    }
}

impl<'f> FunctionLowerer<'f, '_> {
    pub(super) fn cancel(&mut self, kind: CancelKind, condition: Option<ExprId>) -> Result {
        let condition = self.condition_clause(condition);
        self.cancellable(|omp| omp.cancel(target(kind), condition))
    }

    pub(super) fn cancellation_point(&mut self, kind: CancelKind) -> Result {
        self.cancellable(|omp| omp.cancellation_point(target(kind)))
    }

    /// Makes one call of the emitter that may leave a cancelled construct.
    pub(super) fn cancellable<T>(
        &mut self,
        emit: impl FnOnce(&mut Emitter<'_, 'f>) -> Result<T>,
    ) -> Result<T> {
        let result = emit(&mut self.omp())?;
        if self.depth() != Depth::default()
            && let Some(cleanup) = self.omp().begin_cleanup()?
        {
            match cleanup.kind() {
                Cancel::Loop | Cancel::Sections => self.unwind_to(self.openmp.worksharing_depth),
                _ => self.unwind_all(),
            }
            self.omp().end_cleanup(cleanup)?;
        }
        Ok(result)
    }
}
