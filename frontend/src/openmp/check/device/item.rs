//! Takes a list item apart: the variable it starts from, the pointers it follows, and its bytes.

use forklift_codegen::offload::MapKind;

use super::mapper::default_mapper;
use crate::ast::directive::device::{MapItem, MapperId, Repeat};
use crate::ast::directive::{Extent, IteratorRange};
use crate::ast::{BinaryOp, ExprId, ExprKind, Storage, Unit, VarId};
use crate::diagnostic::{Checked, Reported};
use crate::openmp::check::Checker;
use crate::openmp::check::item::item_extent;
use crate::openmp::header::item::{ListItem, Section};
use crate::sema::Sema;
use crate::source::Loc;
use crate::symbol::Symbol;
use crate::types::TypeId;

/// One list item of a clause that maps or moves data.
#[derive(Clone, Debug)]
pub struct Listed {
    pub path: Path,
    pub item: MapItem,
    pub iterators: Vec<IteratorRange>,
}

/// The way from a variable to a place.
#[derive(Clone, Debug)]
pub struct Path {
    pub root: VarId,
    /// The places of the pointers that are followed, in that order.
    pub pointers: Vec<ExprId>,
    /// What is selected after the last of them.
    pub selection: Selection,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Selection {
    /// Nothing: the place is the whole variable.
    Whole,
    Elements,
    /// A member, or some elements of one.
    Member,
}

impl Path {
    pub fn of_variable(root: VarId) -> Self {
        Self {
            root,
            pointers: Vec::new(),
            selection: Selection::Whole,
        }
    }

