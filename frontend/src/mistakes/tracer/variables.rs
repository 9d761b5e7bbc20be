//! The object that each name stands for, and the values of scalars.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::Tracer;
use crate::ast::arena::Id;
use crate::ast::{Initializer, Linkage, StmtId, Storage, Unit, VarId};
use crate::mistakes::assignments::add_assigned;
use crate::mistakes::term::{Shape, Term};
use crate::mistakes::trace::{Effect, Object, ObjectId, Role, initial_value};

#[derive(Default)]
pub struct Variables {
    pub bindings: FxHashMap<VarId, ObjectId>,
    /// By object.
    states: Vec<State>,
    /// Each assignment, with the value before it, so that a branch can be undone.
    trail: Vec<(ObjectId, Term)>,
    /// Each assignment, undone or not.
    assigned: Vec<ObjectId>,
}

#[derive(Clone, Copy)]
struct State {
    /// `None` if it lives in memory.
    value: Option<Term>,
    company: Company,
    /// Whether it is a copy that is checked, or has had a copy made of it.
    is_watched: bool,
}

/// What the threads that share a variable do with it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Company {
    None,
    Readers,
    Writers,
}

/// The values that a branch leaves, ordered by object.
pub type Changes = SmallVec<[(ObjectId, Term); 4]>;

impl Variables {
    pub fn value(&self, object: ObjectId) -> Option<Term> {
        self.states[object.index()].value
    }

    pub fn set(&mut self, object: ObjectId, value: Term) {
        if let Some(old) = &mut self.states[object.index()].value {
            self.trail.push((object, std::mem::replace(old, value)));
            self.assigned.push(object);
        }
    }

    pub fn company(&self, object: ObjectId) -> Company {
        self.states[object.index()].company
    }

    pub fn set_company(&mut self, object: ObjectId, company: Company) {
        self.states[object.index()].company = company;
    }

    pub fn watch(&mut self, object: ObjectId) {
        self.states[object.index()].is_watched = true;
    }

    pub fn trail_length(&self) -> usize {
        self.trail.len()
    }

    pub fn assignments(&self) -> usize {
        self.assigned.len()
    }

    pub fn undo_to(&mut self, trail_length: usize) -> Changes {
        let mut changes = Changes::new();
        for (object, old) in self.trail.drain(trail_length..).rev() {
            let new = self.states[object.index()].value.replace(old);
            changes.extend(new.map(|new| (object, new)));
        }
        changes.sort_by_key(|it| it.0);
        changes.dedup_by_key(|it| it.0);
        changes
    }
}

impl Tracer<'_, '_> {
    /// Makes a name stand for a new object, whose value is unknown.
    pub(super) fn new_object(
        &mut self,
        var: VarId,
        role: Role,
        original: Option<ObjectId>,
    ) -> ObjectId {
        let (variable, id) = (
            &self.unit[var],
            ObjectId::from_index(self.trace.objects.len()),
        );
        let is_static = variable.storage != Storage::Automatic && original.is_none();
        let time = if is_static { 0 } else { self.now() };
        let address = self.terms().intern(Shape::Object(time, id));
        let has_value = !is_static
            && !variable.is_address_taken
            && !variable.ty.is_volatile()
            && !variable.ty.is_atomic()
            && self.unit.types.is_scalar(variable.ty);
        let state = State {
            value: has_value.then(|| self.unknown()),
            company: Company::None,
            is_watched: role != Role::Other || variable.storage != Storage::Automatic,
        };
        self.variables.states.push(state);
        self.variables.bindings.insert(var, id);
        let scope = self.scope;
        self.trace.objects.push(Object {
            var,
            address,
            role,
            scope,
            original,
            starts_unset: false,
        })
    }

    pub(super) fn object_of(&mut self, var: VarId) -> ObjectId {
        match self.variables.bindings.get(&var) {
            Some(&object) => object,
            None => self.new_object(var, Role::Other, None),
        }
    }

    pub(super) fn address_of(&mut self, var: VarId) -> Term {
        let object = self.object_of(var);
        let Object { address, scope, .. } = self.trace.objects[object];
        // A called function may see either a global or its caller's private copy of it.
        let is_ambiguous = self.trace.objects[object].original.is_some()
            && self.calls.scope().is_some_and(|call| scope < call);
        if is_ambiguous {
            self.escape_variable(var);
        }
        match is_ambiguous || self.unit[var].storage == Storage::Thread {
            true => self.unknown(),
            false => address,
        }
    }

