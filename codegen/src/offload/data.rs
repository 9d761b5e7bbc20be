//! The constructs that map or move data and run no region.

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::{I32, I64};
use cranelift_codegen::ir::{InstBuilder, Value};
use forklift_abi::Entry;
use forklift_abi::offload::{self as abi, MapType, host};

use super::rows::{Column, Row, Table};
use super::{Map, MapKind};
use crate::emit::{POINTER, Token, clauses};
use crate::error::Result;
use crate::{Construct, Emitter};

/// Which device a construct uses, and whether it uses one at all.
#[derive(Clone, Copy, Debug, Default)]
pub struct Device {
    number: Option<Value>,
    pub(super) condition: Option<Value>,
}

impl Device {
    /// The default device.
    pub fn new() -> Self {
        Self::default()
    }

    clauses! {
        /// The device with this number. -1, or the number of devices, is the host.
        number(number: Value) => number = Some(number);
        /// If this is zero, nothing is mapped and a region runs on the host.
        condition(condition: Value) => condition = Some(condition);
    }
}

/// Data that stays mapped until [`Emitter::end_data`].
#[derive(Debug)]
#[must_use = "pass it to `Emitter::end_data`"]
pub struct DataRegion {
    token: Token,
    condition: Option<Value>,
    device: Value,
    table: Table,
    addresses: Vec<Value>,
}

impl DataRegion {
    /// For each map that is a [parameter](Map::parameter), the device's counterpart of its base.
    pub fn addresses(&self) -> &[Value] {
        &self.addresses
    }
}

impl Emitter<'_, '_> {
    /// Maps data until the region is ended: `target data`.
    ///
    /// ```
    /// # use forklift_codegen::{*, offload::*, cranelift_codegen::ir::Value};
    /// # fn example(omp: &mut Emitter, grid: Value, bytes: Value) -> Result<(), Error> {
    /// let all = Section::new(grid, bytes, MapKind::TO | MapKind::FROM);
    /// let region = omp.begin_data(Device::new(), &[Map::new(grid, all).parameter()])?;
    /// let grid_on_device = region.addresses()[0];
    /// // Launches here find the grid mapped, and copy nothing.
    /// omp.end_data(region)?;
    /// # Ok(()) }
    /// ```
    pub fn begin_data(&mut self, device: Device, maps: &[Map]) -> Result<DataRegion> {
        let rows = self.data_rows(device, maps, MapType::RETURN)?;
        let (number, table) = (self.device_number(device)?, self.new_table(rows.len()));
        let returned = rows.iter().enumerate();
        let returned: Vec<_> = returned
            .filter(|(_, row)| row.map_type.contains(MapType::RETURN))
            .map(|(index, row)| (index, row, self.variable(POINTER, row.base)))
            .collect();
        self.only_if(device.condition, |this| {
            this.map_rows(number, maps, &rows, table)?;
            for &(index, row, variable) in &returned {
                let address = this.load(POINTER, table.address, table.offset(Column::Base, index));
                let from_null = this.ins().isub(row.base, row.begin);
                let is_absent = this.ins().icmp(IntCC::Equal, address, from_null);
                let address = this.ins().select(is_absent, row.base, address);
                this.builder.def_var(variable, address);
            }
            Ok(())
        })?;
        Ok(DataRegion {
            addresses: returned
                .iter()
                .map(|it| self.builder.use_var(it.2))
                .collect(),
            token: self.push_token(),
            condition: device.condition,
            device: number,
            table,
        })
    }

    /// Unmaps what [`begin_data`](Self::begin_data) mapped.
    pub fn end_data(&mut self, region: DataRegion) -> Result<()> {
        self.close_token(&region.token)?;
        let table = region.table;
        self.only_if(region.condition, |this| {
            // Data that had to be there at the start may have been deleted since.
            let kept = !(MapType::PRESENT | MapType::RETURN).bits() as i64;
            for offset in (0..table.rows).map(|row| table.offset(Column::Type, row)) {
                let map_type = this.load(I64, table.address, offset);
                let map_type = this.ins().band_imm_s(map_type, kept);
                this.store(map_type, table.address, offset);
            }
            this.call_on_rows(&abi::DATA_END, region.device, table, 0..table.rows)
        })
    }

    /// The number of the default device, as an `i32`, for constructs that must all use the same one
    /// even if the program changes the default between them.
    pub fn default_device(&mut self) -> Result<Value> {
        self.admit(Construct::Query)?;
        if self.is_alone() {
            return Ok(self.int(0));
        }
        self.ask(&host::GET_DEFAULT_DEVICE, &[])
    }

    /// Maps data until an [`exit_data`](Self::exit_data) anywhere: `target enter data`.
    pub fn enter_data(&mut self, device: Device, maps: &[Map]) -> Result<()> {
        let rows = self.data_rows(device, maps, MapType::empty())?;
        self.on_device(device, |this, number| {
            let table = this.new_table(rows.len());
            this.map_rows(number, maps, &rows, table)
        })
    }

