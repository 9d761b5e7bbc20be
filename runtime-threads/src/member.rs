//! The calling thread's place in its team, and the routines that act on that team.

use std::cell::Cell;
use std::ptr::NonNull;
use std::sync::atomic::Ordering::Relaxed;

use crate::team::{Crew, Line};

#[derive(Clone, Copy)]
pub(crate) struct Member {
    /// Absent outside any team.
    crew: Option<NonNull<Crew>>,
    number: usize,
    /// This team, or one around it, has more than one thread.
    is_in_parallel: bool,
    /// How many of each this member has been through.
    elections: u64,
    boards: u64,
}

const OUTSIDE: Member = Member {
    crew: None,
    number: 0,
    is_in_parallel: false,
    elections: 0,
    boards: 0,
};

thread_local! {
    static CURRENT: Cell<Member> = const { Cell::new(OUTSIDE) };
}

impl Member {
    pub fn of(crew: &Crew, number: usize) -> Self {
        Self {
            crew: Some(crew.into()),
            number,
            is_in_parallel: crew.size() > 1 || is_in_parallel(),
            ..OUTSIDE
        }
    }
}

/// Makes the thread `member` for the time of `work`, which does not unwind.
pub(crate) fn act_as(member: Member, work: impl FnOnce()) {
    let outer = CURRENT.replace(member);
    work();
    CURRENT.set(outer);
}

pub(crate) fn is_in_parallel() -> bool {
    CURRENT.get().is_in_parallel
}

/// Runs `action` if the thread is in a team.
fn in_team<R>(action: impl FnOnce(&Crew, &mut Member) -> R) -> Option<R> {
    let mut member = CURRENT.get();
    // SAFETY: a member is current only inside `Team::run`, which borrows its crew.
    let result = action(unsafe { member.crew?.as_ref() }, &mut member);
    CURRENT.set(member);
    Some(result)
}

pub(crate) extern "C" fn number() -> usize {
    CURRENT.get().number
}

pub(crate) extern "C" fn team_size() -> usize {
    in_team(|crew, _| crew.size()).unwrap_or(1)
}

pub(crate) extern "C" fn barrier() {
    in_team(|crew, _| crew.barrier.wait());
}

pub(crate) extern "C" fn elect() -> usize {
    let has_won = in_team(|crew, member| {
        let before = member.elections;
        member.elections += 1;
        (crew
            .elections
            .compare_exchange(before, before + 1, Relaxed, Relaxed))
        .is_ok()
    });
    has_won.unwrap_or(true).into()
}

pub(crate) extern "C" fn open_board() -> *const u8 {
    let board = in_team(|crew, member| {
        member.boards += 1;
        crew.open_board(member.boards)
    });
    board
        .unwrap_or_else(|| Box::into_raw(Box::<Line>::default()))
        .cast()
}

pub(crate) unsafe extern "C" fn close_board(board: *const u8) {
    if in_team(|crew, _| crew.close_board(board.cast())).is_none() {
        // SAFETY: generated code closes each board once, in the team in which it opened it.
        drop(unsafe { Box::from_raw(board.cast::<Line>().cast_mut()) });
    }
}

pub(crate) extern "C" fn pause() {
    std::thread::yield_now();
}
