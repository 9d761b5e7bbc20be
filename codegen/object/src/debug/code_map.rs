//! Which machine code came from which CLIF instruction, and where the stack slots ended up.

use std::ops::Range;

use cranelift_codegen::CompiledCode;
use cranelift_codegen::entity::{EntityRef, SecondaryMap};
use cranelift_codegen::ir::{Function, Inst, RelSourceLoc, SourceLoc, StackSlot};
use forklift_optimise::release::source_locations;

/// On both targets, the frame pointer and the return address lie just below the caller's stack.
const FRAME_RECORD_SIZE: i64 = 16;

/// A run of machine code that came from one instruction.
#[derive(Clone)]
pub(super) struct Run {
    pub start: u32,
    pub instruction: u32,
    pub location: SourceLoc,
}

#[derive(Clone, Default)]
pub(crate) struct CodeMap {
    /// In order of address. Each lasts until the next.
    pub(super) runs: Vec<Run>,
    /// Offsets from the canonical frame address.
    slots: Vec<i64>,
}

impl CodeMap {
    pub(super) fn slot_offset(&self, slot: StackSlot) -> Option<i64> {
        self.slots.get(slot.index()).copied()
    }

    /// Where in `size` bytes of code each of the given ranges of instructions lies.
    pub(super) fn code_of(&self, size: u32, ranges: &[Range<usize>]) -> Vec<Vec<Range<u32>>> {
        let ends = self.runs.iter().skip(1).map(|run| run.start).chain([size]);
        let mut runs: Vec<_> = self.runs.iter().zip(ends).collect();
        runs.sort_by_key(|(run, _)| run.instruction);
        let first_from = |at| runs.partition_point(|(run, _)| (run.instruction as usize) < at);

        let code_of = |range: &Range<usize>| {
            let inside = runs.get(first_from(range.start)..first_from(range.end));
            let inside = inside.unwrap_or_default().iter();
            let mut code: Vec<_> = inside.map(|&(run, end)| run.start..end).collect();
            code.sort_by_key(|piece| piece.start);
            code.dedup_by(|next, joined| {
                let adjacent = joined.end == next.start;
                if adjacent {
                    joined.end = next.end;
                }
                adjacent
            });
            code
        };
        ranges.iter().map(code_of).collect()
    }
}

/// A function's real source locations, while each instruction bears its own number instead.
/// Source locations are all that Cranelift carries through to machine code.
pub(crate) struct Numbering {
    base: SourceLoc,
    locations: SecondaryMap<Inst, RelSourceLoc>,
    slot_count: usize,
}

impl Numbering {
    pub(crate) fn apply(function: &mut Function) -> Self {
        let base = function.params.ensure_base_srcloc(SourceLoc::new(0));
        let locations = std::mem::take(&mut function.srclocs);
        for number in 0..function.dfg.num_insts() {
            function.srclocs[Inst::new(number)] = RelSourceLoc::new(number as u32);
        }
        Self {
            base,
            locations,
            slot_count: function.sized_stack_slots.len(),
        }
    }

    pub(crate) fn map(self, code: &CompiledCode) -> CodeMap {
        let numbered = source_locations(code).filter(|(_, number)| !number.is_default());
        let runs = numbered.map(|(start, number)| {
            let instruction = number.bits().wrapping_sub(self.base.bits());
            Run {
                start,
                instruction,
                location: self.locations[Inst::from_u32(instruction)].expand(self.base),
            }
        });
        let slots = code.buffer.frame_layout().into_iter().flat_map(|frame| {
            let bottom = -i64::from(frame.frame_to_fp_offset) - FRAME_RECORD_SIZE;
            let slots = (0..self.slot_count).map(StackSlot::new);
            slots.map(move |slot| bottom + i64::from(frame.stackslots[slot].offset))
        });
        CodeMap {
            runs: runs.collect(),
            slots: slots.collect(),
        }
    }
}
