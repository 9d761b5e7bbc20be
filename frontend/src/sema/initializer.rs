//! Initialisers: from nested lists to a flat list of stores, or to the bytes of an object.

use rustc_hash::FxHashMap;

use super::convert::Purpose;
use super::limits::MAX_REPEATED_ELEMENTS;
use super::stores::{Initialization, Store};
use super::{Cursor, Sema, Subobject};
use crate::ast::{ExprId, ExprKind, Initializer, Part, Storage, VarId};
use crate::constant::static_data;
use crate::source::Loc;
use crate::types::{Length, TypeId, TypeKind};

/// An automatic variable with more constant parts than this is copied from an image.
const MAX_CONSTANT_STORES: usize = 16;

impl Sema<'_> {
    pub fn begin_initializer(&mut self, var: VarId) -> Initialization {
        let variable = &self.unit[var];
        let (mut ty, loc) = (variable.ty, variable.loc);
        if !self.unit.types.is_complete(ty) && !self.unit.types.is_array(ty) {
            let (name, shown) = (self.quote(variable.name), self.display(ty));
            self.error(loc, format!("{name} has incomplete type '{shown}'"));
            ty = TypeId::ERROR;
            self.unit[var].ty = ty;
        }
        Initialization {
            var,
            whole: Subobject::whole(ty),
            stores: Vec::new(),
            end: 0,
            is_ordered: true,
            active_members: FxHashMap::default(),
            length: 0,
            repeated: 0,
        }
    }

    /// Initialises a variable with an expression that is not in braces.
    pub fn initialize_with(&mut self, var: VarId, expr: ExprId) {
        let ty = self.unit[var].ty;
        if self.unit.types.is_complete(ty) && !self.unit.types.is_array(ty) {
            let value = self.coerce_for(Purpose::Initialization, expr, ty);
            let size = self.unit.types.size_of(ty).unwrap_or(0);
            return self.set_initializer(var, size, Initializer::Value(value));
        }
        if let ExprKind::Var(literal) | ExprKind::Temporary(literal) = self.unit[expr].kind
            && self.unit[literal].name.is_none()
            && self.unit.types.compatible_unqualified(ty, self.ty(expr))
            && let Some(initializer) = self.unit[literal].initializer.clone()
            && let Some(size) = self.unit.types.size_of(self.ty(expr))
            && !self.unit.types.is_variably_modified(ty)
        {
            // GNU C lets a compound literal initialise an array.
            self.unit[var].ty = self.unit.types.composite(ty, self.ty(expr));
            return self.set_initializer(var, size, initializer);
        }
        let mut init = self.begin_initializer(var);
        let whole = init.whole;
        if self.is_string_for(whole.ty, expr) {
            init.length = self.store_string(&mut init, whole, expr);
        } else if !whole.ty.is_error() && !self.is_error(expr) {
            let message = "an array must be initialised with a list in braces, or a string literal";
            self.error(self.loc(expr), message);
        }
        self.finish_initializer(init);
    }

    /// The object for which a nested pair of braces opens.
    pub fn open_braces(
        &mut self,
        init: &mut Initialization,
        cursor: &Cursor,
        loc: Loc,
    ) -> Subobject {
        let Some(target) = self.enter_current(init, cursor, false, loc) else {
            return Subobject::whole(TypeId::ERROR);
        };
        let (value, types) = (None, &self.unit.types);
        let is_repeated = cursor.levels.iter().any(|level| level.repeats > 0);
        if is_repeated || target.span(types).0 < init.end {
            init.push(Store { target, value }, types);
        }
        target
    }

    /// Notes how many elements a pair of braces has held.
    pub fn close_braces(&mut self, init: &mut Initialization, cursor: &Cursor) {
        init.length = cursor.extent;
    }

    /// Uses an expression for the current object, or for the first part of it that it suits.
    pub fn initialize_next(
        &mut self,
        init: &mut Initialization,
        cursor: &mut Cursor,
        is_designated: bool,
        expr: ExprId,
    ) {
        let outer = cursor.levels[0].object;
        if cursor.extent == 0 && !is_designated && self.is_string_for(outer.ty, expr) {
            // The braces are around the string itself, and can hold nothing more.
            let length = self.store_string(init, outer, expr);
            *cursor = Cursor::new(Subobject::whole(TypeId::CHAR), &self.unit.types);
            cursor.extent = length;
            return;
        }
        while let Some(part) = cursor.current(&self.unit.types)
            && !self.takes_whole(part.ty, expr)
        {
            cursor.descend(part, &self.unit.types);
        }
        let Some(target) = self.enter_current(init, cursor, true, self.loc(expr)) else {
            return;
        };
        if self.is_string_for(target.ty, expr) {
            self.store_string(init, target, expr);
        } else if !target.ty.is_error() && !self.is_error(expr) {
            let value = Some(self.coerce_for(Purpose::Initialization, expr, target.ty));
            init.push(Store { target, value }, &self.unit.types);
        }
    }

    /// The current object, about to be initialised: each union on the way to it forgets any other
    /// member that it held.
    fn enter_current(
        &mut self,
        init: &mut Initialization,
        cursor: &Cursor,
        is_value: bool,
        loc: Loc,
    ) -> Option<Subobject> {
        let types = &self.unit.types;
        let Some(current) = cursor.current(types) else {
            self.warn(
                "excess-initializers",
                loc,
                "excess element in an initialiser",
            );
            return None;
        };
        let objects = cursor.levels.iter().map(|level| level.object);
        if objects
            .chain(is_value.then_some(current))
            .any(|it| init.is_inner_flexible_array(it, types))
        {
            self.error(
                loc,
                "the flexible array of an element or member cannot be initialised",
            );
            return None;
        }
        for level in cursor.levels.iter().filter(|level| level.is_union(types)) {
            let (target, value) = (level.object, None);
            let previous = init
                .active_members
                .insert((target.offset, target.ty), level.index);
            if previous.is_some_and(|index| index != level.index) {
                init.push(Store { target, value }, types);
            }
        }
        Some(current)
    }

    /// Whether an expression initialises all of an object, rather than its first scalar.
    fn takes_whole(&self, ty: TypeId, expr: ExprId) -> bool {
        let types = &self.unit.types;
        match types.kind(ty) {
            _ if self.is_error(expr) => true,
            TypeKind::Array { .. } => self.is_string_for(ty, expr),
            TypeKind::Record(_) => types.compatible_unqualified(ty, self.ty(expr)),
            TypeKind::Vector { .. } => types.is_vector(self.ty(expr)),
            _ => true,
        }
    }

    fn is_string_for(&self, ty: TypeId, expr: ExprId) -> bool {
        let types = &self.unit.types;
        matches!(self.unit[expr].kind, ExprKind::String(_))
            && types.is_array(ty)
            && types.element(ty).is_some_and(|it| types.is_integer(it))
    }

    /// Returns the number of characters stored.
    fn store_string(&mut self, init: &mut Initialization, array: Subobject, string: ExprId) -> u64 {
        let (types, loc) = (&self.unit.types, self.loc(string));
        let (
            TypeKind::Array {
                element,
                length: room,
            },
            TypeKind::Array {
                element: character,
                length: Length::Fixed(length),
            },
        ) = (types.kind(array.ty), types.kind(self.ty(string)))
        else {
            return 0;
        };
        let is_narrow = |ty| types.size_of(ty) == Some(1) && !types.is_bool(ty);
        let are_narrow = is_narrow(element) && is_narrow(character);
        if !are_narrow && !types.compatible_unqualified(element, character) {
            let (array, character) = (self.display(array.ty), self.display(character));
            self.error(
                loc,
                format!("cannot initialise '{array}' with a string of '{character}'"),
            );
            return length;
        }
        let stored = if let Length::Fixed(room) = room {
            length.min(room)
        } else {
            length
        };
        if stored + 1 < length {
            let message = format!("the string is too long for '{}'", self.display(array.ty));
            self.warn("excess-initializers", loc, message);
        }
        let ty = self
            .unit
            .types
            .array_of(character.unqualified(), Length::Fixed(stored));
        let place = self.expr(self.unit[string].kind.clone(), ty, loc);
        let value = Some(self.expr(ExprKind::Load(place), ty, loc));
        let types = &self.unit.types;
        init.push(
            Store {
                target: array,
                value: None,
            },
            types,
        );
        init.push(
            Store {
                target: Subobject { ty, ..array },
                value,
            },
            types,
        );
        stored
    }

    /// Ends an element of a list, whose stores begin at `first`: copies them over the ranges that
    /// its designators named, and moves on.
    pub fn finish_element(
        &mut self,
        init: &mut Initialization,
        cursor: &mut Cursor,
        first: usize,
        loc: Loc,
    ) {
        if cursor.levels.iter().any(|level| level.repeats > 0) {
            self.repeat_element(init, cursor, first, loc);
        }
        cursor.advance(&self.unit.types);
    }

    fn repeat_element(
        &mut self,
        init: &mut Initialization,
        cursor: &Cursor,
        first: usize,
        loc: Loc,
    ) {
        let mut pattern = init.stores[first..].to_vec();
        // A union around the range may have been cleared: that is not a part of the element.
        let element = cursor
            .current(&self.unit.types)
            .map(|it| it.span(&self.unit.types));
        for (store, original) in pattern.iter_mut().zip(&mut init.stores[first..]) {
            if let Some(value) = store.value.filter(|&it| self.unit.has_side_effects(it))
                && self.unit[init.var].storage == Storage::Automatic
            {
                let var = self.hidden_local(value);
                let place = self.variable(var, loc);
                store.value = Some(self.value(place));
                original.value = Some(self.bound(var, place));
            }
        }
        let types = &self.unit.types;
        pattern.retain(|store| {
            let (start, end) = store.target.span(types);
            store.value.is_some() || element.is_some_and(|it| it.0 <= start && end <= it.1)
        });
        for level in cursor.levels.iter().rev() {
            let count = pattern.len();
            init.repeated =
                (init.repeated).saturating_add(level.repeats.saturating_mul(count.max(1) as u64));
            if init.repeated > MAX_REPEATED_ELEMENTS {
                let message = format!("ranges may repeat at most {MAX_REPEATED_ELEMENTS} elements");
                return self.error(loc, message);
            }
            for copy in 1..=level.repeats {
                for index in 0..count {
                    let mut store = pattern[index];
                    let distance = copy.saturating_mul(level.stride(types));
                    store.target.offset = store.target.offset.saturating_add(distance);
                    init.push(store, types);
                    pattern.push(store);
                }
            }
        }
    }

    pub fn finish_initializer(&mut self, mut init: Initialization) {
        let var = init.var;
        let (mut ty, loc) = (init.whole.ty, self.unit[var].loc);
        if let TypeKind::Array {
            element,
            length: Length::Unknown,
        } = self.unit.types.kind(ty)
        {
            ty = self.array_type(element, Length::Fixed(init.length), loc);
            self.unit[var].ty = ty;
        }
        if ty.is_error() {
            return;
        }
        let fixed_size = self.unit.types.size_of(ty);
        let size = fixed_size
            .unwrap_or(0)
            .max(u64::try_from(init.end.div_ceil(8)).unwrap_or(u64::MAX));
        if Some(size) != fixed_size && size > 0 {
            let message = match fixed_size {
                None => "a variable-length array can only be initialised with '{}'",
                _ if self.unit[var].storage == Storage::Automatic => {
                    "only a static object can have its flexible array member initialised"
                }
                _ if size > super::limits::MAX_STORED_SIZE => {
                    "the flexible array member is too large"
                }
                _ => "",
            };
            if !message.is_empty() {
                return self.error(loc, message);
            }
        }
        let parts = self.parts(&mut init);
        let initializer = match *parts {
            [Part { value, .. }] if self.unit.types.is_scalar(ty) => Initializer::Value(value),
            [] if self.unit.types.is_scalar(ty) => {
                let zero = self.int(0, TypeId::INT, loc);
                Initializer::Value(self.convert(zero, ty))
            }
            _ => Initializer::Parts(parts.into()),
        };
        self.set_initializer(var, size, initializer);
    }

    fn parts(&mut self, init: &mut Initialization) -> Vec<Part> {
        if !init.is_ordered {
            init.resolve_overrides(&self.unit.types);
        }
        let mut parts = Vec::with_capacity(init.stores.len());
        let mut written = 0;
        for &Store { target, value } in &init.stores {
            let (start, end) = target.span(&self.unit.types);
            // A zero matters only within a value that has been stored whole.
            let is_overriding = start < written && end <= written;
            let loc = self.unit[init.var].loc;
            let value = match value {
                Some(value) if !is_overriding && self.unit.int_value(value) == Some(0) => continue,
                Some(value) => value,
                None if !is_overriding => continue,
                None => self.aggregate_of(target.ty, Vec::new(), loc),
            };
            written = written.max(end);
            parts.push(Part {
                offset: target.offset,
                bits: target.bits,
                value,
            });
        }
        parts
    }

    fn set_initializer(&mut self, var: VarId, size: u64, mut initializer: Initializer) {
        let is_static = self.unit[var].storage != Storage::Automatic;
        let is_long =
            matches!(&initializer, Initializer::Parts(it) if it.len() > MAX_CONSTANT_STORES);
        if is_static || (is_long && !self.observes_float_environment()) {
            match static_data(&self.unit, size, &initializer) {
                Ok(data) => initializer = Initializer::Data(Box::new(data)),
                Err(culprit) if is_static => {
                    let message = "the initialiser of a static object must be a constant";
                    return self.error(self.loc(culprit), message);
                }
                Err(_) => {}
            }
        }
        if !is_static && self.may_overwrite(var, &initializer) {
            self.unit[var].is_assigned = true;
        }
        self.unit[var].initializer = Some(initializer);
    }

    /// Whether a task may share a variable before this initialiser runs, which then is as good as an
    /// assignment: a jump leads back to the declaration, or the initialiser makes the task.
    fn may_overwrite(&mut self, var: VarId, initializer: &Initializer) -> bool {
        let has_directive = matches!(*initializer, Initializer::Value(value)
            if self.unit[var].is_referenced && self.unit.find_directive(value).is_some());
        let mut calls_setjmp = false;
        self.note_in_body(|body| calls_setjmp = body.calls_setjmp);
        has_directive || self.jumps.has_label || calls_setjmp
    }
}
