//! C's types as a debugger knows them. Only those that some variable needs are described.

use cranelift_codegen::gimli::{self, DwAte};
use cranelift_module::FuncId;
use forklift_codegen::object::debug::{self as dwarf, Storage, Type, TypeIndex};
use rustc_hash::FxHashMap;

use crate::ast::{Unit, VarId};
use crate::symbol::{Interner, Symbol};
use crate::types::{Field, Length, RecordId, TypeId, TypeKind, Types};

/// Where a function keeps its variables, which include the lengths of its arrays.
pub(super) struct Frame {
    pub function: FuncId,
    pub storage: FxHashMap<VarId, Storage>,
}

pub(super) struct TypeTable<'a> {
    types: &'a Types,
    names: &'a Interner,
    typedefs: &'a [(Symbol, TypeId)],
    /// Types carry no typedef names, but a record without a tag goes by its first one.
    first_names: FxHashMap<TypeId, Symbol>,
    described: Vec<Type>,
    indices: FxHashMap<TypeId, TypeIndex>,
    /// Records whose members are described last, as those may lead back to them.
    pending: Vec<(TypeIndex, RecordId)>,
}

impl<'a> TypeTable<'a> {
    pub(super) fn new(unit: &'a Unit, names: &'a Interner) -> Self {
        let is_untagged = |ty| unit.types.record(ty).is_some_and(|it| it.tag.is_none());
        let untagged = unit.typedefs.iter().rev().filter(|it| is_untagged(it.1));
        Self {
            types: &unit.types,
            names,
            typedefs: &unit.typedefs,
            first_names: untagged.map(|&(name, ty)| (ty, name)).collect(),
            described: Vec::new(),
            indices: FxHashMap::default(),
            pending: Vec::new(),
        }
    }

    /// Describes `ty` as the function of `frame` sees it.
    pub(super) fn index(&mut self, ty: TypeId, frame: Option<&Frame>) -> TypeIndex {
        // An array's qualifiers are those of its elements.
        let qualified = (ty.is_const() || ty.is_volatile()) && !self.types.is_array(ty);
        let ty = if qualified { ty } else { self.types.plain(ty) };
        if let Some(&index) = self.indices.get(&ty) {
            return index;
        }
        let index = match qualified {
            true => self.qualified(ty, frame),
            false => self.unqualified(ty, frame),
        };
        if !self.types.is_variably_modified(ty) {
            self.indices.insert(ty, index);
        }
        index
    }

    /// Completes the table, and names its types by their typedefs too, for use in casts.
    pub(super) fn finish(mut self) -> Vec<Type> {
        self.describe_members();
        for &(name, ty) in self.typedefs {
            if self.is_of_use(ty) && self.first_names.get(&ty) != Some(&name) {
                let target = self.index(ty, None);
                self.add(Type::Named(self.names.name(name).into_owned(), target));
            }
        }
        self.describe_members();
        self.described
    }

    /// Whether a typedef of `ty` is worth its room. Headers name far more types than a unit uses.
    fn is_of_use(&self, ty: TypeId) -> bool {
        match self.types.kind(ty) {
            TypeKind::Int(_) | TypeKind::Float(_) | TypeKind::Void => true,
            TypeKind::Pointer(pointee) => self.is_of_use(pointee),
            _ => self.indices.contains_key(&self.types.plain(ty)),
        }
    }

    fn describe_members(&mut self) {
        while let Some((index, id)) = self.pending.pop() {
            let source = &self.types[id];
            let mut record = dwarf::Record::default();
            record.name = self.name(source.tag);
            if let Some(layout) = &source.layout {
                record.size = Some(layout.size);
                let fields = layout.fields.iter();
                record.members = fields.filter_map(|field| self.member(field)).collect();
            }
            self.described[index.0] = match source.is_union {
                true => Type::Union(record),
                false => Type::Struct(record),
            };
        }
    }

