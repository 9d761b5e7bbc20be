//! The debugging entries for types.

use cranelift_codegen::gimli::write::{AttributeValue, UnitEntryId};
use cranelift_codegen::gimli::{self, DwTag};

use super::entries::Entries;
use super::{Length, Record, Type, TypeIndex};

impl Entries<'_, '_> {
    pub(super) fn add_types(&mut self) {
        // Types refer to each other in any order, so all get their entries first.
        let (unit, root) = (self.unit, self.dwarf.unit.root());
        let add = |ty| tag(ty).map(|tag| self.dwarf.unit.add(root, tag));
        self.types = unit.types.iter().map(add).collect();
        for (index, ty) in unit.types.iter().enumerate() {
            if let Some(entry) = self.types[index] {
                self.describe(entry, ty);
            }
        }
    }

    pub(super) fn set_type(&mut self, entry: UnitEntryId, ty: TypeIndex) {
        if let Some(&Some(ty)) = self.types.get(ty.0) {
            self.set(entry, gimli::DW_AT_type, AttributeValue::UnitRef(ty));
        }
    }

    fn describe(&mut self, entry: UnitEntryId, ty: &Type) {
        match ty {
            Type::Void => {}
            Type::Base(name, size, encoding) => {
                self.set_name(entry, name);
                self.set_number(entry, gimli::DW_AT_byte_size, *size);
                let encoding = AttributeValue::Encoding(*encoding);
                self.set(entry, gimli::DW_AT_encoding, encoding);
            }
            Type::Pointer(target) => {
                self.set_number(entry, gimli::DW_AT_byte_size, 8);
                self.set_type(entry, *target);
            }
            Type::Named(name, target) => {
                self.set_name(entry, name);
                self.set_type(entry, *target);
            }
            Type::Const(target) | Type::Volatile(target) => self.set_type(entry, *target),
            Type::Array(element, length) => self.describe_array(entry, *element, *length),
            Type::Vector(lane, lanes) => {
                self.set_flag(entry, gimli::DW_AT_GNU_vector);
                self.describe_array(entry, *lane, Length::Fixed(*lanes));
            }
            Type::Struct(record) | Type::Union(record) => self.describe_record(entry, record),
            Type::Enum(name, integer, values) => {
                if let Some(name) = name {
                    self.set_name(entry, name);
                }
                self.describe_enum(entry, *integer, values);
            }
            Type::Function(result, parameters, variadic) => {
                self.set_flag(entry, gimli::DW_AT_prototyped);
                self.set_type(entry, *result);
                for &ty in parameters {
                    let parameter = self.dwarf.unit.add(entry, gimli::DW_TAG_formal_parameter);
                    self.set_type(parameter, ty);
                }
                if *variadic {
                    let more = gimli::DW_TAG_unspecified_parameters;
                    self.dwarf.unit.add(entry, more);
                }
            }
        }
    }

    fn describe_array(&mut self, entry: UnitEntryId, element: TypeIndex, length: Length) {
        self.set_type(entry, element);
        let indices = self.dwarf.unit.add(entry, gimli::DW_TAG_subrange_type);
        match length {
            Length::Unknown => {}
            Length::Fixed(count) => self.set_number(indices, gimli::DW_AT_count, count),
            Length::Stored(function, storage) => {
                if let Some(mut count) = self.address(Some(function), storage) {
                    count.op_deref();
                    self.set(indices, gimli::DW_AT_count, AttributeValue::Exprloc(count));
                }
            }
        }
    }

    fn describe_record(&mut self, entry: UnitEntryId, record: &Record) {
        if let Some(name) = &record.name {
            self.set_name(entry, name);
        }
        match record.size {
            Some(size) => self.set_number(entry, gimli::DW_AT_byte_size, size),
            None => self.set_flag(entry, gimli::DW_AT_declaration),
        }
        for member in &record.members {
            let child = self.dwarf.unit.add(entry, gimli::DW_TAG_member);
            if let Some(name) = &member.name {
                self.set_name(child, name);
            }
            self.set_type(child, member.ty);
            match &member.bits {
                None => self.set_number(child, gimli::DW_AT_data_member_location, member.offset),
                Some(bits) => {
                    let first = member.offset.wrapping_mul(8) + u64::from(bits.start);
                    self.set_number(child, gimli::DW_AT_data_bit_offset, first);
                    self.set_number(child, gimli::DW_AT_bit_size, bits.len() as u64);
                }
            }
        }
    }

    fn describe_enum(&mut self, entry: UnitEntryId, integer: TypeIndex, values: &[(String, i128)]) {
        self.set_type(entry, integer);
        if let Some(&Type::Base(_, size, _)) = self.unit.types.get(integer.0) {
            self.set_number(entry, gimli::DW_AT_byte_size, size);
        }
        for (name, value) in values {
            let child = self.dwarf.unit.add(entry, gimli::DW_TAG_enumerator);
            self.set_name(child, name);
            let value = match u64::try_from(*value) {
                Ok(value) => AttributeValue::Udata(value),
                Err(_) => AttributeValue::Sdata(*value as i64),
            };
            self.set(child, gimli::DW_AT_const_value, value);
        }
    }
}

fn tag(ty: &Type) -> Option<DwTag> {
    Some(match ty {
        Type::Void => return None,
        Type::Base(..) => gimli::DW_TAG_base_type,
        Type::Pointer(_) => gimli::DW_TAG_pointer_type,
        Type::Named(..) => gimli::DW_TAG_typedef,
        Type::Const(_) => gimli::DW_TAG_const_type,
        Type::Volatile(_) => gimli::DW_TAG_volatile_type,
        Type::Array(..) | Type::Vector(..) => gimli::DW_TAG_array_type,
        Type::Struct(_) => gimli::DW_TAG_structure_type,
        Type::Union(_) => gimli::DW_TAG_union_type,
        Type::Enum(..) => gimli::DW_TAG_enumeration_type,
        Type::Function(..) => gimli::DW_TAG_subroutine_type,
    })
}
