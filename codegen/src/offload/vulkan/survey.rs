//! Finding what a kernel does, from the hooks and routines that it can reach.

use cranelift_codegen::ir::{Function, Inst, InstructionData, Opcode, ValueDef};
use cranelift_module::FuncId;
use rustc_hash::{FxHashMap, FxHashSet};

use super::names::{callee, hook_named, instructions};
use super::source::Source;
use super::spinning::spins;
use crate::offload::Hook;

#[derive(Default)]
pub struct Survey {
    pub hooks: FxHashSet<Hook>,
    /// The functions that it calls and that have no definition, hooks included.
    pub imports: Vec<FuncId>,
    pub calls_pointers: bool,
    /// A `parallel` has a clause that may make its team smaller than a work-group.
    pub sizes_teams: bool,
    /// `teams` has `num_teams`.
    pub sizes_league: bool,
    /// The constants that `num_threads` is given.
    pub thread_counts: Vec<u32>,
    /// It calls the routines for locks, or has a loop that [waits](super::spinning) for a thread.
    pub uses_locks: bool,
    /// The program's own code asks for a thread's number or a team's size.
    pub asks_about_threads: bool,
    /// How many `parallel` constructs lie in no other.
    pub forks: usize,
    /// The loops around them that the lowering did not make.
    loops: isize,
    /// Outside parallel regions, it does more than compute with its arguments.
    has_serial_effects: bool,
    kernel_has_locals: bool,
    has_atomics: bool,
}

impl Survey {
    pub fn of(source: &Source, kernel: FuncId, bodies: &FxHashSet<FuncId>) -> Self {
        let functions = source.definitions.iter().map(|it| (it.id, &it.function));
        let functions: FxHashMap<FuncId, &Function> = functions.collect();
        let (mut survey, mut seen) = (Self::default(), FxHashSet::default());
        let mut work = vec![(kernel, true)];
        while let Some((id, is_serial)) = work.pop() {
            let is_serial = is_serial && !bodies.contains(&id);
            let Some(function) = functions.get(&id) else {
                survey.note_import(source.name(id), id, is_serial);
                continue;
            };
            if !seen.insert((id, is_serial)) {
                // What it holds would have to be counted again.
                survey.has_serial_effects |= is_serial;
                continue;
            }
            survey.uses_locks |= spins(function);
            if is_serial {
                survey.loops += count_back_edges(function) as isize;
            }
            for inst in instructions(function) {
                let opcode = function.dfg.insts[inst].opcode();
                let is_opaque = opcode.is_call() && callee(function, inst).is_none();
                // A local that is only declared there must still be one for the whole team.
                let has_memory =
                    opcode.can_load() || opcode.can_store() || opcode == Opcode::StackAddr;
                survey.has_serial_effects |= is_serial && (has_memory || is_opaque);
                survey.kernel_has_locals |= id == kernel && opcode == Opcode::StackAddr;
                survey.has_atomics |= matches!(
                    opcode,
                    Opcode::AtomicRmw | Opcode::AtomicCas | Opcode::AtomicStore
                );
                if let Some(callee) = callee(function, inst) {
                    if let Some(hook) = hook_named(source.name(callee)) {
                        survey.note_hook(hook, function, inst, is_serial);
                    }
                    work.push((callee, is_serial));
                } else if opcode == Opcode::CallIndirect {
                    survey.calls_pointers = true;
                    work.extend(
                        source
                            .addressed_functions()
                            .into_iter()
                            .map(|it| (it, is_serial)),
                    );
                }
            }
        }
        survey
    }

    pub fn has(&self, hook: Hook) -> bool {
        self.hooks.contains(&hook)
    }

    /// Whether every thread may run the code around its one `parallel` for itself, as nothing
    /// could tell. That saves handing work from a team's first thread to the others.
    pub fn is_serial_code_repeatable(&self) -> bool {
        !self.has_serial_effects && self.forks == 1 && self.loops <= 0
    }

    /// Whether teams may talk through a private variable of the region. Each work-group has a copy
    /// of its own, which a program without atomics cannot tell from one that all share.
    pub fn teams_may_share_locals(&self) -> bool {
        self.kernel_has_locals && self.has_atomics
    }

    fn note_import(&mut self, name: &str, id: FuncId, is_serial: bool) {
        if !self.imports.contains(&id) {
            self.imports.push(id);
        }
        let routine = name.strip_prefix("omp_").unwrap_or_default();
        self.uses_locks |= routine.ends_with("_lock");
        self.sizes_teams |= matches!(routine, "set_num_threads" | "set_max_active_levels");
        self.asks_about_threads |= matches!(routine, "get_thread_num" | "get_num_threads");
        let is_query = matches!(routine, "get_max_threads" | "is_initial_device");
        self.has_serial_effects |= is_serial && !is_query && hook_named(name).is_none();
    }

    fn note_hook(&mut self, hook: Hook, function: &Function, call: Inst, is_serial: bool) {
        self.hooks.insert(hook);
        let constant = |index: usize| {
            let dfg = &function.dfg;
            let argument = dfg.resolve_aliases(*dfg.inst_args(call).get(index)?);
            match dfg.value_def(argument) {
                ValueDef::Result(inst, _) => match dfg.insts[inst] {
                    InstructionData::UnaryImm { imm, .. } => Some(imm.bits() as u32),
                    _ => None,
                },
                _ => None,
            }
        };
        match hook {
            Hook::Fork if is_serial => {
                self.forks += 1;
                self.sizes_teams |= (constant(0), constant(1)) != (Some(0), Some(1));
                self.thread_counts
                    .extend(constant(0).filter(|&it| it as i32 > 0));
            }
            Hook::Limit => self.sizes_teams = true,
            Hook::League => {
                self.sizes_league |= constant(0) != Some(0);
                self.loops -= 1;
            }
            Hook::CombinedLoop if is_serial => self.loops -= 1,
            Hook::Combine(..) | Hook::Turns(_) => self.has_serial_effects |= is_serial,
            _ => {}
        }
    }
}

/// Every loop has at least one branch that goes back in the layout.
fn count_back_edges(function: &Function) -> usize {
    let (mut passed, mut count) = (FxHashSet::default(), 0);
    for block in function.layout.blocks() {
        passed.insert(block);
        count += function
            .block_successors(block)
            .filter(|it| passed.contains(it))
            .count();
    }
    count
}
