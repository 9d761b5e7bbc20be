//! Decides which calls are replaced by the callee's body, and which definitions are then needed.
//!
//! Callees are weighed before their callers. The copying is left to the import of each function,
//! on whatever thread optimises it.

use cranelift_codegen::entity::{EntitySet, SecondaryMap};
use cranelift_codegen::ir::{
    ArgumentPurpose, Block, Function, Inst, InstructionData, Opcode, Signature,
};
use cranelift_module::{FuncId, Linkage, ModuleDeclarations};
use rustc_hash::FxHashMap;

use super::{function_named, instructions};
use crate::hints::{Assume, Definition, Inlining};
use crate::import::{needs_own_frame, obstacle};
use crate::scalar::builtins::MAX_EXPANDED;

/// Sizes of a callee, in instructions that cost something, up to which it is inlined anywhere, in a
/// loop, and if that is its only use. `Preferred` doubles the first two.
const SMALL: u32 = 14;
const SMALL_IN_LOOP: u32 = 60;
const ONLY_CALL: u32 = 300;
/// The same for one that has no call and no loop. Its caller can then keep values in any register.
const SMALL_LEAF: u32 = 40;
/// What each constant argument adds to those.
const CONSTANT_BONUS: u32 = 4;
/// A caller stops growing here: register allocation is worse than linear.
const MAX_CALLER: u32 = 2500;
/// One that is about that large by itself, such as an interpreter, may grow by this fraction.
const GROWTH_DIVISOR: u32 = 4;
/// Limits that hold for `Always` too.
const MAX_FORCED_CALLER: u32 = 200_000;
const MAX_DEPTH: u32 = 48;
/// Cranelift never shares stack slots, so each inlined frame adds to the caller's.
const MAX_FRAME: u64 = 1024;

#[derive(Debug, Default)]
pub struct Plan {
    calls: FxHashMap<(FuncId, Inst), FuncId>,
    bodies: FxHashMap<FuncId, Definition>,
}

struct Call {
    inst: Inst,
    callee: FuncId,
    in_loop: bool,
    cold: bool,
    constants: u32,
}

#[derive(Default)]
struct Summary {
    /// These count what has been inlined so far.
    size: u32,
    frame: u64,
    depth: u32,
    has_loop: bool,
    has_call: bool,
    /// The size that it may grow to.
    max_size: u32,
    needs_own_frame: bool,
    /// Whether it is clear yet what is inlined into it.
    settled: bool,
    calls: Vec<Call>,
    /// The functions whose address it takes.
    addressed: Vec<FuncId>,
}

impl Plan {
    /// The definition that stands in for this call.
    pub fn body_for(&self, caller: FuncId, call: Inst) -> Option<&Definition> {
        self.calls
            .get(&(caller, call))
            .map(|callee| &self.bodies[callee])
    }

    /// Plans for `definitions` and drops those no longer needed. Without `freely`, only the
    /// functions that ask to be always inlined are.
    pub fn make(
        definitions: &mut Vec<Definition>,
        declarations: &ModuleDeclarations,
        freely: bool,
    ) -> Self {
        let mut planner = Planner {
            plan: Self::default(),
            summaries: definitions
                .iter()
                .map(|definition| summarise(&definition.function))
                .collect(),
            supported: vec![None; definitions.len()],
            positions: SecondaryMap::new(),
            references: SecondaryMap::new(),
            definitions,
            declarations,
            freely,
        };
        for (position, summary) in planner.summaries.iter().enumerate() {
            planner.positions[definitions[position].id] = Some(position);
            let called = summary.calls.iter().map(|call| &call.callee);
            called
                .chain(&summary.addressed)
                .for_each(|&id| planner.references[id] += 1);
        }
        for caller in planner.callees_first() {
            planner.choose_calls(caller);
        }
        let (compiled, inlined) = planner.needed();
        let mut plan = planner.plan;
        for definition in std::mem::take(definitions) {
            let id = definition.id;
            if !inlined.contains(id) {
                definitions.extend(compiled.contains(id).then_some(definition));
                continue;
            }
            definitions.extend(compiled.contains(id).then(|| definition.clone()));
            plan.bodies.insert(id, definition);
        }
        plan
    }
}

