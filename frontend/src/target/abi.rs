//! Where the platform's calling convention puts each argument and result.
//!
//! Cranelift knows only scalars, and hands them registers in order until these run out. So we
//! classify each C value ourselves, cut it into scalar [`Piece`]s, and order the signature to make
//! Cranelift's choices the right ones: first all that goes in registers, then dummies for the
//! registers left over, then the stack.

use cranelift_codegen::ir::{AbiParam, ArgumentPurpose, Signature, Type, types};
use cranelift_codegen::isa::CallConv;
use smallvec::SmallVec;

use super::{Target, aarch64, x86_64};

/// All that a calling convention asks about a C type.
#[derive(Clone, Debug, Default)]
pub struct Shape {
    pub size: u64,
    pub align: u64,
    /// The alignment that the members alone demand, whatever an attribute on the whole says.
    pub member_align: u64,
    /// Set if the value is one CLIF scalar that fits a register.
    pub scalar: Option<AbiParam>,
    /// Whether this is a complex number itself, rather than a structure holding one.
    pub is_complex: bool,
    /// The scalars inside. Left empty above [`Shape::LARGEST_IN_REGISTERS`].
    pub leaves: SmallVec<[Leaf; 4]>,
}

impl Shape {
    /// No convention passes a larger value in registers.
    pub const LARGEST_IN_REGISTERS: u64 = 64;

    /// Adds the scalars of a member that lies at `offset`.
    pub fn include(&mut self, member: &Self, offset: u64) {
        for leaf in &member.leaves {
            let offset = offset + leaf.offset;
            let leaf = Leaf { offset, ..*leaf };
            // The members of nested unions would otherwise multiply.
            if !self.leaves.contains(&leaf) {
                self.leaves.push(leaf);
            }
        }
    }
}

/// A scalar, a vector or the bytes of a bit-field, somewhere in a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Leaf {
    pub offset: u64,
    pub size: u64,
    pub kind: LeafKind,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LeafKind {
    Integer,
    BitField,
    Float,
    X87,
    Vector,
    /// A vector of one floating lane.
    LoneFloat,
    /// An array without elements. It takes no room, but an aggregate with one is not homogeneous.
    EmptyArray,
}

/// The bytes of a value that travel as one CLIF scalar.
#[derive(Clone, Copy, Debug)]
pub struct Piece {
    pub offset: u32,
    /// How many bytes of the value it holds. The tail of a structure may not fill `ty`.
    pub size: u32,
    pub ty: Type,
    /// Its position among the signature's parameters or results.
    pub index: usize,
}

pub type Pieces = SmallVec<[Piece; 2]>;

impl Piece {
    pub(super) fn new(offset: u64, size: u64, ty: Type) -> Self {
        Self {
            offset: offset as u32,
            size: size as u32,
            ty,
            index: 0,
        }
    }

    /// The word at `offset` of a value of `size` bytes, in the narrowest integer that holds it.
    pub(super) fn word(offset: u64, size: u64) -> Self {
        let size = (size - offset).min(8);
        let ty = Type::int_with_byte_size(size.next_power_of_two() as u16);
        Self::new(offset, size, ty.unwrap_or(types::I64))
    }

    pub(super) fn words(size: u64) -> Pieces {
        let offsets = (0..size).step_by(8);
        offsets.map(|offset| Self::word(offset, size)).collect()
    }
}

/// How a type travels while there are registers to spare.
#[derive(Clone, Debug)]
pub enum Class {
    Registers(Pieces),
    /// On the stack as an argument, and through a hidden pointer as a result.
    Memory,
    /// As the address of a copy.
    Reference,
    /// On the stack as an argument, and in this many x87 registers as a result.
    X87(usize),
}

/// How one argument of one call travels.
#[derive(Clone, Debug)]
pub enum Passing {
    Pieces(Pieces),
    /// The parameter at this index is an address, from which Cranelift copies whole words to the
    /// stack. The callee gets the address of that copy.
    Copied(usize),
    /// The parameter at this index is the address of a copy that the caller makes.
    Reference(usize),
}

/// How a result travels.
#[derive(Clone, Debug)]
pub enum Returning {
    Pieces(Pieces),
    /// Through the address in the first parameter.
    Memory,
    /// In this many x87 registers.
    X87(usize),
}

