//! The instructions of a listing that people are to read, from the system's `objdump`.
//!
//! An assembler may encode an instruction otherwise than Cranelift did, which would move the code
//! after it. So each spelling is tried first, and an instruction that has none stays as its bytes.

use std::collections::{BTreeMap, BTreeSet};
use std::process::Command;

use cranelift_object::object::{Object, ObjectSection, SectionIndex, SectionKind, elf};
use rustc_hash::{FxHashMap, FxHashSet};

use super::assembly::{assemble, line_of};
use super::listing::{self, Elf, Relocation};
use crate::driver::invocation::Invocation;
use crate::driver::{Error, Result, output};
use crate::target::Target;

/// The room that each spelling is tried in, which is more than any instruction takes.
const SLOT: usize = 16;

/// A jump this far needs 32 bits, however the assembler might shorten those that it passes.
const FAR: u64 = 512;

/// What is known of one section of code.
#[derive(Default)]
pub struct Code {
    pub instructions: BTreeMap<u64, Instruction>,
    /// The offsets that need a [`label`].
    pub targets: BTreeSet<u64>,
}

pub struct Instruction {
    pub length: u64,
    pub text: String,
    /// Whether the text assembles to its bytes and its relocation, or is only good as a comment.
    pub is_exact: bool,
}

pub fn label(section: SectionIndex, offset: u64) -> String {
    format!(".L{}_{offset:x}", section.0)
}

/// One way to write an instruction.
struct Spelling<'a> {
    section: SectionIndex,
    offset: u64,
    bytes: &'a [u8],
    text: String,
    /// The same, but with a distance in place of any label.
    probe: String,
}

pub fn of(object: &Elf, invocation: &Invocation) -> Result<FxHashMap<SectionIndex, Code>> {
    let target = invocation.options.target();
    let sections = object.sections();
    let sections = sections.filter(|it| it.kind() == SectionKind::Text && it.size() > 0);
    let sections: Vec<_> = sections.collect();
    let mut all: FxHashMap<_, Code> = FxHashMap::default();
    let mut file = object.data().to_vec();
    for section in &sections {
        let (start, size) = section.file_range().unwrap_or_default();
        let code = all.entry(section.index()).or_default();
        if target == Target::X86_64 {
            lift_jump_tables(
                &mut file[start as usize..][..size as usize],
                section.index(),
                code,
            );
        }
    }

    let dump = objdump(&file, target)?;
    let mut spellings = Vec::new();
    for (section, dump) in sections
        .iter()
        .zip(dump.split("\nDisassembly of section ").skip(1))
    {
        let (index, bytes) = (section.index(), section.data().unwrap_or_default());
        let relocations = listing::relocations(object, section)?;
        let code = all.entry(index).or_default();
        let lines: Vec<_> = dump.lines().filter_map(instruction_in).collect();
        let starts: FxHashSet<_> = lines.iter().map(|it| it.0).collect();
        let ends = lines.iter().skip(1).map(|it| it.0).chain([section.size()]);
        for (&(offset, text), end) in lines.iter().zip(ends) {
            let table = code.instructions.range(..=offset).next_back();
            if table.is_some_and(|(start, it)| start + it.length > offset) {
                continue;
            }
            let Some(bytes) = bytes.get(offset as usize..end as usize) else {
                continue;
            };
            let first = relocations.partition_point(|it| it.offset < offset);
            let relocation = relocations.get(first).filter(|it| it.offset < end);
            let parts = Parts::of(text, target);
            let to = parts
                .address
                .filter(|it| relocation.is_none() && starts.contains(it));
            code.targets.extend(to);
            let forms = match (relocation, to) {
                (Some(relocation), _) => parts.relocated(relocation).map(|it| (it.clone(), it)),
                (None, Some(to)) => {
                    let distance = format!(".{:+}", to as i64 - offset as i64);
                    Some((parts.aimed_at(&label(index, to)), parts.aimed_at(&distance)))
                }
                (None, None) => Some((parts.text.clone(), parts.text.clone())),
            };
            let is_near = to.is_none_or(|to| to.abs_diff(offset) < FAR);
            let prefixes: &[_] = match target {
                Target::X86_64 if text.starts_with('j') && bytes.len() >= 5 && is_near => {
                    &["{disp32} "]
                }
                Target::X86_64 => &["", "{load} ", "{store} ", "{disp32} ", "{vex3} ", "{rex} "],
                Target::Aarch64 => &[""],
            };
            // AArch64's assembler would turn a local symbol into a section and an addend, which
            // the linker drops in the GOT.
            let would_be_lost = relocation.is_some_and(|it| it.is_local)
                && forms.as_ref().is_some_and(|it| it.0.contains(":got"));
            for ((text, probe), prefix) in forms
                .iter()
                .filter(|_| !would_be_lost)
                .flat_map(|it| prefixes.iter().map(move |prefix| (it, prefix)))
            {
                spellings.push(Spelling {
                    section: index,
                    offset,
                    bytes,
                    text: format!("{prefix}{text}"),
                    probe: format!("{prefix}{probe}"),
                });
            }
            let instruction = Instruction {
                length: end - offset,
                text: forms.map_or(parts.text, |it| it.0),
                is_exact: false,
            };
            code.instructions.insert(offset, instruction);
        }
    }

    let probes: BTreeSet<_> = spellings.iter().map(|it| &*it.probe).collect();
    let encodings = encode(probes.into_iter().collect(), invocation)?;
    for spelling in spellings.iter().rev() {
        let encoding = encodings.get(&*spelling.probe);
        let code = all.get_mut(&spelling.section);
        let instruction = code.and_then(|it| it.instructions.get_mut(&spelling.offset));
        if let (Some(instruction), true) =
            (instruction, encoding.is_some_and(|it| it == spelling.bytes))
        {
            (instruction.text, instruction.is_exact) = (spelling.text.clone(), true);
        }
    }
    Ok(all)
}

