//! From allocated instructions to bytes: the frame, spills, jumps and the constant pool.

use cranelift_codegen::gimli::write::CallFrameInstruction;
use cranelift_codegen::gimli::{self, X86_64};
use cranelift_codegen::ir::types::{I8X32, I64};
use cranelift_codegen::ir::{SourceLoc, Type};
use iced_x86::{Code, Encoder, Instruction, OpKind, Register};
use regalloc2::{Allocation, Edit, Output, PReg, RegClass};
use smallvec::SmallVec;

use super::Leaf;
use super::allocate::{CALLEE_SAVED, SPILL_SLOT_BYTES};
use super::machine::{Address, Arg, Exit, Function, Inst};
use crate::padding::pad_to;
use crate::target::PAGE;

const ALIGNMENT: usize = Leaf::ALIGNMENT as usize;
/// More would cost short loops more in padding than it gains them.
const LOOP_ALIGNMENT: usize = 16;

/// An operand that has its place.
#[derive(Clone, Copy)]
enum Placed {
    Register(Register),
    Memory {
        base: Register,
        index: (Register, u8),
        offset: i32,
    },
    Immediate(OpKind, i64),
}

impl Placed {
    fn at(base: Register, offset: i32) -> Self {
        let index = (Register::None, 1);
        Self::Memory {
            base,
            index,
            offset,
        }
    }

    fn of(allocation: Allocation, ty: Type) -> Self {
        match allocation.as_stack() {
            Some(slot) => Self::at(Register::RSP, (slot.index() * SPILL_SLOT_BYTES) as i32),
            None => Self::Register(register(allocation, ty)),
        }
    }
}

fn register(allocation: Allocation, ty: Type) -> Register {
    let register = allocation.as_reg().expect("the operand needs a register");
    let number = register.hw_enc() as u32;
    let first = match (register.class(), ty.bits()) {
        // The high bytes of the first four lie between.
        (RegClass::Int, 8) if number >= 4 => Register::AH,
        (RegClass::Int, 8) => Register::AL,
        (RegClass::Int, 16) => Register::AX,
        (RegClass::Int, 32) => Register::EAX,
        (RegClass::Int, _) => Register::RAX,
        (_, 256) => Register::YMM0,
        _ => Register::XMM0,
    };
    first + number
}

/// A machine instruction, and the source that it comes from.
type Line = (Instruction, SourceLoc);

fn instruction(code: Code, operands: &[Placed]) -> Instruction {
    let mut instruction = Instruction::with(Code::Zero_bytes);
    instruction.set_code(code);
    for (position, &operand) in (0..).zip(operands) {
        match operand {
            Placed::Register(register) => instruction.set_op_register(position, register),
            Placed::Immediate(kind, value) => {
                instruction.set_op_kind(position, kind);
                instruction.set_immediate_i64(position, value);
            }
            Placed::Memory {
                base,
                index,
                offset,
            } => {
                instruction.set_op_kind(position, OpKind::Memory);
                instruction.set_memory_base(base);
                instruction.set_memory_index(index.0);
                instruction.set_memory_index_scale(index.1.into());
                instruction.set_memory_displacement64(i64::from(offset) as u64);
                instruction.set_memory_displ_size((offset != 0).into());
            }
        }
    }
    instruction
}

fn place(inst: &Inst, allocations: &[Allocation]) -> Instruction {
    let mut allocations = allocations.iter().copied();
    let mut next = || allocations.next().expect("each operand has a place");
    let mut operands = SmallVec::<[Placed; 4]>::new();
    for &arg in &inst.args {
        let operand = match arg {
            Arg::Def(value) | Arg::Use(value) | Arg::Source(value) => Placed::of(next(), value.ty),
            Arg::Update { to, .. } => Placed::of([next(), next()][0], to.ty),
            Arg::Memory(Address {
                base,
                index,
                offset,
            }) => Placed::Memory {
                base: base.map_or(Register::RIP, |_| register(next(), I64)),
                index: index.map_or((Register::None, 1), |at| (register(next(), I64), at.1)),
                offset,
            },
            Arg::Immediate(kind, value) => Placed::Immediate(kind, value),
            Arg::Again => operands[0],
            Arg::Implicit(_) => {
                next();
                continue;
            }
        };
        operands.push(operand);
    }
    instruction(inst.code, &operands)
}

/// A move, a spill or a reload. It takes the whole register, as regalloc2 gives no type.
fn transfer(&Edit::Move { from, to }: &Edit) -> Instruction {
    let class = from.as_reg().or(to.as_reg()).map(PReg::class);
    let (code, ty) = match (class, to.is_stack()) {
        (Some(RegClass::Int), false) => (Code::Mov_r64_rm64, I64),
        (Some(RegClass::Int), true) => (Code::Mov_rm64_r64, I64),
        (_, false) => (Code::VEX_Vmovaps_ymm_ymmm256, I8X32),
        (_, true) => (Code::VEX_Vmovaps_ymmm256_ymm, I8X32),
    };
    instruction(code, &[Placed::of(to, ty), Placed::of(from, ty)])
}

