//! x86-64: constraint letters, operands in AT&T's syntax, and the two ends of a wrapper.

use super::constraint::Letter;
use super::register::{self, Bank, Register, RegisterSet, X86_HIGH_BYTES};
use super::{Code, Constant, Frame, Placed, Site, Transfer};
use crate::target::Target;

const RDI: Register = Register::general(5);

pub fn letter(word: &str, size: u64) -> Option<Letter> {
    let general = |numbers| {
        let registers = RegisterSet::of(Bank::General, numbers) & register::general(Target::X86_64);
        Letter::holding(registers, &[1, 2, 4, 8], size)
    };
    let of = |bank, numbers, sizes| Letter::holding(RegisterSet::of(bank, numbers), sizes, size);
    Some(match word {
        "r" | "q" | "l" => general(0..16),
        "R" => general(0..8),
        "Q" => general(0..4),
        "a" => general(0..1),
        "d" => general(1..2),
        "c" => general(2..3),
        "b" => general(3..4),
        "S" => general(4..5),
        "D" => general(5..6),
        "A" => of(Bank::General, 0..1, &[1, 2, 4, 8, 16]),
        "x" | "v" => of(Bank::Vector, 0..16, &[4, 8, 16, 32, 64]),
        "Yz" => of(Bank::Vector, 0..1, &[4, 8, 16, 32, 64]),
        "y" => of(Bank::Mmx, 0..8, &[4, 8]),
        "f" => of(Bank::X87, 0..8, &[4, 8, 16]),
        "t" => of(Bank::X87, 0..1, &[4, 8, 16]),
        "u" => of(Bank::X87, 1..2, &[4, 8, 16]),
        "I" => Letter::Int(|it| (0..32).contains(&it)),
        "J" => Letter::Int(|it| (0..64).contains(&it)),
        "K" => Letter::Int(|it| i8::try_from(it).is_ok()),
        "L" => Letter::Int(|it| [0xff, 0xffff, 0xffff_ffff].contains(&it)),
        "M" => Letter::Int(|it| (0..4).contains(&it)),
        "N" => Letter::Int(|it| u8::try_from(it).is_ok()),
        "O" => Letter::Int(|it| (0..128).contains(&it)),
        "e" => Letter::Int(|it| i32::try_from(it).is_ok()),
        "Z" => Letter::Int(|it| u32::try_from(it).is_ok()),
        _ => return None,
    })
}

/// An operand as an instruction takes it, unless the modifier does not apply to it.
pub fn spell(operand: &Placed, modifier: Option<char>) -> Option<String> {
    let size = match modifier {
        Some('b') => 1,
        Some('w') => 2,
        Some('k') => 4,
        Some('q') => 8,
        Some('x') => 16,
        Some('t') => 32,
        Some('g') => 64,
        _ => operand.size,
    };
    let is_plain = modifier.is_none_or(|it| "bwkqxtgh".contains(it));
    Some(match (&operand.site, modifier) {
        (_, Some('z')) => suffix(size)?.to_owned(),
        (_, Some('A')) => format!("*{}", spell(operand, Some('q'))?),
        (Site::Register(register), Some('h')) => {
            format!("%{}", X86_HIGH_BYTES.get(register.number as usize)?)
        }
        (Site::Register(register), Some('a')) => format!("(%{})", register.x86_name(8)),
        (Site::Register(register), Some('V')) => register.x86_name(8),
        (Site::Register(register), Some('y')) => format!("%st({})", register.number),
        (Site::Register(register), Some('P')) => format!("%{}", register.x86_name(size)),
        (Site::Register(register), _) if is_plain => format!("%{}", register.x86_name(size)),
        (Site::Memory(Some(base)), Some('H')) => format!("8(%{})", base.x86_name(8)),
        (Site::Memory(Some(base)), _) if is_plain || modifier == Some('P') => {
            format!("(%{})", base.x86_name(8))
        }
        (Site::Stack(word), _) if is_plain || modifier == Some('P') => {
            format!("{}(%rsp)", 8 * word)
        }
        (Site::Constant(Constant::Int(value)), Some('n')) => value.wrapping_neg().to_string(),
        (Site::Constant(Constant::Address(name)), Some('a')) => format!("{name}(%rip)"),
        (Site::Constant(constant), Some('c' | 'P' | 'p' | 'a')) => constant.to_string(),
        (Site::Constant(constant), _) if is_plain => format!("${constant}"),
        _ => return None,
    })
}

