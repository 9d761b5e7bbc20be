//! Which machine code came from which CLIF instruction, and where slots and values ended up.

use std::ops::Range;

use cranelift_codegen::entity::{EntityRef, SecondaryMap};
use cranelift_codegen::gimli::Register;
use cranelift_codegen::ir::{
    Function, Inst, RelSourceLoc, SourceLoc, StackSlot, StackSlotKey, ValueLabel,
};
use cranelift_codegen::isa::TargetIsa;
use cranelift_codegen::{CompiledCode, LabelValueLoc, ValueLocRange};
use forklift_optimise::release::source_locations;
use rustc_hash::FxHashMap;
use target_lexicon::Architecture;

/// On both targets, the frame pointer and the return address lie just below the caller's stack.
const FRAME_RECORD_SIZE: i64 = 16;

/// A run of machine code that came from one instruction.
#[derive(Clone)]
pub(super) struct Run {
    pub start: u32,
    pub instruction: u32,
    pub location: SourceLoc,
}

/// What holds a value.
#[derive(Clone, Copy)]
pub(super) enum Holder {
    Register(Register),
    /// The memory at this offset from the canonical frame address.
    Frame(i64),
}

type Holders = FxHashMap<ValueLabel, Vec<(Range<u32>, Holder)>>;

#[derive(Clone, Default)]
pub(crate) struct CodeMap {
    /// In order of address. Each lasts until the next.
    pub(super) runs: Vec<Run>,
    /// The bytes of each run, in order of instruction.
    pieces: Vec<(u32, Range<u32>)>,
    /// Offsets from the canonical frame address.
    slots: SecondaryMap<StackSlot, Option<i64>>,
    holders: Holders,
}

impl CodeMap {
    /// For code of which only the source locations are known.
    pub(crate) fn of_lines(lines: &[(u32, SourceLoc)]) -> Self {
        let run = |&(start, location)| Run {
            start,
            instruction: 0,
            location,
        };
        Self {
            runs: lines.iter().map(run).collect(),
            ..Self::default()
        }
    }

    pub(super) fn slot_offset(&self, slot: StackSlot) -> Option<i64> {
        self.slots[slot]
    }

    /// Follows code that has been moved, but not reordered.
    pub(crate) fn translate(&mut self, translate: impl Fn(u32) -> u32) {
        for run in &mut self.runs {
            run.start = translate(run.start);
        }
        let held = self.holders.values_mut().flatten().map(|it| &mut it.0);
        for range in self.pieces.iter_mut().map(|it| &mut it.1).chain(held) {
            *range = translate(range.start)..translate(range.end);
        }
        self.pieces.retain(|(_, bytes)| !bytes.is_empty());
        for ranges in self.holders.values_mut() {
            ranges.retain(|(bytes, _)| !bytes.is_empty());
        }
    }

    /// The parts of the code in which a labelled value is live.
    pub(super) fn holders(&self, label: ValueLabel) -> &[(Range<u32>, Holder)] {
        self.holders.get(&label).map_or(&[], Vec::as_slice)
    }

    /// The parts of the code that came from `instructions`, in order. The prologue counts as the
    /// first instruction.
    pub(super) fn code_of(&self, instructions: &Range<usize>) -> Vec<Range<u32>> {
        let first_from = |at| (self.pieces).partition_point(|piece| (piece.0 as usize) < at);
        let inside =
            (self.pieces).get(first_from(instructions.start)..first_from(instructions.end));
        let inside = inside.unwrap_or_default().iter();
        let mut code: Vec<_> = inside.map(|(_, bytes)| bytes.clone()).collect();
        code.sort_by_key(|piece| piece.start);
        code.dedup_by(|next, joined| {
            let adjacent = joined.end == next.start;
            if adjacent {
                joined.end = next.end;
            }
            adjacent
        });
        code
    }
}

/// What must be noted of a function before it is optimised, as descriptions refer to it so.
pub(crate) struct Original {
    /// The first instruction at each source location.
    instructions: FxHashMap<SourceLoc, u32>,
}

impl Original {
    /// Also gives each stack slot its own number as its key, which it keeps.
    pub(crate) fn note(function: &mut Function) -> Self {
        for (slot, data) in function.sized_stack_slots.iter_mut() {
            data.key = Some(StackSlotKey::new(slot.as_u32().into()));
        }
        let numbers = (0..function.dfg.num_insts() as u32).rev();
        let located = numbers.map(|number| (function.srcloc(Inst::from_u32(number)), number));
        let located = located.filter(|(location, _)| !location.is_default());
        let instructions = located.collect();
        Self { instructions }
    }
}