    /// Unmaps data, and skips what is not mapped: `target exit data`.
    pub fn exit_data(&mut self, device: Device, maps: &[Map]) -> Result<()> {
        let mut rows = self.data_rows(device, maps, MapType::empty())?;
        for row in &mut rows {
            row.attachment = None;
        }
        self.on_device(device, |this, number| {
            this.call_with_rows(&abi::DATA_END, number, &rows)
        })
    }

    /// Copies each section that is mapped, [to](MapKind::TO) or [from](MapKind::FROM) the device:
    /// `target update`. Attached pointers keep their values on both sides.
    pub fn update_data(&mut self, device: Device, maps: &[Map]) -> Result<()> {
        self.admit_data(device, maps)?;
        let mut rows = Vec::new();
        for map in maps {
            rows.extend(self.member_rows(map, MapType::empty())?);
        }
        self.on_device(device, |this, number| {
            this.call_with_rows(&abi::DATA_UPDATE, number, &rows)
        })
    }

    pub(super) fn admit_data(&mut self, device: Device, maps: &[Map]) -> Result<()> {
        self.admit(Construct::TargetData)?;
        self.expect_condition(device.condition)?;
        self.expect_storage_maps(maps)
    }

    /// Starts a construct that maps or unmaps.
    fn data_rows(&mut self, device: Device, maps: &[Map], parameter: MapType) -> Result<Vec<Row>> {
        self.admit_data(device, maps)?;
        let mut rows = Vec::new();
        for map in maps {
            self.add_rows(map, parameter, &mut rows)?;
        }
        Ok(rows)
    }

    /// The device's number, as an `i64` that is never the entry points' "default".
    pub(super) fn device_number(&mut self, device: Device) -> Result<Value> {
        let number = match self.clause(device.number, I32, "device number")? {
            _ if self.is_alone() => return Ok(self.word(0)),
            Some(number) => number,
            None => self.ask(&host::GET_DEFAULT_DEVICE, &[])?,
        };
        let variable = self.variable(I32, number);
        let is_host = self
            .ins()
            .icmp_imm_s(IntCC::Equal, number, abi::INITIAL_DEVICE);
        self.if_then(is_host, |this| {
            let number = this.ask(&host::GET_INITIAL_DEVICE, &[])?;
            this.builder.def_var(variable, number);
            Ok(())
        })?;
        let number = self.builder.use_var(variable);
        Ok(self.ins().sextend(I64, number))
    }

    /// Emits `then` for when a device is to be used. The serial lowering has none.
    fn only_if(
        &mut self,
        condition: Option<Value>,
        then: impl FnOnce(&mut Self) -> Result<()>,
    ) -> Result<()> {
        match condition {
            _ if self.is_alone() => Ok(()),
            Some(condition) => self.if_then(condition, then),
            None => then(self),
        }
    }

    /// Emits `work`, which gets the device's number, under the construct's condition.
    pub(super) fn on_device(
        &mut self,
        device: Device,
        work: impl FnOnce(&mut Self, Value) -> Result<()>,
    ) -> Result<()> {
        self.only_if(device.condition, |this| {
            let number = this.device_number(device)?;
            work(this, number)
        })
    }

    pub(super) fn call_with_rows(
        &mut self,
        entry: &Entry,
        device: Value,
        rows: &[Row],
    ) -> Result<()> {
        let table = self.fill_table(entry, rows, device)?;
        self.call_on_rows(entry, device, table, 0..rows.len())
    }

    pub(super) fn fill_table(
        &mut self,
        entry: &Entry,
        rows: &[Row],
        device: Value,
    ) -> Result<Table> {
        let table = self.new_table(rows.len());
        for (index, row) in rows.iter().enumerate() {
            self.store_row(table, index, row, device)?;
            if *entry != abi::DATA_UPDATE {
                self.share_directions(table, rows, index)?;
            }
        }
        Ok(table)
    }

    /// Maps rows, in as many calls as it takes for each test of a pointer to see the rows before.
    fn map_rows(&mut self, device: Value, maps: &[Map], rows: &[Row], table: Table) -> Result<()> {
        let sections = maps.iter().flat_map(|map| &map.sections);
        let mut zeroed = Vec::new();
        for section in sections.filter(|section| section.kind.contains(MapKind::ZERO)) {
            zeroed.push((section, self.mapped_address(section.begin, device)?));
        }

        let mut done = 0;
        for (index, row) in rows.iter().enumerate() {
            if row.attachment.is_some_and(|it| it.is_conditional) {
                self.call_on_rows(&abi::DATA_BEGIN, device, table, done..index)?;
                done = index;
            }
            self.store_row(table, index, row, device)?;
            self.share_directions(table, rows, index)?;
        }
        self.call_on_rows(&abi::DATA_BEGIN, device, table, done..rows.len())?;

        for (section, before) in zeroed {
            let now = self.mapped_address(section.begin, device)?;
            let is_new = self.ins().icmp(IntCC::NotEqual, now, before);
            self.if_then(is_new, |this| {
                let device = this.ins().ireduce(I32, device);
                this.invoke(&abi::MEMSET, &[&now, &0, &section.size, &device])
            })?;
        }
        Ok(())
    }
}
