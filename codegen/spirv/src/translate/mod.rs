//! From a prepared function to a SPIR-V module.

mod atomic;
mod code;
mod control;
mod float;
mod instruction;
mod integer;
mod interface;
mod memory;
mod values;

use cranelift_codegen::ir::{Function, Inst, InstructionData, Type, types};
use rustc_hash::FxHashMap;
use spirv::{AddressingModel, Capability, ExecutionMode, ExecutionModel, MemoryModel};

use crate::launch::Feature;
use crate::layout::BufferLayout;
use crate::legalise::legalise;
use crate::module::{Id, Module};
use crate::names::{Callee, instructions};
use crate::prepare::Prepared;
use crate::program::{Kernel, Program};
use crate::refusal::{Reason, Refusal};
use crate::spaces::{Space, Spaces};
use code::Code;
use instruction::Translator;
use integer::Integers;
use interface::{Input, Interface};
use memory::Memory;
use values::{Values, held_type};

/// The most cases that SPIR-V allows a switch.
const MAX_CASES: usize = 16383;

pub fn translate(program: &Program, prepared: &Prepared) -> Result<Kernel, Refusal> {
    let (function, sites) = (&prepared.function, &prepared.notes.sites);
    let refuse = |inst, reason| sites.refuse(function.srcloc(inst), reason);
    let mut objections =
        instructions(function).filter_map(|it| Some((it, objection(prepared, it)?)));
    if let Some(first) = objections.next() {
        // A constant has no location, so its use says more.
        let is_located = |it: &(Inst, _)| !sites.location(function.srcloc(it.0)).is_default();
        let located = std::iter::once(first.clone())
            .chain(objections)
            .find(is_located);
        let (inst, reason) = located.unwrap_or(first);
        return Err(refuse(inst, reason));
    }
    let spaces = Spaces::new(program, prepared);
    let layout = interface::lay_out(function, &spaces);
    let code = Code::new(Module::new(
        AddressingModel::PhysicalStorageBuffer64,
        MemoryModel::Vulkan,
    ));
    let interface = Interface::new(&code, function, &layout);
    let mut unsupported = None;
    let main = code.function(&[], |_| {
        let mut translator = Translator {
            code: &code,
            function,
            sites,
            spaces: &spaces,
            interface: &interface,
            memory: Memory::new(&code, &interface, &spaces),
            values: Values::new(&code, function),
            data: FxHashMap::default(),
            unsupported: None,
        };
        read_inputs(&mut translator, &layout);
        control::write_body(&mut translator);
        unsupported = translator.unsupported;
        interface.check_loops();
        None
    });
    if let Some(inst) = unsupported {
        return Err(refuse(
            inst,
            Reason::Instruction(function.dfg.insts[inst].opcode()),
        ));
    }
    let fault_sites = interface.into_sites();
    declare_entry_point(&code, main, function);
    let (mut module, features) = code.finish();
    legalise(&mut module).expect("every pointer is to a word, or to global memory");

    let parameters = (function.dfg).block_params(function.layout.entry_block().expect("a body"));
    let offsets = parameters
        .iter()
        .map(|&it| layout.offset(&Input::Argument(it)));
    let data = layout.members().filter_map(|(input, offset)| match *input {
        Input::Data(id) => Some((id, offset)),
        _ => None,
    });
    Ok(Kernel {
        words: module.assemble(),
        buffer_size: layout.size().next_multiple_of(16),
        arguments: offsets.collect(),
        data: data.collect(),
        features,
        scratch_per_invocation: spaces.scratch[Space::Private as usize],
        scratch_per_group: spaces.scratch[Space::Team as usize],
        uses_team: prepared.uses_team,
        fault_sites,
    })
}

/// What is wrong with an instruction, as far as can be told without translating it.
fn objection(
    Prepared {
        function, notes, ..
    }: &Prepared,
    inst: Inst,
) -> Option<Reason> {
    let dfg = &function.dfg;
    match dfg.insts[inst] {
        InstructionData::Call { func_ref, .. }
            if let Callee::Refused(index) = Callee::of(function, func_ref) =>
        {
            return Some(notes.reasons[index as usize].clone());
        }
        InstructionData::BranchTable { table, .. }
            if dfg.jump_tables[table].as_slice().len() > MAX_CASES =>
        {
            return Some(Reason::TooLarge);
        }
        _ => {}
    }
    let is_scalar =
        |ty: &Type| ty.is_int() && ty.bits() <= 64 || [types::F32, types::F64].contains(ty);
    let values = (dfg.inst_values(inst)).chain(dfg.inst_results(inst).iter().copied());
    let mut types = values.map(|value| dfg.value_type(value));
    types.find(|ty| !is_scalar(ty)).map(Reason::Type)
}

fn read_inputs(translator: &mut Translator, layout: &BufferLayout<Input>) {
    let (code, interface) = (translator.code, translator.interface);
    for (&input, _) in layout.members() {
        match input {
            Input::Argument(parameter) => {
                let ty = translator.function.dfg.value_type(parameter);
                let bits = Integers {
                    code,
                    bits: ty.bits(),
                }
                .fit(interface.input(input));
                (translator.values).define(parameter, code.bitcast(bits, held_type(code, ty)));
            }
            Input::Data(id) => _ = translator.data.insert(id, interface.input(input)),
            Input::Status | Input::Scratch | Input::Ranges => {}
        }
    }
}

fn declare_entry_point(code: &Code, main: Id, function: &Function) {
    use Capability::{Int64, PhysicalStorageBufferAddresses, Shader, VulkanMemoryModel};
    for capability in [
        Shader,
        Int64,
        PhysicalStorageBufferAddresses,
        VulkanMemoryModel,
    ] {
        code.module().require(capability);
    }
    (code.module()).entry_point(ExecutionModel::GLCompute, main, "main");
    (code.module()).execution_mode(main, ExecutionMode::LocalSize, &[1; 3]);
    let dfg = &function.dfg;
    let floats = [
        (types::F32, Feature::SpecialFloat32),
        (types::F64, Feature::SpecialFloat64),
    ];
    for (float, feature) in floats {
        let mut operands = instructions(function).flat_map(|inst| dfg.inst_values(inst));
        if operands.any(|value| dfg.value_type(value) == float) {
            code.need(feature);
            let mode = ExecutionMode::SignedZeroInfNanPreserve;
            code.module().execution_mode(main, mode, &[float.bits()]);
        }
    }
}