/// A function's real source locations, while each instruction bears its own number instead.
/// Source locations are all that Cranelift carries through to machine code.
pub(crate) struct Numbering {
    base: SourceLoc,
    locations: SecondaryMap<Inst, RelSourceLoc>,
    /// If the optimiser has made the instructions anew.
    original: Option<Original>,
}

impl Numbering {
    pub(crate) fn apply(function: &mut Function, original: Option<Original>) -> Self {
        let base = function.params.ensure_base_srcloc(SourceLoc::new(0));
        let locations = std::mem::take(&mut function.srclocs);
        for number in 0..function.dfg.num_insts() {
            function.srclocs[Inst::new(number)] = RelSourceLoc::new(number as u32);
        }
        Self {
            base,
            locations,
            original,
        }
    }

    pub(crate) fn map(self, code: &CompiledCode, isa: &dyn TargetIsa) -> CodeMap {
        let runs = self.runs(code);
        CodeMap {
            pieces: pieces(&runs, code.code_buffer().len() as u32),
            runs,
            slots: self.slots(code),
            holders: holders(code, isa),
        }
    }

    fn runs(&self, code: &CompiledCode) -> Vec<Run> {
        let mut instruction = 0;
        let numbered = source_locations(code).filter(|(_, number)| !number.is_default());
        let runs = numbered.map(|(start, number)| {
            let number = number.bits().wrapping_sub(self.base.bits());
            let location = self.locations[Inst::from_u32(number)].expand(self.base);
            instruction = match &self.original {
                // Inlined code counts as part of what came before it.
                Some(original) => *original.instructions.get(&location).unwrap_or(&instruction),
                None => number,
            };
            Run {
                start,
                instruction,
                location,
            }
        });
        runs.collect()
    }

    fn slots(&self, code: &CompiledCode) -> SecondaryMap<StackSlot, Option<i64>> {
        let mut offsets = SecondaryMap::new();
        let Some(frame) = code.buffer.frame_layout() else {
            return offsets;
        };
        let bottom = -i64::from(frame.frame_to_fp_offset) - FRAME_RECORD_SIZE;
        for (slot, placed) in frame.stackslots.iter() {
            let slot = match self.original {
                Some(_) => placed.key.map(|key| StackSlot::new(key.bits() as usize)),
                None => Some(slot),
            };
            if let Some(slot) = slot {
                offsets[slot] = Some(bottom + i64::from(placed.offset));
            }
        }
        offsets
    }
}

fn pieces(runs: &[Run], size: u32) -> Vec<(u32, Range<u32>)> {
    let starts = runs.iter().map(|run| (run.instruction, run.start));
    let ends = runs.iter().map(|run| run.start).chain([size]);
    let pieces = [(0, 0)].into_iter().chain(starts).zip(ends);
    let pieces = pieces.map(|((instruction, start), end)| (instruction, start..end));
    let mut pieces: Vec<_> = pieces.filter(|(_, bytes)| !bytes.is_empty()).collect();
    pieces.sort_by_key(|&(instruction, _)| instruction);
    pieces
}

fn holders(code: &CompiledCode, isa: &dyn TargetIsa) -> Holders {
    let returns: Vec<u32> = code.buffer.call_sites().map(|call| call.ret_addr).collect();
    let held = |range: &ValueLocRange| {
        let (holder, end) = match range.loc {
            LabelValueLoc::CFAOffset(offset) => (Holder::Frame(offset), range.end),
            LabelValueLoc::Reg(register) => {
                let register = Register(isa.map_regalloc_reg_to_dwarf(register).ok()?);
                // Cranelift lets an argument's range run past its call, which overwrites it. A
                // debugger looks at a caller just before the return address.
                let next = returns.get(returns.partition_point(|&at| at <= range.start));
                let lost = next.filter(|_| !is_callee_saved(register, isa));
                let end = lost.map_or(range.end, |at| range.end.min(at - 1));
                (Holder::Register(register), end)
            }
        };
        (range.start < end).then_some((range.start..end, holder))
    };
    let labels = code.value_labels_ranges.iter();
    labels
        .map(|(&label, ranges)| (label, ranges.iter().filter_map(held).collect()))
        .collect()
}

fn is_callee_saved(register: Register, isa: &dyn TargetIsa) -> bool {
    match isa.triple().architecture {
        // rbx, rbp, and r12 to r15.
        Architecture::X86_64 => matches!(register.0, 3 | 6 | 12..=15),
        // x19 to x29, and v8 to v15.
        _ => matches!(register.0, 19..=29 | 72..=79),
    }
}
