//! The routines of OpenMP and of the C library that a kernel may call, by name.

use std::mem::offset_of;

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::{I32, I64};
use cranelift_codegen::ir::{InstBuilder, TrapCode, Value};
use forklift_abi::vulkan::builtin::{DEVICES, Devices};
use forklift_spirv::Intrinsic;

use super::team::{Control, exceeds, is_at_depth, only_if};
use super::{ALIGNED, Library, Outcome, builtin, heap, output, query, resize};
use crate::Emitter;
use crate::error::Result;

const ABORTED: TrapCode = TrapCode::unwrap_user(1);

impl Library {
    pub(super) fn routine(
        self,
        omp: &mut Emitter,
        name: &str,
        operands: &[Value],
    ) -> Result<Outcome> {
        let formats = self.shared.formats;
        match (name, operands) {
            ("puts", &[line]) => {
                let line = resize(omp, line, I64);
                let line = output::preserve(omp, line)?;
                output::print(omp, formats.line, &[line])?;
            }
            ("putchar", &[character]) => {
                output::print(omp, formats.character, operands)?;
                return Ok(Outcome::Returns(character));
            }
            ("__assert_fail", &[condition, file, line, _]) => {
                output::print(omp, formats.assertion, &[file, line, condition])?;
                stop(omp);
            }
            ("abort", _) => stop(omp),
            _ => match heap::routine(omp, name, operands)? {
                Outcome::Unknown => {
                    let Some(name) = name.strip_prefix("omp_") else {
                        return Ok(Outcome::Unknown);
                    };
                    return self.openmp_routine(omp, name, operands);
                }
                known => return Ok(known),
            },
        }
        Ok(Outcome::Done)
    }

    fn openmp_routine(self, omp: &mut Emitter, name: &str, operands: &[Value]) -> Result<Outcome> {
        if name.ends_with("_lock") || name.ends_with("_lock_with_hint") {
            return Ok(lock_routine(omp, name, operands));
        }
        let operands: Vec<_> = operands.iter().map(|&it| resize(omp, it, I32)).collect();
        Ok(Outcome::Returns(match (name, &*operands) {
            ("get_thread_num", _) => self.member(omp)?,
            ("get_num_threads", _) => self.team_size(omp)?,
            ("get_team_num", _) => self.team_number(omp)?,
            ("get_num_teams", _) => self.team_count(omp)?,
            ("get_num_procs", _) => self.room_for_threads(omp)?,
            ("get_thread_limit" | "get_teams_thread_limit", _) => self.thread_limit(omp)?,
            ("get_max_threads", _) => {
                let (is_serial, unstated) = (is_at_depth(omp, 0)?, omp.int(0));
                only_if(omp, is_serial, 1, |omp| self.size_for(omp, unstated))?
            }
            ("get_level", _) => query(omp, Intrinsic::TeamDepth)?,
            ("get_active_level" | "in_parallel", _) => {
                let outermost = omp.int(1);
                let size = self.of_ancestor(omp, outermost, 1, Self::outer_size)?;
                let is_active = exceeds(omp, size, 1);
                omp.ins().uextend(I32, is_active)
            }
            ("get_team_size", &[level]) => self.of_ancestor(omp, level, 1, Self::outer_size)?,
            ("get_ancestor_thread_num", &[level]) => {
                self.of_ancestor(omp, level, 0, Self::outer_member)?
            }
            ("set_num_threads", &[count]) => self.want_threads(omp, count)?,
            ("set_max_active_levels", &[levels]) => {
                let (wanted, one) = (self.read(omp, Control::Wanted), omp.int(1));
                let wanted = omp.ins().select(levels, wanted, one);
                self.want_threads(omp, wanted)?
            }
            ("get_device_num" | "get_default_device", _) => devices(omp, offset_of!(Devices, own))?,
            ("get_num_devices" | "get_initial_device", _) => {
                devices(omp, offset_of!(Devices, count))?
            }
            // A team may always get fewer threads than it asks for, and a nested one gets one.
            ("get_dynamic" | "get_max_active_levels" | "get_supported_active_levels", _) => {
                omp.int(1)
            }
            ("set_dynamic" | "set_nested" | "get_nested" | "is_initial_device", _)
            | ("get_cancellation" | "get_proc_bind" | "get_num_places", _)
            | ("get_max_teams" | "get_max_task_priority" | "is_free_agent", _) => omp.int(0),
            _ => return Ok(Outcome::Unknown),
        }))
    }

    fn thread_limit(self, omp: &mut Emitter) -> Result<Value> {
        let room = self.room_for_threads(omp)?;
        if !self.plan.sizes_teams {
            return Ok(room);
        }
        let limit = self.read(omp, Control::Limit);
        Ok(omp.ins().select(limit, limit, room))
    }

    fn want_threads(self, omp: &mut Emitter, count: Value) -> Result<Value> {
        let is_serial = is_at_depth(omp, 0)?;
        only_if(omp, is_serial, 0, |omp| {
            self.write(omp, Control::Wanted, count);
            Ok(count)
        })
    }

    /// What `outer` gives at level 1, `alone` at any other level that exists, and otherwise -1.
    fn of_ancestor(
        self,
        omp: &mut Emitter,
        level: Value,
        alone: i32,
        outer: fn(Self, &mut Emitter) -> Result<Value>,
    ) -> Result<Value> {
        let depth = query(omp, Intrinsic::TeamDepth)?;
        let exists = omp.ins().icmp(IntCC::UnsignedLessThanOrEqual, level, depth);
        only_if(omp, exists, -1, |omp| {
            let is_outermost = omp.ins().icmp_imm_s(IntCC::Equal, level, 1);
            only_if(omp, is_outermost, alone, |omp| outer(self, omp))
        })
    }
}

fn stop(omp: &mut Emitter) {
    let zero = omp.int(0);
    omp.ins().trapz(zero, ABORTED);
}

fn devices(omp: &mut Emitter, offset: usize) -> Result<Value> {
    let record = builtin(omp, DEVICES)?;
    Ok(omp.ins().load(I32, ALIGNED, record, offset as i32))
}

/// A kernel with locks has one thread, so a lock only counts how often it is held.
fn lock_routine(omp: &mut Emitter, name: &str, operands: &[Value]) -> Outcome {
    let (Some((action, kind)), Some(&lock)) = (name.split_once('_'), operands.first()) else {
        return Outcome::Unknown;
    };
    let (held, zero, one) = (
        omp.ins().load(I32, ALIGNED, lock, 0),
        omp.int(0),
        omp.int(1),
    );
    let (count, result) = match (action, kind.starts_with("nest")) {
        ("init" | "destroy", _) => (zero, zero),
        ("unset", _) => (omp.ins().isub(held, one), zero),
        ("test", false) => (one, omp.ins().isub(one, held)),
        ("set" | "test", _) => {
            let count = omp.ins().iadd(held, one);
            (count, count)
        }
        _ => return Outcome::Unknown,
    };
    omp.ins().store(ALIGNED, count, lock, 0);
    Outcome::Returns(result)
}
