//! What a body gets from the function that it was outlined from.

use std::alloc::Layout;

use cranelift_codegen::ir::types::I64;
use cranelift_codegen::ir::{AliasRegionData, InstBuilder, MemFlagsData};
use cranelift_codegen::{Context, control::ControlPlane};
use cranelift_module::Module;
use forklift_codegen::*;
use target_lexicon::Triple;

use crate::code::Code;
use crate::harness::{Outcome, build, expect, object_for, run};

#[test]
fn a_closure_may_call_the_parent_s_callees() -> Outcome {
    extern "C" fn set(cell: &mut i64) {
        *cell = 7;
    }
    expect([7], |omp, cells| {
        let set = omp.callback(set as _, 1)?;
        let (builder, module) = omp.parts();
        let set = module.declare_func_in_func(set, builder.func);
        omp.in_single(cells, |omp, cells| {
            omp.ins().call(set, &[cells]);
            Ok(())
        })
    })
}

#[test]
fn a_shared_slot_serves_each_task_that_is_awaited_in_its_iteration() -> Outcome {
    expect([1; 5], |omp, cells| {
        omp.in_single(cells, |omp, cells| {
            let five = omp.int(5);
            let each = omp.begin_serial(Serial::new(five))?;
            let place = omp.cell(cells, each.index());
            let slot = omp.share(place)?;
            omp.spawn(Task::new(), slot, |omp, slot| {
                let place = omp.get(slot, 0);
                omp.bump(place, 0).map(drop)
            })?;
            omp.taskwait()?;
            omp.end_loop(each)
        })
    })
}

#[test]
fn code_after_a_combined_loop_sees_the_whole_total() -> Outcome {
    let program = |omp: &mut Emitter, cells| {
        omp.fork(Parallel::new().combined(), cells, |omp, cells| {
            let (count, mine, me) = (omp.int(14), omp.var(0), omp.me()?);
            omp.when(me, |omp| omp.nap())?;
            let sum = Reduction::new(Reducer::new(Operator::Add, I64), mine, cells);
            let each = omp.begin_for(For::new(count).reduce(sum))?;
            let more = omp.add(mine, 1);
            omp.assign(mine, more);
            omp.end_loop(each)?;
            let seen = omp.get(cells, 0);
            omp.bump(cells, seen).map(drop)
        })
    };
    run(program, |cells, threads| assert_eq!(cells[14], threads))
}

#[test]
fn a_combined_loop_with_a_barrier_may_be_repeated() -> Outcome {
    expect([3; 20], |omp, cells| {
        omp.fork(Parallel::new().combined(), cells, |omp, cells| {
            omp.repeat(3, |omp| {
                let count = omp.int(20);
                let each = omp.begin_for(For::new(count).schedule(Schedule::Dynamic))?;
                omp.increase(cells, each.index(), 1);
                omp.end_loop(each)
            })
        })
    })
}

#[test]
fn a_closure_may_use_the_parent_s_alias_regions() -> Outcome {
    expect([7], |omp, cells| {
        let heap = AliasRegionData {
            user_id: 0,
            description: "heap".into(),
        };
        let heap = omp.builder().func.dfg.alias_regions.insert(heap);
        omp.in_single(cells, |omp, cells| {
            let (flags, seven) = (
                MemFlagsData::trusted().with_alias_region(Some(heap)),
                omp.int(7),
            );
            omp.ins().store(flags, seven, cells, 0);
            Ok(())
        })
    })
}

#[test]
fn the_barrier_of_copyprivate_frees_a_shared_slot() -> Outcome {
    let program = |omp: &mut Emitter, cells| {
        omp.in_team(cells, |omp, cells| {
            omp.repeat(3, |omp| {
                let (slot, copied) = (omp.share(cells)?, omp.local(1));
                omp.spawn(Task::new(), slot, |omp, slot| {
                    let cells = omp.get(slot, 0);
                    omp.bump(cells, 0).map(drop)
                })?;
                let copied = Object::new(copied, Layout::new::<i64>());
                let single = omp.begin_single(Single::new().copyprivate(copied))?;
                omp.end(single)
            })
        })
    };
    run(program, |cells, threads| assert_eq!(cells[0], 3 * threads))
}

#[test]
fn a_body_and_its_parent_each_have_their_own_stack_maps() -> Outcome {
    let hold_across_a_call = |omp: &mut Emitter, root| {
        let (loaded, reference) = (omp.get(root, 0), omp.builder().declare_var(I64));
        omp.builder().declare_var_needs_stack_map(reference);
        omp.assign(reference, loaded);
        omp.nap()?;
        omp.set(root, 1, reference);
        Ok(())
    };
    let (mut module, mut openmp) = (object_for(Triple::host()), OpenMp::default());
    let main = build(&mut openmp, &mut module, |omp, root| {
        hold_across_a_call(omp, root)?;
        omp.in_team(root, hold_across_a_call)
    })?;
    let [body] = openmp
        .take_definitions()
        .try_into()
        .expect("there is one body");
    for definition in [main, body] {
        let mut context = Context::for_function(definition.function);
        let code = context.compile(module.isa(), &mut ControlPlane::default());
        let maps = code.map_err(|error| error.inner)?.buffer.user_stack_maps();
        let entries = maps.iter().map(|(_, _, map)| map.entries().count());
        assert_eq!(entries.collect::<Vec<_>>(), [1]);
    }
    Ok(openmp.finish(&mut module)?)
}