fn summarise(function: &Function) -> Summary {
    let (dfg, layout) = (&function.dfg, &function.layout);
    let mut summary = Summary {
        frame: function
            .sized_stack_slots
            .values()
            .map(|slot| u64::from(slot.size))
            .sum(),
        needs_own_frame: needs_own_frame(function),
        ..Summary::default()
    };
    let opcode_of = |value| {
        dfg.value_def(dfg.resolve_aliases(value))
            .inst()
            .map(|inst| dfg.insts[inst].opcode())
    };
    let named = |reference| function_named(function, &dfg.ext_funcs[reference].name);
    // How many calls come before each block. Those between a branch and an earlier target are
    // taken to be in a loop.
    let mut calls_before = SecondaryMap::<Block, Option<usize>>::new();
    let mut loops = Vec::new();
    for inst in instructions(function) {
        let block = layout
            .inst_block(inst)
            .expect("the instruction is laid out");
        calls_before[block].get_or_insert(summary.calls.len());
        let data = &dfg.insts[inst];
        summary.has_call |=
            data.opcode().is_call() && !matches!(data, InstructionData::Call { .. });
        for target in data.branch_destination(&dfg.jump_tables, &dfg.exception_tables) {
            loops.extend(
                calls_before[target.block(&dfg.value_lists)]
                    .map(|first| first..summary.calls.len()),
            );
        }
        summary.size += match *data {
            InstructionData::Load { arg: address, .. }
            | InstructionData::Store {
                args: [_, address], ..
            } => u32::from(opcode_of(address) != Some(Opcode::StackAddr)),
            InstructionData::Call {
                opcode: Opcode::Call,
                func_ref,
                ..
            } => {
                let args = dfg.inst_args(inst);
                let constants = args
                    .iter()
                    .filter(|&&arg| opcode_of(arg) == Some(Opcode::Iconst));
                let (constants, cold) = (constants.count() as u32, layout.is_cold(block));
                summary.calls.extend(named(func_ref).map(|callee| Call {
                    inst,
                    callee,
                    in_loop: false,
                    cold,
                    constants,
                }));
                2 + args.len() as u32
            }
            InstructionData::Call { func_ref, .. }
            | InstructionData::TryCall { func_ref, .. }
            | InstructionData::FuncAddr { func_ref, .. } => {
                summary.addressed.extend(named(func_ref));
                1
            }
            _ => {
                use Opcode::*;
                let is_free = matches!(
                    data.opcode(),
                    Iconst
                        | F32const
                        | F64const
                        | StackAddr
                        | Jump
                        | Return
                        | Ireduce
                        | Uextend
                        | Sextend
                        | Bitcast
                        | Icmp
                );
                u32::from(!is_free)
            }
        };
    }
    summary.max_size = MAX_CALLER.max(summary.size + summary.size / GROWTH_DIVISOR);
    summary.has_loop = !loops.is_empty();
    loops.sort_unstable_by_key(|span| span.start);
    let mut marked = 0;
    for span in loops {
        for position in marked.max(span.start)..span.end {
            summary.calls[position].in_loop = true;
        }
        marked = marked.max(span.end);
    }
    summary
}

/// Whether a call through `called` passes and receives exactly what `defined` declares.
fn fits(called: &Signature, defined: &Signature) -> bool {
    let is_ordinary = |purpose| match purpose {
        ArgumentPurpose::StructArgument(size) => (1..=MAX_EXPANDED).contains(&size.into()),
        purpose => purpose != ArgumentPurpose::VMContext,
    };
    called == defined
        && defined
            .params
            .iter()
            .all(|param| is_ordinary(param.purpose))
}

struct Planner<'a> {
    plan: Plan,
    definitions: &'a [Definition],
    declarations: &'a ModuleDeclarations,
    freely: bool,
    /// These two run parallel to `definitions`.
    summaries: Vec<Summary>,
    supported: Vec<Option<bool>>,
    positions: SecondaryMap<FuncId, Option<usize>>,
    references: SecondaryMap<FuncId, u32>,
}

