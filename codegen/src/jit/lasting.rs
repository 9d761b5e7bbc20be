//! Threads that never end, on which a short-lived thread can have its OpenMP code run.
//!
//! libomp allocates a task from memory of the thread that makes it, and the worker that frees the
//! task keeps it to hand back later. If the maker has ended by then, that crashes.

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::mpsc::{Sender, channel};
use std::sync::{Mutex, PoisonError};

type Job = Box<dyn FnOnce() + Send>;

/// As much as a main thread usually has, and a spawned one does not.
const STACK_SIZE: usize = 8 << 20;

/// There are as many threads as there have ever been jobs at once.
static IDLE: Mutex<Vec<Sender<Job>>> = Mutex::new(Vec::new());

pub(super) fn run<'a, R: Send + 'a>(job: impl FnOnce() -> R + Send + 'a) -> R {
    let idle = || IDLE.lock().unwrap_or_else(PoisonError::into_inner);
    let thread = idle().pop();
    let thread = thread.unwrap_or_else(spawn);
    let (answer, answered) = channel();
    let job: Box<dyn FnOnce() + Send + 'a> =
        Box::new(move || drop(answer.send(catch_unwind(AssertUnwindSafe(job)))));
    // SAFETY: this function waits until the job has run or has been dropped.
    let job = unsafe { std::mem::transmute::<Box<dyn FnOnce() + Send + 'a>, Job>(job) };
    drop(thread.send(job));
    let outcome = answered.recv().expect("the thread never ends");
    idle().push(thread);
    outcome.unwrap_or_else(|panic| resume_unwind(panic))
}

fn spawn() -> Sender<Job> {
    let (jobs, queue) = channel::<Job>();
    let thread = std::thread::Builder::new().stack_size(STACK_SIZE);
    (thread.spawn(|| queue.into_iter().for_each(|job| job()))).expect("a thread can be started");
    jobs
}
