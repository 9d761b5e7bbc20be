//! Forking, and what the threads of a team do together.

use std::alloc::Layout;

use cranelift_codegen::ir::types::{F32, F64, I8, I32, I64, I128};
use cranelift_codegen::ir::{InstBuilder, MemFlagsData};
use cranelift_module::DataDescription;
use forklift_codegen::*;

use crate::code::Code;
use crate::harness::{Outcome, THREADED, expect, only, refused_on_host_threads, run};

#[test]
fn a_false_condition_leaves_no_request_for_the_next_team() -> Outcome {
    let program = |omp: &mut Emitter, cells| {
        let (no, yes, three) = (omp.int(0), omp.int(1 << 40), omp.int(3));
        let sized = Parallel::new()
            .num_threads(three)
            .proc_bind(ProcBind::Close);
        let teams = [
            sized.clone().condition(no),
            Parallel::new(),
            sized.condition(yes),
        ];
        (0..).zip(teams).try_for_each(|(place, clauses)| {
            omp.fork(clauses, cells, |omp, cells| {
                omp.bump(cells, place).map(drop)
            })
        })
    };
    only(&[Lowering::Serial]).expect([1, 1, 1], program)?;
    only(&THREADED).run(program, |cells, threads| {
        assert_eq!(cells[..3], [1, threads, 3])
    })
}

#[test]
fn a_team_inside_a_team_has_one_thread_and_its_own_loops() -> Outcome {
    let program = |omp: &mut Emitter, cells| {
        omp.in_team(cells, |omp, cells| {
            let (ten, zero) = (omp.int(10), omp.int(0));
            let inner = ParallelFor::new(ten).schedule(Schedule::Guided);
            let sizes = omp.parallel_for(inner.reduce(Operator::Add, zero), |omp, each| {
                let size = omp.num_threads()?;
                let size = omp.ins().uextend(I64, size);
                each.accumulate(omp, 0, size)
            })?;
            omp.bump(cells, sizes.totals()[0])?;
            let each = omp.begin_for(For::new(ten).schedule(Schedule::Dynamic))?;
            omp.bump(cells, 0)?;
            omp.end_loop(each)
        })
    };
    run(program, |cells, threads| {
        assert_eq!([cells[0], cells[10]], [10, threads])
    })
}

#[test]
fn captures_of_any_type_and_number_arrive() -> Outcome {
    for (extras, widest) in [(0, I64), (0, I128), (10, I64), (11, I64), (30, I64)] {
        let expected = [-3, 2, -9].into_iter().chain(1..=extras);
        expect(expected, |omp, cells| {
            let nine = omp.int(-9);
            let nine = if widest == I128 {
                omp.ins().sextend(I128, nine)
            } else {
                nine
            };
            let mut captures = vec![
                cells,
                omp.ins().iconst(I8, -3),
                omp.ins().f32const(2.5),
                nine,
            ];
            captures.extend((1..=extras).map(|number| omp.int(number)));
            let team = omp.parallel(Parallel::new(), &captures)?;
            omp.outline(team, |omp, body| {
                let (cells, last) = (
                    body.captures()[0],
                    omp.begin_single(Single::new().nowait())?,
                );
                for (place, &capture) in (0..).zip(&body.captures()[1..]) {
                    let number = match omp.builder().func.dfg.value_type(capture) {
                        I8 => omp.ins().sextend(I64, capture),
                        F32 => omp.ins().fcvt_to_sint(I64, capture),
                        I128 => omp.ins().ireduce(I64, capture),
                        _ => capture,
                    };
                    omp.set(cells, place, number);
                }
                omp.end(last)
            })
        })?;
    }
    Ok(())
}

