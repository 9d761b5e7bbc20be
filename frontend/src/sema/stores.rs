//! The stores that an initialiser makes, and which of them override others.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use super::Subobject;
use crate::ast::{ExprId, VarId};
use crate::types::{Field, Length, TypeId, TypeKind, Types};

/// A value for a subobject, or zero for all of it.
#[derive(Clone, Copy)]
pub(super) struct Store {
    pub(super) target: Subobject,
    pub(super) value: Option<ExprId>,
}

/// The initialiser of one variable, while it is being read.
pub struct Initialization {
    pub(super) var: VarId,
    pub(super) whole: Subobject,
    pub(super) stores: Vec<Store>,
    /// No store so far reaches past this bit.
    pub(super) end: u128,
    /// Whether each store begins where the earlier ones have ended.
    pub(super) is_ordered: bool,
    /// The member last initialised in each union, by its offset and type.
    pub(super) active_members: FxHashMap<(u64, TypeId), u64>,
    /// The number of elements, for an array of unknown length.
    pub(super) length: u64,
    pub(super) repeated: u64,
}

impl Subobject {
    /// The bits that it takes up. A flexible array has no end.
    pub(super) fn span(self, types: &Types) -> (u128, u128) {
        let start = 8 * u128::from(self.offset);
        match self.bits {
            Some(bits) => (
                start + u128::from(bits.shift),
                start + u128::from(bits.shift + bits.width),
            ),
            None => (
                start,
                start + 8 * u128::from(types.size_of(self.ty).unwrap_or(u64::MAX)),
            ),
        }
    }
}

impl Initialization {
    pub fn whole(&self) -> Subobject {
        self.whole
    }

    /// Marks the place in the list of stores where an element begins.
    pub fn position(&self) -> usize {
        self.stores.len()
    }

    /// Whether this is a flexible array other than that of the variable itself.
    pub(super) fn is_inner_flexible_array(&self, object: Subobject, types: &Types) -> bool {
        let is_own = |field: &Field| field.ty == object.ty && field.offset == object.offset;
        matches!(
            types.kind(object.ty),
            TypeKind::Array {
                length: Length::Unknown,
                ..
            }
        ) && object.ty != self.whole.ty
            && !types.fields(self.whole.ty).last().is_some_and(is_own)
    }

    pub(super) fn push(&mut self, store: Store, types: &Types) {
        let (start, end) = store.target.span(types);
        if store.value.is_some() {
            self.is_ordered &= start >= self.end;
            self.end = self.end.max(end);
        } else if start < self.end {
            self.is_ordered = false;
        }
        self.stores.push(store);
    }

    /// Leaves the stores in ascending order, without those that later ones override entirely.
    pub(super) fn resolve_overrides(&mut self, types: &Types) {
        let mut surviving = BTreeMap::new();
        for store in self.stores.drain(..) {
            let (start, end) = store.target.span(types);
            if start < end {
                let inside = (start, Reverse(end))..(end, Reverse(u128::MAX));
                surviving
                    .extract_if(inside, |key, _| key.1.0 <= end)
                    .for_each(drop);
                surviving.insert((start, Reverse(end)), store);
            }
        }
        self.stores.extend(surviving.into_values());
    }
}