    /// `None` if the place does not start from a variable.
    pub fn of(unit: &Unit, mut place: ExprId) -> Option<Self> {
        let mut pointers = Vec::new();
        let mut selection = Selection::Whole;
        loop {
            let (inner, step) = match unit[place].kind {
                ExprKind::Var(root) => {
                    pointers.reverse();
                    return Some(Self {
                        root,
                        pointers,
                        selection,
                    });
                }
                ExprKind::Member { base, .. } => (base, Selection::Member),
                ExprKind::Deref(address) => (without_offsets(unit, address), Selection::Elements),
                _ => return None,
            };
            if pointers.is_empty() {
                selection = selection.max(step);
            }
            place = match unit[inner].kind {
                _ if step == Selection::Member => inner,
                ExprKind::AddressOf(array) => array,
                ExprKind::Load(pointer) if unit.types.is_pointer(unit[pointer].ty) => {
                    pointers.push(pointer);
                    pointer
                }
                _ => return None,
            };
        }
    }
}

/// Also looks through a shape, which binds its sizes and converts the pointer.
fn without_offsets(unit: &Unit, mut address: ExprId) -> ExprId {
    while let ExprKind::Binary(BinaryOp::PointerAdd | BinaryOp::PointerSubtract, inner, _)
    | ExprKind::Convert(inner)
    | ExprKind::Bind { body: inner, .. } = unit[address].kind
    {
        address = inner;
    }
    address
}

/// A list item whose storage must be contiguous.
pub fn mapped_item(
    sema: &mut Sema,
    omp: &Checker,
    item: &ListItem,
    kind: MapKind,
) -> Checked<Listed> {
    let path = item_path(sema, item)?;
    sema.unit[path.root].is_register = false;
    let extent = item_extent(sema, item)?;
    Ok(listed_item(sema, omp, item, path, extent, kind))
}

/// A list item of an update, whose sections may have gaps and strides.
pub fn moved_item(
    sema: &mut Sema,
    omp: &Checker,
    item: &ListItem,
    kind: MapKind,
) -> Checked<Listed> {
    if let [] | [Section { stride: None, .. }] = item.sections[..] {
        return mapped_item(sema, omp, item, kind);
    }
    let path = item_path(sema, item)?;
    let loc = item.loc;
    let mut repeats = Vec::new();
    for section in &item.sections {
        let within = Path::of(&sema.unit, section.element);
        if within.is_none_or(|within| within.pointers.len() != path.pointers.len()) {
            let text = &item.text;
            let message = format!("'{text}' follows a pointer in each element of a section");
            return Err(sema.fail(loc, message));
        }
        let mut stride_bytes = sema.size_of(sema.unit[section.element].ty, loc);
        if let Some(stride) = section.stride {
            stride_bytes = sema.binary(BinaryOp::Multiply, stride_bytes, stride, loc);
        }
        repeats.push(Repeat {
            count: sema.convert(section.length, TypeId::ULONG),
            stride_bytes,
        });
    }
    let extent = place_extent(sema, item.place, loc);
    let mut listed = listed_item(sema, omp, item, path, extent, kind);
    listed.item.repeats = repeats;
    Ok(listed)
}

pub fn item_path(sema: &mut Sema, item: &ListItem) -> Checked<Path> {
    let unit = &sema.unit;
    if unit[item.place].ty.is_error() {
        return Err(Reported);
    }
    let in_union = |place: ExprId| {
        matches!(unit[place].kind, ExprKind::Member { base, .. }
        if unit.types.record(unit[base].ty).is_some_and(|record| record.is_union))
    };
    let fault = match Path::of(unit, item.place) {
        None => "does not start from a variable",
        Some(_) if unit.bit_field(item.place).is_some() => "is a bit-field",
        Some(_) if in_union(item.place) => "is a member of a union",
        Some(_) if !unit.types.is_complete(unit[item.place].ty) => "has an incomplete type",
        Some(path) if unit[path.root].storage == Storage::Thread => "is thread-local",
        Some(path) => return Ok(path),
    };
    let text = &item.text;
    let message = format!("'{text}' {fault}, so it cannot be mapped to a device");
    Err(sema.fail(item.loc, message))
}

fn listed_item(
    sema: &mut Sema,
    omp: &Checker,
    item: &ListItem,
    path: Path,
    extent: Extent,
    kind: MapKind,
) -> Listed {
    let text = sema.names.intern(&item.text);
    let mapper = default_mapper(sema, omp, sema.unit[item.place].ty, item.loc);
    listed_extent(sema, path, extent, (text, item.loc), kind, mapper)
}

pub fn listed_extent(
    sema: &mut Sema,
    path: Path,
    extent: Extent,
    (text, loc): (Symbol, Loc),
    mut kind: MapKind,
    mapper: Option<MapperId>,
) -> Listed {
    // A constant may lie in read-only memory, and the device cannot have changed it.
    let is_constant = sema.unit[path.root].ty.is_const();
    if is_constant && path.pointers.is_empty() && mapper.is_none() {
        kind -= MapKind::FROM;
    }
    let item = MapItem {
        loc,
        text,
        extent,
        repeats: Vec::new(),
        kind,
        mapper,
    };
    Listed {
        path,
        item,
        iterators: Vec::new(),
    }
}

/// A whole variable, without a mapper.
pub fn listed_variable(sema: &mut Sema, var: VarId, kind: MapKind, loc: Loc) -> Listed {
    let place = sema.variable(var, loc);
    let extent = place_extent(sema, place, loc);
    let text = sema.unit[var].name.unwrap_or(Symbol::EMPTY);
    listed_extent(
        sema,
        Path::of_variable(var),
        extent,
        (text, loc),
        kind,
        None,
    )
}

/// No bytes, at the address that a pointer holds: this finds storage but never makes any.
pub fn listed_pointee(sema: &mut Sema, mut path: Path, pointer: ExprId, loc: Loc) -> Listed {
    let extent = Extent {
        begin: sema.value(pointer),
        bytes: sema.int(0, TypeId::ULONG, loc),
    };
    let text = sema.unit[path.root].name.unwrap_or(Symbol::EMPTY);
    path.pointers.push(pointer);
    path.selection = Selection::Elements;
    listed_extent(sema, path, extent, (text, loc), MapKind::empty(), None)
}

pub fn place_extent(sema: &mut Sema, place: ExprId, loc: Loc) -> Extent {
    Extent {
        begin: place_address(sema, place, loc),
        bytes: sema.size_of(sema.unit[place].ty, loc),
    }
}

/// The address of a place, even of a `register` variable.
pub fn place_address(sema: &mut Sema, place: ExprId, loc: Loc) -> ExprId {
    if let Some(var) = sema.unit.root_variable(place) {
        sema.unit[var].is_register = false;
    }
    sema.address_of(place, loc)
}
