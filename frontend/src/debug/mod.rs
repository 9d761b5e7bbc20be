//! Debugging information: what lowering notes about each function, and C's terms put in DWARF's.

mod history;
mod record;
mod types;

use std::path::Path;

use cranelift_codegen::gimli::DW_LANG_C11;
use cranelift_codegen::ir::SourceLoc;
use cranelift_module::{DataId, ModuleDeclarations};
use forklift_codegen::object::debug::{self as dwarf, Storage};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::ast::{FunctionId, Unit, VarId};
use crate::source::{Loc, Sources};
use crate::symbol::Interner;
pub use record::FunctionRecord;
use types::{Frame, TypeTable};

/// What lowering made of a unit.
#[derive(Default)]
pub struct Records {
    pub functions: Vec<FunctionRecord>,
    /// The variables with static or thread storage that the unit defines.
    pub statics: Vec<(VarId, DataId)>,
}

/// Describes a lowered unit, whose relative paths start from `directory`.
pub fn describe<'a>(
    unit: &Unit,
    names: &Interner,
    sources: &'a Sources,
    directory: &'a Path,
    declarations: &ModuleDeclarations,
    records: &Records,
) -> dwarf::Unit<'a> {
    let locate = |location: SourceLoc| {
        let position = sources.position(Loc::from_bits(location.bits()));
        (position.line != 0).then(|| dwarf::Position {
            file: Path::new(position.file),
            line: position.line,
            column: position.column,
        })
    };
    let file = Path::new(sources.main_file());
    let mut described = dwarf::Unit::new(DW_LANG_C11, file, directory, locate);
    described.producer = concat!("forkcc ", env!("CARGO_PKG_VERSION")).to_owned();

    let mut describer = Describer {
        unit,
        names,
        types: TypeTable::new(unit, names),
        local_statics: FxHashMap::default(),
    };
    for &(var, data) in &records.statics {
        let variable = describer.variable(var, Storage::Data(data), None);
        let list = match unit[var].owner {
            Some(owner) => describer.local_statics.entry(owner).or_default(),
            None => &mut described.globals,
        };
        list.extend(variable);
    }
    let functions = records.functions.iter();
    let functions = functions.map(|record| describer.function(record, declarations));
    described.functions = functions.collect();
    described.types = describer.types.finish();
    described
}

struct Describer<'a> {
    unit: &'a Unit,
    names: &'a Interner,
    types: TypeTable<'a>,
    local_statics: FxHashMap<FunctionId, Vec<dwarf::Variable>>,
}

impl Describer<'_> {
    fn function(
        &mut self,
        record: &FunctionRecord,
        declarations: &ModuleDeclarations,
    ) -> dwarf::Function {
        let source = &self.unit[record.source];
        let is_outlined = record.loc != source.loc;
        let name = match is_outlined {
            true => (declarations.get_function_decl(record.id)).linkage_name(record.id),
            false => self.names.name(source.name),
        };
        let mut function = dwarf::Function::new(record.id, name.into(), source_loc(record.loc));
        if !is_outlined && let Some(signature) = self.unit.types.signature(source.ty) {
            function.result = Some(self.types.index(signature.result, None));
        }
        function.scopes.clone_from(&record.scopes);

        let bindings = record.bindings.iter();
        let frame = Frame {
            function: record.id,
            storage: bindings.map(|bound| (bound.var, bound.storage)).collect(),
        };
        // Of two bindings in one scope, the later holds.
        let mut seen = FxHashSet::default();
        let latest = record.bindings.iter().rev();
        let latest: Vec<_> = latest.filter(|b| seen.insert((b.scope, b.var))).collect();
        let mut passed = FxHashSet::default();
        for binding in latest.into_iter().rev() {
            let var = binding.var;
            // Those of a wrapper that was lowered in place.
            if self.unit[var].is_parameter && self.unit[var].owner != Some(record.source) {
                continue;
            }
            let is_argument = !is_outlined && self.unit[var].is_parameter && passed.insert(var);
            let list = match binding.scope {
                _ if is_argument => &mut function.parameters,
                Some(scope) => &mut function.scopes[scope].variables,
                None => &mut function.variables,
            };
            if let Some(mut variable) = self.variable(var, binding.storage, Some(&frame)) {
                variable.history.clone_from(&binding.history);
                list.push(variable);
            }
        }
        let statics = self.local_statics.get(&record.source).into_iter().flatten();
        function.variables.extend(statics.cloned());
        function
    }

    /// Describes a variable, unless it is hidden.
    fn variable(
        &mut self,
        var: VarId,
        storage: Storage,
        frame: Option<&Frame>,
    ) -> Option<dwarf::Variable> {
        let variable = &self.unit[var];
        let name = self.names.name(variable.name?).into_owned();
        let ty = self.types.index(variable.ty, frame);
        let location = source_loc(variable.loc);
        Some(dwarf::Variable::new(name, ty, storage, location))
    }
}

fn source_loc(loc: Loc) -> SourceLoc {
    SourceLoc::new(loc.bits())
}
