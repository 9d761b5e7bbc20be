//! Constraints: which kind of site each operand gets.
//!
//! The first alternative that suits every operand is taken. Within it, a constant is preferred to
//! a register, and a register to memory.

use super::register::RegisterSet;
use super::{Constant, Operand, Refusal, Statement, aarch64, x86_64};
use crate::target::Target;

/// What one letter of a constraint allows.
pub enum Letter {
    /// Those of the registers that can hold the operand.
    Registers(RegisterSet),
    Memory,
    /// The integers that pass a test.
    Int(fn(i64) -> bool),
    /// The address of a symbol.
    Symbol,
}

#[derive(Clone)]
pub enum Kind {
    Register(RegisterSet),
    /// The register of this output.
    Tied(usize),
    Memory,
    /// Memory, but in a copy this many words above the stack pointer.
    Stack(usize),
    Constant(Constant),
    Flag(String),
}

/// What an operand asks for.
pub struct Wish {
    pub kind: Kind,
    /// An output that is written before all inputs have been read.
    pub is_early: bool,
}

pub fn choose(statement: &Statement) -> Result<Vec<Wish>, Refusal> {
    let operands = &statement.operands;
    for operand in operands {
        if operand.is_output != operand.constraint.contains(['=', '+']) {
            let must = if operand.is_output { "must" } else { "cannot" };
            let constraint = &operand.constraint;
            return Err(format!(
                "the constraint '{constraint}' {must} have '=' or '+'"
            ));
        }
    }
    let alternative = |index: usize| {
        let mut wishes = Vec::new();
        for operand in operands {
            let letters = operand.constraint.split(',').nth(index);
            let letters = letters.ok_or("the constraints differ in their number of commas")?;
            wishes.push(Wish {
                kind: kind_for(statement, operand, letters, &wishes)?,
                is_early: letters.contains('&'),
            });
        }
        Ok(wishes)
    };
    let commas = operands.iter().map(|it| it.constraint.matches(',').count());
    let mut others = 1..=commas.max().unwrap_or(0);
    alternative(0).or_else(|refusal| others.find_map(|it| alternative(it).ok()).ok_or(refusal))
}

/// All that one alternative of a constraint allows an operand.
#[derive(Default)]
struct Allowed {
    registers: RegisterSet,
    tied: Option<usize>,
    memory: bool,
    constant: bool,
}

fn kind_for(
    statement: &Statement,
    operand: &Operand,
    letters: &str,
    earlier: &[Wish],
) -> Result<Kind, Refusal> {
    if let Some((_, condition)) = letters.split_once("@cc").filter(|_| operand.is_output) {
        return Ok(Kind::Flag(condition.to_owned()));
    }
    let allowed = read(statement, operand, letters)?;
    let has_registers = allowed.registers.len() > 0;
    // Few instructions take a 64-bit constant, and none a position-independent address.
    let suits_any_instruction = match operand.constant {
        Some(Constant::Int(value)) => i32::try_from(value).is_ok(),
        _ => letters.contains('X'),
    };
    let constant = (operand.constant.clone())
        .filter(|_| allowed.constant && (suits_any_instruction || !has_registers));
    let tied = allowed
        .tied
        .map(|it| (it, earlier.get(it).map(|it| &it.kind)));
    Ok(match (tied, constant, operand.register) {
        (Some((output, Some(Kind::Register(_)))), ..) => Kind::Tied(output),
        (Some((_, Some(Kind::Memory))), ..) => Kind::Memory,
        (_, _, Some(register)) if has_registers && register.holds(operand.size) => {
            Kind::Register(register.into())
        }
        (_, Some(constant), _) => Kind::Constant(constant),
        _ if has_registers => Kind::Register(allowed.registers),
        _ if allowed.memory => Kind::Memory,
        _ => {
            let constraint = &operand.constraint;
            return Err(format!(
                "the constraint '{constraint}' does not suit its operand; one for a constant needs \
                 a constant expression in its range, even in an inline function"
            ));
        }
    })
}

fn read(statement: &Statement, operand: &Operand, letters: &str) -> Result<Allowed, Refusal> {
    let mut allowed = Allowed::default();
    let mut rest = letters;
    while let Some(first) = rest.chars().next() {
        let length = match first {
            '[' => rest.find(']').map_or(rest.len(), |end| end + 1),
            '0'..='9' => (rest.find(|it: char| !it.is_ascii_digit())).unwrap_or(rest.len()),
            'Y' if statement.target == Target::X86_64 => 2,
            'U' if statement.target == Target::Aarch64 => 3,
            _ => first.len_utf8(),
        };
        let (word, after) = rest.split_at_checked(length).unwrap_or((rest, ""));
        rest = after;
        match first {
            '=' | '+' | '&' | '%' | '?' | '!' | '*' | '^' | '$' | ' ' | '\t' => {}
            '#' => break,
            '[' | '0'..='9' => {
                let output = statement.operand_named(word);
                let output = output.filter(|&it| statement.operands[it].is_output);
                let output = output.filter(|_| !operand.is_output);
                allowed.tied = Some(output.ok_or(format!("'{word}' matches no output"))?);
            }
            _ => {
                let spelt_out = match word {
                    "g" | "X" => &["r", "m", "n", "s"][..],
                    "i" => &["n", "s"],
                    "p" => &["r"],
                    _ => &[word],
                };
                for word in spelt_out {
                    let unknown = || format!("the constraint '{word}' is not supported");
                    let letter = letter(statement.target, word, operand.size);
                    allowed.add(&letter.ok_or_else(unknown)?, operand);
                }
            }
        }
    }
    Ok(allowed)
}

fn letter(target: Target, word: &str, size: u64) -> Option<Letter> {
    match (word, target) {
        ("m" | "o" | "V" | "<" | ">", _) => Some(Letter::Memory),
        ("n", _) => Some(Letter::Int(|_| true)),
        ("s", _) => Some(Letter::Symbol),
        ("E" | "F", _) => Some(Letter::Int(|_| false)),
        (_, Target::X86_64) => x86_64::letter(word, size),
        (_, Target::Aarch64) => aarch64::letter(word, size),
    }
}

impl Allowed {
    fn add(&mut self, letter: &Letter, operand: &Operand) {
        match (letter, &operand.constant) {
            (&Letter::Registers(more), _) => self.registers = self.registers | more,
            (Letter::Memory, _) => self.memory = true,
            (Letter::Int(test), &Some(Constant::Int(value))) => self.constant |= test(value),
            (Letter::Symbol, Some(Constant::Address(_))) => self.constant = true,
            _ => {}
        }
    }
}

impl Letter {
    /// `registers` if `size` is one of the `sizes` that they hold, and otherwise none.
    pub fn holding(registers: RegisterSet, sizes: &[u64], size: u64) -> Self {
        Self::Registers(match sizes.contains(&size) {
            true => registers,
            false => RegisterSet::default(),
        })
    }
}

impl Statement<'_> {
    /// The operand that `3` or `[name]` means.
    pub fn operand_named(&self, word: &str) -> Option<usize> {
        match word.strip_prefix('[').and_then(|it| it.strip_suffix(']')) {
            Some(name) => (self.operands.iter()).position(|it| it.name.as_deref() == Some(name)),
            None => word.parse().ok().filter(|&it| it < self.operands.len()),
        }
    }
}