impl Planner<'_> {
    fn linkage(&self, position: usize) -> Linkage {
        self.declarations
            .get_function_decl(self.definitions[position].id)
            .linkage
    }

    fn is_supported(&mut self, position: usize) -> bool {
        *self.supported[position]
            .get_or_insert_with(|| obstacle(&self.definitions[position]).is_none())
    }

    /// The positions of all definitions, each after those it calls unless they call it back.
    fn callees_first(&self) -> Vec<usize> {
        let mut order = Vec::new();
        let mut seen = vec![false; self.summaries.len()];
        let mut stack: Vec<(usize, bool)> = (0..seen.len())
            .rev()
            .map(|position| (position, false))
            .collect();
        while let Some((position, finished)) = stack.pop() {
            if finished {
                order.push(position);
            } else if !std::mem::replace(&mut seen[position], true) {
                stack.push((position, true));
                let callees = self.summaries[position]
                    .calls
                    .iter()
                    .filter_map(|call| self.positions[call.callee]);
                stack.extend(callees.map(|callee| (callee, false)));
            }
        }
        order
    }

    fn choose_calls(&mut self, caller: usize) {
        let calls = std::mem::take(&mut self.summaries[caller].calls);
        // Calls in loops get the first share of the caller's room.
        let (hot, others): (Vec<&Call>, Vec<&Call>) = calls.iter().partition(|call| call.in_loop);
        for call in hot.into_iter().chain(others) {
            let Some(callee) = self.positions[call.callee] else {
                continue;
            };
            if self.is_worthwhile(caller, callee, call) && self.is_possible(caller, callee, call) {
                let Summary {
                    size,
                    frame,
                    depth,
                    has_loop,
                    ..
                } = self.summaries[callee];
                let summary = &mut self.summaries[caller];
                summary.size += size;
                summary.frame += frame;
                summary.depth = summary.depth.max(depth + 1);
                summary.has_loop |= has_loop;
                self.plan
                    .calls
                    .insert((self.definitions[caller].id, call.inst), call.callee);
            }
        }
        let id = self.definitions[caller].id;
        self.summaries[caller].has_call |= calls.iter().any(|call| {
            let inlined = self.plan.calls.get(&(id, call.inst));
            let body = inlined.and_then(|&callee| self.positions[callee]);
            body.is_none_or(|callee| self.summaries[callee].has_call)
        });
        self.summaries[caller].calls = calls;
        self.summaries[caller].settled = true;
    }

    fn is_worthwhile(&self, caller: usize, callee: usize, call: &Call) -> bool {
        let (hints, summary) = (&self.definitions[callee].hints, &self.summaries[callee]);
        let grown = self.summaries[caller].size + summary.size;
        let generosity = match hints.inlining {
            Inlining::Never => return false,
            Inlining::Always => return grown <= MAX_FORCED_CALLER,
            Inlining::Auto => 1,
            Inlining::Preferred => 2,
        };
        let is_tiny = summary.size <= SMALL / 2;
        // Only `restrict` survives, and the other promises matter more to a loop than the call does.
        let loses_hints = summary.has_loop && hints.pointers.iter().any(|hint| !hint.1.exclusive);
        let limit = if call.cold {
            SMALL / 2
        } else if hints.removable && self.references[call.callee] == 1 {
            ONLY_CALL
        } else {
            let small = if call.in_loop { SMALL_IN_LOOP } else { SMALL };
            let is_leaf = !summary.has_call && !summary.has_loop;
            (small * generosity).max(SMALL_LEAF * u32::from(is_leaf))
                + call.constants * CONSTANT_BONUS
        };
        self.freely
            && summary.size <= limit
            && summary.frame <= MAX_FRAME
            && !loses_hints
            && grown
                <= if is_tiny {
                    MAX_FORCED_CALLER
                } else {
                    self.summaries[caller].max_size
                }
    }

    fn is_possible(&mut self, caller: usize, callee: usize, call: &Call) -> bool {
        let (outer, inner) = (&self.definitions[caller], &self.definitions[callee]);
        let dfg = &outer.function.dfg;
        let called = dfg
            .call_signature(call.inst)
            .expect("a call has a signature");
        let summary = &self.summaries[callee];
        summary.settled
            && summary.depth < MAX_DEPTH
            && self.linkage(callee) != Linkage::Preemptible
            && !summary.needs_own_frame
            && (inner.hints.features.iter()).all(|name| outer.hints.features.contains(name))
            && dfg.user_stack_map_entries(call.inst).is_none()
            // The graph has one set of floating-point freedoms: the caller's.
            && (inner.hints.assumptions()).contains(outer.hints.assumptions() & Assume::FAST_MATH)
            && fits(&dfg.signatures[called], &inner.function.signature)
            && self.is_supported(callee)
            && self.is_supported(caller)
    }

    /// The functions that must be compiled, and those that are inlined into them.
    fn needed(&self) -> (EntitySet<FuncId>, EntitySet<FuncId>) {
        let (mut compiled, mut inlined) = (EntitySet::new(), EntitySet::new());
        let roots = self
            .definitions
            .iter()
            .filter(|definition| !definition.hints.removable);
        let mut waiting: Vec<(FuncId, bool)> = roots.map(|root| (root.id, false)).collect();
        while let Some((id, is_inlined)) = waiting.pop() {
            let Some(position) = self.positions[id] else {
                continue;
            };
            // The body of an import is here only to be inlined.
            let is_new = match is_inlined {
                true => inlined.insert(id),
                false => self.linkage(position).is_definable() && compiled.insert(id),
            };
            if is_new {
                let summary = &self.summaries[position];
                let is_planned = |call: &Call| self.plan.calls.contains_key(&(id, call.inst));
                waiting.extend(
                    summary
                        .calls
                        .iter()
                        .map(|call| (call.callee, is_planned(call))),
                );
                waiting.extend(summary.addressed.iter().map(|&other| (other, false)));
            }
        }
        (compiled, inlined)
    }
}
