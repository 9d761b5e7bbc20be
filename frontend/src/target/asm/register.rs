//! The registers of both targets: their names, and sets of them.

use std::ops::{BitAnd, BitOr, Range, Sub};

use super::Refusal;
use crate::target::Target;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Bank {
    General,
    Vector,
    X87,
    Mmx,
}

const BANKS: [Bank; 4] = [Bank::General, Bank::Vector, Bank::X87, Bank::Mmx];

/// On x86-64, general registers have gcc's numbers, in which `rdx` follows `rax`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Register {
    pub(super) bank: Bank,
    pub(super) number: u32,
}

/// The names of the first eight general registers of x86-64, for 1, 2, 4 and 8 bytes.
const X86_NAMES: [[&str; 4]; 8] = [
    ["al", "ax", "eax", "rax"],
    ["dl", "dx", "edx", "rdx"],
    ["cl", "cx", "ecx", "rcx"],
    ["bl", "bx", "ebx", "rbx"],
    ["sil", "si", "esi", "rsi"],
    ["dil", "di", "edi", "rdi"],
    ["bpl", "bp", "ebp", "rbp"],
    ["spl", "sp", "esp", "rsp"],
];
pub(super) const X86_HIGH_BYTES: [&str; 4] = ["ah", "dh", "ch", "bh"];

impl Register {
    pub(super) const fn general(number: u32) -> Self {
        let bank = Bank::General;
        Self { bank, number }
    }

    pub fn stack_pointer(target: Target) -> Self {
        Self::general(if target == Target::X86_64 { 7 } else { 31 })
    }

    pub(super) fn frame_pointer(target: Target) -> Self {
        Self::general(if target == Target::X86_64 { 6 } else { 29 })
    }

    /// The register that a clobber, a variable or an instruction means by `name`.
    pub fn named(target: Target, name: &str) -> Option<Self> {
        let name = name.trim_start_matches(['%', '#']);
        let split = name.find(|it: char| it.is_ascii_digit());
        let (prefix, digits) = name.split_at(split.unwrap_or(name.len()));
        let numbered = |bank, numbers: Range<u32>| {
            let number = digits.trim_end_matches(['b', 'w', 'd', ')']).parse().ok()?;
            numbers.contains(&number).then_some(Self { bank, number })
        };
        match (target, prefix) {
            (Target::X86_64, "r") => numbered(Bank::General, 8..16),
            (Target::X86_64, "xmm" | "ymm" | "zmm") => numbered(Bank::Vector, 0..32),
            (Target::X86_64, "mm") => numbered(Bank::Mmx, 0..8),
            (Target::X86_64, "st(") => numbered(Bank::X87, 0..8),
            (Target::X86_64, "st") => Self::named(target, "st(0)"),
            (Target::X86_64, _) => (X86_NAMES.iter().position(|it| it.contains(&name)))
                .or_else(|| X86_HIGH_BYTES.iter().position(|&it| it == name))
                .map(|number| Self::general(number as u32)),
            (Target::Aarch64, "x" | "w" | "r") => numbered(Bank::General, 0..31),
            (Target::Aarch64, "v" | "q" | "d" | "s" | "h" | "b") => numbered(Bank::Vector, 0..32),
            (Target::Aarch64, "fp") => Some(Self::frame_pointer(target)),
            (Target::Aarch64, "lr") => Some(Self::general(30)),
            (Target::Aarch64, "sp" | "wsp") => Some(Self::stack_pointer(target)),
            (Target::Aarch64, _) => None,
        }
    }

    /// The x86-64 name, without `%`, of the part that holds `size` bytes.
    pub(super) fn x86_name(self, size: u64) -> String {
        let (number, width) = (self.number, size.clamp(1, 8).ilog2() as usize);
        match (self.bank, size) {
            (Bank::General, _) if number < 8 => X86_NAMES[number as usize][width].to_owned(),
            (Bank::General, _) => format!("r{number}{}", ["b", "w", "d", ""][width]),
            (Bank::Vector, 64) => format!("zmm{number}"),
            (Bank::Vector, 32) => format!("ymm{number}"),
            (Bank::Vector, _) => format!("xmm{number}"),
            (Bank::X87, _) if number == 0 => "st".to_owned(),
            (Bank::X87, _) => format!("st({number})"),
            (Bank::Mmx, _) => format!("mm{number}"),
        }
    }

