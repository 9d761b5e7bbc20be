//! The fields of one x86-64 instruction, for the opcodes that a compiler uses.
//!
//! Only lengths and positions matter here. A full decoder would spend longer on building its tables
//! than a small file takes to compile.

const MAX_LENGTH: usize = 15;

pub const RSP: u8 = 4;
pub const RBP: u8 = 5;

const REX_W: u8 = 8;
const REX_R: u8 = 4;
const REX_X: u8 = 2;
const REX_B: u8 = 1;

#[derive(Clone, Copy)]
pub struct Encoding {
    bytes: [u8; MAX_LENGTH],
    length: u8,
    /// 0 for one-byte opcodes, and 1 to 3 for those after `0F`, `0F 38` and `0F 3A`.
    map: u8,
    opcode_at: u8,
    has_modrm: bool,
    /// The low four bits of a REX prefix, or the same from a VEX prefix.
    rex: u8,
    /// Its one-byte displacement is scaled.
    pub is_evex: bool,
}

/// A memory operand.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Memory {
    /// Relative to the next instruction.
    Relative(i32),
    Based {
        base: u8,
        has_index: bool,
        displacement: i32,
    },
    Absolute,
}

impl Encoding {
    /// The instruction that `code` starts with.
    pub fn decode(code: &[u8]) -> Option<Self> {
        let is_prefix = |byte: &u8| matches!(byte, 0x64 | 0x66 | 0xF0 | 0xF2 | 0xF3);
        let mut at = code.iter().position(|byte| !is_prefix(byte))?;
        let is_narrow = code[..at].contains(&0x66);
        let (mut rex, is_evex) = (0, code[at] == 0x62);
        if let prefix @ 0x40..=0x4F = code[at] {
            (rex, at) = (prefix & 0xF, at + 1);
        }
        let (map, skipped) = match code[at..] {
            [0x0F, 0x38, ..] => (2, 2),
            [0x0F, 0x3A, ..] => (3, 2),
            [0x0F, ..] => (1, 1),
            [0xC5, first, ..] => {
                rex = !first >> 5 & REX_R;
                (1, 2)
            }
            [0xC4 | 0x62, first, second, ..] => {
                rex = !first >> 5 | second >> 4 & REX_W;
                (
                    Some(first & 0xF).filter(|&map| map > 0)?,
                    3 + usize::from(is_evex),
                )
            }
            _ => (0, 0),
        };
        at += skipped;
        let extension = code.get(at + 1).map_or(0, |modrm| modrm >> 3 & 7);
        let word = if is_narrow && rex & REX_W == 0 { 2 } else { 4 };
        let (has_modrm, immediate) = match (map, *code.get(at)?) {
            (0, 0xB8..=0xBF) if rex & REX_W != 0 => (false, 8),
            (0, opcode) => one_byte_operands(opcode, extension, word)?,
            (1, 0x0B | 0x77 | 0xC8..=0xCF) => (false, 0),
            (1, 0x80..=0x8F) => (false, 4),
            (1, 0x70..=0x73 | 0xA4 | 0xAC | 0xBA | 0xC2 | 0xC4..=0xC6) | (3, _) => (true, 1),
            (
                1,
                0x10..=0x1F | 0x28..=0x2F | 0x40..=0x7F | 0x90..=0x9F | 0xA3 | 0xA5 | 0xAB..=0xFE,
            )
            | (2, _) => (true, 0),
            _ => return None,
        };
        let operand = match has_modrm {
            true => operand_length(code.get(at + 1..)?)?,
            false => 0,
        };
        let length = at + 1 + operand + immediate;
        let mut bytes = [0; MAX_LENGTH];
        (bytes.get_mut(..length)?).copy_from_slice(code.get(..length)?);
        Some(Self {
            bytes,
            length: length as u8,
            map,
            opcode_at: at as u8,
            has_modrm,
            rex,
            is_evex,
        })
    }

    /// Four bytes that are no instruction.
    pub fn word() -> Self {
        Self {
            bytes: [0; MAX_LENGTH],
            length: 4,
            map: u8::MAX,
            opcode_at: 0,
            has_modrm: false,
            rex: 0,
            is_evex: false,
        }
    }

    pub fn bytes(&self) -> &[u8] {
        &self.bytes[..self.length.into()]
    }

    /// The map, and the opcode in it.
    pub fn opcode(&self) -> (u8, u8) {
        (self.map, self.bytes[usize::from(self.opcode_at)])
    }

    pub fn is_64_bit(&self) -> bool {
        self.rex & REX_W != 0
    }