fn objdump(object: &[u8], target: Target) -> Result<String> {
    let scratch = output::scratch_directory()?;
    let path = scratch.path().join("unit.o");
    output::write(&path, object)?;
    let program = match target {
        Target::HOST => "objdump".to_owned(),
        _ => format!("{}-objdump", target.name()),
    };
    let mut command = Command::new(&program);
    command.args(["-dwz", "--no-show-raw-insn"]).arg(path);
    let outcome = command.env("LC_ALL", "C").output();
    let outcome = outcome.map_err(|cause| Error::file("run", program.as_ref(), cause))?;
    Ok(String::from_utf8_lossy(&outcome.stdout).into_owned())
}

/// The offset and the text of a line such as `  1a:<tab>ret`.
fn instruction_in(line: &str) -> Option<(u64, &str)> {
    let (offset, text) = line.split_once(":\t")?;
    Some((u64::from_str_radix(offset.trim(), 16).ok()?, text))
}

/// Lists Cranelift's jump tables, which lie among the code, and blanks them for the disassembler.
/// Each follows `lea table(%rip), a; movslq (a, index, 4), b; add b, a; jmp *a`.
fn lift_jump_tables(bytes: &mut [u8], section: SectionIndex, code: &mut Code) {
    const NOP: u8 = 0x90;
    for at in 0..bytes.len() {
        let [0x48 | 0x4C, 0x8D, _, distance @ 9..=12, 0, 0, 0, ..] = bytes[at..] else {
            continue;
        };
        let start = at + 7 + usize::from(distance);
        let Some([.., 0xFF, 0xE0..=0xE7]) = bytes.get(..start) else {
            continue;
        };
        let (mut offset, mut end) = (start, bytes.len());
        while let Some(entry) = bytes[..end].get(offset..).and_then(<[u8]>::first_chunk)
            && let Some(to) = start.checked_add_signed(i32::from_le_bytes(*entry) as isize)
            && to < bytes.len()
            && !(start..offset + 4).contains(&to)
        {
            end = if to > start { end.min(to) } else { end };
            let [from, to] = [start, to].map(|it| it as u64);
            code.targets.extend([from, to]);
            let entry = Instruction {
                length: 4,
                text: format!(".long {} - {}", label(section, to), label(section, from)),
                is_exact: true,
            };
            code.instructions.insert(offset as u64, entry);
            bytes[offset..offset + 4].fill(NOP);
            offset += 4;
        }
    }
}

