//! The private copies that a directive makes, and what goes back to their originals.

use super::Tracer;
use super::variables::Company;
use crate::ast::VarId;
use crate::ast::directive::{Construct, Directive, Sharing};
use crate::mistakes::trace::{Effect, ObjectId, Role, ScopeKind};

struct Copy {
    var: VarId,
    original: ObjectId,
    object: ObjectId,
    goes_back: bool,
}

impl Tracer<'_, '_> {
    /// Traces `body` with the directive's copies in place, and with first-private ones of `captured`.
    pub(super) fn with_copies<T>(
        &mut self,
        directive: &Directive,
        captured: &[VarId],
        body: impl FnOnce(&mut Self) -> T,
    ) -> T {
        let (sharing, first) = (&directive.sharing, self.trace.accesses.len());
        let mut variables: Vec<_> = sharing.copies().chain(captured.iter().copied()).collect();
        variables.sort_unstable();
        variables.dedup();
        self.steps += variables.len() * variables.len() / 16;
        let copies: Vec<_> = variables
            .into_iter()
            .map(|var| self.copy(directive, var))
            .collect();
        let mut outer = Vec::new();
        for shared in &sharing.shared {
            let object = self.object_of(shared.var);
            let company = self.variables.company(object);
            outer.push((object, company));
            match shared.written || company == Company::Writers {
                true => self.variables.set_company(object, Company::Writers),
                false => self.variables.set_company(object, Company::Readers),
            }
        }
        let result = body(self);
        for (object, company) in outer.into_iter().rev() {
            self.variables.set_company(object, company);
        }
        for copy in copies {
            self.variables.bindings.insert(copy.var, copy.original);
            if copy.goes_back {
                self.write_back(directive, &copy, first);
            }
        }
        result
    }

    fn copy(&mut self, directive: &Directive, var: VarId) -> Copy {
        let original = self.object_of(var);
        let (role, goes_back) = role_of(&directive.sharing, var);
        let value = (role == Role::Firstprivate).then(|| self.value_of(original));
        if !matches!(role, Role::Private | Role::Lastprivate | Role::Reduction(_)) {
            self.record(
                Effect::Copied,
                self.trace.objects[original].address,
                directive.loc,
            );
        }
        let hidden = (role == Role::Private)
            .then(|| self.hidden_by(var))
            .flatten();
        self.variables.watch(hidden.unwrap_or(original));
        let object = self.new_object(var, role, Some(hidden.unwrap_or(original)));
        value.inspect(|&value| self.variables.set(object, value));
        Copy {
            var,
            original,
            object,
            goes_back,
        }
    }

    /// OpenACC's `private` declares a variable that hides the host's one of that name.
    fn hidden_by(&self, var: VarId) -> Option<ObjectId> {
        let (trace, name) = (&self.trace, self.unit[var].name);
        let objects = trace.objects.iter().filter(|_| self.context.is_openacc);
        let namesakes = objects.filter(|(_, it)| self.unit[it.var].name == name && it.var != var);
        let on_host = namesakes.filter(|(_, it)| it.role == Role::Other && it.original.is_none());
        on_host.map(|(id, _)| id).last()
    }

    /// The original's change is shown at the first store to the copy, from the access `first` on.
    fn write_back(&mut self, directive: &Directive, copy: &Copy, first: usize) {
        let [original, object] =
            [copy.original, copy.object].map(|it| self.trace.objects[it].clone());
        self.steps += (self.trace.accesses.len() - first) / 16;
        let mut accesses = self.trace.accesses[first..].iter();
        let store = accesses.find(|it| it.root == object.address && it.effect.stores());
        let Some(&store) = store else {
            return self.escape_variable(copy.var);
        };
        let (effect, kind) = match (object.role, &directive.construct, self.context.team) {
            (Role::Reduction(op), Construct::Simd(..), _) => {
                (Effect::Update(Some(op)), ScopeKind::Plain)
            }
            (Role::Reduction(op), Construct::Parallel(_) | Construct::For(_), Some(team)) => {
                (Effect::Update(Some(op)), ScopeKind::Combining(team.scope))
            }
            (Role::Reduction(op), ..) => (Effect::Update(Some(op)), ScopeKind::Shielded),
            _ => (Effect::Write, ScopeKind::Shielded),
        };
        // Only the whole of a variable is certain to change.
        let is_whole =
            store.address == object.address && self.unit.types.is_scalar(self.unit[copy.var].ty);
        let kind = if is_whole { kind } else { ScopeKind::Shielded };
        self.within(kind, directive.loc, |this| {
            this.record(effect, original.address, store.loc).place = store.place;
        });
        self.forget(copy.original);
    }
}

/// What kind of copy a variable gets, and whether its value goes back to the original.
fn role_of(sharing: &Sharing, var: VarId) -> (Role, bool) {
    let mut reductions = sharing.reductions.iter().chain(&sharing.in_reductions);
    if let Some(reduction) = reductions.find(|it| it.var == var) {
        return (Role::Reduction(reduction.operator), true);
    }
    let is_last = sharing.lastprivate.iter().any(|it| it.var == var);
    match (sharing.firstprivate.contains(&var), is_last) {
        _ if sharing.linear.iter().any(|it| it.var == var) => (Role::Other, true),
        (true, true) => (Role::Other, true),
        (false, true) => (Role::Lastprivate, true),
        (false, false) if sharing.private.contains(&var) => (Role::Private, false),
        _ => (Role::Firstprivate, false),
    }
}
