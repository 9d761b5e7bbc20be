//! Translates one CLIF instruction at a time.

use cranelift_codegen::ir::{self, AtomicRmwOp, Function, Inst, InstructionData, Opcode};
use cranelift_codegen::ir::{SourceLoc, Value};
use cranelift_module::DataId;
use rustc_hash::FxHashMap;
use spirv::{GroupOperation, Op, Scope};

use super::atomic::{self, Atomic};
use super::code::Code;
use super::float;
use super::integer::Integers;
use super::interface::Interface;
use super::memory::{Memory, Request};
use super::values::{Values, held_type};
use crate::intrinsic::{Combine, Intrinsic};
use crate::launch::{Fault, Feature};
use crate::module::Id;
use crate::names::{Callee, Symbol};
use crate::refusal::Sites;
use crate::spaces::{Access, Object, Spaces};

pub struct Translator<'a> {
    pub code: &'a Code,
    pub function: &'a Function,
    pub sites: &'a Sites,
    pub spaces: &'a Spaces,
    pub interface: &'a Interface<'a>,
    pub memory: Memory<'a>,
    pub values: Values<'a>,
    /// The addresses of the data objects in global memory.
    pub data: FxHashMap<DataId, Id>,
    /// The first instruction that has no translation. After it the module is worthless.
    pub unsupported: Option<Inst>,
}

impl<'a> Translator<'a> {
    /// Translates anything but a branch, which it leaves alone.
    pub fn instruction(&mut self, inst: Inst) {
        let dfg = &self.function.dfg;
        let results = dfg.inst_results(inst);
        let made = self.results(inst).unwrap_or_else(|| {
            self.unsupported.get_or_insert(inst);
            let undefined = |&it| self.code.op(Op::Undef, self.held_type(it), &[]);
            results.iter().map(undefined).collect()
        });
        for (&result, id) in results.iter().zip(made) {
            self.values.define(result, id);
        }
    }

    fn results(&mut self, inst: Inst) -> Option<Vec<Id>> {
        let (code, function) = (self.code, self.function);
        if let Some(access) = Access::of(function, inst) {
            return Some(Vec::from_iter(self.access(inst, &access)));
        }
        let (data, args) = (function.dfg.insts[inst], function.dfg.inst_args(inst));
        match (data, function.dfg.inst_results(inst), args) {
            (InstructionData::Call { func_ref, .. }, ..) => {
                return self.call(inst, Callee::of(function, func_ref));
            }
            (InstructionData::Trap { code: trap, .. }, ..) => {
                let detail = code.long(trap.as_raw().get().into());
                (self.interface).report(Fault::Trap, self.location(inst), detail);
            }
            (_, &[result], _) => return Some(vec![self.single(inst, result)?]),
            (_, [_, _], &[a, b]) => {
                let [x, y] = [a, b].map(|arg| self.values.number(arg));
                return Some(self.integers(a).with_overflow(data.opcode(), x, y)?.into());
            }
            _ => match data.opcode() {
                Opcode::Fence => atomic::fence(code),
                Opcode::SequencePoint | Opcode::Nop | Opcode::Debugtrap => {}
                opcode if opcode.is_terminator() => {}
                _ => return None,
            },
        }
        Some(Vec::new())
    }