/// The instructions of each block, with the allocator's moves and without its exit.
fn bodies(function: &Function, allocation: &Output) -> Vec<Vec<Line>> {
    let mut edits = allocation.edits.iter().peekable();
    let mut number = 0;
    let mut location = SourceLoc::default();
    let mut bodies = Vec::new();
    for block in &function.blocks {
        let mut body = Vec::new();
        for inst in block.insts.iter().map(Some).chain([None]) {
            let this = regalloc2::Inst::new(number);
            let before = regalloc2::ProgPoint::before(this);
            while let Some((_, edit)) = edits.next_if(|(point, _)| *point <= before) {
                body.push((transfer(edit), location));
            }
            if let Some(inst) = inst {
                location = inst.location;
                body.push((place(inst, allocation.inst_allocs(this)), location));
            }
            number += 1;
        }
        bodies.push(body);
    }
    bodies
}

struct Assembler {
    encoder: Encoder,
    leaf: Leaf,
    saved: Vec<usize>,
    frame_size: i64,
    /// Where each block starts, once it has been written.
    starts: Vec<Option<usize>>,
    /// The 32-bit fields that lack the offset of a block, and of the pool.
    jumps: Vec<(usize, usize)>,
    pool_uses: Vec<usize>,
}

pub fn encode(function: &Function, allocation: &Output) -> Option<Leaf> {
    let moved = allocation.edits.iter().map(|(_, Edit::Move { to, .. })| to);
    let registers = allocation.allocs.iter().chain(moved);
    let used: regalloc2::PRegSet = (registers.filter_map(|place| place.as_reg()))
        .fold(Default::default(), regalloc2::PRegSet::with);
    let is_used = |&number: &usize| used.contains(PReg::new(number, RegClass::Int));
    let mut this = Assembler {
        encoder: Encoder::new(64),
        leaf: Leaf {
            code: Vec::new(),
            lines: Vec::new(),
            frame: Vec::new(),
            is_dispatched: false,
        },
        saved: CALLEE_SAVED.into_iter().filter(is_used).collect(),
        frame_size: (allocation.num_spillslots * SPILL_SLOT_BYTES) as i64,
        starts: vec![None; function.blocks.len()],
        jumps: Vec::new(),
        pool_uses: Vec::new(),
    };
    (this.frame_size < PAGE - 2 * ALIGNMENT as i64).then_some(())?;
    this.prologue()?;
    this.blocks(function, &bodies(function, allocation))?;
    Some(this.finish(&function.pool))
}

impl Assembler {
    fn offset(&self) -> usize {
        self.leaf.code.len()
    }

    fn write(&mut self, instruction: &Instruction) -> Option<()> {
        let start = self.offset();
        self.encoder.set_buffer(std::mem::take(&mut self.leaf.code));
        let outcome = self.encoder.encode(instruction, start as u64);
        self.leaf.code = self.encoder.take_buffer();
        debug_assert!(outcome.is_ok(), "{:?}: {outcome:?}", instruction.code());
        if instruction.is_ip_rel_memory_operand() {
            let field = self.encoder.get_constant_offsets().displacement_offset();
            self.pool_uses.push(start + field);
        }
        outcome.ok().map(drop)
    }

    fn emit(&mut self, code: Code, operands: &[Placed]) -> Option<()> {
        self.write(&instruction(code, operands))
    }

    fn describe_frame(&mut self, rule: CallFrameInstruction) {
        self.leaf.frame.push((self.offset() as u32, rule));
    }

    fn prologue(&mut self) -> Option<()> {
        let [stack, frame] = [Register::RSP, Register::RBP].map(Placed::Register);
        self.emit(Code::Push_r64, &[frame])?;
        self.describe_frame(CallFrameInstruction::CfaOffset(16));
        self.describe_frame(CallFrameInstruction::Offset(X86_64::RBP, -16));
        self.emit(Code::Mov_rm64_r64, &[frame, stack])?;
        self.describe_frame(CallFrameInstruction::CfaRegister(X86_64::RBP));
        for (depth, number) in (3..).zip(self.saved.clone()) {
            let register = Placed::Register(Register::RAX + number as u32);
            self.emit(Code::Push_r64, &[register])?;
            // For these five, DWARF's numbers are those of the encoding.
            let register = gimli::Register(number as u16);
            self.describe_frame(CallFrameInstruction::Offset(register, -8 * depth));
        }
        if self.frame_size > 0 {
            let size = Placed::Immediate(OpKind::Immediate32to64, self.frame_size);
            self.emit(Code::Sub_rm64_imm32, &[stack, size])?;
            let mask = Placed::Immediate(OpKind::Immediate8to64, -(ALIGNMENT as i64));
            self.emit(Code::And_rm64_imm8, &[stack, mask])?;
        }
        Some(())
    }

