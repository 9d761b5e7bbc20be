//! Headers, non-rectangular nests and loop transformations.

use cranelift_codegen::ir::types::{I8, I32, I64, I128};
use cranelift_codegen::ir::{InstBuilder, Type, Value};
use forklift_codegen::loops::{Cursor, Header, Level, Loops, Search, Test};
use forklift_codegen::{Emitter, For, Schedule};

use crate::code::Code;
use crate::harness::{Outcome, Result, expect};

fn typed(omp: &mut Emitter, ty: Type, number: i128) -> Value {
    let [low, high] = [number, number >> 64].map(|half| omp.int(half as i64));
    match ty {
        I128 => omp.ins().iconcat(low, high),
        I64 => low,
        _ => omp.ins().ireduce(ty, low),
    }
}

#[test]
fn headers_count_up_to_the_limits_of_their_types() -> Outcome {
    use Test::*;
    let (least, most, all) = (i64::MIN.into(), i64::MAX.into(), u64::MAX.into());
    let signed = [
        (I32, 0, Less, 10, 3, 4),
        (I32, 5, Less, 5, 0, 0),
        (I32, 10, GreaterOrEqual, 0, -5, 3),
        (I8, -128, LessOrEqual, 127, 1, 256),
        (I32, 1, Through, 9, 4, 3),
        (I32, 9, Through, 1, -4, 3),
        (I32, 1, Through, 9, -4, 0),
        (I32, 9, Before, 1, -4, 2),
        (I64, least, Less, most, 1 << 62, 4),
        (I64, least, LessOrEqual, most, 1, i64::MAX),
        (I128, -1 << 65, Less, 1 << 65, 1 << 62, 16),
        (I128, 0, Less, 1 << 64, 1, i64::MAX),
    ];
    let unsigned = [
        (I8, 250, NotEqual, 4, 1, 10),
        (I8, 4, NotEqual, 250, -1, 10),
        (I32, 9, Greater, 0, 0xffff_fffd, 3),
        (I64, all - 4, Less, all, 2, 2),
        (I64, 0, Less, all, 1, i64::MAX),
    ];
    let cases = [&signed[..], &unsigned].concat();
    expect(cases.iter().flat_map(|case| [case.5; 2]), |omp, cells| {
        for (number, &(ty, start, test, bound, step, _)) in cases.iter().enumerate() {
            let [start, bound] = [start, bound].map(|it| typed(omp, ty, it));
            let mut header = Header::new(start, test, bound);
            if number >= signed.len() {
                header = header.unsigned().unsigned_test();
            }
            let steps = [omp.int(step), omp.add(step, 0)];
            for (cell, step) in (2 * number as i64..).zip(steps) {
                let count = header.step(step).steps(omp)?.count();
                omp.set(cells, cell, count);
            }
        }
        Ok(())
    })
}

#[test]
fn a_team_visits_each_point_of_a_tetrahedron_once() -> Outcome {
    let is_inside = |cell: i64| cell % 6 < cell / 6 % 6 && cell / 6 % 6 < cell / 36;
    expect((0..216).map(|cell| is_inside(cell).into()), |omp, cells| {
        omp.in_team(cells, |omp, cells| {
            let [zero, six] = [0, 6].map(|it| omp.int(it));
            let enter_all = |omp: &mut Emitter, search: &mut Search| {
                (0..2).try_for_each(|outer| {
                    let steps = Header::new(zero, Test::Less, search.values()[outer]).steps(omp)?;
                    search.enter(omp, steps)
                })
            };
            let outermost = Header::new(zero, Test::Less, six).steps(omp)?;
            let mut search = Cursor::new(omp, outermost, &[I64; 2])?.count(omp)?;
            enter_all(omp, &mut search)?;
            let total = search.census(omp)?.total;
            let cursor = Cursor::new(omp, outermost, &[I64; 2])?;
            let each = omp.begin_for(For::new(total).schedule(Schedule::Dynamic))?;
            let mut search = cursor.seek(omp, each.index())?;
            enter_all(omp, &mut search)?;
            let values = search.values().iter();
            let cell = values.fold(zero, |cell, &value| omp.scaled(cell, 6, value));
            omp.bump(cells, cell)?;
            omp.end_loop(each)
        })
    })
}

