//! The names by which libomp knows the thread-private variables of JIT modules.
//!
//! libomp knows a variable by its address, and never forgets one. When a module is freed, a later
//! one may define another variable at that address, which would inherit the old copies. So that
//! variable is known by a *key* instead: the address of a snapshot of it that is never freed.

use std::collections::BTreeMap;
use std::sync::{Mutex, PoisonError};

struct Variable {
    /// The cache of the module that defines it, once that module has used it.
    definer: Option<usize>,
    key: usize,
}

/// The key of the `size` bytes at `address`. `definer` is the calling module's cache for them,
/// whose address no other cache will have, or zero if that module only imports the variable.
///
/// # Safety
///
/// The bytes must be readable.
pub(super) unsafe extern "C" fn key(address: *const u8, size: usize, definer: usize) -> usize {
    static VARIABLES: Mutex<BTreeMap<usize, Variable>> = Mutex::new(BTreeMap::new());
    let mut variables = VARIABLES.lock().unwrap_or_else(PoisonError::into_inner);
    let variable = variables.entry(address.addr()).or_insert(Variable {
        definer: None,
        key: address.expose_provenance(),
    });
    if definer != 0
        && variable
            .definer
            .replace(definer)
            .is_some_and(|old| old != definer)
    {
        let snapshot = Box::leak(Box::<[u8]>::new_uninit_slice(size.max(1))).as_mut_ptr();
        // SAFETY: the caller vouches for the source, and the snapshot is new and large enough.
        unsafe { address.copy_to_nonoverlapping(snapshot.cast(), size) };
        variable.key = snapshot.expose_provenance();
    }
    variable.key
}
