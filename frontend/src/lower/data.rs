//! Objects of static and thread storage: variables, string literals and images of initialisers.

use cranelift_codegen::ir::{GlobalValueData, InstBuilder, Value, types::I64};
use cranelift_module::FuncOrDataId::{Data, Func};
use cranelift_module::{DataDescription, DataId, Linkage, Module, ModuleResult};
use forklift_codegen::object::Visibility;

use super::place::Base;
use super::symbol::{Entity, defines_variable, linkage, variable_link_name};
use super::{Address, FunctionLowerer, Pending, Place, UnitLowerer, sanitise};
use crate::ast::{self, Definition, Initializer, StaticData, Storage, StringId, VarId};
use crate::source::Loc;
use crate::target::Target;

/// As in gcc.
const LARGE_DATA_THRESHOLD: u64 = 1 << 16;

impl UnitLowerer<'_> {
    /// The symbol of a variable. If the unit defines it, the definition is now pending.
    pub(super) fn data_id(&mut self, var: VarId) -> DataId {
        if let Some(&known) = self.symbols.variables.get(&var) {
            return known;
        }
        let variable = &self.unit[var];
        let (is_defined, link_name) = (defines_variable(variable), variable_link_name(variable));
        let definition = link_name.and_then(|name| self.symbols.definitions.get(&name));
        if let (false, Some(&Entity::Variable(other))) = (is_defined, definition) {
            return self.data_id(other);
        }
        let exported_name = self.exported_name(var);
        let is_forced_out = exported_name.is_some() && is_defined;
        let linkage = match linkage(is_defined, variable.linkage, &variable.symbol) {
            Linkage::Local if is_forced_out => Linkage::Export,
            linkage => linkage,
        };
        let name = exported_name.unwrap_or_else(|| match link_name {
            Some(name) => self.names.name(name).into(),
            None => self.private_name(variable.name, var),
        });
        let is_constant = variable.ty.is_const() && !variable.ty.is_volatile() && !is_forced_out;
        let is_thread_local = variable.storage == Storage::Thread;
        let declared = (self.object).declare_data(&name, linkage, !is_constant, is_thread_local);
        let id = self.data_or_stand_in(declared, variable.loc);
        self.symbols.variables.insert(var, id);
        self.apply_attributes(Data(id), linkage, &variable.symbol);
        let size = self.unit.types.size_of(variable.ty);
        let is_shown = is_defined && self.is_shown(var);
        let attributes = self.object.attributes(Data(id));
        attributes.keep |= is_shown;
        attributes.tls_model = variable.symbol.tls_model.unwrap_or(self.options.tls_model);
        attributes.large = self.options.large_data
            && self.target == Target::X86_64
            && !is_thread_local
            && size > Some(LARGE_DATA_THRESHOLD);
        if is_forced_out {
            self.object.attributes(Data(id)).visibility = Visibility::Default;
        }
        if let Some(target) = variable.symbol.alias {
            self.define_alias(Data(id), target, variable.loc);
        } else if is_defined {
            self.pending.push(Pending::Variable(var, id));
        }
        // The target of an alias counts as used.
        if variable.symbol.alias.is_none() && !variable.symbol.is_used {
            let readable = size.filter(|_| !variable.symbol.is_weak).unwrap_or(0);
            self.describe_data(id, readable, is_constant);
        }
        id
    }

    fn describe_data(&mut self, id: DataId, readable: u64, is_constant: bool) {
        if self.is_optimising() {
            let hints = self.object.symbol_hints().data(id);
            (hints.readable, hints.constant) = (readable, is_constant);
        }
    }

    fn data_or_stand_in(&mut self, declared: ModuleResult<DataId>, loc: Loc) -> DataId {
        let id = self.report(loc, declared);
        id.unwrap_or_else(|| self.anonymous_constant())
    }

    fn anonymous_constant(&mut self) -> DataId {
        let id = self.object.declare_anonymous_data(false, false);
        id.expect("an object without a name clashes with nothing")
    }

    /// The x86-64 ABI promises 16 for large arrays, and vector code likes it everywhere.
    pub(super) fn variable_align(&self, var: VarId) -> u64 {
        let (variable, types) = (&self.unit[var], &self.unit.types);
        let is_large_array =
            types.is_array(variable.ty) && types.size_of(variable.ty).is_none_or(|size| size >= 16);
        let is_placed = variable.align.is_some() || variable.symbol.section.is_some();
        let least = if is_large_array && !is_placed { 16 } else { 1 };
        self.unit.align_of(var).max(least)
    }

    pub(super) fn define_variable(&mut self, var: VarId, id: DataId) {
        let variable = &self.unit[var];
        let size = self.unit.types.size_of(variable.ty).unwrap_or(0);
        let (align, symbol) = (self.variable_align(var), &variable.symbol);
        if self.options.debug {
            self.records.statics.push((var, id));
        }
        let is_common = variable.definition == Definition::Tentative
            && variable.linkage == ast::Linkage::External
            && variable.storage == Storage::Static
            && symbol.is_common.unwrap_or(self.options.common)
            && !(symbol.is_weak || symbol.is_used || symbol.section.is_some());
        if is_common {
            return self.object.define_common(id, size, align);
        }
        let zeros = StaticData {
            size,
            ..StaticData::default()
        };
        let image = match &variable.initializer {
            Some(Initializer::Data(image)) => image,
            _ => &zeros,
        };
        let mut data = self.image_data(image, align, variable.loc);
        sanitise::guard_variable(self, var, id, &mut data);
        self.define_data(id, &data, variable.loc);
    }

    /// A constant copy of the initialiser of an automatic variable.
    pub(super) fn anonymous_image(&mut self, image: &StaticData, loc: Loc) -> DataId {
        let id = self.anonymous_constant();
        let data = self.image_data(image, 16, loc);
        self.define_data(id, &data, loc);
        self.describe_data(id, image.size, true);
        id
    }

    fn image_data(&mut self, image: &StaticData, align: u64, loc: Loc) -> DataDescription {
        let mut data = DataDescription::new();
        data.set_align(align);
        if image.chunks.is_empty() && image.relocations.is_empty() {
            data.define_zeroinit(image.size as usize);
        } else {
            let mut bytes = vec![0; image.size as usize];
            for chunk in &image.chunks {
                bytes[chunk.offset as usize..][..chunk.bytes.len()].copy_from_slice(&chunk.bytes);
            }
            data.define(bytes.into());
        }
        for relocation in &image.relocations {
            let offset = relocation.offset as u32;
            let target = match relocation.target {
                ast::Address::Variable(var) => Data(self.data_id(var)),
                ast::Address::String(string) => Data(self.string_id(string, loc)),
                ast::Address::Function(function) => Func(self.function_id(function)),
            };
            let target = data.import_global_value(target.into());
            data.write_data_addr(offset, target, relocation.addend);
        }
        data
    }

    fn define_data(&mut self, id: DataId, data: &DataDescription, loc: Loc) {
        let defined = self.object.define_data(id, data);
        self.report(loc, defined);
    }

    pub(super) fn string_id(&mut self, string: StringId, loc: Loc) -> DataId {
        if let Some(&known) = self.symbols.strings.get(&string) {
            return known;
        }
        let (literal, id) = (&self.unit[string], self.anonymous_constant());
        let mut data = DataDescription::new();
        data.set_align(literal.unit_size.into());
        data.define(literal.bytes.clone());
        sanitise::guard_data(self, id, "<string literal>", &mut data);
        self.define_data(id, &data, loc);
        self.describe_data(id, literal.bytes.len() as u64, true);
        self.symbols.strings.insert(string, id);
        id
    }
}

impl FunctionLowerer<'_, '_> {
    /// The symbol of a variable of static or thread storage, however the variable is bound here.
    pub fn global_place(&mut self, var: VarId) -> Place {
        let data = self.parent.data_id(var);
        Place::in_memory(Address::new(Base::Data(data)), self.unit[var].ty)
    }

    /// The address of a data object; for a thread-local one, of this thread's copy.
    pub fn data_pointer(&mut self, id: DataId) -> Value {
        let (object, function) = (&*self.parent.object, &mut *self.builder.func);
        let declare = || object.declare_data_in_func(id, function);
        let symbol = *self.data_refs.entry(id).or_insert_with(declare);
        match self.builder.func.global_values[symbol] {
            GlobalValueData::Symbol { tls: true, .. } => self.builder.ins().tls_value(I64, symbol),
            _ => self.builder.ins().symbol_value(I64, symbol),
        }
    }
}
