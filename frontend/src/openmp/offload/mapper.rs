//! `declare mapper`, and finding the mapper for a type.

use forklift_codegen::offload::MapKind;

use super::group::Lifetime;
use super::item::{Listed, Path, Selection};
use crate::ast::directive::device::{Mapper, MapperId};
use crate::ast::{ExprKind, Storage, VarId};
use crate::openmp::DirectiveName;
use crate::parse::{PResult, Parser};
use crate::sema::ScopeId;
use crate::source::Loc;
use crate::symbol::Symbol;
use crate::token::TokenKind;
use crate::types::TypeId;

#[derive(Clone, Copy, Debug)]
pub(super) struct Declared {
    /// `None` for the default mapper.
    name: Option<Symbol>,
    ty: TypeId,
    scope: ScopeId,
    id: MapperId,
}

impl Parser<'_> {
    /// `([name:] type variable) map(...) ...`
    pub(super) fn declare_mapper(&mut self, loc: Loc) -> PResult<()> {
        self.expect(TokenKind::LParen)?;
        let mut name = None;
        if self.peek_nth(1).kind == TokenKind::Colon {
            name = self.mapper_name()?;
            self.bump();
        }
        let type_loc = self.peek().loc;
        let ty = self.type_name()?;
        let variable = self.identifier()?;
        self.expect(TokenKind::RParen)?;

        let (types, scope) = (&self.sema.unit.types, self.sema.scope());
        let (ty, spelling) = (types.plain(ty), self.sema.display(ty));
        if !types.is_record(ty) || !types.is_complete(ty) {
            let message = format!("a mapper needs a complete structure type, not '{spelling}'");
            return Err(self.fail(type_loc, message));
        }
        let is_same = |it: &Declared| (it.name, it.ty, it.scope) == (name, ty, scope);
        if self.omp.offload.mappers.iter().any(is_same) {
            return Err(self.fail(loc, format!("'{spelling}' already has this mapper")));
        }

        self.sema.push_scope();
        let var = (self.sema).declare_local(Some(variable.symbol), ty, variable.loc);
        let id = self.add_mapper(var, Vec::new(), loc);
        self.omp.offload.mappers.push(Declared {
            name,
            ty,
            scope,
            id,
        });
        let listed = self.mapper_clauses(var);
        self.sema.pop_scope();
        let maps = self.map_groups(listed?, Lifetime::Mapper);
        self.sema.unit.directives.offload.mappers[id.0].maps = maps;
        self.check_mapper_variables(id)
    }

    fn mapper_clauses(&mut self, var: VarId) -> PResult<Vec<Listed>> {
        let mut all = Vec::new();
        while all.is_empty() || !self.at_directive_end() {
            self.one_of("clause", &[("map", ())])?;
            self.sema.push_scope();
            let listed = self.in_parentheses(|it| it.map_clause(DirectiveName::DeclareMapper));
            self.sema.pop_scope();
            all.extend(listed?);
            self.eat(TokenKind::Comma);
        }
        for listed in &mut all {
            let loc = listed.item.loc;
            if listed.path.root != var {
                let name = self.variable_name(var);
                return Err(self.fail(loc, format!("a mapper may map only '{name}' and its parts")));
            }
            // The mapper does not apply to the very structure that it is mapping.
            if listed.path.selection == Selection::Whole {
                let visible = self.visible_mappers();
                listed.item.mapper = self.members_mapper(&visible, self.sema.unit[var].ty, loc);
            }
        }
        // Code that follows the structure's pointers will want to read its lengths too.
        if all.iter().all(|it| !it.path.pointers.is_empty()) {
            let loc = all[0].item.loc;
            all.push(self.listed_variable(var, MapKind::TO, loc));
        }
        Ok(all)
    }

    /// A mapper is a function of its own, which cannot see the locals around its declaration.
    fn check_mapper_variables(&mut self, id: MapperId) -> PResult<()> {
        let unit = &self.sema.unit;
        let mapper = &unit.directives.offload[id];
        let mut foreign = None;
        for expr in mapper.maps.iter().flat_map(|group| group.expressions()) {
            unit.walk(expr, |node| {
                unit.for_each_used_variable(node, |var| {
                    if var < mapper.var && unit[var].storage == Storage::Automatic {
                        foreign.get_or_insert((var, mapper.loc));
                    }
                });
                true
            });
        }
        match foreign {
            Some((var, loc)) => {
                let name = self.variable_name(var);
                Err(self.fail(
                    loc,
                    format!("a mapper cannot use the local variable '{name}'"),
                ))
            }
            None => Ok(()),
        }
    }

    fn add_mapper(&mut self, var: VarId, listed: Vec<Listed>, loc: Loc) -> MapperId {
        let maps = self.map_groups(listed, Lifetime::Mapper);
        let mappers = &mut self.sema.unit.directives.offload.mappers;
        mappers.push(Mapper { loc, var, maps });
        MapperId(mappers.len() - 1)
    }

    /// An identifier, or `default`.
    pub(super) fn mapper_name(&mut self) -> PResult<Option<Symbol>> {
        match self.eat_word("default") {
            true => Ok(None),
            false => Ok(Some(self.identifier()?.symbol)),
        }
    }

    pub(super) fn visible_mappers(&mut self) -> Vec<Declared> {
        let sema = &self.sema;
        self.omp.offload.mappers.retain(|it| sema.is_open(it.scope));
        self.omp.offload.mappers.clone()
    }

    /// The mapper of this name for a structure, or for an array of them.
    pub(super) fn named_mapper(&mut self, name: Symbol, ty: TypeId, loc: Loc) -> PResult<MapperId> {
        let visible = self.visible_mappers();
        let ty = self.mapped_type(ty);
        if let Some(id) = find(&visible, Some(name), ty) {
            return Ok(id);
        }
        let (name, ty) = (self.sema.names.name(name), self.sema.display(ty));
        let message = format!("there is no mapper '{name}' for '{ty}'");
        Err(self.fail(loc, message))
    }

    pub(super) fn default_mapper(&mut self, ty: TypeId, loc: Loc) -> Option<MapperId> {
        let visible = self.visible_mappers();
        self.mapper_among(&visible, ty, loc)
    }

    pub(super) fn mapper_among(
        &mut self,
        visible: &[Declared],
        ty: TypeId,
        loc: Loc,
    ) -> Option<MapperId> {
        let ty = self.mapped_type(ty);
        find(visible, None, ty).or_else(|| self.members_mapper(visible, ty, loc))
    }

    fn mapped_type(&self, ty: TypeId) -> TypeId {
        let types = &self.sema.unit.types;
        types.plain(types.innermost_element(ty))
    }

    /// The mapper that maps a structure and applies its members' default mappers, if any has one.
    fn members_mapper(&mut self, visible: &[Declared], ty: TypeId, loc: Loc) -> Option<MapperId> {
        let types = &self.sema.unit.types;
        if visible.is_empty() || types.record(ty)?.is_union {
            return None;
        }
        let members: Vec<TypeId> = types.fields(ty).iter().map(|field| field.ty).collect();
        let mut mapped = Vec::new();
        for (index, member) in (0..).zip(members) {
            if self.sema.unit.types.is_complete(member) {
                mapped.extend(
                    (self.mapper_among(visible, member, loc)).map(|it| (index, member, it)),
                );
            }
        }
        if mapped.is_empty() {
            return None;
        }

        let kind = MapKind::TO | MapKind::FROM;
        let var = self.sema.declare_local(None, ty, loc);
        let base = self.sema.variable(var, loc);
        let mut listed = vec![self.listed_variable(var, kind, loc)];
        for (index, member, mapper) in mapped {
            let place = (self.sema).expr(ExprKind::Member { base, index }, member, loc);
            let name = self.sema.unit.field(place).and_then(|field| field.name);
            let name = (name.unwrap_or(Symbol::EMPTY), loc);
            let (path, extent) = (
                Path::of(&self.sema.unit, place)?,
                self.place_extent(place, loc),
            );
            listed.push(self.listed_extent(path, extent, name, kind, Some(mapper)));
        }
        Some(self.add_mapper(var, listed, loc))
    }
}

fn find(visible: &[Declared], name: Option<Symbol>, ty: TypeId) -> Option<MapperId> {
    let found = visible.iter().rfind(|it| it.name == name && it.ty == ty);
    found.map(|declared| declared.id)
}
