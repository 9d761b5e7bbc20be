//! Traces each address back to the objects that it can point into.
//!
//! An address that is moved by an addition, a subtraction or a mask stays with its object. One that
//! is stored, or that goes into any other arithmetic, has *escaped*: from then on any value of
//! unknown origin may point to that object.

use std::collections::BTreeSet;

use cranelift_codegen::entity::SecondaryMap;
use cranelift_codegen::ir::{Function, Inst, InstructionData, Opcode, Value};

use super::{Access, Object};
use crate::names::instructions;

/// A mask below this keeps too little of an address to get back to its object.
const SMALL_MASK: i64 = 4096;

/// What a value may be. The default is a constant, such as null, or not known yet.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
struct Origin {
    objects: BTreeSet<Object>,
    /// The address of a data object.
    is_data: bool,
    /// An argument of the kernel: a number or a global address.
    is_argument: bool,
    /// A product, a shifted or an extended value, which is what gets added to a pointer.
    is_offset: bool,
    /// Anything that has been loaded or computed in another way.
    is_unknown: bool,
}

impl Origin {
    fn unknown() -> Self {
        Self {
            is_unknown: true,
            ..Self::default()
        }
    }

    fn offset() -> Self {
        Self {
            is_offset: true,
            ..Self::default()
        }
    }

    /// Whether it is an address for certain, so that whatever is added to it is a number.
    fn is_address(&self) -> bool {
        (self.is_data || !self.objects.is_empty()) && !self.may_be_number()
    }

    fn may_be_number(&self) -> bool {
        self.is_argument || self.is_offset || self.is_unknown
    }

    fn either(&self, other: &Self) -> Self {
        Self {
            objects: &self.objects | &other.objects,
            is_data: self.is_data || other.is_data,
            is_argument: self.is_argument || other.is_argument,
            is_offset: self.is_offset || other.is_offset,
            is_unknown: self.is_unknown || other.is_unknown,
        }
    }

    fn sum(&self, other: &Self) -> Self {
        match (self.is_address(), other.is_address()) {
            (true, false) if other.objects.is_empty() => self.clone(),
            (false, true) if self.objects.is_empty() => other.clone(),
            _ => {
                let sum = self.either(other);
                Self {
                    is_offset: sum.is_offset && !sum.is_argument,
                    ..sum
                }
            }
        }
    }
}

pub struct Trace {
    origins: SecondaryMap<Value, Origin>,
    escaped: BTreeSet<Object>,
}

impl Trace {
    /// `objects` has the values that are the address of an object.
    pub fn new(function: &Function, objects: &SecondaryMap<Value, Option<Object>>) -> Self {
        let mut trace = Self {
            origins: SecondaryMap::new(),
            escaped: BTreeSet::new(),
        };
        let entry = function.layout.entry_block().expect("it has a body");
        for &parameter in function.dfg.block_params(entry) {
            trace.origins[parameter].is_argument = true;
        }
        let mut changed = true;
        while std::mem::take(&mut changed) {
            for inst in instructions(function) {
                let results = function.dfg.inst_results(inst);
                let mut origin = trace.transfer(function, inst);
                if let Some(object) = results.first().and_then(|&result| objects[result]) {
                    origin = Origin::default();
                    origin.objects.insert(object);
                }
                for &result in results {
                    changed |= trace.widen(result, &origin);
                }
                for (arg, parameter) in flows(function, inst) {
                    changed |= trace.widen(parameter, &trace.origins[arg].clone());
                }
            }
        }
        trace
    }

    fn widen(&mut self, value: Value, origin: &Origin) -> bool {
        let wider = self.origins[value].either(origin);
        std::mem::replace(&mut self.origins[value], wider) != self.origins[value]
    }

    /// The origin of an instruction's results. Notes what it lets escape.
    fn transfer(&mut self, function: &Function, inst: Inst) -> Origin {
        use Opcode::*;
        let (dfg, origins) = (&function.dfg, &self.origins);
        let (opcode, args) = (dfg.insts[inst].opcode(), dfg.inst_args(inst));
        let constant = |value| match dfg.insts[dfg.value_def(value).inst()?] {
            InstructionData::UnaryImm { imm, .. } => Some(imm.bits()),
            _ => None,
        };
        match (opcode, args) {
            (Iconst | Icmp | Brif, _) => return Origin::default(),
            (SymbolValue, _) => {
                return Origin {
                    is_data: true,
                    ..Origin::default()
                };
            }
            (Iadd, &[a, b]) => return origins[a].sum(&origins[b]),
            (Isub, &[a, b]) if origins[b].objects.is_empty() && !origins[b].is_data => {
                return origins[a].sum(&origins[b]);
            }
            (Select, &[_, a, b]) | (Umin | Umax, &[a, b]) => return origins[a].either(&origins[b]),
            (Band, &[a, b]) => match constant(b) {
                Some(0..SMALL_MASK) => return Origin::offset(),
                Some(mask) if (-SMALL_MASK..0).contains(&mask) => return origins[a].clone(),
                _ => {}
            },
            (Bitcast, &[a]) if dfg.value_type(a) == dfg.ctrl_typevar(inst) => {
                return origins[a].clone();
            }
            _ => {}
        }
        let is_access = Access::of(function, inst).is_some();
        let address = is_access.then(|| usize::from(!dfg.has_results(inst)));
        for (position, &arg) in args.iter().enumerate() {
            if address != Some(position) {
                self.escaped.extend(&origins[arg].objects);
            }
        }
        match opcode {
            Imul | Ishl | Uextend | Sextend | Uload8 | Sload8 | Uload16 | Sload16 => {
                Origin::offset()
            }
            Uload32 | Sload32 => Origin::offset(),
            _ => Origin::unknown(),
        }
    }

    /// The objects that `address` can point into.
    pub fn objects(&self, address: Value) -> BTreeSet<Object> {
        let origin = &self.origins[address];
        match origin.is_unknown || origin.is_offset {
            true => &origin.objects | &self.escaped,
            false => origin.objects.clone(),
        }
    }

    pub fn may_be_global(&self, address: Value) -> bool {
        let origin = &self.origins[address];
        origin.objects.is_empty() || origin.is_data || origin.may_be_number()
    }
}

/// The arguments that a branch passes, each with the parameter that takes it.
pub fn flows(function: &Function, inst: Inst) -> impl Iterator<Item = (Value, Value)> {
    let dfg = &function.dfg;
    let calls = dfg.insts[inst].branch_destination(&dfg.jump_tables, &dfg.exception_tables);
    calls.iter().flat_map(|call| {
        let parameters = dfg.block_params(call.block(&dfg.value_lists));
        let args = call.args(&dfg.value_lists).filter_map(|arg| arg.as_value());
        args.zip(parameters.iter().copied())
    })
}
