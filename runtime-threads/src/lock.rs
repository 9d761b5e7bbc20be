//! The locks of critical sections: one in the process for each name, whatever module uses it.

use std::collections::BTreeMap;
use std::ffi::{CStr, CString};
use std::ptr;
use std::sync::atomic::Ordering::{Acquire, Release};
use std::sync::{Condvar, Mutex, PoisonError};

use crate::abi::LockName;

/// A mutex that needs no guard, as generated code has nowhere to keep one.
#[derive(Default)]
struct Lock {
    is_held: Mutex<bool>,
    released: Condvar,
}

/// # Safety
///
/// `handle` must point to a [`LockName`] and its string.
unsafe fn find(handle: *const LockName) -> &'static Lock {
    static LOCKS: Mutex<BTreeMap<CString, &Lock>> = Mutex::new(BTreeMap::new());
    // SAFETY: the caller vouches for the handle, and only this function fills it in.
    unsafe {
        if let Some(lock) = (*handle).found.load(Acquire).cast::<Lock>().as_ref() {
            return lock;
        }
        let name = CStr::from_ptr((&raw const (*handle).name).cast());
        let mut locks = LOCKS.lock().unwrap_or_else(PoisonError::into_inner);
        let lock = *(locks.entry(name.into())).or_insert_with(|| Box::leak(Box::default()));
        (*handle)
            .found
            .store(ptr::from_ref(lock).cast_mut().cast(), Release);
        lock
    }
}

pub(crate) unsafe extern "C" fn acquire(handle: *const LockName) {
    // SAFETY: generated code passes such a handle.
    let lock = unsafe { find(handle) };
    let is_held = lock.is_held.lock().unwrap_or_else(PoisonError::into_inner);
    let is_held = lock.released.wait_while(is_held, |is_held| *is_held);
    *is_held.unwrap_or_else(PoisonError::into_inner) = true;
}

pub(crate) unsafe extern "C" fn release(handle: *const LockName) {
    // SAFETY: generated code passes such a handle.
    let lock = unsafe { find(handle) };
    *lock.is_held.lock().unwrap_or_else(PoisonError::into_inner) = false;
    lock.released.notify_one();
}
