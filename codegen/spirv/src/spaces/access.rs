//! The instructions that touch memory, and what is known of their alignment.

use cranelift_codegen::entity::SecondaryMap;
use cranelift_codegen::ir::types::{I8, I16, I32};
use cranelift_codegen::ir::{Function, Inst, InstructionData, Opcode, Type, Value};

use super::trace::flows;
use crate::names::instructions;

/// Every object starts at a multiple of 8, which is as much as any access needs.
const ENOUGH_ZEROS: u32 = 3;

/// A load, a store or an atomic operation.
pub struct Access {
    pub address: Value,
    pub offset: i64,
    /// The type that is in memory.
    pub ty: Type,
    pub is_atomic: bool,
    pub promises_alignment: bool,
}

impl Access {
    pub fn of(function: &Function, inst: Inst) -> Option<Self> {
        use Opcode::*;
        let (dfg, data) = (&function.dfg, &function.dfg.insts[inst]);
        let (opcode, args) = (data.opcode(), dfg.inst_args(inst));
        let flags = data.memflags_data(dfg).filter(|_| opcode != Bitcast)?;
        let (address, value) = match dfg.inst_results(inst) {
            [result] => (args[0], *result),
            _ => (args[1], args[0]),
        };
        let is_atomic = matches!(opcode, AtomicLoad | AtomicStore | AtomicRmw | AtomicCas);
        Some(Self {
            address,
            offset: data.load_store_offset().map_or(0, i64::from),
            ty: match opcode {
                Uload8 | Sload8 | Istore8 => I8,
                Uload16 | Sload16 | Istore16 => I16,
                Uload32 | Sload32 | Istore32 => I32,
                _ => dfg.value_type(value),
            },
            is_atomic,
            promises_alignment: flags.aligned(),
        })
    }
}

/// How many of its lowest three bits each value is known to have clear. The analysis starts by
/// assuming all, so that it holds for a pointer that steps through a loop.
pub fn trailing_zeros(
    function: &Function,
    is_object: impl Fn(Value) -> bool,
) -> SecondaryMap<Value, u32> {
    let dfg = &function.dfg;
    let mut zeros = SecondaryMap::with_default(ENOUGH_ZEROS);
    let entry = function.layout.entry_block().expect("it has a body");
    dfg.block_params(entry).iter().for_each(|&it| zeros[it] = 0);
    let constant = |value| match dfg.insts[dfg.value_def(value).inst()?] {
        InstructionData::UnaryImm { imm, .. } => Some(imm.bits()),
        _ => None,
    };
    let mut changed = true;
    while std::mem::take(&mut changed) {
        for inst in instructions(function) {
            use Opcode::*;
            let (data, args) = (&dfg.insts[inst], dfg.inst_args(inst));
            let results = dfg.inst_results(inst);
            let known = match (data.opcode(), args) {
                (Iconst, _) => constant(results[0]).map_or(0, i64::trailing_zeros),
                (StackAddr, _) => data.load_store_offset().map_or(0, i32::trailing_zeros),
                (SymbolValue, _) if is_object(results[0]) => ENOUGH_ZEROS,
                (Iadd | Isub | Bor, &[a, b]) | (Select, &[_, a, b]) => zeros[a].min(zeros[b]),
                (Band, &[a, b]) => zeros[a].max(zeros[b]),
                (Imul, &[a, b]) => zeros[a] + zeros[b],
                (Ishl, &[a, b]) => {
                    let width = dfg.value_type(a).bits();
                    zeros[a] + constant(b).map_or(0, |amount| amount as u32 % width)
                }
                (Uextend | Sextend | Ireduce | Ineg, &[a]) => zeros[a],
                _ => 0,
            };
            let passed: Vec<_> = (flows(function, inst))
                .map(|(arg, parameter)| (parameter, zeros[arg]))
                .collect();
            for (value, known) in results.iter().map(|&it| (it, known)).chain(passed) {
                changed |= known < zeros[value];
                zeros[value] = known.min(zeros[value]);
            }
        }
    }
    zeros
}
