//! What the graph cannot hold.

use cranelift_codegen::ir::{Endianness, Function, GlobalValueData, Inst, MemFlagsData, Opcode};

use crate::hints::Definition;
use crate::module::instructions;
use crate::release::{has_stack_limit, is_interrupt_poll};

/// Why `definition` cannot be imported, if it cannot.
pub fn obstacle(definition: &Definition) -> Option<&'static str> {
    let function = &definition.function;
    let is_symbol = |value: &GlobalValueData| matches!(value, GlobalValueData::Symbol { .. });
    if definition.hints.unoptimised {
        Some("it asks not to be")
    } else if definition.hints.returns_twice {
        Some("it calls a function that returns twice")
    } else if function.layout.entry_block().is_none() {
        Some("it has no body")
    } else if has_stack_limit(function) || !function.global_values.values().all(is_symbol) {
        Some("it has global values other than symbols")
    } else if !function.debug_tags.is_empty() {
        Some("it has debug tags")
    } else {
        instructions(function).find_map(|inst| unsupported_instruction(function, inst))
    }
}

fn unsupported_instruction(function: &Function, inst: Inst) -> Option<&'static str> {
    let data = &function.dfg.insts[inst];
    let flags = data.memflags_data(&function.dfg);
    match data.opcode() {
        Opcode::StackSwitch => Some("it switches stacks"),
        opcode if is_interrupt_poll(opcode) => Some("it polls for interrupts"),
        Opcode::DynamicStackAddr | Opcode::ExtractVector => Some("it has scalable vectors"),
        Opcode::GetExceptionHandlerAddress => Some("it takes the address of an exception handler"),
        _ => (flags.and_then(MemFlagsData::explicit_endianness) == Some(Endianness::Big))
            .then_some("it has big-endian accesses"),
    }
}

/// Whether `function` looks at its frame or gives it up, and so would change if it were inlined.
pub fn needs_own_frame(function: &Function) -> bool {
    use Opcode::*;
    instructions(function).any(|inst| {
        let opcode = function.dfg.insts[inst].opcode();
        matches!(opcode, ReturnCall | ReturnCallIndirect)
            || matches!(opcode, GetReturnAddress | GetFramePointer | GetStackPointer)
    })
}