/// An instruction without its comment, and the address that is its last operand.
struct Parts {
    text: String,
    address: Option<u64>,
}

impl Parts {
    fn of(line: &str, target: Target) -> Self {
        let comments: &[_] = if target == Target::X86_64 {
            &["#"]
        } else {
            &["//", ";"]
        };
        let code = (comments.iter()).fold(line, |line, it| line.split(it).next().unwrap_or(line));
        let (code, has_address) = code
            .split_once(" <")
            .map_or((code, false), |it| (it.0, true));
        let words: Vec<_> = code.split_whitespace().collect();
        let address = words.last().filter(|_| has_address);
        Self {
            address: address.and_then(|it| u64::from_str_radix(it, 16).ok()),
            text: words.join(" ").replacen(' ', "\t", 1),
        }
    }

    fn aimed_at(&self, target: &str) -> String {
        let start = self
            .text
            .trim_end_matches(|it: char| it.is_ascii_hexdigit());
        format!("{start}{target}")
    }

    /// The text with the symbol of its relocation in it, for the usual kinds.
    fn relocated(&self, relocation: &Relocation) -> Option<String> {
        let symbol = &relocation.symbol;
        let from_rip = |suffix| {
            self.text
                .replace("0x0(%rip)", &format!("{symbol}{suffix}(%rip)"))
        };
        Some(match (relocation.kind, relocation.addend) {
            (elf::R_X86_64_PLT32, -4) => self.aimed_at(&format!("{symbol}@PLT")),
            (elf::R_X86_64_REX_GOTPCRELX, -4) => from_rip("@GOTPCREL"),
            (elf::R_X86_64_GOTTPOFF, -4) => from_rip("@GOTTPOFF"),
            (elf::R_AARCH64_CALL26, 0) => self.aimed_at(symbol),
            (elf::R_AARCH64_ADR_GOT_PAGE, 0) => self.aimed_at(&format!(":got:{symbol}")),
            (elf::R_AARCH64_LD64_GOT_LO12_NC, 0) => {
                self.text.replace(']', &format!(", :got_lo12:{symbol}]"))
            }
            _ => return None,
        })
    }
}

/// The bytes of each line that the assembler takes without complaint.
fn encode<'a>(
    mut lines: Vec<&'a str>,
    invocation: &Invocation,
) -> Result<FxHashMap<&'a str, Vec<u8>>> {
    loop {
        // Each gets a slot of the code, and its length goes into the data.
        let in_slot = |line| format!(".text; .balign {SLOT}; 1: {line}; 2: .data; .byte 2b - 1b\n");
        let text: String = lines.iter().map(in_slot).collect();
        let (object, messages) = assemble(text.as_bytes(), invocation)?;
        let refused: FxHashSet<_> = messages.lines().filter_map(line_of).collect();
        let count = lines.len();
        let mut numbers = 1..;
        lines.retain(|_| numbers.next().is_some_and(|it| !refused.contains(&it)));
        if lines.len() < count {
            continue;
        }
        let object = object.ok_or(format!("the assembler failed: {}", messages.trim()))?;
        let object = listing::parse(&object)?;
        let contents = |name| object.section_by_name(name).and_then(|it| it.data().ok());
        let [code, lengths] = [".text", ".data"].map(|name| contents(name).unwrap_or_default());
        let encodings = code.chunks(SLOT).zip(lengths);
        let encodings = encodings.map(|(slot, &length)| slot[..length.into()].to_vec());
        return Ok(lines.into_iter().zip(encodings).collect());
    }
}
