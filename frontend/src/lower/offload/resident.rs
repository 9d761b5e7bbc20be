//! Variables that stay on the device for the whole run.
//!
//! Most have a copy in the image, which an entry pairs with the host's. For a `link` variable, and
//! for all in unified shared memory, the image has only a pointer, which the runtime sets.

use cranelift_codegen::ir::{InstBuilder, MemFlagsData, Value, types::I64};
use cranelift_module::{DataDescription, DataId, FuncOrDataId, Linkage, Module};
use forklift_codegen::offload::Requirements;

use super::Result;
use crate::ast::arena::Id;
use crate::ast::directive::device::Residence;
use crate::ast::{self, Storage, VarId};
use crate::lower::symbol::{defines_variable, variable_link_name};
use crate::lower::{FunctionLowerer, Place, UnitLowerer};

impl UnitLowerer<'_> {
    fn residence(&self, var: VarId) -> Option<Residence> {
        match self.unit.directives.offload.variables.get(&var)? {
            Residence::Enter if self.shares_memory() => Some(Residence::Link),
            &residence => Some(residence),
        }
    }

    fn shares_memory(&self) -> bool {
        let requirements = self.unit.directives.offload.requirements;
        requirements.contains(Requirements::UNIFIED_SHARED_MEMORY)
    }

    /// What the image calls a variable.
    fn resident_name(&self, var: VarId) -> String {
        let variable = &self.unit[var];
        match variable_link_name(variable) {
            Some(name) if variable.linkage == ast::Linkage::External => {
                self.names.name(name).into()
            }
            _ => {
                let name = variable.name.map(|name| self.names.name(name));
                let (name, tag) = (name.unwrap_or_default(), self.offload.unit_tag);
                format!("{name}.{}.{tag:x}", var.index())
            }
        }
    }

    /// The name under which a variable of static storage must be exported, if it must.
    pub(in crate::lower) fn exported_name(&self, var: VarId) -> Option<String> {
        let has_copy = self.offload.on_device() && self.residence(var) == Some(Residence::Enter);
        has_copy.then(|| self.resident_name(var))
    }

    /// Defines this side of each variable that the unit puts on the device.
    pub(super) fn define_residents(&mut self) {
        let variables = self.unit.directives.offload.variables.keys().copied();
        let mut variables: Vec<_> = variables
            .filter(|&it| defines_variable(&self.unit[it]))
            .collect();
        variables.sort_unstable();
        for var in variables {
            let defined = self.define_resident(var);
            self.report(self.unit[var].loc, defined);
        }
    }

    fn define_resident(&mut self, var: VarId) -> Result {
        let (name, is_host) = (self.resident_name(var), !self.offload.on_device());
        match self.residence(var) {
            Some(Residence::Link) => {
                let pointer = self.link_pointer(var)?;
                let mut description = DataDescription::new();
                description.define([0; 8].into());
                description.set_align(8);
                if is_host {
                    let variable = self.data_id(var);
                    let variable = self.object.declare_data_in_data(variable, &mut description);
                    description.write_data_addr(0, variable, 0);
                    self.offload.entries.link(&link_name(&name), pointer);
                }
                self.object.define_data(pointer, &description)?;
            }
            Some(Residence::Enter) if is_host => {
                let size = self.unit.types.size_of(self.unit[var].ty).unwrap_or(0);
                let variable = self.data_id(var);
                self.offload.entries.variable(&name, variable, size);
            }
            _ => _ = self.data_id(var),
        }
        Ok(())
    }

    /// It is weak, as several units may define one variable in common.
    fn link_pointer(&mut self, var: VarId) -> Result<DataId> {
        let name = link_name(&self.resident_name(var));
        if let Some(FuncOrDataId::Data(known)) = self.object.get_name(&name) {
            return Ok(known);
        }
        let linkage = match defines_variable(&self.unit[var]) {
            true => Linkage::Preemptible,
            false => Linkage::Import,
        };
        Ok(self.object.declare_data(&name, linkage, true, false)?)
    }
}

fn link_name(variable: &str) -> String {
    format!("{variable}.link")
}

impl FunctionLowerer<'_, '_> {
    /// The place of a variable of static storage, if it is not simply its symbol.
    pub(in crate::lower) fn device_place(&mut self, var: VarId) -> Option<Place> {
        if !self.parent.offload.on_device() {
            return None;
        }
        match self.parent.residence(var) {
            Some(Residence::Link) => {
                let pointer = self.parent.link_pointer(var);
                let pointer = self.check(pointer)?;
                let pointer = self.data_pointer(pointer);
                let address = (self.builder.ins()).load(I64, MemFlagsData::trusted(), pointer, 0);
                Some(Place::at(address, self.unit[var].ty))
            }
            Some(_) => None,
            None => {
                self.refuse_stray(var);
                None
            }
        }
    }

    /// A device may have a constant to itself, but not a variable that the host goes on changing.
    /// The link step finds those that another unit defines.
    fn refuse_stray(&mut self, var: VarId) {
        let variable = &self.unit[var];
        let is_changeable = variable.storage == Storage::Static
            && variable.linkage != ast::Linkage::None
            && !variable.ty.is_const();
        if let Some(name) = variable.name
            && is_changeable
            && defines_variable(variable)
            && self.parent.offload.strays.insert(var)
        {
            let name = self.parent.names.name(name);
            self.error(format!(
                "'{name}' is used in a function that runs on the device, \
                 so it must be in 'omp declare target' or 'acc declare'"
            ));
        }
    }

    /// The address of the pointer that each map of a `link` variable attaches.
    pub(super) fn link_attachment(&mut self, var: VarId) -> Result<Option<Value>> {
        if self.parent.residence(var) != Some(Residence::Link) || self.parent.shares_memory() {
            return Ok(None);
        }
        let pointer = self.parent.link_pointer(var)?;
        Ok(Some(self.data_pointer(pointer)))
    }
}
