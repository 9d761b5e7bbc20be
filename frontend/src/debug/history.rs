//! Which SSA value is a variable's at each point of a function, from its reads and assignments.
//!
//! A value holds from a read or an assignment to the end of its block. A read also tells what the
//! variable was on the way there, which is followed backwards as in liveness analysis. Elsewhere the
//! variable is dead, and counts as optimised out.

use std::ops::Range;

use cranelift_codegen::entity::{EntityRef, SecondaryMap};
use cranelift_codegen::ir::{
    Block, BlockCall, DataFlowGraph, Function, InstructionData, RelSourceLoc, Value, ValueDef,
    ValueLabel, ValueLabelAssignments, ValueLabelStart,
};
use forklift_codegen::object::debug::Storage;
use rustc_hash::{FxHashMap, FxHashSet};

/// A read of a variable, or an assignment to it.
#[derive(Clone, Copy)]
pub(super) struct Event {
    /// How many instructions had been built.
    pub instruction: usize,
    pub block: Block,
    pub value: Value,
    pub is_read: bool,
}

/// Where a variable is during each range of instructions.
pub(super) type History = Vec<(Range<usize>, Storage)>;

/// The control flow of a function that has been built.
pub(super) struct Flow {
    predecessors: SecondaryMap<Block, Vec<(Block, BlockCall)>>,
    /// The numbers of each block's instructions.
    instructions: SecondaryMap<Block, Vec<Range<usize>>>,
}

impl Flow {
    pub fn of(function: &Function) -> Self {
        let (layout, dfg) = (&function.layout, &function.dfg);
        let mut flow = Self {
            predecessors: SecondaryMap::new(),
            instructions: SecondaryMap::new(),
        };
        for block in layout.blocks() {
            for inst in layout.block_insts(block) {
                let (ranges, number) = (&mut flow.instructions[block], inst.index());
                match ranges.last_mut().filter(|last| last.end == number) {
                    Some(last) => last.end += 1,
                    None => ranges.push(number..number + 1),
                }
                let data = &dfg.insts[inst];
                for &edge in data.branch_destination(&dfg.jump_tables, &dfg.exception_tables) {
                    flow.predecessors[edge.block(&dfg.value_lists)].push((block, edge));
                }
            }
        }
        flow
    }

    /// Where the variable with these events is: in one place, or else as its history says.
    pub fn follow(&self, function: &mut Function, events: &[Event]) -> (Storage, History) {
        let first = events
            .first()
            .map(|it| storage(&mut function.dfg, it.value));
        if (events.iter()).all(|it| Some(storage(&mut function.dfg, it.value)) == first) {
            return (first.unwrap_or(Storage::OptimisedOut), History::new());
        }
        let mut changes = FxHashMap::<Block, Vec<(usize, Value)>>::default();
        for (block, value) in self.values_on_entry(function, events) {
            changes.insert(block, vec![(0, value)]);
        }
        for event in events {
            let own = changes.entry(event.block).or_default();
            own.push((event.instruction, event.value));
        }

        let mut history = History::new();
        for (block, own) in changes {
            let ends = own.iter().skip(1).map(|next| next.0).chain([usize::MAX]);
            for (&(start, value), end) in own.iter().zip(ends) {
                let place = storage(&mut function.dfg, value);
                let ranges = self.instructions[block].iter();
                let ranges = ranges.map(|range| range.start.max(start)..range.end.min(end));
                history.extend(ranges.filter(|it| !it.is_empty()).map(|it| (it, place)));
            }
        }
        history.sort_by_key(|(range, _)| range.start);
        history.dedup_by(|next, joined| {
            let continues = joined.0.end == next.0.start && joined.1 == next.1;
            if continues {
                joined.0.end = next.0.end;
            }
            continues
        });
        (Storage::OptimisedOut, history)
    }

    /// The variable's value at the start of each block where it is live.
    fn values_on_entry(&self, function: &Function, events: &[Event]) -> Vec<(Block, Value)> {
        let (layout, dfg) = (&function.layout, &function.dfg);
        let mut seen = FxHashSet::default();
        let firsts = events.iter().filter(|event| seen.insert(event.block));
        let reads = firsts.filter(|event| event.is_read);
        let mut pending: Vec<_> = reads.map(|read| (read.block, read.value)).collect();
        let mut live = Vec::new();
        while let Some((block, value)) = pending.pop() {
            let value = dfg.resolve_aliases(value);
            let parameter = match dfg.value_def(value) {
                // The emitter assigns without events.
                ValueDef::Result(inst, _) if layout.inst_block(inst) == Some(block) => continue,
                ValueDef::Param(owner, index) if owner == block => Some(index),
                _ => None,
            };
            live.push((block, value));
            for &(from, edge) in &self.predecessors[block] {
                let passed = parameter.map_or(Some(value), |index| {
                    edge.args(&dfg.value_lists).nth(index)?.as_value()
                });
                pending.extend(passed.filter(|_| seen.insert(from)).map(|it| (from, it)));
            }
        }
        live
    }
}

fn storage(dfg: &mut DataFlowGraph, value: Value) -> Storage {
    let definition = dfg.value_def(dfg.resolve_aliases(value)).inst();
    match definition.map(|inst| dfg.insts[inst]) {
        Some(InstructionData::UnaryImm { imm, .. }) => Storage::Constant(imm.bits() as u64),
        Some(InstructionData::UnaryIeee32 { imm, .. }) => Storage::Constant(imm.bits().into()),
        Some(InstructionData::UnaryIeee64 { imm, .. }) => Storage::Constant(imm.bits()),
        _ => Storage::Labelled(label(dfg, value)),
    }
}

/// Gives a value a label of its own, so that Cranelift tells where it is.
pub(super) fn label(dfg: &mut DataFlowGraph, value: Value) -> ValueLabel {
    let value = dfg.resolve_aliases(value);
    let (from, label) = (
        RelSourceLoc::default(),
        ValueLabel::from_u32(value.as_u32()),
    );
    let starts = ValueLabelAssignments::Starts(vec![ValueLabelStart { from, label }]);
    dfg.values_labels
        .get_or_insert_default()
        .insert(value, starts);
    label
}
