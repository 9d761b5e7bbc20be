//! Schedules, nests, ordering and copying out.

use cranelift_codegen::ir::{InstBuilder, Value};
use forklift_codegen::{Emitter, For, Nest, Parallel, Schedule, Sections, Serial};

use crate::code::Code;
use crate::harness::{LOWERINGS, Outcome, expect, only, refused_on_host_threads, run};

const SCHEDULES: [(Schedule, Option<i64>); 10] = [
    (Schedule::Static, None),
    (Schedule::Static, Some(3)),
    (Schedule::Static, Some(i64::MAX)),
    (Schedule::Static, Some(0)),
    (Schedule::Dynamic, None),
    (Schedule::Dynamic, Some(4)),
    (Schedule::Guided, None),
    (Schedule::Guided, Some(5)),
    (Schedule::Runtime, None),
    (Schedule::Auto, None),
];

fn scheduled(omp: &mut Emitter, nest: Nest, (schedule, chunk): (Schedule, Option<i64>)) -> For {
    let clauses = For::new(nest).schedule(schedule);
    match chunk {
        Some(chunk) => clauses.chunk(omp.int(chunk)),
        None => clauses,
    }
}

fn nest(omp: &mut Emitter, counts: &[i64]) -> Nest {
    let counts: Vec<Value> = counts.iter().map(|&count| omp.int(count)).collect();
    Nest::new(&counts)
}

#[test]
fn every_schedule_runs_each_iteration_once_and_copies_out_the_last() -> Outcome {
    let rounds = 2 * SCHEDULES.len() as i64;
    for count in [-3, 0, 1, 5, 53] {
        let last = if count > 0 { rounds * count } else { 0 };
        let visits = (0..count).map(|_| rounds);
        expect([last].into_iter().chain(visits), |omp, cells| {
            for clauses in [Parallel::new(), Parallel::new().combined()] {
                for schedule in SCHEDULES {
                    omp.fork(clauses.clone(), cells, |omp, cells| {
                        let (nest, private) = (nest(omp, &[count]), omp.var(0));
                        let clauses = scheduled(omp, nest, schedule);
                        let mut each = omp.begin_for(clauses)?;
                        let place = omp.add(each.index(), 1);
                        omp.bump(cells, place)?;
                        omp.assign(private, place);
                        omp.begin_last(&mut each)?;
                        omp.increase(cells, 0, private);
                        omp.end_loop(each)
                    })?;
                }
            }
            Ok(())
        })?;
    }
    Ok(())
}

#[test]
fn dynamic_loops_follow_each_other_in_one_team() -> Outcome {
    expect([3 * 50; 30], |omp, cells| {
        let eleven = omp.int(11);
        omp.fork(Parallel::new().num_threads(eleven), cells, |omp, cells| {
            let (rounds, count) = (omp.int(50), omp.int(30));
            let round = omp.begin_serial(Serial::new(rounds))?;
            let plain = For::new(count).schedule(Schedule::Dynamic);
            for clauses in [plain.clone(), plain.clone().nowait(), plain.monotonic()] {
                let each = omp.begin_for(clauses)?;
                omp.bump(cells, each.index())?;
                omp.end_loop(each)?;
            }
            omp.end_loop(round)
        })
    })
}

#[test]
fn static_schedules_split_as_libomp_does() -> Outcome {
    let program = |omp: &mut Emitter, cells| {
        omp.in_team(cells, |omp, cells| {
            for (first, chunk) in [(0, None), (23, Some(3))] {
                let nest = nest(omp, &[23]);
                let clauses = scheduled(omp, nest, (Schedule::Static, chunk));
                let each = omp.begin_for(clauses.nowait())?;
                let (place, me) = (omp.add(each.index(), first), omp.me()?);
                omp.set(cells, place, me);
                omp.end_loop(each)?;
            }
            Ok(())
        })
    };
    run(program, |cells, threads| {
        let share =
            |thread| vec![thread; (23 / threads + i64::from(thread < 23 % threads)) as usize];
        let blocks = (0..threads).flat_map(share);
        let expected: Vec<_> = blocks.chain((0..23).map(|i| i / 3 % threads)).collect();
        assert_eq!(cells[..46], expected);
    })
}

