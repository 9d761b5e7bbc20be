//! Teams and threads: their numbers, their sizes, and the hooks that start them.
//!
//! Only the outermost `parallel` has threads, and how deep a point lies is a constant once all is
//! inlined. A team that is smaller than its work-group is made of the first invocations.

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::{I32, I64};
use cranelift_codegen::ir::{InstBuilder, Value};
use forklift_abi::vulkan::Grid;
use forklift_spirv::{Intrinsic, Start};

use super::{ALIGNED, Library, Outcome, field, group_barrier, query};
use crate::Emitter;
use crate::error::Result;
use crate::offload::Hook;

/// An `i32` that a work-group keeps, if its plan says that the program has a say in it.
#[derive(Clone, Copy)]
pub(super) enum Control {
    /// `thread_limit`, or 0.
    Limit,
    /// What `omp_set_num_threads` was given, or 0.
    Wanted,
    /// The threads of the outermost `parallel`.
    TeamSize,
    TeamCount,
    /// Where one work-group runs the teams in turn.
    TeamNumber,
}

pub(super) const CONTROLS_SIZE: u64 = 4 * (Control::TeamNumber as u64 + 1);

/// How many iterations of a long combined loop an invocation takes for each chunk that it works out.
const RUN: i64 = 8;

impl Library {
    pub(super) fn hook(self, omp: &mut Emitter, hook: Hook, operands: &[Value]) -> Result<Outcome> {
        Ok(Outcome::Returns(match (hook, operands) {
            (Hook::League, &[asked]) => self.start_league(omp, asked)?,
            (Hook::TeamNumber, _) => self.team_number(omp)?,
            (Hook::TeamCount, _) => self.team_count(omp)?,
            (Hook::Join, _) => self.is_member(omp)?,
            (Hook::Member, _) => self.member(omp)?,
            (Hook::TeamSize, _) => self.team_size(omp)?,
            (Hook::CombinedLoop, &[length]) => self.combined_chunk(omp, length)?,
            _ => return self.act(omp, hook, operands).map(|()| Outcome::Done),
        }))
    }

    /// The hooks that have no result. Those that only mark something do nothing.
    fn act(self, omp: &mut Emitter, hook: Hook, operands: &[Value]) -> Result<()> {
        match (hook, operands) {
            (Hook::Begin, _) if self.plan.sizes_teams => {
                let unstated = omp.int(0);
                self.write(omp, Control::Wanted, unstated);
                self.publish(omp, Control::Limit, unstated)
            }
            (Hook::Limit, &[limit]) => self.publish(omp, Control::Limit, limit),
            (Hook::NextTeam, &[round]) if self.runs_teams_in_turn() => {
                self.publish(omp, Control::TeamNumber, round)
            }
            (Hook::Fork, &[asked, is_enabled]) => self.fork(omp, asked, is_enabled),
            (Hook::Barrier, _) if self.plan.has_threads => {
                let size = self.team_size(omp)?;
                let is_shared = exceeds(omp, size, 1);
                omp.if_then(is_shared, group_barrier)
            }
            (Hook::Combine(among, operator, _), &[original, value]) => {
                self.combine(omp, among, operator, original, value)
            }
            _ => Ok(()),
        }
    }

    fn control(self, omp: &mut Emitter, control: Control) -> Value {
        let controls = omp.data_address(self.shared.controls);
        field(omp, controls, 4 * control as usize)
    }

    /// Where all invocations run the serial code, all write the same value. Hence the atomics.
    pub(super) fn read(self, omp: &mut Emitter, control: Control) -> Value {
        let address = self.control(omp, control);
        omp.ins().atomic_load(I32, ALIGNED, address)
    }

    pub(super) fn write(self, omp: &mut Emitter, control: Control, value: Value) {
        let address = self.control(omp, control);
        omp.ins().atomic_store(ALIGNED, value, address);
    }

    /// Writes a control that may be written again, which a slower invocation must not undo.
    fn publish(self, omp: &mut Emitter, control: Control, value: Value) -> Result<()> {
        self.write(omp, control, value);
        match self.plan.start {
            Start::Everyone => group_barrier(omp),
            _ => Ok(()),
        }
    }

