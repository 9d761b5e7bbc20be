//! A parallel region, and what its members share.

use std::collections::BTreeMap;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::sync::{Barrier, Mutex, OnceLock, PoisonError};

use crate::abi::{Body, LINE};
use crate::member::{self, Member};

/// A parallel region that is waiting for threads.
#[derive(Debug)]
pub struct Team {
    body: Body,
    captures: Captures,
    wanted: Option<usize>,
    /// Made by the first member, which tells the size.
    crew: OnceLock<Crew>,
}

#[derive(Debug)]
struct Captures(*mut u8);

// SAFETY: the members only read the captures, which outlive the team.
unsafe impl Sync for Captures {}

/// What the members of a team share.
#[derive(Debug)]
pub(crate) struct Crew {
    has_started: Box<[AtomicBool]>,
    pub barrier: Barrier,
    /// How many elections have been won.
    pub elections: AtomicU64,
    /// Each board that some members have yet to close, and how many those are. One that a failure
    /// leaves open goes with the crew.
    boards: Mutex<BTreeMap<u64, (Board, usize)>>,
}

type Board = Vec<Line>;

#[repr(C, align(128))]
#[derive(Debug, Default)]
pub(crate) struct Line([AtomicU64; LINE / size_of::<u64>()]);

impl Team {
    /// The most threads that the region will use, if it has a `num_threads` clause.
    pub fn wanted(&self) -> Option<usize> {
        self.wanted
    }

    /// Does the work of thread `index` out of `count`. A thread beyond the number that is
    /// [wanted](Self::wanted) has none.
    ///
    /// The process aborts unless each index below `count` is run exactly once, with that `count`.
    pub fn run(&self, index: usize, count: usize) {
        let size = self.wanted.map_or(count, |wanted| wanted.min(count));
        let crew = self.crew.get_or_init(|| Crew::new(size));
        if index >= count || crew.size() != size {
            misused("gave `Team::run` an index beyond the count, or two different counts");
        }
        let Some(has_started) = crew.has_started.get(index) else {
            return;
        };
        if has_started.swap(true, Relaxed) {
            misused("ran one member of a team twice");
        }
        // SAFETY: generated code passed the body with its captures, and waits in `fork`.
        let work = || unsafe { (self.body)(index, size, self.captures.0) };
        member::act_as(Member::of(crew, index), work);
    }
}

impl Crew {
    fn new(size: usize) -> Self {
        Self {
            has_started: (0..size).map(|_| AtomicBool::new(false)).collect(),
            barrier: Barrier::new(size),
            elections: AtomicU64::new(0),
            boards: Mutex::default(),
        }
    }

    pub fn size(&self) -> usize {
        self.has_started.len()
    }

    /// The board with this number, which lasts until every member has closed it.
    pub fn open_board(&self, number: u64) -> *const Line {
        let mut boards = self.boards.lock().unwrap_or_else(PoisonError::into_inner);
        let first = || {
            (
                (0..self.size()).map(|_| Line::default()).collect(),
                self.size(),
            )
        };
        boards.entry(number).or_insert_with(first).0.as_ptr()
    }

    pub fn close_board(&self, board: *const Line) {
        let mut boards = self.boards.lock().unwrap_or_else(PoisonError::into_inner);
        // Members close boards roughly in order, so the search is short.
        let found = boards
            .iter_mut()
            .find(|(_, (lines, _))| lines.as_ptr() == board);
        if let Some((&number, (_, users))) = found {
            *users -= 1;
            if *users == 0 {
                boards.remove(&number);
            }
        }
    }
}

pub(crate) fn fork(run_team: &dyn Fn(&Team), body: Body, captures: *mut u8, wanted: isize) {
    let team = Team {
        body,
        captures: Captures(captures),
        wanted: usize::try_from(wanted).ok().filter(|&wanted| wanted > 0),
        crew: OnceLock::new(),
    };
    // The threads of an outer team may all be waiting for this one, so an inner team gets none.
    if team.wanted == Some(1) || member::is_in_parallel() {
        return team.run(0, 1);
    }
    run_team(&team);
    let has_run = |crew: &Crew| crew.has_started.iter().all(|it| it.load(Relaxed));
    if !team.crew.get().is_some_and(has_run) {
        misused("returned before every member of a team had run");
    }
}

/// Unwinding would leave the other members waiting at a barrier.
fn misused(problem: &str) -> ! {
    eprintln!("forklift-threads: the callback of `Threads::new` {problem}");
    std::process::abort()
}