#[test]
fn a_nest_has_the_same_indices_however_much_is_collapsed() -> Outcome {
    for counts in [[3, 4, 5], [7, 1, 2], [4, 0, 3], [2, 3, -1]] {
        let [_, rows, columns] = counts;
        let total: i64 = counts.iter().map(|&count| count.max(0)).product();
        let digits = |n| n / columns / rows * 100 + n / columns % rows * 10 + n % columns;
        let expected = (0..total).map(|n| 18 * (1 + digits(n)));
        expect(expected, |omp, cells| {
            omp.in_team(cells, |omp, cells| {
                for collapsed in 1..=3 {
                    for &schedule in &SCHEDULES[..6] {
                        let nest = nest(omp, &counts).collapse(collapsed);
                        let clauses = scheduled(omp, nest, schedule);
                        let each = omp.begin_for(clauses)?;
                        let number = (each.indices().iter())
                            .fold(omp.int(0), |high, &index| omp.scaled(high, 10, index));
                        let number = omp.add(number, 1);
                        omp.increase(cells, each.iteration(), number);
                        omp.end_loop(each)?;
                    }
                }
                Ok(())
            })
        })?;
    }
    Ok(())
}

#[test]
fn a_range_keeps_the_indices_of_the_whole_nest() -> Outcome {
    expect([0, 0, 2, 10, 11, 12, 20], |omp, cells| {
        let part = nest(omp, &[4, 3]).range(omp.int(2)..omp.int(7));
        let mut each = omp.begin_serial(Serial::new(part))?;
        let number = omp.scaled(each.index(), 10, each.indices()[1]);
        omp.set(cells, each.iteration(), number);
        omp.begin_last(&mut each)?;
        omp.set(cells, 0, -1);
        omp.end_loop(each)
    })
}

#[test]
fn a_loop_outside_any_team_runs_whole() -> Outcome {
    expect([SCHEDULES.len() as i64; 9], |omp, cells| {
        SCHEDULES.into_iter().try_for_each(|schedule| {
            let nest = nest(omp, &[9]);
            let clauses = scheduled(omp, nest, schedule);
            let each = omp.begin_for(clauses)?;
            omp.increase(cells, each.index(), 1);
            omp.end_loop(each)
        })
    })
}

#[test]
fn ordered_blocks_run_in_turn_even_if_some_are_skipped() -> Outcome {
    let turns = SCHEDULES.iter().flat_map(|_| (1..12).step_by(2));
    expect([60].into_iter().chain(turns), |omp, cells| {
        omp.in_team(cells, |omp, cells| {
            SCHEDULES.into_iter().try_for_each(|schedule| {
                let nest = nest(omp, &[3, 4]);
                let clauses = scheduled(omp, nest, schedule);
                let each = omp.begin_for(clauses.ordered())?;
                let is_odd = omp.ins().band_imm_s(each.iteration(), 1);
                omp.when(is_odd, |omp| {
                    let in_turn = omp.begin_ordered()?;
                    omp.increase(cells, 0, 1);
                    let place = omp.get(cells, 0);
                    omp.set(cells, place, each.iteration());
                    omp.end(in_turn)
                })?;
                omp.end_loop(each)
            })
        })
    })
}

