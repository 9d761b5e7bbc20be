//! Variables whose lifetimes cannot overlap share their storage.
//!
//! Cranelift shares no stack slots, and builds SSA form in time proportional to the number of
//! variables. Without this, each use of a macro that declares a buffer would enlarge the frame.

use cranelift_codegen::ir::Type;
use rustc_hash::FxHashMap;

use super::place::{Base, Site};
use super::{FunctionLowerer, Place, Repr};
use crate::ast::{StmtId, StmtKind, VarId};
use crate::types::TypeId;

/// A smaller slot stays apart, so that the optimiser can put it in registers even if the address of
/// the other escapes.
const SMALLEST_SHARED_SLOT: u64 = 256;

/// What two variables must have in common. Memory keeps its type, as the aliasing hints demand.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Class {
    Register(Type),
    Memory { ty: TypeId, align: u64 },
}

/// The storage of variables whose blocks have ended.
#[derive(Default)]
pub(super) struct Spare(FxHashMap<Class, Vec<Site>>);

impl FunctionLowerer<'_, '_> {
    fn storage_class(&self, var: VarId) -> Option<Class> {
        let (ty, is_address_taken) = (self.unit[var].ty, self.unit[var].is_address_taken);
        match self.repr(ty) {
            Repr::Scalar(_) if is_address_taken || ty.is_volatile() || ty.is_atomic() => None,
            Repr::Scalar(scalar) => Some(Class::Register(scalar)),
            _ if self.fixed_size(ty) < SMALLEST_SHARED_SLOT => None,
            _ => {
                let align = self.local_align(var);
                Some(Class::Memory { ty, align })
            }
        }
    }

    /// Spare storage for a variable that is being declared.
    pub fn recycled_local(&mut self, var: VarId) -> Option<Place> {
        // The variable lives throughout its block, and a jump could lead back to the last owner.
        let has_label = self.jumps.labels_placed() != self.scopes.labels_before_block;
        // A sanitiser's reports name each slot after one variable.
        if has_label || self.hints.returns_twice || self.parent.sanitiser.is_some() {
            return None;
        }
        let class = self.storage_class(var)?;
        let site = self.spare.0.get_mut(&class)?.pop()?;
        let ty = self.unit[var].ty;
        Some(Place { ty, site })
    }

    /// Takes back the storage of the variables that a finished block declared.
    pub fn recycle(&mut self, items: &[StmtId]) {
        for &item in items {
            let StmtKind::Declare(var) = self.unit[item].kind else {
                continue;
            };
            let (Some(class), Some(place)) = (self.storage_class(var), self.binding(var)) else {
                continue;
            };
            let is_own = match (class, place.site) {
                (Class::Register(_), Site::Variable(_)) => true,
                (Class::Memory { .. }, Site::Memory(address)) => {
                    matches!(address.base, Base::Slot(_) | Base::AlignedSlot(..))
                }
                _ => false,
            };
            if is_own {
                self.unbind(var);
                self.spare.0.entry(class).or_default().push(place.site);
            }
        }
    }
}