    /// An instruction that has one result and no effect.
    fn single(&mut self, inst: Inst, result: Value) -> Option<Id> {
        use InstructionData as Data;
        let (code, function) = (self.code, self.function);
        let (data, args) = (function.dfg.insts[inst], function.dfg.inst_args(inst));
        let ty = self.held_type(result);
        let mut constant = |bits| Some(self.values.constant(code.constant(ty, bits)));
        match data {
            Data::UnaryImm { imm, .. } => {
                let width = function.dfg.value_type(result).bits();
                constant(imm.bits() as u64 & (u64::MAX >> (64 - width)))
            }
            Data::UnaryIeee32 { imm, .. } => constant(imm.bits().into()),
            Data::UnaryIeee64 { imm, .. } => constant(imm.bits()),
            Data::StackAddr {
                stack_slot, offset, ..
            } => Some((self.memory).address_of(Object::Slot(stack_slot), offset.into())),
            Data::UnaryGlobalValue { global_value, .. } => {
                Some(match Symbol::of(function, global_value)? {
                    (Symbol::Data(id), offset) if self.data.contains_key(&id) => {
                        code.with_constant(Op::IAdd, self.data[&id], offset as u64)
                    }
                    (symbol, offset) => self.memory.address_of(Object::Team(symbol), offset),
                })
            }
            Data::Ternary {
                opcode: Opcode::Select | Opcode::SelectSpectreGuard,
                args: [condition, a, b],
            } => {
                let [a, b] = [a, b].map(|arg| self.values.number(arg));
                Some(code.select(self.values.condition(condition), a, b))
            }
            // Legalising turns these into logical operations.
            Data::Binary {
                opcode: opcode @ (Opcode::Band | Opcode::Bor | Opcode::Bxor),
                args,
            } if args.iter().all(|&arg| self.values.is_boolean(arg)) => {
                let booleans = args.map(|arg| self.values.raw(arg));
                self.integers(result).compute(opcode, &booleans)
            }
            _ => {
                let operands: Vec<_> = args.iter().map(|&arg| self.values.number(arg)).collect();
                self.arithmetic(inst, *args.first()?, result, &operands)
            }
        }
    }

    /// `first` is the first operand, as CLIF knows it.
    fn arithmetic(&self, inst: Inst, first: Value, result: Value, args: &[Id]) -> Option<Id> {
        use Opcode::*;
        let (code, data) = (self.code, self.function.dfg.insts[inst]);
        let (from, to, ty) = (
            self.integers(first),
            self.integers(result),
            self.held_type(result),
        );
        let signed = |bits: u32| from.sign_extend(args[0], bits.max(32));
        if let Some(condition) = data.cond_code() {
            return Some(from.compare(condition, args[0], args[1]));
        }
        if let Some(condition) = data.fp_cond_code() {
            return Some(float::compare(code, condition, args[0], args[1]));
        }
        Some(match data.opcode() {
            Ireduce => to.fit(args[0]),
            Uextend => code.resize(args[0], to.bits.max(32)),
            Sextend => to.fit(signed(to.bits)),
            Bmask => {
                let [clear, set] = [0, u64::MAX >> (64 - to.bits)].map(|it| code.constant(ty, it));
                code.select(code.equals(args[0], 0), clear, set)
            }
            Bitcast => code.bitcast(args[0], ty),
            Fpromote | Fdemote => code.op(Op::FConvert, ty, args),
            FcvtFromUint => code.op(Op::ConvertUToF, ty, args),
            FcvtFromSint => code.op(Op::ConvertSToF, ty, &[signed(from.bits)]),
            FcvtToUint | FcvtToUintSat => float::to_integer(to, args[0], false),
            FcvtToSint | FcvtToSintSat => float::to_integer(to, args[0], true),
            opcode if self.function.dfg.value_type(first).is_float() => {
                let site = self.sites.get(self.function.srcloc(inst));
                float::compute(code, opcode, args, site.contracts)?
            }
            opcode => to.compute(opcode, args)?,
        })
    }

    fn access(&mut self, inst: Inst, access: &Access) -> Option<Id> {
        use Opcode::*;
        let (code, dfg) = (self.code, &self.function.dfg);
        let args = dfg.inst_args(inst).iter();
        let args: Vec<_> = args.map(|&arg| self.values.number(arg)).collect();
        let result = dfg.inst_results(inst).first().copied();
        let mut address = args[usize::from(result.is_none())];
        if access.offset != 0 {
            address = code.with_constant(Op::IAdd, address, access.offset as u64);
        }
        let bits = access.ty.bits();
        let request = Request {
            address,
            reach: self.spaces.reach(access.address),
            bits,
            is_aligned: self.spaces.is_aligned(access),
            is_volatile: is_volatile(self.function, inst),
            location: self.location(inst),
        };
        let in_memory = Integers { code, bits };
        let load = || self.memory.load(&request, held_type(code, access.ty));
        let atomic = match dfg.insts[inst].opcode() {
            Load => return Some(load()),
            Uload8 | Uload16 | Uload32 => return Some(self.integers(result?).fit(load())),
            Sload8 | Sload16 | Sload32 => {
                let wide = self.integers(result?);
                return Some(wide.fit(in_memory.sign_extend(load(), wide.bits.max(32))));
            }
            AtomicLoad => Atomic::Load,
            AtomicStore => Atomic::Update(AtomicRmwOp::Xchg, args[0]),
            AtomicRmw => Atomic::Update(dfg.insts[inst].atomic_rmw_op()?, args[1]),
            AtomicCas => Atomic::CompareExchange {
                expected: args[1],
                desired: args[2],
            },
            opcode => {
                let value = if opcode == Store {
                    args[0]
                } else {
                    in_memory.fit(args[0])
                };
                self.memory.store(&request, value);
                return None;
            }
        };
        Some(atomic::perform(&self.memory, &request, atomic))
    }

