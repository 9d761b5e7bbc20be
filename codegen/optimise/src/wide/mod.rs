//! A small back end for AVX2, as Cranelift has no type, register or spill slot above 128 bits.
//!
//! A loop nest that would gain from 256-bit vectors is [copied](choose), and the other passes treat
//! the copy as if the target had them. It is then [outlined](outline) into a *leaf*: a function
//! that calls nothing, cannot trap and has no relocations. Cranelift compiles the rest, with the
//! original nest for short loops and for older processors.
//!
//! A leaf goes through instruction [selection](select), a [peephole] pass, regalloc2
//! ([allocate]) and iced-x86 ([encode]). Only those know about AVX2: another width would need
//! another [`Target`] and their tables.

mod allocate;
mod choose;
mod encode;
mod link;
mod machine;
mod outline;
mod pair;
mod peephole;
mod region;
mod select;
mod unmask;

use cranelift_codegen::gimli::write::{Address, CallFrameInstruction, FrameDescriptionEntry};
use cranelift_codegen::ir::SourceLoc;

use crate::graph::Graph;
use crate::target::Target;
use crate::{Pass, Passes};
pub use choose::choose;
pub use link::{Linked, Linker};
pub use outline::outline;

/// The machine code of a loop nest with 256-bit vectors, as a function of its own.
#[derive(Clone, Debug)]
pub struct Leaf {
    code: Vec<u8>,
    lines: Vec<(u32, SourceLoc)>,
    frame: Vec<(u32, CallFrameInstruction)>,
    /// Its caller asks the processor whether it can run.
    is_dispatched: bool,
}

impl Leaf {
    /// What the address of the code must be a multiple of.
    pub const ALIGNMENT: u64 = 32;

    /// The instructions, and then their constants.
    pub fn code(&self) -> &[u8] {
        &self.code
    }

    /// Where each run of instructions with one source location starts, in order, and that location.
    pub fn lines(&self) -> &[(u32, SourceLoc)] {
        &self.lines
    }

    /// How to unwind through the code at `address`, under `TargetIsa::create_systemv_cie`.
    pub fn to_fde(&self, address: Address) -> FrameDescriptionEntry {
        let mut entry = FrameDescriptionEntry::new(address, self.code.len() as u32);
        for (offset, rule) in &self.frame {
            entry.add_instruction(*offset, rule.clone());
        }
        entry
    }
}

pub fn is_possible(target: Target, passes: Passes) -> bool {
    target.is_x86
        && passes.contains(Pass::Vectorise)
        && (target.has_avx2 || passes.contains(Pass::Dispatch))
}

/// Fails on an operation that has no instruction here, or a frame that would need probing.
fn compile(mut graph: Graph) -> Option<Leaf> {
    pair::run(&mut graph);
    unmask::run(&mut graph);
    let mut code = select::select(&mut graph)?;
    peephole::run(&mut code);
    let allocation = allocate::allocate(&code)?;
    encode::encode(&code, &allocation)
}
