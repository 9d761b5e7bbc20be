//! CLIF as text, with symbols called by their names.

use std::fmt::{self, Write};

use cranelift_codegen::entity::SecondaryMap;
use cranelift_codegen::ir::{
    Block, ExternalName, Function, GlobalValueData, Inst, InstructionData, UserFuncName, Value,
};
use cranelift_codegen::write::{FuncWriter, PlainWriter, decorate_function};
use cranelift_module::FuncOrDataId::{Data, Func};
use cranelift_module::{FuncId, ModuleDeclarations};

use super::symbols::user_symbol;

pub(super) fn append(
    listing: &mut String,
    id: FuncId,
    mut function: Function,
    declarations: &ModuleDeclarations,
) {
    let name_of = |symbol| match symbol {
        Func(id) => declarations.get_function_decl(id).linkage_name(id),
        Data(id) => declarations.get_data_decl(id).linkage_name(id),
    };
    let imported = function.params.user_named_funcs().clone();
    let spell_out = |name: &mut ExternalName| {
        if let ExternalName::User(reference) = *name {
            let user = &imported[reference];
            *name = ExternalName::testcase(&*name_of(user_symbol(user.namespace, user.index)));
        }
    };
    function.name = UserFuncName::testcase(&*name_of(Func(id)));
    for callee in function.dfg.ext_funcs.values_mut() {
        spell_out(&mut callee.name);
    }
    for global in function.global_values.values_mut() {
        if let GlobalValueData::Symbol { name, .. } = global {
            spell_out(name);
        }
    }
    function.srclocs.clear();

    decorate_function(&mut NameUses, listing, &function).expect("a string takes any text");
    listing.push('\n');
}

/// Ends each instruction that uses a symbol with a comment that names it.
struct NameUses;

impl FuncWriter for NameUses {
    fn write_block_header(
        &mut self,
        out: &mut dyn Write,
        function: &Function,
        block: Block,
        indent: usize,
    ) -> fmt::Result {
        PlainWriter.write_block_header(out, function, block, indent)
    }

    fn write_instruction(
        &mut self,
        out: &mut dyn Write,
        function: &Function,
        aliases: &SecondaryMap<Value, Vec<Value>>,
        inst: Inst,
        indent: usize,
    ) -> fmt::Result {
        let Some(name) = symbol_used(function, inst) else {
            return PlainWriter.write_instruction(out, function, aliases, inst, indent);
        };
        let mut text = String::new();
        PlainWriter.write_instruction(&mut text, function, aliases, inst, indent)?;
        let comment = format!("  ; {}\n", name.display(None));
        out.write_str(&text.replacen('\n', &comment, 1))
    }
}

fn symbol_used(function: &Function, inst: Inst) -> Option<&ExternalName> {
    match function.dfg.insts[inst] {
        InstructionData::Call { func_ref, .. } | InstructionData::FuncAddr { func_ref, .. } => {
            Some(&function.dfg.ext_funcs[func_ref].name)
        }
        InstructionData::UnaryGlobalValue { global_value, .. } => {
            match &function.global_values[global_value] {
                GlobalValueData::Symbol { name, .. } => Some(name),
                _ => None,
            }
        }
        _ => None,
    }
}
