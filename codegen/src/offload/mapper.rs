//! Mappers: functions that tell the runtime what to map for each element of a section.
//!
//! The section's own storage is mapped by its parent row, so a mapper's rows for the element itself
//! are members. Each of its rows is copied only in the directions that both it and the section ask.

use cranelift_codegen::ir::{InstBuilder, Value};
use forklift_abi::offload::{self as abi, MapType};

use super::body::{BodyState, Shape};
use super::map::MAPPER_PARAMETERS;
use super::rows::{ATTACHED, DIRECTIONS, Row};
use super::{Device, Map, MapKind};
use crate::emit::{Argument, Counted, POINTER};
use crate::error::Result;
use crate::{Construct, Emitter, Outlined};

#[derive(Clone, Copy, Debug)]
pub(crate) struct MapperState {
    handle: Value,
    /// The type of the row that the mapper was called for.
    outer_type: Value,
    pub(super) elements: Counted,
}

const INHERITED: MapType = MapType::ALWAYS
    .union(MapType::DELETE)
    .union(MapType::CLOSE)
    .union(MapType::PRESENT)
    .union(MapType::HOLD);

impl Emitter<'_, '_> {
    /// Declares a mapper for elements of `size` bytes: `declare mapper`. Give its id to
    /// [`Section::mapper`](super::Section::mapper).
    ///
    /// Its body runs for each element, whose address is its one capture, and calls
    /// [`map_members`](Self::map_members).
    ///
    /// ```
    /// # use forklift_codegen::{*, offload::*, cranelift_codegen::ir::{*, types::I64}};
    /// # fn example(omp: &mut Emitter) -> Result<(), Error> {
    /// // A string is a pointer and a length.
    /// let mapper = omp.mapper(16)?;
    /// omp.outline(mapper, |omp, body| {
    ///     let (string, kind) = (body.captures()[0], MapKind::TO | MapKind::FROM);
    ///     let size = omp.builder().ins().iconst(I64, 16);
    ///     let [text, length] =
    ///         [0, 8].map(|at| omp.builder().ins().load(I64, MemFlagsData::new(), string, at));
    ///     omp.map_members(&[
    ///         Map::new(string, Section::new(string, size, kind)),
    ///         Map::new(text, Section::new(text, length, kind)).attach(string),
    ///     ])
    /// })?;
    /// # Ok(()) }
    /// ```
    pub fn mapper(&mut self, size: usize) -> Result<Outlined> {
        self.admit(Construct::Mapper)?;
        self.declare_offload_body(MAPPER_PARAMETERS, Shape::Mapper(size.max(1)))
    }

    /// In a mapper's body, maps parts of the element, and what its pointers are
    /// [attached](Map::attach) to.
    pub fn map_members(&mut self, maps: &[Map]) -> Result<()> {
        self.admit(Construct::Mapper)?;
        let Some(BodyState::Mapper(mapper)) = self.offload_body() else {
            return Err(self.misplaced("the body of a mapper"));
        };
        self.expect_storage_maps(maps)?;
        let needs_device = |map: &Map| map.is_conditional() || map.has_kind(MapKind::ZERO);
        let problem = "a map that zeroes, or that attaches only if the pointer is present";
        self.forbid(maps.iter().any(needs_device), problem)?;

        let mut rows = Vec::new();
        for map in maps {
            match map.attachment {
                Some(_) => self.add_rows(map, MapType::empty(), &mut rows)?,
                None => rows.extend(self.member_rows(map, MapType::MEMBER_OF)?),
            }
        }
        rows.iter().try_for_each(|row| self.push_row(mapper, row))
    }

    fn push_row(&mut self, mapper: MapperState, row: &Row) -> Result<()> {
        let (base, mut own) = match row.attachment {
            Some(attachment) => (attachment.pointer, row.map_type | ATTACHED),
            None => (row.base, row.map_type),
        };
        // An index would be of a row in some other list.
        if own.intersects(MapType::MEMBER_OF) {
            own |= MapType::MEMBER_OF;
        }
        let passed = (own & DIRECTIONS | INHERITED).bits() as i64;
        let passed = self.ins().band_imm_s(mapper.outer_type, passed);
        let own = self.type_word(own - DIRECTIONS);
        let (map_type, name) = (self.ins().bor(passed, own), row.name.value(self, POINTER));
        // A mapper is not told its device.
        let [begin, size] = self.padded_extent(row, Device::new())?;
        let arguments = [mapper.handle, base, begin, size, map_type, name];
        match row.mapper {
            Some(nested) => self.call_function(nested, &arguments),
            None => self.push_component(arguments)?,
        }
        Ok(())
    }

    /// In the serial lowering nothing is mapped, so nothing calls a mapper.
    fn push_component(&mut self, arguments: [Value; MAPPER_PARAMETERS]) -> Result<()> {
        if !self.is_alone() {
            self.call(&abi::PUSH_MAPPER_COMPONENT, &arguments)?;
        }
        Ok(())
    }

    pub(super) fn enter_mapper(
        &mut self,
        stride: usize,
        parameters: &[Value],
    ) -> Result<(Vec<Value>, BodyState)> {
        let &[handle, _, begin, size, outer_type, _] = parameters else {
            return Err(self.misplaced("a new function with the body's signature"));
        };
        // The runtime counts no reference for a mapper's first row, so it gets one that it skips.
        let (null, skipped) = (self.word(0), self.type_word(MapType::LITERAL));
        self.push_component([handle, null, null, null, skipped, null])?;

        let count = self.ins().udiv_imm_u(size, stride as i64);
        let elements = self.open_counted(null, count);
        let state = MapperState {
            handle,
            outer_type,
            elements,
        };
        let element = self.element(begin, elements.index, stride);
        Ok((vec![element], BodyState::Mapper(state)))
    }
}
