//! Turns [`Map`]s into the rows of libomptarget's arrays.
//!
//! A plain section is one row. Several sections, or one with a mapper, are a *parent* row that
//! spans them and counts the reference, and then a *member* row each, which copies. An attachment
//! always takes the form that release 19 knows: a pointer-and-pointee row that is marked as a
//! member, so that it counts no reference to the pointer.

use std::ops::Range;

use cranelift_codegen::ir::types::I32;
use cranelift_codegen::ir::{InstBuilder, Value};
use cranelift_module::{DataDescription, DataId, FuncId, Module};
use forklift_abi::Entry;
use forklift_abi::offload::{self as abi, MapType};

use super::Device;
use super::map::{Attachment, Form, Map, Section};
use crate::Emitter;
use crate::emit::{Argument, POINTER, WORD};
use crate::error::Result;

#[derive(Clone, Copy, Debug)]
pub(super) struct Row {
    pub base: Value,
    pub begin: Value,
    pub size: Value,
    /// Without the bits of the attachment.
    pub map_type: MapType,
    pub name: Option<DataId>,
    pub mapper: Option<FuncId>,
    pub attachment: Option<Attachment>,
    /// It is the parent of several members, so its first byte need not be aligned for them all.
    pub is_span: bool,
}

pub(super) const DIRECTIONS: MapType = MapType::TO.union(MapType::FROM);

/// What the runtime aligns a device's storage to.
const DEVICE_ALIGNMENT: i64 = 16;

/// What an attachment adds to a row's type.
pub(super) const ATTACHED: MapType = MapType::POINTER_AND_POINTEE.union(MapType::MEMBER_OF);

/// The arrays, in the order in which the entry points take them.
#[derive(Clone, Copy)]
pub(super) enum Column {
    Base,
    Begin,
    Size,
    Type,
    Name,
    Mapper,
}

impl Column {
    pub const ALL: [Self; 6] = [
        Self::Base,
        Self::Begin,
        Self::Size,
        Self::Type,
        Self::Name,
        Self::Mapper,
    ];
}

/// The arrays, one after another in the frame.
#[derive(Clone, Copy, Debug)]
pub(super) struct Table {
    pub address: Value,
    pub rows: usize,
}

impl Table {
    pub fn offset(self, column: Column, row: usize) -> usize {
        (column as usize * self.rows + row) * WORD
    }
}

pub(crate) fn define_string(module: &mut dyn Module, text: &str) -> Result<DataId> {
    let string = module.declare_anonymous_data(false, false)?;
    let mut description = DataDescription::new();
    description.define(text.bytes().chain([0]).collect());
    module.define_data(string, &description)?;
    Ok(string)
}

impl Emitter<'_, '_> {
    /// Appends the rows of `map`. The first of them has the type `parameter` if the map is one.
    pub(super) fn add_rows(
        &mut self,
        map: &Map,
        parameter: MapType,
        rows: &mut Vec<Row>,
    ) -> Result<()> {
        let first = rows.len();
        match (map.form, &map.sections[..]) {
            (Form::Value, _) => {
                let size = self.word(WORD as i64);
                rows.push(passed_row(map.base, size, MapType::LITERAL));
            }
            (Form::Copy(size), _) => {
                rows.push(passed_row(map.base, size, MapType::PRIVATE | MapType::TO));
            }
            (Form::Storage, [only]) if only.mapper.is_none() => {
                rows.push(self.section_row(map.base, only)?);
            }
            (Form::Storage, _) => {
                let members = self.member_rows(map, MapType::member_of(first))?;
                rows.push(self.parent_row(&members));
                rows.extend(members);
            }
        }
        rows[first].attachment = map.attachment;
        if map.is_parameter {
            rows[first].map_type |= parameter;
        }
        Ok(())
    }

    /// A row for each section, with `extra` in its type.
    pub(super) fn member_rows(&mut self, map: &Map, extra: MapType) -> Result<Vec<Row>> {
        let row = |section| {
            let mut row = self.section_row(map.base, section)?;
            row.map_type |= extra;
            Ok(row)
        };
        map.sections.iter().map(row).collect()
    }

    fn section_row(&mut self, base: Value, section: &Section) -> Result<Row> {
        let describe = |name: &String| {
            let at = &self.location;
            let [name, file] = [name, at.file()].map(|text| text.replace([';', '\0'], "_"));
            let text = format!(";{name};{file};{};{};;", at.line, at.column);
            define_string(self.module, &text)
        };
        Ok(Row {
            base,
            begin: section.begin,
            size: section.size,
            map_type: section.kind.map_type(),
            name: section.name.as_ref().map(describe).transpose()?,
            mapper: section.mapper,
            attachment: None,
            is_span: false,
        })
    }

    fn parent_row(&mut self, members: &[Row]) -> Row {
        let mut parent = members[0];
        let mut end = self.ins().iadd(parent.begin, parent.size);
        for member in &members[1..] {
            let member_end = self.ins().iadd(member.begin, member.size);
            parent.begin = self.ins().umin(parent.begin, member.begin);
            end = self.ins().umax(end, member_end);
        }
        let types = || members.iter().map(|member| member.map_type);
        let of_any = MapType::PRESENT | MapType::CLOSE | MapType::HOLD | MapType::DELETE;
        let of_all = types().fold(MapType::IMPLICIT, MapType::intersection);
        Row {
            size: self.ins().isub(end, parent.begin),
            map_type: types().collect::<MapType>() & of_any | of_all,
            mapper: None,
            is_span: members.len() > 1,
            ..parent
        }
    }

