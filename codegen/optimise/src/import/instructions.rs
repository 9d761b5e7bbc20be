//! The instructions that neither call nor branch.

use cranelift_codegen::ir::types::{I8, I16, I32, I64, INVALID};
use cranelift_codegen::ir::{self, Inst, InstructionData, MemFlagsData, Opcode};

use super::Importer;
use crate::graph::{Flags, Id, Ids, Memory, Op, Scope, SideEffect};
use crate::hints::{Access, Assume, ValueFlags};
use crate::release;

impl Importer<'_, '_> {
    pub(super) fn instruction(&mut self, inst: Inst) {
        let dfg = &self.function.dfg;
        let args: Ids = (dfg.inst_args(inst).iter().map(|&arg| self.value(arg))).collect();
        self.shared.graph.location = self.function.srcloc(inst);
        match dfg.insts[inst] {
            data if data.opcode().is_terminator() => self.exit(inst, args),
            InstructionData::Call { .. } | InstructionData::CallIndirect { .. } => {
                self.call(inst, args);
            }
            InstructionData::CondTrap { opcode, code, .. } => {
                self.trap_if(args[0], opcode == Opcode::Trapnz, code);
            }
            InstructionData::Store { opcode, offset, .. } => {
                let address = self.graph().add_imm(args[1], offset.into());
                let value = match narrow_access(opcode) {
                    Some((ty, _)) => self.graph().resize(Opcode::Uextend, ty, args[0]),
                    None => args[0],
                };
                self.append(Op::Store(self.memory(inst)), INVALID, &[address, value]);
            }
            data if data.opcode() == Opcode::Nop => {}
            data if self.is_strict() && uses_float_environment(data.opcode()) => {
                self.other(inst, &args, SideEffect::Traps);
            }
            data => match self.single_result(inst, &args) {
                Some(node) => self.define(dfg.first_result(inst), node),
                None => self.other(inst, &args, side_effect(data.opcode())),
            },
        }
    }

    /// The node of an instruction that the passes understand and that has one result.
    fn single_result(&mut self, inst: Inst, args: &[Id]) -> Option<Id> {
        use InstructionData as Data;
        use Opcode::*;
        let dfg = &self.function.dfg;
        let &[result] = dfg.inst_results(inst) else {
            return None;
        };
        let ty = dfg.value_type(result);
        let graph = &mut self.shared.graph;
        let op = match dfg.insts[inst] {
            Data::UnaryImm { imm, .. } => return Some(graph.constant(ty, imm.bits())),
            Data::UnaryIeee16 { imm, .. } => return Some(graph.constant(ty, imm.bits().into())),
            Data::UnaryIeee32 { imm, .. } => return Some(graph.constant(ty, imm.bits().into())),
            Data::UnaryIeee64 { imm, .. } => return Some(graph.constant(ty, imm.bits() as i64)),
            Data::UnaryConst {
                constant_handle, ..
            } => {
                return Some(graph.vector_constant(ty, dfg.constants.get(constant_handle).clone()));
            }
            Data::UnaryGlobalValue { global_value, .. } => return Some(self.symbol(global_value)),
            Data::StackAddr {
                stack_slot, offset, ..
            } => return Some(self.slot_address(stack_slot, offset.into())),
            Data::FuncAddr { func_ref, .. } => Op::Function(self.function_ref(func_ref)),
            Data::Load { opcode, offset, .. } if opcode == Load || !ty.is_vector() => {
                let address = graph.add_imm(args[0], offset.into());
                let narrow = narrow_access(opcode);
                let loaded_type = narrow.map_or(ty, |(narrow, _)| narrow);
                let loaded = self.append(Op::Load(self.memory(inst)), loaded_type, &[address]);
                let extend = |(_, extension)| self.graph().resize(extension, ty, loaded);
                return Some(narrow.map_or(loaded, extend));
            }
            Data::IntCompare { cond, .. } => Op::Icmp(cond),
            Data::FloatCompare { cond, .. } => Op::Fcmp(cond),
            Data::BinaryImm8 {
                opcode: Extractlane,
                imm,
                ..
            } => Op::ExtractLane(imm),
            Data::TernaryImm8 {
                opcode: Insertlane,
                imm,
                ..
            } => Op::InsertLane(imm),
            Data::Shuffle { imm, .. } => Op::Shuffle(
                graph
                    .output
                    .dfg
                    .immediates
                    .push(dfg.immediates[imm].clone()),
            ),
            Data::LoadNoOffset {
                opcode: Bitcast, ..
            } => Op::Pure(Bitcast),
            Data::Ternary { opcode: Select, .. } => {
                let condition = graph.truth(args[0]);
                return Some(graph.select(condition, args[1], args[2]));
            }
            Data::Binary {
                opcode: opcode @ (Sdiv | Udiv | Srem | Urem),
                ..
            } => return Some(self.division(opcode, args)),
            Data::Unary {
                opcode: opcode @ Sqrt,
                ..
            }
            | Data::Binary {
                opcode: opcode @ Fdiv,
                ..
            } => {
                return Some(graph.guarded(self.current, opcode, args));
            }
            Data::Unary { opcode, .. }
            | Data::Binary { opcode, .. }
            | Data::Ternary { opcode, .. }
                if side_effect(opcode) == SideEffect::None =>
            {
                Op::Pure(opcode)
            }
            _ => return None,
        };
        let flags = self.flags(op, result);
        Some(self.graph().make(op, ty, args, flags))
    }

