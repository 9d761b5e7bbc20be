//! The process's one copy of each symbol that linked objects would merge.

use std::collections::BTreeMap;
use std::sync::atomic::AtomicU64;
use std::sync::{Mutex, OnceLock, PoisonError};

use cranelift_jit::{JITBuilder, JITModule};
use cranelift_module::default_libcall_names;
use forklift_abi::record::Lock;

use crate::scratch::Routine;
use crate::singleton::{CACHE_PREFIX, KEY_ROUTINE};

/// The address of the singleton called `name`, if there is such a one. It is never freed.
pub(super) fn address(name: &str) -> Option<*const u8> {
    if name.starts_with(Lock::PREFIX) {
        return Some(lock(name));
    }
    if name.starts_with(CACHE_PREFIX) {
        // A module asks once for each name, and the name means nothing to other modules.
        return Some(Box::into_raw(Box::new([0usize; 2])).cast());
    }
    if name == KEY_ROUTINE {
        return Some(super::thread_private::key as *const u8);
    }
    let position = Routine::CALLED.iter().position(|one| one.name() == name)?;
    static ROUTINES: OnceLock<Option<[usize; 2]>> = OnceLock::new();
    Some(ROUTINES.get_or_init(compile_scratch_routines).as_ref()?[position] as *const u8)
}

fn lock(name: &str) -> *const u8 {
    type Words = [AtomicU64; size_of::<Lock>() / size_of::<u64>()];
    static LOCKS: Mutex<BTreeMap<String, &Words>> = Mutex::new(BTreeMap::new());
    let mut locks = LOCKS.lock().unwrap_or_else(PoisonError::into_inner);
    let lock = locks.entry(name.to_owned());
    lock.or_insert_with(|| Box::leak(Box::default()))
        .as_ptr()
        .cast()
}

/// A copy in each module would take one of the process's few pthread keys, and its destructor
/// would not survive `JITModule::free_memory`.
fn compile_scratch_routines() -> Option<[usize; 2]> {
    let mut module = JITModule::new(JITBuilder::new(default_libcall_names()).ok()?);
    let [allocate, release] = Routine::CALLED.map(|routine| routine.declare(&mut module).ok());
    let ids = [allocate?, release?];
    module.finalize_definitions().ok()?;
    let addresses = ids.map(|id| module.get_finalized_function(id) as usize);
    // Dropping a module would unmap its writable data.
    std::mem::forget(module);
    Some(addresses)
}
