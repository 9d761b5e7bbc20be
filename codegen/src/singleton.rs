//! Symbols of which a process must have only one: critical sections' locks and scratch routines.
//!
//! Each object defines them weakly, and the linker picks one. Nothing links JIT modules to each
//! other, so those that `jit::Runtime` makes import them from it instead.

use cranelift_module::{Linkage, Module};

/// A name that a module declares, and never uses, to say that it imports them.
pub(crate) const IMPORTED: &str = "__forklift_singletons_are_imported";

/// How the name of a thread-private variable's cache starts, in a module that imports singletons.
/// libomp clears the cache when the process ends, so it must outlive the module. A second word
/// holds the variable's key.
pub(crate) const CACHE_PREFIX: &str = "__forklift_cache.";

/// The routine that gives that key: see `jit::thread_private`.
pub(crate) const KEY_ROUTINE: &str = "__forklift_thread_private_key";

/// How `module` declares such a symbol. It must define it if that linkage allows.
pub(crate) fn linkage<M: Module + ?Sized>(module: &M) -> Linkage {
    match module.get_name(IMPORTED) {
        Some(_) => Linkage::Import,
        None => Linkage::Preemptible,
    }
}
