//! `declare mapper`, and finding the mapper for a type.

use forklift_codegen::offload::MapKind;

use super::group::{Lifetime, map_groups};
use super::item::{Listed, Path, Selection, listed_extent, listed_variable, place_extent};
use crate::ast::directive::device::{Mapper, MapperId};
use crate::ast::{ExprKind, Storage, Unit, VarId};
use crate::diagnostic::Checked;
use crate::openmp::check::Checker;
use crate::sema::{ScopeId, Sema};
use crate::source::Loc;
use crate::symbol::Symbol;
use crate::types::TypeId;

#[derive(Clone, Copy, Debug)]
pub struct DeclaredMapper {
    /// `None` for the default mapper.
    name: Option<Symbol>,
    ty: TypeId,
    scope: ScopeId,
    id: MapperId,
}

pub fn find(visible: &[DeclaredMapper], name: Option<Symbol>, ty: TypeId) -> Option<MapperId> {
    let found = visible.iter().rfind(|it| it.name == name && it.ty == ty);
    found.map(|declared| declared.id)
}

/// Gives the type without its qualifiers.
pub fn check_mapper_type(
    sema: &mut Sema,
    omp: &Checker,
    name: Option<Symbol>,
    ty: TypeId,
    loc: Loc,
) -> Checked<TypeId> {
    let (types, scope) = (&sema.unit.types, sema.scope());
    let (ty, spelling) = (types.plain(ty), sema.display(ty));
    if !types.is_record(ty) || !types.is_complete(ty) {
        let message = format!("a mapper needs a complete structure type, not '{spelling}'");
        return Err(sema.fail(loc, message));
    }
    let is_same = |it: &DeclaredMapper| (it.name, it.ty, it.scope) == (name, ty, scope);
    if omp.offload.mappers.iter().any(is_same) {
        return Err(sema.fail(loc, format!("'{spelling}' already has this mapper")));
    }
    Ok(ty)
}

/// Declares a mapper in a scope, where its own clauses can find it. [`define_mapper`] must follow.
pub fn begin_mapper(
    sema: &mut Sema,
    omp: &mut Checker,
    (name, scope): (Option<Symbol>, ScopeId),
    var: VarId,
    loc: Loc,
) -> MapperId {
    let (id, ty) = (add_mapper(sema, var, Vec::new(), loc), sema.unit[var].ty);
    omp.offload.mappers.push(DeclaredMapper {
        name,
        ty,
        scope,
        id,
    });
    id
}

pub fn define_mapper(
    sema: &mut Sema,
    omp: &Checker,
    id: MapperId,
    mut all: Vec<Listed>,
) -> Checked {
    let var = sema.unit.directives.offload[id].var;
    for listed in &mut all {
        let loc = listed.item.loc;
        if listed.path.root != var {
            let name = sema.variable_name(var);
            return Err(sema.fail(loc, format!("a mapper may map only '{name}' and its parts")));
        }
        // The mapper does not apply to the very structure that it is mapping.
        if listed.path.selection == Selection::Whole {
            let visible = visible_mappers(sema, omp);
            listed.item.mapper = members_mapper(sema, &visible, sema.unit[var].ty, loc);
        }
    }
    // Code that follows the structure's pointers will want to read its lengths too.
    if all.iter().all(|it| !it.path.pointers.is_empty()) {
        let loc = all[0].item.loc;
        all.push(listed_variable(sema, var, MapKind::TO, loc));
    }
    let maps = map_groups(sema, all, Lifetime::Mapper);
    sema.unit.directives.offload.mappers[id.0].maps = maps;
    check_mapper_variables(sema, id)
}

/// A mapper is a function of its own, which cannot see the locals around its declaration.
fn check_mapper_variables(sema: &mut Sema, id: MapperId) -> Checked {
    let unit = &sema.unit;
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
            let name = sema.variable_name(var);
            Err(sema.fail(
                loc,
                format!("a mapper cannot use the local variable '{name}'"),
            ))
        }
        None => Ok(()),
    }
}

fn add_mapper(sema: &mut Sema, var: VarId, listed: Vec<Listed>, loc: Loc) -> MapperId {
    let maps = map_groups(sema, listed, Lifetime::Mapper);
    let mappers = &mut sema.unit.directives.offload.mappers;
    mappers.push(Mapper { loc, var, maps });
    MapperId(mappers.len() - 1)
}

pub fn visible_mappers(sema: &Sema, omp: &Checker) -> Vec<DeclaredMapper> {
    let all = omp.offload.mappers.iter().copied();
    all.filter(|it| sema.is_open(it.scope)).collect()
}

/// The mapper of this name for a structure, or for an array of them.
pub fn named_mapper(
    sema: &mut Sema,
    omp: &Checker,
    name: Symbol,
    ty: TypeId,
    loc: Loc,
) -> Checked<MapperId> {
    let visible = visible_mappers(sema, omp);
    let ty = mapped_type(&sema.unit, ty);
    if let Some(id) = find(&visible, Some(name), ty) {
        return Ok(id);
    }
    let (name, ty) = (sema.names.name(name), sema.display(ty));
    let message = format!("there is no mapper '{name}' for '{ty}'");
    Err(sema.fail(loc, message))
}

pub fn default_mapper(sema: &mut Sema, omp: &Checker, ty: TypeId, loc: Loc) -> Option<MapperId> {
    let visible = visible_mappers(sema, omp);
    mapper_among(sema, &visible, ty, loc)
}

pub fn mapper_among(
    sema: &mut Sema,
    visible: &[DeclaredMapper],
    ty: TypeId,
    loc: Loc,
) -> Option<MapperId> {
    let ty = mapped_type(&sema.unit, ty);
    find(visible, None, ty).or_else(|| members_mapper(sema, visible, ty, loc))
}

fn mapped_type(unit: &Unit, ty: TypeId) -> TypeId {
    let types = &unit.types;
    types.plain(types.innermost_element(ty))
}

/// The mapper that maps a structure and applies its members' default mappers, if any has one.
fn members_mapper(
    sema: &mut Sema,
    visible: &[DeclaredMapper],
    ty: TypeId,
    loc: Loc,
) -> Option<MapperId> {
    let types = &sema.unit.types;
    if visible.is_empty() || types.record(ty)?.is_union {
        return None;
    }
    let members: Vec<TypeId> = types.fields(ty).iter().map(|field| field.ty).collect();
    let mut mapped = Vec::new();
    for (index, member) in (0..).zip(members) {
        if sema.unit.types.is_complete(member) {
            mapped.extend((mapper_among(sema, visible, member, loc)).map(|it| (index, member, it)));
        }
    }
    if mapped.is_empty() {
        return None;
    }

    let kind = MapKind::TO | MapKind::FROM;
    let var = sema.declare_local(None, ty, loc);
    let base = sema.variable(var, loc);
    let mut listed = vec![listed_variable(sema, var, kind, loc)];
    for (index, member, mapper) in mapped {
        let place = sema.expr(ExprKind::Member { base, index }, member, loc);
        let name = sema.unit.field(place).and_then(|field| field.name);
        let name = (name.unwrap_or(Symbol::EMPTY), loc);
        let (path, extent) = (Path::of(&sema.unit, place)?, place_extent(sema, place, loc));
        listed.push(listed_extent(sema, path, extent, name, kind, Some(mapper)));
    }
    Some(add_mapper(sema, var, listed, loc))
}