    /// The first byte and the size to tell the runtime.
    ///
    /// The runtime pads a parent so that its members keep their alignment, but not one that is
    /// attached. That starts a few bytes earlier, unless it would then extend mapped storage.
    pub(super) fn padded_extent(&mut self, row: &Row, device: Device) -> Result<[Value; 2]> {
        if !row.is_span || row.attachment.is_none() {
            return Ok([row.begin, row.size]);
        }
        let aligned = self.ins().band_imm_s(row.begin, -DEVICE_ALIGNMENT);
        let aligned = self.ins().umax(aligned, row.base);
        let (padding, begin) = (
            self.ins().isub(row.begin, aligned),
            self.variable(POINTER, row.begin),
        );
        self.if_then(padding, |this| {
            let device = this.device_number(device)?;
            let first = this.mapped_address(row.begin, device)?;
            let earlier = this.mapped_address(aligned, device)?;
            let is_mapped = this.ins().bor(first, earlier);
            let chosen = this.ins().select(is_mapped, row.begin, aligned);
            this.builder.def_var(begin, chosen);
            Ok(())
        })?;
        let (begin, end) = (
            self.builder.use_var(begin),
            self.ins().iadd(row.begin, row.size),
        );
        Ok([begin, self.ins().isub(end, begin)])
    }

    pub(super) fn new_table(&mut self, rows: usize) -> Table {
        let address = self.slot(Column::ALL.len() * rows * WORD, WORD);
        Table { address, rows }
    }

    pub(super) fn type_word(&mut self, map_type: MapType) -> Value {
        self.word(map_type.bits() as i64)
    }

    pub(super) fn store_row(
        &mut self,
        table: Table,
        index: usize,
        row: &Row,
        device: Value,
    ) -> Result<()> {
        let (mut base, mut map_type) = (row.base, self.type_word(row.map_type));
        if let Some(Attachment {
            pointer,
            is_conditional,
        }) = row.attachment
        {
            let attached = self.type_word(row.map_type | ATTACHED);
            (base, map_type) = if is_conditional {
                let is_present = self.mapped_address(pointer, device)?;
                let base = self.ins().select(is_present, pointer, base);
                (base, self.ins().select(is_present, attached, map_type))
            } else {
                (pointer, attached)
            };
        }
        let (name, mapper) = (
            row.name.value(self, POINTER),
            row.mapper.value(self, POINTER),
        );
        let [begin, size] = self.padded_extent(row, Device::new().number(device))?;
        let words = [base, begin, size, map_type, name, mapper];
        for (column, word) in Column::ALL.into_iter().zip(words) {
            self.store(word, table.address, table.offset(column, index));
        }
        Ok(())
    }

    /// Has the earlier rows for the same bytes as row `index` copy in its directions too.
    ///
    /// The runtime copies in only for the first row that it maps and out only for the last that it
    /// unmaps, so `map(to: in[0:n]) map(from: out[0:n])` would lose its result if `in == out`.
    pub(super) fn share_directions(
        &mut self,
        table: Table,
        rows: &[Row],
        index: usize,
    ) -> Result<()> {
        let is_counted = |row: &Row| {
            let uncounted = MapType::LITERAL | MapType::PRIVATE | MapType::MEMBER_OF;
            !row.map_type.intersects(uncounted)
        };
        let (row, directions) = (&rows[index], rows[index].map_type & DIRECTIONS);
        let lacks_one = |it: &Row| is_counted(it) && !it.map_type.contains(directions);
        if !is_counted(row) || !rows[..index].iter().any(lacks_one) {
            return Ok(());
        }
        let count = self.word(index as i64);
        self.for_each(count, |this, earlier| {
            let words = this.element(table.address, earlier, WORD);
            let [begin, size, old] = [Column::Begin, Column::Size, Column::Type]
                .map(|column| this.load(POINTER, words, table.offset(column, 0)));
            let begins_apart = this.ins().bxor(begin, row.begin);
            let sizes_apart = this.ins().bxor(size, row.size);
            let is_other = this.ins().bor(begins_apart, sizes_apart);
            let directions = this.type_word(directions);
            let shared = this.ins().bor(old, directions);
            let new = this.ins().select(is_other, old, shared);
            this.store(new, words, table.offset(Column::Type, 0));
            Ok(())
        })
    }

    /// Where the arrays are from row `first` on.
    pub(super) fn columns(&mut self, table: Table, first: usize) -> [Value; 6] {
        let offsets = Column::ALL.map(|column| table.offset(column, first));
        offsets.map(|offset| self.ins().iadd_imm_s(table.address, offset as i64))
    }

    /// Calls one of the data entry points on some of the rows.
    pub(super) fn call_on_rows(
        &mut self,
        entry: &Entry,
        device: Value,
        table: Table,
        rows: Range<usize>,
    ) -> Result<()> {
        if rows.is_empty() {
            return Ok(());
        }
        let (count, columns) = (rows.len(), self.columns(table, rows.start));
        let mut arguments: Vec<&dyn Argument> = vec![&device, &count];
        arguments.extend(columns.iter().map(|column| column as &dyn Argument));
        self.invoke(entry, &arguments)
    }

    /// The device's counterpart of an address, or zero.
    pub(super) fn mapped_address(&mut self, address: Value, device: Value) -> Result<Value> {
        let device = self.ins().ireduce(I32, device);
        self.ask(&abi::GET_MAPPED_PTR, &[&address, &device])
    }
}

/// A row that maps nothing.
pub(super) fn passed_row(value: Value, size: Value, map_type: MapType) -> Row {
    Row {
        base: value,
        begin: value,
        size,
        map_type,
        name: None,
        mapper: None,
        attachment: None,
        is_span: false,
    }
}