#[test]
fn single_masked_and_critical_choose_and_exclude() -> Outcome {
    let program = |omp: &mut Emitter, cells| {
        omp.in_team(cells, |omp, cells| {
            let (rounds, one) = (omp.int(200), omp.int(1));
            let each = omp.begin_serial(Serial::new(rounds))?;
            let locked = omp.begin_critical("counter", None)?;
            omp.increase(cells, 0, 1);
            omp.end(locked)?;
            let single = omp.begin_single(Single::new().nowait())?;
            omp.bump(cells, 1)?;
            omp.end(single)?;
            omp.end_loop(each)?;
            for (place, filter) in [(2, None), (3, Some(one))] {
                let masked = omp.begin_masked(filter)?;
                let me = omp.me()?;
                let mark = omp.add(me, 10);
                omp.increase(cells, place, mark);
                omp.end(masked)?;
            }
            Ok(())
        })
    };
    run(program, |cells, threads| {
        assert_eq!(
            cells[..4],
            [200 * threads, 200, 10, if threads > 1 { 11 } else { 0 }]
        );
    })
}

#[test]
fn a_busy_primary_thread_leaves_single_to_another() -> Outcome {
    only(&THREADED).expect([1], |omp, cells| {
        let two = omp.int(2);
        omp.fork(Parallel::new().num_threads(two), cells, |omp, cells| {
            let (flag, me) = (Atomic::new(I64, cells), omp.me()?);
            let [wait, done] = [(); 2].map(|()| omp.builder().create_block());
            omp.ins().brif(me, done, &[], wait, &[]);
            omp.builder().switch_to_block(wait);
            let is_set = omp.atomic_load(flag)?;
            omp.ins().brif(is_set, done, &[], wait, &[]);
            omp.builder().switch_to_block(done);
            omp.builder().seal_all_blocks();
            let single = omp.begin_single(Single::new())?;
            omp.bump(cells, 0)?;
            omp.end(single)
        })
    })
}

#[test]
fn all_see_what_single_wrote_or_copied_out() -> Outcome {
    let program = |omp: &mut Emitter, cells| {
        omp.in_team(cells, |omp, cells| {
            let single = omp.begin_single(Single::new())?;
            omp.nap()?;
            omp.set(cells, 0, 1);
            omp.end(single)?;
            let seen = omp.get(cells, 0);
            omp.bump(cells, seen)?;

            let (mine, length) = (omp.local(3), omp.int(3));
            omp.set(mine, 2, 9);
            let array = Object::new(mine, Layout::new::<i64>()).array(length);
            let single = omp.begin_single(Single::new().copyprivate(array))?;
            omp.set(mine, 2, 2);
            omp.end(single)?;
            let copied = omp.get(mine, 2);
            omp.bump(cells, copied).map(drop)
        })
    };
    run(program, |cells, threads| {
        assert_eq!(cells[..3], [1, threads, threads])
    })
}

#[test]
fn atomics_lose_no_update() -> Outcome {
    let program = |omp: &mut Emitter, cells| {
        omp.in_team(cells, |omp, cells| {
            let [float, wide, narrow] = [(F64, 0), (I128, 2), (I32, 4)]
                .map(|(ty, place)| Atomic::new(ty, omp.cell(cells, place)));
            let rounds = omp.int(500);
            let each = omp.begin_serial(Serial::new(rounds))?;
            let half = omp.ins().f64const(0.5);
            omp.atomic_update(float.order(Order::SeqCst), Operator::Add, half)?;
            let (zero, one) = (omp.int(0), omp.int(1));
            let high = omp.ins().iconcat(zero, one);
            omp.atomic_update(wide, Operator::Add, high)?;
            let retry = omp.begin_atomic(narrow)?;
            let next = omp.ins().iadd_imm_s(retry.old(), 3);
            omp.end_atomic(retry, next)?;
            omp.end_loop(each)?;

            let flag = Atomic::new(I64, omp.cell(cells, 5));
            let (zero, one) = (omp.int(0), omp.int(1));
            let (_, has_won) = omp.atomic_compare_exchange(flag, zero, one)?;
            omp.when(has_won, |omp| omp.bump(cells, 6).map(drop))
        })
    };
    run(program, |cells, threads| {
        let sum = (250.0 * threads as f64).to_bits() as i64;
        assert_eq!(cells[..7], [sum, 0, 0, 500 * threads, 1500 * threads, 1, 1]);
    })
}

