//! `.eh_frame`, which lets debuggers, profilers and exceptions pass through our frames.
//!
//! Its addresses are relative. The absolute ones that `cranelift-object` writes would make the
//! loader patch the text of a position-independent executable.

use cranelift_codegen::gimli::write::{EhFrame, FrameDescriptionEntry, FrameTable};
use cranelift_codegen::gimli::{self, SectionId};
use cranelift_codegen::isa::TargetIsa;
use cranelift_module::FuncOrDataId::Func;

use super::Error;
use super::compile::Unwind;
use super::elf::{DwarfSection, Writer, address_of};

pub(super) fn write(writer: &mut Writer<'_>, isa: &dyn TargetIsa) -> Result<(), Error> {
    let Some(mut common) = isa.create_systemv_cie() else {
        return Ok(());
    };
    common.fde_address_encoding = gimli::DW_EH_PE_pcrel | gimli::DW_EH_PE_sdata4;
    let mut table = FrameTable::default();
    let common = table.add_cie(common);

    for (id, code) in writer.functions() {
        let address = address_of(Func(id), 0);
        let entry = match &code.unwind {
            Unwind::Unknown => continue,
            Unwind::Frameless => FrameDescriptionEntry::new(address, code.bytes.len() as u32),
            Unwind::Frame(frame) => frame.to_fde(address),
        };
        table.add_fde(common, entry);
    }

    let mut section = EhFrame(DwarfSection::default());
    table.write_eh_frame(&mut section).map_err(Error::format)?;
    writer.add_dwarf(SectionId::EhFrame, &section.0)
}
