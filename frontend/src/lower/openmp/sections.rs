//! `sections`.

use forklift_codegen::Sections;

use super::sharing::Reach;
use super::{Clauses, Result};
use crate::ast::StmtId;
use crate::ast::directive::Sharing;
use crate::lower::FunctionLowerer;

impl FunctionLowerer<'_, '_> {
    pub(super) fn sections(
        &mut self,
        sections: &[StmtId],
        nowait: bool,
        cancellable: bool,
        sharing: &Sharing,
    ) -> Result {
        let (originals, loans) = self.originals(sharing, Reach::Team);
        self.scoped(|this| {
            this.privatise(sharing, &originals)?;
            let clauses = Sections::new(sections.len() as u32)
                .given(this.private_reductions(&originals)?, Sections::reduce)
                .flagged(originals.has_round_trip(), Sections::copies_in)
                .flagged(nowait, Sections::nowait)
                .flagged(cancellable, Sections::cancellable);
            let conditionals = this.conditionals(sharing, &originals);
            this.openmp.worksharing_depth = this.depth();
            let mut each = this.cancellable(|omp| omp.begin_sections(clauses))?;
            let loc = this.loc;
            for &section in sections {
                this.omp().next_section(&mut each)?;
                this.statement(section);
                this.note_assignments(&each, &conditionals);
            }
            this.set_loc(loc);
            this.finish_loop(each, &originals, &conditionals, &[])
        })?;
        self.repay(loans);
        Ok(())
    }
}
