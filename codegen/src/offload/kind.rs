//! The flags that say how data is mapped, and what a program needs of its devices.

use bitflags::bitflags;
use forklift_abi::offload::{MapType, Requires};

bitflags! {
    /// What mapping does to some storage, besides counting a reference to it.
    ///
    /// The empty set is OpenMP's `alloc` on the way in, and `release` on the way out.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
    pub struct MapKind: u32 {
        /// Copy to the device when the storage is created there.
        const TO = 1;
        /// Copy to the host when the last reference goes.
        const FROM = 1 << 1;
        /// Copy whatever the reference count is.
        const ALWAYS = 1 << 2;
        /// Drop every reference, not just one.
        const DELETE = 1 << 3;
        /// Stop the program if the storage is not on the device already.
        const PRESENT = 1 << 4;
        /// Make a copy even if the device shares the host's memory.
        const CLOSE = 1 << 5;
        /// Use OpenACC's structured reference count, which `DELETE` without this can't lower.
        const HOLD = 1 << 6;
        /// The user did not ask for it, so a part that is on the device stands for the whole.
        const IMPLICIT = 1 << 7;
        /// Fill the storage with zeros when it is created. Not for launches or mappers.
        const ZERO = 1 << 8;
    }
}

bitflags! {
    /// OpenMP's `requires` clauses. All the units of a program must state the same ones.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
    pub struct Requirements: u32 {
        /// An address means the same on every device.
        const UNIFIED_ADDRESS = 1;
        /// Devices reach the host's memory, so mapping copies nothing.
        const UNIFIED_SHARED_MEMORY = 1 << 1;
    }
}

impl MapKind {
    pub(super) fn map_type(self) -> MapType {
        let pairs = [
            (Self::TO, MapType::TO),
            (Self::FROM, MapType::FROM),
            (Self::ALWAYS, MapType::ALWAYS),
            (Self::DELETE, MapType::DELETE),
            (Self::PRESENT, MapType::PRESENT),
            (Self::CLOSE, MapType::CLOSE),
            (Self::HOLD, MapType::HOLD),
            (Self::IMPLICIT, MapType::IMPLICIT),
        ];
        let given = pairs.into_iter().filter(|&(kind, _)| self.contains(kind));
        given.map(|(_, map_type)| map_type).collect()
    }
}

impl Requirements {
    pub(super) fn requires(self) -> Requires {
        let mut requires = Requires::empty();
        let is_shared = self.contains(Self::UNIFIED_SHARED_MEMORY);
        requires.set(Requires::UNIFIED_SHARED_MEMORY, is_shared);
        requires.set(
            Requires::UNIFIED_ADDRESS,
            self.contains(Self::UNIFIED_ADDRESS),
        );
        requires
    }
}
