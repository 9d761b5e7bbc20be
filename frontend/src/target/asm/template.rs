//! Templates: finding the operands that they name, and writing those in.

use super::register::{Register, RegisterSet};
use super::{Placed, Refusal, Statement, aarch64, scan, x86_64};
use crate::target::Target;

enum Part<'a> {
    Text(&'a [u8]),
    /// `%k1` has the modifier `k`.
    Operand(usize, Option<char>),
    Label(usize),
    /// `%=`.
    Serial,
}

pub struct Template<'a> {
    parts: Vec<Part<'a>>,
    /// The registers that it spells out, which operands had better stay out of.
    pub named_registers: RegisterSet,
}

impl<'a> Template<'a> {
    pub fn parse(statement: &Statement<'a>) -> Result<Self, Refusal> {
        let parts = match statement.is_basic {
            true => vec![Part::Text(statement.template)],
            false => split(statement)?,
        };
        let mut named_registers = RegisterSet::default();
        for part in &parts {
            if let Part::Text(text) = part {
                let text = String::from_utf8_lossy(text).to_lowercase();
                let named = scan::words(&text).filter_map(|it| {
                    // `v0.4s` names `v0`.
                    Register::named(statement.target, it.split('.').next()?)
                });
                named_registers = named_registers | named.collect();
            }
        }
        Ok(Self {
            parts,
            named_registers,
        })
    }

    /// The modifier of each mention of an operand.
    pub fn modifiers_of(&self, operand: usize) -> impl Iterator<Item = Option<char>> {
        self.parts.iter().filter_map(move |part| match *part {
            Part::Operand(index, modifier) if index == operand => Some(modifier),
            _ => None,
        })
    }

    pub fn expand(
        &self,
        target: Target,
        operands: &[Placed],
        labels: &[String],
        serial: usize,
    ) -> Result<Vec<u8>, Refusal> {
        let mut text = Vec::new();
        for part in &self.parts {
            match *part {
                Part::Text(bytes) => text.extend(bytes),
                Part::Label(index) => text.extend(labels[index].bytes()),
                Part::Serial => text.extend(serial.to_string().bytes()),
                Part::Operand(index, modifier) => {
                    let spelling = match target {
                        Target::X86_64 => x86_64::spell(&operands[index], modifier),
                        Target::Aarch64 => aarch64::spell(&operands[index], modifier),
                    };
                    let spelling = spelling.ok_or_else(|| {
                        let modifier = modifier.map(String::from).unwrap_or_default();
                        format!("'%{modifier}{index}' does not suit its operand")
                    })?;
                    // In `8+%0`, the sum needs its second term.
                    let is_in_sum = matches!(text.trim_ascii_end(), [.., b'+' | b'-']);
                    if is_in_sum && spelling.starts_with('(') {
                        text.push(b'0');
                    }
                    text.extend(spelling.bytes());
                }
            }
        }
        Ok(text)
    }
}

fn split<'a>(statement: &Statement<'a>) -> Result<Vec<Part<'a>>, Refusal> {
    // On x86-64, `{a|b}` gives AT&T's syntax and then Intel's.
    let has_dialects = statement.target == Target::X86_64;
    let is_special = |byte: &u8| *byte == b'%' || has_dialects && b"{|}".contains(byte);
    let (mut parts, mut rest, mut is_in_braces) = (Vec::new(), statement.template, false);
    while let Some(at) = rest.iter().position(is_special) {
        parts.push(Part::Text(&rest[..at]));
        rest = &rest[at..];
        let length = match *rest {
            [b'{', ..] | [b'}', ..] if is_in_braces == (rest[0] == b'}') => {
                is_in_braces = !is_in_braces;
                1
            }
            [b'|', ..] if is_in_braces => {
                (rest.iter().position(|&it| it == b'}')).ok_or("a '{' in 'asm' has no '}'")?
            }
            [b'%', b'%' | b'{' | b'|' | b'}', ..] => {
                parts.push(Part::Text(&rest[1..2]));
                2
            }
            [b'%', b'=', ..] => {
                parts.push(Part::Serial);
                2
            }
            [b'%', ..] => {
                let (part, length) = reference(statement, &rest[1..])?;
                parts.push(part);
                length + 1
            }
            _ => {
                parts.push(Part::Text(&rest[..1]));
                1
            }
        };
        rest = &rest[length..];
    }
    parts.push(Part::Text(rest));
    Ok(parts)
}

/// Reads `modifier? (digits | [name])`, and gives its length too.
fn reference<'a>(statement: &Statement, text: &[u8]) -> Result<(Part<'a>, usize), Refusal> {
    let modifier = text.first().filter(|it| it.is_ascii_alphabetic());
    let start = usize::from(modifier.is_some());
    let rest = &text[start..];
    let length = match rest {
        [b'[', ..] => (rest.iter().position(|&it| it == b']')).map_or(0, |end| end + 1),
        _ => rest.iter().take_while(|it| it.is_ascii_digit()).count(),
    };
    let word = String::from_utf8_lossy(&rest[..length]);
    let (operands, labels) = (&statement.operands, &statement.labels);
    // Each `+` adds an input after the others, and the labels are numbered after those.
    let inputs_of_outputs = (0..operands.len()).filter(|&it| operands[it].constraint.contains('+'));
    let parts = (0..operands.len()).chain(inputs_of_outputs);
    let parts = parts.map(|index| Part::Operand(index, modifier.map(|&it| it.into())));
    let mut parts = parts.chain((0..labels.len()).map(Part::Label));
    let label = labels.iter().position(|it| word == format!("[{it}]"));
    let number = statement.operand_named(&word).or(word.parse().ok());
    let part = label.map(Part::Label).or_else(|| parts.nth(number?));
    let part = part.ok_or_else(|| match length {
        0 => "a '%' in 'asm' needs an operand after it; write '%%' before a register".to_owned(),
        _ => format!("this 'asm' has no operand {word}"),
    })?;
    Ok((part, start + length))
}
