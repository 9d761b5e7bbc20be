//! The vector function ABI, as gcc 12 applies it: the variants of a `declare simd` function.
//!
//! Cranelift can neither receive a `ymm` register nor keep AArch64's `q8` to `q23`. So a variant
//! is a stub that stores its argument registers in a *frame*, calls an ordinary function with the
//! frame's address, and loads the result from it. Arguments on the stack lie just above the frame.

use std::fmt::Write;

use cranelift_codegen::binemit::Reloc;

use super::Target;
use super::abi::{Class, Piece, Shape, Usage, VECTOR_REGISTERS};

/// What one `declare simd` directive, or `simd` attribute, asks for.
#[derive(Clone, Debug, Default)]
pub struct SimdForm {
    pub simdlen: Option<u64>,
    /// From `inbranch` or `notinbranch`; `None` asks for both.
    pub is_masked: Option<bool>,
    /// One for each parameter, or fewer if the rest are plain vectors.
    pub roles: Vec<Role>,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Role {
    pub variation: Variation,
    pub align: Option<u64>,
}

/// How a parameter differs from one lane to the next.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Variation {
    #[default]
    Vector,
    Uniform,
    /// For a pointer, the step is in bytes.
    Linear(i64),
    /// The step is `scale` times the parameter at `position`.
    LinearBy {
        position: usize,
        scale: i64,
    },
}

/// The type of a parameter or result.
pub struct Scalar {
    pub shape: Shape,
    /// Whether it is an integer, a pointer, a `float` or a `double` that can be a vector's lane.
    pub is_lane: bool,
    pub is_float: bool,
}

/// An instruction set: its letter in a variant's name, and the bytes in its vector registers.
#[derive(Clone, Copy)]
struct Isa {
    letter: char,
    of_integers: u64,
    of_floats: u64,
}

impl Isa {
    fn all(target: Target) -> impl Iterator<Item = Self> {
        let rows: &[_] = match target {
            Target::X86_64 => &[('b', 16, 16), ('c', 16, 32), ('d', 32, 32), ('e', 64, 64)],
            Target::Aarch64 => &[('n', 16, 16)],
        };
        rows.iter().map(|&(letter, of_integers, of_floats)| Self {
            letter,
            of_integers,
            of_floats,
        })
    }

    fn width(self, lane: Lane) -> u64 {
        match lane.is_float {
            true => self.of_floats,
            false => self.of_integers,
        }
    }
}

#[derive(Clone, Copy)]
struct Lane {
    size: u64,
    is_float: bool,
}

/// The bytes of a value that one register, or one stretch of the stack, holds.
#[derive(Clone, Copy)]
pub struct Part {
    pub in_frame: u64,
    pub in_value: u64,
    pub size: u64,
}

pub enum Arrival {
    Parts(Vec<Part>),
    /// Its address is at this offset in the frame.
    Reference(u64),
}

pub enum Mask {
    /// A lane of this size for each, which is not zero if it is active.
    Lanes(u64),
    /// A word for so many lanes, with a bit for each.
    Bits(u64),
}

pub struct Variant {
    /// What comes before the function's own name, such as `_ZGVbN2v_`.
    pub prefix: String,
    pub lanes: u64,
    pub arguments: Vec<(Variation, Arrival)>,
    pub mask: Option<(Mask, Arrival)>,
    /// The frame starts with the address for the result, which is itself returned.
    pub returns_in_memory: bool,
    target: Target,
    isa: Isa,
    used: Usage,
}

/// Offsets in the frame, which starts with the general registers.
const VECTORS: u64 = 64;
const VECTOR_STRIDE: u64 = 64;
pub const RESULT: u64 = VECTORS + VECTOR_REGISTERS as u64 * VECTOR_STRIDE;
const PRESERVED: u64 = RESULT + VECTOR_STRIDE;
const FRAME_SIZE: u64 = PRESERVED + 16 * 16;
/// Past the frame pointer and the return address.
const STACK_ARGUMENTS: u64 = FRAME_SIZE + 16;

