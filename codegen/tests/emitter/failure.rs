//! Leaving a region with an error code, many times over, so that a missed barrier or a lock that
//! stays held hangs.

use cranelift_codegen::ir::types::{I32, I64};
use cranelift_codegen::ir::{InstBuilder, Value};
use forklift_codegen::*;

use crate::code::Code;
use crate::harness::{Outcome, Result, expect, run};

const ROUNDS: i64 = 10;
const CODE: i64 = 42;

fn fail_if(omp: &mut Emitter, condition: Value) -> Result {
    let [code, none] = [CODE, 0].map(|code| omp.ins().iconst(I32, code));
    let code = omp.ins().select(condition, code, none);
    omp.fail(code)
}

#[test]
fn a_loop_in_one_call_gives_its_totals_or_its_code() -> Outcome {
    let schedules = [Schedule::Static, Schedule::Dynamic, Schedule::Guided];
    let expected = schedules.iter().flat_map(|_| [0, 1000 + 4950, 99, CODE]);
    expect(expected, |omp, cells| {
        for (place, schedule) in (0..).step_by(4).zip(schedules) {
            for (offset, bad_index) in [(0, -1), (3, 61)] {
                let [count, thousand, zero, bad] = [100, 1000, 0, bad_index].map(|it| omp.int(it));
                let clauses = ParallelFor::new(count).schedule(schedule).capture(&[bad]);
                let clauses = clauses
                    .reduce(Operator::Add, thousand)
                    .reduce(Operator::Max, zero);
                let finished = omp.parallel_for(clauses.fallible(), |omp, each| {
                    let [bad] = each.capture_array()?;
                    let distance = omp.ins().isub(each.index(), bad);
                    let is_bad = omp.equals(distance, 0);
                    fail_if(omp, is_bad)?;
                    (0..2).try_for_each(|total| each.accumulate(omp, total, each.index()))
                })?;
                let status = omp.ins().uextend(I64, finished.status());
                omp.set(cells, place + offset, status);
                if bad_index < 0 {
                    omp.set(cells, place + 1, finished.totals()[0]);
                    omp.set(cells, place + 2, finished.totals()[1]);
                }
            }
        }
        Ok(())
    })
}

/// Runs `body` in fallible teams. The first cell adds up their codes, the second counts the threads
/// that left through a clean-up, and the third those that passed a barrier after the failure.
fn all_threads_leave(body: impl Fn(&mut Emitter, Value) -> Result) -> Outcome {
    let program = |omp: &mut Emitter, cells| {
        omp.repeat(ROUNDS, |omp| {
            let status = omp.cell(cells, 3);
            omp.fork(Parallel::new().fallible(status), cells, |omp, cells| {
                body(omp, cells)?;
                omp.barrier()?;
                clean_up(omp, cells)?;
                omp.bump(cells, 2).map(drop)
            })?;
            let code = omp.get(status, 0);
            omp.increase(cells, 0, code);
            Ok(())
        })
    };
    run(program, |cells, threads| {
        assert_eq!(cells[..3], [ROUNDS * CODE, ROUNDS * threads, 0])
    })
}

fn clean_up(omp: &mut Emitter, cells: Value) -> Result {
    let Some(cleanup) = omp.begin_cleanup()? else {
        return Ok(());
    };
    if cleanup.kind() == Cancel::Parallel {
        omp.bump(cells, 1)?;
    }
    omp.end_cleanup(cleanup)
}

#[test]
fn a_failure_ends_an_endless_loop() -> Outcome {
    for is_nowait in [false, true] {
        all_threads_leave(|omp, cells| {
            let (endless, mine, total) = (omp.int(1 << 50), omp.var(0), omp.cell(cells, 4));
            let sum = Reduction::new(Reducer::new(Operator::Add, I64), mine, total);
            let clauses = For::new(endless).schedule(Schedule::Dynamic).reduce(sum);
            let each = omp.begin_for(if is_nowait { clauses.nowait() } else { clauses })?;
            clean_up(omp, cells)?;
            let rest = omp.ins().urem_imm_u(each.index(), 1000);
            let is_bad = omp.equals(rest, 7);
            fail_if(omp, is_bad)?;
            omp.end_loop(each)?;
            clean_up(omp, cells)
        })?;
    }
    Ok(())
}

#[test]
fn a_failure_releases_what_it_leaves() -> Outcome {
    all_threads_leave(|omp, cells| {
        let (me, ten) = (omp.me()?, omp.int(10));
        let group = omp.begin_taskgroup(Taskgroup::new())?;
        let locked = omp.begin_critical("held", None)?;
        let is_primary = omp.equals(me, 0);
        fail_if(omp, is_primary)?;
        clean_up(omp, cells)?;
        omp.end(locked)?;
        omp.end(group)?;
        // The others go on into constructs that count on the whole team.
        for clauses in [
            For::new(ten).schedule(Schedule::Guided),
            For::new(ten).ordered(),
        ] {
            let each = omp.begin_for(clauses)?;
            clean_up(omp, cells)?;
            omp.end_loop(each)?;
            clean_up(omp, cells)?;
        }
        Ok(())
    })
}

#[test]
fn a_failure_in_single_after_a_barrier_reaches_everyone() -> Outcome {
    all_threads_leave(|omp, cells| {
        omp.barrier()?;
        let (single, yes) = (omp.begin_single(Single::new().nowait())?, omp.int(1));
        fail_if(omp, yes)?;
        clean_up(omp, cells)?;
        omp.end(single)
    })
}
