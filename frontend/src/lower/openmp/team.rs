//! `parallel` and `teams`.

use cranelift_codegen::ir::Value;
use cranelift_codegen::ir::types::I32;
use forklift_codegen as omp;

use super::loops::TeamShare;
use super::outline::carry;
use super::sharing::Originals;
use super::{Clauses, Result};
use crate::ast::directive::{Construct, Directive, For, Parallel, ProcBind, Sharing, Teams};
use crate::ast::{FunctionId, StmtId, StmtKind, VarId};
use crate::lower::FunctionLowerer;
use crate::types::TypeId;

/// What the body of a `parallel` is given.
struct TeamInputs {
    originals: Originals,
    /// The addresses of the primary thread's `copyin` variables.
    primaries: Vec<Value>,
    share: Option<TeamShare>,
}

carry!(TeamInputs: originals, primaries, share);

impl<'u> FunctionLowerer<'_, 'u> {
    pub(super) fn parallel(&mut self, parallel: &Parallel, sharing: &Sharing) -> Result {
        let policy = parallel.proc_bind.map(|policy| match policy {
            ProcBind::Primary => omp::ProcBind::Primary,
            ProcBind::Close => omp::ProcBind::Close,
            ProcBind::Spread => omp::ProcBind::Spread,
        });
        let condition = self.condition_clause(parallel.condition);
        let mut num_threads = self.scalar_clause(parallel.num_threads);
        // Lanes in lockstep cannot wait for each other.
        if parallel.safesync && self.parent.is_on_gpu() {
            num_threads = Some(self.constant(I32, 1));
        }
        let clauses = omp::Parallel::new()
            .given(condition, omp::Parallel::condition)
            .given(num_threads, omp::Parallel::num_threads)
            .given(policy, omp::Parallel::proc_bind)
            .flagged(parallel.cancellable, omp::Parallel::cancellable)
            .flagged(self.is_combined(parallel, sharing), omp::Parallel::combined);
        let (originals, loans) = self.captured_originals(sharing);
        let primary = |&var: &VarId| {
            let place = self.variable_place(var);
            self.address_of(place)
        };
        let primaries = parallel.copyin.iter().map(primary).collect();
        let fork = |this: &mut Self, share| {
            let parcel = this.pack(TeamInputs {
                originals,
                primaries,
                share,
            });
            let outlined = this.omp().parallel(clauses, &parcel.captures)?;
            this.outline(outlined, parcel, |this, inputs, _| {
                this.openmp.is_team_body = true;
                this.openmp.team_share = inputs.share;
                this.copyin(&parallel.copyin, &inputs.primaries)?;
                this.team_body(parallel.body, sharing, &inputs.originals)
            });
            Ok(())
        };
        if let Some(inner) = self.only_directive(parallel.body)
            && let Construct::For(each) = &inner.construct
            && let Some(schedule) = each.distributed
        {
            self.for_each_team_share(&each.nest, schedule, |this, share| fork(this, Some(share)))?;
        } else {
            fork(self, None)?;
        }
        self.repay(loans);
        Ok(())
    }

    pub(super) fn teams(&mut self, teams: &Teams, sharing: &Sharing) -> Result {
        let [fewest, most, threads] =
            [teams.min_teams, teams.max_teams, teams.thread_limit].map(|it| self.scalar_clause(it));
        let clauses = omp::Teams::new()
            .given(fewest, omp::Teams::min_teams)
            .given(most, omp::Teams::num_teams)
            .given(threads, omp::Teams::thread_limit);
        let (originals, loans) = self.captured_originals(sharing);
        let parcel = self.pack(originals);
        let outlined = self.omp().teams(clauses, &parcel.captures)?;
        self.outline(outlined, parcel, |this, originals, _| {
            this.team_body(teams.body, sharing, &originals)
        });
        self.repay(loans);
        Ok(())
    }

    fn team_body(&mut self, body: StmtId, sharing: &Sharing, originals: &Originals) -> Result {
        self.privatise(sharing, originals)?;
        if sharing.reductions.is_empty() {
            self.statement(body);
            return Ok(());
        }
        self.reduce_over(body, omp::Scope::new().nowait().ends_body(), originals)
    }

    fn copyin(&mut self, variables: &[VarId], primaries: &[Value]) -> Result {
        if variables.is_empty() {
            return Ok(());
        }
        let copy = |(&var, &primary): (&VarId, &Value)| {
            let own = self.variable_place(var);
            (primary, self.object(var, own))
        };
        let copies: Vec<_> = variables.iter().zip(primaries).map(copy).collect();
        self.cancellable(|omp| omp.copyin(&copies))
    }

    /// Whether the body is one worksharing construct that can leave its barrier to the join.
    fn is_combined(&self, parallel: &Parallel, sharing: &Sharing) -> bool {
        let Some(inner) = self.only_directive(parallel.body) else {
            return false;
        };
        let (Construct::For(For { nowait, .. }) | Construct::Sections { nowait, .. }) =
            inner.construct
        else {
            return false;
        };
        // Tasks that run in the join would find the private copies gone.
        let has_reachable_copies = |sharing: &Sharing| {
            let copied_out = sharing.lastprivate.iter().map(|last| &last.var);
            let reduced = sharing.reductions.iter().map(|reduction| &reduction.var);
            let copies = sharing.private.iter().chain(&sharing.firstprivate);
            (copies.chain(copied_out).chain(reduced)).any(|&var| self.unit[var].is_address_taken)
        };
        let can_skip_barrier = || {
            self.parent.is_tuned()
                && !(has_reachable_copies(sharing) || has_reachable_copies(&inner.sharing))
        };
        sharing.reductions.is_empty() && !parallel.cancellable && (nowait || can_skip_barrier())
    }

    pub(in crate::lower) fn only_directive(&self, mut stmt: StmtId) -> Option<&'u Directive> {
        loop {
            match self.unit[stmt].kind {
                StmtKind::Directive(id) => return Some(&self.unit.directives[id]),
                StmtKind::Block { ref items, .. } if items.len() == 1 => stmt = items[0],
                _ => return None,
            }
        }
    }

    /// What a call of `callee` would return, if the body of a `parallel` has that at hand.
    pub(super) fn team_query(&mut self, callee: FunctionId) -> Result<Option<Value>> {
        let function = &self.unit[callee];
        let is_known = self.openmp.is_team_body
            && self.parent.is_tuned()
            && !self.parent.is_on_gpu()
            && function.body.is_none()
            && self.parent.result_type(function.ty) == TypeId::INT;
        match self.parent.names.bytes(function.name) {
            b"omp_get_thread_num" if is_known => self.omp().thread_num().map(Some),
            b"omp_get_num_threads" if is_known => self.omp().num_threads().map(Some),
            _ => Ok(None),
        }
    }
}