/// A CLIF signature, and the place of each C value in it. Parameters that no value claims are
/// padding, or the registers that a variadic function saves.
#[derive(Clone, Debug)]
pub struct Convention {
    pub signature: Signature,
    pub arguments: SmallVec<[Passing; 4]>,
    pub result: Returning,
    /// What the arguments take up.
    pub used: Usage,
    /// The strictest alignment among the arguments on the stack.
    pub stack_align: u64,
    /// The index of the first parameter after those in registers: the spare general registers,
    /// then the spare vector registers, if the convention was asked to have them.
    pub first_spare: usize,
}

/// An amount of each resource that arguments travel in.
#[derive(Clone, Copy, Debug, Default)]
pub struct Usage {
    pub general: usize,
    pub vector: usize,
    pub stack: u64,
}

impl Usage {
    /// The registers that `pieces` need.
    pub fn of(pieces: &[Piece]) -> Self {
        let general = pieces.iter().filter(|piece| piece.ty.is_int()).count();
        Self {
            general,
            vector: pieces.len() - general,
            stack: 0,
        }
    }
}

/// What a signature has beyond the C arguments.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Extra {
    Nothing,
    /// Every spare argument register, for the definition of a variadic function.
    SpareRegisters,
    /// One last word on the stack, for the stubs that call through it.
    StackWord,
}

/// Larger values on the stack are copied there by `memcpy`, and smaller ones word by word.
const LARGEST_IN_WORDS: u64 = Shape::LARGEST_IN_REGISTERS;

/// The number of vector registers that carry arguments, on both targets.
pub const VECTOR_REGISTERS: usize = 8;

impl Target {
    /// The number of general registers that carry arguments.
    pub fn general_registers(self) -> usize {
        match self {
            Self::X86_64 => 6,
            Self::Aarch64 => 8,
        }
    }

    /// Whether a variadic callee expects a bound on the vector registers in use, in `%al`.
    pub fn counts_vector_arguments(self) -> bool {
        self == Self::X86_64
    }

    pub fn classify(self, shape: &Shape) -> Class {
        if let Some(scalar) = shape.scalar {
            let piece = Piece::new(0, shape.size, scalar.value_type);
            return Class::Registers(Pieces::from_elem(piece, 1));
        }
        match self {
            _ if shape.size == 0 => Class::Registers(Pieces::new()),
            Self::X86_64 => x86_64::classify(shape),
            Self::Aarch64 => aarch64::classify(shape),
        }
    }

    /// The alignment of an argument on the stack.
    pub fn argument_align(self, shape: &Shape) -> u64 {
        match self {
            Self::X86_64 => shape.align.max(8),
            Self::Aarch64 => shape.member_align.clamp(8, 16),
        }
    }

    /// The convention of a function that takes `arguments` and gives `result`.
    pub fn convention(self, result: &Shape, arguments: &[Shape], extra: Extra) -> Convention {
        let mut allocator = Allocator {
            target: self,
            signature: Signature::new(CallConv::SystemV),
            stack: Vec::new(),
            used: Usage::default(),
            stack_align: 1,
        };
        let result = allocator.result(result);
        let arguments = arguments.iter().map(|shape| allocator.argument(shape));
        let arguments = arguments.collect();
        allocator.finish(result, arguments, extra)
    }
}

/// Marks the index of a parameter as counted from the first one on the stack.
const ON_STACK: usize = 1 << (usize::BITS - 1);

struct Allocator {
    target: Target,
    /// So far, only the parameters in registers.
    signature: Signature,
    stack: Vec<AbiParam>,
    used: Usage,
    stack_align: u64,
}

const WORD: AbiParam = AbiParam {
    value_type: types::I64,
    purpose: ArgumentPurpose::Normal,
    extension: cranelift_codegen::ir::ArgumentExtension::None,
};

impl Allocator {
    fn result(&mut self, shape: &Shape) -> Returning {
        match self.target.classify(shape) {
            Class::Registers(mut pieces) => {
                for (index, piece) in pieces.iter_mut().enumerate() {
                    piece.index = index;
                    let result = shape.scalar.unwrap_or(AbiParam::new(piece.ty));
                    self.signature.returns.push(result);
                }
                Returning::Pieces(pieces)
            }
            Class::X87(count) => Returning::X87(count),
            Class::Memory | Class::Reference => {
                let address = AbiParam::special(types::I64, ArgumentPurpose::StructReturn);
                self.signature.params.push(address);
                // AArch64 has a register set aside for it.
                self.used.general += usize::from(self.target == Target::X86_64);
                Returning::Memory
            }
        }
    }

