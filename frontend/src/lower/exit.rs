//! Jumps out of scopes: `break`, `continue`, `goto` and `return`.
//!
//! All jumps to one place share one copy of each clean-up on the way. The copies form a ladder, as
//! in hand-written error handling, and a jump enters it at its innermost clean-up. So `n` clean-ups
//! and `n` returns cost `2n` calls, not `n * n`.

use cranelift_codegen::ir::{Block, Value};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::FunctionLowerer;
use super::scope::Depth;

/// Where a jump is bound.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Goal {
    Block(Block),
    Return,
    /// Back to the unwinder: see [`super::unwinding`].
    Unwind,
}

/// The values that a `return` carries down the ladder.
pub(super) type Carried = SmallVec<[Value; 4]>;

/// Jumps to one block beyond this many go through relays, this many to each.
///
/// If each of `n` jumps follows an assignment to another variable, their common target takes `n`
/// arguments from each. A relay takes only those that differ among its own jumps.
const JUMPS_PER_RELAY: usize = 32;

/// For each block, the number of jumps to it, and its latest relay.
#[derive(Default)]
pub(super) struct Relays(FxHashMap<Block, (usize, Block)>);

/// Jumps to `target`, running the clean-ups registered since `depth`.
pub(super) fn go_to(lowerer: &mut FunctionLowerer, target: Block, depth: Depth) {
    if descend(lowerer, Goal::Block(target), depth, Carried::new()).is_some() {
        jump_by_relay(lowerer, target);
    }
    lowerer.start_dead_block();
}

/// Runs the clean-ups registered since `depth`. Gives `values` as they arrive at the foot of the
/// ladder, or `None` if control has joined an earlier jump, which goes on to `goal`.
pub(super) fn descend(
    lowerer: &mut FunctionLowerer,
    goal: Goal,
    depth: Depth,
    mut values: Carried,
) -> Option<Carried> {
    for index in lowerer.scopes.cleanups_since(depth).rev() {
        if lowerer.is_dead() {
            break;
        }
        if let Some(&rung) = lowerer.scopes.rungs(index).get(&goal) {
            lowerer.jump(rung, &values);
            return None;
        }
        let rung = lowerer.builder.create_block();
        lowerer.scopes.rungs(index).insert(goal, rung);
        lowerer.jump(rung, &values);
        for value in &mut values {
            let ty = lowerer.type_of(*value);
            *value = lowerer.builder.append_block_param(rung, ty);
        }
        lowerer.start_open_block(rung);
        lowerer.builder.ensure_inserted_block();
        lowerer.run_cleanup(index);
    }
    Some(values)
}

fn jump_by_relay(lowerer: &mut FunctionLowerer, target: Block) {
    if lowerer.is_dead() {
        return;
    }
    let (count, relay) = lowerer.relays.0.entry(target).or_insert((0, target));
    let is_full = *count > 0 && count.is_multiple_of(JUMPS_PER_RELAY);
    *count += 1;
    if is_full {
        *relay = lowerer.builder.create_block();
    }
    let relay = *relay;
    lowerer.jump(relay, &[]);
    if is_full {
        lowerer.start_open_block(relay);
        lowerer.jump(target, &[]);
    }
}
