//! A last pass over the x86-64 code of an optimised function, for what Cranelift's single pass of
//! emission cannot do.
//!
//! The code is [read](read) into a list whose jumps name their targets. Then [frames](frame) get
//! cheaper, [jump tables](dispatch) faster and [encodings](shorten) shorter, and the list is
//! [assembled](assemble) again with short jumps and aligned loops. No step changes which register
//! holds what, so a description for a debugger only needs its offsets translated.
//!
//! A function with anything that the reader does not know stays as Cranelift wrote it.

mod assemble;
mod dispatch;
mod encoding;
mod frame;
mod read;
mod shorten;
#[cfg(test)]
mod tests;

use cranelift_codegen::CompiledCode;
use cranelift_codegen::ir::Function;
use cranelift_codegen::isa::{CallConv, TargetIsa};
use target_lexicon::Architecture;

use super::Settings;
use super::compile::{Code, Unwind};
use encoding::Encoding;

/// An instruction, or an entry of a jump table. Places are offsets in the original code.
#[derive(Clone, Copy)]
struct Item {
    /// The place of the instruction that this is, or that it stands in for.
    origin: u32,
    encoding: Encoding,
    link: Link,
}

/// How an item depends on where things are.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Link {
    None,
    /// It holds the relocation of this index, `at` bytes from its start.
    Relocated {
        index: u32,
        at: u8,
    },
    Jump(u32),
    Branch {
        condition: u8,
        target: u32,
    },
    /// Its memory operand is a jump table or a constant of this function.
    Address(u32),
    Entry {
        table: u32,
        target: u32,
    },
}

impl Item {
    fn plain(origin: u32, bytes: &[u8]) -> Self {
        let encoding = Encoding::decode(bytes).expect("this pass writes what it can read");
        Self {
            origin,
            encoding,
            link: Link::None,
        }
    }

    fn bytes(&self) -> &[u8] {
        self.encoding.bytes()
    }

    /// Where it may lead, other than to the next item.
    fn target(&self) -> Option<u32> {
        match self.link {
            Link::Jump(target) | Link::Branch { target, .. } | Link::Entry { target, .. } => {
                Some(target)
            }
            _ => None,
        }
    }
}

/// The index of the item that a jump to `place` reaches.
fn index_of(items: &[Item], place: u32) -> usize {
    items.partition_point(|item| item.origin < place)
}

/// Rewrites `code`, which Cranelift has `compiled` from `function`.
pub(super) fn run(
    code: &mut Code,
    compiled: &CompiledCode,
    function: &Function,
    isa: &dyn TargetIsa,
    settings: &Settings,
) -> Option<()> {
    // Other conventions move the stack pointer around calls.
    let mut signatures = (function.dfg.signatures.values()).chain([&function.signature]);
    if isa.triple().architecture != Architecture::X86_64
        || signatures.any(|signature| signature.call_conv != CallConv::SystemV)
    {
        return None;
    }
    let handlers = code.landing_pads.iter().map(|pad| pad.handler);
    let (mut items, constants) = read::read(&code.bytes, &code.relocations, handlers)?;
    let mut unwinding = frame::unwinding(compiled, isa)?;
    dispatch::unclamp(&mut items);
    if frame::simplify(&mut items, settings.leaf_frames) == frame::Frame::Removed {
        unwinding.clear();
    }
    shorten::shorten(&mut items);
    if !settings.favour_size {
        items = dispatch::replicate(items);
    }

    let layout = assemble::Layout::new(&items, &constants, !settings.favour_size);
    (code.bytes, code.relocations) = layout.write(&code.relocations);
    code.align = layout.alignment();
    for pad in &mut code.landing_pads {
        pad.return_address = layout.translate(pad.return_address - 1) + 1;
        pad.handler = layout.translate(pad.handler);
    }
    for (offset, _) in &mut unwinding {
        *offset = layout.translate(*offset);
    }
    code.unwind = Unwind::Steps(unwinding);
    code.map.translate(|offset| layout.translate(offset));
    Some(())
}
