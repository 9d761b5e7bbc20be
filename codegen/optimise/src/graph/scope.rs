//! Alias scopes: what `restrict` still says once its function has been inlined.
//!
//! The promise holds within one call. So each inlined call is an *activation* with a number of its
//! own, and a copy of it, as unrolling makes, gets a new number.

use std::num::NonZeroU16;

use super::Graph;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Activation(pub NonZeroU16);

/// Two accesses of one activation with different owners do not depend on each other.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Scope {
    pub activation: Activation,
    /// Which `restrict` pointer the address is based on, counted from 1, or [`Self::NO_OWNER`].
    pub owner: u8,
}

impl Scope {
    pub const NO_OWNER: u8 = 0;

    pub fn are_disjoint(a: Option<Self>, b: Option<Self>) -> bool {
        a.zip(b)
            .is_some_and(|(a, b)| a.activation == b.activation && a.owner != b.owner)
    }

    /// What is left of `scope` between the iterations of a loop that runs in `activation`.
    pub fn across_iterations(scope: Option<Self>, activation: Option<Activation>) -> Option<Self> {
        scope.filter(|scope| Some(scope.activation) == activation)
    }
}

impl Graph {
    pub fn has_activations(&self) -> bool {
        self.activations > 0
    }

    /// `None` once the numbers have run out. The accesses then have no scope.
    pub fn new_activation(&mut self) -> Option<Activation> {
        self.activations = self.activations.checked_add(1)?;
        NonZeroU16::new(self.activations).map(Activation)
    }
}
