//! `-fexceptions`: clean-ups also run when a C++ exception, `pthread_exit` or a cancellation
//! unwinds the stack.
//!
//! A call in the scope of a `cleanup` attribute is a `try_call`. Its handler goes down a ladder of
//! clean-ups, as a `return` does, and at the foot gives the exception back to the unwinder.

use cranelift_codegen::ir::types::I64;
use cranelift_codegen::ir::{
    BlockArg, BlockCall, ExceptionTableData, ExceptionTableItem, Inst, InstBuilder,
    InstructionData, Signature, Value,
};
use cranelift_module::Module;
use smallvec::SmallVec;

use super::FunctionLowerer;
use super::call::{Argument, Callee};
use super::exit::Goal;
use crate::types::TypeId;

/// The results of `call`, which has just been emitted. It is given a handler if it needs one.
pub(super) fn results_of(lowerer: &mut FunctionLowerer, call: Inst) -> SmallVec<[Value; 4]> {
    let results = SmallVec::from_slice(lowerer.builder.inst_results(call));
    let is_wanted = lowerer.parent.options.exceptions && !lowerer.parent.offload.on_device();
    let pending = is_wanted.then(|| lowerer.scopes.cleanups_to_unwind());
    let Some(pending) = pending.filter(|it| !it.is_empty() && !lowerer.is_dead()) else {
        return results;
    };
    let personality = Signature::new(lowerer.parent.object.isa().default_call_conv());
    let personality =
        (lowerer.parent).library_id("__gcc_personality_v0", &personality, lowerer.loc);
    lowerer.parent.object.set_personality(personality);

    let (next, handler) = (
        lowerer.builder.create_block(),
        lowerer.builder.create_block(),
    );
    let mut exception = lowerer.builder.append_block_param(handler, I64);
    let results: SmallVec<_> = (results.iter())
        .map(|&result| (lowerer.builder).append_block_param(next, lowerer.type_of(result)))
        .collect();
    let function = &mut *lowerer.builder.func;
    function.layout.remove_inst(call);
    let dfg = &mut function.dfg;
    let (data, arguments) = (dfg.insts[call], dfg.inst_args(call).to_vec());
    let returned = (0..results.len() as u32).map(BlockArg::TryCallRet);
    let normal = BlockCall::new(next, returned, &mut dfg.value_lists);
    let caught = BlockCall::new(handler, [BlockArg::TryCallExn(0)], &mut dfg.value_lists);
    let signature = dfg.call_signature(call).expect("it is a call");
    let table = ExceptionTableData::new(signature, normal, [ExceptionTableItem::Default(caught)]);
    let table = dfg.exception_tables.push(table);
    let ins = lowerer.builder.ins();
    match data {
        InstructionData::Call { func_ref, .. } => ins.try_call(func_ref, &arguments, table),
        _ => ins.try_call_indirect(arguments[0], &arguments[1..], table),
    };

    let loc = lowerer.loc;
    lowerer.start_block(handler);
    let mut pending = pending.into_iter().rev();
    loop {
        let Some(index) = pending.next() else {
            resume(lowerer, exception);
            break;
        };
        if let Some(&rung) = lowerer.scopes.rungs(index).get(&Goal::Unwind) {
            lowerer.jump(rung, &[exception]);
            break;
        }
        let rung = lowerer.builder.create_block();
        lowerer.scopes.rungs(index).insert(Goal::Unwind, rung);
        lowerer.jump(rung, &[exception]);
        exception = lowerer.builder.append_block_param(rung, I64);
        lowerer.start_open_block(rung);
        lowerer.builder.ensure_inserted_block();
        lowerer.run_cleanup(index);
    }
    lowerer.start_block(next);
    lowerer.builder.ensure_inserted_block();
    lowerer.set_loc(loc);
    results
}

fn resume(lowerer: &mut FunctionLowerer, exception: Value) {
    let exception = Argument::scalar(exception, TypeId::VOID_POINTER);
    lowerer.emit_call(
        Callee::Library("_Unwind_Resume"),
        TypeId::VOID,
        &[exception],
    );
    lowerer.trap();
}
