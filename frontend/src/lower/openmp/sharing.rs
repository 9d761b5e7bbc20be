//! Data-sharing clauses: what they read where a leaf is met, and the private copies made of it.

use cranelift_codegen::ir::Value;
use forklift_codegen::{Callee, Pointer};

use super::Result;
use super::allocate::Allocator;
use super::outline::{Loans, carry};
use super::reduction::Reduced;
use crate::ast::directive::{Shared, Sharing};
use crate::ast::{ExprKind, Initializer, Storage, VarId};
use crate::lower::place::Base;
use crate::lower::{FunctionLowerer, Operand, Place, Repr};

/// Who uses the originals of a leaf's private copies.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Reach {
    /// Only this thread, in this function, so they can stay in registers.
    Thread,
    /// Other threads, or an outlined body.
    Team,
}

/// A variable, and something about it.
#[derive(Clone, Copy)]
pub(super) struct Item<T> {
    pub var: VarId,
    pub what: T,
}

carry!(Item<Place>: what);
carry!(Item<Operand>: what);
carry!(Item<Allocator>: what);
carry!(Item<(Value, Value)>: what);

/// All that a leaf takes from the code around it.
#[derive(Default)]
pub(super) struct Originals {
    pub by_address: Vec<Item<Place>>,
    /// Shared variables that nothing can write while the leaf runs.
    pub by_value: Vec<Item<Operand>>,
    pub firstprivate: Vec<Item<Operand>>,
    /// Where `lastprivate` and `linear` variables are copied out to.
    pub outputs: Vec<Item<Place>>,
    /// The first value and the step.
    pub linear: Vec<Item<(Value, Value)>>,
    pub reductions: Vec<Reduced>,
    pub in_reductions: Vec<Reduced>,
    pub allocators: Vec<Item<Allocator>>,
}

carry!(
    Originals: by_address, by_value, firstprivate, outputs, linear, reductions, in_reductions,
    allocators
);

impl Originals {
    pub fn allocator(&self, var: VarId) -> Option<Allocator> {
        let found = self.allocators.iter().find(|item| item.var == var);
        found.map(|item| item.what)
    }

    /// Whether a thread could copy a variable out while another has yet to copy it in.
    pub fn has_round_trip(&self) -> bool {
        let is_output = |var| self.outputs.iter().any(|output| output.var == var);
        !self.linear.is_empty() || self.firstprivate.iter().any(|item| is_output(item.var))
    }
}

impl FunctionLowerer<'_, '_> {
    /// Evaluates a leaf's data-sharing clauses, but for `shared`.
    pub(super) fn originals(&mut self, sharing: &Sharing, reach: Reach) -> (Originals, Loans) {
        let (mut originals, mut loans) = (Originals::default(), Loans::default());
        for &var in &sharing.firstprivate {
            let what = self.first_value(var);
            originals.firstprivate.push(Item { var, what });
        }
        for linear in &sharing.linear {
            let (var, step) = (linear.var, self.scalar(linear.step));
            let what = (self.first_value(var).scalar(), self.scaled(var, step));
            originals.linear.push(Item { var, what });
        }
        let linear = sharing.linear.iter().map(|linear| linear.var);
        for var in (sharing.lastprivate.iter().map(|last| last.var)).chain(linear) {
            let what = self.reachable(var, reach, &mut loans);
            originals.outputs.push(Item { var, what });
        }
        for (clauses, items) in [
            (&sharing.reductions, &mut originals.reductions),
            (&sharing.in_reductions, &mut originals.in_reductions),
        ] {
            items.extend((clauses.iter()).map(|&clause| self.reduced(clause, reach, &mut loans)));
        }
        for &(var, allocation) in &sharing.allocations {
            let what = self.allocator(var, allocation);
            originals.allocators.push(Item { var, what });
        }
        (originals, loans)
    }

    pub(super) fn reachable(&mut self, var: VarId, reach: Reach, loans: &mut Loans) -> Place {
        match (self.variable_place(var), reach) {
            (place, Reach::Thread) => place,
            (place, Reach::Team) => self.lend(place, loans),
        }
    }

