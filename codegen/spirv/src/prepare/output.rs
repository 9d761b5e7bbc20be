//! A function that grows at its end, one instruction at a time.

use cranelift_codegen::cursor::{Cursor, FuncCursor};
use cranelift_codegen::ir::{
    AbiParam, Block, BlockArg, Function, InstBuilder, InstructionData, Opcode, Signature,
    SourceLoc, StackSlot, StackSlotData, StackSlotKind, Type, Value,
};

use crate::names::CONVENTION;
use crate::spaces::Extent;

pub struct Output {
    pub function: Function,
    /// Where instructions are appended.
    pub block: Block,
    /// The location that they get.
    pub site: SourceLoc,
}

impl Output {
    /// A function of these parameters that returns nothing, with an empty entry block.
    pub fn new(parameters: &[Type]) -> Self {
        let mut function = Function::new();
        // Otherwise a cursor takes its first location as the base, and none survives a default.
        function.params.ensure_base_srcloc(SourceLoc::new(0));
        function.signature = Signature::new(CONVENTION);
        function.signature.params = parameters.iter().copied().map(AbiParam::new).collect();
        Self {
            block: new_block(&mut function, parameters),
            function,
            site: SourceLoc::default(),
        }
    }

    pub fn cursor(&mut self) -> FuncCursor<'_> {
        let cursor = FuncCursor::new(&mut self.function);
        cursor.at_bottom(self.block).with_srcloc(self.site)
    }

    pub fn new_block(&mut self, parameters: &[Type]) -> Block {
        new_block(&mut self.function, parameters)
    }

    /// Goes on in `block`, and gives its parameters.
    pub fn enter(&mut self, block: Block) -> Vec<Value> {
        self.block = block;
        self.function.dfg.block_params(block).to_vec()
    }

    pub fn jump(&mut self, target: Block, args: &[Value]) {
        let args: Vec<_> = args.iter().copied().map(BlockArg::Value).collect();
        self.cursor().ins().jump(target, &args);
    }

    /// Branches, and goes on where `condition` holds. Gives the block for where it does not.
    pub fn branch(&mut self, condition: Value) -> Block {
        let [taken, other] = [(); 2].map(|()| self.new_block(&[]));
        self.cursor().ins().brif(condition, taken, &[], other, &[]);
        self.block = taken;
        other
    }

    pub fn type_of(&self, value: Value) -> Type {
        self.function.dfg.value_type(value)
    }

    /// The bits of a value that is plainly an integer or floating-point constant.
    pub fn constant(&self, value: Value) -> Option<u64> {
        let dfg = &self.function.dfg;
        match dfg.insts[dfg.value_def(value).inst()?] {
            InstructionData::UnaryImm { imm, .. } => Some(imm.bits() as u64),
            InstructionData::UnaryIeee32 { imm, .. } => Some(imm.bits().into()),
            InstructionData::UnaryIeee64 { imm, .. } => Some(imm.bits()),
            InstructionData::Unary {
                opcode: Opcode::Uextend,
                arg,
            } => self.constant(arg),
            InstructionData::Unary {
                opcode: Opcode::Sextend,
                arg,
            } => (self.constant(arg)).filter(|bits| bits >> (self.type_of(arg).bits() - 1) == 0),
            _ => None,
        }
    }
}

pub fn new_block(function: &mut Function, parameters: &[Type]) -> Block {
    let block = function.dfg.make_block();
    function.layout.append_block(block);
    for &ty in parameters {
        function.dfg.append_block_param(block, ty);
    }
    block
}

pub fn new_slot(function: &mut Function, Extent { size, align }: Extent) -> StackSlot {
    let size = u32::try_from(size).unwrap_or(u32::MAX);
    let shift = align.max(1).ilog2() as u8;
    function.create_sized_stack_slot(StackSlotData::new(StackSlotKind::ExplicitSlot, size, shift))
}