    fn runs_teams_in_turn(self) -> bool {
        self.plan.grid == Grid::OneGroup && self.plan.sizes_league
    }

    fn start_league(self, omp: &mut Emitter, asked: Value) -> Result<Value> {
        if !self.plan.sizes_league {
            return Ok(omp.int(1));
        }
        let one = omp.int(1);
        let asked = omp.ins().smax(asked, one);
        if self.runs_teams_in_turn() {
            self.write(omp, Control::TeamCount, asked);
            return Ok(asked);
        }
        let room = self.room_for_teams(omp)?;
        let count = omp.ins().umin(asked, room);
        self.write(omp, Control::TeamCount, count);
        let number = self.team_number(omp)?;
        let is_needed = omp.ins().icmp(IntCC::UnsignedLessThan, number, count);
        Ok(omp.ins().uextend(I32, is_needed))
    }

    fn room_for_teams(self, omp: &mut Emitter) -> Result<Value> {
        match self.plan.grid {
            Grid::InvocationPerTeam => grid_size(omp),
            Grid::GroupPerTeam | Grid::GroupPerIteration => query(omp, Intrinsic::GroupCount),
            _ => Ok(omp.int(1)),
        }
    }

    pub(super) fn team_count(self, omp: &mut Emitter) -> Result<Value> {
        match self.plan.sizes_league {
            true => Ok(self.read(omp, Control::TeamCount)),
            false => self.room_for_teams(omp),
        }
    }

    pub(super) fn team_number(self, omp: &mut Emitter) -> Result<Value> {
        match self.plan.grid {
            Grid::InvocationPerTeam => place_in_grid(omp),
            Grid::GroupPerTeam | Grid::GroupPerIteration => query(omp, Intrinsic::GroupId),
            _ if self.runs_teams_in_turn() => Ok(self.read(omp, Control::TeamNumber)),
            _ => Ok(omp.int(0)),
        }
    }

    /// The most threads that a team could have, whatever the program says.
    pub(super) fn room_for_threads(self, omp: &mut Emitter) -> Result<Value> {
        match self.plan.grid {
            _ if !self.plan.has_threads => Ok(omp.int(1)),
            Grid::OneWideTeam => grid_size(omp),
            _ => query(omp, Intrinsic::GroupSize),
        }
    }

    /// The size of a new outermost team, given its `num_threads` or 0.
    pub(super) fn size_for(self, omp: &mut Emitter, asked: Value) -> Result<Value> {
        let room = self.room_for_threads(omp)?;
        if !(self.plan.sizes_teams && self.plan.has_threads) {
            return Ok(room);
        }
        let [wanted, limit] = [Control::Wanted, Control::Limit].map(|it| self.read(omp, it));
        let asked = omp.ins().select(asked, asked, wanted);
        let size = [asked, limit].into_iter().fold(room, |size, bound| {
            let bounded = omp.ins().umin(size, bound);
            omp.ins().select(bound, bounded, size)
        });
        if !self.plan.has_barriers {
            return Ok(size);
        }
        // A barrier waits for a whole work-group.
        let (is_short, one) = (omp.ins().bxor(size, room), omp.int(1));
        Ok(omp.ins().select(is_short, one, size))
    }

    fn fork(self, omp: &mut Emitter, asked: Value, is_enabled: Value) -> Result<()> {
        if !(self.plan.sizes_teams && self.plan.has_threads) {
            return Ok(());
        }
        let is_outermost = is_at_depth(omp, 0)?;
        omp.if_then(is_outermost, |omp| {
            let (size, one) = (self.size_for(omp, asked)?, omp.int(1));
            let size = omp.ins().select(is_enabled, size, one);
            self.write(omp, Control::TeamSize, size);
            Ok(())
        })
    }

    /// The size of the outermost team, from inside it.
    pub(super) fn outer_size(self, omp: &mut Emitter) -> Result<Value> {
        match self.plan.sizes_teams && self.plan.has_threads {
            true => Ok(self.read(omp, Control::TeamSize)),
            false => self.room_for_threads(omp),
        }
    }

