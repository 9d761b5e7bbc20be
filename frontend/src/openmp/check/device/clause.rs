//! What the clauses that only device constructs have say about their list items.

use forklift_codegen::offload::{MapKind, Requirements};

use super::group::lone_group;
use super::implicit::{Category, Treatment};
use super::item::{
    Listed, Path, Selection, item_path, listed_extent, listed_pointee, place_extent,
};
use crate::ast::directive::device::{Allocator, Binding, Capture, MapGroup};
use crate::ast::{ExprId, ExprKind, VarId};
use crate::diagnostic::Checked;
use crate::openmp::header::item::ListItem;
use crate::sema::Sema;
use crate::source::Loc;
use crate::symbol::Symbol;
use crate::types::TypeId;

#[derive(Debug)]
pub enum DeviceClause {
    /// `map`, `to` or `from`.
    Map(Vec<Listed>),
    Device(ExprId),
    Defaultmap(Loc, Treatment, Option<Category>),
    /// `is_device_ptr` or `has_device_addr`.
    OnDevice(Vec<(Capture, Loc)>),
    /// `use_device_ptr` or `use_device_addr`.
    UseDevice(Vec<MapGroup>),
    /// The allocators to make, and the arrays of traits that they need.
    UsesAllocators(Vec<Allocator>, Vec<VarId>),
}

impl DeviceClause {
    /// Whether it maps all or part of the variable's own storage.
    pub fn maps(&self, var: VarId) -> bool {
        let is_part = |it: &Listed| it.path.root == var && it.path.pointers.is_empty();
        matches!(self, Self::Map(items) if items.iter().any(is_part))
    }
}

/// In unified shared memory, and only there, every map is a self map.
pub fn require_shared_memory(sema: &mut Sema, loc: Loc) -> Checked {
    let requirements = sema.unit.directives.offload.requirements;
    if requirements.contains(Requirements::UNIFIED_SHARED_MEMORY) {
        return Ok(());
    }
    let message = "the 'self' modifier needs 'requires unified_shared_memory' or 'self_maps'";
    Err(sema.fail(loc, message))
}

pub fn capture_pointers(
    sema: &mut Sema,
    items: &[ListItem],
    clause: &str,
) -> Checked<Vec<(Capture, Loc)>> {
    let mut captures = Vec::new();
    for item in items {
        let unit = &sema.unit;
        let capture = match unit[item.place].kind {
            ExprKind::Var(var) if unit.types.is_pointer(unit[var].ty) => Capture::Value(var),
            // OpenMP 5.2 still takes an array here, as if it were in `has_device_addr`.
            ExprKind::Var(var) if unit.types.is_array(unit[var].ty) => Capture::Address(var),
            _ => {
                let text = &item.text;
                let message = format!("'{text}' in '{clause}' is not a pointer variable");
                return Err(sema.fail(item.loc, message));
            }
        };
        captures.push((capture, item.loc));
    }
    Ok(captures)
}

pub fn capture_addresses(sema: &mut Sema, items: &[ListItem]) -> Checked<DeviceClause> {
    let mut captures = Vec::new();
    for item in items {
        let path = rebindable_path(sema, item)?;
        if path.pointers.is_empty() {
            sema.unit[path.root].is_address_taken = true;
            captures.push((Capture::Address(path.root), item.loc));
        } else {
            captures.push((Capture::Value(path.root), item.loc));
        }
    }
    Ok(DeviceClause::OnDevice(captures))
}

/// Finds an item on the device, to rebind its variable. `follows_pointers` makes a pointer
/// variable stand for what it points to.
pub fn use_device_group(
    sema: &mut Sema,
    item: &ListItem,
    follows_pointers: bool,
) -> Checked<MapGroup> {
    let path = rebindable_path(sema, item)?;
    let unit = &sema.unit;
    let is_pointer = unit.types.is_pointer(unit[item.place].ty);
    let is_variable = matches!(unit[item.place].kind, ExprKind::Var(_));
    let listed = if follows_pointers && is_pointer && is_variable {
        listed_pointee(sema, path, item.place, item.loc)
    } else {
        let mut extent = place_extent(sema, item.place, item.loc);
        extent.bytes = sema.int(0, TypeId::ULONG, item.loc);
        let name = sema.unit[path.root].name.unwrap_or(Symbol::EMPTY);
        listed_extent(sema, path, extent, (name, item.loc), MapKind::empty(), None)
    };
    let binding = match listed.path.pointers.is_empty() {
        true => Binding::Address,
        false => Binding::Pointer,
    };
    let mut group = lone_group(sema, listed);
    group.binds = Some(binding);
    Ok(group)
}

/// The path of an item that lies in its variable, or that the variable points to.
fn rebindable_path(sema: &mut Sema, item: &ListItem) -> Checked<Path> {
    let path = item_path(sema, item)?;
    let is_variable = |&pointer: &ExprId| matches!(sema.unit[pointer].kind, ExprKind::Var(_));
    if path.pointers.iter().all(is_variable) && path.selection != Selection::Member {
        return Ok(path);
    }
    let text = &item.text;
    Err(sema.fail(
        item.loc,
        format!("'{text}' is not a variable or a section of one"),
    ))
}
