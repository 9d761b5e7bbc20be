//! Objects and scratch storage, built from CLIF alone.

mod compiling;
mod linking;
mod sanitised;
mod scratch;

use cranelift_codegen::ir::{ExternalName, UserExternalName};
use cranelift_module::{FuncId, Linkage, Module};
use forklift_codegen::object::{ObjectFile, Settings};
use forklift_codegen::{Definition, Hints};
use target_lexicon::Triple;

type Result<T = ()> = std::result::Result<T, Box<dyn std::error::Error>>;

fn settings() -> Settings {
    let mut settings = Settings::new(Triple::host());
    settings.verify = true;
    settings
}

/// Defines the functions in `clif`, and imports those that they call.
fn define(object: &mut ObjectFile, linkage: Linkage, clif: &str) -> Result<Vec<FuncId>> {
    let convention = object.isa().default_call_conv();
    let mut ids = Vec::new();
    for mut function in cranelift_reader::parse_functions(clif)? {
        function.signature.call_conv = convention;
        for signature in function.dfg.signatures.values_mut() {
            signature.call_conv = convention;
        }
        for callee in function.dfg.ext_funcs.keys() {
            let data = &function.dfg.ext_funcs[callee];
            let name = data.name.display(None).to_string();
            let signature = &function.dfg.signatures[data.signature];
            let id = object.declare_function(&name[1..], Linkage::Import, signature)?;
            let name = UserExternalName::new(0, id.as_u32());
            let name = function.declare_imported_user_function(name);
            function.dfg.ext_funcs[callee].name = ExternalName::user(name);
        }
        let name = function.name.to_string();
        let id = object.declare_function(&name[1..], linkage, &function.signature)?;
        object.define(Definition::new(id, function, Hints::default()));
        ids.push(id);
    }
    Ok(ids)
}