/// Checks the order of the iterations. Each is written as its body's number, counted from 1, and
/// then a digit for each index.
fn runs_in_order(
    nests: &[&[i64]],
    expected: &[i64],
    transform: impl Fn(&mut Emitter, &mut Loops, &[Level]) -> Result,
) -> Outcome {
    expect(expected.iter().copied(), |omp, cells| {
        let mut loops = Loops::default();
        for counts in nests {
            let counts: Vec<_> = counts.iter().map(|&count| omp.int(count)).collect();
            loops.add(omp, None, &counts)?;
        }
        let sequence = loops.sequence();
        transform(omp, &mut loops, &sequence)?;
        let (next, mut walk) = (omp.var(0), loops.walk());
        while let Some(visit) = walk.next_body(omp)? {
            let body = omp.int(visit.body as i64 + 1);
            let code = (visit.indices.iter()).fold(body, |code, &it| omp.scaled(code, 10, it));
            omp.set(cells, next, code);
            let after = omp.add(next, 1);
            omp.assign(next, after);
        }
        Ok(())
    })
}

#[test]
fn stripes_take_one_offset_at_a_time() -> Outcome {
    let stripe = |size| {
        move |omp: &mut Emitter, loops: &mut Loops, top: &[Level]| {
            let size = omp.int(size);
            loops.stripe(omp, top[0], &[size]).map(drop)
        }
    };
    runs_in_order(&[&[7]], &[10, 13, 16, 11, 14, 12, 15], stripe(3))?;
    runs_in_order(&[&[2]], &[10, 11], stripe(5))
}

#[test]
fn the_loops_of_a_tile_can_be_transformed_again() -> Outcome {
    let expected = [100, 110, 101, 111, 102, 112, 120, 121, 122];
    runs_in_order(&[&[3, 3]], &expected, |omp, loops, top| {
        let two = omp.int(2);
        let generated = loops.tile(omp, top[0], &[two, two])?;
        loops.interchange(generated[2], &[1, 0]).map(drop)
    })?;
    runs_in_order(&[&[5]], &[12, 11, 10, 14, 13], |omp, loops, top| {
        let three = omp.int(3);
        let generated = loops.tile(omp, top[0], &[three])?;
        loops.reverse(generated[1]).map(drop)
    })
}

#[test]
fn each_part_of_a_split_is_transformed_alone() -> Outcome {
    let reverse_the_fill = |omp: &mut Emitter, loops: &mut Loops, top: &[Level]| {
        let two = Some(omp.int(2));
        let parts = loops.split(omp, top[0], &[two, None, two])?;
        loops.reverse(parts[1]).map(drop)
    };
    runs_in_order(&[&[7]], &[10, 11, 14, 13, 12, 15, 16], reverse_the_fill)?;
    runs_in_order(&[&[3]], &[10, 11, 12], reverse_the_fill)
}

#[test]
fn fused_loops_take_turns_until_each_ends() -> Outcome {
    let expected = [10, 200, 201, 11, 12, 30];
    runs_in_order(&[&[3], &[1, 2], &[1]], &expected, |omp, loops, top| {
        loops.fuse(omp, &top[..2]).map(drop)
    })?;
    runs_in_order(&[&[2], &[3]], &[11, 20, 10, 21, 22], |omp, loops, top| {
        assert!(loops.fuse(omp, &[top[1], top[0]]).is_err());
        let backward = loops.reverse(top[0])?;
        assert!(loops.fuse(omp, top).is_err());
        loops.fuse(omp, &[backward, top[1]]).map(drop)
    })
}
