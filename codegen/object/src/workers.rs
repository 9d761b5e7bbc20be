//! Compiling on several threads.
//!
//! Functions wait in one queue. Threads are started only while it is long enough to repay them, and
//! only with a token if there is a jobserver. The thread that fills the queue also works it off
//! whenever it grows long, which bounds the memory that waiting functions take and ensures progress
//! when no thread can be had. Results are put back in the order of submission.

use std::cmp::Reverse;
use std::collections::VecDeque;
use std::num::NonZeroUsize;
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::thread::{self, JoinHandle};

use cranelift_codegen::Context;
use cranelift_module::FuncId;
use jobserver::{Acquired, Client, HelperThread};

use super::Settings;
use super::compile::{Compiled, Compiler, Failure};
use forklift_optimise::Definition;

/// Waiting instructions that repay one more thread: about a millisecond of work.
const WORK_PER_THREAD: usize = 300;
const OPTIMISED_WORK_PER_THREAD: usize = 60;
/// Waiting instructions, for each thread, above which the submitting thread helps.
const BACKLOG_PER_THREAD: usize = 10_000;
/// After a function of this many instructions, a thread lets go of Cranelift's grown tables.
const LARGE_FUNCTION: usize = 10_000;
const STACK_SIZE: usize = 64 << 20;

type Outcome = (FuncId, Result<Compiled, Failure>);

struct Job {
    number: usize,
    definition: Definition,
    compiler: Arc<Compiler>,
}

impl Job {
    fn size(&self) -> usize {
        self.definition.function.dfg.num_insts()
    }
}

#[derive(Default)]
struct State {
    jobs: VecDeque<Job>,
    /// The total size of `jobs`.
    backlog: usize,
    /// No more jobs will come.
    closed: bool,
    outcomes: Vec<(usize, Outcome)>,
    threads: Vec<JoinHandle<()>>,
}

#[derive(Default)]
struct Queue {
    state: Mutex<State>,
    changed: Condvar,
}

impl Queue {
    fn lock(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Compiles the next function, if there is one.
    fn run_one(&self, mut state: MutexGuard<'_, State>, context: &mut Context) -> bool {
        let Some(job) = state.jobs.pop_front() else {
            return false;
        };
        let (id, size) = (job.definition.id, job.size());
        state.backlog -= size;
        drop(state);

        let outcome = job.compiler.compile(job.definition, context);
        if size > LARGE_FUNCTION {
            *context = Context::new();
        }
        self.lock().outcomes.push((job.number, (id, outcome)));
        true
    }

    fn run_until_closed(&self, context: &mut Context) {
        loop {
            let idle = |state: &mut State| state.jobs.is_empty() && !state.closed;
            let state = self.changed.wait_while(self.lock(), idle);
            if !self.run_one(state.unwrap_or_else(PoisonError::into_inner), context) {
                return;
            }
        }
    }

    /// Starts a thread that holds `token`. If the system has none to give, the others do its work.
    fn start_thread(self: &Arc<Self>, token: Option<Acquired>) {
        let queue = Arc::clone(self);
        let started = thread::Builder::new()
            .stack_size(STACK_SIZE)
            .spawn(move || {
                queue.run_until_closed(&mut Context::new());
                drop(token);
            });
        self.lock().threads.extend(started);
    }
}

pub(super) struct Workers {
    queue: Arc<Queue>,
    /// The submitting thread's own.
    context: Context,
    submitted: usize,
    work_per_thread: usize,
    /// The most threads to use, once it has been worth finding out.
    limit: Option<NonZeroUsize>,
    /// Threads started or asked for, the submitting one included.
    requested: usize,
    jobserver: Option<Client>,
    token_waiter: Option<HelperThread>,
}

impl Workers {
    pub(super) fn new(settings: &Settings) -> Self {
        Self {
            queue: Arc::default(),
            context: Context::new(),
            submitted: 0,
            work_per_thread: match settings.optimise {
                Some(_) => OPTIMISED_WORK_PER_THREAD,
                None => WORK_PER_THREAD,
            },
            limit: settings.threads,
            requested: 1,
            jobserver: settings.jobserver.clone(),
            token_waiter: None,
        }
    }

    /// Queues one function, and returns once the queue is short enough to take more.
    pub(super) fn submit(&mut self, compiler: &Arc<Compiler>, definition: Definition) {
        let job = self.job(compiler, definition);
        self.enqueue([job]);
        loop {
            let state = self.queue.lock();
            if state.backlog <= BACKLOG_PER_THREAD * self.requested {
                return;
            }
            self.queue.run_one(state, &mut self.context);
        }
    }

    /// Queues functions that are in memory anyway, the largest first so that threads end together.
    pub(super) fn submit_all(&mut self, compiler: &Arc<Compiler>, definitions: Vec<Definition>) {
        let mut jobs: Vec<_> = definitions
            .into_iter()
            .map(|definition| self.job(compiler, definition))
            .collect();
        jobs.sort_by_cached_key(|job| Reverse(job.size()));
        self.enqueue(jobs);
    }

    /// Compiles all that was submitted, and returns the outcomes in that order.
    pub(super) fn finish(&mut self) -> impl Iterator<Item = Outcome> + use<> {
        self.close();
        self.queue.run_until_closed(&mut self.context);
        self.join();
        let mut outcomes = std::mem::take(&mut self.queue.lock().outcomes);
        outcomes.sort_unstable_by_key(|&(number, _)| number);
        outcomes.into_iter().map(|(_, outcome)| outcome)
    }

    fn job(&mut self, compiler: &Arc<Compiler>, definition: Definition) -> Job {
        self.submitted += 1;
        Job {
            number: self.submitted,
            definition,
            compiler: Arc::clone(compiler),
        }
    }

    fn enqueue(&mut self, jobs: impl IntoIterator<Item = Job>) {
        let mut state = self.queue.lock();
        for job in jobs {
            state.backlog += job.size();
            state.jobs.push_back(job);
            self.queue.changed.notify_one();
        }
        let useful = (state.backlog / self.work_per_thread + 1).min(state.jobs.len());
        drop(state);

        while self.requested < useful && self.requested < self.limit() {
            self.requested += 1;
            self.request_thread();
        }
    }

    fn limit(&mut self) -> usize {
        let cores = || thread::available_parallelism().unwrap_or(NonZeroUsize::MIN);
        self.limit.get_or_insert_with(cores).get()
    }

    fn request_thread(&mut self) {
        let Some(jobserver) = &self.jobserver else {
            return self.queue.start_thread(None);
        };
        if self.token_waiter.is_none() {
            let queue = Arc::clone(&self.queue);
            let granted = move |token: std::io::Result<Acquired>| {
                if let Ok(token) = token {
                    queue.start_thread(Some(token));
                }
            };
            self.token_waiter = jobserver.clone().into_helper_thread(granted).ok();
        }
        if let Some(waiter) = &self.token_waiter {
            waiter.request_token();
        }
    }

    fn close(&self) {
        self.queue.lock().closed = true;
        self.queue.changed.notify_all();
    }

    fn join(&mut self) {
        self.token_waiter = None;
        let threads = std::mem::take(&mut self.queue.lock().threads);
        for thread in threads {
            // `Compiler::compile` has caught any panic.
            let _ = thread.join();
        }
    }
}

impl Drop for Workers {
    /// An abandoned object must still give its tokens back.
    fn drop(&mut self) {
        self.queue.lock().jobs.clear();
        self.close();
        self.join();
    }
}
