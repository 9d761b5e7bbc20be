//! x86-64 instructions on virtual registers, in SSA form.

use cranelift_codegen::ir::{SourceLoc, Type};
use iced_x86::{Code, OpKind};
use regalloc2::{Operand, OperandKind, PReg, RegClass, VReg};
use smallvec::SmallVec;

pub const RAX: PReg = PReg::new(0, RegClass::Int);
pub const RDX: PReg = PReg::new(2, RegClass::Int);
pub const RDI: PReg = PReg::new(7, RegClass::Int);

/// A register, seen as its low bytes. What lies above them is undefined.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Value {
    pub register: VReg,
    pub ty: Type,
}

impl Value {
    pub fn cast(self, ty: Type) -> Self {
        Self { ty, ..self }
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Address {
    /// Without one, the offset is into the constant pool.
    pub base: Option<VReg>,
    /// With its scale.
    pub index: Option<(VReg, u8)>,
    pub offset: i32,
}

/// An operand, in Intel's order.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Arg {
    Def(Value),
    /// The first operand of a two-address instruction.
    Update {
        from: Value,
        to: Value,
    },
    Use(Value),
    /// As `Use`, but memory will do.
    Source(Value),
    Memory(Address),
    Immediate(OpKind, i64),
    /// The register of the first operand.
    Again,
    /// A fixed register that the encoding does not name.
    Implicit(Operand),
}

impl Arg {
    pub fn byte(value: impl Into<i64>) -> Self {
        Self::Immediate(OpKind::Immediate8, value.into())
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Pure,
    /// Its last two operands may change places.
    Commutes,
    /// It copies this many bytes of its last operand.
    Move(u32),
    /// It sets the flags for what follows it.
    Test,
    /// It is needed even if it defines nothing that is.
    Effect,
}

pub type Args = SmallVec<[Arg; 4]>;

pub struct Inst {
    pub code: Code,
    pub kind: Kind,
    pub args: Args,
    pub location: SourceLoc,
}

impl Inst {
    /// What the register allocator must place, in the order of the arguments.
    pub fn operands(&self) -> SmallVec<[Operand; 6]> {
        let mut operands = SmallVec::new();
        for &arg in &self.args {
            match arg {
                Arg::Def(value) => operands.push(Operand::reg_def(value.register)),
                Arg::Update { from, to } => {
                    operands.push(Operand::reg_reuse_def(to.register, 1));
                    operands.push(Operand::reg_use(from.register));
                }
                Arg::Use(value) => operands.push(Operand::reg_use(value.register)),
                Arg::Source(value) => operands.push(Operand::any_use(value.register)),
                Arg::Memory(Address { base, index, .. }) => {
                    let index = index.map(|(register, _)| register);
                    operands.extend(base.into_iter().chain(index).map(Operand::reg_use));
                }
                Arg::Implicit(operand) => operands.push(operand),
                Arg::Immediate(..) | Arg::Again => {}
            }
        }
        operands
    }

    /// The numbers of the registers that it defines, or uses.
    pub fn registers(&self, kind: OperandKind) -> impl Iterator<Item = usize> + use<> {
        let operands = self.operands().into_iter();
        let wanted = operands.filter(move |operand| operand.kind() == kind);
        wanted.map(|operand| operand.vreg().vreg())
    }
}

/// What a jump can ask of the flags, by its number in the encoding.
#[derive(Clone, Copy)]
pub enum Condition {
    Below = 2,
    AboveOrEqual,
    Equal,
    NotEqual,
    BelowOrEqual,
    Above,
    Parity = 10,
    NoParity,
    Less,
    GreaterOrEqual,
    LessOrEqual,
    Greater,
}

#[derive(Clone, Copy, Default)]
pub enum Exit {
    #[default]
    Jump,
    /// Goes to the first successor if the condition holds. Neither takes arguments.
    Branch(Condition),
    Return(VReg),
}

#[derive(Default)]
pub struct Block {
    pub params: Vec<VReg>,
    pub insts: Vec<Inst>,
    pub exit: Exit,
    pub successors: SmallVec<[regalloc2::Block; 2]>,
    /// The arguments of a jump.
    pub passed: Vec<VReg>,
    /// It heads an innermost loop.
    pub is_hot: bool,
}

/// Blocks are in the order of their code, in which each loop is contiguous. No edge is critical.
#[derive(Default)]
pub struct Function {
    pub blocks: Vec<Block>,
    pub register_count: usize,
    pub pool: Vec<u8>,
}
