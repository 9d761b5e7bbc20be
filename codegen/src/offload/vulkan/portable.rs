//! A unit's uncompiled device code as bytes, and merging those of several units.
//!
//! Functions are CLIF text, without their hints. The rest is in the runtime's encoding.

use cranelift_codegen::entity::EntityRef;
use cranelift_codegen::ir::{Function, SourceLoc, UserExternalName, UserExternalNameRef};
use cranelift_module::{FuncId, FuncOrDataId, Linkage, Module};
use forklift_abi::vulkan::portable::{Portable, Symbol};
use forklift_optimise::Passes;
use rustc_hash::FxHashMap;
use target_lexicon::Triple;

use super::Error;
use super::names::instructions;
use super::source::{self, Source, Variable};
use super::unit::Describe;
use crate::object::{ObjectFile, Settings};
use crate::{Definition, Hints};

/// Symbols are numbered with the functions first, and a location is an index into `places`.
pub fn write(source: &Source, describe: Describe) -> Portable {
    let declarations = source.module.declarations();
    let mut unit = Portable::default();
    unit.function_count = declarations.get_functions().count() as u32;
    let new_symbol = |name: &Option<String>, linkage| {
        let mut symbol = Symbol::default();
        symbol.data.name = name.clone().unwrap_or_default();
        symbol.is_local = linkage == Linkage::Local;
        symbol.data.is_import = true;
        symbol
    };
    for (_, function) in declarations.get_functions() {
        let mut symbol = new_symbol(&function.name, function.linkage);
        let mut stub = Function::new();
        stub.signature = function.signature.clone();
        symbol.clif = stub.to_string();
        unit.symbols.push(symbol);
    }

    let mut places = FxHashMap::default();
    for definition in &source.definitions {
        let mut function = definition.function.clone();
        relocate(&mut function, |location| {
            *places.entry(location.bits()).or_insert_with(|| {
                unit.places.push(describe(location));
                unit.places.len() as u32 - 1
            })
        });
        // The body of an import is only there to be inlined, and gives way to a real one.
        let is_import = declarations.get_function_decl(definition.id).linkage == Linkage::Import;
        let symbol = &mut unit.symbols[definition.id.index()];
        symbol.data.is_weak = is_import || source.weak_functions.contains(&definition.id);
        (symbol.data.is_import, symbol.clif) = (false, to_text(&function));
    }

    let number = |symbol| match symbol {
        FuncOrDataId::Func(id) => id.as_u32(),
        FuncOrDataId::Data(id) => unit.function_count + id.as_u32(),
    };
    for (id, declared) in declarations.get_data_objects() {
        let mut symbol = new_symbol(&declared.name, declared.linkage);
        if let Some(variable) = source.data.get(&id) {
            let data = &mut symbol.data;
            (data.is_import, data.is_weak) = (false, variable.is_weak);
            (data.size, data.align, data.bytes) =
                (variable.size, variable.align, variable.bytes.clone());
            data.addresses = variable
                .addresses
                .iter()
                .map(|it| (it.0, number(it.1)))
                .collect();
        }
        unit.symbols.push(symbol);
    }
    unit
}

/// Cranelift prints a symbol's name as an index into a table that it does not print.
fn to_text(function: &Function) -> String {
    let (text, names) = (function.to_string(), function.params.user_named_funcs());
    let mut pieces = text.split("userextname");
    let first = pieces.next().unwrap_or_default().to_owned();
    pieces.fold(first, |text, piece| {
        let rest = piece.trim_start_matches(|it: char| it.is_ascii_digit());
        let index = piece[..piece.len() - rest.len()]
            .parse()
            .expect("a name has a number");
        text + &format!("{}{rest}", names[UserExternalNameRef::new(index)])
    })
}

