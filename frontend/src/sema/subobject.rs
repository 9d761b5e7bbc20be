//! The current object of an initialiser list (C17 6.7.9), and how it moves.

use smallvec::SmallVec;

use super::Sema;
use crate::ast::ExprId;
use crate::source::Loc;
use crate::symbol::Symbol;
use crate::types::{BitField, Length, TypeId, TypeKind, Types};

/// The object being initialised, or a part of it.
#[derive(Clone, Copy, Debug)]
pub struct Subobject {
    pub(super) ty: TypeId,
    pub(super) offset: u64,
    pub(super) bits: Option<BitField>,
}

/// A position within an object. A scalar counts as its own only element.
#[derive(Clone, Copy)]
pub(super) struct Level {
    pub object: Subobject,
    pub index: u64,
    /// How many further elements a `[first ... last]` designator covers.
    pub repeats: u64,
}

/// A position within one pair of braces: the object that they enclose, then each part of it that
/// has been entered by a designator or by leaving braces out.
pub struct Cursor {
    pub(super) levels: SmallVec<[Level; 4]>,
    /// How many elements of the outermost level have been reached.
    pub(super) extent: u64,
}

impl Level {
    fn start(object: Subobject, types: &Types) -> Self {
        let mut level = Self {
            object,
            index: 0,
            repeats: 0,
        };
        level.skip_padding(types);
        level
    }

    /// Unnamed bit-fields take no part in initialisation.
    fn skip_padding(&mut self, types: &Types) {
        let fields = types
            .fields(self.object.ty)
            .iter()
            .skip(self.index as usize);
        let padding = fields.take_while(|field| field.name.is_none() && field.bits.is_some());
        self.index += padding.count() as u64;
    }

    pub fn is_union(&self, types: &Types) -> bool {
        types.record(self.object.ty).is_some_and(|it| it.is_union)
    }

    /// The distance between the elements of an array or vector.
    pub fn stride(&self, types: &Types) -> u64 {
        let element = types.element(self.object.ty);
        element.and_then(|it| types.size_of(it)).unwrap_or(0)
    }

    /// The element or member at `index`, if the object has that many.
    fn part(&self, types: &Types) -> Option<Subobject> {
        let Subobject { ty, offset, .. } = self.object;
        let (element, count) = match types.kind(ty) {
            TypeKind::Error => return Some(self.object),
            TypeKind::Record(_) => {
                let field = types.fields(ty).get(self.index as usize)?;
                return Some(Subobject {
                    ty: field.ty,
                    offset: offset.saturating_add(field.offset),
                    bits: field.bits,
                });
            }
            TypeKind::Vector { element, lanes } => (element, lanes.into()),
            TypeKind::Array { element, length } => match length {
                Length::Fixed(count) => (element, count),
                _ => (element, u64::MAX),
            },
            _ => return (self.index == 0).then_some(self.object),
        };
        (self.index < count).then(|| Subobject {
            ty: element,
            offset: offset.saturating_add(self.index.saturating_mul(self.stride(types))),
            bits: None,
        })
    }
}

impl Cursor {
    pub fn new(object: Subobject, types: &Types) -> Self {
        Self {
            levels: smallvec::smallvec![Level::start(object, types)],
            extent: 0,
        }
    }

    /// The next part to initialise; `None` when the braces have had all their elements.
    pub(super) fn current(&self, types: &Types) -> Option<Subobject> {
        self.levels.last()?.part(types)
    }

    /// Moves to the first part of the current one.
    pub(super) fn descend(&mut self, part: Subobject, types: &Types) {
        self.levels.push(Level::start(part, types));
    }

    /// Moves past the current part, and out of every aggregate that this completes.
    pub(super) fn advance(&mut self, types: &Types) {
        for level in &mut self.levels {
            level.index += std::mem::take(&mut level.repeats);
        }
        self.extent = self.extent.max(self.levels[0].index.saturating_add(1));
        loop {
            let is_outermost = self.levels.len() == 1;
            let Some(level) = self.levels.last_mut() else {
                return;
            };
            if level.is_union(types) {
                level.index = types.fields(level.object.ty).len() as u64;
            } else {
                level.index = level.index.saturating_add(1);
                level.skip_padding(types);
            }
            if is_outermost || level.part(types).is_some() {
                return;
            }
            self.levels.pop();
        }
    }

    /// Makes the innermost level the object that a designator applies to, and returns its type.
    fn begin_designator(&mut self, is_first: bool, types: &Types) -> TypeId {
        if is_first {
            self.levels.truncate(1);
        } else if let Some(part) = self.current(types) {
            self.descend(part, types);
        }
        self.levels.last().map_or(TypeId::ERROR, |it| it.object.ty)
    }

    fn select(&mut self, index: u64, repeats: u64) {
        if let Some(level) = self.levels.last_mut() {
            (level.index, level.repeats) = (index, repeats);
        }
    }

    /// After a faulty designator: lets the list go on without further complaints.
    fn give_up(&mut self, types: &Types) {
        *self = Self {
            extent: self.extent.max(1),
            ..Self::new(Subobject::whole(TypeId::ERROR), types)
        };
    }
}

impl Subobject {
    pub(super) fn whole(ty: TypeId) -> Self {
        Self {
            ty,
            offset: 0,
            bits: None,
        }
    }
}

impl Sema<'_> {
    /// `.name`, the first designator of its element or a later one.
    pub fn designate_member(
        &mut self,
        cursor: &mut Cursor,
        is_first: bool,
        name: Symbol,
        loc: Loc,
    ) {
        let mut ty = cursor.begin_designator(is_first, &self.unit.types);
        while let Some(index) = self.find_member(ty, name, loc) {
            let types = &self.unit.types;
            cursor.select(index.into(), 0);
            if types.fields(ty)[index as usize].name.is_some() {
                return;
            }
            ty = cursor.begin_designator(false, types);
        }
        cursor.give_up(&self.unit.types);
    }

    /// `[first]` or `[first ... last]`.
    pub fn designate_elements(
        &mut self,
        cursor: &mut Cursor,
        is_first: bool,
        first: ExprId,
        last: Option<ExprId>,
    ) {
        let ty = cursor.begin_designator(is_first, &self.unit.types);
        let low = self.require_int_constant(first);
        let high = last.map_or(low, |last| self.require_int_constant(last));
        let count = match self.unit.types.kind(ty) {
            TypeKind::Array {
                length: Length::Fixed(count),
                ..
            } => Some(count),
            TypeKind::Array { .. } => Some(i64::MAX as u64),
            _ => None,
        };
        if let (Some(low), Some(high), false) = (low, high, ty.is_error()) {
            let message = match count {
                None => format!(
                    "'{}' is not an array, so it takes no index",
                    self.display(ty)
                ),
                Some(_) if low > high => "the range of indices is empty".to_owned(),
                Some(count) if low < 0 || high >= count.into() => {
                    format!("the index is outside the bounds of '{}'", self.display(ty))
                }
                Some(_) => return cursor.select(low as u64, (high - low) as u64),
            };
            self.error(self.loc(first), message);
        }
        cursor.give_up(&self.unit.types);
    }
}
