//! The dispatch of a `switch`: a binary search down to jump tables and single tests.

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::I32;
use cranelift_codegen::ir::{Block, InstBuilder, JumpTableData, Value};

use super::FunctionLowerer;
use super::condition::int_condition;
use crate::ast::{BinaryOp, Switch};

/// Up to this many cases are tested one after another.
const MAX_TESTS: usize = 3;

/// A jump table may have this many entries for each case.
const ENTRIES_PER_CASE: u128 = 16;

#[derive(Clone, Copy)]
struct Dispatch {
    value: Value,
    is_signed: bool,
    default: Block,
}

/// The values from `low` to `high` inclusive, which lead to one block.
#[derive(Clone, Copy)]
struct Case {
    low: i128,
    high: i128,
    target: Block,
}

/// How far `high` lies above `low`, whether they are signed or not.
fn distance(low: i128, high: i128) -> u128 {
    high.wrapping_sub(low) as u128
}

impl FunctionLowerer<'_, '_> {
    /// Jumps to the label that the switch selects, or else to `exit`.
    pub fn dispatch_switch(&mut self, switch: &Switch, exit: Block) {
        if self.is_dead() {
            return;
        }
        self.merge_adjacent_cases(switch.body);
        let default = switch.default.map_or(exit, |label| self.label_block(label));
        let cases = self.fewest_cases(switch, default);
        if let Some(constant) = self.unit.int_value(switch.value) {
            let holds =
                |case: &&Case| distance(case.low, constant) <= distance(case.low, case.high);
            let case = cases.iter().find(holds);
            self.jump(case.map_or(default, |case| case.target), &[]);
        } else {
            let dispatch = Dispatch {
                value: self.scalar(switch.value),
                is_signed: self.types.is_signed(self.unit[switch.value].ty),
                default,
            };
            self.search_cases(dispatch, &cases);
        }
        self.start_dead_block();
    }

    fn fewest_cases(&mut self, switch: &Switch, default: Block) -> Vec<Case> {
        let mut cases: Vec<Case> = Vec::with_capacity(switch.cases.len());
        for case in &switch.cases {
            let (low, high, target) = (case.low, case.high, self.label_block(case.label));
            match cases.last_mut() {
                _ if target == default => {}
                Some(last) if last.target == target && distance(last.high, low) == 1 => {
                    last.high = high;
                }
                _ => cases.push(Case { low, high, target }),
            }
        }
        cases
    }

    fn search_cases(&mut self, dispatch: Dispatch, cases: &[Case]) {
        let count = cases.len();
        if count <= MAX_TESTS {
            return self.test_cases(dispatch, cases);
        }
        if distance(cases[0].low, cases[count - 1].high) < ENTRIES_PER_CASE * count as u128 {
            return self.look_up_cases(dispatch, cases);
        }
        // Cutting at the widest gap near the middle keeps dense runs together.
        let gap_before = |&index: &usize| distance(cases[index - 1].high, cases[index].low);
        let cut = (count / 4..=count * 3 / 4).max_by_key(gap_before);
        let (below, above) = cases.split_at(cut.unwrap_or(count / 2));
        let pivot = self.constant(self.type_of(dispatch.value), above[0].low as u128);
        let less = int_condition(BinaryOp::Less, dispatch.is_signed);
        let is_below = self.builder.ins().icmp(less, dispatch.value, pivot);
        let [low, high] = [(); 2].map(|()| self.builder.create_block());
        self.branch_on(is_below, low, high);
        for (block, cases) in [(low, below), (high, above)] {
            self.start_block(block);
            self.search_cases(dispatch, cases);
        }
    }

    fn test_cases(&mut self, dispatch: Dispatch, cases: &[Case]) {
        for (index, case) in cases.iter().enumerate() {
            let matches = if case.low == case.high {
                let constant = self.constant(self.type_of(dispatch.value), case.low as u128);
                let ins = self.builder.ins();
                ins.icmp(IntCC::Equal, dispatch.value, constant)
            } else {
                let offset = self.offset_from(dispatch.value, case.low);
                self.is_at_most(offset, distance(case.low, case.high))
            };
            if index + 1 == cases.len() {
                return self.branch_on(matches, case.target, dispatch.default);
            }
            let next = self.builder.create_block();
            self.branch_on(matches, case.target, next);
            self.start_block(next);
        }
        self.jump(dispatch.default, &[]);
    }

    fn look_up_cases(&mut self, dispatch: Dispatch, cases: &[Case]) {
        let first = cases[0].low;
        let mut targets = Vec::new();
        for case in cases {
            targets.resize(distance(first, case.low) as usize, dispatch.default);
            targets.resize(distance(first, case.high) as usize + 1, case.target);
        }
        let mut index = self.offset_from(dispatch.value, first);
        if self.type_of(index) != I32 {
            let in_table = self.is_at_most(index, targets.len() as u128 - 1);
            let next = self.builder.create_block();
            self.branch_on(in_table, next, dispatch.default);
            self.start_block(next);
            index = self.resize(index, I32, false);
        }
        self.jump_table(index, &targets, dispatch.default);
    }

    fn offset_from(&mut self, value: Value, low: i128) -> Value {
        if low == 0 {
            return value;
        }
        let low = self.constant(self.type_of(value), low as u128);
        self.builder.ins().isub(value, low)
    }

    fn is_at_most(&mut self, value: Value, limit: u128) -> Value {
        let limit = self.constant(self.type_of(value), limit);
        let ins = self.builder.ins();
        ins.icmp(IntCC::UnsignedLessThanOrEqual, value, limit)
    }

    pub fn jump_table(&mut self, index: Value, targets: &[Block], default: Block) {
        let dfg = &mut self.builder.func.dfg;
        let default = dfg.block_call(default, &[]);
        let entries = targets.iter().map(|&block| dfg.block_call(block, &[]));
        let table = JumpTableData::new(default, &entries.collect::<Vec<_>>());
        let table = self.builder.create_jump_table(table);
        self.builder.ins().br_table(index, table);
    }
}
