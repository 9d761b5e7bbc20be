//! Constructs that bracket a block: `single`, `scope`, `masked`, `critical` and `ordered`.

use cranelift_codegen::ir::{InstBuilder, types::I32};
use forklift_codegen::{Object, Region, Scope, Single};

use super::outline::Loans;
use super::reduction::layout;
use super::sharing::{Originals, Reach};
use super::{Clauses, Result};
use crate::ast::directive::Sharing;
use crate::ast::{ExprId, StmtId, VarId};
use crate::lower::{FunctionLowerer, Place};
use crate::symbol::Symbol;

impl FunctionLowerer<'_, '_> {
    /// Lowers the body of a region that has begun, and ends it.
    pub(super) fn finish_region(&mut self, region: Region, body: StmtId) -> Result {
        let loc = self.loc;
        self.statement(body);
        self.set_loc(loc);
        self.cancellable(|omp| omp.end(region))
    }

    /// A variable in memory, as something that the emitter copies.
    pub(super) fn object(&mut self, var: VarId, place: Place) -> Object {
        let (address, align) = (self.address_of(place), self.unit.align_of(var));
        match self.types.size_of(place.ty) {
            Some(size) => Object::new(address, layout(size, align)),
            None => Object::new(address, layout(1, align)).array(self.size_of(place.ty)),
        }
    }

    pub(super) fn single(
        &mut self,
        body: StmtId,
        copyprivate: &[VarId],
        nowait: bool,
        sharing: &Sharing,
    ) -> Result {
        let mut loans = Loans::default();
        self.scoped(|this| {
            let mut clauses = Single::new().flagged(nowait, Single::nowait);
            for &var in copyprivate {
                let place = this.variable_place(var);
                let place = this.lend(place, &mut loans);
                this.rebind(var, place);
                clauses = clauses.copyprivate(this.object(var, place));
            }
            let (region, loc) = (this.cancellable(|omp| omp.begin_single(clauses))?, this.loc);
            this.scoped(|this| this.privatise_here(sharing).map(|()| this.statement(body)))?;
            this.set_loc(loc);
            this.cancellable(|omp| omp.end(region))
        })?;
        self.repay(loans);
        Ok(())
    }

    pub(super) fn scope(&mut self, body: StmtId, nowait: bool, sharing: &Sharing) -> Result {
        let (originals, loans) = self.originals(sharing, Reach::Team);
        self.scoped(|this| {
            this.privatise(sharing, &originals)?;
            let clauses = Scope::new().flagged(nowait, Scope::nowait);
            this.reduce_over(body, clauses, &originals)
        })?;
        self.repay(loans);
        Ok(())
    }

    /// Runs `body` on every thread, with private copies of the reduced variables.
    pub(super) fn reduce_over(&mut self, body: StmtId, scope: Scope, from: &Originals) -> Result {
        let clauses = scope.given(self.private_reductions(from)?, Scope::reduce);
        let region = self.cancellable(|omp| omp.begin_scope(clauses))?;
        self.finish_region(region, body)
    }

    pub(super) fn masked(&mut self, body: StmtId, filter: Option<ExprId>) -> Result {
        let filter = self.scalar_clause(filter);
        let region = self.omp().begin_masked(filter)?;
        self.finish_region(region, body)
    }

    pub(super) fn critical(
        &mut self,
        body: StmtId,
        name: Option<Symbol>,
        hint: Option<u32>,
    ) -> Result {
        let names = self.parent.names;
        let name = name.map(|name| names.name(name)).unwrap_or_default();
        let hint = hint.map(|hint| self.constant(I32, hint.into()));
        let region = self.omp().begin_critical(&name, hint)?;
        self.finish_region(region, body)
    }

    pub(super) fn ordered(&mut self, body: StmtId, threads: bool, simd: bool) -> Result {
        if threads || !simd {
            let region = self.omp().begin_ordered()?;
            return self.finish_region(region, body);
        }
        // No loop that holds a sequence point is vectorised, even if this is inlined into it.
        self.builder.ins().sequence_point();
        self.statement(body);
        Ok(())
    }
}
