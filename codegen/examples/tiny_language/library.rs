//! The language's run-time library, which compiled code calls.

use std::mem::MaybeUninit;
use std::sync::atomic::{AtomicIsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex, MutexGuard};

use crate::compile::Type::{self, Array as A, Integer as I};

pub struct Routine {
    pub name: &'static str,
    pub address: *const u8,
    pub parameters: &'static [Type],
    pub result: Option<Type>,
}

impl Routine {
    pub fn symbol(&self) -> String {
        format!("tiny_{}", self.name)
    }
}

macro_rules! routines {
    ($($name:ident($($parameter:ident),*) -> $result:expr),* $(,)?) => {[$(Routine {
        name: stringify!($name),
        address: $name as *const u8,
        parameters: &[$($parameter),*],
        result: $result,
    }),*]};
}

/// An array is passed as the address of a variable that holds it, as the emitter's callbacks are.
pub const ROUTINES: [Routine; 10] = routines![
    array(I) -> Some(A),
    at(A, I) -> Some(I),
    length(A) -> Some(I),
    put(A, I, I) -> None,
    insert(A, I) -> None,
    union(A, A) -> None,
    print(I) -> None,
    share(A, A) -> None,
    empty(A, A) -> None,
    release(A) -> None,
];

static LIVE: AtomicIsize = AtomicIsize::new(0);
static PRINTED: Mutex<Vec<i64>> = Mutex::new(Vec::new());

struct Elements(Mutex<Vec<i64>>);

impl Drop for Elements {
    fn drop(&mut self) {
        LIVE.fetch_sub(1, Relaxed);
    }
}

/// One word: a counted reference.
#[repr(transparent)]
struct Array(Arc<Elements>);

impl Array {
    fn elements(&self) -> MutexGuard<'_, Vec<i64>> {
        self.0.0.lock().expect("a panic in a routine aborts")
    }
}

#[expect(improper_ctypes_definitions, reason = "an `Arc` is one pointer")]
extern "C" fn array(length: usize) -> Array {
    LIVE.fetch_add(1, Relaxed);
    Array(Arc::new(Elements(Mutex::new(vec![0; length]))))
}

extern "C" fn at(array: &Array, index: usize) -> i64 {
    array.elements()[index]
}

extern "C" fn length(array: &Array) -> usize {
    array.elements().len()
}

extern "C" fn put(array: &Array, index: usize, value: i64) {
    array.elements()[index] = value;
}

extern "C" fn insert(set: &Array, value: i64) {
    let mut members = set.elements();
    if let Err(place) = members.binary_search(&value) {
        members.insert(place, value);
    }
}

extern "C" fn union(into: &Array, from: &Array) {
    let members = from.elements().clone();
    members.into_iter().for_each(|member| insert(into, member));
}

extern "C" fn print(value: i64) {
    println!("{value}");
    PRINTED.lock().expect("printing never panics").push(value);
}

/// Copies a reference into a task.
extern "C" fn share(to: &mut MaybeUninit<Array>, from: &Array) {
    to.write(Array(from.0.clone()));
}

/// Starts a thread's part of a fold.
extern "C" fn empty(copy: &mut MaybeUninit<Array>, _original: &Array) {
    copy.write(array(0));
}

extern "C" fn release(array: &mut Option<Array>) {
    *array = None;
}

pub fn printed() -> Vec<i64> {
    PRINTED.lock().expect("printing never panics").clone()
}

pub fn live_arrays() -> isize {
    LIVE.load(Relaxed)
}