    fn epilogue(&mut self) -> Option<()> {
        // SSE instructions are slow while the upper halves hold anything.
        self.emit(Code::VEX_Vzeroupper, &[])?;
        for (depth, number) in (1..).zip(self.saved.clone()) {
            let register = Placed::Register(Register::RAX + number as u32);
            let home = Placed::at(Register::RBP, -8 * depth);
            self.emit(Code::Mov_r64_rm64, &[register, home])?;
        }
        self.emit(Code::Leaveq, &[])?;
        self.emit(Code::Retnq, &[])
    }

    fn blocks(&mut self, function: &Function, bodies: &[Vec<Line>]) -> Option<()> {
        // A block that only jumps on is left out, unless it might be part of a cycle of such.
        let is_empty = |number: usize| {
            let block = &function.blocks[number];
            bodies[number].is_empty() && matches!(block.exit, Exit::Jump) && !block.is_hot
        };
        let destination = |block: regalloc2::Block| {
            let onward = |&at: &usize| Some(function.blocks[at].successors.first()?.index());
            std::iter::successors(Some(block.index()), onward)
                .take(bodies.len())
                .find(|&at| !is_empty(at))
        };
        let mut written = (0..bodies.len()).filter(|&at| !is_empty(at)).peekable();
        while let Some(number) = written.next() {
            let (block, next) = (&function.blocks[number], written.peek().copied());
            if block.is_hot {
                self.align(LOOP_ALIGNMENT);
            }
            self.starts[number] = Some(self.offset());
            for (instruction, location) in &bodies[number] {
                self.locate(*location);
                self.write(instruction)?;
            }
            let targets = block.successors.iter().map(|&block| destination(block));
            let targets: SmallVec<[usize; 2]> = targets.collect::<Option<_>>()?;
            let last = match block.exit {
                Exit::Return(_) => {
                    self.epilogue()?;
                    continue;
                }
                Exit::Jump => targets[0],
                Exit::Branch(condition) => {
                    // The opposite condition differs in the lowest bit.
                    let is_next = next == Some(targets[0]);
                    let is_turned = is_next || (targets[1] <= number && targets[0] > number);
                    let turned = usize::from(is_turned);
                    self.jump(Some(condition as u8 ^ turned as u8), targets[turned]);
                    targets[1 - turned]
                }
            };
            if next != Some(last) {
                self.jump(None, last);
            }
        }
        Some(())
    }

    fn locate(&mut self, location: SourceLoc) {
        let last = self.leaf.lines.last().map(|line| line.1);
        if !location.is_default() && last != Some(location) {
            self.leaf.lines.push((self.offset() as u32, location));
        }
    }

    fn align(&mut self, alignment: usize) {
        let length = self.offset().next_multiple_of(alignment);
        pad_to(&mut self.leaf.code, length);
    }

    /// Only a jump backwards can be short, as no other's distance is known yet.
    fn jump(&mut self, condition: Option<u8>, block: usize) {
        let distance = self.starts[block].map(|start| start as i64 - self.offset() as i64 - 2);
        let short = distance.and_then(|distance| i8::try_from(distance).ok());
        let code = &mut self.leaf.code;
        match (condition, short) {
            (Some(condition), Some(distance)) => code.extend([0x70 + condition, distance as u8]),
            (None, Some(distance)) => code.extend([0xeb, distance as u8]),
            (Some(condition), None) => code.extend([0x0f, 0x80 + condition]),
            (None, None) => code.push(0xe9),
        }
        if short.is_none() {
            self.jumps.push((code.len(), block));
            code.extend((-4 - code.len() as i32).to_le_bytes());
        }
    }

    fn finish(mut self, pool: &[u8]) -> Leaf {
        if !pool.is_empty() {
            self.align(ALIGNMENT);
        }
        let pool_start = self.offset();
        let start_of = |block: usize| self.starts[block].expect("a target is written");
        let jumps = self.jumps.iter().map(|&(at, block)| (at, start_of(block)));
        for (at, target) in jumps.chain(self.pool_uses.iter().map(|&at| (at, pool_start))) {
            let field = self.leaf.code[at..].first_chunk_mut();
            let field: &mut [u8; 4] = field.expect("the field was written");
            *field = (i32::from_le_bytes(*field) + target as i32).to_le_bytes();
        }
        self.leaf.code.extend_from_slice(pool);
        self.leaf
    }
}

#[cfg(test)]
mod tests;
