//! `dispatch`: one call, for which variants may be selected that no other call gets.

use crate::ast::{ExprId, ExprKind, StmtId, StmtKind, Unit};
use crate::openmp::directive::Placement;
use crate::openmp::syntax::{Header, Named};
use crate::openmp::{ClauseName, DirectiveName};
use crate::parse::{PResult, Parser};
use crate::types::TypeId;

impl Parser<'_> {
    /// From the statement on. The call is finished before the thread goes on, as `nowait` allows.
    pub(in crate::openmp) fn dispatch(
        &mut self,
        mut header: Header,
        placement: Placement,
    ) -> PResult<StmtId> {
        let (errors, loc) = (self.sema.diagnostics.error_count(), header.loc);
        let is_placed = self.check_nesting(&header).is_ok();
        let body = self.associated_statement(placement)?;
        if !is_placed || self.failed_since(errors) {
            return Ok(body);
        }
        let Some(call) = dispatched_call(&self.sema.unit, body) else {
            let message = "'dispatch' must be followed by a call, or the assignment of its result";
            self.fail(self.sema.unit[body].loc, message);
            return Ok(body);
        };
        // The calls among its arguments are ordinary ones.
        let original = self.sema.unit[call].clone();
        self.select_variants();

        let mut statements = Vec::from_iter(self.wait_for_dependences(&mut header));
        let device = self.call_routine("omp_get_default_device", TypeId::INT, &[], loc);
        let saved = header.expr(ClauseName::Device).map(|given| {
            let saved = self.hoist(device, &mut statements);
            statements.push(self.set_default_device(given));
            saved
        });
        let mut contexts = self.contexts();
        contexts.host.constructs.push(DirectiveName::Dispatch);
        contexts.device.constructs.push(DirectiveName::Dispatch);
        let [mut chosen, ordinary] = [original.clone(), self.sema.unit[call].clone()]
            .map(|it| self.sema.unit.exprs.push(it));
        let device_pointers = header.variables(ClauseName::IsDevicePtr);
        self.redirect(
            chosen,
            &contexts,
            Some(&Dispatch {
                device,
                device_pointers,
            }),
        );
        let base = self.sema.unit.exprs.push(original);
        for (clause, then) in [
            (ClauseName::Nocontext, ordinary),
            (ClauseName::Novariants, base),
        ] {
            if let Some(condition) = header.expr(clause) {
                chosen = self.sema.conditional(condition, then, chosen, loc);
            }
        }
        let nothing = self.sema.int(0, TypeId::INT, loc);
        self.sema.unit[call].kind = ExprKind::Comma(nothing, chosen);
        self.sema.unit.directives.variants.remove(&call);
        self.omp.variants.searched = self.sema.unit.exprs.len();

        statements.push(body);
        statements.extend(saved.map(|saved| self.set_default_device(saved)));
        Ok(self.sequence(statements, loc))
    }

    fn set_default_device(&mut self, device: ExprId) -> StmtId {
        let loc = self.sema.unit[device].loc;
        let call = self.call_routine("omp_set_default_device", TypeId::VOID, &[device], loc);
        self.evaluate(call)
    }

    /// The device's counterpart of a pointer that is passed as an argument.
    pub(super) fn device_pointer(&mut self, argument: ExprId, target: &Dispatch) -> ExprId {
        let unit = &self.sema.unit;
        let (ty, loc) = (unit[argument].ty, unit[argument].loc);
        let var = unit
            .loaded_place(argument)
            .and_then(|place| unit.as_variable(place));
        if target
            .device_pointers
            .iter()
            .any(|named| Some(named.var) == var)
        {
            return argument;
        }
        let pointer = self.sema.convert(argument, TypeId::VOID_POINTER);
        let mapped = self.call_routine(
            "omp_get_mapped_ptr",
            TypeId::VOID_POINTER,
            &[pointer, target.device],
            loc,
        );
        self.sema.convert(mapped, ty)
    }
}

/// What a `dispatch` construct says about the arguments of its call.
pub struct Dispatch {
    device: ExprId,
    /// The pointers that need no translation.
    device_pointers: Vec<Named>,
}

/// The call of `f(...);` or `x = f(...);`
fn dispatched_call(unit: &Unit, body: StmtId) -> Option<ExprId> {
    let [only] = unit.significant_items(body)[..] else {
        return None;
    };
    let StmtKind::Expr(mut expr) = unit[only].kind else {
        return None;
    };
    if let ExprKind::Assign { value, .. } = unit[expr].kind {
        expr = value;
    }
    let call = unit.without_conversions(expr);
    matches!(unit[call].kind, ExprKind::Call { .. }).then_some(call)
}
