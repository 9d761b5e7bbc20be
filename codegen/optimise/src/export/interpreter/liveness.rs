//! Which integers of a finished function are live across calls, and which uses may follow one.

use std::ops::RangeInclusive;

use cranelift_codegen::entity::SecondaryMap;
use cranelift_codegen::ir::{Block, Function, Inst, Value, ValueDef};
use smallvec::SmallVec;

use super::is_constant;

/// How many blocks may be visited for each instruction, on average.
const VISITS_PER_INSTRUCTION: usize = 32;

/// A value that is live across calls.
pub struct Crossing {
    pub value: Value,
    pub calls: usize,
    /// The first and the last point at which it is live, in the order of the layout.
    pub span: RangeInclusive<Point>,
    /// The uses that a call may come before, in runs that no call and no branch divides.
    pub late_uses: Vec<SmallVec<[Inst; 2]>>,
}

pub struct Liveness {
    pub calls: usize,
    pub crossings: Vec<Crossing>,
}

/// A block's position, and how many of its calls have returned.
pub type Point = (usize, usize);

#[derive(Clone, Default)]
struct Summary {
    calls: usize,
    predecessors: SmallVec<[usize; 2]>,
    successors: SmallVec<[usize; 2]>,
    /// The last value that was found to be live on entry, live on exit, and to follow a call on entry.
    live_in: Option<Value>,
    live_out: Option<Value>,
    late: Option<Value>,
}

impl Liveness {
    /// `None` if it would take too long.
    pub fn new(function: &Function) -> Option<Self> {
        let (dfg, layout) = (&function.dfg, &function.layout);
        let mut positions = SecondaryMap::<Block, usize>::new();
        let mut blocks = Vec::new();
        for block in layout.blocks() {
            positions[block] = blocks.len();
            blocks.push(Summary::default());
        }
        let mut after = SecondaryMap::<Inst, Point>::new();
        let mut uses = SecondaryMap::<Value, SmallVec<[(Point, Inst); 2]>>::new();
        for (at, block) in layout.blocks().enumerate() {
            for inst in layout.block_insts(block) {
                let point = (at, blocks[at].calls);
                dfg.inst_values(inst)
                    .for_each(|value| uses[value].push((point, inst)));
                blocks[at].calls += usize::from(dfg.insts[inst].opcode().is_call());
                after[inst] = (at, blocks[at].calls);
                for edge in
                    dfg.insts[inst].branch_destination(&dfg.jump_tables, &dfg.exception_tables)
                {
                    let target = positions[edge.block(&dfg.value_lists)];
                    blocks[at].successors.push(target);
                    blocks[target].predecessors.push(at);
                }
            }
        }

        let mut budget = VISITS_PER_INSTRUCTION * dfg.num_insts();
        let mut crossings = Vec::new();
        for (value, uses) in uses.iter().filter(|(_, uses)| !uses.is_empty()) {
            let definition = match dfg.value_def(value) {
                ValueDef::Param(block, _) => (positions[block], 0),
                definition => after[definition.unwrap_inst()],
            };
            let ty = dfg.value_type(value);
            let is_local = uses.iter().all(|&(point, _)| point == definition);
            if !is_local && ty.is_int() && ty.bits() <= 64 && !is_constant(function, value) {
                let live = live_blocks(&mut blocks, value, definition.0, uses);
                budget = budget.checked_sub(live.len())?;
                crossings.extend(crossing(&mut blocks, value, definition, &live, uses));
            }
        }
        let calls = blocks.iter().map(|block| block.calls).sum();
        Some(Self { calls, crossings })
    }
}

/// The block `home` that defines `value`, and those that it is live on entry to.
fn live_blocks(
    blocks: &mut [Summary],
    value: Value,
    home: usize,
    uses: &[(Point, Inst)],
) -> Vec<usize> {
    let mut live = vec![home];
    let mut waiting: Vec<usize> = uses.iter().map(|&((block, _), _)| block).collect();
    while let Some(at) = waiting.pop() {
        if at != home && blocks[at].live_in.replace(value) != Some(value) {
            live.push(at);
            for index in 0..blocks[at].predecessors.len() {
                let earlier = blocks[at].predecessors[index];
                blocks[earlier].live_out = Some(value);
                waiting.push(earlier);
            }
        }
    }
    live
}

fn crossing(
    blocks: &mut [Summary],
    value: Value,
    (home, calls_before): Point,
    live: &[usize],
    uses: &[(Point, Inst)],
) -> Option<Crossing> {
    let first = |at: usize| if at == home { calls_before } else { 0 };
    let (mut calls, mut waiting) = (0, Vec::new());
    for &at in live
        .iter()
        .filter(|&&at| blocks[at].live_out == Some(value))
    {
        calls += blocks[at].calls - first(at);
        waiting.extend((blocks[at].calls > first(at)).then_some(at));
    }
    while let Some(at) = waiting.pop() {
        for index in 0..blocks[at].successors.len() {
            let next = blocks[at].successors[index];
            let is_live = blocks[next].live_in == Some(value);
            if is_live && blocks[next].late.replace(value) != Some(value) {
                waiting.push(next);
            }
        }
    }
    let mut late_uses = Vec::new();
    for run in uses.chunk_by(|a, b| a.0 == b.0) {
        let (at, returned) = run[0].0;
        if returned > first(at) || blocks[at].late == Some(value) {
            late_uses.push(run.iter().map(|&(_, inst)| inst).collect());
        }
    }
    let (&top, &bottom) = live.iter().min().zip(live.iter().max())?;
    let end = match blocks[bottom].live_out == Some(value) {
        true => (bottom, blocks[bottom].calls),
        false => uses.last()?.0,
    };
    (!late_uses.is_empty()).then_some(Crossing {
        value,
        calls,
        span: (top, first(top))..=end,
        late_uses,
    })
}