    fn flags(&self, op: Op, result: ir::Value) -> Flags {
        use Opcode::*;
        let hinted = self.definition.hints.values[result];
        let can_wrap = matches!(
            op,
            Op::Pure(Iadd | Isub | Imul | Ineg | Ishl | Ireduce | FcvtToSintSat)
        );
        let can_move_pointer =
            matches!(op, Op::Pure(Iadd | Isub)) && self.function.dfg.value_type(result) == I64;
        let is_in_bounds =
            hinted.contains(ValueFlags::IN_BOUNDS) || self.assumes(Assume::IN_BOUNDS);
        let mut flags = Flags::empty();
        flags.set(
            Flags::NO_SIGNED_WRAP,
            can_wrap && hinted.contains(ValueFlags::NO_SIGNED_WRAP),
        );
        flags.set(Flags::IN_BOUNDS, can_move_pointer && is_in_bounds);
        flags
    }

    fn division(&mut self, opcode: Opcode, args: &[Id]) -> Id {
        let (op, folded) = match self.assumes(Assume::NO_TRAPS) {
            true => (
                Op::Divide(opcode),
                self.graph().fold_division(opcode, args[0], args[1]),
            ),
            false => (
                Op::CheckedDivide(opcode),
                self.graph().fold_checked_division(opcode, args[0], args[1]),
            ),
        };
        folded.unwrap_or_else(|| self.append(op, self.shared.graph[args[0]].ty, args))
    }

    fn other(&mut self, inst: Inst, args: &[Id], effect: SideEffect) {
        let dfg = &self.function.dfg;
        let graph = &mut self.shared.graph;
        let mut data = dfg.insts[inst];
        if let Some(flags) = data.memflags_mut() {
            let plain = dfg.mem_flags[*flags].with_alias_region(None);
            *flags = graph.output.dfg.mem_flags.insert_unchecked(plain);
        }
        let template = graph.templates.len() as u32;
        graph.templates.push((data, dfg.ctrl_typevar(inst)));
        self.pin(inst, Op::Other { template, effect }, args);
    }

    fn memory(&self, inst: Inst) -> Memory {
        let (dfg, layout) = (&self.function.dfg, &self.function.layout);
        // An access that is fenced as a volatile one is taken for one, hinted or not.
        let fenced = |step: fn(&ir::Layout, Inst) -> Option<Inst>| {
            let neighbours = std::iter::successors(step(layout, inst), |&at| step(layout, at));
            let mut opcodes = neighbours.map(|at| dfg.insts[at].opcode());
            opcodes.find(|&opcode| side_effect(opcode) != SideEffect::None)
                == Some(Opcode::SequencePoint)
        };
        let flags = dfg.insts[inst].memflags_data(dfg);
        let is_fenced = fenced(ir::Layout::prev_inst) && fenced(ir::Layout::next_inst);
        let access = match is_fenced || flags.is_some_and(release::is_volatile) {
            true => Access::VOLATILE,
            false => self.definition.hints.accesses[inst],
        };
        let flags = dfg.insts[inst].memflags_data(dfg);
        let may_trap = !self.assumes(Assume::NO_TRAPS);
        Memory {
            access,
            aligned: flags.is_some_and(MemFlagsData::aligned),
            trap: flags.and_then(MemFlagsData::trap_code).filter(|_| may_trap),
            scope: self.site.activation.map(|activation| Scope {
                activation,
                owner: Scope::NO_OWNER,
            }),
        }
    }
}

/// The type in memory, and the extension, of a load or store that changes a value's width.
fn narrow_access(opcode: Opcode) -> Option<(ir::Type, Opcode)> {
    use Opcode::*;
    Some(match opcode {
        Uload8 | Istore8 => (I8, Uextend),
        Uload16 | Istore16 => (I16, Uextend),
        Uload32 | Istore32 => (I32, Uextend),
        Sload8 => (I8, Sextend),
        Sload16 => (I16, Sextend),
        Sload32 => (I32, Sextend),
        _ => return None,
    })
}

fn side_effect(opcode: Opcode) -> SideEffect {
    if opcode.can_load() || opcode.can_store() || opcode.is_call() || opcode.other_side_effects() {
        SideEffect::Any
    } else if opcode.can_trap() {
        SideEffect::Traps
    } else {
        SideEffect::None
    }
}

/// Whether an instruction rounds by the current mode, or can raise a floating-point exception.
fn uses_float_environment(opcode: Opcode) -> bool {
    use Opcode::*;
    matches!(
        opcode,
        Fadd | Fsub | Fmul | Fdiv | Sqrt | Fma | Fmin | Fmax | Fcmp
    ) || matches!(opcode, Ceil | Floor | Trunc | Nearest)
        || matches!(opcode, Fpromote | Fdemote | FvpromoteLow | Fvdemote)
        || matches!(
            opcode,
            FcvtFromSint | FcvtFromUint | FcvtToSintSat | FcvtToUintSat | X86Cvtt2dq
        )
}