#[test]
fn a_per_thread_variable_is_copied_in_and_lasts_between_teams() -> Outcome {
    let program = |omp: &mut Emitter, cells| {
        let (_, module) = omp.parts();
        let (data, mut zero) = (
            module.declare_anonymous_data(true, false)?,
            DataDescription::new(),
        );
        zero.define_zeroinit(8);
        zero.set_align(8);
        module.define_data(data, &zero)?;
        let variable = ThreadPrivate::new(data, 8);

        let primary = omp.thread_private(variable)?;
        omp.set(primary, 0, 40);
        omp.in_team(primary, |omp, primary| {
            let (mine, me) = (omp.thread_private(variable)?, omp.me()?);
            omp.copyin(&[(primary, Object::new(mine, Layout::new::<i64>()))])?;
            omp.increase(mine, 0, me);
            Ok(())
        })?;
        omp.in_team(cells, |omp, cells| {
            let (mine, me) = (omp.thread_private(variable)?, omp.me()?);
            let value = omp.get(mine, 0);
            omp.set(cells, me, value);
            Ok(())
        })
    };
    refused_on_host_threads().run(program, |cells, threads| {
        assert!(
            cells[..threads as usize]
                .iter()
                .copied()
                .eq(40..40 + threads)
        );
    })
}

#[test]
fn allocations_are_aligned() -> Outcome {
    expect([0, 7], |omp, cells| {
        let (size, default_memory) = (omp.int(24), omp.int(1));
        let memory = omp.allocate(size, 256, default_memory)?;
        let [offset, seven] = [omp.ins().band_imm_s(memory, 255), omp.int(7)];
        omp.ins().store(MemFlagsData::trusted(), seven, memory, 16);
        let stored = omp.get(memory, 2);
        omp.set(cells, 0, offset);
        omp.set(cells, 1, stored);
        omp.deallocate(memory)
    })
}

#[test]
fn a_league_shares_chunks_among_teams_and_their_threads() -> Outcome {
    for chunk in [None, Some(4)] {
        refused_on_host_threads().expect([2; 21].into_iter().chain([2]), |omp, cells| {
            let (three, two) = (omp.int(3), omp.int(2));
            let league = omp.teams(Teams::new().num_teams(three).thread_limit(two), &[cells])?;
            omp.outline(league, |omp, body| {
                let (cells, counts) = (body.captures()[0], [omp.int(7), omp.int(3)]);
                let mut clauses = Distribute::new(Nest::new(&counts));
                if let Some(chunk) = chunk {
                    clauses = clauses.chunk(omp.int(chunk));
                }
                let mut each = omp.begin_distribute(clauses.clone())?;
                omp.bump(cells, each.iteration())?;
                omp.begin_last(&mut each)?;
                omp.bump(cells, 21)?;
                omp.end_loop(each)?;

                let chunks = omp.begin_distribute(clauses.by_chunk())?;
                let captures = [cells, chunks.chunk().start, chunks.chunk().end];
                let team = omp.parallel(Parallel::new().combined(), &captures)?;
                omp.outline(team, |omp, body| {
                    let [cells, start, end] = body.capture_array()?;
                    let part = Nest::new(&[omp.int(7), omp.int(3)]).range(start..end);
                    let mut each = omp.begin_for(For::new(part).schedule(Schedule::Dynamic))?;
                    omp.bump(cells, each.iteration())?;
                    omp.begin_last(&mut each)?;
                    omp.bump(cells, 21)?;
                    omp.end_loop(each)
                })?;
                omp.end_loop(chunks)
            })
        })?;
    }
    Ok(())
}

#[test]
fn a_league_reduces_what_each_team_has_summed() -> Outcome {
    expect([4950], |omp, cells| {
        let five = omp.int(5);
        let league = omp.teams(Teams::new().min_teams(five).num_teams(five), &[cells])?;
        omp.outline(league, |omp, body| {
            let sum = Reducer::new(Operator::Add, I64);
            let (of_team, of_loop, count) = (omp.var(0), omp.var(0), omp.int(100));
            let over_teams = Reduction::new(sum, of_team, body.captures()[0]);
            let scope = omp.begin_scope(Scope::new().reduce(over_teams).nowait())?;
            let clauses = Distribute::new(count).reduce(Reduction::new(sum, of_loop, of_team));
            let each = omp.begin_distribute(clauses)?;
            let more = omp.add(of_loop, each.index());
            omp.assign(of_loop, more);
            omp.end_loop(each)?;
            omp.end(scope)
        })
    })
}