/// Returns the source of a whole program, and the text of each of its locations.
pub fn merge(target: Triple, units: &[&[u8]]) -> Result<(Source, Vec<String>), Error> {
    let mut settings = Settings::new(target);
    settings.optimise = Some(Passes::default());
    let mut merged = Source::take(ObjectFile::new("image", settings)?)?;
    let (mut functions, mut places) = (FxHashMap::default(), Vec::new());
    for (number, unit) in units.iter().enumerate() {
        let unit = Portable::decode(unit).ok_or(Error::Damaged)?;
        let (code, data) = unit
            .symbols
            .split_at_checked(unit.function_count as usize)
            .ok_or(Error::Damaged)?;
        let parsed: Vec<Function> = code.iter().map(parse).collect::<Result<_, _>>()?;
        let mut ids = Vec::new();
        for (index, symbol) in unit.symbols.iter().enumerate() {
            let name = match symbol.is_local {
                true => format!("{}#{number}.{index}", symbol.data.name),
                false => symbol.data.name.clone(),
            };
            ids.push(declare(
                &mut merged.module,
                &name,
                symbol,
                parsed.get(index),
            )?);
        }
        let id_of = |index: u32| ids.get(index as usize).copied().ok_or(Error::Damaged);

        for ((symbol, mut function), id) in code.iter().zip(parsed).zip(&ids) {
            let (&FuncOrDataId::Func(id), false) = (id, symbol.data.is_import) else {
                continue;
            };
            rename(&mut function, |old| match old {
                FuncOrDataId::Func(id) => id_of(id.as_u32()),
                FuncOrDataId::Data(id) => id_of(unit.function_count + id.as_u32()),
            })?;
            relocate(&mut function, |location| {
                location.bits() + places.len() as u32
            });
            if !(symbol.data.is_weak && functions.contains_key(&id)) {
                functions.insert(id, function);
            }
        }
        for (Symbol { data, .. }, id) in data.iter().zip(&ids[code.len()..]) {
            let (&FuncOrDataId::Data(id), false) = (id, data.is_import) else {
                continue;
            };
            let addresses = data.addresses.iter().map(|it| Ok((it.0, id_of(it.1)?)));
            let variable = Variable {
                size: data.size,
                align: data.align,
                is_weak: data.is_weak,
                bytes: data.bytes.clone(),
                addresses: addresses.collect::<Result<_, Error>>()?,
            };
            if !(data.is_weak && merged.data.contains_key(&id)) {
                merged.data.insert(id, variable);
            }
        }
        places.extend(unit.places);
    }
    let define = |(id, function): (FuncId, _)| Definition::new(id, function, Hints::default());
    merged.definitions = functions.into_iter().map(define).collect();
    merged.definitions.sort_by_key(|definition| definition.id);
    Ok((merged, places))
}

fn parse(symbol: &Symbol) -> Result<Function, Error> {
    let functions = cranelift_reader::parse_functions(&symbol.clif);
    functions
        .ok()
        .and_then(|mut it| it.pop())
        .ok_or(Error::Damaged)
}

/// Units may disagree about a function's type, so the first declaration stands.
fn declare(
    module: &mut ObjectFile,
    name: &str,
    symbol: &Symbol,
    function: Option<&Function>,
) -> Result<FuncOrDataId, Error> {
    if let Some(known) = module.get_name(name) {
        return Ok(known);
    }
    let linkage = if symbol.is_local {
        Linkage::Local
    } else {
        Linkage::Import
    };
    let declared = match function {
        Some(it) => module
            .declare_function(name, linkage, &it.signature)
            .map(FuncOrDataId::Func),
        None => module
            .declare_data(name, linkage, true, false)
            .map(FuncOrDataId::Data),
    };
    Ok(declared.map_err(crate::Error::from)?)
}

fn rename(
    function: &mut Function,
    new: impl Fn(FuncOrDataId) -> Result<FuncOrDataId, Error>,
) -> Result<(), Error> {
    let names = function.params.user_named_funcs().iter();
    let names: Vec<(UserExternalNameRef, _)> = names.map(|(key, it)| (key, it.clone())).collect();
    for (key, old) in names {
        let name = match new(source::symbol(old.namespace, old.index))? {
            FuncOrDataId::Func(id) => UserExternalName::new(0, id.as_u32()),
            FuncOrDataId::Data(id) => UserExternalName::new(1, id.as_u32()),
        };
        function.params.reset_user_func_name(key, name);
    }
    Ok(())
}

fn relocate(function: &mut Function, mut new: impl FnMut(SourceLoc) -> u32) {
    let located = instructions(function).map(|inst| (inst, function.srcloc(inst)));
    let located: Vec<_> = located.filter(|it| !it.1.is_default()).collect();
    for (inst, location) in located {
        function.set_srcloc(inst, SourceLoc::new(new(location)));
    }
}