impl SimdForm {
    fn role(&self, position: usize) -> Role {
        self.roles.get(position).copied().unwrap_or_default()
    }

    /// There are none for types and lengths that gcc has none for, as nothing can call them.
    pub fn variants(
        &self,
        target: Target,
        result: Option<&Scalar>,
        parameters: &[Scalar],
    ) -> Vec<Variant> {
        let is_vector = |it: &(usize, _)| self.role(it.0).variation == Variation::Vector;
        let vectors = parameters.iter().enumerate().filter(is_vector);
        let vectors: Vec<_> = result.into_iter().chain(vectors.map(|it| it.1)).collect();
        // The ABI's "characteristic type" decides the number of lanes, and the form of a mask.
        let (size, is_float) = (4, false);
        let main = (vectors.first()).map_or(Lane { size, is_float }, |it| it.lane());
        let suits =
            |it: &&Scalar| it.is_lane && (target == Target::X86_64 || it.shape.size == main.size);
        if !vectors.iter().all(suits) {
            return Vec::new();
        }

        let mut variants = Vec::new();
        for isa in Isa::all(target) {
            for lanes in self.lengths(target, isa, main) {
                for is_masked in [false, true] {
                    if self.is_masked.is_none_or(|it| it == is_masked) {
                        let mask = is_masked.then_some(main);
                        let mut variant = Variant::new(target, isa, lanes, result);
                        variant.receive(self, parameters, mask);
                        variants.push(variant);
                    }
                }
            }
        }
        variants
    }

    fn lengths(&self, target: Target, isa: Isa, main: Lane) -> Vec<u64> {
        const MOST_REGISTERS: u64 = 16;
        let in_register = isa.width(main) / main.size;
        match (target, self.simdlen) {
            (Target::X86_64, None) => vec![in_register],
            (Target::X86_64, Some(lanes)) => {
                let is_valid = lanes > 1 && lanes.is_power_of_two();
                Vec::from_iter((is_valid && lanes <= MOST_REGISTERS * in_register).then_some(lanes))
            }
            (Target::Aarch64, stated) => [in_register / 2, in_register]
                .into_iter()
                .filter(|&lanes| stated.is_none_or(|it| it == lanes))
                .collect(),
        }
    }
}

impl Scalar {
    fn lane(&self) -> Lane {
        Lane {
            size: self.shape.size,
            is_float: self.is_float,
        }
    }
}

impl Variant {
    fn new(target: Target, isa: Isa, lanes: u64, result: Option<&Scalar>) -> Self {
        let returns_in_memory =
            result.is_some_and(|it| lanes * it.shape.size > isa.width(it.lane()));
        let general = usize::from(returns_in_memory);
        Self {
            prefix: String::new(),
            lanes,
            arguments: Vec::new(),
            mask: None,
            returns_in_memory,
            target,
            isa,
            used: Usage {
                general,
                ..Usage::default()
            },
        }
    }

    /// Spells the name, and finds where each argument arrives.
    fn receive(&mut self, form: &SimdForm, parameters: &[Scalar], mask: Option<Lane>) {
        let masking = if mask.is_some() { 'M' } else { 'N' };
        let mut name = format!("_ZGV{}{masking}{}", self.isa.letter, self.lanes);
        for (position, parameter) in parameters.iter().enumerate() {
            let Role { variation, align } = form.role(position);
            // Writing to a string cannot fail.
            _ = match variation {
                Variation::Vector => write!(name, "v"),
                Variation::Uniform => write!(name, "u"),
                Variation::Linear(1) => write!(name, "l"),
                Variation::Linear(step) if step < 0 => write!(name, "ln{}", step.unsigned_abs()),
                Variation::Linear(step) => write!(name, "l{step}"),
                Variation::LinearBy { position, .. } => write!(name, "ls{position}"),
            };
            name.extend(align.map(|align| format!("a{align}")));
            let arrival = match variation {
                Variation::Vector => self.vector(parameter.lane()),
                _ => self.plain(&parameter.shape),
            };
            self.arguments.push((variation, arrival));
        }
        self.prefix = name + "_";
        self.mask = mask.map(|lane| match self.isa.letter {
            'e' => {
                let per_word = self.isa.width(lane) / lane.size;
                let words = self.split(8 * self.lanes.div_ceil(per_word), 8, true);
                (Mask::Bits(per_word), words)
            }
            _ => (Mask::Lanes(lane.size), self.vector(lane)),
        });
    }