    fn call(&mut self, inst: Inst, callee: Callee) -> Option<Vec<Id>> {
        let code = self.code;
        let args = self.function.dfg.inst_args(inst).iter();
        let args: Vec<_> = args.map(|&arg| self.values.number(arg)).collect();
        let across_subgroup = |feature, op, ty, operands: &[u32]| {
            code.need(feature);
            if ty == ir::types::I64 {
                code.need(Feature::SubgroupInt64);
            }
            let operands = [&[code.word(Scope::Subgroup as u32)], operands].concat();
            Some(vec![code.op(op, held_type(code, ty), &operands)])
        };
        match callee {
            Callee::Report(fault) => self.interface.report(fault, self.location(inst), args[0]),
            Callee::Intrinsic(Intrinsic::Barrier) => atomic::barrier(code),
            Callee::Intrinsic(Intrinsic::SubgroupReduce(combine, ty)) => {
                let op = reduction(combine, ty.is_float());
                let operands = [GroupOperation::Reduce as u32, args[0]];
                return across_subgroup(Feature::SubgroupArithmetic, op, ty, &operands);
            }
            Callee::Intrinsic(Intrinsic::SubgroupShuffle(ty)) => {
                let op = Op::GroupNonUniformShuffle;
                return across_subgroup(Feature::SubgroupShuffle, op, ty, &args);
            }
            Callee::Intrinsic(query) => return Some(vec![self.interface.query(query)]),
            _ => return None,
        }
        Some(Vec::new())
    }

    fn integers(&self, value: Value) -> Integers<'a> {
        Integers {
            code: self.code,
            bits: self.function.dfg.value_type(value).bits(),
        }
    }

    fn held_type(&self, value: Value) -> Id {
        held_type(self.code, self.function.dfg.value_type(value))
    }

    fn location(&self, inst: Inst) -> SourceLoc {
        self.sites.location(self.function.srcloc(inst))
    }
}

/// CLIF has no flag for it: a volatile access is one that a sequence point follows.
fn is_volatile(function: &Function, inst: Inst) -> bool {
    let following = std::iter::successors(Some(inst), |&at| function.layout.next_inst(at));
    let mut opcodes = following.skip(1).map(|at| function.dfg.insts[at].opcode());
    let next = opcodes.find(|it| it.can_load() || it.can_store() || it.other_side_effects());
    next == Some(Opcode::SequencePoint)
}

fn reduction(combine: Combine, is_float: bool) -> Op {
    match combine {
        Combine::Add if is_float => Op::GroupNonUniformFAdd,
        Combine::Mul if is_float => Op::GroupNonUniformFMul,
        Combine::Add => Op::GroupNonUniformIAdd,
        Combine::Mul => Op::GroupNonUniformIMul,
        Combine::SignedMin => Op::GroupNonUniformSMin,
        Combine::SignedMax => Op::GroupNonUniformSMax,
        Combine::UnsignedMin => Op::GroupNonUniformUMin,
        Combine::UnsignedMax => Op::GroupNonUniformUMax,
        Combine::FloatMin => Op::GroupNonUniformFMin,
        Combine::FloatMax => Op::GroupNonUniformFMax,
        Combine::And => Op::GroupNonUniformBitwiseAnd,
        Combine::Or => Op::GroupNonUniformBitwiseOr,
        Combine::Xor => Op::GroupNonUniformBitwiseXor,
    }
}