    /// This invocation's number in the outermost team.
    pub(super) fn outer_member(self, omp: &mut Emitter) -> Result<Value> {
        match self.plan.grid {
            _ if !self.plan.has_threads => Ok(omp.int(0)),
            Grid::OneWideTeam => place_in_grid(omp),
            _ => query(omp, Intrinsic::LocalId),
        }
    }

    pub(super) fn member(self, omp: &mut Emitter) -> Result<Value> {
        at_depth_one(omp, 0, |omp| self.outer_member(omp))
    }

    pub(super) fn team_size(self, omp: &mut Emitter) -> Result<Value> {
        at_depth_one(omp, 1, |omp| self.outer_size(omp))
    }

    fn is_member(self, omp: &mut Emitter) -> Result<Value> {
        if !self.plan.sizes_teams {
            return Ok(omp.int(1));
        }
        let (member, size) = (self.member(omp)?, self.team_size(omp)?);
        let is_member = omp.ins().icmp(IntCC::UnsignedLessThan, member, size);
        Ok(omp.ins().uextend(I32, is_member))
    }

    /// With a chunk of a few iterations for each invocation, the two loops are a grid-stride loop.
    /// Where a fork costs barriers, each team instead forks once, for a block of iterations.
    fn combined_chunk(self, omp: &mut Emitter, length: Value) -> Result<Value> {
        let teams = self.team_count(omp)?;
        let teams = omp.ins().uextend(I64, teams);
        if self.plan.start != Start::Everyone || !self.plan.has_threads {
            return Ok(omp.divide_up(length, teams));
        }
        let threads = self.room_for_threads(omp)?;
        let threads = omp.ins().uextend(I64, threads);
        let grid = omp.ins().imul(teams, threads);
        let long = omp.ins().imul_imm_s(threads, RUN);
        // Longer chunks must not leave teams idle at the end.
        let plenty = omp.ins().imul_imm_s(grid, RUN * RUN);
        let is_long = omp
            .ins()
            .icmp(IntCC::SignedGreaterThanOrEqual, length, plenty);
        Ok(omp.ins().select(is_long, long, threads))
    }
}

pub(super) fn is_at_depth(omp: &mut Emitter, depth: i64) -> Result<Value> {
    let actual = query(omp, Intrinsic::TeamDepth)?;
    Ok(omp.ins().icmp_imm_s(IntCC::Equal, actual, depth))
}

pub(super) fn exceeds(omp: &mut Emitter, value: Value, bound: i64) -> Value {
    omp.ins().icmp_imm_s(IntCC::SignedGreaterThan, value, bound)
}

/// `value` directly in the outermost `parallel`, and `otherwise` anywhere else.
fn at_depth_one(
    omp: &mut Emitter,
    otherwise: i32,
    value: impl FnOnce(&mut Emitter) -> Result<Value>,
) -> Result<Value> {
    let is_there = is_at_depth(omp, 1)?;
    only_if(omp, is_there, otherwise, value)
}

/// `value`, which is not computed unless `condition` holds.
pub(super) fn only_if(
    omp: &mut Emitter,
    condition: Value,
    otherwise: i32,
    value: impl FnOnce(&mut Emitter) -> Result<Value>,
) -> Result<Value> {
    let otherwise = omp.int(otherwise);
    let result = omp.variable(I32, otherwise);
    omp.if_then(condition, |omp| {
        let value = value(omp)?;
        omp.builder.def_var(result, value);
        Ok(())
    })?;
    Ok(omp.builder.use_var(result))
}

fn grid_size(omp: &mut Emitter) -> Result<Value> {
    let (groups, size) = (
        query(omp, Intrinsic::GroupCount)?,
        query(omp, Intrinsic::GroupSize)?,
    );
    Ok(omp.ins().imul(groups, size))
}

fn place_in_grid(omp: &mut Emitter) -> Result<Value> {
    let (group, size) = (
        query(omp, Intrinsic::GroupId)?,
        query(omp, Intrinsic::GroupSize)?,
    );
    let (first, own) = (omp.ins().imul(group, size), query(omp, Intrinsic::LocalId)?);
    Ok(omp.ins().iadd(first, own))
}
