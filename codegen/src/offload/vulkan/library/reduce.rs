//! Reductions with a built-in operator: over each subgroup, then over the work-group, and then by
//! one atomic update for each work-group.

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::{I32, I64};
use cranelift_codegen::ir::{InstBuilder, Value};
use forklift_abi::vulkan::Grid;
use forklift_spirv::{Combine, Intrinsic};

use super::team::is_at_depth;
use super::{ALIGNED, Library, group_barrier, query, resize, type_of};
use crate::emit::WORD;
use crate::error::Result;
use crate::offload::{Among, call_import};
use crate::{Atomic, Emitter, Operator};

/// Enough for 1024 invocations in subgroups of four.
const MOST_SUBGROUPS: i64 = 256;
pub(super) const PARTIALS_SIZE: u64 = MOST_SUBGROUPS as u64 * WORD as u64;

impl Library {
    pub(super) fn combine(
        self,
        omp: &mut Emitter,
        among: Among,
        operator: Operator,
        original: Value,
        value: Value,
    ) -> Result<()> {
        let ty = type_of(omp, value);
        let update = |omp: &mut Emitter, value| {
            omp.update(Atomic::new(ty, original), operator, value)
                .map(drop)
        };
        let alone = |omp: &mut Emitter| {
            let old = omp.ins().load(ty, ALIGNED, original, 0);
            let new = omp.apply(operator, ty, old, value);
            omp.ins().store(ALIGNED, new, original, 0);
            Ok(())
        };
        match (among, self.plan.grid) {
            (Among::Threads, _) if self.plan.has_threads => {
                let is_outermost = is_at_depth(omp, 1)?;
                let together = |omp: &mut Emitter| {
                    let place = [self.outer_member(omp)?, self.outer_size(omp)?];
                    self.combine_in_group(omp, place, operator, value, update)
                };
                omp.if_else(is_outermost, together, alone)
            }
            (Among::Threads, _) | (Among::Teams, Grid::OneGroup) => alone(omp),
            (Among::Teams, Grid::InvocationPerTeam) => {
                let place = [self.team_number(omp)?, self.team_count(omp)?];
                self.combine_in_group(omp, place, operator, value, update)
            }
            (Among::Teams, _) => update(omp, value),
        }
    }

    /// The members are the first invocations of a work-group or of the grid. A work-group that has
    /// others too cannot use a barrier, so there each subgroup makes its own update.
    fn combine_in_group(
        self,
        omp: &mut Emitter,
        [member, members]: [Value; 2],
        operator: Operator,
        value: Value,
        update: impl Fn(&mut Emitter, Value) -> Result<()>,
    ) -> Result<()> {
        let (own, size) = (
            query(omp, Intrinsic::LocalId)?,
            query(omp, Intrinsic::GroupSize)?,
        );
        let subgroups = query(omp, Intrinsic::SubgroupCount)?;
        let first = omp.ins().isub(member, own);
        let end = omp.ins().iadd(first, size);
        let is_whole = omp.ins().icmp(IntCC::UnsignedLessThanOrEqual, end, members);
        let has_room =
            (omp.ins()).icmp_imm_s(IntCC::UnsignedLessThanOrEqual, subgroups, MOST_SUBGROUPS);
        let can_meet = omp.ins().band(is_whole, has_room);

        let ty = type_of(omp, value);
        let partials = omp.data_address(self.shared.partials);
        let by_group = |omp: &mut Emitter| {
            // It brings lanes together again after a loop, and ends the last use of `partials`.
            group_barrier(omp)?;
            over_subgroup(omp, operator, value, |omp, partial| {
                let subgroup = query(omp, Intrinsic::SubgroupId)?;
                let subgroup = omp.ins().uextend(I64, subgroup);
                let cell = omp.element(partials, subgroup, WORD);
                omp.ins().store(ALIGNED, partial, cell, 0);
                Ok(())
            })?;
            group_barrier(omp)?;
            let fold = |omp: &mut Emitter| {
                let identity = omp.identity(operator, ty);
                let (total, count) = (
                    omp.variable(ty, identity),
                    omp.ins().uextend(I64, subgroups),
                );
                omp.for_elements([partials], WORD, Some(count), |omp, [cell]| {
                    let (old, new) = (
                        omp.builder.use_var(total),
                        omp.ins().load(ty, ALIGNED, cell, 0),
                    );
                    let sum = omp.apply(operator, ty, old, new);
                    omp.builder.def_var(total, sum);
                    Ok(())
                })?;
                let total = omp.builder.use_var(total);
                update(omp, total)
            };
            omp.if_else(own, |_| Ok(()), fold)
        };
        omp.if_else(can_meet, by_group, |omp| {
            over_subgroup(omp, operator, value, &update)
        })
    }
}

/// Combines a value over the active lanes of a subgroup, and has one of them `deliver` the result.
fn over_subgroup(
    omp: &mut Emitter,
    operator: Operator,
    value: Value,
    deliver: impl FnOnce(&mut Emitter, Value) -> Result<()>,
) -> Result<()> {
    let ty = type_of(omp, value);
    // This makes a truth value 0 or 1, and drops a NaN that `min` or `max` should pass over.
    let identity = omp.identity(operator, ty);
    let value = omp.apply(operator, ty, identity, value);
    let combine = match operator {
        Operator::Add => Combine::Add,
        Operator::Mul => Combine::Mul,
        Operator::Min | Operator::LogicalAnd if ty.is_float() => Combine::FloatMin,
        Operator::Max | Operator::LogicalOr if ty.is_float() => Combine::FloatMax,
        Operator::And | Operator::LogicalAnd => Combine::And,
        Operator::Or | Operator::LogicalOr => Combine::Or,
        Operator::Xor => Combine::Xor,
        Operator::Min => Combine::SignedMin,
        Operator::Max => Combine::SignedMax,
        Operator::UnsignedMin => Combine::UnsignedMin,
        Operator::UnsignedMax => Combine::UnsignedMax,
    };
    // Extending the sign keeps the order of unsigned numbers too.
    let wide = if ty.bits() < I32.bits() { I32 } else { ty };
    let value = resize(omp, value, wide);
    let total = reduce(omp, combine, value)?;
    let total = resize(omp, total, ty);

    let lane = query(omp, Intrinsic::SubgroupLane)?;
    let first = reduce(omp, Combine::UnsignedMin, lane)?;
    let is_first = omp.ins().icmp(IntCC::Equal, lane, first);
    omp.if_then(is_first, |omp| deliver(omp, total))
}

fn reduce(omp: &mut Emitter, combine: Combine, value: Value) -> Result<Value> {
    let ty = type_of(omp, value);
    Ok(call_import(
        omp,
        &Intrinsic::SubgroupReduce(combine, ty).name(),
        &[value],
        &[ty],
    )?[0])
}
