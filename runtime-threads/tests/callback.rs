//! A callback that breaks its promise stops the process, where its team would hang or miss work.

use std::env;
use std::process::Command;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use forklift_threads::{Team, Threads, abi::Routines};

/// Set in the process that is to abort.
const IN_CHILD: &str = "FORKLIFT_TEST_CHILD";

/// Forks as generated code does, and returns how many members ran.
fn members(run_team: fn(&Team), wanted: isize) -> usize {
    unsafe extern "C" fn count(_: usize, _: usize, captures: *mut u8) {
        // SAFETY: `members` passes its counter.
        unsafe { &*captures.cast::<AtomicUsize>() }.fetch_add(1, Relaxed);
    }
    let (threads, counter) = (Threads::new(run_team), AtomicUsize::new(0));
    let routines = (&raw const threads).cast::<Routines>();
    // SAFETY: a `Threads` starts with its routines, and `count` suits these captures.
    unsafe { ((*routines).fork)(routines.cast(), count, counter.as_ptr().cast(), wanted) };
    counter.into_inner()
}

fn aborts(test: &str, message: &str, run_team: fn(&Team)) {
    if env::var_os(IN_CHILD).is_some() {
        members(run_team, 0);
        return;
    }
    let mut child = Command::new(env::current_exe().expect("the test has a path"));
    let child = child
        .args(["--exact", test, "--nocapture"])
        .env(IN_CHILD, "yes");
    let output = child.output().expect("the test starts");
    let printed = String::from_utf8_lossy(&output.stderr);
    assert!(
        !output.status.success() && printed.contains(message),
        "{printed}"
    );
}

#[test]
fn threads_beyond_those_wanted_do_nothing() {
    let five: fn(&Team) = |team| (0..5).for_each(|index| team.run(index, 5));
    assert_eq!(
        [-1, 0, 1, 3, 9].map(|wanted| members(five, wanted)),
        [5, 5, 1, 3, 5]
    );
}

#[test]
fn a_member_is_left_out() {
    aborts("a_member_is_left_out", "before every member", |team| {
        team.run(0, 2)
    });
}

#[test]
fn a_member_runs_twice() {
    aborts("a_member_runs_twice", "twice", |team| {
        (0..2).for_each(|_| team.run(0, 2))
    });
}

#[test]
fn the_counts_differ() {
    aborts("the_counts_differ", "different counts", |team| {
        (0..2).for_each(|it| team.run(it, 2 + it))
    });
}
