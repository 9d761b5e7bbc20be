//! Takes a list item apart: the variable it starts from, the pointers it follows, and its bytes.

use forklift_codegen::offload::MapKind;

use crate::ast::directive::device::{MapItem, MapperId, Repeat};
use crate::ast::directive::{Extent, IteratorRange};
use crate::ast::{BinaryOp, ExprId, ExprKind, Storage, Unit, VarId};
use crate::openmp::{ListItem, Section};
use crate::parse::{PResult, Parser};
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
    pub(super) fn of_variable(root: VarId) -> Self {
        Self {
            root,
            pointers: Vec::new(),
            selection: Selection::Whole,
        }
    }

    /// `None` if the place does not start from a variable.
    pub(super) fn of(unit: &Unit, mut place: ExprId) -> Option<Self> {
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

fn without_offsets(unit: &Unit, mut address: ExprId) -> ExprId {
    while let ExprKind::Binary(BinaryOp::PointerAdd | BinaryOp::PointerSubtract, inner, _)
    | ExprKind::Convert(inner) = unit[address].kind
    {
        address = inner;
    }
    address
}

impl Parser<'_> {
    /// A list item whose storage must be contiguous.
    pub(crate) fn mapped_item(&mut self, item: &ListItem, kind: MapKind) -> PResult<Listed> {
        let path = self.item_path(item)?;
        self.sema.unit[path.root].is_register = false;
        let extent = self.item_extent(item)?;
        Ok(self.listed(item, path, extent, kind))
    }

    /// A list item of an update, whose sections may have gaps and strides.
    pub(crate) fn moved_item(&mut self, item: &ListItem, kind: MapKind) -> PResult<Listed> {
        if let [] | [Section { stride: None, .. }] = item.sections[..] {
            return self.mapped_item(item, kind);
        }
        let path = self.item_path(item)?;
        let loc = item.loc;
        let mut repeats = Vec::new();
        for section in &item.sections {
            let within = Path::of(&self.sema.unit, section.element);
            if within.is_none_or(|within| within.pointers.len() != path.pointers.len()) {
                let text = self.item_text(item);
                let message = format!("'{text}' follows a pointer in each element of a section");
                return Err(self.fail(loc, message));
            }
            let mut stride_bytes = self.sema.size_of(self.sema.unit[section.element].ty, loc);
            if let Some(stride) = section.stride {
                stride_bytes = (self.sema).binary(BinaryOp::Multiply, stride_bytes, stride, loc);
            }
            repeats.push(Repeat {
                count: self.sema.convert(section.length, TypeId::ULONG),
                stride_bytes,
            });
        }
        let extent = self.place_extent(item.place, loc);
        let mut listed = self.listed(item, path, extent, kind);
        listed.item.repeats = repeats;
        Ok(listed)
    }

    pub(crate) fn item_path(&mut self, item: &ListItem) -> PResult<Path> {
        let unit = &self.sema.unit;
        if unit[item.place].ty.is_error() {
            return Err(crate::parse::Reported);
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
        let text = self.item_text(item);
        let message = format!("'{text}' {fault}, so it cannot be mapped to a device");
        Err(self.fail(item.loc, message))
    }

    fn listed(&mut self, item: &ListItem, path: Path, extent: Extent, kind: MapKind) -> Listed {
        let text = self.item_text(item);
        let text = self.sema.names.intern(text);
        let mapper = self.default_mapper(self.sema.unit[item.place].ty, item.loc);
        self.listed_extent(path, extent, (text, item.loc), kind, mapper)
    }

    pub(super) fn listed_extent(
        &mut self,
        path: Path,
        extent: Extent,
        (text, loc): (Symbol, Loc),
        mut kind: MapKind,
        mapper: Option<MapperId>,
    ) -> Listed {
        // A constant may lie in read-only memory, and the device cannot have changed it.
        let is_constant = self.sema.unit[path.root].ty.is_const();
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
    pub(super) fn listed_variable(&mut self, var: VarId, kind: MapKind, loc: Loc) -> Listed {
        let place = self.sema.variable(var, loc);
        let extent = self.place_extent(place, loc);
        let text = self.sema.unit[var].name.unwrap_or(Symbol::EMPTY);
        self.listed_extent(Path::of_variable(var), extent, (text, loc), kind, None)
    }

    /// No bytes, at the address that a pointer holds: this finds storage but never makes any.
    pub(crate) fn listed_pointee(&mut self, mut path: Path, pointer: ExprId, loc: Loc) -> Listed {
        let extent = Extent {
            begin: self.sema.value(pointer),
            bytes: self.sema.int(0, TypeId::ULONG, loc),
        };
        let text = self.sema.unit[path.root].name.unwrap_or(Symbol::EMPTY);
        path.pointers.push(pointer);
        path.selection = Selection::Elements;
        self.listed_extent(path, extent, (text, loc), MapKind::empty(), None)
    }

    pub(super) fn place_extent(&mut self, place: ExprId, loc: Loc) -> Extent {
        Extent {
            begin: self.place_address(place, loc),
            bytes: self.sema.size_of(self.sema.unit[place].ty, loc),
        }
    }

    /// The address of a place, even of a `register` variable.
    pub(super) fn place_address(&mut self, place: ExprId, loc: Loc) -> ExprId {
        if let Some(var) = self.sema.unit.root_variable(place) {
            self.sema.unit[var].is_register = false;
        }
        self.sema.address_of(place, loc)
    }
}