fn suffix(size: u64) -> Option<&'static str> {
    let index = [1, 2, 4, 8].iter().position(|&it| it == size)?;
    Some(["b", "w", "l", "q"][index])
}

/// The structure's address is pushed before the copies, twice if that aligns the stack for a call.
fn address_pushes(frame: &Frame) -> usize {
    1 + (frame.saved.len() + frame.copies.len()) % 2
}

pub fn enter(frame: &Frame, code: &mut Code) {
    for register in &frame.saved {
        let name = register.x86_name(8);
        code.line(format!("pushq %{name}"));
        code.line(".cfi_adjust_cfa_offset 8");
        code.line(format!(".cfi_rel_offset %{name}, 0"));
    }
    for _ in 0..address_pushes(frame) {
        code.line("pushq %rdi");
        code.line(".cfi_adjust_cfa_offset 8");
    }
    for offset in frame.copies.iter().rev() {
        code.line(format!("pushq {offset}(%rdi)"));
        code.line(".cfi_adjust_cfa_offset 8");
    }
    for number in (0..x87_depth(&frame.loads)).rev() {
        match x87_at(&frame.loads, number) {
            Some(load) => code.line(format!("fld{} {}(%rdi)", x87_suffix(load), load.offset)),
            None => code.line("fldz"),
        }
    }
    let mut loads = frame.loads.clone();
    loads.retain(|it| it.register.bank != Bank::X87);
    loads.sort_by_key(|it| it.register == RDI);
    for load in loads {
        let (mnemonic, size) = match (load.register.bank, load.size) {
            (Bank::General, 1) => ("movzbl", 4),
            (Bank::General, 2) => ("movzwl", 4),
            _ => (mover(load), load.size),
        };
        let name = load.register.x86_name(size);
        code.line(format!("{mnemonic} {}(%rdi), %{name}", load.offset));
    }
}

/// Stores the outputs and returns `exit`. Until the flags are stored, nothing changes them.
pub fn leave(frame: &Frame, exit: usize, code: &mut Code) {
    let base = frame.base.x86_name(8);
    for _ in 0..frame.copies.len() + address_pushes(frame) {
        code.line(format!("popq %{base}"));
        code.line(".cfi_adjust_cfa_offset -8");
    }
    for (condition, offset) in &frame.flags {
        code.line(format!("set{condition} {offset}(%{base})"));
    }
    for &store in frame
        .stores
        .iter()
        .filter(|it| it.register.bank != Bank::X87)
    {
        let name = store.register.x86_name(store.size);
        code.line(format!(
            "{} %{name}, {}(%{base})",
            mover(store),
            store.offset
        ));
    }
    // The template has popped the inputs that it consumes, and pushed its outputs.
    let outputs = x87_depth(&frame.stores);
    let is_left = |&number: &u32| {
        let bank = Bank::X87;
        !frame.consumed.contains(Register { bank, number })
    };
    let left = (0..x87_depth(&frame.loads)).filter(is_left).count() as u32;
    for number in 0..outputs + left {
        match x87_at(&frame.stores, number) {
            Some(it) => code.line(format!("fstp{} {}(%{base})", x87_suffix(it), it.offset)),
            None => code.line("fstp %st(0)"),
        }
    }
    // Legacy SSE code runs slowly while the upper halves hold anything.
    if (frame.loads.iter().chain(&frame.stores)).any(|it| it.size > 16) {
        code.line("vzeroupper");
    }
    code.line(format!("movl ${exit}, %eax"));
    for register in frame.saved.iter().rev() {
        code.line(format!("popq %{}", register.x86_name(8)));
        code.line(".cfi_adjust_cfa_offset -8");
    }
    code.line("ret");
}

/// The instruction that moves all of a value between memory and its register.
fn mover(transfer: Transfer) -> &'static str {
    match (transfer.register.bank, transfer.size) {
        (Bank::General, _) => "mov",
        (_, ..=4) => "movd",
        (_, 8) => "movq",
        (_, 16) => "movups",
        _ => "vmovups",
    }
}

fn x87_depth(transfers: &[Transfer]) -> u32 {
    let deepest = (0..8).rfind(|&number| x87_at(transfers, number).is_some());
    deepest.map_or(0, |number| number + 1)
}

fn x87_at(transfers: &[Transfer], number: u32) -> Option<Transfer> {
    let bank = Bank::X87;
    (transfers.iter().copied()).find(|it| it.register == Register { bank, number })
}

fn x87_suffix(transfer: Transfer) -> char {
    match transfer.size {
        4 => 's',
        8 => 'l',
        _ => 't',
    }
}