    /// Evaluates all the data-sharing clauses of a leaf that is outlined.
    pub(super) fn captured_originals(&mut self, sharing: &Sharing) -> (Originals, Loans) {
        let (mut originals, mut loans) = self.originals(sharing, Reach::Team);
        for &Shared { var, written } in &sharing.shared {
            if self.unit[var].storage != Storage::Automatic && self.binding(var).is_none() {
                continue;
            }
            let place = self.variable_place(var);
            // While a variable is in a register, no other thread can be writing it.
            if place.address().is_none() && !written {
                let what = self.first_value(var);
                originals.by_value.push(Item { var, what });
            } else {
                let what = self.lend(place, &mut loans);
                originals.by_address.push(Item { var, what });
            }
        }
        (originals, loans)
    }

    /// A variable's present value; for an aggregate, its portable address.
    fn first_value(&mut self, var: VarId) -> Operand {
        let (variable, place) = (&self.unit[var], self.variable_place(var));
        if let Some(Initializer::Value(value)) = variable.initializer
            && matches!(self.unit[value].kind, ExprKind::Int(_) | ExprKind::Float(_))
            && variable.ty.is_const()
            && !variable.ty.is_volatile()
        {
            return self.value(value);
        }
        match place.address() {
            Some(address) if self.repr(place.ty) == Repr::Memory => {
                Operand::Memory(self.portable(address))
            }
            _ => self.load(place),
        }
    }

    /// Binds what an outlined body shares, and makes the private copies but for reductions'.
    pub(super) fn privatise(&mut self, sharing: &Sharing, originals: &Originals) -> Result {
        for &Item { var, what } in &originals.by_address {
            self.describe_shared(var, what);
            self.rebind(var, what);
        }
        // Scalars go first, as the lengths of arrays are among them.
        let mut copies: Vec<_> =
            (originals.by_value.iter().chain(&originals.firstprivate)).collect();
        copies.sort_by_key(|item| matches!(item.what, Operand::Memory(_)));
        for &Item { var, what } in copies {
            let place = self.new_private(var, originals)?;
            self.describe_pointer(var, what);
            self.store(place, what);
        }
        let outputs = originals.outputs.iter().map(|output| output.var);
        for var in sharing.private.iter().copied().chain(outputs) {
            if !sharing.firstprivate.contains(&var) {
                self.new_private(var, originals)?;
            }
        }
        Ok(())
    }

    /// Makes the private copies of a leaf that has no reduction and copies nothing out.
    pub(in crate::lower) fn privatise_here(&mut self, sharing: &Sharing) -> Result {
        let (originals, _) = self.originals(sharing, Reach::Thread);
        self.privatise(sharing, &originals)
    }

    /// Binds a variable to new storage, until the current scope closes.
    pub(super) fn new_private(&mut self, var: VarId, originals: &Originals) -> Result<Place> {
        let place = match originals.allocator(var) {
            Some(allocator) => self.allocate_variable(allocator, var)?,
            None => self.new_local(var),
        };
        self.rebind(var, place);
        Ok(place)
    }

    /// Copies a private variable to its original.
    pub(super) fn copy_out(&mut self, output: Item<Place>) {
        let private = self.variable_place(output.var);
        self.assign(output.what, private);
    }

    fn describe_shared(&mut self, var: VarId, place: Place) {
        let variable = &self.unit[var];
        if let Some(Base::Value(pointer)) = place.address().map(|address| address.base)
            && variable.storage == Storage::Automatic
        {
            let hint = if variable.is_address_taken {
                Pointer::DISTINCT
            } else {
                Pointer::EXCLUSIVE
            };
            // An array may stand for a private section of itself.
            let is_whole = !self.types.is_array(place.ty);
            let readable = if is_whole {
                self.fixed_size(place.ty)
            } else {
                0
            };
            self.hints.pointer(pointer, hint.readable(readable));
        }
    }

    /// In an outlined body, tells the optimiser of a captured pointer that has an object to itself.
    fn describe_pointer(&mut self, var: VarId, value: Operand) {
        let (unit, variable) = (self.unit, &self.unit[var]);
        let Operand::Scalar(pointer) = value else {
            return;
        };
        let is_fresh = || {
            let Some(Initializer::Value(value)) = variable.initializer else {
                return false;
            };
            let ExprKind::Call { callee, .. } = unit[unit.without_conversions(value)].kind else {
                return false;
            };
            (unit.direct_callee(callee))
                .is_some_and(|id| self.parent.effects(id) == Callee::Allocate)
        };
        if self.openmp.captures.contains(&pointer)
            && self.types.is_pointer(variable.ty)
            && !(variable.is_assigned || variable.is_address_taken)
            && (variable.ty.is_restrict() || is_fresh())
        {
            self.hints.pointer(pointer, Pointer::DISTINCT);
        }
    }
}
