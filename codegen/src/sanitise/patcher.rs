//! Putting calls of a sanitiser's runtime into a finished function.

use cranelift_codegen::cursor::{Cursor, FuncCursor};
use cranelift_codegen::ir::types::I64;
use cranelift_codegen::ir::{AbiParam, FuncRef, Function, Inst, InstBuilder, Opcode, Type, Value};
use cranelift_module::{
    DataDescription, DataId, FuncId, FuncOrDataId, Linkage, Module, ModuleResult,
};
use rustc_hash::FxHashMap;

pub(super) struct Patcher<'a> {
    pub module: &'a mut dyn Module,
    pub cursor: FuncCursor<'a>,
    imported: FxHashMap<String, FuncRef>,
}

impl<'a> Patcher<'a> {
    pub fn new(module: &'a mut dyn Module, function: &'a mut Function) -> Self {
        Self {
            module,
            cursor: FuncCursor::new(function),
            imported: FxHashMap::default(),
        }
    }

    /// All that the function has now, in order.
    pub fn instructions(&self) -> Vec<Inst> {
        let layout = &self.cursor.func.layout;
        layout
            .blocks()
            .flat_map(|block| layout.block_insts(block))
            .collect()
    }

    /// Whether `inst` leaves the function.
    pub fn is_exit(&self, inst: Inst) -> bool {
        let opcode = self.cursor.func.dfg.insts[inst].opcode();
        matches!(
            opcode,
            Opcode::Return | Opcode::ReturnCall | Opcode::ReturnCallIndirect
        )
    }

    /// Whether `inst` is a call that is followed by a trap, as one that cannot return is.
    pub fn is_call_without_return(&self, inst: Inst) -> bool {
        let (layout, dfg) = (&self.cursor.func.layout, &self.cursor.func.dfg);
        let next = match dfg.insts[inst].exception_table() {
            Some(table) => {
                let normal = dfg.exception_tables[table].normal_return();
                layout.first_inst(normal.block(&dfg.value_lists))
            }
            None => layout.next_inst(inst),
        };
        dfg.insts[inst].opcode().is_call()
            && next.is_some_and(|next| dfg.insts[next].opcode() == Opcode::Trap)
    }

    /// Goes on before `inst`. Reports give its location for what is inserted.
    pub fn before(&mut self, inst: Inst) {
        self.cursor.goto_inst(inst);
        self.cursor.use_srcloc(inst);
    }

    pub fn after(&mut self, inst: Inst) {
        self.cursor.goto_after_inst(inst);
        self.cursor.use_srcloc(inst);
    }

    /// Calls a function that returns nothing.
    pub fn call(&mut self, name: &str, arguments: &[Value]) -> ModuleResult<()> {
        let callee = self.import(name, arguments, None)?;
        self.cursor.ins().call(callee, arguments);
        Ok(())
    }

    /// Turns `inst` into a call that has the same result.
    pub fn replace(&mut self, inst: Inst, name: &str, arguments: &[Value]) -> ModuleResult<()> {
        let dfg = &self.cursor.func.dfg;
        let result = dfg.inst_results(inst).first().map(|&it| dfg.value_type(it));
        let callee = self.import(name, arguments, result)?;
        self.cursor.func.replace(inst).call(callee, arguments);
        Ok(())
    }

    pub fn data_address(&mut self, id: DataId) -> Value {
        let symbol = self.module.declare_data_in_func(id, self.cursor.func);
        self.cursor.ins().symbol_value(I64, symbol)
    }

    pub fn function_address(&mut self, id: FuncId) -> Value {
        let function = self.module.declare_func_in_func(id, self.cursor.func);
        self.cursor.ins().func_addr(I64, function)
    }

    /// The address of a C string.
    pub fn text(&mut self, text: &str) -> ModuleResult<Value> {
        let id = define_text(self.module, text)?;
        Ok(self.data_address(id))
    }

    fn import(
        &mut self,
        name: &str,
        arguments: &[Value],
        result: Option<Type>,
    ) -> ModuleResult<FuncRef> {
        if let Some(&known) = self.imported.get(name) {
            return Ok(known);
        }
        let callee = import(self.module, self.cursor.func, name, arguments, result)?;
        self.imported.insert(name.to_owned(), callee);
        Ok(callee)
    }
}

/// Makes a function callable with `arguments`, whatever signature the program has given it.
pub(super) fn import(
    module: &mut dyn Module,
    caller: &mut Function,
    name: &str,
    arguments: &[Value],
    result: Option<Type>,
) -> ModuleResult<FuncRef> {
    let mut signature = module.make_signature();
    let types = arguments.iter().map(|&value| caller.dfg.value_type(value));
    signature.params = types.map(|ty| AbiParam::new(ty).uext()).collect();
    signature.returns.extend(result.map(AbiParam::new));
    let id = match module.get_name(name) {
        Some(FuncOrDataId::Func(id)) => id,
        _ => module.declare_function(name, Linkage::Import, &signature)?,
    };
    let callee = module.declare_func_in_func(id, caller);
    caller.dfg.ext_funcs[callee].signature = caller.import_signature(signature);
    Ok(callee)
}

pub(super) fn define_text(module: &mut dyn Module, text: &str) -> ModuleResult<DataId> {
    let (id, mut data) = (
        module.declare_anonymous_data(false, false)?,
        DataDescription::new(),
    );
    data.define([text.as_bytes(), b"\0"].concat().into());
    module.define_data(id, &data)?;
    Ok(id)
}

/// Defines a function from which a runtime gets a default text, unless the program has its own.
pub(super) fn define_default(module: &mut dyn Module, name: &str, text: &str) -> ModuleResult<()> {
    if module.get_name(name).is_none() {
        let build = |patcher: &mut Patcher<'_>| patcher.text(text).map(Some);
        define_routine(module, name, Linkage::Preemptible, build)?;
    }
    Ok(())
}

/// Defines a function without parameters or branches. `build` gives its result, if it has one.
pub(super) fn define_routine(
    module: &mut dyn Module,
    name: &str,
    linkage: Linkage,
    build: impl FnOnce(&mut Patcher<'_>) -> ModuleResult<Option<Value>>,
) -> ModuleResult<FuncId> {
    let mut context = module.make_context();
    let mut patcher = Patcher::new(module, &mut context.func);
    let entry = patcher.cursor.func.dfg.make_block();
    patcher.cursor.insert_block(entry);
    let result = build(&mut patcher)?;
    patcher.cursor.ins().return_(result.as_slice());
    let returns = result.map(|value| AbiParam::new(context.func.dfg.value_type(value)));
    context.func.signature.returns.extend(returns);
    let id = module.declare_function(name, linkage, &context.func.signature)?;
    module.define_function(id, &mut context)?;
    Ok(id)
}