    fn vector(&mut self, lane: Lane) -> Arrival {
        let size = self.lanes * lane.size;
        // The System V ABI takes a vector of less than 8 bytes for an integer.
        self.split(size, size.min(self.isa.width(lane)), size < 8)
    }

    /// A value that is passed as several arguments of `size` bytes each.
    fn split(&mut self, total: u64, size: u64, is_general: bool) -> Arrival {
        let part = |index| Part {
            in_frame: (self.register(is_general)).unwrap_or_else(|| self.stack(size, size.max(8))),
            in_value: index * size,
            size,
        };
        Arrival::Parts((0..total / size).map(part).collect())
    }

    /// A value that is passed as to any function.
    fn plain(&mut self, shape: &Shape) -> Arrival {
        let (align, before) = (self.target.argument_align(shape), self.used);
        match self.target.classify(shape) {
            Class::Reference => {
                return Arrival::Reference(self.register(true).unwrap_or_else(|| self.stack(8, 8)));
            }
            Class::Registers(pieces) => {
                let is_aarch64 = self.target == Target::Aarch64;
                if is_aarch64 && align == 16 && Usage::of(&pieces).general == 2 {
                    self.used.general = self.used.general.next_multiple_of(2);
                }
                let part = |piece: &Piece| {
                    Some(Part {
                        in_frame: self.register(piece.ty.is_int())?,
                        in_value: piece.offset.into(),
                        size: piece.size.into(),
                    })
                };
                if let Some(parts) = pieces.iter().map(part).collect() {
                    return Arrival::Parts(parts);
                }
                // AArch64 wastes the registers that were too few.
                if !is_aarch64 {
                    self.used = before;
                }
            }
            Class::Memory | Class::X87(_) => {}
        }
        Arrival::Parts(vec![Part {
            in_frame: self.stack(shape.size, align),
            in_value: 0,
            size: shape.size,
        }])
    }

    /// Takes the next register, if one is left, and gives its place in the frame.
    fn register(&mut self, is_general: bool) -> Option<u64> {
        let general = self.target.general_registers();
        let (used, count, first, stride) = match is_general {
            true => (&mut self.used.general, general, 0, 8),
            false => (
                &mut self.used.vector,
                VECTOR_REGISTERS,
                VECTORS,
                VECTOR_STRIDE,
            ),
        };
        let offset = (*used < count).then_some(first + *used as u64 * stride)?;
        *used += 1;
        Some(offset)
    }

    fn stack(&mut self, size: u64, align: u64) -> u64 {
        let offset = self.used.stack.next_multiple_of(align);
        self.used.stack = offset + size.next_multiple_of(8);
        STACK_ARGUMENTS + offset
    }

    /// The code of the stub, and the offset, kind and addend of its call's relocation.
    pub fn stub(&self) -> (Vec<u8>, (u32, Reloc, i64)) {
        let (before, after, kind, addend) = match self.target {
            Target::X86_64 => {
                let [before, after] = self.x86_64_stub();
                (before, after, Reloc::X86CallPLTRel4, -4)
            }
            Target::Aarch64 => {
                let bytes =
                    |words: Vec<u32>| words.into_iter().flat_map(u32::to_le_bytes).collect();
                let [before, after] = self.aarch64_stub().map(bytes);
                (before, after, Reloc::Arm64Call, 0)
            }
        };
        let offset = before.len() as u32 - 4;
        ([before, after].concat(), (offset, kind, addend))
    }

