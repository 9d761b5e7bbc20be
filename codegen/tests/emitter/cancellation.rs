//! Leaving constructs early, many times over, so that a leak or a missed barrier hangs.

use cranelift_codegen::ir::types::I64;
use forklift_codegen::*;

use crate::code::Code;
use crate::harness::{ON_LIBOMP, Outcome, only, refused_on_host_threads};

const ROUNDS: i64 = 20;

#[test]
fn a_team_goes_on_after_cancelled_loops() -> Outcome {
    for team in [Parallel::new(), Parallel::new().cancellable()] {
        let schedules = [Schedule::Static, Schedule::Dynamic, Schedule::Guided];
        refused_on_host_threads().expect([3 * ROUNDS; 10], |omp, cells| {
            omp.fork(team.clone(), cells, |omp, cells| {
                let (rounds, endless, ten) = (omp.int(ROUNDS), omp.int(1 << 50), omp.int(10));
                let round = omp.begin_serial(Serial::new(rounds))?;
                for schedule in schedules {
                    let each = omp.begin_for(For::new(endless).schedule(schedule).cancellable())?;
                    let is_found = omp.equals(each.index(), 3);
                    omp.cancel(Cancel::Loop, Some(is_found))?;
                    omp.end_loop(each)?;

                    let each = omp.begin_for(For::new(ten).schedule(schedule).cancellable())?;
                    omp.cancellation_point(Cancel::Loop)?;
                    omp.bump(cells, each.index())?;
                    omp.end_loop(each)?;
                }
                omp.end_loop(round)
            })
        })?;
    }
    Ok(())
}

#[test]
fn all_threads_leave_a_cancelled_team_through_their_clean_ups() -> Outcome {
    let program = |omp: &mut Emitter, cells| {
        let rounds = omp.int(ROUNDS);
        let round = omp.begin_serial(Serial::new(rounds))?;
        omp.fork(Parallel::new().cancellable(), cells, |omp, cells| {
            let clean_up = |omp: &mut Emitter| match omp.begin_cleanup()? {
                Some(cleanup) => omp.bump(cells, 0).and_then(|_| omp.end_cleanup(cleanup)),
                None => Ok(()),
            };
            let (me, ten, mine) = (omp.me()?, omp.int(10), omp.var(0));
            let is_primary = omp.equals(me, 0);
            omp.cancel(Cancel::Parallel, Some(is_primary))?;
            clean_up(omp)?;
            let total = omp.cell(cells, 2);
            let sum = Reduction::new(Reducer::new(Operator::Add, I64), mine, total);
            let each = omp.begin_for(For::new(ten).schedule(Schedule::Dynamic).reduce(sum))?;
            clean_up(omp)?;
            omp.end_loop(each)?;
            clean_up(omp)?;
            omp.bump(cells, 1).map(drop)
        })?;
        omp.end_loop(round)
    };
    refused_on_host_threads().run(program, |cells, threads| {
        assert_eq!(cells[..2], [ROUNDS * threads, 0])
    })
}

#[test]
fn a_cancelled_taskgroup_discards_the_tasks_that_have_not_started() -> Outcome {
    let program = |omp: &mut Emitter, cells| {
        omp.in_single(cells, |omp, cells| {
            let group = omp.begin_taskgroup(Taskgroup::new())?;
            omp.spawn(Task::new(), cells, |omp, cells| {
                omp.bump(cells, 0)?;
                omp.cancel(Cancel::Taskgroup, None)?;
                omp.bump(cells, 1).map(drop)
            })?;
            omp.taskwait()?;
            omp.spawn(Task::new(), cells, |omp, cells| {
                omp.bump(cells, 1).map(drop)
            })?;
            omp.end(group)?;
            omp.spawn(Task::new(), cells, |omp, cells| {
                omp.bump(cells, 2).map(drop)
            })
        })
    };
    only(&ON_LIBOMP).expect([1, 0, 1], program)?;
    only(&[Lowering::Serial]).expect([1, 1, 1], program)
}