    /// Whether it can hold `size` bytes, alone or as the first of a pair.
    pub(super) fn holds(self, size: u64) -> bool {
        let sizes = match self.bank {
            Bank::General => 1..=16,
            Bank::Vector => 1..=64,
            Bank::X87 => 4..=16,
            Bank::Mmx => 4..=8,
        };
        size.is_power_of_two() && sizes.contains(&size)
    }

    /// Whether a value of `size` bytes takes the next register too.
    pub(super) fn is_pair_for(self, size: u64) -> bool {
        self.bank == Bank::General && size == 16
    }

    pub(super) fn next(self) -> Self {
        let number = self.number + 1;
        Self { number, ..self }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct RegisterSet(u128);

impl RegisterSet {
    pub fn of(bank: Bank, numbers: impl IntoIterator<Item = u32>) -> Self {
        let registers = numbers.into_iter().map(|number| Register { bank, number });
        registers.collect()
    }

    pub fn contains(self, register: Register) -> bool {
        self.meets(register.into())
    }

    pub fn meets(self, other: Self) -> bool {
        self.0 & other.0 != 0
    }

    pub fn len(self) -> u32 {
        self.0.count_ones()
    }

    pub fn iter(self) -> impl Iterator<Item = Register> {
        let bits = (0..u128::BITS).filter(move |bit| self.0 >> bit & 1 == 1);
        bits.map(|bit| Register {
            bank: BANKS[bit as usize / 32],
            number: bit % 32,
        })
    }
}

impl From<Register> for RegisterSet {
    fn from(register: Register) -> Self {
        Self(1 << (register.bank as u32 * 32 + register.number))
    }
}

impl FromIterator<Register> for RegisterSet {
    fn from_iter<T: IntoIterator<Item = Register>>(registers: T) -> Self {
        (registers.into_iter()).fold(Self::default(), |set, it| set | it.into())
    }
}

impl BitOr for RegisterSet {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

impl BitAnd for RegisterSet {
    type Output = Self;

    fn bitand(self, other: Self) -> Self {
        Self(self.0 & other.0)
    }
}

impl Sub for RegisterSet {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        Self(self.0 & !other.0)
    }
}

/// The general registers that an operand may be given.
pub fn general(target: Target) -> RegisterSet {
    match target {
        Target::X86_64 => RegisterSet::of(Bank::General, (0..7).chain(8..16)),
        Target::Aarch64 => RegisterSet::of(Bank::General, 0..31),
    }
}

/// The registers that a function must give back as it got them, the link register included.
pub fn preserved(target: Target) -> RegisterSet {
    match target {
        Target::X86_64 => RegisterSet::of(Bank::General, [3, 6, 12, 13, 14, 15]),
        Target::Aarch64 => {
            RegisterSet::of(Bank::General, 19..31) | RegisterSet::of(Bank::Vector, 8..16)
        }
    }
}

/// The registers of a list of clobbers. The caller of a wrapper keeps nothing in the flags or the
/// mask registers, and takes all memory to have changed.
pub fn clobbered(target: Target, names: &[String]) -> Result<RegisterSet, Refusal> {
    let is_assumed = |name: &&String| {
        let name = name.trim_start_matches('%');
        ["", "memory", "cc", "flags", "fpsr", "fpcr", "dirflag"].contains(&name)
            || matches!(name.as_bytes(), [b'k', b'0'..=b'7'])
    };
    let register = |name: &String| {
        Register::named(target, name).ok_or_else(|| format!("unknown register '{name}' in 'asm'"))
    };
    let names = names.iter().filter(|name| !is_assumed(name));
    names.map(register).collect()
}
