//! `declare target` and `requires`: what a device has before any construct runs.
//!
//! Functions need no closure here: the device's lowering compiles whatever device code refers to.

use forklift_codegen::offload::Requirements;

use crate::ast::directive::device::{DeviceType, Residence};
use crate::ast::{Address, FunctionId, Initializer, Linkage, Storage, VarId};
use crate::diagnostic::{Checked, Diagnostic};
use crate::openmp::check::Checker;
use crate::openmp::table::ClauseName;
use crate::sema::{Entity, Sema};
use crate::source::Loc;
use crate::symbol::Symbol;

/// What `declare target` says of everything that it applies to.
#[derive(Clone, Copy, Debug, Default)]
pub struct TargetTraits {
    pub on: DeviceType,
    pub is_indirect: bool,
}

pub fn begin_declare_target(omp: &mut Checker, traits: TargetTraits, loc: Loc) {
    omp.offload.regions.push((loc, traits));
}

pub fn end_declare_target(sema: &mut Sema, omp: &mut Checker, loc: Loc) -> Checked {
    match omp.offload.regions.pop() {
        Some(_) => Ok(()),
        None => Err(sema.fail(loc, "'end declare target' has no 'begin declare target'")),
    }
}

pub fn declare_target(
    sema: &mut Sema,
    (name, loc): (Symbol, Loc),
    residence: Residence,
    TargetTraits { on, is_indirect }: TargetTraits,
) -> Checked {
    let fault = match sema.lookup(name) {
        Some(Entity::Variable(_)) if on == DeviceType::Host => return Ok(()),
        Some(Entity::Variable(var)) => return declare_resident(sema, var, residence, loc),
        Some(Entity::Function(_)) if residence != Residence::Enter => {
            "is a function, so it belongs in an 'enter' clause"
        }
        Some(Entity::Function(function)) => {
            let offload = &mut sema.unit.directives.offload;
            offload.indirect.extend(is_indirect.then_some(function));
            if *offload.functions.entry(function).or_insert(on) == on {
                return Ok(());
            }
            "was declared with another 'device_type'"
        }
        Some(_) => "is neither a variable nor a function",
        None => "is undeclared",
    };
    let message = format!("'{}' {fault}", sema.names.name(name));
    Err(sema.fail(loc, message))
}

/// Gives a variable a place on the device for the whole run.
pub fn declare_resident(sema: &mut Sema, var: VarId, how: Residence, loc: Loc) -> Checked {
    let unit = &mut sema.unit;
    let fault = match unit.variables[var].storage {
        Storage::Automatic => "is not static, so it cannot stay on a device",
        Storage::Thread => "is thread-local, so it cannot be on a device",
        Storage::Static if *unit.directives.offload.variables.entry(var).or_insert(how) == how => {
            return Ok(());
        }
        Storage::Static => "was put on the device by another kind of clause",
    };
    let message = format!("'{}' {fault}", sema.variable_name(var));
    Err(sema.fail(loc, message))
}

pub fn put_function_on_device(sema: &mut Sema, omp: &Checker, function: FunctionId) {
    if let Some(&(_, traits)) = omp.offload.regions.last() {
        let offload = &mut sema.unit.directives.offload;
        offload.functions.entry(function).or_insert(traits.on);
        offload
            .indirect
            .extend(traits.is_indirect.then_some(function));
    }
}

pub fn put_variable_on_device(sema: &mut Sema, omp: &Checker, var: VarId) {
    let unit = &mut sema.unit;
    let is_global = unit[var].storage == Storage::Static && unit[var].linkage != Linkage::None;
    if is_global && (omp.offload.regions.last()).is_some_and(|it| it.1.on != DeviceType::Host) {
        let variables = &mut unit.directives.offload.variables;
        variables.entry(var).or_insert(Residence::Enter);
    }
}

pub fn require_of_devices(sema: &mut Sema, omp: &Checker, clause: ClauseName, loc: Loc) {
    let requirement = match clause {
        ClauseName::UnifiedAddress => Requirements::UNIFIED_ADDRESS,
        ClauseName::UnifiedSharedMemory | ClauseName::SelfMaps => {
            Requirements::UNIFIED_SHARED_MEMORY
        }
        _ => {
            return sema.error(loc, format!("no device supports '{clause}'"));
        }
    };
    let requirements = &mut sema.unit.directives.offload.requirements;
    let is_new = !requirements.contains(requirement);
    *requirements |= requirement;
    if is_new && let Some(first) = omp.offload.first_construct {
        let message = format!("'requires {clause}' must precede every device construct");
        let error = Diagnostic::error(loc, message).with_note(first, "the first is here");
        sema.diagnostics.push(error);
    }
}

pub fn finish_devices(sema: &mut Sema, omp: &Checker) {
    if let Some(&(loc, _)) = omp.offload.regions.last() {
        sema.error(loc, "this 'declare target' has no 'end declare target'");
    }
    enter_initialisers_targets(sema);
}

/// A variable whose address initialises one on the device is on the device too.
pub fn enter_initialisers_targets(sema: &mut Sema) {
    let unit = &mut sema.unit;
    let variables = &mut unit.directives.offload.variables;
    let has_copy = |(&var, &how): (&VarId, &Residence)| (how != Residence::Link).then_some(var);
    let mut pending: Vec<VarId> = variables.iter().filter_map(has_copy).collect();
    while let Some(var) = pending.pop() {
        let Some(Initializer::Data(data)) = &unit.variables[var].initializer else {
            continue;
        };
        for relocation in &data.relocations {
            if let Address::Variable(target) = relocation.target
                && !variables.contains_key(&target)
            {
                variables.insert(target, Residence::Enter);
                pending.push(target);
            }
        }
    }
}