    /// The prefixes and the opcode, the ModRM byte with what belongs to it, and the immediate.
    pub fn parts(&self) -> [&[u8]; 3] {
        let (head, rest) = self.bytes().split_at(usize::from(self.opcode_at) + 1);
        let operand = operand_length(rest).filter(|_| self.has_modrm);
        let (operand, immediate) = rest.split_at(operand.unwrap_or(0));
        [head, operand, immediate]
    }

    pub fn immediate(&self) -> Option<i32> {
        signed(self.parts()[2])
    }

    fn extended(&self, number: u8, bit: u8) -> u8 {
        number & 7 | u8::from(self.rex & bit != 0) << 3
    }

    /// The register that the low bits of the opcode name.
    pub fn opcode_register(&self) -> u8 {
        self.extended(self.opcode().1, REX_B)
    }

    /// The `reg` field of an instruction that has a ModRM byte.
    pub fn register(&self) -> u8 {
        self.extended(self.parts()[1][0] >> 3, REX_R)
    }

    /// The `reg` and `r/m` fields, if the second is a register.
    pub fn registers(&self) -> Option<(u8, u8)> {
        let modrm = *self.parts()[1].first().filter(|&modrm| modrm >> 6 == 3)?;
        Some((self.register(), self.extended(modrm, REX_B)))
    }

    pub fn memory(&self) -> Option<Memory> {
        let (&modrm, rest) = self.parts()[1].split_first()?;
        let (base, has_index, displacement) = match (modrm >> 6, modrm & 7, rest) {
            (3, ..) => return None,
            (0, RBP, _) => return signed(rest).map(Memory::Relative),
            (0, RSP, [sib, ..]) if sib & 7 == RBP => return Some(Memory::Absolute),
            (_, RSP, [sib, rest @ ..]) => (*sib, self.extended(sib >> 3, REX_X) != RSP, rest),
            _ => (modrm, false, rest),
        };
        Some(Memory::Based {
            base: self.extended(base, REX_B),
            has_index,
            displacement: signed(displacement).unwrap_or(0),
        })
    }

    /// Which member of the group of opcode `FF` this is.
    fn indirect_kind(&self) -> Option<u8> {
        (self.opcode() == (0, 0xFF)).then(|| self.parts()[1][0] >> 3 & 7)
    }

    pub fn is_call(&self) -> bool {
        self.opcode() == (0, 0xE8) || self.indirect_kind() == Some(2)
    }

    pub fn is_indirect_jump(&self) -> bool {
        self.indirect_kind() == Some(4)
    }

    pub fn falls_through(&self) -> bool {
        !matches!(self.opcode(), (0, 0xC2 | 0xC3 | 0xE9 | 0xEB) | (1, 0x0B))
            && !self.is_indirect_jump()
    }
}

/// Whether a ModRM byte follows, and the length of the immediate.
fn one_byte_operands(opcode: u8, extension: u8, word: usize) -> Option<(bool, usize)> {
    Some(match opcode {
        0x00..=0x3F => match opcode & 7 {
            0..=3 => (true, 0),
            4 => (false, 1),
            5 => (false, word),
            _ => return None,
        },
        0x50..=0x5F | 0x90 | 0x98 | 0x99 | 0xC3 | 0xC9 | 0xCC => (false, 0),
        0x70..=0x7F | 0xA8 | 0xB0..=0xB7 | 0xEB => (false, 1),
        0xC2 => (false, 2),
        0xA9 | 0xB8..=0xBF => (false, word),
        0xE8 | 0xE9 => (false, 4),
        0x6B | 0x80 | 0x83 | 0xC0 | 0xC1 | 0xC6 => (true, 1),
        0x69 | 0x81 | 0xC7 => (true, word),
        0xF6 if extension == 0 => (true, 1),
        0xF7 if extension == 0 => (true, word),
        0x63 | 0x84..=0x8B | 0x8D | 0xD0..=0xD3 | 0xF6 | 0xF7 | 0xFE | 0xFF => (true, 0),
        _ => return None,
    })
}

/// The length of the ModRM byte that `code` starts with, its SIB byte and its displacement.
fn operand_length(code: &[u8]) -> Option<usize> {
    let (mode, rm) = (code.first()? >> 6, code.first()? & 7);
    let has_sib = mode != 3 && rm == RSP;
    let base = if has_sib { code.get(1)? & 7 } else { rm };
    let displacement = match mode {
        0 if base == RBP => 4,
        1 => 1,
        2 => 4,
        _ => 0,
    };
    Some(1 + usize::from(has_sib) + displacement)
}

fn signed(bytes: &[u8]) -> Option<i32> {
    match *bytes {
        [byte] => Some((byte as i8).into()),
        _ => bytes.try_into().ok().map(i32::from_le_bytes),
    }
}
