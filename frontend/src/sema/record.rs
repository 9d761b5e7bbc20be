//! Tags, and the members of structures and unions.

use rustc_hash::FxHashMap;

use super::limits::{MAX_NESTING, MAX_TYPE_SIZE};
use super::{Attributes, Declarator, Marks, Sema, Specifiers};
use crate::ast::ExprId;
use crate::source::Loc;
use crate::symbol::Symbol;
use crate::types::{Member, RecordRules, TypeId, TypeKind};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TagKind {
    Struct,
    Union,
    Enum,
}

/// What follows a tag.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TagUse {
    /// A body.
    Definition,
    /// A semicolon, as in `struct s;`.
    Declaration,
    Reference,
}

/// The members of a structure or union whose body is being read.
#[derive(Default)]
pub struct Members {
    list: Vec<Member>,
    /// Their names, and those within anonymous members.
    names: FxHashMap<Symbol, Loc>,
}

impl Sema<'_> {
    /// The type that a `struct`, `union` or `enum` specifier names. For a definition, it is
    /// incomplete.
    pub fn tagged_type(
        &mut self,
        kind: TagKind,
        tag: Option<Symbol>,
        usage: TagUse,
        loc: Loc,
    ) -> TypeId {
        let found = tag.and_then(|tag| match usage {
            TagUse::Reference => self.scopes.tags.find(tag),
            _ => self.scopes.local_tag(tag),
        });
        if let Some(ty) = found {
            let types = &self.unit.types;
            let (found_kind, earlier) = match types.kind(ty) {
                TypeKind::Record(id) if types[id].is_union => (TagKind::Union, types[id].loc),
                TypeKind::Record(id) => (TagKind::Struct, types[id].loc),
                TypeKind::Enum(id) => (TagKind::Enum, types[id].loc),
                _ => return ty,
            };
            let is_defined = match types.kind(ty) {
                TypeKind::Enum(id) => !types[id].enumerators.is_empty(),
                _ => types.is_complete(ty) || self.open_records.contains(&ty),
            };
            let message = if found_kind != kind {
                format!(
                    "{} is already the tag of '{}'",
                    self.quote(tag),
                    self.display(ty)
                )
            } else if usage == TagUse::Definition && is_defined {
                format!("redefinition of '{}'", self.display(ty))
            } else {
                return ty;
            };
            self.conflict(loc, message, earlier);
        }
        let ty = match kind {
            TagKind::Enum => self.unit.types.new_enum(tag, loc),
            _ => self.unit.types.new_record(tag, kind == TagKind::Union, loc),
        };
        if let (Some(tag), None) = (tag, found) {
            self.scopes.tags.bind(tag, ty, loc);
        }
        ty
    }

    pub fn begin_record(&mut self, ty: TypeId) -> Members {
        self.open_records.push(ty);
        Members::default()
    }

    /// Adds a member that has a declarator, a width or both.
    pub fn add_member(
        &mut self,
        members: &mut Members,
        specifiers: &Specifiers,
        declarator: &Declarator,
        width: Option<ExprId>,
    ) {
        let (name, loc) = (declarator.name, declarator.loc);
        let mut ty = self.declared_type(specifiers, declarator);
        let types = &self.unit.types;
        let problem = if types.is_function(ty) {
            Some("function")
        } else if types.is_variably_modified(ty) {
            Some("variably modified")
        } else if !types.is_complete(ty) && !types.is_array(ty) {
            Some("incomplete")
        } else {
            None
        };
        if let Some(problem) = problem {
            let (name, shown) = (self.quote(name), self.display(ty));
            self.error(
                loc,
                format!("the member {name} has {problem} type '{shown}'"),
            );
            ty = TypeId::ERROR;
        }
        if width.is_some() && specifiers.alignas.is_some() {
            self.error(loc, "'_Alignas' does not apply to a bit-field");
        }
        let width = width.and_then(|width| self.bit_field_size(ty, name.is_some(), width));
        if let Some(name) = name {
            self.claim_member_name(members, name, loc);
        }
        members.list.push(Member {
            width,
            align: self.requested_alignment(specifiers, &declarator.attributes, ty, loc),
            is_packed: declarator.attributes.marks.contains(Marks::PACKED),
            ..Member::new(name, ty, loc)
        });
    }

    /// Handles a member declaration without a declarator.
    pub fn add_anonymous_member(&mut self, members: &mut Members, specifiers: &Specifiers) {
        let (ty, loc) = (specifiers.ty, specifiers.loc);
        let record = self.unit.types.record(ty);
        let anonymous = record.filter(|it| it.tag.is_none() && specifiers.has_tag_specifier);
        let Some(layout) = anonymous.and_then(|record| record.layout.as_ref()) else {
            if !ty.is_error() {
                self.warn(
                    "missing-declarations",
                    loc,
                    "the declaration declares no member",
                );
            }
            return;
        };
        let mut names: Vec<Symbol> = layout.names.keys().copied().collect();
        names.sort_unstable();
        for name in names {
            self.claim_member_name(members, name, loc);
        }
        members.list.push(Member {
            align: specifiers.alignas,
            ..Member::new(None, ty, loc)
        });
    }

    fn claim_member_name(&mut self, members: &mut Members, name: Symbol, loc: Loc) {
        if let Some(earlier) = members.names.insert(name, loc) {
            self.conflict(
                loc,
                format!("duplicate member {}", self.quote(name)),
                earlier,
            );
        }
    }

    fn bit_field_size(&mut self, ty: TypeId, is_named: bool, width: ExprId) -> Option<u8> {
        let value = self
            .require_int_constant(width)
            .filter(|_| !ty.is_error())?;
        let types = &self.unit.types;
        let most = if types.is_bool(ty) { 1 } else { types.bits(ty) };
        let message = if !types.is_integer(ty) || ty.is_atomic() {
            format!("a bit-field cannot have type '{}'", self.display(ty))
        } else if !(0..=most.into()).contains(&value) {
            let ty = self.display(ty);
            format!("the width of a bit-field of type '{ty}' must be from 0 to {most}, not {value}")
        } else if value == 0 && is_named {
            "a bit-field of width zero cannot have a name".to_owned()
        } else {
            return Some(value as u8);
        };
        self.error(self.loc(width), message);
        None
    }

    /// Completes the record that was begun last.
    pub fn finish_record(&mut self, members: Members, attributes: &Attributes, loc: Loc) {
        let Some(ty) = self.open_records.pop() else {
            return;
        };
        let TypeKind::Record(id) = self.unit.types.kind(ty) else {
            return;
        };
        let rules = RecordRules {
            is_union: self.unit.types[id].is_union,
            is_packed: attributes.marks.contains(Marks::PACKED),
            align: attributes.align,
            max_member_align: self.pragmas.pack,
        };
        let mut list = members.list;
        let count = list.len();
        for (index, member) in list.iter_mut().enumerate() {
            let problem = if self.unit.types.is_complete(member.ty) {
                continue;
            } else if rules.is_union {
                "cannot be in a union"
            } else if index + 1 < count {
                "must be the last member"
            } else if index == 0 {
                "cannot be the only member"
            } else {
                continue;
            };
            let name = self.quote(member.name);
            self.error(member.loc, format!("the flexible array {name} {problem}"));
            member.ty = TypeId::ERROR;
        }
        let mut layout = self.unit.types.lay_out(&list, rules);
        if layout.size > MAX_TYPE_SIZE || layout.depth > MAX_NESTING {
            let problem = match layout.depth > MAX_NESTING {
                true => format!("nested more than {MAX_NESTING} deep"),
                false => "too large".to_owned(),
            };
            self.error(loc, format!("'{}' is {problem}", self.display(ty)));
            list.iter_mut().for_each(|member| member.ty = TypeId::ERROR);
            layout = self.unit.types.lay_out(&list, rules);
        }
        let record = &mut self.unit.types[id];
        record.loc = loc;
        record.layout = Some(layout);
        record.may_alias = attributes.marks.contains(Marks::MAY_ALIAS);
        if attributes.marks.contains(Marks::TRANSPARENT_UNION) {
            self.make_transparent(ty);
        }
    }

    pub(super) fn make_transparent(&mut self, ty: TypeId) {
        if let TypeKind::Record(id) = self.unit.types.kind(ty) {
            let record = &mut self.unit.types[id];
            record.is_transparent = record.is_union;
        }
    }
}
