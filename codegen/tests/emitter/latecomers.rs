//! No construct waits where OpenMP does not ask it to. In each program the team's last thread
//! arrives only after another has made progress in the construct, or has passed through it.

use std::alloc::Layout;

use cranelift_codegen::ir::types::I64;
use cranelift_codegen::ir::{InstBuilder, Value};
use forklift_codegen::*;

use crate::code::Code;
use crate::harness::{LOWERINGS, Outcome, Result, Ways, only, refused_on_host_threads};

const COUNT: i64 = 30;
/// The cells of one round: the flag that lets the last thread in, and what the construct counts.
const PROGRESS: i64 = 0;
const TOTAL: i64 = 1;
const CELLS: i64 = 2;

/// What the last thread waits for.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Progress {
    Inside,
    /// Another thread is past the end of a `nowait` construct.
    Beyond,
}

/// What a loop does besides counting its iterations.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Extra {
    Nothing,
    Reduction,
    ReductionThatReadsTheOriginal,
    Ordered,
    Doacross,
    Scan,
    Cancellation,
    CopyingInAndOut,
    ConditionalCopyingOut,
}

/// Emits each of `constructs` in one team. Each must add `COUNT` to its total.
fn check<C: Copy>(
    ways: Ways,
    team: impl Fn(&mut Emitter, Value) -> Parallel,
    constructs: &[(C, Progress)],
    emit: impl Fn(&mut Emitter, Value, C, Progress) -> Result,
) -> Outcome {
    let program = |omp: &mut Emitter, cells| {
        let clauses = team(omp, cells);
        omp.fork(clauses, cells, |omp, cells| {
            for (round, &(construct, progress)) in (0..).zip(constructs) {
                let cells = omp.cell(cells, round * CELLS);
                hold_last_thread(omp, cells)?;
                emit(omp, cells, construct, progress)?;
                omp.bump(cells, PROGRESS)?;
                omp.barrier()?;
            }
            Ok(())
        })
    };
    ways.run(program, |cells, _| {
        let totals = cells.chunks(CELLS as usize).map(|it| it[TOTAL as usize]);
        let totals: Vec<_> = totals.take(constructs.len()).collect();
        assert_eq!(totals, vec![COUNT; constructs.len()]);
    })
}

fn hold_last_thread(omp: &mut Emitter, cells: Value) -> Result {
    let (me, threads) = (omp.thread_num()?, omp.num_threads()?);
    let after_me = omp.ins().isub(threads, me);
    let is_last = omp.equals(after_me, 1);
    omp.when(me, |omp| {
        omp.when(is_last, |omp| {
            let [wait, done] = [(); 2].map(|()| omp.builder().create_block());
            omp.ins().jump(wait, &[]);
            omp.builder().switch_to_block(wait);
            omp.nap()?;
            let has_progressed = omp.atomic_load(Atomic::new(I64, cells))?;
            omp.ins().brif(has_progressed, done, &[], wait, &[]);
            omp.builder().seal_block(wait);
            omp.builder().seal_block(done);
            omp.builder().switch_to_block(done);
            Ok(())
        })
    })
}

fn report(omp: &mut Emitter, cells: Value, progress: Progress) -> Result {
    match progress {
        Progress::Inside => omp.bump(cells, PROGRESS).map(drop),
        Progress::Beyond => Ok(()),
    }
}

fn emit_loop(
    omp: &mut Emitter,
    cells: Value,
    (schedule, extra): (Schedule, Extra),
    progress: Progress,
) -> Result {
    let (count, mine, total) = (omp.int(COUNT), omp.local(1), omp.cell(cells, TOTAL));
    let (sum, latest) = (Reducer::new(Operator::Add, I64), omp.var(-1));
    let first_seen = omp.atomic_load(Atomic::new(I64, total))?;
    let plain = For::new(count).schedule(schedule);
    let clauses = match extra {
        Extra::Nothing => plain,
        Extra::Reduction => plain.reduce(Reduction::new(sum, mine, total)),
        Extra::ReductionThatReadsTheOriginal => {
            plain.reduce(Reduction::new(sum.reads_original(), mine, total))
        }
        Extra::Ordered => plain.ordered(),
        Extra::Doacross => plain.doacross(),
        Extra::Scan => (plain.reduce(Reduction::new(sum, mine, total))).scan(Scan::Inclusive),
        Extra::Cancellation => plain.cancellable(),
        Extra::CopyingInAndOut => plain.copies_in(),
        Extra::ConditionalCopyingOut => plain.monotonic(),
    };
    let mut each = omp.begin_for(match progress {
        Progress::Inside => clauses,
        Progress::Beyond => clauses.nowait(),
    })?;
    report(omp, cells, progress)?;
    match extra {
        Extra::Nothing | Extra::Cancellation => drop(omp.bump(cells, TOTAL)?),
        Extra::Reduction | Extra::ReductionThatReadsTheOriginal => omp.increase(mine, 0, 1),
        Extra::Ordered => {
            let in_turn = omp.begin_ordered()?;
            omp.increase(total, 0, 1);
            omp.end(in_turn)?;
        }
        Extra::Doacross => {
            omp.doacross_wait_previous()?;
            omp.increase(total, 0, 1);
            omp.doacross_post()?;
        }
        Extra::Scan => {
            omp.increase(mine, 0, 1);
            omp.scan(&mut each)?;
        }
        Extra::CopyingInAndOut => {
            omp.begin_last(&mut each)?;
            omp.increase(total, 0, COUNT);
        }
        Extra::ConditionalCopyingOut => {
            omp.assign(latest, each.iteration());
            omp.begin_latest(&mut each, latest)?;
            let iterations = omp.add(latest, 1);
            omp.set(total, 0, iterations);
        }
    }
    omp.end_loop(each)?;
    // The latecomer too must have read the original before it was overwritten.
    match extra {
        Extra::CopyingInAndOut => omp.when(first_seen, |omp| omp.bump(total, 0).map(drop)),
        _ => Ok(()),
    }
}

