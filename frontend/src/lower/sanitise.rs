//! What `-fsanitize=` asks of lowering. The checks themselves are a pass of the library.

use cranelift_module::{DataDescription, DataId};
use forklift_codegen::Definition;
use forklift_codegen::sanitise::{Frame, Sanitiser};

use super::place::Base;
use super::{Address, FunctionLowerer, UnitLowerer};
use crate::ast::{Storage, VarId};
use crate::rules::Rules;
use crate::source::Loc;

/// As gcc's: before any that a program may choose.
const STARTUP_PRIORITY: u16 = 99;

/// The unit's sanitiser, if it has one. A device has no runtime for it.
pub(super) fn for_unit(rules: Rules, on_device: bool) -> Option<Sanitiser> {
    rules.check().filter(|_| !on_device).map(Sanitiser::new)
}

/// The frame of a function with these rules, before it has any variables.
pub(super) fn new_frame(rules: Rules) -> Frame {
    let mut frame = Frame::default();
    frame.unchecked = rules.check().is_none();
    frame
}

pub(super) fn instrument(
    unit: &mut UnitLowerer<'_>,
    definition: &mut Definition,
    frame: &mut Frame,
    loc: Loc,
) {
    if let Some(sanitiser) = &mut unit.sanitiser {
        let outcome = sanitiser.instrument(unit.object, definition, frame);
        unit.report(loc, outcome);
    }
}

/// Gives reports the name and the exact size of a local that lies at `address`.
pub(super) fn describe_local(function: &mut FunctionLowerer<'_, '_>, var: VarId, address: Address) {
    let variable = &function.unit[var];
    if function.parent.sanitiser.is_some()
        && let (Base::Slot(slot), Some(size)) = (address.base, function.types.size_of(variable.ty))
    {
        let name = name_of(function.parent, var);
        function.frame.describe(slot, name, size as u32);
    }
}

/// Pads a variable's data, unless its place or its size may matter to another object.
pub(super) fn guard_variable(
    unit: &mut UnitLowerer<'_>,
    var: VarId,
    id: DataId,
    data: &mut DataDescription,
) {
    let variable = &unit.unit[var];
    let is_plain = variable.storage == Storage::Static
        && variable.symbol.section.is_none()
        && !variable.symbol.is_weak;
    if is_plain && unit.sanitiser.is_some() {
        guard_data(unit, id, &name_of(unit, var), data);
    }
}

pub(super) fn guard_data(
    unit: &mut UnitLowerer<'_>,
    id: DataId,
    name: &str,
    data: &mut DataDescription,
) {
    if let Some(sanitiser) = &mut unit.sanitiser {
        sanitiser.guard_data(id, name, data);
    }
}

pub(super) fn finish(unit: &mut UnitLowerer<'_>) {
    let Some(sanitiser) = unit.sanitiser.take() else {
        return;
    };
    let startup = sanitiser.finish(unit.object, unit.sources.main_file());
    if let Some(startup) = unit.report(Loc::NONE, startup) {
        let priority = Some(STARTUP_PRIORITY);
        unit.object.add_constructor(startup.constructor, priority);
        if let Some(destructor) = startup.destructor {
            unit.object.add_destructor(destructor, priority);
        }
    }
}

fn name_of(unit: &UnitLowerer<'_>, var: VarId) -> String {
    let name = unit.unit[var].name;
    name.map_or("<unnamed>".into(), |name| {
        unit.names.name(name).into_owned()
    })
}
