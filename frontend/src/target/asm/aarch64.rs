//! AArch64: constraint letters, operands, and the two ends of a wrapper.

use super::constraint::Letter;
use super::register::{self, Bank, Register, RegisterSet};
use super::{Code, Constant, Frame, Placed, Site, Transfer};
use crate::target::Target;

const X0: Register = Register::general(0);

pub fn letter(word: &str, size: u64) -> Option<Letter> {
    let vectors = |count| {
        let registers = RegisterSet::of(Bank::Vector, 0..count);
        Letter::holding(registers, &[1, 2, 4, 8, 16], size)
    };
    Some(match word {
        "r" if size == 16 => Letter::Registers(RegisterSet::of(Bank::General, (0..28).step_by(2))),
        "r" => Letter::holding(register::general(Target::Aarch64), &[1, 2, 4, 8], size),
        "w" => vectors(32),
        "x" => vectors(16),
        "y" => vectors(8),
        "Q" | "Ump" | "Utv" | "Utq" => Letter::Memory,
        "S" => Letter::Symbol,
        "I" => Letter::Int(is_addend),
        "J" => Letter::Int(|it| is_addend(it.wrapping_neg())),
        "K" => Letter::Int(is_narrow_mask),
        "L" => Letter::Int(|it| is_mask(it as u64)),
        "M" => Letter::Int(|it| is_narrow_mask(it) || is_one_move(it as i32 as u64)),
        "N" => Letter::Int(|it| is_mask(it as u64) || is_one_move(it as u64)),
        "Z" => Letter::Int(|it| it == 0),
        "Y" => Letter::Int(|_| false),
        _ => return None,
    })
}

/// Whether `add` takes the constant: 12 bits, perhaps shifted by 12.
fn is_addend(value: i64) -> bool {
    value & !0xfff == 0 || value & !0xff_f000 == 0
}

/// Whether `and` takes the constant: a rotated run of ones, repeated to fill the word.
fn is_mask(value: u64) -> bool {
    let edges = (value ^ value.rotate_left(1)).count_ones();
    edges.is_power_of_two() && value.rotate_left(128 / edges) == value
}

fn is_narrow_mask(value: i64) -> bool {
    is_mask(u64::from(value as u32) * 0x1_0000_0001)
}

/// Whether `movz` or `movn` makes the constant.
fn is_one_move(value: u64) -> bool {
    let is_one_field = |value: u64| (0..4).any(|field| value & !(0xffff << (16 * field)) == 0);
    is_one_field(value) || is_one_field(!value)
}

/// An operand as an instruction takes it, unless the modifier does not apply to it.
pub fn spell(operand: &Placed, modifier: Option<char>) -> Option<String> {
    Some(match (&operand.site, modifier) {
        (&Site::Register(Register { bank, number }), _) => match (bank, modifier) {
            (Bank::General, None | Some('Q')) => format!("x{number}"),
            (Bank::General, Some('H' | 'R')) => format!("x{}", number + 1),
            (Bank::General, Some('a')) => format!("[x{number}]"),
            (Bank::General, Some(width @ ('w' | 'x'))) => format!("{width}{number}"),
            (Bank::Vector, None) => format!("v{number}"),
            (Bank::Vector, Some(width)) if "bhsdq".contains(width) => format!("{width}{number}"),
            _ => return None,
        },
        (Site::Memory(Some(base)), None | Some('w' | 'x' | 'a')) => format!("[x{}]", base.number),
        (Site::Constant(Constant::Int(0)), Some(width @ ('w' | 'x'))) => format!("{width}zr"),
        (Site::Constant(Constant::Int(value)), Some('n')) => value.wrapping_neg().to_string(),
        (Site::Constant(constant), Some('L')) => format!(":lo12:{constant}"),
        (Site::Constant(constant), None | Some('c' | 'w' | 'x' | 'A')) => constant.to_string(),
        _ => return None,
    })
}

/// The structure's address lies at the bottom of the frame, then the return address, then these.
fn saved_slots<'a>(frame: &'a Frame) -> impl Iterator<Item = (String, usize)> + 'a {
    let link = Register::general(30);
    let others = frame.saved.iter().copied().filter(move |&it| it != link);
    let names = [link].into_iter().chain(others).map(|it| name(it, 8));
    names.zip((8..).step_by(8))
}

fn frame_size(frame: &Frame) -> usize {
    (8 + 8 * saved_slots(frame).count()).next_multiple_of(16)
}

pub fn enter(frame: &Frame, code: &mut Code) {
    code.line(format!("str x0, [sp, -{}]!", frame_size(frame)));
    code.line(format!(".cfi_def_cfa_offset {}", frame_size(frame)));
    for (name, offset) in saved_slots(frame) {
        code.line(format!("str {name}, [sp, {offset}]"));
        code.line(format!(".cfi_rel_offset {name}, {offset}"));
    }
    let mut loads = frame.loads.clone();
    loads.sort_by_key(|it| it.register == X0);
    for load in loads {
        code.line(access("ldr", load, X0));
    }
}

/// Stores the outputs and returns `exit`. Nothing here changes the flags.
pub fn leave(frame: &Frame, exit: usize, code: &mut Code) {
    let base = frame.base.number;
    code.line(format!("ldr x{base}, [sp]"));
    for &store in &frame.stores {
        code.line(access("str", store, frame.base));
    }
    let scratch = u32::from(base == 0);
    for (condition, offset) in &frame.flags {
        code.line(format!("cset w{scratch}, {condition}"));
        code.line(format!("strb w{scratch}, [x{base}, {offset}]"));
    }
    code.line(format!("mov w0, {exit}"));
    for (name, offset) in saved_slots(frame) {
        code.line(format!("ldr {name}, [sp, {offset}]"));
    }
    code.line(format!("add sp, sp, {}", frame_size(frame)));
    code.line(".cfi_def_cfa_offset 0");
    code.line("ret");
}

fn access(mnemonic: &str, transfer: Transfer, base: Register) -> String {
    let suffix = match (transfer.register.bank, transfer.size) {
        (Bank::General, 1) => "b",
        (Bank::General, 2) => "h",
        _ => "",
    };
    let (name, offset) = (name(transfer.register, transfer.size), transfer.offset);
    format!("{mnemonic}{suffix} {name}, [x{}, {offset}]", base.number)
}

fn name(register: Register, size: u64) -> String {
    let width = match (register.bank, size) {
        (Bank::General, 8) => 'x',
        (Bank::General, _) => 'w',
        (_, 1) => 'b',
        (_, 2) => 'h',
        (_, 4) => 's',
        (_, 8) => 'd',
        _ => 'q',
    };
    format!("{width}{}", register.number)
}