const SCHEDULES: [Schedule; 4] = [
    Schedule::Static,
    Schedule::Dynamic,
    Schedule::Guided,
    Schedule::Runtime,
];
const BOTH: &[Progress] = &[Progress::Inside, Progress::Beyond];
const INSIDE: &[Progress] = &[Progress::Inside];

type Case = ((Schedule, Extra), Progress);

fn cases(schedules: &[Schedule], extra: Extra, progress: &[Progress]) -> Vec<Case> {
    let with = |&schedule| progress.iter().map(move |&it| ((schedule, extra), it));
    schedules.iter().flat_map(with).collect()
}

fn check_loops(cases: &[Vec<Case>]) -> Outcome {
    check(
        only(&LOWERINGS),
        |_, _| Parallel::new(),
        &cases.concat(),
        emit_loop,
    )
}

#[test]
fn loops_of_every_schedule() -> Outcome {
    check_loops(&[
        cases(&SCHEDULES, Extra::Nothing, BOTH),
        cases(&SCHEDULES, Extra::Reduction, BOTH),
        cases(
            &SCHEDULES[..2],
            Extra::ReductionThatReadsTheOriginal,
            INSIDE,
        ),
    ])
}

#[test]
fn loops_that_copy_out() -> Outcome {
    check_loops(&[
        cases(&SCHEDULES[..1], Extra::CopyingInAndOut, BOTH),
        cases(&SCHEDULES[1..], Extra::CopyingInAndOut, INSIDE),
        cases(&SCHEDULES[..2], Extra::ConditionalCopyingOut, INSIDE),
    ])
}

#[test]
fn ordered_loops_and_scans() -> Outcome {
    check_loops(&[
        cases(&SCHEDULES[..3], Extra::Ordered, BOTH),
        cases(&SCHEDULES[..1], Extra::Doacross, BOTH),
        cases(&SCHEDULES[..1], Extra::Scan, BOTH),
    ])
}

#[test]
fn loops_that_the_host_s_threads_lack() -> Outcome {
    let cases = [
        cases(&SCHEDULES, Extra::Cancellation, INSIDE),
        cases(&SCHEDULES[1..3], Extra::Doacross, BOTH),
    ];
    check(
        refused_on_host_threads(),
        |_, _| Parallel::new(),
        &cases.concat(),
        emit_loop,
    )
}

#[test]
fn static_loops_in_a_team_that_can_be_left() -> Outcome {
    let cases = [Extra::Nothing, Extra::Reduction].map(|it| cases(&SCHEDULES[..1], it, BOTH));
    let fallible = |omp: &mut Emitter, _| Parallel::new().fallible(omp.local(1));
    check(only(&LOWERINGS), fallible, &cases.concat(), emit_loop)?;
    check(
        refused_on_host_threads(),
        |_, _| Parallel::new().cancellable(),
        &cases.concat(),
        emit_loop,
    )
}

#[test]
fn blocks() -> Outcome {
    #[derive(Clone, Copy)]
    enum Block {
        Sections,
        Single,
        Copyprivate,
        Masked,
        Scope,
    }
    let both = [Block::Sections, Block::Single, Block::Scope];
    let mut blocks = vec![
        (Block::Copyprivate, Progress::Inside),
        (Block::Masked, Progress::Beyond),
    ];
    blocks.extend(
        both.into_iter()
            .flat_map(|block| BOTH.iter().map(move |&it| (block, it))),
    );
    let emit = |omp: &mut Emitter, cells, block, progress| {
        let (mine, total) = (omp.local(1), omp.cell(cells, TOTAL));
        let (mut sections, mut single) = (Sections::new(1), Single::new());
        let sum = Reduction::new(Reducer::new(Operator::Add, I64), mine, total);
        let mut scope = Scope::new().reduce(sum);
        if progress == Progress::Beyond {
            (sections, single, scope) = (sections.nowait(), single.nowait(), scope.nowait());
        }
        let region = match block {
            Block::Sections => {
                let mut one = omp.begin_sections(sections)?;
                omp.next_section(&mut one)?;
                report(omp, cells, progress)?;
                omp.increase(total, 0, COUNT);
                return omp.end_loop(one);
            }
            Block::Scope => {
                let (scope, me) = (omp.begin_scope(scope)?, omp.me()?);
                report(omp, cells, progress)?;
                let is_primary = omp.equals(me, 0);
                omp.when(is_primary, |omp| {
                    omp.increase(mine, 0, COUNT);
                    Ok(())
                })?;
                return omp.end(scope);
            }
            Block::Single => omp.begin_single(single)?,
            Block::Copyprivate => {
                omp.begin_single(single.copyprivate(Object::new(mine, Layout::new::<i64>())))?
            }
            Block::Masked => omp.begin_masked(None)?,
        };
        report(omp, cells, progress)?;
        omp.increase(total, 0, COUNT);
        omp.end(region)
    };
    check(only(&LOWERINGS), |_, _| Parallel::new(), &blocks, emit)
}