    fn argument(&mut self, shape: &Shape) -> Passing {
        match self.target.classify(shape) {
            Class::Registers(mut pieces) if self.reserve(shape, Usage::of(&pieces)) => {
                for piece in &mut pieces {
                    piece.index = self.register(shape.scalar.unwrap_or(AbiParam::new(piece.ty)));
                }
                Passing::Pieces(pieces)
            }
            Class::Reference if self.used.general < self.target.general_registers() => {
                Passing::Reference(self.register(WORD))
            }
            Class::Reference => Passing::Reference(self.push(WORD, 8)),
            _ => self.on_stack(shape),
        }
    }

    /// Whether `needed` registers are free. Skips those that AArch64 wastes.
    fn reserve(&mut self, shape: &Shape, needed: Usage) -> bool {
        let general = self.target.general_registers();
        let is_aarch64 = self.target == Target::Aarch64;
        let wants_even = needed.general == 2 && self.target.argument_align(shape) == 16;
        if is_aarch64 && wants_even && self.used.general % 2 == 1 {
            self.register(WORD);
        }
        let general_fit = self.used.general + needed.general <= general;
        let vectors_fit = self.used.vector + needed.vector <= VECTOR_REGISTERS;
        if is_aarch64 && !general_fit {
            self.fill_general();
        }
        if is_aarch64 && !vectors_fit {
            self.fill_vector(types::F64);
        }
        general_fit && vectors_fit
    }

    fn on_stack(&mut self, shape: &Shape) -> Passing {
        let align = self.target.argument_align(shape);
        self.stack_align = self.stack_align.max(align);
        while !self.used.stack.is_multiple_of(align) {
            self.push(WORD, 8);
        }
        if shape.size > LARGEST_IN_WORDS {
            let size = shape.size.next_multiple_of(8);
            let purpose = ArgumentPurpose::StructArgument(size as u32);
            return Passing::Copied(self.push(AbiParam::special(types::I64, purpose), size));
        }
        let mut pieces = match shape.scalar {
            Some(scalar) => Pieces::from_elem(Piece::new(0, shape.size, scalar.value_type), 1),
            None => Piece::words(shape.size),
        };
        for piece in &mut pieces {
            let parameter = shape.scalar.unwrap_or(AbiParam::new(piece.ty));
            piece.index = self.push(parameter, u64::from(piece.size.max(8)));
        }
        Passing::Pieces(pieces)
    }

    fn register(&mut self, parameter: AbiParam) -> usize {
        if parameter.value_type.is_int() {
            self.used.general += 1;
        } else {
            self.used.vector += 1;
        }
        self.signature.params.push(parameter);
        self.signature.params.len() - 1
    }

    fn push(&mut self, parameter: AbiParam, size: u64) -> usize {
        self.used.stack += size;
        self.stack.push(parameter);
        (self.stack.len() - 1) | ON_STACK
    }

    fn fill_general(&mut self) {
        while self.used.general < self.target.general_registers() {
            self.register(WORD);
        }
    }

    fn fill_vector(&mut self, ty: Type) {
        while self.used.vector < VECTOR_REGISTERS {
            self.register(AbiParam::new(ty));
        }
    }

    fn finish(
        mut self,
        result: Returning,
        mut arguments: SmallVec<[Passing; 4]>,
        extra: Extra,
    ) -> Convention {
        let (used, first_spare) = (self.used, self.signature.params.len());
        if extra == Extra::StackWord {
            self.push(WORD, 8);
        }
        // A float is on the stack only if the vector registers are full, so they need no dummies.
        if extra == Extra::SpareRegisters || !self.stack.is_empty() {
            self.fill_general();
        }
        if extra == Extra::SpareRegisters {
            self.fill_vector(types::F64X2);
        }
        let first_on_stack = self.signature.params.len();
        let settle = |index: &mut usize| {
            if *index & ON_STACK != 0 {
                *index = first_on_stack + (*index & !ON_STACK);
            }
        };
        for argument in &mut arguments {
            match argument {
                Passing::Pieces(pieces) => pieces.iter_mut().for_each(|p| settle(&mut p.index)),
                Passing::Copied(index) | Passing::Reference(index) => settle(index),
            }
        }
        self.signature.params.append(&mut self.stack);
        Convention {
            signature: self.signature,
            arguments,
            result,
            used,
            stack_align: self.stack_align,
            first_spare,
        }
    }
}
