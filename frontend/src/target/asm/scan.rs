//! A shallow reading of assembly language: the names that it uses, and whether it reaches beyond
//! its own statement, which it cannot do from a wrapper.

use super::Refusal;
use super::register::{Register, RegisterSet};
use crate::target::Target;

/// An instruction or directive, with the labels before it.
struct Line {
    labels: Vec<String>,
    /// In lower case, and empty if there are only labels.
    mnemonic: String,
    operands: String,
}

pub fn words(text: &str) -> impl Iterator<Item = &str> {
    let words = text.split(|it| !is_in_word(it));
    words.filter(|word| !word.is_empty())
}

fn is_in_word(letter: char) -> bool {
    letter.is_alphanumeric() || letter == '_' || letter == '.'
}

fn lines(target: Target, text: &[u8]) -> Vec<Line> {
    let text = String::from_utf8_lossy(text);
    let mut pieces = text.split("/*");
    let first = pieces.next();
    let after_comments = pieces.filter_map(|it| Some(it.split_once("*/")?.1));
    let text: String = first.into_iter().chain(after_comments).collect();
    let comment = if target == Target::X86_64 { "#" } else { "//" };
    let code = text.lines().filter_map(|it| it.split(comment).next());
    let code = code.filter_map(|it| it.split('"').next());
    code.flat_map(|it| it.split(';')).map(line).collect()
}

fn line(mut text: &str) -> Line {
    let mut labels = Vec::new();
    while let Some((label, rest)) = text.split_once(':')
        && label.trim().chars().all(is_in_word)
    {
        labels.push(label.trim().to_owned());
        text = rest;
    }
    let text = text.trim();
    let (mnemonic, operands) = text.split_once(char::is_whitespace).unwrap_or((text, ""));
    Line {
        labels,
        mnemonic: mnemonic.to_lowercase(),
        operands: operands.trim().to_owned(),
    }
}

/// The words of the operands, among which are the symbols that the text refers to.
pub fn names_in(target: Target, text: &[u8]) -> Vec<String> {
    let lines = lines(target, text);
    let names = lines.iter().flat_map(|line| words(&line.operands));
    names.map(str::to_owned).collect()
}

/// Whether a template holds nothing, or only asks for the code after it to be aligned.
pub fn is_idle(template: &[u8]) -> bool {
    let text = String::from_utf8_lossy(template);
    text.split(['\n', ';']).map(line).all(|line| {
        line.labels.is_empty() && ["", ".p2align", ".balign", ".align"].contains(&&*line.mnemonic)
    })
}

/// The lines that run where the statement stands: not those of other sections, or of macros.
fn in_place(lines: &[Line]) -> Vec<&Line> {
    let mut is_elsewhere = false;
    let is_in_place = |line: &&Line| {
        match &*line.mnemonic {
            ".pushsection" | ".section" | ".subsection" | ".data" | ".macro" => is_elsewhere = true,
            ".popsection" | ".previous" | ".text" | ".endm" => is_elsewhere = false,
            _ => {}
        }
        !is_elsewhere && !line.mnemonic.is_empty()
    };
    lines.iter().filter(is_in_place).collect()
}

impl Line {
    fn is_jump(&self, target: Target) -> bool {
        let starts = |prefixes: &[&str]| prefixes.iter().any(|it| self.mnemonic.starts_with(it));
        match target {
            Target::X86_64 => starts(&["j", "loop"]),
            Target::Aarch64 => {
                const CONDITIONS: &str = "r eq ne cs hs cc lo mi pl vs vc hi ls ge lt gt le";
                let condition = self.mnemonic.strip_prefix('b');
                starts(&["b.", "cbz", "cbnz", "tbz", "tbnz"])
                    || condition == Some("")
                    || CONDITIONS.split(' ').any(|it| Some(it) == condition)
            }
        }
    }

    fn is_call(&self) -> bool {
        ["call", "callq", "bl", "blr"].contains(&&*self.mnemonic)
    }

    fn is_return(&self) -> bool {
        ["ret", "retq", "leave", "leaveq"].contains(&&*self.mnemonic)
    }

