//! `.eh_frame`, which lets debuggers, profilers and exceptions pass through our frames.
//!
//! Its addresses are relative. The absolute ones that `cranelift-object` writes would make the
//! loader patch the text of a position-independent executable.

use cranelift_codegen::gimli::write::{EhFrame, FrameDescriptionEntry, FrameTable};
use cranelift_codegen::gimli::{self, SectionId};
use cranelift_codegen::isa::TargetIsa;
use cranelift_module::FuncOrDataId::{Data, Func};

use super::Error;
use super::compile::Unwind;
use super::elf::{DwarfSection, Writer, address_of};
use super::landing_pads::Tables;

pub(super) fn write(
    writer: &mut Writer<'_>,
    isa: &dyn TargetIsa,
    tables: Option<&Tables>,
) -> Result<(), Error> {
    let Some(mut common) = isa.create_systemv_cie() else {
        return Ok(());
    };
    let relative = gimli::DW_EH_PE_pcrel | gimli::DW_EH_PE_sdata4;
    common.fde_address_encoding = relative;
    let mut table = FrameTable::default();
    let plain = table.add_cie(common.clone());
    let with_handlers = tables.map(|tables| {
        let pointer = address_of(Data(tables.personality), 0);
        common.personality = Some((
            gimli::DwEhPe(relative.0 | gimli::DW_EH_PE_indirect.0),
            pointer,
        ));
        common.lsda_encoding = Some(relative);
        table.add_cie(common)
    });

    for (id, code) in writer.functions() {
        let address = address_of(Func(id), 0);
        let mut entry = match &code.unwind {
            Unwind::Unknown => continue,
            Unwind::Frameless => FrameDescriptionEntry::new(address, code.bytes.len() as u32),
            Unwind::Frame(frame) => frame.to_fde(address),
            Unwind::Leaf(leaf) => leaf.to_fde(address),
            Unwind::Steps(steps) => {
                let mut entry = FrameDescriptionEntry::new(address, code.bytes.len() as u32);
                for (offset, step) in steps {
                    entry.add_instruction(*offset, step.clone());
                }
                entry
            }
        };
        let handlers = tables.and_then(|tables| tables.by_function.get(&id));
        entry.lsda = handlers.map(|&data| address_of(Data(data), 0));
        table.add_fde(handlers.and(with_handlers).unwrap_or(plain), entry);
    }

    let mut section = EhFrame(DwarfSection::default());
    table.write_eh_frame(&mut section).map_err(Error::format)?;
    writer.add_dwarf(SectionId::EhFrame, &section.0)
}