    /// The object at an address, if its value is a term.
    pub(super) fn scalar_at(&self, address: Term) -> Option<ObjectId> {
        match self.trace.terms.shape(address) {
            Shape::Object(_, object) => self.variables.value(object).map(|_| object),
            _ => None,
        }
    }

    pub(super) fn value_of(&mut self, object: ObjectId) -> Term {
        match self.variables.states[object.index()] {
            State {
                value: Some(value),
                company: Company::None | Company::Readers,
                ..
            } => value,
            State {
                value: Some(value), ..
            } => self.terms().derived(&[value]),
            State { value: None, .. } => {
                let Object { var, address, .. } = self.trace.objects[object];
                match constant_value(self.unit, var) {
                    Some(value) => self.terms().constant(value),
                    None => self.load(address),
                }
            }
        }
    }

    pub(super) fn declare(&mut self, var: VarId) {
        let variable = &self.unit[var];
        if variable.storage != Storage::Automatic {
            return;
        }
        let is_watched = self.context.directive_start.is_some()
            && self.calls.scope().is_none()
            && variable.initializer.is_none()
            && variable.cleanup.is_none();
        let object = self.new_object(
            var,
            if is_watched { Role::Local } else { Role::Other },
            None,
        );
        self.trace.objects[object].starts_unset = variable.initializer.is_none();
        let address = self.trace.objects[object].address;
        let values: SmallVec<[Term; 2]> = match &variable.initializer {
            None => SmallVec::new(),
            &Some(Initializer::Value(value)) => [self.stored_value(value)].into_iter().collect(),
            Some(Initializer::Parts(parts)) => {
                let parts = parts.iter().map(|part| self.stored_value(part.value));
                [Term::ZERO].into_iter().chain(parts).collect()
            }
            Some(Initializer::Data(_)) => [Term::ZERO].into_iter().collect(),
        };
        for &value in &values {
            self.record(Effect::Write, address, variable.loc).value = Some(value);
        }
        if let Some(Initializer::Value(_)) = variable.initializer {
            self.variables.set(object, values[0]);
        }
        // A cleanup may release a lock, at a time that the trace does not show.
        if variable.cleanup.is_some() {
            self.doubt();
        }
    }

    pub(super) fn escape_variable(&mut self, var: VarId) {
        let object = self.object_of(var);
        self.record(
            Effect::Escape,
            self.trace.objects[object].address,
            self.unit[var].loc,
        );
        self.forget(object);
    }

    pub(super) fn forget(&mut self, object: ObjectId) {
        if self.variables.value(object).is_some() {
            let unknown = match self.context.directive_start {
                Some(_) => self.terms().unique(Shape::Forgotten),
                None => self.unknown(),
            };
            self.variables.set(object, unknown);
        }
    }

    /// Forgets what has been assigned since there were this many [`Variables::assignments`].
    pub(super) fn forget_since(&mut self, assignments: usize) {
        let mut objects = self.variables.assigned.split_off(assignments);
        self.steps += objects.len();
        objects.sort_unstable();
        objects.dedup();
        objects.into_iter().for_each(|object| self.forget(object));
    }

    pub(super) fn forget_all(&mut self) {
        self.steps += self.trace.objects.len();
        for object in self.trace.objects.ids() {
            if self.unit[self.trace.objects[object].var].is_assigned {
                self.forget(object);
            }
        }
    }

    /// The variables that a loop with these statements may assign.
    pub(super) fn assigned_variables(
        &mut self,
        statements: impl IntoIterator<Item = StmtId>,
    ) -> Vec<VarId> {
        let mut found = self.assignments.embedded_in(self.calls.function());
        self.steps += found.len();
        for stmt in statements {
            self.steps += add_assigned(self.unit, stmt, &mut found);
        }
        found.sort_unstable();
        found.dedup();
        found
    }

    /// The value of a scalar, if no check could care that it is read. Most reads are such.
    pub(super) fn unwatched_value(&self, var: VarId) -> Option<Term> {
        let state = &self.variables.states[self.variables.bindings.get(&var)?.index()];
        let is_watched =
            state.company == Company::Writers || state.is_watched || self.context.is_simd;
        state.value.filter(|_| !is_watched)
    }
}

/// The value of a static integer that nothing changes.
fn constant_value(unit: &Unit, var: VarId) -> Option<i64> {
    let variable = &unit[var];
    let is_untouched = variable.linkage != Linkage::External
        && !variable.is_assigned
        && !variable.is_address_taken;
    let is_constant = (is_untouched || variable.ty.is_const()) && !variable.ty.is_volatile();
    is_constant.then(|| initial_value(unit, var))?
}