/// Each cell of a grid with a border is one more than those above it and to its left.
#[test]
fn a_wavefront_waits_for_its_neighbours() -> Outcome {
    const WIDTH: usize = 8;
    let mut grid = vec![0; 10 * WIDTH];
    for place in (WIDTH..grid.len()).filter(|place| place % WIDTH > 0) {
        grid[place] = 1 + grid[place - 1] + grid[place - WIDTH];
    }
    for (collapsed, schedule) in [(1, 0), (2, 0), (1, 1), (2, 1), (1, 4), (2, 6), (1, 8)] {
        for team in [Parallel::new(), Parallel::new().combined()] {
            let ways = match SCHEDULES[schedule].0 {
                Schedule::Dynamic | Schedule::Guided => refused_on_host_threads(),
                _ => only(&LOWERINGS),
            };
            ways.expect(grid.clone(), |omp, cells| {
                omp.fork(team.clone(), cells, |omp, cells| {
                    let nest = nest(omp, &[9, WIDTH as i64 - 1]).collapse(collapsed);
                    let clauses = scheduled(omp, nest, SCHEDULES[schedule]);
                    let each = omp.begin_for(clauses.doacross())?;
                    let (row, column) = (each.index(), each.indices()[1]);
                    let (above, left) = (omp.add(row, -1), omp.add(column, -1));
                    omp.doacross_wait(&[above, column])?;
                    omp.doacross_wait(&[row, left])?;
                    let is_first = omp.equals(each.iteration(), 0);
                    omp.when(is_first, |omp| omp.nap())?;
                    let corner = omp.scaled(row, WIDTH as i64, column);
                    let corner = omp.cell(cells, corner);
                    let (up, beside) = (omp.get(corner, 1), omp.get(corner, WIDTH as i64));
                    let sum = omp.add(up, beside);
                    let sum = omp.add(sum, 1);
                    omp.set(corner, WIDTH as i64 + 1, sum);
                    omp.doacross_post()?;
                    omp.end_loop(each)
                })
            })?;
        }
    }
    Ok(())
}

#[test]
fn waiting_for_the_previous_iteration_makes_a_nest_serial() -> Outcome {
    for team in [Parallel::new(), Parallel::new().combined()] {
        expect([24].into_iter().chain(1..=24), |omp, cells| {
            omp.fork(team.clone(), cells, |omp, cells| {
                let nest = nest(omp, &[4, 2, 3]).collapse(2);
                let each = omp.begin_for(For::new(nest).doacross())?;
                omp.doacross_wait_previous()?;
                omp.increase(cells, 0, 1);
                let (place, turn) = (omp.add(each.iteration(), 1), omp.get(cells, 0));
                omp.set(cells, place, turn);
                omp.doacross_post()?;
                omp.end_loop(each)
            })
        })?;
    }
    Ok(())
}

#[test]
fn a_conditional_value_comes_from_the_latest_assignment() -> Outcome {
    let expected = SCHEDULES.iter().flat_map(|_| [35, 0]);
    expect(expected, |omp, cells| {
        omp.in_team(cells, |omp, cells| {
            (0..)
                .step_by(2)
                .zip(SCHEDULES)
                .try_for_each(|(place, schedule)| {
                    let [value, latest, never] = [0, -1, -1].map(|initial| omp.var(initial));
                    let nest = nest(omp, &[40]);
                    let clauses = scheduled(omp, nest, schedule);
                    let mut each = omp.begin_for(clauses.monotonic().nowait())?;
                    let rest = omp.ins().urem_imm_u(each.index(), 7);
                    let assigns = omp.equals(rest, 0);
                    omp.when(assigns, |omp| {
                        omp.assign(value, each.index());
                        omp.assign(latest, each.iteration());
                        Ok(())
                    })?;
                    omp.begin_latest(&mut each, latest)?;
                    omp.set(cells, place, value);
                    omp.begin_latest(&mut each, never)?;
                    omp.set(cells, place + 1, -1);
                    omp.end_loop(each)
                })
        })
    })
}

#[test]
fn each_section_runs_once() -> Outcome {
    expect([1, 1, 1, 2], |omp, cells| {
        omp.in_team(cells, |omp, cells| {
            let private = omp.var(-1);
            let mut sections = omp.begin_sections(Sections::new(3))?;
            for section in 0..3 {
                omp.next_section(&mut sections)?;
                omp.bump(cells, section)?;
                omp.assign(private, section);
            }
            omp.begin_last(&mut sections)?;
            omp.set(cells, 3, private);
            omp.end_loop(sections)?;
            let none = omp.begin_sections(Sections::new(0))?;
            omp.end_loop(none)
        })
    })
}