    /// The code up to the end of the call, and the rest.
    fn x86_64_stub(&self) -> [Vec<u8>; 2] {
        const ARGUMENT_REGISTERS: [u8; 6] = [7, 6, 2, 1, 8, 9];
        // The operands `register` and `[rsp + offset]`.
        let operands = |register: u8, offset: u64| {
            let start = [0x84 | (register & 7) << 3, 0x24];
            start.into_iter().chain((offset as u32).to_le_bytes())
        };
        let (movups, vzeroupper): (&[u8], &[u8]) = match self.isa.of_floats {
            16 => (&[0x0F], &[]),
            32 => (&[0xC5, 0xFC], &[0xC5, 0xF8, 0x77]),
            _ => (&[0x62, 0xF1, 0x7C, 0x48], &[0xC5, 0xF8, 0x77]),
        };
        // push rbp; mov rbp, rsp; sub rsp, FRAME_SIZE
        let mut before = vec![0x55, 0x48, 0x89, 0xE5, 0x48, 0x81, 0xEC];
        before.extend((FRAME_SIZE as u32).to_le_bytes());
        for (index, &register) in (0..).zip(&ARGUMENT_REGISTERS[..self.used.general]) {
            before.extend([0x48 | register >> 3 << 2, 0x89]);
            before.extend(operands(register, 8 * index));
        }
        for register in 0..self.used.vector as u8 {
            before.extend([movups, &[0x11]].concat());
            before.extend(operands(
                register,
                VECTORS + VECTOR_STRIDE * u64::from(register),
            ));
        }
        before.extend(vzeroupper);
        before.extend([0x48, 0x89, 0xE7, 0xE8, 0, 0, 0, 0]); // mov rdi, rsp; call

        let mut after = [movups, &[0x10]].concat();
        after.extend(operands(0, RESULT));
        after.extend([0x48, 0x8B].into_iter().chain(operands(0, RESULT))); // mov rax
        after.extend([0xC9, 0xC3]); // leave; ret
        [before, after]
    }

    fn aarch64_stub(&self) -> [Vec<u32>; 2] {
        const STORE_X: (u32, u64) = (0xF900_03E0, 8);
        const STORE_Q: (u32, u64) = (0x3D80_03E0, 16);
        const LOAD_Q: (u32, u64) = (0x3DC0_03E0, 16);
        let at = |(opcode, size): (u32, u64), register: u64, offset: u64| {
            opcode | ((offset / size) << 10 | register) as u32
        };
        let preserved = |access| (0..16).map(move |it| at(access, 8 + it, PRESERVED + 16 * it));
        // stp x29, x30, [sp, -16]!; mov x29, sp; sub sp, sp, FRAME_SIZE
        let mut before = vec![
            0xA9BF_7BFD,
            0x9100_03FD,
            0xD100_03FF | (FRAME_SIZE as u32) << 10,
        ];
        let (general, vector) = (0..self.used.general as u64, 0..self.used.vector as u64);
        before.extend(general.map(|it| at(STORE_X, it, 8 * it)));
        before.extend(vector.map(|it| at(STORE_Q, it, VECTORS + VECTOR_STRIDE * it)));
        before.extend(preserved(STORE_Q));
        before.extend([0x9100_03E0, 0x9400_0000]); // mov x0, sp; bl

        let mut after = vec![at(LOAD_Q, 0, RESULT)];
        after.extend(preserved(LOAD_Q));
        after.extend([0x9100_03BF, 0xA8C1_7BFD, 0xD65F_03C0]); // mov sp, x29; ldp; ret
        [before, after]
    }
}
