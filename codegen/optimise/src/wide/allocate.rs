//! Register allocation, by regalloc2. To it, a block's exit is one more instruction.

use std::ops::Range;

use regalloc2::{
    Block, Inst, InstRange, MachineEnv, Operand, Output, PReg, PRegSet, RegClass, RegallocOptions,
    VReg,
};

use super::machine::{Exit, Function, RAX};

/// By their numbers in the encoding. `rsp` and `rbp` hold the frame.
const CALLER_SAVED: [usize; 9] = [0, 1, 2, 6, 7, 8, 9, 10, 11];
pub const CALLEE_SAVED: [usize; 5] = [3, 12, 13, 14, 15];
pub const SPILL_SLOT_BYTES: usize = 8;

pub fn allocate(function: &Function) -> Option<Output> {
    let set = |class, numbers: &mut dyn Iterator<Item = usize>| {
        numbers.fold(PRegSet::empty(), |set, at| set.with(PReg::new(at, class)))
    };
    let none = PRegSet::empty();
    let machine = MachineEnv {
        preferred_regs_by_class: [
            set(RegClass::Int, &mut CALLER_SAVED.into_iter()),
            set(RegClass::Float, &mut (0..16)),
            none,
        ],
        non_preferred_regs_by_class: [
            set(RegClass::Int, &mut CALLEE_SAVED.into_iter()),
            none,
            none,
        ],
        scratch_by_class: [None; 3],
        fixed_stack_slots: Vec::new(),
    };
    let options = RegallocOptions {
        validate_ssa: cfg!(debug_assertions),
        ..RegallocOptions::default()
    };
    regalloc2::run(&Numbered::new(function), &machine, &options).ok()
}

/// A function whose instructions are numbered through.
struct Numbered<'a> {
    function: &'a Function,
    ranges: Vec<InstRange>,
    predecessors: Vec<Vec<Block>>,
    operands: Vec<Operand>,
    /// For each instruction: its operands, and the exit that it is, if it is one.
    insts: Vec<(Range<usize>, Option<Exit>)>,
}

impl<'a> Numbered<'a> {
    fn new(function: &'a Function) -> Self {
        let mut this = Self {
            function,
            ranges: Vec::new(),
            predecessors: vec![Vec::new(); function.blocks.len()],
            operands: Vec::new(),
            insts: Vec::new(),
        };
        for (number, block) in function.blocks.iter().enumerate() {
            let first = Inst::new(this.insts.len());
            for inst in &block.insts {
                this.add(&inst.operands(), None);
            }
            let returned = match block.exit {
                Exit::Return(value) => Some(Operand::reg_fixed_use(value, RAX)),
                _ => None,
            };
            this.add(returned.as_slice(), Some(block.exit));
            (this.ranges).push(InstRange::new(first, Inst::new(this.insts.len())));
            for successor in &block.successors {
                this.predecessors[successor.index()].push(Block::new(number));
            }
        }
        this
    }

    fn add(&mut self, operands: &[Operand], exit: Option<Exit>) {
        let start = self.operands.len();
        self.operands.extend_from_slice(operands);
        self.insts.push((start..self.operands.len(), exit));
    }
}

impl regalloc2::Function for Numbered<'_> {
    fn num_insts(&self) -> usize {
        self.insts.len()
    }

    fn num_blocks(&self) -> usize {
        self.ranges.len()
    }

    fn entry_block(&self) -> Block {
        Block::new(0)
    }

    fn block_insns(&self, block: Block) -> InstRange {
        self.ranges[block.index()]
    }

    fn block_succs(&self, block: Block) -> &[Block] {
        &self.function.blocks[block.index()].successors
    }

    fn block_preds(&self, block: Block) -> &[Block] {
        &self.predecessors[block.index()]
    }

    fn block_params(&self, block: Block) -> &[VReg] {
        &self.function.blocks[block.index()].params
    }

    fn is_ret(&self, inst: Inst) -> bool {
        matches!(self.insts[inst.index()].1, Some(Exit::Return(_)))
    }

    fn is_branch(&self, inst: Inst) -> bool {
        matches!(
            self.insts[inst.index()].1,
            Some(Exit::Jump | Exit::Branch(_))
        )
    }

    fn branch_blockparams(&self, block: Block, _: Inst, _: usize) -> &[VReg] {
        &self.function.blocks[block.index()].passed
    }

    fn inst_operands(&self, inst: Inst) -> &[Operand] {
        &self.operands[self.insts[inst.index()].0.clone()]
    }

    fn inst_clobbers(&self, _: Inst) -> PRegSet {
        PRegSet::empty()
    }

    fn num_vregs(&self) -> usize {
        self.function.register_count
    }

    fn spillslot_size(&self, class: RegClass) -> usize {
        match class {
            RegClass::Int => 1,
            _ => 32 / SPILL_SLOT_BYTES,
        }
    }
}
