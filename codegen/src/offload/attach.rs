//! OpenACC's attachments, which are counted and can be undone.
//!
//! libomptarget counts no attachments, but it counts references to any address, and reads none
//! that it is not told to copy. So a pointer's count is that of one byte at its address with the
//! top bit set, where no real data can lie.

use cranelift_codegen::ir::{InstBuilder, Value};
use forklift_abi::offload::{self as abi, MapType};

use super::map::Attachment;
use super::rows::{Row, define_string, passed_row};
use super::{Device, MapKind};
use crate::Emitter;
use crate::emit::POINTER;
use crate::error::Result;

impl Emitter<'_, '_> {
    /// Points the device's copy of the pointer at this address at the device's copy of what it
    /// points to, and counts that: OpenACC's `attach`. It does nothing unless the pointer is
    /// mapped, and so is the byte at `pointee`, which is any part of the object that it points to.
    pub fn attach(&mut self, device: Device, pointer: Value, pointee: Value) -> Result<()> {
        self.admit_data(device, &[])?;
        self.expect(pointer, POINTER, "pointer's address")?;
        self.expect(pointee, POINTER, "pointee's address")?;
        self.on_device(device, |this, device| {
            let has_copy = this.mapped_address(pointer, device)?;
            this.if_then(has_copy, |this| {
                let is_mapped = this.mapped_address(pointee, device)?;
                this.if_then(is_mapped, |this| {
                    this.repoint(pointer, pointee, device)?;
                    let counter = this.counter(pointer, MapType::empty())?;
                    this.call_with_rows(&abi::DATA_BEGIN, device, &[counter])
                })
            })
        })
    }

    /// Undoes one [`attach`](Self::attach), or all if `kind` has [`MapKind::DELETE`]. After the
    /// last, the device's copy of the pointer has the host's value again: OpenACC's `detach`.
    pub fn detach(&mut self, device: Device, pointer: Value, kind: MapKind) -> Result<()> {
        self.admit_data(device, &[])?;
        self.expect(pointer, POINTER, "pointer's address")?;
        self.on_device(device, |this, device| {
            let counter = this.counter(pointer, kind.map_type() & MapType::DELETE)?;
            let before = this.mapped_address(counter.begin, device)?;
            this.if_then(before, |this| {
                this.call_with_rows(&abi::DATA_END, device, &[counter])?;
                let after = this.mapped_address(counter.begin, device)?;
                // The runtime moves the pointer as far as the pointee, and null stays null.
                let null = this.word(0);
                this.if_else(
                    after,
                    |_| Ok(()),
                    |this| this.repoint(pointer, null, device),
                )
            })
        })
    }

    fn counter(&mut self, pointer: Value, map_type: MapType) -> Result<Row> {
        let (top_bit, size) = (self.word(i64::MIN), self.word(1));
        let address = self.ins().bor(pointer, top_bit);
        Ok(Row {
            name: Some(define_string(self.module, ";attachment count;;0;0;;")?),
            ..passed_row(address, size, map_type)
        })
    }

    /// Attaches a pointer to no bytes at `pointee`, and takes back the reference that this counts.
    fn repoint(&mut self, pointer: Value, pointee: Value, device: Value) -> Result<()> {
        let no_bytes = self.word(0);
        let row = passed_row(pointee, no_bytes, MapType::empty());
        let attachment = Some(Attachment {
            pointer,
            is_conditional: true,
        });
        self.call_with_rows(&abi::DATA_BEGIN, device, &[Row { attachment, ..row }])?;
        self.call_with_rows(&abi::DATA_END, device, &[row])
    }
}