    fn last_operand(&self) -> &str {
        self.operands.rsplit(',').next().unwrap_or_default().trim()
    }

    fn names(&self, target: Target, register: Register) -> bool {
        words(&self.operands).any(|it| Register::named(target, it) == Some(register))
    }

    /// 1 for a push, -1 for a pop, and 0 for any other change of the stack pointer.
    fn stack_change(&self, target: Target) -> Option<i32> {
        let is = |name: &str| {
            let suffix = self.mnemonic.strip_prefix(name);
            suffix.is_some_and(|it| ["", "q", "w", "f", "fq"].contains(&it))
        };
        let operands = self.operands.replace(' ', "");
        let is_written = match target {
            Target::X86_64 if is("push") => return Some(1),
            Target::X86_64 if is("pop") => return Some(-1),
            Target::X86_64 => operands.ends_with(",%rsp"),
            Target::Aarch64 => {
                let is_indexed = operands.contains("[sp") && operands.ends_with('!');
                operands.starts_with("sp,") || operands.contains("[sp],") || is_indexed
            }
        };
        (is_written && !is("cmp") && !is("test")).then_some(0)
    }
}

/// Refuses a template that would work only as a part of its function. `exits` are the labels of an
/// `asm goto`, and `declared` the registers of its operands and clobbers.
pub fn check_out_of_line(
    target: Target,
    text: &[u8],
    exits: &[String],
    declared: RegisterSet,
) -> Result<(), Refusal> {
    let all = lines(target, text);
    let code = in_place(&all);
    let labels: Vec<_> = all.iter().flat_map(|line| &line.labels).collect();
    let is_own_label = |word: &str| {
        let number = word.strip_suffix(['f', 'b']);
        let number = number.filter(|it| it.parse::<u32>().is_ok());
        labels.iter().any(|&it| it == number.unwrap_or(word))
    };
    let jumps_away = |line: &&&Line| {
        let to = line.last_operand().trim_end_matches("@PLT");
        let is_label = !to.is_empty() && to != "." && to.chars().all(is_in_word);
        line.is_jump(target)
            && is_label
            && Register::named(target, to).is_none()
            && !is_own_label(to)
            && !exits.iter().any(|it| it == to)
    };
    let any = |test: &dyn Fn(&Line) -> bool| code.iter().any(|line| test(line));
    let changes = code.iter().filter_map(|line| line.stack_change(target));
    let changes: Vec<_> = changes.collect();
    let is_straight = !any(&|it| it.is_jump(target) || it.is_call() || it.is_return());
    let is_unbalanced =
        changes.len() == 1 || !changes.contains(&0) && changes.iter().sum::<i32>() != 0;
    let takes_own_address = |line: &Line| {
        ["lea", "leaq", "adr"].contains(&&*line.mnemonic) && words(&line.operands).any(is_own_label)
    };
    let link = Register::general(30);
    let stack_pointer = Register::stack_pointer(target);
    let is_prefix = |line: &&Line| ["lock", "rep"].contains(&&*line.mnemonic);

    let problem = if let Some(jump) = code.iter().find(jumps_away) {
        &format!("jumps to '{}', which is not in it", jump.last_operand())
    } else if any(&Line::is_return) && !any(&|it| it.is_call() || takes_own_address(it)) {
        "returns from its function"
    } else if is_straight && is_unbalanced {
        "leaves the stack pointer changed"
    } else if changes.is_empty()
        && any(&takes_own_address)
        && any(&|it| it.names(target, stack_pointer))
    {
        "saves its place to come back to it later"
    } else if changes.is_empty() && !declared.contains(link) && any(&|it| it.names(target, link)) {
        "uses its function's return address"
    } else if (code.last()).is_some_and(|it| is_prefix(it) && it.operands.is_empty()) {
        "ends with a prefix for the next instruction"
    } else {
        return Ok(());
    };
    Err(format!(
        "this 'asm' {problem}, but forkcc runs each one as a function of its own"
    ))
}