    fn add(&mut self, ty: Type) -> TypeIndex {
        self.described.push(ty);
        TypeIndex(self.described.len() - 1)
    }

    fn qualified(&mut self, ty: TypeId, frame: Option<&Frame>) -> TypeIndex {
        let mut index = self.index(ty.unqualified(), frame);
        if ty.is_volatile() {
            index = self.add(Type::Volatile(index));
        }
        if ty.is_const() {
            index = self.add(Type::Const(index));
        }
        index
    }

    fn unqualified(&mut self, ty: TypeId, frame: Option<&Frame>) -> TypeIndex {
        let types = self.types;
        let described = match types.kind(ty) {
            TypeKind::Error | TypeKind::Void => Type::Void,
            TypeKind::Int(kind) => {
                let encoding = match (kind.size(), types.is_signed(ty)) {
                    _ if types.is_bool(ty) => gimli::DW_ATE_boolean,
                    (1, true) => gimli::DW_ATE_signed_char,
                    (1, false) => gimli::DW_ATE_unsigned_char,
                    (_, true) => gimli::DW_ATE_signed,
                    (_, false) => gimli::DW_ATE_unsigned,
                };
                self.base(ty, encoding)
            }
            TypeKind::Float(_) => self.base(ty, gimli::DW_ATE_float),
            TypeKind::Complex(_) => self.base(ty, gimli::DW_ATE_complex_float),
            TypeKind::Enum(id) => {
                let integer = self.index(TypeId::int(types[id].underlying), None);
                let named = |&(name, value)| (self.names.name(name).into_owned(), value);
                let values = types[id].enumerators.iter().map(named).collect();
                Type::Enum(self.name(types[id].tag), integer, values)
            }
            TypeKind::Pointer(pointee) => Type::Pointer(self.index(pointee, frame)),
            TypeKind::Array { element, length } => {
                Type::Array(self.index(element, frame), array_length(length, frame))
            }
            TypeKind::Vector { element, lanes } => {
                Type::Vector(self.index(element, None), lanes.into())
            }
            TypeKind::Function(id) => {
                let parameters = types[id].parameters.iter();
                let parameters = parameters.map(|&ty| self.index(ty, None)).collect();
                let takes_more = types[id].is_variadic || !types[id].has_prototype;
                Type::Function(self.index(types[id].result, None), parameters, takes_more)
            }
            TypeKind::Record(id) => {
                let record = self.add(Type::Void);
                self.pending.push((record, id));
                match self.name(self.first_names.get(&ty).copied()) {
                    Some(name) => Type::Named(name, record),
                    None => return record,
                }
            }
        };
        self.add(described)
    }

    fn base(&self, ty: TypeId, encoding: DwAte) -> Type {
        // Debuggers tell the formats of complex numbers apart by gcc's names for them.
        let name = self.types.display(ty, self.names);
        let name = name.replace("_Complex", "complex");
        Type::Base(name, self.types.size_of(ty).unwrap_or(0), encoding)
    }

    fn member(&mut self, field: &Field) -> Option<dwarf::Member> {
        if field.name.is_none() && field.bits.is_some() {
            return None;
        }
        let ty = self.index(field.ty, None);
        let mut member = dwarf::Member::new(self.name(field.name), ty, field.offset);
        member.bits = (field.bits)
            .map(|bits| u32::from(bits.shift)..u32::from(bits.shift) + u32::from(bits.width));
        Some(member)
    }

    fn name(&self, symbol: Option<Symbol>) -> Option<String> {
        Some(self.names.name(symbol?).into_owned())
    }
}

fn array_length(length: Length, frame: Option<&Frame>) -> dwarf::Length {
    match (length, frame) {
        (Length::Fixed(count), _) => dwarf::Length::Fixed(count),
        (Length::Variable(var), Some(frame)) if frame.storage.contains_key(&var) => {
            dwarf::Length::Stored(frame.function, frame.storage[&var])
        }
        _ => dwarf::Length::Unknown,
    }
}
